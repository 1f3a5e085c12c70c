"""What the scripted model says in the long build of the pictures. Its product is in loom/."""

import re
import tomllib
from pathlib import Path

from tests.support.builds import round_of
from tests.support.endpoint import call, calls, hold

PROMPT = "A groovebox in the browser, with a step sequencer, a mixer and saved songs"
HERE = Path(__file__).with_name("loom")
SPEC = (HERE / "spec.md").read_text()
CHECKS = tomllib.loads((HERE / "checks.toml").read_text())
PARTS = ("transport.js", "pattern.js", "mixer.js", "songs.js")

MILESTONES = (1, 2, 3, 3, 4, 0)  # by round. The mixer's first try has a bug.
BUGGY, MENDING = 3, 4
BUG, FIX = 'pressed(".solo") && pressed(', 'pressed(".solo") && !pressed('
SCORES = ((8, 7, 7, 8), (8, 8, 7, 8), (5, 8, 7, 6), (9, 8, 7, 8), (9, 8, 8, 8), (9, 9, 8, 8))
CRITERIA = ("Functionality", "Design Quality", "Originality", "Craft")
NOTES = """{}

## How to run
Open `index.html` in a browser. It needs no server.

## Design
One script for each part. `change()` in pattern.js is the only way to edit the pattern.

## Still wrong
Every track is a plain sine tone.
"""
MENDED = hold(NOTES.format("Solo now silences the other five tracks."))


def reply(request):
    number = round_of(request)
    milestone = MILESTONES[number - 1]
    turns = {
        "planner": lambda: [SPEC],
        "proposer": lambda: [_contract(milestone)],
        "reviewer": lambda: ["APPROVED. Each check works the page and counts what it shows."],
        "builder": lambda: _mending() if number == MENDING else _building(number, milestone),
        "evaluator": lambda: _evaluating(number, milestone),
    }[request.role]()
    return turns[min(request.turn, len(turns) - 1)]


def _contract(milestone):
    checks = [
        f"### {name}\n```browser\nopen index.html\n{steps}\n```"
        for name, steps in CHECKS[str(milestone)].items()
    ]
    judged = ["- F8 (judged): no script can tell what reads at a glance"] * (milestone == 3)
    interface = "## Interface\nThe page is `index.html`. A track that makes no sound is `.silent`."
    return "\n\n".join([f"# Milestone {milestone}", interface, *checks, *judged])


def _building(number, milestone):
    part = PARTS[milestone - 1]
    code = (HERE / part).read_text()
    scripts = "".join(f'<script src="{name}"></script>\n' for name in PARTS[:milestone])
    writes = calls(
        call("write_file", path=part, content=code.replace(FIX, BUG) if number == BUGGY else code),
        call("write_file", path="index.html", content=(HERE / "index.html").read_text() + scripts),
        text=f"REFINE: this goes in {part}.",
    )
    asks = call(
        "ask_human",
        question="Should songs be kept in the browser, or as files?",
        decision="In the browser: the spec asks for no account and no network.",
    )
    return [*[asks] * (milestone == 4), writes, NOTES.format("It is all in place, and works.")]


def _mending():
    why = "REFINE: the design stands. Solo silences the chosen track, and not the others."
    return [
        calls(call("read_file", path="mixer.js"), text=why),
        call("edit_file", path="mixer.js", old=BUG, new=FIX),
        calls(call("run_checks"), text="The earlier milestones must still hold too."),
        MENDED,
    ]


def _evaluating(number, milestone):
    clicks = ["#play", *["#clap .mute"] * (milestone not in (1, 2))]
    actions = [*({"type": "click", "selector": each} for each in clicks), {"type": "screenshot"}]
    part = SPEC.split("## Milestone")[milestone] if milestone else SPEC
    said = [
        f"- {name}: {'broken' if (name, number) == ('F7', BUGGY) else 'works'}"
        for name in re.findall(r"F\d+", part)
    ]
    scores = [f"- {name}: {n}/10" for name, n in zip(CRITERIA, SCORES[number - 1], strict=True)]
    report = "\n".join([f"# Round {number}", "", *said, "", *scores])
    return [call("browser_test", url="index.html", actions=actions), report]
