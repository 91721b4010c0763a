"""Moving Python's and NumPy's values into another framework."""

from __future__ import annotations

from typing import Any

from nest._dtypes.dtype import STANDARD, DType, as_dtype
from nest._dtypes.fitting import FLOAT, is_numeric, level_of
from nest._tensors.adapters import NUMPY, adapter_of
from nest._tensors.adapters.adapter import Adapter
from nest._tensors.describing import describe_value
from nest._tensors.python_values import PythonTensor
from nest._tensors.ragged import RaggedTensor, ragged_parts, unchecked_ragged
from nest._tensors.sparse import SparseTensor, unchecked_sparse

_STRING = STANDARD["string"]
_NUMPYS_FLOATS = {f"float{n}" for n in (16, 32, 64, 128)} | {f"complex{n}" for n in (64, 128, 256)}


def can_hold(target: Adapter, array: Any) -> bool:
    """Tell whether the framework has a counterpart of a NumPy array."""
    if NUMPY.has_metadata(array):
        return False
    dtype = as_dtype(array.dtype)
    if dtype.size is None:
        return target.has_text and describe_value(array).dtype is _STRING
    try:
        target.own_dtype(dtype)
    except TypeError:
        return False
    return True


def converted(batch: Any, target: Adapter) -> Any:
    """Return a leaf of a finished batch in the framework that `xp` names, if that can hold it."""
    if target is NUMPY or batch is None or adapter_of(batch) is not NUMPY:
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
    if not is_numeric(dtype) or level_of(dtype) < FLOAT or dtype.name in _NUMPYS_FLOATS:
        array = tensor.to_numpy(dtype)
        return array if adapter is NUMPY else adapter.from_numpy(array, like)
    # NumPy knows the other floats only if ml_dtypes is installed.
    adapter = target if like is None and target else adapter
    single = STANDARD["float32" if level_of(dtype) == FLOAT else "complex64"]
    return adapter.cast(adapter.from_numpy(tensor.to_numpy(single), like), dtype)
