"""What NumPy's dtypes hold, with text, dates, durations and records. Dask and others share them.

NumPy's own promotion would make a date of a duration and text of a number, and its casts
truncate and wrap, all in silence.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from nest._base.classes import class_names
from nest._base.importing import require
from nest._dtypes.dtype import as_dtype
from nest._dtypes.fitting import first_misfit, is_numeric
from nest._dtypes.promotion import promote
from nest._tensors.python_values import text_vector


def is_numpys(dtype: object) -> bool:
    return "numpy.dtype" in class_names(type(dtype))


def common_dtype(dtypes: Iterable[Any]) -> Any:
    """Return the dtype in which values of all `dtypes` keep their meaning, or raise `TypeError`."""
    numpy = require("numpy")
    dtypes = sorted(set(dtypes), key=str)  # Older NumPy's answer depends on the order.
    if len(dtypes) == 1:
        return numpy.result_type(*dtypes)
    if len(set(map(_meaning, dtypes))) > 1:
        raise TypeError(f"no dtype holds {' and '.join(map(str, dtypes))} together")
    if names := dtypes[0].names:
        bases = [common_dtype(dtype[name].base for dtype in dtypes) for name in names]
        return record_dtype(dtypes[0], bases)
    kinds = {dtype.kind for dtype in dtypes}
    if "S" in kinds and len(kinds) > 1:  # NumPy would decode the bytes.
        return numpy.dtype(object)
    if any(dtype.type.__module__ == "ml_dtypes" for dtype in dtypes):  # Its own rules narrow.
        return promote(set(map(as_dtype, dtypes))).dtype
    if kinds == {"M"} and numpy.dtype("M8[W]") in dtypes:  # A month need not start with a week.
        dtypes.append(numpy.dtype("M8[D]"))
    return numpy.result_type(*dtypes)


def _meaning(dtype: Any) -> object:
    if dtype.names is not None:
        return tuple((name, dtype[name].shape) for name in dtype.names)
    if is_numeric(as_dtype(dtype)):
        return "numbers"
    return "text" if dtype.kind in "USTO" else dtype.kind


def record_dtype(like: Any, bases: Iterable[Any]) -> Any:
    """Return the structured dtype `like` with other dtypes for its fields."""
    fields = zip(like.names, bases, strict=True)
    return require("numpy").dtype([(name, base, like[name].shape) for name, base in fields])


def padded_dtype(dtype: Any, fill_value: Any) -> Any:
    """Return `dtype`, widened if it would truncate the text of a padding value."""
    if dtype.kind in "US":
        return common_dtype([dtype, text_vector([fill_value]).dtype])
    return dtype if dtype.names is None else common_dtype([dtype, fill_value.dtype])


def first_changed(array: Any, dtype: Any) -> Any:
    """Return a value that a cast to `dtype`, of the same meaning, would change; else None.

    A numeric `dtype` may be a `DType`. What a mask hides does not count.
    """
    numpy = require("numpy")
    if names := array.dtype.names:
        changed = (first_changed(array[name], dtype[name].base) for name in names)
        return next((value for value in changed if value is not None), None)
    values = array.compressed() if is_masked(type(array)) else numpy.asarray(array).ravel()
    if is_numeric(as_dtype(array.dtype)):
        return first_misfit(values, as_dtype(dtype))
    if array.dtype.kind in "US" and dtype.kind in "US" and array.itemsize > dtype.itemsize:
        return next(iter(values[values.astype(dtype) != values]), None)
    if array.dtype.kind not in "mM" or array.dtype == dtype:
        return None
    try:
        back = values.astype(dtype).astype(values.dtype)
    except OverflowError:  # Older NumPy wraps around instead.
        return values[abs(values.astype("int64")).argmax()] if values.size else None
    return next(iter(values[back.astype("int64") != values.astype("int64")]), None)


def is_masked(cls: type) -> bool:
    return "numpy.MaskedArray" in class_names(cls)


def is_masked_scalar(value: Any) -> bool:
    """Tell whether `value` is `numpy.ma.masked`, or a hidden element with a dtype of its own."""
    return is_masked(type(value)) and not value.ndim and bool(value.recordmask)
