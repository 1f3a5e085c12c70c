"""`run_checks`: an agent runs the card's checks on its files, the way the engine will."""

from collections.abc import Callable, Collection, Sequence

from handrail.core.agent.tool import Call, Tool, ToolResult, argument, forgiving, parameters
from handrail.core.base.errors import Refused
from handrail.core.base.markdown import fenced
from handrail.core.base.text import clip, count
from handrail.core.board.evidence import Check, describe_failures, waivers
from handrail.core.engine.job import Job
from handrail.core.git.tree import card_tree
from handrail.core.jobs.build.contract import read_contract, with_earlier_steps
from handrail.core.jobs.disputes import Binding
from handrail.core.journal.records import CheckResult
from handrail.core.proof.check_runner import open_check_runner
from handrail.core.proof.scripts import unrunnable

SCREENSHOTS = 2
SCRIPTS = 3


def run_checks_tool(
    binding: Binding,
    setup: Callable[[Job], str] = lambda job: "",
    *,
    later: Callable[[Job, Sequence[Check]], Collection[str]] = lambda job, checks: (),
    drafts: bool = False,
) -> Tool:
    """`later` gives the ids of those that need not hold yet. With `drafts`, it tries new ones."""

    async def run(call: Call) -> ToolResult:
        job, draft = call.job, call.arguments.get("draft", "") * drafts
        draft = with_earlier_steps(draft, job.journal.versions(job.id, "contract"))
        checks, script = _drafted(draft) if draft.strip() else (binding(job), "")
        sealed = sum(each.sealed for each in checks)  # A builder could find what one had left.
        left = {*waivers(job.journal, job.id), *later(job, checks)}
        if name := call.arguments.get("name", "").strip().casefold():
            chosen = [e for e in checks if name in e.name.casefold() and not e.sealed]
        else:
            chosen = [each for each in checks if not (each.sealed or each.id in left)]
        if not chosen:
            names = clip("; ".join(each.name for each in checks if not each.sealed), 2_000)
            raise Refused(f"No check that you can run matches. They are: {names or 'none'}.")
        tree = await job.shared(card_tree)
        async with open_check_runner(job, tree, await tree.draft(), script or setup(job)) as runner:
            results = [each.result for each in await runner.run_all(chosen)]
        unknown = () if draft.strip() else chosen  # It has just written a draft.
        return _told(unknown, results, 0 if name else sealed)

    options = {"name": argument("string", "only those with this in their name")}
    if drafts:
        options["draft"] = argument("string", "new checks to try instead, written as in a contract")
    does = (
        "Run the checks, but for sealed ones, as the engine will: on a clean checkout of the files "
        "as they are now, without ignored files or your servers. It decides nothing."
    )
    return forgiving(Tool("run_checks", does, parameters({}, options), run, repeatable=True))


def _drafted(text: str) -> tuple[Sequence[Check], str]:
    contract = read_contract(text)
    if not contract.checks:
        raise Refused("The draft has no check. Put each in a block marked `check` or `browser`.")
    if faults := [f"{e.name}: {fault}" for e in contract.checks if (fault := unrunnable(e))]:
        raise Refused("\n".join(["These could never run:", *faults]))
    if all(each.sealed for each in contract.checks):
        raise Refused("A sealed check cannot be tried, since a builder could find what it left.")
    return contract.checks, contract.setup


def _told(checks: Sequence[Check], results: Sequence[CheckResult], sealed: int) -> ToolResult:
    failed = [each for each in results if not each.passed]
    summary = f"{len(results) - len(failed)} of {count(len(results), 'check')} held"
    ids = [each.id for each in failed[:SCRIPTS]]
    scripts = [
        f"The text of {e.name}:\n{fenced(clip(e.script, 2_000))}" for e in checks if e.id in ids
    ]
    unseen = f" Not run, because sealed: {sealed}." * bool(sealed)
    text = "\n\n".join([f"{summary}.{unseen}", describe_failures(failed), *scripts]).strip()
    images = tuple(each.screenshot for each in failed if each.screenshot)[:SCREENSHOTS]
    return ToolResult(text, ok=not failed, summary=summary, images=images)
