"""A card's doubts: the evidence beside the agent's reason, and the person's answer."""

from functools import partial
from typing import Any

from textual.app import App

from handrail.core.base.text import count, headline
from handrail.core.board import doubts
from handrail.core.journal.records import Card
from handrail.core.journal.transaction import Journal
from handrail.tui.dialogs.dialog import Choice, Option
from handrail.tui.dialogs.prompt import Prompt, attaching
from handrail.tui.render.evidence import doubt_lines


def doubts_menu(app: App[Any], journal: Journal, actor: str, card: Card) -> Choice:
    """The journal may be another workspace's."""
    unanswered = [e for e in doubts.doubts_of(journal, card.id) if not e.accepted_by]
    accept = partial(journal.transact, doubts.accept, actor, card.id)
    send_back = partial(journal.transact, doubts.send_back, actor, card.id)

    def typing(title: str, then: partial[Card], placeholder: str) -> object:
        files = attaching(journal, card.id) if then is send_back else None
        asking = Prompt(title, then, placeholder=placeholder, journal=journal, files=files)
        return app.push_screen(asking)

    options = [
        Option("Accept", accept, "a", "for this evidence only"),
        Option("Accept, and say why", partial(typing, "Accept", accept, "Why is it right?"), "w"),
        Option("Send it back", send_back, "b", "the agent is shown the evidence"),
        Option(
            "Send it back with a message",
            partial(typing, "Send back", send_back, "What should it put right?"),
            "s",
        ),
    ]
    title = f"{count(len(unanswered), 'doubt')}: “{headline(card.title, 40)}”"
    return Choice(title, options, partial(doubt_lines, unanswered, evidence=True))
