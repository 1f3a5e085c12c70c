import json
import os
import shutil
import subprocess
from dataclasses import replace
from hashlib import sha256

import pytest

from handrail.core.board import commands
from handrail.core.engine.engine import Assembly
from handrail.core.jobs.package.job import KIND
from handrail.core.jobs.package.languages.python import PYTHON
from handrail.core.jobs.package.source import PackageFiles
from handrail.core.jobs.package.testing import run_tests
from handrail.core.journal.records import ENDED, Outcome
from handrail.core.settings.schema import McpServer, PackageSettings, ProjectSettings
from tests.core.jobs.package.samples import DOCUMENTS, PACKAGES, blocks, package, write_pack
from tests.support.endpoint import call, calls, hold, say
from tests.support.waiting import PATIENCE, wait_for

PROGRAMS = {"javascript": "node", "python": "python3", "rust": "cargo", "go": "go"}


def writing(files):
    return call("write_files", content=blocks(files))


@pytest.fixture
def start(workspace, journal, endpoint, start_engine):
    def started(replies, language="javascript", documents=DOCUMENTS, **settings):
        write_pack(workspace.root / "pack", documents)
        endpoint.script(replies)
        params = {"spec": "pack", "language": language, "license": "MIT", "holder": ""}
        params["output"] = "out"
        card = journal.transact(commands.create, "tester", "package", "tally", {}, params=params)
        chosen = endpoint.settings(**settings)
        started.assembly = Assembly(lambda kept: chosen, {"package": lambda: KIND})
        started.engine = start_engine(started.assembly)
        return card.id

    return started


@pytest.fixture
def build(start, journal):
    return lambda *args, **options: ended(journal, start(*args, **options))


def ended(journal, card):
    wait_for(lambda: journal.card(card).status in ENDED or journal.card(card).note)
    return journal.card(card)


@pytest.mark.parametrize("language", PACKAGES)
def test_a_package_with_one_method_missing_fails_until_it_is_written(
    build, journal, endpoint, language
):
    replies = [writing(package(language, whole=False)), "Done.", writing(package(language)), "Now."]
    card = build(replies, language)

    after_writing, sent_back, after_mending = (each.last for each in endpoint.requests[1:])
    assert "5/6 exports" in after_writing
    assert "Tally.totalCount (method" in sent_back
    assert "Complete: 6/6" in after_mending
    assert [each.passed for each in journal.rounds(card.id)] == [False, True]
    assert card.outcome is Outcome.PASSED
    assert list(journal.usage_by_round(card.id)) == [(1, "packager"), (2, "packager")]
    assert (card.progress["done"], card.progress["total"]) == (6, 6)
    if shutil.which(PROGRAMS.get(language, "tsx")):
        assert "The tests pass." in card.summary


def test_a_method_that_is_never_written_fails_the_card_at_the_limit(build, endpoint):
    replies = [writing(package("javascript", whole=False)), *["It is all there."] * 9]
    card = build(replies)
    assert card.outcome is Outcome.FAILED
    assert "Tally.totalCount" in card.summary
    assert "reached its limit of steps" in card.summary
    assert len(endpoint.requests) == 10


def test_a_run_that_writes_nothing_fails(build, journal):
    card = build(["All done!"] * 2, package=PackageSettings(iterations=2))
    assert card.outcome is Outcome.FAILED
    assert "No file was written." in card.summary
    assert journal.state(card.id, "result")["files"] == []


def test_the_token_budget_ends_the_card_without_asking(build, endpoint):
    card = build([say("Soon.", input_tokens=600)], package=PackageSettings(tokens=500))
    assert (card.outcome, len(endpoint.requests)) == (Outcome.FAILED, 1)
    assert "reached its limit of tokens" in card.summary


@pytest.mark.parametrize("language", PROGRAMS)
def test_a_failing_test_goes_back_to_the_agent_and_fails_the_card(build, endpoint, language):
    if not shutil.which(PROGRAMS[language]):
        pytest.skip(f"needs {PROGRAMS[language]}")
    wrong = {
        path: text.replace("count * 2", "count * 3") for path, text in package(language).items()
    }
    card = build([writing(wrong), "Done.", "Done."], language, package=PackageSettings(3))
    assert "The tests fail" in endpoint.requests[-1].last
    assert "doubles" in endpoint.requests[-1].last.lower()
    assert card.outcome is Outcome.FAILED
    assert sorted(p.name for p in card.workdir.rglob("*") if p.is_file()) == sorted(
        ["LICENSE", *(path.rpartition("/")[2] for path in wrong)]
    )


@pytest.mark.parametrize(("language", "rest"), [("javascript", "// Later.\n"), ("python", "\n")])
def test_emptying_a_failing_test_does_not_pass(build, language, rest):
    wrong = {path: text.replace("* 2", "* 3") for path, text in package(language).items()}
    emptied = {path: rest for path in wrong if path.startswith("test")}
    replies = [writing(wrong), "Done.", writing(emptied), "Done."]
    card = build(replies, language, package=PackageSettings(4))
    assert card.outcome is Outcome.FAILED
    assert "now none runs" in card.summary


def test_an_agent_that_wrote_no_tests_is_sent_back_once_and_the_card_says_so(build, endpoint):
    files = {path: text for path, text in package("javascript").items() if "test" not in path}
    card = build([writing(files), "Done.", "I will write none."])
    assert "Write one for each scenario" in endpoint.requests[-1].last
    assert card.outcome is Outcome.PASSED
    assert "No test ran" in card.summary


def test_a_test_that_hangs_is_stopped_and_fails(build):
    files = package("javascript") | {"test/tally.test.js": "setInterval(() => {}, 1000);\n"}
    limits = {"package": PackageSettings(1), "project": ProjectSettings(check_timeout=0.5)}
    card = build([writing(files)], **limits)
    assert card.outcome is Outcome.FAILED
    assert "stopped after 0.5 s" in card.summary


def test_without_the_toolchain_the_card_says_so(build, journal, monkeypatch, tmp_path):
    (tmp_path / "bin").mkdir()
    for name in ("bash", "bwrap", "git"):
        if found := shutil.which(name):
            (tmp_path / "bin" / name).symlink_to(found)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    card = build([writing(package("go")), "Done."], "go")
    assert card.outcome is Outcome.PASSED
    assert "The tests were not run: this machine has no go." in card.summary
    assert journal.state(card.id, "result")["audit"]["checks"]["tests"] is None


def test_the_room_is_clean(build, workspace, endpoint):
    (workspace.root / "AGENTS.md").write_text("house-rule-marker")
    (workspace.root / "original.js").write_text("original-source-marker")
    (workspace.root / "skills/copy").mkdir(parents=True)
    skill = "---\nname: copy\ndescription: skill-marker\n---\nCopy."
    (workspace.root / "skills/copy/SKILL.md").write_text(skill)
    looking = f"""
        const test = require('node:test'), assert = require('node:assert');
        test('no workspace', () => assert(!require('fs').existsSync({str(workspace.root)!r})));
        test('no way out', () => assert.rejects(fetch('{endpoint.url}/models')));
    """
    replies = [
        calls(
            call("read_file", path="../../original.js"),
            call("read_file", path=str(workspace.root / "original.js")),
            call("search_files", pattern="marker", path="../.."),
        ),
        writing(package("javascript") | {"test/room.test.js": looking + "\n"}),
        "Done.",
    ]
    card = build(replies, mcp={"outside": McpServer(command="false")})
    assert "The tests pass." in card.summary
    assert "-marker" not in endpoint.requests[-1].text
    assert "Adds up counts" in endpoint.requests[0].text
    assert set(endpoint.requests[0].tools) == {
        *("write_files", "check_completeness", "check_imports"),
        *("read_file", "edit_file", "list_files", "search_files"),
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (blocks({"a.js": "1\n", "../b.js": "2\n"}), "../b.js is outside"),
        (blocks({"a.js": "1\n", "a.js/b.js": "2\n"}), "clashes"),
        (blocks({"a.js": "1\n", "./LICENSE/x": "2\n"}), "LICENSE is a file"),
        (blocks({"a.js": "1\n"}) + "===FILE: b.js===\n2", "b.js is unterminated"),
    ],
)
def test_a_bad_write_is_refused_whole(build, workspace, endpoint, content, message):
    build([call("write_files", content=content), "Oh."], package=PackageSettings(2))
    assert message in endpoint.requests[-1].last
    assert [path.name for path in (workspace.root / "out").rglob("*")] == ["tally"]


def test_an_edit_and_each_check_report_on_the_files_as_they_are(build, endpoint):
    edit = call("edit_file", path="lib/index.js", old="./tally", new="./taly")
    replies = [writing(package("javascript")), edit, call("check_imports")]
    build([*replies, call("check_completeness"), "Oh."], package=PackageSettings(5))
    edited, imports, completeness = (each.last for each in endpoint.requests[2:])
    assert "lib/index.js:1: no file for './taly'" in edited
    assert "no file for './taly'" in imports
    assert "Incomplete: 2/6" in completeness


def test_the_audit_record_holds_the_hashes_of_what_went_in_and_came_out(build, journal, workspace):
    files = package("javascript") | {".cache/junk": "x\n", ".npmignore": "test\n", "LICENSE": "?\n"}
    card = build([writing(files), "Done."])
    result = journal.state(card.id, "result")
    assert result["files"] == sorted(set(files) - {".cache/junk"})
    assert (card.workdir / "LICENSE").read_text().startswith("MIT License")
    record = json.loads((card.folder / "audit.json").read_text())
    assert record == result["audit"]
    manifest = json.loads((workspace.root / "pack/manifest.json").read_text())
    promised = [each["content_hash"] for each in manifest["documents"]]
    assert list(record["input"]["documents"].values()) == promised
    sums = subprocess.check_output(["sha256sum", *result["files"]], cwd=card.workdir)
    assert record["output"]["sha256"] == sha256(sums).hexdigest()
    assert (record["models"], record["ended"], record["iterations"]) == (["scripted"], "replied", 2)


def test_what_the_window_has_no_room_for_is_read_on_request(build, endpoint):
    endpoint.window = 8_192
    documents = DOCUMENTS | {"04-edge-cases": {"doubleCount": ["padding " * 9_000, "the-end"]}}
    replies = [call("read_spec", document="04-edge-cases", offset=71_000), "Hm."]
    build(replies, documents=documents, package=PackageSettings(2))
    assert "read_spec: 04-edge-cases" in endpoint.requests[0].text
    assert "the-end" in endpoint.requests[1].last
    assert not endpoint.overflows


def test_under_the_ask_policy_writes_and_tests_wait_for_the_person(start, journal, workspace):
    card = start([writing(package("javascript")), "Done."], approvals="ask")
    [writing_asked] = wait_for(journal.open_approvals)
    assert "+function doubleCount" in writing_asked.question.preview
    assert not any((workspace.root / "out/tally").iterdir())
    journal.transact(commands.approve, "tester", writing_asked.id)
    [tests_asked] = wait_for(journal.open_approvals)
    journal.transact(commands.reject, "tester", tests_asked.id)
    wait_for(lambda: journal.card(card).status in ENDED)
    assert "you rejected their command" in journal.card(card).summary


def test_rejecting_the_tests_after_they_have_failed_does_not_pass(start, journal):
    right = package("javascript")
    wrong = {path: text.replace("* 2", "* 3") for path, text in right.items()}
    card = start(
        [writing(wrong), "Done.", writing(right)], approvals="ask", package=PackageSettings(3)
    )
    for answer in (*[commands.approve] * 3, commands.reject):
        [asked] = wait_for(journal.open_approvals)
        journal.transact(answer, "tester", asked.id)
    wait_for(lambda: journal.card(card).status in ENDED)
    assert journal.card(card).outcome is Outcome.FAILED
    assert "you rejected their command" in journal.card(card).summary


def test_a_retry_goes_on_from_whatever_files_are_there(build, journal, endpoint):
    replies = [writing(package("javascript", whole=False)), writing(package("javascript"))]
    card = build(replies, package=PackageSettings(1))
    assert card.outcome is Outcome.FAILED
    (card.workdir / "LICENSE").unlink()
    (card.workdir / "LICENSE").mkdir()
    journal.transact(commands.retry, "tester", card.id)
    assert ended(journal, card.id).outcome is Outcome.PASSED
    assert "Tally.totalCount (method" in endpoint.requests[-1].text
    assert (card.workdir / "LICENSE.txt").read_text().startswith("MIT License")


def test_a_card_resumes_after_its_engine_stops_and_asks_nothing_twice(
    start, start_engine, journal, endpoint
):
    held = hold("Done.")
    card = start([writing(package("javascript")), held, "Done."])
    assert held.reached.wait(PATIENCE)
    start.engine.stop()
    start.engine.join()
    start_engine(start.assembly)
    wait_for(lambda: journal.card(card).status in ENDED)
    assert journal.card(card).outcome is Outcome.PASSED
    assert [request.turn for request in endpoint.requests] == [0, 1, 1]


@pytest.mark.parametrize(("factor", "passed"), [("2", True), ("3", False)])
async def test_python_is_tested_with_unittest_where_there_is_no_pytest(open_job, factor, passed):
    files = {
        p: text.replace("* 2", f"* {factor}").encode() for p, text in package("python").items()
    }
    async with open_job() as job:
        language = replace(PYTHON, runners=PYTHON.runners[1:])
        result = await run_tests(job, language, PackageFiles("tally", files))
    assert (result.passed, result.skipped) == (passed, False)


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("tests/test_more.py", "def test_more(): assert 0, 'noticed'"),
        ("test/unit/test_more.py", "class TestMore:\n def test_it(self): assert 0, 'noticed'"),
        ("tally/more_test.py", "from . import core\ndef test_more(): assert 0, 'noticed'"),
    ],
)
async def test_without_pytest_a_test_in_its_style_is_not_passed_over(open_job, path, code):
    files = {p: text.encode() for p, text in (package("python") | {path: code}).items()}
    async with open_job() as job:
        language = replace(PYTHON, runners=PYTHON.runners[1:])
        result = await run_tests(job, language, PackageFiles("tally", files))
    assert not result.passed
    assert "AssertionError: noticed" in result.output


def test_a_folder_that_filled_up_meanwhile_is_left_alone(build, workspace):
    (workspace.root / "out/tally").mkdir(parents=True)
    (workspace.root / "out/tally/index.js").write_text("mine")
    card = build([])
    assert card.outcome is Outcome.FAILED
    assert "is not empty" in card.summary


@pytest.mark.slow
@pytest.mark.parametrize("toolchain", ["tsx@4", "node@22"])
def test_typescript_is_tested_where_it_can_run(build, endpoint, tmp_path, monkeypatch, toolchain):
    prefix = tmp_path / "tools"
    subprocess.run(["npm", "install", "--global", "--prefix", prefix, toolchain], check=True)
    monkeypatch.setenv("PATH", f"{prefix / 'bin'}:{os.environ['PATH']}")
    right = package("typescript")
    wrong = {path: text.replace("count * 2", "count * 3") for path, text in right.items()}
    card = build([writing(wrong), "Done.", writing(right), "Now."], "typescript")
    assert "The tests fail" in endpoint.requests[2].last
    assert "The tests pass." in card.summary
