"""Counting once the storage that several arrays share."""

from __future__ import annotations

import bisect
import math
from collections.abc import Hashable, Sequence

from nest._tensors.extents import Extent


def own_sizes(extents: Sequence[Extent]) -> list[int]:
    """Return the bytes that count for each array. Of equal views, the first has them.

    A view with gaps counts in full, unless it repeats another or lies within ones without gaps.
    """
    by_memory: dict[Hashable, list[int]] = {}
    for index, extent in enumerate(extents):
        by_memory.setdefault(extent.memory, []).append(index)
    sizes = [0] * len(extents)
    for indices in by_memory.values():
        indices.sort(key=lambda i: (extents[i].has_gaps, extents[i].start, -extents[i].stop))
        covered = _Covered()
        for index in indices:
            sizes[index] = covered.add(extents[index])
    return sizes


class _Covered:
    """What is counted of one memory. Views without gaps come first, from the lowest address."""

    def __init__(self) -> None:
        self._starts: list[int] = []
        self._stops: list[int] = []
        self._with_gaps: set[Extent] = set()

    def add(self, extent: Extent) -> int:
        """Return how many of the bytes are new."""
        before = bisect.bisect(self._starts, extent.start)
        counted_to = self._stops[before - 1] if before else -math.inf
        if extent.stop <= counted_to or extent in self._with_gaps:
            return 0
        if extent.has_gaps:
            self._with_gaps.add(extent)
        elif extent.start > counted_to:
            self._starts.append(extent.start)
            self._stops.append(extent.stop)
        else:
            self._stops[-1] = extent.stop
            return extent.stop - int(counted_to)
        return extent.size
