"""Splitting a nest's leaves between copies of it, and joining them again."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from nest._base.arguments import check_callable
from nest._base.errors import Path, StructureError, locate, unplaced_error
from nest._base.exporting import exported
from nest._traversal.engines.plan import leaf_path
from nest._traversal.engines.shared import IsLeaf
from nest._traversal.kinds.kind import Node
from nest._traversal.rules.matching import ANY_TYPES, SAME_TYPES, Matching, ordinal
from nest._traversal.rules.registry import Registry, walker_of


@exported
def partition(
    predicate: Callable[[Any], object],
    structure: object,
    *,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> tuple[Any, Any]:
    """Split the leaves of a nest between two copies of it.

    >>> nest.partition(lambda x: isinstance(x, float), {"rate": 0.1, "step": 7})
    ({'rate': 0.1, 'step': None}, {'rate': None, 'step': 7})

    Args:
        predicate: Called with each leaf.
        structure: The nest to split.
        is_leaf: A predicate; subtrees for which it is true are treated as leaves.
        registry: Which classes are containers; by default, the global rules.

    Returns:
        Two nests like `structure`: one with the leaves for which `predicate` is true, and one with
        the rest. Each has None where the other has a leaf.

    Raises:
        TypeError: If `predicate` is not callable.
    """
    return _partition(predicate, structure, is_leaf, registry, with_path=False)


@exported
def partition_with_path(
    predicate: Callable[[Path, Any], object],
    structure: object,
    *,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> tuple[Any, Any]:
    """Like `partition`, but also pass each leaf's path to the predicate.

    >>> nest.partition_with_path(lambda path, _: "head" in path, {"body": 1, "head": [2]})
    ({'body': None, 'head': [2]}, {'body': 1, 'head': [None]})

    Args:
        predicate: Called as `predicate(path, leaf)` for each leaf.
        structure: The nest to split.
        is_leaf: A predicate; subtrees for which it is true are treated as leaves.
        registry: Which classes are containers; by default, the global rules.

    Returns:
        Two nests like `structure`: one with the leaves for which `predicate` is true, and one with
        the rest. Each has None where the other has a leaf.

    Raises:
        TypeError: If `predicate` is not callable.
    """
    return _partition(predicate, structure, is_leaf, registry, with_path=True)


def _partition(
    predicate: Callable[..., object],
    structure: object,
    is_leaf: IsLeaf,
    registry: Registry | None,
    with_path: bool,
) -> tuple[Any, Any]:
    check_callable(predicate, "predicate")
    leaves, plan = walker_of(registry).plan((structure,), is_leaf, SAME_TYPES, True)
    calls = zip(plan.paths(), leaves, strict=True) if with_path else zip(leaves)
    selected: list[Any] = [None] * len(leaves)
    rest = leaves.copy()
    for index, arguments in enumerate(calls):
        try:
            if predicate(*arguments):
                selected[index], rest[index] = leaves[index], None
        except Exception as error:
            locate(error, leaf_path(plan.steps(), index))
            raise
    return plan.pack(selected), plan.pack(rest)


@exported
def combine(
    *parts: object,
    check_types: bool = True,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> Any:
    """Undo `partition`: at each leaf, take the one value that is not None.

    >>> nest.combine({"rate": 0.1, "step": None}, {"rate": None, "step": 7})
    {'rate': 0.1, 'step': 7}

    Args:
        *parts: One or more nests with the same structure.
        check_types: Whether containers must also be of the same type.
        is_leaf: A predicate; subtrees for which it is true are treated as leaves.
        registry: Which classes are containers; by default, the global rules.

    Returns:
        A nest like the first part. A leaf is None only if it is None in every part.

    Raises:
        StructureError: If the parts differ in structure, if two have a value at the same path, or
            if none is given.
    """
    if not parts:
        raise StructureError("There is nothing to combine: pass at least one part.")

    walker = walker_of(registry)

    def is_leaf_or_hole(subtree: object) -> object:
        return subtree is None or (is_leaf is not None and is_leaf(subtree))

    # A registry may have made None an empty node.
    stops_at = is_leaf_or_hole if is_leaf is not None or walker.is_nested(None) else None
    matching = _SAME_TYPES if check_types else ANY_TYPES
    return walker.map(_only_value, parts, stops_at, matching, False)


class _Combining(Matching):
    def types_match(self, first: Node, other: Node) -> bool:
        # A torch.Size with holes has become a tuple.
        one, another = (node.kind.fallback_class or node.type for node in (first, other))
        return one is another or super().types_match(first, other)


_SAME_TYPES = _Combining(True)


def _only_value(*leaves: object) -> object:
    value = None
    for leaf in leaves:
        if leaf is not None:
            if value is not None:
                first, second, *_ = (ordinal(i) for i, x in enumerate(leaves) if x is not None)
                raise unplaced_error("Parts overlap", f"{first} and {second} both have a value")
            value = leaf
    return value
