"""Matching the containers that the nests have at one path, and splitting those that need care.

The engine splits most containers itself. This module does it where a key may be missing, and for a
container that "knows its rows": one with a batch size of its own, such as a TensorDict.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from types import NoneType
from typing import Any

from nest._base.errors import Path, StructureError, awaiting_path
from nest._base.wording import an_instance, format_keys
from nest._batching.options import (
    FixableError,
    Given,
    OptionError,
    Options,
    allowing_missing,
    may_be_absent,
)
from nest._traversal import Level, Matching, Walker, all_are, in_visiting_order, untraced
from nest._traversal.kinds import MISSING, Kind, Node, Rows

KEEP_WHOLE = "to batch such a list as one value, pass is_leaf"
_SIZES = "batch_size"  # the key of the last child of a container that knows its rows


class Mismatch(StructureError):
    """The nests differ at `path`. Its arguments say how, and whether both are containers."""


class Operation(Matching):
    """How a batching function matches its nests, and what its errors call it and them."""

    def __init__(self, action: str, name: Callable[[int], str]) -> None:
        # The first nest says where the tensors are.
        super().__init__(True, up_to=True, name=name, summary=f"Cannot {action}")
        self.action = action
        self.adds_axis = action in ("stack", "pad and stack")
        self.replaces_rows = action in ("put", "choose rows")

    def among(self, indices: Sequence[int]) -> Operation:
        """Return the operation on only the nests that `indices` number."""
        return Operation(self.action, lambda index: self.name(indices[index]))

    def align(self, first: Any, other: Node | None, a: Any, b: Any, index: int) -> Any:
        try:
            return super().align(first, other, a, b, index)
        except StructureError:
            if other is None:
                fault = self.leaf_fault(first, other, a, b, index)
            else:
                is_sequence = first.type is other.type and first.type in (list, tuple)
                fault = self.faults(first, other, index)[0] + f"; {KEEP_WHOLE}" * is_sequence
        error = Mismatch(fault, other is not None)
        raise awaiting_path(error, lambda error, path: setattr(error, "path", path))


@untraced
def open_row(
    row: Sequence[Any], operation: Operation, walker: Walker, options: Options, nested: Given
) -> Level:
    """Return a node that has the children of all `row`. Where a part is missing, it has None."""
    may_lack, name = options.allow_missing or "allow_missing" in nested, operation.name
    present = [at for at, each in enumerate(row) if each is not None or not may_lack]
    first = row[present[0]]
    kind = _kind_of(first, walker)
    if knows_rows := len(row) > 1 and kind.for_batching():
        for at in present:
            if type(row[at]) is not type(first) and not _kind_of(row[at], walker).for_batching():
                found = f"{name(at)} has {an_instance(type(row[at]))}"
                raise TypeError(f"{name(present[0])} has {an_instance(type(first))}, but {found}")
    if (may_lack or knows_rows) and (items := items_of_each(row, walker)):
        node = _with_all_keys(kind, first, items)
        if not options.allow_missing:
            _require_keys({at: items[at] for at in present}, operation, walker, nested)
        columns = [tuple(map(dict.get, items, itertools.repeat(key))) for key in node.keys]
    else:
        node = kind.split(first)  # type: ignore[assignment]
        children: list[Sequence[Any]] = [[None] * len(node.keys)] * len(row)
        children[present[0]] = node.children
        align = (operation.among(present) if may_lack else operation).align
        for index, at in enumerate(present[1:], 1):
            other = _kind_of(row[at], walker).split(row[at])
            children[at] = align(node, other, first, row[at], index)
        columns = list(zip(*children, strict=True))
    level = Node(node.kind, node.type, node.keys, tuple(columns), node.context)
    return level, node.kind.extras(first), present[0]


def _require_keys(
    items: dict[int, dict[Any, Any]], operation: Operation, walker: Walker, nested: Given
) -> None:
    """Raise if one of the numbered mappings lacks a key that `allow_missing` does not name."""
    unshared = unshared_keys(list(items.values()))
    needed = [key for key in unshared if not may_be_absent(key, nested, walker)]
    for index, each in items.items() if needed else ():
        if lacked := [key for key in needed if key not in each]:
            fault = f"{operation.name(index)} lacks {format_keys('key', lacked)}"
            raise FixableError(fault, allowing_missing(operation.action, needed))


def _with_all_keys(kind: Kind, container: object, items: list[dict[Any, Any]]) -> Node:
    """Return the node for mappings whose keys may differ, given the first and the items of each."""
    order = dict.fromkeys(itertools.chain.from_iterable(items))
    first: Any = kind.split(order if type(container) is dict else container)
    if len(order) > len(first.keys):
        if (context := first.kind.with_keys(first.context, tuple(order))) is MISSING:
            raise TypeError(f"no key can be added to {an_instance(first.type)}")
        first = first._replace(keys=in_visiting_order(order)[0], context=context)
    return first  # type: ignore[no-any-return]


def items_of_each(containers: Sequence[Any], walker: Walker) -> list[dict[Any, Any]] | None:
    """Return each mapping's items in its own order, and none for None; or None for other things."""
    if all_are(containers, dict, NoneType) and not walker.table.kind_of(dict).has_static:
        return [each or {} for each in containers]
    items, cls = [], None
    for container in containers:
        if type(container) is not cls:
            cls, kind = type(container), _kind_of(container, walker)
        own = {} if container is None else kind.store and kind.store(container)
        if type(own) is not dict:
            node = None if kind.has_static else kind.split(container)
            if node is None or node.family != "mapping" or node.kind.has_static:
                return None
            own = dict.fromkeys(node.kind.key_order(node.context) or ())
            own.update(zip(node.keys, node.children, strict=True))
        items.append(own)
    return items


def unshared_keys(items: list[dict[Any, Any]]) -> list[Any]:
    shared = set(items[0]).intersection(*items)
    return [key for key in dict.fromkeys(itertools.chain(*items)) if key not in shared]


def _kind_of(value: object, walker: Walker) -> Kind:
    kind = walker.table.kind_of(type(value))
    return kind.for_batching() or kind


class WithRows:
    """A container that knows its rows. What it keeps by row goes through the call as leaves."""

    def __init__(self, rows: Rows, options: Options, path: Path, first_leaf: int) -> None:
        self.rows, self.options, self.path, self.first_leaf = rows, options, path, first_leaf
        self._by_row, self._sizes = Options.added(rows.padding), Options.added(None)

    def with_added_leaves(self, node: Node, given: dict[Any, Any]) -> Node:
        """Return the node that has them, and put their options in `given`."""
        rows, keys, columns = self.rows, node.keys, list(node.children)
        for position, key in enumerate(keys):
            if key in rows.by_row and given.get(key, {}).get("axis", 0) is None:
                rows.share(key)
            if key in rows.by_row:
                columns[position], given[key] = rows.by_row[key], self._by_row
            elif key in rows.shared:
                given[key] = Options.added(None, axis=None)
        if rows.sizes:
            keys, columns, given[_SIZES] = (*keys, _SIZES), [*columns, rows.sizes], self._sizes
        return Node(rows, node.type, keys, tuple(columns), node.context)

    def follow(self, cls: type, tensors: list[tuple[Options, int]], adds_axis: bool) -> None:
        """Have them go along the batch axis of `tensors`, given the options and rank of each."""
        rows, tensors = self.rows, tensors or [(self.options, self.rows.rank)]
        axes = {_from_front(options.axis, rank + adds_axis) for options, rank in tensors}
        first = tensors[0][0]
        if len(axes) == 1 and (axis := next(iter(axes))) in range(rows.rank + adds_axis):
            rows.axis = axis
        elif list in axes or not axes.isdisjoint([None, *range(rows.rank)] if rows.rank else []):
            found = an_instance(cls)
            raise OptionError(f"the tensors of {found} share its batch axes, so they need one axis")
        if rows.by_row and rows.rank and len({options.side for options, _ in tensors}) > 1:
            raise OptionError("its non-tensor data cannot follow tensors padded on both sides")
        limits = first.limits() or ()
        for added in self._by_row, self._sizes:
            added.axis, added.side, added.multiple_of = rows.axis, first.side, first.multiple_of
            added.padded_shapes = limits[: rows.rank] if len(limits) >= rows.rank > 0 else None


def _from_front(axis: Any, rank: int) -> Any:
    return axis + rank if type(axis) is int and axis < 0 else axis
