"""Joining nests into a batch."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any, TypeVar

from nest._batching import shortcuts
from nest._batching.batchers import BATCHERS
from nest._batching.column_reader import read_column
from nest._batching.conversion import converted
from nest._batching.objects import with_objects_as_rows
from nest._batching.padding_options import Padding, paddings
from nest._batching.rules import batching_walker
from nest._batching.unifying import Purpose
from nest._batching.walking import Operation, Walk
from nest._tensors.adapters import adapter_named
from nest._tensors.adapters.adapter import Adapter
from nest._tensors.elements import as_elements
from nest._tensors.spec import Variety
from nest._traversal.looking_up import IsLeaf
from nest._traversal.registry import Registry

_O = TypeVar("_O")

_STACK = Operation("stack", "element {}")
_PAD_AND_STACK = Operation("pad and stack", "element {}")
_CONCATENATE = Operation("concatenate", "batch {}")


def stack(
    elements: Iterable[object],
    axis: int = 0,
    *,
    xp: str | ModuleType | None = None,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> Any:
    """Return one nest in which each leaf is the elements' leaves, stacked along a new `axis`.

    >>> nest.stack([{"reward": 0, "ids": [1, 2]}, {"reward": 0.75, "ids": [3, 4]}])
    {'reward': array([0.  , 0.75]), 'ids': array([[1, 2],
           [3, 4]])}

    With `xp`, such as "torch", Python's and NumPy's leaves become that framework's.
    """
    axes, nests = itertools.repeat(operator.index(axis)), as_elements(elements, "elements")
    target = None if xp is None else adapter_named(xp)
    walk = Walk(_STACK, nests, batching_walker(registry), is_leaf)
    return _join(walk, len(nests), axes, target, shortcuts.stack, _stack)


def pad_and_stack(
    elements: Iterable[object],
    padding_values: object = None,
    padded_shapes: object = None,
    *,
    side: object = "right",
    multiple_of: object = None,
    xp: str | ModuleType | None = None,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> Any:
    """Like `stack`, after padding each axis to the longest, or to `padded_shapes`.

    >>> samples = [{"ids": [5, 8], "y": 1}, {"ids": [2], "y": 0}]
    >>> nest.pad_and_stack(samples, {"ids": -1}, side="left")
    {'ids': array([[ 5,  8],
           [-1,  2]]), 'y': array([1, 0])}

    `side` and `multiple_of` act on each leaf's first axis. Each of the four padding options is one
    value for all leaves, or a nest that gives one to each part; a dict may leave keys out.
    """
    nests = as_elements(elements, "elements")
    target = None if xp is None else adapter_named(xp)
    walk = Walk(_PAD_AND_STACK, nests, batching_walker(registry), is_leaf)
    options = paddings(walk, padding_values, padded_shapes, side, multiple_of)
    return _join(walk, len(nests), options, target, shortcuts.pad_and_stack, _pad_and_stack)


def concatenate(
    batches: Iterable[object],
    axis: int = 0,
    *,
    padding_values: object = None,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> Any:
    """Return one nest in which each leaf is the batches' leaves, joined along `axis`.

    >>> nest.concatenate([{"ids": [[5, 8]]}, {"ids": [[2]]}], padding_values=-1)
    {'ids': array([[ 5,  8],
           [ 2, -1]])}

    Without `padding_values`, the other axes must agree.
    """
    axis, nests = operator.index(axis), as_elements(batches, "batches")
    walk = Walk(_CONCATENATE, nests, batching_walker(registry), is_leaf)
    if padding_values is None:
        axes = itertools.repeat(axis)
        return _join(walk, len(nests), axes, None, shortcuts.concatenate, _concatenate)
    return _join(
        walk,
        len(nests),
        paddings(walk, padding_values),
        None,
        lambda values, padding, _: shortcuts.pad_and_concatenate(values, axis, padding),
        lambda values, padding, _, walk: _concatenate(values, axis, None, walk, padding),
    )


def _join(
    walk: Walk,
    width: int,
    options: Iterable[_O],
    target: Adapter | None,
    shortcut: Callable[[list[Any], _O, Adapter | None], Any],
    slow_path: Callable[[list[Any], _O, Adapter | None, Walk], Any],
) -> Any:
    """Return the first nest with each column joined, under its option."""
    leaves, batches = walk.leaves, []
    for start, option in zip(range(0, len(leaves), width), options, strict=False):
        values = leaves[start : start + width]
        try:
            batch = shortcut(values, option, target)
        except Exception:
            batch = None
        if batch is None:
            try:
                batch = slow_path(values, option, target, walk)
            except Exception as error:
                walk.fail(start // width, error)
        batches.append(batch)
    return walk.plan.pack(batches)


def _stack(values: list[Any], axis: int, target: Adapter | None, walk: Walk) -> Any:
    column = read_column(values, walk, Purpose(target))
    if column.variety == Variety.NONE:
        return None
    return converted(BATCHERS[column.variety].stack(column, column.axis(axis, added=1)), target)


def _pad_and_stack(values: list[Any], padding: Padding, target: Adapter | None, walk: Walk) -> Any:
    column = read_column(values, walk, Purpose(target, 0, padding.value))
    if column.variety == Variety.NONE:
        return None
    return converted(BATCHERS[column.variety].pad_and_stack(column, padding), target)


def _concatenate(
    values: list[Any], axis: int, _: Adapter | None, walk: Walk, padding: Padding | None = None
) -> Any:
    values = [with_objects_as_rows(value, walk, index) for index, value in enumerate(values)]
    column = read_column(values, walk, Purpose(None, axis, padding and padding.value))
    if column.variety == Variety.NONE:
        return None
    return BATCHERS[column.variety].concatenate(column, column.axis(axis), padding)
