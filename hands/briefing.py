"""What a run is told: its instructions and skills, and the facts of this occurrence."""

import json
from datetime import datetime

from handrail.core.base.prompt import prompt, sections
from handrail.core.base.text import clip
from handrail.core.engine.job import Job
from handrail.core.git.card_diff import card_diff
from handrail.core.git.repository import find_repository
from handrail.core.journal.records import Card
from handrail.core.journal.state import RESULT
from handrail.core.model.client import window_for
from handrail.core.proof.ecosystems.catalog import discover
from handrail.core.proof.ecosystems.project import Project
from handrail.core.proof.environments.recipe import approved_recipe
from handrail.hands import cards, runs
from handrail.hands.hand import Hand
from handrail.hands.observation import observe_board
from handrail.hands.output import FAILED, QUIET
from handrail.hands.schedule import LOCAL, zone
from handrail.hands.vocabulary import other_names

ROLE = "hand"
LARGEST_PART = 40_000
COMMITS = 200
FIRST_LOOK_BACK = 86_400

_FORMATS = {
    "markdown": "Write it in Markdown.",
    "json": "It must be one valid JSON value, and nothing else.",
    "html": "It must be one HTML document, and nothing else.",
    "text": "Write it as plain text, with no Markdown.",
}


def system_prompt(hand: Hand) -> str:
    own = instructions(hand)
    renamed = [f"{other} is {tool}" for tool in hand.tools for other in other_names(tool, own)]
    return prompt(
        __package__,
        "hand",
        name=hand.name,
        own=own,
        format=_FORMATS[hand.output.format],
        quiet=QUIET,
        failed=FAILED,
        renamed=f" Here, {', '.join(renamed)}." if renamed else "",
    )


def instructions(hand: Hand) -> str:
    """Its own prompt, and its skills in full."""
    own = hand.system or prompt(__package__, "default", purpose=hand.description or hand.name)
    skills = "\n\n".join(f"# {name}\n\n{text}" for name, text in hand.source.skills.items())
    return f"{own}\n\n{sections({'skills': skills})}".strip()


async def room_for(job: Job, hand: Hand) -> int:
    """The characters that one large part of the task may take: about a quarter of the window."""
    return min(await window_for(job, ROLE, hand.model), LARGEST_PART)


async def task(job: Job, hand: Hand, *, files: str = "", board: str = "") -> str:
    """`files` says where they are, and `board` stands in for a fresh look at it."""
    card, journal, room = job.card, job.journal, await room_for(job, hand)
    now = datetime.now(zone(hand.schedule.timezone if hand.schedule else LOCAL))
    last = cards.last_success(journal, hand.name)
    since = last.created_at if last else now.timestamp() - FIRST_LOOK_BACK
    if "cards" in hand.observe and not board:
        board = observe_board(journal, job.settings, job.id, now.timestamp(), room)
    asked = card.params.get("trigger", runs.MANUAL) == runs.MANUAL
    return sections(
        {
            "trigger": f"Manual: a person asks.\n\n{card.body}" if asked else card.body,
            "time": f"{now:%A, %Y-%m-%d %H:%M %Z}"
            + (f"\nYour last successful run was at {_moment(since, now)}." if last else ""),
            "settings": _settings(hand),
            "files": files,
            "test_command": _test_command(job) if "run_bash" in hand.tools else "",
            "last_result": _last_result(job, hand, now, room // 2),
            "your_open_cards": "\n".join(map(_named, cards.filed(journal, hand.name)[:50])),
            "card": await _subject(job, room),
            "commits": await _commits(job, since, room) if "commits" in hand.observe else "",
            "board": board,
        }
    )


def subject_of(job: Job) -> Card | None:
    """The card whose move started this run."""
    return job.journal.find_card(job.card.params.get("subject", ""))


def _settings(hand: Hand) -> str:
    lines = []
    for each in hand.settings:
        value = json.dumps(each.value, ensure_ascii=False)
        said = f"a secret, in ${each.variable} if that is set" if each.variable else value
        lines.append(f"{each.key} = {said}" + (f"  # {each.description}" * bool(each.description)))
    return "\n".join(lines)


def _test_command(job: Job) -> str:
    if checks := job.settings.project.checks:
        return "\n".join(checks)
    found = discover(Project.at_a_glance(job.workspace.root))
    return (approved_recipe(job.journal, found) or found).test


def _last_result(job: Job, hand: Hand, now: datetime, room: int) -> str:
    reported = cards.last_success(job.journal, hand.name, reported=True)
    if reported is None:
        return "There is none: you have reported nothing before."
    output = job.journal.state(reported.id, RESULT)["output"]
    return f"From {_moment(reported.created_at, now)}:\n\n{clip(output, room)}"


async def _subject(job: Job, room: int) -> str:
    if (card := subject_of(job)) is None:
        return ""
    parts = {
        "asked": clip(card.body, room // 4),
        "result": clip(f"{card.outcome or card.status}. {card.summary}", room // 4),
        "its_files": str(card.workdir) if card.workdir and card.workdir.is_dir() else "",
        "diff": clip((await card_diff(job.journal, card)).text, room),
    }
    return f"{_named(card)}\n\n{sections(parts)}"


async def _commits(job: Job, since: float, room: int) -> str:
    repository = find_repository(job.workspace.root)
    if repository is None or await repository.git.resolve("HEAD") is None:
        return "This workspace has no commits."
    log = await repository.git.run(
        *("log", f"--since=@{since:.0f}", f"--max-count={COMMITS}", "--no-merges"),
        *("--date=format-local:%a %H:%M", "--format=%h %ad %an: %s", "HEAD", "--"),
    )
    return clip(log, room) or "None since your last run, or in the last day if this is your first."


def _named(card: Card) -> str:
    return f"{card.id} ({card.status}) {card.title}"


def _moment(at: float, now: datetime) -> str:
    return f"{datetime.fromtimestamp(at, now.tzinfo):%Y-%m-%d %H:%M}"
