"""Joining nests into a batch."""

from __future__ import annotations

import contextlib
import functools
import operator
from collections.abc import Callable, Iterable
from itertools import repeat
from types import ModuleType, NoneType
from typing import Any, TypeAlias, overload

from nest._base.arguments import as_elements
from nest._base.errors import Path
from nest._base.exporting import exported
from nest._base.wording import clip, format_value
from nest._batching import Stable, T, fast_paths
from nest._batching.column import (
    NUMBERS,
    is_plain_class,
    is_scalar,
    needs_unknown_values,
    object_vector,
    require_items,
    with_objects_as_rows,
)
from nest._batching.containers import Operation
from nest._batching.dense import fix_shapes
from nest._batching.missing import rows_in, with_missing
from nest._batching.options import Given, Options
from nest._batching.promote import JoinSettings, converted
from nest._batching.reading import BATCHERS, read_column
from nest._batching.remedies import check_sequences_of_batches, for_part, walked
from nest._batching.walk import Inputs, is_value_fault
from nest._tensors.adapters import PYTORCH, adapter_named, adapter_of
from nest._tensors.adapters.adapter import Adapter
from nest._tensors.adapters.torch_tracing import tracer
from nest._tensors.python_values import LISTS_AND_TUPLES
from nest._traversal import INCOMPARABLE, IsLeaf, Registry, all_are, same_value
from nest._traversal.kinds import is_derived

_FastPath: TypeAlias = Callable[[list[Any], Options, Adapter | None], Any]
_SlowPath: TypeAlias = Callable[[list[Any], Options, Adapter | None, Inputs], Any]

_STACK = Operation("stack", "element {}".format)
_PAD_AND_STACK = Operation("pad and stack", "element {}".format)
_CONCATENATE = Operation("concatenate", "batch {}".format)


class UnequalError(ValueError):
    """The nests differ in a part that belongs to the whole batch."""


@exported
def stack(
    elements: Iterable[object],
    axis: object = 0,
    *,
    xp: str | ModuleType | None = None,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> Any:
    """Stack the matching leaves of several nests along a new axis.

    >>> samples = [{"reward": 0, "task": "qa"}, {"reward": 0.75, "task": "qa"}]
    >>> nest.stack(samples, axis={"task": None})
    {'reward': array([0.  , 0.75]), 'task': 'qa'}

    Args:
        elements: The nests to stack. A list of Python numbers or strings counts as one array.
        axis: Where the new axis goes: an int, `list` to collect a part in a list, None for a part
            that is equal in all elements, or a nest of these.
        xp: The framework to convert Python and NumPy leaves to: "numpy", "torch", "jax",
            "tensorflow" or the module. By default, arrays stay in their framework.
        is_leaf: A predicate; subtrees for which it is true are treated as leaves.
        registry: Which classes are containers; by default, the global rules.

    Returns:
        One nest, with the containers of the first element.

    Raises:
        StructureError: If there are no elements, they differ in their keys or shapes, or a value
            does not fit the result's dtype.
        TypeError: If `elements` is not an iterable of nests, or `axis` or `xp` is invalid.
    """
    nests = as_elements(elements, "elements")
    target = None if xp is None else adapter_named(xp)
    inputs = walked(_STACK, nests, axis, is_leaf, registry)
    return _join(inputs, target, fast_paths.stack, _stack)


@exported
def pad_and_stack(
    elements: Iterable[object],
    padding_values: object = None,
    padded_shapes: object = None,
    *,
    axis: object = 0,
    side: object = "right",
    multiple_of: object = None,
    allow_missing: object = False,
    xp: str | ModuleType | None = None,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> Any:
    """Pad the matching leaves of several nests to one shape, and stack them along a new axis.

    >>> samples = [{"ids": [5, 8], "y": 1}, {"ids": [2], "y": 0}]
    >>> nest.pad_and_stack(samples, padding_values={"ids": -1}, side="left")
    {'ids': array([[ 5,  8],
           [-1,  2]]), 'y': array([1, 0])}

    Each option from `padding_values` to `allow_missing` is one value for all leaves, or a nest with
    a value for each part. Keys that it leaves out get the default.

    Args:
        elements: The nests to stack. A list of Python numbers or strings counts as one array.
        padding_values: The value to pad with, which must fit the dtype of each leaf that needs
            padding. By default 0, or "" for strings.
        padded_shapes: The shape to pad each element to, with None for an axis that is padded to
            the longest. By default, all axes are.
        axis: Where the new axis goes: an int, `list` to collect a part in a list, None for a part
            that is equal in all elements, or a nest of these.
        side: Whether a leaf's first axis is padded on the "left" or the "right". Its other axes are
            padded on the right.
        multiple_of: Round the padded length of a leaf's first axis up to a multiple of this.
        allow_missing: Whether an element may lack a key, or have None there, and gets padding.
        xp: The framework to convert Python and NumPy leaves to: "numpy", "torch", "jax",
            "tensorflow" or the module. By default, arrays stay in their framework.
        is_leaf: A predicate; subtrees for which it is true are treated as leaves.
        registry: Which classes are containers; by default, the global rules.

    Returns:
        One nest, with the containers of the first element.

    Raises:
        StructureError: If there are no elements, they differ in their keys or ranks, one is longer
            than `padded_shapes`, or a value or the padding does not fit the result's dtype.
        TypeError: If `elements` is not an iterable of nests, or an option is invalid.
    """
    nests = as_elements(elements, "elements")
    target = None if xp is None else adapter_named(xp)
    options = _padding_options(padding_values, side, allow_missing)
    if padded_shapes is not None:
        options["padded_shapes"] = padded_shapes
    if multiple_of is not None:
        options["multiple_of"] = multiple_of
    inputs = walked(_PAD_AND_STACK, nests, axis, is_leaf, registry, options)
    return _join(inputs, target, fast_paths.pad_and_stack, _pad_and_stack)


@overload
def concatenate(
    batches: Iterable[Stable],
    axis: object = 0,
    *,
    padding_values: object = None,
    side: object = "right",
    allow_missing: object = False,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> Stable: ...
@overload
def concatenate(
    batches: Iterable[T],
    axis: object = 0,
    *,
    padding_values: object = None,
    side: object = "right",
    allow_missing: object = False,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> Any: ...
@exported
def concatenate(
    batches: Iterable[object],
    axis: object = 0,
    *,
    padding_values: object = None,
    side: object = "right",
    allow_missing: object = False,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> Any:
    """Concatenate the matching leaves of several batches along an existing axis.

    >>> outputs = [{"ids": [[5, 8]], "loss": 0.5}, {"ids": [[2]], "loss": 0.25}]
    >>> nest.concatenate(outputs, padding_values=-1)
    {'ids': array([[ 5,  8],
           [ 2, -1]]), 'loss': array([0.5 , 0.25])}

    Each option from `axis` to `allow_missing` is one value for all leaves, or a nest with a value
    for each part.

    Args:
        batches: The nests to join. Along axis 0, a number or a 0-d array counts as one row.
        axis: The batch axis: an int, `list` to chain lists, or None for a part that is equal in all
            batches.
        padding_values: The value with which to pad the other axes to the longest. By default they
            are not padded, and must agree.
        side: Whether the first of the other axes is padded on the "left" or the "right".
        allow_missing: Whether a batch may lack a key, or have None there, and gets rows of padding.
        is_leaf: A predicate; subtrees for which it is true are treated as leaves.
        registry: Which classes are containers; by default, the global rules.

    Returns:
        One batch with the rows of all, and the containers of the first.

    Raises:
        StructureError: If there are no batches, they differ in their keys, their other axes or a
            shared part, or a value does not fit the result's dtype.
        TypeError: If `batches` is not an iterable of nests, or an option is invalid.
    """
    nests = as_elements(batches, "batches")
    options = _padding_options(padding_values, side, allow_missing)
    inputs = walked(_CONCATENATE, nests, axis, is_leaf, registry, options)
    if inputs.has_sequence:
        check_sequences_of_batches(inputs)
    fast_path = fast_paths.concatenate if padding_values is None else fast_paths.pad_and_concatenate
    return _join(inputs, None, fast_path, _concatenate)


def _padding_options(padding_values: object, side: object, allow_missing: object) -> Given:
    """Name those that differ from their defaults."""
    given = {} if padding_values is None else {"padding_values": padding_values}
    if side is not Options.side:
        given["side"] = side
    if allow_missing is not False:
        given["allow_missing"] = allow_missing
    return given


def _may_pad(inputs: Inputs) -> bool:
    is_asked = "padding_values" in inputs.given or "allow_missing" in inputs.given
    return is_asked or inputs.operation is _PAD_AND_STACK


def _if_sure(fast_path: _FastPath, values: list[Any], *arguments: Any) -> Any:
    return fast_path(values, *arguments) if PYTORCH.are_sure_to_join(values) else None


def _declined(values: list[Any], options: Options, target: Adapter | None) -> None:
    return None


def _join(
    inputs: Inputs, target: Adapter | None, fast_path: _FastPath, slow_path: _SlowPath
) -> Any:
    """Return the result's containers around each column, joined under its options."""
    if traced_by := tracer():
        # An operation that fails stays in the graph, and Dynamo lets no one catch its error.
        fast_path = functools.partial(_if_sure, fast_path) if traced_by == "dynamo" else _declined
        if traced_by == "jit" and _may_pad(inputs):
            fix_shapes(inputs)
    if inputs.holders:
        inputs.settle_attributes(_row_counts(inputs))
    batches = []
    for values, options in zip(inputs.columns(), inputs.options):  # noqa: B905 (it is slower)
        try:
            if type(options.axis) is not int:
                batches.append(_listed_or_shared(values, options, inputs))
                continue
            if (batch := fast_path(values, options, target)) is None:
                batch = _slowly(values, options, target, inputs, fast_path, slow_path)
            batches.append(batch if target is None else converted(batch, target))
        except Exception as error:
            if target and fast_path is not _declined and not traced_by and is_value_fault(error):
                return _join(inputs, target, _declined, slow_path)  # It says which element it is.
            path = inputs.plan.paths()[len(batches)]
            if type(error) is UnequalError and is_derived_field(inputs, path):
                batches.append(values[0])  # The rebuild derives it anew.
                continue
            if is_value_fault(error) and options.is_added:
                inputs.fail(
                    path, ValueError("it may differ only along a batch axis that is joined")
                )
            inputs.fail(path, error, for_part(inputs, path, error) if is_value_fault(error) else "")
    return inputs.plan.pack(batches)


def _slowly(
    values: list[Any],
    options: Options,
    target: Adapter | None,
    inputs: Inputs,
    fast_path: _FastPath,
    slow_path: _SlowPath,
) -> Any:
    def join(values: list[Any], inputs: Inputs) -> Any:
        batch = fast_path(values, options, target)
        return slow_path(values, options, target, inputs) if batch is None else batch

    if all_are(values, NoneType):
        return None
    if options.allow_missing and NoneType in map(type, values):
        return with_missing(values, options, inputs, join)
    return slow_path(values, options, target, inputs)


def _row_counts(inputs: Inputs) -> set[int]:
    """Return the number of rows of each batch that is concatenated, and of them all."""
    if inputs.operation.adds_axis:  # What all elements share holds no rows.
        return set()
    counts = []
    for index in range(len(inputs.nests)):
        with contextlib.suppress(TypeError, ValueError):  # Joining will say what is wrong.
            counts.append(rows_in(inputs, index))
    return {*counts, sum(counts)}


def is_derived_field(inputs: Inputs, path: Path) -> bool:
    """Tell whether it is a field that pieces derive each from their own rows."""
    if not path or inputs.operation.adds_axis:
        return False
    kind_of, records = inputs.walker.table.kind_of, inputs.subtrees(path[:-1])
    return all(is_derived(kind_of(type(each)), each, path[-1]) for each in records)


def _stack(values: list[Any], options: Options, target: Adapter | None, inputs: Inputs) -> Any:
    column = read_column(values, inputs, target=target)
    return BATCHERS[column.variety].stack(column, column.axis(options.axis, added=1))


def _pad_and_stack(
    values: list[Any], options: Options, target: Adapter | None, inputs: Inputs
) -> Any:
    settings = JoinSettings(0, options.padding_values, True, options.left_axis())
    column = read_column(values, inputs, settings, target)
    axis = column.axis(options.axis, added=1)
    return BATCHERS[column.variety].pad_and_stack(column, axis, options)


def _concatenate(values: list[Any], options: Options, _: Adapter | None, inputs: Inputs) -> Any:
    classes, axis, pads = set(map(type, values)), options.axis, "padding_values" in inputs.given
    if all(map(is_plain_class, classes)) and (axis != 0 or classes.isdisjoint(NUMBERS)):
        return common_value(values, inputs)  # They do not count as rows.
    if axis == 0:
        if all(map(is_scalar, values)):
            return _stack(values, options, None, inputs)
        values = list(map(_with_scalar_as_row, values))
    values = [with_objects_as_rows(value, inputs, index) for index, value in enumerate(values)]
    # A list may be uneven only if its items are the rows.
    settings = JoinSettings(
        axis, options.padding_values, pads and axis == 0, options.left_axis(0), concatenates=True
    )
    column = read_column(values, inputs, settings)
    return BATCHERS[column.variety].concatenate(column, column.axis(axis), options, pads)


def _with_scalar_as_row(value: Any) -> Any:
    if not is_scalar(value):
        return value
    return [value] if type(value) in NUMBERS else adapter_of(value).reshape(value, [1])


def _listed_or_shared(values: list[Any], options: Options, inputs: Inputs) -> Any:
    """Join a part whose axis is `list` or None, without recursing into it."""
    if options.axis is list:
        return values if inputs.operation.adds_axis else _chain(values, options, inputs)
    if options.allow_missing and not all_are(values, NoneType):
        return with_missing(values, options, inputs, common_value)
    return common_value(values, inputs)


def common_value(values: list[Any], inputs: Inputs) -> Any:
    """Return the first of `values`, which must be equal."""
    first, name = values[0], inputs.operation.name
    if all(map(operator.is_, values, repeat(first))):
        return first
    if type(first) is str and all_are(values, str) and values.count(first) == len(values):
        return first
    for index, value in enumerate(values):
        if needs_unknown_values(first, value):
            fault = f"what {name(0)} and {name(index)} have is traced or lazy, so it may differ"
            raise TypeError(f"{fault}; give them the very same array")
        try:
            is_same = same_value(first, value)
        except INCOMPARABLE as error:
            fault = f"what {name(0)} and {name(index)} have cannot be compared with =="
            raise TypeError(f"{fault} ({clip(str(error), 100)})") from error
        if not is_same:
            found = (
                f"{name(0)} has {format_value(first)}, but {name(index)} has {format_value(value)}"
            )
            raise UnequalError(f"it belongs to the whole batch, so it must be equal; {found}")
    return first


def _chain(values: list[Any], options: Options, inputs: Inputs) -> Any:
    if all(value is None for value in values):
        return None
    classes = {type(value) for value in values if value is not None}
    items: list[Any] = []
    for index, value in enumerate(values):
        if value is None and options.allow_missing:
            items += [None] * rows_in(inputs, index)
        else:
            require_items(value, inputs.operation.name(index))
            items.extend(value)
    if classes == {tuple}:
        return tuple(items)
    return items if classes & LISTS_AND_TUPLES else object_vector(items)
