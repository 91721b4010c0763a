"""Which dtype holds which values, by NumPy's rules. Only `first_misfit` needs NumPy itself."""

from __future__ import annotations

import cmath
import math
import sys
from collections.abc import Collection
from typing import Any

from nest._base.exporting import exported_by
from nest._base.importing import require
from nest._dtypes.dtype import STANDARD, DType, as_dtype
from nest._dtypes.spellings import PYTHON_TYPES
from nest._traversal import walker_of

_LEVELS = {"bool": 0, "int": 1, "uint": 1, "float": 2, "complex": 3}
_PARTS = {"complex64": "float32", "complex128": "float64"}


@exported_by("nest.dtypes")
def result_type(*nests: object) -> DType:
    """Return the dtype to which NumPy would promote the leaves, which are values or dtypes.

    >>> nest.dtypes.result_type({"w": "float16", "n": ["int16", 1.5]})
    DType('float32')

    As in NumPy 2, a Python number adapts to the other leaves. None is skipped, and no leaves at
    all give float64.
    """
    fixed: set[DType] = set()
    adaptable: set[DType] = set()
    for leaf in (leaf for each in nests for leaf in walker_of(None).flatten(each, None)):
        if type(leaf) in (bool, int, float, complex):
            adaptable.add(as_dtype(type(leaf)))
        elif leaf is not None:
            is_value = not isinstance(leaf, (type, DType)) and hasattr(leaf, "dtype")
            fixed.add(as_dtype(leaf.dtype if is_value else leaf))
    if not fixed or not adaptable:
        return promote(fixed | adaptable or {STANDARD["float64"]})
    result, number = promote(fixed), promote(adaptable)
    if result._info.category in _LEVELS and _level(number) <= _level(result):
        return result
    return promote({result, STANDARD["complex64"] if result.is_floating else number})


def promote(dtypes: Collection[DType]) -> DType:
    """Return the smallest dtype that holds every value of `dtypes`, or else the nearest."""
    if len(set(dtypes)) == 1:
        return next(iter(dtypes))
    if any(dtype._info.category not in _LEVELS for dtype in dtypes):
        raise TypeError(f"No dtype holds {' and '.join(sorted(set(map(str, dtypes))))} together.")
    level = max(map(_level, dtypes))
    if level == 1:
        names = [name for name, dtype in STANDARD.items() if dtype.is_integer]
    elif level == 2:
        names = [*(str(dtype) for dtype in dtypes if dtype.is_floating), "float16", "float32"]
    else:
        names = ["complex64"]
    candidates = sorted((STANDARD[name] for name in names), key=lambda dtype: dtype.size or 0)
    widest = STANDARD["complex128" if level == 3 else "float64"]
    return next((c for c in candidates if all(includes(c, d) for d in dtypes)), widest)


def _level(dtype: DType) -> int:
    return _LEVELS[dtype._info.category]


def _real(dtype: DType) -> DType:
    return STANDARD[_PARTS[dtype.name]] if dtype.is_complex else dtype


def includes(wide: DType, narrow: DType) -> bool:
    """Tell whether every value of the numeric dtype `narrow` is one of `wide`."""
    if narrow.is_bool or wide is narrow:
        return True
    if _level(narrow) > _level(wide):
        return False
    wide, narrow = _real(wide), _real(narrow)
    if wide.size == 1 and narrow.is_floating:  # Each float8 has its own subnormals or infinity.
        return False
    has_range = wide.min <= narrow.min and narrow.max <= wide.max
    return has_range and wide._info.digits >= narrow._info.digits


def dtype_of_scalar(value: object) -> DType | None:
    """Return NumPy's dtype for a Python number or string; None for anything else."""
    return next(
        (STANDARD[name] for cls, name in PYTHON_TYPES.items() if isinstance(value, cls)), None
    )


def holds(dtype: DType, value: Any) -> bool:
    """Tell whether a Python number or string fits `dtype`, give or take a float's rounding."""
    if type(value) is int and dtype.is_integer:
        return dtype.min <= value <= dtype.max
    if isinstance(value, (str, bytes)):
        return dtype is STANDARD["string"]
    own = dtype_of_scalar(value)
    if own is None or dtype._info.category not in _LEVELS or _level(own) > _level(dtype):
        return False
    if not isinstance(value, int) and not cmath.isfinite(value):
        return cmath.isnan(value) or "fn" not in dtype.name  # "fn" is for finite.
    if dtype.is_bool:
        return True
    bounds = _real(dtype)
    parts = (value.real, value.imag) if own.is_complex else (value,)
    return all(bounds.min <= part <= bounds.max or _rounds_to_bound(bounds, part) for part in parts)


def _rounds_to_bound(dtype: DType, number: float) -> bool:
    """float32's lowest value prints as -3.4028235e38, which as a float64 is a little lower."""
    if not dtype.is_floating or dtype.min > 0 or abs(number) > sys.float_info.max:
        return False
    half_step = math.ldexp(0.5, math.frexp(dtype.max)[1] - dtype._info.digits)
    return abs(number) - dtype.max < half_step


def holds_exactly(dtype: DType, value: Any) -> bool:
    """Like `holds`, but an integer must keep all its digits."""
    if not holds(dtype, value):
        return False
    if not isinstance(value, int) or dtype.is_integer or not value:
        return True
    without_trailing_zeros = value // (value & -value)
    return without_trailing_zeros.bit_length() <= dtype._info.digits


def holds_range(dtype: DType, low: int, high: int) -> bool:
    """Tell whether `dtype` holds each integer from `low` to `high` exactly."""
    if not holds(dtype, low) or not holds(dtype, high):
        return False
    return dtype.is_integer or max(-low, high) <= 1 << dtype._info.digits


def first_misfit(array: Any, dtype: DType) -> Any:
    """Return an integer that `dtype` would change or a float beyond its range; else None."""
    own = as_dtype(array.dtype)
    if not array.size or includes(dtype, own):
        return None
    if own.is_integer:
        low, high = int(array.min()), int(array.max())
        if holds_range(dtype, low, high):
            return None
        suspects = [low, high] if dtype.is_integer else require("numpy").unique(array).tolist()
    else:
        sizes = abs(array)
        if dtype.is_floating and float(sizes.max()) <= dtype.max:
            return None
        numpy = require("numpy")
        is_usual = numpy.isfinite(array)
        suspects = numpy.unique(array[~is_usual]).tolist()
        for part in (array[is_usual].real, array[is_usual].imag):
            suspects += [float(part.min(initial=0)), float(part.max(initial=0))]
    return next((value for value in suspects if not holds_exactly(dtype, value)), None)
