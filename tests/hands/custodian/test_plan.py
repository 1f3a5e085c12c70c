import json

import pytest

from handrail.core.base.errors import HandrailError
from handrail.core.journal.records import Status
from handrail.hands.custodian.plan import (
    ACTION_LIMIT,
    Flag,
    Invalid,
    Move,
    Plan,
    Progress,
    read_plan,
)


def reply(plan):
    return f"I looked at the board.\n\n```json\n{json.dumps(plan, indent=1)}\n```\nThat is all."


def test_a_plan_has_three_kinds_of_action_with_their_defaults():
    plan = read_plan(
        reply(
            {
                "observations": ["Quiet\n✓ day"],
                "progress_events": [{"summary": "On track", "workstream_id": None}],
                "tasks_to_update": [
                    {"task_id": "t_1", "status": "todo"},
                    {"task_id": "t_2", "status": "Cancelled", "reason": "twin"},
                ],
                "tasks_to_flag": [{"task_id": "t_3", "note": "Run ```make```"}],
            }
        )
    )
    assert plan.observations == ("Quiet ✓ day",)
    assert plan.actions == (
        Progress("On track", "note", None),
        Move("t_1", Status.BACKLOG),
        Move("t_2", Status.ARCHIVED, "twin"),
        Flag("t_3", "Run ```make```"),
    )


@pytest.mark.parametrize(
    "text", ["```json\n{}\n```", "```JSON\r\n{}", "```\n{}\n```", '{"tasks_to_flag": null}']
)
def test_a_missing_key_is_an_empty_list(text):
    assert read_plan(text).actions == ()


FLAGGING = {"tasks_to_flag": [{"task_id": "t_1", "note": "Look"}]}


@pytest.mark.parametrize(
    "wrapped",
    [
        {"plan": {"observations": "Seen"} | FLAGGING},
        {"Custodian_Report": {"Observations": ["Seen"]} | FLAGGING},
        {"observations": ["Seen"], "Actions": FLAGGING},
    ],
)
def test_a_plan_is_read_out_of_its_wrapper(wrapped):
    assert read_plan(reply(wrapped)) == Plan(("Seen",), (Flag("t_1", "Look"),))


def test_what_a_plan_only_mentions_is_not_carried_out():
    [action] = read_plan(reply({"observations": [], "decided_against": FLAGGING})).actions
    assert isinstance(action, Invalid)


def test_the_last_block_is_the_plan():
    draft, final = (reply({"observations": [word]}) for word in ("draft", "final"))
    assert read_plan(draft + final).observations == ("final",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("All is well.", "no plan"),
        ("[Summary] all is well", "no plan"),
        ('```json\n{"observations": [\n```', "not valid JSON"),
        (reply({}) + '```json\n{"a": }\n```', "not valid JSON"),
        ("```json\n" + "[" * 100_000, "not valid JSON"),
        (reply({"plan": "Flag t_1"}), "none of a plan's keys"),
        (reply({"observations": ["Seen"], "actions": [{"flag": "t_1"}]}), "none of a plan's keys"),
        (reply({"plan": {"plan": FLAGGING}}), "none of a plan's keys"),
        (reply([]), "not a JSON object"),
        (reply(None), "not a JSON object"),
    ],
)
def test_a_reply_without_a_plan_is_never_an_empty_plan(text, message):
    with pytest.raises(HandrailError, match=message):
        read_plan(text)


@pytest.mark.parametrize(
    ("plan", "why"),
    [
        ({"tasks_to_flag": ["t_1"]}, "not an object"),
        ({"tasks_to_update": {"task_id": "t_1"}}, "not a list"),
        ({"tasks_to_update": [{"task_id": 7, "status": "ready"}]}, "task_id is not text"),
        ({"tasks_to_update": [{"task_id": "t_1", "status": "passed"}]}, "the status is none of"),
        ({"tasks_to_flag": [{"task_id": "t_1", "note": " "}]}, "note is missing"),
        ({"approvals_to_grant": ["a_1"]}, "can only add an event, move a card or flag one"),
    ],
)
def test_a_bad_entry_spoils_only_itself(plan, why):
    bad, good = read_plan(reply(plan | {"progress_events": [{"summary": "ok"}]})).actions
    assert isinstance(bad, Invalid) and why in bad.why
    assert good == Progress("ok")


def test_actions_past_the_limit_are_refused():
    actions = read_plan(reply({"progress_events": [{"summary": "x"}] * (ACTION_LIMIT + 5)})).actions
    assert len(actions) == ACTION_LIMIT + 1
    assert str(actions[-1]) == "5 more actions"
