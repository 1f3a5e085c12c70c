"""One process's hold on a workspace: its journal, its settings and, in turn, its engine."""

import os
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

from handrail.core.base import trust
from handrail.core.base.errors import HandrailError, Refused
from handrail.core.base.record import Json
from handrail.core.base.workspace import Workspace
from handrail.core.board import commands
from handrail.core.jobs.card_roles import roles_of
from handrail.core.journal.lock import engine_pid
from handrail.core.journal.records import Card, Status
from handrail.core.journal.transaction import Journal, Transaction
from handrail.core.settings.agents import OWN, outside_agent
from handrail.core.settings.load import (
    LiveSettings,
    kept,
    read_settings,
    same_url,
    save_user_settings,
    settings_of_flags,
)
from handrail.core.settings.schema import Settings
from handrail.tui.runtime.threads import in_thread

if TYPE_CHECKING:
    from handrail.core.agent.attachments import Attachment
    from handrail.core.engine.thread import EngineThread

POLL_SECONDS = 0.05
# Without -P, a module in the current folder could stand in for one of ours.
OWN_COMMAND = (sys.executable, "-P", "-m", "handrail.tui.cli")

Leaving = Literal["keep", "pause", "cancel"]


class Session:
    """For the thread that made it. `flags` has the shape of handrail.toml.

    With `flags_only`, no file and no variable has a say in the settings.
    """

    def __init__(
        self,
        workspace: Workspace,
        flags: Json | None = None,
        *,
        label: str = "",
        detachable: bool = True,
        flags_only: bool = False,
    ) -> None:
        self.workspace = workspace
        self.actor = commands.person()
        self.label = label  # for the header, where the model is not a real one
        self.detachable = detachable  # False where the work needs something in this process
        self.after_set_up: str | None = None  # a card that is parked until there is a model
        self.opens_on_talk = False  # the board begins with a conversation in front of it
        self.opens_on_inbox = False
        self.then_run: list[str] = []  # the command that takes the terminal once the board closes
        self._flags = flags or {}
        self._read = settings_of_flags if flags_only else partial(read_settings, workspace)
        self._live = LiveSettings(workspace, partial(self._read, self._flags))
        self._engine: EngineThread | None = None
        self.journal = Journal.open(workspace)

    @property
    def settings(self) -> Settings:
        return self._live.read().settings

    @property
    def settings_problem(self) -> str:
        """Why the last edit of a settings file does not apply, or nothing."""
        return self._live.read().problem

    @property
    def configured(self) -> bool:
        settings = self.settings
        return bool(settings.model or settings.models or outside_agent(settings, "worker"))

    def settings_with(self, flags: Json | None) -> Settings:
        """For a new card: the files as they are now, so that a bad edit is refused here."""
        return self._read(self._flags | (flags or {})).settings

    async def create(
        self,
        kind: str,
        body: str,
        *,
        flags: Json | None = None,
        files: Sequence["Attachment"] = (),
        dirty: bool = False,
        **options: Any,
    ) -> Card:
        """Check the endpoints and put a card on the board. `options` go to `commands.create`.

        With `dirty` it starts from the checkout's files as they are at this moment.
        """
        commands.checked_text(body, "prompt")
        settings = self.settings_with(flags)
        if not options.get("queue"):
            await _check(settings, roles_of(kind, settings, options.get("params") or {}))

        def create(tx: Transaction) -> Card:
            card = commands.create(tx, self.actor, kind, body, kept(settings), **options).id
            if files:
                from handrail.core.agent.attachments import attach

                attach(tx, self.actor, card, files)
            if settings.unattended:
                from handrail.core.proof.unattended import ask_for_needs

                ask_for_needs(tx, card, settings)
            return tx.card(card)

        if not dirty:
            return self.journal.transact(create)
        from handrail.core.git.dirty import dirty_ref, take_uncommitted
        from handrail.core.git.repository import find_repository
        from handrail.core.sandbox.runner.secrets import is_secret

        repository = find_repository(self.workspace.root)
        if not (repository and (start := await take_uncommitted(repository.git, is_secret))):
            return self.journal.transact(create)
        options["params"] = options.get("params", {}) | {"dirty": start}
        card = self.journal.transact(create)
        await repository.git.run("update-ref", dirty_ref(card.id), start)
        return card

    async def set_up(self, url: str, key: str, model: str) -> None:
        """Try an endpoint, and save it for this user if it works."""
        given = {"endpoint": self._endpoint(url, key), "model": model}
        trial = {"models": {"worker": model}, "agents": {"worker": OWN}}
        await _check(self.settings_with(given | trial), ["worker"])
        path = save_user_settings(given)
        if not same_url(url.strip(), self.settings.endpoint.url):
            raise HandrailError(
                f"Saved in {path}, but OPENAI_BASE_URL or this workspace names another URL, "
                "and that wins. Remove it there and start again, or enter that URL here."
            )
        self._start_parked_card()

    async def choose_agent(self, name: str) -> None:
        """Save an outside agent as this user's, if it is ready."""
        await _check(self.settings_with({"agents": {"worker": name}}), ["worker"])
        save_user_settings({"agent": name})
        self._start_parked_card()

    def _start_parked_card(self) -> None:
        if card := self.after_set_up:
            self.after_set_up = None
            with suppress(Refused):
                self.journal.transact(commands.resume, self.actor, card)

    async def models_at(self, url: str, key: str) -> tuple[str, ...]:
        from handrail.core.model.probe import list_models

        return await list_models(self.settings_with({"endpoint": self._endpoint(url, key)}))

    def _endpoint(self, url: str, key: str) -> Json:
        """With no key given, the one that this URL has already stays, and no other reaches it."""
        as_before = not key and same_url(url, self.settings.endpoint.url)
        return {"url": url} if as_before else {"url": url, "key": key}

    def untrusted(self) -> list[str]:
        """A line for each file whose settings are held back, and for each such Hand."""
        hands = trust.hand_folders(self.workspace)
        held = [
            f"hands/{each.name}" for each in hands if not trust.is_trusted(self.workspace, each)
        ]
        return [*self._live.read().held_back, *held]

    @property
    def destinations(self) -> str:
        """Where an untrusted file of the workspace sends the work, or nothing."""
        return "; ".join(self._live.read().destinations)

    def trust(self) -> None:
        trust.grant(self.workspace, trust.subjects(self.workspace))

    def start_engine(self, overrides: Json | None = None, *, slots: int | None = None) -> None:
        """Become the workspace's engine as soon as no other process is. See `assemble`."""
        if self.stopped:
            from handrail.core.engine.thread import EngineThread
            from handrail.tui.runtime.assembly import assemble

            assembly = assemble(lambda: self.settings, overrides, slots)
            self._engine = EngineThread(self.workspace, assembly)
            self._engine.start()

    @property
    def stopped(self) -> bool:
        return self._engine is None or not self._engine.is_alive()

    @property
    def leading(self) -> bool:
        return self._engine is not None and self._engine.leading.is_set() and not self.stopped

    @property
    def led_elsewhere(self) -> bool:
        """Whether another process is the engine."""
        return engine_pid(self.workspace) not in (None, os.getpid())

    @property
    def engine_error(self) -> str:
        """What ended this process's engine, if anything did."""
        error = self._engine.error if self._engine else None
        if error is None or isinstance(error, HandrailError):
            return str(error or "")
        return f"The engine stopped: {type(error).__name__}: {error}. `handrail run` carries on."

    def give_way(self, seconds: float) -> None:
        """Keep this process's engine off the interpreter for a moment."""
        if self._engine:
            self._engine.give_way(seconds)

    def working(self) -> list[Card]:
        """The cards that go on for as long as there is an engine."""
        counting = {each.card for each in self.journal.open_approvals() if each.deadline}
        return self.journal.cards(Status.RUNNING, Status.READY) + [
            card for card in self.journal.cards(Status.BLOCKED) if card.id in counting
        ]

    def leave(self, how: Leaving) -> None:
        """Begin to quit. With "keep", `stopped` turns true once the steps in flight are stored."""
        if how != "keep":
            command = commands.pause if how == "pause" else commands.cancel
            for card in self.working():
                with suppress(Refused):  # It ended just now.
                    self.journal.transact(command, self.actor, card.id)
        if self._engine:
            self._engine.stop(drain=how == "keep")

    def hurry(self) -> None:
        """Stop the engine now. Steps in flight are cut, and the next engine takes them up."""
        if self._engine:
            self._engine.stop()

    def stop(self) -> None:
        """`hurry`, and wait until the engine has ended."""
        if self._engine:
            self._engine.stop()
            self._engine.join()

    def work_until_idle(self, meanwhile: Callable[[], None] = lambda: None) -> None:
        """Return when nothing can go on without a person, or another process is the engine."""
        if self._engine is None:
            return
        self._engine.end_when_idle()
        elsewhere = False
        while not self.stopped:
            time.sleep(POLL_SECONDS)  # Ctrl-C in a join can mark a live thread as ended.
            meanwhile()
            # Seen twice, because a lock that was just taken still names its last holder.
            before, elsewhere = elsewhere, self.led_elsewhere
            if before and elsewhere:
                self.stop()

    def hand_over(self) -> bool:
        """Stop, and leave what is unfinished to another process. False if nothing goes on."""
        self.stop()
        if not self.detachable or not (self.working() or self.journal.pending_commands()):
            return False
        if self.led_elsewhere:
            return True
        import subprocess

        with (self.workspace.state / "engine.log").open("ab") as log:
            subprocess.Popen(
                [*OWN_COMMAND, "-C", self.workspace.root, "run"],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=log,
                start_new_session=True,
            )
        return True

    def close(self) -> None:
        self.stop()
        self.journal.close()


async def _check(settings: Settings, roles: Sequence[str]) -> None:
    async def check() -> None:
        from handrail.core.outside.access import check_roles

        await check_roles(settings, roles)

    await in_thread(check)
