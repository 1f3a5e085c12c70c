"""The API surface of a pack: what the package has to export."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from unicodedata import normalize

from handrail.core.base.errors import HandrailError
from handrail.core.base.notation import parse_json

KINDS = {
    "function": "function",
    "class": "class",
    "struct": "class",
    "object": "object",
    "constant": "constant",
    "const": "constant",
    "type": "type",
    "interface": "type",
    "enum": "enum",
    "method": "method",
}

_METHOD_KEYS = {"staticmethods": True, "instancemethods": False, "methods": None, "members": None}
# In an older pack, the names under these keys describe an export and are none themselves.
_DETAIL_KEYS = re.compile(
    r"param(eter)?s?|arg(ument)?s?|kwargs|options|properties|fields|values|returns?(type)?"
    r"|throws|raises|examples?|(type|generic)param(eter)?s"
)
_SEPARATOR = re.compile(r"\.prototype\.|::|[.#](?![^\[]*\])")


@dataclass(frozen=True)
class Export:
    name: str  # as the pack writes it
    kind: str = ""  # a value of KINDS, or "" where the pack does not say
    methods: tuple["Export", ...] = ()
    static: bool | None = None  # of a method; None where the pack does not say
    may_be_method: bool = False  # it is listed alone, and may belong to any other export

    @property
    def path(self) -> list[str]:
        """`Range.prototype.test(version)` is `Range`, then `test`."""
        name = re.sub(r"^(?:(?:new|static|async|get|set)\s+)+|\s*[(<].*", "", self.name, flags=re.S)
        return [part for part in _SEPARATOR.split(name) if part] or [self.name]


def read_json(text: str, origin: str) -> Any:
    """A JSON document. Keys that a person typed are found with `field`."""
    # Models write these documents, and some put a Markdown fence around them.
    return parse_json(re.sub(r"\A\s*```\w*|```\s*\Z", "", text), origin)


def field(value: Any, key: str) -> Any:
    """`value[key]` however the key is cased, or None, also where `value` is no object."""
    if not isinstance(value, dict):
        return None
    return next((item for name, item in value.items() if _fold(name) == _fold(key)), None)


def text_field(value: Any, key: str) -> str:
    found = field(value, key)
    return normalize("NFC", str(found)).strip() if type(found) in (str, int, float) else ""


def read_surface(text: str, origin: str) -> tuple[Export, ...]:
    """Raises HandrailError, naming `origin`, unless the text lists at least one export."""
    document = read_json(text, origin)
    listed = field(document, "exports")
    if listed is None:
        # The name at the very top of an older pack is the package's own, if anything is below it.
        exports = list(_older(document, top=True)) or list(_older(document))
    else:
        exports = _entries(listed, f"{origin}: exports")
    if not exports:
        raise HandrailError(
            f'{origin} names no export. List them as {{"exports": [{{"name": "parse"}}]}}.'
        )
    return tuple(dict.fromkeys(exports))


def _entries(listed: Any, where: str, static: bool | None = None) -> list[Export]:
    if isinstance(listed, dict):
        listed = [
            {"name": name} | (entry if isinstance(entry, dict) else {})
            for name, entry in listed.items()
        ]
    if not isinstance(listed, list):
        raise HandrailError(f"{where} is not a list. Write it as [{{...}}, {{...}}].")
    return [_entry(entry, f"{where}[{index}]", static) for index, entry in enumerate(listed)]


def _entry(entry: Any, where: str, static: bool | None = None) -> Export:
    if isinstance(entry, str):
        entry = {"name": entry}
    if not (name := text_field(entry, "name")):
        raise HandrailError(f'{where} has no "name". Give it one, or remove it.')
    kind = KINDS.get(text_field(entry, "kind").lower(), "")
    methods = [
        method
        for key, listed in sorted(entry.items())
        if listed and _lists_methods(key, kind)
        for method in _entries(listed, f"{where}.{key}", _METHOD_KEYS[_fold(key)])
    ]
    return Export(name, kind, tuple(dict.fromkeys(methods)), static, kind == "method")


def _lists_methods(key: str, kind: str) -> bool:
    return _fold(key) in _METHOD_KEYS and (_fold(key), kind) != ("members", "enum")


def _older(value: Any, *, top: bool = False, kind: str = "") -> Iterator[Export]:
    if isinstance(value, list):
        for item in value:
            yield from _older(item, kind=kind)
    elif isinstance(value, dict):
        name = "" if top else text_field(value, "name")
        if name:
            said = KINDS.get(text_field(value, "kind").lower(), kind)
            own = [item for key, item in value.items() if _lists_methods(key, said)]
            yield Export(name, said, tuple(_older(own)), may_be_method=said in ("", "method"))
        for key, item in value.items():
            if _fold(key) in _METHOD_KEYS:
                yield from () if name else _older(item, kind="method")
            elif not _DETAIL_KEYS.fullmatch(_fold(key)):
                yield from _older(
                    item, kind=KINDS.get(re.sub(r"(?<=ss)es$|s$", "", _fold(key)), kind)
                )


def _fold(key: str) -> str:
    return re.sub(r"[\s_-]", "", key).lower()
