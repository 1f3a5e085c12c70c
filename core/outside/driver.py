"""Supplies the agent that a job asks for: handrail's own loop, or another maker's program."""

from contextlib import AsyncExitStack
from dataclasses import replace

from handrail.core.agent.agent import Agent, Final
from handrail.core.agent.conversation import Conversation
from handrail.core.agent.loop import run_agent
from handrail.core.engine.job import Job
from handrail.core.model.client import model_for, reported
from handrail.core.model.listener import JobListener
from handrail.core.sandbox.sandbox import open_sandbox
from handrail.core.settings.agents import outside_agent


async def drive(job: Job, agent: Agent) -> Final:
    """Run an agent to its end, from wherever its transcript stops. Raises as `run_agent`."""
    if agent.model or not (name := outside_agent(job.settings, agent.role)):
        return await run_agent(job, agent)
    from handrail.core.outside.access import find_access
    from handrail.core.outside.loop import OutsideLoop
    from handrail.core.outside.tools import served_tools

    talk = Conversation(job, replace(agent, tools=served_tools(agent)))
    if not talk.has_ended:
        async with AsyncExitStack() as exits, reported(JobListener(job)):
            access = find_access(job.settings, name, agent.role)
            route = (await model_for(job, agent.role, access.model)).route if access.model else None
            await talk.begin(f"{name}, with {access.through}")
            if not (sandbox := agent.sandbox):
                (empty := job.workspace.files(job.id) / "empty").mkdir(parents=True, exist_ok=True)
                sandbox = await exits.enter_async_context(open_sandbox(job, empty, writable=False))
            await OutsideLoop(talk, access, route, sandbox).run()
    return talk.ending()
