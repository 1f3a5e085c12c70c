"""Finds the browser."""

import shutil
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from handrail.core.base.errors import HandrailError
from handrail.core.settings.schema import Settings

_NAMES = (
    *("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome"),
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)


class NoBrowser(HandrailError):
    """There is no Chromium to drive."""

    def __init__(self, settings: Settings) -> None:
        where = (
            f"at {settings.chromium}" if settings.chromium else "on PATH (a snap cannot be used)"
        )
        super().__init__(
            f"There is no Chromium {where}. Install it (`sudo apt install chromium` on Debian, or "
            "Google Chrome), or give its path in the `chromium` setting."
        )


def find_chromium(settings: Settings) -> Path | None:
    names = [str(Path(settings.chromium).expanduser())] if settings.chromium else _NAMES
    programs = (Path(found).resolve() for found in map(shutil.which, names) if found)
    return next((program for program in programs if not _is_snap(program)), None)


def browser_packages() -> Path | None:
    """The folder that Playwright is installed in, found without importing it."""
    spec = find_spec("playwright")
    return Path(spec.origin).resolve().parents[1] if spec and spec.origin else None


@cache
def compile_playwright() -> None:
    """uv installs no bytecode and a sandbox can store none, so each visit would compile it anew."""
    import compileall

    if packages := browser_packages():
        for part in ("_impl", "async_api"):
            compileall.compile_dir(packages / "playwright" / part, quiet=2)


def _is_snap(program: Path) -> bool:
    """A snap cannot start inside another sandbox. Ubuntu's chromium-browser only launches one."""
    if program.name == "snap":
        return True
    try:
        with program.open("rb") as file:
            start = file.read(4096)
    except OSError:
        return False
    return start.startswith(b"#!") and b"/snap/bin/" in start
