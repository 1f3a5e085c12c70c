"""The menus that take a card's work into a branch or a pull request."""

import pytest

from handrail.core.journal.records import Status
from handrail.core.journal.state import TARGET
from tests.support.board import add_card
from tests.support.screen import at_board
from tests.support.waiting import until


def in_conflict(tx, kind, args):
    card = add_card(tx, "c0de", "Translate", Status.REVIEW, branch="handrail/translate")
    tx.set_state(card, TARGET, "main")
    failed = {"error": "It conflicts with release.", "result": {"resolvable": True}}
    tx.set("commands", tx.request(kind, card, "ada", **args), failed | {"done_at": tx.now})
    return card


@pytest.fixture
def hand_over(workspace, journal):
    """Gives the arguments that `c` sends, in the menu of a key, after a try that failed."""

    async def hand_over(key, kind, **args):
        async with at_board(workspace, journal.transact(in_conflict, kind, args)) as person:
            await person.press(key)
            await person.sees("The last try failed", "to the agent")
            await person.press("c")
            await until(journal.pending_commands)
        [command] = journal.pending_commands()
        assert (command.kind, command.args["resolve"]) == (kind, True)
        return command.args

    return hand_over


async def test_a_merge_that_is_handed_over_keeps_its_target(hand_over):
    args = await hand_over("m", "merge", into="release", squash=True)
    assert (args.get("into"), args["squash"]) == ("release", True)


async def test_a_pull_request_that_is_handed_over_keeps_its_branches_and_stays_a_draft(hand_over):
    args = await hand_over("P", "pr", into="release", request={"draft": True, "branch": "uno"})
    sent = args["request"]
    assert (args.get("into"), sent["branch"], sent["draft"]) == ("release", "uno", True)
