import json
from pathlib import Path

import pytest

from handrail.core.base.errors import Refused
from handrail.core.board import arranging, commands
from handrail.core.journal.records import Hold, Outcome, Status
from handrail.hands import choices
from tests.support.endpoint import call, calls
from tests.support.git import files_at, git, init_repository, write


def tools(*names):
    return f"[tools]\nrequired = {json.dumps(names)}\n"


def results(journal, card):
    return [event.data["text"] for event in journal.events(card.id, kinds=["result"])]


def test_a_run_gets_its_prompt_skills_settings_and_only_its_tools(hands, endpoint):
    files = {"SYSTEM.md": "Count sheep with file_read.", "skills/wool.md": "Wool is warm."}
    hands.add("count", f"{tools('file_read')}optional = ['teleport']\n[parameters]\nn = 3", files)
    hands.journal.transact(choices.choose, "ada", hands.entry("count"), {"n": "4"})
    endpoint.script(["Four sheep."])
    card = hands.run("count", "Only the black ones")
    assert (card.status, card.outcome) == (Status.DONE, Outcome.FINISHED)
    assert card.summary == "Four sheep."
    [request] = endpoint.requests
    assert (request.role, list(request.tools)) == ("hand", ["read_file"])
    for part in ("Count sheep", "Wool is warm.", "in Markdown", "file_read is read_file"):
        assert part in request.system
    for part in ("n = 4", "Only the black ones", "<time>", "reported nothing before"):
        assert part in request.last


def test_memory_and_the_last_result_reach_later_runs_of_that_hand_alone(hands, endpoint):
    for name in ("one", "two"):
        hands.add(name, tools("memory_store", "memory_recall"))
    recall = call("memory_recall", key="seen")
    endpoint.script(
        [
            *(call("memory_store", key="seen", value="v1.2"), "First report."),
            "NOTHING TO REPORT",
            *(recall, "Again."),
            *(recall, "Other."),
        ]
    )
    _, quiet, third, other = (hands.run(name) for name in ("one", "one", "one", "two"))
    assert quiet.summary == "Nothing to report."
    assert results(hands.journal, third) == ["v1.2"]
    assert "First report." in endpoint.requests[3].last
    assert "Nothing is stored" in results(hands.journal, other)[0]


@pytest.mark.parametrize(
    ("lines", "trusted", "named"),
    [
        (tools("read_file", "price_fetch"), True, "Nothing provides price_fetch"),
        ("[[requires]]\ncheck_value = 'no-such-program'", True, "no-such-program is not on PATH"),
        ("[[requires]]\nrequirement_type = 'api_key'\ncheck_value = 'NO_KEY'", True, "NO_KEY is"),
        ("[[settings]]\nkey = 'pages'\nrequired = true", True, "pages is not set"),
        ("", False, "not trusted"),
        ("schedule = '0 25 * * *'", True, "has hour 25"),
    ],
)
def test_a_hand_that_is_not_ready_never_reaches_the_model(hands, endpoint, lines, trusted, named):
    hands.add("oracle", lines, trusted=trusted)
    card = hands.run("oracle")
    assert card.outcome is Outcome.FAILED
    assert named in card.summary
    assert endpoint.requests == []


@pytest.mark.parametrize(
    ("lines", "replies", "why"),
    [
        ("", ["**FAILED:** the feed is down"], "could not do its work: the feed is down"),
        ("[output]\nformat = 'json'", ["{'a': 1}", '{"a": NaN}', "no"], "not valid JSON"),
        (f"{tools('list_files')}[agent]\nmax_iterations = 1", [call("list_files")], "limit"),
    ],
)
def test_a_run_that_did_not_do_its_work_fails(hands, endpoint, lines, replies, why):
    hands.add("feed", lines)
    endpoint.script(replies)
    card = hands.run("feed")
    assert (card.status, card.outcome) == (Status.REVIEW, Outcome.FAILED)
    assert why in card.summary
    assert len(endpoint.requests) == len(replies)


def test_invalid_json_goes_back_to_the_model(hands, endpoint):
    hands.add("feed", "[output]\nformat = 'json'")
    endpoint.script(["{oops", 'Here:\n```json\n{"a": 1}\n```'])
    assert hands.run("feed").summary == '{"a": 1}'
    assert "not valid JSON" in endpoint.requests[1].last


def test_the_workspace_is_read_only_and_its_secrets_are_hidden(hands, endpoint, workspace):
    write(workspace.root, {"notes.txt": "plain notes", ".env": "DB_PASSWORD=hunter2hunter2"})
    hands.add("peek", tools("read_file", "write_file", "run_bash"))
    steps = calls(
        call("read_file", path="notes.txt"),
        call("read_file", path=".env"),
        call("run_bash", command="cat .env; echo x > notes.txt"),
        call("write_file", path="notes.txt", content="mine"),
        call("read_file", path="notes.txt"),
    )
    endpoint.script([steps, "Done."])
    card = hands.run("peek")
    theirs, *_, own = results(hands.journal, card)
    assert "plain notes" in theirs and "mine" in own
    assert "hunter2" not in endpoint.requests[-1].text
    assert (workspace.root / "notes.txt").read_text() == "plain notes"
    [made] = hands.journal.state(card.id, "result")["files"]
    assert (card.status, Path(made).read_text()) == (Status.DONE, "mine")


def test_in_a_repository_its_changes_arrive_as_a_branch(hands, endpoint, workspace):
    root = init_repository(workspace.root, {"a.txt": "a"})
    write(root, {"draft.txt": "not committed"})
    hands.add("tidy", tools("read_file", "write_file"))
    steps = calls(call("read_file", path="draft.txt"), call("write_file", path="b", content="b"))
    endpoint.script([steps, "Added b."])
    card = hands.run("tidy")
    assert "not committed" in results(hands.journal, card)[0]
    assert (card.status, card.outcome) == (Status.REVIEW, Outcome.FINISHED)
    assert files_at(root, card.branch) == ["a.txt", "b"]
    assert not (root / "b").exists()


@pytest.mark.parametrize(("lines", "command"), [("", "ls"), ("[output]\nbranch = false", ">b")])
def test_a_run_with_nothing_to_keep_leaves_no_tree(hands, endpoint, workspace, lines, command):
    root = init_repository(workspace.root, {"a.txt": "a"})
    hands.add("look", tools("run_bash") + lines)
    endpoint.script([call("run_bash", command=command), "Looked."])
    assert hands.run("look").status is Status.DONE
    assert git(root, "for-each-ref", "--format=%(refname)") == "refs/heads/main"
    assert len(git(root, "worktree", "list").splitlines()) == 1


def test_a_dry_run_keeps_files_and_sends_nothing(hands, endpoint, workspace, webhook):
    hands.settings["channels"] = {"team": webhook.url}
    output = "[output]\nfile_drop = 'out'\nchannel = 'team'\n[approval_gates]\npublish = {}"
    hands.add("news", tools("memory_store", "kanban_create") + output)
    steps = calls(call("memory_store", key="k", value="v"), call("kanban_create", title="Fix"))
    endpoint.script([steps, "News."])
    card = hands.run("news", dry_run=True)
    for line in ("ask for publish", "write out/news_", "send to team"):
        assert f"[dry-run] {line}" in card.summary
    assert [each.id for each in hands.journal.cards()] == [card.id]
    assert hands.journal.states("hands/memory/news") == {}
    assert not (workspace.root / "out").exists() and webhook.paths == []


def test_a_hand_files_one_card_for_one_title(hands, endpoint):
    hands.add("lint", tools("kanban_create"))
    titles = ("Fix login", "fix  LOGIN", "Fix logout")
    endpoint.script([r for title in titles for r in (call("kanban_create", title=title), "Ok.")])
    for _ in titles:
        hands.run("lint")
    filed = hands.journal.cards(Status.BACKLOG)
    assert [card.title for card in filed] == ["Fix login", "Fix logout"]


def test_a_hand_never_overlaps_itself(hands, endpoint, journal):
    hands.add("slow", "[approval_gates]\nrestart = {}")
    waiting = hands.run("slow")
    with pytest.raises(Refused, match=f"has not finished {waiting.id}"):
        hands.start("slow")
    task = journal.transact(commands.create, "ada", "task", "Look at the logs", {})
    journal.transact(arranging.reassign, "ada", task.id, hand="slow")
    hands.work()
    assert journal.card(task.id).hold is Hold.PERSON
    endpoint.script(["First.", "Second."])
    hands.answer(waiting)
    hands.answer(task, commands.resume)
    assert hands.answer(task).summary == "Second."
    assert "Look at the logs" in endpoint.requests[1].last
