"""Turns the prompt into spec.md."""

from handrail.core.agent.agent import Agent
from handrail.core.base.markdown import unwrap
from handrail.core.base.prompt import prompt, sections
from handrail.core.engine.job import Job
from handrail.core.jobs.build import roles
from handrail.core.jobs.build.features import lists_unnumbered_features
from handrail.core.journal.events import PERSON
from handrail.core.journal.transaction import Transaction
from handrail.core.proof import documents
from handrail.core.tools.human import ASK_HUMAN

UNNUMBERED = (
    "The features have no numbers, so no check could name one. Give the whole specification again, "
    "with each as a list item such as `- F1. Play moves the playhead.`"
)
TESTERS_BROWSER = (
    ", and a browser in which it can click, drag, hold keys, upload and download files, and "
    "measure the loudness and pitch of sound"
)


async def write_spec(job: Job) -> None:
    if await job.step("plan/needed", _needs_planner):
        await roles.until_approved(job, "spec", "plan", _plan)


async def _needs_planner(job: Job) -> bool:
    """A spec that was given, or that is left from earlier work on this card, stands."""
    if (await roles.snapshot_documents(job)).spec:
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
    snapshot = await roles.snapshot_documents(job)
    scope = prompt(__package__, "scope_existing" if roles.changes_a_project(job) else "scope_new")
    browser = TESTERS_BROWSER if roles.has_browser(job) else ""
    task = {"request": job.card.body, "rejected_spec": snapshot.spec, "why_rejected": objection}
    agent = Agent(
        f"{name}/planner",
        "planner",
        prompt(__package__, "planner", scope=scope, browser=browser),
        sections(task),
        tools=[] if job.settings.unattended else [ASK_HUMAN],
        review=roles.once_each(
            lambda final: [UNNUMBERED] * lists_unnumbered_features(unwrap(final.text))
        ),
        since=snapshot.since,
    )
    final = await roles.run_reader(job, agent)
    await documents.write(
        job, "spec", "planner", roles.document_of(agent, final), roles.began_at(final)
    )
    return True
