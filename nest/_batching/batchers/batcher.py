"""What a batcher does."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any

from nest._base.wording import clip
from nest._batching.column import Column
from nest._batching.indices import Key, known_positions
from nest._batching.options import Options, exceeds
from nest._batching.remedies import FixableError, Remedy
from nest._shapes.shape import TensorShape
from nest._tensors.adapters.adapter import Pieces, Shape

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

    def blank(self, like: Any, axis: int, rows: int, options: Options) -> Any:
        """Return a value that is all padding, and but for its `rows` has the shape of `like`."""
        raise NotImplementedError

    def concatenate(self, column: Column, axis: int, options: Options, pads: bool) -> Any:
        raise NotImplementedError


class Gathering(Batcher):
    """A batcher for tensors that have no views, so that all cutting is gathering."""

    def gather(self, value: Any, keys: Sequence[Key], axis: int) -> Sequence[Any]:
        """Return one tensor for each slice or NumPy vector of positions."""
        raise NotImplementedError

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
