"""Takes the nodes of Rust's syntax tree apart."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from handrail.core.jobs.package.languages.symbol import Link, Shape, Symbol
from handrail.core.jobs.package.languages.syntax import has, part, parts, text


def attributed(body: Node | None) -> Iterator[tuple[Node, str]]:
    attributes = ""
    for node in parts(body):
        if node.type == "attribute_item":
            attributes += "" if text(node).startswith("#[doc") else text(node)
        else:
            yield node, attributes
            attributes = ""


def functions(node: Node, *, only_public: bool) -> dict[str, Link]:
    return {
        name_of(each): Symbol(
            Shape.UNKNOWN if each.type == "const_item" else Shape.FUNCTION,
            needs_instance=bool(parts(part(each, "parameters"), "self_parameter")),
        )
        for each, attributes in attributed(part(node, "body"))
        if each.type in ("function_item", "function_signature_item", "const_item")
        and (is_public(each) or not only_public)
        and "cfg(test)" not in attributes
    }


def use_paths(node: Node | None, prefix: list[str]) -> Iterator[tuple[list[str], str]]:
    """Each path of a `use` tree, with the name that it binds."""
    if node is None:
        return
    if node.type == "use_list":
        for each in parts(node):
            yield from use_paths(each, prefix)
    elif node.type == "scoped_use_list":
        yield from use_paths(part(node, "list"), prefix + path_of(part(node, "path")))
    elif node.type == "use_wildcard":
        yield prefix + path_of(next(iter(parts(node)), None)), "*"
    else:
        path = prefix + path_of(part(node, "path") if node.type == "use_as_clause" else node)
        path = path[:-1] if path[1:] and path[-1] == "self" else path
        yield path, text(part(node, "alias")).removeprefix("r#") or "".join(path[-1:])


def macro_bodies(node: Node) -> Iterator[str]:
    """The items that macros such as `cfg_if!` and `lazy_static!` pass through."""
    call = node if node.type == "macro_invocation" else next(iter(parts(node)), None)
    for tree in parts(call, "token_tree"):
        branches = [each for each in parts(tree, "token_tree") if has(each, "{")]
        for each in branches if has(tree, "if") else [tree]:
            yield text(each)[1:-1].replace("static ref ", "static ")


def path_of(node: Node | None) -> list[str]:
    """`&'a mut a::B<T>` is `a`, then `B`, and so is `Result<a::B, E>`."""
    bare = re.sub(r"^(&|'\w+|mut\b|dyn\b|impl\b|\s|(Result|Option|Box)<)+|r#", "", text(node))
    return re.findall(r"\w+", re.split(r"[<>,]", bare)[0])


def name_of(node: Node) -> str:
    return text(part(node, "name")).removeprefix("r#")


def is_public(node: Node) -> bool:
    return any(text(each) == "pub" for each in parts(node, "visibility_modifier"))
