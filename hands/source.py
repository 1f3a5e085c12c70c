"""Finds and reads the files of a Hand's folder, whatever their letter case."""

import os
from pathlib import Path

from handrail.core.base.errors import HandrailError
from handrail.core.base.text import read_text
from handrail.hands.hand import HandFiles

MANIFEST = "HAND.toml"
PROMPT_LIMIT = 500_000


def find_manifest(folder: Path) -> Path | None:
    return entries(folder).get(MANIFEST.lower())


def read_source(path: Path) -> HandFiles:
    """`path` is a Hand's folder or its manifest."""
    manifest = find_manifest(path) if path.is_dir() else path
    if manifest is None:
        raise HandrailError(f"{path} holds no {MANIFEST}. `handrail hands new NAME` writes one.")
    folder = manifest.parent
    system, skill_files = entries(folder).get("system.md"), _skill_files(folder)
    texts, size = {}, 0
    for file in filter(None, [manifest, system, *skill_files]):  # A manifest can hold the prompt.
        texts[file] = read_text(file)
        if (size := size + len(texts[file])) > PROMPT_LIMIT:
            raise HandrailError(
                f"{file} takes the Hand's prompt and skills past the limit of "
                f"{PROMPT_LIMIT:,} characters. Every run reads them in full, so shorten them."
            )
    skills = {file.relative_to(folder).as_posix(): texts[file] for file in skill_files}
    return HandFiles(
        str(manifest.absolute()), texts[manifest], texts[system] if system else "", skills
    )


def stamp(manifest: Path) -> tuple[object, ...]:
    """A value that changes when any file that `read_source` reads does."""
    files = [manifest, entries(manifest.parent).get("system.md"), *_skill_files(manifest.parent)]
    return tuple((file, _version(file)) for file in files if file)


def _skill_files(folder: Path) -> list[Path]:
    beside = entries(folder)
    found = [beside.get("skill.md")]
    if "skills" in beside:
        for name, entry in entries(beside["skills"]).items():
            found.append(entry if name.endswith(".md") else entries(entry).get("skill.md"))
    return [file for file in found if file]


def entries(folder: Path) -> dict[str, Path]:
    """By lower-case name, in order, without hidden files such as an editor's."""
    try:
        names = sorted(os.listdir(folder))  # noqa: PTH208
    except OSError:
        return {}
    return {name.lower(): folder / name for name in names if not name.startswith(".")}


def _version(file: Path) -> tuple[int, int] | None:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_ctime_ns, status.st_size
