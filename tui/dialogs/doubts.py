"""A card's doubts: the evidence beside the agent's reason, and the person's answer."""

from functools import partial

from handrail.core.base.text import count, headline
from handrail.core.board import doubts
from handrail.core.journal.records import Card
from handrail.tui.dialogs.dialog import Choice, Option
from handrail.tui.dialogs.opener import Commander
from handrail.tui.dialogs.prompt import Prompt, attaching
from handrail.tui.render.evidence import doubt_lines


def doubts_menu(screen: Commander, card: Card) -> Choice:
    unanswered = [e for e in doubts.doubts_of(screen.journal, card.id) if not e.accepted_by]
    accept = partial(screen.command, doubts.accept, card)
    send_back = partial(screen.command, doubts.send_back, card)

    def typing(title: str, then: partial[Card], placeholder: str) -> object:
        files = attaching(screen.journal, card.id) if then is send_back else None
        asking = Prompt(title, then, placeholder=placeholder, journal=screen.journal, files=files)
        return screen.app.push_screen(asking)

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
