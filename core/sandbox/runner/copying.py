"""Copies a kept install into a tree. It runs in the sandbox, where a planted link leads nowhere."""

import os
import shutil
import subprocess
from pathlib import Path

SCRIPT_BYTES = 64 * 1024

_THROUGH_THE_SHELL = b"""#!/bin/sh\n"exec" "%s" "$0" "$@"\n"""


def copy_install(
    products: dict[str, str], built_at: dict[str, str], root: str, home: dict[str, str]
) -> dict[str, str]:
    """Each is by where it goes. Products replace what is there, and `home` only fills gaps."""
    try:
        for target, source in products.items():
            _remove(Path(target))
            Path(target).parent.mkdir(parents=True, exist_ok=True)
            _copy(Path(source), Path(target))
            _relocate(Path(target), os.fsencode(built_at[target]), os.fsencode(root))
        for source, place in home.items():
            _fill(Path(source), Path.home() / place)
    except OSError as error:
        return {"error": str(error)}
    return {}


def _copy(source: Path, target: Path) -> None:
    copied = subprocess.run(["cp", "-RPp", source, target], capture_output=True)
    if copied.returncode:
        raise OSError(copied.stderr.decode(errors="replace").partition("\n")[0])


def _fill(source: Path, target: Path) -> None:
    """Nothing gets its name until it is whole."""
    if target.is_dir() and source.is_dir() and os.access(target, os.W_OK):
        for inside in source.iterdir():
            _fill(inside, target / inside.name)
    elif os.path.lexists(source) and not os.path.lexists(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        _copy(source, draft := target.with_name(f".copying-{os.urandom(4).hex()}"))
        if not os.path.lexists(target):
            draft.rename(target)


def _relocate(product: Path, old: bytes, new: bytes) -> None:
    """Launchers name the folder in which they were installed."""
    for script in (*product.glob("bin/*"), *product.glob(".bin/*"), product / "pyvenv.cfg"):
        if script.is_file() and not script.is_symlink() and script.stat().st_size < SCRIPT_BYTES:
            text = script.read_bytes()
            first, _, rest = text.partition(b"\n")
            if first.startswith(b"#!" + old) and (b" " in new or len(new) > 100):
                # The kernel takes neither in a first line. To Python this is only a string.
                text = _THROUGH_THE_SHELL % first[2:] + rest
            if old in text and b"\0" not in text:
                script.write_bytes(text.replace(old, new))


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
