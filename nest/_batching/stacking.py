"""Joining nests into a batch, and taking a batch apart."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from typing import Any

from nest._base.errors import Path, error_at
from nest._base.wording import format_path
from nest._batching import ragged, sparse
from nest._batching.columns import Column, located, map_columns, read_column
from nest._batching.rules import RULES
from nest._tensors.adapters import NUMPY
from nest._tensors.describing import is_one_tensor
from nest._tensors.elements import as_elements
from nest._tensors.spec import Variety
from nest._traversal.matching import SAME_TYPES
from nest._traversal.registry import walker_of


def stack(elements: Iterable[object], axis: int = 0) -> Any:
    """Return one nest in which each leaf is the elements' leaves, stacked along a new `axis`.

    >>> nest.stack([{"reward": 0, "ids": [1, 2]}, {"reward": 0.75, "ids": [3, 4]}])
    {'reward': array([0.  , 0.75]), 'ids': array([[1, 2],
           [3, 4]])}
    """
    axis = operator.index(axis)
    nests = as_elements(elements, "elements")
    return map_columns(lambda values: _stack(values, axis), nests, "stack", "element")


def _stack(values: Sequence[Any], axis: int) -> Any:
    if axis == 0 and (batch := NUMPY.stack_plain(values)) is not None:
        return batch
    column = read_column(values, "element")
    if column.variety == Variety.NONE:
        return None
    axis = column.axis(axis, added=1)
    if column.variety == Variety.RAGGED:
        return ragged.stack(column, axis)
    column.require_one_rank()
    column.require_shapes(remedy="; use pad_and_stack")
    if column.variety == Variety.SPARSE:
        return sparse.stack(column, axis)
    return column.adapter.stack(column.values, axis)


def concatenate(batches: Iterable[object], axis: int = 0) -> Any:
    """Return one nest in which each leaf is the batches' leaves, joined along `axis`.

    >>> nest.concatenate([{"x": np.arange(2)}, {"x": np.arange(3)}])
    {'x': array([0, 1, 0, 1, 2])}
    """
    axis = operator.index(axis)
    nests = as_elements(batches, "batches")
    return map_columns(lambda values: _concatenate(values, axis), nests, "concatenate", "batch")


def _concatenate(values: Sequence[Any], axis: int) -> Any:
    column = read_column(values, "batch")
    if column.variety == Variety.NONE:
        return None
    axis = column.axis(axis)
    if column.variety == Variety.RAGGED:
        return ragged.concatenate(column, axis)
    column.require_shapes(free_axis=axis)
    if column.variety == Variety.SPARSE:
        return sparse.concatenate(column, axis)
    return column.adapter.concatenate(column.values, axis)


def unstack(batch: object, axis: int = 0) -> list[Any]:
    """Undo `stack`: return one nest for each index along `axis`, on which all leaves must agree.

    >>> nest.unstack({"x": np.eye(2), "note": None})
    [{'x': array([1., 0.]), 'note': None}, {'x': array([0., 1.]), 'note': None}]
    """
    axis = operator.index(axis)
    walker = walker_of(RULES)
    slices: list[Sequence[Any] | None] = []
    lengths: dict[int, Path] = {}

    def take_apart(path: Path, leaf: object) -> object:
        with located("Cannot unstack"):
            column = read_column([leaf], "batch")
            parts = None if column.variety == Variety.NONE else _unstack(column, axis)
            if parts is not None:
                lengths.setdefault(len(parts), path)
                if len(lengths) > 1:
                    length, witness = next(iter(lengths.items()))
                    found = f"axis {axis} has size {len(parts)}"
                    raise ValueError(f"{found}, but {length} at {format_path(witness)}")
        slices.append(parts)
        return None if isinstance(leaf, tuple) else column.values[0]

    template = walker.map(take_apart, (batch,), is_one_tensor, SAME_TYPES, True)
    if not lengths:
        raise error_at((), "Cannot unstack", "the batch has no tensor, so its size is unknown")
    rows = ([parts if parts is None else parts[i] for parts in slices] for i in range(min(lengths)))
    return [walker.pack(template, row, None) for row in rows]


def _unstack(column: Column, axis: int) -> Sequence[Any]:
    value, axis = column.values[0], column.axis(axis)
    if column.variety == Variety.SPARSE:
        return sparse.unstack(value, axis)
    if column.variety == Variety.RAGGED:
        return ragged.unstack(value, axis)
    return column.adapter.unstack(value, axis)
