"""When a Hand is next due. Pure: the time is always passed in."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from pathlib import Path

from handrail.core.base.errors import HandrailError
from handrail.core.settings.values import nearest

LOCAL = "local"
LONGEST_INTERVAL = 366 * 86_400

_UNITS = {"d": 86_400, "h": 3_600, "m": 60, "s": 1}
_DURATION = re.compile(
    r"(?:every\s+)?(\d{1,9}(?:\.\d+)?)\s*(d|days?|h|hours?|m|min|minutes?|s|sec|seconds?)?"
)
_CLOCK = re.compile(r"(\d{1,2}):(\d\d)(?::00)?")
_MACROS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}
_FIELDS = (("minute", 0, 59), ("hour", 0, 23), ("day", 1, 31), ("month", 1, 12), ("weekday", 0, 7))


@dataclass(frozen=True)
class Schedule:
    cron: str = ""
    interval: float = 0.0
    timezone: str = "UTC"

    @property
    def rule(self) -> str:
        """The text that `read_schedule` reads back."""
        return self.cron or f"every {duration(self.interval)}"

    def __str__(self) -> str:
        if not self.cron:
            return self.rule
        from cronsim import CronSim

        said = CronSim(self.cron, datetime.min).explain()
        return (
            said[0].lower() + said[1:] + ("" if self.timezone == LOCAL else f" ({self.timezone})")
        )


@dataclass(frozen=True)
class Mark:
    """Every occurrence up to this moment has been dealt with."""

    at: float
    wall: str = ""  # what the clock in the schedule's zone showed at the last occurrence


def next_run(schedule: Schedule, mark: Mark) -> float:
    """The first occurrence after a mark. It lies in the past if it was missed."""
    if not schedule.cron:
        return mark.at + schedule.interval
    from cronsim import CronSim

    fixed_time = not any(field.startswith("*") for field in schedule.cron.split()[:2])
    for time in CronSim(schedule.cron, datetime.fromtimestamp(mark.at, zone(schedule.timezone))):
        # After a move westwards, today's 09:00 comes round a second time.
        repeated = fixed_time and _wall(time) <= mark.wall
        if time.timestamp() > mark.at and not repeated:
            return time.timestamp()
    raise HandrailError(f'"{schedule.cron}" never comes round. Choose a day that the month has.')


def mark_at(schedule: Schedule, now: float) -> Mark:
    """The mark of a run at `now`, which stands for every occurrence that was missed before it."""
    return Mark(now, _wall(datetime.fromtimestamp(now, zone(schedule.timezone))))


def read_schedule(text: str, timezone: str = "UTC") -> Schedule:
    """Five-field cron, a time of day (`09:30`), or an interval (`every 15m`, `900`)."""
    text, timezone = " ".join(text.split()), zone_name(timezone)
    if (seconds := read_duration(text)) is not None:
        if not 1 <= seconds <= LONGEST_INTERVAL:
            raise HandrailError(f'"{text}" is out of range; intervals run from 1 second to a year.')
        return Schedule(interval=seconds, timezone=timezone)
    clock = _CLOCK.fullmatch(text)
    cron = f"{int(clock[2])} {int(clock[1])} * * *" if clock else _MACROS.get(text.lower(), text)
    _check_fields(text, cron.split())
    from cronsim import CronSimError

    schedule = Schedule(cron, timezone=timezone)
    try:
        next_run(schedule, Mark(0))
    except CronSimError as error:
        raise HandrailError(
            f'"{text}" has a {str(error).lower()}. Write it like "*/15 9-17 * * mon-fri".'
        ) from error
    return schedule


def read_duration(text: str) -> float | None:
    """Seconds, from `90`, `15m` or `every 2 hours`."""
    match = _DURATION.fullmatch(text.strip().lower())
    return float(match[1]) * _UNITS[(match[2] or "s")[0]] if match else None


def duration(seconds: float) -> str:
    unit = next((unit for unit, size in _UNITS.items() if seconds % size == 0), "s")
    return f"{seconds / _UNITS[unit]:.12g}{unit}"


def zone_name(name: str) -> str:
    """A zone's name as the database spells it."""
    name = name.strip()
    if spelled := {"utc": "UTC", "": "UTC", LOCAL: LOCAL}.get(name.lower()):
        return spelled
    from zoneinfo import ZoneInfo, available_timezones

    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(name).key
    known = {each.lower(): each for each in available_timezones()}
    if spelled := known.get(name.lower().replace(" ", "_")):
        return spelled
    close = nearest(name, known) or "europe/berlin"
    raise HandrailError(f'"{name}" is no time zone. Name one like "{known[close]}", or "local".')


def zone(name: str) -> tzinfo:
    if name == "UTC":
        return UTC
    from zoneinfo import ZoneInfo

    if name != LOCAL:
        return ZoneInfo(name)
    # Not the process's own offset, which knows nothing of the next change of the clocks.
    with suppress(KeyError, ValueError, OSError):
        if named := os.environ.get("TZ"):
            return ZoneInfo(named.removeprefix(":"))
        with Path("/etc/localtime").open("rb") as file:
            return ZoneInfo.from_file(file)
    return datetime.now().astimezone().tzinfo or UTC


def _check_fields(text: str, fields: list[str]) -> None:
    if len(fields) != len(_FIELDS) or len(text) > 500:
        raise HandrailError(
            f'"{text[:60]}" is no schedule. Write five cron fields ("0 9 * * mon-fri"), '
            'a time ("09:30") or an interval ("every 15m").'
        )
    for field, (name, low, high) in zip(fields, _FIELDS, strict=True):
        for number in re.findall(r"(?<![/#\d])\d+", field):
            if not low <= int(number) <= high:
                raise HandrailError(
                    f'"{text}" has {name} {number}; {name}s run from {low} to {high}.'
                )


def _wall(time: datetime) -> str:
    return f"{time:%Y-%m-%dT%H:%M}"
