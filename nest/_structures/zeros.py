"""The value of zeros that fits a leaf's spec."""

from __future__ import annotations

from typing import Any

from nest._dtypes.dtype import is_opaque
from nest._tensors.adapters import NUMPY
from nest._tensors.adapters.adapter import Adapter
from nest._tensors.ragged import unchecked_ragged
from nest._tensors.sparse import SparseTensor
from nest._tensors.spec import TensorSpec, Variety
from nest._tensors.tensor_array import TensorArray


def zeros_of(spec: TensorSpec, adapter: Adapter) -> Any:
    """Return zeros, or raise an error whose text can follow a path. Unknown sizes are 0."""
    if spec.variety == Variety.NONE:
        return None
    if spec.sizes is None:
        raise TypeError("the rank is unknown")
    shape = [size or 0 for size in spec.sizes]
    if spec.dtype == "variant" and spec.variety == Variety.DENSE and adapter is NUMPY:
        return NUMPY.xp.full(shape, None)
    if is_opaque(spec.dtype) or spec.dtype == "variant":
        raise TypeError(f"nest does not know the zero of {spec.dtype}")
    if spec.variety == Variety.TENSOR_ARRAY:
        return TensorArray(spec.dtype, 0, spec.dynamic_size, spec.sizes, spec.infer_shape)
    if spec.variety == Variety.SPARSE:
        return SparseTensor([], adapter.zeros([0], spec.dtype), shape)
    if spec.ragged_rank == 0:
        return adapter.zeros(shape, spec.dtype)
    rows, partitions = shape[0], []
    for length in spec.sizes[1 : spec.ragged_rank + 1]:
        splits = NUMPY.xp.arange(rows + 1, dtype=str(spec.row_splits_dtype)) * (length or 0)
        partitions.append((splits, length))
        rows *= length or 0
    flat_values = adapter.zeros([rows, *shape[spec.ragged_rank + 1 :]], spec.dtype)
    return unchecked_ragged(flat_values, partitions)
