"""Going back to a round, or starting a new card from one. Nothing is discarded by either."""

from dataclasses import asdict, replace
from typing import TYPE_CHECKING

from handrail.core.agent.attachments import attach, attached_to
from handrail.core.base.errors import Refused
from handrail.core.base.record import Json
from handrail.core.base.text import headline
from handrail.core.board import amendments, commands
from handrail.core.board.evidence import (
    FOLLOWS,
    FORKED_FROM,
    RESTORED_ROUND,
    WAIVERS,
    Check,
    known_checks,
    line_of_rounds,
    versions_at,
)
from handrail.core.engine import dispatch
from handrail.core.engine.job import Conclusion, Job
from handrail.core.jobs.build.features import card_features
from handrail.core.journal.events import Attached, Rewound
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import ENDED, Card, Command, Hold, Outcome, Round, RunEnd, Status
from handrail.core.journal.state import CHANGES_A_PROJECT, CHECK_SETUP, MERGED, UNJUDGED, Key
from handrail.core.journal.transaction import Transaction

if TYPE_CHECKING:
    from handrail.core.engine.engine import Engine

_INHERITED = Key[list[Json]]("inherited_checks", [])


def bound_checks(journal: Reader, card: str, until: int | None = None) -> list[Check]:
    """Every check that a builder was held to, on the way to a round or to the present work."""
    known, rounds = known_checks(journal, card), line_of_rounds(journal, card, until)
    stored = [*journal.state(card, _INHERITED), *([] if until else journal.state(card, UNJUDGED))]
    tried = [Check(**each) for each in stored] + [known[c.id] for r in rounds for c in r.checks]
    agreed = [each for each in tried if each.origin == "contract"]
    return list({each.id: each for each in agreed + held_checks(journal, card, until)}.values())


def held_checks(journal: Reader, card: str, until: int | None = None) -> list[Check]:
    """Every check that has held, in this card's line of rounds or before it was forked."""
    inherited = [Check(**each) for each in journal.state(card, _INHERITED)]
    known = known_checks(journal, card)
    held = [
        known[check.id]
        for result in line_of_rounds(journal, card, until)
        for check in result.checks
        if check.passed and check.origin != amendments.REVIEW  # Those are kept by themselves.
    ]
    inherited = [each for each in inherited if each.origin == "earlier"]
    return list({each.id: replace(each, origin="earlier") for each in inherited + held}.values())


async def check_out_round(job: Job, result: Round) -> None:
    from handrail.core.git.tree import card_tree

    tree = await job.shared(card_tree)
    await tree.keep_edits()  # It may find that the base has moved.
    _refuse_across_a_merge(job.card, result, merged=False)
    await tree.restore(result.commit, f"Go back to round {result.number}")
    await job.write(_restore_documents, job.id, result.number)


def _restore_documents(tx: Transaction, card: str, number: int) -> None:
    """A merge needs the set-up of the work in the tree, and the next builder the feedback on it."""
    from handrail.core.jobs.build.contract import card_setup

    tx.set_state(card, RESTORED_ROUND, number)
    tx.set_state(card, CHECK_SETUP, card_setup(tx, card, number))
    latest = tx.document(card, "feedback")
    for then in versions_at(tx, card, "feedback", number)[-1:]:
        if latest and latest.author == "evaluator" and latest.text != then.text:
            tx.add_document(card, "feedback", "evaluator", then.text)


def _refuse_across_a_merge(card: Card, result: Round, merged: bool) -> None:
    """Its files, laid over a later base, would take out whatever else has been committed since."""
    if merged or result.base != card.base:
        raise Refused(
            f"{card.id} has been merged, or has taken in other work, since round {result.number}. "
            f"Start a new card from there: `handrail fork {card.id} {result.number}`."
        )


def request_rewind(tx: Transaction, actor: str, card: str, number: int) -> int:
    """Stop the card's run, if it has one, and ask for its tree to be put back to a round."""
    found = tx.card(card)
    freed = not (found.workdir and found.workdir.exists())
    _refuse_across_a_merge(found, _round(tx, card, number), freed and bool(tx.state(card, MERGED)))
    tx.end_run(found, RunEnd.RECLAIMED, f"going back to round {number}")
    if found.status not in ENDED:
        commands.withdraw_approvals(tx, actor, card)
        tx.update(card, generation=found.generation + 1)
        if found.status is Status.RUNNING or found.hold is Hold.APPROVAL:
            commands.release(tx, card)
    return tx.request("rewind", card, actor, round=number)


async def rewind(engine: "Engine", command: Command) -> Json:
    from handrail.core.git.tree import card_tree
    from handrail.core.proof import documents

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
    tx.set_state(card, FOLLOWS, tx.state(card, FOLLOWS) | {coming: result.number})
    tx.set_state(card, UNJUDGED, None)
    if "features" in (progress := tx.card(card).progress):
        met = sum(each.is_met for each in card_features(tx, card))
        place = {"milestone": result.milestone} if progress.get("milestones") else {}
        tx.update(card, progress=progress | place | {"proven": met})
    tx.emit(card, Rewound(text=f"taken back to round {result.number} by {actor}", actor=actor))
    if (found := tx.card(card)).status in ENDED:
        success = Outcome.FINISHED if result.aim else Outcome.PASSED
        outcome = success if result.passed else Outcome.FAILED
        part = f" That is milestone {result.milestone}, not the whole product." * bool(result.aim)
        summary = f"Back at round {result.number}, {result.reason}.{part}"
        dispatch.conclude(tx, found, Conclusion(outcome, summary, to_merge), RunEnd.COMPLETED)


def fork(tx: Transaction, actor: str, card: str, number: int, text: str = "") -> Card:
    """A new card that starts from a round's commit, with its documents, checks and attachments."""
    source, result = tx.card(card), _round(tx, card, number)
    made = commands.create(
        tx,
        actor,
        source.kind,
        source.body,
        tx.card_settings(card),
        title=f"{headline(source.title, 60)} (from round {number})",
        params=source.params | {"base": result.commit, "source": card},
    ).id
    for key in map(str, (CHANGES_A_PROJECT, WAIVERS)):
        tx.set_state(made, key, tx.state(card, key))
    tx.set_state(made, _INHERITED, [*map(asdict, bound_checks(tx, card, number))])
    tx.set_state(made, FORKED_FROM, asdict(result))
    amendments.carry_to_fork(tx, card, number, made)
    given = tx.events(card, kinds=[Attached])
    attach(tx, actor, made, [attached_to(tx.workspace, each) for each in given])
    # With their whole history, in order, they still say which checks the person wrote or took
    # out, and which wording of a feature each check was written for.
    snapshot = [*tx.versions(card, "spec"), *versions_at(tx, card, "contract", number)]
    snapshot.sort(key=lambda each: each.event)
    for paper in [*snapshot, *versions_at(tx, card, "feedback", number)[-1:]]:
        tx.add_document(made, paper.name, paper.author, paper.text)
    return commands.comment(tx, actor, made, text) if text.strip() else tx.card(made)


def _round(journal: Reader, card: str, number: int) -> Round:
    rounds = journal.rounds(journal.card(card).id)
    if found := next((each for each in rounds if each.number == number), None):
        if journal.card(card).kind != "build":
            raise Refused(f"{card} is not a build. To work it again, use `handrail retry`.")
        return found
    has = f"rounds 1 to {len(rounds)}" if rounds else "no finished round"
    raise Refused(f"{card} has no round {number}: it has {has}.")
