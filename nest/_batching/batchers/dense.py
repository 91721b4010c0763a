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
from nest._batching.column import Column, holds_no_numbers
from nest._batching.indices import Key, Unknown
from nest._batching.options import Options
from nest._batching.padding_values import padding_for, padding_for_missing
from nest._tensors.adapters import adapter_of
from nest._tensors.adapters.adapter import Adapter, Padding, Pieces, Shape


class Dense(Batcher):
    def stack(self, column: Column, axis: int) -> Any:
        column.require_shapes(None, USE_PAD_AND_STACK)
        return column.adapter.stack(column.values, axis)

    def pad_and_stack(self, column: Column, axis: int, options: Options) -> Any:
        adapter = column.adapter
        shape, shapes = padded_shape(column, options), column.known_shapes()
        if are_unpadded(shapes, shape):
            return adapter.stack(column.values, axis)
        padding = Padding(shape, _padding_value(column, options), options.left_axis())
        batch = adapter.pad_and_stack(column.values, shapes, padding)
        return adapter.with_rows_along(batch, axis) if axis else batch

    def concatenate(self, column: Column, axis: int, options: Options, pads: bool) -> Any:
        adapter = column.adapter
        if pads and len(column.specs[0].sizes or ()) != 1:
            shape, shapes = padded_shape(column, options), column.known_shapes()
            if not are_unpadded(shapes, shape, axis):
                padding = Padding(shape, _padding_value(column, options), options.left_axis(axis))
                return adapter.pad_and_concatenate(column.values, shapes, padding, axis)
        is_text = holds_no_numbers(column.specs[0])
        column.require_shapes(axis, USE_PADDING_VALUES._replace(value="" if is_text else 0))
        return adapter.concatenate(column.values, axis)

    def blank(self, like: Any, axis: int, rows: int, options: Options) -> Any:
        adapter = adapter_of(like)
        [shape] = adapter.shapes([like])
        fill_value = padding_for_missing(like, options.padding_values if rows else None)
        return adapter.full((*shape[:axis], rows, *shape[axis + 1 :]), fill_value, like)

    def take(self, value: Any, key: Key, axis: int) -> Any:
        adapter = adapter_of(value)
        if isinstance(key, (int, slice)):
            return adapter.select(value, key, axis)
        if not isinstance(key, Unknown):
            return adapter.take(value, key, axis)
        if adapter_of(key.indices) is not adapter:
            raise TypeError(f"the indices are not known yet, and this leaf is in {adapter.name}")
        return adapter.take(value, key.indices, axis)

    def split(self, value: Any, pieces: Pieces, axis: int) -> Sequence[Any]:
        return adapter_of(value).split(value, pieces.sizes, axis)

    def unstack(self, value: Any, axis: int) -> Sequence[Any]:
        return adapter_of(value).unstack(value, axis)


class ExactDense(Dense):
    """Cuts arrays of which their adapter's `are_exact_dense` is true, with its bulk calls."""

    def __init__(self, adapter: Adapter) -> None:
        self.adapter = adapter
        # Bound here, since a method that only passes the call on costs as much as a small cut.
        self.take_checked = adapter.take_checked  # type: ignore[method-assign,assignment]
        self.split_each = adapter.split_each  # type: ignore[method-assign,assignment]
        self.unstack_each = adapter.unstack_each  # type: ignore[method-assign,assignment]

    def take_each(self, values: Sequence[Any], key: Key, axis: int) -> Sequence[Any]:
        cls = type(key)
        if cls is int or cls is slice:
            select = self.adapter.select
            return [select(value, key, axis) for value in values]
        if cls is Unknown:
            return super().take_each(values, key, axis)
        return self.adapter.take_each(values, key, axis)


def are_unpadded(shapes: list[Shape], padded: Shape, joined: int | None = None) -> bool:
    """Tell whether no value needs padding, on any axis but one along which they are `joined`."""
    if joined is None:
        return shapes.count(padded) == len(shapes)
    return len({(*shape[:joined], *shape[joined + 1 :]) for shape in shapes}) == 1


def _padding_value(column: Column, options: Options) -> Any:
    """Only an array with elements tells whether its objects are str, bytes or neither."""
    pairs = zip(column.values, column.specs, strict=True)
    filled = (array for array, spec in pairs if 0 not in (spec.sizes or ()))
    return padding_for(next(filled, column.values[0]), options.padding_values)
