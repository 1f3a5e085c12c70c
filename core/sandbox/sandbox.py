"""Where an agent's commands, servers and browser run."""

import asyncio
import json
import os
import shutil
import time
from collections.abc import AsyncIterator, Callable, Collection, Mapping, Sequence
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

from handrail.core.base.errors import HandrailError, Refused
from handrail.core.base.record import Json
from handrail.core.base.text import clip, plain, storable
from handrail.core.base.workspace import Workspace, config_home, state_home
from handrail.core.board.hosts import allowed_hosts
from handrail.core.engine.job import Job
from handrail.core.sandbox import mounts
from handrail.core.sandbox.environment import environment
from handrail.core.sandbox.link import Link, RunnerGone, runner_command
from handrail.core.sandbox.output import KEPT_BYTES, SHOWN_CHARACTERS, outputs_folder, shorten
from handrail.core.sandbox.proxy import PORT, Proxy, proxy_variables
from handrail.core.sandbox.reach import Reach
from handrail.core.sandbox.relay import relay
from handrail.core.sandbox.runner import loopback
from handrail.core.sandbox.runner.helper import MARK
from handrail.core.sandbox.scratch import Scratch, sweep_homes
from handrail.core.sandbox.status import sandbox_status
from handrail.core.sandbox.toolchains import home_variables
from handrail.core.sandbox.view import PROJECT, View
from handrail.core.sandbox.walls import TEMP, Walls
from handrail.core.settings.schema import Settings

DEFAULT_SECONDS = 120.0
SCRIPT_BYTES = 120_000  # Linux takes 128 KiB in one argument.
HELPER_BYTES = 32 * 1024 * 1024


@dataclass(frozen=True)
class Ran:
    code: int
    output: str  # both streams, free of escape sequences; if long, its ends and where the rest is
    seconds: float
    timed_out: bool = False
    refused: tuple[str, ...] = ()  # the hosts that it tried, and the proxy does not allow
    screenshot: str = ""  # of a browser check that failed, by its name in the folder given

    @property
    def ok(self) -> bool:
        return self.code == 0 and not self.timed_out


def open_sandbox(
    job: Job,
    root: Path,
    *,
    cwd: Path | None = None,
    writable: bool = True,
    network: bool = True,
    read: Sequence[Path] = (),
    view: View | None = None,
) -> "Sandbox":
    """For `async with`. Nothing is started until a command needs it.

    With `network`, a command may ask for it. Without, the sandbox is sealed: it also has no shared
    cache and none of the ports and paths that settings open. `read` names more folders to show. In
    those, and in a `root` that is not writable, secrets are hidden.
    """
    reach = make_reach(job.workspace, job.id, root, cwd, writable, read)
    hosts = partial(allowed_hosts, job.journal, job.id)
    return Sandbox(
        reach,
        job.workspace,
        job.settings,
        network=network,
        stream=job.stream,
        hosts=hosts,
        view=view,
    )


def make_reach(
    workspace: Workspace,
    card: str,
    root: Path,
    cwd: Path | None = None,
    writable: bool = True,
    read: Sequence[Path] = (),
) -> Reach:
    return Reach(
        root.resolve(),
        (cwd or root).resolve(),
        writable,
        tuple(path.resolve() for path in read),
        outputs_folder(workspace, card),
        private=(state_home().resolve(), config_home().resolve()),
    )


def shell_command(script: str) -> list[str]:
    if "\0" in script:
        raise Refused("The command holds a NUL character. Write it as \\0 in printf.")
    if len(storable(script).encode()) > SCRIPT_BYTES:
        raise Refused(f"The command is over the limit of {SCRIPT_BYTES:,} bytes. Put it in a file.")
    return ["bash" if shutil.which("bash") else "/bin/sh", "-c", storable(script)]


class Sandbox:
    def __init__(
        self,
        reach: Reach,
        workspace: Workspace,
        settings: Settings,
        *,
        network: bool = True,
        stream: Callable[[str, str, str], None] | None = None,
        hosts: Callable[[], Collection[str]] = tuple,
        view: View | None = None,
    ) -> None:
        self.view = view or View()
        self.provider_hosts: set[str] = set()  # of an outside agent that is logged in
        self.proxy = Proxy(lambda: {*hosts(), *self.provider_hosts})
        self.first_on_path = self.view.first_on_path  # a set-up adds to it
        self.reach = reach
        self.root = reach.root
        self.cwd = reach.cwd
        self.workspace = workspace
        self.settings = settings
        self.network = network
        self._stream = stream
        self._scratch: Scratch | None = None
        self._walls: Walls | None = None
        self._link: Link | None = None
        self._path = os.defpath
        self._relays: list[asyncio.Task[None]] = []
        self._relayed: set[int] = set()
        self._shown: list[mounts.Mount] = []
        self._launching = asyncio.Lock()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        try:
            await self._stop()
        finally:
            if scratch := self._scratch:
                self._scratch = self._walls = None
                await asyncio.to_thread(scratch.remove)
                await asyncio.to_thread(sweep_homes, self.workspace)

    @property
    def confined(self) -> bool:
        """False where bubblewrap is missing or off: commands then run with the person's rights."""
        return sandbox_status(self.settings).works

    async def run(
        self,
        script: str,
        *,
        timeout: float = DEFAULT_SECONDS,
        network: bool = False,
        agent: str | None = None,
        limit: int = SHOWN_CHARACTERS,
        env: Mapping[str, str] | None = None,
    ) -> Ran:
        """Run a bash script until its shell exits. This asks nobody: see `tools.policy.permit`.

        The timeout or a cancellation kills it with its children. Otherwise its background children
        stay, unless it had the network. Output streams live under the name of `agent`.
        """
        argv, began = shell_command(script), time.monotonic()
        watch = partial(self._stream, agent, "output") if self._stream and agent else None
        async with self._online() if network else nullcontext(await self.link()) as link:
            reply = await self._finish(link, argv, timeout, KEPT_BYTES, watch, env)
        output = shorten(plain(reply["output"]), self.reach.outputs, limit)
        seconds, refused = time.monotonic() - began, tuple(self.proxy.take_refused())
        return Ran(reply["code"], output, seconds, "timed_out" in reply, refused)

    async def show(self, more: Sequence[mounts.Mount]) -> None:
        """Add to what commands see. If that is new, whatever runs in the sandbox is ended."""
        if new := [each for each in more if each not in self._shown]:
            async with self._launching:
                self._shown += new
                await self._stop()

    @property
    def mailbox(self) -> Path:
        """A folder that commands can write and the engine can read, at the same path for both."""
        self._scratch = self._scratch or Scratch()
        return self._scratch.mailbox

    @property
    def variables(self) -> dict[str, str]:
        """What each command gets beside the variables that the runner started with."""
        path = os.pathsep.join([*map(str, self.first_on_path), self._path])
        return {**self.view.variables, "PATH": path}

    async def call(
        self, function: str, timeout: float, /, *imports: Path, **arguments: Any
    ) -> Json:
        """Call `module.function` of the runner's package, inside the sandbox."""
        request = json.dumps(arguments)
        if len(request) > SCRIPT_BYTES:
            raise HandrailError(f"That is over the limit of {SCRIPT_BYTES:,} bytes. Ask for less.")
        argv = runner_command("helper", function, request, *map(str, imports))
        reply = await self._finish(await self.link(), argv, timeout, HELPER_BYTES)
        if "timed_out" in reply:
            raise HandrailError(f"That took over {timeout:g} s and was stopped. Ask for less.")
        if len(reply["output"]) > HELPER_BYTES:
            raise HandrailError(
                f"Its result is over the limit of {HELPER_BYTES >> 20} MiB. Ask for less."
            )
        _, found, result = reply["output"].rpartition(MARK)
        if not found:
            raise HandrailError(f"{function} failed: {clip(plain(reply['output']), 2_000)}")
        return dict(json.JSONDecoder().raw_decode(result)[0])

    async def link(self) -> Link:
        """The runner that commands without the network share, started if need be."""
        async with self._launching:
            link = self._link
            await self._walls.pack_history() if self._walls else None
            if not (link and link.alive and (not self._walls or self._walls.refresh())):
                await self._stop()
                link = self._link = await self._launch(network=False)
            for port in sorted({*self.host_ports} - self._relayed):
                await self._open_port(link, port)
            return link

    @property
    def host_ports(self) -> list[int]:
        """The ports of its loopback that lead out: the proxy's, those opened, local mirrors."""
        if not (self.network and self.confined):
            return []
        hosts = (each.partition(":") for each in self.proxy.allowed())
        local = {int(port) for host, _, port in hosts if host == "localhost" and port}
        return sorted({PORT, *self.settings.sandbox.ports, *local})

    async def _open_port(self, link: Link, port: int) -> None:
        self._relayed.add(port)
        try:
            inside = await link.socket("listen", port)
        except asyncio.CancelledError:
            await self._stop()  # The runner takes the port all the same, and nobody would serve it.
            raise
        except OSError as error:
            if port not in self.settings.sandbox.ports:
                return  # A server of the agent's has it.
            await self._stop()
            raise HandrailError(
                f"Port {port} of sandbox.ports cannot be opened: {error}. Name another."
            ) from error
        outside = partial(asyncio.to_thread, loopback.connect, port)
        serving = self.proxy.serve(inside) if port == PORT else relay(inside, outside)
        self._relays.append(asyncio.create_task(serving))

    @asynccontextmanager
    async def _online(self) -> AsyncIterator[Link]:
        """A sandbox's network is fixed at its start, so such a command gets one to itself."""
        if not self.network:
            raise HandrailError("There is no network here. Work without it.")
        async with self._launching:
            if self.view.files:  # An overlay can be written through one mount at a time.
                await self._stop()
            link = await self._launch(network=True)
        try:
            yield link
        finally:
            await link.close()

    async def _finish(
        self,
        link: Link,
        argv: list[str],
        timeout: float,
        keep: int,
        watch: Callable[[str], None] | None = None,
        env: Mapping[str, str] | None = None,
    ) -> Json:
        moved = self.view.installing and self.confined
        cwd = PROJECT / self.cwd.relative_to(self.root) if moved else self.cwd
        command = link.start(argv, cwd, keep, watch=watch, env={**self.variables, **(env or {})})
        try:
            in_time, _ = await asyncio.wait([command.ended], timeout=timeout)
        finally:
            link.forget(command)
            if not command.ended.done():
                link.kill(command)
        reply = await command.ended
        if "gone" in reply:
            raise RunnerGone(reply["gone"])
        if "error" in reply:
            raise HandrailError(f"The command could not start: {reply['error']}.")
        return reply if in_time else reply | {"timed_out": True}

    async def _launch(self, *, network: bool) -> Link:
        if not self.cwd.is_dir():
            raise HandrailError(f"{self.cwd} is gone. Retry the card to make it again.")
        scratch = self._scratch = self._scratch or Scratch()
        status = sandbox_status(self.settings)
        opened = self.settings.sandbox.variables
        env = environment(opened, network=network or not status.works, mirrors=self.network)
        if not status.works:
            self._path = env["PATH"]
            return await Link.launch([], env | {"TMPDIR": str(scratch.temp)})
        walls = self._walls = self._walls or Walls(
            self.reach,
            self.workspace,
            self.settings,
            scratch,
            sealed=not self.network,
            view=self.view,
        )
        await walls.pack_history()
        seen = await asyncio.to_thread(walls.mounts, network=network)
        flags = mounts.arguments([*self._shown, *seen], network=network)
        env |= home_variables(walls.home, env["PATH"]) | {"TMPDIR": str(TEMP)}
        self._path = env["PATH"]
        if self.network and not network:
            env |= proxy_variables(walls.home, own_loopback=not self.view.installing)
        return await Link.launch([status.program, *flags], env)

    async def _stop(self) -> None:
        link, relays = self._link, self._relays
        self._link, self._relays, self._relayed = None, [], set()
        for each in relays:
            each.cancel()
        if link:
            await link.close()
        await asyncio.gather(*relays, return_exceptions=True)
