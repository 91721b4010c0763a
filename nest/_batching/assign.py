"""Replacing some of a batch's rows."""

from __future__ import annotations

from typing import Any, TypeAlias, overload

from nest._base.errors import StructureError, error_at
from nest._base.exporting import exported
from nest._batching import Stable, T
from nest._batching.column import is_scalar, object_vector
from nest._batching.containers import Operation
from nest._batching.cut import read_rows
from nest._batching.dense import Gathering, with_fixed_shape
from nest._batching.fast_paths import Group
from nest._batching.in_place import Write, write_in_place
from nest._batching.indices import (
    Key,
    Mask,
    Unknown,
    known_positions,
    positions_for,
    read_key,
    shape_of,
    within,
)
from nest._batching.join import UnequalError, common_value, is_derived_field
from nest._batching.lists import ITEMS, fitted_items
from nest._batching.new_rows import fitted, is_plain_number, is_same_shape, plainly_fitted
from nest._batching.reading import read_column
from nest._batching.remedies import walked
from nest._batching.walk import Inputs
from nest._shapes.shape import Sizes
from nest._tensors.adapters import NUMPY, adapter_of, recognise
from nest._tensors.python_values import LISTS_AND_TUPLES
from nest._tensors.spec import Variety
from nest._traversal import IsLeaf, Registry, untraced
from nest._traversal.kinds import MISSING, Node

_Number: TypeAlias = bool | int | float | complex
_NUMBERS = (bool, int, float, complex)


class _Putting(Operation):
    """`rows` may leave out any part here. If that has rows, its leaves will tell."""

    def align(self, first: Any, other: Node | None, a: Any, b: Any, index: int) -> Any:
        if b is None or b is MISSING:
            return [MISSING] * len(first.keys)
        if other is not None and first.family == other.family == "mapping":
            items = dict.fromkeys(first.keys, MISSING)
            items.update(zip(other.keys, other.children, strict=True))
            other = other._replace(keys=tuple(items), children=list(items.values()))
        return super().align(first, other, a, b, index)


_PUT = _Putting("put", ("the batch", "rows").__getitem__)
_WHERE = Operation("choose rows", "ab".__getitem__)
_WHERE_A, _WHERE_B = _WHERE.among([0]), _WHERE.among([1])


@exported
@untraced
def put(
    batch: T,
    indices: object,
    rows: object,
    axis: object = 0,
    *,
    copy: bool = False,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> T:
    """Write `rows` into a batch at `indices`, as `leaf[indices] = new` would for every leaf.

    >>> buffer = {"x": np.zeros(3), "name": ["", "", ""], "task": "qa"}
    >>> nest.put(buffer, [2, 0], {"x": [0.5, 1], "name": ["c", "a"]})
    {'x': array([1. , 0. , 0.5]), 'name': ['a', '', 'c'], 'task': 'qa'}

    Everything is checked first, so a call that raises has written nothing.

    Args:
        batch: The nest to write to. Its parts without a batch axis stay as they are.
        indices: An int, a slice, a 1-d boolean mask, or a list or array of integers. If an index is
            repeated, the last of its rows is written.
        rows: A nest with the shapes that `take(batch, indices, axis)` would return. It may leave
            out the parts without a batch axis.
        axis: The batch axis: an int, `list` for a list with an item for each row, None for a part
            that all rows share, or a nest of these.
        copy: Whether to return a new batch instead of writing in place, as JAX and TensorFlow need.
        is_leaf: A predicate; subtrees for which it is true are treated as leaves.
        registry: Which classes are containers; by default, the global rules.

    Returns:
        `batch` itself, or with `copy` the new batch.

    Raises:
        StructureError: If `rows` has other keys or shapes, a value does not fit the batch's dtype,
            or the batch cannot be written in place.
        IndexError: If an index is out of range, or a mask has the wrong length.
        TypeError: If `indices` is anything else, such as a tuple, or `axis` is invalid.
        ValueError: If `indices` is a list with uneven rows.
    """
    inputs, given = _walked(_PUT, (batch, rows), axis, is_leaf, registry)
    groups, size = _groups(inputs, given)
    key = read_key(indices)
    if groups:
        key = within(key, size, groups[0].axis)
    lead = shape_of(key, size) if groups and type(key) is not int else ()
    writes = [_planned(inputs, group, key, lead, given, copy) for group in groups]
    if not copy:
        write_in_place(inputs, writes)
        return batch
    leaves = inputs.leaves
    for group, own_key, new in writes:
        results = group.slicer.updated(group.values, own_key, new, group.axis)
        for number, result in zip(group.numbers, results):  # noqa: B905 (it is slower)
            leaves[number] = result
    return inputs.plan.pack(leaves)  # type: ignore[no-any-return]


@overload
def where(
    mask: object,
    a: Stable,
    b: object,
    axis: object = 0,
    *,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> Stable: ...
@overload
def where(
    mask: object,
    a: _Number,
    b: Stable,
    axis: object = 0,
    *,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> Stable: ...
@overload
def where(
    mask: object,
    a: T,
    b: object,
    axis: object = 0,
    *,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> Any: ...
@exported
def where(
    mask: object,
    a: object,
    b: object,
    axis: object = 0,
    *,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> Any:
    """Choose each row from batch `a` where `mask` is true, and from `b` where it is false.

    >>> nest.where([True, False], 0, {"h": np.ones((2, 2)), "task": "qa"})
    {'h': array([[0., 0.],
           [1., 1.]]), 'task': 'qa'}

    Args:
        mask: A 1-d array or list with a boolean for each row. It may be traced.
        a: A batch, or a Python number that stands for every leaf and takes the dtypes of `b`.
        b: A batch with the same shapes and shared parts as `a`, or a Python number.
        axis: The batch axis: an int, `list` for a list with an item for each row, None for a part
            that all rows share, or a nest of these.
        is_leaf: A predicate; subtrees for which it is true are treated as leaves.
        registry: Which classes are containers; by default, the global rules.

    Returns:
        A new batch, with the containers of `a`, or of `b` if `a` is a number.

    Raises:
        StructureError: If the batches differ in their keys, shapes or shared parts, the mask has
            the wrong length, or the number does not fit a dtype.
        TypeError: If `mask` is not a vector of booleans, or `axis` is invalid.
        ValueError: If `mask` is a list with uneven rows.
    """
    rows = Mask(mask)
    is_swapped = type(a) in _NUMBERS
    number: Any = a if is_swapped else b if type(b) in _NUMBERS else None
    operation = _WHERE if number is None else _WHERE_B if is_swapped else _WHERE_A
    nests = (a, b) if number is None else (b if is_swapped else a,)
    try:
        inputs, others = _walked(operation, nests, axis, is_leaf, registry)
        groups, size = _groups(inputs, others)
    except StructureError:
        if not any(recognise(type(side)) and is_scalar(side) for side in nests):
            raise
        remedy = "for one value everywhere, pass a Python number, and keep it static under jit"
        raise TypeError(f"a and b are batches, but one is an array of rank 0; {remedy}.") from None
    if rows.size != size and groups and (rows.size is not None or size == 1):
        sizes = ["unknown" if each is None else f"{each:,}" for each in (rows.size, size)]
        detail = f"the mask's length is {sizes[0]}, but the number of rows is {sizes[1]}"
        raise error_at((), _WHERE.summary, detail)
    leaves = inputs.leaves
    for group in groups:
        adapter = group.slicer if group.is_exact and group.slicer is not ITEMS else None
        for position, at in enumerate(group.numbers):
            leaf, other = group.values[position], others[at] if number is None else number
            try:
                if number is None and adapter and adapter.is_like(other, leaf):
                    side = other if other.shape == leaf.shape else None
                elif number is not None and adapter and is_plain_number(number, leaf):
                    side = adapter.scalar(number, leaf)
                else:
                    side = None
                if adapter is None or side is None:
                    leaves[at] = _chosen(inputs, group, at, rows, leaf, other, is_swapped)
                    continue
                x, y = (side, leaf) if is_swapped else (leaf, side)
                inner = leaf.ndim - group.axis - 1
                leaves[at] = adapter.where(rows.beside(adapter, leaf), x, y, inner)
            except Exception as error:
                inputs.fail_at_leaf(at, error)
    return inputs.plan.pack(leaves)


def _walked(
    operation: Operation,
    nests: tuple[object, ...],
    axis: object,
    is_leaf: IsLeaf,
    registry: Registry | None,
) -> tuple[Inputs, list[Any]]:
    """Return inputs with only the first nest's leaves, and what a second one has at each."""
    inputs = walked(operation, nests, axis, is_leaf, registry)
    if len(nests) == 1:
        return inputs, []
    leaves = inputs.leaves
    inputs.leaves = leaves[::2]
    return inputs, leaves[1::2]


def _groups(inputs: Inputs, others: list[Any]) -> tuple[list[Group], int | None]:
    """Return the leaves that have rows, and their number. The rest must equal their `others`."""
    groups, size = read_rows(inputs, True)
    count = 0
    for group in groups:
        count += len(group.numbers)
        if isinstance(group.slicer, Gathering):
            fault = "a sparse or ragged tensor cannot be assigned to; use take and concatenate"
            inputs.fail_at_leaf(group.numbers[0], TypeError(fault))
    if count < len(others):
        with_rows = {number for group in groups for number in group.numbers}
        for number, (leaf, other) in enumerate(zip(inputs.leaves, others, strict=True)):
            if other is not leaf and number not in with_rows:
                _check_rowless(inputs, number, leaf, other)
    return groups, size


def _check_rowless(inputs: Inputs, number: int, leaf: Any, other: Any) -> None:
    is_put = inputs.operation is _PUT
    try:
        if not is_put or (other is not MISSING and other is not None):
            common_value([leaf, other], inputs)
    except (TypeError, UnequalError) as error:
        path = inputs.plan.paths()[number]
        if not is_derived_field(inputs, path):
            remedy = "; give the batch rows there, or leave it out of rows"
            inputs.fail(path, error, remedy * is_put)


def _planned(
    inputs: Inputs, group: Group, key: Key, lead: Sizes, given: list[Any], copy: bool
) -> Write:
    """Return a group's new rows in the form that its leaves take. `lead` is the key's shape."""
    writer, axis, is_exact, new = group.slicer, group.axis, group.is_exact, []
    if group.is_jit:
        group.values = list(map(with_fixed_shape, group.values))
    for number, leaf in zip(group.numbers, group.values):  # noqa: B905 (it is slower)
        rows = given[number]
        try:
            if rows is MISSING:
                raise TypeError("rows lacks this part, which has rows")
            if writer is ITEMS:
                rows = fitted_items(rows, leaf, lead, inputs.options[number].axis, inputs, "rows")
            else:
                sizes = tuple(leaf.shape) if is_exact else _sizes(leaf)
                shape = sizes[:axis] + lead + sizes[axis + 1 :] if axis else lead + sizes[1:]
                if not is_exact or not writer.is_like(rows, leaf) or rows.shape != shape:
                    plain = plainly_fitted(rows, leaf, shape, writer) if is_exact else None
                    rows = fitted(rows, leaf, shape, "rows") if plain is None else plain
        except Exception as error:
            inputs.fail_at_leaf(number, error)
        new.append(rows)
    if type(key) is not int:
        try:
            key, new = _for_writer(writer, key, new, axis, copy)
        except Exception as error:
            inputs.fail_at_leaf(group.numbers[0], error)
    return group, key, new


def _for_writer(
    writer: Any, key: Key, rows: list[Any], axis: int, copy: bool
) -> tuple[Any, list[Any]]:
    """Return a key other than an int, and the rows at it, as an adapter or `ITEMS` takes them."""
    if type(key) is Unknown:
        return positions_for(writer, key), rows
    if writer is ITEMS:
        return known_positions(key if type(key) is slice else key.ravel()).tolist(), rows
    if type(key) is slice:
        takes_slice = writer is NUMPY or (key.step > 0 and not copy)
        return key if takes_slice else known_positions(key), rows
    numpy, flat = NUMPY.xp, key.flatten()  # A copy, since the key may be a leaf of the batch.
    if writer is NUMPY or len(set(flat.tolist())) == len(flat):
        return flat.reshape(key.shape) if key.ndim > 1 else flat, rows
    # Of rows with one index, a framework may write any, and for each leaf another.
    kept = len(flat) - 1 - numpy.unique(flat[::-1], return_index=True)[1]
    last = []
    for each in rows:
        adapter, shape = adapter_of(each), tuple(each.shape)
        if key.ndim > 1:
            each = adapter.reshape(each, (*shape[:axis], len(flat), *shape[axis + key.ndim :]))
        last.append(adapter.take(each, kept, axis))
    return flat[kept], last


def _sizes(array: Any) -> Sizes:
    if (sizes := adapter_of(array).describe(array, Variety.DENSE).sizes) is None:
        raise ValueError("its rank is unknown")
    return sizes


def _chosen(
    inputs: Inputs, group: Group, number: int, mask: Mask, leaf: Any, other: Any, is_swapped: bool
) -> Any:
    """The slow path of `where`, for the numbered leaf. If it is b's, `is_swapped` holds."""
    has_number, options = len(inputs.nests) == 1, inputs.options[number]
    if has_number and options.is_added:
        raise TypeError("a number cannot stand for non-tensor data")
    are_lists = group.slicer is ITEMS and not group.axis and type(other) in LISTS_AND_TUPLES
    if are_lists or options.axis is list:
        others = [other] * len(leaf) if has_number else other
        axis = list if options.axis is list else 0
        items = fitted_items(others, leaf, (len(leaf),), axis, inputs, "b")
        rows = zip(mask.beside(NUMPY, None).tolist(), leaf, items, strict=True)
        chosen = [own if flag != is_swapped else item for flag, own, item in rows]
        return type(leaf)(chosen) if type(leaf) in LISTS_AND_TUPLES else object_vector(chosen)
    column = read_column([leaf] if has_number else [leaf, other], inputs)
    column.require(lambda a, b: is_same_shape(a.sizes, b.sizes))
    adapter, sides = column.adapter, column.values
    flags, inner = mask.beside(adapter, sides[0]), len(_sizes(sides[0])) - group.axis - 1
    if has_number:
        scalar = fitted(other, sides[0], (), "a" if is_swapped else "b")
        sides.insert(0 if is_swapped else 1, scalar)
    return adapter.where(flags, sides[0], sides[1], inner)
