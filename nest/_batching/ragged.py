"""Batching ragged tensors. Row splits are worked out in NumPy; values stay in their framework."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

from nest._batching.column import ALONG_THE_FIRST, Column
from nest._batching.dense import Gathering
from nest._batching.indices import Key, known_positions, spans
from nest._batching.options import FixableError, Options
from nest._batching.promote import unified_values
from nest._shapes.shape import sizes_are_compatible
from nest._tensors.adapters import NUMPY, adapter_of
from nest._tensors.adapters.adapter import Partitions, Pieces
from nest._tensors.python_values import same_or_none
from nest._tensors.ragged import concrete_partitions, ragged_like, ragged_parts, row_splits_of
from nest._tensors.spec import TensorSpec


class Ragged(Gathering):
    def stack(self, column: Column, axis: int) -> Any:
        flat_values, partitions = _join(column, axis)
        counts = [len(value.row_splits) - 1 for value in column.values]
        outer = row_splits_of(counts, partitions[0][0].dtype), same_or_none(counts)
        return ragged_like(column.model, flat_values, [outer, *partitions])

    def pad_and_stack(self, column: Column, axis: int, options: Options) -> Any:
        has_limit = any(size is not None for size in options.limits() or ())
        if has_limit or options.side == "left" or options.multiple_of:
            raise ValueError("a ragged tensor is stacked as it is; pad its to_dense() instead")
        return self.stack(column, axis)

    def concatenate(self, column: Column, axis: int, options: Options, pads: bool) -> Any:
        return ragged_like(column.model, *_join(column, axis))

    def blank(self, like: Any, axis: int, options: Options) -> Any:
        empty = self.take(like, slice(0, 0, 1), axis)
        (splits, _), *inner = concrete_partitions(empty)
        partitions = [(splits.repeat(2), None), *inner]
        return ragged_like(like, ragged_parts(empty)[0], partitions)

    def unstack(self, value: Any, axis: int) -> Sequence[Any]:
        _check_axis(axis)
        (outer, _), *inner = concrete_partitions(value)
        layouts, counts = [], []
        for start, end in itertools.pairwise(outer.tolist()):
            partitions = []
            for splits, length in inner:
                partitions.append((splits[start : end + 1] - splits[start], length))
                start, end = int(splits[start]), int(splits[end])
            layouts.append(partitions)
            counts.append(end - start)
        flat_values = ragged_parts(value)[0]
        pieces = adapter_of(flat_values).writable_pieces(flat_values, counts)
        return [ragged_like(value, *parts) for parts in zip(pieces, layouts, strict=True)]

    def gather(self, value: Any, keys: Sequence[Key], axis: int) -> Sequence[Any]:
        _check_axis(axis)
        levels, layouts, sources = concrete_partitions(value), [], []
        for rows in map(known_positions, keys):
            partitions = []
            for splits, length in levels:
                counts = splits[rows + 1] - splits[rows]
                partitions.append((row_splits_of(counts, splits.dtype), length))
                rows = spans(splits[rows], counts)
            layouts.append(partitions)
            sources.append(rows)
        flat_values = ragged_parts(value)[0]
        adapter = adapter_of(flat_values)
        taken = adapter.take(flat_values, NUMPY.xp.concatenate(sources), 0)
        pieces = adapter.split(taken, Pieces(list(map(len, sources))), 0)
        return [ragged_like(value, *parts) for parts in zip(pieces, layouts, strict=True)]


def _join(column: Column, axis: int) -> tuple[Any, Partitions]:
    _check_axis(axis)
    column.require(_have_alike_rows, among=column.not_blank())
    numpy = NUMPY.xp
    partitions: Partitions = []
    for level in zip(*map(concrete_partitions, column.values), strict=True):
        lengths = numpy.concatenate([numpy.diff(splits) for splits, _ in level])
        dtype = numpy.result_type(*{splits.dtype for splits, _ in level})
        partitions.append((row_splits_of(lengths, dtype), same_or_none([n for _, n in level])))
    flat_values = unified_values(column, [ragged_parts(value)[0] for value in column.values])
    return adapter_of(flat_values[0]).concatenate(flat_values, 0), partitions


def _have_alike_rows(a: TensorSpec, b: TensorSpec) -> bool:
    dense = a.ragged_rank + 1
    return sizes_are_compatible(a.sizes and a.sizes[dense:], b.sizes and b.sizes[dense:])


def _check_axis(axis: int) -> None:
    if axis != 0:
        raise FixableError(f"ragged tensors batch along axis 0 only, not {axis}", ALONG_THE_FIRST)
