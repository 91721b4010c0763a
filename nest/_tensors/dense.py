"""Making dense arrays: from lists, and from the values and indices of sparse and ragged tensors."""

from __future__ import annotations

from typing import Any

from nest._base.wording import an_instance
from nest._dtypes.dtype import STANDARD, as_dtype
from nest._shapes.shape import ShapeLike, as_shape
from nest._tensors.adapters import NUMPY, adapter_of, recognise
from nest._tensors.adapters.adapter import Padding
from nest._tensors.constants import constant_value
from nest._tensors.describing import describe_value
from nest._tensors.numpy_dtypes import is_masked, is_numpys
from nest._tensors.python_values import (
    LISTS_AND_TUPLES,
    innermost_types,
    is_python_tensor,
    read_python_tensor,
)
from nest._tensors.spec import Variety

_BOOL, _STRING = STANDARD["bool"], STANDARD["string"]


def as_dense(value: Any, name: str) -> Any:
    """Return a framework's dense array as it is, and a Python value as a NumPy array."""
    if isinstance(value, (tuple, range)):
        value = list(value)
    if is_python_tensor(value):
        try:
            return read_python_tensor(value).to_numpy()
        except TypeError as error:
            raise ValueError(f"{name} is no tensor: {error}.") from None
    if isinstance(value, list):
        return _from_items(value, name)
    if not recognise(type(value)) or describe_value(value).variety != Variety.DENSE:
        raise TypeError(f"{name} must be a dense array or a list, not {an_instance(type(value))}.")
    return value


def _from_items(items: list[Any], name: str) -> Any:
    """NumPy would read traced arrays, drop masks, and round an integer beside a float."""
    numpy, types = NUMPY.xp, innermost_types(items, LISTS_AND_TUPLES) or set()
    are_alike = len(types) == 1 and all(issubclass(cls, numpy.number) for cls in types)
    if are_alike or not any(map(recognise, types)):
        return numpy.asarray(items)
    if (array := constant_value(items)) is None:
        raise TypeError(f"{name} is a list of traced or lazy values; stack them first.")
    return array


def default_padding(array: Any) -> Any:
    dtype = as_dtype(array.dtype)
    if dtype.size:
        return False if dtype is _BOOL else 0
    if dtype is _STRING:
        return b"" if holds_bytes(array) else ""
    return NUMPY.xp.zeros((), array.dtype)[()] if is_numpys(array.dtype) else 0


def holds_bytes(text: Any) -> bool | None:
    """Tell whether an array of text has bytes or str, if that is known. Its first object tells."""
    kind = text.dtype.kind if is_numpys(text.dtype) else None
    if kind == "O" and adapter_of(text) is NUMPY and text.size:
        return isinstance(NUMPY.xp.asarray(text).flat[0], bytes)
    return None if kind in (None, "O") else kind == "S"


def densify(values: Any, sources: Any, fill_value: Any, axis: int = 0) -> Any:
    """Return the rows of `values` that the NumPy array `sources` numbers, and `fill_value` for -1.

    Gathering, unlike scattering, is the same in every framework and keeps gradients.
    """
    adapter, shape = adapter_of(values), tuple(values.shape)
    before, after = shape[:axis], shape[axis + 1 :]
    padding = Padding((*before, *sources.shape, *after), fill_value)
    [values] = adapter.before_padding([values], padding)
    blank = adapter.full([*before, 1, *after], fill_value, values)
    rows = adapter.concatenate([blank, values], axis)
    if adapter.are_exact_dense([rows]):
        return adapter.take_each([rows], sources + 1, axis)[0]
    return adapter.take(rows, sources + 1, axis)


def index_array(value: Any, name: str) -> Any:
    array = as_dense(value, name)
    if array is not value and array.size == 0:
        return array.astype("int64")
    if not as_dtype(array.dtype).is_integer:
        raise TypeError(f"{name} must hold integers, not {as_dtype(array.dtype)}.")
    if is_masked(type(array)):
        if array.mask.any():
            raise ValueError(f"{name} must hold integers, but some of these are masked.")
        return array.data
    return array


def widened(indices: Any) -> Any:
    """Return `indices` as int64."""
    return adapter_of(indices).widened(indices)


def check_shape(array: Any, expected: ShapeLike, name: str, meaning: str) -> None:
    found, wanted = as_shape(array.shape), as_shape(expected)
    if not wanted.is_compatible_with(found):
        raise ValueError(f"{name} has shape {found}, but must have {wanted}: {meaning}.")
