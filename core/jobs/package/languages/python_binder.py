"""Binds the names that the statements of a Python module define, without running them."""

import ast
import builtins
import importlib
from collections.abc import Iterator
from functools import cache, partial
from typing import TYPE_CHECKING

from handrail.core.jobs.package.languages.symbol import (
    RESULT,
    Link,
    Shape,
    Symbol,
    best,
    follow,
    having,
    member,
)

if TYPE_CHECKING:
    from handrail.core.jobs.package.languages.python import Package

# Classes of these modules are looked at for the methods that a subclass inherits.
STANDARD_BASES = {
    *("abc", "argparse", "collections", "collections.abc", "configparser", "contextlib"),
    *("datetime", "decimal", "enum", "fractions", "html.parser", "io", "json", "logging"),
    *("pathlib", "queue", "random", "string", "textwrap", "threading", "typing"),
}
_MAKES = {"NamedTuple": tuple, "TypedDict": dict}  # functions that stand where a base class does
_DATA = {"bytes", "dict", "float", "frozenset", "int", "list", "object", "set", "str", "tuple"}
_LITERALS = (
    *(ast.Constant, ast.JoinedStr, ast.UnaryOp, ast.List, ast.Tuple, ast.Set, ast.Dict),
    *(ast.ListComp, ast.SetComp, ast.DictComp),
)
_Function = ast.FunctionDef | ast.AsyncFunctionDef


class Binder:
    def __init__(self, package: "Package", name: str, module: Symbol) -> None:
        self.package, self.name, self.module = package, name, module

    def bind(self, body: list[ast.stmt], scope: Symbol) -> None:
        for node in body:
            match node:
                case ast.FunctionDef() | ast.AsyncFunctionDef():
                    self._function(node, scope)
                case ast.ClassDef():
                    bases = [self._value(base, scope) for base in node.bases]
                    scope.members[node.name] = made = Symbol(Shape.CLASS, node.name, bases=bases)
                    self.bind(node.body, made)
                case ast.Assign([ast.Name(name)], ast.Call() as call) if _wraps(call, name, scope):
                    # `Box = wrap(Box)` is a decorator, and those are taken to keep what is.
                    if isinstance(wrapped := scope.members[name], Symbol) and _unbinds(call.func):
                        wrapped.needs_instance = False
                case ast.Assign(targets=targets, value=value):
                    link = self._value(value, scope)
                    for target in targets:
                        self._assign(target, link, scope)
                case ast.AnnAssign(target=target, value=ast.expr() as value):
                    self._assign(target, self._value(value, scope), scope)
                case ast.Import() | ast.ImportFrom():
                    self._import(node, scope)
                case ast.Delete(targets=targets):
                    for target in targets:
                        scope.members.pop(ast.unparse(target), None)
                case ast.If():
                    self._branch(node, scope)
                case ast.Try():
                    fallbacks = [handler.body for handler in node.handlers]
                    self._either([node.body + node.orelse, *fallbacks], scope)
                    self.bind(node.finalbody, scope)
                case ast.With(body=inner) | ast.For(body=inner) | ast.While(body=inner):
                    self.bind(inner, scope)
                case _ if type(node).__name__ == "TypeAlias":  # Python 3.12's `type X = ...`
                    self._assign(vars(node)["name"], Symbol(), scope)

    def _branch(self, node: ast.If, scope: Symbol) -> None:
        test = ast.unparse(node.test)
        if test.endswith("TYPE_CHECKING"):
            # These names exist at run time only in a module that hands them out on demand.
            typed = Symbol()
            self.bind(node.body, typed)
            scope.bases.append(lambda: typed if "__getattr__" in scope.members else None)
            self.bind(node.orelse, scope)
        elif test in ("__name__ == '__main__'", "False", "0"):
            self.bind(node.orelse, scope)
        else:
            self._either([node.body, node.orelse], scope)

    def _either(self, bodies: list[list[ast.stmt]], scope: Symbol) -> None:
        """Any of the bodies may run, so a name is the best that one of them makes of it."""
        before = dict(scope.members)
        options: dict[str, list[Link]] = {}
        for body in bodies:
            self.bind(body, scope)
            for name, link in scope.members.items():
                if link is not before.get(name):
                    options.setdefault(name, []).append(link)
            scope.members = dict(before)
        for name, links in options.items():
            scope.members[name] = _best([*links, *filter(None, [before.get(name)])])

    def _function(self, node: _Function, scope: Symbol) -> None:
        if any(ast.unparse(each).endswith("overload") for each in node.decorator_list):
            return
        scope.members[node.name] = function = Symbol(Shape.FUNCTION, node.name)
        function.needs_instance = scope.shape is Shape.CLASS and _takes_instance(node)
        function.members[RESULT] = cache(lambda: self._result(node))
        if scope.shape is Shape.CLASS and node.name == "__init__":
            for each in ast.walk(node):
                match each:
                    # Anything else that is put on an instance is far more often data than a method.
                    case ast.Assign(
                        [ast.Attribute(ast.Name("self"), attribute)],
                        ast.Lambda() | ast.Attribute() as value,
                    ):
                        scope.members.setdefault(attribute, self._value(value, Symbol()))

    def _result(self, node: _Function) -> Symbol | None:
        local = Symbol()
        self.bind(node.body, local)
        return best(follow(self._value(each, local)) for each in _returned(node))

    def _import(self, node: ast.Import | ast.ImportFrom, scope: Symbol) -> None:
        for alias in node.names:
            if isinstance(node, ast.Import):
                name = alias.name if alias.asname else alias.name.partition(".")[0]
                scope.members[alias.asname or name] = self.package.link(name)
                continue
            name = self.package.absolute(self.name, node)
            if alias.name != "*":
                scope.members[alias.asname or alias.name] = self._from(name, alias.name)
            elif name in self.package.paths and self.package.paths[name].endswith(".py"):
                scope.members |= self.package.public(name).members
            else:
                scope.members["*"] = Symbol()

    def _from(self, name: str, attribute: str) -> Link:
        if self.package.lacks_dot(self.name, name):
            return lambda: None
        if name == self.name:  # `from . import x` in __init__.py means the submodule.
            return self.module.members.get(attribute) or self.package.link(f"{name}.{attribute}")
        return lambda: self.package.imported(name, attribute)

    def _assign(self, target: ast.expr, link: Link, scope: Symbol) -> None:
        match target:
            case ast.Name(name):
                scope.members[name] = link
            case ast.Tuple(targets) | ast.List(targets):
                for each in targets:
                    self._assign(each, Symbol(), scope)
            case ast.Attribute(owner, name):
                # A function's body has not run yet, so it changes only what it has made itself.
                runs = scope.shape is not Shape.UNKNOWN or ast.unparse(owner) in scope.members
                if runs and (symbol := follow(self._value(owner, scope))):
                    symbol.members[name] = link

    def _value(self, node: ast.expr, scope: Symbol) -> Link:
        match node:
            case ast.Name(name):
                bound = scope.members.get(name) or self.module.members.get(name)
                return bound or _best([member(self.module, name), _class_of(builtins, name)])
            case ast.Attribute(owner, name):
                return partial(_attribute, self._value(owner, scope), name)
            case ast.Subscript(generic):
                found = self._value(generic, scope)
                return _best([lambda: _if_class(found), Symbol()])
            case ast.Call(ast.Name(name)) if name in _DATA and name not in self.module.members:
                return Symbol(Shape.VALUE, bases=[_class_of(builtins, name)])
            case ast.Call(ast.Name("field") | ast.Attribute(ast.Name("dataclasses"), "field")):
                return Symbol(Shape.VALUE)
            case ast.Call(callee, keywords=keywords):
                called = self._value(callee, scope)
                given = {each.arg: self._value(each.value, scope) for each in keywords if each.arg}
                made = [lambda: _if_class(called), member(called, RESULT)]
                return Symbol(members=given, bases=[*made])
            case _ if isinstance(node, _LITERALS):
                return Symbol(Shape.VALUE)
        return Symbol()


def _takes_instance(node: _Function) -> bool:
    """`cls` without its decorator gets the instance too, but for `__new__` and its like."""
    first = [each.arg for each in [*node.args.posonlyargs, *node.args.args][:1]]
    bound = first == ["self"] or (first == ["cls"] and not node.name.startswith("__"))
    return bound and not any(map(_unbinds, node.decorator_list))


def _unbinds(decorator: ast.expr) -> bool:
    return any(word in ast.unparse(decorator) for word in ("static", "class"))


def _returned(node: ast.AST) -> Iterator[ast.expr]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Return) and child.value:
            yield child.value
        elif not isinstance(child, _Function | ast.ClassDef | ast.expr):
            yield from _returned(child)


def _best(links: list[Link]) -> Link:
    return lambda: best(map(follow, links))


def _attribute(owner: Link, name: str) -> Symbol | None:
    """A module of the package has only the names that it binds. Anything else may have more."""
    symbol = follow(owner)
    return symbol and (symbol.get(name) or (None if symbol.shape is Shape.MODULE else Symbol()))


def _wraps(call: ast.expr, name: str, scope: Symbol) -> bool:
    while isinstance(call, ast.Call) and call.args:
        call = call.args[0]
    return isinstance(call, ast.Name) and call.id == name and name in scope.members


def _if_class(link: Link) -> Symbol | None:
    symbol = follow(link)
    return symbol if symbol and symbol.shape is Shape.CLASS else None


def standard_module(name: str) -> Symbol:
    if name not in STANDARD_BASES:
        return Symbol()
    module = importlib.import_module(name)
    members = {each: _class_of(module, each) for each in dir(module)}
    if name == "collections":
        members["abc"] = lambda: standard_module("collections.abc")
    return Symbol(members=members)


def _class_of(module: object, name: str) -> Link:
    def describe() -> Symbol | None:
        if not hasattr(module, name):
            return None
        found = _MAKES.get(name) or getattr(module, name)
        found = getattr(found, "__origin__", found)
        if not isinstance(found, type):
            return Symbol()
        return having(" ".join(each for base in found.__mro__[:-1] for each in vars(base)))

    return describe
