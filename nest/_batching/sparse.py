"""Batching sparse tensors. Indices are worked out in NumPy; values stay in their framework."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

from nest._base.extras import require
from nest._batching.columns import Column
from nest._tensors.adapters import adapter_of
from nest._tensors.sparse import as_sparse, concrete_layout, sparse_like


def stack(column: Column, axis: int, sizes: Sequence[int] | None = None) -> Any:
    """Stack as if each element had `sizes`, by default those of the first."""
    insert = require("numpy").insert
    tensors = [as_sparse(value) for value in column.values]
    indices, shapes = zip(*map(concrete_layout, tensors), strict=True)
    shape = list(shapes[0] if sizes is None else sizes)
    shape.insert(axis, len(tensors))
    numbered = [insert(rows, axis, number, axis=1) for number, rows in enumerate(indices)]
    return _join(column.values[0], numbered, [tensor.values for tensor in tensors], shape)


def concatenate(column: Column, axis: int) -> Any:
    tensors = [as_sparse(value) for value in column.values]
    shifted, end = [], 0
    for indices, sizes in map(concrete_layout, tensors):
        shifted.append(indices.copy())
        shifted[-1][:, axis] += end
        end += sizes[axis]
    shape = [*sizes[:axis], end, *sizes[axis + 1 :]]
    return _join(column.values[0], shifted, [tensor.values for tensor in tensors], shape)


def _join(like: Any, indices: list[Any], values: list[Any], shape: list[int]) -> Any:
    """Return one sparse tensor of all the entries, in row-major order as TensorFlow needs it."""
    numpy, adapter = require("numpy"), adapter_of(values[0])
    joined = numpy.concatenate(indices)
    order = numpy.lexsort(joined.T[::-1])
    return sparse_like(
        like, joined[order], adapter.take(adapter.concatenate(values, 0), order), tuple(shape)
    )


def unstack(value: Any, axis: int) -> list[Any]:
    numpy, tensor = require("numpy"), as_sparse(value)
    indices, sizes = concrete_layout(tensor)
    order = numpy.argsort(indices[:, axis], kind="stable")
    bounds = numpy.searchsorted(indices[order, axis], numpy.arange(sizes[axis] + 1))
    rest, shape = numpy.delete(indices, axis, axis=1), sizes[:axis] + sizes[axis + 1 :]
    take = adapter_of(tensor.values).take
    groups = (order[start:end] for start, end in itertools.pairwise(bounds))
    return [sparse_like(value, rest[rows], take(tensor.values, rows), shape) for rows in groups]
