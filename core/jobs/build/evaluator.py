"""The evaluator uses a clean checkout of the round's commit, and its report is feedback.md."""

from functools import partial

from handrail.core import documents
from handrail.core.agent.agent import Agent, Final
from handrail.core.engine.job import Job
from handrail.core.evidence import describe_failures, standing_of
from handrail.core.git.tree import card_tree
from handrail.core.jobs.build import roles
from handrail.core.jobs.build.proof import Proof, results_of, rubric_of
from handrail.core.jobs.build.rubric import Rubric, describe, overall
from handrail.core.jobs.build.scores import read_scores
from handrail.core.jobs.prompt import prompt, sections
from handrail.core.jobs.setup import set_up
from handrail.core.journal.events import Kind
from handrail.core.journal.records import Json
from handrail.core.sandbox.sandbox import open_sandbox
from handrail.core.tools.kit import worker_kit

NEVER_RAN = (
    "You have not run the product, so you do not know how it behaves. Run it now, then give your "
    "whole report again."
)
NO_SCORE = "Your report lacks scores that can be read. Give the whole report again, ending with:"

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
        kit = (await worker_kit(job, sandbox, "evaluator")).without(_NOT_FOR_A_JUDGE)
        agent = roles.equipped(job, await _evaluator(job, proof, rubric), kit)
        final = await roles.run_role(job, agent)
    report = _report(final, rubric)
    feedback = report or f"{roles.account(agent, final)} There is no report on round {job.round}."
    await documents.write(job, "feedback", "evaluator", feedback, roles.began_at(final))
    if report and not _ran_it(final):
        await job.notice("The evaluator scored the product without running it.", "warning")
    scores = read_scores(report, rubric)
    results = [each.data for each in final.transcript if each.kind == Kind.RESULT]
    return {
        "score": overall(scores, rubric),
        "scores": scores.criteria,
        "screenshots": [image for result in results for image in result.get("images", ())],
    }


async def _evaluator(job: Job, proof: Proof, rubric: Rubric) -> Agent:
    papers, results = await roles.read_papers(job), results_of(proof)
    how = (
        "Open a page with browser_test, click through it, and take screenshots. Run anything else "
        "with run_bash."
        if roles.has_browser(job)
        else "Use run_bash. There is no browser here: say what you could not try for that reason."
    )
    task = {
        "spec": papers.spec,
        "contract": papers.contract,
        "check_results": "\n".join(f"- {each.name}: {standing_of(each)}" for each in results),
        "failed_checks": describe_failures(results),
        "existing_tests_that_the_builder_changed": "\n".join(proof["changed_tests"]),
        "the_change": f"`git diff {job.card.base} HEAD`" if roles.changes_a_project(job) else "",
    }
    return Agent(
        f"round/{job.round}/evaluator",
        "evaluator",
        prompt(__package__, "evaluator", how=how, rubric=describe(rubric), form=_form(rubric)),
        f"{sections(task)}\n\nEvaluate round {job.round}.",
        review=roles.once_each(partial(_faults, rubric)),
        since=papers.since,
    )


def _faults(rubric: Rubric, final: Final) -> list[str]:
    scores = read_scores(final.text, rubric)
    unscored_floor = any(
        each.floor and name not in scores.criteria for name, each in rubric.items()
    )
    faults = [] if _ran_it(final) else [NEVER_RAN]
    if overall(scores, rubric) is None or unscored_floor or scores.unread:
        faults.append(f"{NO_SCORE}\n{_form(rubric)}\nAverage: N/10")
    return faults


def _report(final: Final, rubric: Rubric) -> str:
    """The last report. Asked for scores, a model often gives only them, so keep its findings."""
    *earlier, last = roles.drafts(final) or [""]
    if (
        earlier
        and len(last) < len(earlier[-1])
        and overall(read_scores(earlier[-1], rubric), rubric) is None
    ):
        return f"{earlier[-1]}\n\n{last}"
    return last


def _ran_it(final: Final) -> bool:
    return any(e.kind == Kind.RESULT and e.data["name"] in _RUNS_IT for e in final.transcript)


def _form(rubric: Rubric) -> str:
    return "\n".join(f"- {name}: N/10" for name in rubric)
