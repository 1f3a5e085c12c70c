"""The `kanban_*` tools, through which an agent reads the board and splits or ends its card."""

import re
from functools import partial

from handrail.core.agent.tool import Call, Tool, ToolResult, argument, forgiving, parameters
from handrail.core.base.errors import GaveUp, Parked, Refused
from handrail.core.base.text import clip, count, headline
from handrail.core.board import commands
from handrail.core.engine import dispatch
from handrail.core.engine.job import Job
from handrail.core.journal import queries
from handrail.core.journal.events import Commented, Completed, CompletionDoubted, CompletionRefused
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import Card, Hold, Question
from handrail.core.journal.transaction import Transaction
from handrail.core.tools.policy import permit_action

NOTE_LIMIT = 4_000
SHOWN_COMMENTS = 10
NAMED_IDS = 50

_CARD_ID = re.compile(r"\bt_[0-9a-f]{4,}\b")
_GO_ROUND = (
    "The card is unattended, so nobody will come. Take an honest way round if there is one, and do "
    "all that you can. If something still cannot be done, call kanban_block again with what is "
    "done and what is not: that ends your work."
)
_TEXT = argument("string")
_IDS = {"type": "array", "items": _TEXT}


def kanban_tools(job: Job, *, queue: bool = False) -> list[Tool]:
    """With `queue`, the cards that the agent creates are parked for a person to start."""
    create = (
        "Put a new task card on the board, and get its id. It starts from the work of the cards in "
        f"`after`, once they have finished; name your own, {job.id}, if it needs your changes."
    )
    complete = "Finish your card. `created_cards` lists the ids that kanban_create gave you."
    tools = [
        Tool(
            "kanban_create",
            "Put a new task card in the backlog, and get its id." if queue else create,
            parameters({"title": _TEXT}, {"body": _TEXT, "after": _IDS}),
            partial(_create, queue=queue),
            authorise=_may_create,
            repeatable=True,
        ),
        Tool(
            "kanban_complete",
            complete,
            parameters({"summary": _TEXT}, {"created_cards": _IDS}),
            _complete,
            repeatable=True,
        ),
        _BLOCK,
        Tool(
            "kanban_comment",
            "Leave a note on your card, and go on.",
            parameters({"text": _TEXT}),
            _comment,
        ),
        Tool(
            "kanban_show",
            "Read a card: your own, if no id is given.",
            parameters({}, {"id": _TEXT}),
            _show,
            read_only=True,
        ),
    ]
    return [forgiving(tool) for tool in tools]


def record_completion(tx: Transaction, card: str, summary: str) -> None:
    """Store that a completion was accepted, with any ids in it that name no card."""
    named = list(dict.fromkeys(_CARD_ID.findall(summary)))[:NAMED_IDS]
    if phantoms := [name for name in named if not tx.find_card(name)]:
        text = f"its summary names cards that do not exist: {', '.join(phantoms)}"
        tx.emit(card, CompletionDoubted(text=text, phantom_refs=phantoms))
    else:
        tx.emit(card, Completed())


async def _may_create(call: Call) -> Call | ToolResult:
    title, body = call.arguments["title"], call.arguments.get("body", "")
    question = Question("tool", call.name, title, body, "markdown", rule="any card")
    given = await permit_action(call.job, call.key, question, outside=False)
    return call if given.allowed else given.refusal


async def _create(call: Call, queue: bool) -> ToolResult:
    card = await call.job.write(_add_card, call, queue)
    return ToolResult(f"Created {card.id} ({card.status}).", summary=card.id)


def _add_card(tx: Transaction, call: Call, queue: bool) -> Card:
    job, key = call.job, call.job.key(call.key)
    if made := tx.steps(job.id, key):
        return tx.card(made[0])
    own, after = tx.card(job.id), [name.strip() for name in call.arguments.get("after", ())]
    if unknown := [name for name in after if not tx.find_card(name)]:
        raise Refused(f"`after` takes ids, and there is no card {', '.join(unknown)}.")
    _check_room(tx, job, own)
    title = commands.checked_text(call.arguments["title"], "title")
    inherited = ["checks", "sealed", "tests", "review", *["base", "dirty"] * (not after)]
    card = commands.create(
        *(tx, job.id, "task", call.arguments.get("body", "").strip() or title),
        tx.card_settings(job.id),
        title=title,
        params={name: own.params[name] for name in inherited if name in own.params},
        after=after,
        queue=queue,
        priority=own.priority,
        creator=job.id,
    )
    tx.add_step(job.id, key, card.id)
    return card


def _check_room(journal: Reader, job: Job, own: Card) -> None:
    """All that came from one card of a person's counts, so that splitting cannot multiply."""
    limits, line = job.settings.board, [own]
    while creator := line[-1].creator and journal.find_card(line[-1].creator):
        line.append(creator)
    if len(line) > limits.max_card_depth:
        raise Refused(
            f"Cards may be split {count(limits.max_card_depth, 'level')} deep, and this one is at "
            "the limit. Do the work yourself."
        )
    family = [line[-1]]
    for member in family:
        family += queries.created_by(journal, member.id)
    if len(family) > limits.max_created_cards:
        raise Refused(
            f"This goal has reached its limit of {count(limits.max_created_cards, 'card')}. "
            "Do the rest yourself, or say in your summary what is left."
        )


async def _complete(call: Call) -> ToolResult:
    job, summary = call.job, commands.checked_text(call.arguments["summary"], "summary")
    own = [card.id for card in queries.created_by(job.journal, job.id)]
    claimed = dict.fromkeys(headline(name, 40) for name in call.arguments.get("created_cards", ()))
    if phantoms := [name for name in claimed if name and name not in own][:NAMED_IDS]:
        listed = ", ".join(phantoms)
        await job.emit(
            CompletionRefused(text=f"completion refused: {listed}", phantom_ids=phantoms)
        )
        raise Refused(
            f"Not completed: you did not create {listed}. You created: {', '.join(own) or 'none'}. "
            "Create what is missing with kanban_create, or complete without claiming it."
        )
    await job.write(record_completion, job.id, summary)
    return ToolResult(summary, summary=headline(summary, 60), ends=True)


async def _block(call: Call) -> ToolResult:
    job, key = call.job, call.job.key(call.key)
    if job.journal.steps(job.id, key):
        return ToolResult("The person has let you go on. Any message of theirs follows.")
    reason = clip(commands.checked_text(call.arguments["reason"], "reason"), NOTE_LIMIT)
    if job.settings.unattended:
        return await _block_alone(call, reason)

    def block(tx: Transaction) -> None:
        if (card := tx.card(job.id)).run == job.run:
            tx.add_step(job.id, key, True)
            dispatch.park(tx, card, reason)

    await job.write(block)
    raise Parked(reason)


async def _block_alone(call: Call, reason: str) -> ToolResult:
    """The agent is sent back once. After that a task ends, and a build judges what there is."""
    job = call.job

    async def this_call(job: Job) -> str:
        return call.key

    again = await job.step(f"blocked/{call.agent}", this_call) != call.key
    told = "was stopped, as it saw no way on" if again else "was told to find a way round"
    detail = f"The card is unattended, so the agent {told}. It said: {reason}"
    await job.decided_alone(call.key, "refusal", f"refused to wait for you: {reason}", detail)
    if not again:
        return ToolResult(_GO_ROUND, summary="nobody to wait for")
    if job.card.kind == "task":
        raise GaveUp(f"The worker cannot go on without you: {reason}")
    return ToolResult(f"I could not finish: {reason}", summary="no way on", ends=True)


_BLOCK = Tool(
    "kanban_block",
    "Stop until the person has dealt with something that you cannot.",
    parameters({"reason": _TEXT}),
    _block,
    repeatable=True,
)
KANBAN_BLOCK = forgiving(_BLOCK)


async def _comment(call: Call) -> ToolResult:
    text = clip(commands.checked_text(call.arguments["text"], "comment"), NOTE_LIMIT)
    await call.job.emit(Commented(text=text, actor=call.agent), call.agent)
    return ToolResult("Noted.", summary="noted")


async def _show(call: Call) -> ToolResult:
    journal = call.job.journal
    card = journal.card(call.arguments.get("id", "").strip() or call.job.id)
    comments = journal.events(card.id, kinds=[Commented], last=SHOWN_COMMENTS)
    related = {
        "Waits for": journal.parents(card.id),
        "Is waited for by": journal.children(card.id),
        "Created": queries.created_by(journal, card.id),
    }
    parts = [
        _line(card),
        clip(card.body, NOTE_LIMIT),
        card.summary and f"Summary: {clip(card.summary, NOTE_LIMIT)}",
        *(f"{how}: {_line(other)}" for how, others in related.items() for other in others),
        *(f"{e.fact.actor} commented: {headline(e.fact.text, 400)}" for e in comments),
    ]
    return ToolResult("\n".join(filter(None, parts)), summary=card.status)


def _line(card: Card) -> str:
    # A question that is open may quote a sealed check.
    note = "waits for the person" if card.hold is Hold.APPROVAL else headline(card.note)
    state = ", ".join(filter(None, (card.kind, card.status, card.outcome, note)))
    return f"{card.id} {card.title} ({state})"
