"""Cutting a Python list, or a tuple that was kept whole, into the same."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

from nest._batching.batchers.batcher import Cutter
from nest._batching.indices import Key, known_positions


class Lists(Cutter):
    def take(self, value: Any, key: Key, axis: int) -> Any:
        return _at_depth(value, axis, picker(key))

    def split(self, value: Any, sizes: Sequence[int], axis: int) -> Sequence[Any]:
        end = 0
        if not axis:
            return [value[end : (end := end + size)] for size in sizes]
        return [self.take(value, slice(end, end := end + size), axis) for size in sizes]


def picker(key: Key) -> Callable[[Any], Any]:
    """Return the function that takes the items at `key`, or at a list of positions."""
    if isinstance(key, (int, slice)):
        return operator.itemgetter(key)
    positions = key if type(key) is list else known_positions(key).tolist()
    if len(positions) < 2:  # An itemgetter would give no tuple.
        return lambda rows: type(rows)(rows[position] for position in positions)
    pick = operator.itemgetter(*positions)
    return lambda rows: type(rows)(pick(rows))


def _at_depth(rows: Any, depth: int, pick: Callable[[Any], Any]) -> Any:
    return type(rows)(_at_depth(row, depth - 1, pick) for row in rows) if depth else pick(rows)


LISTS = Lists()
