"""What a set-up may reach: nothing new, the project's registries, named hosts, or the network."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import TypedDict

from handrail.core.base.redaction import mask
from handrail.core.board import commands, hosts
from handrail.core.engine.job import Job
from handrail.core.journal.records import Question
from handrail.core.journal.state import Key
from handrail.core.proof.environments.recipe import INSTALL, may_install
from handrail.core.sandbox.mirrors import mirrors
from handrail.core.sandbox.sandbox import Ran, Sandbox
from handrail.core.tools import rules
from handrail.core.tools.policy import Permission, permit, permit_action, permit_host

OFFLINE = re.compile(
    r"network|resolve|resolution|connect|unreachable|offline|dns|getaddrinfo|EAI_AGAIN|ENOTFOUND",
    re.IGNORECASE,
)
_INSTALLS = re.compile(
    r"\b(install|sync|fetch|download|restore|curl|wget|clone|(npm|pnpm|bun) (ci|i)|go (get|mod))\b"
    r"|^yarn$",
    re.MULTILINE,
)


class _Answer(TypedDict):
    allowed: bool
    command: str
    reason: str
    generation: int


_ANSWER = Key[_Answer | None]("", None)  # by the key of its approval


@dataclass(frozen=True)
class Script:
    text: str
    own: bool = True  # the person wrote or approved it, and no model
    approved: bool = False  # as the install of a recipe

    @property
    def key(self) -> str:
        return f"setup/{sha256(self.text.encode(errors='replace')).hexdigest()[:12]}"


@dataclass(frozen=True)
class Access:
    script: Script
    command: str  # the script, or the person's edit of it
    registries: bool = False
    network: bool = False
    refusal: str = ""  # why it may not run at all


async def first_access(job: Job, sandbox: Sandbox, script: Script) -> Access:
    """An installer asks for its registries at once; any other command, once it wants one."""
    saved = commands.saved_patterns(job.journal, "setup", job.id)
    whole = job.state(_ANSWER.of(f"{script.key}/network"))
    if whole and whole["allowed"]:
        return Access(script, whole["command"], network=True)
    if rules.allows(saved, mask(script.text), network=True):
        return Access(script, script.text, network=True)
    asked_before = job.state(_ANSWER.of(f"{script.key}/registries"))
    installs = _is_approved(job, script) or asked_before or _INSTALLS.search(script.text)
    if installs and (access := await _with_registries(job, sandbox, script)):
        return access
    answer = await _answer(
        job, script.key, lambda: permit(job, sandbox, script.key, "setup", script.text)
    )
    why = f"The set-up command was not allowed. {answer['reason']}".strip()
    return Access(script, answer["command"], refusal="" if answer["allowed"] else why)


async def more_access(
    job: Job, sandbox: Sandbox, access: Access, failed: Ran, *, known: bool
) -> Access | None:
    """What to try again with, if anything. A `known` installer heeds the proxy."""
    script = access.script
    if access.network or not sandbox.confined:
        return None
    if failed.refused and not access.registries:
        return await _with_registries(job, sandbox, script)
    if job.run is not None:  # A merge has nobody to ask, and gets no host that the card had not.
        answers = [await permit_host(job, f"{script.key}/host", each) for each in failed.refused]
        if any(each.allowed for each in answers):
            return access
    if known or failed.refused or not OFFLINE.search(failed.output):
        return None
    key = f"{script.key}/network"
    answer = await _answer(
        job, key, lambda: permit(job, sandbox, key, "setup", script.text, network=True)
    )
    return replace(access, command=answer["command"], network=True) if answer["allowed"] else None


async def grant(job: Job, learned: set[str]) -> None:
    """Let the card's sandboxes reach its registries. After a person's yes, every card's."""
    card = job.id if is_for_one_card(job) else None
    if (learned | mirrors()) - hosts.allowed_hosts(job.journal, job.id):
        await job.write(hosts.allow, "handrail", card, learned | mirrors())


def is_for_one_card(job: Job) -> bool:
    """Whether the card's installs are allowed by something that says nothing of other cards."""
    return job.settings.approvals == "never" or may_install(job)


def _is_approved(job: Job, script: Script) -> bool:
    saved = commands.saved_patterns(job.journal, INSTALL, job.id)
    return script.approved or mask(script.text) in saved


async def _with_registries(job: Job, sandbox: Sandbox, script: Script) -> Access | None:
    if _is_approved(job, script):
        return Access(script, script.text, registries=True)
    # The yes at the start was to the person's own install, and to the registries. A model's script
    # must still be one that the policy would run.
    if may_install(job) and (script.own or (sandbox.confined and job.settings.approvals != "ask")):
        return Access(script, script.text, registries=True)
    key = f"{script.key}/registries"

    async def ask() -> Permission:
        if not sandbox.confined:
            return await permit(job, sandbox, key, "setup", script.text, network=True)
        question = Question(INSTALL, INSTALL, script.text, editable=script.text, rule=script.text)
        given = await permit_action(job, key, question, outside=True)
        if given.allowed and not given.edited and script.own and job.settings.approvals != "never":
            await job.write(commands.save_rule, commands.person(), None, INSTALL, script.text)
        return given

    answer = await _answer(job, key, ask)
    return Access(script, answer["command"], registries=True) if answer["allowed"] else None


async def _answer(job: Job, key: str, ask: Callable[[], Awaitable[Permission]]) -> _Answer:
    """A yes stands for the card's life, and a no until it is retried. A merge asks nothing."""
    answer = job.state(_ANSWER.of(key))
    if answer is None or not (answer["allowed"] or answer["generation"] == job.generation):
        given = await ask()
        answer = _Answer(
            allowed=given.allowed,
            command=given.command,
            reason=given.reason,
            generation=job.generation,
        )
        await job.set_state(_ANSWER.of(key), answer)
    return answer
