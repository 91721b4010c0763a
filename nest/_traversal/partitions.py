"""Splitting a nest's leaves between copies of it, and joining them again."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from nest._base.errors import StructureError, check_callable, unplaced_error
from nest._traversal.engines.python_engine import IsLeaf
from nest._traversal.kinds.kind import Node
from nest._traversal.kinds.sequences import TorchSize
from nest._traversal.matching import SAME_TYPES, Matching, ordinal
from nest._traversal.registry import Registry, walker_of


def partition(
    predicate: Callable[[Any], object],
    structure: object,
    *,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> tuple[Any, Any]:
    """Return a copy with the leaves that `predicate` accepts, and one with the rest.

    >>> nest.partition(lambda x: isinstance(x, float), {"rate": 0.1, "step": 7})
    ({'rate': 0.1, 'step': None}, {'rate': None, 'step': 7})

    None marks the holes.
    """
    check_callable(predicate, "predicate")
    walker = walker_of(registry)
    rest: list[Any] = []

    def select(leaf: object) -> object:
        is_selected = bool(predicate(leaf))
        rest.append(None if is_selected else leaf)
        return leaf if is_selected else None

    selected = walker.map(select, (structure,), is_leaf, SAME_TYPES, False)
    return selected, walker.pack(structure, rest, is_leaf)


def combine(
    *parts: object,
    check_types: bool = True,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> Any:
    """Undo `partition`: fill each hole from the one part that has a value there.

    >>> nest.combine({"rate": 0.1, "step": None}, {"rate": None, "step": 7})
    {'rate': 0.1, 'step': 7}
    """
    if not parts:
        raise StructureError("There is nothing to combine: pass at least one part.")

    # A registry may have made None an empty node.
    def is_leaf_or_hole(subtree: object) -> object:
        return subtree is None or (is_leaf is not None and is_leaf(subtree))

    asked = (
        None if is_leaf is None and not walker_of(registry).table.split(None) else is_leaf_or_hole
    )
    return walker_of(registry).map(_only_value, parts, asked, _Combining(check_types), False)


class _Combining(Matching):
    def types_match(self, first: Node, other: Node) -> bool:
        # A torch.Size with holes has become a tuple.
        sizes = (node[1] is tuple or isinstance(node[0], TorchSize) for node in (first, other))
        return all(sizes) or super().types_match(first, other)


def _only_value(*leaves: object) -> object:
    filled = [index for index, leaf in enumerate(leaves) if leaf is not None]
    if len(filled) > 1:
        both = f"{ordinal(filled[0])} and {ordinal(filled[1])}"
        raise unplaced_error("Parts overlap", f"{both} both have a value")
    return leaves[filled[0]] if filled else None
