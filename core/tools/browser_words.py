"""The parts of a browser step: a target, a position, keys, a duration, a pitch, an address."""

import re
from urllib.parse import urlsplit

from handrail.core.base.errors import Refused

QUOTED = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
DURATION = r"[0-9]*\.?[0-9]+ ?(?:ms|s|seconds?)?"
_COORDINATE = r"-?[0-9]{1,6}(?:\.[0-9]+)?(?:%|px)?"
POINT = rf"\(?{_COORDINATE}\s*,\s*{_COORDINATE}\)?"

LOWEST_HERTZ, HIGHEST_HERTZ = 32, 4_200

# Tells a selector that was put in quotes from an element's words.
_TAGS = "a|button|input|select|textarea|form|label|li|ul|ol|div|span|p|h[1-6]|table|tr|td|img|body"
_SELECTOR = re.compile(
    r"[#.][A-Za-z_]|\[[\w-]+[\]=^$*~|]|(?:text|css|xpath|role)="
    rf"|(?:{_TAGS}|main|nav|canvas|svg)(?:$|[#.\[:]\S| ?>)"
)
# After a selector these would be read as the names of tags, and match nothing.
_ARGUMENT = re.compile(
    r"\s(with|at|to|by|for|within|holding|twice|times|shift|ctrl|control|alt|meta|cmd|right"
    r"|-*\d\S*|--\S+)(?=\s|$)",
    re.IGNORECASE,
)
_KEYS = {"ctrl": "Control", "cmd": "Meta", "esc": "Escape", "return": "Enter"}
_KEYS |= {"command": "Meta", "del": "Delete", "spacebar": "Space", "option": "Alt"}
_KEYS |= {way: f"Arrow{way.title()}" for way in ("up", "down", "left", "right")}
_KEYS |= {
    name.lower(): name
    for name in (
        *_KEYS.values(),
        *("Tab", "Shift", "Backspace", "Home", "End", "PageUp", "PageDown", "ControlOrMeta"),
    )
}
_HELD = r"(?:shift|ctrl|control(?:ormeta)?|alt|option|meta|cmd|command|space|[a-z]|{})".format(
    r"(?:the\s+)?(?:left|right|middle)\s+button"
)
_AND = r"\s*[+,]\s*|\s+and\s+"
_SEMITONES = {"c": -9, "d": -7, "e": -5, "f": -4, "g": -2, "a": 0, "b": 2}


def unquoted(text: str) -> str:
    if not re.fullmatch(QUOTED, text):
        return text
    return re.sub(r"""\\(["'\\n])""", lambda found: found[1].replace("n", "\n"), text[1:-1])


def split(text: str, pattern: str) -> list[str]:
    """As `re.split` with one group, but not inside quotes or brackets."""
    parts, start = [], 0
    for found in re.finditer(pattern, _veiled(text)):
        parts += [text[start : found.start()], found[1]]
        start = found.end()
    return [*parts, text[start:]]


def _veiled(text: str) -> str:
    return re.sub(rf"{QUOTED}|\[[^\]]*\]|(?<=\S)\([^)]*\)", lambda m: "_" * len(m[0]), text)


def target(text: str) -> str:
    """A selector, or in double quotes the words on an element."""
    if re.fullmatch(r"[A-Z][a-z][\w ]*", text):  # No tag is written so.
        return f'"{text}"'
    inner = unquoted(text)
    if inner != text and not _SELECTOR.match(inner):
        return f'"{inner}"'
    is_css = not re.search(r"(?:^|>>\s*)(?:\w+=|\(*\.*//)|\\", inner)
    if is_css and (stray := _ARGUMENT.search(_veiled(inner))):
        raise Refused(
            f"this step cannot use `{inner[stray.start(1) :]}`. Only the mouse's steps take a "
            "position and keys, as in `click canvas at 10,20 with Shift`."
        )
    return inner.replace(":contains(", ":has-text(")  # jQuery's, which is no CSS


def place(text: str) -> tuple[str, str]:
    """`canvas at 10,20` as its target and its position. Either may be missing."""
    if found := re.fullmatch(rf"(?:(.*?)\s+at\s+|at\s+)?({POINT})", text):
        return found[1] or "", re.sub(r"[()\s]|px", "", found[2])
    return text, ""


def without_keys(text: str) -> tuple[str, str]:
    """`#a with Shift+Alt` as its beginning and its keys."""
    found = re.fullmatch(rf"(?i)(.*?)\s+(?:with|holding)\s+({_HELD}(?:(?:{_AND}){_HELD})*)", text)
    return (found[1], found[2]) if found else (text, "")


def keys_and_button(held: str) -> tuple[tuple[str, ...], str]:
    names = [name for name in re.split(_AND, held) if name]
    buttons = {name.lower().split()[-2] for name in names if name.lower().endswith("button")}
    if len(buttons) > 1:
        raise Refused("it can use one button at a time.")
    keys = tuple(key(name) for name in names if not name.lower().endswith("button"))
    return keys, "".join(buttons - {"left"})


def key(name: str) -> str:
    return name if len(name) < 2 else _KEYS.get(name.lower(), name[0].upper() + name[1:])


def seconds(duration: str) -> float:
    amount = duration.rstrip("msecond ")
    unit = duration.removeprefix(amount).strip()
    # Nobody means "wait 2" as milliseconds, or "wait 500" as seconds.
    return float(amount) / (1000 if unit == "ms" or (not unit and float(amount) > 30) else 1)


def pitches(text: str) -> list[float]:
    """`A4, 660 Hz` in hertz."""
    found = []
    for name in re.sub(r"hz\b|,|\bthen\b", " ", unquoted(text).lower()).split():
        if note := re.fullmatch(r"([a-g])([#♯b♭]?)([0-8])", name):
            shift = 0 if not note[2] else 1 if note[2] in "#♯" else -1
            found.append(440 * 2 ** ((_SEMITONES[note[1]] + shift) / 12 + int(note[3]) - 4))
        else:
            found.append(float(name) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", name) else 0)
    if not found or not all(LOWEST_HERTZ <= hertz <= HIGHEST_HERTZ for hertz in found):
        raise Refused(
            f"a pitch is a note from C1 to C8, or {LOWEST_HERTZ} to {HIGHEST_HERTZ} Hz, "
            "as in `expect pitch A4`."
        )
    return found


def address(text: str) -> str:
    text = re.sub(r"^(?i:file:(//(localhost(?=/))?)?)", "", text)
    text = re.sub(r"^(?=(localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1])(:|/|$))", "http://", text)
    text = text.replace("://0.0.0.0", "://localhost")
    try:
        parts = urlsplit(text)
        host = f".{parts.hostname}"
        local = host in (".127.0.0.1", ".::1") or host.endswith(".localhost")
        if (parts.scheme in ("http", "https") and local and parts.port != 0) or (
            text and not (parts.scheme or parts.netloc or "://" in text)
        ):
            return text
    except ValueError:
        pass
    raise Refused("open a file of the project, or a URL on http://localhost.")
