"""A proposer and a reviewer agree contract.md."""

import os
import subprocess
from functools import partial

from handrail.core import documents
from handrail.core.agent.agent import Agent, Final
from handrail.core.checks import run_baseline
from handrail.core.engine.job import Job
from handrail.core.errors import HandrailError
from handrail.core.evidence import Check
from handrail.core.git.tree import card_tree
from handrail.core.jobs.build import roles
from handrail.core.jobs.build.contract import (
    NOT_AGREED,
    edits_of_checks,
    read_contract,
    with_checks,
)
from handrail.core.jobs.build.proof import last_failures, lasting_checks, round_setup
from handrail.core.jobs.build.verdict import is_approval
from handrail.core.jobs.prompt import prompt, sections
from handrail.core.markdown import unwrap
from handrail.core.sandbox.sandbox import shell_command
from handrail.core.text import clip
from handrail.core.tools.browser import BROWSER_CHECK_GUIDE
from handrail.core.tools.browser_steps import parse_browser_check

EXCHANGES = 3

NO_CHECKS = (
    "This contract has no check, so nothing could prove it. Give the whole contract again, with a "
    "fenced block marked `check` under each criterion."
)
BROWSER_BLOCKS = "To check a web page, use a fenced block marked `browser` in place of `check`."
NO_BROWSER = "There is no browser here, so every check must be a shell script."


async def agree_contract(job: Job, name: str, start: str) -> bool:
    """Returns whether the reviewer agreed. The last proposal goes on either way."""
    if not job.settings.build.contract:
        return True
    negotiate = partial(_negotiate, start=start)
    return await roles.until_approved(job, "contract", f"{name}/contract", negotiate)


async def _negotiate(job: Job, name: str, objection: str, *, start: str) -> bool:
    since = await job.step(f"{name}/since", _position)
    proposal, agreed = "", False
    for exchange in range(1, EXCHANGES + 1):
        proposal = await _propose(job, f"{name}/{exchange}/proposer", proposal, objection)
        green = await job.step(f"{name}/{exchange}/baseline", _already_holding, proposal, start)
        objection = await _review(job, f"{name}/{exchange}/reviewer", proposal, green)
        if agreed := is_approval(objection):
            break
    else:
        await job.notice(
            f"No agreement in {EXCHANGES} exchanges. The last proposal goes on.", "warning"
        )
        proposal = f"{NOT_AGREED}\n\n{proposal}"
    await documents.sync(job, job.card)
    theirs, _ = edits_of_checks(job.journal.versions(job.id, "contract"))
    await documents.write(
        job, "contract", "proposer", with_checks(proposal, theirs, "The person's checks"), since
    )
    return agreed


async def _position(job: Job) -> int:
    return (await roles.read_papers(job)).since


async def _propose(job: Job, name: str, proposal: str, objection: str) -> str:
    papers = await roles.read_papers(job)
    browser = f"{BROWSER_BLOCKS}\n\n{BROWSER_CHECK_GUIDE}" if roles.has_browser(job) else NO_BROWSER
    task = _background(job, papers) | {
        "last_contract": "" if proposal else papers.contract.replace(NOT_AGREED, ""),
        "your_proposal": proposal,
        "changes_asked_for": objection,
    }
    agent = Agent(
        name,
        "proposer",
        prompt(__package__, "proposer", browser=browser),
        f"{sections(task)}\n\nWrite the contract for round {job.round}.",
        review=roles.once_each(partial(_faults, job)),
        since=papers.since,
    )
    return roles.document_of(agent, await roles.run_reader(job, agent))


def _faults(job: Job, final: Final) -> list[str]:
    contract = read_contract(unwrap(final.text))
    checks = contract.checks
    if not checks:
        return [NO_CHECKS]
    faults = [f"- {check.name}: {fault}" for check in checks if (fault := _cannot_run(job, check))]
    faults += ["- A check is left open, or lies inside another block."] * bool(contract.unread)
    heading = "Some checks could never run. Mend them, and give the whole contract again."
    return ["\n".join([heading, *faults])] if faults else []


def _cannot_run(job: Job, check: Check) -> str:
    if check.kind != "browser":
        return _syntax_error(check.script)
    try:
        parse_browser_check(check.script)
    except HandrailError as error:
        return str(error)
    return "" if roles.has_browser(job) else NO_BROWSER


def _syntax_error(script: str) -> str:
    """The shell only reads it. It also warns of a here-document that a fence has cut short."""
    try:
        shell, *arguments = shell_command(script)
    except HandrailError as error:
        return str(error)
    read = subprocess.run(
        [shell, "-n", *arguments],
        env={"PATH": os.environ.get("PATH", os.defpath)},
        capture_output=True,
    )
    return clip(read.stderr.decode(errors="replace").strip(), 300)


async def _already_holding(job: Job, proposal: str, start: str) -> list[str]:
    contract, tree = read_contract(proposal), await job.shared(card_tree)
    await run_baseline(job, tree, start, contract.checks, contract.setup or round_setup(job))
    green = [
        each.name for each in contract.checks if job.journal.state(job.id, f"before/{each.id}")
    ]
    if green:
        await job.notice(f"Already holding, so kept only as guards: {'; '.join(green)}")
    return green


async def _review(job: Job, name: str, proposal: str, green: list[str]) -> str:
    papers = await roles.read_papers(job)
    task = _background(job, papers) | {
        "proposed_contract": proposal,
        "checks_that_already_pass_before_any_work": "\n".join(f"- {each}" for each in green),
    }
    system = prompt(__package__, "reviewer")
    agent = Agent(
        name, "reviewer", system, sections(task), since=papers.since, is_whole=is_approval
    )
    final = await roles.run_reader(job, agent)
    return final.text if final.finished else roles.account(agent, final)


def _background(job: Job, papers: roles.Papers) -> dict[str, str]:
    return {
        "spec": papers.spec,
        "last_feedback": papers.feedback,
        "failed_checks": last_failures(job),
        "checks_that_keep_running": "\n".join(f"- {each.name}" for each in lasting_checks(job)),
    }
