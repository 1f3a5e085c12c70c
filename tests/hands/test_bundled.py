import re

import pytest

from handrail.core.board import commands
from handrail.core.journal.records import Outcome, Status
from handrail.hands import choices
from handrail.hands.catalog import Catalog
from handrail.hands.vocabulary import BUILT_IN
from tests.support.endpoint import call, calls
from tests.support.git import commit, git, init_repository


@pytest.fixture
def root(workspace):
    return init_repository(workspace.root, {"Makefile": "test:\n\t@sh check.sh\n", "check.sh": ""})


def test_each_is_off_and_needs_only_built_in_tools(workspace, journal):
    entries = Catalog(workspace).entries()
    assert [each.name for each in entries] == [
        "custodian",
        "digest",
        "reviewer",
        "scout",
        "sentinel",
    ]
    for entry in entries:
        hand = entry.loaded()
        assert hand.automatic and not choices.is_on(journal, entry)
        assert hand.system and not hand.warnings and {*hand.tools} <= {*BUILT_IN}


def test_the_digest_is_given_the_commits_and_the_cards(hands, endpoint, root, journal):
    commit(root, {"a": "a"}, "Speed up the checkout")
    journal.transact(commands.create, "ada", "task", "Export CSV", {}, queue=True)
    endpoint.script(["A good day."])
    assert hands.run("digest").outcome is Outcome.FINISHED
    assert "Tester: Speed up the checkout" in endpoint.requests[0].last
    assert "Export CSV" in endpoint.requests[0].last


def test_the_sentinel_files_one_card_for_a_broken_suite(hands, endpoint, root, journal):
    def sentinel(request):
        if request.turn == 0:
            return call("run_bash", command=re.search(r"<test_command>\n(.*)", request.last)[1])
        if request.turn == 1:
            title = f"Broken, take {len(endpoint.requests)}"
            return call("kanban_create", title=title, body=request.last)
        return request.last

    commit(root, {"check.sh": "echo total is wrong; touch junk; exit 1"})
    endpoint.script(sentinel)
    _, second = hands.run("sentinel"), hands.run("sentinel")
    [filed] = journal.cards(Status.BACKLOG)
    assert "total is wrong" in filed.body
    assert second.status is Status.DONE and f"No card was filed: {filed.id}" in second.summary
    assert git(root, "branch", "--format=%(refname:short)") == "main"


def test_the_reviewer_reads_a_card_that_enters_review(hands, endpoint, root, journal):
    def reviewer(request):
        if request.turn == 0:
            assert "+price = -1" in request.last
            folder = re.search(r"<its_files>\n(.*)", request.last)[1]
            return call("read_file", path=f"{folder}/shop.py")
        return f"**Do not merge yet**: {request.last}"

    worker = [call("write_file", path="shop.py", content="price = -1\n"), "Priced."]
    endpoint.script({"worker": worker, "hand": reviewer})
    hands.switch("reviewer")
    task, dropped = (journal.transact(commands.create, "ada", "task", t, {}).id for t in "AB")
    journal.transact(commands.cancel, "ada", dropped)
    hands.work()
    [review] = hands.history("reviewer")
    assert review.status is Status.ARCHIVED
    assert re.search(r"reviewer .*Do not merge yet.*price = -1", hands.said(task), re.S)
    assert journal.card(task).status is Status.REVIEW


def test_the_scout_fetches_its_pages_and_keeps_notes(hands, endpoint, webhook, journal):
    page = webhook.url
    hands.settings["approvals"] = "never"
    assert "pages is not set" in hands.run("scout").summary
    journal.transact(choices.choose, "ada", hands.entry("scout"), {"pages": page})
    endpoint.script(
        [
            calls(call("memory_recall", key=page), call("web_fetch", url=page)),
            lambda request: call("memory_store", key=page, value=request.last),
            "First look.",
        ]
    )
    assert hands.run("scout").summary == "First look."
    assert "Version 2 is out" in journal.state("hands/memory/scout", page)


def test_the_digest_can_read_a_commits_diff(hands, endpoint, root):
    made = commit(root, {"cart.py": "FREE_SHIPPING = 50\n"}, "wip")
    endpoint.script([call("read_commit", commit=made[:7]), "Shipping is free from 50."])
    assert hands.run("digest").outcome is Outcome.FINISHED
    assert "+FREE_SHIPPING = 50" in endpoint.requests[1].last


def test_the_sentinel_is_given_the_projects_own_runner(hands, endpoint, root):
    commit(root, {"Makefile": "", "calc.py": "", "test_calc.py": "import unittest\n"})
    endpoint.script(["All is well."])
    hands.run("sentinel")
    assert "<test_command>\npython3 -m unittest" in endpoint.requests[0].last


def test_the_custodian_sees_what_a_parked_card_asks_for(hands, endpoint, journal):
    prompt = "Upgrade the database\n\nStart this once the backups are green."
    journal.transact(commands.create, "ada", "task", prompt, {}, queue=True)
    endpoint.script(lambda request: '{"actions": []}')
    hands.run("custodian")
    assert "once the backups are green" in endpoint.requests[0].text
