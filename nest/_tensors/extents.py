"""Where in memory an array's elements lie."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from nest._tensors.adapters.adapter import Placement


class Extent(NamedTuple):
    """The bytes among which an array's elements lie."""

    memory: Hashable
    start: int
    stop: int
    size: int  # of those that it uses
    axes: frozenset[tuple[int, int]] = frozenset()  # each (length, stride)

    @property
    def has_gaps(self) -> bool:
        return self.size < self.stop - self.start


def extent_of(placement: Placement, shape: Sequence[int], width: int) -> Extent:
    """`shape` has no zero, and `width` is the size of an element."""
    axes = [(n, step) for n, step in zip(shape, placement.strides, strict=True) if n > 1 and step]
    reaches = [(length - 1) * stride for length, stride in axes]
    start = placement.address + sum(reach for reach in reaches if reach < 0)
    span = sum(map(abs, reaches)) + width
    size = min(math.prod(length for length, _ in axes) * width, span)
    pattern = frozenset((length, abs(stride)) for length, stride in axes)
    return Extent(placement.memory, start, start + span, size, pattern)


def may_overlap(a: Extent, b: Extent) -> bool:
    """False if they lie apart, or keep to their own parts of each stride, as two columns do."""
    if a.memory != b.memory or a.stop <= b.start or b.stop <= a.start:
        return False
    offset = b.start - a.start
    return not any(
        _width_within(a, stride) <= offset % stride <= stride - _width_within(b, stride)
        for _, stride in a.axes | b.axes
    )


def _width_within(extent: Extent, period: int) -> int:
    """Return how many bytes it spans, if addresses are taken modulo `period`."""
    whole = sum((length - 1) * stride for length, stride in extent.axes if not stride % period)
    return extent.stop - extent.start - whole
