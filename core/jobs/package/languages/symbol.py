"""What a package defines, in terms that every language's reader shares."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TypeAlias

# Members that no language can name.
INSTANCE = "<instance>"  # where a class keeps its instance methods apart from its static ones
RESULT = "<result>"  # what calling a function gives
DEFAULT = "<default>"  # what a module is, when it is more than its named exports


class Shape(Enum):
    UNKNOWN = auto()  # it exists, and parsing cannot tell more
    FUNCTION = auto()
    CLASS = auto()
    OBJECT = auto()
    MODULE = auto()
    VALUE = auto()  # a literal, which cannot be called
    TYPE = auto()  # a declaration that leaves nothing at run time
    INSTANCE_METHOD = auto()  # reached through its class, where it cannot be called


@dataclass(eq=False)
class Symbol:
    shape: Shape = Shape.UNKNOWN
    name: str = ""  # that it was defined under
    members: dict[str, "Link"] = field(default_factory=dict)
    bases: list["Link"] = field(default_factory=list)  # it has their members too
    needs_instance: bool = False  # it is a method that takes `self`, or has a receiver
    _asked: set[object] = field(default_factory=set, repr=False)

    def get(self, name: str) -> "Symbol | None":
        """A member, its own or inherited. Imports and bases may run in circles."""
        if name in self._asked:
            return None
        self._asked.add(name)
        try:
            if found := follow(self.members.get(name)):
                return found
            inherited = (base.get(name) for base in self._bases())
            return next(filter(None, inherited), None)
        finally:
            self._asked.discard(name)

    def names(self) -> list[str]:
        """Of its members, among them any whose link leads nowhere."""
        return list(dict.fromkeys(name for each in self.lineage() for name in each.members))

    def lineage(self) -> Iterator["Symbol"]:
        """Itself and all its bases, each once."""
        line = [self]
        for each in line:
            yield each
            line += [base for base in dict.fromkeys(each._bases()) if base not in line]

    def _bases(self) -> Iterator["Symbol"]:
        for link in self.bases:
            # Finding one base may ask this symbol for a member, which must not look for it again.
            if link not in self._asked:
                self._asked.add(link)
                try:
                    base = follow(link)
                finally:
                    self._asked.discard(link)
                if base:
                    yield base


# A symbol, or the way to one that may not have been read yet.
Link: TypeAlias = Symbol | Callable[[], Symbol | None]


def follow(link: Link | None) -> Symbol | None:
    return link() if callable(link) else link


def member(owner: Link | None, name: str) -> Link:
    return lambda: (symbol := follow(owner)) and symbol.get(name)


def best(symbols: Iterable[Symbol | None]) -> Symbol | None:
    """Of what a name may be, depending on a branch, the first that says most."""
    vagueness = {Shape.UNKNOWN: 1, Shape.VALUE: 2}
    return min(filter(None, symbols), key=lambda each: vagueness.get(each.shape, 0), default=None)


def having(names: str, *bases: Link) -> Symbol:
    """A class from outside the package, of which only the methods' names are known."""
    methods: dict[str, Link] = {name: Symbol(Shape.FUNCTION) for name in names.split()}
    return Symbol(Shape.CLASS, members=methods, bases=list(bases))


@dataclass(frozen=True)
class Reading:
    entry: str  # the file that users of the package load, or "" if there is none
    exports: Symbol
    problems: list[str]  # local imports that do not resolve, and files that do not parse
