"""Converting the new rows of `put` and `where` to the dtype and device of a batch's leaf."""

from __future__ import annotations

import functools
from typing import Any

from nest._base.wording import an_instance
from nest._batching.column import NUMBERS, location, object_vector
from nest._batching.lists import outer_items
from nest._batching.promote import NUMPYS_FLOATS, from_python
from nest._dtypes.catalogue import NUMBERS as CATALOGUE
from nest._dtypes.dtype import STANDARD, DType, as_dtype
from nest._dtypes.fitting import FLOAT, bounds_of, is_numeric, level_of, safe_range
from nest._shapes.shape import Sizes, TensorShape, sizes_are_compatible
from nest._tensors.adapters import NUMPY, PYTORCH, adapter_of, recognise
from nest._tensors.adapters.adapter import Adapter, attempt
from nest._tensors.casting import check_fit, misfit_error, narrowed
from nest._tensors.dense import as_dense
from nest._tensors.describing import describe_value
from nest._tensors.numpy_dtypes import common_dtype, first_changed, is_masked, is_masked_scalar
from nest._tensors.python_values import (
    LISTS_AND_TUPLES,
    as_tensor_list,
    innermost_types,
    is_python_tensor,
    read_python_tensor,
)
from nest._tensors.spec import Variety, phrase
from nest._traversal import constant
from nest._traversal.kinds import MISSING

_STRING = STANDARD["string"]
_USUAL_DTYPES = {"bool", "uint8", "int8", "int16", "int32", "int64", "float32", "float64"}


def is_plain_number(value: Any, array: Any) -> bool:
    """Tell quickly whether `array` takes `value` as it is. No is always safe."""
    (least, most, tiny), cls = _plain_range(array.dtype), type(value)
    if cls is not int and cls is not bool and (cls is not float or not tiny):
        return False
    return bool(least <= value <= most and (not -tiny < value < tiny or not value))


@constant
def _plain_range(own: Any) -> tuple[float, float, float]:
    """Return bounds for the numbers of a dtype, and its least float above 0 if it has floats."""
    return _cached_range(own)  # Dynamo would trace through the cache.


@functools.lru_cache(256)
def _cached_range(own: Any) -> tuple[float, float, float]:
    dtype = as_dtype(own)
    if not is_numeric(dtype) or (level_of(dtype) >= FLOAT and dtype.size == 1):
        return 1, 0, 0
    least, most = safe_range(dtype)
    if level_of(dtype) < FLOAT:
        return least, min(most, 2**63 - 1), 0
    return least, most, CATALOGUE[dtype.name].tiny


def plainly_fitted(rows: Any, array: Any, shape: Sizes, adapter: Adapter) -> Any:
    """The fast variant of `fitted`, for Python's and NumPy's values and an exact array, or None."""
    cls, numpy = type(rows), NUMPY.xp
    if not shape:
        if cls in NUMPY.plain_classes:
            rows = rows.item() if not rows.ndim and rows.dtype.kind in "biuf" else None
        is_text = cls is str and adapter is NUMPY and array.dtype.kind == "O"
        return adapter.scalar(rows, array) if is_text or is_plain_number(rows, array) else None
    if cls is not numpy.ndarray or rows.shape != shape:
        return None
    if (dtype := as_dtype(array.dtype)).name not in _USUAL_DTYPES:
        return None
    cast = _cast_if_sure(rows, dtype.dtype)
    return cast if cast is None or adapter is NUMPY else adapter.operand(cast, array)


def _cast_if_sure(rows: Any, dtype: Any) -> Any:
    kinds = rows.dtype.kind + dtype.kind
    if rows.dtype is dtype:
        return rows
    if kinds == "ff":
        with NUMPY.xp.errstate(all="ignore", over="raise"):
            return attempt(rows.astype, dtype)
    if kinds[0] in "biu" and kinds[1] in "biu":
        cast = rows.astype(dtype)
        return cast if (cast == rows).all() else None
    return None


def fitted(rows: Any, array: Any, shape: Sizes, name: str) -> Any:
    """Return `rows`, which must have `shape`, with the dtype and in the place of `array`."""
    adapter, dtype = adapter_of(array), as_dtype(array.dtype)
    if adapter is PYTORCH and array.is_quantized:
        raise TypeError("the tensor is quantized; dequantize it first")
    if adapter is NUMPY and array.dtype.kind == "O":
        rows = _as_objects(rows, array, shape, name)
    elif not recognise(type(rows)):
        rows = _from_python(rows, array, dtype, name)
    elif is_masked_scalar(rows) and is_masked(type(array)):
        rows = NUMPY.masked((), array.dtype)
    source, variety = recognise(type(rows)) or (NUMPY, Variety.DENSE)
    spec = source.describe(rows, variety)
    if spec.sizes == (0,) and 0 in shape:  # as `[]` is
        return adapter.full(shape, 0, array)  # type: ignore[arg-type]
    if spec.variety != Variety.DENSE or not is_same_shape(spec.sizes, shape):
        raise ValueError(f"{name} has {phrase(spec)}, but needs shape {TensorShape(shape)}")
    if source is NUMPY and adapter is NUMPY:
        return _with_metadata(_in_numpy_dtype(rows, array.dtype, name), array, name)
    if source is NUMPY:
        rows = _with_metadata(rows, None, name)
        if not is_numeric(dtype) or not is_numeric(spec.dtype):
            _require_same_meaning(describe_value(rows).dtype, dtype, name)
            return adapter.from_numpy(rows, array)
        if level_of(dtype) < FLOAT or dtype.name in NUMPYS_FLOATS:
            return adapter.operand(narrowed(rows, dtype, name), array)
        check_fit(rows, dtype, name)  # NumPy may lack that dtype.
        rows = adapter.from_numpy(narrowed(rows, STANDARD["float32"], name), array)
        return adapter.cast(rows, dtype)
    if source is not adapter or not adapter.is_beside(rows, array):
        found = f"the batch is {location(array)}, but {name} is {location(rows)}"
        raise TypeError(f"{found}; move one of them")
    if not is_numeric(dtype) or not is_numeric(spec.dtype):
        _require_same_meaning(spec.dtype, dtype, name)
        if rows.dtype != array.dtype:
            raise TypeError(f"{name} has {rows.dtype}, but the batch has {array.dtype}; cast it")
    elif level_of(spec.dtype) > level_of(dtype) and not adapter.is_known(rows):
        raise TypeError(f"{name} has {spec.dtype} that is traced or lazy; cast it to {dtype}")
    return rows if rows.dtype == array.dtype else narrowed(rows, dtype, name)


def is_same_shape(a: Sizes | None, b: Sizes | None) -> bool:
    """1 does not match a dynamic size, since the framework would broadcast it in silence."""
    may_broadcast = any({x, y} == {1, None} for x, y in zip(a or (), b or (), strict=False))
    return sizes_are_compatible(a, b) and not may_broadcast


def _require_same_meaning(found: DType, dtype: DType, name: str) -> None:
    if found.name != dtype.name:
        raise TypeError(f"{name} has {found}, which {dtype} does not hold")


def _from_python(rows: Any, array: Any, dtype: DType, name: str) -> Any:
    """Return Python's scalars, or lists of these or of NumPy's values, as an array."""
    if not is_python_tensor(rows := as_tensor_list(rows)):
        classes = innermost_types([rows], LISTS_AND_TUPLES) or ()
        if {known[0] for known in map(recognise, classes) if known} != {NUMPY}:
            found = "None" if rows is None else an_instance(type(rows))
            remedy = "stack its items" if type(rows) in LISTS_AND_TUPLES else "convert it to one"
            raise TypeError(f"{name} has {found}, but the batch has an array; {remedy} first")
        return as_dense(rows, name)
    tensor = read_python_tensor(rows)
    if not is_numeric(dtype):
        return tensor.to_numpy()
    for misfit in tensor.misfits(dtype, exactly=True):
        least, most = bounds_of(dtype)
        is_whole = isinstance(misfit, (int, float)) and least <= misfit <= most and not misfit % 1
        if level_of(dtype) >= FLOAT or not is_whole:
            raise misfit_error(name, misfit, dtype)
    if level_of(dtype) < FLOAT or dtype.name in NUMPYS_FLOATS or adapter_of(array) is NUMPY:
        return tensor.to_numpy(dtype)
    return from_python(tensor, dtype, array, None)


def _in_numpy_dtype(rows: Any, dtype: Any, name: str) -> Any:
    if rows.dtype == dtype:
        return rows
    if is_numeric(as_dtype(rows.dtype)) and is_numeric(as_dtype(dtype)):
        return narrowed(rows, as_dtype(dtype), name)
    if rows.dtype.kind == "O" or {rows.dtype.kind, dtype.kind} in ({"T", "U"}, {"T", "S"}):
        pairs = zip(rows.flat, rows.astype(dtype).flat, strict=True)
        misfit = next((given for given, stored in pairs if given != stored), MISSING)
    elif common_dtype([rows.dtype, dtype]).hasobject and not dtype.hasobject:
        raise TypeError(f"{name} has {rows.dtype}, which {dtype} does not hold")
    elif (misfit := first_changed(rows, dtype)) is None:
        misfit = MISSING
    if misfit is not MISSING:
        raise misfit_error(name, misfit, dtype)
    return NUMPY.cast(rows, dtype)


def _with_metadata(rows: Any, array: Any, name: str) -> Any:
    """Return NumPy's `rows` such that writing them to `array` loses no mask or unit."""
    if type(rows) is type(array) is NUMPY.xp.ndarray:
        return rows
    if is_masked(type(array)) and array.hardmask:
        raise ValueError("the batch has a hard mask, which would keep the new rows out")
    if NUMPY.has_metadata(array) and not is_masked(type(array)) and not is_masked(type(rows)):
        staged = NUMPY.xp.zeros_like(array, shape=rows.shape)
        staged[...] = rows  # The subclass converts them, or raises.
        return staged
    if is_masked(type(rows)) and not NUMPY.xp.ma.is_masked(rows):
        rows = rows.data
    if not NUMPY.has_metadata(rows):
        return NUMPY.xp.asarray(rows)
    if not is_masked(type(rows)) or not is_masked(type(array)):
        raise TypeError(f"{name} has {an_instance(type(rows))}, but the batch has a plain array")
    return rows


def _as_objects(rows: Any, array: Any, shape: Sizes, name: str) -> Any:
    """An array of objects takes anything as an item, but text takes no number."""
    if not isinstance(rows, NUMPY.xp.ndarray) or (rows.ndim and not shape):
        if is_masked(type(array)) and is_masked_scalar(rows):
            return rows
        rows = object_vector(outer_items(rows, shape, name)).reshape(shape)
    classes = set(map(type, rows.flat)) if rows.dtype.kind == "O" else {rows.dtype.type}
    has_numbers = any(
        cls in NUMBERS or cls is bool or cls in NUMPY.plain_classes for cls in classes
    )
    if has_numbers and array.size and describe_value(array).dtype is _STRING:
        raise TypeError(f"{name} has numbers, but the batch has text")
    return NUMPY.masked((), object) if is_masked_scalar(rows) else rows.astype(object, copy=False)
