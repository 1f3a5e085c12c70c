"""A Hand's approval gates. They are plain approvals that no policy or saved rule answers."""

import json
from collections.abc import Sequence
from copy import copy
from dataclasses import replace

from handrail.core.agent.tool import Call, Tool, ToolResult
from handrail.core.base.errors import HandrailError
from handrail.core.engine.job import Job
from handrail.core.journal.records import Approval, Question
from handrail.core.journal.transaction import Transaction
from handrail.hands.hand import Gate, Hand
from handrail.hands.output import read_output
from handrail.hands.vocabulary import is_delivery, words_of


class Rejected(Exception):
    """The person said no at a gate, which ends the run."""

    def __init__(self, approval: Approval) -> None:
        super().__init__(_refusal(approval))


async def hold_start(job: Job, hand: Hand) -> None:
    for gate in hand.gates_on("start"):
        question = _question(gate, f"{hand.name} waits for this before it starts.")
        approval = await job.ask(f"gate/{gate.name}", question)
        if not approval.approved:
            raise Rejected(approval)


async def hold_delivery(job: Job, hand: Hand, output: str) -> str:
    """Returns what is to be sent, which the person may have edited."""
    targets = ", ".join(hand.output.targets) or "the board"
    syntax = hand.output.format if hand.output.format in ("markdown", "json") else ""
    for gate in delivery_gates(job, hand):
        asked, attempt = _question(gate, f"{hand.name} sends this to {targets}."), 1
        question = replace(asked, syntax=syntax)
        while True:
            question = replace(question, preview=output, editable=output)
            approval = await job.ask(f"gate/{gate.name}/{attempt}", question)
            if not approval.approved:
                raise Rejected(approval)
            output = output if approval.edited is None else approval.edited
            try:
                output = read_output(output, hand.output.format)
                break
            except HandrailError as error:
                attempt += 1
                said = f"{asked.description} Your edit cannot be sent: {error}."
                question = replace(question, description=said, auto_approve_after=None)
    return output


def delivery_gates(job: Job, hand: Hand) -> list[Gate]:
    """A tool named `publish` must not take the gate away from the file drop and the channels."""

    def still_closed(gate: Gate) -> bool:
        plain = len(words_of(gate.action)) == 1 and is_delivery(gate.action)
        return plain and bool(hand.output.targets) and not job.journal.steps(*_opened(job, gate))

    return [*hand.gates_on("delivery"), *filter(still_closed, hand.gates_on("tool"))]


def gated(tool: Tool, gates: Sequence[Gate]) -> Tool:
    """The tool, with each call held at these gates."""

    async def authorise(call: Call) -> Call | ToolResult:
        preview = json.dumps(call.arguments, indent=2, ensure_ascii=False)
        for gate in gates:
            question = _question(gate, f"It calls {tool.name} with these arguments.")
            approval = await call.job.ask(
                f"{call.key}/gate/{gate.name}", replace(question, preview=preview, syntax="json")
            )
            if not approval.approved:
                said = f"{_refusal(approval)} The call was not made. Do not try another way."
                return ToolResult(said, ok=False, summary="rejected")
            await call.job.write(Transaction.add_step, *_opened(call.job, gate), True)
        return await _cleared(tool, call)

    return replace(tool, authorise=authorise) if gates else tool


async def _cleared(tool: Tool, call: Call) -> Call | ToolResult:
    """The gate showed this very call, so the policy asks no second time. Its refusals stand."""
    if tool.authorise is None:
        return call
    answered = copy(call.job)
    answered.settings = replace(call.job.settings, approvals="never")
    cleared = await tool.authorise(replace(call, job=answered))
    return replace(cleared, job=call.job) if isinstance(cleared, Call) else cleared


def _opened(job: Job, gate: Gate) -> tuple[str, str]:
    """The card and the step that say that the person let a call through."""
    return job.id, job.key(f"opened/{gate.name}")


def _question(gate: Gate, detail: str) -> Question:
    own = "" if gate.description == gate.action else f"{gate.description.rstrip('.')}. "
    description = own + detail
    return Question("gate", gate.action, description, auto_approve_after=gate.auto_approve_after)


def _refusal(approval: Approval) -> str:
    reason = f": {approval.answer.rstrip('.')}" if approval.answer else ""
    return f"{approval.actor} rejected {approval.question.action}{reason}."
