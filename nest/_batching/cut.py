"""Taking a batch apart."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Iterable
from typing import Any, NoReturn, TypeAlias, overload

from nest._base.errors import error_at
from nest._base.exporting import exported
from nest._batching import ArrayIndices, FlatIndices, Indices, Stable, T, fast_paths
from nest._batching.column import (
    Column,
    is_object,
    is_plain_class,
    require_items,
    with_objects_as_rows,
)
from nest._batching.containers import Operation
from nest._batching.dense import with_fixed_shape
from nest._batching.fast_paths import Group
from nest._batching.indices import Key, Unknown, positions_for, read_key, within
from nest._batching.lists import ITEMS
from nest._batching.options import at_least
from nest._batching.reading import BATCHERS, is_uneven, read_column
from nest._batching.remedies import (
    check_plain_values,
    fail_at_part,
    fail_at_sizes,
    for_part,
    walked,
)
from nest._batching.walk import Inputs
from nest._tensors.adapters import PYTORCH, recognise
from nest._tensors.adapters.adapter import Pieces, attempt
from nest._tensors.adapters.torch_tracing import tracer
from nest._tensors.python_values import LISTS_AND_TUPLES
from nest._tensors.spec import Variety
from nest._traversal import IsLeaf, Registry

_UNSTACK, _TAKE, _SPLIT, _COUNT = (
    Operation(action, "the batch".format)
    for action in ("unstack", "take", "split", "count the rows")
)


@exported
def unstack(
    batch: object, axis: object = 0, *, is_leaf: IsLeaf = None, registry: Registry | None = None
) -> list[Any]:
    """Split a batch into one nest for each row. This undoes `stack`.

    >>> nest.unstack({"x": np.eye(2), "task": "qa"})
    [{'x': array([1., 0.]), 'task': 'qa'}, {'x': array([0., 1.]), 'task': 'qa'}]

    Args:
        batch: A nest of arrays or lists. Every row gets its Nones, Python numbers and strings.
        axis: The batch axis: an int, `list` for a list with an item for each row, None for a part
            that all rows share, or a nest of these.
        is_leaf: A predicate; subtrees for which it is true are treated as leaves.
        registry: Which classes are containers; by default, the global rules.

    Returns:
        A list of nests whose leaves lack the batch axis. They are views where possible.

    Raises:
        StructureError: If the parts differ in their number of rows, or one that should have the
            batch axis lacks it.
        TypeError: If `axis` is invalid.
    """
    inputs = walked(_UNSTACK, (batch,), axis, is_leaf, registry)
    groups, size = _counted_rows(inputs, keeps_lists=False)
    return _pieces(inputs, groups, size, None)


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
    """Index every leaf of a batch along its batch axis.

    >>> batch = {"x": np.array([5, 8, 2]), "name": ["a", "b", "c"], "task": "qa"}
    >>> nest.take(batch, [2, 0])
    {'x': array([2, 5]), 'name': ['c', 'a'], 'task': 'qa'}

    Args:
        batch: A nest of arrays or lists. Its Nones, Python numbers and strings are passed on.
        indices: An int, which removes the batch axis; a slice; a 1-d boolean mask; or a list or
            array of integers, whose shape replaces the batch axis.
        axis: The batch axis: an int, `list` for a list with an item for each row, None for a part
            that all rows share, or a nest of these.
        is_leaf: A predicate; subtrees for which it is true are treated as leaves.
        registry: Which classes are containers; by default, the global rules.

    Returns:
        A nest like `batch`, with the selected rows.

    Raises:
        StructureError: If the parts differ in their number of rows, or one that should have the
            batch axis lacks it.
        IndexError: If an index is out of range, or a mask has the wrong length.
        TypeError: If `indices` is anything else, such as a tuple, or `axis` is invalid.
        ValueError: If `indices` is a list with uneven rows.
    """
    inputs = walked(_TAKE, (batch,), axis, is_leaf, registry)
    groups, size = read_rows(inputs, True)
    leaves, key = inputs.leaves, None if groups else read_key(indices)
    for group in groups:
        taken = group.is_exact and group.slicer.take_checked(group.values, indices, group.axis)
        if not taken:
            if key is None:
                key = within(read_key(indices), size, group.axis)
            taken = _taken(inputs, group, key, indices)
        if len(taken) == len(leaves):
            return inputs.plan.pack(taken)
        for number, rows in zip(group.numbers, taken):  # noqa: B905 (it is slower)
            leaves[number] = rows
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
    """Split a batch into minibatches.

    >>> nest.split({"x": np.array([5, 8, 2]), "name": ["a", "b", "c"]}, 2)
    [{'x': array([5, 8]), 'name': ['a', 'b']}, {'x': array([2]), 'name': ['c']}]

    Args:
        batch: A nest of arrays or lists. Every piece gets its Nones, Python numbers and strings.
        size: The number of rows in each minibatch, of which the last may have fewer. Or a sequence
            of sizes that add up to the batch size.
        axis: The batch axis: an int, `list` for a list with an item for each row, None for a part
            that all rows share, or a nest of these.
        is_leaf: A predicate; subtrees for which it is true are treated as leaves.
        registry: Which classes are containers; by default, the global rules.

    Returns:
        A list of nests like `batch`. Their leaves are views where possible.

    Raises:
        StructureError: If the parts differ in their number of rows, one that should have the batch
            axis lacks it, or the sizes do not add up.
        ValueError: If `size` or `axis` is invalid.
    """
    wanted = size if type(size) is int and size > 0 else _read_size(size)
    inputs = walked(_SPLIT, (batch,), axis, is_leaf, registry)
    groups, total = _counted_rows(inputs, keeps_lists=True)
    if isinstance(wanted, int):
        sizes = [wanted] * (total // wanted) + [total % wanted] * (total % wanted > 0)
    elif sum(sizes := wanted) != total:
        detail = f"the sizes add up to {sum(sizes):,}, but the batch has {total:,} rows"
        raise error_at((), _SPLIT.summary, detail)
    return _pieces(inputs, groups, len(sizes), Pieces(sizes))


@exported
def batch_size(
    batch: object, axis: object = 0, *, is_leaf: IsLeaf = None, registry: Registry | None = None
) -> int:
    """Return the number of rows in a batch, and check that all its parts agree on it.

    >>> batch = {"x": np.zeros(3), "state": np.zeros((1, 3)), "task": "qa"}
    >>> nest.batch_size(batch, axis={"state": 1})
    3

    Args:
        batch: A nest of arrays or lists. Its Nones, Python numbers and strings are ignored.
        axis: The batch axis: an int, `list` for a list with an item for each row, None for a part
            that all rows share, or a nest of these.
        is_leaf: A predicate; subtrees for which it is true are treated as leaves.
        registry: Which classes are containers; by default, the global rules.

    Returns:
        The length of the batch axis.

    Raises:
        StructureError: If the parts differ in their number of rows, one that should have the batch
            axis lacks it, or the length is symbolic.
        TypeError: If `axis` is invalid.
    """
    inputs = walked(_COUNT, (batch,), axis, is_leaf, registry)
    groups, size = _counted_rows(inputs, keeps_lists=True)
    traced = (group.values[0].shape[group.axis] for group in groups if group.is_jit)
    return next(traced, size)


def _read_size(size: Any) -> int | list[int]:
    if (
        isinstance(size, Iterable)
        and getattr(size, "ndim", None) != 0
        and not isinstance(size, str)
    ):
        return [at_least(0, each, "each size") for each in size]
    return at_least(1, size, "size")


def _counted_rows(inputs: Inputs, keeps_lists: bool) -> tuple[list[Group], int]:
    """Like `read_rows`, but raise for a batch whose size is unknown."""
    groups, size = read_rows(inputs, keeps_lists)
    if size is not None:
        return groups, size
    detail = "the batch has no tensor with rows, so its size is unknown"
    if groups:
        detail = f"the size of axis {groups[0].axis} is not known, since the shape is dynamic"
    raise error_at((), inputs.operation.summary, detail)


def _taken(inputs: Inputs, group: Group, key: Key, indices: object) -> list[Any]:
    """Return the rows of a group at `key`, which is `indices` brought into range."""
    slicer, values, axis = group.slicer, group.values, group.axis
    if group.is_jit and getattr(given := read_key(indices), "dtype", None) == "bool":
        values = list(map(with_fixed_shape, values))
    elif group.is_jit:  # In the graph, -1 must be the last row of any batch.
        key = given
    is_basic = isinstance(key, (int, slice))
    is_bulk = group.is_exact and not is_basic and type(key) is not Unknown
    if is_bulk and (taken := attempt(slicer.take_each, values, key, axis)):
        return taken  # type: ignore[no-any-return]
    take, taken = slicer.select if is_basic else slicer.take, []
    try:
        key = positions_for(slicer, key)
        for value in values:
            taken.append(take(value, key, axis))
    except Exception as error:
        _fail(inputs, group.numbers[len(taken)], error)
    return taken


def _pieces(inputs: Inputs, groups: list[Group], count: int, pieces: Pieces | None) -> list[Any]:
    """Return `count` nests: the `pieces` of the batch, or with None its rows."""
    columns = inputs.leaves
    if len(groups[0].values) < len(columns):  # Some may be shared.
        columns = list(map(itertools.repeat, columns))
    for group in groups:
        slicer, axis = group.slicer, group.axis
        for number, value in zip(group.numbers, group.values):  # noqa: B905 (it is slower)
            try:
                parts = slicer.split(value, pieces, axis) if pieces else slicer.unstack(value, axis)
            except Exception as error:
                _fail(inputs, number, error)
            columns[number] = parts
    # islice stops before the end, at which an array would raise a slow IndexError.
    pack = inputs.plan.pack
    return [pack(row) for row in itertools.islice(zip(*columns), count)]  # noqa: B905


def _fail(inputs: Inputs, number: int, error: Exception) -> NoReturn:
    path = inputs.plan.paths()[number]
    inputs.fail(path, error, for_part(inputs, path, error))


def read_rows(inputs: Inputs, keeps_lists: bool) -> tuple[list[Group], int | None]:
    """Return the leaves that have rows, and their number if any knows it. The rest are shared.

    Without `keeps_lists`, a list that is a tensor gives arrays.
    """
    group = None
    if inputs.is_uniform and (leaves := inputs.leaves):  # They may all be one group.
        group = fast_paths.rows(leaves, range(len(leaves)), inputs.options[0].axis, keeps_lists)
    groups, size = ([group], group.size) if group else _in_groups(inputs, keeps_lists)
    if inputs.holders and size is not None:
        inputs.settle_attributes([size])
    return groups, size


def _in_groups(inputs: Inputs, keeps_lists: bool) -> tuple[list[Group], int | None]:
    alike, plain = _by_class_and_axis(inputs)
    groups: list[Group] = []
    faults: list[tuple[int, Exception]] = []
    for (_, axis), (numbers, values) in alike.items():
        if group := fast_paths.rows(values, numbers, axis, keeps_lists):
            groups.append(group)
            continue
        for number, leaf in zip(numbers, values, strict=True):
            try:
                groups.append(_rows_of(leaf, number, axis, inputs, keeps_lists))
            except Exception as error:
                faults.append((number, error))
    if faults:
        number, fault = min(faults, key=operator.itemgetter(0))
        fail_at_part(inputs, groups, inputs.plan.paths()[number], fault)
    if plain and (not groups or inputs.has_sequence):
        check_plain_values(inputs, groups, plain)
    size = None
    for group in groups:
        if size is None:
            size = group.size
        elif group.size != size and group.size is not None:
            fail_at_sizes(inputs, groups)
    return groups, size


_Alike: TypeAlias = dict[tuple[type, Any], tuple[list[int], list[Any]]]


def _by_class_and_axis(inputs: Inputs) -> tuple[_Alike, list[int]]:
    """Return the numbers and values of leaves that may have rows, and the numbers of plain ones."""
    alike: _Alike = {}
    plain, options = [], inputs.options
    for number, leaf in enumerate(inputs.leaves):
        if leaf is None or (axis := options[number].axis) is None:
            continue
        if found := alike.get(key := (type(leaf), axis)):
            found[0].append(number)
            found[1].append(leaf)
        elif axis is not list and is_plain_class(key[0]):
            plain.append(number)
        else:
            alike[key] = [number], [leaf]
    return alike, plain


def _rows_of(leaf: Any, number: int, axis: Any, inputs: Inputs, keeps_lists: bool) -> Group:
    """Return the group of one leaf alone."""
    is_list = type(leaf) in LISTS_AND_TUPLES
    if axis is list:
        require_items(leaf, inputs.operation.name(0))
        axis, keeps_lists = 0, True
    if is_list and axis == 0 and keeps_lists:  # Its rows may be uneven.
        return Group(ITEMS, [leaf], [number], 0, len(leaf))
    if group := fast_paths.rows([leaf], [number], axis, keeps_lists):
        return group
    if is_list and axis == 0 and not is_object(leaf, inputs) and is_uneven(leaf):
        rows = leaf if any(map(is_uneven, leaf)) else read_column(leaf, inputs).values
        return Group(ITEMS, [rows], [number], 0, len(leaf))
    if found := recognise(type(leaf)):  # `read_column` would read all of an array of objects.
        column = Column([leaf], [found[0].describe(leaf, found[1])], inputs.operation.name)
    if not found or column.variety not in BATCHERS:
        column = read_column([with_objects_as_rows(leaf, inputs, 0)], inputs)
    axis, sizes = column.axis(axis), column.specs[0].sizes
    size = None if sizes is None else sizes[axis]
    if is_list and keeps_lists:
        return Group(ITEMS, [leaf], [number], axis, size)
    if column.variety != Variety.DENSE:
        return Group(BATCHERS[column.variety], column.values, [number], axis, size)
    is_jit = column.adapter is PYTORCH and tracer() == "jit"
    return Group(column.adapter, column.values, [number], axis, size, is_jit=is_jit)
