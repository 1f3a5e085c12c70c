"""Proves a card on top of a remote's branch, as a merge would, then pushes it and asks for it."""

from contextlib import suppress
from dataclasses import dataclass, replace

from handrail.core.base.errors import Refused, os_errors
from handrail.core.base.record import Json
from handrail.core.base.redaction import redact, restore
from handrail.core.base.text import count, write_text
from handrail.core.board import pull_requests
from handrail.core.board.commit_messages import message_for
from handrail.core.board.doubts import doubts_of
from handrail.core.board.pull_requests import WATCHED, WORDING, PullRequest, pull_request_of
from handrail.core.engine.engine import Engine
from handrail.core.engine.job import Job
from handrail.core.git import remote
from handrail.core.git.lineage import move_base
from handrail.core.git.place import Place
from handrail.core.git.target import Target
from handrail.core.git.tree import Tree
from handrail.core.journal.records import Command, Outcome, Round
from handrail.core.journal.state import TARGET
from handrail.core.journal.transaction import Transaction
from handrail.core.merge.forge.finding import Remotes, find_remotes
from handrail.core.merge.forge.forge import Forge, ForgeError, Pull, Verdict, understood
from handrail.core.merge.hooks import Draft
from handrail.core.merge.merging import Merge, MergeOptions, carry_out
from handrail.core.merge.proving import inherited_doubts, refuse_in_doubt

DUPLICATE = (409, 422)


@dataclass(frozen=True)
class Request:
    title: str
    body: str
    evidence: str
    draft: bool = False
    branch: str = ""
    reworded: bool = False  # the title and body are to replace those of a request that is open


async def publish(engine: Engine, command: Command) -> Json:
    """The result has `text`, and `merged`, which is False if the card went back to its agent."""
    args = restore(command.args)
    request = Request(**args.pop("request"))

    def publishing(job: Job) -> Merge:
        return Publish(job, command.actor, MergeOptions(**args), request)

    return await carry_out(engine, command, publishing)


class Publish(Merge):
    """The card's branch moves to the proven commit before the push, so a second try repeats it."""

    name, doing_it, not_done = "pr", "proving it", "Nothing was pushed."

    def __init__(self, job: Job, actor: str, options: MergeOptions, request: Request) -> None:
        super().__init__(job, actor, options)
        self._request = request
        earlier = pull_request_of(job.journal, job.id)
        self._earlier = earlier if earlier and earlier.state in ("open", "pushed") else None
        # A branch whose request was merged has commits that must not be asked for again.
        anew = f"-{earlier.number}" if earlier and earlier.state == "merged" else ""
        self._options = replace(options, squash=bool(anew))
        kept = self._earlier.branch if self._earlier else f"{job.card.branch}{anew}"
        self._branch = request.branch or kept
        self._remotes: Remotes
        self._into = ""
        self._proof: Round | None = None

    async def _target(self, place: Place) -> Target:
        job, home, earlier = self._job, place.home, self._earlier
        local = self._options.into or (earlier.target if earlier else job.state(TARGET))
        if earlier and earlier.number and (self._branch, local) != (earlier.branch, earlier.target):
            raise Refused(
                f"Its pull request goes from {earlier.branch} into {earlier.target}. "
                "Leave out --branch and --into, or close it first."
            )
        if not local:
            raise Refused(f"{job.id} began on no branch. Name the remote's with `--into BRANCH`.")
        settings = job.present_settings()
        self._remotes = await find_remotes(home, settings, local, earlier.remote if earlier else "")
        upstream, self._into = self._remotes.upstream, local
        if earlier and earlier.state == "open":
            await self._check_still_open(self._remotes.needed_forge(), earlier.number or 0)
        valid = await home.answer("check-ref-format", f"refs/heads/{self._branch}") is not None
        if not valid or (self._branch == local and self._remotes.push == upstream):
            raise Refused(f'"{self._branch}" cannot be the branch of a pull request. Name another.')
        await self._doing(f"fetching {upstream}")
        if not (commit := await remote.fetch(home, upstream, local, place.ref("remote/target"))):
            raise Refused(
                f"{upstream} has no branch {local}. Push that first, or name one with `--into`."
            )
        return Target(home, f"{upstream}/{local}", commit, None)

    async def _check_still_open(self, forge: Forge, number: int) -> None:
        with understood(forge):
            state = (await forge.pull(number)).state
        if state != "open":
            follow = f"`handrail pr {self._job.id} --status` makes the card follow it."
            raise Refused(f"Its pull request has been {state}. {self.not_done} {follow}")

    async def _land(self, tree: Tree, tip: str, target: Target) -> str | None:
        job, home = self._job, target.home
        assert target.commit
        await self._claim_branch(tree)
        pushed = await take_in_others(job, tree, self._remotes.push, self._branch)
        tip = await tree.head()
        await refuse_in_doubt(job, await inherited_doubts(job, tip, target), self.not_done)
        await self._doing(f"{self.doing_it} on {target.name}")
        draft = await self._combine(tree, tip, target)
        if draft.tree == await home.tree_of(target.commit):
            raise Refused(f"{target.name} has all of this work already.")
        draft = await self._hooked(tree, draft)
        commit = await self._head(draft, tip, target, pushed)
        self._proof = await self._prove(tree, commit, target)
        await tree.move_to(commit)
        await job.write(move_base, job.id, target.commit)
        await self._doing(f"pushing to {self._remotes.push}")
        with suppress(remote.Overtaken):
            await remote.push(home, self._remotes.push, commit, self._branch)
            return commit
        return None

    async def _claim_branch(self, tree: Tree) -> None:
        """A name that the person gave must be new there, or this card's from an earlier try."""
        job, where, branch = self._job, self._remotes.push, self._branch
        claimed = job.state(WATCHED).get("branches", [])
        if branch in (job.card.branch, *claimed):
            return
        if await remote.fetch(tree.place.home, where, branch, tree.place.ref("remote/head")):
            raise Refused(f"{where} has a branch {branch} already. Name a new one with --branch.")
        await job.set_state(WATCHED, job.state(WATCHED) | {"branches": [*claimed, branch]})

    async def _head(self, draft: Draft, tip: str, target: Target, pushed: str | None) -> str:
        """The card's last commit if that will do, or else a new one with the drafted files."""
        home, base = target.home, str(target.commit)
        if self._options.squash:
            has_base = pushed and await home.holds(pushed, base)
            parents = [*filter(None, [pushed]), *[base] * (not has_base)]
        elif not await home.holds(tip, base):
            parents, draft = [tip, base], replace(draft, message=f"Merge {target.name}")
        else:
            parents = [tip]
        if len(parents) == 1 and draft.tree == await home.tree_of(parents[0]):
            return str(parents[0])
        return await self._commit(draft, target, parents)

    def _message(self, target: Target) -> str:
        return str(redact(message_for(self._job.journal, self._card)))

    async def _settle(self, tree: Tree, tip: str, target: Target, commit: str) -> Json:
        job, remotes, request = self._job, self._remotes, self._request
        now = PullRequest(remotes.upstream, self._into, self._branch, commit, self._card.generation)
        if remotes.forge:
            with understood(remotes.forge) as forge:
                pull, did = await self._ask_for_it(forge)
            now = replace(now, state="open", number=pull.number, url=pull.url, draft=pull.draft)
            text = f"{did} {pull.url}{await self._tell_verdict(remotes.forge, commit)}"
        else:
            path = job.workspace.files(job.id) / "pull-request.md"
            with os_errors(path, "Check that folder."):
                write_text(path, f"{request.title}\n\n{request.body}\n")
            text = (
                f"Pushed {self._branch} to {remotes.push}. No GitHub, Gitea or Forgejo answers "
                f"there, so open the request yourself. Its text is in {path}"
            )
        await job.write(_published, job.id, replace(now, head=commit), request.evidence)
        return {"merged": True, "text": text, "url": now.url}

    async def _ask_for_it(self, forge: Forge) -> tuple[Pull, str]:
        """It looks first, for one that a crash left unrecorded or that the person opened."""
        request, source, branch = self._request, self._remotes.source, self._branch
        if not (pull := await forge.find_pull(source, branch)):
            try:
                words = (self._into, request.title, request.body)
                return await forge.open_pull(source, branch, *words, draft=request.draft), "Opened"
            except ForgeError as error:
                if error.status in DUPLICATE and (pull := await forge.find_pull(source, branch)):
                    return pull, "Opened"
                raise ForgeError(f"{branch} is pushed, but has no pull request. {error}") from None
        if request.reworded:
            title = forge.new_pull(request.title, draft=pull.draft)["title"]
            pull = await forge.edit_pull(pull.number, title=title, body=request.body)
        elif request.evidence != self._job.state(WATCHED).get("evidence"):
            body = pull_requests.with_evidence(pull.body, request.evidence)
            pull = pull if body == pull.body else await forge.edit_pull(pull.number, body=body)
        return pull, "Updated" if self._earlier else "Opened"

    async def _tell_verdict(self, forge: Forge, commit: str) -> str:
        """Who may not write to a repository can still say it on their fork."""
        upstream, refusal = forge.repository, ""
        for forge.repository in dict.fromkeys((upstream, self._remotes.source)):
            try:
                await forge.set_status(commit, *self._verdict())
                return ""
            except ForgeError as error:
                refusal = refusal or f"\nIts commit has no status. {error}"
        return refusal

    def _verdict(self) -> tuple[Verdict, str]:
        card, proof = self._job.card, self._proof
        if card.outcome in (Outcome.FAILED, Outcome.CANCELLED):
            return "failure", f"The card ended as {card.outcome}"
        if not (proof and proof.passed and card.outcome is Outcome.PASSED):
            return "pending", "Finished, and nothing proves it"
        accepted = sum(bool(each.accepted_by) for each in doubts_of(self._job.journal, card.id))
        parts = (
            f"Passed, {card.progress.get('proof') or 'unbroken'}",
            f"{count(len(proof.checks), 'check')} run on this commit",
            f"{count(accepted, 'doubt')} accepted" * bool(accepted),
        )
        return "success", "; ".join(filter(None, parts))


async def take_in_others(job: Job, tree: Tree, where: str, branch: str) -> str | None:
    """Merge what others have added to the pushed branch into the card's. Returns its head there."""
    home = tree.place.home
    head = await remote.fetch(home, where, branch, tree.place.ref("remote/head"))
    if head and not await home.holds(await tree.head(), head):
        await job.notice(f"{where} has commits of others on {branch}. They are merged in.")
        await tree.absorb(head, f"Merge {where}/{branch}")
    return head


def _published(tx: Transaction, card: str, request: PullRequest, evidence: str) -> None:
    tx.set_state(card, WORDING, None)
    tx.set_state(card, WATCHED, tx.state(card, WATCHED) | {"due": 0.0, "evidence": evidence})
    tx.update(card, note="")
    pull_requests.store(tx, card, request)
    pull_requests.follow(tx, card, on=request.state == "open")
