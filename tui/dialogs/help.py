"""The list of keys and the command palette. Both are made from the bindings themselves."""

from functools import partial
from itertools import zip_longest
from typing import Any

from textual.binding import Binding
from textual.dom import DOMNode
from textual.screen import Screen

from handrail.tui.dialogs.dialog import Finder, Option, Page
from handrail.tui.render.line import Line, cut, fit, line, paragraphs
from handrail.tui.render.theme import HEADING, MUTED, STRONG
from handrail.tui.terminal.keys import is_ours, key_name
from handrail.tui.terminal.textual_private import bindings_in_reach
from handrail.tui.widgets.footer import active_keys

_IN_PANE, _ANYWHERE = "In this pane", "Anywhere"
_REBINDING = "Dim keys do not apply now. To change a key, see [screen.keys] in the settings."


def palette(screen: Screen[Any]) -> Finder:
    # What the footer offers comes first, and moving within the pane last.
    actions = sorted(
        active_keys(screen),
        key=lambda active: 0 if active.binding.show else 1 + (active.node is screen.focused),
    )
    options = [
        Option(
            binding.tooltip,
            partial(screen.app.run_action, binding.action, node),
            key_name(binding.key),
        )
        for node, binding, *_ in actions
        if binding.action != "palette"
    ]
    return Finder("Actions", options)


def help_page(screen: Screen[Any]) -> Page:
    applying = {active.binding.action for active in active_keys(screen)}
    groups: dict[str, dict[str, list[Binding]]] = {}
    for node, binding in bindings_in_reach(screen):
        if is_ours(binding):
            group = groups.setdefault(_group(node, binding.action), {})
            group.setdefault(binding.action, []).append(binding)
    order = [vars(each).get("BINDING_GROUP_TITLE") for each in type(screen).__mro__]
    titles = sorted(groups, key=[_IN_PANE, *order, _ANYWHERE].index)

    def lines(width: int) -> list[Line]:
        columns = 2 if width >= 90 else 1
        shown: list[Line] = []
        for title in titles:
            actions = groups[title]
            rows = [_row(keys, action in applying) for action, keys in actions.items()]
            height = -(-len(rows) // columns)
            pairs = zip_longest(rows[:height], rows[height:], fillvalue=line())
            shown += [line((title, STRONG))]
            shown += [cut(fit(left, width // columns) + right, width) for left, right in pairs]
            shown += [[]]
        return shown + paragraphs(_REBINDING, width, MUTED)

    return Page("Keys", lines)


def _group(node: DOMNode, action: str) -> str:
    """The title of the class that binds an action."""
    if not isinstance(node, Screen):
        return _ANYWHERE if node is node.app else _IN_PANE
    for own in map(vars, type(node).__mro__):
        if any(getattr(binding, "action", None) == action for binding in own.get("BINDINGS", ())):
            return str(own.get("BINDING_GROUP_TITLE") or _IN_PANE)
    return _IN_PANE


def _row(bindings: list[Binding], applies: bool) -> Line:
    names = list(dict.fromkeys(key_name(each.key) for each in bindings))
    keys = " ".join(names[:2] if len(" ".join(names[:2])) < 10 else names[:1])
    does = bindings[0].tooltip
    return line((f"{keys:<10}", HEADING if applies else MUTED), does if applies else (does, MUTED))
