"""With `--plan`, the worker first only reads, and proposes a plan until the person approves one."""

from dataclasses import asdict, replace
from itertools import count as numbers

from handrail.core.agent.agent import Agent, Final
from handrail.core.agent.follow_up import last_agent, untold
from handrail.core.base.errors import GaveUp
from handrail.core.base.markdown import unwrap
from handrail.core.base.prompt import prompt, sections
from handrail.core.base.text import count
from handrail.core.engine.job import Job
from handrail.core.git.tree import card_tree
from handrail.core.jobs.build.contract import read_contract
from handrail.core.jobs.task.request import request
from handrail.core.journal.events import PERSON, Commented, Nudged
from handrail.core.journal.records import Approval, Question, facts
from handrail.core.journal.state import PLAN, Plan
from handrail.core.outside.driver import drive
from handrail.core.proof.check_blocks import veiled
from handrail.core.proof.scripts import unrunnable
from handrail.core.tools.human import question_tool
from handrail.core.tools.toolset import explorer_toolset, open_to_explore

_AGAIN = "The person has not approved your plan. Give the whole of it again, as they want it."
_NO_CHECK = (
    "The plan has no `check` block. Give it again with the checks that would prove it, or as it is "
    "if no command can."
)


async def agree_plan(job: Job) -> None:
    """Returns once the card has a plan, or if it needs none."""
    objection = ""
    for number in numbers(1):
        if not job.card.params.get("plan") or job.state(PLAN):
            return
        text, ended = await job.step(f"plan/{number}", _draft, number, objection)
        approval, text = await _put_to_person(job, f"plan/{number}", text)
        objection = approval.answer
        if approval.approved:
            checks = [asdict(replace(each, origin=PERSON)) for each in read_contract(text).checks]
            said = "\n\n".join(filter(None, (veiled(text), objection)))
            await job.set_state(PLAN, Plan(text=said, checks=checks))
        elif not (objection or job.journal.events(job.id, kinds=[Commented], after=ended)):
            await job.progress(phase=None)
            raise GaveUp(
                f"{approval.actor} rejected the plan, and nothing was written. "
                "Retry it with a message to get another."
            )


async def _draft(job: Job, number: int, objection: str) -> tuple[str, int]:
    """The plan, and the event at which it was finished."""
    await job.progress(phase="plan")
    tree, journal = await job.shared(card_tree), job.journal
    follows = last_agent(journal, job.id, "worker")
    parts = untold(journal, job.id, "worker", request(job)) | {"from_the_person": objection}
    async with open_to_explore(job, tree.root, tree.workdir) as sandbox:
        toolset = await explorer_toolset(job, sandbox)
        agent = Agent(
            f"plan/{number}/worker",
            "worker",
            prompt(__package__, "plan", card=job.id),
            f"{_AGAIN * bool(follows)}\n\n{sections(parts)}".strip(),
            [question_tool(job)],
            review=_send_back_once,
            follows=follows,
        )
        final = await drive(job, toolset.equip(agent))
    if not final.finished:
        raise GaveUp(f"The worker {final.why}, and made no plan. A retry goes on from there.")
    return unwrap(final.text), final.transcript[-1].id


async def _send_back_once(final: Final) -> str | None:
    text = unwrap(final.text)
    if faults := _faults(text):
        objection = f"{faults} Give the whole plan again."
    else:
        objection = "" if read_contract(text).checks else _NO_CHECK
    made = [each.text for each in facts(final.transcript, Nudged)]
    return objection if objection and objection not in made and final.sent_back < 2 else None


async def _put_to_person(job: Job, name: str, text: str) -> tuple[Approval, str]:
    """A plan with a check that could never run comes back, as the person has edited it."""
    while True:
        checks, faults = read_contract(text).checks, _faults(text)
        binds = f"Approving binds it to {count(len(checks), 'check')}." if checks else ""
        said = faults and f"{faults} Edit the plan, or say what to change."
        said = said or f"Nothing is written yet. {binds or 'The plan adds no check.'}"
        approval = await job.ask(name, Question("plan", "plan", said, text, "markdown", text))
        text = text if approval.edited is None else approval.edited
        if not (approval.approved and _faults(text)) or job.settings.unattended:
            return approval, text
        name = f"plan/{approval.id}"


def _faults(text: str) -> str:
    found = read_contract(text)
    faults = [
        f"The check “{each.name}” could never run: {fault}."
        for each in found.checks
        if (fault := unrunnable(each))
    ]
    return " ".join([*faults, *["A check block is not closed."] * (found.unread > 0)])
