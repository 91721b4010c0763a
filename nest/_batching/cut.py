"""Taking a batch apart."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, overload

from nest._base.errors import error_at
from nest._base.exporting import exported
from nest._batching import ArrayIndices, FlatIndices, Indices, Stable, T, fast_paths
from nest._batching.dense import TRACED, Group
from nest._batching.indices import read_key, within
from nest._batching.options import at_least, only_given
from nest._batching.remedies import for_part, walked
from nest._batching.rows import read_rows
from nest._batching.walk import Inputs, Operation
from nest._tensors.adapters.adapter import Pieces
from nest._tensors.python_values import is_tensor_list
from nest._traversal import IsLeaf, Registry, for_batches

_UNSTACK, _TAKE, _SPLIT, _COUNT = (
    Operation(action, "the batch".format)
    for action in ("unstack", "take", "split", "count the rows")
)


@exported
def unstack(
    batch: object, axis: object = 0, *, is_leaf: IsLeaf = None, registry: Registry | None = None
) -> list[Any]:
    """Undo `stack` with the same `axis`: return one nest for each row.

    >>> nest.unstack({"x": np.eye(2), "task": "qa"})
    [{'x': array([1., 0.]), 'task': 'qa'}, {'x': array([0., 1.]), 'task': 'qa'}]
    """
    inputs = _walked_with_arrays(_inputs(_UNSTACK, batch, axis, is_leaf, registry))
    groups, size = _counted_rows(inputs, keeps_lists=False)
    return _pieces(inputs, groups, size, lambda g, values: g.cutter.unstack_each(values, g.axis))


@overload
def take(
    batch: T,
    indices: FlatIndices,
    axis: object = 0,
    *,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> T: ...
@overload
def take(
    batch: Stable,
    indices: ArrayIndices,
    axis: object = 0,
    *,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> Stable: ...
@overload
def take(
    batch: T,
    indices: Indices,
    axis: object = 0,
    *,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> Any: ...
@exported
def take(
    batch: object,
    indices: object,
    axis: object = 0,
    *,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> Any:
    """Return the batch of the rows at `indices`.

    >>> nest.take({"x": np.array([5, 8, 2]), "name": ["a", "b", "c"], "task": "qa"}, [2, 0])
    {'x': array([2, 5]), 'name': ['c', 'a'], 'task': 'qa'}

    `indices` is an int, which removes the axis, a slice, a vector of booleans, or an array of
    integers, whose axes replace it. One that is out of range raises `IndexError`. `axis` is an
    int, `list`, None or a nest of these, as for `stack`.
    """
    inputs = walked(_inputs(_TAKE, batch, axis, is_leaf, registry))
    groups, size = read_rows(inputs, True)
    leaves, key = inputs.leaves, None if groups else read_key(indices)
    for group in groups:
        cutter, values, along = group.cutter, group.values, group.axis
        if (taken := cutter.take_checked(values, indices, along)) is None:
            if key is None:
                key = within(read_key(indices), size, along)
            try:
                taken = cutter.take_each(values, key, along)  # type: ignore[assignment]
            except Exception:
                taken = _one_by_one(inputs, group, lambda g, x: [g.cutter.take(x[0], key, g.axis)])  # noqa: B023
        leaves = _replaced(leaves, group.numbers, taken)
    return inputs.plan.pack(leaves)


@exported
def split(
    batch: T,
    size: int | Iterable[int],
    axis: object = 0,
    *,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> list[T]:
    """Return batches of `size` rows; the last may have fewer.

    >>> nest.split({"x": np.array([5, 8, 2]), "name": ["a", "b", "c"]}, 2)
    [{'x': array([5, 8]), 'name': ['a', 'b']}, {'x': array([2]), 'name': ['c']}]

    `size` may be a sequence of sizes that add up to the batch's. `axis` is as for `take`.
    """
    wanted = size if type(size) is int and size > 0 else _read_size(size)
    inputs = walked(_inputs(_SPLIT, batch, axis, is_leaf, registry))
    groups, total = _counted_rows(inputs, keeps_lists=True)
    if isinstance(wanted, int):
        sizes = [wanted] * (total // wanted) + [total % wanted] * (total % wanted > 0)
    elif sum(sizes := wanted) != total:
        detail = f"the sizes add up to {sum(sizes):,}, but the batch has {total:,} rows"
        raise error_at((), _SPLIT.summary, detail)
    pieces = Pieces(sizes)
    return _pieces(inputs, groups, len(sizes), lambda g, x: g.cutter.split_each(x, pieces, g.axis))


@exported
def batch_size(
    batch: object, axis: object = 0, *, is_leaf: IsLeaf = None, registry: Registry | None = None
) -> int:
    """Return the number of rows, on which all parts must agree. `axis` is as for `take`.

    >>> nest.batch_size({"x": np.zeros(3), "state": np.zeros((1, 3)), "task": "qa"}, {"state": 1})
    3
    """
    inputs = walked(_inputs(_COUNT, batch, axis, is_leaf, registry))
    groups, size = _counted_rows(inputs, keeps_lists=True)
    traced = (group.values[0].shape[group.axis] for group in groups if group.cutter is TRACED)
    return next(traced, size)


def _inputs(
    operation: Operation, batch: object, axis: object, is_leaf: IsLeaf, registry: Registry | None
) -> Inputs:
    return Inputs(operation, (batch,), for_batches(registry), is_leaf, only_given(axis))


def _walked_with_arrays(inputs: Inputs) -> Inputs:
    """Make arrays of lists of numbers during the walk, which then need not read them through."""
    arrays: dict[int, Any] = {}  # by the id of the list, which is then a leaf

    def is_tensor(rows: list[Any]) -> bool:
        if (array := fast_paths.python_array(rows)) is None:
            return is_tensor_list(rows)
        arrays[id(rows)] = array
        return True

    inputs.is_tensor = is_tensor
    if walked(inputs).is_uniform and arrays:
        inputs.leaves = list(map(arrays.get, map(id, inputs.leaves), inputs.leaves))
    return inputs


def _read_size(size: Any) -> int | list[int]:
    if (
        isinstance(size, Iterable)
        and getattr(size, "ndim", None) != 0
        and not isinstance(size, str)
    ):
        return [at_least(0, each, "each size") for each in size]
    return at_least(1, size, "size")


def _counted_rows(inputs: Inputs, keeps_lists: bool) -> tuple[list[Group], int]:
    """Like `read_rows`, but refuse a batch whose size is unknown."""
    groups, size = read_rows(inputs, keeps_lists)
    if size is not None:
        return groups, size
    detail = "the batch has no tensor with rows, so its size is unknown"
    if groups:
        detail = f"the size of axis {groups[0].axis} is not known yet"
    raise error_at((), inputs.operation.summary, detail)


_Cut = Callable[[Group, Sequence[Any]], Sequence[Any]]


def _pieces(inputs: Inputs, groups: list[Group], count: int, cut: _Cut) -> list[Any]:
    """Return `count` nests. `cut` gives the pieces of each of some of a group's values."""
    columns = inputs.leaves
    if len(groups[0].values) < len(columns):
        columns = list(map(itertools.repeat, columns))
    for group in groups:
        try:
            pieces = cut(group, group.values)
        except Exception:
            pieces = _one_by_one(inputs, group, cut)
        columns = _replaced(columns, group.numbers, pieces)
    # The sizes agree, and an array takes long to say that it has ended.
    pack = inputs.plan.pack
    return [pack(row) for row in itertools.islice(zip(*columns), count)]  # noqa: B905


def _one_by_one(inputs: Inputs, group: Group, cut: _Cut) -> list[Any]:
    """Cut a group whose bulk call has failed, and say at which leaf if that fails too."""
    results: list[Any] = []
    for number, value in zip(group.numbers, group.values, strict=True):
        try:
            results += cut(group, [value])
        except Exception as error:
            path = inputs.plan.paths()[number]
            inputs.fail(path, error, for_part(inputs, path, error))
    return results


def _replaced(items: list[Any], numbers: Sequence[int], new: Any) -> Any:
    if len(numbers) == len(items):
        return new
    for number, item in zip(numbers, new):  # noqa: B905 (it is slower)
        items[number] = item
    return items
