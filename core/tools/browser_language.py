"""The language of browser steps: one line read as one step, in the spelling that the runner takes.

browser_checks.md describes it for models, and docs/browser.md for people.
"""

import re
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from handrail.core.base.errors import Refused
from handrail.core.base.text import headline
from handrail.core.tools import browser_words as words
from handrail.core.tools.browser_words import DURATION, POINT, QUOTED, unquoted

LONGEST_SLEEP = 60.0
LINE_CHARACTERS = 5_000

_TARGET, _TEXT = r"(?P<target>\S.*?)", rf"(?P<text>{QUOTED})"
_FILLER = r"(?:(?:with|contains|is|equals|==?)\s+)?"
_AND_TEXT = rf"{_TARGET}\s+{_FILLER}{_TEXT}"
_MAYBE_IN = rf"(?:{_TARGET}\s+)??{_FILLER}{_TEXT}"
_VALUE, _KEY = r"(?P<value>.+)", r"(?P<value>\S+)"
_FOR = rf"(?:(?:for\s+)?(?P<seconds>{DURATION}))?"
_CONTAINING = rf"(?:\s*containing\s+(?P<content>{QUOTED}))?"
# All but the last have an extension, which tells them from the words of `button "Open"`.
_NAMES = rf"""(?:(?:"[^"]*\.\w+"|'[^']*\.\w+'),?\s+)*{QUOTED}"""
_TONE = rf"\s*sounding\s+(?P<tone>\S+)\s*{_FOR}"
_FILES = rf"{_TARGET}\s+(?:with\s+)?(?P<files>download|{_NAMES})(?:{_TONE}|{_CONTAINING})"
_BY_DECIBELS = r"(?:by\s+(?P<value>[0-9]{1,2}(?:\.[0-9]+)?)(?i:\s*dB))?"
_PIXELS = r"-?[0-9]{1,7}(?:\s*,\s*-?[0-9]{1,7})?"
WAY = rf"(?P<value>(?i:up|down|left|right|top|bottom)|{_PIXELS})"

# What a line begins with: the step that it is, what follows, and an example of that.
FORMS = {
    "serve": ("serve", _VALUE, "npm start"),
    "open": ("open", _VALUE, "index.html"),
    "reload": ("reload", "", ""),
    "resize": ("resize", r"(?P<value>\d{2,4}\s*[x× ]\s*\d{2,4})", "375x667"),
    "before": ("before", rf"(?:js\s+)?{_VALUE}", "Math.random = () => 0.5"),
    "click": ("click", _TARGET, "#save"),
    "dblclick": ("dblclick", _TARGET, ".item"),
    "rightclick": ("click", _TARGET, ".item"),
    "hover": ("hover", _TARGET, ".item"),
    "drag": ("drag", _TARGET, ".clip to #track2"),
    "mouse down": ("mouse down", _TARGET, "canvas at 10,20"),
    "mouse move": ("mouse move", rf"(?:to\s+)?{_TARGET}", "canvas at 50,20"),
    "mouse up": ("mouse up", "", ""),
    "wheel": ("wheel", rf"{_TARGET}\s+(?:by\s+)?(?P<value>{_PIXELS})", "canvas by -120"),
    "scroll": ("scroll", rf"(?=\S)(?:{_TARGET})??(?:(?:^|\s+)(?:(?:to|by)\s+)?{WAY})?", "down"),
    "check": ("check", _TARGET, "#done"),
    "uncheck": ("uncheck", _TARGET, "#done"),
    "fill": ("fill", _AND_TEXT, '#title "Buy milk"'),
    "select": ("fill", _AND_TEXT, '#size "Large"'),
    "type": ("type", rf"(?:{_TARGET}\s+)??{_TEXT}", '"Buy milk"'),
    "press": ("press", rf"(?:{_TARGET}\s+)?{_KEY}", "Enter"),
    "hold": ("hold", rf"{_KEY}(?:\s+(?:for\s+)?(?P<seconds>{DURATION}))?", "ArrowRight for 500ms"),
    "release": ("release", _KEY, "ArrowRight"),
    "upload": ("upload", _FILES, '#file "samples/kick.wav"'),
    "drop": ("drop", _FILES, '#tracks "samples/kick.wav"'),
    "download": ("download", _TARGET, '"Export"'),
    "listen": ("listen", _FOR, "1s"),
    "wait": ("wait", rf"(?:for\s+)?{_TARGET}", "500ms"),
    "js": ("evaluate", _VALUE, "localStorage.clear()"),
    "screenshot": ("screenshot", rf"{_TARGET}?", ""),
    "expect text": ("expect text", _MAYBE_IN, '#list "Buy milk"'),
    "expect no text": ("expect no text", _MAYBE_IN, '"Buy milk"'),
    "expect exact": ("expect exact", _AND_TEXT, '#total "3"'),
    "expect value": ("expect value", _AND_TEXT, '#title ""'),
    "expect count": (
        "expect count",
        rf"{_TARGET}\s+(?:is\s+|==?\s*)?(?P<value>(?:[<>]=?\s*)?[0-9]{{1,9}})",
        "li 3",
    ),
    "expect visible": ("expect visible", _TARGET, "#dialog"),
    "expect hidden": ("expect hidden", _TARGET, "#dialog"),
    "expect url": ("expect url", _VALUE, '"/done"'),
    "expect js": ("expect js", _VALUE, 'document.title === "Todo"'),
    "expect pixel": ("expect pixel", _AND_TEXT, 'canvas at 10,20 "#ff0000"'),
    "expect no pixel": ("expect no pixel", _AND_TEXT, 'canvas at 10,20 "white"'),
    "expect download": (
        "expect download",
        rf"{_TEXT}?{_CONTAINING}(?:\s*where\s+(?P<script>.+))?",
        '".json" containing "tempo"',
    ),
    "expect sound": ("expect sound", r"(?:(?:on\s+the\s+)?(?P<value>left|right))?", ""),
    "expect no sound": ("expect no sound", _FOR, "for 1s"),
    "expect silence": ("expect silence", _FOR, "for 1s"),
    "expect loudness": (
        "expect loudness",
        r"(?P<value>[<>]=?\s*(?:-[0-9]{1,2}(?:\.[0-9]+)?|0))(?i:\s*dB(?:FS)?)?",
        "> -20 dB",
    ),
    "expect louder": ("expect louder", _BY_DECIBELS, "by 6 dB"),
    "expect quieter": ("expect quieter", _BY_DECIBELS, "by 6 dB"),
    "expect pitch": ("expect pitch", _VALUE, "A4"),
    "expect no errors": ("no errors", "", ""),
    "expect no console errors": ("no errors", "", ""),
}
# Other beginnings that models give a line.
_RESPELLED = {
    r"(double|dbl)[- ]?click": "dblclick",
    r"right[- ]click": "rightclick",
    r"mouse-?(down|move|up)": r"mouse \1",
    r"key[- ]?down": "hold",
    r"key[- ]?up": "release",
    r"eval(uate)?": "js",
}
_KEYS_FIRST = re.compile(r"((?:(?:shift|ctrl|control|alt|meta|cmd)[-+])+)(?=\w*click|drag)", re.I)

TAKE_KEYS = ("click", "dblclick", "hover", "drag", "wheel", "mouse down", "download")
_TAKE_A_BUTTON = ("click", "dblclick", "drag", "mouse down")
TAKE_A_POSITION = (*TAKE_KEYS, "mouse move", "drop", "expect pixel", "expect no pixel")


@dataclass(frozen=True)
class Stop:
    """A place that a drag goes to. With no target it is in the element that was named last."""

    target: str = ""
    at: str = ""
    by: str = ""  # pixels from where the pointer is, in place of the others


@dataclass(frozen=True)
class BrowserStep:
    do: str
    target: str = ""  # a selector, or in double quotes the words on an element
    value: str = ""
    source: str = ""  # how messages name it, such as "line 3: click #add"
    at: str = ""  # "10,20" or "50%,50%", from the target's top left, or else the window's
    keys: tuple[str, ...] = ()  # held meanwhile
    button: str = ""  # "right" or "middle"
    stops: tuple[Stop, ...] = ()
    files: tuple[str, ...] = ()  # to upload; none for the last download
    content: str | None = None  # of a file that is made up, or a part of a download
    tone: float = 0  # the hertz of a sound file that is made up
    script: str = ""  # what must be true of a download
    seconds: float = 0  # for which it holds a key, listens or sounds
    within: float = 0  # seconds that it may wait, if not as long as any other

    @property
    def port(self) -> int | None:
        """Of the server that it opens, if it opens one."""
        if self.do != "open" or "://" not in self.value:
            return None
        address = urlsplit(self.value)
        return address.port or (443 if address.scheme == "https" else 80)


def read_lines(text: str) -> list[BrowserStep]:
    """Raises Refused, which names the line and shows its right form."""
    lines = enumerate((line.strip() for line in text.lstrip("\ufeff").splitlines()), 1)
    return [
        read_line(line, f"line {number}: {headline(line, 160)}")
        for number, line in lines
        if line and not line.startswith("#")
    ]


def read_line(line: str, source: str) -> BrowserStep:
    try:
        return _spelled(_line(line, source))
    except Refused as mistake:
        raise Refused(f"{source}: {mistake}") from None


def checked(step: BrowserStep) -> BrowserStep:
    """A step that was not read from a line, in the one spelling that the runner takes."""
    try:
        return _spelled(step)
    except Refused as mistake:
        raise Refused(f"{step.source}: {mistake}") from None


def _line(line: str, source: str) -> BrowserStep:
    if len(line) > LINE_CHARACTERS:
        raise Refused(f"a line may have {LINE_CHARACTERS:,} characters. Split it into steps.")
    keys = first[1].replace("-", "+").rstrip("+") if (first := _KEYS_FIRST.match(line)) else ""
    name, rest = _beginning(line[first.end() :] if first else line)
    do, form, example = FORMS[name]
    step = BrowserStep(do, source=source, button="right" if name == "rightclick" else "")
    if timed := re.search(rf"(?:^|\s)within\s+({DURATION})$", rest) if _waits(do) else None:
        step, rest = replace(step, within=_seconds(timed[1])), rest[: timed.start()].rstrip()
    if do in TAKE_KEYS:
        rest, held = words.without_keys(rest)
        step = _holding(step, "+".join(filter(None, (keys, held))))
    if not (found := re.fullmatch(form, rest)):
        raise Refused(f"write it like `{f'{name} {example}'.strip()}`.")
    parts = found.groupdict("")
    if do in ("upload", "drop") and parts["content"] and len(_names(parts["files"])) != 1:
        raise Refused('`containing` makes one file. Name it, as in "notes.txt" containing "Hi".')
    if parts.get("tone") and not re.fullmatch(r"""(?i)(["'])[^"']*\.wav\1""", parts["files"]):
        raise Refused('`sounding` makes one WAV file, as in "a.wav" sounding A4 for 2s.')
    return replace(
        step,
        tone=words.pitches(parts["tone"])[0] if parts.get("tone") else 0,
        target=parts.get("target", ""),
        value=unquoted(parts["text"]) if "text" in parts else parts.get("value", ""),
        files=_names(parts.get("files", "")),
        content=unquoted(parts["content"]) if parts.get("content") else None,
        script=parts.get("script", ""),
        seconds=_seconds(parts["seconds"]) if parts.get("seconds") else 0,
    )


def _beginning(line: str) -> tuple[str, str]:
    """The name of the line's form, and what follows it."""
    for other, name in _RESPELLED.items():
        line = re.sub(rf"(?i)^{other}(?=\s|$)", name, line)
    for name in FORMS:
        if start := re.match(name.replace(" ", r"\s+") + r"(\s+|$)", line, re.IGNORECASE):
            return name, line[start.end() :]
    if re.match(r"(?i)use(\s|$)", line):
        raise Refused(
            "the contract has no ```steps block of that name, or that block uses itself. "
            "Define it there, or write the steps out."
        )
    raise Refused(f"that is no step. The steps are {', '.join(FORMS)}.")


def _waits(do: str) -> bool:
    return do.startswith("expect") or do in ("wait", "download")


def _names(files: str) -> tuple[str, ...]:
    return tuple(map(unquoted, re.findall(QUOTED, files)))


def _holding(step: BrowserStep, held: str) -> BrowserStep:
    keys, button = words.keys_and_button(held)
    if button and (step.do not in _TAKE_A_BUTTON or step.button):
        raise Refused(f"it cannot use the {button} button.")
    return replace(step, keys=keys, button=button or step.button)


def _seconds(duration: str) -> float:
    if (seconds := words.seconds(duration)) > LONGEST_SLEEP:
        raise Refused(f"one wait may last {LONGEST_SLEEP:g} s.")
    return seconds


def _spelled(step: BrowserStep) -> BrowserStep:
    if step.do == "wait" and re.fullmatch(DURATION, step.target):
        return BrowserStep("sleep", "", str(_seconds(step.target)), step.source)
    if step.do == "drag":
        step = _with_stops(step)
    if step.do in TAKE_A_POSITION:
        target, at = words.place(step.target)
        step = replace(step, target=target, at=at)
    return replace(step, target=words.target(step.target), value=_value(step))


def _with_stops(step: BrowserStep) -> BrowserStep:
    start, *legs = words.split(re.sub(r"^from\s+", "", step.target), r"\s+(to|by)\s+")
    if not legs:
        raise Refused("write it like `drag .clip to #track2`, or `drag .clip by 80,0`.")
    stops = []
    for word, where in zip(legs[::2], legs[1::2], strict=True):
        if word == "to":
            target, at = words.place(where)
            stops.append(Stop(words.target(target), at))
        elif re.fullmatch(POINT, where) and "%" not in where:
            stops.append(Stop(by=words.place(where)[1]))
        else:
            raise Refused("after `by` come pixels to the right and down, as in `by 80,-20`.")
    return replace(step, target=start, stops=tuple(stops))


def _value(step: BrowserStep) -> str:
    value = step.value
    match step.do:
        case "expect text" | "expect no text" if not value.strip():
            raise Refused('every text contains "". Use `expect exact`.')
        case "expect js" | "expect download" if re.fullmatch(
            rf"{QUOTED}|`.*`", value if step.do == "expect js" else step.script
        ):
            raise Refused("a string is always true. Leave the quotes off.")
        case "open":
            return words.address(unquoted(value))
        case "press" | "hold" | "release":
            return "+".join(map(words.key, (unquoted(value) or "Space").split("+")))
        case "resize":
            if not (size := re.fullmatch(r"\D*([1-9][0-9]{1,3})\D+([1-9][0-9]{1,3})\D*", value)):
                raise Refused("give a size like 375x667.")
            return "x".join(size.groups())
        case "expect count" | "expect loudness" | "wheel" | "scroll":
            return "".join(value.lower().split())
        case "expect url":
            return unquoted(value)
        case "expect pitch":
            return " ".join(f"{hertz:.2f}" for hertz in words.pitches(value))
    return value
