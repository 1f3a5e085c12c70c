"""The two checks: is everything in the API surface there, and do the local imports resolve."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from handrail.core.jobs.package.languages.language import Language
from handrail.core.jobs.package.languages.naming import letters, spellings
from handrail.core.jobs.package.languages.symbol import (
    DEFAULT,
    INSTANCE,
    RESULT,
    Reading,
    Shape,
    Symbol,
)
from handrail.core.jobs.package.source import PackageFiles
from handrail.core.jobs.package.surface import Export

LISTED = 100

# Methods that each language spells its own way, as packs from any ecosystem name them.
IDIOMS = {
    "text": ("toString", "__str__", "to_string", "String"),
    "iterate": ("[Symbol.iterator]", "Symbol.iterator", "__iter__", "into_iter"),
    "length": ("__len__", "len", "Len"),
    "equal": ("__eq__", "eq", "equals", "Equal"),
}
_CONSTRUCTORS = ("constructor", "__init__")
_DEFAULTS = ("default", "default export", "module.exports")


@dataclass(frozen=True)
class Inspection:
    total: int  # exports and their methods
    missing: list[str]  # one line for each of those that is not there
    problems: list[str]  # imports that do not resolve, and files that do not parse
    entry: str

    @property
    def covered(self) -> int:
        return self.total - len(self.missing)

    @property
    def coverage(self) -> str:
        return f"{self.covered}/{self.total} exports"

    def completeness(self) -> str:
        if not self.missing:
            return f"Complete: {self.coverage} are defined and exported."
        where = f"exported from {self.entry}" if self.entry else "exported: there is no entry file"
        return _listed(f"Incomplete: {self.coverage}. Not defined, or not {where}:", self.missing)

    def imports(self) -> str:
        if not self.problems:
            return "Imports: all local imports resolve."
        return _listed("Imports that do not resolve, and files that do not parse:", self.problems)


def inspect(source: PackageFiles, language: Language, exports: tuple[Export, ...]) -> Inspection:
    wanted = [each for each in exports if language.has_types or each.kind != "type"]
    try:
        reading = language.read(source)
        found = list(_Search(source.name, language, reading.exports, wanted).all())
    except RecursionError:
        reading = Reading("", Symbol(), ["The code is nested too deeply to be read. Flatten it."])
        found = list(_Search(source.name, language, reading.exports, wanted).all())
    missing = [line for line in found if line]
    return Inspection(len(found), missing, list(dict.fromkeys(reading.problems)), reading.entry)


def _listed(heading: str, lines: list[str]) -> str:
    more = [f"and {len(lines) - LISTED:,} more"] if len(lines) > LISTED else []
    return "\n- ".join([heading, *lines[:LISTED], *more])


class _Search:
    def __init__(self, package: str, language: Language, top: Symbol, wanted: list[Export]) -> None:
        self.package = package.rpartition("/")[2]
        self.language, self.top, self.wanted = language, top, wanted

    def all(self) -> Iterator[str]:
        """For each export and method: what is wrong with it, or "" if nothing is."""
        for export in self.wanted:
            symbol = self._export(export)
            yield self._verdict(export, symbol, "")
            yield from self._methods(export, symbol, export.name)

    def _methods(self, owner: Export, symbol: Symbol | None, label: str) -> Iterator[str]:
        for method in owner.methods:
            found = self._method(owner, symbol, method) if symbol and _fits(owner, symbol) else None
            yield self._verdict(replace(method, kind=method.kind or "method"), found, f"{label}.")
            yield from self._methods(method, found, f"{label}.{method.name}")

    def _verdict(self, export: Export, symbol: Symbol | None, owner: str) -> str:
        if symbol and _fits(export, symbol):
            return ""
        name = export.path[-1]
        meant = self.package if not owner and self._is_nameless(export) else name
        spelled = self._idioms(name)[:1] or [self.language.cases(export.kind)[0].spell(meant)]
        kind = "static method" if export.static else "method" if owner else export.kind
        notes = [kind, f"as {spelled[0]}" if spelled[0] != name else ""]
        notes += [f"but it {_instead(symbol)}"] if symbol else []
        said = ", ".join(filter(None, notes))
        return f"{owner}{export.name}{said and f' ({said})'}"

    def _export(self, export: Export) -> Symbol | None:
        first, *rest = export.path
        if _is_default(export):
            named = [self._named([self.top], Export(each)) for each in (self.package, "default")]
            return _fittest(export, [self.top.get(DEFAULT), *named])
        # `yaml.load` is most often the package's own `load`.
        qualified = rest and letters(first) == letters(self.package) and not self._is_wanted(first)
        if qualified and (found := self._export(replace(export, name=".".join(rest)))):
            return found
        if rest:
            owner = Export(".".join(export.path[:-1]))
            symbol = self._export(owner)
            return symbol and self._method(owner, symbol, replace(export, name=rest[-1]))
        return self._named([self.top], export) or self._default(export) or self._ownerless(export)

    def _default(self, export: Export) -> Symbol | None:
        """A module that is one function or class exports it under whatever name it was given."""
        default, name = self.top.get(DEFAULT), letters(export.path[0])
        if default is None:
            whole = name == letters(self.package) and export.kind == "object" and export.methods
            return self.top if whole else None
        if name in (letters(default.name), letters(self.package)):
            return default if default.shape is not Shape.MODULE else None
        return self._named([default], export)

    def _ownerless(self, export: Export) -> Symbol | None:
        """Older packs list methods without saying whose they are."""
        if not export.may_be_method or export.methods:
            return None
        for owner in self.wanted:
            symbol = self._named([self.top], owner) or self._default(owner)
            if symbol and (found := self._method(owner, symbol, export)):
                return found
        return None

    def _method(self, owner: Export, symbol: Symbol, method: Export) -> Symbol | None:
        name, prototype = method.path[-1], symbol.get(INSTANCE)
        if name in _CONSTRUCTORS or (name == owner.name and owner.kind == "class"):
            return Symbol(Shape.FUNCTION)  # Any type can be made, so its being there is enough.
        holders = [prototype, symbol.get(RESULT)]
        if method.static:
            holders = [symbol]
        elif prototype is None or method.static is None or owner.kind != "class":
            holders.append(symbol)
        method = Export(name, method.kind or "method", static=method.static)
        found = self._named(holders, method, owner.methods)
        on_class = method.static and symbol.shape is Shape.CLASS and owner.kind != "object"
        if found and not (on_class and found.needs_instance):
            return found
        misplaced = found and Symbol(Shape.INSTANCE_METHOD)
        # Where a type or a function cannot hold functions, they stand beside it.
        bare_function = symbol.shape is Shape.FUNCTION and prototype is None
        if bare_function or (method.static is not False and not self.language.has_statics):
            own = owner.path[-1]
            beside = [f"{own}_{name}", f"{name}_{own}"] + [name] * (not self._is_wanted(name))
            options = (self._named([self.top], Export(each, "function")) for each in beside)
            return next(filter(None, options), misplaced)
        return misplaced

    def _named(
        self, holders: list[Symbol | None], export: Export, siblings: tuple[Export, ...] = ()
    ) -> Symbol | None:
        name, cases = export.path[-1], self.language.cases(export.kind)
        # `range` may be spelled `Range`, unless that is another export and both can exist.
        taken = {each.name for each in siblings or self.wanted} - {name, cases[0].spell(name)}
        found = [
            symbol
            for holder in filter(None, holders)
            for each in [*spellings(name, cases, holder.names()), *self._idioms(name)]
            if each not in taken and (symbol := holder.get(each))
        ]
        return _fittest(export, found)

    def _idioms(self, name: str) -> list[str]:
        meant = [idea for idea, names in IDIOMS.items() if name in names]
        return [each for idea in meant for each in self.language.idioms.get(idea, ())]

    def _is_nameless(self, export: Export) -> bool:
        return _is_default(export) and not self.language.has_default

    def _is_wanted(self, name: str) -> bool:
        return any(each.name == name for each in self.wanted)


def _instead(symbol: Symbol) -> str:
    if symbol.shape is Shape.INSTANCE_METHOD:
        return "needs an instance"
    return f"is only a {symbol.shape.name.lower()}"


def _is_default(export: Export) -> bool:
    return ".".join(export.path).lower() in _DEFAULTS


def _fittest(export: Export, symbols: Iterable[Symbol | None]) -> Symbol | None:
    return min(filter(None, symbols), key=lambda symbol: not _fits(export, symbol), default=None)


def _fits(export: Export, symbol: Symbol) -> bool:
    if symbol.shape is Shape.INSTANCE_METHOD:
        return False
    if symbol.shape is Shape.TYPE:
        return export.kind in ("type", "enum", "")
    if export.kind in ("function", "method", "class"):
        return symbol.shape not in (Shape.VALUE, Shape.MODULE, Shape.OBJECT)
    return True
