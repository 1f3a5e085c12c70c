"""A scripted cast for a build in milestones. The product is a folder of words: `w3 says v3`."""

import re
from dataclasses import dataclass, field

from tests.support.builds import report, round_of
from tests.support.endpoint import call, calls

NOTES = "Done.\n\n## How to run\ncat words/*\n\n## Design\nOne file a word, as of round {}."


def spec(*milestones):
    """Each milestone is a list of numbers, or of (number, word, what it says)."""
    lines = ["# Words", "", "Files that say things."]
    for place, features in enumerate(milestones, 1):
        lines += ["", f"## Milestone {place}: Part {place}"]
        for each in features:
            number, word, says = (each, f"w{each}", f"v{each}") if isinstance(each, int) else each
            lines.append(f"- F{number}. {word} says {says}.")
    return "\n".join([*lines, "", "Product: command line", ""])


def section(request, name):
    found = re.search(rf"<{name}>\n(.*?)\n</{name}>", request.messages[0].text, re.S)
    return found[1] if found else ""


def features_in(text):
    return [
        (int(n), word, says) for n, word, says in re.findall(r"F(\d+)\. (\w+) says (\w+)", text)
    ]


def wanted(request):
    return features_in(section(request, "this_round")) or features_in(section(request, "spec"))


@dataclass
class Words:
    """It keeps no state. What is given by round number replaces or adds to the honest work."""

    plan: str
    files: dict = field(default_factory=dict)
    clauses: dict = field(default_factory=dict)
    reports: dict = field(default_factory=dict)
    objections: tuple = ()  # the words on whose contract the reviewer never agrees
    judged: tuple = ()  # the numbers of features that get no check
    before: object = None  # called with each request

    def __call__(self, request):
        if self.before:
            self.before(request)
        return getattr(self, request.role)(request, round_of(request))

    def planner(self, request, number):
        return self.plan

    def proposer(self, request, number):
        features = wanted(request)
        names = ", ".join(f"words/{word}" for _, word, _ in features)
        parts = ["# Contract", f"## Interface\nThe files are {names}."]
        for n, word, says in features:
            check = (
                f'### F{n}: {word} says {says}\n```check\ntest "$(cat words/{word})" = {says}\n```'
            )
            parts.append(f"- F{n} (judged): it reads well" if n in self.judged else check)
        return "\n\n".join([*parts, self.clauses.get(number, "")])

    def reviewer(self, request, number):
        proposal = section(request, "proposed_contract")
        return "REVISE: no." if any(word in proposal for word in self.objections) else "APPROVED"

    def builder(self, request, number):
        if request.turn:
            return NOTES.format(number)
        files = {f"words/{word}": says for _, word, says in wanted(request)}
        writes = (files | self.files.get(number, {})).items()
        return calls(
            *(call("write_file", path=p, content=f"{t}\n") for p, t in writes), text="REFINE"
        )

    def evaluator(self, request, number):
        if not request.turn:
            return call("run_bash", command="cat words/*")
        findings = "\n".join(f"- F{n}: works" for n, _, _ in wanted(request))
        return self.reports.get(number) or report(
            8, f"I read them in round {number}.\n\n{findings}"
        )
