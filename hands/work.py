"""The model's part of a run. It ends with `output`, empty if there is no news, or `failure`."""

from dataclasses import replace
from functools import partial

from handrail.core.agent.agent import Agent, Final
from handrail.core.base.errors import HandrailError
from handrail.core.base.record import Json
from handrail.core.base.text import clip
from handrail.core.engine.job import Job
from handrail.core.git.tree import card_tree
from handrail.core.outside.driver import drive
from handrail.core.proof.environments.recipe import take_approved_install
from handrail.core.proof.setup import set_up
from handrail.core.sandbox.sandbox import Sandbox
from handrail.core.settings.schema import Budget
from handrail.hands import briefing
from handrail.hands.hand import Hand
from handrail.hands.output import failure, is_quiet, read_output
from handrail.hands.run_folder import open_run_folder
from handrail.hands.tools import hand_tools

CORRECTIONS = 2


async def work(job: Job, hand: Hand) -> Json:
    await job.progress(phase="work")
    run_folder = await open_run_folder(job, hand)
    async with run_folder.sandbox() as sandbox:
        tools = await hand_tools(job, hand, run_folder, sandbox)
        files = run_folder.described(hand) if tools else ""
        if run_folder.tree and "run_bash" in hand.tools:
            files += await job.step("setup", _set_up, sandbox)
        task = await briefing.task(job, hand, files=files)
        agent = agent_of(hand, briefing.system_prompt(hand), task)
        final = await drive(job, replace(agent, tools=tools, review=partial(_review, hand)))
    if not final.finished:
        return {"failure": f"{hand.name} {final.why}, so nothing was delivered."}
    try:
        return _read(hand, final.text)
    except HandrailError as error:
        return {"failure": f"The output of {hand.name} cannot be delivered: {error}."}


def agent_of(hand: Hand, system: str, task: str) -> Agent:
    return Agent(
        briefing.ROLE,
        briefing.ROLE,
        system,
        task,
        model=hand.model,
        parameters=hand.parameters,
        limits=Budget(steps=hand.max_iterations) if hand.max_iterations else None,
    )


def _read(hand: Hand, reply: str) -> Json:
    if reason := failure(reply):
        return {"failure": f"{hand.name} could not do its work: {clip(reason, 2_000)}"}
    return {"output": "" if is_quiet(reply) else read_output(reply, hand.output.format)}


async def _review(hand: Hand, final: Final) -> str | None:
    try:
        _read(hand, final.text)
    except HandrailError as error:
        if final.sent_back < CORRECTIONS:
            return f"Your reply cannot be delivered: {error}. Give the whole output again."
    return None


async def _set_up(job: Job, sandbox: Sandbox) -> str:
    """What the agent is told of it."""
    await take_approved_install(job, await job.shared(card_tree))
    ran = await set_up(job, sandbox)
    if ran is None or ran.ok:
        return ""
    await job.notice(f"project.setup failed: {clip(ran.output, 500)}", "warning")
    return f"\nThe project's set-up command failed here:\n{clip(ran.output, 2_000)}"
