"""Reads a manifest key by key, with the validator of the settings, and knows what is left over."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from handrail.core.base.errors import HandrailError
from handrail.core.base.notation import folded
from handrail.core.settings.values import Invalid, Name, checked_choice, checked_value, nearest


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

    def get(self, key: str, kind: Any = None, default: Any = None) -> Any:
        """As the type `kind`, or without one as it is written."""
        self._asked.add(folded(key))
        if (spelled := self._keys.get(folded(key))) is None:
            return default
        value = self.values[spelled]
        return checked_value(kind, value, (self._prefix + key,)) if kind else value

    def text(self, key: str, default: str = "") -> str:
        return str(self.get(key, str, default))

    def needed(self, key: str) -> str:
        if not (value := self.text(key)):
            raise self.error(key, f'is missing. Add {key} = "...".')
        return value

    def texts(self, key: str) -> tuple[str, ...]:
        """A list of names, where one stands for a list of one."""
        return tuple(dict.fromkeys(filter(None, self.get(key, tuple[Name], ()))))

    def choice(self, key: str, allowed: Collection[str], default: str) -> str:
        return checked_choice(self.text(key) or default, (self._prefix + key,), allowed)

    def choices(self, key: str, allowed: Collection[str]) -> tuple[str, ...]:
        return tuple(
            checked_choice(each, (self._prefix + key,), allowed) for each in self.texts(key)
        )

    def flag(self, key: str, default: bool) -> bool:
        return bool(self.get(key, bool, default))

    def number(self, key: str, least: float = 0) -> float | None:
        number: float | None = self.get(key, Annotated[float, least, 10**9])
        return number

    def count(self, key: str) -> int | None:
        number = self.number(key, 1)
        return None if number is None else int(number)

    def table(self, key: str) -> "Table":
        return self._child(self.get(key, dict, {}), key)

    def tables(self, key: str) -> list["Table"]:
        items = self.get(key, tuple[dict, ...]) if self.get(key) else []  # type: ignore[type-arg]
        return [self._child(item, f"{key}[{number}]") for number, item in enumerate(items, 1)]

    def ignore(self, *keys: str) -> None:
        """These keys belong to the format, and mean nothing here."""
        self._asked.update(keys)

    def unknown(self) -> Iterator[tuple[str, str]]:
        """Each key that nothing has asked for, with the one that was probably meant, if any."""
        for name, key in self._keys.items():
            if name not in self._asked:
                yield self._prefix + key, nearest(name, self._asked, 0.75)
        for child in self._children:
            yield from child.unknown()

    def error(self, key: str, problem: str) -> HandrailError:
        return Invalid((self._prefix + key,), problem)

    @contextmanager
    def reading(self, key: str) -> Iterator[None]:
        """Puts the key in front of an error about its value."""
        try:
            yield
        except HandrailError as error:
            raise self.error(key, str(error)) from error

    def _child(self, values: dict[str, Any], key: str) -> "Table":
        self._children.append(Table(values, f"{self._prefix}{key}."))
        return self._children[-1]
