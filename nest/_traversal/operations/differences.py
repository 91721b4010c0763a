"""Listing every way in which two nests differ, where the engines stop at the first."""

from __future__ import annotations

import contextlib
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

from nest._base.errors import Difference, Path, StructureError, locate
from nest._base.exporting import exported
from nest._base.wording import format_key
from nest._traversal.engines.plan import Step, same_step
from nest._traversal.engines.shared import IsLeaf, check_nesting
from nest._traversal.kinds.kind import Node
from nest._traversal.kinds.own_storage.inspection import same_settings
from nest._traversal.operations.layout import beside_blueprints, described, is_any_described
from nest._traversal.rules.equality import same_key, same_keys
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
    is_strict: bool = False,
) -> list[Difference]:
    """Return the structural differences, and what `leaf_fault` has against each pair of leaves.

    `expand` is asked first about each pair, and may give others to compare in its place. With
    `is_strict`, containers that match must also be the same to a layout.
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
                    found = _container_differences(path, first, other, matching)
                    if is_strict and not found and (fault := _layout_fault(x, y, first, other)):
                        found = [Difference(path, fault)]
                    differences += found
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


def _layout_fault(x: Any, y: Any, first: Node, other: Node) -> str | None:
    a, b = (
        Step(node.kind, node.type, node.keys, node.context, node.kind.settings(each), 0)
        for each, node in ((x, first), (y, other))
    )
    if same_step(a, b):
        return None
    if a.type is not b.type:
        return SAME_TYPES.type_fault(a.type, b.type, 1)
    orders = [step.kind.key_order(step.context) or () for step in (a, b)]
    for one, two in zip(*orders, strict=True):
        if type(one) is not type(two) or not same_key(one, two):
            return f"the first has the key {format_key(one)} where the second has {format_key(two)}"
    settings = [_named_settings(x, a), _named_settings(y, b)]
    for name in settings[0] | settings[1]:
        if not same_settings(*({name: each[name]} if name in each else {} for each in settings)):
            own, found = (
                format_key(each[name]) if name in each else "not set" for each in settings
            )
            return (
                f"the setting {format_key(name)} is {own} in the first, but {found} in the second"
            )
    return "the containers differ in their settings, or in the types of their keys or static fields"


def _named_settings(container: object, step: Step) -> dict[Any, Any]:
    """The standard containers keep theirs in the context, which has no names."""
    settings = dict(step.extras or {})
    if isinstance(container, deque):
        settings["maxlen"] = container.maxlen
    elif isinstance(container, defaultdict):
        settings["default_factory"] = container.default_factory
    return settings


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
