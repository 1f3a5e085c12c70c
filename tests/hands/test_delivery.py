import re
import socket
from datetime import datetime
from unittest.mock import Mock

import pytest

from handrail.core.base.errors import HandrailError
from handrail.core.board import commands
from handrail.core.journal.records import Hold, Status
from handrail.hands.channels import Unconfirmed, open_channel
from handrail.hands.output import drop
from tests.support.waiting import wait_for

BOTH = "[output]\nfile_drop = 'out'\nchannel = 'team'"
NOON = datetime(2026, 3, 1, 12).timestamp()


@pytest.fixture
def news(hands, webhook):
    hands.settings["channels"] = {"team": webhook.url}
    hands.add("news", BOTH)


@pytest.mark.parametrize(
    ("format", "extension", "output"),
    [
        ("markdown", "md", "# Café\n\n**new**"),
        ("json", "json", '{"a": "<b>"}'),
        ("html", "html", "<p>new</p>"),
        ("text", "txt", "a < b"),
    ],
)
def test_output_goes_as_it_is_to_file_and_channel(
    hands, endpoint, webhook, workspace, format, extension, output
):
    hands.settings["channels"] = {"team": f"{webhook.url}?token=abc"}
    hands.add("news", f"{BOTH}\nformat = '{format}'")
    endpoint.script([output])
    assert hands.run("news").summary == output
    [file] = (workspace.root / "out").iterdir()
    assert re.fullmatch(rf"news_\d{{8}}_\d{{6}}\.{extension}", file.name)
    assert file.read_text() == f"{output}\n"
    assert (webhook.messages, webhook.paths) == ([output], ["/hook?token=abc"])


def test_a_quiet_run_delivers_nothing(hands, news, endpoint, webhook, workspace):
    endpoint.script(["`NOTHING TO REPORT`"])
    assert hands.run("news").status is Status.DONE
    assert webhook.paths == [] and not (workspace.root / "out").exists()


@pytest.mark.parametrize("links", [True, False])
def test_a_drop_never_overwrites_and_is_not_repeated_after_a_crash(
    hands, news, workspace, monkeypatch, links
):
    if not links:
        monkeypatch.setattr("os.link", Mock(side_effect=PermissionError))
    hand, root = hands.entry("news").hand, workspace.root
    first, second = (drop(root, hand, text, NOON, again=False) for text in ("one", "two"))
    assert (first.name, second.name) == ("news_20260301_120000.md", "news_20260301_120001.md")
    assert drop(root, hand, "two", NOON, again=True) == second
    assert sorted(file.read_text() for file in first.parent.iterdir()) == ["one\n", "two\n"]


def test_a_drop_does_not_follow_a_link_out_of_the_workspace(hands, news, workspace, tmp_path):
    (workspace.root / "out").symlink_to(tmp_path)
    with pytest.raises(HandrailError, match="leads out of the workspace"):
        drop(workspace.root, hands.entry("news").hand, "x", NOON, again=False)


def test_a_long_message_is_split_and_no_part_is_sent_twice(hands, news, endpoint, webhook):
    lines = [f"line {number} {'word ' * 20}." for number in range(700)]
    endpoint.script(["\n".join(lines)])
    webhook.statuses += [200, 503]
    hands.run("news")
    assert [each["title"] for each in webhook.received] == [f"news ({n}/3)" for n in (1, 2, 3)]
    assert [line for part in webhook.messages for line in part.splitlines()] == lines


def test_a_failed_delivery_is_retried_without_the_model(hands, news, endpoint, webhook, workspace):
    endpoint.script(["News."])
    webhook.statuses += [500] * 3
    card = hands.run("news")
    assert card.hold is Hold.PERSON
    assert "Not delivered to team" in card.note and "500" in card.note
    assert hands.answer(card, commands.retry).status is Status.DONE
    assert webhook.messages == ["News."]
    assert len(endpoint.requests) == len([*(workspace.root / "out").iterdir()]) == 1


def test_a_file_that_cannot_be_written_does_not_hold_up_the_channel(
    hands, news, endpoint, webhook, workspace
):
    (workspace.root / "out").write_text("a file in the way")
    endpoint.script(["News."])
    card = hands.run("news")
    assert "Not delivered to out" in card.note
    (workspace.root / "out").unlink()
    assert hands.answer(card, commands.retry).status is Status.DONE
    assert webhook.messages == ["News."]


@pytest.mark.parametrize(("answer", "sent"), [(commands.approve, 2), (commands.reject, 1)])
def test_a_delivery_of_unknown_fate_asks(hands, news, endpoint, webhook, journal, answer, sent):
    endpoint.script(["News."])
    webhook.answering.clear()
    card, engine = hands.start("news"), hands.engine()
    wait_for(lambda: webhook.received)
    engine.stop()
    wait_for(lambda: journal.card(card.id).status is Status.READY)
    webhook.answering.set()
    engine.join()
    hands.work()
    assert "may have arrived" in journal.open_approvals()[0].question.description
    assert hands.answer(card, answer).status is Status.DONE
    assert webhook.messages == ["News."] * sent


def test_a_send_that_times_out_is_repeated_only_on_the_persons_word(
    hands, news, endpoint, webhook, journal
):
    hands.settings["channels"] = {"team": webhook.impatient_url}
    endpoint.script(["News."])
    webhook.answering.clear()
    card = hands.run("news")
    assert "may have arrived" in journal.open_approvals()[0].question.description
    assert wait_for(lambda: webhook.messages) == ["News."]
    assert hands.answer(card).hold is Hold.APPROVAL
    assert hands.answer(card, commands.reject).status is Status.DONE
    wait_for(lambda: webhook.messages == ["News."] * 2)


@pytest.mark.parametrize(("status", "open"), [(None, False), (503, False), (504, True), (0, True)])
async def test_only_a_message_that_left_and_got_no_answer_may_have_arrived(webhook, status, open):
    webhook.statuses.append(status)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}" if status is None else webhook.url
        with pytest.raises(HandrailError) as raised:
            await (await open_channel("team", url)).send("Title", "News.")
    assert isinstance(raised.value, Unconfirmed) is open


def test_a_channel_that_is_not_set_up_is_said_and_a_bad_url_is_not_shown(hands, endpoint):
    hands.settings["channels"] = {"bad": "nosuch://secret-token"}
    hands.add("news", "[output]\nchannel = ['team', 'bad']")
    endpoint.script(["News."])
    said = hands.said(hands.run("news").id)
    assert "Nothing was sent to team" in said and "channels.bad is no URL" in said
    assert "secret-token" not in said
