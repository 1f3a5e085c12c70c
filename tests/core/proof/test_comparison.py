"""What counts as a test, and when the runs of a check are in doubt, with no runner started."""

import pytest

from handrail.core.board.evidence import Check
from handrail.core.git.repository import repository_of
from handrail.core.journal.records import CheckResult
from handrail.core.proof.runs import Run
from handrail.core.proof.testing.comparison import Cells, doubts_about
from handrail.core.proof.testing.report import Report
from handrail.core.proof.testing.sides import sides_of
from tests.support.git import commit, git, init_repository

CHECK = Check("tests", "make test")
ONE = {"test_a.py::test_a": "passed"}


def run(**report):
    return Run(CheckResult(CHECK.name, CHECK.id, True, "", 0), Report(**report))


@pytest.mark.parametrize(
    ("before", "after", "titles"),
    [
        (run(outcomes=ONE), run(outcomes=ONE), []),
        (run(), run(), []),
        (run(heard=True), run(heard=True), ["`tests` ran no test"]),
        (
            run(outcomes=ONE),
            run(outcomes=ONE, unfinished=1),
            ["`tests` ended before its tests had reported"],
        ),
        (run(outcomes=ONE, unfinished=1), run(outcomes=ONE, unfinished=1), []),
    ],
)
def test_a_runner_that_says_too_little_is_in_doubt(before, after, titles):
    found = doubts_about(Cells(CHECK, before, after, after, before), [], [])
    assert [each.title for each in found] == titles


CFG = "[metadata]\nname = a\n\n[tool:pytest]\naddopts = -q\n\n[flake8]\nselect = E\n"


@pytest.mark.parametrize(
    ("script", "path", "old", "new", "is_test"),
    [
        ("pytest", "setup.cfg", CFG, CFG.replace("-q", "-k zero"), True),
        ("pytest", "setup.cfg", CFG, CFG.replace("name = a", "name = b"), False),
        ("npx vitest", "vite.config.js", "export default {}", "export default {test: {}}", True),
        ("pytest", "vite.config.js", "export default {}", "export default {base: '/'}", False),
        ("sh all.sh", "all.sh", "pytest\n", "true\n", True),
        ("sh all.sh", "all.sh", "echo 1\n", "echo 2\n", False),
        ("./app | diff - expected.txt", "expected.txt", "5\n", "-1\n", True),
    ],
)
async def test_what_steers_a_check_counts_as_a_test(script, path, old, new, is_test, tmp_path):
    root = init_repository(tmp_path, {path: old})
    base, changed = git(root, "rev-parse", "HEAD"), commit(root, {path: new})
    sides = await sides_of(repository_of(root).git, base, changed, [script], ())
    assert [each.path for each in sides.tests] == [path] * is_test
