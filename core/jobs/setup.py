"""Makes a fresh tree usable with its set-up command, and finds the command that tests it."""

import json
import re
from dataclasses import asdict
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from handrail.core.errors import HandrailError
from handrail.core.journal.records import Json
from handrail.core.journal.transaction import Transaction
from handrail.core.markdown import fenced
from handrail.core.text import clip, read_text

if TYPE_CHECKING:
    from handrail.core.engine.job import Job
    from handrail.core.sandbox.sandbox import Ran, Sandbox

SETUP_SECONDS = 1800.0
OUTPUT_LIMIT = 2_000

_INSTALLS = re.compile(
    r"\b(install|sync|fetch|download|restore|curl|wget|clone|(npm|pnpm|bun) (ci|i)|go (get|mod))\b"
    r"|^yarn$",
    re.MULTILINE,
)
_OFFLINE = re.compile(
    r"network|resolve|resolution|connect|unreachable|offline|dns|getaddrinfo|EAI_AGAIN|ENOTFOUND",
    re.IGNORECASE,
)
_NODE_RUNNERS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun run"}
_PYTEST_RUNNERS = {"uv.lock": "uv run pytest -q", "poetry.lock": "poetry run pytest -q"}
_OTHER_RUNNERS = {
    "Cargo.toml": "cargo test",
    "go.mod": "go test ./...",
    "gradlew": "./gradlew test",
    "pom.xml": "mvn -q test",
    "mix.exs": "mix test",
    ".rspec": "bundle exec rspec",
}


async def set_up(job: "Job", sandbox: "Sandbox", extra: str = "") -> "Ran | None":
    """Run `project.setup`, then `extra`. Returns the first that fails, or else the last."""
    ran = None
    for script in filter(None, (job.settings.project.setup.strip(), extra.strip())):
        ran = await _run(job, sandbox, script)
        if ran.code != 0:
            break
    return ran


async def set_up_tree(job: "Job", sandbox: "Sandbox") -> str:
    """Set up a card's own tree. Returns what its agent should know, if that fails."""
    ran = await set_up(job, sandbox)
    if ran is None or ran.ok:
        return ""
    output = clip(ran.output, OUTPUT_LIMIT)
    await job.notice(f"The set-up command failed:\n{output}", "warning")
    return fenced(output)


async def _run(job: "Job", sandbox: "Sandbox", script: str) -> "Ran":
    """An installer asks for the network at once; any other command, once it fails without it."""
    key = f"setup/{sha256(script.encode(errors='replace')).hexdigest()[:12]}"
    if not (job.journal.state(job.id, f"{key}/network") or _INSTALLS.search(script)):
        ran = await _offline(job, sandbox, key, script)
        if ran.code == 0 or not _OFFLINE.search(ran.output):
            return ran
    online = await _permitted(job, sandbox, f"{key}/network", script, network=True)
    if online["allowed"]:
        return await sandbox.run(online["command"], timeout=SETUP_SECONDS, network=True)
    return await _offline(job, sandbox, key, script)  # The package cache may be enough.


async def _offline(job: "Job", sandbox: "Sandbox", key: str, script: str) -> "Ran":
    from handrail.core.sandbox.sandbox import Ran

    answer = await _permitted(job, sandbox, key, script)
    if not answer["allowed"]:
        return Ran(1, f"The set-up command was not allowed. {answer['reason']}".strip(), 0.0, False)
    return await sandbox.run(answer["command"], timeout=SETUP_SECONDS)


async def _permitted(
    job: "Job", sandbox: "Sandbox", key: str, script: str, *, network: bool = False
) -> Json:
    """A yes stands for the card's life, and a no until it is retried. A merge asks nothing."""
    from handrail.core.tools.policy import permit

    answer: Json | None = job.journal.state(job.id, key)
    if answer is None or not (answer["allowed"] or answer["generation"] == job.generation):
        given = await permit(job, sandbox, key, "setup", script, network=network)
        answer = asdict(given) | {"generation": job.generation}
        await job.write(Transaction.set_state, job.id, key, answer)
    return answer


def guess_test_command(root: Path) -> str:
    """The command that the project's files suggest for its tests, or an empty string."""
    if re.search(r"^test\s*:(?!=)", _text(root / "Makefile"), re.MULTILINE):
        return "make test"
    if _has_test_script(root / "package.json"):
        return f"{_by_file(root, _NODE_RUNNERS) or 'npm'} test"
    tests = (
        root.glob(pattern) for pattern in ("test_*.py", "test*/test_*.py", "test*/*/test_*.py")
    )
    if "pytest" in _text(root / "pyproject.toml") or any(next(found, None) for found in tests):
        return _by_file(root, _PYTEST_RUNNERS) or "python3 -m pytest -q"
    return _by_file(root, _OTHER_RUNNERS)


def _by_file(root: Path, commands: dict[str, str]) -> str:
    return next((command for name, command in commands.items() if (root / name).exists()), "")


def _has_test_script(path: Path) -> bool:
    try:
        return "no test specified" not in json.loads(_text(path))["scripts"]["test"]
    except (ValueError, LookupError, TypeError, RecursionError):
        return False


def _text(path: Path) -> str:
    try:
        return read_text(path)
    except HandrailError:
        return ""
