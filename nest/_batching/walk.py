"""The one walk over a call's nests, which gives their columns, a plan, and each leaf's options.

The engine does the walking, and asks a visitor whether to go into each container. Where options
vary, the visitor is asked about the leaves too, and finds those of each on the way down.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, NoReturn

from nest._base.arguments import check_callable
from nest._base.errors import Path, StructureError, error_at, locate
from nest._base.wording import an_instance
from nest._batching.containers import Operation, WithRows, open_row
from nest._batching.options import DEFAULTS, Given, OptionError, Options, spread
from nest._tensors.describing import is_one_tensor
from nest._traversal import (
    CONTAINERS,
    CONTAINERS_BUT_DICTS,
    ENTER,
    EVERYTHING,
    IsLeaf,
    Plan,
    Walker,
    places,
    untraced,
)
from nest._traversal.kinds import Kind, Node, Rows, attributes_in_common, batch_extras, has_rows

_NOTHING: dict[Any, Any] = {}
_USUAL = DEFAULTS, _NOTHING
_LONG = 1000  # elements. The engine would make several copies of a column of leaves.


class Inputs:
    """The leaves of some nests, row after row, their options, and the plan of the result."""

    leaves: list[Any]
    options: list[Options]  # of each leaf
    plan: Plan
    is_uniform = True  # whether all leaves have the same options
    has_sequence = False  # whether the walk has entered one
    failed_at: Path | None = None  # where the visitor raised
    unavailable: tuple[Path, str, str] | None = None  # the first such attribute, and the reason

    def __init__(
        self,
        operation: Operation,
        nests: tuple[Any, ...],
        walker: Walker,
        is_leaf: IsLeaf,
        given: Given,
    ) -> None:
        self.operation, self.nests, self.walker = operation, nests, walker
        self.is_leaf, self.given = is_leaf, given
        # Each row of containers whose attributes need checking, with those that are plainly equal.
        self.holders: list[tuple[Path, Sequence[Any], dict[Any, Any] | None]] = []
        # If rows are replaced: the first nest's containers other than dicts, tuples and lists.
        self.unusual: list[tuple[Path, Kind, Any]] = []
        if is_leaf is not None:
            check_callable(is_leaf, "is_leaf")

    def walk(self) -> None:
        walker, nests = self.walker, self.nests
        options, nested = self._root = DEFAULTS.having(self.given, walker) if self.given else _USUAL
        asked = CONTAINERS_BUT_DICTS if self.is_leaf is None else CONTAINERS
        if nested or options.allow_missing or type(options.axis) is not int:
            self._visit_everything(0, 0)
            asked = EVERYTHING
        elif len(nests) > _LONG and not walker.is_nested(nests[0]):
            self.leaves, self.options, self.plan = list(nests), [options], Plan(())
            return
        self.leaves, self.plan = walker.columns(nests, self._visit, self.operation, asked, True)
        if self.is_uniform:
            self.options = [options] * self.plan.num_leaves
            return
        del self.options[self.plan.num_leaves :]
        ends = {id(step.kind): step for step in self.plan.steps()} if self._with_rows else {}
        for each in reversed(self._with_rows):
            self.failed_at, step = each.path, ends[id(each.rows)]
            tensors = list(self._tensors(each.first_leaf, step.leaf_end))
            each.follow(step.type, tensors, self.operation.adds_axis)

    def columns(self) -> list[list[Any]]:
        """Return what the nests have at each leaf."""
        leaves, width = self.leaves, len(self.nests)
        return [leaves[start : start + width] for start in range(0, len(leaves), width)]

    def _tensors(self, start: int, end: int) -> Iterator[tuple[Options, int]]:
        """Yield the options and the rank of each of the numbered leaves that is the caller's."""
        width = len(self.nests)
        for number in range(start, end):
            values = self.leaves[number * width : (number + 1) * width]
            value = next((value for value in values if value is not None), None)
            if value is not None and not self.options[number].is_added:
                yield self.options[number], len(getattr(value, "shape", ()))

    @untraced
    def _visit_everything(self, depth: int, number: int) -> None:
        """Get ready for the engine to ask about leaves too, from this depth and this leaf on."""
        self.is_uniform, usual = False, self._root[0]
        self.options = [usual] * number
        # For each open container: its options, and those that its children are given, by key.
        self._scopes: list[tuple[Options, dict[Any, Any]]] = [(usual, _NOTHING)] * depth
        self._with_rows: list[WithRows] = []

    def _visit(self, path: Path, row: tuple[Any, ...], number: int) -> object:
        """Tell the engine what to do with what the nests have at `path`."""
        first, (options, nested), is_leaf = row[0], self._root, self.is_leaf
        if not self.is_uniform:
            if path:
                (options, given), nested = self._scopes[len(path) - 1], _NOTHING
                if given and type(own := given.get(path[-1])) is dict:
                    self.failed_at = path
                    options, nested = options.having(own, self.walker)
                    self.failed_at = None
                elif given and own:  # A container that knows its rows has added it.
                    options = own
            self.options[number:] = (options,)
            if type(options.axis) is not int:
                return None
            if first is None and (options.allow_missing or "allow_missing" in nested):
                first = next((each for each in row if each is not None), None)
        # What the caller's function raises is theirs.
        may_enter = self.walker.is_nested(first) and (is_leaf is None or not is_leaf(first))
        answer, self.failed_at = None, path
        if may_enter and not is_one_tensor(first):
            answer = self._enter(path, row, first, number, options, nested)
        elif nested and first is not None:
            self._take_as_record(first, options, nested)
        self.failed_at = None
        return answer

    def _take_as_record(self, leaf: Any, options: Options, nested: Given) -> None:
        """An option for a leaf is no nest, unless it is the tuple that pads a structured array."""
        for name, option in nested.items():
            is_record = name == "padding_values" and isinstance(option, tuple)
            if not is_record or not getattr(getattr(leaf, "dtype", None), "names", None):
                found = f"{name} has {an_instance(type(option))}"
                raise OptionError(f"{self.operation.name(0)} has a leaf, but {found}")
            options.padding_values = option

    def _enter(
        self,
        path: Path,
        row: Sequence[Any],
        first: Any,
        number: int,
        options: Options,
        nested: Given,
    ) -> object:
        cls = type(first)
        kind = self.walker.table.kind_of(cls)
        self.has_sequence = self.has_sequence or kind.entry == "index"
        may_lack = options.allow_missing or "allow_missing" in nested
        is_basic, row_kind = cls in (dict, tuple, list) and not kind.has_static, None
        if not is_basic:
            row_kind = kind.for_batching()
            containers = [each for each in row if each is not None] if may_lack else row
            if (shared := attributes_in_common(kind, containers)) is None or shared:
                self.holders.append((path, containers, shared))
            if self.operation.replaces_rows:
                self.unusual.append((path, kind, first))
                if row_kind and kind.store and kind.store(first):  # It has nothing but tensors.
                    row_kind = None
        level: Any = ENTER
        if row_kind or may_lack or (nested and not is_basic):
            level = node, extras, index = open_row(
                row, self.operation, self.walker, options, nested
            )
        elif self.is_uniform:
            return ENTER
        elif nested:  # An option is matched to its keys alone.
            node = Node(kind, cls, first if cls is dict else range(len(first)), (), None)
        try:
            given = spread(nested, node, self.walker) if nested else {}
        except OptionError:  # If the containers are unlike, that is the fault to tell.
            open_row(row, self.operation, self.walker, options, nested)
            raise
        if row_kind:
            rows = row_kind.rows(row, node, adds_axis := self.operation.adds_axis)
            if self.operation.replaces_rows:
                rows.sizes, rows.keeps_size = [], True
            adds_leaves = rows.sizes or rows.by_row or rows.shared
            if self.is_uniform and not adds_leaves and options.axis >= 0:
                rows.axis = options.axis if options.axis < rows.rank + adds_axis else None
                return Node(rows, *node[1:]), extras, index
            if self.is_uniform:
                self._visit_everything(len(path), number)
            self._with_rows.append(each := WithRows(rows, options, path, number))
            level = each.with_added_leaves(node, given), extras, index
        self._scopes[len(path) :] = ((options, given),)
        return level

    def settle_attributes(self, counts: Collection[int]) -> None:
        """Make those unavailable on which the nests differ, or that have one of `counts` rows."""
        axes = {0, *[each.axis for each in self.options if type(each.axis) is int]}

        def is_by_row(value: Any) -> bool:
            return bool(counts) and has_rows(value, counts, axes)

        holders = [
            (path, containers)
            for path, containers, shared in self.holders
            if shared is None or any([is_by_row(value) for value in shared.values()])  # noqa: C419
        ]
        if holders:
            self._replace_extras(holders[::-1], is_by_row)

    @untraced
    def _replace_extras(
        self, holders: list[tuple[Path, Sequence[Any]]], is_by_row: Callable[[Any], bool]
    ) -> None:
        steps, changed, is_put = self.plan.steps(), {}, self.operation.action == "put"
        for step, place in places(steps):
            if step and holders and holders[-1][0] == tuple(place):
                path, containers = holders.pop()
                kind_of = self.walker.table.kind_of
                kind = kind_of(type(containers[0])) if isinstance(step.kind, Rows) else step.kind
                try:
                    extras, reasons = batch_extras(kind, containers, kind_of, is_by_row, is_put)
                except Exception as error:
                    self.fail(path, error)
                if reasons:
                    changed[id(step)] = step._replace(extras=extras)
                    self.unavailable = self.unavailable or (path, *next(iter(reasons.items())))
        if changed:
            self.plan = Plan([changed.get(id(step), step) for step in steps])

    def counts_as_leaf(self, value: object) -> bool:
        """Tell whether the registry or `is_leaf` makes `value` a leaf."""
        if not self.walker.is_nested(value):
            return True
        return self.is_leaf is not None and bool(self.is_leaf(value))

    def subtrees(self, path: Path) -> list[Any]:
        """Return what the nests have at `path`, other than None."""
        found = []
        for nest in self.nests:
            try:
                found.append(self.walker.get(nest, path, None))
            except StructureError:
                continue
        return [subtree for subtree in found if subtree is not None]

    def among(self, indices: Sequence[int]) -> Inputs:
        """Return the inputs for work on the values of only the nests that `indices` number."""
        operation = self.operation.among(indices)
        return Inputs(operation, self.nests, self.walker, self.is_leaf, self.given)

    def fail(self, path: Path, error: Exception, remedies: str = "") -> NoReturn:
        if is_value_fault(error):
            detail = str(error).rstrip(".") + remedies
            raise error_at(path, self.operation.summary, detail) from error
        locate(error, path)
        raise error

    def fail_at_leaf(self, number: int, error: Exception) -> NoReturn:
        self.fail(self.plan.paths()[number], error)


def is_value_fault(error: Exception) -> bool:
    """Tell whether `error` says what is wrong with some values, and lacks only their path."""
    classes = TypeError, ValueError, ArithmeticError, NotImplementedError
    return isinstance(error, classes) and not isinstance(error, StructureError)
