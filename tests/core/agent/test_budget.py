import pytest

from handrail.core.agent.agent import Reason
from handrail.core.board import commands
from handrail.core.journal.events import Kind
from handrail.core.journal.records import Hold, Usage
from handrail.core.journal.transaction import Transaction
from handrail.core.settings.schema import Budget
from tests.support.agents import add_card, asked, assembly, summary, tool, worker
from tests.support.endpoint import call

AGENT = worker(tool("echo"))


@pytest.fixture(autouse=True)
def never_done(endpoint):
    endpoint.script(lambda request: call("echo", text=str(request.turn)))


def test_the_step_limit_asks_and_a_no_ends_the_agent(endpoint, journal, start_engine):
    card = add_card(journal)
    parts = assembly(endpoint.settings(max_iterations=3), AGENT)
    first = start_engine(parts)
    approval = asked(journal)
    assert approval.question.description == (
        "The worker has used 3 steps, and its limit is 3 steps. Allow 3 steps more?"
    )
    assert (journal.card(card).hold, len(endpoint.requests)) == (Hold.APPROVAL, 3)
    first.stop()
    first.join()
    journal.transact(commands.approve, "ada", approval.id, "Tests first")
    start_engine(parts)
    journal.transact(commands.reject, "ada", asked(journal).id)
    assert (summary(journal, card), len(endpoint.requests)) == ("steps: ", 6)
    assert [request.text.count("Tests first") for request in endpoint.requests[2:]] == [0, 1, 1, 1]


@pytest.mark.parametrize("scope", ["budget", "daily_budget"])
@pytest.mark.parametrize(
    ("budget", "spent", "reason"),
    [
        (Budget(steps=50), Usage(steps=50), "steps"),
        (Budget(tokens=1_000), Usage(600, 400), "tokens"),
        (Budget(dollars=2), Usage(cost=2.5), "money"),
        (Budget(minutes=1), Usage(seconds=61), "time"),
    ],
)
def test_each_budget_asks_before_another_request(
    endpoint, journal, start_engine, scope, budget, spent, reason
):
    card = add_card(journal)
    spender = card if scope == "budget" else "t_00000000"
    journal.transact(Transaction.add_usage, spender, "planner", 0, "earlier", spent)
    start_engine(assembly(endpoint.settings(**{scope: budget}), AGENT))
    approval = asked(journal)
    assert approval.question.kind == "budget"
    journal.transact(commands.reject, "ada", approval.id)
    assert (summary(journal, card), endpoint.requests) == (f"{reason}: ", [])


def test_extending_the_day_holds_for_the_next_card(endpoint, journal, start_engine):
    endpoint.script(lambda request: "Done.")
    journal.transact(Transaction.add_usage, "t_00000000", "worker", 0, "m", Usage(steps=9))
    first = add_card(journal)
    start_engine(assembly(endpoint.settings(daily_budget=Budget(steps=2)), AGENT))
    journal.transact(commands.approve, "ada", asked(journal).id)
    assert summary(journal, first) == summary(journal, add_card(journal)) == "replied: Done."
    add_card(journal)
    assert "has used 11 steps" in asked(journal).question.description


@pytest.mark.parametrize(
    ("limits", "reason", "requests"),
    [(Budget(steps=4), Reason.STEPS, 4), (Budget(tokens=1), Reason.TOKENS, 1)],
)
async def test_an_agents_own_limit_ends_it_without_asking(endpoint, run, limits, reason, requests):
    final = await run(worker(tool("echo"), limits=limits), max_iterations=2)
    assert (final.reason, len(endpoint.requests)) == (reason, requests)


def test_an_unknown_price_is_named_and_hides_no_known_cost(endpoint, journal, start_engine):
    card = add_card(journal)
    journal.transact(Transaction.add_usage, card, "planner", 0, "priced", Usage(cost=3))
    journal.transact(Transaction.add_usage, card, "builder", 0, "local", Usage(cost=None))
    start_engine(assembly(endpoint.settings(budget=Budget(dollars=2)), AGENT))
    assert "has used $3.00" in asked(journal).question.description
    [notice] = journal.events(card, kinds=[Kind.NOTICE])
    assert "price is unknown" in notice.data["text"]
