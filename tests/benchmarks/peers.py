"""Other agent programs for the terminal, installed with uv and run with no network."""

import subprocess
import time

from tests.benchmarks.bench import BOARD_IS_UP
from tests.benchmarks.figure import Figure, side_by_side
from tests.benchmarks.starting import RESTING_SECONDS, small_board
from tests.support.cli import PROGRAM

# By release: its command, and text of its first screen.
PEERS = {
    "mistral-vibe==3.0.2": (["vibe"], "/help"),
    "kagan==0.18.0": (["kagan", "tui"], "Recent Projects"),
}
OFFLINE = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"]


def peers(bench):
    root = small_board(bench).workspace.root
    bench.env["MISTRAL_API_KEY"] = "none"  # Without one it shows its set-up.
    for release, ((program, *words), first_screen) in PEERS.items():
        name, folder = release.replace("==", " "), bench.folder / program
        create = ["uv", "venv", "-q", "--python", ">=3.12", folder]
        install = ["uv", "pip", "install", "-q", "--compile-bytecode", "--python", folder, release]
        if any(subprocess.run(step).returncode for step in (create, install)):
            print(f"{name} does not install here, so it is left out.")
            continue
        both = [([PROGRAM], BOARD_IS_UP), ([folder / "bin" / program, *words], first_screen)]
        ours, theirs = side_by_side(5, *(_launching(bench, root, *each) for each in both))
        yield Figure(f"Launch to the first screen, beside {name}", ours, "ms", 1, theirs, name)
        ours, theirs = (_resting(bench, root, *each) for each in both)
        yield Figure(f"Memory at rest, beside {name}", ours, "MB", 1, theirs, name)


def _launching(bench, root, command, first_screen):
    def measure():
        with bench.terminal([*OFFLINE, *command], root) as terminal:
            return terminal.shown_at(first_screen) - terminal.launched_at

    return measure


def _resting(bench, root, command, first_screen):
    with bench.terminal([*OFFLINE, *command], root) as terminal:
        terminal.shown_at(first_screen)
        time.sleep(RESTING_SECONDS)
        return terminal.megabytes()
