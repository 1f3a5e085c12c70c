"""Builds that a release stopped in mid-round, which every later version must finish.

A folder `format-N` holds the journal as SQL, the project as a git fast-export stream, and under
`workspace/` the files as they were. To add one for a new format:

    .ci/test -n0 -m record tests/recovery/test_formats.py
"""

import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from handrail.core import commands
from handrail.core.journal.migrations import MIGRATIONS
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
