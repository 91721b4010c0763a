"""Reading the leaves that are to be packed."""

from __future__ import annotations

import itertools
from collections import UserString, abc
from typing import Any, NoReturn

from nest._base.errors import Path, error_at
from nest._base.wording import an_instance, counted


def read_leaves(leaves: Any, count: int) -> list[Any]:
    """Return a new list of `leaves`, of which there must be no more than `count`."""
    if type(leaves) is not list and type(leaves) is not tuple:
        check_ordered(leaves)
    # An iterator may be endless.
    taken = list(itertools.islice(leaves, count + 1))
    if len(taken) > count:
        found = f"{len(leaves):,}" if isinstance(leaves, abc.Sized) else "more"
        raise error_at((), "Too many leaves", _counts(count, found))
    return taken


def refuse_too_few(count: int, found: int, path: Path) -> NoReturn:
    raise error_at(path, "The leaves run out", _counts(count, f"{found:,}"))


def _counts(count: int, found: str) -> str:
    return (
        f"the structure has {counted(count, 'leaf', 'leaves')}, but the flat sequence has {found}"
    )


def check_ordered(leaves: Any) -> None:
    text = (str, bytes, bytearray, UserString)
    is_set = isinstance(leaves, abc.Set) and not isinstance(leaves, abc.MappingView)
    if isinstance(leaves, text):
        remedy = "to pack it as one leaf, put it in a list"
    elif isinstance(leaves, abc.Mapping):
        remedy = "pass its values in flatten order, or use from_path_dict"
    elif is_set:
        remedy = "a set has no order"
    elif not isinstance(leaves, abc.Iterable) and not hasattr(leaves, "__getitem__"):
        remedy = "to pack it as one leaf, put it in a list"
    else:
        return
    raise TypeError(
        f"Expected a flat iterable of leaves, not {an_instance(type(leaves))}; {remedy}."
    )
