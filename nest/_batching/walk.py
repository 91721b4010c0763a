"""The one walk over a call's nests, which gives their columns, a plan, and each leaf's options.

The engine does the walking, and asks a visitor about each container. The visitor opens one itself
only if a part may be missing there, or if the container knows its rows.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Sequence, Sized
from types import NoneType
from typing import Any, NoReturn

from nest._base.arguments import check_callable
from nest._base.errors import Path, StructureError, awaiting_path, error_at, locate
from nest._base.wording import an_instance, format_keys
from nest._batching.options import (
    DEFAULTS,
    FixableError,
    Given,
    OptionError,
    Options,
    allowing_missing,
    may_be_absent,
    spread,
)
from nest._tensors.describing import is_one_tensor
from nest._tensors.python_values import is_tensor_list
from nest._traversal import (
    ENTER,
    IsLeaf,
    Level,
    Matching,
    Plan,
    Walker,
    all_are,
    in_visiting_order,
    places,
    untraced,
)
from nest._traversal.kinds import (
    MISSING,
    SCALARS,
    Kind,
    Node,
    Rows,
    attributes_in_common,
    batch_extras,
    can_have_settings,
)

KEEP_WHOLE = "to batch such a list as one value, pass is_leaf"
_NOTHING: dict[Any, Any] = {}
_USUAL = DEFAULTS, _NOTHING
_LONG = 1000  # elements. The engine would make several copies of a column of leaves.
_SIZES = "batch_size"  # the key of the last child of a container that knows its rows


class Mismatch(StructureError):
    """The nests are unlike at `path`. It has the words for that, and whether both are containers."""


class Operation(Matching):
    """How a batching function matches its nests, and what its errors call it and them."""

    def __init__(self, action: str, name: Callable[[int], str]) -> None:
        # The first nest says where the tensors are.
        super().__init__(True, up_to=True, name=name, summary=f"Cannot {action}")
        self.action = action
        self.adds_axis = action in ("stack", "pad and stack")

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


class Inputs:
    """The leaves of some nests, row after row, their options, and the plan of the result."""

    leaves: list[Any]
    options: list[Options]  # of each leaf
    plan: Plan
    is_uniform = True  # whether all leaves have the same options
    has_sequence = False  # whether the walk has entered one
    failed_at: Path | None = None  # where the visitor raised
    is_tensor: Callable[[list[Any]], bool] = staticmethod(is_tensor_list)
    # Each row of containers whose attributes need a look, with those on which all plainly agree.
    holders: Sequence[tuple[Path, Sequence[Any], dict[Any, Any] | None]] = ()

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
        if is_leaf is not None:
            check_callable(is_leaf, "is_leaf")

    def walk(self) -> None:
        walker, nests = self.walker, self.nests
        options, nested = self._root = DEFAULTS.having(self.given, walker) if self.given else _USUAL
        if nested or options.allow_missing or type(options.axis) is not int:
            self._visit_everything(0, 0)
        elif len(nests) > _LONG and not walker.is_nested(nests[0]):
            self.leaves, self.options, self.plan = list(nests), [options], Plan(())
            return
        self.leaves, self.plan = walker.columns(
            nests, self._visit, self.operation, not self.is_uniform, True
        )
        if self.is_uniform:
            self.options = [options] * self.plan.num_leaves
            return
        del self.options[self.plan.num_leaves :]
        for each in self._with_rows:
            self.failed_at = each.path
            self._tell_axis(each)

    @untraced
    def _visit_everything(self, depth: int, number: int) -> None:
        """Get ready for the engine to ask about leaves too, from this depth and this leaf on."""
        self.is_uniform, usual = False, self._root[0]
        self.options = [usual] * number
        # For each open container: its options, and those that its children are given, by key.
        self._scopes: list[tuple[Options, dict[Any, Any]]] = [(usual, _NOTHING)] * depth
        self._with_rows: list[_WithRows] = []

    def _visit(self, path: Path, row: tuple[Any, ...], number: int) -> object:
        """Tell the engine what to do with what the nests have at `path`."""
        first = row[0]
        if type(first) is dict and self.is_uniform and self.is_leaf is None:
            return ENTER
        options, nested = self._root
        self.failed_at = path
        if not self.is_uniform:
            if path:
                (options, given), nested = self._scopes[len(path) - 1], _NOTHING
                if given and (own := given.get(path[-1])):
                    is_added = type(own) is Options
                    options, nested = (
                        (own, nested) if is_added else options.having(own, self.walker)
                    )
            self.options[number:] = (options,)
            if first is None and (options.allow_missing or "allow_missing" in nested):
                first = next((each for each in row if each is not None), None)
        answer = None
        if type(options.axis) is int:
            if self._is_container(first):
                answer = self._enter(path, row, first, number, options, nested)
            elif nested and first is not None:
                self._take_as_record(first, options, nested)
        self.failed_at = None
        return answer

    def _is_container(self, value: Any) -> bool:
        if not self.walker.is_nested(value):
            return False
        if self.is_tensor(value) if type(value) is list else is_one_tensor(value):
            return False
        if self.is_leaf is None:
            return True
        path, self.failed_at = self.failed_at, None  # What the caller's function raises is theirs.
        is_leaf = self.is_leaf(value)
        self.failed_at = path
        return not is_leaf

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
        cls, row_kind = type(first), None
        may_lack = options.allow_missing or "allow_missing" in nested
        is_basic = cls is dict or cls is tuple or cls is list
        if is_basic:
            self.has_sequence = self.has_sequence or cls is not dict
        else:
            kind = self.walker.table.kind_of(cls)
            self.has_sequence = self.has_sequence or kind.entry == "index"
            row_kind = kind.for_batching()
            if can_have_settings(kind, cls):
                self._note_attributes(
                    path, kind, [x for x in row if x is not None] if may_lack else row
                )
        answer: Any = ENTER
        if row_kind or may_lack or (nested and not is_basic):
            answer = self._level(row, options, nested, may_lack)
        if self.is_uniform:
            if answer is ENTER:
                return ENTER
            self._visit_everything(len(path), number)
        given = _NOTHING
        if nested:
            node = _shallow(first, self.walker) if answer is ENTER else answer[0]
            given = spread(nested, node, self.walker)
        if row_kind:
            rows = row_kind.rows(row, self.operation.adds_axis)
            each = _WithRows(path, cls, rows, number, options, bool(nested))
            answer, given = each.level(answer, given)
            self._with_rows.append(each)
        self._scopes[len(path) :] = ((options, given),)
        return answer

    def _note_attributes(self, path: Path, kind: Kind, containers: Sequence[Any]) -> None:
        shared = attributes_in_common(kind, containers)
        if shared is None or (shared and not all([type(x) in SCALARS for x in shared.values()])):  # noqa: C419
            self.holders = self.holders or []
            self.holders.append((path, containers, shared))  # type: ignore[attr-defined]

    @untraced
    def _level(self, row: Sequence[Any], options: Options, nested: Given, may_lack: bool) -> Level:
        """Open containers here, rather than in the engine. With `may_lack`, some may be None."""
        walker, operation, present = self.walker, self.operation, range(len(row))
        containers = row
        if may_lack and NoneType in map(type, row):
            present = [index for index, each in enumerate(row) if each is not None]  # type: ignore[assignment]
            containers = [row[index] for index in present]
            operation = operation.among(present)
        first, kind = containers[0], walker.table.kind_of(type(containers[0]))
        knows_rows = kind.for_batching()
        for index, each in enumerate(containers if knows_rows else ()):
            if (
                type(each) is not type(first)
                and not walker.table.kind_of(type(each)).for_batching()
            ):
                found = f"{operation.name(index)} has {an_instance(type(each))}"
                raise TypeError(f"{operation.name(0)} has {an_instance(type(first))}, but {found}")
        if (may_lack or knows_rows) and (items := items_of_each(containers, walker)):
            node = _with_all_keys(first, items, walker)
            if not options.allow_missing and min(map(len, items)) < len(node.keys):
                needed = [k for k in unshared_keys(items) if not may_be_absent(k, nested, walker)]
                _refuse_missing(needed, items, operation)
            if containers is not row:
                found_in = dict(zip(present, items, strict=True))
                items = [found_in.get(index, _NOTHING) for index in range(len(row))]
            columns = [tuple(map(dict.get, items, itertools.repeat(key))) for key in node.keys]
        else:
            node, columns = _matched(containers, walker, operation)
            if containers is not row:
                by_index = [dict(zip(present, column, strict=True)) for column in columns]
                columns = [tuple(map(each.get, range(len(row)))) for each in by_index]
        level = Node(node.kind, node.type, node.keys, tuple(columns), node.context)
        return level, node.kind.extras(first), present[0]

    def _tell_axis(self, container: _WithRows) -> None:
        """Find the options and ranks of the tensors of a container that knows its rows."""
        tensors, width = [], len(self.nests)
        if container.has_nested_options or container.options.axis < 0:
            end = next(step.leaf_end for step in self.plan.steps() if step.kind is container.rows)
            for number in range(container.first_leaf, end):
                values = self.leaves[number * width : (number + 1) * width]
                value = next((value for value in values if value is not None), None)
                if value is not None and not self.options[number].is_added:
                    tensors.append((self.options[number], len(getattr(value, "shape", ()))))
        container.follow(tensors, self.operation.adds_axis)

    def settle_attributes(self, counts: Collection[int]) -> None:
        """Make those unavailable on which the nests differ, or that have one of `counts` rows."""
        axes = {0, *[each.axis for each in self.options if type(each.axis) is int]}

        def has_rows(value: Any) -> bool:
            return _has_rows(value, counts, axes)

        holders = [
            (path, containers)
            for path, containers, shared in self.holders
            if shared is None or any([has_rows(value) for value in shared.values()])  # noqa: C419
        ]
        if holders:
            self._replace_extras(holders[::-1], has_rows)

    @untraced
    def _replace_extras(
        self, holders: list[tuple[Path, Sequence[Any]]], has_rows: Callable[[Any], bool]
    ) -> None:
        steps, changed = self.plan.steps(), {}
        for step, place in places(steps):
            if step and holders and holders[-1][0] == tuple(place):
                path, containers = holders.pop()
                kind_of = self.walker.table.kind_of
                kind = kind_of(type(containers[0])) if isinstance(step.kind, Rows) else step.kind
                try:
                    if (extras := batch_extras(kind, containers, kind_of, has_rows)) is not None:
                        changed[id(step)] = step._replace(extras=extras)
                except Exception as error:
                    self.fail(path, error)
        if changed:
            self.plan = Plan([changed.get(id(step), step) for step in steps])

    def keeps_whole(self, value: object) -> bool:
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
        if is_refusal(error):
            detail = str(error).rstrip(".") + remedies
            raise error_at(path, self.operation.summary, detail) from error
        locate(error, path)
        raise error


def is_refusal(error: Exception) -> bool:
    """Tell whether `error` says what is wrong with some values, and lacks only their path."""
    classes = TypeError, ValueError, ArithmeticError, NotImplementedError
    return isinstance(error, classes) and not isinstance(error, StructureError)


class _WithRows:
    """A container that knows its rows. What it keeps by row goes through the call as leaves."""

    def __init__(
        self, path: Path, cls: type, rows: Rows, first_leaf: int, options: Options, is_nested: bool
    ) -> None:
        self.path, self.cls, self.rows, self.first_leaf = path, cls, rows, first_leaf
        self.options, self.has_nested_options = options, is_nested
        self._by_row, self._sizes = Options.added(rows.padding), Options.added(None)

    def level(self, level: Level, given: dict[Any, Any]) -> tuple[Level, dict[Any, Any]]:
        """Return the level with those leaves, and the options of its children."""
        (node, extras, index), rows, given = level, self.rows, dict(given)
        columns = list(node.children)
        for position, key in enumerate(node.keys if rows.by_row or rows.shared else ()):
            if key in rows.by_row and given.get(key, _NOTHING).get("axis", 0) is None:
                rows.share(key)
            if key in rows.by_row:
                columns[position], given[key] = rows.by_row[key], self._by_row
            elif key in rows.shared:
                given[key] = Options.added(None)
                given[key].axis = None
        keys, given[_SIZES] = (*node.keys, _SIZES), self._sizes
        return (
            Node(rows, node.type, keys, (*columns, rows.sizes), node.context),
            extras,
            index,
        ), given

    def follow(self, tensors: list[tuple[Options, int]], adds_axis: bool) -> None:
        """Have those leaves go along the batch axis that the tensors go along, if any."""
        rows, tensors = self.rows, tensors or [(self.options, self.rows.rank)]
        axes = {_from_front(options.axis, rank + adds_axis) for options, rank in tensors}
        first = tensors[0][0]
        if len(axes) == 1 and (axis := next(iter(axes))) in range(rows.rank + adds_axis):
            rows.axis = axis
        elif list in axes or not axes.isdisjoint([None, *range(rows.rank)] if rows.rank else []):
            found = an_instance(self.cls)
            raise OptionError(f"the tensors of {found} share its batch axes, so they need one axis")
        if rows.by_row and rows.rank and len({options.side for options, _ in tensors}) > 1:
            raise OptionError(
                "its non-tensor data cannot follow tensors that are padded on both sides"
            )
        limits = first.limits() or ()
        for added in self._by_row, self._sizes:
            added.axis, added.side, added.multiple_of = rows.axis, first.side, first.multiple_of
            added.padded_shapes = limits[: rows.rank] if len(limits) >= rows.rank > 0 else None


def _from_front(axis: Any, rank: int) -> Any:
    return axis + rank if type(axis) is int and axis < 0 else axis


def _has_rows(value: Any, counts: Collection[int], axes: Collection[int]) -> bool:
    """Tell whether it is an array, a list or a tuple with that many rows, or a dict of one."""
    for each in value.values() if type(value) is dict else [value]:
        if type(each) in (list, tuple) and each and len(each) in counts:
            return True
        shape = each.shape if hasattr(type(each), "shape") else ()
        for axis in axes if isinstance(shape, Sized) else ():
            size = shape[axis] if -len(shape) <= axis < len(shape) else None
            if type(size) is int and size and size in counts:
                return True
    return False


def _shallow(container: Any, walker: Walker) -> Node:
    """Return enough of the node of a dict, a list or a tuple to match an option to it."""
    keys: Any = container if type(container) is dict else range(len(container))
    return Node(walker.table.kind_of(type(container)), type(container), keys, (), None)


def _matched(
    containers: Sequence[Any], walker: Walker, operation: Operation
) -> tuple[Node, list[Any]]:
    """Return the first container's node, and the rows of children."""
    first: Any = _split(containers[0], walker)
    others = [
        operation.align(first, _split(each, walker), containers[0], each, index)
        for index, each in enumerate(containers[1:], 1)
    ]
    return first, list(zip(first.children, *others, strict=True))


def _with_all_keys(container: object, items: list[dict[Any, Any]], walker: Walker) -> Node:
    """Return the node for mappings whose keys may differ, given the first and the items of each."""
    order = dict.fromkeys(itertools.chain.from_iterable(items))
    first: Any = _split(order if type(container) is dict else container, walker)
    if len(order) > len(first.keys):
        if (context := first.kind.with_keys(first.context, tuple(order))) is MISSING:
            raise TypeError(f"no key can be added to {an_instance(first.type)}")
        first = first._replace(keys=in_visiting_order(order)[0], context=context)
    return first  # type: ignore[no-any-return]


def items_of_each(containers: Sequence[Any], walker: Walker) -> list[dict[Any, Any]] | None:
    """Return the items of each mapping, in its own order; None if one is no plain mapping."""
    if all_are(containers, dict):
        return list(containers)
    items, cls, kind = [], None, None
    for container in containers:
        if type(container) is not cls:
            kind = walker.table.kind_of(cls := type(container))
        if type(own := kind.store and kind.store(container)) is not dict:  # type: ignore[union-attr]
            node = None if kind.has_static else _split(container, walker)  # type: ignore[union-attr]
            if node is None or node.family != "mapping" or node.kind.has_static:
                return None
            own = dict.fromkeys(node.kind.key_order(node.context) or ())
            own.update(zip(node.keys, node.children, strict=True))
        items.append(own)
    return items


def _refuse_missing(keys: list[Any], items: list[dict[Any, Any]], operation: Operation) -> None:
    for index, each in enumerate(items):
        if lacked := [key for key in keys if key not in each]:
            fault = f"{operation.name(index)} lacks {format_keys('key', lacked)}"
            raise FixableError(fault, allowing_missing(operation.action, keys))


def unshared_keys(items: list[dict[Any, Any]]) -> list[Any]:
    shared = set(items[0]).intersection(*items)
    return [key for key in dict.fromkeys(itertools.chain(*items)) if key not in shared]


def _split(container: object, walker: Walker) -> Node | None:
    kind = walker.table.kind_of(type(container))
    return (kind.for_batching() or kind).split(container)
