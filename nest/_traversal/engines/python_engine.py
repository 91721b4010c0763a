"""The reference engine.

Every operation walks first, and only then calls `func` or rebuilds. A container's children are
copied out when it is opened, so later changes to it are not seen. The walk keeps its own stack,
so its depth owes nothing to the interpreter's limit.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

from nest._base.errors import Path, locate
from nest._traversal.engines.shared import (
    CYCLE_CHECK_DEPTH,
    check_nesting,
    open_row,
    read_leaves,
    refuse_too_few,
)
from nest._traversal.kinds.kind import LEAF
from nest._traversal.kinds.mappings import PLAIN_DICT
from nest._traversal.kinds.sequences import PLAIN_TUPLE
from nest._traversal.matching import Matching
from nest._traversal.plan import Step, leaf_path, leaf_paths, rebuild
from nest._traversal.table import Table

IsLeaf: TypeAlias = "Callable[[Any], object] | None"
# An open container: (itself, its node, its extras, its later siblings, theirs in all structures).
_Frame: TypeAlias = tuple[Any, Any, Any, Iterator[Any], Any]


class Walker:
    """The primitives, under the rules of one table."""

    def __init__(self, table: Table) -> None:
        self.table = table

    def flatten(self, structure: Any, is_leaf: IsLeaf) -> list[Any]:
        return walk(self.table, structure, is_leaf, None, False)

    def flatten_with_path(self, structure: Any, is_leaf: IsLeaf) -> list[tuple[Path, Any]]:
        steps: list[Step] = []
        leaves = walk(self.table, structure, is_leaf, steps, False)
        return list(zip(leaf_paths(steps), leaves, strict=True))

    def flatten_last(
        self, structures: tuple[Any, ...], is_leaf: IsLeaf, matching: Matching
    ) -> list[Any]:
        """Return what the last structure has at each leaf of the first."""
        rows: list[Any] = []
        walk_together(self.table, structures, is_leaf, matching, rows, None)
        return rows[len(structures) - 1 :: len(structures)]

    def match(self, structures: tuple[Any, ...], is_leaf: IsLeaf, matching: Matching) -> None:
        walk_together(self.table, structures, is_leaf, matching, None, None)

    def pack(self, structure: Any, flat_sequence: Any, is_leaf: IsLeaf) -> Any:
        steps: list[Step] = []
        count = len(walk(self.table, structure, is_leaf, steps, True))
        if type(flat_sequence) is list and len(flat_sequence) == count:
            return rebuild(steps, flat_sequence.copy())
        return rebuild(steps, leaves_for(steps, count, flat_sequence))

    def map(
        self,
        func: Callable[..., Any],
        structures: tuple[Any, ...],
        is_leaf: IsLeaf,
        matching: Matching,
        with_path: bool,
    ) -> Any:
        """With `matching.up_to`, the first structure shapes the result, but is not passed."""
        steps: list[Step] = []
        width = len(structures)
        if width == 1:
            columns = [walk(self.table, structures[0], is_leaf, steps, True)]
        else:
            rows: list[Any] = []
            walk_together(self.table, structures, is_leaf, matching, rows, steps)
            columns = []
            for column in range(1 if matching.up_to else 0, width):
                columns.append(rows[column::width])
        if with_path:
            columns.insert(0, leaf_paths(steps))
        results: list[Any] = []
        try:
            # Python calls a function faster when it can count the arguments.
            if len(columns) == 1:
                for leaf in columns[0]:
                    results.append(func(leaf))
            elif len(columns) == 2:
                for first, second in zip(columns[0], columns[1]):  # noqa: B905 (it is slower)
                    results.append(func(first, second))
            else:
                for row in zip(*columns, strict=True):
                    results.append(func(*row))
        except Exception as error:
            locate(error, leaf_path(steps, len(results)))
            raise
        return rebuild(steps, results)


def assemble(program: Sequence[Any], steps: Sequence[Step], leaves: list[Any]) -> Any:
    """Rebuild a layout. The C engine reads `program`, which says the same as `steps`."""
    return rebuild(steps, leaves.copy())


def leaves_for(steps: Sequence[Step], count: int, flat_sequence: Any) -> list[Any]:
    leaves = read_leaves(flat_sequence, count)
    if len(leaves) < count:
        refuse_too_few(count, len(leaves), leaf_path(steps, len(leaves)))
    return leaves


def walk(
    table: Table, structure: Any, is_leaf: IsLeaf, steps: list[Step] | None, with_extras: bool
) -> list[Any]:
    """Return the leaves of `structure`, and add its containers to `steps`."""
    leaves = []
    frames: list[_Frame] = []
    siblings: Iterator[Any] = iter((structure,))
    static_kinds = table.static_kinds
    leaf_class, container_class, container_kind = None, None, LEAF  # the latest of each
    try:
        while True:
            for child in siblings:
                if (is_leaf is not None and is_leaf(child)) or (cls := type(child)) is leaf_class:
                    leaves.append(child)
                    continue
                if cls is container_class:
                    kind = container_kind
                else:
                    kind = (type(cls) is type and static_kinds.get(cls)) or table.kind_of(cls)
                    if kind is LEAF:
                        leaf_class = cls
                        leaves.append(child)
                        continue
                    container_class, container_kind = cls, kind
                if steps is None and len(frames) < CYCLE_CHECK_DEPTH:
                    # Flattening the commonest containers needs no node, and one that holds only
                    # leaves needs no frame.
                    is_flat = is_leaf is None
                    if kind is PLAIN_DICT:
                        items = child.copy()
                        for key in items:
                            if type(key) is not str:
                                break
                            is_flat = is_flat and type(items[key]) is leaf_class
                        else:
                            keys = [*items]
                            keys.sort()
                            children = leaves if is_flat else []
                            for key in keys:
                                children.append(items[key])
                            if is_flat:
                                continue
                            frames.append((child, (kind, cls, keys), None, siblings, None))
                            siblings = iter(children)
                            break
                    elif kind is PLAIN_TUPLE and is_flat:
                        for item in child:
                            if type(item) is not leaf_class:
                                break
                        else:
                            leaves += child
                            continue
                node = kind.split(child)
                if node is None:
                    leaves.append(child)
                    continue
                extras = node[0].extras(child) if with_extras else None
                if len(frames) >= CYCLE_CHECK_DEPTH:
                    check_nesting(frames, child)
                frames.append((child, node, extras, siblings, None))
                siblings = iter(node[3])
                break
            else:
                if not frames:
                    return leaves
                _, node, extras, siblings, _ = frames.pop()
                if steps is not None:
                    steps.append((node[0], node[1], node[2], node[4], extras, len(leaves)))
    except Exception as error:
        locate(error, _current_path(frames, siblings))
        raise


def walk_together(
    table: Table,
    structures: tuple[Any, ...],
    is_leaf: IsLeaf,
    matching: Matching,
    rows: list[Any] | None,
    steps: list[Step] | None,
) -> None:
    """Extend `rows` by what each structure has at each leaf; add the containers to `steps`."""
    frames: list[_Frame] = []
    siblings: Iterator[Any] = iter((structures[0],))
    pending: Iterator[tuple[Any, ...]] = iter((structures,))
    width = len(structures)
    stopped = [False] * width
    is_plain_pair = width == 2 and is_leaf is None
    static_kinds = table.static_kinds
    leaf_class, container_class, container_kind = None, None, LEAF  # the latest of each
    try:
        while True:
            for row in pending:
                cls = type(row[0])
                if is_plain_pair:
                    is_uniform = type(row[1]) is cls
                else:
                    is_uniform = True
                    for child in row:
                        if type(child) is not cls:
                            is_uniform = False
                    if is_leaf is not None:
                        for index in range(1 if matching.up_to else width):
                            stopped[index] = bool(is_leaf(row[index]))
                        is_uniform = is_uniform and True not in stopped
                if not is_uniform:
                    opened = open_row(table, row, stopped, matching)
                elif cls is leaf_class:
                    opened = None
                else:
                    kind = container_kind
                    if cls is not container_class:
                        kind = (type(cls) is type and static_kinds.get(cls)) or table.kind_of(cls)
                    if kind is LEAF:
                        leaf_class, opened = cls, None
                    else:
                        container_class, container_kind = cls, kind
                        opened = kind.split_alike(row) or open_row(table, row, stopped, matching)
                if opened is None:
                    if rows is not None:
                        rows += row
                    continue
                node, columns = opened
                is_bare = steps is None or node[0] is PLAIN_DICT
                extras = None if is_bare else node[0].extras(row[0])
                if len(frames) >= CYCLE_CHECK_DEPTH:
                    check_nesting(frames, row[0])
                frames.append((row[0], node, extras, siblings, pending))
                siblings = iter(node[3])
                pending = zip(siblings, columns[0]) if is_plain_pair else zip(siblings, *columns)  # noqa: B905
                break
            else:
                if not frames:
                    return
                _, node, extras, siblings, pending = frames.pop()
                if steps is not None and rows is not None:
                    steps.append((node[0], node[1], node[2], node[4], extras, len(rows) // width))
    except Exception as error:
        locate(error, _current_path(frames, siblings))
        raise


def _current_path(frames: list[_Frame], siblings: Iterator[Any]) -> Path:
    """Read the path off how far the iterator over each open container has come."""
    iterators = [*(frame[3] for frame in frames[1:]), siblings]
    path: list[Any] = []
    for frame, rest in zip(frames, iterators, strict=False):
        keys = frame[1][2]
        visited = len(keys) - len(list(rest))
        path += keys[visited - 1 : visited]  # A signal's error may come before the first child.
    return tuple(path)
