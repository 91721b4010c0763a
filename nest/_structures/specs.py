"""Between a leaf's spec and the arguments of its class, and changing its axes."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, SupportsIndex

from nest._base.errors import StructureError
from nest._base.wording import format_key
from nest._dtypes.dtype import STANDARD, DTypeLike, as_dtype
from nest._shapes.shape import ShapeLike, as_sizes
from nest._structures.axes import AxesLike, Axis, as_axes, as_axis, axes_of, with_axes, with_sizes
from nest._structures.schema import Part, Schema, joined, lone
from nest._tensors.describing import NONE
from nest._tensors.sparse import SparseTensor
from nest._tensors.spec import TensorSpec, Variety
from nest._tensors.tensor import Tensor
from nest._tensors.tensor_array import TensorArray, as_flag

_MAX_RAGGED_RANK = 1000
_CANNOT_BATCH = "Cannot change the batch axis"


def dense_spec(dtype: DTypeLike, shape: AxesLike) -> TensorSpec:
    return with_axes(TensorSpec(Variety.DENSE, as_dtype(dtype), None), as_axes(shape))


def sparse_spec(dtype: DTypeLike, dense_shape: AxesLike) -> TensorSpec:
    return with_axes(TensorSpec(Variety.SPARSE, as_dtype(dtype), None), as_axes(dense_shape))


def ragged_spec(
    dtype: DTypeLike, shape: AxesLike, ragged_rank: SupportsIndex, row_splits_dtype: DTypeLike
) -> TensorSpec:
    axes, rank, splits = as_axes(shape), operator.index(ragged_rank), as_dtype(row_splits_dtype)
    if not 0 <= rank <= _MAX_RAGGED_RANK:
        raise ValueError(f"ragged_rank must be from 0 to {_MAX_RAGGED_RANK:,}, not {rank}.")
    if axes is not None:
        _check_ragged_axes(axes, rank)
    if splits.name not in ("int32", "int64"):
        raise TypeError(f"row_splits_dtype must be int32 or int64, not {splits}.")
    return with_axes(TensorSpec(Variety.RAGGED, as_dtype(dtype), None, rank, splits), axes)


def _check_ragged_axes(axes: Sequence[Axis], rank: int) -> None:
    if rank >= len(axes):
        found = f"the shape has rank {len(axes)}"
        raise ValueError(f"A ragged_rank of {rank} needs {rank + 1} axes or more, but {found}.")
    for number, axis in enumerate(axes[1 : rank + 1], 1):
        if isinstance(axis, str):
            raise StructureError(
                f"Axis {number} is ragged, so it cannot be named {format_key(axis)}; write None."
            )


def tensor_array_spec(
    dtype: DTypeLike, element_shape: ShapeLike, dynamic_size: bool | None, infer_shape: bool | None
) -> TensorSpec:
    return TensorSpec(
        Variety.TENSOR_ARRAY,
        as_dtype(dtype),
        as_sizes(element_shape),
        dynamic_size=as_flag(dynamic_size, "dynamic_size"),
        infer_shape=as_flag(infer_shape, "infer_shape"),
    )


def optional_spec(inside: Schema) -> TensorSpec:
    if (spec := inside.lone_spec) is not None and spec.variety is Variety.OPTIONAL:
        return spec
    inside.check_room()
    return TensorSpec(Variety.OPTIONAL, STANDARD["variant"], None, inside=inside)


def sequence_spec(inside: Schema, length: Any = None) -> TensorSpec:
    inside.check_room()
    spec = TensorSpec(Variety.SEQUENCE, STANDARD["variant"], None, inside=inside)
    return with_axes(spec, [as_axis(length, "the length")])


class LeafType(NamedTuple):
    """What the `repr`, the pickle, the JSON and the legacy triple of a leaf structure come from."""

    json_kind: str
    parameters: tuple[str, ...]  # in the constructor's order, without any inside
    make_spec: Callable[..., TensorSpec]
    legacy_class: type | None  # None if the structure stands for itself


LEAF_TYPES = {
    Variety.DENSE: LeafType("tensor", ("dtype", "shape"), dense_spec, Tensor),
    Variety.SPARSE: LeafType("sparse", ("dtype", "dense_shape"), sparse_spec, SparseTensor),
    Variety.RAGGED: LeafType(
        "ragged", ("dtype", "shape", "ragged_rank", "row_splits_dtype"), ragged_spec, None
    ),
    Variety.TENSOR_ARRAY: LeafType(
        "tensor_array",
        ("dtype", "element_shape", "dynamic_size", "infer_shape"),
        tensor_array_spec,
        TensorArray,
    ),
    Variety.NONE: LeafType("none", (), lambda: NONE, None),
    Variety.OPTIONAL: LeafType("optional", (), optional_spec, None),
    Variety.SEQUENCE: LeafType("sequence", ("length",), sequence_spec, None),
}


def arguments_of(spec: TensorSpec) -> dict[str, Any]:
    """Return, by name, what `make_spec` takes after any inside to give `spec`."""
    axes, names = axes_of(spec), LEAF_TYPES[spec.variety].parameters
    if spec.variety is Variety.SEQUENCE:
        return dict(zip(names, axes or (), strict=True))
    return {
        name: axes if position == 1 else getattr(spec, name) for position, name in enumerate(names)
    }


def is_batched_inside(spec: TensorSpec) -> bool:
    """Tell whether a batch of this optional or sequence is padded, and so no list."""
    return spec.variety is Variety.OPTIONAL and not spec.inside.has_sequence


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


def sized_parts(schema: Schema, sizes: Mapping[str, int | None]) -> list[Part]:
    def sized(spec: TensorSpec, inside: Schema | None = None) -> Part:
        return with_sizes(spec._replace(inside=inside), sizes)

    return schema.each("Cannot set the sizes", sized, joined)


def _check_batchable(spec: TensorSpec) -> None:
    if spec.variety == Variety.TENSOR_ARRAY:
        raise TypeError("a tensor array has no batched form")
