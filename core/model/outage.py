"""The failures of one request so far, and from them which model to try next, and when."""

import math
import random
from collections import Counter
from collections.abc import Sequence

from handrail.core.model.faults import Fault
from handrail.core.settings.schema import Retries

TRIES_BEFORE_FALLBACK = 3


class Outage:
    def __init__(self, retries: Retries, began: float, *, patient: bool = False) -> None:
        """A `patient` one waits for the end of any limit, however far off."""
        self._patient = patient
        self._retries = retries
        self._deadline = began + retries.park_after
        self._failures: Counter[str] = Counter()
        self._due: dict[str, float] = {}

    def record(self, name: str, fault: Fault, now: float) -> None:
        self._failures[name] += 1
        delay = max(backoff(self._retries, self._failures[name]), fault.retry_after or 0)
        self._due[name] = now + delay if fault.may_pass else math.inf
        # A broken server can ask for a little more time for ever, so it is believed only once.
        believed = fault.status < 500 or self._failures[name] == 1
        if self._patient and fault.may_pass and fault.retry_after and believed:
            self._deadline = max(self._deadline, self._due[name] + self._retries.park_after)

    def wait(self, name: str, now: float) -> float:
        return max(0.0, self._due.get(name, now) - now)

    def choose(self, failed: str, names: Sequence[str], now: float) -> str | None:
        """None if no model is worth waiting for."""
        hopeful = [name for name in names if self._due.get(name, 0) <= self._deadline]
        patient = self._failures[failed] < TRIES_BEFORE_FALLBACK
        if failed in hopeful and patient and self.wait(failed, now) <= self._retries.longest_delay:
            return failed
        return min(hopeful, key=lambda name: self._due.get(name, 0), default=None)


def backoff(retries: Retries, failures: int) -> float:
    delay = min(retries.longest_delay, retries.first_delay * 2.0 ** min(failures - 1, 30))
    # The jitter keeps cards that failed together from coming back together.
    return delay * random.uniform(0.8, 1)
