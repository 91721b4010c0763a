"""The reference engine.

Every operation walks first, and only then calls `func` or rebuilds. A container's children are
copied out when it is opened, so later changes to it are not seen. The walk keeps its own stack,
so its depth owes nothing to the interpreter's limit.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

from nest._base.errors import Path, locate
from nest._traversal.engines.python_plan import Plan
from nest._traversal.engines.shared import ENTER, split_like
from nest._traversal.kinds.kind import LEAF, Node
from nest._traversal.looking_up import IsLeaf, look_up
from nest._traversal.matching import SAME_TYPES, Matching
from nest._traversal.nesting import check_nesting
from nest._traversal.plan import Step, leaf_path, leaf_paths, places, rebuild
from nest._traversal.table import Table

__all__ = ["IsLeaf", "Visit", "Walker"]

# What several structures have at one path.
Row: TypeAlias = tuple[Any, ...]
Visit: TypeAlias = Callable[[Path, Any], object]


class Walker:
    """The primitives, under the rules of one table."""

    def __init__(self, table: Table) -> None:
        self.table = table

    def is_nested(self, subtree: object) -> bool:
        return self.table.kind_of(type(subtree)).opens(subtree)

    def get(self, structure: Any, path: Path, is_leaf: IsLeaf) -> Any:
        return look_up(self.table, structure, path, is_leaf)

    def flatten(self, structure: Any, is_leaf: IsLeaf) -> list[Any]:
        return _Walk(self.table, is_leaf).run((structure,), None)

    def flatten_with_path(self, structure: Any, is_leaf: IsLeaf) -> list[tuple[Path, Any]]:
        steps: list[Step] = []
        leaves = _Walk(self.table, is_leaf).run((structure,), steps)
        return list(zip(leaf_paths(steps), leaves, strict=True))

    def flatten_up_to(
        self, guide: Any, structure: Any, is_leaf: IsLeaf, matching: Matching
    ) -> list[Any]:
        """Return what `structure` has at each leaf of `guide`."""
        return _Walk(self.table, is_leaf, matching).run((guide, structure), None)[1::2]

    def match(self, structures: Row, is_leaf: IsLeaf, matching: Matching) -> None:
        _Walk(self.table, is_leaf, matching).run(structures, None)

    def plan(
        self, structures: Row, is_leaf: IsLeaf, matching: Matching, keep_extras: bool
    ) -> tuple[list[Any], Plan]:
        """Return the structures' leaves, row after row, and the plan of the first structure."""
        steps: list[Step] = []
        leaves = _Walk(self.table, is_leaf, matching, keep_extras).run(structures, steps)
        return leaves, Plan(steps)

    def follow(
        self, plan: Plan, structure: Any, is_leaf: IsLeaf, matching: Matching, whole: frozenset[int]
    ) -> list[Any]:
        """Return what `structure` has at each leaf of `plan`; `whole` numbers any that may nest."""
        leaves: list[Any] = []
        pending = [structure]
        for step, path in places(plan.steps()):
            subtree = pending.pop()
            if step is None and (matching.up_to or len(leaves) in whole):
                leaves.append(subtree)
                continue
            first = step and Node(step.kind, step.type, step.keys, (), step.context)
            try:
                is_stopped = is_leaf is not None and is_leaf(subtree)
                other = None if is_stopped else _split_beside(self.table, first, subtree)
                if first is None and other is None:
                    leaves.append(subtree)
                else:
                    pending += reversed(matching.align(first, other, ..., subtree, 1))
            except Exception as error:
                locate(error, tuple(path))
                raise
        return leaves

    def pack(self, structure: Any, flat_sequence: Any, is_leaf: IsLeaf) -> Any:
        _, plan = self.plan((structure,), is_leaf, SAME_TYPES, True)
        return plan.pack(flat_sequence)

    def map(
        self,
        func: Callable[..., Any],
        structures: Row,
        is_leaf: IsLeaf,
        matching: Matching,
        with_path: bool,
    ) -> Any:
        """With `matching.up_to`, the first structure shapes the result, but is not passed."""
        steps: list[Step] = []
        leaves = _Walk(self.table, is_leaf, matching, True).run(structures, steps)
        width = len(structures)
        skipped = 1 if matching.up_to and width > 1 else 0
        columns = [leaves[index::width] for index in range(skipped, width)]
        if with_path:
            columns.insert(0, leaf_paths(steps))
        results: list[Any] = []
        try:
            for arguments in zip(*columns, strict=True):
                results.append(func(*arguments))
        except Exception as error:
            locate(error, leaf_path(steps, len(results)))
            raise
        return rebuild(steps, results)

    def rewrite(self, structure: Any, visit: Visit) -> Any:
        """Put `visit(path, subtree)` in each subtree's place, parents first, unless it is ENTER."""
        steps: list[Step] = []
        leaves = _Walk(self.table, None, SAME_TYPES, True, visit).run((structure,), steps)
        return rebuild(steps, leaves)


class _Frame:
    """A row of containers whose children are being walked."""

    __slots__ = ("extras", "node", "position", "rows")

    def __init__(self, node: Node, extras: Any, rows: Iterator[Row]) -> None:
        self.node = node  # of the first container
        self.extras = extras
        self.rows = enumerate(rows)
        self.position = 0  # of the child that was entered last


class _Walk:
    """One walk over one or more structures, side by side."""

    def __init__(
        self,
        table: Table,
        is_leaf: IsLeaf,
        matching: Matching = SAME_TYPES,
        keep_extras: bool = False,
        visit: Visit | None = None,
    ) -> None:
        self.table = table
        self.is_leaf = is_leaf
        self.matching = matching
        self.keep_extras = keep_extras
        self.visit = visit
        self.frames: list[_Frame] = []
        self.ancestors: list[Any] = []  # the first container of each frame
        self.leaf_class: type | None = None  # of the latest leaf, if nobody need be asked about it

    def run(self, structures: Row, steps: list[Step] | None) -> list[Any]:
        """Return the leaves, row after row, and add the first structure's containers to `steps`."""
        leaves: list[Any] = []
        self._enter(structures, leaves)
        while self.frames:
            frame = self.frames[-1]
            for position, row in frame.rows:
                for subtree in row:
                    if type(subtree) is not self.leaf_class:
                        break
                else:
                    leaves += row
                    continue
                frame.position = position
                if self._enter(row, leaves):
                    break
            else:
                self.frames.pop()
                self.ancestors.pop()
                if steps is not None:
                    kind, cls, keys, _, context = frame.node
                    leaf_end = len(leaves) // len(structures)
                    steps.append(Step(kind, cls, keys, context, frame.extras, leaf_end))
        return leaves

    def _enter(self, row: Row, leaves: list[Any]) -> bool:
        """Start a frame for a row of containers, or add the row to `leaves`. Tell which."""
        try:
            if self.visit is not None and (result := self.visit(self._path(), row[0])) is not ENTER:
                leaves.append(result)
                return False
            stopped = () if self.is_leaf is None else self._ask(self.is_leaf, row)
            first = None if 0 in stopped else self._split(row[0])
            extras = first.kind.extras(row[0]) if self.keep_extras and first is not None else None
            others = self._pair(first, row, stopped) if len(row) > 1 else ()
            if first is None:
                leaves += row
                return False
            check_nesting(self.ancestors, row[0])
        except Exception as error:
            locate(error, self._path())
            raise
        self.frames.append(_Frame(first, extras, zip(first.children, *others)))  # noqa: B905
        self.ancestors.append(row[0])
        return True

    def _ask(self, is_leaf: Callable[[Any], object], row: Row) -> Sequence[int]:
        """Return the indices of the subtrees that `is_leaf` accepts."""
        asked = 1 if self.matching.up_to else len(row)
        return [index for index in range(asked) if is_leaf(row[index])]

    def _split(self, subtree: object) -> Node | None:
        kind = self.table.kind_of(type(subtree))
        if kind is LEAF and self.is_leaf is None and self.visit is None:
            self.leaf_class = type(subtree)
        return kind.split(subtree)

    def _pair(self, first: Node | None, row: Row, stopped: Sequence[int]) -> list[Sequence[Any]]:
        """Return the children of the row's other subtrees in the order of `first`, or raise."""
        if first is None and self.matching.up_to:
            return []
        columns = []
        for index in range(1, len(row)):
            other = None if index in stopped else _split_beside(self.table, first, row[index])
            if first is not None or other is not None:
                columns.append(self.matching.align(first, other, row[0], row[index], index))
        return columns

    def _path(self) -> Path:
        return tuple([frame.node.keys[frame.position] for frame in self.frames])


def _split_beside(table: Table, first: Node | None, subtree: object) -> Node | None:
    if first is None:
        return table.split(subtree)
    return split_like(table, first.kind, first.type, subtree)
