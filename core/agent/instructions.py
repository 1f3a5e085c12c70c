"""A project's AGENTS.md, and the other files that hold its rules for agents.

They are read from the person's checkout and never from a card's tree, where a builder could rewrite
what its evaluator is told.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from handrail.core.base.errors import HandrailError
from handrail.core.base.markdown import blocks
from handrail.core.base.text import any_case, read_text

NAMES = ("agents.override.md", "agents.md", "claude.md")  # Of these, a folder's first is read.
FILES_LIMIT = 100  # in one reading, with all that they import

_IMPORT = re.compile(r"`[^`]*`|(?<![\w/])@((?:\\ |[^\s`])+?\.md)\b(?![./-]\w)", re.IGNORECASE)


def instruction_files(root: Path) -> list[Path]:
    """Those of each folder from the top of the repository down to the workspace."""
    top = _top(root)
    return [file for folder in _way(top, root) for file in _files_in(folder, top)]


def read_instructions(root: Path) -> tuple[str, list[str]]:
    """The text of all the files, and what was wrong with any that could not be read."""
    return _read(instruction_files(root), _top(root))


def further_folders(root: Path, path: Path) -> list[Path]:
    """The folders on the way to `path` whose rules `read_instructions` does not give."""
    return [folder for folder in _way(_top(root), path) if not root.is_relative_to(folder)]


def read_folder_rules(root: Path, folder: Path) -> tuple[str, list[str]]:
    top = _top(root)
    return _read(_files_in(folder, top), top)


def _top(root: Path) -> Path:
    return next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), root)


def _way(top: Path, path: Path) -> list[Path]:
    inside = (each for each in (*reversed(path.parents), path) if each.is_relative_to(top))
    return [*filter(os.path.isdir, inside)]


def _files_in(folder: Path, top: Path) -> list[Path]:
    def usable(*files: Path) -> list[Path]:
        return [file for file in map(any_case, files) if _is_own_markdown(file, top)]

    claude = folder / ".claude"
    further = [claude / "CLAUDE.md", *sorted(claude.glob("rules/**/*.md"))]
    first = usable(*(folder / name for name in NAMES))[:1]
    return first + usable(*further, folder / "CLAUDE.local.md")


def _read(files: list[Path], top: Path) -> tuple[str, list[str]]:
    texts: dict[Path, str] = {}
    problems: list[str] = []

    def take(file: Path, heading: str = "") -> None:
        if (real := file.resolve()) in texts or len(texts) == FILES_LIMIT:
            return
        try:
            text = read_text(file).strip()
        except HandrailError as error:
            problems.append(str(error))
            return
        texts[real] = text and heading + text
        for name in _imports(text):
            if _is_own_markdown(target := real.parent / name, top):
                take(target, f"From {name}:\n\n")
            else:
                problems.append(f"{file}: @{name} is left out. Name a file of this repository.")

    for file in files:
        take(file)
    return "\n\n".join(filter(None, dict.fromkeys(texts.values()))), problems


def _imports(text: str) -> Iterator[str]:
    """The names that are written as `@docs/style.md`, outside code."""
    for block in blocks(text):
        if block.language is None:
            found = _IMPORT.findall(block.source[:2_000])
            yield from (name.replace("\\ ", " ") for name in found if name)


def _is_own_markdown(file: Path, top: Path) -> bool:
    # A cloned repository could link it to a key file, which would then be sent to the model.
    target = Path(os.path.realpath(file))
    return os.path.isfile(target) and target.is_relative_to(top) and target.suffix.lower() == ".md"  # noqa: PTH113
