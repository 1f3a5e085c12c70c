"""Browser steps, read from the lines of a check or from the actions of a `browser_test` call."""

import re
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from handrail.core.errors import Refused
from handrail.core.journal.records import Json
from handrail.core.text import headline

MOST_STEPS = 200
LONGEST_SLEEP = 60.0

_QUOTED = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
_TARGET, _TEXT = r"(?P<target>\S.*?)", rf"(?P<text>{_QUOTED})"
_FILLER = r"(?:(?:with|contains|is|equals|==?)\s+)?"
_AND_TEXT = rf"{_TARGET}\s+{_FILLER}{_TEXT}"
_MAYBE_IN = rf"(?:{_TARGET}\s+)??{_FILLER}{_TEXT}"
_VALUE = r"(?P<value>.+)"

# What a line begins with: the step that it is, what follows, and an example of that.
_FORMS = {
    "serve": ("serve", _VALUE, "npm start"),
    "open": ("open", _VALUE, "index.html"),
    "reload": ("reload", "", ""),
    "resize": ("resize", r"(?P<value>\d{2,4}\s*[x× ]\s*\d{2,4})", "375x667"),
    "click": ("click", _TARGET, "#save"),
    "dblclick": ("dblclick", _TARGET, ".item"),
    "hover": ("hover", _TARGET, ".item"),
    "check": ("check", _TARGET, "#done"),
    "uncheck": ("uncheck", _TARGET, "#done"),
    "fill": ("fill", _AND_TEXT, '#title "Buy milk"'),
    "select": ("fill", _AND_TEXT, '#size "Large"'),
    "press": ("press", rf"(?:{_TARGET}\s+)?(?P<value>\S+)", "Enter"),
    "wait": ("wait", rf"(?:for\s+)?{_TARGET}", "500ms"),
    "js": ("evaluate", _VALUE, "localStorage.clear()"),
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
    "expect no errors": ("no errors", "", ""),
    "expect no console errors": ("no errors", "", ""),
}
ACTIONS = (
    *("click", "dblclick", "hover", "fill", "press", "wait", "evaluate", "screenshot"),
    *("check", "uncheck", "scroll", "open", "reload", "resize"),
)
# Other names that models give them, in lower case and without `_`, `-` or spaces.
_SYNONYMS = {
    "fill": "type input select selectoption",
    "open": "goto navigate visit",
    "evaluate": "js eval",
    "press": "key keypress presskey",
    "wait": "sleep waitfor waitforselector waitfortimeout",
    "dblclick": "doubleclick",
    "reload": "refresh",
}
_MEANT = {other: do for do, others in _SYNONYMS.items() for other in others.split()}
# And the names that they give to `value`.
_VALUE_KEYS = (
    *("value", "text", "key", "script", "expression", "code", "js", "url", "option"),
    *("ms", "duration", "delay", "time"),
)
_LOADED = ("load", "domcontentloaded", "networkidle")

# Tells a selector that was put in quotes from an element's words.
_TAGS = "a|button|input|select|textarea|form|label|li|ul|ol|div|span|p|h[1-6]|table|tr|td|img|body"
_SELECTOR = re.compile(
    r"[#.][A-Za-z_]|\[[\w-]+[\]=^$*~|]|(?:text|css|xpath|role)="
    rf"|(?:{_TAGS}|main|nav|canvas|svg)(?:$|[#.\[:]\S| ?>)"
)
_KEYS = {"ctrl": "Control", "cmd": "Meta", "esc": "Escape", "return": "Enter"}
_KEYS |= {"command": "Meta", "del": "Delete", "spacebar": "Space"}
_KEYS |= {way: f"Arrow{way.title()}" for way in ("up", "down", "left", "right")}
_KEYS |= {
    name.lower(): name
    for name in (
        *_KEYS.values(),
        *("Tab", "Shift", "Alt", "Backspace", "Home", "End", "PageUp", "PageDown"),
    )
}


@dataclass(frozen=True)
class BrowserStep:
    do: str
    target: str = ""  # a selector, or in double quotes the words on an element
    value: str = ""
    source: str = ""  # how messages name it, such as "line 3: click #add"

    @property
    def port(self) -> int | None:
        """Of the server that it opens, if it opens one."""
        if self.do != "open" or "://" not in self.value:
            return None
        address = urlsplit(self.value)
        return address.port or (443 if address.scheme == "https" else 80)


def parse_browser_check(text: str) -> list[BrowserStep]:
    """Raises a HandrailError that names the line and shows its right form."""
    lines = enumerate((line.strip() for line in text.lstrip("\ufeff").splitlines()), 1)
    steps = [_line(line, number) for number, line in lines if line and not line.startswith("#")]
    _check_length(steps)
    on_page = [step for step in steps if step.do != "serve"]
    served = len(on_page) < len(steps)
    if not on_page or on_page[0].do != "open":
        raise Refused("A browser check begins with `open FILE`, or `serve COMMAND` and `open URL`.")
    if len(on_page) < len(steps) - 1 or (served and steps[0].do != "serve"):
        raise Refused("A browser check has one `serve` at most, on its first line.")
    if served and on_page[0].port is None:
        raise Refused(
            f"{on_page[0].source}: after `serve`, open a URL such as http://localhost:3000."
        )
    if not served and (step := next((step for step in steps if step.port), None)):
        raise Refused(f"{step.source}: nothing listens there. Begin with `serve COMMAND`.")
    if not any(step.do.startswith("expect") or step.do == "no errors" for step in steps):
        raise Refused("The browser check asserts nothing. Add an `expect` line.")
    return steps


def read_actions(url: str, actions: list[Json]) -> list[BrowserStep]:
    _check_length(actions)
    first = _checked(BrowserStep("open", value=url.strip() or "/", source=f"open {url}"))
    return [first, *(_action(action, number) for number, action in enumerate(actions, 1))]


def _action(action: object, number: int) -> BrowserStep:
    fields = action.items() if isinstance(action, dict) else ()
    given = {key: str(value) for key, value in fields if value is not None}
    do, target = given.get("type", ""), given.get("selector", "").strip()
    values = [given[key] for key in _VALUE_KEYS if key in given]
    value = next(filter(None, values), "")
    source = f"action {number}: {headline(f'{do} {target or value}')}"
    do = re.sub(r"[-_ ]", "", do.lower())
    do = _MEANT.get(do, do)
    if do not in ACTIONS:
        raise Refused(f"{source}: `type` is one of {', '.join(ACTIONS)}.")
    if do in ("click", "dblclick", "hover", "check", "uncheck", "wait") and not target:
        target, value = f'"{value}"' if value == given.get("text") else value.strip(), ""
    if do in ("evaluate", "open", "press", "resize") and not value:
        target, value = "", target
    if do == "wait" and target.lower() in _LOADED:
        return BrowserStep("settle", source=source)
    if do == "wait":
        target = target or given.get("timeout") or "1s"
    if do in ("click", "dblclick", "hover", "check", "uncheck", "fill") and not target:
        raise Refused(f"{source}: it needs a `selector`.")
    if (do in ("evaluate", "open", "press") and not value) or (do == "fill" and not values):
        raise Refused(f"{source}: it needs a `value`.")
    return _checked(BrowserStep(do, target, value, source))


def _line(line: str, number: int) -> BrowserStep:
    source = f"line {number}: {headline(line, 160)}"
    if len(line) > 5_000:
        raise Refused(f"{source}: a line may have 5,000 characters. Split it into steps.")
    for words, (do, rest, example) in _FORMS.items():
        if start := re.match(words.replace(" ", r"\s+") + r"(\s+|$)", line, re.IGNORECASE):
            found = re.fullmatch(rest, line[start.end() :])
            if found is None:
                raise Refused(f"{source}: write it like `{f'{words} {example}'.strip()}`.")
            parts = found.groupdict("")
            value = _unquoted(parts["text"]) if "text" in parts else parts.get("value", "")
            return _checked(BrowserStep(do, parts.get("target", ""), value, source))
    raise Refused(f"{source}: that is no step. The steps are {', '.join(_FORMS)}.")


def _checked(step: BrowserStep) -> BrowserStep:
    """The step in the one spelling that the runner takes."""
    value, pause = step.value, re.fullmatch(r"([0-9]*\.?[0-9]+) ?(ms|s|seconds?)?", step.target)
    if step.do == "wait" and pause:
        # Nobody means "wait 2" as milliseconds, or "wait 500" as seconds.
        in_ms = pause[2] == "ms" or (not pause[2] and float(pause[1]) > 30)
        seconds = float(pause[1]) / (1000 if in_ms else 1)
        if seconds > LONGEST_SLEEP:
            raise Refused(f"{step.source}: one wait may last {LONGEST_SLEEP:g} s.")
        return BrowserStep("sleep", "", str(seconds), step.source)
    if step.do in ("expect text", "expect no text") and not value.strip():
        raise Refused(f'{step.source}: every text contains "". Use `expect exact`.')
    if step.do == "expect js" and re.fullmatch(rf"{_QUOTED}|`.*`", value):
        raise Refused(f"{step.source}: a string is always true. Leave the quotes off.")
    match step.do:
        case "open":
            value = _address(_unquoted(value), step.source)
        case "press":
            value = "+".join(map(_key, (_unquoted(value) or "Space").split("+")))
        case "resize":
            if len(size := re.findall(r"[1-9][0-9]{1,3}", value)) != 2:
                raise Refused(f"{step.source}: give a size like 375x667.")
            value = "x".join(size)
        case "expect count":
            value = "".join(value.split())
        case "expect url":
            value = _unquoted(value)
    return replace(step, target=_target(step.target), value=value)


def _target(target: str) -> str:
    if re.fullmatch(r"[A-Z][a-z][\w ]*", target):  # No tag is written so.
        return f'"{target}"'
    words = _unquoted(target)
    if words == target or _SELECTOR.match(words):
        return words.replace(":contains(", ":has-text(")  # jQuery's, which is no CSS
    return f'"{words}"'


def _unquoted(text: str) -> str:
    if not re.fullmatch(_QUOTED, text):
        return text
    return re.sub(r"""\\(["'\\n])""", lambda found: found[1].replace("n", "\n"), text[1:-1])


def _key(name: str) -> str:
    return name if len(name) < 2 else _KEYS.get(name.lower(), name[0].upper() + name[1:])


def _address(address: str, source: str) -> str:
    address = re.sub(r"^(?i:file:(//(localhost(?=/))?)?)", "", address)
    address = re.sub(r"^(?=(localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1])(:|/|$))", "http://", address)
    address = address.replace("://0.0.0.0", "://localhost")
    try:
        parts = urlsplit(address)
        host = f".{parts.hostname}"
        local = host in (".127.0.0.1", ".::1") or host.endswith(".localhost")
        if (parts.scheme in ("http", "https") and local and parts.port != 0) or (
            address and not (parts.scheme or parts.netloc or "://" in address)
        ):
            return address
    except ValueError:
        pass
    raise Refused(f"{source}: open a file of the project, or a URL on http://localhost.")


def _check_length(steps: list[BrowserStep] | list[Json]) -> None:
    if len(steps) > MOST_STEPS:
        raise Refused(f"That is over the limit of {MOST_STEPS} browser steps. Split it.")
