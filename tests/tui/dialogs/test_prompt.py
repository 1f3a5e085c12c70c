"""The prompt box, and the dialogs that use it to make a card and to set a model up."""

import stat

from textual.events import Paste

from handrail.core.base.workspace import config_home
from handrail.core.journal.records import Hold, Status
from handrail.tui.dialogs.file_names import list_files, matching
from tests.support.board import add_card
from tests.support.git import init_repository, write
from tests.support.screen import at_board
from tests.support.waiting import until


def use(endpoint, monkeypatch):
    for name, value in endpoint.env.items():
        monkeypatch.setenv(name, value)


async def test_in_a_repository_a_new_card_is_a_task_with_tests_and_review(
    workspace, journal, endpoint, monkeypatch
):
    use(endpoint, monkeypatch)
    init_repository(
        workspace.root, {"Makefile": "test:\n\ttrue\n", "src/cart.py": "", "src/card.py": ""}
    )
    async with at_board(workspace) as person:
        await person.press("n", *"Fix @sr", "tab")
        await person.sees("make test", "@src/car", "src/cart.py")
        await person.press("t", "tab")
        person.app.post_message(Paste("and\r\nq \x1b[31mred"))
        await person.sees("q red")
        await person.press("enter")
        [card] = await until(journal.cards)
        assert (card.kind, card.status) == ("task", Status.READY)
        assert card.body == "Fix @src/cart.py and\nq red"
        assert card.params == {"checks": [], "tests": True, "review": True}

        await person.misses("New card")
        await person.press("n", *"Next", "tab", "space", "G", "left", "enter")
        _, second = await until(lambda: len(journal.cards()) == 2 and journal.cards())
        assert (second.kind, second.hold) == ("build", Hold.PARENTS)


async def test_the_unattended_switch_shows_the_budget_and_the_card_asks_at_once(
    workspace, journal, endpoint, monkeypatch
):
    use(endpoint, monkeypatch)
    async with at_board(workspace) as person:
        await person.press("n", *"A DAW", "tab", "down", "space")
        await person.sees("Unattended", "$50.00 or 8 hours of work")
        await person.press("enter")
        await person.sees("asks now for what it will need")
        [card] = journal.cards()
        assert card.hold is Hold.APPROVAL and journal.card_settings(card.id)["unattended"]


async def test_a_wrong_model_keeps_the_prompt_and_says_what_to_do(
    workspace, journal, endpoint, monkeypatch
):
    use(endpoint, monkeypatch)
    monkeypatch.setenv("HANDRAIL_MODEL", "no-such-model")
    async with at_board(workspace) as person:
        await person.press("n")
        await person.send("A long and careful prompt")
        await person.sees("✗", "no-such-model", "A long and careful prompt")
        assert journal.cards() == []


async def test_a_paste_past_the_limit_is_refused_and_a_stored_escape_stays_text(workspace, journal):
    card = journal.transact(add_card, "1", "Title", body="a\x1b[2Jb")
    async with at_board(workspace, card) as person:
        await person.press("e")
        person.app.post_message(Paste("x" * 300_000))
        await person.sees("over the limit of 200,000", "a␛[2Jb")
        assert "xxx" not in person.text


async def test_history_keeps_what_was_sent_and_what_was_abandoned(workspace, journal, timer):
    async with at_board(workspace, timer) as person:
        await person.press("s", *"first", "enter", "s", *"draft", "escape")
    async with at_board(workspace, timer) as person:
        await person.press("s", *"new", "up", "up", "down", "down", "up", "enter")
        said = [each.data["text"] for each in journal.events(timer, kinds=["comment"])]
        assert said == ["first", "draft"]


async def test_the_set_up_screen_tests_before_it_saves_for_the_user_alone(
    workspace, endpoint, monkeypatch
):
    monkeypatch.setenv("OPENAI_BASE_URL", endpoint.url)
    config = config_home() / "config.toml"
    async with at_board(workspace, size=(80, 24)) as person:
        await person.sees("Set up a model", endpoint.url)
        await person.press("enter", *endpoint.key, "enter", *"nope", "enter")
        await person.sees("✗", "nope")
        assert endpoint.key not in person.text
        assert not config.exists()
        await person.press("ctrl+u", *"scripted", "enter")
        await person.sees("It works")
        assert person.app.session.settings.model == "scripted"
        assert stat.S_IMODE(config.stat().st_mode) == 0o600


def test_files_are_offered_best_first_and_never_ignored_ones(tmp_path):
    files = {"docs/cart.md": "", "cart.py": "", "a/my_cart.py": "", "node_modules/cart.js": ""}
    write(tmp_path / "plain", files)
    write(init_repository(tmp_path / "repository", {".gitignore": "node_modules"}), files)
    for root in ("plain", "repository"):
        assert matching(list_files(tmp_path / root), "CART") == [
            "cart.py",
            "docs/cart.md",
            "a/my_cart.py",
        ]
