"""A run of the Custodian: observe, have a model with no tools write a plan, and carry that out."""

import time
from collections.abc import Sequence
from dataclasses import replace

from handrail.core.agent.agent import Final
from handrail.core.base.errors import HandrailError
from handrail.core.base.prompt import prompt
from handrail.core.base.record import Json
from handrail.core.base.text import count
from handrail.core.engine.job import Job
from handrail.core.outside.driver import drive
from handrail.hands import briefing
from handrail.hands.custodian.act import MOVES, carry_out
from handrail.hands.custodian.plan import read_plan
from handrail.hands.hand import Hand
from handrail.hands.observation import observe_board
from handrail.hands.runs import DRY_RUN
from handrail.hands.work import agent_of


async def keep_order(job: Job, hand: Hand) -> Json:
    await job.progress(phase="observe")
    seen = await job.step("observe", _observe, hand)
    moves = "; ".join(f"{start} to {' or '.join(ends)}" for start, ends in MOVES.items())
    system = prompt(__package__, "custodian", own=briefing.instructions(hand), moves=moves)
    agent = agent_of(hand, system, await briefing.task(job, hand, board=seen["board"]))
    final = await drive(job, replace(agent, review=_ask_again_once))
    if not final.finished:
        return {"failure": f"The Custodian {final.why} and gave no plan. Nothing was changed."}
    try:
        plan = read_plan(final.text)
    except HandrailError as error:
        return {"failure": f"Asked twice for a plan, and {error}. Nothing was changed."}
    lines = await job.write(carry_out, job.id, job.key("act"), plan, seen["position"])
    return {"output": _report(lines, plan.observations)}


def _report(actions: Sequence[str], observations: Sequence[str]) -> str:
    refused = sum(line.removeprefix(DRY_RUN).startswith("✗") for line in actions)
    opening = f"{count(len(actions), 'action')}, {refused} refused:" if actions else "No action."
    parts = [[opening, *(f"- {line}" for line in actions)]]
    if observations:
        parts.append(["Observed:", *(f"- {line}" for line in observations)])
    return "\n\n".join(map("\n".join, parts))


async def _observe(job: Job, hand: Hand) -> Json:
    room = await briefing.room_for(job, hand)
    position = job.journal.position()
    board = observe_board(job.journal, job.settings, job.id, time.time(), room)
    return {"position": position, "board": board}


async def _ask_again_once(final: Final) -> str | None:
    try:
        read_plan(final.text)
    except HandrailError as error:
        if not final.sent_back:
            return f"Nothing was done: {error}. Reply with the plan, one object in a json block."
    return None
