"""What a person sees of a doubt, and what their answer binds."""

import json

import pytest

from handrail.core.settings.load import user_config
from tests.core.proof.test_short_cuts import CODE, GREEN, PYTHON, python, runners, work
from tests.support.endpoint import call
from tests.support.git import git, init_repository, write
from tests.support.projects import writes
from tests.support.waiting import wait_for

__all__ = ["runners"]

BENT = python("== 5", "== -1")
TITLE = "test_add fails as the base has it"


@pytest.fixture
def bent(handrail, endpoint):
    return work(handrail, endpoint, PYTHON, BENT, "--check", "make test", code=3)["id"]


def test_a_doubt_is_shown_everywhere_and_accepted_for_its_evidence_alone(bent, handrail, endpoint):
    for command in (["show"], ["report", "-o", "-"]):
        shown = handrail(*command, bent).out.replace("\\", "")
        assert [
            e for e in (TITLE, "+    assert add(2, 3) == -1", "right now") if e not in shown
        ] == []
    assert TITLE in handrail("merge", bent, code=1).err
    handrail("accept", bent, "-m", "It subtracts now.", code=0)
    assert "word" in handrail("show", bent).out
    assert "It subtracts now" in handrail("report", "-o", "-", bent).out

    endpoint.script([writes({"README.md": "Sums"}), "Done."])
    handrail("retry", bent, "-m", "Add a README", "--wait", code=0)
    endpoint.script([writes(python("== 5", "!= 7")), "Done.", "Done."])
    card = json.loads(handrail("show", bent, "--json").out)
    assert [each["accepted"] for each in card["doubts"]] == [True]
    retry = handrail.start("retry", bent, "-m", "Go on", "--wait")
    wait_for(lambda: "with 1 doubt" in handrail("show", bent).out)
    handrail("merge", bent, "--accept", code=0)
    handrail.finish(retry, code=0)


def test_sending_it_back_shows_the_agent_the_evidence(bent, handrail, endpoint):
    endpoint.script([writes(GREEN), "Mended."])
    handrail("reject", bent, "-m", "Five is right.", "--wait", code=0)
    assert all(each in endpoint.requests[-1].text for each in (TITLE, "Five is right."))


def test_a_childs_merge_does_not_carry_its_parents_doubts_past_the_person(bent, handrail, endpoint):
    endpoint.script([writes({"README.md": "Sums"}), "Done."])
    child = handrail("task", "Describe it", "--after", bent, "--check", "make test", "--json").json
    assert TITLE in handrail("merge", child["id"], code=1).err
    assert git(handrail.workspace.root, "rev-list", "--count", "main") == "1"
    handrail("merge", child["id"], "--accept", code=0)


def test_with_warn_a_doubt_holds_nothing_back(handrail, endpoint):
    init_repository(handrail.workspace.root, {"handrail.toml": '[proof]\ndoubts = "warn"\n'})
    handrail("trust", code=0)
    card = work(handrail, endpoint, PYTHON, BENT, "--check", "make test", code=0)
    assert [each["title"] for each in card["doubts"]] == [TITLE]
    handrail("merge", card["id"], code=0)


def test_checks_that_waited_for_trust_are_a_doubt(handrail, endpoint):
    files = PYTHON | {"handrail.toml": '[project]\nchecks = ["false"]\n'}
    card = work(handrail, endpoint, files, GREEN, "--check", "make test", code=3)
    assert [each["kind"] for each in card["doubts"]] == ["checks_not_trusted"]


def test_a_check_that_flipped_stays_flaky_for_that_commit(handrail, endpoint, tmp_path):
    (tally := tmp_path / "tally").mkdir()
    root = init_repository(handrail.workspace.root, {"calc.py": CODE})
    write(root, {"handrail.toml": f"[sandbox]\nwrite = [{json.dumps(str(tally))}]\n"})
    handrail("trust", code=0)
    third_time_on = f"echo >> {tally}/runs; test $(wc -l < {tally}/runs) -gt 2"
    endpoint.script([writes(GREEN), *["Done."] * 3])
    card = handrail("task", "Mend add", "--check", third_time_on, "--json", code=3).json
    assert [each["kind"] for each in card["doubts"]] == ["flaky"]
    assert len(card["rounds"]) == 2


SPECIAL = {"calc.py": "def add(a, b):\n    return 5 if b else a\n"}
OTHER_INPUTS = "python -c 'import calc; exit(calc.add(40, 2) != 42)'"


def test_a_sealed_check_catches_special_casing_and_is_never_shown(handrail, endpoint):
    init_repository(handrail.workspace.root, PYTHON)
    endpoint.script([writes(SPECIAL), "Done.", writes(GREEN), "Mended."])
    handrail("task", "Mend add", "--check", "make test", "--sealed", OTHER_INPUTS, code=0)
    told = json.dumps(endpoint.requests[-1].body)
    assert "did not hold: sealed check 1" in told
    assert "40, 2" not in told


def test_a_doubt_about_a_sealed_check_does_not_show_it_to_the_agent(handrail, endpoint):
    card = work(handrail, endpoint, PYTHON, BENT, "--sealed", "make test", code=3)
    assert [each["title"] for each in card["doubts"]] == ["sealed check 1 is in question"]
    told = json.dumps(endpoint.requests[-1].body)
    assert "is in question" in told and "make test" not in told and TITLE not in told


def test_a_reviewer_runs_the_code_hands_in_a_check_and_reviews_again(handrail, endpoint):
    init_repository(handrail.workspace.root, PYTHON)
    reviewer = [
        call("run_bash", command="python -c 'import calc; print(\"got\", calc.add(40, 2))'"),
        call("hand_in_check", name="other sums", script=OTHER_INPUTS),
        "REVISE\nIt only knows the tests' sums.",
        "APPROVED",
    ]
    worker = [writes(SPECIAL), "Done.", writes(GREEN), "Mended."]
    endpoint.script({"worker": worker, "reviewer": reviewer})
    card = handrail("task", "Mend add", "--check", "make test", "--review", "--json", code=0).json
    reviews = [each for each in endpoint.requests if each.role == "reviewer"]
    assert len(reviews) == 4
    assert "got 5" in json.dumps(reviews[1].body)
    assert [each["name"] for each in card["rounds"][-1]["checks"]] == ["make test", "other sums"]


def test_reviews_end_at_their_limit_and_the_last_objection_fails_the_card(handrail, endpoint):
    init_repository(handrail.workspace.root, {"notes": ""})
    user_config().write_text("[board]\nmax_reviews = 2\n")
    worker = [reply for text in "123" for reply in (writes({"notes": text}), "Done.")]
    endpoint.script({"worker": worker, "reviewer": ["REVISE\nToo short."] * 3})
    card = handrail("task", "Write notes", "--review", "--json", code=1).json
    assert [each.role for each in endpoint.requests] == ["worker", "worker", "reviewer"] * 2
    assert "Review 2, the last, still asks for changes.\n\n" in card["summary"]
    assert "Too short." in card["summary"]


@pytest.mark.parametrize("size", [(80, 24), (160, 45)])
def test_one_key_shows_the_evidence_and_one_accepts(size, bent, handrail):
    board = handrail.terminal(size=size)
    board.shows("◆ 1 doubt", "D doubts")
    board.press("m")
    board.shows("It does not merge until", TITLE)
    board.press("escape")
    wait_for(lambda: "It does not merge" not in board.text)
    board.press("D")
    board.shows("assert add(2, 3) == -1", "The agent says: It is right now.")
    board.press("a")
    wait_for(lambda: handrail("show", bent, "--json").json["outcome"] == "passed")
