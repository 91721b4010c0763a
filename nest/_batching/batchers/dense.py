"""Batching dense arrays, which their adapter does."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from nest._batching.batchers.batcher import (
    USE_PAD_AND_STACK,
    USE_PADDING_VALUES,
    Batcher,
    padded_shape,
)
from nest._batching.column import Column
from nest._batching.indices import Key, Unknown
from nest._batching.padding_options import Padding
from nest._batching.padding_values import padding_for
from nest._tensors.adapters import adapter_of
from nest._tensors.adapters.adapter import Filling


class Dense(Batcher):
    def stack(self, column: Column, axis: int) -> Any:
        column.require_shapes(None, USE_PAD_AND_STACK)
        return column.adapter.stack(column.values, axis)

    def pad_and_stack(self, column: Column, padding: Padding) -> Any:
        if not (shape := padded_shape(column, padding)):
            return column.adapter.stack(column.values, 0)
        filling = Filling(shape, _padding_value(column, padding), bool(padding.is_left))
        return column.adapter.pad_and_stack(column.values, column.known_shapes(), filling)

    def concatenate(self, column: Column, axis: int, padding: Padding | None) -> Any:
        if padding is None or len(column.specs[0].sizes or ()) == 1:
            column.require_shapes(axis, USE_PADDING_VALUES)
            return column.adapter.concatenate(column.values, axis)
        filling = Filling(padded_shape(column, padding), _padding_value(column, padding))
        shapes = column.known_shapes()
        return column.adapter.pad_and_concatenate(column.values, shapes, filling, axis)

    def take(self, value: Any, key: Key, axis: int) -> Any:
        adapter = adapter_of(value)
        if isinstance(key, (int, slice)):
            return adapter.select(value, key, axis)
        if not isinstance(key, Unknown):
            return adapter.take(value, key, axis)
        if adapter_of(key.indices) is not adapter:
            raise TypeError(f"the indices are not known yet, and this leaf is in {adapter.name}")
        return adapter.take(value, key.indices, axis)

    def split(self, value: Any, sizes: Sequence[int], axis: int) -> Sequence[Any]:
        return adapter_of(value).split(value, sizes, axis)

    def unstack(self, value: Any, axis: int) -> Sequence[Any]:
        return adapter_of(value).unstack(value, axis)


def _padding_value(column: Column, padding: Padding) -> Any:
    """Only an array with elements tells whether its objects are str, bytes or neither."""
    pairs = zip(column.values, column.specs, strict=True)
    filled = (array for array, spec in pairs if 0 not in (spec.sizes or ()))
    return padding_for(next(filled, column.values[0]), padding.value)
