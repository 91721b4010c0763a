"""What can be said of one tensor without looking at its elements."""

from __future__ import annotations

from typing import Literal, NamedTuple, TypeAlias

from nest._base.opaque import Opaque
from nest._dtypes.dtype import DType
from nest._shapes.shape import Sizes

Variety: TypeAlias = Literal["tensor", "sparse tensor", "ragged tensor", "tensor array", "None"]


class Description(NamedTuple):
    variety: Variety
    dtype: DType
    sizes: Sizes | None  # of an element, for a tensor array
    ragged_rank: int = 0
    row_splits_dtype: DType | None = None
    dynamic_size: bool | None = None
    infer_shape: bool | None = None


class Composite(Opaque):
    """A base for nest's own values that are made of several arrays."""

    __slots__ = ()

    def _describe(self) -> Description:
        raise NotImplementedError


class Placeholder(Opaque):
    """A base for objects that stand for values not known yet."""

    __slots__ = ()
