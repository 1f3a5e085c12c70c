"""The pages of the manual, and a reader who types their examples into a shell."""

import os
import re
import signal
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from markdown_it import MarkdownIt

from tests.support.cli import PROGRAM
from tests.support.waiting import PATIENCE

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SHELLS = ("sh", "console")

_ID = re.compile(r"\b[at]_[0-9a-f]{8}\b")
_EXCUSE = re.compile(r"<!-- not run: (\S.*) -->\s*")


@dataclass(frozen=True)
class Command:
    line: str
    shown: str  # what the page says that it prints; empty where it does not say

    @property
    def code(self):
        said = re.search(r"#.*\bexits with (\d+)", self.line)
        return int(said[1]) if said else 0


@dataclass(frozen=True)
class Example:
    place: str
    language: str
    text: str
    excuse: str  # why no test can run it

    @property
    def commands(self):
        text = self.text.replace("\\\n", "")
        if self.language == "sh":
            return [Command(line, "") for line in text.splitlines() if line.strip()]
        before, *typed = re.split(r"(?m)^\$ ", text)
        assert not before, f"{self.place} does not begin with a command"
        return [Command(*each.split("\n", 1)) for each in typed]


@cache
def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text())


def examples(*pages):
    for page in pages:
        parsed = tokens(page)
        for before, token in zip([parsed[0], *parsed], parsed, strict=False):
            if token.type in ("fence", "code_block"):
                place, marked = f"{page.name}:{token.map[0] + 1}", _EXCUSE.fullmatch(before.content)
                yield Example(place, token.info, token.content, marked[1] if marked else "")


class Reader:
    """Each command has a shell of its own, so no exported address reaches a later one.

    An id on the page stands for the one printed in its place. A card's may also be the newest.
    """

    def __init__(self, handrail, journal, home):
        self.handrail, self.journal = handrail, journal
        self.ids = {}
        folders = os.pathsep.join([str(Path(PROGRAM).parent), os.environ["PATH"]])
        handrail.env |= {"PATH": folders, "HOME": home}

    def type(self, command):
        line = _ID.sub(self._real_id, command.line)
        if line.partition("#")[0].split() == ["handrail"]:
            return self._look_at_the_board()
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        with subprocess.Popen(
            ["bash", "-eo", "pipefail", "-c", line],
            cwd=self.handrail.workspace.root,
            env=self.handrail.environment(),
            stdin=subprocess.DEVNULL,
            start_new_session=True,
            **options,
        ) as shell:
            try:
                serves = line.startswith("handrail preview")
                printed = _visit_and_stop(shell) if serves else ""
                printed += shell.communicate(timeout=PATIENCE)[0]
            finally:
                if shell.poll() is None:
                    os.killpg(shell.pid, signal.SIGKILL)
        session = f"$ {line}\n{printed}"
        assert shell.returncode == (130 if serves else command.code), session
        if command.shown:
            self._compare(command.shown, printed, session)
        return None

    def _real_id(self, found):
        if found[0] not in self.ids and found[0].startswith("t_"):
            self.ids[found[0]] = self.journal.cards()[-1].id
        return self.ids[found[0]]

    def _compare(self, shown, printed, session):
        """`...` is any part of a line, and on a line of its own any lines."""
        named = set()

        def any_id(found):
            name = found[0]
            if name in self.ids:
                return self.ids[name]
            again = name in named
            named.add(name)
            return f"(?P={name})" if again else f"(?P<{name}>{name[:2]}[0-9a-f]{{8}})"

        pattern = "".join(
            r"(?:.*\n)*" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + "\n"
            for line in shown.splitlines()
        )
        matched = re.fullmatch(_ID.sub(any_id, pattern), printed)
        assert matched, f"The page shows:\n{shown}\nbut the shell has:\n{session}"
        self.ids |= matched.groupdict()

    def _look_at_the_board(self):
        terminal = self.handrail.terminal()
        terminal.shows("Backlog")
        terminal.press("q")
        assert terminal.wait() == 0


def _visit_and_stop(shell):
    """Load the page whose address the command prints, and press Ctrl-C."""
    printed = ""
    for line in shell.stdout:
        printed += line
        if line.startswith("Ctrl-C"):
            url = re.search(r"(?m)^http://localhost:\d+/$", printed)[0]
            with build_opener(ProxyHandler({})).open(url, timeout=PATIENCE) as page:
                assert page.read()
            os.killpg(shell.pid, signal.SIGINT)
            break
    return printed
