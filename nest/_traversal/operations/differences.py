"""Listing every way in which two nests differ, where the engines stop at the first."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeAlias

from nest._base.errors import Difference, Path, StructureError, locate
from nest._base.exporting import exported
from nest._base.wording import format_key
from nest._traversal.engines.plan import Step, same_step
from nest._traversal.engines.python_engine import Walker
from nest._traversal.engines.shared import IsLeaf, check_nesting
from nest._traversal.kinds.attributes.comparison import same_settings
from nest._traversal.kinds.attributes.in_common import BUILT_IN_SETTINGS
from nest._traversal.kinds.kind import Node, Storage
from nest._traversal.operations.layout import beside_blueprints, described, is_any_described
from nest._traversal.rules.equality import position_of, same_key
from nest._traversal.rules.matching import ANY_TYPES, SAME_TYPES, Matching
from nest._traversal.rules.registry import Registry, walker_of
from nest._traversal.rules.table import Table

# What two nests have at one path.
Pair: TypeAlias = tuple[Path, Any, Any]
_Column: TypeAlias = Sequence[Any]
_Positions: TypeAlias = Sequence[int | None] | None
# Gives the pairs to go on with, of the keys and children that two containers at a path share.
_Shared: TypeAlias = Callable[[Path, _Column, _Column, _Column], Iterator[Pair]]


@exported
def diff(
    a: object,
    b: object,
    *,
    check_types: bool = True,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> list[Difference]:
    """List every difference in structure between two nests. Leaves are not compared.

    >>> for difference in nest.diff({"x": [1], "y": 2}, {"x": (1,), "z": 2}):
    ...     print(difference)
    at ['y']: the second lacks key 'y'
    at ['z']: the second has extra key 'z'
    at ['x']: the first has a list, but the second has a tuple

    Args:
        a: A nest, or a `Layout` or `NestedStructure` that describes one.
        b: The nest to compare it with, in any of those forms.
        check_types: Whether containers must also be of the same type.
        is_leaf: A predicate; subtrees for which it is true are treated as leaves.
        registry: Which classes are containers; by default, the global rules.

    Returns:
        A list of `Difference`, which is empty if `assert_same_structure` would pass. A key that
        only one side has is reported at that key's own path.
    """
    if is_any_described(a, b):
        a, b, is_leaf = described(a, is_leaf), described(b, is_leaf), beside_blueprints(is_leaf)
    matching = SAME_TYPES if check_types else ANY_TYPES
    walker = walker_of(registry)
    shared: _Shared = _all_pairs
    if is_leaf is None:  # It is to be asked only once about each subtree.
        sieve = _Sieve(walker, matching)
        if sieve.match(a, b):
            return []
        if walker.table.kind_of(tuple).storage == Storage.TUPLE:  # It packs children in tuples.
            shared = sieve.unmatched_pairs
    return find_differences(walker.table, a, b, is_leaf, matching, lambda *_: None, shared=shared)


def _all_pairs(path: Path, keys: _Column, xs: _Column, ys: _Column) -> Iterator[Pair]:
    return (((*path, key), x, y) for key, x, y in zip(keys, xs, ys, strict=False))


class _Sieve:
    """Lets the engine, which is faster, skip the subtrees that match. Each is walked once."""

    def __init__(self, walker: Walker, matching: Matching) -> None:
        self._walker, self._matching = walker, matching
        # Where the engine stopped last, from the next pair down. All before that matches.
        self._ahead: Path = ()

    def match(self, a: object, b: object) -> bool:
        try:
            self._walker.match((a, b), None, self._matching)
        except Exception as error:  # Python will meet it again, and know its whole path.
            is_placed = isinstance(error, StructureError) and not hasattr(error, "__notes__")
            self._ahead = error.path if is_placed else ()  # type: ignore[attr-defined]
            return False
        return True

    def unmatched_pairs(
        self, path: Path, keys: _Column, xs: _Column, ys: _Column
    ) -> Iterator[Pair]:
        at = position_of(self._ahead[0], keys) if self._ahead else None
        start = 0
        while at is not None or (at := self._next_unmatched(xs, ys, start, len(path))) is not None:
            self._ahead = self._ahead[1:]
            yield (*path, keys[at]), xs[at], ys[at]
            self._ahead, start, at = (), at + 1, None

    def _next_unmatched(self, xs: _Column, ys: _Column, start: int, depth: int) -> int | None:
        size = 16  # It doubles, so that slicing costs no more than the walk.
        while start < (end := min(start + size, len(xs), len(ys))):
            a, b = tuple(xs[start:end]), tuple(ys[start:end])
            for _ in range(depth):  # So that the limit on depth holds as in the whole nest.
                a, b = (a,), (b,)
            if not self.match(a, b):
                self._ahead = self._ahead[depth:] or (0,)
                return start + int(self._ahead[0])
            start, size = end, 2 * size
        return None


def find_differences(
    table: Table,
    a: object,
    b: object,
    is_leaf: IsLeaf,
    matching: Matching,
    leaf_fault: Callable[[Path, Any, Any], str | None],
    expand: Callable[[Path, Any, Any], Iterable[Pair] | None] | None = None,
    is_strict: bool = False,
    shared: _Shared = _all_pairs,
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
                    positions = matching.positions(first, other)
                    found = _container_differences(path, first, other, matching, positions)
                    if is_strict and not found and (fault := _layout_fault(x, y, first, other)):
                        found = [Difference(path, fault)]
                    differences += found
                    ancestors.append(x)
                    pending.append((shared(path, *_in_common(first, other, positions)), depth + 1))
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
    path: Path, first: Node, other: Node, matching: Matching, positions: _Positions
) -> list[Difference]:
    missing, extra = ([], []) if positions is None else matching.unshared_keys(first, other)
    may_differ = positions is not None or len(first.keys) != len(other.keys)
    faults = matching.faults(first, other, 1, of_keys=may_differ and not missing and not extra)
    lacks = f"{matching.name(1)} lacks {first.kind.entry}"
    has_extra = f"{matching.name(1)} has extra {other.kind.entry}"
    return [
        *(Difference(path, fault) for fault in faults),
        *(Difference((*path, key), f"{lacks} {format_key(key)}") for key in missing),
        *(Difference((*path, key), f"{has_extra} {format_key(key)}") for key in extra),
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
    attributes = [_named_settings(x, a), _named_settings(y, b)]
    for name in attributes[0] | attributes[1]:
        if not same_settings(*({name: each[name]} if name in each else {} for each in attributes)):
            own, found = (format_key(d[name]) if name in d else "not set" for d in attributes)
            expected = f"the attribute {format_key(name)} is {own} in the first"
            return f"{expected}, but {found} in the second"
    return "the containers differ in an attribute, or in the types of their keys or static fields"


def _named_settings(container: object, step: Step) -> dict[Any, Any]:
    """Return its attributes by name, with those that a standard container has in its context."""
    names = [name for base, name in BUILT_IN_SETTINGS.items() if isinstance(container, base)]
    return dict(step.extras or {}) | {name: getattr(container, name) for name in names}


def _in_common(first: Node, other: Node, positions: _Positions) -> tuple[_Column, _Column, _Column]:
    """Return the keys that both have, and each one's children there. Either may go on longer."""
    if positions is None:
        return first.keys, first.children, other.children
    is_shared = [at is not None for at in positions]
    keys, xs = (list(itertools.compress(each, is_shared)) for each in (first.keys, first.children))
    return keys, xs, [other.children[at] for at in positions if at is not None]
