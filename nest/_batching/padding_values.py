"""The value with which an array is padded, and whether its dtype can hold it."""

from __future__ import annotations

import math
from typing import Any

from nest._base.wording import format_key, format_value
from nest._batching.options import FixableError, Remedy
from nest._dtypes.dtype import STANDARD, DType, as_dtype
from nest._dtypes.fitting import (
    BOOL,
    FLOAT,
    bounds_of,
    dtype_of_scalar,
    holds,
    holds_exactly,
    is_numeric,
    level_of,
    vanishes,
)
from nest._tensors.adapters import NUMPY, adapter_of
from nest._tensors.constants import constant_value
from nest._tensors.dense import default_padding, holds_bytes
from nest._tensors.describing import describe_value
from nest._tensors.numpy_dtypes import (
    common_dtype,
    is_masked,
    is_masked_scalar,
    is_numpys,
    padded_dtype,
    record_dtype,
)
from nest._tensors.python_values import LISTS_AND_TUPLES, plain_scalar

_STRING, _VARIANT = STANDARD["string"], STANDARD["variant"]
_WITHOUT_ZERO = STANDARD["float8_e8m0fnu"]


def padding_for(array: Any, given: Any) -> Any:
    """Return `given` in the form in which the framework of `array` fills arrays like it."""
    dtype = as_dtype(array.dtype)
    if given is None:
        if dtype.is_integer:  # Token ids are by far the commonest.
            return 0
        return _as_number(0, dtype) if dtype is _WITHOUT_ZERO else default_padding(array)
    if type(given) is int and dtype.is_integer and holds(dtype, given):
        return given
    if adapter_of(array) is NUMPY:
        has_unit = NUMPY.has_metadata(given) and not is_masked(type(given)) and not given.ndim
        if has_unit and NUMPY.has_metadata(array) and not is_masked(type(array)):
            return given  # The subclass converts it.
        if is_masked_scalar(given) or describe_value(array).dtype is _VARIANT:
            return given
    if dtype is _STRING:
        return _as_text(given, holds_bytes(array))
    if _is_zero(given) and not is_numeric(dtype):
        return default_padding(array)
    return _as_item(given, array.dtype) if is_numpys(array.dtype) else _as_number(given, dtype)


def padding_for_missing(array: Any, given: Any) -> Any:
    """Like `padding_for`, for a part that is missing, which among objects is None."""
    may_have_objects = given is None and adapter_of(array) is NUMPY
    if may_have_objects and describe_value(array).dtype is _VARIANT:
        return None
    return padding_for(array, given)


def as_scalar(given: Any) -> Any:
    if dtype_of_scalar(given) and (isinstance(given, (str, bytes)) or not hasattr(given, "dtype")):
        return plain_scalar(given)
    value = None if NUMPY.has_metadata(given) else constant_value(given)
    if value is None or value.ndim:
        raise ValueError(f"a padding value is a known scalar, not {format_value(given)}")
    return value[()] if value.dtype.kind in "mM" else value.item()


def _is_zero(given: object) -> bool:
    return type(given) is int and not given


def _as_number(given: Any, dtype: DType) -> Any:
    value = as_scalar(given)
    if not is_numeric(dtype):
        raise _misfit_error(value, dtype)
    if isinstance(value, float) and value.is_integer() and level_of(dtype) < FLOAT:
        value = int(value)
    if level_of(dtype) == BOOL and isinstance(value, int) and value in (0, 1):
        value = bool(value)
    fits = holds_exactly if isinstance(value, int) else holds
    if not fits(dtype, value) or vanishes(dtype, value):
        raise _misfit_error(value, dtype)
    if level_of(dtype) < FLOAT or dtype.size is None:
        return value
    if isinstance(value, complex):
        return complex(_clipped(value.real, dtype), _clipped(value.imag, dtype))
    return _clipped(float(value), dtype)


def _clipped(number: float, dtype: DType) -> float:
    """PyTorch raises for a value that only rounding brings within range."""
    least, most = bounds_of(dtype)
    return min(max(number, least), most) if math.isfinite(number) else number


def _as_text(given: Any, as_bytes: bool | None) -> Any:
    """Return str or bytes, whichever the array has, by way of UTF-8."""
    text = as_scalar(given)
    if not isinstance(text, (str, bytes)):
        raise _misfit_error(text, _STRING)
    if isinstance(text, str):
        return text.encode() if as_bytes else text
    return text.decode() if as_bytes is False else text


def _as_item(given: Any, dtype: Any) -> Any:
    """Convert padding for one of NumPy's dtypes, or for a field of one."""
    if dtype.kind == "O" or (isinstance(given, NUMPY.xp.generic) and given.dtype == dtype):
        return given
    if dtype.names is not None:
        return _as_record(given, dtype)
    if dtype.kind in "US":
        return _as_text(given, dtype.kind == "S")
    if dtype.kind in "mM":
        return _as_time(given, dtype)
    return _as_number(given, as_dtype(dtype))


def _as_record(given: Any, dtype: Any) -> Any:
    """Convert a record, a tuple with a value for each field, or one value for all fields."""
    numpy, names = NUMPY.xp, dtype.names
    if own := getattr(getattr(given, "dtype", None), "names", None):
        values = [given[name] for name in names] if own == names and not given.ndim else []
    else:
        values = list(given) if isinstance(given, tuple) else [given] * len(names)
    if len(values) != len(names):
        raise _misfit_error(given, as_dtype(dtype))
    fields = [_as_field(value, dtype[name]) for value, name in zip(values, names, strict=True)]
    return numpy.array(tuple(f[0] for f in fields), record_dtype(dtype, [f[1] for f in fields]))[()]


def _as_field(given: Any, dtype: Any) -> tuple[Any, Any]:
    """Return the value of a field, which may have axes, and the dtype that its items need."""
    is_listed = type(given) in LISTS_AND_TUPLES or NUMPY.xp.ndim(given)
    if dtype.shape and is_listed and len(given) == dtype.shape[0]:
        row = NUMPY.xp.dtype((dtype.base, dtype.shape[1:]))
        items, dtypes = zip(*(_as_field(each, row) for each in given), strict=True)
        return list(items), common_dtype(dtypes)
    item = _as_item(given[()] if type(given) is NUMPY.xp.ndarray else given, dtype.base)
    return item, padded_dtype(dtype.base, item)


def _as_time(given: Any, dtype: Any) -> Any:
    """Convert a date or a duration. A number has no unit, so it is neither, unless it is 0."""
    numpy = NUMPY.xp
    if _is_zero(given):
        return numpy.zeros((), dtype)[()]
    if hasattr(given, "to_numpy") and given == given:  # NumPy would drop pandas' nanoseconds.
        given = given.to_numpy()
    kind = getattr(getattr(given, "dtype", None), "kind", "U")
    try:
        if given != given:  # Only NaT and NaN differ from themselves.
            return numpy.array("NaT", dtype)[()]
        exact = numpy.array(given, f"{dtype.kind}8")
        value = exact.astype(dtype)
        has_unit = numpy.datetime_data(exact.dtype)[0] != "generic"
        fits = numpy.isnat(exact) or (has_unit and value.astype(exact.dtype) == exact)
        if isinstance(given, (str, bytes)):  # NumPy takes "" for NaT, and "12" for a year.
            fits = fits and str(exact).lower() == _as_text(given, False).lower().replace(" ", "t")
    except (TypeError, ValueError, OverflowError):
        fits = False
    if kind not in ("U", dtype.kind) or not fits or value.ndim:
        raise _misfit_error(given, as_dtype(dtype))
    return value[()]


def _misfit_error(value: object, dtype: DType) -> ValueError:
    if isinstance(value, int) and holds(dtype, value):
        remedy = Remedy("to have it rounded, pass", "padding_values", float(value))
    else:
        usual = "" if dtype is _STRING else 1 if dtype is _WITHOUT_ZERO else 0
        remedy = Remedy("for the usual one, pass", "padding_values", usual)
    return FixableError(f"{dtype} cannot hold the padding value {format_key(value)}", remedy)
