"""What the screen asks of the terminal around it: attention, the clipboard, or all of it."""

import os
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from textual.app import App, SuspendNotSupported

from handrail.core.base.errors import HandrailError, os_errors
from handrail.core.base.text import count, headline, plain, write_text
from handrail.core.base.workspace import Workspace
from handrail.tui.runtime.editor import editor_command, editor_for

# Terminals cut a longer OSC 52 sequence short, or drop it.
CLIPBOARD_LIMIT = 70_000

SAVE_TITLE, RESTORE_TITLE = "\x1b[22;0t", "\x1b[23;0t"


def title_sequence(title: str) -> str:
    return f"\x1b]2;{_inert(title)}\x07"


def alert_sequence(text: str) -> str:
    """A desktop notification in the dialect of this terminal, and the bell."""
    text, term = _inert(text), os.environ.get("TERM", "")
    if "kitty" in term:
        sequence = f"\x1b]99;;handrail: {text}\x1b\\"
    elif term.startswith(("foot", "rxvt")) or "VTE_VERSION" in os.environ:
        sequence = f"\x1b]777;notify;handrail;{text.replace(';', ',')}\x07"
    else:
        sequence = f"\x1b]9;handrail: {text}\x07"
    return f"{_through_tmux(sequence)}\x07"


def _through_tmux(sequence: str) -> str:
    if "TMUX" not in os.environ and not os.environ.get("TERM", "").startswith("tmux"):
        return sequence
    escaped = sequence.replace("\x1b", "\x1b\x1b")
    return f"\x1bPtmux;{escaped}\x1b\\"


def _inert(text: str) -> str:
    return headline(plain(text), 200)


def copy(app: App[Any], text: str, workspace: Workspace) -> None:
    """To the clipboard of the terminal, also over SSH, and to a file for where that fails."""
    path = workspace.state / "copied.txt"
    with os_errors(f"Cannot write {path}", "Free some space."):
        write_text(path, text, 0o600)
    if len(text.encode()) > CLIPBOARD_LIMIT:
        app.notify(f"That is too long for a terminal's clipboard. It is in {path}")
        return
    app.copy_to_clipboard(text)
    if "TMUX" in os.environ and not app.is_headless:
        # By default tmux ignores what a program copies, but passes on its own buffer.
        with suppress(OSError, subprocess.SubprocessError):
            subprocess.run(["tmux", "load-buffer", "-w", path], capture_output=True, timeout=2)
    app.notify(f"Copied {count(len(text), 'character')}. Also in {path}")


def open_editor(app: App[Any], path: Path) -> None:
    editor, command = editor_for(path), editor_command(path)
    if code := hand_over(app, command, path if path.is_dir() else path.parent):
        raise HandrailError(f"`{editor}` ended with code {code}. Check EDITOR, or open {path}.")


def open_shell(app: App[Any], folder: Path) -> None:
    greeting = f"A shell in {plain(str(folder))}. The agents go on; `exit` returns to the board."
    hand_over(app, [os.environ.get("SHELL") or "sh"], folder, greeting)


def hand_over(
    app: App[Any],
    command: Sequence[str],
    folder: Path,
    greeting: str = "",
    variables: dict[str, str] | None = None,
) -> int:
    """Give the terminal to a program until it ends. The engine's thread goes on meanwhile."""
    result: int | OSError
    # Ctrl+C there is meant for that program. A handler, unlike ignoring, is not inherited.
    interrupt = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        with app.suspend():
            try:  # An exception that left `suspend` would hang the app.
                print(greeting, end="\n" * bool(greeting), flush=True)
                result = subprocess.call(command, cwd=folder, env=variables)
            except OSError as error:
                result = error
    except SuspendNotSupported as error:
        raise HandrailError(
            f"This terminal cannot be handed over. Open {folder} yourself."
        ) from error
    finally:
        signal.signal(signal.SIGINT, interrupt)
    if isinstance(result, OSError):
        raise HandrailError(f"Cannot start {command[0]} in {folder}: {result.strerror}.")
    return result
