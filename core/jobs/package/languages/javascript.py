"""JavaScript and TypeScript: the entry is what package.json names, in CommonJS or as a module."""

import posixpath
import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from tree_sitter import Node

from handrail.core.jobs.package.languages.js_modules import (
    DECLARATIONS,
    JS,
    TS,
    Modules,
    Namespace,
    grammar,
    specifier_name,
)
from handrail.core.jobs.package.languages.language import Language, Runner
from handrail.core.jobs.package.languages.naming import CAMEL
from handrail.core.jobs.package.languages.symbol import DEFAULT, Reading, Shape, Symbol
from handrail.core.jobs.package.languages.syntax import matches, parts, place, text
from handrail.core.jobs.package.source import PackageFiles

IMPORTS = """
(import_statement source: (string) @path) @statement
(export_statement source: (string) @path) @statement
(call_expression function: [(import) (identifier)] @callee
  arguments: (arguments . [(string) (template_string)] @path))
"""
_NODE_RULES = r'(?im)^[^/\n]*"module(Resolution)?"\s*:\s*"node(1[68]|2\d|next)"'  # in tsconfig.json


def read_javascript(source: PackageFiles) -> Reading:
    return _read(source, typed=False)


def read_typescript(source: PackageFiles) -> Reading:
    return _read(source, typed=True)


def _read(source: PackageFiles, *, typed: bool) -> Reading:
    modules = Modules(source, JS + TS if typed else JS)
    manifest = modules.json("package.json")
    if (
        "package.json" in source.files
        and not manifest
        and source.text("package.json").strip() != "{}"
    ):
        modules.problems.append("package.json: it is not a valid JSON object")
    exports, entries = Symbol(Shape.MODULE), _entries(modules, manifest, typed)
    for loaded in filter(None, map(modules.load, entries)):
        exports.bases.append(loaded)
        default = loaded.get("default") if isinstance(loaded, Namespace) else loaded
        if default and DEFAULT not in exports.members:
            exports.members[DEFAULT] = default
    entry = next(iter(entries), "")
    problems = [*modules.problems, *_unresolved(modules, entry)]
    return Reading(entry, exports, problems)


def _entries(modules: Modules, manifest: dict[str, Any], typed: bool) -> list[str]:
    """The files that users can load, the main one first. Those with only types come last."""
    named = [*_targets(manifest.get("exports"))] or [*_targets(manifest.get("main"))]
    base = modules.source.name.rpartition("/")[2]
    guesses = ["index", "src/index", "lib/index", base, f"src/{base}", f"lib/{base}"]

    def find(path: str) -> str | None:
        # What the compiler will put in dist/ is still in src/.
        built = re.sub(r"^(\./)?(dist|lib|build|out)/((esm?|cjs|commonjs)/)?", "src/", path)
        for each in (built, path) if typed else (path,):
            found = modules.resolve("a.ts" if typed else "a.js", each)
            if found and found in modules.trees and not found.endswith(DECLARATIONS):
                return found
        return None

    guessed = [*filter(None, map(find, guesses))][:1] if typed or not named else []
    code = [*filter(None, map(find, named))] or guessed
    if not typed:
        return list(dict.fromkeys(code))
    declared = [*named, *_targets([manifest.get("types"), manifest.get("typings")]), *code]
    types = [modules.resolve("a.d.ts", path) or "" for path in declared]
    return list(dict.fromkeys(code + [path for path in types if path.endswith(DECLARATIONS)]))


def _targets(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        keys = sorted(value, key=lambda key: (key not in (".", "require"), key == "browser"))
        yield from _targets([value[key] for key in keys])
    elif isinstance(value, list):
        for each in value:
            yield from _targets(each)


def _unresolved(modules: Modules, entry: str) -> Iterator[str]:
    for path, tree in modules.trees.items():
        for found in matches(grammar(path), IMPORTS, tree):
            node, specifier = found["path"], text(found["path"])[1:-1]
            imports = text(found.get("callee")) in ("", "require", "import")
            if not imports or "${" in specifier or _is_optional(node):
                continue
            if modules.lacks_dot(path, specifier):
                yield f"{place(path, node)}: {specifier!r} is no package: write './{specifier}'"
            elif not specifier.startswith("."):
                continue
            elif (target := modules.resolve(path, specifier)) is None:
                yield f"{place(path, node)}: no file for {specifier!r}"
            elif not _is_whole(path, specifier, target) and _is_strict(modules, path, found, entry):
                whole = posixpath.relpath(f"/{target}", f"/{posixpath.dirname(path)}")
                whole = whole if whole.startswith("../") else f"./{whole}"
                yield f"{place(path, node)}: an import needs the file's whole name: {whole!r}"
            elif "statement" in found and not path.endswith(DECLARATIONS):
                lost = _lost_names(modules, found["statement"], path, target)
                yield from (f"{place(path, node)}: {target} exports no {name}" for name in lost)


def _is_whole(path: str, specifier: str, target: str) -> bool:
    named = posixpath.normpath(posixpath.join(posixpath.dirname(path), specifier))
    # TypeScript may name the file that it will be compiled to.
    return named == target or (path.endswith(TS) and named.endswith(JS))


def _is_strict(modules: Modules, path: str, found: dict[str, Node], entry: str) -> bool:
    """Whether Node's rules for ES modules apply to an import. Bundlers guess at file names."""
    callee = text(found.get("callee"))
    if callee == "require" or path.endswith((".jsx", *DECLARATIONS)):
        return False
    if path.endswith(TS):
        config = modules.source.text("tsconfig.json")
        if not re.search(_NODE_RULES, config):
            return False
    if callee or path.endswith((".mjs", ".mts")):
        return True
    manifests = (str(folder / "package.json") for folder in PurePosixPath(path).parents)
    nearest = next((each for each in manifests if each in modules.source.files), "")
    if modules.json(nearest).get("type") == "module":
        return not path.endswith(".cts")
    # With no type, Node goes by the syntax. Beside a CommonJS entry, such files are for bundlers.
    loaded = modules.load(entry)
    return path.endswith(JS) and isinstance(loaded, Namespace) and loaded.es


def _lost_names(modules: Modules, statement: Node, path: str, target: str) -> list[str]:
    # The types of a JavaScript file are declared elsewhere, and CommonJS may have any name.
    loaded = modules.load(target) if path.endswith(TS) == target.endswith(TS) else None
    if not isinstance(loaded, Namespace) or not loaded.es:
        return []
    if any(each.shape is not Shape.MODULE for each in loaded.lineage()):
        return []
    clauses = [each for clause in parts(statement, "import_clause") for each in parts(clause)]
    wanted = ["default" for each in clauses if each.type == "identifier"]
    for each in [*clauses, *parts(statement, "export_clause")]:
        wanted += map(specifier_name, parts(each, "import_specifier", "export_specifier"))
    return [name for name in wanted if name not in loaded.names()]


def _is_optional(node: Node) -> bool:
    parent = node.parent
    while parent and parent.type not in ("try_statement", "catch_clause"):
        parent = parent.parent
    return parent is not None and parent.type == "try_statement"


def _runner(probe: str, command: str, suffixes: str) -> Runner:
    """Node's own runner, on every file that is in a test folder or is named like a test."""
    pattern = rf"(/(tests?|__tests__)/.*|[./_-](tests?|spec)|/test[_-][^/]*)\.({suffixes})$"
    # Node counts a file with no code in it as a test that passed.
    coded = r"grep -rlE '^\s*([^/*[:space:]]|/\*.*\*/\s*\w)' ."
    files = f"{coded} | grep -E '{pattern}' | grep -v '[.]d[.][cm]*ts$'"
    run = f"tr '\\n' '\\0' | xargs -0 -r {command} --test --test-reporter=spec"
    return Runner(probe, f"{files} | {run}", r"\bpass [1-9]")


_IDIOMS = {
    "text": ("toString",),
    "iterate": ("[Symbol.iterator]",),
    "length": ("length", "size"),
    "equal": ("equals",),
}
_TESTS = "use node:test and node:assert"
_TYPED = "node --experimental-transform-types"

JAVASCRIPT = Language(
    name="javascript",
    aliases=("js", "node", "nodejs", "npm"),
    suffixes=JS,
    read=read_javascript,
    layout=(
        "Write package.json and the entry file that its `main` names, which exports everything, "
        f"as CommonJS or as an ES module. Tests go in test/*.test.js and {_TESTS}."
    ),
    toolchain="node 20 or later",
    runners=(_runner("node --test-reporter=spec -e 0", "node", "[cm]?js"),),
    functions=CAMEL,
    idioms=_IDIOMS,
    has_types=False,
    has_default=True,
)

TYPESCRIPT = Language(
    name="typescript",
    aliases=("ts",),
    suffixes=TS,
    read=read_typescript,
    layout=(
        'Write package.json (with "type": "module"), tsconfig.json and src/index.ts, which exports '
        "everything. Import local files with their .ts ending, and types with `import type`. "
        f"Tests go in test/*.test.ts and {_TESTS}."
    ),
    toolchain="tsx, or node 22.7 or later",
    runners=(
        _runner("tsx --version", "tsx", "[cm]?[jt]s"),
        _runner(f"{_TYPED} -e 0", _TYPED, "[cm]?[jt]s"),
    ),
    functions=CAMEL,
    idioms=_IDIOMS,
    has_default=True,
)
