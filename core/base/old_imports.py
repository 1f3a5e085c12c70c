"""Keeps the imports of earlier releases working. `old_names` is read only when a name is missed."""

import sys
from collections.abc import Callable, Sequence
from functools import partial, wraps
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from operator import attrgetter
from types import ModuleType
from typing import Any, TypeVar, cast

PREFIX = "handrail."
F = TypeVar("F", bound=Callable[..., Any])


def renamed(**new_names: str) -> Callable[[F], F]:
    """Lets a function be called with the names that a release gave its parameters."""

    def decorate(function: F) -> F:
        @wraps(function)
        def called(*args: Any, **given: Any) -> Any:
            old = {new: given.pop(was) for was, new in new_names.items() if was in given}
            return function(*args, **given, **old)

        vars(called)["renamed"] = new_names
        return cast(F, called)

    return decorate


class Finder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not name.startswith(PREFIX) or name.count(".") < 2:
            return None
        spec = PathFinder.find_spec(name, path)
        if spec is None:
            return ModuleSpec(name, _Alias(name, "")) if _present(name) != name else None
        if type(spec.loader) is SourceFileLoader:
            spec.loader = _Loader(name, spec.loader.path)
        return spec


class _Alias(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        sys.modules[self.name] = import_module(_present(self.name))


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        vars(module).setdefault("__getattr__", partial(_missed, module))


def _missed(module: ModuleType, name: str) -> object:
    here, folder = module.__name__, vars(module).get("__path__")
    if not (name.startswith("__") or (folder and PathFinder.find_spec(name, folder))):
        for old, new in _moved().items():
            was_in, _, was = old.partition(":")
            if was == name and _present(was_in) == here:
                now_in, _, now = new.partition(":")
                return attrgetter(now)(import_module(now_in))
        if (present := _present(here)) != here:  # A module that became a folder.
            return getattr(import_module(present), name)
        if (present := _present(f"{here}.{name}")) != f"{here}.{name}":
            return import_module(present)
    raise AttributeError(f"module {here!r} has no attribute {name!r}", name=name, obj=module)


def _present(module: str) -> str:
    return _present(new) if (new := _moved().get(module)) else module


def _moved() -> dict[str, str]:
    from handrail.core.base.old_names import MOVED

    return {PREFIX + old: PREFIX + new for old, new in MOVED.items()}
