"""Turns the prompt into spec.md."""

from handrail.core import documents
from handrail.core.agent.agent import Agent
from handrail.core.engine.job import Job
from handrail.core.jobs.build import roles
from handrail.core.jobs.prompt import prompt, sections
from handrail.core.journal.events import PERSON
from handrail.core.journal.transaction import Transaction


async def write_spec(job: Job) -> None:
    if await job.step("plan/needed", _needs_planner):
        await roles.until_approved(job, "spec", "plan", _plan)


async def _needs_planner(job: Job) -> bool:
    """A spec that was given, or that is left from earlier work on this card, stands."""
    if (await roles.read_papers(job)).spec:
        return False
    given = job.card.params.get("spec")
    if given is None and job.settings.build.planner:
        return True
    text = (given or job.card.body).strip() + "\n"
    await job.write(Transaction.add_document, job.id, "spec", PERSON, text, diff="")
    await documents.sync(job, job.card)
    return False


async def _plan(job: Job, name: str, objection: str) -> bool:
    await job.progress(phase="plan")
    papers = await roles.read_papers(job)
    scope = prompt(__package__, "scope_existing" if roles.changes_a_project(job) else "scope_new")
    task = {"request": job.card.body, "rejected_spec": papers.spec, "why_rejected": objection}
    agent = Agent(
        f"{name}/planner",
        "planner",
        prompt(__package__, "planner", scope=scope),
        sections(task),
        review=roles.once_each(lambda final: []),
        since=papers.since,
    )
    final = await roles.run_reader(job, agent)
    await documents.write(
        job, "spec", "planner", roles.document_of(agent, final), roles.began_at(final)
    )
    return True
