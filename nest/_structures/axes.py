"""A structure's axes, each of which has a size, a name or neither."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from nest._base.errors import StructureError
from nest._base.wording import format_key
from nest._shapes.dimension import DimensionLike, as_size
from nest._shapes.shape import ShapeLike, as_sizes
from nest._tensors.spec import TensorSpec

Axis: TypeAlias = int | str | None
AxesLike: TypeAlias = ShapeLike | Iterable[DimensionLike | str]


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
    shape = list(shape) if isinstance(shape, Iterator) else shape
    if not isinstance(shape, (list, tuple)) or not any(isinstance(each, str) for each in shape):
        return as_sizes(shape)
    return [as_axis(each, f"axis {number}") for number, each in enumerate(shape)]


def axes_of(spec: TensorSpec) -> list[Axis] | None:
    if spec.sizes is None or spec.names is None:
        return None if spec.sizes is None else list(spec.sizes)
    return [name or size for name, size in zip(spec.names, spec.sizes, strict=True)]


def with_axes(spec: TensorSpec, axes: Sequence[Axis] | None) -> TensorSpec:
    if axes is None:
        return spec._replace(sizes=None, names=None)
    names = tuple([axis if isinstance(axis, str) else None for axis in axes])
    sizes = tuple([None if isinstance(axis, str) else axis for axis in axes])
    return spec._replace(sizes=sizes, names=names if any(names) else None)


def with_sizes(spec: TensorSpec, sizes: Mapping[Any, int | None]) -> TensorSpec:
    if spec.names is None:
        return spec
    return with_axes(spec, [sizes.get(axis, axis) for axis in axes_of(spec) or ()])
