"""The shape of a tensor, of which any size, or even the rank, may be unknown."""

from __future__ import annotations

import math
from collections import abc
from collections.abc import Iterable, Iterator
from typing import Any, SupportsIndex, TypeAlias, overload

from nest._base.classes import Opaque, class_names
from nest._base.exporting import exported, exported_by
from nest._base.importing import require
from nest._base.wording import clip, format_value
from nest._shapes.dimension import Dimension, DimensionLike, as_size

Sizes: TypeAlias = tuple[int | None, ...]
_LISTS = (tuple, list)
_TENSORFLOWS = "tensorflow.TensorShape"


def as_sizes(dims: Any) -> Sizes | None:
    """Return `dims` as plain sizes, or None if the rank is unknown."""
    if not isinstance(dims, _LISTS):
        if dims is None:
            return None
        if isinstance(dims, TensorShape):
            return dims._sizes
        if _TENSORFLOWS in class_names(type(dims)):
            try:
                return tuple(dims.as_list())
            except ValueError:  # The rank is unknown.
                return None
        if _is_no_vector(dims):
            raise TypeError(f"A shape is a sequence of sizes, not {format_value(dims)}.")
        if not hasattr(dims, "__iter__") or getattr(dims, "shape", None) == ():
            return (as_size(dims),)
    sizes = tuple(dims)
    for size in sizes:
        if type(size) is not int or size < 0:
            return tuple(map(as_size, sizes))
    return sizes


def _is_no_vector(value: object) -> bool:
    """Tell whether `value` is one of the things that iterate, but not over sizes."""
    is_table = isinstance(shape := getattr(value, "shape", None), tuple) and len(shape) > 1
    return is_table or isinstance(value, (str, bytes, bytearray, abc.Mapping, abc.Set))


def is_shape(value: object) -> bool:
    """Tell whether `value` is nest's or TensorFlow's `TensorShape`."""
    return isinstance(value, TensorShape) or _TENSORFLOWS in class_names(type(value))


def sizes_are_compatible(a: Sizes | None, b: Sizes | None) -> bool:
    if a == b or a is None or b is None:
        return True
    return len(a) == len(b) and all(
        x == y or x is None or y is None for x, y in zip(a, b, strict=True)
    )


@exported
class TensorShape(Opaque):
    """What is known of a tensor's shape.

    >>> batch = nest.TensorShape([None, 3])
    >>> print(batch, batch.merge_with([32, None]), nest.TensorShape(None))
    (?, 3) (32, 3) <unknown>

    It takes sizes as a sequence, an integer array or a framework's shape; a lone size is a
    vector's, and None an unknown rank. Indexing and iteration give `Dimension`s, and `+`
    concatenates. A shape is true if its rank is known.
    """

    __slots__ = ("_sizes",)

    def __init__(self, dims: ShapeLike) -> None:
        self._sizes = as_sizes(dims)

    @property
    def rank(self) -> int | None:
        """The number of axes, or None."""
        return None if self._sizes is None else len(self._sizes)

    ndims = rank

    @property
    def dims(self) -> list[Dimension] | None:
        """The dimensions, or None if the rank is unknown."""
        return None if self._sizes is None else list(self)

    def as_list(self) -> list[int | None]:
        """Return the sizes, with None for each unknown one."""
        return list(self._known("list the sizes of"))

    def num_elements(self) -> int | None:
        """Return the product of the sizes, or None if any is unknown."""
        return math.prod(map(int, self)) if self.is_fully_defined() else None

    def is_fully_defined(self) -> bool:
        """Tell whether the rank and every size are known."""
        return self._sizes is not None and None not in self._sizes

    def assert_is_fully_defined(self) -> None:
        """Raise `ValueError` unless the rank and every size are known."""
        if not self.is_fully_defined():
            raise ValueError(f"Expected a fully known shape, but found {self._brief()}.")

    def is_compatible_with(self, other: ShapeLike) -> bool:
        """Tell whether one tensor could have both shapes."""
        return sizes_are_compatible(self._sizes, as_sizes(other))

    def assert_is_compatible_with(self, other: ShapeLike) -> None:
        """Raise `ValueError` unless one tensor could have both shapes."""
        shape = as_shape(other)
        if not self.is_compatible_with(shape):
            raise ValueError(f"No tensor has both shape {self._brief()} and {shape._brief()}.")

    def merge_with(self, other: ShapeLike) -> TensorShape:
        """Return what is known from both shapes, which must be compatible."""
        shape = as_shape(other)
        self.assert_is_compatible_with(shape)
        if self._sizes is None or shape._sizes is None:
            return self or shape
        pairs = zip(self._sizes, shape._sizes, strict=True)
        return TensorShape([y if x is None else x for x, y in pairs])

    def most_specific_compatible_shape(self, other: ShapeLike) -> TensorShape:
        """Return the narrowest shape that every tensor of either shape has."""
        a, b = self._sizes, as_sizes(other)
        if a is None or b is None or len(a) != len(b):
            return TensorShape(None)
        return TensorShape([x if x == y else None for x, y in zip(a, b, strict=True)])

    def concatenate(self, other: ShapeLike) -> TensorShape:
        """Return this shape's axes followed by the other's."""
        a, b = self._sizes, as_sizes(other)
        return TensorShape(None if a is None or b is None else a + b)

    def assert_same_rank(self, other: ShapeLike) -> None:
        """Raise `ValueError` if both ranks are known and they differ."""
        shape = as_shape(other)
        if self and shape and self.rank != shape.rank:
            raise ValueError(f"Expected one rank, but found {self._brief()} and {shape._brief()}.")

    def assert_has_rank(self, rank: int) -> None:
        """Raise `ValueError` if the rank is known and is another."""
        self._check_rank(self.rank in (None, rank), str(rank))

    def with_rank(self, rank: int | None) -> TensorShape:
        """Return this shape, now known to have `rank` axes."""
        if rank is not None:
            self.assert_has_rank(rank)
        return self or unknown_shape(rank)

    def with_rank_at_least(self, rank: int) -> TensorShape:
        """Return this shape, or raise `ValueError` if it has fewer axes."""
        return self._check_rank(self.rank is None or self.rank >= rank, f"{rank} or more")

    def with_rank_at_most(self, rank: int) -> TensorShape:
        """Return this shape, or raise `ValueError` if it has more axes."""
        return self._check_rank(self.rank is None or self.rank <= rank, f"{rank} or less")

    def _check_rank(self, holds: bool, expected: str) -> TensorShape:
        if not holds:
            raise ValueError(f"Expected a shape of rank {expected}, but found {self._brief()}.")
        return self

    def _known(self, action: str) -> Sizes:
        if self._sizes is None:
            raise ValueError(
                f"Cannot {action} a shape of unknown rank. If one unknown size was meant, "
                "write (None,) or [None]: (None) is plain None."
            )
        return self._sizes

    def _brief(self) -> str:
        return clip(str(self), 100)

    @overload
    def __getitem__(self, key: SupportsIndex) -> Dimension: ...
    @overload
    def __getitem__(self, key: slice) -> TensorShape: ...
    def __getitem__(self, key: SupportsIndex | slice) -> Dimension | TensorShape:
        if not isinstance(key, slice):
            return Dimension(None if self._sizes is None else self._sizes[key])
        if self._sizes is not None:
            return TensorShape(self._sizes[key])
        if key.step is not None:
            raise ValueError("A shape of unknown rank cannot be sliced with a step.")
        start = key.start or 0
        is_counted = key.stop is not None and start >= 0 and key.stop >= 0
        return unknown_shape(len(range(start, key.stop)) if is_counted else None)

    def __len__(self) -> int:
        return len(self._known("count the axes of"))

    def __iter__(self) -> Iterator[Dimension]:
        return map(Dimension, self._known("iterate over"))

    def __bool__(self) -> bool:
        return self._sizes is not None

    def __add__(self, other: ShapeLike) -> TensorShape:
        return self.concatenate(other)

    def __radd__(self, other: ShapeLike) -> TensorShape:
        return as_shape(other).concatenate(self)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        self.assert_is_fully_defined()
        return require("numpy").array(self._sizes, dtype=dtype or "int64")

    def __eq__(self, other: object) -> bool:
        try:
            return not isinstance(other, abc.Iterator) and self._sizes == as_sizes(other)
        except Exception:  # Whatever is no shape is unequal, however it says so.
            return False

    def __hash__(self) -> int:
        return hash(self._sizes)

    def __reduce__(self) -> tuple[type[TensorShape], tuple[Sizes | None]]:
        return TensorShape, (self._sizes,)

    def __repr__(self) -> str:
        return f"TensorShape({self.dims})"

    def __str__(self) -> str:
        if self._sizes is None:
            return "<unknown>"
        return f"({', '.join(map(str, self))}{',' * (len(self) == 1)})"


ShapeLike: TypeAlias = TensorShape | Iterable[DimensionLike] | DimensionLike


@exported_by("nest.tensor_shape")
def as_shape(shape: ShapeLike) -> TensorShape:
    """Return `shape` as a `TensorShape`.

    >>> print(nest.tensor_shape.as_shape((2, None)))
    (2, ?)
    """
    return shape if isinstance(shape, TensorShape) else TensorShape(shape)


@exported_by("nest.tensor_shape")
def unknown_shape(rank: int | None = None, *, ndims: int | None = None) -> TensorShape:
    """Return the shape of which nothing is known but, if given, the rank.

    >>> print(nest.tensor_shape.unknown_shape(2))
    (?, ?)
    """
    if rank is not None and ndims is not None:
        raise TypeError("Pass either rank or ndims, which is its older name.")
    count = ndims if rank is None else rank
    if count is not None and count < 0:
        raise ValueError(f"A rank cannot be {count}; write None for an unknown one.")
    return TensorShape(None if count is None else [None] * count)
