"""The dialogs that say something to a card, or change it."""

from functools import partial

from handrail.core import board, commands
from handrail.core.errors import Refused
from handrail.core.journal.records import Card, Hold, Status
from handrail.core.journal.transaction import Transaction
from handrail.core.settings.load import reconnected
from handrail.core.text import headline
from handrail.tui.screens.card_keys import CardKeys
from handrail.tui.screens.dialogs import Choice, Option
from handrail.tui.screens.form import Field, Form
from handrail.tui.screens.prompt import Prompt, Switch


def steer_prompt(screen: CardKeys, card: Card) -> Prompt:
    times = {"next step": "", "interrupt": "cuts the current step short"}
    when = Switch("Deliver", times, "next step")

    def send(text: str) -> None:
        screen.command(commands.comment, card, text, interrupt=when.value == "interrupt")

    running = card.status is Status.RUNNING
    return Prompt(
        f"Steer “{headline(card.title, 50)}”",
        send,
        hint=card.note
        if card.hold is Hold.PERSON
        else ""
        if running
        else "The agent reads it when the card runs.",
        placeholder="What should the agent know?",
        switches=[when] if running else [],
        journal=screen.journal,
    )


def more_prompt(screen: CardKeys, card: Card) -> Prompt:
    return Prompt(
        f"More for “{headline(card.title, 50)}”",
        lambda text: screen.command(commands.retry, card, commands.checked_text(text, "message")),
        hint="The card is worked again, on top of what it has made.",
        placeholder="What more do you want?",
        journal=screen.journal,
    )


def retry_menu(screen: CardKeys, card: Card) -> Choice:
    session, kept = screen.session, screen.journal.card_settings(card.id)
    present = reconnected(kept, session.settings)

    def reconnect(tx: Transaction) -> None:
        tx.set_state(card.id, "settings", present)
        commands.retry(tx, session.actor, card.id)

    options = [Option("Work it again", partial(screen.command, commands.retry, card), "y")]
    if kept and present != kept:
        again = partial(screen.journal.transact, reconnect)
        options.append(Option("With the present endpoint", again, "e", session.settings.model))
    text = f"The agents work on “{headline(card.title, 50)}” again, on top of what they made."
    return Choice("Retry", options, text)


def body_prompt(screen: CardKeys, card: Card) -> Prompt:
    return Prompt(
        "Edit the prompt",
        lambda text: screen.command(board.edit, card, body=text),
        card.body,
        hint="The agent is told at its next step." if card.run is not None else "",
        journal=screen.journal,
    )


def details_form(screen: CardKeys, card: Card) -> Form:
    parents = [parent.id for parent in screen.journal.parents(card.id)]
    checks, actor = list(card.params.get("checks") or ()), screen.session.actor
    fields = [
        Field("title", "Title", card.title),
        Field("priority", "Priority", str(card.priority), hint="higher runs first"),
        Field("after", "After", " ".join(parents), hint="ids of the cards that it waits for"),
    ]
    # A line can hold only a one-line command; others stay as they are.
    lines = [check for check in checks if "\n" not in check]
    if card.kind in ("task", "build"):
        hint = "a command that must succeed"
        fields += [
            Field(f"check {n}", "Check", text, hint=hint) for n, text in enumerate([*lines, ""])
        ]

    def save(tx: Transaction, values: dict[str, str]) -> None:
        typed = [text for name, text in values.items() if name.startswith("check") and text]
        changed = (
            typed + [check for check in checks if check not in lines] if typed != lines else None
        )
        board.edit(tx, actor, card.id, title=values["title"], checks=changed)
        if (priority := _whole_number(values["priority"])) != card.priority:
            board.prioritise(tx, actor, card.id, priority)
        wanted = values["after"].replace(",", " ").split()
        for parent in dict.fromkeys([*wanted, *parents]):
            if (parent in wanted) != (parent in parents):
                (board.link if parent in wanted else board.unlink)(tx, actor, card.id, parent)

    return Form(f"Edit {card.id}", fields, lambda values: screen.journal.transact(save, values))


def reassign_form(screen: CardKeys, card: Card) -> Form:
    from handrail.hands.catalog import Catalog

    model = screen.journal.card_settings(card.id).get("model") or screen.session.settings.model
    fields = [Field("model", "Model", hint=f"now {model}; ENDPOINT:NAME for another endpoint")]
    hands = [each.name for each in Catalog(screen.session.workspace).entries() if each.hand]
    if card.kind in ("task", "hand"):
        fields.append(Field("hand", "Hand", hint=headline(f"or one of {', '.join(hands)}", 140)))

    def reassign(values: dict[str, str]) -> None:
        if (hand := values.get("hand")) and hand not in hands:
            raise Refused(f"There is no Hand {headline(hand)}. Name one of those above.")
        screen.command(board.reassign, card, **values)

    return Form(
        f"Reassign “{headline(card.title, 50)}”",
        fields,
        reassign,
        hint="Its run stops, and a new one carries on." if card.run is not None else "",
    )


def _whole_number(text: str) -> int:
    try:
        return int(text or 0)
    except ValueError:
        raise Refused(f"The priority “{headline(text, 20)}” is no whole number. Try 1.") from None
