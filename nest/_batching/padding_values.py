"""The value with which an array is padded, and whether its dtype can hold it."""

from __future__ import annotations

import math
from typing import Any

from nest._base.wording import format_key, format_value
from nest._batching.remedies import Mendable, Remedy
from nest._dtypes.dtype import STANDARD, DType, as_dtype
from nest._dtypes.promotion import dtype_of_scalar, holds
from nest._tensors.adapters import NUMPY, adapter_of
from nest._tensors.constants import constant_value
from nest._tensors.dense import default_padding
from nest._tensors.describing import describe_value
from nest._tensors.python_values import plain_scalar


def padding_for(array: Any, given: Any) -> Any:
    """Return `given` in the form in which the framework of `array` fills arrays like it."""
    if given is None:
        return default_padding(array)
    dtype = as_dtype(array.dtype)
    if type(given) is int and dtype.is_integer and holds(dtype, given):
        return given
    if adapter_of(array) is NUMPY:
        if NUMPY.has_meaning(given) and NUMPY.has_meaning(array) and not given.ndim:
            return given  # It may have a unit, which the subclass converts.
        if describe_value(array).dtype is STANDARD["variant"]:
            return given
        if dtype.size is None and dtype is not STANDARD["string"]:
            return _in_numpys_own_dtype(given, array.dtype)
    return _in_dtype(as_scalar(given), dtype)


def padding_for_missing(array: Any, given: Any) -> Any:
    """Like `padding_for`, for a part that is missing, which among objects is None."""
    has_objects = given is None and describe_value(array).dtype is STANDARD["variant"]
    return None if has_objects and adapter_of(array) is NUMPY else padding_for(array, given)


def as_scalar(given: Any) -> Any:
    if dtype_of_scalar(given) and not hasattr(given, "dtype"):
        return plain_scalar(given)
    value = None if NUMPY.has_meaning(given) else constant_value(given)
    if value is None or value.ndim:
        raise ValueError(f"a padding value is a known scalar, not {format_value(given)}")
    return given if value.dtype.kind in "mM" else value.item()


def _in_dtype(value: Any, dtype: DType) -> Any:
    if isinstance(value, float) and value.is_integer() and not dtype.is_floating:
        value = int(value)
    if dtype.is_bool and isinstance(value, int) and value in (0, 1):
        value = bool(value)
    if not holds(dtype, value):
        raise _misfit_error(value, dtype)
    if dtype.is_floating and math.isfinite(value):
        # PyTorch refuses a value that only rounding brings within range, and a huge integer.
        return min(max(float(value), dtype.min), dtype.max)
    return value


def _in_numpys_own_dtype(given: Any, dtype: Any) -> Any:
    """Convert padding for dates, durations, records and long doubles."""
    numpy = NUMPY.xp
    try:
        if dtype.kind in "mM" and given != given:  # Only NaT and NaN differ from themselves.
            given = "NaT"
        value = numpy.array(given, dtype)
        if dtype.kind in "mM" and not isinstance(given, int) and not numpy.isnat(value):
            exact = numpy.array(given, f"{dtype.kind}8")
            fits = exact.dtype.kind == dtype.kind and value.astype(exact.dtype) == exact
        else:
            fits = not isinstance(given, (str, bytes)) or dtype.kind in "mM"
    except (TypeError, ValueError, OverflowError):
        fits = False
    if not fits or value.ndim:
        raise _misfit_error(given, as_dtype(dtype))
    return value[()]


def _misfit_error(value: object, dtype: DType) -> ValueError:
    usual = "" if dtype is STANDARD["string"] else 0
    remedy = Remedy("for the usual one, pass", "padding_values", usual)
    return Mendable(f"{dtype} cannot hold the padding value {format_key(value)}", remedy)
