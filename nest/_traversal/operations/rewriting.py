"""Rewriting a nest with a function that sees containers as well as leaves."""

from __future__ import annotations

import enum
from collections.abc import Callable
from typing import Any, Final

from nest._base.arguments import check_callable
from nest._base.errors import Path, locate
from nest._base.exporting import exported
from nest._traversal.engines.plan import places_in_postorder
from nest._traversal.engines.python_engine import Visit, Walker
from nest._traversal.engines.shared import ENTER, IsLeaf
from nest._traversal.rules.matching import SAME_TYPES
from nest._traversal.rules.registry import Registry, walker_of


class _Marker(enum.Enum):
    MAP_TO_NONE = enum.auto()

    def __repr__(self) -> str:
        return "nest.MAP_TO_NONE"

    def __reduce_ex__(self, protocol: object) -> Any:
        return "MAP_TO_NONE"


MAP_TO_NONE: Final = _Marker.MAP_TO_NONE
MAP_TO_NONE.__module__ = "nest"  # where pickle looks for that name


@exported
def traverse(
    func: Callable[[Any], object],
    structure: object,
    top_down: bool = True,
    *,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> Any:
    """Call `func` on every subtree, and replace those for which it returns a value.

    >>> nest.traverse(lambda x: sum(x) if isinstance(x, list) else None, {"a": [1, 2], "b": 5})
    {'a': 3, 'b': 5}

    Args:
        func: Called with each container and each leaf. It returns a replacement, None to keep the
            subtree, or `MAP_TO_NONE` to replace it with None.
        structure: The nest to rewrite.
        top_down: If true, parents come first, and replacements are not recursed into. If false,
            `func` sees each container with its children already rewritten.
        is_leaf: A predicate; subtrees for which it is true are treated as leaves.
        registry: Which classes are containers; by default, the global rules.

    Returns:
        The rewritten nest.

    Raises:
        TypeError: If `func` is not callable.
    """
    check_callable(func)
    rewrite = rewrite_top_down if top_down else rewrite_bottom_up
    return rewrite(walker_of(registry), lambda _, subtree: func(subtree), structure, is_leaf)


def rewrite_top_down(walker: Walker, func: Visit, structure: object, is_leaf: IsLeaf) -> Any:
    def visit(path: Path, subtree: object) -> object:
        result = func(path, subtree)
        if result is None and not (is_leaf is not None and is_leaf(subtree)):
            return ENTER
        return _outcome(result, subtree)

    return walker.rewrite(structure, visit)


def rewrite_bottom_up(walker: Walker, func: Visit, structure: object, is_leaf: IsLeaf) -> Any:
    leaves, plan = walker.plan((structure,), is_leaf, SAME_TYPES, True)
    remaining = iter(leaves)
    values: list[Any] = []
    for step, path in places_in_postorder(plan.steps()):
        try:
            if step is None:
                subtree = next(remaining)
            else:
                start = len(values) - len(step.keys)
                subtree = step.build(values[start:])
                del values[start:]
            values.append(_outcome(func(path, subtree), subtree))
        except Exception as error:
            locate(error, path)
            raise
    return values[0]


def _outcome(result: object, subtree: object) -> object:
    if result is None:
        return subtree
    return None if result is MAP_TO_NONE else result
