"""Every key that can be rebound. It imports every screen, so it loads only when keys are."""

import re
from functools import cache
from importlib import import_module
from pkgutil import walk_packages

from textual.binding import Binding
from textual.dom import DOMNode
from textual.keys import Keys

from handrail.core.settings.values import did_you_mean
from handrail.tui import dialogs, screens, widgets
from handrail.tui.terminal.keys import keymap

_MODIFIERS = re.compile(r"^((ctrl|alt|shift|super)\+)+")


def every_binding() -> list[Binding]:
    for package in (dialogs, screens, widgets):
        for module in walk_packages(package.__path__, f"{package.__name__}."):
            import_module(module.name)
    nodes = [DOMNode]
    for node in nodes:
        nodes += node.__subclasses__()
    ours = (node for node in dict.fromkeys(nodes) if node.__module__.startswith("handrail."))
    return [binding for node in ours for binding in vars(node).get("BINDINGS", ())]


@cache
def key_problem(rebound: tuple[tuple[str, str], ...]) -> str:
    """What is wrong with `[screen.keys]`, or nothing."""
    bindings = every_binding()
    actions = [binding.id or "" for binding in bindings]
    names = {"comma", *Keys, *(name for binding in bindings for name in binding.key.split(","))}
    for action, keys in rebound:
        if action.lower() not in actions:
            hint = f"{did_you_mean(action, actions)} docs/keys.md lists them.".lstrip()
            return f"screen.keys: there is no action {action}. {hint}"
        for name in keymap({action: keys}).get(action.lower(), "").split(","):
            bare = _MODIFIERS.sub("", name)
            if len(bare) != 1 and bare not in names:
                return f'screen.keys: {action} = "{keys}" names no key. Try "x", "ctrl+x" or "f5".'
    return ""
