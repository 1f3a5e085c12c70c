"""The values of JavaScript as its reader knows them, and what the built-in functions do to them."""

from collections.abc import Callable
from dataclasses import dataclass, field

from tree_sitter import Node

from handrail.core.jobs.package.languages.symbol import (
    INSTANCE,
    Link,
    Shape,
    Symbol,
    having,
    member,
)

Maybe = Symbol | None  # None is `undefined`
Arguments = list[Maybe]


@dataclass
class Scope:
    parent: "Scope | None" = None
    block: bool = False  # `var` passes through it
    names: dict[str, Link | None] = field(default_factory=dict)
    returned: list[Symbol] = field(default_factory=list)

    def holding(self, name: str) -> "Scope":
        return self if name in self.names or self.parent is None else self.parent.holding(name)

    def function(self) -> "Scope":
        return self.parent.function() if self.block and self.parent else self


@dataclass(eq=False)
class Text(Symbol):
    text: str = ""


@dataclass(eq=False)
class Array(Symbol):
    items: Arguments = field(default_factory=list)


@dataclass(eq=False)
class Function(Symbol):
    node: Node | None = None
    scope: Scope | None = None


@dataclass(eq=False)
class Native(Symbol):
    run: Callable[[Arguments], Maybe] | None = None


def key(name: str) -> str:
    return INSTANCE if name == "prototype" else name


def keys(value: Maybe) -> Arguments:
    names = value.names() if value else []
    return [Text(Shape.VALUE, text=name) for name in names if not name.startswith("<")]


def nth(arguments: Arguments, index: int) -> Maybe:
    return arguments[index] if index < len(arguments) else None


def copy_members(target: Symbol, source: Maybe) -> None:
    target.members |= {
        name: member(source, name) for name in (source.names() if source else []) if name[:1] != "<"
    }


def read_member(owner: Maybe, name: str) -> Maybe:
    """What cannot be seen into has every member, and what can has only those that it was given."""
    if owner is None:
        return None
    opaque = not name or owner.shape in (Shape.UNKNOWN, Shape.VALUE)
    return owner.get(name) or (Symbol() if opaque else None)


def global_scope(call: Callable[[Maybe], Maybe]) -> Scope:
    """`call` calls a function without arguments, which is how a getter is read."""

    def define(target: Symbol, name: Maybe, descriptor: Maybe) -> None:
        if isinstance(name, Text) and descriptor:
            value, getter = descriptor.get("value"), descriptor.get("get")
            if value or getter:
                target.members[key(name.text)] = value or (lambda: call(getter))

    def define_all(target: Symbol, descriptors: Maybe) -> None:
        for name in descriptors.names() if descriptors else []:
            define(target, Text(text=name), descriptors and descriptors.get(name))

    def create(arguments: Arguments) -> Symbol:
        made = Symbol(Shape.OBJECT, bases=[*filter(None, arguments[:1])])
        define_all(made, nth(arguments, 1))
        return made

    def assign(target: Symbol, *sources: Maybe) -> None:
        for source in sources:
            copy_members(target, source)

    list_keys = Native(run=lambda given: Array(Shape.VALUE, items=keys(nth(given, 0))))
    statics: dict[str, Link] = {
        "assign": _changing(assign),
        "create": Native(run=create),
        "defineProperties": _changing(define_all, 1),
        "defineProperty": _changing(define, 2),
        "entries": Native(run=_entries),
        "freeze": _changing(lambda target: None, 0),
        "getOwnPropertyNames": list_keys,
        "keys": list_keys,
        "seal": _changing(lambda target: None, 0),
        "setPrototypeOf": _changing(lambda target, base: target.bases.append(base or Symbol()), 1),
    }
    names: dict[str, Link | None] = {name: Symbol() for name in _GLOBALS.split()}
    names |= {name: _class(name) for name in ("Array", "EventTarget", "Map", "Promise", "Set")}
    return Scope(names=names | {"Object": Symbol(members=statics)})


def external(specifier: str) -> Symbol:
    """A module from outside the package."""
    name = specifier.removeprefix("node:")
    if name in ("events", "stream"):
        classes: dict[str, Link] = {each: _class(each) for each in _NODE_CLASSES[name].split()}
        return Symbol(members=classes, bases=[_class("EventEmitter")])
    inherits = _changing(_inherit, 1)
    return inherits if name == "inherits" else Symbol(members={"inherits": inherits})


def _changing(change: Callable[..., None], count: int | None = None) -> Native:
    """A function that changes its first argument, given `count` more, and returns it."""

    def run(given: Arguments) -> Maybe:
        rest = given[1:] if count is None else [nth(given, index + 1) for index in range(count)]
        if target := nth(given, 0):
            change(target, *rest)
        return target

    return Native(run=run)


def _entries(given: Arguments) -> Symbol:
    source = nth(given, 0) or Symbol()
    names = [name for name in keys(source) if isinstance(name, Text)]
    pairs: Arguments = [Array(items=[name, source.get(name.text)]) for name in names]
    return Array(Shape.VALUE, items=pairs)


def _inherit(derived: Symbol, base: Maybe) -> None:
    if prototype := derived.get(INSTANCE):
        prototype.bases.append(member(base, INSTANCE))


def _class(name: str) -> Symbol:
    return Symbol(Shape.CLASS, members={INSTANCE: having(_METHODS[name])})


NODE_MODULES = """
    assert async_hooks buffer child_process cluster console constants crypto dgram
    diagnostics_channel dns domain events fs http http2 https inspector module net os path
    perf_hooks process punycode querystring readline repl stream string_decoder sys timers tls tty
    url util v8 vm wasi worker_threads zlib
"""
_GLOBALS = """
    AbortController AggregateError ArrayBuffer BigInt Blob Boolean Buffer Date Error Function
    Headers Infinity Intl JSON Math NaN Number Proxy RangeError Reflect RegExp Request Response
    String Symbol SyntaxError TextDecoder TextEncoder TypeError URL URLSearchParams Uint8Array
    WeakMap WeakSet __dirname __filename atob btoa clearTimeout console crypto decodeURIComponent
    encodeURIComponent fetch global globalThis isFinite isNaN parseFloat parseInt performance
    process queueMicrotask setTimeout structuredClone
"""
_EMITTER = """
    addListener emit eventNames getMaxListeners listenerCount listeners off on once prependListener
    prependOnceListener rawListeners removeAllListeners removeListener setMaxListeners
"""
_READABLE = f"{_EMITTER} destroy isPaused pause pipe push read resume setEncoding unpipe unshift"
_WRITABLE = f"{_EMITTER} cork destroy end pipe setDefaultEncoding uncork write"
_COLLECTION = "[Symbol.iterator] entries forEach keys values"
_METHODS = {
    "Array": f"{_COLLECTION} concat every filter find includes indexOf join map pop push reduce "
    "reverse shift slice some sort splice toString unshift",
    "EventTarget": "addEventListener dispatchEvent removeEventListener",
    "Map": f"{_COLLECTION} clear delete get has set size",
    "Promise": "catch finally then",
    "Set": f"{_COLLECTION} add clear delete has size",
    "EventEmitter": _EMITTER,
    "Readable": _READABLE,
    "Writable": _WRITABLE,
} | dict.fromkeys(("Duplex", "PassThrough", "Transform"), f"{_READABLE} {_WRITABLE}")
_NODE_CLASSES = {
    "events": "EventEmitter",
    "stream": "Duplex PassThrough Readable Transform Writable",
}
