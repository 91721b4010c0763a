"""Rewriting a nest with a function that sees containers as well as leaves."""

from __future__ import annotations

import enum
from collections.abc import Callable
from typing import Any, Final

from nest._base.errors import Path, check_callable, locate
from nest._traversal.engines.python_engine import IsLeaf, Walker, walk
from nest._traversal.matching import SAME_TYPES
from nest._traversal.plan import Step, places_backwards
from nest._traversal.registry import Registry, walker_of


class _Marker(enum.Enum):
    MAP_TO_NONE = enum.auto()

    def __repr__(self) -> str:
        return "nest.MAP_TO_NONE"


MAP_TO_NONE: Final = _Marker.MAP_TO_NONE


def traverse(
    func: Callable[[Any], object],
    structure: object,
    top_down: bool = True,
    *,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> Any:
    """Call `func` on every subtree, and put each result other than None in the subtree's place.

    >>> nest.traverse(lambda x: sum(x) if isinstance(x, list) else None, {"a": [1, 2], "b": 5})
    {'a': 3, 'b': 5}

    Return `MAP_TO_NONE` to put None there. From the top down, what is replaced is not entered;
    from the bottom up, `func` sees each container with its children already rewritten.
    """
    check_callable(func)
    if top_down:
        return rewrite_top_down(walker_of(registry), func, structure, is_leaf)
    return rewrite_bottom_up(walker_of(registry), lambda _, x: func(x), structure, is_leaf)


def rewrite_top_down(
    walker: Walker, func: Callable[[Any], object], structure: object, is_leaf: IsLeaf
) -> Any:
    results = []

    # The engine asks this once about each subtree, parents first.
    def settle(subtree: object) -> bool:
        result = func(subtree)
        is_open = result is None and not (is_leaf is not None and is_leaf(subtree))
        if is_open and walker.table.kind_of(type(subtree)).opens(subtree):
            return False
        results.append(_outcome(result, subtree))
        return True

    remaining = iter(results)
    return walker.map(lambda _: next(remaining), (structure,), settle, SAME_TYPES, False)


def rewrite_bottom_up(
    walker: Walker, func: Callable[[Path, Any], object], structure: object, is_leaf: IsLeaf
) -> Any:
    steps: list[Step] = []
    leaves = iter(walk(walker.table, structure, is_leaf, steps, True))
    values: list[Any] = []
    for step, prefix, entry in reversed(list(places_backwards(steps))):
        try:
            if step is None:
                subtree = next(leaves)
            else:
                kind, cls, keys, context, extras, _ = step
                start = len(values) - len(keys)
                subtree = kind.build(cls, keys, context, extras, values[start:])
                del values[start:]
            values.append(_outcome(func(prefix + entry, subtree), subtree))
        except Exception as error:
            locate(error, prefix + entry)
            raise
    return values[0]


def _outcome(result: object, subtree: object) -> object:
    if result is None:
        return subtree
    return None if result is MAP_TO_NONE else result
