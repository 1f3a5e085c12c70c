"""A check's script: whether it can be read, and how a failing line comes to fail it."""

import os
import re
import shlex
import subprocess
from collections.abc import Iterator, Mapping
from functools import lru_cache

from handrail.core.base.errors import HandrailError
from handrail.core.base.text import clip, headline
from handrail.core.board.evidence import Check
from handrail.core.sandbox.sandbox import shell_command
from handrail.core.tools.browser_steps import MOST_STEPS, parse_browser_check

# `set -e` passes over a line that is negated, or that stops at an `&&`.
_UNHEEDED = re.compile(r"(?:^|;)\s*!\s|&&", re.M)
# `grep -q error log && exit 1` is a condition, whose "failure" is the good case.
_CONDITION = re.compile(r"&&.*\b(?:exit|fail|die)\b", re.S)
_NAME_THE_FAILURE = (
    """trap 'case $- in *e*) read -r <<<"$BASH_COMMAND"; echo "[failed: $REPLY]" >&2;; esac' ERR"""
)
_USE = re.compile(r"\s*use\s+(\S.*?)\s*", re.IGNORECASE)


def steps_used(text: str) -> set[str]:
    """The names in its `use NAME` lines."""
    return set(filter(None, map(_used, text.split("\n"))))


def _used(line: str) -> str | None:
    return found[1].strip("\"'`").casefold() if (found := _USE.fullmatch(line)) else None


def with_shared_steps(script: str, shared: Mapping[str, str]) -> str:
    """A browser check with each `use NAME` line replaced by the steps of that name.

    A name that is unknown, or that uses itself, stays for the parser to refuse.
    """
    named = {name.strip().casefold(): steps for name, steps in shared.items()}
    uses = 0

    def expanded(text: str, inside: frozenset[str]) -> Iterator[str]:
        nonlocal uses
        for line in text.split("\n"):
            name = _used(line)
            # Blocks that each use the next twice would double without end.
            if name is None or name not in named or name in inside or uses > MOST_STEPS:
                yield line
            else:
                uses += 1
                yield from expanded(named[name].strip("\r\n"), inside | {name})

    return "\n".join(expanded(script, frozenset()))


def unrunnable(check: Check) -> str:
    """Why a check could never run, or nothing."""
    if check.kind != "browser":
        return _syntax_error(check.script)
    try:
        parse_browser_check(check.script)
    except HandrailError as error:
        return str(error)
    return ""


def _syntax_error(script: str) -> str:
    """The shell only reads it. It also warns of a here-document that a fence has cut short."""
    try:
        shell, *arguments = shell_command(script)
    except HandrailError as error:
        return str(error)
    read = subprocess.run(
        [shell, "-n", *arguments],
        env={"PATH": os.environ.get("PATH", os.defpath)},
        capture_output=True,
    )
    return clip(read.stderr.decode(errors="replace").strip(), 300)


@lru_cache(maxsize=512)
def strictly(script: str) -> str:
    """The script, made to stop at a line that fails, unless `$?` then reads how it ended."""
    subtle = "$?" in script or ("\n" in script and _UNHEEDED.search(script))
    named = "\n" in script and shell_command("")[0] == "bash"
    body = "\n".join(_heeded(list(_lines(script)))) if subtle else script
    return "; ".join(["set -e", *[_NAME_THE_FAILURE] * named]) + f"\n{body}"


def _heeded(lines: list[str]) -> Iterator[str]:
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if "$?" in line or _reads_status(following):
            # `set` would overwrite the status that the line is about to read.
            yield line if _reads_status(line) else f"set +e\n{line}"
            if following and not _reads_status(following):
                yield f"{_stop_if_failed(line)}\nset -e"
        else:
            yield line
            if following and _UNHEEDED.search(line.partition("\n")[0]):
                yield _stop_if_failed(line)


def _reads_status(line: str) -> bool:
    """Whether its first command reads the status of the line before."""
    return "$?" in re.split(r"[;\n]|\|\||&&", line, maxsplit=1)[0]


def _stop_if_failed(line: str) -> str:
    said = shlex.quote(f"[failed: {headline(line, 200)}]")
    return ":" if _CONDITION.search(line) else f"[ $? = 0 ] || {{ echo {said} >&2; exit 1; }}"


def _lines(script: str) -> Iterator[str]:
    """Whole commands: a loop, a here-document or a quotation that spans lines is one."""
    begun: list[str] = []
    for line in script.split("\n"):
        if begun or line.strip()[:1] not in ("", "#"):
            begun.append(line)
            if not line.endswith("\\") and not _syntax_error(whole := "\n".join(begun)):
                yield whole
                begun = []
    if begun:
        yield "\n".join(begun)
