"""Reads values out of a TOML table, with errors that name the key and the fix."""

import math
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from handrail.core.errors import HandrailError
from handrail.core.notation import folded, read_flag
from handrail.core.text import headline


class Table:
    """Keys match in any letter case, and with hyphens for underscores."""

    def __init__(self, values: dict[str, Any], prefix: str = "") -> None:
        self.values = values
        self._prefix = prefix
        self._keys: dict[str, str] = {}
        self._asked: set[str] = set()
        self._children: list[Table] = []
        for key in values:
            if (twin := self._keys.setdefault(folded(key), key)) != key:
                raise self.error(key, f"is also given as {twin}. Keep one of them.")

    def get(self, key: str) -> Any:
        self._asked.add(folded(key))
        spelled = self._keys.get(folded(key))
        return None if spelled is None else self.values[spelled]

    def text(self, key: str, default: str = "") -> str:
        value = self.get(key)
        if isinstance(value, dict | list | bool):
            raise self._wrong(key, "text in quotes")
        return default if value is None else str(value).strip()

    def needed(self, key: str) -> str:
        if not (value := self.text(key)):
            raise self.error(key, f'is missing. Add {key} = "...".')
        return value

    def texts(self, key: str) -> tuple[str, ...]:
        """A list of text, where one text stands for a list of one."""
        value = self.get(key)
        items = [] if value is None else value if isinstance(value, list) else [value]
        if not all(isinstance(item, str) for item in items):
            raise self._wrong(key, 'a list of text, like ["a", "b"]')
        return tuple(dict.fromkeys(item.strip() for item in items if item.strip()))

    def choice(self, key: str, allowed: Collection[str], default: str) -> str:
        return self._among(key, self.text(key) or default, allowed)

    def choices(self, key: str, allowed: Collection[str]) -> tuple[str, ...]:
        return tuple(self._among(key, each, allowed) for each in self.texts(key))

    def flag(self, key: str, default: bool) -> bool:
        value = self.get(key)
        if (flag := default if value is None else read_flag(value)) is None:
            raise self._wrong(key, "true or false")
        return flag

    def number(self, key: str, least: float = 0) -> float | None:
        if (value := self.get(key)) is None:
            return None
        try:
            number = float(str(value))
        except ValueError:
            number = math.nan
        if not least <= number < 1e9:
            raise self._wrong(key, f"a number from {least:g} to a billion")
        return number

    def count(self, key: str) -> int | None:
        number = self.number(key, 1)
        return None if number is None else int(number)

    def table(self, key: str) -> "Table":
        value = self.get(key)
        if not isinstance(value, dict | None):
            raise self._wrong(key, f"a table, like [{self._prefix}{key}]")
        return self._child(value or {}, key)

    def tables(self, key: str) -> list["Table"]:
        items = self.get(key) or []
        if not (isinstance(items, list) and all(isinstance(item, dict) for item in items)):
            raise self._wrong(key, f"a list of tables, each headed [[{self._prefix}{key}]]")
        return [self._child(item, f"{key}[{number}]") for number, item in enumerate(items, 1)]

    def ignore(self, *keys: str) -> None:
        """These keys belong to the format, and mean nothing here."""
        self._asked.update(keys)

    def unknown(self) -> Iterator[tuple[str, str]]:
        """Each key that nothing has asked for, with the one that was probably meant, if any."""
        for name, key in self._keys.items():
            if name not in self._asked:
                from difflib import get_close_matches

                close = get_close_matches(name[:64], self._asked, 1, 0.75)
                yield self._prefix + key, "".join(close)
        for child in self._children:
            yield from child.unknown()

    def error(self, key: str, problem: str) -> HandrailError:
        return HandrailError(f"{self._prefix}{key} {problem}")

    @contextmanager
    def reading(self, key: str) -> Iterator[None]:
        """Puts the key in front of an error about its value."""
        try:
            yield
        except HandrailError as error:
            raise self.error(key, str(error)) from error

    def _among(self, key: str, value: str, allowed: Collection[str]) -> str:
        if value.lower() not in allowed:
            raise self.error(key, f'is "{headline(value)}". Choose from {", ".join(allowed)}.')
        return value.lower()

    def _wrong(self, key: str, wanted: str) -> HandrailError:
        return self.error(key, f"is {headline(repr(self.get(key)), 40)}. It must be {wanted}.")

    def _child(self, values: dict[str, Any], key: str) -> "Table":
        self._children.append(Table(values, f"{self._prefix}{key}."))
        return self._children[-1]
