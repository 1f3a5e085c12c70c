"""A card's diagnostics, each with the actions that it offers."""

from functools import partial

from handrail.core.base.old_imports import renamed
from handrail.core.diagnostics import actions
from handrail.core.diagnostics.diagnostic import Action
from handrail.core.journal.records import Card
from handrail.tui.dialogs.card import reassign_form
from handrail.tui.dialogs.dialog import Choice, Option, Page
from handrail.tui.dialogs.opener import Opener
from handrail.tui.dialogs.prompt import Prompt
from handrail.tui.render.line import Line, cut, paragraphs
from handrail.tui.render.markup import markdown
from handrail.tui.terminal import outside
from handrail.tui.widgets.tile import Tile, warning


@renamed(face="tile")
def diagnostics_menu(screen: Opener, tile: Tile) -> Choice:
    def text(width: int) -> list[Line]:
        return [
            each
            for diagnostic in tile.diagnostics
            for each in ([], cut(warning(diagnostic), width), *paragraphs(diagnostic.detail, width))
        ][1:]

    offered: dict[tuple[str, str], tuple[Action, str]] = {}
    for diagnostic in tile.diagnostics:
        for action in diagnostic.actions:
            about = diagnostic.title if action.kind == "open_docs" else ""
            offered.setdefault((action.kind, str(action.payload)), (action, about))
    options = [
        Option(
            action.label,
            partial(_run, screen, tile.card, action),
            str(number) * (number < 10),
            about or _detail(action),
        )
        for number, (action, about) in enumerate(offered.values(), 1)
    ]
    return Choice("Diagnostics", options, text)


def _detail(action: Action) -> str:
    return ", ".join(filter(None, ["suggested" * action.suggested, action.payload.get("command")]))


async def _run(screen: Opener, card: Card, action: Action) -> None:
    act = partial(screen.command, actions.act, card, action)
    command = action.payload.get("command", "")
    match action.kind:
        case "comment":
            await screen.app.push_screen(Prompt(action.label, act, journal=screen.journal))
        case "reassign":
            await screen.app.push_screen(reassign_form(screen, card))
        case "open_docs":
            guide = actions.guide(action.payload["section"])
            await screen.app.push_screen(Page("Diagnostics", partial(markdown, guide)))
        case "cli_hint" if action.shows == "log":
            await screen.show_tab("log")
            await screen.action_open()
        case "cli_hint" if action.shows == "approvals":
            screen.action_approvals()
        case "cli_hint":
            outside.copy(screen.app, command, screen.session.workspace)
            await screen.app.push_screen(Page(action.label, f"Run this in a shell:\n\n  {command}"))
        case _:
            act()
