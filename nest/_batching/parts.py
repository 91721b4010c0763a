"""Joining one column, in every case but the shortcuts'."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from itertools import repeat
from typing import Any

from nest._base.wording import an_instance, clip, format_value
from nest._batching.batchers import BATCHERS
from nest._batching.column import Column
from nest._batching.column_reader import read_column
from nest._batching.inputs import Inputs
from nest._batching.objects import (
    is_object,
    is_plain_class,
    needs_unknown_values,
    object_vector,
    require_items,
    with_objects_as_rows,
)
from nest._batching.options import Options
from nest._batching.padding_values import padding_for, padding_for_missing
from nest._batching.unifying import JoinSettings
from nest._tensors.adapters import NUMPY, adapter_of, recognise
from nest._tensors.adapters.adapter import Adapter, attempt
from nest._tensors.dense import densify
from nest._tensors.describing import describe_value
from nest._tensors.python_values import LISTS_AND_TUPLES
from nest._tensors.spec import CompositeTensor, Variety
from nest._traversal import INCOMPARABLE, all_are, same_value

_NUMBERS = frozenset([int, float, complex])


def stack(values: list[Any], options: Options, target: Adapter | None, inputs: Inputs) -> Any:
    column = read_column(values, inputs, target=target)
    return BATCHERS[column.variety].stack(column, column.axis(options.axis, added=1))


def pad_and_stack(
    values: list[Any], options: Options, target: Adapter | None, inputs: Inputs
) -> Any:
    settings = JoinSettings(0, options.padding_values, True, options.left_axis())
    column = read_column(values, inputs, settings, target)
    axis = column.axis(options.axis, added=1)
    return BATCHERS[column.variety].pad_and_stack(column, axis, options)


def concatenate(values: list[Any], options: Options, _: Adapter | None, inputs: Inputs) -> Any:
    if _are_shared(values, options):
        return _common_value(values, inputs)
    if options.axis == 0 and all(map(_is_scalar, values)):
        return stack(values, options, None, inputs)
    return _concatenate_column(_batches_column(values, options, inputs), options, inputs)


def _are_shared(values: Sequence[Any], options: Options) -> bool:
    """Tell whether batches have plain values here that do not count as rows."""
    classes = set(map(type, values))
    return all(map(is_plain_class, classes)) and (options.axis != 0 or classes.isdisjoint(_NUMBERS))


def _batches_column(values: list[Any], options: Options, inputs: Inputs) -> Column:
    axis, pads = options.axis, "padding_values" in inputs.given
    if axis == 0:
        values = list(map(_with_scalar_as_row, values))
    for index, value in enumerate(values):
        if is_plain_class(type(value)):
            found = an_instance(type(value))
            raise TypeError(f"{inputs.operation.name(index)} has {found}, which has no axis")
    values = [with_objects_as_rows(value, inputs, index) for index, value in enumerate(values)]
    # A list may be uneven only if its items are the rows.
    settings = JoinSettings(
        axis, options.padding_values, pads and axis == 0, options.left_axis(0), concatenates=True
    )
    return read_column(values, inputs, settings)


def _concatenate_column(column: Column, options: Options, inputs: Inputs) -> Any:
    axis, pads = column.axis(options.axis), "padding_values" in inputs.given
    return BATCHERS[column.variety].concatenate(column, axis, options, pads)


def _is_scalar(value: Any) -> bool:
    """Tell whether `value` is a Python number, or a dense array of rank 0."""
    if not recognise(type(value)):
        return type(value) in _NUMBERS
    spec = describe_value(value)
    return spec.sizes == () and spec.variety == Variety.DENSE


def _with_scalar_as_row(value: Any) -> Any:
    if not _is_scalar(value):
        return value
    return [value] if type(value) in _NUMBERS else adapter_of(value).reshape(value, [1])


def unopened(values: list[Any], options: Options, inputs: Inputs) -> Any:
    """Join a part whose axis is `list` or None, with no look inside."""
    if options.axis is list:
        return values if inputs.operation.adds_axis else _chain(values, options, inputs)
    if options.allow_missing:
        present = [index for index, value in enumerate(values) if value is not None] or [0]
        return _common_value([values[index] for index in present], inputs.among(present))
    return _common_value(values, inputs)


def _common_value(values: list[Any], inputs: Inputs) -> Any:
    """Return the first of `values`, which must be equal."""
    first, name = values[0], inputs.operation.name
    if all(map(operator.is_, values, repeat(first))):
        return first
    if type(first) is str and all_are(values, str) and values.count(first) == len(values):
        return first
    for index, value in enumerate(values):
        if needs_unknown_values(first, value):
            fault = f"what {name(0)} and {name(index)} have is not known yet, so it may differ"
            raise TypeError(f"{fault}; give them the very same array")
        try:
            is_same = same_value(first, value)
        except INCOMPARABLE as error:
            fault = f"what {name(0)} and {name(index)} have gives no plain answer to =="
            raise TypeError(f"{fault} ({clip(str(error), 100)})") from error
        if not is_same:
            found = (
                f"{name(0)} has {format_value(first)}, but {name(index)} has {format_value(value)}"
            )
            raise ValueError(f"it belongs to the whole batch, so it must be equal; {found}")
    return first


def _chain(values: list[Any], options: Options, inputs: Inputs) -> Any:
    if all(value is None for value in values):
        return None
    classes = {type(value) for value in values if value is not None}
    items: list[Any] = []
    for index, value in enumerate(values):
        if value is None and options.allow_missing:
            items += [None] * _rows_in(inputs, index)
        else:
            require_items(value, inputs.operation.name(index))
            items.extend(value)
    if classes == {tuple}:
        return tuple(items)
    return items if classes & LISTS_AND_TUPLES else object_vector(items)


def with_missing(
    values: list[Any],
    options: Options,
    target: Adapter | None,
    inputs: Inputs,
    shortcut: Callable[..., Any],
    slow_path: Callable[..., Any],
) -> Any:
    """Join with padding in place of each None. The two functions join values that lack nothing."""

    for first in values:
        if first is not None:
            break
    # The shortcut takes only values that are like the first, so the padding suits them all.
    stacks = inputs.operation.adds_axis
    if stacks and (filler := _filler(first, options.padding_values)) is not None:
        batch = shortcut([filler if v is None else v for v in values], options, target)
        if batch is not None:
            return batch

    def joined(values: list[Any], inputs: Inputs) -> Any:
        batch = shortcut(values, options, target)
        return slow_path(values, options, target, inputs) if batch is None else batch

    if stacks and (empty := _without_rows(first, options, inputs)) is not None:
        return joined([empty if value is None else value for value in values], inputs)
    present = [index for index, value in enumerate(values) if value is not None]
    found, among = [values[index] for index in present], inputs.among(present)
    if not stacks and _are_shared(found, options):
        return _common_value(found, among)
    if stacks or all(map(_is_scalar, found)):  # Each nest gives one item of a vector.
        return _scattered(joined(found, among), present, len(values), options)
    column = _batches_column(found, options, among)
    batcher, axis = BATCHERS[column.variety], column.axis(options.axis)
    like = column.values[0]
    for index in [index for index, value in enumerate(values) if value is None]:
        column.values.insert(index, batcher.blank(like, axis, _rows_in(inputs, index), options))
        column.specs.insert(index, describe_value(column.values[index]))
    return _concatenate_column(column._replace(name=inputs.operation.name), options, inputs)


def _filler(like: Any, fill_value: Any) -> Any:
    """Return a number or an exact array like `like` that is all padding, or None."""
    if (cls := type(like)) in (bool, int, float):
        return cls() if fill_value is None else fill_value if type(fill_value) is cls else None
    adapter = adapter_of(like)
    if (
        not adapter.are_exact_dense([like])
        or (value := attempt(padding_for, like, fill_value)) is None
    ):
        return None
    return attempt(adapter.full, like.shape, value, like)


def _without_rows(like: Any, options: Options, inputs: Inputs) -> Any:
    """Return an empty value like `like`, or None if that has no axis."""
    cls = type(like)
    if cls in LISTS_AND_TUPLES:
        return None if is_object(like, inputs) else []
    if not recognise(cls) and not isinstance(like, CompositeTensor):
        return None
    spec = describe_value(like)
    has_axis = spec.sizes and spec.variety in BATCHERS
    return BATCHERS[spec.variety].blank(like, 0, 0, options) if has_axis else None


def _scattered(vector: Any, present: list[int], count: int, options: Options) -> Any:
    sources = NUMPY.xp.full(count, -1)
    sources[present] = range(len(present))
    return densify(vector, sources, padding_for_missing(vector, options.padding_values))


def _rows_in(inputs: Inputs, index: int) -> int:
    """Return the number of rows in one of the batches that are concatenated."""
    sizes: set[Any] = set()
    has_scalars = False
    leaves = inputs.leaves[index :: len(inputs.nests)]
    for leaf, options in zip(leaves, inputs.options, strict=True):
        axis = options.axis
        if leaf is None or axis is None:
            continue
        if axis is list or (axis == 0 and type(leaf) in LISTS_AND_TUPLES):
            sizes.add(len(leaf))
        elif _is_scalar(leaf):
            has_scalars = True
        elif not is_plain_class(type(leaf)):
            shape = describe_value(leaf).sizes or ()  # The rank may be unknown too.
            sizes.add(shape[axis] if -len(shape) <= axis < len(shape) else None)
    if len(known := sizes - {None}) == 1 or (has_scalars and not sizes):
        return known.pop() if known else 1
    found = "its other parts differ in their rows" if known else "no other part knows its rows"
    raise ValueError(f"batch {index} lacks this part, and {found}")
