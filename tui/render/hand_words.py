"""How the Hands screen and the command line word a Hand."""

import time
from pathlib import Path

from handrail.core.base.text import headline
from handrail.hands.choices import as_text
from handrail.hands.hand import Gate
from handrail.hands.overview import Overview
from handrail.hands.schedule import duration

_WEEK = 6 * 86_400


def clock(at: float, now: float) -> str:
    """`14:00` today, `Mon 09:00` within a week, and else `3 Feb 09:00`."""
    then = time.localtime(at)
    if then[:3] == time.localtime(now)[:3]:
        return time.strftime("%H:%M", then)
    day = time.strftime("%a" if abs(at - now) < _WEEK else f"{then.tm_mday} %b", then)
    return time.strftime(f"{day} %H:%M", then)


def upcoming(found: Overview, now: float) -> str:
    if found.next_run is None:
        return ""
    return "due" if found.next_run <= now else clock(found.next_run, now)


def record(found: Overview) -> str:
    return f"{found.tally.successes}/{found.tally.runs} ok" if found.tally.runs else ""


def facts(found: Overview, root: Path, now: float) -> list[tuple[str, str]]:
    """A label and a line for each thing that there is to say."""
    file = str(found.entry.manifest).removeprefix(f"{root}/")
    if (hand := found.hand) is None:
        return [("file", file)]
    due = upcoming(found, now)
    rows = [
        ("starts", f"{hand.when}{due and f'; next {due}'}"),
        ("tools", ", ".join(hand.tools) or "none"),
        *(("gate", _gate(gate)) for gate in hand.gates),
        ("output", f"{hand.output.format} to {', '.join(['the board', *hand.output.targets])}"),
    ]
    for each in hand.settings:
        value = f"${each.variable}" if each.variable else headline(as_text(each.value), 200)
        rows.append(("setting", f"{each.key} = {value}"))
    rows.append(("file", file))
    labels = [label for label, _ in rows]
    return [("" if label in labels[:at] else label, text) for at, (label, text) in enumerate(rows)]


def _gate(gate: Gate) -> str:
    held = ", ".join(gate.tools) or f"the {gate.holds}"
    wait = gate.auto_approve_after
    return f"{gate.action} holds {held}{'' if wait is None else f' for {duration(wait)} at most'}"
