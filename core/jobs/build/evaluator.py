"""The evaluator uses a clean checkout of the round's commit, and its report is feedback.md."""

from functools import partial

from handrail.core.agent.agent import Agent, Final
from handrail.core.base.prompt import prompt, sections
from handrail.core.base.record import Json
from handrail.core.base.text import clip, count
from handrail.core.board.evidence import describe_failures, result_label
from handrail.core.engine.job import Job
from handrail.core.git.tree import card_tree
from handrail.core.jobs.build import handover, roles
from handrail.core.jobs.build.agreement import left_to_the_evaluator, to_judge
from handrail.core.jobs.build.features import read_findings
from handrail.core.jobs.build.goal import goal_of
from handrail.core.jobs.build.round_checks import Proof, results_of, round_checks, rubric_of
from handrail.core.jobs.build.rubric import Rubric, describe, overall, under_floor
from handrail.core.jobs.build.scores import read_scores
from handrail.core.jobs.hand_in import hand_in_tool
from handrail.core.journal.events import CallEnded
from handrail.core.journal.records import facts
from handrail.core.proof import documents
from handrail.core.proof.setup import set_up
from handrail.core.sandbox.sandbox import open_sandbox
from handrail.core.tools.toolset import worker_toolset

NEVER_RAN = (
    "You have not run the product, so you do not know how it behaves. Run it now, then give your "
    "whole report again."
)
NO_SCORE = "Your report lacks scores that can be read. Give the whole report again, ending with:"
NO_FINDING = "Your report does not say whether these work. Give the whole report again, with:"

_RUNS_IT = ("run_bash", "browser_test")
_NOT_FOR_A_JUDGE = ("delegate_task", "edit_file")


async def evaluate(job: Job, commit: str, proof: Proof) -> Json:
    await job.progress(phase="evaluate")
    tree, rubric = await job.shared(card_tree), rubric_of(job)
    async with (
        tree.checkout(commit) as copy,
        open_sandbox(job, copy.root, cwd=copy.workdir) as sandbox,
    ):
        await set_up(job, sandbox, proof["setup"])
        toolset = (await worker_toolset(job, sandbox, "evaluator")).without(_NOT_FOR_A_JUDGE)
        agent = roles.equipped(job, await _evaluator(job, commit, proof, rubric), toolset)
        final = await roles.run_role(job, agent)
    report = _report(final, rubric)
    feedback = report or f"{roles.account(agent, final)} There is no report on round {job.round}."
    await documents.write(job, "feedback", "evaluator", feedback, roles.began_at(final))
    if report and not _ran_it(final):
        await job.notice("The evaluator scored the product without running it.", "warning")
    scores = read_scores(report, rubric)
    results = facts(final.transcript, CallEnded)
    return {
        "score": overall(scores, rubric),
        "scores": scores.criteria,
        "findings": list(read_findings(report).items()),
        "screenshots": [image for result in results for image in result.images],
    }


async def _evaluator(job: Job, commit: str, proof: Proof, rubric: Rubric) -> Agent:
    snapshot, results = await roles.snapshot_documents(job), results_of(proof)
    how = (
        "Open a page with browser_test, click through it, and take screenshots. Run anything else "
        "with run_bash."
        if roles.has_browser(job)
        else "Use run_bash. There is no browser here: say what you could not try for that reason."
    )
    goal = goal_of(job)
    own = [each for each in results if each.id not in goal.earlier]
    others = [each for each in results if each.id in goal.earlier and not each.deferred]
    lines = [f"- {each.name}: {result_label(each)}" for each in own]
    if others:
        held = sum(each.holds for each in others)
        lines.append(f"- {held} of the {count(len(others), 'check')} of other milestones held")
    task = {
        "spec": snapshot.spec,
        **handover.knowledge(job),
        "contract": snapshot.contract if goal.builds else "",
        "last_findings": clip(snapshot.feedback, handover.FINDINGS_LIMIT),
        "check_results": "\n".join(lines),
        "failed_checks": describe_failures(results),
        "existing_tests_that_the_builder_changed": "\n".join(proof["changed_tests"]),
        "the_change": f"`git diff {job.card.base} HEAD`" if roles.changes_a_project(job) else "",
    }
    numbers = [each.number for each in to_judge(job)]
    form = f"{_feature_form(numbers)}\n\n{_form(rubric)}".strip()
    return Agent(
        f"round/{job.round}/evaluator",
        "evaluator",
        prompt(__package__, "evaluator", how=how, rubric=describe(rubric), form=form),
        f"{sections(task)}\n\nEvaluate round {job.round}.",
        tools=[hand_in_tool(round_checks, commit)],
        review=roles.once_each(partial(_faults, job, rubric)),
        since=snapshot.since,
    )


def _faults(job: Job, rubric: Rubric, final: Final) -> list[str]:
    scores = read_scores(final.text, rubric)
    unscored_floor = {*under_floor(scores.criteria, rubric)} - scores.criteria.keys()
    faults = [] if _ran_it(final) else [NEVER_RAN]
    if overall(scores, rubric) is None or unscored_floor or scores.unread:
        faults.append(f"{NO_SCORE}\n{_form(rubric)}\nAverage: N/10")
    unsaid = left_to_the_evaluator(job) - read_findings(final.text).keys()
    if numbers := [each.number for each in to_judge(job) if each.number in unsaid]:
        faults.append(f"{NO_FINDING}\n{_feature_form(numbers)}")
    return faults


def _report(final: Final, rubric: Rubric) -> str:
    """The last report. Asked for what one lacks, a model often gives only that, so keep both."""
    *earlier, last = roles.drafts(final) or [""]
    if not earlier or len(last) >= len(earlier[-1]):
        return last
    unscored = [overall(read_scores(each, rubric), rubric) is None for each in (earlier[-1], last)]
    adds_to_it = unscored[0] or (unscored[1] and read_findings(last))
    return f"{earlier[-1]}\n\n{last}" if adds_to_it else last


def _ran_it(final: Final) -> bool:
    return any(each.name in _RUNS_IT for each in facts(final.transcript, CallEnded))


def _form(rubric: Rubric) -> str:
    return "\n".join(f"- {name}: N/10" for name in rubric)


def _feature_form(numbers: list[int]) -> str:
    return "\n".join(f"- F{number}: works or broken" for number in numbers)
