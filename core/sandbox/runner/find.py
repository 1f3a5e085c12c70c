"""Lists and searches files as git sees them. Being a process, it can be killed mid-pattern."""

import os
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatch
from glob import escape
from importlib import import_module
from pathlib import Path
from typing import Any

from .secrets import is_secret

ENTRIES = 200
MATCHES = 100
GLOBS = 200  # that one with braces stands for
LINE_CHARACTERS = 240
SEARCHED_BYTES = 16 * 1024 * 1024

# A new project has no .gitignore yet.
_EXCLUDED = ("--exclude-standard", "-xnode_modules/", "-x.venv/", "-x__pycache__/")


def listing(path: str, glob: str, hidden: list[str] | None) -> dict[str, Any]:
    """Files under `path`. Where they are too many, the deepest are folded into their folders."""
    top = Path(path)
    files = [file.relative_to(top).parts or (file.name,) for file in _files(top, glob, hidden)]
    lines: list[str] = []
    for depth in range(max(map(len, files), default=0), 0, -1):
        folded = Counter("/".join(parts[:depth]) + "/" * (len(parts) > depth) for parts in files)
        lines = [
            f"{name} ({number:,} files)" if name.endswith("/") else name
            for name, number in folded.items()
        ]
        if len(lines) <= ENTRIES:
            break
    prefix = "" if top == Path.cwd() else _shown(top if top.is_dir() else top.parent) + "/"
    lines = [(prefix + line).removeprefix("./") for line in lines]
    return {"lines": lines[:ENTRIES], "more": len(lines) > ENTRIES, "total": len(files)}


def search(path: str, glob: str, hidden: list[str] | None, pattern: str) -> dict[str, Any]:
    try:
        expression = re.compile(pattern, re.MULTILINE)
    except re.error:  # `call(` means just that.
        expression = re.compile(re.escape(pattern))
    lines: list[str] = []
    for file in _files(Path(path), glob, hidden):
        for number, line in _matches(file, expression):
            if len(lines) == MATCHES:
                return {"lines": lines, "more": True, "total": MATCHES}
            lines.append(f"{_shown(file)}:{number}: {line}")
    return {"lines": lines, "more": False, "total": len(lines)}


def _matches(file: Path, expression: re.Pattern[str]) -> Iterator[tuple[int, str]]:
    decoding, data = import_module("decoding"), b""  # core/base/decoding.py
    with suppress(OSError):
        if file.is_file() and not file.is_symlink():
            with file.open("rb") as opened:
                data = decoding.read_about(opened, SEARCHED_BYTES)
    text = decoding.decode(data)[0].replace("\r\n", "\n")
    if not text or decoding.is_binary(text) or not expression.search(text):
        return
    for number, line in enumerate(text.split("\n"), 1):
        if found := expression.search(line):
            start = max(0, found.start() - LINE_CHARACTERS // 2) * (len(line) > LINE_CHARACTERS)
            end = start + LINE_CHARACTERS
            yield number, "…" * (start > 0) + line[start:end] + "…" * (end < len(line))


def _files(top: Path, glob: str, hidden: list[str] | None) -> Iterator[Path]:
    """`hidden` is None in a card's own tree. Elsewhere, those and all secrets are left out."""
    if not top.is_dir():
        yield top
        return
    # A folder that is ignored as a whole was asked for by name, so it is shown.
    names = _tracked_or_new(top) or _unignored(top)
    # A glob is written from `top`, or as often from the project's folder.
    globs = _alternatives(glob.removeprefix("./") or "*")
    globs += [each.removeprefix(f"{_shown(top)}/") for each in globs]
    globs = [_literal_brackets(each, names) for each in globs]
    for name in sorted(names):
        file = top / name
        if hidden is not None and (
            any(map(is_secret, name.split("/"))) or any(map(file.is_relative_to, hidden))
        ):
            continue
        wanted = any(fnmatch(f"/{name}", f"*/{each}") for each in globs)
        # Git's index may still name files of a folder that is now a link to somewhere else.
        if wanted and os.path.lexists(file) and file.parent.resolve() == file.parent:
            yield file


def _alternatives(glob: str) -> list[str]:
    """`**/*.{js,ts}` as patterns for fnmatch, whose `*` also crosses folders."""
    glob = glob.replace("**/", "*" if "/**/" in glob and "**/*" not in glob else "")
    if braces := re.fullmatch(r"(.*)\{([^{}]*,[^{}]*)\}(.*)", glob):
        spelled = (f"{braces[1]}{each}{braces[3]}" for each in braces[2].split(","))
        return [glob, *(pattern for each in spelled for pattern in _alternatives(each))][:GLOBS]
    return [glob, re.sub(r"\{(\w+)\}", r"\1", glob)]


def _literal_brackets(glob: str, names: set[str]) -> str:
    """`[id]` is part of a name where some file has it, and otherwise a choice of characters."""
    return re.sub(
        r"\\?\[+[^]/]*\]+",
        lambda found: (
            escape(part)
            if (part := found[0].replace("\\", "")) != found[0] or any(part in n for n in names)
            else part
        ),
        glob,
    )


def _tracked_or_new(top: Path, *options: str) -> set[str]:
    command = ["git", "-c", "core.fsmonitor=false", *options, "ls-files", "-zco"]
    found = subprocess.run([*command, *_EXCLUDED], cwd=top, capture_output=True)
    names: set[str] = set()
    for name in filter(None, os.fsdecode(found.stdout).split("\0")):
        inner = top / name
        if inner.is_dir() and not inner.is_symlink() and inner != top:  # A repository of its own.
            names |= {os.path.join(name, each) for each in _unignored(inner)}  # noqa: PTH118
        elif inner != top:
            names.add(name)
    return names


def _unignored(top: Path) -> set[str]:
    """What git would list if `top` were a new repository."""
    with tempfile.TemporaryDirectory() as empty:
        Path(empty, "objects").mkdir()
        Path(empty, "refs").mkdir()
        Path(empty, "HEAD").write_text("ref: refs/heads/main\n")
        return _tracked_or_new(top, f"--git-dir={empty}", f"--work-tree={top}")


def _shown(file: Path) -> str:
    return str(file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file)
