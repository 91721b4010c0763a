"""Batching sparse tensors. Indices are worked out in NumPy; values stay in their framework."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from nest._base.wording import format_value
from nest._batching.column import Column
from nest._batching.dense import (
    USE_PAD_AND_STACK,
    USE_PADDING_VALUES,
    Gathering,
    are_unpadded,
    padded_shape,
)
from nest._batching.indices import Key, spans
from nest._batching.options import FixableError, Options, Remedy
from nest._batching.padding_values import as_scalar
from nest._batching.promote import unified_values
from nest._tensors.adapters import NUMPY, adapter_of
from nest._tensors.adapters.adapter import Pieces, Shape
from nest._tensors.sparse import as_sparse, concrete_layout, sparse_like


class Sparse(Gathering):
    def stack(self, column: Column, axis: int) -> Any:
        column.require_shapes(None, USE_PAD_AND_STACK)
        return _stack(column, axis, None, False)

    def pad_and_stack(self, column: Column, axis: int, options: Options) -> Any:
        shape = padded_shape(column, options)
        if not are_unpadded(column.known_shapes(), shape):
            _require_zero(options)
        return _stack(column, axis, shape, bool(options.side == "left" and shape))

    def concatenate(self, column: Column, axis: int, options: Options, pads: bool) -> Any:
        if pads:
            column.require_one_rank()
        else:
            column.require_shapes(axis, USE_PADDING_VALUES)
        tensors = list(map(as_sparse, column.values))
        layouts, shapes = zip(*map(concrete_layout, tensors), strict=True)
        shape, left = list(map(max, zip(*shapes, strict=True))), None
        if not are_unpadded(list(shapes), tuple(shape), axis):
            _require_zero(options)
            left = options.left_axis(axis)
        shifted, end = [], 0
        for indices, sizes in zip(layouts, shapes, strict=True):
            shifted.append(indices.copy())
            shifted[-1][:, axis] += end
            if left is not None:
                shifted[-1][:, left] += shape[left] - sizes[left]
            end += sizes[axis]
        shape[axis] = end
        return _join(column, shifted, tensors, shape)

    def blank(self, like: Any, axis: int, options: Options) -> Any:
        _require_zero(options)
        tensor = as_sparse(like)
        indices, sizes = concrete_layout(tensor)
        values = adapter_of(tensor.values).select(tensor.values, slice(0, 0), 0)
        return sparse_like(like, indices[:0], values, (*sizes[:axis], 1, *sizes[axis + 1 :]))

    def unstack(self, value: Any, axis: int) -> Sequence[Any]:
        numpy, tensor = NUMPY.xp, as_sparse(value)
        indices, sizes = concrete_layout(tensor)
        order, rows = _by_row(indices, axis)
        bounds = rows.searchsorted(numpy.arange(sizes[axis] + 1))
        rests = numpy.split(numpy.delete(indices, axis, axis=1)[order], bounds[1:])[:-1]
        pieces = _pieces(tensor.values, order, numpy.diff(bounds).tolist())
        shape = sizes[:axis] + sizes[axis + 1 :]
        return [sparse_like(value, *parts, shape) for parts in zip(rests, pieces, strict=True)]

    def gather(self, value: Any, keys: Sequence[Key], axis: int) -> Sequence[Any]:
        if (own := adapter_of(value).sparse_rows(value, keys, axis)) is not None:
            return own
        numpy, tensor = NUMPY.xp, as_sparse(value)
        indices, sizes = concrete_layout(tensor)
        order, rows = _by_row(indices, axis)
        layouts, sources, shapes = [], [], []
        for key in keys:
            wanted = range(sizes[axis])[key] if isinstance(key, slice) else key
            places, new_rows = _entries_in(rows, wanted)
            layout = indices[order[places]]
            layout[:, axis] = new_rows
            in_order = _row_major(layout)
            layouts.append(layout[in_order])
            sources.append(order[places[in_order]])
            shapes.append((*sizes[:axis], len(wanted), *sizes[axis + 1 :]))
        pieces = _pieces(tensor.values, numpy.concatenate(sources), list(map(len, sources)))
        return [sparse_like(value, *parts) for parts in zip(layouts, pieces, shapes, strict=True)]


def _require_zero(options: Options) -> None:
    if options.padding_values is not None and as_scalar(options.padding_values):
        fault = f"a sparse tensor is padded with zeros, not {format_value(options.padding_values)}"
        raise FixableError(fault, Remedy("for those, pass", "padding_values", 0))


def _stack(column: Column, axis: int, padded: Shape | None, is_left: bool) -> Any:
    numpy = NUMPY.xp
    tensors = list(map(as_sparse, column.values))
    numbered = []
    for number, (indices, sizes) in enumerate(map(concrete_layout, tensors)):
        shape = list(sizes if padded is None else padded)
        numbered.append(numpy.insert(indices, axis, number, axis=1))
        if is_left:
            numbered[-1][:, 0 if axis else 1] += shape[0] - sizes[0]
    shape.insert(axis, len(tensors))
    return _join(column, numbered, tensors, shape)


def _join(column: Column, indices: list[Any], tensors: list[Any], shape: list[int]) -> Any:
    values = unified_values(column, [tensor.values for tensor in tensors])
    adapter, joined = adapter_of(values[0]), NUMPY.xp.concatenate(indices)
    order = _row_major(joined)
    in_order = adapter.take(adapter.concatenate(values, 0), order, 0)
    return sparse_like(column.model, joined[order], in_order, tuple(shape))


def _row_major(indices: Any) -> Any:
    """Return the order of the entries in which TensorFlow needs them."""
    return NUMPY.xp.lexsort(indices.T[::-1])


def _by_row(indices: Any, axis: int) -> tuple[Any, Any]:
    """Return the order of the entries along `axis`, and the row of each in that order."""
    order = indices[:, axis].argsort(kind="stable")
    return order, indices[order, axis]


def _entries_in(rows: Any, wanted: Any) -> tuple[Any, Any]:
    """Return the places in the sorted `rows` that a range or a vector picks, and their new rows."""
    numpy = NUMPY.xp
    if not isinstance(wanted, range):
        starts = rows.searchsorted(wanted)
        counts = rows.searchsorted(wanted, "right") - starts
        return spans(starts, counts), numpy.arange(len(wanted)).repeat(counts)
    low, high = sorted((wanted[0], wanted[-1])) if wanted else (0, -1)
    places = numpy.arange(*rows.searchsorted([low, high + 1]))
    new_rows, remainders = numpy.divmod(rows[places] - wanted.start, wanted.step)
    return places[remainders == 0], new_rows[remainders == 0]


def _pieces(values: Any, order: Any, sizes: list[int]) -> Sequence[Any]:
    adapter = adapter_of(values)
    return adapter.split(adapter.take(values, order, 0), Pieces(sizes), 0)
