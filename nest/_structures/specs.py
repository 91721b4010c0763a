"""Between a leaf's spec and the arguments of its class. An axis has a size, a name or neither."""

from __future__ import annotations

import operator
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, SupportsIndex, TypeAlias

from nest._base.errors import StructureError
from nest._base.wording import format_key
from nest._dtypes.dtype import STANDARD, DTypeLike, as_dtype
from nest._shapes.dimension import DimensionLike, as_size
from nest._shapes.shape import ShapeLike, as_sizes
from nest._structures.schema import Schema
from nest._tensors.describing import NONE
from nest._tensors.sparse import SparseTensor
from nest._tensors.spec import TensorSpec, Variety
from nest._tensors.tensor import Tensor
from nest._tensors.tensor_array import TensorArray, as_flag

Axis: TypeAlias = int | str | None
AxesLike: TypeAlias = ShapeLike | Iterable[DimensionLike | str]
_MAX_RAGGED_RANK = 1000


def as_name(text: str) -> str:
    """Spell a name as Python spells a keyword argument, so that `with_sizes` can be given it."""
    return unicodedata.normalize("NFKC", str.__str__(text))


def as_axis(value: Any, place: str) -> Axis:
    if not isinstance(value, str):
        return as_size(value)
    if not value.isidentifier():
        remedy = "; write a size without quotes" if value.strip().isdecimal() else ""
        raise StructureError(
            f"The name of {place} must be an identifier, not {format_key(value)}{remedy}."
        )
    return as_name(value)


def as_axes(shape: Any) -> Sequence[Axis] | None:
    """Read a shape that may have names; None is an unknown rank."""
    if not isinstance(shape, (list, tuple, Iterator)):
        return as_sizes(shape)
    return [as_axis(each, f"axis {number}") for number, each in enumerate(shape)]


def axes_of(spec: TensorSpec) -> list[Axis] | None:
    if spec.sizes is None or spec.names is None:
        return None if spec.sizes is None else list(spec.sizes)
    return [name or size for name, size in zip(spec.names, spec.sizes, strict=True)]


def with_axes(spec: TensorSpec, axes: Sequence[Any] | None) -> TensorSpec:
    sizes, names = _sizes_and_names(axes)
    return spec._replace(sizes=sizes, names=names)


def _sizes_and_names(axes: Sequence[Any] | None) -> tuple[Any, Any]:
    if axes is None or str not in map(type, axes):
        return None if axes is None else tuple(axes), None
    sizes = tuple([None if isinstance(axis, str) else axis for axis in axes])
    return sizes, tuple([axis if isinstance(axis, str) else None for axis in axes])


def dense_spec(dtype: DTypeLike, shape: AxesLike) -> TensorSpec:
    own, (sizes, names) = as_dtype(dtype), _sizes_and_names(as_axes(shape))
    return TensorSpec(Variety.DENSE, own, sizes, names=names)


def sparse_spec(dtype: DTypeLike, dense_shape: AxesLike) -> TensorSpec:
    return dense_spec(dtype, dense_shape)._replace(variety=Variety.SPARSE)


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
    return TensorSpec(Variety.OPTIONAL, STANDARD["variant"], None, inside=inside)


def sequence_spec(inside: Schema, length: Any = None) -> TensorSpec:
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
