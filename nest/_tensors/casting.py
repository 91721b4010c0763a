"""Changing arrays' dtypes. A known value comes through as it was, or the cast raises."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from nest._base.wording import clip, format_key
from nest._dtypes.dtype import STANDARD, DType, as_dtype
from nest._dtypes.fitting import (
    COMPLEX,
    FLOAT,
    bounds_of,
    first_blurred,
    includes,
    is_numeric,
    level_of,
)
from nest._tensors.adapters import NUMPY, adapter_of
from nest._tensors.adapters.adapter import Adapter, attempt
from nest._tensors.describing import describe_value
from nest._tensors.numpy_dtypes import first_changed


def promoted(
    arrays: Sequence[Any], name: Callable[[int], str], target: Adapter | None = None
) -> Sequence[Any]:
    """Return `arrays` in one dtype, which `target` will keep if they are to move there."""
    adapter = adapter_of(arrays[0])
    dtype = adapter.common_dtype(arrays)
    if dtype is None:
        return arrays
    stored = (target or adapter).stored_dtype(dtype)
    if adapter is NUMPY and stored == arrays[0].dtype and adapter.have_one_dtype(arrays):
        return arrays
    for index, array in enumerate(arrays):
        misfit = _misfit(array, stored)
        if misfit is None and stored != dtype and adapter is NUMPY:
            misfit = first_blurred(array, as_dtype(stored))
        if misfit is not None:
            remedy = "" if stored == dtype else f"; with jax_enable_x64 set, it would be {dtype}"
            raise misfit_error(name(index), misfit, stored, remedy)
    return [adapter.cast(array, stored) for array in arrays]


def narrowed(array: Any, dtype: DType, name: str) -> Any:
    """Return an array of numbers in the numeric `dtype`, which may be of a lower kind."""
    adapter = adapter_of(array)
    dtype = adapter.stored_dtype(dtype)
    check_fit(array, dtype, name)
    if level_of(as_dtype(array.dtype)) == COMPLEX and level_of(dtype) < COMPLEX:
        array = adapter.real(array)
    return adapter.cast(array, dtype)


def check_fit(array: Any, dtype: DType, name: str) -> None:
    if (misfit := _misfit(array, dtype)) is not None:
        raise misfit_error(name, misfit, dtype)


def can_hold(target: Adapter, array: Any) -> bool:
    """Tell whether the framework has a counterpart of a NumPy array."""
    if NUMPY.has_metadata(array):
        return False
    dtype = as_dtype(array.dtype)
    if dtype.size is None:
        return target.has_text and describe_value(array).dtype is STANDARD["string"]
    try:
        target.own_dtype(dtype)
    except TypeError:
        return False
    return True


def misfit_error(name: str, value: object, dtype: object, remedy: str = "") -> ValueError:
    text = clip(str(value), 60) if hasattr(value, "dtype") else format_key(value)
    return ValueError(f"in {name}, {text} does not fit {clip(str(dtype), 100)}{remedy}")


def _misfit(array: Any, dtype: Any) -> Any:
    adapter, own, wanted = adapter_of(array), as_dtype(array.dtype), as_dtype(dtype)
    if is_numeric(own) and not is_numeric(wanted):
        raise TypeError(f"it is not known whether {wanted} holds {own}; cast one of them")
    is_safe = includes(wanted, own) if is_numeric(own) else own.name == wanted.name
    if is_safe or not adapter.is_known(array):
        return None
    if adapter is not NUMPY and is_numeric(own) and level_of(own) == level_of(wanted) == FLOAT:
        # Only one number has to leave the device, as with parameters of mixed precision.
        (least, most), largest = bounds_of(wanted), attempt(adapter.largest, array)
        if largest is not None and least < 0 and largest <= most:
            return None
    if is_numeric(own) and level_of(own) >= FLOAT:  # NumPy alone lacks the narrow ones.
        single = STANDARD["complex64" if level_of(own) == COMPLEX else "float32"]
        array = adapter.cast(array, single) if includes(single, own) else array
    return first_changed(adapter.stored_values(array), dtype)
