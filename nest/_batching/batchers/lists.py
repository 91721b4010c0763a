"""Cutting a Python list or tuple into the same."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from nest._batching.batchers.batcher import Cutter
from nest._batching.indices import Key, picker
from nest._tensors.adapters import NUMPY
from nest._tensors.adapters.adapter import Pieces
from nest._traversal import all_are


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
