"""Bringing the values of a column to one framework, device and dtype, with none changed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from nest._batching.column import Column, holds_no_numbers, location
from nest._batching.padding_values import padding_for
from nest._dtypes.dtype import STANDARD, DType, as_dtype
from nest._dtypes.fitting import FLOAT, dtype_of_scalar, holds, includes, is_numeric, level_of
from nest._dtypes.promotion import promote
from nest._shapes.shape import as_shape
from nest._tensors.adapters import NUMPY, adapter_of, recognise
from nest._tensors.adapters.adapter import Adapter
from nest._tensors.casting import can_hold, misfit_error, promoted
from nest._tensors.dense import default_padding
from nest._tensors.describing import describe_value
from nest._tensors.numpy_dtypes import is_masked_scalar
from nest._tensors.python_values import PythonTensor
from nest._tensors.ragged import RaggedTensor, ragged_parts, unchecked_ragged
from nest._tensors.sparse import SparseTensor, unchecked_sparse

_STRING = STANDARD["string"]
NUMPYS_FLOATS = {f"float{n}" for n in (16, 32, 64, 128)} | {f"complex{n}" for n in (64, 128, 256)}


class JoinSettings(NamedTuple):
    """What is known of how a column will be joined."""

    axis: int = 0  # along which a value of shape (0,) is empty, once it has the others' rank
    fill_value: object = None
    pads: bool = False  # Then a list may be uneven.
    left_axis: int | None = None  # which is padded at its start
    concatenates: bool = False  # Then some values may be empty while others are not.


NO_JOIN = JoinSettings()


def unified(column: Column, settings: JoinSettings = NO_JOIN) -> Column:
    """Turn a column of dense arrays and `PythonTensor`s into arrays that are alike.

    Arrays with elements decide. Python's values follow them, and empty values and masked scalars
    follow both.
    """
    values, everyone = column.values, range(len(column.values))
    target = column.target
    filled = [
        index
        for index in everyone
        if 0 not in (column.specs[index].sizes or ()) and not is_masked_scalar(values[index])
    ]
    arrays = [index for index in everyone if not isinstance(values[index], PythonTensor)]
    dtype_sources = filled or arrays or list(everyone)
    column.require(lambda a, b: holds_no_numbers(a) == holds_no_numbers(b), among=dtype_sources)
    python = [index for index in dtype_sources if isinstance(values[index], PythonTensor)]
    source_arrays = sorted(set(dtype_sources).difference(python))
    like = _gather(column, source_arrays or arrays, target)
    _promote(column, source_arrays)
    if settings.concatenates:
        _require_sure_promotion(column, source_arrays)
    if python:
        preferred = None
        if source_arrays:
            preferred = _dtype_if_it_pads(values[source_arrays[0]], settings.fill_value)
        elif not filled and not arrays:
            preferred = _dtype_of_padding(settings.fill_value, target or NUMPY)
        dtype = _dtype_for_python(column, python, preferred, target or adapter_of(like))
        for index in python:
            values[index] = from_python(values[index], dtype, like, target)
            if not filled and isinstance(settings.fill_value, bytes) and like is None:
                values[index] = values[index].astype("S")
        _promote(column, dtype_sources)
    if len(filled) < len(values):
        _refit_empties(column, set(filled), values[dtype_sources[0]], settings.axis)
    return column


def _gather(column: Column, deciding: list[int], target: Adapter | None) -> Any:
    """Bring the numbered arrays to one place, if `target` allows, and return one of them."""
    values = column.values
    like = next((values[i] for i in deciding if adapter_of(values[i]) is target), None)
    if target is not None and target is not NUMPY and like is not None:
        for index in deciding:
            if adapter_of(values[index]) is NUMPY and can_hold(target, values[index]):
                values[index] = target.from_numpy(NUMPY.xp.asarray(values[index]), like)
    column.require_one_place(deciding)
    return values[deciding[0]] if deciding else None


def _promote(column: Column, among: list[int]) -> None:
    arrays, target = [column.values[index] for index in among], column.target
    if not arrays:
        return
    if target and not all(adapter_of(a) is NUMPY and can_hold(target, a) for a in arrays):
        target = None
    alike = promoted(arrays, lambda number: column.name(among[number]), target)
    for index, array in zip(among, alike, strict=True):
        column.values[index] = array


def _require_sure_promotion(column: Column, among: list[int]) -> None:
    """An array of dynamic size may turn out empty, so promoting to its dtype must lose nothing."""
    specs = column.specs
    for unsure in (i for i in among if not as_shape(specs[i].sizes).is_fully_defined()):
        dtype = as_dtype(column.values[unsure].dtype)
        for own in {specs[index].dtype for index in among} - {specs[unsure].dtype}:
            if is_numeric(own) and not includes(dtype, own):
                fault = f"{column.name(unsure)} may be empty, and {dtype} may not hold the {own}"
                raise TypeError(f"{fault} beside it; cast them to one dtype")


def unified_values(column: Column, arrays: Sequence[Any]) -> list[Any]:
    """Like `unified`, for the arrays of values in a column of sparse or ragged tensors."""
    specs = list(map(describe_value, arrays))
    return unified(column._replace(values=list(arrays), specs=specs)).values


def _dtype_if_it_pads(array: Any, fill_value: object) -> DType | None:
    """Return the dtype of `array` for Python's values to take, if it holds `fill_value`."""
    try:
        padding_for(array, None if array.shape == () else fill_value)
    except (TypeError, ValueError):
        return None
    return as_dtype(array.dtype)


def _dtype_of_padding(fill_value: Any, adapter: Adapter) -> DType | None:
    if recognise(type(fill_value)) and not isinstance(fill_value, (str, bytes)):
        return as_dtype(fill_value.dtype)
    dtype = dtype_of_scalar(fill_value)
    return adapter.default_dtype(dtype) if dtype and dtype.size else dtype


def _dtype_for_python(
    column: Column, python: list[int], preferred: DType | None, adapter: Adapter
) -> DType:
    """Return the arrays' dtype if it holds the Python values, and else the framework's usual."""
    tensors = {index: column.values[index] for index in python}
    if preferred and not any(each.misfits(preferred, exactly=True) for each in tensors.values()):
        return preferred
    dtype = promote({column.specs[index].dtype for index in python})
    dtype = adapter.default_dtype(dtype) if dtype.size else dtype
    for index, tensor in tensors.items():
        if misfits := tensor.misfits(dtype, exactly=True):
            remedy = "; put it in an array of the dtype that you want" * holds(dtype, misfits[0])
            raise misfit_error(column.name(index), misfits[0], dtype, remedy)
    return dtype


def _refit_empties(column: Column, filled: set[int], model: Any, join_axis: int) -> None:
    """Give each value that is not `filled` the place and dtype of `model`, and `[]` the rank."""
    values, specs = column.values, column.specs
    shaped = [specs[min(filled)]] if filled else [spec for spec in specs if spec.sizes != (0,)]
    stretched = list(shaped[0].sizes or [0]) if shaped else [0]
    if -len(stretched) <= join_axis < len(stretched):
        stretched[join_axis] = 0
    for index, spec in enumerate(specs):
        if index in filled:
            continue
        sizes: Any = tuple(stretched) if spec.sizes == (0,) else spec.sizes
        values[index] = _refitted(column, index, sizes, model, min(filled, default=index))
        specs[index] = spec._replace(dtype=as_dtype(model.dtype), sizes=sizes)


def _refitted(column: Column, index: int, sizes: Any, model: Any, example: int) -> Any:
    value, adapter = column.values[index], adapter_of(model)
    is_beside = not isinstance(value, PythonTensor) and location(value) == location(model)
    has_dtype = is_beside and value.dtype == model.dtype and not getattr(model, "is_quantized", 0)
    if has_dtype and sizes == column.specs[index].sizes:
        return value
    if is_masked_scalar(value):
        column.require_one_place([example, index])
        return NUMPY.masked(sizes, model.dtype)
    if None in sizes:
        raise ValueError(f"{column.name(index)} is empty, and the shape to give it is dynamic")
    dtypes = as_dtype(model.dtype), column.specs[index].dtype
    if is_beside and all(map(is_numeric, dtypes)) and not adapter.is_known(value):
        # The graph then raises if it is given elements here, and does not drop them.
        return adapter.reshape(adapter.cast(value, dtypes[0]), sizes)
    return adapter.full(sizes, default_padding(model), model)


def converted(batch: Any, target: Adapter) -> Any:
    """Return a leaf of a finished batch in the framework that `xp` names, if that can hold it."""
    if target is NUMPY or batch is None or type(batch) is list:
        return batch
    if (
        type(batch) is NUMPY.xp.ndarray and batch.dtype.char in "?lqifd"
    ):  # Every framework has these.
        return target.from_numpy(batch, None)
    if adapter_of(batch) is not NUMPY:
        return batch
    if isinstance(batch, SparseTensor):
        indices, values = (_array_in(target, part) for part in (batch.indices, batch.values))
        return unchecked_sparse(indices, values, batch.dense_shape)
    if isinstance(batch, RaggedTensor):
        flat_values, partitions = ragged_parts(batch)
        partitions = [(_array_in(target, splits), length) for splits, length in partitions]
        return unchecked_ragged(_array_in(target, flat_values), partitions)
    if can_hold(target, batch):
        return target.from_numpy(batch, None)
    is_text = not NUMPY.has_metadata(batch) and describe_value(batch).dtype is _STRING
    return batch.tolist() if is_text else batch


def _array_in(target: Adapter, array: Any) -> Any:
    is_movable = adapter_of(array) is NUMPY and can_hold(target, array)
    return target.from_numpy(array, None) if is_movable else array


def from_python(tensor: PythonTensor, dtype: DType, like: Any, target: Adapter | None) -> Any:
    """Return an array of `dtype`, which holds the scalars, in the place of `like`.

    Without one it is NumPy's where possible, so that a batch moves to `target` all at once.
    """
    adapter = adapter_of(like)
    if dtype is _STRING and not adapter.has_text:
        adapter = NUMPY
    if not is_numeric(dtype) or level_of(dtype) < FLOAT or dtype.name in NUMPYS_FLOATS:
        array = tensor.to_numpy(dtype)
        return array if adapter is NUMPY else adapter.from_numpy(array, like)
    # NumPy knows the other floats only if ml_dtypes is installed.
    adapter = target if like is None and target else adapter
    single = STANDARD["float32" if level_of(dtype) == FLOAT else "complex64"]
    return adapter.cast(adapter.from_numpy(tensor.to_numpy(single), like), dtype)
