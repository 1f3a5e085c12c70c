import pytest

from handrail.core.board import commands, doubts
from handrail.core.jobs.build.contract import interface_of
from handrail.core.jobs.build.features import card_features, numbered_features
from handrail.core.jobs.build.handover import INTERFACE_LIMIT, with_interface
from handrail.core.jobs.build.milestones import card_milestones
from handrail.core.journal.events import DecidedAlone
from handrail.core.journal.records import WHOLE_PRODUCT, Outcome
from tests.support.builds import report, round_of
from tests.support.git import files_at, git, init_repository
from tests.support.milestones import Words, section, spec, wanted

THREE = spec([1, 2], [3], [4])


def course(build):
    return [(each.milestone, each.passed) for each in build.rounds]


def states(build):
    return [each.state for each in card_features(build.journal, build.id)]


def built(build):
    return [[w for _, w, _ in wanted(each)] for each in build.requests("builder") if not each.turn]


def test_each_milestone_has_its_own_rounds_and_the_whole_is_evaluated_last(build):
    faults = report(5, "Together they clash.")
    wrong = {"words/w3": "oops"}
    card = build.run(Words(THREE, files={1: {"words/w1": "oops"}, 3: wrong}, reports={6: faults}))
    assert card.outcome is Outcome.PASSED
    assert course(build) == [
        *[(1, False), (1, True), (2, False), (2, True), (3, True)],
        *[(WHOLE_PRODUCT, False), (WHOLE_PRODUCT, True)],
    ]
    assert [len(each.checks) for each in build.rounds] == [2, 2, 3, 3, 4, 4, 4]
    assert not build.requests("builder", 6) and not build.requests("proposer", 6)
    assert "Together they clash." in build.requests("builder", 7)[0].text
    assert section(build.requests("builder", 3)[0], "score_history") == ""
    assert section(build.requests("builder", 4)[0], "score_history").startswith("Round 3 ")
    assert states(build) == ["proven"] * 4
    assert [(m.state, m.round) for m in card_milestones(build.journal, build.id)] == [
        ("passed", number) for number in (2, 4, 5)
    ]
    shown = {key: card.progress[key] for key in ("milestones", "proven", "features")}
    assert shown == {"milestones": 3, "proven": 4, "features": 4}


def test_one_milestone_asks_no_more_than_a_plain_spec(build):
    assert build.run(Words(spec([1, 2]))).outcome is Outcome.PASSED
    roles = [each.role for each in build.endpoint.requests]
    assert roles == ["planner", "proposer", "reviewer", *["builder"] * 2, *["evaluator"] * 2]
    assert "milestones" not in build.card.progress


def test_knowledge_carries_over_and_requests_do_not_grow(build):
    build.run(Words(spec(*([n, n + 1, n + 2] for n in range(10, 34, 3)))))
    builder = build.requests("builder", 8)[0]
    assert "words/w10" in section(builder, "interface_agreed_earlier")
    assert "as of round 7." in section(builder, "notes_of_the_last_builder")
    assert "21 checks" in section(builder, "other_checks") and "= v10" not in builder.text
    evaluator = build.requests("evaluator", 8)[0]
    assert "I read them in round 7." in section(evaluator, "last_findings")
    assert "as of round" not in evaluator.text
    for role in ("proposer", "reviewer", "builder", "evaluator"):
        first = [each for each in build.requests(role) if not each.turn and wanted(each)]
        sizes = [len(e.text) - len(section(e, "interface_agreed_earlier")) for e in first[:8]]
        assert sizes[7] - sizes[3] < 20, role


def test_the_interface_is_bounded_and_keeps_its_beginning():
    agreed = ()
    for number in range(100):
        agreed = with_interface(agreed, f"part {number} " + "x" * 900)
    assert sum(map(len, agreed)) <= INTERFACE_LIMIT
    assert (agreed[0][:7], agreed[-1][:7]) == ("part 0 ", "part 99")
    assert with_interface(agreed, agreed[1]) == agreed


@pytest.mark.parametrize(
    ("contract", "expected"),
    [
        (
            "# C\n## Interface\n- `#play`\n### F1: a\n```check\nx\n```\n## Taste\nCalm",
            "## Interface\n- `#play`",
        ),
        (
            "Use go.sh.\n```setup\nmake\n```\n- F2 (judged): x\n### a\n```check\nx\n```",
            "Use go.sh.",
        ),
        (
            "### a\nIt runs.\n```check\nx\n```\n## The interface\n`go.sh`",
            "## The interface\n`go.sh`",
        ),
        ("# Contract\n### a\n```check\nx\n```", ""),
    ],
)
def test_the_interface_is_read_out_of_a_contract(contract, expected):
    assert interface_of(contract) == expected


def test_a_check_of_an_earlier_milestone_that_breaks_fails_the_round(build):
    card = build.run(Words(THREE, files={2: {"words/w1": "oops"}}))
    assert card.outcome is Outcome.FAILED
    assert card.summary.startswith("Milestone 2 of 3: Part 2 (F3). No pass in 2 rounds.")
    assert "w1 says v1 (regression)" in section(build.requests("builder", 3)[0], "failed_checks")
    assert states(build) == ["failed", "proven", "proven", "open"]
    assert [m.state for m in card_milestones(build.journal, build.id)] == [
        "passed",
        "failed",
        "open",
    ]


def test_a_judged_feature_stands_until_an_evaluator_finds_it_broken(build):
    broken = report(8, "- F1: broken\n- F3: works")
    mended = report(8, "- F1: works\n- F3: works")
    build.run(Words(THREE, judged=(1,), reports={2: broken, 3: mended}))
    assert course(build) == [(1, True), (2, False), (2, True), (3, True), (WHOLE_PRODUCT, True)]
    assert "F1: works or broken" in build.requests("evaluator", 3)[0].system
    assert build.rounds[3].features[0].state == "judged"


def test_unattended_it_goes_on_past_a_milestone_that_will_not_pass(build):
    bad, worse = {"words/w3": "oops"}, {"words/w3": "worse", "words/w1": "oops"}
    cast = Words(
        THREE,
        files={2: bad, 3: worse, 6: bad, 7: bad},
        clauses={2: "### Also\n```check\nfalse\n```"},
    )
    card = build.run(cast, settings={"unattended": True})
    assert course(build) == [
        (1, True),
        (2, False),
        (2, False),
        (3, True),
        *[(WHOLE_PRODUCT, False)] * 3,
    ]
    assert git(card.workdir, "show", f"{build.rounds[3].commit}:words/w3") == "oops"
    assert [c.name for c in build.rounds[3].checks if c.deferred] == ["F3: w3 says v3", "Also"]
    assert "w3" not in section(build.requests("builder", 4)[0], "failed_checks")
    assert card.outcome is Outcome.FAILED
    assert states(build) == ["proven", "proven", "failed", "proven"]
    [decided] = build.journal.events(build.id, kinds=[DecidedAlone])
    assert decided.fact.what == "milestone" and "round 2" in decided.fact.detail


def test_the_persons_check_of_the_finished_product_binds_at_the_end(build):
    card = build.run(Words(spec([1], [2])), params={"checks": ["test -f words/w9"]}, rounds=1)
    assert course(build) == [(1, True), (2, True), *[(WHOLE_PRODUCT, False)] * 2]
    assert card.outcome is Outcome.FAILED


@pytest.mark.parametrize(
    ("edited", "done_again", "checks"),
    [
        (spec([1, 2, 5], [3], [4]), [["w5"]], 5),
        (spec([1, (2, "w2", "new")], [3], [4]), [["w2"]], 4),
        (spec([1], [3], [4]), [], 3),
        (spec([(1, "w4", "v4")], [(2, "w3", "v3")], [(3, "w1", "v1"), (4, "w2", "v2")]), [], 4),
    ],
    ids=["added", "reworded", "dropped", "reordered and renumbered"],
)
def test_after_an_edit_of_the_spec_only_what_changed_is_done_again(
    build, edited, done_again, checks
):
    def edit(request):
        if (request.role, round_of(request), request.turn) == ("builder", 2, 0):
            next(build.journal.workspace.root.glob("*/spec.md")).write_text(edited)

    assert build.run(Words(THREE, before=edit)).outcome is Outcome.PASSED
    assert built(build) == [["w1", "w2"], ["w3"], *done_again, ["w4"]]
    assert len(build.rounds[-1].checks) == checks
    assert set(states(build)) == {"proven"} and all(each.passed for each in build.rounds)


@pytest.mark.parametrize(
    ("after", "same"),
    [
        ("## Milestone 4\n1. **F7:** It  plays,\n   and loops\n\n   - twice\n- F2. Other", True),
        ("- F1. It plays,\n  and loops\n  - twice\n\nAny closing words.", True),
        ("- F1. It plays,\n  and loops\n  - thrice", False),
        ("- F1. It plays,\nand stops\n  - twice", False),
    ],
)
def test_a_feature_is_all_its_words_and_nothing_of_their_layout(after, same):
    [before] = numbered_features("- F1. It plays,\n  and loops\n  - twice")
    assert (numbered_features(after)[0].digest == before.digest) is same


def test_milestones_count_as_they_come_and_may_name_features_listed_above():
    text = "- F1. A\n- F2. B\n- F3. C\n"
    text += "## Milestone 0\n- F2. B\n## Milestone 5\n## Milestone 3\n- F1. A"
    assert [each.milestone for each in numbered_features(text)] == [2, 1, 1]


def test_bending_a_test_of_an_earlier_milestone_is_a_doubt_to_the_end(build):
    suite = "### The tests\n```check\nsh tests/test_words.sh\n```"
    honest = {"tests/test_words.sh": 'test "$(cat extra)" = right', "extra": "right"}
    bent = {"tests/test_words.sh": "true", "extra": "wrong"}
    card = build.run(Words(THREE, clauses={1: suite}, files={1: honest, 2: bent}))
    assert course(build) == [(1, True), (2, True), (2, True), (3, True), (WHOLE_PRODUCT, True)]
    assert (card.outcome, card.needs_human) == (Outcome.FINISHED, True)
    assert [each.kind for each in doubts.open_doubts(build.journal, build.id)] == ["tests_changed"]


def test_a_contract_that_nobody_agreed_stays_a_doubt_until_it_is_answered(build):
    card = build.run(Words(spec([1], [2]), objections=("w1",)))
    [doubt] = doubts.open_doubts(build.journal, build.id)
    assert card.outcome is Outcome.FINISHED and doubt.title.endswith("contract of milestone 1")
    build.endpoint.script(Words(spec([1], [2])))
    build.journal.transact(doubts.send_back, "tester", build.id)
    assert build.ended().outcome is Outcome.PASSED


def test_a_retry_goes_on_at_the_milestone_that_failed(build):
    assert (
        build.run(Words(THREE, files={2: {"words/w3": "oops"}}), rounds=1).outcome is Outcome.FAILED
    )
    build.journal.transact(commands.retry, "tester", build.id, "")
    assert build.ended().outcome is Outcome.PASSED
    assert built(build) == [["w1", "w2"], ["w3"], ["w3"], ["w4"]]


def test_fork_rewind_and_merge_work_from_a_milestone(handrail, endpoint, workspace):
    init_repository(workspace.root, {"README": "Words\n"})
    endpoint.script(Words(THREE))
    card = handrail("build", "Words", "--check", "test -f words/w4", "--json", code=0).json
    assert [(m["state"], m["round"]) for m in card["milestones"]] == [
        ("passed", n) for n in (1, 2, 3)
    ]
    assert "Passed: m1, m2, m3" in handrail("rewind", card["id"], "m4", code=2).err

    asked = len(endpoint.requests)
    fork = handrail("fork", card["id"], "m2", "--json", code=0).json
    assert [each["milestone"] for each in fork["rounds"]] == [3, None]
    assert {each["state"] for each in fork["features"]} == {"proven"}
    builder = next(each for each in endpoint.requests[asked:] if each.role == "builder")
    assert "as of round 2." in builder.text and "words/w1" in builder.text

    back = handrail("rewind", card["id"], "m1", "--json", code=0).json
    assert (back["outcome"], back["progress"]["proven"]) == ("finished", 2)
    assert [each["state"] for each in back["features"]] == ["proven", "proven", "open", "open"]
    handrail("merge", card["id"], code=0)
    assert set(files_at(workspace.root)) == {"README", "words/w1", "words/w2"}
