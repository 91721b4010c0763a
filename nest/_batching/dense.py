"""What a batcher does for one variety of tensor; that of dense arrays; and cutting lists."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from nest._base.wording import clip
from nest._batching.column import Column, holds_no_numbers
from nest._batching.indices import Key, Unknown, known_positions, picker, read_key, within
from nest._batching.options import DEFAULTS, FixableError, Options, Remedy, exceeds
from nest._batching.padding_values import padding_for, padding_for_missing
from nest._batching.walk import Inputs
from nest._shapes.shape import TensorShape
from nest._tensors.adapters import NUMPY, PYTORCH, adapter_of
from nest._tensors.adapters.adapter import Adapter, Padding, Pieces, Shape
from nest._tensors.dense import densify
from nest._tensors.describing import describe_value
from nest._tensors.tensor import Tensor
from nest._traversal import all_are

USE_PAD_AND_STACK = "; use pad_and_stack"
USE_PADDING_VALUES = Remedy("to pad the other axes, pass", "padding_values", 0)


class Cutter:
    """Takes one leaf of a batch apart, along an axis that counts from the front."""

    def take(self, value: Any, key: Key, axis: int) -> Any:
        """Return the rows that `key`, which is in range, picks."""
        raise NotImplementedError

    def split(self, value: Any, pieces: Pieces, axis: int) -> Sequence[Any]:
        raise NotImplementedError

    def unstack(self, value: Any, axis: int) -> Sequence[Any]:
        raise NotImplementedError

    # The same for several values at once, which may be faster

    def take_checked(self, values: Sequence[Any], indices: Any, axis: int) -> list[Any] | None:
        """Like `take_each` for indices as given, if they can be checked on the way; else None."""
        return None

    def take_each(self, values: Sequence[Any], key: Key, axis: int) -> Sequence[Any]:
        return [self.take(value, key, axis) for value in values]

    def split_each(self, values: Sequence[Any], pieces: Pieces, axis: int) -> Sequence[Any]:
        return [self.split(value, pieces, axis) for value in values]

    def unstack_each(self, values: Sequence[Any], axis: int) -> Sequence[Iterable[Any]]:
        return [self.unstack(value, axis) for value in values]


@dataclasses.dataclass(slots=True)
class Group:
    """Leaves of a batch that are cut in one call."""

    cutter: Cutter
    values: list[Any]
    numbers: Sequence[int]  # among the batch's leaves
    axis: int
    size: int | None


class Batcher(Cutter):
    """Also joins a column, along an axis that counts from the front."""

    def stack(self, column: Column, axis: int) -> Any:
        raise NotImplementedError

    def pad_and_stack(self, column: Column, axis: int, options: Options) -> Any:
        raise NotImplementedError

    def with_padding(self, batch: Any, sources: Any, axis: int, options: Options) -> Any:
        """Return the rows that a NumPy vector numbers, and a row of padding for each -1."""
        raise NotImplementedError

    def concatenate(self, column: Column, axis: int, options: Options, pads: bool) -> Any:
        raise NotImplementedError


class Gathering(Batcher):
    """A batcher for tensors that have no views, so that all cutting is gathering."""

    def gather(self, value: Any, keys: Sequence[Key], axis: int) -> Sequence[Any]:
        """Return one tensor for each slice or NumPy vector of positions."""
        raise NotImplementedError

    def blank(self, like: Any, axis: int, options: Options) -> Any:
        """Return one row of padding, with the other sizes of `like`."""
        raise NotImplementedError

    def with_padding(self, batch: Any, sources: Any, axis: int, options: Options) -> Any:
        both = [batch, self.blank(batch, axis, options)]
        column = Column(both, list(map(describe_value, both)), "the batch".format)
        rows = sources.max() + 1
        return self.take(
            self.concatenate(column, axis, DEFAULTS, False), sources % (rows + 1), axis
        )

    def take(self, value: Any, key: Key, axis: int) -> Any:
        [rows] = self.gather(value, [key if isinstance(key, slice) else known_positions(key)], axis)
        return self.unstack(rows, axis)[0] if isinstance(key, int) else rows

    def split(self, value: Any, pieces: Pieces, axis: int) -> Sequence[Any]:
        return self.gather(value, pieces.slices(), axis) if pieces.sizes else []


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

    def with_padding(self, batch: Any, sources: Any, axis: int, options: Options) -> Any:
        [shape] = adapter_of(batch).shapes([batch])
        is_filled = 0 not in (*shape[:axis], *shape[axis + 1 :])
        fill_value = padding_for_missing(batch, options.padding_values if is_filled else None)
        return densify(batch, sources, fill_value, axis)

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


def fix_shapes(inputs: Inputs) -> None:
    """Have a graph of `torch.jit.trace`, which checks no shapes, raise for others than these."""
    # A tensor that is used twice stays one object.
    fixed = {id(leaf): with_fixed_shape(leaf) for leaf in inputs.leaves}
    inputs.leaves = [fixed[id(leaf)] for leaf in inputs.leaves]


def with_fixed_shape(leaf: Any) -> Any:
    if adapter_of(leaf) is PYTORCH and isinstance(leaf, Tensor):
        for axis, size in enumerate(leaf.shape):
            [leaf] = PYTORCH.split(leaf, [int(size)], axis)
    return leaf


class _Traced(Dense):
    """Takes rows by the indices as given, so that -1 is the last row of any batch."""

    def take_checked(self, values: Sequence[Any], indices: Any, axis: int) -> list[Any]:
        key = read_key(indices)
        checked = within(key, int(values[0].shape[axis]), axis)
        if getattr(key, "dtype", None) == "bool":
            values, key = list(map(with_fixed_shape, values)), checked
        return [self.take(value, key, axis) for value in values]


TRACED = _Traced()


class _Lists(Cutter):
    def take(self, value: Any, key: Key, axis: int) -> Any:
        return _at_depth(value, axis, picker(key))

    def take_checked(self, values: Sequence[Any], indices: Any, axis: int) -> list[Any] | None:
        if type(indices) is NUMPY.xp.ndarray and indices.ndim == 1 and indices.dtype.kind == "i":
            indices = indices.tolist()
        if axis or type(indices) is not list or not all_are(indices, int):
            return None
        try:
            return list(map(picker(indices), values))
        except IndexError:
            return None

    def take_each(self, values: Sequence[Any], key: Key, axis: int) -> Sequence[Any]:
        return super().take_each(values, key, axis) if axis else list(map(picker(key), values))

    def split_each(self, values: Sequence[Any], pieces: Pieces, axis: int) -> Sequence[Any]:
        if axis:
            return [[self.take(value, key, axis) for key in pieces.slices()] for value in values]
        return pieces.of_each(values, 0)

    def unstack(self, value: Any, axis: int) -> Sequence[Any]:
        """Only along axis 0."""
        return value  # type: ignore[no-any-return]


def _at_depth(rows: Any, depth: int, pick: Callable[[Any], Any]) -> Any:
    return type(rows)(_at_depth(row, depth - 1, pick) for row in rows) if depth else pick(rows)


LISTS = _Lists()
