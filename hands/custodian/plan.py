"""Reads the plan in the Custodian's reply. There are three kinds of action, and no fourth."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from handrail.core.base.errors import HandrailError
from handrail.core.base.notation import folded
from handrail.core.base.record import Json
from handrail.core.base.text import headline
from handrail.core.journal.records import Status

ACTION_LIMIT = 100
NOTE_LIMIT = 2_000

_FENCED = re.compile(r"```[ \t]*(\w*)\s*(?=[\[{\"\w])")
_WRAPPERS = ("plan", "actions")
_STATUSES = {status.value: status for status in Status}
_STATUSES |= {"todo": Status.BACKLOG, "cancelled": Status.ARCHIVED, "canceled": Status.ARCHIVED}


@dataclass(frozen=True)
class Progress:
    summary: str
    event_type: str = "note"
    card: str | None = None  # at the head of its workstream

    def __str__(self) -> str:
        return f"{self.event_type} on {self.card or 'the workspace'}: {headline(self.summary, 200)}"


@dataclass(frozen=True)
class Move:
    card: str
    status: Status
    reason: str = ""

    def __str__(self) -> str:
        return f"move {self.card} to {self.status}"


@dataclass(frozen=True)
class Flag:
    card: str
    note: str

    def __str__(self) -> str:
        return f"flag {self.card}: {headline(self.note, 200)}"


@dataclass(frozen=True)
class Invalid:
    """Something in the plan that is no action of the Custodian's."""

    what: str
    why: str

    def __str__(self) -> str:
        return self.what


Action = Progress | Move | Flag | Invalid


@dataclass(frozen=True)
class Plan:
    observations: tuple[str, ...]
    actions: tuple[Action, ...]


def read_plan(reply: str) -> Plan:
    """Raises HandrailError where there is no plan to read. A bad entry spoils only itself."""
    observations: list[Any] = []
    actions: list[Action] = []
    for key, entries in _unwrapped(_plan_object(reply)):
        if key != "observations":
            actions += _actions(key, entries)
        elif entries:
            observations += entries if isinstance(entries, list) else [entries]
    if len(actions) > ACTION_LIMIT:
        rest = f"{len(actions) - ACTION_LIMIT:,} more actions"
        actions[ACTION_LIMIT:] = [Invalid(rest, f"a plan holds {ACTION_LIMIT} at most")]
    return Plan(tuple(map(_words, observations[:ACTION_LIMIT])), tuple(actions))


def _plan_object(reply: str) -> Json:
    """The last json block: earlier ones are drafts. Decoded in place, as notes may hold fences."""
    decoder, found, end = json.JSONDecoder(strict=False), [], 0
    starts = [
        fence.end()
        for fence in _FENCED.finditer(reply)
        if fence[1].lower() == "json" or (not fence[1] and reply[fence.end()] == "{")
    ]
    if reply.lstrip().startswith("{"):
        starts.insert(0, len(reply) - len(reply.lstrip()))
    for start in starts[:ACTION_LIMIT]:
        if start >= end:
            try:
                value, end = decoder.raw_decode(reply, start)
            except (ValueError, RecursionError) as error:
                value = error
            found.append(value)
    if not found:
        raise HandrailError("the reply holds no plan in a fenced json block")
    if isinstance(found[-1], Exception):
        raise HandrailError(f"the plan is not valid JSON ({found[-1]})")
    if not isinstance(found[-1], dict):
        raise HandrailError("the plan is not a JSON object")
    return found[-1]


def _unwrapped(plan: Json) -> list[tuple[str, Any]]:
    """Its keys and values, with those that a model has put one level down, as under `plan`."""
    keys = {"observations", *_READERS}
    found: list[tuple[str, Any]] = []
    others = []
    for written, value in plan.items():
        key = folded(written)
        inner = {folded(k): v for k, v in value.items()} if isinstance(value, dict) else {}
        # Beside other keys, an object of any other name may hold what the model decided against.
        if inner.keys() & keys and key not in keys and (key in _WRAPPERS or len(plan) == 1):
            found += inner.items()
        elif key not in _WRAPPERS:
            found.append((key, value))
        elif value:
            others.append((key, value))
    if others and not any(key in _READERS for key, _ in found):
        raise HandrailError(f'"{others[0][0]}" is none of a plan\'s keys ({", ".join(_READERS)})')
    return found + others


def _actions(key: str, entries: Any) -> list[Action]:
    if key not in _READERS:
        what = f"{headline(key, 40)} {headline(_words(entries), 120)}"
        return [Invalid(what, "the Custodian can only add an event, move a card or flag one")]
    if not isinstance(entries, list | None):
        return [Invalid(headline(f"{key} {_words(entries)}", 160), "malformed: it is not a list")]
    return [_action(key, entry) for entry in entries or []]


def _action(key: str, entry: Any) -> Action:
    try:
        if not isinstance(entry, dict):
            raise HandrailError("it is not an object")
        return _READERS[key](entry)
    except HandrailError as error:
        return Invalid(headline(f"{key} {_words(entry)}", 160), f"malformed: {error}")


def _progress(entry: Json) -> Progress:
    kind = headline(_field(entry, "event_type", "note"), 40)
    return Progress(_field(entry, "summary"), kind, _card(entry, "workstream_id", "") or None)


def _move(entry: Json) -> Move:
    status = _STATUSES.get(_field(entry, "status").lower())
    if status is None:
        raise HandrailError(f"the status is none of {', '.join(Status)}")
    return Move(_card(entry, "task_id"), status, _field(entry, "reason", ""))


def _flag(entry: Json) -> Flag:
    return Flag(_card(entry, "task_id"), _field(entry, "note"))


def _card(entry: Json, key: str, default: str | None = None) -> str:
    return headline(_field(entry, key, default), 40)


def _field(entry: Json, key: str, default: str | None = None) -> str:
    value = entry.get(key)
    if not isinstance(value, str | None):
        raise HandrailError(f"{key} is not text")
    if text := (value or "").strip():
        return text[:NOTE_LIMIT]
    if default is None:
        raise HandrailError(f"{key} is missing")
    return default


def _words(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    # On one line, so that nothing a model writes can pass for a line of the report.
    return " ".join(text[:NOTE_LIMIT].split())


_READERS: dict[str, Callable[[Json], Action]] = {
    "progress_events": _progress,
    "tasks_to_update": _move,
    "tasks_to_flag": _flag,
}
