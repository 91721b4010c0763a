"""Plans: the containers of a nest, listed in the order in which they are rebuilt."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias, TypeVar

from nest._base.errors import Path, locate
from nest._traversal.kinds.kind import Kind

_T = TypeVar("_T")

# (kind, class, keys, context, extras, number of leaves up to the container's end). A container
# comes after all that it holds.
Step: TypeAlias = tuple[Kind, Any, Sequence[Any], Any, Any, int]


def rebuild(steps: Sequence[Step], leaves: Sequence[Any]) -> Any:
    """Return the nest that `steps` describe, around `leaves`."""
    values: list[Any] = []
    used = 0
    for step in steps:
        kind, cls, keys, context, extras, end = step
        if end > used:
            values += leaves[used:end]
            used = end
        start = len(values) - len(keys)
        try:
            values[start:] = (kind.build(cls, keys, context, extras, values[start:]),)
        except Exception as error:
            locate(error, step_path(steps, step))
            raise
    return values[0] if steps else leaves[0]


def fold(steps: Sequence[Step], leaves: Sequence[_T], join: Callable[[Step, list[_T]], _T]) -> _T:
    """Reduce a nest from the bottom up, with `join(step, children)` in place of each container."""
    values: list[_T] = []
    used = 0
    for step in steps:
        values += leaves[used : step[5]]
        used = step[5]
        start = len(values) - len(step[2])
        values[start:] = [join(step, values[start:])]
    return values[0] if steps else leaves[0]


def places_backwards(steps: Sequence[Step]) -> Iterator[tuple[Step | None, Path, Path]]:
    """Yield (step, or None for a leaf; parent's path; own entry) from the root, right to left."""
    leaves_left = steps[-1][5] if steps else 1
    steps_left = len(steps)
    pending: list[tuple[Path, Path]] = [((), ())]
    while pending:
        prefix, entry = pending.pop()
        if steps_left and steps[steps_left - 1][5] == leaves_left:
            steps_left -= 1
            step = steps[steps_left]
            yield step, prefix, entry
            path = prefix + entry
            pending += [(path, (key,)) for key in step[2]]
        else:
            leaves_left -= 1
            yield None, prefix, entry


def leaf_paths(steps: Sequence[Step]) -> list[Path]:
    paths = [prefix + entry for step, prefix, entry in places_backwards(steps) if step is None]
    paths.reverse()
    return paths


def leaf_path(steps: Sequence[Step], index: int) -> Path:
    places = [place for place in places_backwards(steps) if place[0] is None]
    _, prefix, entry = places[-1 - index]
    return prefix + entry


def step_path(steps: Sequence[Step], wanted: Step) -> Path:
    return next(prefix + entry for step, prefix, entry in places_backwards(steps) if step is wanted)
