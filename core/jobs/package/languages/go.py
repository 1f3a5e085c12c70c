"""Go: a folder is a package, and a capital letter exports a name."""

import posixpath
import re
from collections import defaultdict

import tree_sitter_go
from tree_sitter import Node

from handrail.core.jobs.package.languages.language import Language, Runner
from handrail.core.jobs.package.languages.naming import OWN_PASCAL
from handrail.core.jobs.package.languages.symbol import RESULT, Link, Reading, Shape, Symbol, member
from handrail.core.jobs.package.languages.syntax import matches, parse, part, place, text
from handrail.core.jobs.package.source import PackageFiles

# Each match defines @name, as the shape that its other capture is called, or adds to @owner.
DECLARATIONS = """
(source_file (function_declaration name: (_) @name result: (_)? @result body: (_)) @FUNCTION)
(source_file (type_declaration (_ name: (_) @name) @CLASS))
(source_file (const_declaration (const_spec (identifier) @name) @VALUE))
(source_file (var_declaration (var_spec (identifier) @name) @UNKNOWN))
(source_file (var_declaration (var_spec_list (var_spec (identifier) @name) @UNKNOWN)))
(method_declaration receiver: (_ (_ type: (_) @owner)) name: (_) @method body: (_))
(type_spec name: (_) @owner type: (interface_type (method_elem name: (_) @method)))
(type_spec name: (_) @owner type: (interface_type (type_elem (_) @base)))
(type_spec name: (_) @owner type: (struct_type (_ (field_declaration !name type: (_) @base))))
(type_spec name: (_) @owner type: (struct_type (_
  (field_declaration name: (_) @method type: (function_type)))))
(type_alias name: (_) @owner type: (_) @base)
(var_spec name: (_) @owner type: (_) @base)
(var_spec name: (_) @owner value: (expression_list (_) @base))
"""
IMPORTS = "(import_spec path: (_) @path)"


def read(source: PackageFiles) -> Reading:
    problems: list[str] = []
    declared = re.search(r'^module\s+"?([^\s"]+)', source.text("go.mod"), re.MULTILINE)
    module = declared[1] if declared else source.name
    # As the go command does, leave out what is in testdata or begins with an underscore.
    paths = [p for p in source.ending(".go") if not re.search(r"(^|/)(testdata/|vendor/|_)", p)]
    folders = {posixpath.dirname(path) for path in paths}
    scopes: dict[str, Symbol] = defaultdict(Symbol)
    for path in paths:
        root = parse(tree_sitter_go.language, path, source.text(path), problems)
        for found in matches(tree_sitter_go.language, IMPORTS, root):
            wanted = text(found["path"])[1:-1]
            folder = _local_folder(wanted, module, path)
            if folder is not None and folder not in folders:
                problems.append(f"{place(path, found['path'])}: no package at {wanted!r}")
        if _is_library(path, root):
            _declare(root, scopes[posixpath.dirname(path)], scopes)
    public = sorted((f for f in scopes if "internal" not in f.split("/")), key=len)
    if not public:
        return Reading("", Symbol(), problems)
    exports = _exported(scopes[public[0]])
    exports.members |= {posixpath.basename(f): _exported(scopes[f]) for f in public[1:]}
    return Reading(f"the package in {public[0] or '.'}/", exports, problems)


def _local_folder(wanted: str, module: str, path: str) -> str | None:
    if wanted.startswith("."):
        return posixpath.normpath(f"/{posixpath.dirname(path)}/{wanted}").lstrip("/")
    return wanted[len(module) + 1 :] if f"{wanted}/".startswith(f"{module}/") else None


def _is_library(path: str, root: Node) -> bool:
    heading = [text(each) for each in root.children if each.type in ("comment", "package_clause")]
    return not path.endswith("_test.go") and not {"package main", "//go:build ignore"} & {*heading}


def _declare(root: Node, scope: Symbol, scopes: dict[str, Symbol]) -> None:
    for found in matches(tree_sitter_go.language, DECLARATIONS, root):
        if "name" in found:
            symbol = _additions(scope, text(found["name"]))
            symbol.shape = next(Shape[capture] for capture in found if capture.isupper())
            scope.members[text(found["name"])] = symbol
            if "result" in found:
                symbol.members[RESULT] = _type(found["result"], scope, scopes)
        elif "base" in found:
            base = _type(found["base"], scope, scopes)
            _additions(scope, text(found["owner"])).bases += [member(base, RESULT), base]
        elif text(found["method"])[0].isupper():
            owner = _additions(scope, _type_path(found["owner"])[-1])
            owner.members[text(found["method"])] = Symbol(Shape.FUNCTION, needs_instance=True)


def _additions(scope: Symbol, name: str) -> Symbol:
    """The symbol for a name. Methods may come before their type, which alone declares it."""
    symbol = scope.members.setdefault(f"<{name}>", Symbol(name=name))
    assert isinstance(symbol, Symbol)
    return symbol


def _type(node: Node, scope: Symbol, scopes: dict[str, Symbol]) -> Link:
    *package, name = _type_path(node)
    if not package:
        return member(scope, name)
    return member(lambda: next((scopes[f] for f in scopes if f.endswith(package[0])), None), name)


def _type_path(node: Node) -> list[str]:
    """`*store.Cache[K]`, `&Cache{}` and `(c *Cache, err error)` all name Cache."""
    if node.type == "parameter_list" and node.named_children:
        node = part(node.named_children[0], "type") or node
    named = re.match(r"[*&]?([\w.]+)", text(node))
    return named[1].split(".") if named else [""]


def _exported(scope: Symbol) -> Symbol:
    names = {name: link for name, link in scope.members.items() if name[0].isupper()}
    return Symbol(Shape.MODULE, members=names)


GO = Language(
    name="go",
    aliases=("golang",),
    suffixes=(".go",),
    read=read,
    layout=(
        "Write go.mod (with `go 1.18`), and the package's .go files beside it. Tests go in "
        "*_test.go files. A constructor is `NewType`, and a static method is a function of the "
        "package. Errors are returned, not thrown."
    ),
    toolchain="go",
    runners=(
        Runner(
            "go version",
            "GOTOOLCHAIN=local GOPROXY=off go test -v -vet=off ./...",
            r"(?m)^--- PASS",
        ),
    ),
    functions=OWN_PASCAL,
    types=OWN_PASCAL,
    constants=OWN_PASCAL,
    idioms={"text": ("String",), "iterate": ("All", "Iter", "Next"), "length": ("Len",)},
    has_statics=False,
)
