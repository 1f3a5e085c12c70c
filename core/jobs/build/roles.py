"""What the roles of a build share: their briefing, and getting a document out of one."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from handrail.core.agent.agent import Agent, Final, Reason
from handrail.core.base.errors import GaveUp
from handrail.core.base.markdown import unwrap
from handrail.core.base.old_imports import renamed
from handrail.core.engine.job import Job
from handrail.core.git.tree import Tree, card_tree
from handrail.core.jobs.build.verdict import is_document
from handrail.core.journal.events import DocumentWritten, Nudged, Prompted, Replied
from handrail.core.journal.records import Question, facts
from handrail.core.journal.state import CHANGES_A_PROJECT
from handrail.core.outside.driver import drive
from handrail.core.proof import documents
from handrail.core.proof.check_blocks import veiled
from handrail.core.sandbox.chromium import find_chromium
from handrail.core.sandbox.sandbox import open_sandbox
from handrail.core.tools.toolset import Toolset, reader_toolset

NOT_A_DOCUMENT = (
    "That is not the document. Your final reply is saved as it is, so give the whole document now."
)
BROWSER_TOOLS = ("browser_test", "stop_dev_server")

_OUT_OF_BUDGET = (Reason.TOKENS, Reason.MONEY, Reason.TIME)


@dataclass(frozen=True)
class DocumentSnapshot:
    """The documents as they were at event `since`. Later edits reach an agent as messages.

    They lack the text of sealed checks, so that no role can pass it on to the builder.
    """

    spec: str
    contract: str
    feedback: str
    since: int


async def snapshot_documents(job: Job) -> DocumentSnapshot:
    await documents.sync(job, job.card)
    while True:
        since = job.journal.position()
        spec, contract, feedback = (
            veiled(documents.text_of(job.journal, job.id, name)) for name in documents.NAMES
        )
        if not job.journal.events(job.id, kinds=[DocumentWritten], after=since):
            return DocumentSnapshot(spec, contract, feedback, since)


def changes_a_project(job: Job) -> bool:
    """Whether the card began with the person's code, and not in an empty folder or repository."""
    return bool(job.state(CHANGES_A_PROJECT))


async def note_starting_point(job: Job) -> None:
    tree = await job.shared(card_tree)
    if job.state(CHANGES_A_PROJECT) is None:
        await job.set_state(CHANGES_A_PROJECT, tree.existing and not is_bare(tree))


def is_bare(tree: Tree) -> bool:
    return all(path.name.startswith(".git") for path in tree.workdir.iterdir())


async def until_approved(
    job: Job, document: str, name: str, draft: Callable[[Job, str, str], Awaitable[bool]]
) -> bool:
    """Draft a document. Where the person wants a stop after it, redraft until they agree."""
    attempt, objection = name, ""
    while True:
        result = await job.step(attempt, draft, attempt, objection)
        if document not in job.settings.build.stop_after:
            return result
        question = Question(
            "stop",
            f"go on with {document}.md",
            f"Read or edit {job.card.folder}/{document}.md. "
            "To have it rewritten, reject it and say why.",
            preview=documents.text_of(job.journal, job.id, document),
            syntax="markdown",
        )
        approval = await job.ask(attempt, question)
        if approval.approved:
            return result
        if not approval.answer:
            raise GaveUp(f"{approval.actor} rejected the {document}. Edit it, then retry the card.")
        attempt, objection = f"{name}/{approval.id}", approval.answer


def has_browser(job: Job) -> bool:
    return job.settings.build.browser and find_chromium(job.settings) is not None


@renamed(kit="toolset")
def equipped(job: Job, agent: Agent, toolset: Toolset) -> Agent:
    allowed = toolset if job.settings.build.browser else toolset.without(BROWSER_TOOLS)
    return allowed.equip(agent)


async def run_role(job: Job, agent: Agent) -> Final:
    """Run an agent. One that stops early leaves a notice; a spent budget ends the build."""
    final = await drive(job, agent)
    if final.reason in _OUT_OF_BUDGET:
        raise GaveUp(f"{account(agent, final)} Retry the card to go on.")
    if not final.finished:
        await job.notice(account(agent, final), "warning")
    return final


async def run_reader(job: Job, agent: Agent) -> Final:
    """Run an agent that may read the tree, if there is anything in it to read."""
    tree = await job.shared(card_tree)
    if is_bare(tree):
        return await run_role(job, agent)
    async with open_sandbox(job, tree.root, cwd=tree.workdir, writable=False) as sandbox:
        return await run_role(
            job, equipped(job, agent, await reader_toolset(job, sandbox, agent.role))
        )


def account(agent: Agent, final: Final) -> str:
    return f"The {agent.role} {'replied, but wrote no document' if final.finished else final.why}."


def once_each(
    objections: Callable[[Final], Sequence[str]],
) -> Callable[[Final], Awaitable[str | None]]:
    """A review that sends an agent back with each of its objections at most once."""

    async def review(final: Final) -> str | None:
        made = [each.text for each in facts(final.transcript, Nudged)]
        raised = objections(final) if is_document(final.text) else [NOT_A_DOCUMENT]
        new = [each for each in raised if not any(_gist(each) in text for text in made)]
        return "\n\n".join(new) or None

    return review


def _gist(objection: str) -> str:
    """An objection's first line names it. Later lines give details, which may change."""
    return objection.partition("\n")[0]


def drafts(final: Final) -> list[str]:
    """The agent's final replies that could be documents, oldest first."""
    replies = facts(final.transcript, Replied)
    texts = [unwrap(reply.text) for reply in replies if not reply.calls]
    last = [unwrap(final.text)] if final.finished else []
    return [text for text in [*texts[: len(texts) - len(last)], *last] if is_document(text)]


def document_of(agent: Agent, final: Final) -> str:
    if written := drafts(final):
        return written[-1]
    raise GaveUp(f"{account(agent, final)} Try a stronger model for that role.")


def began_at(final: Final) -> int:
    """The event at which the agent was given the documents, also before a restart."""
    return facts(final.transcript, Prompted)[0].since
