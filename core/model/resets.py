"""When a rate or quota limit ends, in each of the ways that endpoints tell it."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

_NUMBER = r"\d{1,13}(?:\.\d{1,9})?"
_UNIT = r"ms|d|h|m|s|(?:millisecond|day|hour|hr|minute|min|second|sec)s?"
_PART = re.compile(rf"({_NUMBER}) ?({_UNIT})(?![a-z])")
_SPAN = rf"(?:{_PART.pattern},? ?(?:and )?)+"
_DATE = r"\d{4}-\d\d-\d\d(?:(?:t| | at )\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:z|[+-]\d\d:\d\d)?)?"
_SECONDS = {"d": 86_400, "h": 3_600, "m": 60, "s": 1}
_RESET_HEADER = re.compile(r"rate-?limit.*reset")
_IN_BODY = (
    re.compile(
        r'"(?:retry_?delay|retry_after|resets?_in_seconds|resets?_at|x-ratelimit-reset)\\?"'
        r': ?\\?"?(?P<when>[\w:.+-]+)'
    ),
    re.compile(rf"(?:try again|retry|resets?|wait)(?: in| after)? (?P<when>{_SPAN})"),
    re.compile(rf"(?:regain access|try again|resets?) (?:on|at|after) (?P<when>{_DATE})"),
)
_EPOCH = 1e9  # a number above this is a date, and no span


def retry_after(headers: Mapping[str, str], now: float) -> float | None:
    """The seconds that `Retry-After` asks for."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        if re.fullmatch(r"\d{1,9}(\.\d+)?", value := headers.get(name, "")):
            return float(value) * unit
    try:
        return max(0.0, parsedate_to_datetime(value).timestamp() - now)
    except (ValueError, OverflowError):
        return None


def limit_reset(headers: Mapping[str, str], body: str, now: float) -> float | None:
    """The seconds until a limit ends, by an error's `body` in lower case or else its headers."""
    for pattern in _IN_BODY:
        if (found := pattern.search(body)) and (wait := _seconds(found["when"], now)):
            return wait
    # Each limit has its header, whether or not it is the one that was reached.
    waits = [
        _seconds(value.strip().lower(), now)
        for name, value in headers.items()
        if _RESET_HEADER.search(name)
        and headers.get(name.replace("reset", "remaining"), "0") == "0"
    ]
    return max(filter(None, waits), default=None)


def _seconds(when: str, now: float) -> float | None:
    """From a span, a date or a number. None if it is none of those, or is past."""
    if re.fullmatch(_NUMBER, when):
        number = float(when) / (1000 if float(when) > _EPOCH * 1000 else 1)
        wait = number - now if number > _EPOCH else number
    elif re.fullmatch(_SPAN, when):
        wait = sum(
            float(amount) * (0.001 if unit.startswith(("ms", "mil")) else _SECONDS[unit[0]])
            for amount, unit in _PART.findall(when)
        )
    else:
        try:
            date = datetime.fromisoformat(when.replace(" at ", " ").upper())
            wait = date.replace(tzinfo=date.tzinfo or UTC).timestamp() - now
        except (ValueError, OverflowError):
            return None
    return wait if 0 < wait < _EPOCH else None
