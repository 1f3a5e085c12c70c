"""Which of a workspace's settings apply before the person has trusted it.

Only what is listed here does, so a new setting waits for trust until someone decides otherwise.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from handrail.core.settings.sources import SettingsSource
from handrail.core.settings.values import Key, Values

_HARMLESS: tuple[Key, ...] = (
    ("model",),
    ("models",),
    ("fallback_model",),
    ("effort",),
    ("efforts",),
    ("retries",),
    ("max_iterations",),
    ("max_handoffs",),
    ("compress_threshold",),
    ("reset_threshold",),
    ("build",),
    ("board",),
    ("diagnostics",),
    ("package",),
    ("project", "check_timeout"),
    ("project", "parallel_checks"),
    ("proof", "junit"),
    ("screen", "theme"),
    ("screen", "ascii"),
)
_STRICTNESS = ("never", "auto", "ask")


def without_trust(
    source: SettingsSource, own: Sequence[SettingsSource], root: Path
) -> SettingsSource:
    """What is left of a workspace's file. `own` are the person's sources, weakest first."""
    theirs = {key: value for each in own for key, value in each.values.items()}
    given = {key: value for key, value in source.values.items() if key not in source.borrowed}
    values = {key: value for key, value in given.items() if _harmless(key, given, theirs, root)}
    return replace(source, values=values, variables={})


def _harmless(key: Key, given: Values, theirs: Values, root: Path) -> bool:
    value = given[key]
    if value == {} or (key in theirs and theirs[key] == value):
        return True
    match key:
        case ("endpoint", "key_env") | ("endpoints", _, "key_env"):
            return False
        case ("endpoint", "url") | ("endpoints", _, "url"):
            has_headers = any(each[:-1] == (*key[:-1], "headers") for each in theirs)
            return not has_headers and _takes_no_key(key[:-1], given, theirs)
        case ("endpoint", "headers", _) | ("endpoints", _, "headers", _):
            return False
        case ("endpoint", "key") | ("endpoints", _, "key"):
            # A key whose URL is held back would go to a URL that it was not written for.
            url = (*key[:-1], "url")
            return url not in given or _harmless(url, given, theirs, root)
        case ("endpoint", "parameters", _) | ("endpoints", _, "parameters", _):
            # Others can switch on a provider's own tools, which reach the web.
            return isinstance(value, int | float)
        case ("endpoint" | "endpoints", *_):
            return True
        case ("approvals",):
            return _STRICTNESS.index(value) >= _STRICTNESS.index(theirs.get(key, "auto"))
        case ("budget" | "daily_budget", _):
            return bool(value <= theirs.get(key, value))
        case ("build", "stop_after"):
            return set(value) >= set(theirs.get(key, ()))
        case ("builds_folder",):
            return _inside(value, root)
    return any(key[: len(table)] == table for table in _HARMLESS)


def _takes_no_key(endpoint: Key, given: Values, theirs: Values) -> bool:
    brings_its_own = given.get((*endpoint, "key"))
    at_stake = any(theirs.get((*endpoint, name)) for name in ("key", "key_env"))
    return bool(brings_its_own) or not at_stake


def _inside(folder: Any, root: Path) -> bool:
    return not folder.startswith("~") and (root / folder).resolve().is_relative_to(root)
