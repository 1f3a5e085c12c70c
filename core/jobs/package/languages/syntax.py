"""Small helps for the readers that parse with tree-sitter."""

from collections.abc import Callable, Iterator
from functools import cache

from tree_sitter import Language, Node, Parser, Query, QueryCursor

Grammar = Callable[[], object]  # the `language` function of a grammar's package


def parse(grammar: Grammar, path: str, text: str, problems: list[str]) -> Node:
    """The file's tree. Its first syntax error, if any, is added to `problems`."""
    root = Parser(_language(grammar)).parse(text.encode()).root_node
    if root.has_error:
        node = root
        while not node.is_error and (bad := [each for each in node.children if each.has_error]):
            node = bad[0]
        problems.append(f"{place(path, node)}: syntax error")
    return root


def matches(grammar: Grammar, query: str, root: Node) -> Iterator[dict[str, Node]]:
    """Each match of a query, as its captures by name."""
    for _, captures in QueryCursor(_query(grammar, query)).matches(root):
        yield {name: nodes[0] for name, nodes in captures.items()}


def text(node: Node | None) -> str:
    return node.text.decode(errors="replace") if node and node.text else ""


def part(node: Node | None, name: str) -> Node | None:
    return node.child_by_field_name(name) if node else None


def parts(node: Node | None, *types: str) -> list[Node]:
    """The named children, comments aside; only those of `types`, if any are given."""
    children = node.named_children if node else []
    return [each for each in children if (each.type in types if types else not each.is_extra)]


def has(node: Node, token: str) -> bool:
    return any(each.type == token for each in node.children)


def place(path: str, node: Node) -> str:
    return f"{path}:{node.start_point[0] + 1}"


@cache
def _language(grammar: Grammar) -> Language:
    return Language(grammar())


@cache
def _query(grammar: Grammar, source: str) -> Query:
    return Query(_language(grammar), source)
