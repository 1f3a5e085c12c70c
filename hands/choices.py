"""What the person has chosen for a Hand in this workspace.

It is kept in the journal, so it works for bundled Hands too, and never touches a trusted file.
"""

import json
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from handrail.core.base.errors import HandrailError, Refused
from handrail.core.base.notation import read_flag
from handrail.core.base.record import Json
from handrail.core.board import commands
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import Outcome
from handrail.core.journal.state import Key
from handrail.core.journal.transaction import Transaction
from handrail.hands import cards, marks
from handrail.hands.catalog import Entry
from handrail.hands.hand import Hand, Setting
from handrail.hands.schedule import read_schedule

_CHOICES = "hands/choices"
_CHOSEN = Key[Json]("", {})  # by a Hand's name


def is_on(journal: Reader, entry: Entry) -> bool:
    """Whichever changed last decides: the switch, or `enabled` in the manifest."""
    enabled, switch = entry.loaded().enabled, cards.switch_of(journal, entry.name)
    # The user's Hands and the bundled ones are in every workspace, so none starts unasked.
    if enabled and entry.origin != "workspace":
        return bool(switch and switch["on"])
    return bool(switch["on"]) if switch and switch["enabled"] == enabled else enabled


def overtaken(journal: Reader, entry: Entry) -> bool:
    """Whether `enabled` has been edited since the switch was last set."""
    switch = cards.switch_of(journal, entry.name)
    return switch is not None and switch["enabled"] != entry.loaded().enabled


def follow_manifest(tx: Transaction, entry: Entry) -> None:
    """Set the switch to an edit, so that undoing the edit does not bring the old position back."""
    if switch := cards.switch_of(tx, entry.name):
        now = cards.Switch(on=is_on(tx, entry), enabled=entry.loaded().enabled, at=switch["at"])
        tx.set_state(cards.SWITCHES, cards.SWITCH.of(entry.name), now)


def switch(tx: Transaction, actor: str, entry: Entry, on: bool) -> None:
    """Switching on also ends a pause. What fell due before that moment does not run."""
    hand = configured(tx, entry)
    if on and not hand.automatic:
        raise Refused(
            f"{hand.name} has no schedule or trigger to switch on. "
            f'Give it one with `handrail hands set {hand.name} --schedule "0 9 * * *"`.'
        )
    if not (on and is_on(tx, entry)):
        marks.forget(tx, hand.name)
    now = cards.Switch(on=on, enabled=hand.enabled, at=tx.now)
    tx.set_state(cards.SWITCHES, cards.SWITCH.of(hand.name), now)
    if on:
        marks.arm(tx, hand)
    text = f"{hand.name} switched {'on' if on else 'off'} by {actor}"
    tx.log_command("switch_hand", None, actor, text, hand=hand.name, on=on)


def is_paused(journal: Reader, name: str, max_failures: int) -> bool:
    """Whether too many runs in a row have failed since the person last switched it on."""
    since = switch["at"] if (switch := cards.switch_of(journal, name)) else 0
    latest = cards.verdicts(journal, name, max_failures)
    failed = [card for card in latest if card.outcome is Outcome.FAILED and card.created_at > since]
    return len(failed) == max_failures


def choose(
    tx: Transaction,
    actor: str,
    entry: Entry,
    values: Mapping[str, str],
    *,
    schedule: str | None = None,
    timezone: str | None = None,
    channels: str | None = None,
) -> None:
    """Store typed values. One that equals the manifest's is dropped, and follows its edits."""
    hand, now, choices = entry.loaded(), configured(tx, entry), chosen(tx, entry.name)
    for key, text in values.items():
        setting = _setting(hand, key)
        choices.setdefault("settings", {})[setting.key] = value = typed(setting, text)
        if value == setting.value:
            del choices["settings"][setting.key]
    if schedule is not None or timezone is not None:
        rule = schedule if schedule is not None else now.schedule.rule if now.schedule else ""
        if timezone and not rule.strip():
            raise Refused(f"{hand.name} has no schedule for a time zone to apply to. Give it one.")
        zone = timezone or (now.schedule.timezone if now.schedule else "local")
        wanted = read_schedule(rule, zone) if rule.strip() else None
        choices["schedule"] = wanted and [wanted.rule, wanted.timezone]
        if wanted == hand.schedule:
            del choices["schedule"]
    if channels is not None:
        if "://" in channels:
            raise Refused(
                "Put a channel's URL under [channels] in your settings, and name it here."
            )
        choices["channels"] = channels.replace(",", " ").split()
        if tuple(choices["channels"]) == hand.output.channels:
            del choices["channels"]
    tx.set_state(_CHOICES, _CHOSEN.of(hand.name), choices)
    if is_on(tx, entry):
        marks.arm(tx, configured(tx, entry))
    tx.log_command("set_hand", None, actor, f"{hand.name} set by {actor}", hand=hand.name)


def chosen(journal: Reader, name: str) -> Json:
    return journal.state(_CHOICES, _CHOSEN.of(name))


def configured(journal: Reader, entry: Entry) -> Hand:
    return with_choices(entry.loaded(), chosen(journal, entry.name))


def with_choices(hand: Hand, choices: Json) -> Hand:
    if "schedule" in choices:
        hand = replace(hand, schedule=choices["schedule"] and read_schedule(*choices["schedule"]))
    if "channels" in choices:
        hand = replace(hand, output=replace(hand.output, channels=tuple(choices["channels"])))
    values = choices.get("settings", {})
    settings = (replace(each, value=values.get(each.key, each.value)) for each in hand.settings)
    return replace(hand, settings=tuple(settings))


def typed(setting: Setting, text: str) -> Any:
    """What a person typed, as a value of the setting's type. `as_text` is the way back."""
    text = text.strip() and commands.checked_text(text, setting.key)
    if setting.variable:
        raise Refused(f"{setting.key} is a secret. Set {setting.variable} in the environment.")
    if setting.options:
        for value, label in setting.options.items():
            if text.lower() in (value.lower(), label.lower()):
                return value
        raise _wrong(setting, text, f"one of {', '.join(setting.options)}")
    match setting.value:
        case bool() if (flag := read_flag(text)) is not None:
            return flag
        case bool():
            raise _wrong(setting, text, "true or false")
        case int() | float():
            number = _json(setting, text, (int, float), "a number")
            if isinstance(number, bool) or not -math.inf < number < math.inf:
                raise _wrong(setting, text, "a number")
            return number
        case list() if not text.startswith("["):
            return [item.strip() for item in text.replace("\n", ",").split(",") if item.strip()]
        case list() | dict():
            return _json(setting, text, (type(setting.value),), "JSON of the same shape")
    return text


def as_text(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(v, str) and "," not in v for v in value):
        return ", ".join(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _setting(hand: Hand, key: str) -> Setting:
    for setting in hand.settings:
        if setting.key.lower() == key.lower():
            return setting
    keys = ", ".join(setting.key for setting in hand.settings) or "none"
    raise Refused(f'{hand.name} has no setting "{key[:70]}". It has {keys}.')


def _json(setting: Setting, text: str, types: tuple[type, ...], wanted: str) -> Any:
    try:
        if isinstance(value := json.loads(text), types):
            return value
    except (ValueError, RecursionError):
        pass
    raise _wrong(setting, text, wanted)


def _wrong(setting: Setting, text: str, wanted: str) -> HandrailError:
    return Refused(f'{setting.key} cannot be "{text[:40]}". It must be {wanted}.')
