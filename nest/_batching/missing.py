"""Joining a leaf that some of the nests lack, with padding in its place."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from nest._batching import parts
from nest._batching.batchers import BATCHERS
from nest._batching.inputs import Inputs
from nest._batching.objects import is_object
from nest._batching.options import Options
from nest._batching.padding_values import padding_for, padding_for_missing
from nest._tensors.adapters import NUMPY, adapter_of, recognise
from nest._tensors.adapters.adapter import Adapter, attempt
from nest._tensors.dense import densify
from nest._tensors.describing import describe_value
from nest._tensors.python_values import LISTS_AND_TUPLES
from nest._tensors.spec import CompositeTensor


def join(
    values: list[Any],
    options: Options,
    target: Adapter | None,
    inputs: Inputs,
    shortcut: Callable[..., Any],
    slow_path: Callable[..., Any],
) -> Any:
    """`values` has None for what is missing. The two functions join values that lack nothing."""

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
    if not stacks and parts.are_shared(found, options):
        return parts.the_one(found, among)
    if stacks or all(map(parts.is_scalar, found)):  # Each nest gives one item of a vector.
        return _scattered(joined(found, among), present, len(values), options)
    column = parts.batches_column(found, options, among)
    batcher, axis = BATCHERS[column.variety], column.axis(options.axis)
    like = column.values[0]
    for index in [index for index, value in enumerate(values) if value is None]:
        column.values.insert(
            index, batcher.blank(like, axis, parts.rows_in(inputs, index), options)
        )
        column.specs.insert(index, describe_value(column.values[index]))
    return parts.concatenate_column(column._replace(name=inputs.operation.name), options, inputs)


def _filler(like: Any, padding: Any) -> Any:
    """Return a number or an exact array like `like` that is all padding, or None."""
    if (cls := type(like)) in (bool, int, float):
        return cls() if padding is None else padding if type(padding) is cls else None
    adapter = adapter_of(like)
    if (
        not adapter.are_exact_dense([like])
        or (value := attempt(padding_for, like, padding)) is None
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
