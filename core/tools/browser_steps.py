"""Browser steps, read from the lines of a check or from the arguments of a `browser_test` call."""

import json
import re
from collections.abc import Sized
from dataclasses import replace
from itertools import takewhile

from handrail.core.base.errors import Refused
from handrail.core.base.record import Json
from handrail.core.base.text import headline
from handrail.core.tools.browser_language import (
    FORMS,
    LONGEST_SLEEP,
    TAKE_A_POSITION,
    TAKE_KEYS,
    WAY,
    BrowserStep,
    checked,
    read_line,
    read_lines,
)
from handrail.core.tools.browser_words import DURATION, POINT, QUOTED, without_keys

MOST_STEPS = 200

ACTIONS = (
    *("click", "dblclick", "hover", "fill", "press", "wait", "evaluate", "screenshot"),
    *("check", "uncheck", "scroll", "open", "reload", "resize"),
)
# Other names that models give them, in lower case and without `_`, `-` or spaces.
_SYNONYMS = {
    "fill": "input select selectoption",
    "open": "goto navigate visit",
    "evaluate": "js eval",
    "press": "key keypress presskey",
    "wait": "sleep waitfor waitforselector waitfortimeout",
    "dblclick": "doubleclick",
    "reload": "refresh",
    "drag": "draganddrop dragto",
    "hold": "keydown",
    "release": "keyup",
    "upload": "setinputfiles",
}
_MEANT = {name.replace(" ", ""): name for name in FORMS if name != "serve"}
_MEANT |= {other: do for do, others in _SYNONYMS.items() for other in [do, *others.split()]}
# And the names that they give to `value`.
_VALUE_KEYS = (
    *("value", "text", "key", "script", "expression", "code", "js", "url", "option"),
    *("ms", "duration", "delay", "time", "to", "file", "direction"),
)
_REMARKS = ("description", "comment", "name")
_LOADED = ("load", "domcontentloaded", "networkidle")
_ON_AN_ELEMENT = ("click", "dblclick", "rightclick", "hover", "check", "uncheck", "wait")
_ON_THE_PAGE = ("evaluate", "before", "open", "resize")
_SETTING_UP = ("serve", "resize", "before")


def parse_browser_check(text: str) -> list[BrowserStep]:
    """Raises a HandrailError that names the line and shows its right form."""
    steps = _in_order(read_lines(text))
    if (first := opening(steps)) is None:
        raise Refused(
            "A browser check begins with `open FILE`, or `serve COMMAND` and `open URL`. "
            "Only `resize` and `before` may come earlier."
        )
    if steps[0].do == "serve" and first.port is None:
        raise Refused(f"{first.source}: after `serve`, open a URL such as http://localhost:3000.")
    if steps[0].do != "serve" and (step := next((step for step in steps if step.port), None)):
        raise Refused(f"{step.source}: nothing listens there. Begin with `serve COMMAND`.")
    if not any(step.do.startswith("expect") or step.do == "no errors" for step in steps):
        raise Refused("The browser check asserts nothing. Add an `expect` line.")
    return steps


def read_actions(url: str, actions: list[Json]) -> list[BrowserStep]:
    return read_call({"url": url.strip() or "/", "actions": actions})


def read_call(arguments: Json) -> list[BrowserStep]:
    """The steps of a `browser_test` call, among them the one that opens its `url`."""
    url, actions = arguments.get("url", "").strip(), arguments.get("actions") or []
    _check_length(actions)
    steps = read_lines(arguments.get("steps", ""))
    if steps and actions:
        raise Refused("Give `steps` or `actions`. With both, their order is not known.")
    steps += [_action(action, number) for number, action in enumerate(actions, 1)]
    if url:
        first = checked(BrowserStep("open", value=url, source=f"open {url}"))
        setting_up = [*takewhile(lambda step: step.do in _SETTING_UP, steps)]
        # A window that is resized first is resized with the page in it, as it always was.
        while setting_up and setting_up[-1].do == "resize":
            setting_up.pop()
        if not (own := opening(steps)) or own.value != first.value:
            steps.insert(len(setting_up), first)
    return _in_order(steps)


def opening(steps: list[BrowserStep]) -> BrowserStep | None:
    """The `open` that the steps begin with, once they have set things up."""
    first = next((step for step in steps if step.do not in _SETTING_UP), None)
    return first if first and first.do == "open" else None


def _in_order(steps: list[BrowserStep]) -> list[BrowserStep]:
    """With `serve` first. Refuses an order in which a step could have no effect."""
    _check_length(steps)
    serving = [step for step in steps if step.do == "serve"]
    setting_up = [*takewhile(lambda step: step.do in _SETTING_UP, steps)]
    if len(serving) > 1 or (serving and serving[0] not in setting_up):
        raise Refused("Browser steps have one `serve` at most, on its first line or before `open`.")
    for step in takewhile(lambda step: step.do not in ("open", "reload"), reversed(steps)):
        if step.do == "before":
            raise Refused(
                f"{step.source}: it runs as a page loads, and no `open` or `reload` follows. "
                "Move it up, or use `js`."
            )
    return [*serving, *(step for step in steps if step.do != "serve")]


def _action(action: object, number: int) -> BrowserStep:
    """`{type, selector, value}`. Each argument is taken out as it is used, and none may be left."""
    fields = action.items() if isinstance(action, dict) else ()
    given = {key: each for key, each in fields if each is not None and key not in _REMARKS}
    name, target = str(given.pop("type", "")), str(given.pop("selector", "")).strip()
    keys = [key for key in _VALUE_KEYS if key in given]
    key = next((key for key in keys if given[key] != ""), "")
    value = str(given.pop(key, ""))
    source = f"action {number}: {headline(f'{name} {target or value}')}"
    if not (do := _MEANT.get(re.sub(r"[-_ ]", "", name.lower()))):
        raise Refused(f"{source}: `type` is one of {', '.join(dict.fromkeys(_MEANT.values()))}.")
    do = "fill" if do == "type" and target else do
    if do == "fill" and not keys:
        raise Refused(f"{source}: it needs a `value`.")
    if do in _ON_AN_ELEMENT and key == "text":
        target, value = f'{target} "{value}"'.strip(), ""
    if do == "wait" and not (target or value):
        target = str(given.pop("timeout", "") or "1s")
    if do == "scroll" and not (target or value):
        value = "down"
    if do == "resize" and {"width", "height"} <= given.keys():
        value = f"{given.pop('width')}x{given.pop('height')}"
    if do == "wait" and target:
        value = str(given.pop("state", value))
    timeout = given.pop("timeout", 0)
    step = _as_step(do, target, value, *_place_and_keys(do, given), source)
    if left := [key for key, each in given.items() if each not in ("", [], {}, False, value)]:
        raise Refused(
            f"{source}: `{name}` cannot use `{left[0]}`. The step `help` lists the forms."
        )
    if not (isinstance(timeout, int | float) and 0 <= timeout <= LONGEST_SLEEP * 1000):
        raise Refused(f"{source}: `timeout` is in milliseconds, up to {LONGEST_SLEEP:g} s.")
    return replace(step, within=timeout / 1000) if timeout else step


def _place_and_keys(do: str, given: Json) -> tuple[str, str]:
    """What a line would say for the action's position, and for its modifiers and button."""
    do, at, held = FORMS[do][0] if do in FORMS else do, "", []
    if do in TAKE_A_POSITION:
        position = given.pop("position", None) or {k: given.pop(k) for k in "xy" if k in given}
        if isinstance(position, dict):
            position = [position.get(each) for each in "xy"] if position else ""
        at = ",".join(map(str, position)) if isinstance(position, list) else str(position)
    if do in (*TAKE_KEYS, "press"):
        modifiers = given.pop("modifiers", None) or []
        held = [*map(str, modifiers)] if isinstance(modifiers, list) else [str(modifiers)]
    if do in TAKE_KEYS and (button := given.pop("button", "")):
        held.append(f"{button} button")
    return at, "+".join(held)


def _as_step(do: str, target: str, value: str, at: str, held: str, source: str) -> BrowserStep:
    if at and not re.fullmatch(POINT, at):
        raise Refused(f'{source}: a position is like {{"x": 10, "y": 20}}.')
    if held and not without_keys(f"it with {held}")[1]:
        raise Refused(f"{source}: it can hold Shift, Control, Alt or Meta, and not {held}.")
    if do in _ON_AN_ELEMENT and not target:
        target, value = value.strip(), ""
    if do in (*_ON_THE_PAGE, "press") and not value:
        target, value = "", target
    if do in (*_ON_AN_ELEMENT, "fill") and not (target or at):
        raise Refused(f"{source}: it needs a `selector`.")
    if do in (*_ON_THE_PAGE, "press") and not value:
        raise Refused(f"{source}: it needs a `value`.")
    if do in _ON_THE_PAGE and target not in ("", "body", "html"):
        raise Refused(f"{source}: it acts on the whole page. Leave out the `selector`.")
    if do == "wait" and target.lower() in _LOADED:
        return BrowserStep("settle", source=source)
    # These take any text as it is, of any length and with its line breaks.
    if do in (*_ON_THE_PAGE, "press", "fill", "type"):
        value = f"{held}+{value}" if held else value
        return checked(BrowserStep(do, "" if do in _ON_THE_PAGE else target, value, source))
    if do == "wait" and value in ("hidden", "detached"):
        do, value = "expect hidden", ""
    place = f"{target} at {at}" if at else target
    parts = (do, place.strip(), _in_a_line(do, value, source), held and f"with {held}")
    return read_line(" ".join(filter(None, parts)), source)


def _in_a_line(do: str, value: str, source: str) -> str:
    """An action's `value`, as it follows the target in a line."""
    is_quoted = re.match(QUOTED, value) or (do in ("upload", "drop") and value == "download")
    match do, value.lower():
        case ("check", "true") | ("uncheck", "false") | ("wait", "visible") | ("screenshot", _):
            return ""  # The last is a name for the picture.
        case "wait", pause if re.fullmatch(DURATION, pause):
            return f"within {pause}"
        case "drag", _ if value and not re.match(r"(to|by)\s", value):
            return f"to {value}"
        case "scroll", way if way and not re.fullmatch(WAY, way):
            raise Refused(f"{source}: it cannot use the value {way!r}. Give pixels or a direction.")
        case _ if do in _ON_AN_ELEMENT and value:
            raise Refused(
                f"{source}: it cannot use the value {headline(value, 40)!r}. Keys go in "
                "`modifiers` and a point in `position`."
            )
        case _ if value and not is_quoted and re.search("P<(text|files)>", FORMS[do][1]):
            return json.dumps(value, ensure_ascii=False)
    return value


def _check_length(steps: Sized) -> None:
    if len(steps) > MOST_STEPS:
        raise Refused(f"That is over the limit of {MOST_STEPS} browser steps. Split it.")
