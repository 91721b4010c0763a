"""Reading the indices that `take` and `put` are given, and checking that they are in range."""

from __future__ import annotations

import operator
from types import NoneType
from typing import Any, NamedTuple, TypeAlias

from nest._base.wording import format_value
from nest._dtypes.dtype import as_dtype
from nest._shapes.shape import Sizes
from nest._tensors.adapters import NUMPY, adapter_of, recognise
from nest._tensors.adapters.adapter import Adapter
from nest._tensors.constants import is_unknown
from nest._tensors.dense import as_dense
from nest._tensors.describing import describe_value
from nest._tensors.spec import Variety, phrase
from nest._traversal import all_are, constant

# An int, a slice, a NumPy array of integers or vector of booleans, or an `Unknown`.
Key: TypeAlias = Any

_EXPECTED = "indices must be an int, a slice, an array of integers or a vector of booleans"


class Unknown(NamedTuple):
    """Integers that are traced or lazy, or a lazy mask."""

    indices: Any


def read_key(indices: Any) -> Key:
    numpy, cls = NUMPY.xp, type(indices)
    if cls is numpy.ndarray:
        array = indices
    elif cls is int:
        return indices
    elif cls is slice:
        bounds = indices.start, indices.stop, indices.step
        if not all_are(bounds, int, NoneType) and any(map(is_unknown, bounds)):
            raise TypeError(
                "The bounds of a slice cannot be traced or lazy; pass an array of indices."
            )
        return indices
    elif recognise(cls):
        array = _known_value(indices)
        if array is None:
            return Unknown(indices)
    elif isinstance(indices, tuple):
        fault = "indices cannot be a tuple, which NumPy would read as one index for each axis"
        raise TypeError(f"{fault}; pass a list of rows, or index the leaves with map_structure.")
    elif cls is range or (isinstance(indices, list) and all_are(indices, int, bool)):
        array = numpy.array(indices, None if indices else "int64")
    elif isinstance(indices, list):
        return read_key(as_dense(list(indices), "indices"))
    elif hasattr(cls, "__index__") and cls is not bool:
        return operator.index(indices)
    elif hasattr(cls, "__array__"):
        array = numpy.asarray(indices)
    else:
        raise TypeError(f"{_EXPECTED}, not {format_value(indices)}.")
    kind = array.dtype.kind
    if (kind in "iu" and array.ndim) or (kind == "b" and array.ndim == 1):
        return array
    if not array.size:
        return numpy.zeros(array.shape, "int64")
    if array.ndim or kind not in "iu":
        raise TypeError(f"{_EXPECTED}, not {phrase(describe_value(array))}.")
    return int(array)


def _known_value(indices: Any) -> Any:
    adapter = adapter_of(indices)
    if adapter.are_exact_dense([indices]) and (array := adapter.to_numpy(indices)) is not None:
        return array
    spec = describe_value(indices)
    if spec.variety != Variety.DENSE:
        raise TypeError(f"{_EXPECTED}, not {phrase(spec)}.")
    if adapter is NUMPY and NUMPY.has_metadata(indices) and NUMPY.xp.ma.is_masked(indices):
        raise TypeError(f"{_EXPECTED}, but some of these are masked.")
    array = adapter.to_numpy(indices)
    is_lazy_mask = adapter.is_lazy(indices) and spec.dtype.is_bool and len(indices.shape) == 1
    if array is None and not spec.dtype.is_integer and not is_lazy_mask:
        raise TypeError(f"Indices that are traced or lazy must be integers, not {spec.dtype}.")
    return array


def within(key: Key, size: int | None, axis: int) -> Key:
    """Return `key` with its positions counted from 0, and a mask as positions."""
    cls = type(key)
    if cls is Unknown:
        return key
    if size is None:
        if cls is not int and cls is not slice and key.dtype.kind == "b":
            raise IndexError(f"To index with a mask, the size of axis {axis} must be known.")
        return key
    if cls is int:
        _check_range(key, key, size, axis)
        return key % size
    if cls is slice:
        rows = range(*key.indices(size))
        if not rows:
            return slice(0, 0, 1)
        return slice(rows.start, rows.stop if rows.stop >= 0 else None, rows.step)
    if key.dtype.kind == "b":
        if len(key) != size:
            raise IndexError(f"The mask has {len(key):,} items, but axis {axis} has size {size:,}.")
        return key.nonzero()[0]
    low, high = (key.item(key.argmin()), key.item(key.argmax())) if key.size else (0, -1)
    if low < 0 or high >= size:
        _check_range(low, high, size, axis)
        return key.astype("int64") % size
    return key.astype("int64", copy=False)


def _check_range(low: int, high: int, size: int, axis: int) -> None:
    if low < -size or high >= size:
        index = high if high >= size else low
        raise IndexError(f"Index {index} is out of range for axis {axis}, of size {size:,}.")


def positions_for(slicer: object, key: Key) -> Any:
    """Return the array in a key. Only its own framework can index with one that is traced."""
    if type(key) is not Unknown:
        return key
    if (own := adapter_of(key.indices)) is not slicer:
        raise TypeError(f"the indices are traced or lazy, so this must be an array of {own.name}")
    return key.indices


def shape_of(key: Key, size: int | None) -> Sizes:
    """Return the axes that a key in range puts in the place of the rows' own."""
    if type(key) is slice:
        if size is None:
            raise IndexError("To put a slice, the number of rows must be known; pass indices.")
        return (len(range(*key.indices(size))),)
    if type(key) is not Unknown:
        return getattr(key, "shape", ())
    spec = describe_value(key.indices)
    if spec.dtype.is_bool or spec.sizes is None:
        raise TypeError(
            "put needs the number of indices, which a lazy mask or an unknown rank hides."
        )
    return spec.sizes


def known_positions(key: Key) -> Any:
    """Return the vector of the positions that a key in range picks."""
    if isinstance(key, slice):
        return NUMPY.xp.arange(key.start, -1 if key.stop is None else key.stop, key.step)
    if getattr(key, "ndim", 0) > 1:
        raise TypeError("sparse and ragged tensors take a vector of indices, not a matrix")
    return NUMPY.xp.atleast_1d(key)


def spans(starts: Any, lengths: Any) -> Any:
    """Return the positions of all the runs of `lengths` from `starts`, one after another."""
    numpy = NUMPY.xp
    ends = numpy.cumsum(lengths, dtype="int64")
    return numpy.repeat(starts - (ends - lengths), lengths) + numpy.arange(lengths.sum())


@constant
def _is_bool(dtype: Any) -> bool:
    return as_dtype(dtype).is_bool


class Mask:
    """A vector of booleans, which goes to the framework and device of each leaf."""

    def __init__(self, mask: Any) -> None:
        if isinstance(mask, (list, tuple)):
            mask = as_dense(mask, "mask") if mask else NUMPY.xp.zeros(0, bool)
        elif not recognise(type(mask)) and hasattr(type(mask), "__array__"):
            mask = NUMPY.xp.asarray(mask)
        if (found := recognise(type(mask))) is None:
            raise TypeError(f"mask must be a vector of booleans, not {format_value(mask)}.")
        self._mask, self._adapter = mask, found[0]
        is_usual = found[0].are_exact_dense([mask]) and _is_bool(mask.dtype)
        if not is_usual or len(shape := mask.shape) != 1 or type(shape[0]) is not int:
            shape = self._checked_shape()
        self.size: int | None = shape[0]
        self._moved: dict[str, Any] = {}

    def _checked_shape(self) -> Sizes:
        mask, spec = self._mask, describe_value(self._mask)
        if spec.variety != Variety.DENSE or not spec.dtype.is_bool or len(spec.sizes or ()) != 1:
            remedy = "; for flags of 0 and 1, pass mask != 0" * (not spec.dtype.is_bool)
            raise TypeError(f"mask must be a vector of booleans, not {phrase(spec)}{remedy}.")
        if self._adapter is NUMPY:
            if NUMPY.xp.ma.is_masked(mask):
                raise TypeError("mask must be a vector of booleans, but some of these are masked.")
            self._mask = NUMPY.xp.asarray(mask)
        return spec.sizes or ()

    def beside(self, adapter: Adapter, leaf: Any) -> Any:
        """Return the mask in a form that the framework takes beside `leaf`."""
        own, mask = self._adapter, self._mask
        if adapter is own and adapter.is_beside(mask, leaf):
            return mask
        if (moved := self._moved.get(place := adapter.location(leaf))) is None:
            if (moved := own.to_numpy(mask)) is None:
                raise TypeError(f"the mask is traced or lazy, and this leaf is {place}")
            # A copy, since autograd keeps it, and an environment may fill its array again.
            moved = self._moved[place] = adapter.operand(moved.copy(), leaf)
        return moved
