"""What a sandbox can see, and how that is said to bubblewrap."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from handrail.core.base.errors import HandrailError

SYSTEM = tuple(
    map(
        Path,
        (
            *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt"),
            *("/sys", "/var/cache/fontconfig", "/var/lib/ca-certificates", "/home/linuxbrew"),
            *("/nix/store", "/gnu/store", "/run/current-system", "/snap"),
        ),
    )
)

ISOLATION = (
    # Not the cgroups: where their names and /sys disagree, Java fails on asking for its memory.
    *(f"--unshare-{each}" for each in ("user-try", "ipc", "pid", "net", "uts")),
    "--die-with-parent",
    "--new-session",  # or a command could type into the person's terminal
    *("--cap-drop", "ALL"),  # or root could undo the mounts
)


@dataclass(frozen=True)
class Mount:
    """`source` shown at `path`. Without a source, an empty folder that hides what is there."""

    path: Path
    source: Path | None
    writable: bool = False
    layers: tuple[Path, ...] = ()  # seen through `source`, the lowest first
    throwaway: bool = False  # only the layers are shown, and what is written there is not kept
    link: bool = False  # a symbolic link to `source`


def shown(paths: Iterable[Path], *, writable: bool = False) -> list[Mount]:
    """Those of `paths` that exist, each in its own place."""
    return [Mount(path, path, writable) for path in paths if exists(path)]


def exists(path: Path) -> bool:
    """False too where a folder on the way may not be entered."""
    return os.access(path, os.F_OK)


def within(path: Path, folders: Iterable[Path]) -> bool:
    # Path.is_relative_to is slow, and a launch asks thousands of times.
    parts = path.parts
    return any(parts[: len(folder.parts)] == folder.parts for folder in folders)


def enclosing(path: Path, mounts: Sequence[Mount]) -> Mount | None:
    """The mount that decides what is seen at `path`."""
    around = [mount for mount in mounts if within(path, [mount.path])]
    return max(reversed(around), key=lambda mount: len(mount.path.parts), default=None)


def arguments(mounts: Sequence[Mount], *, network: bool) -> list[str]:
    """A deeper mount overrides the one around it, and of two at one path the later wins."""
    chosen = {mount.path: mount for mount in mounts}
    ordered = sorted(chosen.values(), key=lambda mount: len(mount.path.parts))
    words = [*ISOLATION, *["--share-net"] * network, "--proc", "/proc", "--dev", "/dev"]
    for mount in ordered:
        outer = next((chosen[parent] for parent in mount.path.parents if parent in chosen), None)
        if outer and _is_a_shown_link(mount, outer):
            continue  # It is there already, and bubblewrap refuses to mount on a link.
        _refuse_planted_link(mount, outer)
        if mount.source is None:
            words += ["--tmpfs", str(mount.path)]
        elif mount.link:
            words += ["--symlink", str(mount.source), str(mount.path)]
        elif mount.layers:
            words += [word for layer in mount.layers for word in ("--overlay-src", str(layer))]
            if mount.throwaway:
                words += ["--tmp-overlay", str(mount.path)]
            else:
                work = work_folder(mount.source)
                words += ["--overlay", str(mount.source), str(work), str(mount.path)]
        elif mount.path in SYSTEM and mount.path.is_symlink():
            words += ["--symlink", str(mount.path.resolve()), str(mount.path)]
        else:
            words += [
                "--bind" if mount.writable else "--ro-bind",
                str(mount.source),
                str(mount.path),
            ]
    for path in (Path("/"), *(mount.path for mount in ordered if mount.source is None)):
        words += ["--remount-ro", str(path)]
    return words


def work_folder(top: Path) -> Path:
    """The kernel's own, which an overlay needs beside its top layer."""
    (work := top.with_name(f"{top.name}.work")).mkdir(exist_ok=True)
    return work


def _is_a_shown_link(mount: Mount, outer: Mount) -> bool:
    in_place = mount.source == mount.path and outer == Mount(outer.path, outer.path)
    return in_place and mount.path.is_symlink()


def _refuse_planted_link(mount: Mount, outer: Mount | None) -> None:
    """bubblewrap makes a mount's folder from outside, and would follow a link left on the way."""
    if not (outer and outer.source and outer.writable):
        return
    for folder in {outer.source, *outer.layers}:
        place = folder.resolve() / mount.path.relative_to(outer.path)
        if place.resolve() != place:
            raise HandrailError(
                f"A link is in the way of {mount.path} in the sandbox. Remove it from {place}."
            )
