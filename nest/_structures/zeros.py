"""The value of zeros that fits a structure."""

from __future__ import annotations

import functools
from typing import Any

from nest._dtypes.dtype import is_opaque
from nest._structures.schema import Schema, packed
from nest._tensors.adapters import NUMPY
from nest._tensors.adapters.adapter import Adapter
from nest._tensors.ragged import row_splits_of, unchecked_ragged
from nest._tensors.sparse import SparseTensor
from nest._tensors.spec import TensorSpec, Variety
from nest._tensors.tensor_array import TensorArray

_DENSE = Variety.DENSE  # An enum's members are slow to look up.


def zeros_of(schema: Schema, adapter: Adapter) -> Any:
    """Unknown sizes are 0."""
    return schema.fold("Cannot make zeros", functools.partial(_zeros, adapter), packed, _length)


def _length(spec: TensorSpec) -> int:
    return (spec.sizes and spec.sizes[0]) or 0


def _zeros(adapter: Adapter, spec: TensorSpec, *items: Any) -> Any:
    if spec.variety is _DENSE and spec.sizes is not None and spec.dtype.size:  # as most are
        return adapter.zeros([size or 0 for size in spec.sizes], spec.dtype)
    if spec.variety == Variety.SEQUENCE:
        return list(items)
    if spec.variety in (Variety.NONE, Variety.OPTIONAL):
        return None
    if spec.sizes is None:
        raise TypeError("the rank is unknown")
    shape = [size or 0 for size in spec.sizes]
    if spec.dtype == "variant" and spec.variety == Variety.DENSE and adapter is NUMPY:
        return NUMPY.xp.full(shape, None)
    if is_opaque(spec.dtype) or spec.dtype == "variant":
        raise TypeError(f"nest does not know the zero of {spec.dtype}")
    is_own = spec.variety in adapter.composites
    if spec.variety == Variety.TENSOR_ARRAY:
        if is_own:
            return adapter.make_tensor_array(spec)
        return TensorArray(spec.dtype, 0, spec.dynamic_size, spec.sizes, spec.infer_shape)
    if spec.variety == Variety.SPARSE:
        sparse = SparseTensor([], adapter.zeros([0], spec.dtype), shape)
        parts = sparse.indices, sparse.values, tuple(shape)
        return adapter.make_sparse(parts, None) if is_own else sparse
    if (rank := spec.ragged_rank) == 0:
        return adapter.zeros(shape, spec.dtype)
    count, partitions = shape[0], []
    for length in spec.sizes[1 : rank + 1]:
        splits = row_splits_of(NUMPY.xp.full(count, length or 0), spec.row_splits_dtype)
        partitions.append((splits, length))
        count *= length or 0
    flat_values = adapter.zeros([count, *shape[rank + 1 :]], spec.dtype)
    return (adapter.make_ragged if is_own else unchecked_ragged)(flat_values, partitions)
