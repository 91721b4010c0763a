"""Finding the values of a NumPy array that another dtype would change."""

from __future__ import annotations

from typing import Any

from nest._base.extras import require
from nest._dtypes.dtype import DType, as_dtype
from nest._dtypes.promotion import holds_exactly, holds_range, includes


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
