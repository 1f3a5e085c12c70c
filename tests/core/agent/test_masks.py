"""The journal holds no key, and what is written or run holds no mask."""

import re

import pytest

from handrail.core.base import redaction
from tests.support.desk import FILES, writes
from tests.support.endpoint import call, calls
from tests.support.git import git, init_repository

KEY, OTHER = "sk-no-key-required", "sk-another-key-5678"
SOURCE = f'KEY = "{KEY}"\nOTHER = "{OTHER}"\nPORT = 1\n'


@pytest.fixture
def root(workspace, handrail, endpoint, monkeypatch):
    monkeypatch.setattr(redaction, "_secrets", ())  # What other tests have left.
    handrail.env |= {"LOCAL_API_KEY": KEY, "OTHER_API_KEY": OTHER}
    return init_repository(workspace.root, FILES | {"conf.py": SOURCE})


def as_read(request):
    return "".join(re.findall(r"(?m)^\d+\t(.*\n)", f"{request.last}\n"))


def holds_a_key(workspace):
    stored = [*workspace.state.glob("journal.db*"), *workspace.state.glob("files/**/*.txt")]
    return any(key.encode() in path.read_bytes() for path in stored for key in (KEY, OTHER))


def test_files_commands_checks_and_diffs_get_the_real_text(handrail, endpoint, workspace, root):
    def copy(request):
        key, other = re.findall(r'"(.*)"', text := as_read(request))
        return calls(
            call("write_file", path="copy.py", content=text),
            call("edit_file", path="conf.py", old=f'KEY = "{key}"', new=f'KEY = "{other}"'),
            call("run_bash", command=f"echo '{key}' > ran.txt"),
            call("write_file", path="own.txt", content=KEY),
            call("search_files", pattern=key, glob="copy.py"),
        )

    endpoint.script([call("read_file", path="conf.py"), copy, f"It was {KEY}."])
    check = f"grep -qxF '{KEY}' ran.txt"
    card = handrail("task", "Copy", "--check", check, "--json", code=0).json["id"]
    assert endpoint.requests[2].last.startswith('copy.py:1: KEY = "[redacted:')
    assert not any(KEY in request.text for request in endpoint.requests)
    assert f'-KEY = "{KEY}"\n+KEY = "{OTHER}"\n' in handrail("diff", card, code=0).out
    assert OTHER in handrail("diff", card, "--json", code=0).json["diff"]
    handrail("report", card, "-o", root / "report.local", code=0)
    assert KEY not in (root / "report.local").read_text()
    handrail("merge", card, code=0)
    found = [(root / name).read_text() for name in ("copy.py", "conf.py", "ran.txt", "own.txt")]
    assert found == [SOURCE, SOURCE.replace(KEY, OTHER), f"{KEY}\n", KEY]
    assert git(root, "log", "--format=%B").count("It was [redacted].") == 2
    assert not holds_a_key(workspace)


def test_a_write_that_waited_for_approval_gets_the_real_text_in_the_next_process(
    handrail, endpoint, workspace, journal, root
):
    def copy(request):
        return writes({"copy.py": as_read(request)})

    endpoint.script([call("read_file", path="conf.py"), copy, "Done."])
    card = handrail("task", "Copy", "--approvals", "ask", "--json", code=3).json["id"]
    handrail("approve", card, code=0)
    handrail("run")
    assert (journal.card(card).workdir / "copy.py").read_text() == SOURCE
    assert not holds_a_key(workspace)


def test_a_mask_that_stands_for_no_key_is_neither_written_nor_run(
    handrail, endpoint, journal, root
):
    lost = "[redacted:0123456789ab]"
    tries = calls(
        call("write_file", path="lost.txt", content=lost),
        call("run_bash", command=f"echo '{lost}' > lost.txt"),
        call("write_file", path="conf.py", content=SOURCE.replace(KEY, "[redacted]")),
    )
    endpoint.script([tries, "Done."])
    card = journal.card(handrail("task", "Copy", "--json").json["id"])
    assert git(root, "diff", card.base, card.branch) == ""
    assert endpoint.requests[1].text.count("stands for no key") == 3
