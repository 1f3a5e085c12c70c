"""Reads what a role declares: strictly in meaning, tolerantly in spelling."""

import re

from handrail.core.base.markdown import plain_lines

_LONGEST_TALK = 600

_LABEL = r"(?:(?:final |my )?(?:verdict|decision|status|strategy|review|result)\W+)?"
_APPROVED = re.compile(rf"\W*{_LABEL}approved\b(.*)", re.I)
_TITLE = re.compile(rf"\W*{_LABEL}$|#(?!.*(?:approv|revis|reject))", re.I)
_RESERVATION = re.compile(
    r"\s*\?|[^\w.!]*(?:or|(?:only )?(?:if|once|after|when)|unless|provided|pending|subject"
    r"|conditional\w*|is|would|cannot|not yet|(?:no|false)\W*$)\b"
    r"|[^\w.!]*(?:but|with|though)\b[^.]*\b(?:must|required|first)\b"
    r"|.*\b(?-i:REVISE|NOT APPROVED)\b",
    re.I,
)
_STRATEGY = re.compile(
    rf"\W*{_LABEL}(?:(?-i:(REFINE|PIVOT))\b|(refine|pivot)\s*(?:[:.—–-]|$))", re.I
)
_TALK = re.compile(
    r"^\W*(?:understood|ok(?:ay)?|got it|sure|noted|will do|acknowledged|thanks|thank you|done"
    r"|all right|alright|certainly|good (?:point|idea|catch)|you(?: are|['’]re) right|let me)\b"
    r"|\bi(?: understand| will|['’]ll| have|['’]ve)\b"
    r"|\b(?:spec\w*|contract|report|feedback)(?:\.md)? (?:has been|is now|was) \w+",
    re.I,
)
_STRUCTURE = re.compile(r"^ {0,8}(?:#|```|\|)|\d\s*/\s*10", re.M)


def is_approval(reply: str) -> bool:
    """Only a reply that opens with an unreserved APPROVED is one. A title may come before it."""
    said = next((line for line in plain_lines(reply) if not _TITLE.match(f"{line} ")), "")
    opening = _APPROVED.match(said)
    return opening is not None and not _RESERVATION.match(opening[1])


def read_strategy(reply: str) -> str:
    """REFINE or PIVOT where a line opens with it, or nothing."""
    declared = next(filter(None, map(_STRATEGY.match, plain_lines(reply))), None)
    return (declared[1] or declared[2]).upper() if declared else ""


def is_document(reply: str) -> bool:
    """False for an empty reply, and for talk such as "Understood, I will do that"."""
    talk = len(reply) < _LONGEST_TALK and _TALK.search(reply) and not _STRUCTURE.search(reply)
    return bool(reply.strip()) and not talk
