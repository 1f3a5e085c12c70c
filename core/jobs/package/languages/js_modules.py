"""Loads JavaScript and TypeScript files as modules: imports, exports and declarations of types."""

import json
import posixpath
import re
from dataclasses import dataclass
from functools import cache
from typing import Any

import tree_sitter_javascript
import tree_sitter_typescript
from tree_sitter import Node

from handrail.core.jobs.package.languages.js_evaluator import Evaluator
from handrail.core.jobs.package.languages.js_values import (
    NODE_MODULES,
    Arguments,
    Maybe,
    Native,
    Scope,
    Text,
    external,
    nth,
)
from handrail.core.jobs.package.languages.symbol import Link, Shape, Symbol, follow
from handrail.core.jobs.package.languages.syntax import Grammar, has, parse, part, parts, text
from handrail.core.jobs.package.source import PackageFiles
from handrail.core.proof.ecosystems.project import table_at

JS = (".js", ".cjs", ".mjs", ".jsx")
TS = (".ts", ".cts", ".mts", ".tsx")
DECLARATIONS = (".d.ts", ".d.cts", ".d.mts")

_TYPES = ("interface_declaration", "type_alias_declaration")
# Valid code that the grammars cannot parse, and the same in words that they can.
_BEYOND_THE_GRAMMAR = (
    (r"([\w>\])]\s*\n(?:\s*/\*\*[^\0]*?\*/)?\s*)<(?=\s*\w)", r"\1;<"),  # overloads without `;`
    (r"\bexport type \*", "export *"),
    (r"\bexport \{[^}]*", lambda names: re.sub(r" as (\w+)", r' as "\1"', names[0])),  # `as null`
    (r"((?:^|[<,])\s*)(?:(?:in|out) )+(?=[A-Z])", r"\1"),
    (r"^(\s*(?:\w+ )*)accessor (?=[\w#])", r"\1"),
)
_MODULE, _NAMESPACE = "<module>", "<namespace>"


def grammar(path: str) -> Grammar:
    if path.endswith(".tsx"):
        return tree_sitter_typescript.language_tsx
    if path.endswith(TS):
        return tree_sitter_typescript.language_typescript
    return tree_sitter_javascript.language


@dataclass(eq=False)
class Namespace(Symbol):
    """What `export` statements add to."""

    es: bool = False  # it has such statements, so its names are all there is


class Modules(Evaluator):
    def __init__(self, source: PackageFiles, suffixes: tuple[str, ...]) -> None:
        super().__init__()
        self.source = source
        self.problems: list[str] = []
        self.trees = {path: self._parse(path) for path in source.ending(*suffixes)}
        self._loaded: dict[str, Symbol] = {}

    def json(self, path: str) -> dict[str, Any]:
        try:
            return table_at(json.loads(self.source.text(path)))
        except ValueError:
            return {}

    def resolve(self, importer: str, specifier: str) -> str | None:
        """The file that a relative specifier means, as Node or the TypeScript compiler finds it."""
        path = posixpath.normpath(posixpath.join(posixpath.dirname(importer), specifier))
        stem, suffix = posixpath.splitext(path)
        typed = [stem + suffix.replace("j", "t"), f"{stem}.tsx"] if suffix in JS else []
        declared = [f"{stem}.d{suffix.replace('j', 't')}"] if suffix in JS + TS else []
        endings = (*TS, *JS, ".json") if importer.endswith(TS) else (*JS, ".json", ".node", *TS)
        main = self.json(posixpath.normpath(f"{path}/package.json")).get("main")
        bases = [path, *([f"{path}/{main}"] if isinstance(main, str) else []), f"{path}/index"]
        places = [base + ending for base in bases for ending in ("", *endings)] + typed
        if importer.endswith(TS):
            types = declared + [f"{base}.d.ts" for base in bases]
            places = types + places if importer.endswith(DECLARATIONS) else typed + places + types
        return next((p for p in map(posixpath.normpath, places) if p in self.source.files), None)

    def lacks_dot(self, importer: str, specifier: str) -> bool:
        """Whether it names a file of the package as if that were another package."""
        top = specifier.partition("/")[0]
        if specifier.startswith(".") or top in NODE_MODULES.split() or top == self.source.name:
            return False
        if not self.resolve(importer, specifier):
            return False
        listed = [v for k, v in self.json("package.json").items() if k.endswith("ependencies")]
        declared = any(isinstance(each, dict) and top in each for each in listed)
        return not declared and not re.search("baseUrl|paths", self.source.text("tsconfig.json"))

    def load(self, path: str) -> Maybe:
        """What `require` returns for a file."""
        if path not in self.trees:
            return Symbol()
        if path not in self._loaded:
            exports = Namespace(Shape.MODULE)
            module = self._loaded[path] = Symbol(Shape.OBJECT, path, {"exports": exports})

            def require(given: Arguments) -> Maybe:
                wanted = nth(given, 0)
                return self._require(path, wanted.text) if isinstance(wanted, Text) else Symbol()

            names: dict[str, Link | None] = {"module": module, _MODULE: module}
            names |= {"exports": exports, "this": exports, _NAMESPACE: exports}
            outer = Scope(self.globals, names=names | {"require": Native(run=require)})
            with self.afresh():
                self.run(self.trees[path], Scope(outer))
        return self._loaded[path].get("exports")

    def hoist(self, node: Node, scope: Scope) -> None:
        if node.type == "import_statement":
            self._import(node, scope)
        elif node.type in _TYPES:
            self._declare_type(node, scope)
        elif node.type == "ambient_declaration":
            for each in parts(node):
                self._declare_type(each, scope)
        elif node.type == "export_statement" and (declaration := part(node, "declaration")):
            self.hoist(declaration, scope)
        else:
            super().hoist(node, scope)

    def statement(self, node: Node, scope: Scope) -> None:
        name = text(part(node, "name"))
        if node.type == "export_statement":
            self._export(node, scope)
        elif node.type == "enum_declaration":
            scope.names[name] = Symbol(Shape.OBJECT, name)
        elif node.type in ("internal_module", "module"):
            merged = follow(scope.names.get(name)) or Symbol(Shape.OBJECT, name)
            scope.names[name] = merged
            self.run(part(node, "body"), Scope(scope, names={_NAMESPACE: merged}))
        else:
            super().statement(node, scope)

    def _parse(self, path: str) -> Node:
        code = self.source.text(path)
        tree = parse(grammar(path), path, code, [])
        if not tree.has_error:
            return tree
        for pattern, simpler in _BEYOND_THE_GRAMMAR:
            code = re.sub(pattern, simpler, code, flags=re.MULTILINE)
        return parse(grammar(path), path, code, self.problems)

    def _require(self, importer: str, specifier: str) -> Maybe:
        # A package that takes a name from its own namesake has not defined it.
        if specifier == self.source.name and specifier not in NODE_MODULES.split():
            return None
        if self.lacks_dot(importer, specifier):
            return None
        if not specifier.startswith("."):
            return external(specifier)
        path = self.resolve(importer, specifier)
        return self.load(path) if path else None

    def _source_of(self, node: Node, scope: Scope) -> Link:
        path = _module(scope).name
        return lambda: self._require(path, text(part(node, "source"))[1:-1])

    def _import(self, node: Node, scope: Scope) -> None:
        for clause in parts(node, "import_require_clause"):
            scope.names[text(parts(clause)[0])] = self._source_of(clause, scope)
        module = self._source_of(node, scope)
        for each in (each for clause in parts(node, "import_clause") for each in parts(clause)):
            if each.type == "identifier":
                scope.names[text(each)] = _imported(module, "default")
            elif each.type == "namespace_import":
                scope.names[text(parts(each)[0])] = module
            for specifier in parts(each, "import_specifier"):
                name = specifier_name(specifier)
                scope.names[text(part(specifier, "alias")) or name] = _imported(module, name)

    def _export(self, node: Node, scope: Scope) -> None:
        exports = follow(scope.holding(_NAMESPACE).names[_NAMESPACE]) or Symbol()
        declaration = part(node, "declaration")
        if has(node, "="):
            assigned = self.value(parts(node)[-1], scope)
            _module(scope).members["exports"] = assigned or Symbol(Shape.OBJECT)
            return
        if isinstance(exports, Namespace):
            exports.es = True
        if declaration:
            self.value(declaration, scope)
            for name in _declared(declaration):
                exports.members["default" if has(node, "default") else name] = _local(scope, name)
        elif has(node, "default"):
            exports.members["default"] = self.early_or_late(part(node, "value"), scope)
        elif has(node, "*"):
            exports.bases.append(_without_default(self._source_of(node, scope)))
        for each in parts(node, "namespace_export"):
            exports.members[text(each.children[-1]).strip("'\"")] = self._source_of(node, scope)
        for each in (each for clause in parts(node, "export_clause") for each in parts(clause)):
            name, module = specifier_name(each), self._source_of(node, scope)
            link = _imported(module, name) if part(node, "source") else _local(scope, name)
            link = _as_type(link) if has(node, "type") or has(each, "type") else link
            exports.members[text(part(each, "alias")).strip("'\"") or name] = link

    def _declare_type(self, node: Node, scope: Scope) -> None:
        """Types share names with values here, and a value takes the name over."""
        for name in _declared(node):
            made = scope.names.setdefault(name, Symbol(Shape.TYPE, name))
            if isinstance(made, Symbol) and made.shape is Shape.TYPE:
                for each in parts(node):
                    self._describe_type(each, made, scope)

    def _describe_type(self, node: Node, made: Symbol, scope: Scope) -> None:
        if node.type in ("method_signature", "property_signature", "public_field_definition"):
            made.members[self.member_name(part(node, "name"), scope)] = Symbol()
        elif node.type == "type_identifier":
            made.bases.append(_local(scope, text(node)))
        elif node.type not in ("type_parameters", "formal_parameters"):
            for each in parts(node):
                self._describe_type(each, made, scope)


def specifier_name(specifier: Node) -> str:
    return (text(part(specifier, "name")) or text(specifier).split()[0]).strip("'\"")


def _declared(node: Node) -> list[str]:
    if node.type == "shorthand_property_identifier_pattern" or node.type == "identifier":
        return [text(node)]
    if name := part(node, "name"):
        return [text(name)] if name.type.endswith("identifier") else _declared(name)
    inner = part(node, "left") or part(node, "value")
    return [name for each in ([inner] if inner else parts(node)) for name in _declared(each)]


def _module(scope: Scope) -> Symbol:
    """The `module` of the file that a scope is in, named by its path."""
    return follow(_local(scope, _MODULE)) or Symbol()


def _local(scope: Scope, name: str) -> Link:
    return lambda: follow(scope.holding(name).names.get(name))


def _imported(module: Link, name: str) -> Link:
    def find() -> Maybe:
        found = follow(module)
        if found is None or (named := found.get(name)):
            return found and named
        if name == "default" and not (isinstance(found, Namespace) and found.es):
            return found
        return Symbol() if found.shape is Shape.UNKNOWN else None

    return find


def _without_default(module: Link) -> Link:
    @cache
    def names() -> Maybe:
        found = follow(module)
        return found and _Star(found.shape, bases=[found])

    return names


class _Star(Symbol):
    def get(self, name: str) -> Maybe:
        return None if name == "default" else super().get(name)


def _as_type(link: Link) -> Link:
    return lambda: (found := follow(link)) and Symbol(Shape.TYPE, found.name, bases=[found])
