"""Telling classes apart, without keeping them alive or importing their packages."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import TypeVar

_T = TypeVar("_T")


def cached_by_class(compute: Callable[[type], _T]) -> Callable[[type], _T]:
    """Return `compute`, called once for each class. Its results must not refer to the class."""
    # By id(), since a metaclass may redefine equality.
    known: dict[int, tuple[weakref.ref[type], _T]] = {}

    def look_up(cls: type) -> _T:
        entry = known.get(id(cls))
        if entry is None or entry[0]() is not cls:
            entry = remember(cls, id(cls))
        return entry[1]

    def remember(cls: type, key: int) -> tuple[weakref.ref[type], _T]:
        entry = known[key] = weakref.ref(cls, lambda _: known.pop(key, None)), compute(cls)
        return entry

    return look_up


@cached_by_class
def class_names(cls: type) -> frozenset[str]:
    """Return "package.Name" for `cls` and each of its bases.

    Only the top-level package counts, since frameworks move classes between private modules.
    """
    return frozenset(
        f"{base.__module__.partition('.')[0]}.{base.__name__.rpartition('.')[2]}"
        for base in cls.__mro__
        # A proxy class may hold a property here, and a class made by exec() nothing.
        if isinstance(getattr(base, "__module__", None), str)
    )


class Opaque:
    """A base for classes that are leaves, whatever else they derive from or are registered as."""

    __slots__ = ()


class Immutable(Opaque):
    """A base for values that never change. As attrs classes, other libraries would flatten them."""

    __slots__ = ("__weakref__",)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"Cannot set {name!r}: a {type(self).__name__} is immutable.")

    def __delattr__(self, name: str) -> None:
        raise AttributeError(f"Cannot delete {name!r}: a {type(self).__name__} is immutable.")

    def _set(self, **attributes: object) -> None:
        for name, value in attributes.items():
            object.__setattr__(self, name, value)


def derives(cls: type, *bases: type) -> bool:
    """Like `issubclass`, which with an abstract base raises for a class that cannot be hashed."""
    hashable = (each for each in cls.__mro__ if type(each).__hash__ is not None)
    return any(base in cls.__mro__ for base in bases) or issubclass(next(hashable), bases)
