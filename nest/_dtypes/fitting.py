"""Which numbers a dtype holds. Only a float may be rounded, and never to infinity."""

from __future__ import annotations

import functools
import math
import sys
from typing import Any

from nest._base.importing import require
from nest._dtypes.catalogue import NUMBERS, DTypeInfo
from nest._dtypes.dtype import STANDARD, DType, as_dtype
from nest._dtypes.spellings import PYTHON_TYPES

BOOL, INTEGER, FLOAT, COMPLEX = range(4)
_LEVELS = {"bool": BOOL, "int": INTEGER, "uint": INTEGER, "float": FLOAT, "complex": COMPLEX}
# Beyond it float32 skips whole numbers, so that rounding would merge timestamps or ids.
LARGE_FLOAT = 2**24


def is_numeric(dtype: DType) -> bool:
    return dtype.name in NUMBERS


def level_of(dtype: DType) -> int:
    return _LEVELS[NUMBERS[dtype.name].category]


def bounds_of(dtype: DType) -> tuple[Any, Any]:
    return NUMBERS[dtype.name].min, NUMBERS[dtype.name].max


def includes(wide: DType, narrow: DType) -> bool:
    """Tell whether every value of the numeric dtype `narrow` is one of `wide`."""
    if wide.name == narrow.name:
        return True
    a, b = NUMBERS[wide.name], NUMBERS[narrow.name]
    if level_of(narrow) > level_of(wide):
        return False
    if a.size == 1 and b.category == "float":  # Each float8 has its own subnormals or infinity.
        return False
    return _is_within(wide, *bounds_of(narrow)) and a.digits >= b.digits


def _is_within(dtype: DType, low: float, high: float) -> bool:
    least, most = bounds_of(dtype)
    return bool(least <= low and high <= most)


def dtype_of_scalar(value: object) -> DType | None:
    """Return NumPy's dtype for a Python number or string; None for anything else."""
    for cls, name in PYTHON_TYPES.items():
        if isinstance(value, cls):
            return STANDARD[name]
    return None


def holds(dtype: DType, value: Any) -> bool:
    """Tell whether a Python number or string is of the kind and in the range of `dtype`."""
    if type(value) is int and dtype.is_integer:
        return dtype.min <= value <= dtype.max
    if isinstance(value, (str, bytes)):
        return dtype is STANDARD["string"]
    own = dtype_of_scalar(value)
    if own is None or not is_numeric(dtype) or level_of(own) > level_of(dtype):
        return False
    return all(_is_in_range(dtype, part) for part in _parts(value))


def _parts(number: Any) -> tuple[Any, ...]:
    return (number.real, number.imag) if isinstance(number, complex) else (number,)


def _is_in_range(dtype: DType, number: float) -> bool:
    if isinstance(number, float) and not math.isfinite(number):
        has_nan = not dtype.name.startswith(("float4", "float6_"))
        return has_nan if math.isnan(number) else "fn" not in dtype.name  # "fn" is for finite.
    return _is_within(dtype, number, number) or _rounds_to_bound(dtype, number)


def _rounds_to_bound(dtype: DType, number: float) -> bool:
    """float32's lowest value prints as -3.4028235e38, which as a float64 is a little lower."""
    least, most = bounds_of(dtype)
    if level_of(dtype) < FLOAT or least > 0 or abs(number) > sys.float_info.max:
        return False
    half_step = math.ldexp(0.5, math.frexp(most)[1] - NUMBERS[dtype.name].digits)
    return bool(abs(number) - most < half_step)


def holds_exactly(dtype: DType, value: Any) -> bool:
    """Like `holds`, but an integer must keep its digits, and a float must not blur or vanish."""
    if not holds(dtype, value) or vanishes(dtype, value):
        return False
    if isinstance(value, (str, bytes)) or level_of(dtype) < FLOAT or not value:
        return True
    info = NUMBERS[dtype.name]
    if isinstance(value, int):
        without_trailing_zeros = value // (value & -value)
        return without_trailing_zeros.bit_length() <= info.digits
    large = [part for part in _parts(value) if abs(part) > LARGE_FLOAT and math.isfinite(part)]
    return all(_rounded(part, info) == part or _printed(part, info) == part for part in large)


def vanishes(dtype: DType, value: Any) -> bool:
    """Tell whether a dtype that holds a Python float, or a complex number, would make it zero."""
    if not isinstance(value, (float, complex)):
        return False
    return any(0 < 2 * abs(part) <= NUMBERS[dtype.name].tiny for part in _parts(value))


def _rounded(number: float, info: DTypeInfo) -> float:
    fraction, exponent = math.frexp(number)
    return math.ldexp(round(math.ldexp(fraction, info.digits)), exponent - info.digits)


def _printed(number: float, info: DTypeInfo) -> float:
    """Return the shortest decimal that rounds to what `number` does, as NumPy prints it."""
    stored = _rounded(number, info)
    decimals = (float(f"{stored:.{count}e}") for count in range(17))
    return next(decimal for decimal in decimals if _rounded(decimal, info) == stored)


def safe_range(dtype: DType) -> tuple[Any, Any]:
    """Return bounds within which `holds_exactly` is true of each number of the dtype's kinds."""
    least, most = bounds_of(dtype)
    if level_of(dtype) < FLOAT:
        return least, most
    digits = NUMBERS[dtype.name].digits
    return max(least, -(1 << digits)), min(most, 1 << digits)


@functools.cache
def quick_bounds(dtype: DType, exactly: bool) -> tuple[float, float, bool]:
    """Return two floats between which numbers fit, and whether infinity and NaN fit too."""
    least, most = safe_range(dtype) if exactly else bounds_of(dtype)
    low = float(least) if float(least) >= least else math.nextafter(least, 0)
    high = float(most) if float(most) <= most else math.nextafter(most, 0)
    return low, high, holds(dtype, math.inf) and holds(dtype, math.nan)


def first_misfit(values: Any, dtype: DType) -> Any:
    """Return a number in a NumPy array that a cast to `dtype` would change; else None."""
    numpy, own = require("numpy"), as_dtype(values.dtype)
    if not values.size or includes(dtype, own):
        return None
    values = values.ravel()
    if level_of(own) == COMPLEX:
        if level_of(dtype) < COMPLEX and values.imag.any():
            return values[values.imag != 0][0].item()
        return first_misfit(numpy.concatenate([values.real, values.imag]), dtype)
    is_float = level_of(own) == FLOAT
    if values.itemsize < 4:  # NumPy cannot compare all of these.
        values = values.astype("float32" if is_float else "int32")
    if is_float and level_of(dtype) >= FLOAT:
        return _first_overflow(values, dtype)
    if is_float and (is_broken := numpy.trunc(values) != values).any():
        return values[is_broken][0].item()
    least, most = safe_range(dtype)
    low, high = values.min().item(), values.max().item()
    if least <= low and high <= most:
        return None
    if level_of(dtype) < FLOAT:
        return low if low < least else high
    return next((n for n in numpy.unique(values).tolist() if not holds_exactly(dtype, n)), None)


def first_blurred(values: Any, dtype: DType) -> Any:
    """Return a large float of a NumPy array that `dtype` would print otherwise; else None."""
    own = as_dtype(values.dtype)
    if not is_numeric(own) or level_of(own) < FLOAT or includes(dtype, own):
        return None
    large = values[abs(values) > LARGE_FLOAT]
    rounded = (
        require("numpy").unique(large[large.astype(dtype.dtype) != large]) if large.size else ()
    )
    return next((x for x in (each.item() for each in rounded) if not holds_exactly(dtype, x)), None)


def _first_overflow(floats: Any, dtype: DType) -> Any:
    if _is_within(dtype, float(floats.min()), float(floats.max())):
        return None
    numpy = require("numpy")
    is_finite = numpy.isfinite(floats)
    finite = floats[is_finite]
    extremes = [finite.min(), finite.max()] if finite.size else []
    for number in [*numpy.unique(floats[~is_finite]), *extremes]:
        if math.isinf(number) != numpy.isinf(number) or not holds(dtype, float(number)):
            return number.item()  # In the first case, a long double is beyond float64.
    return None
