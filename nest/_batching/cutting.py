"""Taking a batch apart."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from nest._base.errors import error_at
from nest._base.wording import format_path
from nest._batching import shortcuts
from nest._batching.batchers import BATCHERS
from nest._batching.batchers.batcher import Cutter
from nest._batching.batchers.lists import LISTS
from nest._batching.column_reader import read_column
from nest._batching.indices import read_key, within
from nest._batching.objects import with_objects_as_rows
from nest._batching.padding_options import positive
from nest._batching.rules import batching_walker
from nest._batching.walking import Operation, Walk
from nest._tensors.describing import may_be_one_tensor
from nest._tensors.python_values import LISTS_AND_TUPLES
from nest._traversal.looking_up import IsLeaf
from nest._traversal.registry import Registry

_UNSTACK = Operation("unstack", "the batch")
_TAKE = Operation("take", "the batch")
_SPLIT = Operation("split", "the batch")


def unstack(
    batch: object, axis: int = 0, *, is_leaf: IsLeaf = None, registry: Registry | None = None
) -> list[Any]:
    """Undo `stack`: return one nest for each index along `axis`, on which all leaves must agree.

    >>> nest.unstack({"x": np.eye(2), "note": None})
    [{'x': array([1., 0.]), 'note': None}, {'x': array([0., 1.]), 'note': None}]
    """
    axis = operator.index(axis)
    walker = batching_walker(registry)
    # The shortcut reads each list through, so a glance is enough here.
    walk = Walk(_UNSTACK, (batch,), walker, is_leaf, True, may_be_one_tensor)
    rows = shortcuts.attempt(shortcuts.unstack, walk.leaves, axis)
    if rows is None:
        walk = Walk(_UNSTACK, (batch,), walker, is_leaf)
        leaves, size = _read_rows(walk, axis, keep_lists=False)
        nones = [None] * _known(size, axis, walk)
        columns = _cut(walk, leaves, lambda x: x.cutter.unstack(x.value, x.axis), nones)
        rows = zip(*columns, strict=True)
    pack = walk.plan.pack
    return [pack(row) for row in rows]


def take(
    batch: object,
    indices: object,
    axis: int = 0,
    *,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> Any:
    """Return the rows of each leaf at `indices`, along `axis`, on which all leaves must agree.

    >>> nest.take({"x": np.array([5, 8, 2]), "name": ["a", "b", "c"], "note": None}, [2, 0])
    {'x': array([2, 5]), 'name': ['c', 'a'], 'note': None}

    `indices` is an int, which removes the axis, a slice, or a vector of integers or booleans of
    any framework. One that is out of range raises `IndexError`.
    """
    axis = operator.index(axis)
    walk = Walk(_TAKE, (batch,), batching_walker(registry), is_leaf)
    taken = shortcuts.attempt(shortcuts.take, walk.leaves, indices, axis)
    if taken is None:
        key = read_key(indices)
        leaves, size = _read_rows(walk, axis, keep_lists=True)
        key = within(key, size, axis) if any(leaves) else key
        taken = _cut(walk, leaves, lambda x: x.cutter.take(x.value, key, x.axis), None)
    return walk.plan.pack(taken)


def split(
    batch: object,
    size: int,
    axis: int = 0,
    *,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> list[Any]:
    """Return batches of `size` rows along `axis`; the last may have fewer.

    >>> nest.split({"x": np.array([5, 8, 2]), "name": ["a", "b", "c"]}, 2)
    [{'x': array([5, 8]), 'name': ['a', 'b']}, {'x': array([2]), 'name': ['c']}]
    """
    axis, size = operator.index(axis), positive(size, "size")
    walk = Walk(_SPLIT, (batch,), batching_walker(registry), is_leaf)
    rows = shortcuts.attempt(shortcuts.split, walk.leaves, size, axis)
    if rows is None:
        leaves, total = _read_rows(walk, axis, keep_lists=True)
        sizes = shortcuts.piece_sizes(_known(total, axis, walk), size)
        nones = [None] * len(sizes)
        columns = _cut(walk, leaves, lambda x: x.cutter.split(x.value, sizes, x.axis), nones)
        rows = zip(*columns, strict=True)
    pack = walk.plan.pack
    return [pack(row) for row in rows]


class _Rows(NamedTuple):
    """One leaf of a batch."""

    cutter: Cutter
    value: Any
    axis: int
    size: int | None


def _read_rows(walk: Walk, axis: int, keep_lists: bool) -> tuple[list[_Rows | None], int | None]:
    """Return each leaf that is not None as rows, and their number if any leaf knows it."""
    leaves = walk.each(lambda leaf: _as_rows(leaf, walk, axis, keep_lists), walk.leaves)
    sizes = [(n, rows.size) for n, rows in enumerate(leaves) if rows and rows.size is not None]
    for number, size in sizes:
        witness, expected = sizes[0]
        if size != expected:
            other = f"{expected} at {format_path(walk.plan.paths()[witness])}"
            walk.fail(number, ValueError(f"axis {axis} has size {size}, but {other}"))
    return leaves, sizes[0][1] if sizes else None


def _as_rows(leaf: Any, walk: Walk, axis: int, keep_lists: bool) -> _Rows | None:
    if leaf is None:
        return None
    stays_a_list = keep_lists and type(leaf) in LISTS_AND_TUPLES
    if stays_a_list and axis == 0:  # Its rows may be uneven.
        return _Rows(LISTS, leaf, 0, len(leaf))
    column = read_column([with_objects_as_rows(leaf, walk, 0)], walk)
    if column.variety not in BATCHERS:
        return None
    axis, sizes = column.axis(axis), column.specs[0].sizes
    size = None if sizes is None else sizes[axis]
    if stays_a_list:
        return _Rows(LISTS, leaf, axis, size)
    return _Rows(BATCHERS[column.variety], column.values[0], axis, size)


def _known(size: int | None, axis: int, walk: Walk) -> int:
    if size is not None:
        return size
    detail = f"the size of axis {axis} is not known yet"
    if all(leaf is None for leaf in walk.leaves):
        detail = "the batch has no tensor, so its size is unknown"
    raise error_at((), walk.operation.summary, detail)


def _cut(
    walk: Walk, leaves: list[_Rows | None], cut: Callable[[_Rows], Any], for_none: Any
) -> list[Any]:
    return walk.each(lambda rows: for_none if rows is None else cut(rows), leaves)
