"""Sparse tensors: nest's own, and reading any framework's as one."""

from __future__ import annotations

import math
from typing import Any

from nest._base.exporting import exported
from nest._base.importing import require
from nest._dtypes.dtype import DType, as_dtype
from nest._shapes.shape import TensorShape, as_shape, is_shape
from nest._tensors.adapters import adapter_of
from nest._tensors.constants import constant_value, constant_value_as_shape
from nest._tensors.dense import as_dense, check_shape, default_padding, densify, index_array
from nest._tensors.spec import CompositeTensor, TensorSpec, Variety


@exported
class SparseTensor(CompositeTensor):
    """A sparse tensor in coordinate (COO) format: `values[i]` is at `indices[i]`.

    >>> nest.SparseTensor([[0, 1], [1, 0]], [5, 7], [2, 2]).to_dense()
    array([[0, 5],
           [7, 0]])

    Arrays stay in their framework, and lists become NumPy arrays.

    Args:
        indices: An integer matrix, with a row for each value and a column for each axis.
        values: A vector of the stored values. Every other element is zero.
        dense_shape: The size of each axis, as an integer vector or a `TensorShape`.

    Raises:
        TypeError: If an argument is not an array or list, or the indices or sizes are not integers.
        ValueError: If the arguments' shapes disagree, or an index is outside `dense_shape`.
    """

    __slots__ = ("dense_shape", "indices", "values")
    indices: Any
    values: Any
    dense_shape: Any

    def __init__(self, indices: Any, values: Any, dense_shape: Any) -> None:
        if is_shape(dense_shape):
            dense_shape = require("numpy").asarray(as_shape(dense_shape))
        dense_shape = index_array(dense_shape, "dense_shape")
        check_shape(dense_shape, [None], "dense_shape", "one size for each axis")
        rank = as_shape(dense_shape.shape)[0]
        values = as_dense(values, "values")
        check_shape(values, [None], "values", "one value for each row of indices")
        if isinstance(indices, (list, tuple)) and not indices:
            indices = require("numpy").zeros((0, rank), "int64")
        indices = index_array(indices, "indices")
        expected = [as_shape(values.shape)[0], rank]
        check_shape(indices, expected, "indices", "a row for each value, a column for each axis")
        _check_range(constant_value(indices), constant_value(dense_shape))
        self.__setstate__((indices, values, dense_shape))

    @property
    def dtype(self) -> DType:
        """The dtype of the values."""
        return as_dtype(self.values.dtype)

    @property
    def shape(self) -> TensorShape:
        """As much of the dense shape as is known."""
        return constant_value_as_shape(self.dense_shape)

    def to_dense(self) -> Any:
        """Convert this tensor to a dense array.

        Returns:
            An array in the framework of `values`.

        Raises:
            TypeError: If the indices or the shape are traced or lazy.
            ValueError: If an index occurs twice.
        """
        numpy = require("numpy")
        indices, shape = concrete_layout(self)
        offsets = indices @ numpy.cumprod([1, *shape[:0:-1]])[::-1][: len(shape)]
        sources = numpy.full(math.prod(shape), -1)
        sources[offsets] = numpy.arange(len(offsets))
        if numpy.count_nonzero(sources >= 0) < len(offsets):
            repeated = indices[numpy.argmax(sources[offsets] != numpy.arange(len(offsets)))]
            raise ValueError(f"The index {repeated.tolist()} has two values; merge them first.")
        return densify(self.values, sources.reshape(shape), default_padding(self.values))

    def _describe(self) -> TensorSpec:
        return TensorSpec(Variety.SPARSE, self.dtype, self.shape._sizes)

    def _dense_part(self) -> Any:
        return self.values

    def __repr__(self) -> str:
        parts = f"indices={self.indices!r}, values={self.values!r}"
        return f"{type(self).__name__}({parts}, dense_shape={self.dense_shape!r})"

    @staticmethod
    def __nest_build__(children: list[Any], context: None) -> SparseTensor:
        return unchecked_sparse(*children)

    def __getstate__(self) -> tuple[Any, ...]:
        return self.indices, self.values, self.dense_shape

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._set(indices=state[0], values=state[1], dense_shape=state[2])


def _check_range(indices: Any, sizes: Any) -> None:
    if sizes is None:
        return
    if (sizes < 0).any():
        raise ValueError(f"dense_shape is {sizes.tolist()}, but a value's sizes are 0 or more.")
    if indices is not None and (outside := (indices < 0) | (indices >= sizes)).any():
        row = int(outside.any(axis=1).argmax())
        raise ValueError(
            f"indices[{row}] is {indices[row].tolist()}, outside the dense_shape {sizes.tolist()}. "
            "Count indices from 0, or enlarge dense_shape."
        )


def unchecked_sparse(indices: Any, values: Any, dense_shape: Any) -> SparseTensor:
    sparse = object.__new__(SparseTensor)
    sparse.__setstate__((indices, values, dense_shape))
    return sparse


def as_sparse(value: Any) -> SparseTensor:
    """Return any framework's sparse value as nest's, around the framework's arrays."""
    if isinstance(value, SparseTensor):
        return value
    indices, values, shape = adapter_of(value).sparse_parts(value)
    return unchecked_sparse(indices, as_dense(values, "values"), index_array(shape, "dense_shape"))


def sparse_like(like: Any, indices: Any, values: Any, shape: tuple[int, ...]) -> Any:
    """Return a sparse value of the framework of `like`, from NumPy `indices`."""
    if not isinstance(like, SparseTensor):
        return adapter_of(like).make_sparse((indices, values, shape), like)
    indices = adapter_of(like.indices).from_numpy(indices, like.indices)
    return unchecked_sparse(indices, values, index_array(shape, "dense_shape"))


def concrete_layout(sparse: SparseTensor) -> tuple[Any, tuple[int, ...]]:
    """Return the indices in NumPy, and the dense shape."""
    indices, sizes = constant_value(sparse.indices), constant_value(sparse.dense_shape)
    if indices is None or sizes is None:
        raise TypeError("the indices and shape of the sparse tensor are traced or lazy")
    return indices.astype("int64", copy=False), tuple(sizes.tolist())
