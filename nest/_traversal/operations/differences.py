"""Listing every way in which two nests differ, where the engines stop at the first."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

from nest._base.errors import Difference, Path, StructureError, locate
from nest._base.exporting import exported
from nest._base.wording import format_key
from nest._traversal.engines.shared import IsLeaf, check_nesting
from nest._traversal.kinds.kind import Node
from nest._traversal.operations.layout import beside_blueprints, described, is_any_described
from nest._traversal.rules.equality import same_keys
from nest._traversal.rules.matching import ANY_TYPES, SAME_TYPES, Matching
from nest._traversal.rules.registry import Registry, walker_of
from nest._traversal.rules.table import Table

# What two nests have at one path.
Pair: TypeAlias = tuple[Path, Any, Any]


@exported
def diff(
    a: object,
    b: object,
    *,
    check_types: bool = True,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> list[Difference]:
    """Return every structural difference; none if `assert_same_structure` would pass.

    >>> for difference in nest.diff({"x": [1], "y": 2}, {"x": (1,), "z": 2}):
    ...     print(difference)
    at ['y']: the second lacks key 'y'
    at ['z']: the second has extra key 'z'
    at ['x']: the first has a list, but the second has a tuple

    A key that only one side has is a difference at that key's own path. Leaves are not compared.
    """
    if is_any_described(a, b):
        a, b, is_leaf = described(a, is_leaf), described(b, is_leaf), beside_blueprints(is_leaf)
    matching = SAME_TYPES if check_types else ANY_TYPES
    walker = walker_of(registry)
    if is_leaf is None:  # It is to be asked only once about each subtree.
        with contextlib.suppress(StructureError):
            walker.match((a, b), None, matching)
            return []
    return find_differences(walker.table, a, b, is_leaf, matching, lambda *pair: None)


def find_differences(
    table: Table,
    a: object,
    b: object,
    is_leaf: IsLeaf,
    matching: Matching,
    leaf_fault: Callable[[Path, Any, Any], str | None],
    expand: Callable[[Path, Any, Any], Iterable[Pair] | None] | None = None,
) -> list[Difference]:
    """Return the structural differences, and what `leaf_fault` has against each pair of leaves.

    `expand` is asked first about each pair, and may give others to compare in its place.
    """

    def split(subtree: object) -> Node | None:
        return None if is_leaf is not None and is_leaf(subtree) else table.split(subtree)

    table.refresh()
    differences: list[Difference] = []
    ancestors: list[Any] = []
    # The pairs that are left at each level, and the number of containers around them.
    pending: list[tuple[Iterator[Pair], int]] = [(iter([((), a, b)]), 0)]
    while pending:
        pairs, depth = pending[-1]
        del ancestors[depth:]
        for path, x, y in pairs:
            try:
                if expand is not None and (others := expand(path, x, y)) is not None:
                    pending.append((iter(others), depth))
                    break
                first = split(x)
                other = None if first is None and matching.up_to else split(y)
                if first is not None and other is not None:
                    check_nesting(ancestors, x)
                    differences += _container_differences(path, first, other, matching)
                    ancestors.append(x)
                    pending.append((_shared_children(path, first, other, matching), depth + 1))
                    break
                if first is None and other is None:
                    fault = leaf_fault(path, x, y)
                else:
                    fault = matching.leaf_fault(first, other, x, y, 1)
            except Exception as error:
                locate(error, path)
                raise
            if fault is not None:
                differences.append(Difference(path, fault))
        else:
            pending.pop()
    return differences


def _container_differences(
    path: Path, first: Node, other: Node, matching: Matching
) -> list[Difference]:
    by_key = not same_keys(first.keys, other.keys) and matching.by_key(first, other)
    missing, extra = matching.unshared_keys(first, other) if by_key else ([], [])
    faults = matching.faults(first, other, 1, of_keys=not missing and not extra)
    name = matching.name(1)
    return [
        *(Difference(path, fault) for fault in faults),
        *(Difference((*path, key), f"{name} lacks {_entry(first, key)}") for key in missing),
        *(Difference((*path, key), f"{name} has extra {_entry(other, key)}") for key in extra),
    ]


def _entry(node: Node, key: object) -> str:
    return f"{node.kind.entry} {format_key(key)}"


def _shared_children(path: Path, first: Node, other: Node, matching: Matching) -> Iterator[Pair]:
    positions = matching.positions(first, other)
    if positions is None:
        positions = range(len(other.children))
    return (
        ((*path, key), child, other.children[position])
        for key, child, position in zip(first.keys, first.children, positions, strict=False)
        if position is not None
    )
