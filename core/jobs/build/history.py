"""Going back to a round, or starting a new card from one. Nothing is discarded by either."""

from dataclasses import asdict, replace
from typing import TYPE_CHECKING

from handrail.core import commands
from handrail.core.errors import Refused
from handrail.core.evidence import Check, known_checks, papers_of
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import (
    ENDED,
    Card,
    Command,
    Hold,
    Json,
    Outcome,
    Round,
    RunEnd,
    Status,
)
from handrail.core.journal.transaction import Transaction
from handrail.core.text import headline

if TYPE_CHECKING:
    from handrail.core.engine.engine import Engine
    from handrail.core.engine.job import Job


def line_of_rounds(journal: Reader, card: str) -> list[Round]:
    """The rounds that led to the card's present work: all but those that a rewind left behind."""
    line: list[Round] = []
    rounds, follows = journal.rounds(card), journal.state(card, "follows", {})
    number = len(rounds) + 1
    while number := follows.get(str(number), number - 1):
        line.insert(0, rounds[number - 1])
    return line


def held_checks(journal: Reader, card: str, until: int | None = None) -> list[Check]:
    """Every check that has held, in this card's line of rounds or before it was forked."""
    inherited = [Check(**each) for each in journal.state(card, "inherited_checks", [])]
    known = known_checks(journal, card)
    held = [
        known[check.id]
        for result in (journal.rounds(card)[:until] if until else line_of_rounds(journal, card))
        for check in result.checks
        if check.passed
    ]
    return list({each.id: replace(each, origin="earlier") for each in inherited + held}.values())


async def check_out_round(job: "Job", result: Round) -> None:
    from handrail.core.git.tree import card_tree

    tree = await job.shared(card_tree)
    await tree.restore(result.commit, f"Go back to round {result.number}")
    await job.write(_restore_papers, job.id, result.number)


def _restore_papers(tx: Transaction, card: str, number: int) -> None:
    """The next builder needs the feedback on the work that it will find in the tree."""
    tx.set_state(card, "restored_round", number)
    latest = tx.document(card, "feedback")
    text = papers_of(tx, card, number).get("feedback")
    if text and latest and latest.author == "evaluator" and latest.text != text:
        tx.add_document(card, "feedback", "evaluator", text)


def request_rewind(tx: Transaction, actor: str, card: str, number: int) -> int:
    """Stop the card's run, if it has one, and ask for its tree to be put back to a round."""
    _round(tx, card, number)
    found = tx.card(card)
    tx.end_run(found, RunEnd.RECLAIMED, f"going back to round {number}")
    if found.status not in ENDED:
        commands.withdraw_approvals(tx, actor, card)
        tx.update(card, generation=found.generation + 1)
        if found.status is Status.RUNNING or found.hold is Hold.APPROVAL:
            commands.release(tx, card)
    return tx.request("rewind", card, actor, round=number)


async def rewind(engine: "Engine", command: Command) -> Json:
    from handrail.core import documents
    from handrail.core.git.tree import card_tree

    job = engine.job(engine.journal.card(str(command.card)))
    result = _round(engine.journal, job.id, command.args["round"])
    async with job.exits:
        await documents.sync(job, job.card)
        await check_out_round(job, result)
        await documents.sync(job, job.card)
        to_merge = await (await job.shared(card_tree)).to_merge()
    await job.write(_rewound, job.id, command.actor, result, to_merge)
    return {"card": job.id}


def _rewound(tx: Transaction, card: str, actor: str, result: Round, to_merge: bool) -> None:
    coming = str(len(tx.rounds(card)) + 1)
    tx.set_state(card, "follows", tx.state(card, "follows", {}) | {coming: result.number})
    tx.emit(card, "rewind", text=f"taken back to round {result.number} by {actor}", actor=actor)
    if tx.card(card).status in ENDED:
        outcome = Outcome.PASSED if result.passed else Outcome.FAILED
        tx.update(card, outcome=outcome, summary=f"Back at round {result.number}, {result.reason}.")
        tx.move(card, Status.DONE if result.passed and not to_merge else Status.REVIEW)


def fork(tx: Transaction, actor: str, card: str, number: int, text: str = "") -> Card:
    """A new card that starts from a round's commit, with its documents and the checks that held."""
    source, commit = tx.card(card), _round(tx, card, number).commit
    made = commands.create(
        tx,
        actor,
        source.kind,
        source.body,
        tx.card_settings(card),
        title=f"{headline(source.title, 60)} (from round {number})",
        params=source.params | {"base": commit, "source": card},
    ).id
    for key in ("check_setup", "changes_a_project", "waivers"):
        tx.set_state(made, key, tx.state(card, key))
    tx.set_state(made, "inherited_checks", [*map(asdict, held_checks(tx, card, number))])
    spec = {each.name: each.text for each in tx.versions(card, "spec")}
    for name, paper in (spec | papers_of(tx, card, number)).items():
        tx.add_document(made, name, "fork", paper)
    return commands.comment(tx, actor, made, text) if text.strip() else tx.card(made)


def _round(journal: Reader, card: str, number: int) -> Round:
    rounds = journal.rounds(journal.card(card).id)
    if found := next((each for each in rounds if each.number == number), None):
        if journal.card(card).kind != "build":
            raise Refused(f"{card} is not a build. To work it again, use `handrail retry`.")
        return found
    has = f"rounds 1 to {len(rounds)}" if rounds else "no finished round"
    raise Refused(f"{card} has no round {number}: it has {has}.")
