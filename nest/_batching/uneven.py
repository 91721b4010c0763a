"""Padding the uneven lists within one value."""

from __future__ import annotations

from typing import Any

from nest._batching.padding_values import padding_for
from nest._tensors.adapters import NUMPY, adapter_of
from nest._tensors.dense import densify
from nest._tensors.python_values import LISTS_AND_TUPLES, PythonTensor, chained

_HOLE: tuple[Any, ...] = ()


def is_uneven(value: Any) -> bool:
    """Tell whether nested lists differ in length somewhere, but not in depth."""
    level, found = [value], False
    while level and LISTS_AND_TUPLES.issuperset(map(type, level)):
        found = found or len(set(map(len, level))) > 1
        level = chained(level)
    return found and LISTS_AND_TUPLES.isdisjoint(map(type, level))


def evened(value: Any, left_axis: int | None) -> tuple[PythonTensor, list[bool]]:
    """Return a tensor with the longest size of each axis, and which of its scalars are holes.

    A hole has one of the other scalars, so that it has no say in the dtype.
    """
    sizes: list[int] = []
    level = [value]
    while level and LISTS_AND_TUPLES.issuperset(map(type, level)):
        width, is_left = max(map(len, level)), len(sizes) == left_axis
        gaps = [[_HOLE] * (width - len(row)) for row in level]
        pairs = zip(gaps, level, strict=True) if is_left else zip(level, gaps, strict=True)
        level = chained(chained(list(pairs)))
        sizes.append(width)
    holes = [scalar is _HOLE for scalar in level]
    stand_in = level[holes.index(False)] if level else None
    return PythonTensor(tuple(sizes), [stand_in if x is _HOLE else x for x in level]), holes


def with_padding(array: Any, holes: list[bool], padding: object) -> Any:
    """Return `array` with the padding value in its `holes`."""
    if not holes:
        return array
    sources = NUMPY.xp.where(holes, -1, NUMPY.xp.arange(len(holes))).reshape(tuple(array.shape))
    return densify(adapter_of(array).reshape(array, [-1]), sources, padding_for(array, padding))
