"""A night's build, written straight into a journal: 10 milestones, 30 rounds and 150 checks."""

from dataclasses import replace

from PIL import Image

from handrail.core.board.evidence import Check, register
from handrail.core.jobs.build.features import numbered_features
from handrail.core.journal.events import CallEnded, DecidedAlone, Prompted
from handrail.core.journal.records import (
    CheckResult,
    Doubt,
    DoubtKind,
    Outcome,
    Round,
    Status,
    Usage,
)
from tests.support.board import add_card

ASKED = "A fully featured DAW in the browser.\nIt must work offline."
PARTS = "Transport Tracks Clips Mixer Sampler Effects Automation Recording Export Projects".split()  # noqa: SIM905
ABILITIES = ("can be played", "can be edited by mouse", "survives a reload")
JUDGED, FAILED = 12, 17  # features
SPEC = "# Loom\n\n" + "\n".join(
    f"## Milestone {place + 1}: {part}\n"
    + "".join(f"- F{place * 3 + n}. {part} {does}\n" for n, does in enumerate(ABILITIES, 1))
    for place, part in enumerate(PARTS)
)
NOTES = """## How to run
Start it with `npm start`, then open the page.

```sh
npm ci && npm start
```

## Design
One store holds the song.

## Still wrong
- The reverb clicks when its size changes.
"""
CRITERIA = ("Functionality", "Design Quality", "Originality", "Craft")
CHECKS = [
    Check(f"F{covers}: case {n + 1} gives the exact value", f"node case.js {n + 1}")
    for n in range(150)
    for covers in [n // 5 + 1 - (n // 5 + 1 == JUDGED)]
]
RED = next(each for each in CHECKS if each.name.startswith(f"F{FAILED}:"))


def long_build(tx, rounds=30):
    """With fewer than 30 rounds, it is still running. Milestone 6 never passes."""
    ended = rounds == 30
    progress = {"milestone": min(10, rounds // 3 + 1), "milestones": 10, "features": 30}
    progress |= {"phase": None if ended else "build", "round": rounds + 1, "rounds": rounds + 4}
    progress["phases"] = ["plan", "contract", "build", "checks", "evaluate"]
    fields = {"outcome": Outcome.FAILED, "summary": "Milestone 6 did not pass."} if ended else {}
    status = Status.REVIEW if ended else Status.RUNNING
    card = add_card(tx, "da", "Loom, a DAW", status, kind="build", body=ASKED, **fields)
    tx.add_document(card, "spec", "planner", SPEC)
    for check in CHECKS:
        register(tx, card, check)
    folder = tx.workspace.files(card)
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(1, rounds + 1):
        Image.new("RGB", (1280, 800), (number * 8, 60, 120)).save(folder / f"{number}.png")
        judge = f"round/{number}/evaluator"
        tx.emit(card, Prompted(role="evaluator"), judge)
        tx.emit(card, CallEnded(name="browser_test"), judge)
        tx.add_document(card, "feedback", "evaluator", f"Findings of round {number}.")
        tx.add_usage(card, "builder", number, "scripted", Usage(310_000, 9_000, 0, 0.4, 700, 40))
        tx.add_round(card, result := _round(number))
        tx.emit(card, DecidedAlone(what="handoff", text="the builder handed off"))
    for what, text, detail in (
        ("question", "Which sample rate?", "48 kHz, as browsers use."),
        ("refusal", "refused: curl https://example.com/kit.zip", "It needs approval."),
    ):
        tx.emit(card, DecidedAlone(what=what, text=text, detail=detail))
    tx.update(card, progress=progress | {"proven": sum(f.is_met for f in result.features)})
    return card


def _round(number):
    milestone, attempt = (number - 1) // 3 + 1, (number - 1) % 3
    count = milestone * 15
    red = {RED, *CHECKS[count - (2 - attempt) * 2 : count]}
    checks = tuple(
        CheckResult(
            each.name,
            each.id,
            each not in red,
            "expected 0.5, got 0" if each in red else "",
            origin="contract" if at >= count - 15 else "earlier",
            before=at < count - 15,
            deferred=each is RED and milestone > 6,
        )
        for at, each in enumerate(CHECKS[:count])
    )
    passed, score = all(each.holds for each in checks), 5.0 + attempt * 1.5
    features = tuple(_feature(each, checks, milestone) for each in numbered_features(SPEC))
    done = [n for n in range(1, milestone + passed) if n != 6]
    flaky = Doubt(DoubtKind.FLAKY, "`F3: case 11` held only on a second try", "-timeout\n+ok")
    return Round(
        number,
        f"c0ffee{number}",
        passed,
        score,
        checks,
        dict.fromkeys(CRITERIA, score),
        f"passed: {count} checks held" if passed else "not passed: some checks did not hold",
        screenshots=(f"{number}.png",),
        features=features,
        doubts=(replace(flaky, warning=True),) if number == 30 else (),
        milestone=milestone,
        notes=NOTES,
        aim=tuple(each.digest for each in features if each.milestone == milestone),
        settled=tuple(each.digest for each in features if each.milestone in done),
    )


def _feature(feature, checks, milestone):
    if feature.milestone > milestone:
        return feature
    own = [each for each in checks if each.name.startswith(f"F{feature.number}:")]
    works = all(each.passed for each in own)
    state = "failed" if not works else "proven" if own else "judged"
    ids = tuple(each.id for each in own)
    return replace(feature, state=state, checks=ids, works=None if feature.number == 2 else works)
