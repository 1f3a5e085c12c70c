import pytest

from handrail.core.agent.loop import run_agent


@pytest.fixture
def run(endpoint, open_job):
    """Runs an agent to its end on a new card, or with `card` as after a restart."""

    async def ran(agent, card=None, **settings):
        async with open_job(endpoint.settings(**settings), card=card) as job:
            return await run_agent(job, agent)

    return ran
