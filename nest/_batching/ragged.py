"""Batching ragged tensors. Row splits are worked out in NumPy; values stay in their framework."""

from __future__ import annotations

from typing import Any

from nest._base.extras import require
from nest._batching.columns import Column
from nest._shapes.shape import sizes_are_compatible
from nest._tensors.adapters import adapter_of
from nest._tensors.adapters.adapter import Partitions
from nest._tensors.ragged import concrete_partitions, ragged_like, ragged_parts
from nest._tensors.spec import TensorSpec


def stack(column: Column, axis: int) -> Any:
    numpy = require("numpy")
    flat_values, partitions = _join(column, axis)
    counts = [len(value.row_splits) - 1 for value in column.values]
    splits = numpy.cumsum([0, *counts]).astype(partitions[0][0].dtype)
    return ragged_like(column.values[0], flat_values, [(splits, _common(counts)), *partitions])


def concatenate(column: Column, axis: int) -> Any:
    return ragged_like(column.values[0], *_join(column, axis))


def _join(column: Column, axis: int) -> tuple[Any, Partitions]:
    _check_axis(axis)
    column.require(_have_alike_rows)
    numpy = require("numpy")
    partitions: Partitions = []
    for level in zip(*map(concrete_partitions, column.values), strict=True):
        lengths = numpy.concatenate([[0], *(numpy.diff(splits) for splits, _ in level)])
        dtype = numpy.result_type(*{splits.dtype for splits, _ in level})
        partitions.append((lengths.cumsum().astype(dtype), _common([n for _, n in level])))
    flat_values = [ragged_parts(value)[0] for value in column.values]
    return adapter_of(flat_values[0]).concatenate(flat_values, 0), partitions


def unstack(value: Any, axis: int) -> list[Any]:
    _check_axis(axis)
    flat_values = ragged_parts(value)[0]
    (outer, _), *inner = concrete_partitions(value)
    rows = []
    for start, end in zip(outer[:-1].tolist(), outer[1:].tolist(), strict=True):
        partitions = []
        for splits, length in inner:
            partitions.append((splits[start : end + 1] - splits[start], length))
            start, end = int(splits[start]), int(splits[end])
        rows.append(ragged_like(value, flat_values[start:end], partitions))
    return rows


def _have_alike_rows(a: TensorSpec, b: TensorSpec) -> bool:
    dense = a.ragged_rank + 1
    return sizes_are_compatible(a.sizes and a.sizes[dense:], b.sizes and b.sizes[dense:])


def _common(lengths: list[Any]) -> int | None:
    return lengths[0] if len(set(lengths)) == 1 else None


def _check_axis(axis: int) -> None:
    if axis != 0:
        raise ValueError(f"ragged tensors batch along axis 0 only, not {axis}")
