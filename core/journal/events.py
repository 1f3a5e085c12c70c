"""The kinds of event, and what each holds.

An agent's transcript is its events, in order. Every event that a log should show has `text`, so a
reader needs no more than that for a kind it does not know. Events of a command also have `actor`.
"""

from enum import StrEnum


class Kind(StrEnum):
    # An agent's transcript.
    PROMPT = "prompt"  # role, model, system, text, since
    REPLY = "reply"  # text, reasoning, calls: [{id, name, arguments}], model, usage, opaque
    STARTED = "started"  # index: that call of the last reply began, and must not run twice
    RESULT = "result"  # index, name, text, ok, summary, diff, images, seconds
    MESSAGE = "message"  # text, source: the comment or edit that it delivers
    NUDGE = "nudge"  # text, reason
    SUMMARY = "summary"  # text, mode: trim, compact or reset
    FINAL = "final"  # text, reason: why the agent ended

    # A card's life.
    CREATED = "created"
    MOVED = "moved"  # status, was, hold
    RUN_STARTED = "run_started"
    RUN_ENDED = "run_ended"  # outcome, error
    PHASE = "phase"
    NOTICE = "notice"  # level: info, warning or error; until: the end of a countdown
    DOCUMENT = "document"  # name, author; diff where a person changed it
    CHECK = "check"  # name, passed, output; aside if it was waived or could not run
    ROUND = "round"  # number, score, passed
    ASKED = "asked"  # approval
    DECIDED = "decided"  # approval, decision

    # Commands that others read back. The rest are events under the command's own name.
    COMMENT = "comment"  # interrupt
    EDIT = "edit"


TRANSCRIPT = (
    Kind.PROMPT,
    Kind.REPLY,
    Kind.STARTED,
    Kind.RESULT,
    Kind.MESSAGE,
    Kind.NUDGE,
    Kind.SUMMARY,
    Kind.FINAL,
)

PERSON = "person"
