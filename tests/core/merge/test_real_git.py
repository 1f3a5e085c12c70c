"""Merges in repositories as people have them, and merges that are cut off."""

import json
import os
import random
import signal
import subprocess
import time
from contextlib import suppress

import psutil
import pytest

from handrail.core.git import files
from handrail.core.git.card_diff import card_diff
from tests.support.endpoint import call, calls
from tests.support.git import commit, git, init_repository, script, write
from tests.support.registry import TOOLS
from tests.support.waiting import wait_for


def worked(handrail, endpoint, files, *flags):
    made = [call("write_file", path=path, content=text) for path, text in files.items()]
    endpoint.script([calls(*made), "Done."])
    return handrail("task", "Change it", *flags, "--json", code=0).json


def run(handrail, command):
    root, env = handrail.workspace.root, handrail.environment()
    return subprocess.run(command, shell=True, cwd=root, env=env, capture_output=True, text=True)


def test_no_only_copy_of_an_ignored_file_is_deleted(handrail, endpoint, workspace, journal):
    init_repository(workspace.root, {".gitignore": "lib/\n*.csv\n"})
    card = worked(handrail, endpoint, {"src/lib/money.py": "CENT = 1\n", "src/app.py": ""})
    told = [each["content"] for each in endpoint.requests[1].body["messages"][-2:]]
    assert ["Git ignores it" in each for each in told] == [True, False]
    assert "src/lib/" in handrail("show", card["id"]).out
    write(journal.card(card["id"]).workdir, {"mine.csv": "1,2\n", "node_modules/a.js": ""})
    said, kept = handrail("merge", card["id"], code=0).out, workspace.made(card["id"])
    assert "mine.csv" in said
    assert str(kept) in said
    handrail("prune", "--days", "0", code=0)
    found = {str(p.relative_to(kept)): p.read_text() for p in kept.rglob("*") if p.is_file()}
    assert found == {"mine.csv": "1,2\n", "src/lib/money.py": "CENT = 1\n"}


@pytest.mark.parametrize(("rule", "code"), [("false", 1), ("true", 0)])
def test_husky_and_lint_staged_see_the_merge_as_staged(rule, code, handrail, endpoint, workspace):
    handrail.env["PATH"] = f"{os.environ['PATH']}:{TOOLS}"
    manifest = json.dumps({"lint-staged": {"*.txt": rule}})
    hook = "unset GIT_DIR\nlint-staged\n"
    init_repository(workspace.root, {"package.json": manifest, ".husky/pre-commit": hook})
    assert run(handrail, "husky").returncode == 0
    card = worked(handrail, endpoint, {"notes.txt": "Hello\n"})
    merged = handrail("merge", card["id"], code=code)
    assert ("pre-commit hook refused" in merged.err) == bool(code)


def test_pre_commit_uses_the_hooks_that_it_has_installed(handrail, endpoint, workspace, tmp_path):
    handrail.env["XDG_CACHE_HOME"] = tmp_path / "cache"
    theirs = init_repository(tmp_path / "hooks")
    script(theirs / "no-tabs", "! grep -Hn '\t' \"$@\"\n")
    declared = [{"id": "tabs", "name": "tabs", "entry": "no-tabs", "language": "script"}]
    git(theirs, "add", "no-tabs")
    commit(theirs, {".pre-commit-hooks.yaml": json.dumps(declared)})
    git(theirs, "commit", "--quiet", "-m", "Add the script")
    revision = git(theirs, "rev-parse", "HEAD")
    config = {"repos": [{"repo": str(theirs), "rev": revision, "hooks": [{"id": "tabs"}]}]}
    init_repository(workspace.root, {".pre-commit-config.yaml": json.dumps(config)})
    assert run(handrail, f"{TOOLS}/pre-commit install --install-hooks").returncode == 0
    bad = worked(handrail, endpoint, {"a.txt": "\tx\n"})
    assert "a.txt:1:" in handrail("merge", bad["id"], code=1).err
    handrail("merge", worked(handrail, endpoint, {"b.txt": "x\n"})["id"], code=0)


def test_an_opening_made_later_reaches_a_cards_hooks(handrail, endpoint, workspace, tmp_path):
    init_repository(workspace.root, {"a": ""})
    write(tmp_path / "rules", {"words": ""})
    script(workspace.root / ".git/hooks/pre-commit", f"cat {tmp_path}/rules/words\n")
    card = worked(handrail, endpoint, {"b": "x\n"})
    handrail("merge", card["id"], code=1)
    write(workspace.root, {"handrail.toml": f'[sandbox]\nread = ["{tmp_path}/rules"]\n'})
    handrail("trust", code=0)
    handrail("merge", card["id"], code=0)


def test_a_file_from_before_its_rule_for_line_ends_is_left_alone(handrail, endpoint, workspace):
    root = init_repository(workspace.root, {"run.bat": "echo\r\n"})
    commit(root, {".gitattributes": "*.bat text eol=crlf\n"})
    card = worked(handrail, endpoint, {"a.txt": "x\n"})
    assert "run.bat" not in handrail("diff", card["id"]).out
    commit(root, {"b.txt": "y\n"})
    handrail("merge", card["id"], code=0)
    assert git(root, "diff", "--name-only", "HEAD~", "HEAD") == "a.txt"


@pytest.mark.parametrize("partial", [["--filter=blob:none"], []], ids=["partial", "whole"])
def test_a_cards_tree_is_as_sparse_as_the_persons(partial, handrail, endpoint, workspace, tmp_path):
    origin = init_repository(tmp_path / "origin", {"top": "1", "web/a": "2", "api/b": "3"})
    git(origin, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "--quiet", "--sparse", *partial, origin.as_uri(), tmp_path / "clone")
    root = tmp_path / "clone"
    git(root, "sparse-checkout", "set", "web")
    origin.rename(tmp_path / "out of reach")
    write_one = call("run_bash", command="echo new > web/a; ls; git status --short")
    endpoint.script([write_one, "Done."])
    card = handrail("task", "Go", "--check", "test ! -e api", "--json", code=0, cwd=root).json
    assert endpoint.requests[1].last.split() == ["top", "web", "M", "web/a"]
    handrail("merge", card["id"], code=0, cwd=root)
    assert git(root, "diff-tree", "-r", "--name-only", "HEAD~", "HEAD") == "web/a"
    assert not (root / "api").exists()


def test_a_git_that_is_too_old_is_named(handrail, endpoint, workspace, tmp_path):
    real = run(handrail, "command -v git").stdout.strip()
    old = f'[ "$1" = --version ] && echo "git version 2.25.1" || exec {real} "$@"\n'
    script(tmp_path / "bin/git", old)
    handrail.env["PATH"] = f"{tmp_path}/bin:{os.environ['PATH']}"
    endpoint.script(lambda request: "OK")
    assert "git 2.25 is too old" in handrail("doctor").out
    assert any("git 2.25 is too old" in line for line in handrail.start("task", "Go").stdout)


@pytest.mark.parametrize("how", ["Ctrl-C", "cancel", "X"])
def test_a_merge_can_be_cancelled(how, handrail, endpoint, workspace, journal):
    root = init_repository(workspace.root, {"a": ""})
    card = worked(handrail, endpoint, {"b": "x\n"}, "--check", "test ! -e slow || sleep 999")["id"]
    before = commit(root, {"slow": ""})
    merging = handrail.start("merge", card)
    wait_for(lambda: "its checks" in journal.card(card).note)
    assert "a merge is waiting" in handrail("show", card).out
    if how == "Ctrl-C":
        merging.send_signal(signal.SIGINT)
    elif how == "cancel":
        handrail("cancel", card, code=0)
    else:
        board = handrail.terminal()
        board.shows("● merging")
        board.press("X")
    assert "cancelled" in handrail.finish(merging).err
    assert not journal.pending_commands()
    assert (git(root, "rev-parse", "HEAD"), journal.card(card).outcome) == (before, "passed")


MANY = "for n in $(seq {}); do seq $n 9000 > old$n; mkdir -p d$n; seq $n 9000 > d$n/new; done"


def large_merge(handrail, endpoint, count):
    files = {f"old{n}": "1\n" for n in range(1, count + 2)} | {"mine": "", "gone": "1\n"}
    root = init_repository(handrail.workspace.root, files)
    endpoint.script([call("run_bash", command=f"{MANY.format(count)}; rm gone"), "Done."])
    card = handrail("task", "Grow", "--json", code=0).json
    write(root, {"mine": "not committed\n"})
    return root, card["id"], git(root, "rev-parse", "HEAD"), git(root, "rev-parse", card["branch"])


@pytest.mark.timeout(600)
@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 5))]
)
def test_the_checkout_is_whole_after_ten_kills_of_a_merge_and_its_git(
    seed, handrail, endpoint, journal
):
    root, card, base, tip = large_merge(handrail, endpoint, 150)
    chance, cut_halfway = random.Random(seed), 0
    for turn in range(10):
        merging = handrail.start("merge", card)
        wait_for(journal.pending_commands)
        if turn % 3:
            sign = root / f"d{chance.randint(1, 99)}"
            while not sign.exists() and merging.poll() is None:
                time.sleep(0.001)
        else:
            time.sleep(chance.uniform(0, 1))
        with suppress(psutil.NoSuchProcess):
            engine = psutil.Process(merging.pid)
            for process in [*gits_of(engine), engine]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        handrail.finish(merging)
        cut_halfway += (root / ".git/index.lock").exists()
        handrail("run", code=0)
        assert git(root, "status", "--porcelain") == " M mine"
        assert git(root, "diff", "--name-only", tip, "HEAD") == ""
        assert (root / "mine").read_text() == "not committed\n"
        git(root, "reset", "--quiet", "--keep", base)
    assert cut_halfway


def gits_of(engine):
    """Found the quick way, since the checkout takes only a moment."""
    listed = (f"/proc/{engine.pid}/task/{each.id}/children" for each in engine.threads())
    for file in listed:
        with suppress(OSError, psutil.NoSuchProcess), open(file) as children:  # noqa: PTH123
            yield from [psutil.Process(int(pid)) for pid in children.read().split()]


def test_a_write_that_fails_halfway_is_undone_and_a_later_edit_is_kept(
    handrail, endpoint, tmp_path
):
    root, card, base, _ = large_merge(handrail, endpoint, 12)
    real = run(handrail, "command -v git").stdout.strip()
    # No file can grow past 20 kB, as on a disk that has filled; then the person edits one.
    limited = f'(trap "" XFSZ; ulimit -f 40; {real} "$@") || {{ echo mine > {root}/old7; exit 1; }}'
    script(
        tmp_path / "bin/git", f'case "$*" in *--ff-only*) {limited};; *) exec {real} "$@";; esac'
    )
    failed = handrail("merge", card, code=1, env={"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"})
    assert "Nothing was merged" in failed.err
    assert git(root, "rev-parse", "HEAD") == base
    assert git(root, "status", "--porcelain").split("\n") == [" M mine", " M old7"]
    git(root, "checkout", "old7")
    handrail("merge", card, code=0)


async def test_a_tree_that_is_made_anew_while_it_is_read_never_shows_as_deleted(
    handrail, endpoint, workspace, journal, monkeypatch
):
    init_repository(workspace.root, {"a": "1\n", "b": "2\n"})
    card = journal.card(worked(handrail, endpoint, {"c": "3\n"})["id"])
    snapshot = files.snapshot

    async def meanwhile(*args, **options):
        card.workdir.rename(card.workdir.with_name("old"))
        card.workdir.mkdir()
        return await snapshot(*args, **options)

    monkeypatch.setattr(files, "snapshot", meanwhile)
    assert [(e.status, e.path) for e in (await card_diff(journal, card)).changes] == [("A", "c")]
