"""Builds that a release stopped in mid-round, which every later version must finish.

A folder `format-N` holds the journal as SQL, the project as a git fast-export stream, and under
`workspace/` the files as they were. To add one for a new format:

    .ci/test -n0 -m record tests/recovery/test_formats.py
"""

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from handrail.core.board import commands
from handrail.core.journal.migrations import MIGRATIONS
from handrail.core.journal.transaction import Journal
from tests.support.builds import RIGHT, SPEC, WRONG, builds, place, two_rounds
from tests.support.endpoint import call
from tests.support.git import git, init_repository
from tests.support.waiting import wait_for

HERE = Path(__file__).parent
FORMATS = range(1, len(MIGRATIONS) + 1)


def story():
    write, done = builds(RIGHT)
    online = call("run_bash", command="echo approved > note", network=True)
    return two_rounds(builder=[builds(WRONG), [write, online, done]])


@pytest.mark.parametrize("number", FORMATS)
def test_a_build_stored_by_an_earlier_release_resumes(handrail, endpoint, workspace, number):
    stored = HERE / f"format-{number}"
    with closing(sqlite3.connect(workspace.journal)) as db:
        db.executescript((stored / "journal.sql").read_text())
    shutil.copytree(stored / "workspace", workspace.root, dirs_exist_ok=True)
    [project] = workspace.root.glob("*/project")
    init_repository(project)
    history = (stored / "project.export").read_bytes()
    subprocess.run(["git", "fast-import", "--quiet"], cwd=project, input=history, check=True)
    git(project, "reset", "--quiet")
    endpoint.script(story())

    [approval] = handrail("approvals", "--json", code=0).json
    assert approval["description"] == "echo approved > note"
    handrail("approve", approval["id"], code=0)
    [card] = handrail("run", "--json", code=0).json

    assert [(each["score"], each["passed"]) for each in card["rounds"]] == [(4, False), (8, True)]
    assert place(endpoint.requests[0]) == ("builder", 2, 2)
    assert "Keep it short" in endpoint.requests[0].text
    assert git(project, "show", "HEAD:note") == "approved"
    assert Path(card["documents"]["spec"]).read_text() == f"{SPEC}\n- Politely.\n"


@pytest.mark.record
def test_record_the_present_format(build, workspace):
    target = HERE / f"format-{FORMATS[-1]}"
    assert not target.exists(), "a released format's build is never recorded again"
    build.start(story(), stop_after=("spec",))
    build.asked()
    build.path("spec").write_text(f"{SPEC}\n- Politely.\n")
    build.journal.transact(commands.comment, "tester", build.id, "Keep it short")
    build.journal.transact(commands.approve, "tester", build.id)
    wait_for(lambda: build.rounds and build.journal.open_approvals())
    build.stop_engine()

    hidden = shutil.ignore_patterns(".git", ".handrail")
    shutil.copytree(workspace.root, target / "workspace", ignore=hidden)
    (target / "project.export").write_text(git(build.card.workdir, "fast-export", "--all") + "\n")
    with closing(sqlite3.connect(workspace.journal)) as db:
        lines = [*db.iterdump(), f"PRAGMA user_version = {FORMATS[-1]};\n"]
    portable = "\n".join(lines).replace(str(workspace.root), ".")
    (target / "journal.sql").write_text(portable)


def test_what_format_1_said_in_words_becomes_fields(workspace):
    outputs = ["[exit 1]", "slow\n[timed out after 9 s]", "The set-up failed: no\n[exit 2]"]
    checks = [{"name": "a", "id": "a", "passed": False, "output": each} for each in outputs]
    lone = {"number": 1, "commit": "", "passed": False, "changed_tests": [], "screenshots": []}
    refusal = "Nothing was merged. `handrail merge t --resolve` hands this to the agent."
    with closing(sqlite3.connect(workspace.journal)) as db, db:
        db.executescript(f"{MIGRATIONS[0]}; PRAGMA user_version = 1")
        for card, more in {"t": {"checks": checks}, "u": {"reason": "no check proves it"}}.items():
            data = json.dumps(lone | {"checks": []} | more)
            db.execute("INSERT INTO rounds VALUES (?, 1, ?)", (card, data))
            db.execute("INSERT INTO steps VALUES (?, 'checks', ?)", (card, data))
        said = json.dumps({"text": "round 1: no check proves it"})
        db.execute("INSERT INTO events (card, kind, at, data) VALUES ('u', 'round', 0, ?)", (said,))
        columns = "kind, actor, args, at, error"
        db.execute(
            f"INSERT INTO commands ({columns}) VALUES ('merge', '', '{{}}', 0, ?)", (refusal,)
        )
    with closing(Journal.open(workspace)) as journal:
        [failed], [unchecked] = journal.rounds("t"), journal.rounds("u")
        flags = [(each.timed_out, each.setup_failed) for each in failed.checks]
        assert flags == [(False, False), (True, False), (False, True)]
        assert (failed.unchecked, unchecked.unchecked, unchecked.checks) == (False, True, ())
        assert journal.steps("u", "checks")[0]["unchecked"]
        assert journal.events("u")[0].fact.unchecked
        assert journal.command(1).result == {"resolvable": True}
