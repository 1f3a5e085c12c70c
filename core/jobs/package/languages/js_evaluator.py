"""Follows what loading JavaScript does to names and objects, without running any of it.

CommonJS exports are whatever the code assigns, through aliases, wrappers and helpers. So this walks
the tree as an interpreter would, but knows only strings, arrays, objects and functions, takes both
sides of every branch, and stops following calls when they get deep or long.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from tree_sitter import Node

from handrail.core.jobs.package.languages.js_maker import Maker
from handrail.core.jobs.package.languages.js_values import (
    Arguments,
    Array,
    Function,
    Maybe,
    Native,
    Scope,
    Text,
    global_scope,
    key,
    keys,
    nth,
    read_member,
)
from handrail.core.jobs.package.languages.symbol import Link, Shape, Symbol, best, follow
from handrail.core.jobs.package.languages.syntax import has, part, parts, text

CALL_DEPTH = 8
# Each call that a module's own statements make may take half of the steps that are left.
STEPS = 400_000
LEAST_STEPS = 1_000

FUNCTION_DECLARATIONS = ("function_declaration", "generator_function_declaration")
CLASS_DECLARATIONS = ("class_declaration", "abstract_class_declaration")
_FUNCTIONS = ("function_expression", "generator_function", "arrow_function", *FUNCTION_DECLARATIONS)
_WRAPPERS = (
    *("parenthesized_expression", "as_expression", "satisfies_expression", "non_null_expression"),
    *("await_expression", "expression_statement", "instantiation_expression"),
)
_BRANCHES = (
    *("if_statement", "else_clause", "try_statement", "catch_clause", "finally_clause"),
    *("switch_statement", "switch_body", "switch_case", "switch_default", "labeled_statement"),
)
_LITERALS = ("number", "true", "false", "null", "regex", "template_string")
_NAMES = ("identifier", "this", "shorthand_property_identifier")


class Evaluator:
    def __init__(self) -> None:
        self.globals = global_scope(lambda getter: self.call(getter, None, []))
        self._make = Maker(self)
        self._calls: list[Node] = []
        self._steps = 0
        self._allowed = STEPS
        self._unsure = 0  # how many branches the present statement is inside
        self._turn = 0  # of the innermost counting loop, which an unknown index stands for
        self._turns = 0

    def run(self, body: Node | None, scope: Scope) -> None:
        for node in parts(body):
            self.hoist(node, scope)
        for node in parts(body):
            self.value(node, scope)

    def hoist(self, node: Node, scope: Scope) -> None:
        if node.type in FUNCTION_DECLARATIONS:
            scope.names[text(part(node, "name"))] = self._make.function(node, scope)

    def value(self, node: Node | None, scope: Scope) -> Maybe:
        """Of an expression. A statement is carried out, and has none."""
        self._steps += 1
        if node is None:
            return None
        match node.type:
            case kind if kind in _NAMES:
                return follow(scope.holding(text(node)).names.get(text(node)))
            case kind if kind in _WRAPPERS:
                return self.value(next(iter(parts(node)), None), scope)
            case "undefined":
                return None
            case "string":
                return Text(Shape.VALUE, text=text(node)[1:-1])
            case kind if kind in _LITERALS:
                return Symbol(Shape.VALUE)
            case "array":
                return Array(Shape.VALUE, items=[self.value(each, scope) for each in parts(node)])
            case "object":
                return self._make.object(node, scope)
            case kind if kind in _FUNCTIONS:
                return self._make.function(node, scope)
            case "class":
                return self._make.class_(node, scope)
            case "member_expression" | "subscript_expression":
                return self._read(node, self.value(part(node, "object"), scope), scope)
            case "assignment_expression" | "augmented_assignment_expression":
                found = self.value(part(node, "right"), scope)
                if node.type.startswith("augmented"):
                    found = self.value(part(node, "left"), scope) or found
                self.assign(part(node, "left"), found, scope)
                return found
            case "call_expression" | "new_expression":
                return self._call_expression(node, scope)
            case "sequence_expression" | "type_assertion":
                return [self.value(each, scope) for each in parts(node)][-1]
            case "unary_expression":
                self.value(part(node, "argument"), scope)
                return None if has(node, "void") else Symbol(Shape.VALUE)
            case "binary_expression":
                return self._binary(node, scope)
            case "ternary_expression":
                with self._branch():
                    return best([self.value(each, scope) for each in parts(node)][1:])
        self.statement(node, scope)
        return Symbol()

    def statement(self, node: Node, scope: Scope) -> None:
        match node.type:
            case "variable_declaration" | "lexical_declaration":
                home = scope.function() if node.type == "variable_declaration" else scope
                for each in parts(node, "variable_declarator"):
                    found = self.value(part(each, "value"), scope)
                    self.assign(part(each, "name"), found, home, declare=True)
            case kind if kind in CLASS_DECLARATIONS:
                scope.names[text(part(node, "name"))] = self._make.class_(node, scope)
            case "return_statement":
                returned = self.value(next(iter(parts(node)), None), scope)
                scope.function().returned += [returned] if returned else []
            case "statement_block":
                self.run(node, Scope(scope, block=True))
            case kind if kind in _BRANCHES:
                with self._branch():
                    self.run(node, scope)
            case "for_in_statement":
                over = self.value(part(node, "right"), scope)
                items = over.items if isinstance(over, Array) else []
                for item in keys(over) if has(node, "in") else items:
                    inner = Scope(scope, block=True)
                    self.assign(part(node, "left"), item, inner, declare=True)
                    self.value(part(node, "body"), inner)
            case "for_statement" | "while_statement":
                self._count(node, Scope(scope, block=True))

    def assign(
        self, target: Node | None, found: Maybe, scope: Scope, *, declare: bool = False
    ) -> None:
        match target and target.type:
            case "identifier" | "shorthand_property_identifier_pattern":
                self._bind(text(target), found, scope, declare)
            case "member_expression" | "subscript_expression" if target:
                owner, name = self.value(part(target, "object"), scope), self._key(target, scope)
                if owner and name and found:
                    owner.members[name] = found
            case "object_pattern":
                for each in parts(target):
                    name = self.member_name(part(each, "key") or part(each, "left") or each, scope)
                    inner = found if each.type == "rest_pattern" else read_member(found, name)
                    self.assign(part(each, "value") or each, inner, scope, declare=declare)
            case "array_pattern":
                for index, each in enumerate(parts(target)):
                    inner = nth(found.items, index) if isinstance(found, Array) else Symbol()
                    self.assign(each, inner, scope, declare=declare)
            case "assignment_pattern" | "object_assignment_pattern":
                found = found or self.value(part(target, "right"), scope)
                self.assign(part(target, "left"), found, scope, declare=declare)
            case "required_parameter" | "optional_parameter" | "rest_pattern":
                pattern = part(target, "pattern") or next(iter(parts(target)), None)
                self.assign(pattern, found, scope, declare=declare)

    def call(self, callee: Maybe, this: Maybe, given: Arguments) -> Maybe:
        if isinstance(callee, Native) and callee.run:
            return callee.run(given)
        if not self._calls:
            self._allowed = self._steps + max((STEPS - self._steps) // 2, LEAST_STEPS)
        node = callee.node if isinstance(callee, Function) else None
        spent = len(self._calls) >= CALL_DEPTH or self._steps > self._allowed
        if not isinstance(callee, Function) or node is None or node in self._calls or spent:
            return Symbol()
        scope = Scope(callee.scope)
        if node.type != "arrow_function":
            scope.names |= {"this": this, "arguments": Array(items=given)}
        for index, each in enumerate(parts(part(node, "parameters")) or [part(node, "parameter")]):
            rest = text(each).startswith("...")
            found = Array(items=given[index:]) if rest else nth(given, index)
            self.assign(each, found, scope, declare=True)
        body, unsure, self._unsure = part(node, "body"), self._unsure, 0
        self._calls.append(node)
        try:
            result = self.value(body, scope)
        finally:
            self._calls.pop()
            self._unsure = unsure
        return best(list(scope.returned)) if body and body.type == "statement_block" else result

    def member_name(self, node: Node | None, scope: Scope) -> str:
        """The name of a member, or "" where it cannot be known."""
        if node and node.type == "computed_property_name":
            return self._computed(next(iter(parts(node)), None), scope)
        return key(text(node).strip("'\""))

    def early_or_late(self, node: Node | None, scope: Scope) -> Link:
        """Modules that import each other may not have defined a base class yet."""
        return self.value(node, scope) or (lambda: self.value(node, scope))

    def _bind(self, name: str, found: Maybe, scope: Scope, declare: bool) -> None:
        home = scope if declare else scope.holding(name)
        was = home.names.get(name)
        # `if (!list) list = []` is a fallback, and says nothing about a value that is known.
        known = isinstance(was, Symbol) and (isinstance(was, Array) or was.shape is not Shape.VALUE)
        vague = isinstance(was, Symbol) and type(was) is Symbol and was.shape is Shape.UNKNOWN
        if not (known and not vague and self._unsure and not declare):
            home.names[name] = found or (was if declare else None)
        if found and not found.name:
            found.name = name

    def _read(self, node: Node, owner: Maybe, scope: Scope) -> Maybe:
        name = self._key(node, scope)
        if isinstance(owner, Array) and not name and owner.items:
            index = text(part(node, "index"))
            self._turns = max(self._turns, 0 if index.isdigit() else len(owner.items))
            return nth(owner.items, int(index) if index.isdigit() else self._turn)
        return read_member(owner, name)

    def _key(self, node: Node, scope: Scope) -> str:
        if node.type == "member_expression":
            return key(text(part(node, "property")))
        return self._computed(part(node, "index"), scope)

    def _computed(self, node: Node | None, scope: Scope) -> str:
        if text(node).startswith("Symbol."):
            return f"[{text(node)}]"
        found = self.value(node, scope)
        return key(found.text) if isinstance(found, Text) else ""

    def _call_expression(self, node: Node, scope: Scope) -> Maybe:
        target = part(node, "function") or part(node, "constructor")
        given = [self.value(each, scope) for each in parts(part(node, "arguments"))]
        if node.type == "new_expression":
            return self._make.instance(self.value(target, scope), given)
        if target is None or target.type != "member_expression":
            return self.call(self.value(target, scope), None, given)
        this, name = self.value(part(target, "object"), scope), self._key(target, scope)
        if this is None and name == "bind":
            return None
        if isinstance(this, Array) and name in ("forEach", "map"):
            results = [self.call(nth(given, 0), None, [item]) for item in this.items]
            return Array(Shape.VALUE, items=results)
        if isinstance(this, Function | Native) and name in ("call", "apply", "bind"):
            listed = nth(given, 1)
            rest = listed.items if name == "apply" and isinstance(listed, Array) else given[1:]
            return this if name == "bind" else self.call(this, nth(given, 0), rest)
        return self.call(read_member(this, name), this, given)

    def _binary(self, node: Node, scope: Scope) -> Maybe:
        operator, left = text(part(node, "operator")), self.value(part(node, "left"), scope)
        if operator in ("||", "??") and left and left.shape not in (Shape.UNKNOWN, Shape.VALUE):
            return left
        right = self.value(part(node, "right"), scope)
        if operator == "+" and isinstance(left, Text) and isinstance(right, Text):
            return Text(Shape.VALUE, text=(left.text + right.text)[:200])
        if operator in ("||", "??"):
            return left if isinstance(left, Native) else best([right, left])
        return left and right if operator == "&&" else Symbol(Shape.VALUE)

    def _count(self, loop: Node, scope: Scope) -> None:
        """Run a loop once for each item of the longest array that its body indexes."""
        outer = self._turn, self._turns
        self._turn, self._turns = 0, 1
        self.value(part(loop, "initializer"), scope)
        while self._turn < self._turns and not (self._turn and self._steps > self._allowed):
            self.value(part(loop, "body"), scope)
            self._turn += 1
        self._turn, self._turns = outer

    @contextmanager
    def afresh(self) -> Iterator[None]:
        """For a module, whose statements run whatever call or branch first asked for it."""
        outer = self._calls, self._unsure
        self._calls, self._unsure = [], 0
        try:
            yield
        finally:
            self._calls, self._unsure = outer

    @contextmanager
    def _branch(self) -> Iterator[None]:
        self._unsure += 1
        try:
            yield
        finally:
            self._unsure -= 1
