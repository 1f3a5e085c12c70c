"""A proposer and a reviewer agree contract.md."""

from functools import partial

from handrail.core.agent.agent import Agent, Final
from handrail.core.base.markdown import unwrap
from handrail.core.base.prompt import prompt, sections
from handrail.core.base.text import clip
from handrail.core.board import amendments
from handrail.core.board.evidence import Check
from handrail.core.engine.job import Job
from handrail.core.git.tree import card_tree
from handrail.core.jobs.build import handover, roles
from handrail.core.jobs.build.agreement import OBJECTION, uncovered
from handrail.core.jobs.build.contract import (
    NOT_AGREED,
    edits_of_checks,
    read_contract,
    with_checks,
    with_earlier_steps,
)
from handrail.core.jobs.build.features import listed
from handrail.core.jobs.build.round_checks import last_failures, lasting_checks, round_setup
from handrail.core.jobs.build.setup_changes import amend_setup, eased_by_setup, proposed_setup
from handrail.core.jobs.build.verdict import is_approval
from handrail.core.jobs.disputes import REASON_LIMIT, amend_tool
from handrail.core.jobs.run_checks import run_checks_tool
from handrail.core.proof import documents
from handrail.core.proof.checks import HELD_BEFORE, run_baseline
from handrail.core.proof.scripts import unrunnable
from handrail.core.tools.browser import BROWSER_CHECK_GUIDE

EXCHANGES = 3

NO_CHECKS = (
    "This contract has no check, so nothing could prove it. Give the whole contract again, with a "
    "fenced block marked `check` under each criterion."
)
UNCOVERED = (
    "Some features have no check and are not marked as judged, so the build could not pass. Name "
    "each in the heading of its check, as in `### F1: ...`, and give the whole contract again."
)
BROWSER_BLOCKS = "To check a web page, use a fenced block marked `browser` in place of `check`."
AMENDING = (
    "If a correct product would fail an earlier check, call amend_check: the reviewer rules on "
    "that, and the person is shown it."
)
WITH_CODE = "Read the code first, use its names, and try your checks with run_checks."
NO_CODE = "There is no code yet, so you have nothing to read or to try."
NO_BROWSER = "There is no browser here, so every check must be a shell script."

RUN_CHECKS = run_checks_tool(lasting_checks, round_setup, drafts=True)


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
        eased = await job.step(f"{name}/{exchange}/setup", eased_by_setup, proposal)
        objection = await _review(job, f"{name}/{exchange}/reviewer", proposal, green, eased)
        if agreed := is_approval(objection):
            break
    else:
        await job.notice(
            f"No agreement in {EXCHANGES} exchanges. The last proposal goes on.", "warning"
        )
        proposal = f"{NOT_AGREED}\n\n{proposal}"
        await job.set_state(OBJECTION, clip(objection, REASON_LIMIT))
    if eased:
        await job.step(f"{name}/amend_setup", amend_setup, proposal, eased, objection)
    await documents.sync(job, job.card)
    theirs, _ = edits_of_checks(job.journal.versions(job.id, "contract"))
    await documents.write(
        job, "contract", "proposer", with_checks(proposal, theirs, "The person's checks"), since
    )
    return agreed


async def _position(job: Job) -> int:
    return (await roles.snapshot_documents(job)).since


async def _propose(job: Job, name: str, proposal: str, objection: str) -> str:
    snapshot = await roles.snapshot_documents(job)
    browser = f"{BROWSER_BLOCKS}\n\n{BROWSER_CHECK_GUIDE}" if roles.has_browser(job) else NO_BROWSER
    task = _background(job, snapshot, notes=True) | {
        "last_contract": "" if proposal else snapshot.contract.replace(NOT_AGREED, ""),
        "your_proposal": proposal,
        "changes_asked_for": objection,
    }
    amendable = any(map(amendments.is_amendable, lasting_checks(job)))
    has_code = not roles.is_bare(await job.shared(card_tree))
    tools = f"{AMENDING * amendable} {WITH_CODE if has_code else NO_CODE}".strip()
    agent = Agent(
        name,
        "proposer",
        prompt(__package__, "proposer", browser=browser, tools=tools),
        f"{sections(task)}\n\nWrite the contract for round {job.round}.",
        tools=[*[amend_tool(lasting_checks)] * amendable, *[RUN_CHECKS] * has_code],
        review=roles.once_each(partial(_faults, job)),
        since=snapshot.since,
    )
    return _whole(job, roles.document_of(agent, await roles.run_reader(job, agent)))


def _whole(job: Job, proposal: str) -> str:
    return with_earlier_steps(proposal, job.journal.versions(job.id, "contract"))


def _faults(job: Job, final: Final) -> list[str]:
    text, lasting = _whole(job, unwrap(final.text)), lasting_checks(job)
    contract, gone = read_contract(text), amendments.in_force(job.journal, job.id)
    checks = contract.checks
    if not (checks or any(each.origin != "project" for each in lasting)):
        return [NO_CHECKS]
    faults = [f"- {check.name}: {fault}" for check in checks if (fault := _cannot_run(job, check))]
    faults += [
        f"- {each.name}: it was amended, so leave it out." for each in checks if each.id in gone
    ]
    if contract.setup not in ("", proposed_setup(job, text)):
        faults.append("- The person refused this set-up, so it will not run. Leave it out.")
    faults += ["- A check is left open, or lies inside another block."] * bool(contract.unread)
    heading = "Some checks could never run. Mend them, and give the whole contract again."
    bare = listed(uncovered(job, lasting, text))
    return [*["\n".join([heading, *faults])] * bool(faults), *[f"{UNCOVERED}\n{bare}"] * bool(bare)]


def _cannot_run(job: Job, check: Check) -> str:
    stranded = check.kind == "browser" and not roles.has_browser(job)
    return unrunnable(check) or NO_BROWSER * stranded


async def _already_holding(job: Job, proposal: str, start: str) -> list[str]:
    contract, tree = read_contract(proposal), await job.shared(card_tree)
    await run_baseline(job, tree, start, contract.checks, proposed_setup(job, proposal))
    green = [each.name for each in contract.checks if job.state(HELD_BEFORE.of(each.id))]
    if green:
        await job.notice(f"Already holding, so kept only as guards: {'; '.join(green)}")
    return green


async def _review(job: Job, name: str, proposal: str, green: list[str], eased: list[str]) -> str:
    snapshot = await roles.snapshot_documents(job)
    task = _background(job, snapshot) | {
        "proposed_contract": proposal,
        "checks_that_already_pass_before_any_work": "\n".join(f"- {each}" for each in green),
        "failed_checks_that_the_new_setup_alone_makes_pass": "\n".join(f"- {e}" for e in eased),
        "features_with_no_check": listed(uncovered(job, lasting_checks(job), proposal)),
    }
    steps = any(each.kind == "browser" for each in read_contract(proposal).checks)
    system = prompt(__package__, "reviewer", browser=BROWSER_CHECK_GUIDE * steps)
    agent = Agent(
        name, "reviewer", system, sections(task), since=snapshot.since, is_whole=is_approval
    )
    final = await roles.run_reader(job, agent)
    return final.text if final.finished else roles.account(agent, final)


def _background(
    job: Job, snapshot: roles.DocumentSnapshot, *, notes: bool = False
) -> dict[str, str]:
    own, others = handover.own_checks(job, lasting_checks(job))
    return {
        "spec": snapshot.spec,
        **handover.knowledge(job, notes=notes),
        "last_feedback": snapshot.feedback,
        "failed_checks": last_failures(job),
        "checks_that_keep_running": "\n".join([*(f"- {each.name}" for each in own), others]),
    }
