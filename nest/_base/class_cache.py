"""Remembering an answer for each class, without keeping the class alive."""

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
