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
    """A base for classes that are leaves although they are built with attrs."""

    __slots__ = ()


def derives(cls: type, *bases: type) -> bool:
    """Like `issubclass`, which for an abstract base refuses a class that cannot be hashed."""
    hashable = (each for each in cls.__mro__ if type(each).__hash__ is not None)
    return any(base in cls.__mro__ for base in bases) or issubclass(next(hashable), bases)
