"""What can be said of one tensor without looking at its elements."""

from __future__ import annotations

import enum
from typing import Any, NamedTuple

from nest._base.classes import Immutable, Opaque
from nest._base.wording import clip
from nest._dtypes.dtype import DType
from nest._shapes.dimension import Dimension
from nest._shapes.shape import Sizes, TensorShape


class Variety(enum.Enum):
    """The sorts of leaf that nest can describe. The value is what messages call one."""

    DENSE = "tensor"
    SPARSE = "sparse tensor"
    RAGGED = "ragged tensor"
    TENSOR_ARRAY = "tensor array"
    NONE = "None"
    OPTIONAL = "optional"
    SEQUENCE = "sequence"


class TensorSpec(NamedTuple):
    variety: Variety
    dtype: DType
    sizes: Sizes | None  # of an element, for a tensor array; a sequence has its length here
    ragged_rank: int = 0
    row_splits_dtype: DType | None = None
    dynamic_size: bool | None = None
    infer_shape: bool | None = None
    names: tuple[str | None, ...] | None = None  # of the axes, in a structure that names any
    inside: Any = None  # the schema of what an optional or a sequence holds


class CompositeTensor(Immutable):
    """A base for nest's own values that are made of several arrays."""

    __slots__ = ()

    def _describe(self) -> TensorSpec:
        raise NotImplementedError

    def _dense_part(self) -> Any:
        return self


def dense_part(value: Any) -> Any:
    """Return the values of nest's own sparse or ragged tensor, and anything else as it is."""
    return value._dense_part() if isinstance(value, CompositeTensor) else value


class Placeholder(Opaque):
    """A base for objects that stand for values, as a structure does."""

    __slots__ = ()


def shape_text(spec: TensorSpec) -> str:
    """Return, say, "(batch, ?, 3)"."""
    if spec.sizes is None or spec.names is None:
        return str(TensorShape(spec.sizes))
    axes = [name or str(Dimension(size)) for name, size in zip(spec.names, spec.sizes, strict=True)]
    return f"({', '.join(axes)}{',' * (len(axes) == 1)})"


def phrase(spec: TensorSpec) -> str:
    """Return, say, "sparse float32 (?, 3)"."""
    variety = spec.variety
    if variety == Variety.OPTIONAL:
        return "an optional"
    if variety == Variety.SEQUENCE:
        [length] = spec.names or spec.sizes or [None]
        return "a sequence" + ("" if length is None else f" of length {clip(str(length), 100)}")
    text = f"{clip(str(spec.dtype), 40)} {clip(shape_text(spec), 100)}"
    if variety == Variety.RAGGED:
        splits = "" if spec.row_splits_dtype == "int64" else ", int32 splits"
        return f"ragged {text} [ragged_rank {spec.ragged_rank}{splits}]"
    if variety == Variety.TENSOR_ARRAY:
        return f"tensor array of {text} [dynamic_size {spec.dynamic_size}]"
    return {Variety.DENSE: text, Variety.SPARSE: f"sparse {text}", Variety.NONE: "None"}[variety]
