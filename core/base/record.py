"""A dataclass that is cheap to define, for the modules that are loaded at launch."""

from dataclasses import dataclass, field, fields
from typing import Any, TypeVar, dataclass_transform

Json = dict[str, Any]
T = TypeVar("T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def record(cls: type[T]) -> type[T]:
    """Like `dataclass(frozen=True)`, except that only the type checker refuses an assignment.

    That one compiles six methods for each class, which would take a tenth of the time to launch.
    """
    for name, method in {"__eq__": _equal, "__hash__": _hash, "__repr__": _shown}.items():
        setattr(cls, name, method)
    cls.__doc__ = cls.__doc__ or cls.__name__  # Or it would be made of the signature, slowly.
    return dataclass(cls, eq=False, repr=False)


def _equal(self: object, other: object) -> Any:
    return vars(self) == vars(other) if type(self) is type(other) else NotImplemented


def _hash(self: object) -> int:
    return hash(tuple(vars(self).values()))


def _shown(self: Any) -> str:
    shown = (f"{each.name}={getattr(self, each.name)!r}" for each in fields(self) if each.repr)
    return f"{type(self).__name__}({', '.join(shown)})"
