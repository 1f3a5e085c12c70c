"""Merges a card's work. It is proven away from the person's checkout, which only fast-forwards."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

from handrail.core.base.errors import HandrailError, Refused
from handrail.core.base.old_imports import renamed
from handrail.core.base.record import Json
from handrail.core.base.redaction import redact, restore
from handrail.core.base.text import clip, headline
from handrail.core.board import commands, doubts
from handrail.core.board.commit_messages import message_for
from handrail.core.board.evidence import binding_checks, current_round, describe_failures
from handrail.core.engine.engine import Engine
from handrail.core.engine.job import Job
from handrail.core.git.checkout import combine
from handrail.core.git.command import GitError
from handrail.core.git.dirty import with_uncommitted
from handrail.core.git.free import free
from handrail.core.git.landing import clear_locks, turn_to_land, undo
from handrail.core.git.lineage import footing, forebears, merged_tip, note_origins
from handrail.core.git.place import Place, place_of
from handrail.core.git.target import Target, check_clear, fast_forward, find_target, named
from handrail.core.git.tree import Tree, card_tree, conflict_note
from handrail.core.journal.records import ENDED, Card, Command, Round, Status
from handrail.core.journal.state import LANDING, MERGED, TARGET, Landing
from handrail.core.journal.transaction import Transaction
from handrail.core.merge.hooks import Draft, run_hooks
from handrail.core.merge.proving import inherited_doubts, refuse_in_doubt, unsettled
from handrail.core.merge.trees import mark_merged
from handrail.core.proof.card_checks import card_checks
from handrail.core.proof.checks import run_checks
from handrail.core.proof.examination import examine
from handrail.core.proof.verdict import decide

TRIES = 3  # where the target moves while the checks run

_turns: WeakKeyDictionary[Engine, asyncio.Lock] = WeakKeyDictionary()


class Obstacle(Refused):
    """Something in the way of a merge that the card's agent could put right."""

    def __init__(self, text: str, note: str, advice: str = "") -> None:
        super().__init__(text)
        self.note = note
        self.advice = advice


@dataclass(frozen=True)
class MergeOptions:
    squash: bool = False
    into: str = ""
    resolve: bool = False  # an obstacle goes to the agent
    message: str = ""
    hooks: bool = True
    accept: bool = False  # the doubts that are on the card


async def merge(engine: Engine, command: Command) -> Json:
    """The result has `text`, `merged`, and for a merge `into` and `commit`."""
    options = MergeOptions(**restore(command.args))
    return await carry_out(
        engine, command, lambda job: Merge(job, command.actor, options, command.id)
    )


async def carry_out(engine: Engine, command: Command, make: Callable[[Job], "Merge"]) -> Json:
    job = engine.job(engine.journal.card(str(command.card)))
    # Asking for the merge approves its checks and hooks, and an ended card could not ask.
    opened = replace(job.present_settings().sandbox, enabled=job.settings.sandbox.enabled)
    job.settings = replace(job.settings, approvals="never", sandbox=opened)
    async with _turns.setdefault(engine, asyncio.Lock()), job.exits:
        merging = make(job)
        try:
            return await merging.run()
        finally:
            if job.card.note == merging.doing:
                await job.write(Transaction.update, job.id, note="")


class Merge:
    doing: str | None = None  # the note that it has put on the card
    name, doing_it, not_done = "merge", "merging", "Nothing was merged."

    @renamed(wish="options")
    def __init__(self, job: Job, actor: str, options: MergeOptions, command: int = 0) -> None:
        self._command = command
        self._job = job
        self._actor = actor
        self._options = options
        self._card = job.card

    async def run(self) -> Json:
        job, card = self._job, self._card
        place = place_of(job.journal, card) if card.base else None
        if card.status not in ENDED:
            raise Refused(
                f"{card.id} has not ended. Wait for it, or cancel it and merge what it has."
            )
        if place is not None and not place.existing:
            raise Refused(f"{card.id} has nothing to merge into. Its work is in {card.workdir}.")
        tip = await place.tip() if place else None
        if place is None or not (tip or place.git.root.exists()):
            raise Refused(f"{card.id} has no work to merge. Move it to done, or retry it.")
        merged = job.journal.state(card.id, MERGED)
        if merged and merged["tip"] == tip and not place.git.root.exists():
            if await merged_tip(job.journal, card, await self._target(place)):
                await free(place)  # The engine may have been killed halfway through that.
                return _result(card, dict(merged))
            await job.write(_unmerged, card.id)
        await self._undo_landing(place)
        tree = await job.shared(card_tree)
        tip = await tree.commit("Keep the edits made in review")
        await tree.note_ignored()
        if not await tree.to_merge():
            raise Refused(f"{card.id} changed no file, so there is nothing to merge.")
        if self._options.accept and doubts.open_doubts(job.journal, card.id):
            await job.write(doubts.accept, self._actor, card.id, self._options.message)
        for _ in range(TRIES):
            target = await self._target(place)
            try:
                commit = await self._land(tree, tip, target)
            except Obstacle as obstacle:
                return await self._obstructed(tree, tip, target, obstacle)
            if commit:
                return await self._settle(tree, tip, target, commit)
        raise Refused(f"{target.name} kept moving while the checks ran. Merge again.")

    async def _target(self, place: Place) -> Target:
        wanted = self._options.into or self._job.journal.state(self._card.id, TARGET)
        if wanted == place.branch:
            raise Refused(f"{wanted} is the card's own branch. Name another to merge it into.")
        target = await find_target(place.home, wanted, strict=bool(self._options.into))
        return await with_uncommitted(self._job.journal, place, target)

    async def _land(self, tree: Tree, tip: str, target: Target) -> str | None:
        """The commit through which the target now holds the work, or None if the target moved."""
        job, tried = self._job, self._job.journal.state(self._card.id, LANDING)
        for commit in (tried["commit"] if tried and tried["tip"] == tip else tip, tip):
            if await target.holds(commit):
                return str(commit)
        await refuse_in_doubt(job, await inherited_doubts(job, tip, target))
        await self._doing(f"merging into {target.name}")
        draft = await self._combine(tree, tip, target)
        if target.commit and draft.tree == await target.home.tree_of(target.commit):
            return target.commit
        await check_clear(target, draft.tree)
        draft = await self._hooked(tree, draft)
        parents = [target.commit, *[tip] * (not self._options.squash)] if target.commit else []
        commit = await self._commit(draft, target, parents)
        await self._prove(tree, commit, target)
        if await self._target(tree.place) != target:
            return None
        await check_clear(target, draft.tree)
        landing = Landing(tip=tip, commit=commit, into=target.branch, was=target.commit)
        if target.over:
            landing["over"] = target.over
        await job.write(_begin_landing, job.id, self._command, landing)
        try:
            async with turn_to_land(job.workspace.state) as lock:
                await fast_forward(target, commit, f"handrail: merge {job.id}", lock)
        except GitError as error:
            with suppress(HandrailError, OSError):
                await self._undo_landing(tree.place)
            raise Refused(
                f"{error} Nothing was merged. Put that right, and merge again."
            ) from error
        return commit

    async def _undo_landing(self, place: Place) -> None:
        """If the last one was cut off before the branch had moved."""
        job, cut = self._job, self._job.state(LANDING)
        if "at" not in cut:
            return
        async with turn_to_land(job.workspace.state):
            target = await find_target(place.home, cut["into"])
            clear_locks(target, place.common, cut["at"])
            if target.checkout and (target.branch, target.commit) == (cut["into"], cut["was"]):
                old = cut.get("over") or target.commit or await place.home.line("mktree")
                await undo(target.checkout, old, cut["commit"])
        await job.set_state(LANDING, Landing(tip=cut["tip"], commit=cut["commit"]))

    async def _combine(self, tree: Tree, tip: str, target: Target) -> Draft:
        files = await target.home.tree_of(tip)
        if marked := await tree.unresolved():
            text = f"{self._card.id} still has conflict markers in {named(marked)}."
            raise Obstacle(text, f"conflicts in {named(marked)}")
        if target.commit:
            ours = await footing(self._job.journal, self._card, tip, target)
            if target.carried:
                self._options = replace(self._options, squash=True)
                await self._job.notice(
                    f"Your changes that the card started from go in with it, in one commit: "
                    f"{named([*target.carried])}"
                )
            if ours.dropped and not self._options.squash:
                self._options = replace(self._options, squash=True)
                await self._job.notice(
                    f"{target.name} does not have all the commits that the card started from. "
                    "To keep them out, the card's own changes go in as one commit."
                )
            merged = await combine(self._job.workspace, tree.place, ours.commit, tip)
            if merged.conflicts:
                listed = named(merged.conflicts)
                text = f"{self._card.id} conflicts with {target.name} in {listed}."
                raise Obstacle(text, f"conflicts in {listed}")
            files = merged.tree
        return Draft(files, self._message(target), target.commit, tree.place.branch)

    async def _hooked(self, tree: Tree, draft: Draft) -> Draft:
        if self._options.hooks and (draft := await run_hooks(self._job, tree, draft)).refusal:
            advice = "If a hook cannot work in the sandbox, `--no-verify` merges without hooks."
            raise Obstacle(draft.refusal, "a commit hook refuses it", advice)
        return draft

    def _message(self, target: Target) -> str:
        joins = bool(target.commit) and not self._options.squash
        kept = message_for(self._job.journal, self._card, merge=joins)
        return self._options.message.strip() or redact(kept)

    async def _commit(self, draft: Draft, target: Target, parents: list[str]) -> str:
        home = target.home
        sign = await home.answer("config", "--type=bool", "commit.gpgSign") == "true"
        try:
            return await home.commit_tree(draft.tree, draft.message, *parents, sign=sign)
        except GitError as error:
            advice = "Unlock your signing key in its agent, then merge again." if sign else ""
            raise Refused(f"{error} {self.not_done} {advice}".strip()) from error

    async def _prove(self, tree: Tree, commit: str, target: Target) -> Round | None:
        """None for a card with no check."""
        job, result = self._job, None
        # The project's are taken as they are now, since an edit may have replaced them.
        own = [each for each in binding_checks(job.journal, job.id) if each.origin != "project"]
        last = current_round(job.journal, job.id)
        later = {each.id for each in (last.checks if last else ()) if each.deferred}
        wanted = [each for each in (*own, *card_checks(job)) if each.id not in later]
        if checks := list({check.id: check for check in wanted}.values()):
            await self._doing(f"{self.doing_it}: running its checks")
            results = await run_checks(job, tree, commit, checks)
            result, into = Round(0, commit, False, None, tuple(results)), target.ground or ""
            result = decide(await examine(job, tree, result, merged_into=into or job.card.base))
            if not (result.passed or result.unchecked):
                text = f"Merged with {target.name}, the work fails its checks."
                raise Obstacle(f"{text}\n{describe_failures(result.checks)}", "fails when merged")
            await refuse_in_doubt(job, unsettled(job, result.doubts), self.not_done)
        return result

    async def _obstructed(self, tree: Tree, tip: str, target: Target, obstacle: Obstacle) -> Json:
        job = self._job
        if not self._options.resolve:
            await job.write(Transaction.update, job.id, note=headline(obstacle.note))
            refusal = Refused(
                f"{obstacle}\n{self.not_done} "
                f"`handrail {self.name} {job.id} --resolve` hands this to the agent. "
                f"{obstacle.advice}".strip()
            )
            refusal.resolvable = True
            raise refusal
        text = f"The merge into {target.name} was refused. Put this right:\n{obstacle}"
        if ground := target.ground:
            theirs = await footing(job.journal, self._card, tip, target)
            left = await tree.absorb(ground, f"Merge {target.name}", seen_as=theirs.commit)
            await job.write(note_origins, job.id, [ground], theirs.shared)
            if left:
                text = conflict_note(f"The latest work on {target.name}", left)
        await job.write(_hand_over, self._actor, job.id, text, ground or self._card.base)
        return {"merged": False, "text": f"{job.id} is back with its agent: {obstacle.note}."}

    async def _settle(self, tree: Tree, tip: str, target: Target, commit: str) -> Json:
        job = self._job
        merged, brought = {"tip": tip, "commit": commit, "into": target.name}, []
        for card in forebears(job.journal, self._card)[1:]:
            place = place_of(job.journal, card) if card.status is Status.REVIEW else None
            theirs = await place.tip() if place and place.existing else None
            if theirs and theirs != card.base and await self._brings(tip, theirs, target):
                await mark_merged(job, card, self._actor, merged | {"tip": theirs})
                brought.append(card.id)
        await mark_merged(job, self._card, self._actor, merged)
        result, kept = _result(self._card, merged, *brought), job.workspace.made(job.id)
        if kept.exists():
            result["text"] += f" The files of its tree that git ignores are now in {kept}."
        return result

    async def _brings(self, tip: str, commit: str, target: Target) -> bool:
        """Whether merging the card gives the target the changes of an earlier commit too."""
        home, journal = target.home, self._job.journal
        dropped = (await footing(journal, self._card, tip, target)).dropped if target.commit else ()
        left_out = [each for each in dropped if await home.holds(each, commit)]
        return not left_out and await home.holds(tip, commit)

    async def _doing(self, note: str) -> None:
        self.doing = note
        await self._job.write(Transaction.update, self._job.id, note=note)
        await self._job.notice(note)


def _begin_landing(tx: Transaction, card: str, command: int, landing: Landing) -> None:
    """From here on it cannot be cancelled."""
    if command and tx.command(command).done_at:
        raise Refused("It was cancelled.")
    tx.set_state(card, LANDING, landing | {"at": tx.now})


def _unmerged(tx: Transaction, card: str) -> None:
    """The merge was undone with git, or is wanted on another branch."""
    tx.set_state(card, MERGED, None)
    if tx.card(card).status is Status.DONE:
        tx.move(card, Status.REVIEW)


def _hand_over(tx: Transaction, actor: str, card: str, text: str, base: str) -> None:
    tx.update(card, base=base)
    commands.retry(tx, actor, card, clip(text, commands.TEXT_LIMIT // 2))


def _result(card: Card, merged: Json, *brought: str) -> Json:
    also = f", with the work of {', '.join(brought)} that it started from" if brought else ""
    text = f"{card.id} is merged into {merged['into']} as {merged['commit'][:10]}{also}."
    return {"merged": True, "text": text, "into": merged["into"], "commit": merged["commit"]}
