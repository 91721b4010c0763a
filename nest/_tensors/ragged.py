"""Ragged tensors: nest's own, and reading TensorFlow's as one."""

from __future__ import annotations

import itertools
from typing import Any

from nest._base.exporting import exported
from nest._base.importing import require
from nest._base.wording import counted
from nest._dtypes.dtype import DType, as_dtype
from nest._shapes.shape import TensorShape, as_shape
from nest._tensors.adapters import adapter_of
from nest._tensors.adapters.adapter import Partitions
from nest._tensors.constants import constant_value
from nest._tensors.dense import as_dense, check_shape, default_padding, densify, index_array
from nest._tensors.spec import CompositeTensor, TensorSpec, Variety
from nest._tensors.tensor import Tensor


@exported
class RaggedTensor(CompositeTensor):
    """A tensor whose rows differ in length: row `i` is `values[row_splits[i]:row_splits[i + 1]]`.

    >>> words = nest.RaggedTensor.from_row_lengths([5, 8, 2], [2, 0, 1])
    >>> words.to_list(), words.row_splits
    ([[5, 8], [], [2]], array([0, 2, 2, 3]))

    Make one with `from_row_splits` or `from_row_lengths`. Arrays stay in their framework, and lists
    become NumPy arrays.
    """

    __slots__ = ("_flat_values", "_partitions")
    _flat_values: Any
    _partitions: tuple[tuple[Any, int | None], ...]

    def __init__(self) -> None:
        raise TypeError("Make a RaggedTensor with from_row_splits or from_row_lengths.")

    @staticmethod
    def from_row_splits(values: Any, row_splits: Any) -> RaggedTensor:
        """Split `values` into rows at the given offsets.

        >>> nest.RaggedTensor.from_row_splits([5, 8, 2], [0, 2, 2, 3]).to_list()
        [[5, 8], [], [2]]

        Args:
            values: All the rows, concatenated: an array, a list or another ragged tensor.
            row_splits: An int32 or int64 vector: where each row starts, and then `len(values)`.

        Returns:
            A ragged tensor with `len(row_splits) - 1` rows.

        Raises:
            TypeError: If an argument is not an array or list, or `row_splits` has another dtype.
            ValueError: If `row_splits` does not rise from 0 to `len(values)`.
        """
        flat_values, partitions = _inner_parts(values)
        row_splits = index_array(row_splits, "row_splits")
        check_shape(row_splits, [None], "row_splits", "where each row starts, and the last ends")
        if partitions and as_dtype(partitions[0][0].dtype) != row_splits.dtype:
            inner = as_dtype(partitions[0][0].dtype)
            raise TypeError(f"row_splits must be {inner}, like those of values; cast them.")
        if as_dtype(row_splits.dtype) not in ("int32", "int64"):
            raise TypeError(f"row_splits must be int32 or int64, not {as_dtype(row_splits.dtype)}.")
        count = unchecked_ragged(flat_values, partitions).shape[0].value
        if (known := constant_value(row_splits)) is not None:
            _check_splits(known, count)
        return unchecked_ragged(flat_values, [(row_splits, None), *partitions])

    @staticmethod
    def from_row_lengths(values: Any, row_lengths: Any) -> RaggedTensor:
        """Split `values` into rows of the given lengths.

        >>> nest.RaggedTensor.from_row_lengths([5, 8, 2], [2, 0, 1]).to_list()
        [[5, 8], [], [2]]

        Args:
            values: All the rows, concatenated: an array, a list or another ragged tensor.
            row_lengths: An integer vector with the length of each row.

        Returns:
            A ragged tensor with `len(row_lengths)` rows.

        Raises:
            TypeError: If an argument is not an array or list, or the lengths are not integers.
            ValueError: If a length is negative, or the lengths do not add up to `len(values)`.
        """
        row_lengths = index_array(row_lengths, "row_lengths")
        check_shape(row_lengths, [None], "row_lengths", "one length for each row")
        if (known := constant_value(row_lengths)) is not None:
            if (known < 0).any():
                row = int((known < 0).argmax())
                raise ValueError(f"row_lengths[{row}] is {known[row]}, but a length is 0 or more.")
            count = unchecked_ragged(*_inner_parts(values)).shape[0]
            if not count.is_compatible_with(known.sum()):
                raise ValueError(
                    f"row_lengths add up to {known.sum()}, but values has {count} rows."
                )
        adapter = adapter_of(row_lengths)
        dtype = as_dtype("int32" if as_dtype(row_lengths.dtype) == "int32" else "int64")
        ends = adapter.cast(adapter.cumulative_sum(row_lengths), dtype)
        splits = adapter.concatenate([adapter.full([1], 0, ends), ends], 0)
        return RaggedTensor.from_row_splits(values, splits)

    @property
    def flat_values(self) -> Any:
        """The dense array beneath all ragged axes."""
        return self._flat_values

    @property
    def values(self) -> Any:
        """The rows, joined: ragged if more than one axis is."""
        inner = list(self._partitions[1:])
        return unchecked_ragged(self._flat_values, inner) if inner else self._flat_values

    @property
    def row_splits(self) -> Any:
        """Where in `values` each row starts, and the last one ends."""
        return self._partitions[0][0]

    @property
    def ragged_rank(self) -> int:
        """The number of axes that row splits divide."""
        return len(self._partitions)

    @property
    def dtype(self) -> DType:
        """The dtype of the values."""
        return as_dtype(self._flat_values.dtype)

    @property
    def shape(self) -> TensorShape:
        """The shape, in which a ragged axis has an unknown size."""
        inner = as_shape(self._flat_values.shape)
        if not self._partitions:
            return inner
        rows = as_shape(self.row_splits.shape)[0] - 1
        return [rows, *(length for _, length in self._partitions)] + inner[1:]

    def value_rowids(self) -> Any:
        """Find the row that each item of `values` belongs to.

        >>> nest.RaggedTensor.from_row_lengths([5, 8, 2], [2, 0, 1]).value_rowids()
        array([0, 0, 2])

        Returns:
            A vector of row indices, in the framework and dtype of `row_splits`.

        Raises:
            TypeError: If the row splits are traced or lazy.
        """
        numpy = require("numpy")
        splits = concrete_partitions(self)[0][0]
        rows = numpy.repeat(numpy.arange(len(splits) - 1, dtype=splits.dtype), numpy.diff(splits))
        return adapter_of(self.row_splits).from_numpy(rows, self.row_splits)

    def to_list(self) -> list[Any]:
        """Convert this tensor to Python lists.

        Returns:
            A list of the rows, each a nested list of Python scalars.

        Raises:
            TypeError: If the values or the row splits are traced or lazy.
        """
        values = constant_value(self._flat_values)
        if values is None:
            raise TypeError("the values of the ragged tensor are traced or lazy")
        rows: list[Any] = values.tolist()
        for splits, _ in reversed(concrete_partitions(self)):
            rows = [rows[start:end] for start, end in itertools.pairwise(splits.tolist())]
        return rows

    def to_dense(self) -> Any:
        """Pad the rows with zeros, to the length of the longest.

        >>> nest.RaggedTensor.from_row_lengths([5, 8, 2], [2, 1]).to_dense()
        array([[5, 8],
               [2, 0]])

        Returns:
            A dense array, in the framework of the values.

        Raises:
            TypeError: If the row splits are traced or lazy.
        """
        numpy = require("numpy")
        sources = numpy.arange(int(self._flat_values.shape[0]))  # A traced size is a tensor.
        for splits, length in reversed(concrete_partitions(self)):
            lengths = numpy.diff(splits)
            width = length or lengths.max(initial=0)
            padded = numpy.full((len(lengths), width, *sources.shape[1:]), -1)
            padded[numpy.arange(width) < lengths[:, None]] = sources
            sources = padded
        return densify(self._flat_values, sources, default_padding(self._flat_values))

    def _describe(self) -> TensorSpec:
        sizes, splits_dtype = self.shape._sizes, as_dtype(self.row_splits.dtype)
        return TensorSpec(Variety.RAGGED, self.dtype, sizes, self.ragged_rank, splits_dtype)

    def _dense_part(self) -> Any:
        return self._flat_values

    def __repr__(self) -> str:
        text = repr(self._flat_values)
        for splits, _ in reversed(self._partitions):
            text = f"RaggedTensor.from_row_splits({text}, {splits!r})"
        return text

    def __nest_split__(self) -> tuple[tuple[Any, ...], tuple[int | None, ...]]:
        splits, lengths = zip(*self._partitions, strict=True)
        return (self._flat_values, *splits), lengths

    @staticmethod
    def __nest_build__(children: list[Any], lengths: tuple[int | None, ...]) -> RaggedTensor:
        """A uniform row length stays, unless the new row splits contradict it."""
        flat_values, *all_splits = children
        partitions = []
        for splits, length in zip(all_splits, lengths, strict=True):
            is_vector = isinstance(splits, Tensor) and len(splits.shape) == 1
            stays = length is not None and is_vector and may_have_row_length(splits, length)
            partitions.append((splits, length if stays else None))
        return unchecked_ragged(flat_values, partitions)

    def __getstate__(self) -> tuple[Any, ...]:
        return self._flat_values, self._partitions

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._set(_flat_values=state[0], _partitions=state[1])


def _inner_parts(values: Any) -> tuple[Any, Partitions]:
    if isinstance(values, RaggedTensor) or hasattr(values, "nested_row_splits"):
        return ragged_parts(values)
    values = as_dense(values, "values")
    if as_shape(values.shape).rank == 0:
        raise ValueError("values is a scalar, but needs an axis to split into rows.")
    return values, []


def _check_splits(splits: Any, count: int | None) -> None:
    remedy = "If these are lengths, use from_row_lengths."
    if len(splits) == 0 or splits[0] != 0:
        raise ValueError(f"row_splits must start with 0. {remedy}")
    if (falls := splits[1:] < splits[:-1]).any():
        at = int(falls.argmax()) + 1
        found = f"row_splits[{at}] is {splits[at]} after {splits[at - 1]}"
        raise ValueError(f"row_splits must not decrease, but {found}. {remedy}")
    if count is not None and splits[-1] != count:
        raise ValueError(f"row_splits end at {splits[-1]}, but values has {counted(count, 'row')}.")


def row_splits_of(lengths: Any, dtype: Any) -> Any:
    """Return NumPy's row splits for rows of `lengths`."""
    numpy = require("numpy")
    splits = numpy.concatenate([[0], numpy.cumsum(lengths, dtype="int64")])
    if splits[-1] > as_dtype(dtype).max:
        raise ValueError(f"{splits[-1]:,} items are too many for {dtype} row splits")
    return splits.astype(dtype)


def unchecked_ragged(flat_values: Any, partitions: Partitions) -> RaggedTensor:
    ragged = object.__new__(RaggedTensor)
    ragged.__setstate__((flat_values, tuple(partitions)))
    return ragged


def ragged_parts(value: Any) -> tuple[Any, Partitions]:
    if isinstance(value, RaggedTensor):
        return value._flat_values, list(value._partitions)
    return adapter_of(value).ragged_parts(value)


def ragged_like(like: Any, flat_values: Any, partitions: Partitions) -> Any:
    """Return a value of the framework of `like` from NumPy row splits; dense if there are none."""
    if not partitions:
        return flat_values
    own = like.row_splits
    partitions = [(adapter_of(own).from_numpy(splits, own), n) for splits, n in partitions]
    if isinstance(like, RaggedTensor):
        return unchecked_ragged(flat_values, partitions)
    return adapter_of(like).make_ragged(flat_values, partitions)


def concrete_partitions(value: Any) -> Partitions:
    """Return the partitions of a ragged value, with their row splits in NumPy."""
    partitions = [(constant_value(splits), length) for splits, length in ragged_parts(value)[1]]
    if any(splits is None for splits, _ in partitions):
        raise TypeError("the row splits of the ragged tensor are traced or lazy")
    return partitions


def may_have_row_length(row_splits: Any, length: int | None) -> bool:
    splits = None if length is None else constant_value(row_splits)
    return splits is None or bool((splits[1:] - splits[:-1] == length).all())


def with_row_length(ragged: RaggedTensor, length: int | None) -> RaggedTensor:
    """Return `ragged`, now known to have rows of `length` if that is not None."""
    if not may_have_row_length(ragged.row_splits, length):
        raise ValueError(f"every row must have length {length}")
    flat_values, partitions = ragged_parts(ragged)
    return unchecked_ragged(flat_values, [(ragged.row_splits, length), *partitions[1:]])
