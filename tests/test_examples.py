"""Every example in the manual is run, or read by the code that reads the real thing."""

import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from handrail.core.base import trust
from handrail.core.board import commands
from handrail.core.jobs.build.contract import read_contract
from handrail.core.jobs.package.pack import read_pack
from handrail.core.settings.load import kept, load_settings, read_settings
from handrail.core.settings.sources import VARIABLES
from handrail.core.tools.browser_steps import parse_browser_check
from handrail.core.tools.skills import find_skills
from handrail.hands.custodian.plan import Invalid, read_plan
from handrail.hands.manifest import read_hand
from handrail.tui.cli.main import parse
from handrail.tui.screens.key_list import key_problem
from tests.core.jobs.package.samples import blocks, package, write_pack
from tests.support.builds import GREETS, RIGHT, SPEC, WRONG, builds, contract, judges
from tests.support.desk import writes
from tests.support.endpoint import call
from tests.support.git import init_repository, write
from tests.support.manual import PAGES, SHELLS, Command, Reader, examples

MODEL = "qwen3-coder:30b"
PLANNED = "A greeter with its own spec"
SIGN_UP = "def sign_up(email):\n{}    return email\n"
PROJECT = {
    "Makefile": (
        "test:\n\tpython3 -c 'import signup; assert signup.sign_up(\"\") is None'\n"
        "serve:\n\tpython3 -m http.server --bind 127.0.0.1 8000\n"
    ),
    "signup.py": SIGN_UP.format(""),
    "spec.md": f"# {PLANNED}\n\n{SPEC}",
}
FIX = {"signup.py": SIGN_UP.format("    if not email:\n        return None\n")}
CONTRACT = contract(**{"It starts": "sh greet.sh", "Fifteen prints FizzBuzz": GREETS})


def model(request):
    """Does well at once, but for FizzBuzz, which takes two rounds, and the date picker."""
    assert not (request.role == "planner" and PLANNED in request.text)
    slips = "A FizzBuzz command" in request.text and "<last_feedback>" not in request.text
    replies = {
        "doctor": [call("ping", word="hello")],
        "planner": [f"{SPEC}\n\nA FizzBuzz command" if slips else SPEC],
        "proposer": [CONTRACT],
        "builder": builds(WRONG if slips else RIGHT),
        "worker": [writes(FIX), "An empty email is now refused."],
        "packager": [call("write_files", content=blocks(package("python"))), "Done."],
        "reviewer": ["APPROVED"],
        "evaluator": judges(8),
    }.get(request.role, ['{"observations": ["As a Hand, I find nothing stuck."]}'])
    if "wants to see a plan" in request.system:
        return "Refuse it.\n\n### It is refused\n```check\nmake test\n```"
    if "date picker" in request.text:
        return call("run_bash", command="make vendor", network=True)
    return replies[min(request.turn, len(replies) - 1)]


def typed(page):
    found = (each for each in examples(page) if each.language in SHELLS and not each.excuse)
    return [command for each in found if not is_exports(each) for command in each.commands]


def is_exports(example):
    return example.language == "sh" and all(c.line.startswith("export ") for c in example.commands)


@pytest.fixture
def reader(handrail, endpoint, workspace, journal, tmp_path, monkeypatch):
    endpoint.models += [MODEL, "gpt-5"]
    endpoint.script(model)
    for name, value in (endpoint.env | {"HANDRAIL_MODEL": MODEL}).items():
        monkeypatch.setenv(name, value)
    handrail.env["HANDRAIL_MODEL"] = MODEL
    write_pack(init_repository(workspace.root, PROJECT) / "packs/tally")
    (tmp_path / "home").mkdir()
    return Reader(handrail, journal, tmp_path / "home")


@pytest.mark.parametrize("page", filter(typed, PAGES), ids=lambda page: page.name)
def test_a_page_can_be_typed_from_top_to_bottom(page, reader, workspace, journal):
    if page.name in ("agents.md", "settings.md"):  # They speak of a card that is there already.
        settings = kept(load_settings(workspace))
        journal.transact(commands.create, "ada", "task", "Fix it", settings, queue=True)
    if page.name == "settings.md":
        write(workspace.root, {"handrail.toml": 'project.checks = ["make test"]\n'})
    for command in typed(page):
        reader.type(command)


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("false", ""),
        ("false | true", ""),
        ("true  # exits with 3", ""),
        ("echo one", "two\n"),
        ("echo one; echo two", "o...\n"),
        ("echo t_0000000{1,2}", "t_3f2a9c1e t_3f2a9c1e\n"),
    ],
)
def test_an_example_that_is_wrong_is_noticed(line, shown, handrail, journal, tmp_path):
    with pytest.raises(AssertionError):
        Reader(handrail, journal, tmp_path).type(Command(line, shown))


def others():
    for each in examples(*PAGES):
        if each.language != "text" and (
            each.language not in SHELLS or each.excuse or is_exports(each)
        ):
            yield pytest.param(each, id=each.place)


@pytest.mark.parametrize("example", others())
def test_any_other_example_is_read_by_the_real_reader(example, workspace, monkeypatch):
    text = example.text
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.setenv("HANDRAIL_SKILLS_PATH", "")
    match example.language:
        case "sh" if example.excuse:
            for arguments in re.findall(r"(?m)\bhandrail ([^#&|\n]*)", text):
                assert parse(shlex.split(arguments)).run
        case "sh":
            script = f"{text}\nenv -0"
            listed = subprocess.check_output(["bash", "-ec", script], text=True).split("\0")
            names = re.findall(r"export (\w+)", text)
            for name, _, value in (each.partition("=") for each in listed):
                if name in names:
                    monkeypatch.setenv(name, value)
            assert_variables_apply(text, workspace)
        case "dotenv":
            write(workspace.root, {".env": text})
            assert_variables_apply(text, workspace)
        case "toml" if named := re.match(r"# (\S+/HAND\.toml)\n", text):
            write(workspace.root, {named[1]: text})
            assert read_hand(workspace.root / named[1]).warnings == ()
        case "toml":
            assert_settings_apply("handrail.toml", text, workspace)
        case "json" if "mcpServers" in text:
            assert_settings_apply(".mcp.json", text, workspace)
        case "json" if "exports" in text:
            write(workspace.root, {"pack/02-api-surface.json": text})
            names = [each["name"] for each in json.loads(text)["exports"]]
            assert [each.name for each in read_pack(workspace.root / "pack").exports] == names
        case "json" if "observations" in text:
            actions = read_plan(text).actions
            assert len(actions) == 3 and not any(isinstance(each, Invalid) for each in actions)
        case "markdown" if text.startswith("---"):
            write(workspace.root, {"skills/example/SKILL.md": text})
            catalog = find_skills(workspace, untrusted=True)
            [skill] = [each for each in catalog.skills if each.path.parent.name == "example"]
            assert f"name: {skill.name}\ndescription: {skill.description}\n" in text
        case "markdown":
            found = read_contract(text)
            assert [check.name for check in found.checks] == re.findall(r"### (.*)", text)
            assert bool(found.setup) == ("```setup" in text) and not found.unread
            assert all(parse_browser_check(c.script) for c in found.checks if c.kind == "browser")
        case "browser":
            assert len(parse_browser_check(text)) == len(text.splitlines())
        case "ini":
            program, *arguments = shlex.split(re.search(r"(?m)^ExecStart=(.*)", text)[1])
            assert Path(program).name == "handrail" and parse(arguments).forever
        case _:
            pytest.fail(f"Nothing runs or reads {example.place}. Teach this test how.")


def assert_variables_apply(text, workspace):
    settings = load_settings(workspace)
    for name, value in re.findall(r"(\w+)=(\S+)", text):
        found = settings
        for part in VARIABLES[name]:
            found = getattr(found, part)
        assert found == value


def assert_settings_apply(name, text, workspace):
    before = load_settings(workspace)
    write(workspace.root, {name: text})
    trust.grant(workspace, trust.subjects(workspace))
    reading = read_settings(workspace)
    assert reading.settings != before
    assert (reading.problem, reading.held_back) == ("", ())
    assert key_problem(tuple(reading.settings.screen.keys.items())) == ""
