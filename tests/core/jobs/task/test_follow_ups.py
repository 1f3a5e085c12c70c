from handrail.core.board import commands, commit_messages
from handrail.core.journal.records import Outcome
from tests.support.agents import asked
from tests.support.desk import writes
from tests.support.endpoint import call
from tests.support.git import commit, git

MESSAGE = "feat(app): shout\n\nNobody heard it."


def test_a_follow_up_goes_on_in_the_conversation_until_it_starts_afresh(desk, endpoint):
    commit(desk.root, {"other.txt": ""}, "fix(api): answer politely")
    done = f"Shouted.\n\n```commit\n{MESSAGE}\n```"
    looks = call("read_file", path="notes.txt")
    card = desk.ended(desk.add("Shout", looks, writes({"app.txt": "ONE\n"}), done))
    assert "fix(api): answer politely" in endpoint.requests[0].text
    assert (card.summary, len(endpoint.requests)) == ("Shouted.", 3)
    assert git(desk.root, "log", "-1", "--format=%B", card.branch) == MESSAGE

    desk.workers.replies["Shout"] = [call("ask_human", question="How loud?"), "Louder.", "Anew."]
    desk.do(commands.retry, card.id, "Louder")
    asked(desk.journal)
    before, after = endpoint.requests[2:]
    assert (after.system, after.messages[:5]) == (before.system, before.messages)
    assert "<task>" not in after.last and "Louder" in after.last

    desk.do(commands.cancel, card.id)  # Its question is left without an answer.
    desk.do(commands.retry, card.id, "Just do it")
    assert desk.ended(card.id).summary == "Louder."
    again = endpoint.requests[-1]
    assert "1\tnotes" in again.text and "stopped before this call had a result" in again.text
    assert again.text.count("<from_the_person>\nLouder") == 1

    desk.do(commands.retry, card.id, fresh=True)
    assert desk.ended(card.id).summary == "Anew."
    fresh = endpoint.requests[-1]
    assert (
        fresh.turn == 0 and "Just do it" in fresh.text and "Its worker said: Louder." in fresh.text
    )
    desk.request("merge", card, squash=True)
    assert git(desk.root, "log", "-1", "--format=%B") == MESSAGE


def test_a_long_conversation_is_compacted_and_keeps_what_the_person_said(desk, endpoint):
    endpoint.window = 9_000
    replies = (f"Reply {number}. {'word ' * 1_200}" for number in range(9))
    endpoint.script(lambda request: next(replies) if request.role == "worker" else "The notes.")
    card = desk.ended(desk.add("Think")).id
    for number in range(4):
        desk.do(commands.retry, card, f"More {number}")
        assert desk.ended(card).outcome is Outcome.FINISHED
    last = endpoint.requests[-1].text
    assert "The notes." in last and "Reply 0." not in last and not endpoint.overflows
    assert all(f"More {number}" in last for number in range(4)) and "<task>\nThink" in last


def test_without_a_proposal_the_subject_is_whole_words_of_the_prompt(journal):
    subjects = {
        "Reject an empty email. It crashes today.": "Reject an empty email",
        "Make " + "everything " * 12: "Make" + " everything" * 6,
        "Use v1.2 of app.py, e.g. here": "Use v1.2 of app.py, e.g. here",
        "x" * 90: "x" * 72,
    }
    cards = [journal.transact(commands.create, "ada", "task", each, {}) for each in subjects]
    assert [*map(commit_messages.subject_of, cards)] == [*subjects.values()]
