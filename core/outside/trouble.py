"""How a turn of an outside agent went wrong, where no gateway saw the endpoint's own answer."""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from handrail.core.base.record import Json
from handrail.core.model import resets
from handrail.core.model.faults import Cause, Fault, http_fault
from handrail.core.outside.rpc import LOG_IN, RpcError, table

UNTOLD_RESET_SECONDS = 1_800.0
LONGEST_NOTICE = 600  # characters; a longer reply is the model's

_USED_UP = re.compile(
    r"usage ?limit|hit your (?!rate)[\w -]*limit|(weekly|session|-hour) limit reached"
    r"|out of (extra )?usage|quota.?exhausted|exhausted your (capacity|daily quota)"
)
_NO_LOGIN = re.compile(r"not logged in|(log|sign) ?in again|run /login|authentication required")
_STATUS = re.compile(r"(?:status|code|error)\W{1,4}([45]\d\d)\b")
_CLOCK = re.compile(
    r"(?:resets?|try again)(?: at| on)? (?:(?P<month>[a-z]{3})[a-z]* (?P<day>\d\d?)\w*,? "
    r"(?:\d{4},? )?(?:at )?)?(?P<hour>\d\d?)(?::(?P<minute>\d\d))? ?(?P<half>[ap])m"
    r"(?: \((?P<zone>[\w/+-]+)\))?",
    re.I,
)
# How an agent's own notice of a failure begins, when it passes that off as the model's reply.
_NOTICE = re.compile(
    r'\W*(api error:|error\W{1,3}\d{3}|\{"(error|type)"|unexpected status \d{3}'
    r"|stream disconnected before|exceeded retry limit|you.ve hit your"
    r"|((claude ai )?usage limit reached|not logged in|missing environment variable"
    r"|invalid api key) ?([·|:.]|$))",
    re.I,
)


class UsedUp(Fault):
    """A subscription's allowance, which comes back by itself."""


def fault_of_error(error: RpcError, now: float) -> Fault:
    return Fault(Cause.KEY, error.message) if error.code == LOG_IN else fault_in(str(error), now)


def tells_of_failure(update: Json) -> bool:
    """Codex says so here, and then gives the error as a reply and ends its turn as usual."""
    status = table(table(update.get("_meta")).get("codex")).get("threadStatus")
    return table(status).get("type") == "systemError"


def is_notice_of_failure(reply: str) -> bool:
    return len(reply) < LONGEST_NOTICE and bool(_NOTICE.match(reply))


def fault_in(text: str, now: float) -> Fault:
    lower = text[:8_000].lower()
    if _USED_UP.search(lower):
        wait = _until_reset(text[:8_000], now) or UNTOLD_RESET_SECONDS
        return UsedUp(Cause.NO_CREDIT, text.partition(" {")[0], retry_after=wait)
    if _NO_LOGIN.search(lower):
        return Fault(Cause.KEY, text)
    status = _STATUS.search(lower)
    return http_fault(int(status[1]) if status else 200, text, {})


def _until_reset(text: str, now: float) -> float | None:
    if epoch := re.search(r"\|(\d{10})\b", text):
        return max(float(epoch[1]) - now, 1.0)
    if not (clock := _CLOCK.search(text)):
        return resets.limit_reset({}, text.lower(), now)
    with suppress(ValueError, OSError, ZoneInfoNotFoundError):
        today = datetime.fromtimestamp(now, ZoneInfo(clock["zone"]) if clock["zone"] else None)
        hour = int(clock["hour"]) % 12 + 12 * (clock["half"].lower() == "p")
        then = today.replace(hour=hour, minute=int(clock["minute"] or 0), second=0, microsecond=0)
        if clock["month"]:
            month = datetime.strptime(clock["month"], "%b").month
            then = then.replace(today.year + (month < today.month), month, int(clock["day"]))
        elif then < today - timedelta(minutes=5):
            then += timedelta(days=1)
        return max(then.timestamp() - now, 60.0)
    return None
