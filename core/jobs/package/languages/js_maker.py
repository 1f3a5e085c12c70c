"""Makes the values that JavaScript's functions, classes and object literals stand for."""

from functools import cache
from typing import TYPE_CHECKING

from tree_sitter import Node

from handrail.core.jobs.package.languages.js_values import (
    Arguments,
    Function,
    Maybe,
    Scope,
    copy_members,
)
from handrail.core.jobs.package.languages.symbol import (
    INSTANCE,
    RESULT,
    Link,
    Shape,
    Symbol,
    follow,
    member,
)
from handrail.core.jobs.package.languages.syntax import has, part, parts, text

if TYPE_CHECKING:
    from handrail.core.jobs.package.languages.js_evaluator import Evaluator

_SHORTHAND = "shorthand_property_identifier"


class Maker:
    def __init__(self, evaluator: "Evaluator") -> None:
        self._evaluator = evaluator

    def function(self, node: Node, scope: Scope) -> Function:
        made = Function(Shape.FUNCTION, text(part(node, "name")), node=node, scope=scope)
        result = cache(lambda: self.instance(made, []))
        made.members = {INSTANCE: Symbol(Shape.OBJECT), RESULT: result}
        return made

    def instance(self, callee: Maybe, given: Arguments) -> Symbol:
        made = Symbol(Shape.OBJECT, bases=[member(callee, INSTANCE)])
        returned = self._evaluator.call(callee, made, given)
        if returned and returned.shape in (Shape.OBJECT, Shape.FUNCTION, Shape.CLASS):
            return returned
        known = callee and callee.shape in (Shape.CLASS, Shape.FUNCTION)
        return made if known else Symbol(bases=made.bases)

    def class_(self, node: Node, scope: Scope) -> Function:
        made = self.function(node, scope)
        made.shape, made.node = Shape.CLASS, None
        prototype = made.members[INSTANCE] = Symbol(Shape.OBJECT)
        made.members[RESULT] = cache(lambda: _without_data(self.instance(made, [])))
        for heritage in parts(node, "class_heritage"):
            clause = next(iter(parts(heritage, "extends_clause")), heritage)
            if clause is not heritage or not parts(heritage, "implements_clause"):
                base = self._evaluator.early_or_late(next(iter(parts(clause)), None), scope)
                made.bases.append(base)
                prototype.bases += [member(base, INSTANCE), member(base, RESULT)]
        for each in parts(part(node, "body")):
            name = self._evaluator.member_name(part(each, "name") or part(each, "property"), scope)
            if name == "constructor" and each.type == "method_definition":
                made.node = each
            elif each.type == "class_static_block":
                self._evaluator.run(
                    part(each, "body"), Scope(scope, names={"this": made, made.name: made})
                )
            elif "private" not in map(text, parts(each, "accessibility_modifier")):
                self._add(each, name, made if has(each, "static") else prototype, scope)
        return made

    def object(self, node: Node, scope: Scope) -> Symbol:
        made = Symbol(Shape.OBJECT)
        for each in parts(node):
            if each.type == "spread_element":
                copy_members(made, self._evaluator.value(next(iter(parts(each)), None), scope))
            else:
                name = self._evaluator.member_name(
                    part(each, "key") or part(each, "name") or each, scope
                )
                self._add(each, name, made, scope)
        return made

    def _add(self, node: Node, name: str, owner: Symbol, scope: Scope) -> None:
        found: Link | None
        if has(node, "get") or has(node, "set") or node.type == "abstract_method_signature":
            found = Symbol()
        elif node.type == "method_definition":
            found = self.function(node, scope)
        elif node.type.endswith("field_definition"):
            inner = Scope(scope, names={"this": owner})
            found = self._evaluator.early_or_late(part(node, "value"), inner)
        else:
            found = self._evaluator.value(
                node if node.type == _SHORTHAND else part(node, "value"), scope
            )
        if name and found:
            owner.members[name] = found


def _without_data(instance: Symbol) -> Symbol:
    """What a constructor puts on `this` is far more often data than a method, if it is unknown."""
    own = {name: follow(link) for name, link in instance.members.items()}
    known: dict[str, Link] = {
        name: found for name, found in own.items() if found and found.shape is not Shape.UNKNOWN
    }
    return Symbol(instance.shape, members=known, bases=instance.bases)
