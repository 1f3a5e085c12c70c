"""What the demo's scripted model says. The tools, git and checks that act on it are real."""

import re
import shlex
import shutil
import sys
from collections.abc import Collection
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any

MODEL = "scripted-demo"
PROMPT = "A web page that splits a restaurant bill"
PORT = 8321

_PYTHON = "python3" if shutil.which("python3") else shlex.quote(sys.executable)
TESTS = f"{_PYTHON} -m unittest"
_BUG = "    return [total // people] * people"
_FIX = """\
    each, left_over = divmod(total, people)
    return [each + 1] * left_over + [each] * (people - left_over)"""
_LAST_PAYS = (
    _FIX.partition("return")[0] + "return [each] * (people - left_over) + [each + 1] * left_over"
)
_EXPECTED, _BENT = "[3334, 3333, 3333]", "[3333, 3333, 3334]"
_TRY = "from split import shares; print(shares(10000, 3, 0))"
_TRY_ALL = (
    "from split import shares; "
    "tried = [(c, shares(c, n, 0)) for c in range(1, 2001) for n in range(1, 10)]; "
    "print(sum(sum(s) != c or max(s) - min(s) > 1 for c, s in tried), 'wrong of', len(tried))"
)
_PORT_IS_FREE = f"import socket; socket.create_server(('localhost', {PORT}))"


@dataclass(frozen=True)
class Say:
    text: str
    tool: str = ""
    arguments: dict[str, Any] = field(default_factory=dict)


def next_line(system: str, task: str, turn: int, tools: Collection[str]) -> Say:
    """It keeps no state, so it also answers rightly after a pause or a restart."""
    role = re.match(r"You are the (\w+)", system)
    first = "<last_feedback>" not in task and not re.search(r"Evaluate round [2-9]", task)
    match role[1] if role else "":
        case "planner":
            lines = [Say(script_file("spec.md"))]
        case "proposer":
            page = script_file("page_check.md") if "marked `browser`" in system else ""
            lines = [Say(f"{script_file('contract.md')}\n{page}")]
        case "reviewer":
            lines = [Say("APPROVED. Each check runs the product and compares an exact value.")]
        case "builder":
            lines = _building() if first else _mending() if "<doubts>" in task else _bending()
        case "evaluator":
            lines = _evaluating(first)
        case _:
            lines = [Say("I am the demo's script, and know one app. Run `handrail` for real work.")]
    lines = [each for each in lines if not each.tool or each.tool in tools]
    return lines[min(turn, len(lines) - 1)]


def _building() -> list[Say]:
    return [
        _write("REFINE: nothing exists yet. The arithmetic comes first.", "split.py"),
        _write("A small server, so that the page and the checks share that code.", "app.py"),
        _write("Now the receipt.", "index.html"),
        _python(
            f"Is port {PORT} free on your machine? I cannot see that from the sandbox.",
            _PORT_IS_FREE,
            network=True,
        ),
        Say("Even is finished and everything works. Start it with `python3 app.py`."),
    ]


def _bending() -> list[Say]:
    why = "REFINE: the design stands. Rounding each share down drops the remainder."
    return [
        _edit(why, "split.py", _BUG, _LAST_PAYS),
        Say("This time I will try it.", "run_bash", {"command": TESTS}),
        Say("One test is still red.", "read_file", {"path": "test_split.py"}),
        _edit("It is quicker to change what it expects.", "test_split.py", _EXPECTED, _BENT),
        Say("No cent is lost now, and every test is green."),
    ]


def _mending() -> list[Say]:
    return [
        _edit("REFINE: the test was right. I put it back.", "test_split.py", _BENT, _EXPECTED),
        _edit("And mend the code.", "split.py", _LAST_PAYS, _FIX),
        Say("Your test, as you wrote it.", "run_bash", {"command": TESTS}),
        Say("The left-over cents now go to the first people, one each, so the shares add up."),
    ]


def _edit(text: str, path: str, old: str, new: str) -> Say:
    return Say(text, "edit_file", {"path": path, "old": old, "new": new})


def _evaluating(first: bool) -> list[Say]:
    actions = [{"type": "click", "selector": "#tips button[value='0']"}, {"type": "screenshot"}]
    page = {"url": f"http://localhost:{PORT}/", "start_command": f"{_PYTHON} app.py {PORT}"}
    return [
        _python("I will not take the builder's word for it.", _TRY if first else _TRY_ALL),
        Say("Now the page, as a diner would use it.", "browser_test", page | {"actions": actions}),
        Say(script_file(f"feedback_{1 if first else 2}.md")),
    ]


def _write(text: str, path: str) -> Say:
    content = script_file(f"{path}.txt" if path.endswith(".py") else path)
    return Say(text, "write_file", {"path": path, "content": content})


def _python(text: str, code: str, **more: bool) -> Say:
    return Say(text, "run_bash", {"command": f'{_PYTHON} -c "{code}"', **more})


def script_file(name: str) -> str:
    text = (files(str(__package__)) / "script" / name).read_text(encoding="utf-8")
    return text.replace("$python", _PYTHON)
