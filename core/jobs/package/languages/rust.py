"""Rust: a name is exported when `pub` modules and `pub use` lead to it from the crate's root."""

import posixpath
import re
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import tree_sitter_rust
from tree_sitter import Node

from handrail.core.jobs.package.languages.language import Language, Runner
from handrail.core.jobs.package.languages.naming import OWN_PASCAL, SNAKE
from handrail.core.jobs.package.languages.rust_syntax import (
    attributed,
    functions,
    is_public,
    macro_bodies,
    name_of,
    path_of,
    use_paths,
)
from handrail.core.jobs.package.languages.symbol import (
    RESULT,
    Link,
    Reading,
    Shape,
    Symbol,
    having,
)
from handrail.core.jobs.package.languages.syntax import parse, part, parts, place, text
from handrail.core.jobs.package.source import PackageFiles
from handrail.core.proof.ecosystems.project import table_at

# A function and a module may share a name, so the names of values carry this mark.
VALUE = "()"
ITEMS = {
    "function_item": (Shape.FUNCTION, VALUE),
    "const_item": (Shape.UNKNOWN, VALUE),
    "static_item": (Shape.UNKNOWN, VALUE),
    "macro_definition": (Shape.FUNCTION, VALUE),
    "struct_item": (Shape.CLASS, ""),
    "enum_item": (Shape.CLASS, ""),
    "union_item": (Shape.CLASS, ""),
    "trait_item": (Shape.CLASS, ""),
    "type_item": (Shape.CLASS, ""),
}
# What a type can do once it derives or implements a standard trait.
STANDARD_TRAITS = {
    "Clone": "clone",
    "Default": "default",
    "Display": "to_string",
    "Hash": "hash",
    "Ord": "cmp min max",
    "PartialEq": "eq ne",
    "PartialOrd": "partial_cmp lt le gt ge",
}


@dataclass(eq=False)
class _Module(Symbol):
    """Its members are what its own code can name."""

    parent: "_Module | None" = None
    public: Symbol = field(default_factory=Symbol)
    open: bool = False  # a macro or another crate may have added names


def read(source: PackageFiles) -> Reading:
    crate = _Crate(source)
    roots = [table_at(crate.manifest, "lib").get("path"), "src/lib.rs", "lib.rs"]
    entry = next((path for path in roots if isinstance(path, str) and path in source.files), "")
    library = crate.externs[crate.name] = crate.root(entry)
    for path in source.ending(".rs"):
        if re.fullmatch(r"src/main\.rs|(tests|examples|src/bin)/[^/]+", path):
            crate.root(path)
    crate.finish()
    views: dict[Symbol, Symbol] = {}
    exports = _view(library, views)
    exports.bases = list(views.values())
    return Reading(entry, exports, crate.problems)


class _Crate:
    def __init__(self, source: PackageFiles) -> None:
        self.source = source
        self.problems: list[str] = []
        self.manifest: dict[str, Any] = {}
        try:
            self.manifest = tomllib.loads(source.text("Cargo.toml"))
        except tomllib.TOMLDecodeError as error:
            self.problems.append(f"Cargo.toml: syntax error: {error}")
        named = table_at(self.manifest, "package") | table_at(self.manifest, "lib")
        self.name = str(named.get("name", source.name)).replace("-", "_")
        known = ["std", "core", "alloc", "proc_macro", "test", *_dependencies(self.manifest)]
        self.externs: dict[str, Symbol] = {name.replace("-", "_"): Symbol() for name in known}
        self._uses: list[tuple[_Module, list[str], str, bool]] = []
        self._impls: list[tuple[_Module, Node]] = []
        self._reading: list[str] = []

    def root(self, path: str) -> _Module:
        module = _Module(Shape.MODULE)
        self._file(path, module, posixpath.dirname(path))
        return module

    def finish(self) -> None:
        for module, node in self._impls:
            self._implement(module, node)
        for module, path, _, glob in self._uses:
            module.open |= glob and not isinstance(self._resolve(module, path), _Module)
        for module, path, where, _ in self._uses:
            if not any(self._resolve(module, path, mark, guess=True) for mark in ("", VALUE)):
                self.problems.append(f"{where}: `{'::'.join(path)}` does not resolve")

    def _file(self, path: str, module: _Module, folder: str) -> None:
        if path not in self._reading:
            self._reading.append(path)
            root = parse(tree_sitter_rust.language, path, self.source.text(path), self.problems)
            self._items(root, module, path, folder)
            self._reading.pop()

    def _items(self, body: Node | None, module: _Module, path: str, folder: str) -> None:
        for node, attributes in attributed(body):
            public = is_public(node) and "cfg(test)" not in attributes
            scopes: list[Symbol] = [module, module.public] if public else [module]
            if node.type in ITEMS:
                if "macro_export" in attributes:
                    scopes += [_top(module), _top(module).public]
                self._item(node, attributes, module, scopes)
            elif node.type == "mod_item":
                inner = _Module(Shape.MODULE, name_of(node), parent=module)
                for scope in scopes:
                    scope.bases.append(Symbol(members={inner.name: inner}))
                self._module(node, attributes, inner, path, folder)
            elif node.type == "use_declaration":
                for used, name in use_paths(part(node, "argument"), []):
                    self._use(module, used, name, scopes)
                    self._uses.append((module, used, place(path, node), name == "*"))
            elif node.type == "extern_crate_declaration":
                name = text(part(node, "alias")) or name_of(node)
                self.externs[name] = self.externs.get(name_of(node), Symbol())
                scopes[-1].members[name] = self.externs[name]
            elif node.type == "impl_item" and "cfg(test)" not in attributes:
                self._impls.append((module, node))
            elif node.type in ("macro_invocation", "expression_statement"):
                module.open = True
                for inner_text in macro_bodies(node):
                    tree = parse(tree_sitter_rust.language, path, inner_text, [])
                    self._items(tree, module, path, folder)

    def _item(self, node: Node, attributes: str, module: _Module, scopes: list[Symbol]) -> None:
        shape, mark = ITEMS[node.type]
        # Under different `cfg`s a name is defined twice, and both share their impl blocks.
        symbol = module.members.get(name_of(node) + mark) or Symbol(shape, name_of(node))
        assert isinstance(symbol, Symbol)
        derived = re.findall(r"\w+", " ".join(re.findall(r"derive\((.*?)\)", attributes, re.S)))
        symbol.bases += [having(STANDARD_TRAITS.get(trait, "")) for trait in derived]
        if node.type == "trait_item":
            symbol.members |= functions(node, only_public=False)
        elif kind := part(node, "type"):
            symbol.bases.append(self._type(module, kind))
        elif result := part(node, "return_type"):
            symbol.members[RESULT] = self._type(module, result)
        for scope in scopes:
            scope.members[symbol.name + mark] = symbol

    def _module(self, node: Node, attributes: str, inner: _Module, path: str, folder: str) -> None:
        below = posixpath.join(folder, inner.name)
        if body := part(node, "body"):
            return self._items(body, inner, path, below)
        given = re.findall(r'\bpath\s*=\s*"([^"]+)"', attributes)
        places = [posixpath.normpath(posixpath.join(posixpath.dirname(path), p)) for p in given]
        places += [f"{below}.rs", f"{below}/mod.rs"]
        if found := next((each for each in places if each in self.source.files), None):
            return self._file(found, inner, posixpath.dirname(found) if given else below)
        self.problems.append(f"{place(path, node)}: `mod {inner.name}` needs {places[0]}")
        return None

    def _use(self, module: _Module, path: list[str], name: str, scopes: list[Symbol]) -> None:
        def link(mark: str) -> Link:
            return lambda: self._resolve(module, path, mark)

        def public() -> Symbol | None:
            found = self._resolve(module, path)
            return found.public if isinstance(found, _Module) else None

        if name == "*":
            module.bases.append(link(""))
            module.public.bases += [public] if module.public in scopes else []
        else:
            for scope in scopes:
                scope.bases.insert(0, Symbol(members={name + m: link(m) for m in ("", VALUE)}))

    def _implement(self, module: _Module, node: Node) -> None:
        owner, trait = self._type(module, part(node, "type"))(), part(node, "trait")
        if owner is None or owner.shape is not Shape.CLASS:
            return
        owner.members |= functions(node, only_public=trait is None)
        if trait:
            standard = having(STANDARD_TRAITS.get(path_of(trait)[-1], ""))
            owner.bases += [self._type(module, trait), standard]
            if path_of(trait)[-1] == "Deref":
                targets = parts(part(node, "body"), "type_item")
                owner.bases += [self._type(module, part(each, "type")) for each in targets]

    def _type(self, module: _Module, node: Node | None) -> Callable[[], Symbol | None]:
        return lambda: self._resolve(module, path_of(node))

    def _resolve(
        self, module: _Module, path: list[str], mark: str = "", *, guess: bool = False
    ) -> Symbol | None:
        """With `guess`, a name that a macro may have made is taken to exist."""
        found: Symbol | None = module
        for index, name in enumerate(path):
            if not isinstance(found, _Module):
                return Symbol()  # In another crate, or a variant of an enum.
            scope, key = found, name + (mark if index == len(path) - 1 else "")
            found = {"crate": _top(scope), "self": scope, "super": scope.parent}.get(name)
            found = found or scope.get(key)
            if index == 0:  # The 2015 edition starts from the root.
                found = found or self.externs.get(name) or _top(scope).get(key)
            if found is None:
                uncertain = any(each.open for each in scope.lineage() if isinstance(each, _Module))
                return Symbol() if guess and uncertain else None
        return found


def _view(module: _Module, views: dict[Symbol, Symbol]) -> Symbol:
    """The module as other crates see it."""
    if module not in views:
        view = views[module] = Symbol(Shape.MODULE, module.name)
        for key in sorted(module.public.names()):  # A value sorts last, and so has the name.
            found = module.public.get(key)
            shown = _view(found, views) if isinstance(found, _Module) else found
            name = key.removesuffix(VALUE)
            if shown and shown is not found and (namesake := shown.get(name)):
                shown = Symbol(namesake.shape, bases=[namesake, shown])  # as in `parse::parse`
            if shown and not (name in view.members and shown.shape is Shape.UNKNOWN):
                view.members[name] = shown
    return views[module]


def _top(module: _Module) -> _Module:
    return _top(module.parent) if module.parent else module


def _dependencies(table: dict[str, Any]) -> Iterator[str]:
    for key in table:
        inner = table_at(table, key)
        yield from inner if key.endswith("dependencies") else _dependencies(inner)


RUST = Language(
    name="rust",
    aliases=("rs", "cargo", "crate", "crates"),
    suffixes=(".rs",),
    read=read,
    layout=(
        "Write Cargo.toml and src/lib.rs, from which every export is `pub`. Tests go in "
        "tests/*.rs. A constructor is `new`, and errors are returned as a Result. Write items "
        "out: those that a macro of your own generates are not seen."
    ),
    toolchain="cargo",
    runners=(Runner("cargo -V", "cargo test --offline", r"test result: ok\. [1-9]"),),
    functions=SNAKE,
    types=OWN_PASCAL,
    idioms={
        "text": ("to_string",),
        "iterate": ("iter", "into_iter", "next"),
        "length": ("len",),
        "equal": ("eq",),
    },
)
