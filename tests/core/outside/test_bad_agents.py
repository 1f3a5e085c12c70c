"""Whatever an agent gets wrong ends in a clear state with the fix, never a pass or a hang."""

import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from handrail.core.board import commands
from handrail.core.journal.events import Notice
from handrail.core.journal.records import Outcome, Status
from handrail.core.outside import trouble
from handrail.core.outside.activity import Activity
from handrail.core.outside.recorder import StepsListed
from tests.support.agent_endpoint import Write
from tests.support.endpoint import fail
from tests.support.outside import misbehaves
from tests.support.sandbox import needs_bubblewrap

pytestmark = needs_bubblewrap


def test_noise_an_unknown_request_and_one_crash_do_not_stop_the_work(board):
    steps = [misbehaves("noise"), misbehaves("unknown"), misbehaves("crash")]
    card = board.work(*steps, Write("b", "b"), "Done.", checks=["test -f b"])
    assert card.outcome is Outcome.PASSED and card.summary == "Done."
    assert "-32601" in board.seen
    assert board.facts(StepsListed)[0].text == "its plan:\n[x] Look\n[ ] Leap"
    assert "Starting it again" in board.notices


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (misbehaves("huge"), "it wrote a line of over 32 MiB. See what `handrail doctor`"),
        (misbehaves("crash"), "it exited with 7: TypeError: undefined is not a function"),
        (misbehaves("hang"), "it finished no step in 0.02 minutes"),
        (misbehaves("mode"), "its turn came to an end with no step taken"),
        (misbehaves("error", "Out of cheese"), "unruly cannot go on (Out of cheese)"),
        (fail(400, "No such parameter."), "(400 No such parameter)"),
        (fail(401, "Wrong key."), "refused the API key"),
        (fail(404, "Not found."), "does not speak Chat Completions, which unruly needs"),
    ],
    ids=["huge", "crash", "hang", "mode", "error", "400", "401", "404"],
)
def test_a_fault_that_lasts_blocks_the_card_with_its_cause(board, reply, said):
    board.describe(stall_minutes=0.02 if "minutes" in said else 20)
    card = board.work(*[reply] * 3, checks=["true"])
    assert (card.status, card.outcome) == (Status.BLOCKED, None)
    # On a busy machine, a limit that short can also pass while the agent starts.
    assert said in card.note or ("minutes" in said and "did not answer" in card.note)


def test_it_never_runs_in_a_mode_that_was_not_asked_for(board):
    board.describe(mode="careful")
    assert "Set acp.unruly.mode" in board.work("Done.").note
    assert not board.endpoint.requests


@pytest.mark.parametrize("lapsed", ["expired", "prompts"])
def test_a_lapsed_login_is_named_and_the_card_goes_on_after_a_new_one(board, lapsed):
    board.log_in(lapsed)
    assert "Run `handrail agents login unruly`." in board.work("Done.").note
    board.log_in()
    board.do(commands.resume, board.card)
    assert board.stops().summary == "Done."


@pytest.mark.parametrize("how", ["reply", "error"])
def test_a_used_up_subscription_waits_for_its_reset(board, how):
    board.log_in()
    asked_at = []

    def done(request):
        asked_at.append(time.time())
        return "Done."

    card = board.work(misbehaves(how, "You've hit your usage limit. Try again in 1 second."), done)
    [wait] = [each for each in board.facts(Notice) if each.until]
    assert card.summary == "Done." and asked_at[0] >= wait.until


NOON = datetime(2026, 12, 30, 12, tzinfo=ZoneInfo("Europe/Berlin")).timestamp()


@pytest.mark.parametrize(
    ("text", "hours"),
    [
        ("You've hit your limit · resets 3pm (Europe/Berlin)", 3),
        ("You've hit your session limit · resets 11:30am (Europe/Berlin)", 23.5),
        ("You've hit your weekly limit · resets Jan 2, 12pm (Europe/Berlin)", 72),
        (f"Claude AI usage limit reached|{NOON + 7200:.0f}", 2),
        ("You've hit your usage limit. Try again in 1 day 2 hours 30 minutes.", 26.5),
        (
            "You have exhausted your capacity on this model. Your quota will reset after 1h30m0s.",
            1.5,
        ),
        ("You've hit your limit · resets 3pm (Nowhere/Else)", 0.5),
        ("You've hit your usage limit.", 0.5),
    ],
)
def test_a_reset_time_is_read_in_each_agents_words(text, hours):
    fault = trouble.fault_in(text, NOON)
    assert isinstance(fault, trouble.UsedUp) and fault.retry_after == hours * 3600


@pytest.mark.parametrize("text", ["429 Rate limit reached.", "You've hit your rate limit."])
def test_a_rate_limit_is_no_used_up_subscription(text):
    assert not isinstance(trouble.fault_in(text, NOON), trouble.UsedUp)


@pytest.mark.parametrize(
    ("given", "served"), [({}, True), ({"command": "rm x"}, False), ({"cmd": "rm x"}, False)]
)
def test_a_command_cannot_pass_for_a_call_of_handrails_own(given, served, tmp_path):
    fields = {"kind": "execute", "rawInput": given | {"server": "handrail", "tool": "ask_human"}}
    assert Activity("1", tmp_path, fields).is_served(["ask_human"]) is served


@pytest.mark.parametrize(
    "reply",
    [
        "I mended the API error 500.",
        "Errors are now logged.",
        "API error handling now retries.",
        "Not logged in users see the form.",
    ],
)
def test_a_reply_about_errors_is_no_failure(reply):
    assert not trouble.is_notice_of_failure(reply)
