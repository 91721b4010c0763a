"""Filling in the parts that some nests lack: the others are joined, and padding goes in between."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence, Sized
from typing import Any

from nest._batching.column import is_plain_class, is_scalar
from nest._batching.options import Options
from nest._batching.reading import BATCHERS
from nest._batching.walk import Inputs
from nest._tensors.adapters import NUMPY, adapter_of
from nest._tensors.describing import describe_value
from nest._tensors.python_values import LISTS_AND_TUPLES
from nest._tensors.spec import Variety
from nest._traversal import all_are


def with_missing(
    values: Sequence[Any],
    options: Options,
    inputs: Inputs,
    join: Callable[[list[Any], Inputs], Any],
) -> Any:
    """Join a column that has None for what is missing. `join` takes one that lacks nothing."""
    present = [index for index, value in enumerate(values) if value is not None]
    found = [values[index] for index in present]
    batch = join(found, inputs.among(present))
    if options.axis is None or is_plain_class(type(batch)):  # It belongs to the whole batch.
        return batch
    has_one_each = inputs.operation.adds_axis or all(map(is_scalar, found))
    sources: list[int] = []
    taken = itertools.count()
    for index, value in enumerate(values):
        if value is None:
            sources += [-1] * (1 if has_one_each else rows_in(inputs, index))
        else:
            sources += itertools.islice(
                taken, 1 if has_one_each else _rows_of(value, options.axis) or 0
            )
    if adapter_of(batch).are_exact_dense([batch]) and all_are(sizes := tuple(batch.shape), int):
        variety = Variety.DENSE
    else:
        variety, _, sizes, *_ = describe_value(batch)  # type: ignore[assignment]
    if sizes is None or not all_are(sizes[:1] if variety == Variety.RAGGED else sizes, int):
        raise ValueError("padding needs shapes that are known")
    axis = options.axis % len(sizes)
    if len(sources) == sizes[axis]:
        return batch
    return BATCHERS[variety].with_padding(batch, NUMPY.xp.array(sources), axis, options)


def _rows_of(leaf: Any, axis: Any) -> int | None:
    """Return the number of rows of a leaf of a batch; 1 for a scalar, and None if it is unknown."""
    if axis is list or (axis == 0 and type(leaf) in LISTS_AND_TUPLES):
        return len(leaf) if isinstance(leaf, Sized) else None  # Joining it will tell the fault.
    if is_scalar(leaf):
        return 1
    shape = describe_value(leaf).sizes or ()  # The rank may be unknown too.
    return shape[axis] if -len(shape) <= axis < len(shape) else None


def rows_in(inputs: Inputs, index: int) -> int:
    """Return the number of rows in one of the batches that are concatenated."""
    sizes: set[Any] = set()
    has_scalars = False
    leaves = inputs.leaves[index :: len(inputs.nests)]
    for leaf, options in zip(leaves, inputs.options, strict=True):
        if leaf is None or options.axis is None:
            continue
        if options.axis is not list and is_scalar(leaf):
            has_scalars = True
        elif options.axis is list or not is_plain_class(type(leaf)):
            sizes.add(_rows_of(leaf, options.axis))
    if len(known := sizes - {None}) == 1 or (has_scalars and not sizes):
        return known.pop() if known else 1
    found = "its other parts differ in their rows" if known else "no other part knows its rows"
    raise ValueError(f"batch {index} lacks this part, and {found}")
