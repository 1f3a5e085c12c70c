"""Whether the sandbox works on this machine, and if not, why and what to do."""

import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from handrail.core.base.text import headline
from handrail.core.sandbox import mounts
from handrail.core.sandbox.view import Stack
from handrail.core.settings.schema import Settings

PROBE_SECONDS = 20

_APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_APPARMOR_FIX = (
    "Give it a profile: echo 'abi <abi/4.0>, profile bwrap {program} flags=(unconfined) "
    "{{ userns, }}' | sudo tee /etc/apparmor.d/bwrap && sudo apparmor_parser -r "
    "/etc/apparmor.d/bwrap"
)
_NAMESPACE_FIX = (
    "Allow user namespaces: `sudo sysctl user.max_user_namespaces=15000`, or start the container "
    "with `--security-opt seccomp=unconfined --security-opt systempaths=unconfined`."
)


@dataclass(frozen=True)
class SandboxStatus:
    program: str = ""  # bubblewrap, where it works
    cause: str = ""  # a few words
    fix: str = ""

    @property
    def works(self) -> bool:
        return bool(self.program)


def sandbox_status(settings: Settings) -> SandboxStatus:
    """Starts bubblewrap once in a process, with the flags of a real sandbox."""
    if not settings.sandbox.enabled:
        return SandboxStatus(cause="it is switched off", fix="Set sandbox.enabled = true.")
    if program := shutil.which("bwrap"):
        return _probe(program)
    if sys.platform.startswith("linux"):
        fix = "Install it: `sudo apt install bubblewrap`, or the same with dnf or pacman."
        return SandboxStatus(cause="bubblewrap is not installed", fix=fix)
    return SandboxStatus(cause="bubblewrap needs Linux", fix="Run handrail on a Linux machine.")


def overlays_work(settings: Settings, folder: Path) -> bool:
    """They need bubblewrap 0.11, Linux 5.11 and, under `folder`, a local filesystem."""
    program = sandbox_status(settings).program
    return bool(program) and settings.sandbox.overlays and _probe_overlays(program, folder)


@cache
def _probe_overlays(program: str, folder: Path) -> bool:
    with tempfile.TemporaryDirectory(dir=folder, ignore_cleanup_errors=True) as made:
        lower, top = Path(tempfile.mkdtemp(dir=made)), Path(tempfile.mkdtemp(dir=made))
        stacks = [Stack((lower,), top).at(Path("/kept")), Stack((lower,)).at(Path("/lost"))]
        with suppress(OSError, subprocess.TimeoutExpired):
            _run(program, ": > /lost/it && : > /kept/it", *stacks)
        return (top / "it").exists()


@cache
def _probe(program: str) -> SandboxStatus:
    try:
        tried = _run(program, ":")
    except (OSError, subprocess.TimeoutExpired) as error:
        return SandboxStatus(
            cause=f"bubblewrap cannot start ({headline(str(error))})", fix="Reinstall it."
        )
    if tried.returncode == 0:
        return SandboxStatus(program)
    with suppress(OSError):
        if _APPARMOR_SWITCH.read_text().strip() == "1":
            fix = _APPARMOR_FIX.format(program=Path(program).resolve())
            return SandboxStatus(cause="AppArmor stops bubblewrap", fix=fix)
    said = headline(tried.stderr.decode(errors="replace").removeprefix("bwrap: "))
    return SandboxStatus(cause=f"bubblewrap cannot start ({said})", fix=_NAMESPACE_FIX)


def _run(program: str, script: str, *more: mounts.Mount) -> subprocess.CompletedProcess[bytes]:
    flags = mounts.arguments([*mounts.shown(mounts.SYSTEM), *more], network=False)
    command = [program, *flags, str(Path("/bin/sh").resolve()), "-c", script]
    return subprocess.run(command, input=b"", capture_output=True, timeout=PROBE_SECONDS)
