"""The dialogs that say something to a card, or change it."""

from functools import partial

from handrail.core.base.errors import Refused
from handrail.core.base.text import headline
from handrail.core.board import arranging, commands
from handrail.core.journal.records import Card, Hold, Status
from handrail.core.journal.state import SETTINGS
from handrail.core.journal.transaction import Transaction
from handrail.core.settings.agents import OWN
from handrail.core.settings.load import card_settings, overridden, reconnected
from handrail.core.settings.unattended import KINDS
from handrail.tui.dialogs.dialog import Choice, Option
from handrail.tui.dialogs.form import Field, Form
from handrail.tui.dialogs.opener import Opener
from handrail.tui.dialogs.prompt import Prompt, Switch, attaching

_FRESH = "it keeps the files and your messages"
_CHECK_FIELDS = {
    "checks": ("Check", "a command that must succeed"),
    "sealed": ("Sealed", "a check that no agent sees"),
}


def steer_prompt(screen: Opener, card: Card) -> Prompt:
    times = {"next step": "", "interrupt": "cuts the current step short"}
    when = Switch("Deliver", times, "next step")

    def send(text: str) -> None:
        screen.command(commands.say, card, text, interrupt=when.value == "interrupt")

    running = card.status is Status.RUNNING
    later = "" if running else "The agent reads it when the card runs."
    if any(each.question.kind == "plan" for each in screen.journal.open_approvals(card.id)):
        later = "This answers its plan, and it makes another."
    return Prompt(
        f"Steer “{headline(card.title, 50)}”",
        send,
        hint=card.note if card.hold is Hold.PERSON else later,
        placeholder="What should the agent know?",
        switches=[when] if running else [],
        journal=screen.journal,
        files=attaching(screen.journal, card.id),
    )


def more_prompt(screen: Opener, card: Card) -> Prompt:
    ways = {"same": "it remembers all so far", "fresh": _FRESH}
    talk = Switch("Conversation", ways, "same")

    def send(text: str) -> None:
        text = commands.checked_text(text, "message")
        screen.command(commands.retry, card, text, fresh=talk.value == "fresh")

    return Prompt(
        f"More for “{headline(card.title, 50)}”",
        send,
        hint="The card is worked again, on top of what it has made.",
        placeholder="What more do you want?",
        switches=[talk] if card.kind == "task" else [],
        journal=screen.journal,
        files=attaching(screen.journal, card.id),
    )


def retry_menu(screen: Opener, card: Card) -> Choice:
    session, kept = screen.session, screen.journal.card_settings(card.id)
    present = reconnected(kept, session.settings)

    def reconnect(tx: Transaction) -> None:
        tx.set_state(card.id, SETTINGS, present)
        commands.retry(tx, session.actor, card.id)

    def the_other_way(tx: Transaction) -> None:
        from handrail.core.proof.unattended import ask_for_needs

        changed = overridden(kept, {"unattended": not kept.get("unattended")})
        tx.set_state(card.id, SETTINGS, changed)
        commands.retry(tx, session.actor, card.id)
        ask_for_needs(tx, card.id, card_settings(changed, session.settings))

    options = [Option("Work it again", partial(screen.command, commands.retry, card), "y")]
    if card.kind == "task":
        afresh = partial(screen.command, commands.retry, card, fresh=True)
        options.append(Option("In a fresh conversation", afresh, "f", _FRESH))
    if kept and present != kept:
        again = partial(screen.journal.transact, reconnect)
        options.append(Option("With the present endpoint", again, "e", session.settings.model))
    if card.kind in KINDS:
        label = "Asking you when it must" if kept.get("unattended") else "Unattended"
        options.append(Option(label, partial(screen.journal.transact, the_other_way), "u"))
    text = f"The agents work on “{headline(card.title, 50)}” again, on top of what they made."
    return Choice("Retry", options, text)


def body_prompt(screen: Opener, card: Card) -> Prompt:
    return Prompt(
        "Edit the prompt",
        lambda text: screen.command(arranging.edit, card, body=text),
        card.body,
        hint="The agent is told at its next step." if card.run is not None else "",
        journal=screen.journal,
    )


def details_form(screen: Opener, card: Card) -> Form:
    parents = [parent.id for parent in screen.journal.parents(card.id)]
    actor = screen.session.actor
    fields = [
        Field("title", "Title", card.title),
        Field("priority", "Priority", str(card.priority), hint="higher runs first"),
        Field("after", "After", " ".join(parents), hint="ids of the cards that it waits for"),
    ]
    lists = _CHECK_FIELDS if card.kind in ("task", "build") else {}
    # A line can hold only a one-line command; others stay as they are.
    lines = {name: [c for c in card.params.get(name) or () if "\n" not in c] for name in lists}
    for name, (label, hint) in lists.items():
        shown = enumerate([*lines[name], ""])
        fields += [Field(f"{name} {n}", label, text, hint=hint) for n, text in shown]

    def edited(name: str, values: dict[str, str]) -> list[str] | None:
        typed = [text for field, text in values.items() if field.startswith(name) and text]
        longer = [each for each in card.params.get(name) or () if "\n" in each]
        return typed + longer if typed != lines.get(name, []) else None

    def save(tx: Transaction, values: dict[str, str]) -> None:
        checks, sealed = (edited(name, values) for name in _CHECK_FIELDS)
        arranging.edit(tx, actor, card.id, title=values["title"], checks=checks, sealed=sealed)
        if (priority := _whole_number(values["priority"])) != card.priority:
            arranging.prioritise(tx, actor, card.id, priority)
        wanted = values["after"].replace(",", " ").split()
        for parent in dict.fromkeys([*wanted, *parents]):
            if parent not in parents:
                arranging.link(tx, actor, card.id, parent)
            elif parent not in wanted:
                arranging.unlink(tx, actor, card.id, parent)

    return Form(f"Edit {card.id}", fields, lambda values: screen.journal.transact(save, values))


def reassign_form(screen: Opener, card: Card) -> Form:
    from handrail.core.outside.access import check_choice, readiness
    from handrail.hands.catalog import Catalog

    settings = card_settings(screen.journal.card_settings(card.id), screen.session.settings)
    model = settings.model or "none"
    fields = [Field("model", "Model", hint=f"now {model}; ENDPOINT:NAME for another endpoint")]
    if ready := [each.name for each in readiness(settings) if each.ready]:
        names = ", ".join([*ready, OWN])
        fields.append(Field("agent", "Agent", hint=f"or one of {names}; ROLE=NAME for one role"))
    hands = [each.name for each in Catalog(screen.session.workspace).entries() if each.hand]
    if card.kind in ("task", "hand"):
        fields.append(Field("hand", "Hand", hint=headline(f"or one of {', '.join(hands)}", 140)))

    def reassign(values: dict[str, str]) -> None:
        if (hand := values.get("hand")) and hand not in hands:
            raise Refused(f"There is no Hand {headline(hand)}. Name one of those above.")
        if agent := values.get("agent"):
            check_choice(settings, agent)
        screen.command(arranging.reassign, card, **values)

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
