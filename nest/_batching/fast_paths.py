"""The fast paths: look at the first value, check cheaply that the rest are like it, call once.

Each gives exactly what the slow path would, or else returns None. The caller then takes the slow
path, which explains what is wrong. The one call is the C engine's `join_column` for NumPy's and
Python's values, and otherwise the framework's.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable, Sequence
from typing import Any

from nest._base.classes import cached_by_class
from nest._batching.dense import LISTS, Cutter, ExactDense, Group, are_unpadded
from nest._batching.options import Options
from nest._batching.padding_values import padding_for
from nest._batching.reading import BATCHERS
from nest._dtypes.dtype import as_dtype
from nest._dtypes.fitting import LARGE_FLOAT
from nest._tensors.adapters import NUMPY, adapter_of, recognise
from nest._tensors.adapters.adapter import Adapter, Padding, Shape, attempt
from nest._tensors.casting import can_hold
from nest._tensors.python_values import chained, even_items, packed, text_vector
from nest._tensors.spec import Variety
from nest._traversal import all_are, join_column

_DENSE = Variety.DENSE  # An enum's members are slow to look up.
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


def stack(values: list[Any], options: Options, target: Adapter | None) -> Any:
    cls, axis = type(values[0]), options.axis
    if not axis and (batch := _copied(values, target)) is not None:
        return batch
    if cls is str and not axis and all_are(values, str):
        is_listed = target is not None and not target.has_text and not options.allow_missing
        return values if is_listed else text_vector(values)
    found = None if cls in _PYTHON else recognise(cls)
    if found is None:
        return None if axis else _numbers_for(values, target)
    if found[1] is not _DENSE:
        return None
    if target is None:
        return found[0].stack_alike(values, axis)
    adapter, values = _for_target(target, found[0], values)
    return adapter and adapter.stack_alike(values, axis)


def concatenate(values: list[Any], options: Options, _: Adapter | None) -> Any:
    cls, axis = type(values[0]), options.axis
    if not axis and (batch := _copied(values, None, None, True)) is not None:
        return batch
    if cls is list:
        return None if axis or not all_are(values, list) else packed(chained(values), NUMPY.xp)
    if found := recognise(cls):
        if found[1] is not _DENSE:
            return None
        batch = found[0].concatenate_alike(values, axis)
        if batch is not None or getattr(values[0], "ndim", None) != 0:
            return batch
    elif not all_are(values, float, int):
        return None
    return None if axis else stack(values, options, None)


def pad_and_concatenate(values: list[Any], options: Options, _: Adapter | None) -> Any:
    cls, axis = type(values[0]), options.axis
    if not axis and (batch := _copied(values, None, options, True)) is not None:
        return batch
    found = recognise(cls)
    if found is None or found[1] is not _DENSE or getattr(values[0], "ndim", None) == 0:
        return concatenate(values, options, None)
    adapter = found[0]
    shapes = attempt(adapter.shapes, values) if adapter.are_alike(values) else None
    if not shapes or not 0 <= axis < len(longest := attempt(options.shape_for, shapes) or ()):
        return None
    if are_unpadded(shapes, longest, axis):
        return attempt(adapter.concatenate, values, axis)
    padding = _padding(values[0], longest, options, options.left_axis(axis))
    return padding and attempt(adapter.pad_and_concatenate, values, shapes, padding, axis)


def pad_and_stack(values: list[Any], options: Options, target: Adapter | None) -> Any:
    first, axis = values[0], options.axis
    if (batch := _copied(values, target, options)) is not None:
        pass
    elif type(first) is list:
        batch = _pad_lists(values, options, target)
    elif type(first) in _PYTHON and options.padded_shapes is None:
        return None if axis else _numbers_for(values, target)
    elif (found := recognise(type(first))) is None or getattr(first, "ndim", None) == 0:
        return stack(values, options, target) if options.padded_shapes is None else None
    elif found[1] is not _DENSE:
        return None
    else:
        adapter, values = _for_target(target, found[0], values) if target else (found[0], values)
        batch = adapter and _pad_arrays(adapter, values, options)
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


def _numbers_for(items: list[Any], target: Adapter | None) -> Any:
    """Return `items` as a NumPy array, of the dtype that `target` gives them."""
    array = packed(items, NUMPY.xp)
    if target is None or array is None:
        return array
    own = as_dtype(array.dtype)
    if (dtype := target.default_dtype(own)) is own:
        return array
    sizes = abs(array[array != 0])
    if dtype.name == "int32":
        fits = (sizes < 2**31).all() and (sizes > 0).all()  # The least int64 has no magnitude.
    else:
        fits = dtype.name == "float32" and not ((sizes < 2.0**-126) | (sizes > LARGE_FLOAT)).any()
    return array.astype(dtype.name) if fits else None


def _pad_lists(rows: list[Any], options: Options, target: Adapter | None) -> Any:
    if not all_are(rows, list):
        return None
    items = _numbers_for(chained(rows), target)
    if items is None or items.dtype.kind not in "bif":
        return None
    lengths, inner = list(map(len, rows)), items.shape[1:]
    shape = attempt(options.applied_to, (max(lengths), *inner))
    if not shape or shape[1:] != inner:
        return None
    if len(items) == len(rows) * shape[0]:
        return items.reshape(len(rows), *shape)
    padding = _padding(items, shape, options, options.left_axis())
    return padding and NUMPY.pad_rows(items, lengths, padding)


def _pad_arrays(adapter: Adapter, arrays: list[Any], options: Options) -> Any:
    if not (shapes := attempt(adapter.shapes, arrays)):
        return None
    if options.padded_shapes is options.multiple_of is None and are_unpadded(shapes, shapes[0]):
        return adapter.stack_alike(arrays, 0)
    if not adapter.are_alike(arrays) or not (shape := attempt(options.shape_for, shapes)):
        return None
    if are_unpadded(shapes, shape):
        return adapter.stack_alike(arrays, 0)
    padding = _padding(arrays[0], shape, options, options.left_axis())
    return padding and attempt(adapter.pad_and_stack, arrays, shapes, padding)


def _padding(like: Any, shape: Shape, options: Options, left_axis: int | None) -> Padding | None:
    value = attempt(padding_for, like, options.padding_values)
    return None if value is None else Padding(shape, value, left_axis)


def _as_array(rows: list[Any]) -> Any:
    array = _copied(rows, None) if rows and type(rows[0]) in _PYTHON else None
    return packed(rows, NUMPY.xp) if array is None else array


@cached_by_class
def _exact_cutter(cls: type) -> ExactDense | None:
    found = recognise(cls)
    return found and ExactDense(found[0])


def rows(leaves: list[Any], numbers: Sequence[int], axis: Any, keeps_lists: bool) -> Group | None:
    """Return leaves as one group, if they are alike and have one size along an int or `list`."""
    first = leaves[0]
    if type(first) is list and (axis is list or not axis):
        if len(leaves) > 1 and (not all_are(leaves, list) or len(set(map(len, leaves))) > 1):
            return None
        if keeps_lists or axis is list:
            return Group(LISTS, leaves, numbers, 0, len(first))
        leaves = list(map(_as_array, leaves))
        first = leaves[0]
    if axis is list or axis < 0 or (exact := _exact_cutter(type(first))) is None:
        return None
    cutter: Cutter = exact
    if not exact.adapter.are_exact_dense(leaves):
        if len(leaves) > 1 or not exact.adapter.is_exact_sparse(first):
            return None
        cutter = BATCHERS[Variety.SPARSE]
    try:
        if type(size := first.shape[axis]) is not int:
            return None
        for leaf in leaves:
            if leaf is not first and leaf.shape[axis] != size:
                return None
    except IndexError:
        return None
    return Group(cutter, leaves, numbers, axis, size)


def ravel(leaves: list[Any]) -> tuple[Any, tuple[Any, ...]] | None:
    """Return the vector, and each leaf's dtype and shape or None."""
    arrays = [leaf for leaf in leaves if leaf is not None]
    shapes: Iterable[Shape]
    if not arrays:
        return None
    if type(arrays[0]) is list and all_are(arrays, list):
        if None in (even := list(map(even_items, arrays))):
            return None
        shapes, rows = zip(*even, strict=True)
        vector = packed(chained(rows), NUMPY.xp, may_mix=False)
    else:
        adapter = adapter_of(arrays[0])
        if not adapter.are_exact_dense(arrays) or not adapter.have_one_dtype(arrays):
            return None
        if as_dtype(arrays[0].dtype).size is None:
            return None
        vector, shapes = attempt(adapter.ravel, arrays), map(tuple, adapter.shapes(arrays))
    if vector is None:
        return None
    parts = zip(itertools.repeat(as_dtype(vector.dtype)), shapes)
    if len(arrays) == len(leaves):
        return vector, tuple(parts)
    return vector, tuple(None if leaf is None else next(parts) for leaf in leaves)
