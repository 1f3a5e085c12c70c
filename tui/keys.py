"""Keys. Each binding is named for its action, and `[screen.keys]` rebinds it by that name."""

from textual.binding import Binding
from textual.dom import DOMNode
from textual.keys import key_to_character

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


def key(keys: str, action: str, does: str, footer: str = "", *, priority: bool = False) -> Binding:
    """Bind `keys` (Textual's names, with commas) to the method `action_ACTION`.

    `does` is its line in the help and the palette. With a `footer` word it is also offered at the
    foot of the screen. A `check_action` that answers False hides it from all three.
    """
    return Binding(
        keys, action, footer, show=bool(footer), tooltip=does, id=action, priority=priority
    )


def key_for(node: DOMNode, action: str, which: int = 0) -> str:
    """The key of an action of this node or of one around it, as the person has bound it."""
    if rebound := node.app._keymap.get(action):
        return key_name(rebound.split(",")[0])
    bound = (binding for each in node.ancestors_with_self for _, binding in each._bindings)
    names = [binding.key for binding in bound if binding.id == action]
    return key_name(names[which]) if names else ""


def key_name(name: str) -> str:
    """A key as a person reads it."""
    if name in _NAMES:
        return _NAMES[name]
    character = None if "+" in name else key_to_character(name)
    return character if character and character.isprintable() else name
