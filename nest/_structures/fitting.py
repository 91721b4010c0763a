"""Whether one value fits one leaf's spec, and the words for why it does not."""

from __future__ import annotations

from typing import Any

from nest._base.wording import format_key
from nest._dtypes.dtype import STANDARD, DType
from nest._shapes.shape import sizes_are_compatible
from nest._structures.schema import describe_leaf
from nest._tensors.python_values import is_python_tensor, read_python_tensor
from nest._tensors.spec import TensorSpec, Variety, phrase

# The dtypes that an array of objects fits, whatever it holds.
OBJECT_DTYPES = frozenset({STANDARD["string"], STANDARD["variant"]})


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
    """Describe `value`. Python scalars and objects get the expected dtype, if it can hold them."""
    if expected.variety is Variety.NONE:
        return describe_leaf(value)
    if hasattr(value, "dtype"):
        found = describe_leaf(value)
        is_adaptable = holds_objects(value) and expected.dtype in OBJECT_DTYPES
        return found._replace(dtype=expected.dtype) if is_adaptable else found
    if not is_python_tensor(value):
        return describe_leaf(value)
    tensor = read_python_tensor(value)
    misfits = tensor.misfits(expected.dtype)
    if misfits and not (same_kind and _have_one_kind(expected.dtype, tensor.dtype)):
        raise TypeError(f"found {format_key(misfits[0])}, which does not fit")
    return TensorSpec(Variety.DENSE, expected.dtype, tensor.sizes)


def holds_objects(value: object) -> bool:
    return getattr(getattr(value, "dtype", None), "kind", None) == "O"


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
