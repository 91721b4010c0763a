"""The fast paths: look at the first value, check cheaply that the rest are like it, call once.

Each gives exactly what the slow path would, or else returns None or raises. The caller then takes
the slow path, which alone explains errors.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from nest._batching.batchers.lists import picker
from nest._batching.conversion import can_hold, converted
from nest._batching.indices import read_key, within
from nest._batching.padding_options import Padding
from nest._batching.padding_values import padding_for
from nest._dtypes.dtype import as_dtype
from nest._tensors.adapters import NUMPY, adapter_of, recognise
from nest._tensors.adapters.adapter import Adapter, Filling, Shape, have_one_dtype
from nest._tensors.narrowing import first_misfit
from nest._tensors.python_values import all_are, chained, even_items, packed
from nest._tensors.spec import Variety
from nest._tensors.text import text_vector

_T = TypeVar("_T")

_DENSE = Variety.DENSE  # An enum's members are slow to look up.
_PYTHON = (list, float, int, bool)
# From here, wrapping each NumPy array in a tensor costs less than copying their batch once more.
_LARGE_BYTES = 1 << 14


def attempt(shortcut: Callable[..., _T], *arguments: Any) -> _T | None:
    try:
        return shortcut(*arguments)
    except Exception:
        return None


def stack(values: list[Any], axis: int, target: Adapter | None) -> Any:
    cls = type(values[0])
    found = None if cls in _PYTHON else recognise(cls)
    if found is None:
        batch = None if axis else _python_array(values, target)
    elif found[1] is not _DENSE:
        return None
    elif target is None:
        return found[0].stack_alike(values, axis)
    else:
        adapter, values = _towards(target, found[0], values)
        batch = adapter and adapter.stack_alike(values, axis)
    return batch if target is None or batch is None else converted(batch, target)


def concatenate(values: list[Any], axis: int, _: Adapter | None) -> Any:
    if found := recognise(type(values[0])):
        return found[0].concatenate_alike(values, axis) if found[1] is _DENSE else None
    return None if axis or not all_are(values, list) else packed(chained(values), NUMPY.xp)


def pad_and_concatenate(values: list[Any], axis: int, padding: Padding) -> Any:
    found = recognise(type(values[0]))
    if found is None or found[1] is not _DENSE or not found[0].are_alike(values):
        return None
    adapter, shapes = found[0], found[0].shapes(values)
    longest = padding.shape_for(set(shapes))
    if longest is None or not 0 <= axis < len(longest):
        return None
    if len(longest) > 1:
        filling = Filling(longest, padding_for(values[0], padding.value))
        return adapter.pad_and_concatenate(values, shapes, filling, axis)
    return adapter.concatenate(values, axis)


def pad_and_stack(values: list[Any], padding: Padding, target: Adapter | None) -> Any:
    first = values[0]
    if type(first) is list:
        batch = _pad_lists(values, padding, target)
    elif (found := recognise(type(first))) is None or not first.ndim:
        return None if padding.shape else stack(values, 0, target)
    elif found[1] is not _DENSE:
        return None
    else:
        adapter, values = (
            (found[0], values) if target is None else _towards(target, found[0], values)
        )
        batch = adapter and _pad_arrays(adapter, values, padding)
    return batch if target is None or batch is None else converted(batch, target)


def _towards(
    target: Adapter, adapter: Adapter, values: list[Any]
) -> tuple[Adapter | None, list[Any]]:
    """Return the framework in which to join `values` for `target`, and them in it."""
    if adapter is not NUMPY:
        return target if adapter is target else None, values
    is_large = target.wraps_numpy and values[0].nbytes >= _LARGE_BYTES
    if is_large and NUMPY.are_alike(values) and can_hold(target, values[0]):
        return target, [target.from_numpy(value, None) for value in values]
    return NUMPY, values


def _python_array(items: list[Any], target: Adapter | None) -> Any:
    """Return `items` as a NumPy array, of the dtype that `target` gives them."""
    if type(items[0]) is str:
        return text_vector(items) if all_are(items, str) else None
    array = packed(items, NUMPY.xp)
    if target is None:
        return array
    own = as_dtype(array.dtype)
    if (dtype := target.default_dtype(own)) is own:
        return array
    is_native = dtype.name in ("int32", "float32")
    return array.astype(dtype.name) if is_native and first_misfit(array, dtype) is None else None


def _pad_lists(rows: list[Any], padding: Padding, target: Adapter | None) -> Any:
    if not all_are(rows, list):
        return None
    items = _python_array(chained(rows), target)
    if items is None or items.dtype.kind not in "bif":
        return None
    lengths, inner = list(map(len, rows)), items.shape[1:]
    shape = padding.applied_to((max(lengths), *inner))
    if shape is None or shape[1:] != inner:
        return None
    filling = Filling(shape, padding_for(items, padding.value), bool(padding.is_left))
    return NUMPY.pad_rows(items, lengths, filling)


def _pad_arrays(adapter: Adapter, arrays: list[Any], padding: Padding) -> Any:
    if not adapter.are_alike(arrays):
        return None
    shapes = adapter.shapes(arrays)
    if (shape := padding.shape_for(set(shapes))) is None:
        return None
    filling = Filling(shape, padding_for(arrays[0], padding.value), bool(padding.is_left))
    return adapter.pad_and_stack(arrays, shapes, filling)


def _plain_rows(leaves: list[Any], axis: int) -> tuple[Adapter | None, int] | None:
    """Return the adapter of leaves that are all plain arrays, or None for lists, and their size."""
    adapter = None
    if found := recognise(type(leaves[0])):
        adapter = found[0]
        if axis < 0 or not adapter.are_plain(leaves):
            return None
        sizes = [leaf.shape[axis] for leaf in leaves]
    elif axis == 0 and all_are(leaves, list):
        sizes = list(map(len, leaves))
    else:
        return None
    return (adapter, sizes[0]) if sizes.count(sizes[0]) == len(sizes) else None


def take(leaves: list[Any], indices: Any, axis: int) -> list[Any] | None:
    if (found := _plain_rows(leaves, axis)) is None:
        return None
    adapter, size = found
    if adapter is None:
        is_as_needed = type(indices) is list and all_are(indices, int)  # A list checks its range.
        pick = picker(indices if is_as_needed else within(read_key(indices), size, axis))
        return list(map(pick, leaves))
    if taken := adapter.take_checked(leaves, indices, axis):
        return taken
    key = within(read_key(indices), size, axis)
    if isinstance(key, (int, slice)):
        return [adapter.select(leaf, key, axis) for leaf in leaves]
    return None if isinstance(key, tuple) else adapter.take_each(leaves, key, axis)


def split(leaves: list[Any], size: int, axis: int) -> Iterable[Sequence[Any]] | None:
    """Return the leaves of each piece."""
    if (found := _plain_rows(leaves, axis)) is None:
        return None
    adapter, total = found
    if adapter is None or (adapter is NUMPY and not axis):
        pieces = [slice(start, start + size) for start in range(0, total, size)]
        return [[leaf[piece] for leaf in leaves] for piece in pieces]
    sizes = piece_sizes(total, size)
    return zip(*[adapter.split(leaf, sizes, axis) for leaf in leaves], strict=True)


def piece_sizes(total: int, size: int) -> list[int]:
    return [size] * (total // size) + [total % size] * (total % size > 0)


def unstack(leaves: list[Any], axis: int) -> Iterable[Sequence[Any]] | None:
    """Return the leaves of each element."""
    if (found := _plain_rows(leaves, axis)) is None:
        return None
    columns: Sequence[Any]
    if (adapter := found[0]) is None:
        columns = [packed(leaf, NUMPY.xp) for leaf in leaves]
    else:
        columns = adapter.unstack_each(leaves, axis)
    # The sizes agree, and an array takes long to say that it has ended.
    return itertools.islice(zip(*columns), found[1])  # noqa: B905


def ravel(leaves: list[Any]) -> tuple[Any, tuple[Any, ...]] | None:
    """Return the vector, and each leaf's dtype and shape or None."""
    arrays = [leaf for leaf in leaves if leaf is not None]
    shapes: Iterable[Shape]
    if type(arrays[0]) is list and all_are(arrays, list):
        shapes, rows = zip(*map(even_items, arrays), strict=True)
        vector = packed(chained(rows), NUMPY.xp)

    else:
        adapter = adapter_of(arrays[0])
        if not adapter.are_plain(arrays) or not have_one_dtype(arrays):
            return None
        if as_dtype(arrays[0].dtype).size is None:
            return None
        vector, shapes = adapter.ravel(arrays), map(tuple, adapter.shapes(arrays))
    parts = zip(itertools.repeat(as_dtype(vector.dtype)), shapes)
    if len(arrays) == len(leaves):
        return vector, tuple(parts)
    return vector, tuple(None if leaf is None else next(parts) for leaf in leaves)
