"""Whether one value fits one tensor's spec, and the message if it does not."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from nest._base.wording import counted, format_key
from nest._dtypes.dtype import STANDARD, DType, as_dtype
from nest._dtypes.fitting import dtype_of_scalar
from nest._shapes.shape import sizes_are_compatible
from nest._structures.stand_ins import describe_leaf, holds_objects
from nest._tensors.constants import constant_value
from nest._tensors.python_values import (
    LISTS_AND_TUPLES,
    Levels,
    PythonTensor,
    is_numpy_scalar,
    is_python_tensor,
    is_tensor_list,
    read_levels,
    scalar_types,
    types_of,
)
from nest._tensors.ragged import ragged_parts
from nest._tensors.spec import TensorSpec, Variety, phrase

_VARIANT = STANDARD["variant"]


def fits_anything(spec: TensorSpec) -> bool:
    """Tell whether `spec` may be a scalar of dtype variant."""
    return spec.dtype is _VARIANT and spec.variety is Variety.DENSE and not spec.sizes


def leaf_fault(expected: TensorSpec, value: object, same_kind: bool = False) -> str | None:
    """Names are left to the caller, who sees the other leaves."""
    try:
        found = describe_as(expected, value, same_kind)
    except (TypeError, ValueError) as error:
        return f"expected {phrase(expected)}, but {str(error).rstrip('.')}"
    is_alike = fits_but_for_sizes(expected, found, same_kind)
    if is_alike and sizes_are_compatible(expected.sizes, found.sizes):
        return None
    return f"expected {phrase(expected)}, found {phrase(found)}"


def describe_as(expected: TensorSpec, value: Any, same_kind: bool = False) -> TensorSpec:
    """Describe `value`. Python's values and objects get the expected dtype, if it can hold them."""
    if fits_anything(expected):
        return expected
    if (levels := read_as(expected, value)) is not None:
        _check_scalars(expected.dtype, levels.items, same_kind)
        return _describe_levels(expected, levels)
    found = describe_leaf(value)
    if expected.dtype is _VARIANT and holds_objects(value):
        found = found._replace(dtype=_VARIANT)
    if found.ragged_rank == expected.ragged_rank > 0 and hasattr(value, "flat_values"):
        _check_ragged_rows(expected, value)
    return found


def read_as(expected: TensorSpec, value: Any) -> Levels | None:
    """Take `value` apart, if it is a tensor made of Python's scalars, lists and tuples."""
    if expected.variety is not Variety.DENSE and expected.variety is not Variety.RAGGED:
        return None
    if type(value) not in LISTS_AND_TUPLES:
        return Levels([], [value]) if is_python_tensor(value) else None
    if expected.dtype is _VARIANT and expected.sizes:
        return read_levels(value, LISTS_AND_TUPLES, len(expected.sizes))
    is_tensor = is_tensor_list(value) or scalar_types(value) is not None
    return read_levels(value, LISTS_AND_TUPLES) if is_tensor else None


def _check_scalars(dtype: DType, scalars: list[Any], same_kind: bool) -> None:
    """NumPy's scalars have a dtype of their own. Python's need only fit."""
    if dtype is _VARIANT:
        return
    misfits = []
    if any(map(is_numpy_scalar, types_of(scalars))):
        misfits = [each for each in scalars if is_numpy_scalar(type(each)) and dtype != each.dtype]
        scalars = [each for each in scalars if not is_numpy_scalar(type(each))]
    for misfit in misfits + PythonTensor((), scalars).misfits(dtype):
        own = as_dtype(misfit.dtype) if is_numpy_scalar(type(misfit)) else dtype_of_scalar(misfit)
        if not (same_kind and own and _have_one_kind(dtype, own)):
            raise TypeError(f"found {format_key(misfit)}, which does not fit")


def _describe_levels(expected: TensorSpec, levels: Levels) -> TensorSpec:
    rank = expected.ragged_rank
    levels.even_from(rank + 1)
    sizes = levels.sizes
    if not levels.items:  # Below an empty list there may be any axes.
        sizes += (None,) * (max(len(expected.sizes or ()), rank + 1) - len(sizes))
    if not 0 < rank < len(sizes):
        return TensorSpec(Variety.DENSE, expected.dtype, sizes)
    for axis, size in enumerate((expected.sizes or ())[1 : min(rank + 1, len(levels.lengths))], 1):
        if size is not None:
            _check_rows(axis, size, levels.lengths[axis])
    return expected._replace(sizes=sizes, names=None)


def _check_ragged_rows(expected: TensorSpec, value: Any) -> None:
    declared = (expected.sizes or ())[1:]
    for axis, (size, (splits, length)) in enumerate(
        zip(declared, ragged_parts(value)[1], strict=False), 1
    ):
        if size is not None and length is None and (known := constant_value(splits)) is not None:
            lengths = known[1:] - known[:-1]
            _check_rows(axis, size, lengths[lengths != size][:1].tolist())


def _check_rows(axis: int, size: int, lengths: Iterable[int]) -> None:
    for length in lengths:
        if length != size:
            raise TypeError(f"a row on axis {axis} has {counted(length, 'item')}")


def fits_but_for_sizes(expected: TensorSpec, found: TensorSpec, same_kind: bool) -> bool:
    has_dtype = expected.dtype is found.dtype or expected.dtype == found.dtype
    if not has_dtype and not (same_kind and _have_one_kind(expected.dtype, found.dtype)):
        return False
    if found.variety is not expected.variety:
        is_row = expected.variety == Variety.RAGGED and expected.ragged_rank == 0
        return is_row and found.variety == Variety.DENSE
    if expected.row_splits_dtype is not None:
        has_splits = same_kind or expected.row_splits_dtype == found.row_splits_dtype
        return has_splits and expected.ragged_rank == found.ragged_rank
    return expected.dynamic_size is None or expected.dynamic_size == found.dynamic_size


def _have_one_kind(a: DType, b: DType) -> bool:
    return (
        (a.is_integer and b.is_integer)
        or (a.is_floating and b.is_floating)
        or (a.is_complex and b.is_complex)
    )
