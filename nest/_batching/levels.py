"""Opening the containers that several nests have at one path, and nothing below them."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence
from types import NoneType
from typing import Any, NamedTuple

from nest._base.errors import StructureError
from nest._base.wording import an_instance, format_keys
from nest._batching.inputs import Inputs, Operation
from nest._batching.options import Given, Options, may_be_absent
from nest._batching.remedies import FixableError, allowing_missing
from nest._traversal import Step, Walker, in_visiting_order
from nest._traversal.kinds import MISSING, Node, settings_in_common


class Level(NamedTuple):
    step: Step  # which rebuilds the result's container
    columns: list[Sequence[Any]]  # for each of its keys, what the nests have there, or None


def level_of(values: Sequence[Any], inputs: Inputs, options: Options, nested: Given) -> Level:
    may_lack = options.allow_missing or "allow_missing" in nested
    containers, present, operation = values, None, inputs.operation
    if may_lack and NoneType in map(type, values):
        present = [index for index, value in enumerate(values) if value is not None]
        containers, operation = [values[index] for index in present], operation.among(present)
    walker, cls = inputs.walker, type(containers[0])
    kind = walker.table.kind_of(cls)
    row_kind, level = kind.for_batching(), None
    if may_lack and not kind.has_static and (items := _items_of_each(containers, walker)):
        step = _with_all_keys(containers[0], items, walker)
        level = Level(step, [list(map(dict.get, items, itertools.repeat(k))) for k in step.keys])
        if not options.allow_missing:
            needed = {key for key in step.keys if not may_be_absent(key, options, nested, walker)}
            if needed != needed.intersection(*items):
                _refuse_missing([k for k in _unshared_keys(items) if k in needed], items, operation)
    elif not row_kind:
        level = _in_engine(containers, walker, operation)
    step, columns = level or _one_by_one(containers, walker, operation)
    if len(containers) > 1 and cls is not dict and cls is not tuple:
        settings = settings_in_common(step.kind, containers, walker.table.kind_of)
        step = step._replace(extras=settings) if settings else step
    if row_kind:
        for index, each in enumerate(containers):
            if not walker.table.kind_of(type(each)).for_batching():
                found = f"{operation.name(index)} has {an_instance(type(each))}"
                raise TypeError(f"{operation.name(0)} has {an_instance(cls)}, but {found}")
        step = step._replace(kind=row_kind.rows(values, operation.adds_axis))
    if present:
        by_index = (dict(zip(present, column, strict=True)) for column in columns)
        columns = [list(map(each.get, range(len(values)))) for each in by_index]
    return Level(step, columns)


def _in_engine(containers: Sequence[Any], walker: Walker, operation: Operation) -> Level | None:
    """The fast variant of `_one_by_one`, which declines containers that do not match."""
    is_child = functools.partial(next, itertools.chain((False,), itertools.repeat(True)))
    try:
        children, plan = walker.plan(tuple(containers), is_child, operation, True)
    except StructureError:
        return None
    width = len(containers)
    columns = [children[start : start + width] for start in range(0, len(children), width)]
    return Level(plan.steps()[0], columns)  # type: ignore[arg-type]


def _one_by_one(containers: Sequence[Any], walker: Walker, operation: Operation) -> Level:
    first: Any = _split(containers[0], walker)
    rows = [first.children]
    for index, container in enumerate(containers[1:], 1):
        other = _split(container, walker)
        if other is None:
            raise TypeError(operation.leaf_fault(first, None, containers[0], container, index))
        try:
            rows.append(operation.align(first, other, containers[0], container, index))
        except StructureError:
            fault = operation.faults(first, other, index)[0]
            if items := _items_of_each(containers, walker):
                remedy = allowing_missing(operation, _unshared_keys(items))
                raise FixableError(fault, remedy) from None
            raise TypeError(fault) from None
    return Level(_step(first, containers[0]), list(zip(*rows, strict=True)))


def _with_all_keys(container: object, items: list[dict[Any, Any]], walker: Walker) -> Step:
    """Return the step for mappings whose keys may differ, given the first and the items of each."""
    order = dict.fromkeys(itertools.chain.from_iterable(items))
    first: Any = _split(container, walker)
    if len(order) > len(first.keys):
        if (context := first.kind.with_keys(first.context, tuple(order))) is MISSING:
            raise TypeError(f"no key can be added to {an_instance(first.type)}")
        first = first._replace(keys=in_visiting_order(order)[0], context=context)
    return _step(first, container)


def _items_of_each(containers: Sequence[Any], walker: Walker) -> list[dict[Any, Any]] | None:
    """Return the items of each mapping, in its own order; None if one is no plain mapping."""
    items = []
    for container in containers:
        if type(container) is not dict:
            node = _split(container, walker)
            if node is None or node.family != "mapping" or node.kind.has_static:
                return None
            container = dict.fromkeys(node.kind.key_order(node.context) or ())
            container.update(zip(node.keys, node.children, strict=True))
        items.append(container)
    return items


def _refuse_missing(keys: list[Any], items: list[dict[Any, Any]], operation: Operation) -> None:
    for index, each in enumerate(items):
        if lacked := [key for key in keys if key not in each]:
            fault = f"{operation.name(index)} lacks {format_keys('key', lacked)}"
            raise FixableError(fault, allowing_missing(operation, keys))


def _unshared_keys(items: list[dict[Any, Any]]) -> list[Any]:
    shared = set(items[0]).intersection(*items)
    return [key for key in dict.fromkeys(itertools.chain(*items)) if key not in shared]


def _split(container: object, walker: Walker) -> Node | None:
    kind = walker.table.kind_of(type(container))
    return (kind.for_batching() or kind).split(container)


def _step(node: Node, container: object) -> Step:
    return Step(node.kind, node.type, node.keys, node.context, node.kind.extras(container), 0)
