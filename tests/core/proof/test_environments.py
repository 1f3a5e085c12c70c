"""A project's environment: what is asked, what is kept, and that keeping changes no verdict."""

import json
import os
import subprocess
import sys
import threading
from contextlib import suppress

import pytest

from handrail.core.proof.ecosystems.catalog import discover
from handrail.core.proof.ecosystems.project import Project
from handrail.core.proof.environments.store import Store
from tests.core.proof.test_ecosystems import shared_installs
from tests.support.endpoint import call
from tests.support.git import commit, git, init_repository, write
from tests.support.network import HOST, https_front, make_certificate, proxy
from tests.support.projects import (
    FLAT,
    GO,
    NODE,
    NODE_CODE,
    PACKAGE,
    SAMPLES,
    manifest,
    writes,
)
from tests.support.registry import Registry
from tests.support.waiting import PATIENCE, wait_for

NPM, PIP = SAMPLES["npm"], SAMPLES["pip"]
MAKE = SAMPLES["make"]
GIVES_UP = ["Done."] * 4


def asked(journal):
    [approval] = journal.open_approvals()
    return approval


def say_yes(handrail, journal, *more):
    return handrail("approve", asked(journal).id, *more, "--wait", "--json").json


def first_task(handrail, journal, *flags):
    handrail("task", "Mend add", *flags or ["--tests"], code=3)
    return say_yes(handrail, journal)


def said_to(endpoint):
    return json.dumps(endpoint.requests[-1].body)


def settings(handrail, text):
    write(handrail.workspace.root, {"handrail.toml": text})
    handrail("trust", code=0)


@pytest.mark.parametrize(
    ("files", "install", "tests"),
    [
        (
            PACKAGE | {"uv.lock": ""},
            "python3 -m venv .venv && .venv/bin/pip install -e . ",
            [".venv/bin/python -m pytest"],
        ),
        (NODE | {"pnpm-lock.yaml": ""}, "np", ["np"]),
        (
            {f"web/{name}": text for name, text in NODE.items()} | GO,
            "go mod download && (cd web && npm install",
            ["go test", "(cd web && npm test)"],
        ),
        ({"package.json": manifest(test='echo "Error: no test specified" && exit 1')}, "", []),
        ({"package.json": "{", "README.md": ""}, "", []),
    ],
)
def test_only_what_can_run_here_is_offered(files, install, tests, tmp_path, monkeypatch):
    write(tmp_path, files | {f"bin/{name}": "" for name in ("python3", "npm", "npx", "node", "go")})
    for program in (tmp_path / "bin").iterdir():
        program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    found = discover(Project.at_a_glance(tmp_path))
    assert found.install.startswith(install)
    assert [got[: len(want)] for got, want in zip(found.tests, tests, strict=True)] == tests


def test_a_check_that_lacks_packages_gets_the_offer_and_another_asks_nothing(
    handrail, registry, endpoint, journal
):
    NPM.make(handrail, registry)
    endpoint.script([NPM.adding(), "Done."])
    handrail("task", "Mend add", "--check", "grep -q 'a + b' index.js", code=0)
    endpoint.script([NPM.adding(), "Done."])
    handrail("task", "Mend add", "--check", "node --test", code=3)
    assert "Cannot find module 'ruler'" in asked(journal).question.description
    assert say_yes(handrail, journal)["outcome"] == "passed"


def test_an_edit_of_the_offer_holds_for_later_cards(handrail, registry, endpoint, journal):
    NPM.make(handrail, registry)
    endpoint.script([NPM.adding(), "Done."] * 2)
    handrail("task", "Mend add", "--tests", code=3)
    say_yes(handrail, journal, "--edit", "install: npm install\ntest: node --test calc.test.js")
    later = handrail("task", "Mend it too", "--tests", "--json", code=0).json
    assert journal.card(later["id"]).params["checks"] == ["node --test calc.test.js"]
    assert shared_installs(journal) == ["npm install"]


@pytest.mark.parametrize("sandbox", ["on", "off"])
def test_a_check_never_tests_the_persons_editable_install(sandbox, handrail, registry, endpoint):
    root = PIP.make(handrail, registry)
    commit(root, {PIP.code: PIP.files[PIP.code].replace("a - b", "a + b")})
    pip = f"{sys.executable} -m pip --python .venv/bin/python"
    install = f"python3 -m venv --without-pip .venv && {pip} install -q -e . pytest"
    subprocess.run(install, shell=True, cwd=root, env=handrail.environment(), check=True)
    handrail.env["VIRTUAL_ENV"] = root / ".venv"
    handrail.env["PATH"] = f"{root}/.venv/bin:{handrail.env['PATH']}"
    settings(handrail, f'approvals = "never"\n[sandbox]\nenabled = {json.dumps(sandbox == "on")}\n')
    for check in ("pytest -q", "python -c 'import calc; exit(calc.add(2, 3) - 5)'"):
        endpoint.script([PIP.adding("a * b"), *GIVES_UP])
        card = handrail("task", "Tidy", "--check", check, "--json", code=1).json
        assert "1 regression" in card["summary"]


@pytest.mark.parametrize("sandbox", ["on", "off"])
def test_a_check_never_tests_a_copy_that_is_installed_elsewhere(
    sandbox, handrail, endpoint, tmp_path
):
    files = {"src/calc.py": "def add(a, b):\n    return a + b\n"}
    init_repository(handrail.workspace.root, files)
    subprocess.run(["python3", "-m", "venv", "--without-pip", tmp_path / "system"], check=True)
    [packages] = tmp_path.glob("system/lib/*/site-packages")
    write(packages, {"calc.py": files["src/calc.py"], "only_there.py": ""})
    handrail.env["PATH"] = f"{tmp_path}/system/bin:{os.environ['PATH']}"
    settings(handrail, f'approvals = "never"\n[sandbox]\nenabled = {json.dumps(sandbox == "on")}\n')
    endpoint.script([writes({"src/calc.py": "add = pow"}), *GIVES_UP])
    check = "python -c 'import calc, only_there; exit(calc.add(2, 3) - 5)'"
    card = handrail("task", "Tidy", "--check", check, "--json", code=1).json
    assert "1 regression" in card["summary"]


def test_a_missing_runner_is_found_before_a_model_and_an_edit_is_tried_at_once(
    handrail, registry, endpoint, journal
):
    MAKE.make(handrail, registry)
    endpoint.script([MAKE.adding(), "Done."])
    working = handrail.start("task", "Mend add", "--check", "nosetests", "--wait")
    question = wait_for(journal.open_approvals)[0]
    assert "nosetests: command not found" in question.question.description
    assert not endpoint.requests
    handrail("edit", question.card, "--check", "make test", code=0)
    handrail.finish(working, code=0)
    assert "<red_before_you_began>\\n- make test\\n  - test_calc" in said_to(endpoint)


@pytest.mark.parametrize("meanwhile", ["waiting", "failed"])
def test_a_mended_set_up_reaches_the_card(meanwhile, handrail, registry, endpoint, journal):
    NPM.make(handrail, registry)
    settings(handrail, '[project]\nsetup = "cp nothing.txt here"\nchecks = ["npm test"]\n')
    endpoint.script([NPM.adding(), "Done."])
    card = handrail("task", "Mend add", "--json", code=3).json["id"]
    assert "nothing.txt" in asked(journal).question.description.split("\n")[0]
    if meanwhile == "failed":
        handrail("reject", card, "--wait", code=1)
    settings(handrail, '[project]\nsetup = "npm ci"\nchecks = ["npm test"]\n')
    if meanwhile == "failed":
        handrail("retry", card, code=0)
    handrail("run", code=3)
    assert asked(journal).question.description == "npm ci"
    assert say_yes(handrail, journal)["outcome"] == "passed"


def test_a_worker_is_told_of_an_edited_check(handrail, registry, endpoint, journal):
    MAKE.make(handrail, registry)

    def edit(request):
        handrail(
            "edit",
            handrail("cards", "--json").json[0]["id"],
            "--check",
            "python3 -m unittest -v",
            code=0,
        )
        return MAKE.adding()

    endpoint.script([edit, "Done.", "Done."])
    handrail("task", "Mend add", "--check", "make test", code=0)
    assert "python3 -m unittest -v" in said_to(endpoint)


@pytest.fixture
def elsewhere():
    """A second server of the test's own, which no setting names."""
    with Registry() as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def test_the_agent_installs_from_the_registry_and_from_nowhere_else(
    handrail, registry, elsewhere, endpoint, journal
):
    root = NPM.make(handrail, registry)
    code = NODE_CODE.replace("(a - b) * unit", '(a + b) * require("chalk").unit / 2')
    endpoint.script(
        [
            call("run_bash", command='node -p \'"unit " + require("ruler").unit\''),
            call("run_bash", command=f"npm view --registry {elsewhere.url}/npm ruler"),
            call("run_bash", command=f"npm view --registry https://{HOST} ruler"),
            call("run_bash", command="npm install chalk"),
            writes({"index.js": code}),
            "Done.",
        ]
    )
    card = first_task(handrail, journal)
    assert card["outcome"] == "passed"
    assert "unit 1" in said_to(endpoint)
    assert f"refused {HOST}" in said_to(endpoint)
    assert not elsewhere.asked
    handrail("merge", card["id"], code=0)
    assert "chalk" in (root / "package-lock.json").read_text()


def test_a_dependency_that_is_only_written_in_the_manifest_is_installed(
    handrail, registry, endpoint, journal
):
    NPM.make(handrail, registry)
    code = NODE_CODE.replace("(a - b) * unit", '(a + b) * require("chalk").unit / 2')
    changes = {"index.js": code, "package.json": manifest(needs=["ruler", "chalk"])}
    endpoint.script([writes(changes), "Done."])
    assert first_task(handrail, journal)["outcome"] == "passed"


def test_a_blocked_download_is_named_and_once_allowed_goes_by_the_persons_proxy_and_certificate(
    handrail, registry, endpoint, journal, tmp_path
):
    MAKE.make(handrail, registry)
    endpoint.script([MAKE.adding(), "Done."])
    certificate = make_certificate(tmp_path)
    with https_front(certificate, registry.server_port) as port, proxy() as (url, methods):
        handrail.env |= {"https_proxy": url, "SSL_CERT_FILE": certificate}
        page = f"https://{HOST}:{port}/npm/ruler"
        fetch = f"python3 -c 'import urllib.request as r; r.urlopen(\"{page}\")'"
        handrail("task", "Mend add", "--check", f"{fetch} && make test", code=3)
        assert f"the sandbox refused {HOST}:{port}" in asked(journal).question.description
        assert not methods
        assert "is no host" in handrail("rules", "allow", "two words", code=2).err
        handrail("rules", "allow", page, code=0)
        handrail("run", code=0)
    assert set(methods) == {"CONNECT"}


def meeting(registry):
    url = f"{registry.url}/npm/ruler"
    return f"no_proxy= python3 -c 'import urllib.request as r; r.urlopen(\"{url}\")'"


def test_checks_run_side_by_side_and_none_sees_what_another_left(handrail, registry, endpoint):
    MAKE.make(handrail, registry)
    together = threading.Barrier(2, timeout=PATIENCE)
    registry.before_answer = lambda path: together.wait()
    handrail("rules", "allow", registry.url, code=0)
    leave = "test ! -e build && test ! -e ~/left && touch build ~/left"
    checks = [part for n in "12" for part in ("--check", f"{leave} && {meeting(registry)} # {n}")]
    endpoint.script([MAKE.adding(), "Done."])
    handrail("task", "Mend add", *checks, code=0)
    assert not together.broken


@pytest.mark.parametrize(
    "setting",
    ["project.parallel_checks = 1", "sandbox.ports = [$PORT]", 'sandbox.write = ["$FOLDER"]'],
)
def test_checks_take_turns_where_they_share_something_or_are_told_to(
    setting, handrail, registry, endpoint, tmp_path
):
    MAKE.make(handrail, registry)
    together = threading.Barrier(2, timeout=2)  # The first check holds the door for the second.

    def wait(path):
        with suppress(threading.BrokenBarrierError):
            together.wait()

    registry.before_answer = wait
    write(tmp_path, {"shared/file": ""})
    port = registry.url.rpartition(":")[2]
    settings(handrail, setting.replace("$PORT", port).replace("$FOLDER", f"{tmp_path}/shared"))
    handrail("rules", "allow", registry.url, code=0)
    checks = [part for n in "12" for part in ("--check", f"{meeting(registry)} # {n}")]
    endpoint.script([MAKE.adding(), "Done."])
    handrail("task", "Mend add", *checks, code=0)
    assert together.broken


@pytest.mark.parametrize(
    "setup", ["npm ci && mkdir -p build && cp index.js build/", "npm ci"], ids=["copy", "script"]
)
def test_a_set_up_that_copies_the_source_runs_for_each_commit(
    setup, handrail, registry, endpoint, journal
):
    root = NPM.make(handrail, registry)
    copying = {"postinstall": "mkdir -p build && cp index.js build/"} if setup == "npm ci" else {}
    changes = {
        "package.json": manifest(test="", scripts={"test": "node --test"} | copying),
        "calc.test.js": NODE["calc.test.js"].replace("./index", "./build/index"),
    }
    commit(root, changes)
    settings(handrail, f'approvals = "never"\n[project]\nsetup = "{setup}"\nchecks = ["npm test"]')
    endpoint.script([NPM.adding(), "Done."])
    handrail("merge", handrail("task", "Mend add", "--json", code=0).json["id"], code=0)
    endpoint.script([NPM.adding("a * b"), *GIVES_UP])
    handrail("task", "Tidy", code=1)


def test_what_an_agent_does_to_node_modules_reaches_no_check_and_no_later_card(
    handrail, registry, endpoint, journal
):
    NPM.make(handrail, registry)
    bend = "echo 'exports.unit = -5' > node_modules/ruler/index.js; date > notes"
    endpoint.script([call("run_bash", command=bend), *GIVES_UP])
    handrail("task", "Mend add", "--check", "node --test --test-name-pattern add", code=3)
    handrail("approve", asked(journal).id, "--wait", code=1)
    endpoint.script(
        [call("run_bash", command="cat node_modules/ruler/*.js"), NPM.adding(), "Done."]
    )
    handrail("task", "Mend add", "--check", "node --test", code=0)
    assert "exports.unit = 1" in said_to(endpoint)
    assert len(shared_installs(journal)) == 1


def test_an_install_that_is_killed_is_not_taken_for_whole(handrail, registry, endpoint, journal):
    NPM.make(handrail, registry)
    endpoint.script([NPM.adding(), "Done."])
    handrail("task", "Mend add", "--tests", code=3)
    reached, killed = threading.Event(), threading.Event()
    registry.before_answer = lambda p: p.endswith(".tgz") and (reached.set(), killed.wait(PATIENCE))
    working = handrail.start("approve", asked(journal).id, "--wait")
    assert reached.wait(PATIENCE)
    working.kill()
    working.wait()
    killed.set()
    handrail("run", code=0)
    assert [each.suffix for each in Store(handrail.workspace).folder.iterdir()] == ["", ""]


def test_an_install_that_fills_the_disk_says_so_and_keeps_nothing(
    handrail, registry, endpoint, journal
):
    root = init_repository(handrail.workspace.root, NODE | {".gitignore": "node_modules\n"})
    # As some do, it reports the error and still ends well.
    filling = "test -e /dev/full && cp index.js /dev/full; true"
    registry.add_npm("ruler", {"index.js": "exports.unit = 1"}, scripts={"install": filling})
    commit(root, {".npmrc": "foreground-scripts=true\n"})
    handrail("task", "Mend add", "--tests", code=3)
    handrail("approve", asked(journal).id, code=0)
    handrail("run", code=3)
    assert "No space left" in asked(journal).question.description
    store = Store(handrail.workspace)
    assert not [each for each in store.folder.iterdir() if store.find(each.name)]
    assert not endpoint.requests


def test_kept_installs_have_a_limit_and_prune_frees_them(handrail, registry, endpoint, journal):
    registry.add_npm("ruler", {"index.js": "exports.unit = 1;" + " " * 700_000})
    root, store = NPM.make(handrail, registry), Store(handrail.workspace)

    def kept():
        return [each.name for each in store.folder.iterdir() if store.find(each.name)]

    settings(handrail, "[project]\nkeep_gigabytes = 0.001\n")
    endpoint.script([NPM.adding(), "Done."] * 2)
    first_task(handrail, journal)
    [first] = kept()
    commit(root, {"package.json": manifest(needs=["ruler", "chalk"])})
    handrail("task", "Mend add", "--tests", code=0)
    assert len(kept()) == 1
    assert first not in kept()
    assert "Would free" in handrail("prune", "--dry-run", code=0).out
    assert "of kept installs" in handrail("prune", code=0).out
    assert not kept()


def test_init_tries_what_it_finds_and_saves_it(handrail, registry, endpoint, journal):
    root = NPM.make(handrail, registry)
    settings(handrail, "# Ours.\n")
    refused = handrail("init", "--test", "nosetests", code=1).out
    assert "nosetests: command not found" in refused
    assert (root / "handrail.toml").read_text() == "# Ours.\n"
    said = handrail("init", code=0).out
    assert "They fail today" in said
    assert (root / "handrail.toml").read_text().split() == [
        *("#", "Ours.", "[project]", "setup", "=", '"npm', 'ci"', "checks", "=", '["npm', 'test"]')
    ]
    endpoint.script([NPM.adding(), "Done."])
    handrail("task", "Mend add", code=0)
    assert len(shared_installs(journal)) == 1


def test_init_asks_on_a_terminal_and_takes_an_edit(handrail, registry):
    root = MAKE.make(handrail, registry)
    terminal = handrail.terminal("init")
    terminal.shows("test: make test", "[Y/n/edit]")
    terminal.type("e\r")
    wait_for(lambda: terminal.text.count("test: make test") == 2)
    terminal.type(" -s\r")
    terminal.shows("install:")
    terminal.type("\r")
    assert terminal.wait() == 0
    assert "make test -s" in (root / "handrail.toml").read_text()


def test_a_project_with_no_tests_is_told_what_to_do(handrail, endpoint):
    init_repository(handrail.workspace.root, {"README.md": "Hello\n"})
    assert "No tests were found" in handrail("init", code=2).err
    assert "--check" in handrail("task", "Greet", "--tests", code=1).out
    assert not endpoint.requests


def test_tests_that_never_end_on_the_base_are_no_fault_of_the_worker(handrail, endpoint, journal):
    init_repository(handrail.workspace.root, {"Makefile": "test:\n\tsleep 1000\n"})
    settings(handrail, "[project]\ncheck_timeout = 1\n")
    handrail("task", "Greet", "--tests", code=3)
    assert "project.check_timeout" in asked(journal).question.description
    assert not endpoint.requests


def test_the_board_takes_a_prompt_and_one_yes_and_shows_the_install(handrail, registry, endpoint):
    root = NPM.make(handrail, registry)
    endpoint.script({"worker": [NPM.adding(), "Done."], "reviewer": ["APPROVED"]})
    seen = threading.Event()
    registry.before_answer = lambda path: path.endswith(".tgz") and seen.wait(PATIENCE)
    board = handrail.terminal()
    board.shows("n new")
    board.press("n")
    board.shows("npm test")
    board.type("Mend add\r")
    board.shows("install: npm ci", "test: npm test", "wants to install")
    board.press("a")
    board.shows("y approve")
    board.press("y")
    board.shows("● installing 0:0", "installing: npm ci")
    seen.set()
    board.shows("✓ proven")
    board.press("m")
    board.shows("Squash")
    board.press("m")
    wait_for(lambda: "a + b" in git(root, "show", "main:index.js"))


def test_the_board_runs_init_and_allows_a_refused_host(handrail, registry, endpoint):
    root = init_repository(handrail.workspace.root, FLAT | {"calc.py": MAKE.files["calc.py"]})
    reach = call("run_bash", command=f"python3 -m pip download -i https://{HOST}/simple ruler")
    endpoint.script([reach, "It is blocked."])
    handrail("task", "Fetch", "--check", "true")
    board = handrail.terminal()
    board.shows("U allow host")
    board.press("U")
    board.shows(HOST, "for every card")
    board.press("down", "enter")
    wait_for(lambda: HOST in handrail("rules").out)
    board.press("I")
    board.shows("Install and test", "python3 -m unittest")
    board.press("enter", "enter")
    wait_for((root / "handrail.toml").exists)


@pytest.mark.parametrize(("expected", "doubts"), [("5", []), ("6", ["tests_changed"])])
def test_old_tests_are_given_a_package_that_the_card_dropped(
    expected, doubts, handrail, registry, endpoint, journal
):
    sample = SAMPLES["requirements"]
    root, tests = sample.make(handrail, registry), sample.files["test_calc.py"]
    commit(root, {"requirements.txt": "ruler\nchalk\n", "test_calc.py": f"import chalk\n{tests}"})
    code = sample.files["calc.py"].replace("a - b", "a + b" if expected == "5" else "a * b or a")
    change = {"requirements.txt": "ruler\n", "calc.py": code}
    endpoint.script([writes(change | {"test_calc.py": tests.replace("5", expected)}), *GIVES_UP])
    card = handrail("task", "Drop chalk", "--tests", "--approvals", "never", "--json").json
    assert [each["kind"] for each in card["doubts"]] == doubts
