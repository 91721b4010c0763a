"""The fast paths: look at the first value, check cheaply that the rest are like it, call once.

Each gives exactly what the slow path would, or else returns None. The caller then takes the slow
path, which explains what is wrong. The one call is the C engine's `join_column` for NumPy's and
Python's values, and otherwise the framework's.
"""

from __future__ import annotations

import dataclasses
import functools
import itertools
from collections.abc import Sequence
from typing import Any

from nest._batching.dense import are_unpadded, join_padded
from nest._batching.lists import ITEMS
from nest._batching.options import Options
from nest._batching.padding_values import padding_for
from nest._dtypes.dtype import STANDARD, as_dtype
from nest._tensors.adapters import NUMPY, adapter_of, recognise
from nest._tensors.adapters.adapter import Adapter, Pieces, Shape, attempt
from nest._tensors.casting import can_hold
from nest._tensors.python_values import (
    LISTS,
    chained,
    innermost_types,
    read_python_tensor,
    text_vector,
)
from nest._traversal import all_are, join_column

_PYTHON = (list, float, int, bool)
_NUMPYS_DTYPES = NUMPY.python_dtypes()
# From here, wrapping each NumPy array in a tensor costs less than copying their batch once more.
_LARGE_BYTES = 1 << 14


def _copied(
    values: list[Any], target: Adapter | None, padding: Options | None = None, chains: bool = False
) -> Any:
    """Join NumPy's or Python's values along the first axis; with `padding`, by those options."""
    first, classes, dtypes = values[0], NUMPY.plain_classes, _NUMPYS_DTYPES
    if type(first) in classes:
        if target is not None and target.wraps_numpy and first.nbytes >= _LARGE_BYTES:
            return None
    elif first is not None and type(first) not in _PYTHON:
        return None
    elif target is not None:
        dtypes = target.python_dtypes()
    allocate = NUMPY.xp.empty
    if padding is None:
        return join_column(values, classes, dtypes, allocate, None, chains, False, False)
    padded = functools.partial(_all_padding, padding)
    if padding.padded_shapes is not None or padding.multiple_of:
        allocate = padded
    elif padding.padding_values is None:
        padded = NUMPY.xp.zeros
    is_left, may_lack = padding.side == "left", padding.allow_missing
    return join_column(values, classes, dtypes, allocate, padded, chains, is_left, may_lack)


def _all_padding(options: Options, shape: Shape, dtype: Any) -> Any:
    if (inner := attempt(options.applied_to, shape[1:])) is None:
        return None
    batch = NUMPY.xp.empty((shape[0], *inner), dtype)
    if type(value := attempt(padding_for, batch, options.padding_values)) not in _PYTHON:
        return None
    batch.fill(value)
    return batch


def _as_array(items: list[Any], target: Adapter | None = None) -> Any:
    """Return Python's real numbers, or even lists of them, in the dtype that `target` prefers."""
    if not items or type(items[0]) not in _PYTHON:
        return None
    if (array := _copied(items, target)) is not None:
        return array
    if not (types := innermost_types(items, LISTS)) or not types <= {bool, int, float}:
        return None
    name = (target or NUMPY).python_dtypes()[2 if float in types else int in types]
    if name is None or (tensor := attempt(read_python_tensor, items)) is None:
        return None
    # NumPy itself raises for an integer beyond int64.
    fits = name == "int64" or not tensor.misfits(STANDARD[name], exactly=True)
    return attempt(tensor.to_numpy, STANDARD[name]) if fits else None


def stack(values: list[Any], options: Options, target: Adapter | None) -> Any:
    cls, axis = type(values[0]), options.axis
    if cls in _PYTHON:
        return _with_rows_along(_as_array(values, target), axis)
    if not axis and (batch := _copied(values, target)) is not None:
        return batch
    if cls is str and not axis and all_are(values, str):
        is_listed = target is not None and not target.has_text and not options.allow_missing
        return values if is_listed else text_vector(values)
    if (found := recognise(cls)) is None:
        return None
    adapter, values = _for_target(target, found[0], values) if target else (found[0], values)
    return adapter and adapter.stack_alike(values, axis)


def concatenate(values: list[Any], options: Options, _: Adapter | None) -> Any:
    cls, axis = type(values[0]), options.axis
    if not axis and (batch := _copied(values, None, None, True)) is not None:
        return batch
    if cls is list:
        return None if axis or not all_are(values, list) else _as_array(chained(values))
    if found := recognise(cls):
        batch = found[0].concatenate_alike(values, axis)
        if batch is not None or getattr(values[0], "ndim", None) != 0:
            return batch
    elif not all_are(values, float, int):
        return None
    return None if axis else stack(values, options, None)


def pad_and_concatenate(values: list[Any], options: Options, _: Adapter | None) -> Any:
    if not (axis := options.axis) and (batch := _copied(values, None, options, True)) is not None:
        return batch
    if (found := recognise(type(values[0]))) is None or getattr(values[0], "ndim", None) == 0:
        return concatenate(values, options, None)
    return _padded(found[0], values, options, axis) if axis >= 0 else None


def pad_and_stack(values: list[Any], options: Options, target: Adapter | None) -> Any:
    if (batch := _copied(values, target, options)) is not None:
        return _with_rows_along(batch, options.axis)
    if type(values[0]) is list:
        items = _as_array(chained(values), target) if all_are(values, list) else None
        if items is None:
            return None
        values = list(NUMPY.split(items, Pieces(list(map(len, values))), 0))
    if (found := recognise(type(values[0]))) is None or getattr(values[0], "ndim", None) == 0:
        return stack(values, options, target) if options.padded_shapes is None else None
    adapter, values = _for_target(target, found[0], values) if target else (found[0], values)
    return _with_rows_along(adapter and _padded(adapter, values, options, None), options.axis)


def _padded(adapter: Adapter, arrays: list[Any], options: Options, axis: int | None) -> Any:
    if not (shapes := attempt(adapter.shapes, arrays)):
        return None
    has_own_shape = options.padded_shapes is options.multiple_of is None
    if axis is None and has_own_shape and are_unpadded(shapes, shapes[0]):
        return adapter.stack_alike(arrays, 0)
    shape = attempt(options.shape_for, shapes) if adapter.are_alike(arrays) else None
    if not shape or (axis or 0) >= len(shape):
        return None
    return attempt(join_padded, adapter, arrays, shapes, shape, options, axis)


def _with_rows_along(batch: Any, axis: int) -> Any:
    if not axis or batch is None:
        return batch
    rank = len(batch.shape)
    return adapter_of(batch).with_rows_along(batch, axis) if -rank <= axis < rank else None


def _for_target(
    target: Adapter, adapter: Adapter, values: list[Any]
) -> tuple[Adapter | None, list[Any]]:
    """Return the framework in which to join `values` for `target`, and them in it."""
    if adapter is not NUMPY:
        return target if adapter is target else None, values
    is_large = target.wraps_numpy and values[0].nbytes >= _LARGE_BYTES
    if is_large and NUMPY.are_alike(values) and can_hold(target, values[0]):
        return target, [target.from_numpy(value, None) for value in values]
    return NUMPY, values


@dataclasses.dataclass(slots=True)
class Group:
    """Leaves of a batch that have their rows along one axis, and are sliced alike."""

    slicer: Any  # their adapter; or `ITEMS` or a `Gathering`, which have the same methods
    values: list[Any]
    numbers: Sequence[int]  # among the batch's leaves
    axis: int
    size: int | None
    is_exact: bool = False  # whether `rows` found them, so that the slicer's fast methods apply
    is_jit: bool = False  # whether `torch.jit.trace` is tracing their sizes


def rows(leaves: list[Any], numbers: Sequence[int], axis: Any, keeps_lists: bool) -> Group | None:
    """Return leaves as one group, if they are alike and have one size along an int or `list`."""
    first = leaves[0]
    if type(first) is list and (axis is list or not axis):
        if len(leaves) > 1 and (not all_are(leaves, list) or len(set(map(len, leaves))) > 1):
            return None
        if keeps_lists or axis is list:
            return Group(ITEMS, leaves, numbers, 0, len(first), True)
        leaves = list(map(_as_array, leaves))
        first = leaves[0]
    found = recognise(type(first))
    if axis is list or axis < 0 or found is None or not found[0].are_exact_dense(leaves):
        return None
    try:
        if type(size := first.shape[axis]) is not int:
            return None
        for leaf in leaves:
            if leaf is not first and leaf.shape[axis] != size:
                return None
    except IndexError:
        return None
    return Group(found[0], leaves, numbers, axis, size, True)


def ravel(leaves: list[Any]) -> tuple[Any, tuple[Any, ...]] | None:
    """Return the vector, and each leaf's dtype and shape or None."""
    arrays = [leaf for leaf in leaves if leaf is not None]
    if not arrays:
        return None
    if all_are(arrays, list):
        arrays = list(map(_as_array, arrays))
    adapter = adapter_of(arrays[0])
    if not adapter.are_exact_dense(arrays) or not adapter.have_one_dtype(arrays):
        return None
    if as_dtype(arrays[0].dtype).size is None or (vector := attempt(adapter.ravel, arrays)) is None:
        return None
    parts = zip(itertools.repeat(as_dtype(vector.dtype)), map(tuple, adapter.shapes(arrays)))
    if len(arrays) == len(leaves):
        return vector, tuple(parts)
    return vector, tuple(None if leaf is None else next(parts) for leaf in leaves)
