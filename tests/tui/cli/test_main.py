import json
import subprocess
import sys
from argparse import _SubParsersAction
from pathlib import Path

import pytest

from handrail.core.board import commands
from handrail.core.journal.records import Question
from handrail.tui.cli import reading
from handrail.tui.cli.main import KNOWN, command_parser, parse


@pytest.mark.parametrize(
    "words",
    [
        "-C shop --json -v --wait --approvals never --headless rules revoke 1",
        "rules -C shop --json --verbose revoke --wait 1 --approvals=never --headless",
    ],
)
def test_the_flags_of_any_command_work_before_and_after_it(words):
    args = parse(words.split())
    assert (args.folder, args.approvals, args.rule) == ("shop", "never", 1)
    assert args.json and args.verbose and args.wait and args.headless


@pytest.mark.parametrize("name", KNOWN)
def test_every_command_has_its_help(name):
    parser = command_parser(name)
    usage = parser.format_usage()
    assert usage.startswith(f"usage: handrail {name}") and "--json" not in usage
    assert "--json" in parser.format_help()
    inner = [each.choices for each in parser._actions if isinstance(each, _SubParsersAction)]
    for each in [parser, *(action for actions in inner for action in actions.values())]:
        assert each.description
        assert [
            one.dest for one in each._actions if not one.help and one.choices not in inner
        ] == []


def test_help_is_a_command_too(capsys):
    for words, usage in [([], "[-C DIR]"), (["hands", "run"], "hands run [--dry-run] NAME")]:
        with pytest.raises(SystemExit, match="0"):
            parse(["help", *words])
        assert capsys.readouterr().out.startswith(f"usage: handrail {usage}")


@pytest.mark.parametrize(
    ("words", "name", "value"),
    [
        ("hands run digest --dry-run be brief", "request", ["be", "brief"]),
        ("hands set scout --schedule 08:30 pages=x", "values", ["pages=x"]),
        ("hands run digest", "request", []),
        ("cards --status Done", "status", ["done"]),
    ],
)
def test_words_may_follow_a_flag(words, name, value):
    assert getattr(parse(words.split()), name) == value


def test_a_named_file_is_looked_for_in_the_workspace_too(here, workspace, monkeypatch):
    (workspace.root / "spec.md").write_text("# A timer")
    monkeypatch.chdir(workspace.root.parent)
    ran = here("-C", "shop", "build", "--spec", "spec.md", "--queue", "--json", code=0)
    assert ran.json["title"] == "A timer"


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["bild", "x"], 'there is no command "bild". Did you mean build?'),
        (["status"], "Did you mean cards?"),
        (["fix the login"], "put `task` or `build` before it."),
        (
            ["task", "x", "--check", "npm", "test"],
            '"test" is left over. Put a value with spaces in',
        ),
        (["build", "x", "--check", "npm", "test"], '"test" is left over.'),
        (["hands", "run"], "required: NAME. See `handrail hands run --help`."),
        (["hands", "run", "x", "--dry"], "--dry. See `handrail hands run --help`."),
        (["package", "~nobody-at-all/pack"], "does not exist."),
        (["hands", "check", "~nobody-at-all/hand"], "~nobody-at-all/hand"),
        (["build"], "The prompt is empty."),
        (["build", "x", "--round", "2"], "unrecognized arguments: --round 2. See `handrail build"),
        (["build", "x", "--threshold", "11"], "Use a number from 0 to 10."),
        (["build", "x", "--stop-after", "plan"], "Use one of: spec, contract."),
        (["build", "--spec", "missing.md"], "missing.md: No such file"),
        (["task", "x", "--model", "bulder=m"], "Did you mean builder?"),
        (["task", "x", "--check", " "], "The --check command is empty."),
        (["task", "x", "--after", "t_0"], "There is no card t_0 here."),
        (["task", "x" * 200_001], "over the limit of 200,000 characters"),
        (["task", "x"], "No model is set for the worker."),
        (["show", "\x1b[2Jt"], "There is no card t here."),
        (["show", "\udcff"], "There is no card"),
        (["approve", "\udcff"], "There is no approval"),
        (["task", "x", "--priority", "9" * 30], "--priority runs from"),
        (["-C", "~nobody-at-all", "cards"], "is not a folder."),
        (["approve", "a_0"], "There is no approval a_0."),
        (["rules", "revoke", "3"], "There is no rule 3."),
        (["-C", "nowhere", "cards"], "is not a folder."),
    ],
)
def test_bad_usage_exits_2_with_one_message_and_leaves_no_card(here, journal, words, said):
    ran = here(*words, "--json")
    assert (ran.code, list(ran.json)) == (2, ["error"])
    assert said in ran.err
    assert journal.cards() == []


def test_a_fault_of_our_own_is_one_line_and_a_file(here, monkeypatch):
    monkeypatch.setattr(reading, "list_cards", lambda *_, **__: 1 / 0)
    ran = here("cards")
    assert (ran.code, ran.err.count("\n")) == (1, 1)
    details = Path(ran.err.partition("details are in ")[2].rstrip(".\n"))
    assert "ZeroDivisionError" in details.read_text()


def test_the_quick_commands_load_nothing_heavy(workspace, journal):
    card = journal.transact(commands.create, "ada", "task", "Do it", {}).id
    journal.transact(lambda tx: tx.ask(card, "key", Question("tool", "run_bash", "ls")))
    script = f"""
import json, sys
from handrail.tui.cli.main import main
assert main(["cards", "--json"]) == main(["approve", "{card}"]) == 0
print(json.dumps(sorted({{name.partition(".")[0] for name in sys.modules}})), file=sys.stderr)
"""
    ran = subprocess.run([sys.executable, "-c", script], cwd=workspace.root, capture_output=True)
    heavy = {"asyncio", "openai", "textual", "rich", "aiosqlite", "yaml", "dotenv", "tomlkit"}
    assert heavy & set(json.loads(ran.stderr)) == set()


def test_what_draws_the_first_screen_loads_neither_the_engine_nor_other_commands():
    script = """
import json, sys
from handrail.tui.cli.main import parse
parse([])
import handrail.tui.cli.screen, handrail.tui.app, handrail.tui.render.summary
print(json.dumps(sorted(sys.modules)))
"""
    loaded = json.loads(subprocess.check_output([sys.executable, "-c", script]))
    later = {"aiosqlite", "handrail.core.engine.job", "handrail.tui.cli.running"}
    assert later & set(loaded) == set()


def test_output_that_cannot_be_stored_is_an_error(handrail):
    with Path("/dev/full").open("w") as full:
        assert "No space left" in handrail("cards", "--json", stdout=full, code=2).err


def test_a_prompt_can_begin_with_a_dash():
    assert parse(["task", "--review", "--", "--json", "is broken"]).prompt == [
        "--json",
        "is broken",
    ]


def test_the_version_is_the_installed_one(handrail):
    assert handrail("--version", code=0).out.startswith("handrail 0.")
