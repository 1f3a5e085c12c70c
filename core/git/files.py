"""Moves files between a working folder and git's objects, with plumbing only.

`git add` and `git status` start git again inside any nested repository, under that repository's
own settings. Each change is made in a copy of the index, so no index.lock is ever left behind.
"""

import asyncio
import fcntl
import os
import shutil
import stat
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from handrail.core.base.errors import HandrailError
from handrail.core.git.command import Git, GitError
from handrail.core.git.diff import SUBMODULE, Entry
from handrail.core.git.repository import find_repository

JUNK = Path(__file__).with_name("junk.txt")

_WHOLE = {"core.sparseCheckout": "false"}

Index = dict[str, str]  # the environment that names an index file


async def snapshot(git: Git, leave_out: Sequence[str] = (), *, stage: bool = True) -> str:
    """The tree of all files that are not ignored. `leave_out` holds more ignore patterns."""
    git = await git.pinned()
    with _draft_index(git, keep=stage) as index:
        new = await _new_files(git, index, leave_out)
        await _record(git, index, [*await _changed_files(git, index), *new])
        return await git.line("write-tree", "--missing-ok", env=index)


async def snapshot_of(git: Git, paths: Sequence[str], *, stage: bool = True) -> str:
    """The tree of the index, with just these files as they are now."""
    with _draft_index(git, keep=stage) as index:
        await _record(git, index, paths)
        return await git.line("write-tree", "--missing-ok", env=index)


async def edited_tree(git: Git, commit: str, entries: Mapping[str, Entry]) -> str:
    """A commit's tree with these modes and objects by path. A mode of zeros takes the file out."""
    with _draft_index(git, keep=False, empty=True) as index:
        await git.run("read-tree", commit, env=index, settings=_WHOLE)
        await set_entries(git, entries, index)
        return await git.line("write-tree", "--missing-ok", env=index)


async def set_entries(git: Git, entries: Mapping[str, Entry], index: Index | None = None) -> None:
    # Removals first, since a file may have taken the place of a folder.
    ordered = sorted(entries.items(), key=lambda each: each[1])
    listed = "".join(f"{mode} {blob}\t{path}\0" for path, (mode, blob) in ordered)
    await git.run("update-index", "-z", "--replace", "--index-info", stdin=listed, env=index)


async def lay_out(git: Git, commit: str, *, files: bool = True) -> None:
    """Make the index, and the files that it tracks, those of a commit.

    git gives a new worktree the sparse patterns of the person's checkout, if that has any.
    """
    sparse = (git.folder / "info/sparse-checkout").exists()
    with _draft_index(git, keep=True) as index:
        update = ["-u"] if files else []
        await git.run(
            "read-tree", "--reset", *update, commit, env=index, settings=None if sparse else _WHOLE
        )


async def fill_submodules(git: Git, commit: str, source: Path, root: Path) -> list[str]:
    """Fill empty submodules from those checked out under `source`. Returns the ones it could not.

    They get files and no `.git`, so git takes them for empty and never looks inside.
    """
    missing = []
    if not (root / ".gitmodules").exists():
        return []
    for entry in await git.fields("ls-tree", "-r", "-d", "-z", commit):
        details, _, path = entry.partition("\t")
        mode, _, wanted = details.split()
        target = root / path
        if mode != SUBMODULE or not _is_folder(root, path) or any(target.iterdir()):
            continue
        found = find_repository(source / path) if _is_folder(source, path) else None
        if not found or found.git.root != source / path or not await found.git.resolve(wanted):
            missing.append(path)
            continue
        module = Git(target, found.git.folder)
        with _draft_index(module, keep=False, empty=True) as index:
            await module.run("read-tree", "--reset", "-u", wanted, env=index, settings=_WHOLE)
        nested = await fill_submodules(module, wanted, source / path, target)
        missing += [f"{path}/{name}" for name in nested]
    return missing


def copy_in(source: Path, patterns: Sequence[str], target: Path) -> None:
    """Copy what `project.copy` names, overwriting nothing and following no link."""
    for pattern in patterns:
        if not Path(pattern).parts or Path(pattern).is_absolute() or ".." in Path(pattern).parts:
            raise HandrailError(f'project.copy has "{pattern}". Name a path inside the workspace.')
        named = os.path.lexists(source / pattern)  # Brackets may be part of a name.
        for found in [source / pattern] if named else source.glob(pattern.rstrip("/")):
            path = found.relative_to(source)
            own = {".git", ".handrail"} & set(path.parts)
            if own or not (direct(source, path) and direct(target, path)):
                continue
            if not os.path.lexists(target / path):
                (target / path).parent.mkdir(parents=True, exist_ok=True)
                if found.is_dir() and not found.is_symlink():
                    shutil.copytree(found, target / path, symlinks=True)
                else:
                    shutil.copy2(found, target / path, follow_symlinks=False)


def direct(root: Path, path: Path | str) -> bool:
    """Whether the way from `root` to the folder that holds `path` passes through no link."""
    parent = Path(path).parent
    return Path(os.path.realpath(root / parent)) == root.resolve() / parent


def remove(path: Path) -> None:
    """Delete a file, a link or a whole folder, even one that a tool has made read-only.

    Another may be removing it too, such as a sweep, or the `rm` that a killed engine started.
    """
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)  # It follows no link. What is left fails below.
    _remove_by_force(path)


def _remove_by_force(path: Path) -> None:
    with suppress(FileNotFoundError):
        if stat.S_ISDIR(path.lstat().st_mode):
            path.chmod(stat.S_IRWXU)
            for inside in path.iterdir():
                _remove_by_force(inside)
            path.rmdir()
        else:
            path.unlink()


async def wait_for_lock(descriptor: int, pause: float) -> None:
    while True:
        with suppress(BlockingIOError):
            return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        await asyncio.sleep(pause)


async def as_entries(git: Git, paths: Iterable[str]) -> dict[str, tuple[str, str]]:
    """The mode and the hash of the very bytes, for those that are plain files with plain names."""
    modes = {
        path: "100755" if file.stat().st_mode & stat.S_IXUSR else "100644"
        for path in paths
        if _is_file(git.root, path) and not (file := git.root / path).is_symlink()
        if "\n" not in path and path[0] != '"' and path[-1] != "\r"
    }
    asked = ("hash-object", "--no-filters", "--stdin-paths")
    hashed = await git.run(*asked, stdin="".join(f"{p}\n" for p in modes)) if modes else ""
    return {path: (modes[path], blob) for path, blob in zip(modes, hashed.split(), strict=True)}


async def _changed_files(git: Git, index: Index) -> list[str]:
    """Not one that has its very bytes still, though today's rules for line ends would alter it."""
    changed = set(await git.fields("ls-files", "-z", "-m", env=index))
    listed = await git.fields("ls-files", "-z", "--stage", env=index) if changed else []
    parted = (each.partition("\t") for each in listed)
    entries = {path: facts.split() for facts, _, path in parted if path in changed}

    found = await as_entries(git, entries)
    return [path for path, (mode, blob, _) in entries.items() if found.get(path) != (mode, blob)]


async def _new_files(git: Git, index: Index, leave_out: Sequence[str]) -> list[str]:
    """The files of a nested repository count as ordinary files."""
    ignored = [f"--exclude-from={JUNK}", "--exclude-standard"]
    ignored += [f"--exclude={pattern}" for pattern in leave_out]
    entered: set[str] = set()
    while True:
        new = await git.fields("ls-files", "-z", "--others", *ignored, env=index)
        nested = {path for path in new if path.endswith("/")} - entered
        if not nested:
            return [path for path in new if path not in entered]
        # git walks into any folder that has an entry. This one names no file, so it goes again.
        blob = await git.line("hash-object", "-w", "--stdin")
        entries = "".join(f"100644 {blob}\t{path}.handrail-entry\0" for path in nested)
        await git.run("update-index", "-z", "--index-info", stdin=entries, env=index)
        entered |= nested


async def _record(git: Git, index: Index, paths: Sequence[str]) -> None:
    present = {path for path in paths if _is_file(git.root, path)}
    gone = set(paths) - present
    if folders := {path for path in gone if _is_folder(git.root, path)}:
        entries = await git.fields("ls-files", "-z", "--stage", env=index)
        gone -= folders & {e.partition("\t")[2] for e in entries if e.startswith(SUBMODULE)}
    for chosen, options in ((gone, ["--force-remove"]), (present, ["--add", "--replace"])):
        if chosen:
            listed = "".join(f"{path}\0" for path in sorted(chosen))
            await git.run("update-index", *options, "-z", "--stdin", stdin=listed, env=index)


def _is_file(root: Path, path: str) -> bool:
    return direct(root, path) and ((root / path).is_symlink() or (root / path).is_file())


def _is_folder(root: Path, path: str) -> bool:
    return direct(root, f"{path}/.git") and (root / path).is_dir()


@contextmanager
def _draft_index(git: Git, *, keep: bool, empty: bool = False) -> Iterator[Index]:
    real, draft = git.folder / "index", git.folder / f"handrail-index-{os.urandom(4).hex()}"
    try:
        if not empty:
            with suppress(FileNotFoundError):
                # With its time, by which git knows the entries whose own times prove nothing.
                shutil.copy2(real, draft)
        yield {"GIT_INDEX_FILE": str(draft)}
        if keep and draft.exists():
            draft.replace(real)
    except OSError as error:
        raise GitError(f"Cannot write in {git.folder}: {error.strerror}. Fix that.") from error
    finally:
        draft.unlink(missing_ok=True)
