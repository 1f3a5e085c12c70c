"""GitHub, through the person's own `gh`, which keeps their token."""

import asyncio
import json
import os
import re
import shutil
from contextlib import suppress

from handrail.core.base.record import Json
from handrail.core.base.text import headline, plain
from handrail.core.merge.forge.forge import (
    SECONDS,
    Answer,
    CiRun,
    Comment,
    Forge,
    ForgeError,
    Pull,
    Verdict,
    comment,
)

NOT_LOGGED_IN = 4  # gh's exit code
_QUIET = {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1", "NO_COLOR": "1", "GH_DEBUG": ""}
_FAILED = ("failure", "timed_out", "cancelled", "action_required", "startup_failure")


class GitHub(Forge):
    def __init__(self, host: str, repository: str) -> None:
        super().__init__(host, repository)
        self.log_in = f"Run `gh auth login --hostname {host}`."

    async def send(self, method: str, path: str, body: Json | None) -> Answer:
        words = ["api", "--hostname", self.host, "--include", "--method", method, path]
        words += ["--input", "-"] * (body is not None)
        if path.endswith("/logs") and _ESCAPES in (await _gh("api", "--help"))[1]:
            words.append(_ESCAPES)
        code, out, said = await _gh(*words, stdin=json.dumps(body) if body is not None else "")
        head, _, text = out.replace("\r\n", "\n").partition("\n\n")
        if status := re.match(r"HTTP/\S+ (\d+)", head):
            pairs = (line.partition(":") for line in head.split("\n")[1:])
            return Answer(int(status[1]), {k.lower(): v.strip() for k, _, v in pairs}, text)
        if code == NOT_LOGGED_IN:
            raise ForgeError(f"gh is not logged in to {self.host}. {self.log_in}", 401)
        why = headline(plain(said).strip(), 200)
        raise ForgeError(f"Cannot reach {self.host} ({why}). Try again when the network is back.")

    def new_pull(self, title: str, *, draft: bool) -> Json:
        return {"title": title, "draft": draft}

    async def find_pull(self, source: str, branch: str, **filters: str) -> Pull | None:
        return await super().find_pull(source, branch, head=f"{source.partition('/')[0]}:{branch}")

    async def line_comments(self, number: int, reviews: list[Json]) -> list[Comment]:
        def place(found: Json) -> str:
            if not (line := found.get("line") or found.get("original_line")):
                return str(found["path"])
            removed = " (a line that was removed)" * (found.get("side") == "LEFT")
            return f"{found['path']}:{line}{removed}"

        return [comment(e, "line", place(e)) async for e in self.listed(f"pulls/{number}/comments")]

    async def ci_runs(self, commit: str) -> list[CiRun]:
        runs = [_run(e) async for e in self.listed(f"commits/{commit}/check-runs", "check_runs")]
        return runs + await super().ci_runs(commit)

    async def log_of(self, run: CiRun, commit: str) -> str:
        return (await self.answer("GET", f"actions/jobs/{run.job}/logs")).text if run.job else ""

    async def merge(self, number: int, head: str, *, squash: bool) -> None:
        how = {"sha": head, "merge_method": "squash" if squash else "merge"}
        await self.call("PUT", f"pulls/{number}/merge", how)


_ESCAPES = "--allow-escape-sequences"  # without which a newer gh prints no coloured log


async def knows(host: str) -> bool:
    """Whether gh has a login for this host, as for GitHub Enterprise."""
    with suppress(ForgeError):
        return (await _gh("config", "get", "--host", host, "user"))[0] == 0
    return False


def _run(found: Json) -> CiRun:
    state: Verdict = "failure" if found["conclusion"] in _FAILED else "success"
    output = "\n".join(filter(None, map(found["output"].get, ("title", "summary", "text"))))
    job = found["id"] if (found.get("app") or {}).get("slug") == "github-actions" else 0
    ended = found["status"] == "completed"
    return CiRun(f"run/{found['id']}", found["name"], state if ended else "pending", output, job)


async def _gh(*words: str, stdin: str = "") -> tuple[int | None, str, str]:
    if not (program := shutil.which("gh")):
        raise ForgeError("GitHub is reached through gh. Install it, and run `gh auth login`.")
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        program, *words, stdin=pipe, stdout=pipe, stderr=pipe, cwd="/", env=os.environ | _QUIET
    )
    try:
        out, said = await asyncio.wait_for(process.communicate(stdin.encode()), SECONDS)
    except TimeoutError:
        return None, "", f"no answer in {SECONDS:g} s"
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    return process.returncode, out.decode(errors="replace"), said.decode(errors="replace")
