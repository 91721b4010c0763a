"""Finding the rows of a batch: which leaves have them, along which axis, and how many."""

from __future__ import annotations

import collections
import functools
import operator
from types import NoneType
from typing import Any, NoReturn, TypeAlias

from nest._base.errors import Path
from nest._base.wording import an_instance, format_path
from nest._batching import fast_paths
from nest._batching.column import (
    Column,
    is_object,
    is_plain_class,
    require_items,
    with_objects_as_rows,
)
from nest._batching.dense import LISTS, TRACED, Group
from nest._batching.reading import BATCHERS, is_uneven, read_column
from nest._batching.remedies import as_items, for_rowless, for_sizes, written
from nest._batching.walk import Inputs, is_refusal
from nest._tensors.adapters import PYTORCH, recognise
from nest._tensors.adapters.torch_tracing import tracer
from nest._tensors.python_values import LISTS_AND_TUPLES
from nest._tensors.spec import Variety
from nest._traversal import Step, fold, step_path


def read_rows(inputs: Inputs, keeps_lists: bool) -> tuple[list[Group], int | None]:
    """Return the leaves that have rows, and their number if any knows it. The rest are shared.

    Without `keeps_lists`, a list that is a tensor gives arrays.
    """
    group = None
    if inputs.is_uniform and (leaves := inputs.leaves):  # They may all be one group.
        group = fast_paths.rows(leaves, range(len(leaves)), inputs.options[0].axis, keeps_lists)
    groups, size = ([group], group.size) if group else _in_groups(inputs, keeps_lists)
    if inputs.holders and size is not None:
        inputs.settle_attributes([size])
    return groups, size


def _in_groups(inputs: Inputs, keeps_lists: bool) -> tuple[list[Group], int | None]:
    alike, plain = _by_class_and_axis(inputs)
    groups: list[Group] = []
    faults: list[tuple[int, Exception]] = []
    for (_, axis), (numbers, values) in alike.items():
        if group := fast_paths.rows(values, numbers, axis, keeps_lists):
            groups.append(group)
            continue
        for number, leaf in zip(numbers, values, strict=True):
            try:
                groups.append(_rows_of(leaf, number, axis, inputs, keeps_lists))
            except Exception as error:
                faults.append((number, error))
    if faults:
        number, fault = min(faults, key=operator.itemgetter(0))
        _refuse_at(inputs, groups, inputs.plan.paths()[number], fault)
    if plain and (not groups or inputs.has_sequence):
        _check_plain_values(inputs, groups, plain)
    size = None
    for group in groups:
        if size is None:
            size = group.size
        elif group.size != size and group.size is not None:
            _refuse_sizes(inputs, groups)
    return groups, size


_Alike: TypeAlias = dict[tuple[type, Any], tuple[list[int], list[Any]]]


def _by_class_and_axis(inputs: Inputs) -> tuple[_Alike, list[int]]:
    """Return the numbers and values of leaves that may have rows, and the numbers of plain ones."""
    alike: _Alike = {}
    plain, options = [], inputs.options
    for number, leaf in enumerate(inputs.leaves):
        if leaf is None or (axis := options[number].axis) is None:
            continue
        if found := alike.get(key := (type(leaf), axis)):
            found[0].append(number)
            found[1].append(leaf)
        elif axis is not list and is_plain_class(key[0]):
            plain.append(number)
        else:
            alike[key] = [number], [leaf]
    return alike, plain


def _rows_of(leaf: Any, number: int, axis: Any, inputs: Inputs, keeps_lists: bool) -> Group:
    """Return the group of one leaf alone."""
    is_list = type(leaf) in LISTS_AND_TUPLES
    if axis is list:
        require_items(leaf, inputs.operation.name(0))
        axis, keeps_lists = 0, True
    if is_list and axis == 0 and keeps_lists:  # Its rows may be uneven.
        return Group(LISTS, [leaf], [number], 0, len(leaf))
    if group := fast_paths.rows([leaf], [number], axis, keeps_lists):
        return group
    if is_list and axis == 0 and not is_object(leaf, inputs) and is_uneven(leaf):
        rows = leaf if any(map(is_uneven, leaf)) else read_column(leaf, inputs).values
        return Group(LISTS, [rows], [number], 0, len(leaf))
    if found := recognise(type(leaf)):  # `read_column` would read all of an array of objects.
        column = Column([leaf], [found[0].describe(leaf, found[1])], inputs.operation.name)
    if not found or column.variety not in BATCHERS:
        column = read_column([with_objects_as_rows(leaf, inputs, 0)], inputs)
    axis, sizes = column.axis(axis), column.specs[0].sizes
    size = None if sizes is None else sizes[axis]
    if is_list and keeps_lists:
        return Group(LISTS, [leaf], [number], axis, size)
    is_jit = column.adapter is PYTORCH and column.variety == Variety.DENSE and tracer() == "jit"
    cutter = TRACED if is_jit else BATCHERS[column.variety]
    return Group(cutter, column.values, [number], axis, size)


_PLAIN, _ROWS = 1, 2


def _check_plain_values(inputs: Inputs, groups: list[Group], plain: list[int]) -> None:
    """Refuse plain values that are likely to be rows: those of a sequence that has no others."""
    flags = [0] * len(inputs.leaves)
    for number in plain:
        flags[number] = _PLAIN
    for group in groups:
        for number in group.numbers:
            flags[number] = _ROWS
    if found := _without_rows(inputs.plan.steps(), flags):
        _refuse_at(inputs, groups, *found)
    if not groups:
        axis = inputs.options[plain[0]].axis
        fault = f"axis {axis} is out of range for shape (), and no other part has rows"
        inputs.fail(inputs.plan.paths()[min(plain)], ValueError(fault))


def check_sequences_of_batches(inputs: Inputs) -> None:
    """Refuse to concatenate such a sequence item by item, which would make rows of each item."""
    width, flags = len(inputs.nests), []
    for number, options in enumerate(inputs.options):
        values = inputs.leaves[number * width : (number + 1) * width]
        if recognise(type(values[0])):
            flags.append(0 if options.axis is None else _ROWS)
            continue
        classes = set(map(type, values)) - {NoneType}
        is_plain = options.axis is not list and all(map(is_plain_class, classes))
        flags.append(0 if options.axis is None or not classes else _PLAIN if is_plain else _ROWS)
    if _PLAIN in flags and (found := _without_rows(inputs.plan.steps(), flags)):
        path, error = found
        inputs.fail(path, error, written(inputs, [as_items(path)]))


def _without_rows(steps: list[Step], flags: list[int]) -> tuple[Path, Exception] | None:
    """Return the path of an outermost sequence that has plain values and no rows, and the error."""
    suspects = []

    def join(step: Step, children: list[int]) -> int:
        found = functools.reduce(operator.or_, children, 0)
        if found == _PLAIN and step.kind.entry == "index":
            suspects.append(step)
        return found

    fold(steps, flags, join)
    if not suspects:
        return None
    fault = f"{an_instance(suspects[-1].type)} with plain values in it has no rows"
    return step_path(steps, suspects[-1]), TypeError(fault)


def _refuse_at(inputs: Inputs, groups: list[Group], path: Path, error: Exception) -> NoReturn:
    remedies = for_rowless(inputs, _sizes(groups), path, error) if is_refusal(error) else ""
    inputs.fail(path, error, remedies)


def _refuse_sizes(inputs: Inputs, groups: list[Group]) -> NoReturn:
    """Blame the first leaf that lacks the commonest size."""
    sizes = {number: size for number, size in _sizes(groups).items() if size is not None}
    [(usual, _)] = collections.Counter(sizes.values()).most_common(1)
    example = next(number for number in sizes if sizes[number] == usual)
    odd = next(number for number in sizes if sizes[number] != usual)
    paths, axis = inputs.plan.paths(), next(g.axis for g in groups if odd in g.numbers)
    fault = f"axis {axis} has size {sizes[odd]}, but {usual} at {format_path(paths[example])}"
    inputs.fail(paths[odd], ValueError(fault), for_sizes(inputs, sizes, odd, example))


def _sizes(groups: list[Group]) -> dict[int, Any]:
    """Return the number of rows of each leaf that has some, by its own number."""
    return dict(sorted((number, group.size) for group in groups for number in group.numbers))
