"""Slicing and replacing rows that are the items of a list or a tuple."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from nest._base.wording import an_instance, counted
from nest._batching.indices import Key
from nest._batching.walk import Inputs
from nest._shapes.shape import Sizes
from nest._tensors.adapters import NUMPY
from nest._tensors.adapters.adapter import Pieces, item_getter
from nest._tensors.python_values import (
    LISTS,
    LISTS_AND_TUPLES,
    as_tensor_list,
    chained,
    is_tensor_list,
    read_levels,
)
from nest._traversal import all_are


def outer_items(rows: Any, shape: Sizes, name: str) -> list[Any]:
    """Return what lies within the outer lists of `rows`, which must have `shape`."""
    level = [rows]
    for size in shape:
        for each in level:
            is_array = type(each) is NUMPY.xp.ndarray and each.ndim > 0
            if not is_array and type(each) not in LISTS_AND_TUPLES:
                found = "None" if each is None else an_instance(type(each))
                raise TypeError(f"{name} has {found}, but needs a list of {size} items")
            if len(each) != size:
                raise ValueError(f"{name} has {counted(len(each), 'item')}, but needs {size}")
        level = chained(map(list, level))
    return level


def fitted_items(
    rows: Any, leaf: Any, shape: Sizes, axis: Any, inputs: Inputs, name: str
) -> list[Any]:
    """Return the new items of a list or tuple, one for each position."""
    if axis is not list and axis:
        raise TypeError("a Python list takes new rows only along axis 0; make it an array")
    items = outer_items(rows, shape, name)
    if axis is list or inputs.counts_as_leaf(leaf):
        return items
    # The list is a tensor, and has to stay one.
    items = [x.tolist() if isinstance(x, NUMPY.xp.ndarray | NUMPY.xp.generic) else x for x in items]
    sample = as_tensor_list([*leaf[:1], *items])
    if not is_tensor_list(sample):
        raise TypeError(
            f"{name} has more than numbers or text; for any items, give it an axis of list"
        )
    if len({isinstance(x, (str, bytes)) for x in read_levels(sample, LISTS).items}) > 1:
        raise TypeError(f"with {name}, the list mixes strings and numbers")
    return sample[len(leaf[:1]) :]  # type: ignore[no-any-return]


class _Items:
    """Does for lists and tuples what an adapter does for arrays."""

    def take(self, items: Any, key: Key, axis: int) -> Any:
        if axis:
            return type(items)(self.take(row, key, axis - 1) for row in items)
        return items[key] if isinstance(key, (int, slice)) else _picker(key)(items)

    select = take

    def take_checked(self, lists: Sequence[Any], indices: Any, axis: int) -> list[Any] | None:
        if type(indices) is NUMPY.xp.ndarray and indices.ndim == 1 and indices.dtype.kind == "i":
            indices = indices.tolist()
        if type(indices) is not list or not all_are(indices, int):
            return None
        try:
            return self.take_each(lists, indices, axis)
        except IndexError:
            return None

    def take_each(self, lists: Sequence[Any], positions: Any, axis: int) -> list[Any]:
        """Only along axis 0, like the other methods that take several lists."""
        return list(map(_picker(positions), lists))

    def split(self, items: Any, pieces: Pieces, axis: int) -> Sequence[Any]:
        return [self.take(items, key, axis) for key in pieces.slices] if axis else pieces.of(items)

    def unstack(self, items: Sequence[Any], axis: int) -> Sequence[Any]:
        return items

    def updated(self, lists: Sequence[Any], key: Any, rows: Sequence[Any], axis: int) -> list[Any]:
        copies = list(map(list, lists))
        self.write(copies, key, rows, axis)
        return [type(old)(new) for old, new in zip(lists, copies, strict=True)]

    def write_fault(self, items: Any, rows: Any) -> str | None:
        return None if type(items) is list else "a tuple cannot be written"

    def memory(self, items: Any) -> int:
        return id(items)

    def write(self, lists: Sequence[Any], key: Any, rows: Sequence[Any], axis: int) -> None:
        for items, new in zip(lists, rows, strict=True):
            for position, item in zip([key] if type(key) is int else key, new, strict=True):
                items[position] = item


ITEMS = _Items()


def _picker(key: Any) -> Callable[[Any], Any]:
    """Return the function that takes the items at a list or a NumPy array of positions."""
    if getattr(key, "ndim", 0) > 1:
        pickers = list(map(_picker, key))
        return lambda rows: type(rows)(pick(rows) for pick in pickers)
    pick = item_getter(key if type(key) is list else key.tolist())
    return lambda rows: type(rows)(pick(rows))
