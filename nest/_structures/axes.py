"""Changing a structure's axes: adding or removing the batch axis, and giving names their sizes."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

from nest._structures.schema import Part, Schema, joined, lone
from nest._structures.specs import (
    Axis,
    axes_of,
    optional_spec,
    ragged_spec,
    sequence_spec,
    with_axes,
)
from nest._tensors.spec import TensorSpec, Variety

_CANNOT_BATCH = "Cannot change the batch axis"


def is_batched_inside(spec: TensorSpec) -> bool:
    """Tell whether a batch of this optional or sequence is padded, and so no list."""
    is_optional = spec.variety is Variety.OPTIONAL
    return is_optional and all(s.variety is not Variety.SEQUENCE for s in spec.inside.all_specs())


def batched(axis: Axis, spec: TensorSpec, batched_inside: Schema | None = None) -> TensorSpec:
    """Put `axis` in front, or raise an error whose text can follow a path."""
    if batched_inside is not None:
        return optional_spec(batched_inside)
    if spec.inside is not None:
        rows = sequence_spec(lone(spec), axis)
        return optional_spec(lone(rows)) if spec.variety is Variety.OPTIONAL else rows
    _check_batchable(spec)
    axes = axes_of(spec)
    shape = None if axes is None else [axis, *axes]
    if spec.variety != Variety.RAGGED:
        return with_axes(spec, shape)
    if spec.names and (name := spec.names[0]):
        remedy = f"drop it first, by with_sizes({name}=None)"
        raise ValueError(f"the axis {name!r} would be ragged, so it can have no name; {remedy}")
    return ragged_spec(spec.dtype, shape, spec.ragged_rank + 1, spec.row_splits_dtype)


def unbatched(spec: TensorSpec, unbatched_inside: Schema | None = None) -> Part:
    """Take the first axis away, or raise an error whose text can follow a path."""
    if unbatched_inside is not None:
        return optional_spec(unbatched_inside)
    if isinstance(spec.inside, Schema):
        return spec.inside
    _check_batchable(spec)
    if spec.variety == Variety.RAGGED:
        if spec.ragged_rank == 0:
            raise TypeError("a ragged structure of ragged_rank 0 is a row, not a batch")
        spec = spec._replace(ragged_rank=spec.ragged_rank - 1)
    if spec.sizes == ():
        raise TypeError("a scalar has no batch axis")
    axes = axes_of(spec)
    return with_axes(spec, axes and axes[1:])


def batch_parts(schema: Schema, axis: Axis) -> list[Part]:
    change = functools.partial(batched, axis)
    return schema.each(_CANNOT_BATCH, change, joined, is_batched_inside)


def unbatch_parts(schema: Schema) -> list[Part]:
    return schema.each(_CANNOT_BATCH, unbatched, joined, lambda s: s.variety is Variety.OPTIONAL)


def with_sizes(spec: TensorSpec, sizes: Mapping[Any, int | None]) -> TensorSpec:
    if spec.names is None:
        return spec
    return with_axes(spec, [sizes.get(axis, axis) for axis in axes_of(spec) or ()])


def sized_parts(schema: Schema, sizes: Mapping[str, int | None]) -> list[Part]:
    def sized(spec: TensorSpec, inside: Schema | None = None) -> Part:
        return with_sizes(spec._replace(inside=inside), sizes)

    return schema.each("Cannot set the sizes", sized, joined)


def _check_batchable(spec: TensorSpec) -> None:
    if spec.variety == Variety.TENSOR_ARRAY:
        raise TypeError("a tensor array has no batched form")
