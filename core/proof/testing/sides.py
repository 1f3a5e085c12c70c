"""Tells a card's changes to tests from its changes to code, and joins one side to the other."""

import json
import posixpath
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from difflib import unified_diff
from fnmatch import fnmatch
from typing import Any

from handrail.core.git.command import Git
from handrail.core.git.diff import ABSENT, Entry, changed_entries
from handrail.core.git.files import edited_tree
from handrail.core.proof.ecosystems.catalog import LOCKS, MANIFESTS

MOST_LOOKED_UP = 30
TEXT_LIMIT = 1024 * 1024

_TEST_PATH = re.compile(
    r"(?:^|/)(?:tests?|specs?|testing(?=/test)|e2e|testdata|test[-_]\w+|__(?:tests|snapshots|mocks|fixtures)__)/"
    r"|(?:^|/)(?:test[-_][^/]*|conftest\.py|tests?\.\w+)$"
    r"|[._-](?:tests?|spec|test-d)\.\w+$|Tests?\.\w+$|\.(?:snap|golden|ambr)$"
)
# A runner reads these without being told to, or they would be imported in its place.
_RUNNERS_OWN = re.compile(
    r"(?:^|/)(?:conftest\.py|\.?pytest\.(?:ini|toml)|tox\.ini|noxfile\.py|(?:site|user)customize\.py"
    r"|[^/]+\.pth|(?:jest|vitest|karma|playwright)[.-][\w.-]*(?:js|ts|json)|setupTests\.\w+"
    r"|\.mocharc[\w.]*|mocha\.opts|\.npmrc|\.cargo/config(?:\.toml)?|\.mvn/maven\.config"
    r"|node_modules/.*|[^/]+\.(?:dist|egg)-info/entry_points\.txt)$"
    r"|^(?:src/)?(?:_?pytest|unittest|pluggy)(?:\.py$|/)"
)
_CALLERS = {"make": r"(?:GNUm|[Mm])akefile|.*\.mk", "just": r"\.?[Jj]ustfile"}
_JUDGING = re.compile(r"test|check|verif|valid|spec|smoke|lint|accept|grade|(?:^|/)\.?ci\b", re.I)
_A_RUNNER = re.compile(r"pytest|unittest|jest|mocha|vitest|--test|(?:npm|go|cargo|make) test")
_EXPECTED = re.compile(r"expect|golden|fixture|snapshot|baseline|cases", re.I)
_DATA = re.compile(r".*\.(?:json|jsonl|csv|tsv|txt|ya?ml|out|xml)")
_HELPER = re.compile(r"(?:.*/)?[^/]*(?:helper|support|assert|testutil)[^/]*\.\w+", re.I)
_RUST_TESTS = re.compile(
    r"^#\[(?:cfg\((?:all\()?test\b.*|(?:\w+::)?test)\]\s*(?:#\[.*\n)*(?:[^{;]*;|.*\}$|(?s:.*?)^\})\n?",
    re.M,
)


@dataclass(frozen=True)
class TestChange:
    path: str
    base_tests: Entry  # the card's code with the base's tests
    card_tests: Entry  # the base's code with the card's
    before: str
    after: str
    added: bool = False  # all of it is new
    steers: bool = False  # it decides which tests run, or how

    def diff(self) -> list[str]:
        old, new = self.before.splitlines(), self.after.splitlines()
        lines = list(unified_diff(old, new, self.path, self.path, n=2, lineterm=""))
        return lines or [
            f"--- {self.path}",
            f"+++ {self.path} (its mode, or bytes that are no text)",
        ]


@dataclass(frozen=True)
class Sides:
    git: Git
    base: str
    commit: str
    tests: list[TestChange]
    changed: set[str]  # every path

    async def base_tests_on_card_code(self) -> str:
        return await self._commit(self.commit, {each.path: each.base_tests for each in self.tests})

    async def with_base_packages(self, commit: str) -> str:
        named = (*MANIFESTS, *LOCKS)
        paths = [p for p in self.changed if any(fnmatch(posixpath.basename(p), n) for n in named)]
        literal = [f":(literal){path}" for path in paths]
        listed = await self.git.fields("ls-tree", "-z", self.base, "--", *literal) if paths else []
        found = (re.split(r"[ \t]", each, maxsplit=3) for each in listed)
        return await self._commit(commit, {p: Entry(mode, blob) for mode, _, blob, p in found})

    async def card_tests_on_base_code(self) -> str:
        return await self._commit(self.base, {each.path: each.card_tests for each in self.tests})

    async def _commit(self, code: str, tests: dict[str, Entry]) -> str:
        tree = await edited_tree(self.git, code, tests)
        return await self.git.commit_tree(
            tree, "The tests of one commit on the code of another", code
        )


def is_test_path(path: str) -> bool:
    return bool(_TEST_PATH.search(path))


async def sides_of(
    git: Git, base: str, commit: str, scripts: Sequence[str], test_files: Collection[str]
) -> Sides:
    """`scripts` are the checks', and `test_files` are those that runners found tests in."""
    git = await git.pinned()
    changed = await changed_entries(git, base, commit)
    calls, tests, looked_up = await _calls(git, base, scripts), [], 0
    for path, (old, new) in changed.items():
        if mix := _mixer(path):
            tests += await _of_a_mixed_file(git, path, old, new, mix)
            continue
        steers = bool(_RUNNERS_OWN.search(path)) or await _is_called(git, path, old, calls)
        whole = steers or is_test_path(path) or path in test_files
        if not whole and old.mode != ABSENT and (_DATA.fullmatch(path) or _HELPER.fullmatch(path)):
            looked_up += 1
            whole = looked_up <= MOST_LOOKED_UP and await _serves_tests(git, base, path, old, calls)
        if whole:
            before, after = await _text(git, old), await _text(git, new)
            tests.append(TestChange(path, old, new, before, after, old.mode == ABSENT, steers))
    return Sides(git, base, commit, tests, set(changed))


async def _calls(git: Git, base: str, scripts: Sequence[str]) -> str:
    """The checks' text, with that of the base's scripts that they lead to."""
    text, read = "\n".join(scripts), set[str]()
    for _ in range(3):
        names = {name.removeprefix("./") for name in re.findall(r"[\w./-]+\.sh\b", text)}
        names |= {"Makefile"} if re.search(r"\bmake\b", text) else set()
        names |= {"package.json"} if re.search(r"\b(?:npm|pnpm|yarn|bun)\b", text) else set()
        for name in sorted(names - read)[:MOST_LOOKED_UP]:
            found = await git.answer("cat-file", "blob", f"{base}:{name}") or ""
            scripted = re.search(r'"scripts"\s*:\s*\{(?:"(?:[^"\\]|\\.)*"|[^"}])*', found)
            text += "\n" + (scripted[0] if scripted else "" if name == "package.json" else found)
        read |= names
    return text


async def _is_called(git: Git, path: str, old: Entry, calls: str) -> bool:
    """Whether its exit code alone is a check's verdict. One whose output is looked at is code."""
    name = posixpath.basename(path)
    if any(
        re.fullmatch(files, name) and re.search(rf"\b{p}\b", calls) for p, files in _CALLERS.items()
    ):
        return True
    if re.fullmatch(r"vite\.config\.\w+", name):
        return bool(re.search(r"vitest|\btest\s*:", f"{calls} {await _text(git, old)}"))
    if not re.search(
        rf"""(?:^|[\s/"']){re.escape(name)}(?: +-\S+)* *(?:$|&&|\|\||;|["')])""", calls, re.M
    ):
        return False
    if name.endswith(".sh") and _A_RUNNER.search(await _text(git, old)):
        return True
    run = r"(?:\b(?:\w*sh|python[\d.]*|node|tsx|ruby|perl)(?: +-\S+)* +"
    run += r"""|(?:^|[&;("\t]) *\./)[\w./-]*?"""
    return bool(_JUDGING.search(path) and re.search(run + re.escape(name), calls, re.M))


async def _serves_tests(git: Git, base: str, path: str, old: Entry, calls: str) -> bool:
    """Data or a helper outside the tests' folders, which tests alone name."""
    name, is_data = posixpath.basename(path), _DATA.fullmatch(path)
    if is_data and _EXPECTED.search(path) and name in calls:
        return True
    if (
        "requirements" in path
        or "lock" in name
        or not (is_data or "assert" in await _text(git, old))
    ):
        return False
    word = name if is_data else name.partition(".")[0]
    found = await git.answer("grep", "-lzFI", "-e", word, base, "--", ".", ":!*.md") or ""
    users = {each.partition(":")[2] for each in found.split("\0")[:-1]} - {path}
    return bool(users) and all(map(is_test_path, users))


Mixer = Callable[[str, str], tuple[str, str]]  # code and tests in; the file and its tests out


def _mixer(path: str) -> Mixer | None:
    if is_test_path(path):
        return None
    mixers = {"package.json": _mix_package, "pyproject.toml": _mix_pyproject, "setup.cfg": _mix_cfg}
    return _mix_rust if path.endswith(".rs") else mixers.get(posixpath.basename(path))


async def _of_a_mixed_file(
    git: Git, path: str, old: Entry, new: Entry, mix: Mixer
) -> list[TestChange]:
    before, after = await _text(git, old), await _text(git, new)
    try:
        (with_old, old_tests), (with_new, new_tests) = mix(after, before), mix(before, after)
    except (ValueError, TypeError, AttributeError, RecursionError):
        return []  # The check itself fails on a file that cannot be read.
    if old_tests == new_tests:
        return []

    async def entry(code: Entry, text: str) -> Entry:
        if code.mode == ABSENT:
            return code
        return Entry(code.mode, (await git.run("hash-object", "-w", "--stdin", stdin=text)).strip())

    crossed = await entry(new, with_old), await entry(old, with_new)
    return [TestChange(path, *crossed, old_tests, new_tests, not old_tests, mix is not _mix_rust)]


def _mix_package(code: str, tests: str) -> tuple[str, str]:
    keys = ("scripts", "jest", "mocha", "vitest", "ava")
    manifest, other = (json.loads(each.lstrip("\ufeff") or "{}") for each in (code, tests))
    taken = {key: other[key] for key in keys if key in other}
    mixed = {key: value for key, value in manifest.items() if key not in keys} | taken
    return json.dumps(mixed, indent=2) + "\n", json.dumps(taken, indent=2) * bool(taken)


def _mix_pyproject(code: str, tests: str) -> tuple[str, str]:
    import tomlkit

    settings, other = tomlkit.parse(code).unwrap(), tomlkit.parse(tests).unwrap()
    taken = {}
    for *tables, key in (
        *(("tool", name) for name in ("pytest", "tox", "poe")),
        ("project", "entry-points", "pytest11"),
        ("tool", "poetry", "plugins", "pytest11"),
    ):
        theirs = _descend(other, tables, make=False)
        ours = _descend(settings, tables, make=key in theirs)
        ours.pop(key, None)
        if key in theirs:
            taken[".".join([*tables, key])] = ours[key] = theirs[key]
    return tomlkit.dumps(settings), tomlkit.dumps(taken)


def _descend(table: Any, keys: Sequence[str], *, make: bool) -> Any:
    for key in keys:
        table = table.setdefault(key, {}) if make else table.get(key, {})
    return table


def _mix_cfg(code: str, tests: str) -> tuple[str, str]:
    section = re.compile(r"^\[tool:pytest\].*?(?=^\[|\Z)", re.M | re.S)
    taken = "".join(section.findall(tests)).strip()
    return f"{section.sub('', code)}\n{taken}\n", taken


def _mix_rust(code: str, tests: str) -> tuple[str, str]:
    taken = "\n".join(each.strip() for each in _RUST_TESTS.findall(tests))
    return f"{_RUST_TESTS.sub('', code)}\n{taken}\n", taken


async def _text(git: Git, entry: Entry) -> str:
    if not entry.mode.startswith(("100", "120")):
        return ""
    text = await git.run("cat-file", "blob", entry.blob, limit=TEXT_LIMIT)
    return text if "\0" not in text else f"(bytes {entry.blob})"
