"""The structures of single values, of which nested ones are made."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, SupportsIndex

from nest._base.exporting import exported
from nest._dtypes.dtype import STANDARD, DType, DTypeLike, as_dtype
from nest._shapes.shape import ShapeLike, TensorShape, as_sizes
from nest._structures.component import Component, TypedComponent, described
from nest._tensors.adapters import NUMPY
from nest._tensors.adapters.adapter import Adapter
from nest._tensors.describing import NONE
from nest._tensors.index_arrays import widened
from nest._tensors.ragged import RaggedTensor, ragged_parts, unchecked_ragged, with_row_length
from nest._tensors.sparse import SparseTensor, as_sparse
from nest._tensors.spec import TensorSpec, Variety
from nest._tensors.tensor import Tensor
from nest._tensors.tensor_array import TensorArray, as_flag

_INT64 = STANDARD["int64"]
_MAX_RAGGED_RANK = 1000


@exported
class TensorStructure(TypedComponent):
    """Describes a dense tensor of any framework.

    >>> nest.TensorStructure("float32", [None, 3]).validate(np.zeros((5, 3), "float32"))
    """

    __slots__ = ()

    def __init__(self, dtype: DTypeLike, shape: ShapeLike) -> None:
        self._set(TensorSpec(Variety.DENSE, as_dtype(dtype), as_sizes(shape)))

    @property
    def shape(self) -> TensorShape:
        """What is known of the shape."""
        return TensorShape(self._description.sizes)

    def _arguments(self) -> dict[str, Any]:
        return {"dtype": self.dtype, "shape": self.shape}

    def _legacy(self) -> tuple[Any, Any, Any]:
        return self.dtype, self.shape, Tensor

    def _zeros(self, adapter: Adapter) -> Any:
        return adapter.zeros(self._zero_sizes(), self.dtype)


@exported
class SparseTensorStructure(TypedComponent):
    """Describes a sparse tensor of nest, SciPy, PyTorch, JAX or TensorFlow.

    >>> nest.SparseTensorStructure("float32", [4, 3]).flat_types
    [DType('int64'), DType('float32'), DType('int64')]

    Its flat form is the indices, the values and the dense shape.
    """

    __slots__ = ()

    def __init__(self, dtype: DTypeLike, dense_shape: ShapeLike) -> None:
        self._set(TensorSpec(Variety.SPARSE, as_dtype(dtype), as_sizes(dense_shape)))

    @property
    def dense_shape(self) -> TensorShape:
        """What is known of the shape."""
        return TensorShape(self._description.sizes)

    def _arguments(self) -> dict[str, Any]:
        return {"dtype": self.dtype, "dense_shape": self.dense_shape}

    def _legacy(self) -> tuple[Any, Any, Any]:
        return self.dtype, self.dense_shape, SparseTensor

    def _zeros(self, adapter: Adapter) -> Any:
        sizes = self._zero_sizes()
        return SparseTensor([], adapter.zeros([0], self.dtype), sizes)

    def _flat_form(self) -> list[tuple[DType, TensorShape]]:
        rank = self.dense_shape.rank
        shapes: list[ShapeLike] = [[None, rank], [None], [rank]]
        return list(zip((_INT64, self.dtype, _INT64), map(TensorShape, shapes), strict=True))

    def _open(self, value: Any) -> Sequence[Any]:
        sparse = as_sparse(value)
        return widened(sparse.indices), sparse.values, widened(sparse.dense_shape)

    def _close(self, items: Sequence[Any]) -> Any:
        return SparseTensor(*items)


@exported
class RaggedTensorStructure(TypedComponent):
    """Describes a ragged tensor of nest or TensorFlow.

    >>> nest.RaggedTensorStructure("int32", [2, None], 1).unbatch()
    RaggedTensorStructure('int32', [None], ragged_rank=0, row_splits_dtype='int64')

    With `ragged_rank` 0 it describes a dense row, which batches into a ragged tensor. Its flat
    form is the flat values, then the row splits from the outermost in.
    """

    __slots__ = ()

    def __init__(
        self,
        dtype: DTypeLike,
        shape: ShapeLike,
        ragged_rank: SupportsIndex,
        row_splits_dtype: DTypeLike = "int64",
    ) -> None:
        sizes, rank, splits = (
            as_sizes(shape),
            operator.index(ragged_rank),
            as_dtype(row_splits_dtype),
        )
        if not 0 <= rank <= _MAX_RAGGED_RANK:
            raise ValueError(f"ragged_rank must be from 0 to {_MAX_RAGGED_RANK:,}, not {rank}.")
        if sizes is not None and rank >= len(sizes):
            found = f"the shape has rank {len(sizes)}"
            raise ValueError(f"A ragged_rank of {rank} needs {rank + 1} axes or more, but {found}.")
        if splits.name not in ("int32", "int64"):
            raise TypeError(f"row_splits_dtype must be int32 or int64, not {splits}.")
        self._set(TensorSpec(Variety.RAGGED, as_dtype(dtype), sizes, rank, splits))

    @property
    def shape(self) -> TensorShape:
        """What is known of the shape; a ragged axis has an unknown size."""
        return TensorShape(self._description.sizes)

    @property
    def ragged_rank(self) -> int:
        """The number of axes that row splits divide."""
        return self._description.ragged_rank

    @property
    def row_splits_dtype(self) -> DType:
        """int32 or int64."""
        return as_dtype(self._description.row_splits_dtype)

    def _arguments(self) -> dict[str, Any]:
        names = ("dtype", "shape", "ragged_rank", "row_splits_dtype")
        return {name: getattr(self, name) for name in names}

    def _legacy(self) -> tuple[Any, Any, Any]:
        return self.dtype, self.shape, self

    def _batch(self, size: int | None) -> Component:
        shape, splits = [size] + self.shape, self.row_splits_dtype
        return RaggedTensorStructure(self.dtype, shape, self.ragged_rank + 1, splits)

    def _unbatch(self) -> Component:
        if self.ragged_rank == 0:
            raise TypeError("a ragged structure of ragged_rank 0 is a row, not a batch")
        shape, splits = self.shape[1:], self.row_splits_dtype
        return RaggedTensorStructure(self.dtype, shape, self.ragged_rank - 1, splits)

    def _zeros(self, adapter: Adapter) -> Any:
        rows, *sizes = self._zero_sizes()
        partitions = []
        for axis, length in enumerate(sizes[: self.ragged_rank], 1):
            splits = NUMPY.xp.arange(rows + 1, dtype=self.row_splits_dtype.name) * length
            partitions.append((splits, self.shape[axis].value))
            rows *= length
        values = adapter.zeros([rows, *sizes[self.ragged_rank :]], self.dtype)
        return unchecked_ragged(values, partitions) if partitions else values

    def _flat_form(self) -> list[tuple[DType, TensorShape]]:
        if self.ragged_rank == 0:
            return super()._flat_form()
        shapes: list[ShapeLike] = [[self.shape[0] + 1], *[[None]] * (self.ragged_rank - 1)]
        values = self.dtype, [None] + self.shape[self.ragged_rank + 1 :]
        return [values, *((self.row_splits_dtype, TensorShape(shape)) for shape in shapes)]

    def _open(self, value: Any) -> Sequence[Any]:
        flat_values, partitions = ragged_parts(value) if self.ragged_rank else (value, [])
        return [flat_values, *(splits for splits, _ in partitions)]

    def _close(self, items: Sequence[Any]) -> Any:
        value = items[0]
        for axis in range(self.ragged_rank, 0, -1):
            value = with_row_length(
                RaggedTensor.from_row_splits(value, items[axis]), self.shape[axis].value
            )
        return value


@exported
class TensorArrayStructure(TypedComponent):
    """Describes a tensor array of nest or TensorFlow.

    >>> print(nest.TensorArrayStructure("float32", [3], True, False).to_legacy()[1])
    (1, 0, 3)

    It has no batched form. Its flat form is the array itself, as one item of dtype `variant`.
    The legacy shape starts with the two flags, so it cannot hold them if the rank is unknown.
    """

    __slots__ = ()

    def __init__(
        self,
        dtype: DTypeLike,
        element_shape: ShapeLike,
        dynamic_size: bool | None,
        infer_shape: bool | None,
    ) -> None:
        flags = as_flag(dynamic_size, "dynamic_size"), as_flag(infer_shape, "infer_shape")
        self._set(
            TensorSpec(
                Variety.TENSOR_ARRAY, as_dtype(dtype), as_sizes(element_shape), 0, None, *flags
            )
        )

    @property
    def element_shape(self) -> TensorShape:
        """What is known of each element's shape."""
        return TensorShape(self._description.sizes)

    @property
    def dynamic_size(self) -> bool | None:
        """Whether the array grows to fit a write; None if unknown."""
        return self._description.dynamic_size

    @property
    def infer_shape(self) -> bool | None:
        """Whether all elements must have one shape; None if unknown."""
        return self._description.infer_shape

    def _arguments(self) -> dict[str, Any]:
        names = ("dtype", "element_shape", "dynamic_size", "infer_shape")
        return {name: getattr(self, name) for name in names}

    def _legacy(self) -> tuple[Any, Any, Any]:
        return self.dtype, [self.dynamic_size, self.infer_shape] + self.element_shape, TensorArray

    def _batch(self, size: int | None) -> Component:
        raise TypeError("a tensor array has no batched form")

    def _unbatch(self) -> Component:
        return self._batch(None)

    def _zeros(self, adapter: Adapter) -> Any:
        self._zero_sizes()
        return TensorArray(self.dtype, 0, self.dynamic_size, self.element_shape, self.infer_shape)

    def _flat_form(self) -> list[tuple[DType, TensorShape]]:
        return [(STANDARD["variant"], TensorShape(()))]


@exported
class NoneStructure(Component):
    """Describes None, which stays None in a batch and has no flat form.

    >>> nest.Structure.from_value(None).batch(8)
    NoneStructure()
    """

    __slots__ = ()

    def __init__(self) -> None:
        self._set(NONE)

    def _arguments(self) -> dict[str, Any]:
        return {}

    def _legacy(self) -> tuple[Any, Any, Any]:
        return self, self, self

    def _zeros(self, adapter: Adapter) -> None:
        return None

    def _flat_form(self) -> list[tuple[DType, TensorShape]]:
        return []

    def _open(self, value: Any) -> Sequence[Any]:
        return []

    def _close(self, items: Sequence[Any]) -> None:
        return None


CLASSES: dict[Variety, type[Component]] = {
    Variety.DENSE: TensorStructure,
    Variety.SPARSE: SparseTensorStructure,
    Variety.RAGGED: RaggedTensorStructure,
    Variety.TENSOR_ARRAY: TensorArrayStructure,
    Variety.NONE: NoneStructure,
}


def component_of(description: TensorSpec) -> Component:
    return described(CLASSES[description.variety], description)
