"""Pure rules that notice when a model has lost its way, from the steps it has taken."""

import re
from collections.abc import Callable, Sequence
from itertools import takewhile

from handrail.core.agent.agent import Reason
from handrail.core.agent.transcript import Fault, Nudge, Step, is_nudge
from handrail.core.journal.events import CallStarted
from handrail.core.journal.records import Event, is_a

REPEATS_TO_NUDGE = 3
REPEATS_TO_STOP = 5
LONGEST_CYCLE = 3
USELESS_REPLIES_TO_STOP = 3
INVALID_STEPS_TO_STOP = 8
FAILURES_TO_TRIP = 4
STEPS_TRIPPED = 5
SHORT_REPLY = 400

_DURATION = re.compile(r"(?<!\d)\d++(\.\d++)? ?(ms|s|seconds)\b")
_ACKNOWLEDGEMENT = re.compile(
    r"\W*(understood|got it|noted|acknowledged|will do|sure|certainly|of course|ok(ay)?|thanks"
    r"|thank you|i understand)\b(\W*$|.{0,200}\b(i['’]ll|i will|let me|i['’]m going to)\b)"
    r"|\W*(i['’]ll|i will)\b",
    re.IGNORECASE | re.DOTALL,
)
_FEAR = re.compile(
    r"\b(i|we)(['’]m|['’]re| am| are) (\w+ )?"
    r"(running (low on|out of|short o[nf])|approaching|nearing|close to|near|almost out of) "
    r"(the |my |our )?(end of (the |my )?)?(context|tokens|token (limit|budget))"
    r"|\b(due to|given|because of) (the |my )?(limited |remaining )?(context|token)( window)? "
    r"(limits?|limitations?|constraints?|budget),? (i|let me)\b"
    r"|\bmy context( window)? is (almost|nearly|getting|running) (full|out|low|long)",
    re.IGNORECASE,
)

NUDGES = {
    Nudge.EMPTY: "Your reply was empty. Call a tool to go on, or give your whole final reply.",
    Nudge.RESUMED: "handrail was stopped and has resumed. Your files are as you left them, but any "
    "server, background process or browser page that you started is gone. Start what you need.",
    Nudge.CUT: "Your reply was cut off at the token limit, so it was not used. Give the whole of "
    "it again, much shorter. If you were writing a file, write it with a tool, in smaller parts.",
    Nudge.ACKNOWLEDGED: "A reply without a tool call is your final reply, and it is all that is "
    "kept. If work remains, the person's message included, do it now. If not, give your whole "
    "final reply, complete in itself, and not an acknowledgement.",
    Nudge.REPEATING: "You keep making the same calls and getting the same results. Once more will "
    "not change them. Take a different approach, or give your final reply and say what stops you.",
}


def judge_calls(steps: Sequence[Step]) -> Nudge | Reason | None:
    """After a step with calls: a nudge, a reason to stop, or None to carry on."""
    if _streak(steps, _is_invalid) >= INVALID_STEPS_TO_STOP:
        return Reason.INVALID
    repeats = max(_repeats(steps, length) for length in range(1, LONGEST_CYCLE + 1))
    if repeats >= REPEATS_TO_STOP:
        return Reason.REPEATING
    return Nudge.REPEATING if repeats >= REPEATS_TO_NUDGE else None


def judge_reply(steps: Sequence[Step], begun: int, *, whole: bool) -> Nudge | Reason | None:
    """After a reply with no call: a nudge, a reason to stop, or None if it can be the final one.

    `begun` is the number of the agent's first entry. A `whole` reply is no acknowledgement.
    """
    step = steps[-1]
    if step.reply.fact.cut:
        nudge, reason = Nudge.CUT, Reason.CUT
    elif not step.text:
        nudge, reason = Nudge.EMPTY, Reason.EMPTY
    elif not whole and _only_answers_the_person(steps, begun):
        nudge, reason = Nudge.ACKNOWLEDGED, Reason.EMPTY
    else:
        return None
    nudged = _streak(steps, lambda each: not each.calls and each.followed(nudge))
    return reason if nudged + 1 >= USELESS_REPLIES_TO_STOP else nudge


def fears_its_limit(text: str) -> bool:
    """Whether a model says that it is wrapping up for lack of context."""
    return bool(_FEAR.search(text[:1_000]) or _FEAR.search(text[-1_000:]))


def has_started_processes(entries: Sequence[Event]) -> bool:
    """Whether a call may have left something running since the agent last heard of a restart."""
    recent = takewhile(lambda entry: not is_nudge(entry, Nudge.RESUMED), reversed(entries))
    return any(is_a(entry, CallStarted) for entry in recent)


def last_words(steps: Sequence[Step]) -> str:
    """What an agent that was stopped said last, cut-off replies and acknowledgements aside."""
    for step in reversed(steps):
        if step.text and not step.reply.fact.cut and not _is_acknowledgement(step.text):
            return step.text
    return ""


def is_tripped(steps: Sequence[Step], tool: str) -> bool:
    """Whether a tool has broken so often in a row that it rests for some steps."""
    failures = 0
    for age, step in enumerate(reversed(steps[-50:])):
        faults = {r.fact.fault for r in step.results if r.fact.name == tool}
        if not failures and age > STEPS_TRIPPED:
            return False
        if None in faults:
            break
        failures += Fault.ERROR in faults
    return failures >= FAILURES_TO_TRIP


def _only_answers_the_person(steps: Sequence[Step], begun: int) -> bool:
    told = [at for at, step in enumerate(steps) if step.messages]
    if not told:
        return False
    before, since, text = steps[: told[-1]], steps[told[-1] :], steps[-1].text
    worked = any(step.calls for step in since)
    # In any language, an answer to a message is brief beside the reply that it would replace.
    replies = takewhile(lambda step: not step.calls, reversed(before))
    replaced = max((len(step.text) for step in replies), default=0)
    if not worked and (_is_acknowledgement(text) or len(text) < replaced / 10):
        return True
    # What is left is only doubtful, and stands if the agent says it again.
    came_mid_run = since[0].messages[-1].fact.source > begun
    if not came_mid_run or any(step.followed(Nudge.ACKNOWLEDGED) for step in since):
        return False
    brief = max(replaced / 2, 0 if worked else SHORT_REPLY)
    return len(text) < brief or _is_acknowledgement(text)


def _is_acknowledgement(text: str) -> bool:
    return len(text) < SHORT_REPLY and bool(_ACKNOWLEDGEMENT.match(text))


def _streak(steps: Sequence[Step], test: Callable[[Step], bool]) -> int:
    return sum(1 for _ in takewhile(test, reversed(steps)))


def _is_invalid(step: Step) -> bool:
    return bool(step.results) and all(r.fact.fault == Fault.INVALID for r in step.results)


def _repeats(steps: Sequence[Step], length: int) -> int:
    """How many times in a row the last `length` steps have been taken."""
    at = len(steps) - 1
    while at >= length and _same(steps[at], steps[at - length]):
        at -= 1
    return (len(steps) - 1 - at) // length + 1


def _same(step: Step, other: Step) -> bool:
    if not step.calls or step.messages:
        return False
    return _asked(step) == _asked(other) and _got(step) == _got(other)


def _asked(step: Step) -> list[tuple[str, object]]:
    return [(call["name"], call["arguments"]) for call in step.calls]


def _got(step: Step) -> list[str]:
    return [_DURATION.sub("", result.fact.text) for result in step.results]
