"""Keys. Each binding is named for its action, and `[screen.keys]` rebinds it by that name."""

from collections.abc import Mapping

from textual.binding import Binding
from textual.dom import DOMNode
from textual.keys import key_to_character

from handrail.tui.terminal.textual_private import bindings_of, rebound_keys

_NAMES = {
    "escape": "esc",
    "up": "↑",
    "down": "↓",
    "left": "←",
    "right": "→",
    "pageup": "pgup",
    "pagedown": "pgdn",
    "space": "space",
    "enter": "enter",
    "tab": "tab",
    "slash": "/",
    "plus": "+",
    "minus": "-",
}
_TEXTUAL_NAMES = {shown: name for name, shown in _NAMES.items()}


def key(
    keys: str, action: str, does: str, footer: str = "", *, priority: bool = False, name: str = ""
) -> Binding:
    """Bind `keys` (Textual's names, with commas) to the method `action_ACTION`.

    `does` is its line in the help and the palette. With a `footer` word it is also offered at the
    foot of the screen. A `check_action` that answers False hides it from all three. Actions that
    take turns on one key share a `name`, so that they are rebound together. One with arguments,
    such as `step(-1)`, needs a `name` to be rebound by.
    """
    return Binding(
        keys, action, footer, bool(footer), priority=priority, tooltip=does, id=name or action
    )


def is_ours(binding: Binding) -> bool:
    """False for the keys that Textual's own widgets bring."""
    return bool(binding.id and binding.tooltip)


def keymap(rebound: Mapping[str, str]) -> dict[str, str]:
    """The person's keys as Textual spells them. A lone letter keeps its case."""

    def spelled(name: str) -> str:
        return name if len(name) == 1 else _TEXTUAL_NAMES.get(name.lower(), name.lower())

    return {
        action.lower(): ",".join(spelled(name.strip()) for name in keys.split(","))
        for action, keys in rebound.items()
        if all(name.strip() for name in keys.split(","))
    }


def key_for(node: DOMNode, action: str, which: int = 0) -> str:
    """The key of an action of this node or of one around it, as the person has bound it."""
    if rebound := rebound_keys(node.app, action):
        return key_name(rebound.split(",")[0])
    bound = (binding for each in node.ancestors_with_self for binding in bindings_of(each))
    names = [binding.key for binding in bound if binding.id == action]
    return key_name(names[which]) if names else ""


def key_name(name: str) -> str:
    """A key as a person reads it."""
    if name in _NAMES:
        return _NAMES[name]
    character = None if "+" in name else key_to_character(name)
    return character if character and character.isprintable() else name
