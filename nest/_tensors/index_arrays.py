"""Checking the indices, shapes and row splits that sparse and ragged tensors are made of."""

from __future__ import annotations

from typing import Any

from nest._dtypes.dtype import as_dtype
from nest._shapes.shape import ShapeLike, as_shape
from nest._tensors.adapters import adapter_of
from nest._tensors.dense import as_dense


def index_array(value: Any, name: str) -> Any:
    array = as_dense(value, name)
    if array is not value and array.size == 0:
        return array.astype("int64")
    if not as_dtype(array.dtype).is_integer:
        raise TypeError(f"{name} must hold integers, not {as_dtype(array.dtype)}.")
    return array


def widened(indices: Any) -> Any:
    """Return `indices` as int64."""
    return adapter_of(indices).widened(indices)


def check_shape(array: Any, expected: ShapeLike, name: str, meaning: str) -> None:
    found, wanted = as_shape(array.shape), as_shape(expected)
    if not wanted.is_compatible_with(found):
        raise ValueError(f"{name} has shape {found}, but must have {wanted}: {meaning}.")
