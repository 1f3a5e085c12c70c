"""What a check's test runners said, test by test.

A test is named `FILE::GROUP::TEST`, or by as much of that as failed to load. The probes in
`sandbox/runner/probes` write lines of fields with tabs between: `passed`, `failed` or `skipped`
with a name and a cause; `begin` and `end`; `awaits` with a file; `meddled` with a file and what it
does.
"""

import json
import os
import re
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from handrail.core.base.text import headline, plain
from handrail.core.proof.ecosystems.project import table_at, texts_at

PASSED, SKIPPED, FAILED = OUTCOMES = ("passed", "skipped", "failed")  # from best to worst
EVERYTHING = "the build"  # what failed, where no test could even be compiled
FILE_BYTES = 64 * 1024 * 1024

_GO = {"PASS": PASSED, "SKIP": SKIPPED, "FAIL": FAILED}
_CARGO = {"ok": PASSED, "ignored": SKIPPED, "FAILED": FAILED}


@dataclass
class Report:
    heard: bool = False  # a runner that is known was started
    unfinished: int = 0  # runs that began, and did not get to their end
    outcomes: dict[str, str] = field(default_factory=dict)
    causes: dict[str, str] = field(default_factory=dict)
    meddling: list[list[str]] = field(default_factory=list)  # a file, and what it does to a runner

    def named(self, outcome: str) -> set[str]:
        return {name for name, each in self.outcomes.items() if each == outcome}

    def outcome_of(self, name: str) -> str | None:
        """Its own, or else that of the file or group that it is in."""
        while name and name not in self.outcomes:
            name = name.rpartition("::")[0]
        return self.outcomes.get(name or EVERYTHING)

    def add(self, name: str, outcome: str, cause: str = "") -> None:
        """Of two tests with one name, the worse counts."""
        self.heard, name = True, headline(name, 300)
        self.outcomes[name] = max(self.outcomes.get(name, PASSED), outcome, key=OUTCOMES.index)
        if cause and outcome == FAILED:
            self.causes.setdefault(name, headline(" ".join(plain(cause).split()), 200))


def read_report(folder: Path, root: Path) -> Report:
    """From the files that a check of the project at `root` left. Any of them may be rubbish."""
    report = Report()
    for file in sorted(folder.iterdir()):
        if read := _READERS.get(file.suffix if file.suffix != ".txt" else file.name.split("-")[0]):
            with suppress(OSError, ValueError, SyntaxError, RecursionError):
                read(report, _text(file).replace(f"{root}/", ""))
    return report


def _text(file: Path) -> str:
    with os.fdopen(os.open(file, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as opened:
        regular = stat.S_ISREG(os.fstat(opened.fileno()).st_mode)
        return opened.read(FILE_BYTES).decode(errors="replace") if regular else ""


def _read_lines(report: Report, text: str) -> None:
    for line in text.split("\n"):
        kind, name, more, *_ = (*line.split("\t"), "", "")
        report.heard |= kind in ("begin", "awaits")
        report.unfinished += (kind in ("begin", "awaits")) - (kind == "end")
        if kind in OUTCOMES:
            report.add(name, kind, more)
        elif kind == "meddled" and [name, more] not in report.meddling:
            report.meddling.append([name, more])


def _read_jest(report: Report, text: str) -> None:
    """vitest writes it too."""
    files = table_at(json.loads(text)).get("testResults")
    report.unfinished -= 1
    for file in map(table_at, files if isinstance(files, list) else ()):
        tests = [*map(table_at, file.get("assertionResults") or ())]
        for test in tests:
            path = [
                file.get("name"),
                *filter(None, texts_at(test, "ancestorTitles")),
                test.get("title"),
            ]
            outcome = str(test["status"]) if test.get("status") in OUTCOMES else SKIPPED
            cause = "".join(texts_at(test, "failureMessages")[:1]).partition("\n    at ")[0]
            report.add("::".join(map(str, path)), outcome, cause)
        if file.get("status") == FAILED and all(each.get("status") != FAILED for each in tests):
            report.add(str(file.get("name")), FAILED, str(file.get("message")))


def _read_junit(report: Report, text: str) -> None:
    from xml.etree import ElementTree

    # Its declaration would name an encoding, and it is text by now.
    root = ElementTree.fromstring(re.sub(r"^\W*<\?xml.*?\?>", "", text, flags=re.S))
    report.heard = True
    for case in root.iter("testcase"):
        fault = next((each for each in case if each.tag in ("failure", "error")), None)
        outcome = (
            FAILED if fault is not None else PASSED if case.find("skipped") is None else SKIPPED
        )
        name = "::".join(filter(None, (case.get("classname"), case.get("name"))))
        report.add(name, outcome, "" if fault is None else fault.get("message", ""))


def _read_go(report: Report, text: str) -> None:
    """A package's name comes after its tests."""
    report.heard = True
    tests: dict[str, str] = {}
    causes: dict[str, str] = {}
    running = ""
    for line in text.split("\n"):
        if began := re.match(r"=== (?:RUN|CONT|NAME) +(\S+)", line):
            running = began[1]
            tests.setdefault(running, "")
        elif ended := re.search(r"--- (PASS|SKIP|FAIL): (\S+)", line):
            tests[ended[2]] = _GO[ended[1]]
        elif re.match(r"\s+\S+\.go:\d+: ", line):
            causes.setdefault(running, line)
        elif package := re.match(r"(ok|FAIL) *\t(\S+)", line):
            for name, outcome in tests.items():
                if outcome or package[1] == "FAIL":
                    path = "::".join([package[2], *name.split("/")])
                    report.add(path, outcome or FAILED, causes.get(name, ""))
            if package[1] == "FAIL" and FAILED not in tests.values():
                report.add(package[2], FAILED, line)
            report.unfinished += not all(tests.values())
            tests, causes = {}, {}


def _read_cargo(report: Report, text: str) -> None:
    report.heard = True
    causes = dict(re.findall(r"^---- (.+) stdout ----\s+thread .*\n((?:.+\n){1,3})", text, re.M))
    for target, line in _by_target(text):
        report.unfinished += bool(re.fullmatch(r"running \d+ tests?", line))
        report.unfinished -= line.startswith("test result: ")
        if test := re.match(r"test (.+) \.\.\. (ok|ignored|FAILED)", line):
            name = re.sub(r" \(line \d+\)| - should panic| - compile(?: fail)?", "", test[1])
            report.add(f"{target}::{name}", _CARGO[test[2]], causes.get(test[1], ""))
    if not report.outcomes and (error := re.search(r"^error.*", text, re.M)):
        report.add(EVERYTHING, FAILED, error[0])


def _by_target(text: str) -> Iterator[tuple[str, str]]:
    target = ""
    for line in text.split("\n"):
        if running := re.match(r"\s+Running (?:unittests )?(\S+) \(.*/([\w-]+)-\w+\)", line):
            target = running[1] if running[1].startswith("tests/") else running[2]
        elif documented := re.match(r"\s+Doc-tests (\S+)", line):
            target = f"{documented[1]} docs"
        yield target, line


_READERS: dict[str, Callable[[Report, str], None]] = {
    ".lines": _read_lines,
    ".json": _read_jest,
    ".xml": _read_junit,
    "go": _read_go,
    "cargo": _read_cargo,
}
