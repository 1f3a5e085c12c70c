import pytest

from handrail.core.board import commands
from handrail.core.engine import dispatch
from handrail.core.journal.transaction import Transaction
from handrail.hands import runs


@pytest.fixture(autouse=True)
def phone(hands, webhook):
    hands.settings |= {"channels": {"phone": webhook.url}, "notify": ("phone",)}


def titles(webhook):
    return [each["title"] for each in webhook.received]


def test_a_waiting_approval_and_a_finished_card_are_each_told_once(hands, endpoint, webhook):
    hands.add("news", "[approval_gates]\npublish = {}")
    endpoint.script(["All new."])
    card = hands.run("news")
    [asked] = hands.journal.open_approvals()
    hands.work()
    hands.answer(card)
    hands.work()
    assert titles(webhook) == ["shop: news waits for you", "shop: news finished"]
    assert f"handrail approve {asked.id}" in webhook.messages[0]
    assert "All new." in webhook.messages[1]


def test_of_scheduled_runs_only_the_failed_one_is_told(hands, endpoint, webhook, journal):
    hands.add("news")
    endpoint.script(["Fine.", "FAILED: no feed"])
    for _ in range(2):
        journal.transact(runs.start, "scheduler", "news", runs.Occurrence("schedule", "Due."), {})
        hands.work()
    assert titles(webhook) == ["shop: news failed"]


def test_a_card_that_blocks_itself_is_told_and_a_persons_pause_is_not(hands, webhook, journal):
    hands.work()
    paused, parked = (hands.start(name).id for name in ("digest", "reviewer"))
    for card in (paused, parked):
        journal.transact(Transaction.start_run, card)
    journal.transact(commands.pause, "ada", paused)
    journal.transact(dispatch.park, journal.card(parked), "The account is empty.")
    hands.work()
    assert titles(webhook) == ["shop: reviewer is blocked"]


def test_a_channel_that_is_down_is_a_notice(hands, endpoint, webhook):
    hands.add("news")
    endpoint.script(["Fine."])
    webhook.statuses += [500] * 3
    hands.run("news")
    assert "did not reach phone" in hands.said()


def test_news_that_may_have_arrived_is_not_sent_again(hands, endpoint, webhook):
    hands.add("news")
    endpoint.script(["Fine."])
    webhook.statuses.append(0)
    hands.run("news")
    assert "may not have reached phone" in hands.said()
    assert len(webhook.paths) == 1
