"""Runs git so that it starts no other program, reaches no network and ends with the engine."""

import asyncio
import os
import re
import shutil
import signal
import subprocess
from collections.abc import Coroutine, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from handrail.core.base.errors import HandrailError
from handrail.core.base.text import clip, plain

TIMEOUT = 1800.0

OLDEST = (2, 30)

Ended = tuple[int, str, str]  # the exit code, the output and the errors

# Each of these could start a program, and a program in a card's tree is the agent's.
_SETTINGS = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "",
    "submodule.recurse": "false",
    "log.showSignature": "false",
    "merge.verifySignatures": "false",
    "merge.autoStash": "false",
    "rerere.enabled": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
    # Git LFS is the one filter that runs, and only on the objects that are here already.
    "lfs.url": f"file://{os.devnull}",
    "lfs.skipDownloadErrors": "true",
    # These only make the output the same for everyone.
    "core.quotePath": "false",
    "core.safecrlf": "false",
    "color.ui": "false",
}
_LFS = {"git-lfs clean -- %f", "git-lfs smudge -- %f", "git-lfs filter-process"}
_TEXT_MERGE = "git merge-file -L ours -L base -L theirs %A %O %B"
# These end at once, so they need no shell to end them with the engine.
_BRIEF = {"config", "rev-parse", "symbolic-ref", "show-ref", "for-each-ref", "merge-base"}
_BRIEF |= {"check-ignore"}
# The commands that never read a working file, and so never reach a filter or a merge driver.
_INERT = {
    *_BRIEF,
    "init",
    "update-ref",
    "commit-tree",
    "mktree",
    "ls-tree",
    "diff-tree",
    "rev-list",
}
_KEPT_VARIABLES = ("GIT_CONFIG_", "GIT_AUTHOR_", "GIT_COMMITTER_", "GIT_CEILING_", "GIT_EXEC_PATH")

# The read returns when this process dies, however it dies. On SIGTERM git removes its lock files.
_TETHERED = """
(read _ <"$0"; kill 0) >/dev/null 2>&1 &
"$@"; code=$?
kill $! 2>/dev/null; wait 2>/dev/null; exit $code
"""


class GitError(HandrailError):
    """git failed, and the message holds what it said."""


@dataclass(frozen=True)
class Git:
    """One working folder with its git folder, both named outright: `.git` is never followed."""

    root: Path
    folder: Path
    _config: dict[str, str] | None = field(default=None, compare=False, repr=False)

    async def run(
        self,
        *args: str | Path,
        stdin: str = "",
        env: Mapping[str, str] | None = None,
        settings: Mapping[str, str | None] | None = None,
        limit: int | None = None,
        tethered: bool = True,
        holding: int | None = None,
    ) -> str:
        """Its output, cut at `limit` bytes. An untethered one finishes even if the engine dies.

        It inherits the descriptor `holding`, and so keeps a lock on it for as long as it lives.
        A setting of None is left as the person has it.
        """
        overrides = {k: v for k, v in {**_SETTINGS, **(settings or {})}.items() if v is not None}
        if args[0] not in _INERT:
            overrides |= disarmed(await self.config())
        command = [program(), f"--git-dir={self.folder}", f"--work-tree={self.root}"]
        command += [f for key, value in overrides.items() for f in ("-c", f"{key}={value}")]
        command += map(str, args)
        shell = tethered and args[0] not in _BRIEF
        running = _execute(command, self.root, stdin, environment(env), limit, shell, holding)
        code, out, said = await (running if tethered else _to_its_end(running))
        if code:
            why = clip(plain(said or out), 1000).removeprefix("fatal: ").removeprefix("error: ")
            raise GitError(f"git {args[0]}: {why} (in {self.root})")
        return out

    async def line(self, *args: str | Path, env: Mapping[str, str] | None = None) -> str:
        return (await self.run(*args, env=env)).removesuffix("\n")

    async def answer(self, *args: str | Path) -> str | None:
        """The line that a question prints, or None where git says no by failing."""
        try:
            return await self.line(*args)
        except GitError:
            return None

    async def fields(self, *args: str | Path, env: Mapping[str, str] | None = None) -> list[str]:
        """The output of a command that was given `-z`."""
        return (await self.run(*args, env=env)).split("\0")[:-1]

    async def pinned(self) -> "Git":
        """For a few commands in a row, which then read git's settings once between them."""
        return replace(self, _config=await self.config())

    async def config(self) -> dict[str, str]:
        if self._config is not None:
            return self._config
        entries = (entry.partition("\n") for entry in await self.fields("config", "--list", "-z"))
        return {key: value for key, _, value in entries}

    async def resolve(self, name: str) -> str | None:
        """The commit that a name stands for, if any."""
        return await self.answer("rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")

    async def tree_of(self, commit: str) -> str:
        return await self.line("rev-parse", "--verify", f"{commit}^{{tree}}")

    async def holds(self, commit: str, ancestor: str) -> bool:
        return await self.answer("merge-base", "--is-ancestor", ancestor, commit) is not None

    async def identity(self) -> dict[str, str]:
        """Settings that stand in for whatever the person has not said about themselves."""
        config = await self.config()
        email = os.environ.get("EMAIL") or "handrail@localhost"
        fallbacks = {"user.name": "handrail", "user.email": email}
        return {key: value for key, value in fallbacks.items() if not config.get(key)}

    async def commit_tree(self, tree: str, message: str, *parents: str, sign: bool = False) -> str:
        """Make a commit, moving no branch."""
        options = [option for parent in parents for option in ("-p", parent)]
        made = await self.run(
            *("commit-tree", "-S" if sign else "--no-gpg-sign", *options, tree),
            stdin=f"{message.replace(chr(0), '').strip()}\n",
            settings=await self.identity(),
        )
        return made.strip()


def disarmed(config: Mapping[str, str]) -> dict[str, str]:
    """Settings that switch off the filters and merge drivers which `.gitattributes` could name."""
    overrides: dict[str, str] = {}
    for key, value in config.items():
        driver, _, name = key.rpartition(".")
        if key.startswith("filter.") and name != "required" and value not in _LFS:
            overrides |= {key: "", f"{driver}.required": "false"}
        elif key.startswith("merge.") and name == "driver" and value != "true":
            overrides[key] = _TEXT_MERGE
    if unreachable := next((key for key in overrides if "=" in key), None):
        raise HandrailError(f"git's setting {unreachable} cannot be switched off. Rename it.")
    return overrides


def program() -> str:
    if found := shutil.which("git", path=_search_path()):
        return found
    raise HandrailError("git is not installed, or not on PATH. Install it and try again.")


@cache
def check_version(path: str) -> None:
    said = subprocess.run([path, "--version"], capture_output=True, text=True).stdout
    found = re.search(r"(\d+)\.(\d+)", said)
    if found and (int(found[1]), int(found[2])) < OLDEST:
        wanted = ".".join(map(str, OLDEST))
        raise HandrailError(f"git {found[0]} is too old. Install git {wanted} or later.")


def environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith(_KEPT_VARIABLES)
    }
    own = {"GIT_ALLOW_PROTOCOL": "none", "GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0"}
    return inherited | own | {"PATH": _search_path(), "LANGUAGE": "en"} | dict(extra or {})


def _search_path() -> str:
    # A relative entry, such as node_modules/.bin, would be looked up in the agent's tree.
    return os.pathsep.join(folder for folder in os.get_exec_path() if folder.startswith("/"))


@cache
def _lifeline() -> int:
    """The reading end of a pipe whose writing end only this process holds."""
    return os.pipe()[0]


async def _execute(
    command: list[str],
    cwd: Path,
    stdin: str,
    env: Mapping[str, str],
    limit: int | None,
    tethered: bool,
    holding: int | None = None,
) -> Ended:
    if tethered:
        command = ["/bin/sh", "-c", _TETHERED, f"/dev/fd/{_lifeline()}", *command]
    pipes: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
    kept = [_lifeline()] if holding is None else [_lifeline(), holding]
    starting = asyncio.create_task(
        asyncio.create_subprocess_exec(
            *command, cwd=cwd, env=env, pass_fds=kept, start_new_session=True, **pipes
        )
    )
    try:
        # Cancelled while it starts, asyncio would kill the shell alone and leave git running.
        process = await asyncio.shield(starting)
        assert process.stdin and process.stdout and process.stderr
        process.stdin.write(os.fsencode(stdin))
        process.stdin.close()
        async with asyncio.timeout(TIMEOUT):
            out, said = await asyncio.gather(_read(process.stdout, limit), process.stderr.read())
            return await process.wait(), os.fsdecode(out), said.decode(errors="replace").strip()
    except TimeoutError:
        return 1, "", f"it had not ended after {TIMEOUT / 60:.0f} minutes"
    except OSError as error:
        return 1, "", str(error)
    finally:
        with suppress(OSError):
            await _end(await starting)


async def _to_its_end(running: Coroutine[Any, Any, Ended]) -> Ended:
    task = asyncio.create_task(running)
    try:
        return await asyncio.shield(task)
    finally:
        await asyncio.wait([task])


async def _end(process: asyncio.subprocess.Process) -> None:
    if process.returncode is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGTERM)
        assert process.stdin
        process.stdin.close()
        await process.communicate()


async def _read(stream: asyncio.StreamReader, limit: int | None) -> bytes:
    kept = bytearray()
    while part := await stream.read(1 << 16):
        if limit is None or len(kept) < limit:
            kept += part
    return bytes(kept[:limit])
