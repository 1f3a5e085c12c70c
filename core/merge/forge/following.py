"""A card follows its pull request: to its agent on the person's word, and to its end."""

import time
from dataclasses import replace

from handrail.core.base.errors import HandrailError, JournalError, Refused
from handrail.core.base.record import Json
from handrail.core.base.text import count
from handrail.core.board import commands, pull_requests
from handrail.core.board.pull_requests import (
    WATCHED,
    PullRequest,
    in_words,
    open_pull_request,
    pull_request_of,
)
from handrail.core.engine.engine import Engine
from handrail.core.engine.job import Job
from handrail.core.git.place import place_of
from handrail.core.git.repository import repository_of
from handrail.core.git.tree import card_tree, conflict_note
from handrail.core.journal.records import ENDED, Card, Command, Status
from handrail.core.journal.state import MERGED, Landed
from handrail.core.journal.transaction import Transaction
from handrail.core.merge.forge.feedback import Feedback, for_the_agent, read_feedback
from handrail.core.merge.forge.finding import Remotes, find_remotes
from handrail.core.merge.forge.forge import ForgeError, understood
from handrail.core.merge.forge.publishing import take_in_others
from handrail.core.merge.trees import free_keeping_work, is_at, mark_merged

FORGE = "the forge"  # the actor of what was done there


async def keep_up(engine: Engine, name: str) -> None:
    """For a card that is followed: look at the forge if that is due."""
    card, known = engine.journal.find_card(name), pull_request_of(engine.journal, name)
    if not (card and known) or card.status is Status.ARCHIVED:
        return await engine.write(pull_requests.follow, name, on=False)
    if any(each.card == name for each in engine.journal.pending_commands()):
        return None
    if known.state != "open":
        if card.status in ENDED:  # As a command, so that it cannot start while its tree goes.
            await engine.write(_ask_to_settle, name)
    elif engine.journal.state(name, WATCHED).get("due", 0) <= time.time():
        try:
            await _look(engine.job(card))
        except JournalError:
            raise
        except HandrailError:
            pass  # It is on the card.
    elif card.status is Status.REVIEW and not card.note:
        await engine.write(pull_requests.store, name, known)
    return None


async def look(engine: Engine, command: Command) -> Json:
    job = engine.job(engine.journal.card(str(command.card)))
    known = pull_request_of(job.journal, job.id)
    if not (known and known.number):
        raise Refused(f"{job.id} has no pull request. `handrail pr {job.id}` opens one.")
    now = (await _look(job))[1].request if known.state == "open" else known
    await _settle(job, now)
    return {"text": f"{now.url}  {in_words(now, job.card)}"}


async def address(engine: Engine, command: Command) -> Json:
    """Hand the comments and the failed runs that are new to the card's agent."""
    job = engine.job(engine.journal.card(str(command.card)))
    open_pull_request(job.journal, job.id)
    remotes, feedback = await _look(job)
    if not feedback.ids:
        raise Refused(f"Nothing is new on the pull request of {job.id}.")
    with understood(remotes.needed_forge()) as forge:
        text = await for_the_agent(forge, feedback)
    if job.card.status in ENDED:
        tree = await job.shared(card_tree)
        await take_in_others(job, tree, remotes.push, feedback.request.branch)
        if marked := await tree.unresolved():
            text += f"\n\n{conflict_note('What others added to the pull request', marked)}"
    await job.write(_hand_over, command.actor, job.id, text, feedback)
    what = f"{count(len(feedback.comments), 'comment')} and "
    what += count(len(feedback.failures), "failed run")
    return {"text": f"The agent of {job.id} has {what}."}


async def merge_there(engine: Engine, command: Command) -> Json:
    job = engine.job(engine.journal.card(str(command.card)))
    proven = open_pull_request(job.journal, job.id)
    remotes, feedback = await _look(job)
    if feedback.request.state == "open":
        changed = feedback.request.head != proven.commit or await _has_later_work(job, proven)
        if job.card.status not in ENDED or changed:
            raise Refused(
                f"The card or its pull request has changed since {proven.commit[:10]} was proven. "
                f"`handrail pr {job.id}` proves and updates it."
            )
        squash = bool(command.args.get("squash"))
        await remotes.needed_forge().merge(proven.number or 0, proven.commit, squash=squash)
    return await look(engine, command)


async def _look(job: Job) -> tuple[Remotes, Feedback]:
    known, settings = open_pull_request(job.journal, job.id), job.present_settings()
    due = time.time() + settings.forge.poll_seconds
    try:
        home = repository_of(job.workspace.root).git
        remotes = await find_remotes(home, settings, known.target, known.remote)
        handed = job.state(WATCHED).get("handed", ())
        with understood(remotes.needed_forge()) as forge:
            feedback = await read_feedback(forge, known, handed)
    except JournalError:
        raise
    except HandrailError as error:
        due = max(due, error.until if isinstance(error, ForgeError) else 0)
        await job.write(_looked, job.id, known, replace(known, problem=str(error)), due)
        if not known.problem:
            await job.notice(f"Its pull request cannot be followed for now. {error}", "warning")
        raise
    await job.write(_looked, job.id, known, feedback.request, due)
    return remotes, feedback


async def _settle(job: Job, request: PullRequest) -> None:
    card = job.card
    if request.state == "open" or card.status not in ENDED:
        return
    place = place_of(job.journal, card)
    into, commit = f"{request.remote}/{request.target}", request.merged_as or request.head
    merged = Landed(tip=request.commit, commit=commit, into=into)
    if not place or card.status is Status.ARCHIVED:
        pass
    elif await _has_later_work(job, request):
        if request.state == "merged":  # So that the later work does not conflict with a squash.
            await job.set_state(MERGED, merged)
        if card.status is Status.REVIEW:
            later = "The card has later work, which `handrail pr` puts in a new one."
            await job.notice(f"Its pull request was {request.state}. {later}", "warning")
    elif request.state == "merged":
        await mark_merged(job, card, FORGE, dict(merged))
    else:
        await free_keeping_work(job, place)
        await job.write(_closed, card, request)
    await job.write(pull_requests.follow, job.id, on=False)


async def _has_later_work(job: Job, request: PullRequest) -> bool:
    """Its agent's, or the person's edits in review, which a closed one keeps in its refs."""
    place = place_of(job.journal, job.card)
    if job.card.generation != request.generation or not place:
        return True
    return request.state != "closed" and not await is_at(job.journal, place, request.commit)


def _ask_to_settle(tx: Transaction, card: str) -> None:
    """Once, so that a failure does not ask again for ever."""
    tx.request("pr_status", card, "handrail")
    pull_requests.follow(tx, card, on=False)


def _looked(tx: Transaction, card: str, was: PullRequest, now: PullRequest, due: float) -> None:
    if pull_request_of(tx, card) == was:  # Or it was updated while the forge was answering.
        tx.set_state(card, WATCHED, tx.state(card, WATCHED) | {"due": due})
        pull_requests.store(tx, card, now)


def _hand_over(tx: Transaction, actor: str, card: str, text: str, feedback: Feedback) -> None:
    watched = tx.state(card, WATCHED)
    tx.set_state(card, WATCHED, watched | {"handed": [*watched.get("handed", ()), *feedback.ids]})
    commands.deliver(tx, actor, card, text)
    pull_requests.store(tx, card, replace(feedback.request, unread=0))


def _closed(tx: Transaction, card: Card, request: PullRequest) -> None:
    if tx.card(card.id).generation == card.generation:
        tx.update(card.id, needs_human=False)
        tx.move(card.id, Status.ARCHIVED, note=in_words(request, card))
