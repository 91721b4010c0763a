"""Joining a column of dense arrays; and what sparse and ragged tensors have in common.

`Dense`, `Sparse` and `Ragged` have the same methods for joining. An axis counts from the front.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from nest._base.wording import clip
from nest._batching.column import Column, holds_no_numbers
from nest._batching.indices import Key, known_positions
from nest._batching.options import DEFAULTS, FixableError, Options, Remedy, exceeds
from nest._batching.padding_values import padding_for, padding_for_missing
from nest._batching.walk import Inputs
from nest._shapes.shape import TensorShape
from nest._tensors.adapters import PYTORCH, adapter_of
from nest._tensors.adapters.adapter import Adapter, Padding, Pieces, Shape
from nest._tensors.dense import densify
from nest._tensors.describing import describe_value
from nest._tensors.tensor import Tensor

USE_PAD_AND_STACK = "; use pad_and_stack"
USE_PADDING_VALUES = Remedy("to pad the other axes, pass", "padding_values", 0)


class Gathering:
    """A base for tensors that have no views. It slices them as an adapter slices arrays."""

    def gather(self, value: Any, keys: Sequence[Key], axis: int) -> Sequence[Any]:
        """Return one tensor for each slice or NumPy vector of positions."""
        raise NotImplementedError

    def unstack(self, value: Any, axis: int) -> Sequence[Any]:
        raise NotImplementedError

    def concatenate(self, column: Column, axis: int, options: Options, pads: bool) -> Any:
        raise NotImplementedError

    def blank(self, like: Any, axis: int, options: Options) -> Any:
        """Return one row of padding, with the other sizes of `like`."""
        raise NotImplementedError

    def with_padding(self, batch: Any, sources: Any, axis: int, options: Options) -> Any:
        both = [batch, self.blank(batch, axis, options)]
        column = Column(both, list(map(describe_value, both)), "the batch".format)
        joined = self.concatenate(column, axis, DEFAULTS, False)
        return self.take(joined, sources % (sources.max() + 2), axis)

    def take(self, value: Any, key: Key, axis: int) -> Any:
        [rows] = self.gather(value, [key if isinstance(key, slice) else known_positions(key)], axis)
        return self.unstack(rows, axis)[0] if isinstance(key, int) else rows

    select = take

    def split(self, value: Any, pieces: Pieces, axis: int) -> Sequence[Any]:
        return self.gather(value, pieces.slices, axis) if pieces.sizes else []


def padded_shape(column: Column, options: Options) -> Shape:
    """Return the shape to which each value is padded."""
    shapes = column.known_shapes()
    if (shape := options.shape_for(shapes)) is not None:
        return shape
    limits = options.limits() or ()
    wanted = clip(str(TensorShape(limits)), 100)
    remedy = Remedy("to pad to the longest, pass", "padded_shapes", None)
    if len(limits) != len(shapes[0]):
        raise FixableError(f"padded_shapes has {wanted}, but {column.has(0)}", remedy)
    index = next(index for index, sizes in enumerate(shapes) if exceeds(sizes, limits))
    raise FixableError(f"{column.has(index)}, longer than padded_shapes' {wanted}", remedy)


class Dense:
    def stack(self, column: Column, axis: int) -> Any:
        column.require_shapes(None, USE_PAD_AND_STACK)
        return column.adapter.stack(column.values, axis)

    def pad_and_stack(self, column: Column, axis: int, options: Options) -> Any:
        adapter, shape = column.adapter, padded_shape(column, options)
        batch = join_padded(adapter, column.values, column.known_shapes(), shape, options, None)
        return adapter.with_rows_along(batch, axis) if axis else batch

    def concatenate(self, column: Column, axis: int, options: Options, pads: bool) -> Any:
        adapter = column.adapter
        if pads and len(column.specs[0].sizes or ()) != 1:
            shape = padded_shape(column, options)
            return join_padded(adapter, column.values, column.known_shapes(), shape, options, axis)
        is_text = holds_no_numbers(column.specs[0])
        column.require_shapes(axis, USE_PADDING_VALUES._replace(value="" if is_text else 0))
        return adapter.concatenate(column.values, axis)

    def with_padding(self, batch: Any, sources: Any, axis: int, options: Options) -> Any:
        """Return the rows that a NumPy vector numbers, and a row of padding for each -1."""
        [shape] = adapter_of(batch).shapes([batch])
        is_filled = 0 not in (*shape[:axis], *shape[axis + 1 :])
        fill_value = padding_for_missing(batch, options.padding_values if is_filled else None)
        return densify(batch, sources, fill_value, axis)


def join_padded(
    adapter: Adapter,
    arrays: list[Any],
    shapes: list[Shape],
    padded: Shape,
    options: Options,
    axis: int | None,
) -> Any:
    """Pad arrays of one dtype, and concatenate them along `axis`; with None, stack them."""
    if are_unpadded(shapes, padded, axis):
        return adapter.stack(arrays, 0) if axis is None else adapter.concatenate(arrays, axis)
    # Only an array with elements tells whether its objects are str, bytes or neither.
    like = next((arrays[index] for index, shape in enumerate(shapes) if 0 not in shape), arrays[0])
    padding = Padding(padded, padding_for(like, options.padding_values), options.left_axis(axis))
    if axis is None:
        return adapter.pad_and_stack(arrays, shapes, padding)
    return adapter.pad_and_concatenate(arrays, shapes, padding, axis)


def are_unpadded(shapes: list[Shape], padded: Shape, joined: int | None = None) -> bool:
    """Tell whether no value needs padding, on any axis but one along which they are `joined`."""
    if joined is None:
        return shapes.count(padded) == len(shapes)
    return len({(*shape[:joined], *shape[joined + 1 :]) for shape in shapes}) == 1


def fix_shapes(inputs: Inputs) -> None:
    """Have a graph of `torch.jit.trace`, which checks no shapes, raise for others than these."""
    # A tensor that is used twice stays one object.
    fixed = {id(leaf): with_fixed_shape(leaf) for leaf in inputs.leaves}
    inputs.leaves = [fixed[id(leaf)] for leaf in inputs.leaves]


def with_fixed_shape(leaf: Any) -> Any:
    if adapter_of(leaf) is PYTORCH and isinstance(leaf, Tensor):
        for axis, size in enumerate(leaf.shape):
            [leaf] = PYTORCH.split(leaf, Pieces([int(size)]), axis)
    return leaf
