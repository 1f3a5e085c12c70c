"""Who must be asked before something happens: the policy first, then saved rules, then a person."""

from dataclasses import dataclass, replace
from hashlib import sha256

from handrail.core.agent.tool import Call, ToolResult
from handrail.core.base.errors import Refused
from handrail.core.base.redaction import mask
from handrail.core.base.text import storable
from handrail.core.board import hosts
from handrail.core.engine.job import NOBODY, Job
from handrail.core.journal.records import Question
from handrail.core.sandbox.proxy import leads_inside
from handrail.core.sandbox.sandbox import Sandbox, shell_command
from handrail.core.tools import rules

# A rule saved for one of these holds for the other.
_WRITES = ("write_file", "edit_file")


@dataclass(frozen=True)
class Permission:
    allowed: bool
    command: str  # what may run: the text that was shown, or the person's edit of it
    reason: str = ""  # why not, in words for the agent
    edited: bool = False

    @property
    def refusal(self) -> ToolResult:
        return ToolResult(self.reason, ok=False, summary="rejected")

    def applied_to(self, call: Call, argument: str) -> Call | ToolResult:
        """What a tool's `authorise` returns, where `argument` is the one that could be edited."""
        if not self.allowed:
            return self.refusal
        if not self.edited:
            return call
        return replace(call, arguments=call.arguments | {argument: self.command}, edited=True)


async def permit(
    job: Job, sandbox: Sandbox, key: str, action: str, command: str, *, network: bool = False
) -> Permission:
    """Decide on a shell command. A person is asked once for one `key` and text."""
    shell_command(command)  # Nobody is asked about what could not run.
    if network and not sandbox.network:
        return Permission(False, command, "There is no network here. Work without it.")
    policy = job.settings.approvals
    if policy == "never" or (policy == "auto" and not network and sandbox.confined):
        return Permission(True, command)

    def harmless(words: rules.Words) -> bool:
        return policy == "auto" and not network and _only_reads(sandbox, words)

    saved = rules.allows(_saved(job, action), mask(command), network=network, harmless=harmless)
    rule = rules.rule_for(command, network=network)
    question = Question(
        "network" if network else "tool", action, command, editable=command, rule=rule
    )
    return await _ask(job, key, question, saved)


async def permit_action(job: Job, key: str, question: Question, *, outside: bool) -> Permission:
    """Decide on anything but a command. Under `auto`, only what acts `outside` the sandbox asks.

    A saved rule allows it if it is the question's own, such as a host or the name of a tool.
    """
    policy = job.settings.approvals
    if policy == "never" or (policy == "auto" and not outside):
        return Permission(True, question.editable or "")
    return await _ask(job, key, question, mask(question.rule) in _saved(job, question.action))


async def permit_host(job: Job, key: str, host: str) -> Permission:
    """Decide whether the card's sandboxes may reach a host, and if so let them."""
    if job.settings.approvals == "never" and await leads_inside(host):
        why = f"Only the person can allow {host}, which is not public."
        if job.settings.unattended:
            await job.decided_alone(f"{key}/{host}", "refusal", f"refused download: {host}", why)
        return Permission(False, host, why)
    question = Question("network", hosts.DOWNLOAD, host, rule=host)
    given = await permit_action(job, key, question, outside=True)
    if given.allowed:
        await job.write(hosts.allow, "handrail", job.id, [host])
    return given


async def _ask(job: Job, key: str, question: Question, saved: bool) -> Permission:
    text = question.editable or ""
    # With the text in the key, an answer can never be taken for the answer to something else.
    shown = "\0".join((question.kind, question.description, question.preview, text))
    key = f"{key}#{sha256(storable(shown).encode()).hexdigest()[:16]}"
    if saved and job.journal.approval_for(job.id, job.key(key)) is None:
        return Permission(True, text)
    approval = await job.ask(key, question)
    if approval.actor == NOBODY:
        advice = "Do not try it again; find another way, and say what you had to do without."
        return Permission(False, text, f"Refused. {approval.answer} {advice}")
    if not approval.approved:
        why = (
            f": {approval.answer}"
            if approval.answer
            else ". Do not try it again; find another way."
        )
        return Permission(False, text, f"The person rejected this{why}")
    stored = approval.question.editable or ""
    chosen = stored if approval.edited is None else approval.edited
    return Permission(True, chosen, edited=chosen != stored)


def _saved(job: Job, action: str) -> list[str]:
    actions = _WRITES if action in _WRITES else (action,)
    return [
        rule.pattern
        for rule in job.journal.rules()
        if rule.action in actions and rule.card in (None, job.id)
    ]


def _only_reads(sandbox: Sandbox, words: rules.Words) -> bool:
    def readable(name: str) -> bool:
        try:
            sandbox.reach.readable(name)
        except Refused:
            return False
        return True

    reach = sandbox.reach
    if any((folder / words[0]).exists() for folder in sandbox.first_on_path):
        return False  # It would be the project's program of that name.
    if words[0] == "grep" and reach.views:
        return False  # With -r it would go through the secrets of a person's own folder.
    below_root = [
        folder for folder in (reach.cwd, *reach.cwd.parents) if reach.root in folder.parents
    ]
    if words[0] == "git" and any((folder / "HEAD").exists() for folder in below_root):
        return False  # Git would take that folder for a repository, and obey a config in it.
    return rules.plainly_read_only(words, readable)
