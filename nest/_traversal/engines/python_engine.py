"""The reference engine.

Every operation walks first, and only then calls `func` or rebuilds. A container's children are
copied out when it is opened, so later changes to it are not seen. The walk keeps its own stack,
so its depth owes nothing to the interpreter's limit.
"""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, TypeAlias, TypeVar

from nest._base.errors import Path, locate
from nest._traversal.engines.plan import (
    Plan,
    Step,
    leaf_path,
    leaf_paths,
    pack_some,
    places,
    read_leaves,
    rebuild,
    refuse_too_few,
)
from nest._traversal.engines.shared import (
    CYCLE_CHECK_DEPTH,
    ENTER,
    IsLeaf,
    check_nesting,
    is_built_in,
    look_up,
    split_like,
)
from nest._traversal.kinds.kind import LEAF, Node, Storage
from nest._traversal.rules.matching import SAME_TYPES, Matching
from nest._traversal.rules.table import Table

_T = TypeVar("_T")

# What several structures have at one path.
Row: TypeAlias = tuple[Any, ...]
Visit: TypeAlias = Callable[[Path, Any], object]
VisitRow: TypeAlias = Callable[[Path, Row, int], Any]
# A row that a visitor has opened: a node whose children are a tuple of rows, its extras, and which
# structure has the container that stands for all.
Level: TypeAlias = tuple[Node, Any, int]
# What a plan has of each container's other attributes: nothing, its extras, or only its settings.
Keep: TypeAlias = bool | Literal["settings"]
# What the visitor of `columns` is asked about. walk_state.h has these numbers.
CONTAINERS_BUT_DICTS, CONTAINERS, EVERYTHING = range(3)


class Selection:
    """What a walk with `only` finds: which of the first structure's leaves are its instances."""

    def __init__(self, only: Any) -> None:
        self.only = only
        self.numbers: list[int] = []

    def among(self, items: list[_T]) -> list[_T]:
        return [items[number] for number in self.numbers]

    def stops(self, row: Row, number: int, is_leaf: IsLeaf) -> list[int]:
        """Return the indices of the subtrees that `only` or `is_leaf` makes leaves of."""
        stopped = []
        for index, subtree in enumerate(row):
            is_instance = isinstance(subtree, self.only)
            if is_instance and not index:
                self.numbers.append(number)
            if is_instance or (is_leaf is not None and is_leaf(subtree)):
                stopped.append(index)
        return stopped

    def passes_over(self, container: object, first_leaf: int) -> bool:
        """Tell whether a container that has just been walked counts as a leaf in a rebuild."""
        is_selected = bool(self.numbers) and self.numbers[-1] >= first_leaf
        if is_selected or type(container) in (dict, list, tuple):
            return False
        return not is_built_in(type(container))


def _selection(only: Any) -> Selection | None:
    return None if only is None else Selection(only)


class Walker:
    """The primitives, under the rules of one table."""

    def __init__(self, table: Table) -> None:
        self.table = table

    def is_nested(self, subtree: object) -> bool:
        self.table.refresh()
        return self.table.kind_of(type(subtree)).opens(subtree)

    def allocate(self, cls: type[_T]) -> _T:
        """Make a bare instance. In C that saves a fifth of a small nest's `flatten_with_layout`."""
        return object.__new__(cls)

    def get(self, structure: Any, path: Path, is_leaf: IsLeaf) -> Any:
        return look_up(self.table, structure, path, is_leaf)

    def flatten(self, structure: Any, is_leaf: IsLeaf, only: Any = None) -> list[Any]:
        selection = _selection(only)
        leaves = walk(self.table, (structure,), is_leaf, SAME_TYPES, None, False, None, selection)
        return leaves if selection is None else selection.among(leaves)

    def flatten_with_path(
        self, structure: Any, is_leaf: IsLeaf, only: Any = None
    ) -> list[tuple[Path, Any]]:
        steps: list[Step] = []
        selection = _selection(only)
        leaves = walk(self.table, (structure,), is_leaf, SAME_TYPES, steps, False, None, selection)
        pairs = list(zip(leaf_paths(steps), leaves, strict=True))
        return pairs if selection is None else selection.among(pairs)

    def flatten_up_to(
        self, guide: Any, structure: Any, is_leaf: IsLeaf, matching: Matching
    ) -> list[Any]:
        """Return what `structure` has at each leaf of `guide`."""
        return walk(self.table, (guide, structure), is_leaf, matching, None)[1::2]

    def match(self, structures: Row, is_leaf: IsLeaf, matching: Matching) -> bool:
        """Raise unless the structures match. Return whether the first is a container."""
        walk(self.table, structures, is_leaf, matching, None)
        return self.is_nested(structures[0])

    def plan(
        self, structures: Row, is_leaf: IsLeaf, matching: Matching, keep_extras: Keep
    ) -> tuple[list[Any], Plan]:
        """Return the structures' leaves, row after row, and the plan of the first structure."""
        steps: list[Step] = []
        leaves = walk(self.table, structures, is_leaf, matching, steps, keep_extras)
        return leaves, Plan(steps)

    def columns(
        self, structures: Row, visit: VisitRow, matching: Matching, asked: int, keep_extras: Keep
    ) -> tuple[list[Any], Plan]:
        """Like `plan` with `matching.up_to`, but `visit(path, row, leaves so far)` decides.

        It answers None to take the row as leaves, ENTER to go on as usual, or a `Level`. `asked`
        says which rows it is asked about, by their first subtrees, until it has given a level.
        """
        steps: list[Step] = []

        def visit_row(path: Path, row: Row, leaves: list[Any]) -> object:
            nonlocal asked
            cls = type(row[0])
            if asked < CONTAINERS and cls is dict:
                return ENTER
            is_asked = asked == EVERYTHING or self.table.kind_of(cls).storage != Storage.LEAF
            if (answer := visit(path, row, len(leaves) // len(row)) if is_asked else None) is None:
                leaves += row
            elif answer is not ENTER:
                asked = EVERYTHING
            return answer

        leaves = walk(self.table, structures, None, matching, steps, keep_extras, visit_row)
        return leaves, Plan(steps)

    def follow(
        self, plan: Plan, structure: Any, is_leaf: IsLeaf, matching: Matching, whole: frozenset[int]
    ) -> list[Any]:
        """Return what `structure` has at each leaf of `plan`; `whole` numbers any that may nest."""
        self.table.refresh()
        leaves: list[Any] = []
        pending = [structure]
        for step, path in places(plan.step_list):
            subtree = pending.pop()
            if step is None and (matching.up_to or len(leaves) in whole):
                leaves.append(subtree)
                continue
            first = step and Node(step.kind, step.type, step.keys, (), step.context)
            kind, cls = (None, None) if step is None else (step.kind, step.type)
            try:
                is_stopped = is_leaf is not None and is_leaf(subtree)
                other = None if is_stopped else split_like(self.table, kind, cls, subtree)
                if first is None and other is None:
                    leaves.append(subtree)
                else:
                    pending += reversed(matching.align(first, other, ..., subtree, 1))
            except Exception as error:
                locate(error, tuple(path))
                raise
        return leaves

    def select(
        self, structure: Any, is_leaf: IsLeaf, only: Any
    ) -> tuple[list[Any], Plan, list[int]]:
        """Return the leaves, the plan, and the numbers of the leaves that `only` selects."""
        steps: list[Step] = []
        selection = Selection(only)
        leaves = walk(self.table, (structure,), is_leaf, SAME_TYPES, steps, True, None, selection)
        return leaves, Plan(steps), selection.numbers

    def pack(self, structure: Any, flat_sequence: Any, is_leaf: IsLeaf, only: Any = None) -> Any:
        if only is None:
            return self.plan((structure,), is_leaf, SAME_TYPES, True)[1].pack(flat_sequence)
        leaves, plan, numbers = self.select(structure, is_leaf, only)
        given = read_leaves(flat_sequence, len(numbers))
        if len(given) < len(numbers):
            refuse_too_few(len(numbers), len(given), leaf_path(plan.steps(), numbers[len(given)]))
        return pack_some(plan, leaves, dict(zip(numbers, given, strict=True)))

    def map(
        self,
        func: Callable[..., Any],
        structures: Row,
        is_leaf: IsLeaf,
        matching: Matching,
        with_path: bool,
        only: Any = None,
    ) -> Any:
        """With `matching.up_to`, the first structure shapes the result, but is not passed."""
        steps: list[Step] = []
        selection = _selection(only)
        leaves = walk(self.table, structures, is_leaf, matching, steps, True, None, selection)
        width = len(structures)
        skipped = 1 if matching.up_to else 0
        columns = [leaves] if width == 1 else [leaves[at::width] for at in range(skipped, width)]
        if with_path:
            columns.insert(0, leaf_paths(steps))
        results, calls = leaves[::width], enumerate(zip(*columns))  # noqa: B905
        for number, arguments in calls if selection is None else selection.among(list(calls)):
            try:
                results[number] = func(*arguments)
            except Exception as error:
                locate(error, leaf_path(steps, number))
                raise
        if selection is None:
            return rebuild(steps, results)
        new = dict(zip(selection.numbers, selection.among(results), strict=True))
        return pack_some(Plan(steps), results, new)

    def rewrite(self, structure: Any, visit: Visit) -> Any:
        """Put `visit(path, subtree)` in each subtree's place, parents first, unless it is ENTER."""
        steps: list[Step] = []

        def visit_row(path: Path, row: Row, leaves: list[Any]) -> object:
            if (result := visit(path, row[0])) is not ENTER:
                leaves.append(result)
            return ENTER if result is ENTER else None

        leaves = walk(self.table, (structure,), None, SAME_TYPES, steps, True, visit_row)
        return rebuild(steps, leaves)


def all_are(values: Sequence[Any], cls: type, other: type | None = None, /) -> bool:
    """Tell whether each of `values` is of exactly the class `cls`, or `other`."""
    if other is not None:
        return all(each is cls or each is other for each in map(type, values))
    return all(map(operator.is_, map(type, values), itertools.repeat(cls)))


def are_within(values: Sequence[Any], low: float, high: float, or_not_finite: bool, /) -> bool:
    """Tell whether each value is exactly an int or a float, from the float `low` to `high`."""
    if not set(map(type, values)) <= {int, float}:
        return False
    outside = [value for value in values if not low <= value <= high]
    # Only infinity and NaN do not cancel. Importing math would slow down `import nest`.
    return all(or_not_finite and each - each != 0 for each in outside)


def join_column(
    values: list[Any],
    classes: frozenset[type],
    dtypes: tuple[Any, ...],
    allocate: Callable[[tuple[int, ...], Any], Any],
    allocate_padded: Callable[[tuple[int, ...], Any], Any] | None,
    chains: bool,
    is_left: bool,
    allows_none: bool,
    /,
) -> Any:
    """Return a column of values as one new array, or None. Only the C engine ever returns one.

    Args:
        values: Instances of one of `classes`, in one dtype; or Python's numbers or lists.
        classes: NumPy's array and its scalar numbers.
        dtypes: For Python's bools, ints and floats. The last two have 4 or 8 bytes, or are None.
        allocate: Gives an array for a shape and a dtype, or None. It may make inner axes longer.
        allocate_padded: Serves in its place if the values leave gaps.
        chains: Whether to join their first axes, rather than add one.
        is_left: Whether the first axis that is not joined is padded at its start.
        allows_none: Whether, in a stack, None stands for a value that is all padding.
    """
    return None


def walk(
    table: Table,
    structures: Row,
    is_leaf: IsLeaf,
    matching: Matching,
    steps: list[Step] | None,
    keep_extras: Keep = False,
    visit: Callable[[Path, Row, list[Any]], Any] | None = None,
    selection: Selection | None = None,
) -> list[Any]:
    """Return the leaves, row after row, and add the first structure's containers to `steps`.

    `visit` adds a row's leaves itself and returns None, or returns ENTER or a `Level`.
    """
    table.refresh()
    width = len(structures)
    leaves: list[Any] = []
    # For each open container: its node, its extras, and the rows that come after its own.
    frames: list[tuple[Node, Any, Iterator[tuple[Any, Row]]]] = []
    ancestors: list[Any] = []
    starts: list[tuple[Row, int, int]] = []  # with `only`: its row, first leaf and first step
    path: list[Any] = [None]  # It starts with a stand-in for the root's key.
    rows: Iterator[tuple[Any, Row]] = iter([(None, structures)])
    latest_class, latest_kind = None, LEAF
    asks_about_leaves = is_leaf is not None or visit is not None or selection is not None
    leaf_class = None  # of the latest leaf, unless somebody is asked about those
    while True:
        for key, row in rows:
            for subtree in row:
                if type(subtree) is not leaf_class:
                    break
            else:
                leaves += row
                continue
            first = row[0]
            path[-1] = key
            try:
                if (
                    level := ENTER if visit is None else visit(tuple(path[1:]), row, leaves)
                ) is ENTER:
                    stopped: Sequence[int] = ()
                    if selection is not None:
                        stopped = selection.stops(row, len(leaves) // width, is_leaf)
                    elif is_leaf is not None:
                        stopped = _ask(is_leaf, row, matching)
                    if type(first) is not latest_class and 0 not in stopped:
                        latest_class = type(first)
                        latest_kind = table.kind_of(latest_class)
                    node = None if 0 in stopped else latest_kind.split(first)
                    extras = None
                    if keep_extras and node is not None:
                        read = node.kind.extras if keep_extras is True else node.kind.settings
                        extras = read(first)
                    others = _pair(table, node, row, stopped, matching) if width > 1 else ()
                    if node is None:
                        leaves += row
                        if latest_kind is LEAF and not asks_about_leaves:
                            leaf_class = latest_class
                        continue
                    below: Any = zip(node.children, *others)  # noqa: B905 (it is slower)
                elif level is None:
                    continue
                else:
                    node, extras, index = level
                    first, below = row[index], map(tuple, node.children)
                if len(ancestors) >= CYCLE_CHECK_DEPTH:  # Most nests are spared the call.
                    check_nesting(ancestors, first)
            except Exception as error:
                locate(error, tuple(path[1:]))
                raise
            frames.append((node, extras, rows))
            ancestors.append(first)
            if selection is not None and keep_extras and steps is not None:
                starts.append((row, len(leaves), len(steps)))
            path.append(None)
            rows = zip(node.keys, below)  # noqa: B905 (it is slower)
            break
        else:
            if not frames:
                return leaves
            node, extras, rows = frames.pop()
            ancestors.pop()
            path.pop()
            if starts and selection is not None and steps is not None:
                row, first_leaf, first_step = starts.pop()
                if selection.passes_over(row[0], first_leaf // width):
                    leaves[first_leaf:] = row
                    del steps[first_step:]
                    continue
            if steps is not None:
                kind, cls, keys, _, context = node
                steps.append(Step(kind, cls, keys, context, extras, len(leaves) // width))


def _ask(is_leaf: Callable[[Any], object], row: Row, matching: Matching) -> Sequence[int]:
    """Return the indices of the subtrees that `is_leaf` accepts."""
    return [index for index in range(1 if matching.up_to else len(row)) if is_leaf(row[index])]


def _pair(
    table: Table, first: Node | None, row: Row, stopped: Sequence[int], matching: Matching
) -> list[Sequence[Any]]:
    """Return the children of the row's other subtrees in the order of `first`, or raise."""
    if first is None and matching.up_to:
        return []
    kind, cls = (None, None) if first is None else (first.kind, first.type)
    columns = []
    for index in range(1, len(row)):
        other = None if index in stopped else split_like(table, kind, cls, row[index])
        if first is not None or other is not None:
            columns.append(matching.align(first, other, row[0], row[index], index))
    return columns
