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
    """The shape of a tensor, in which any size, or even the rank, may be unknown.

    >>> batch = nest.TensorShape([None, 3])
    >>> print(batch, batch.merge_with([32, None]), nest.TensorShape(None))
    (?, 3) (32, 3) <unknown>

    Indexing and iteration give `Dimension`s, and `+` concatenates. A shape is true if its rank is
    known. Methods that take another shape accept anything that this constructor does.

    Args:
        dims: The sizes, with None for an unknown one: a sequence, an integer array or a framework's
            shape. A single int is the shape of a vector, and None is an unknown rank.

    Raises:
        TypeError: If `dims` is not a shape.
        ValueError: If a size is negative or fractional.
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
        """Convert this shape to a list.

        Returns:
            The sizes as ints, with None for each unknown one.

        Raises:
            ValueError: If the rank is unknown.
        """
        return list(self._known("list the sizes of"))

    def num_elements(self) -> int | None:
        """Count the elements of a tensor of this shape.

        Returns:
            The product of the sizes, or None if any is unknown.
        """
        return math.prod(self._sizes) if self.is_fully_defined() else None  # type: ignore[arg-type]

    def is_fully_defined(self) -> bool:
        """Tell whether the shape is completely known.

        Returns:
            True if the rank and every size are known.
        """
        return self._sizes is not None and None not in self._sizes

    def assert_is_fully_defined(self) -> None:
        """Check that the shape is completely known.

        Raises:
            ValueError: If the rank or any size is unknown.
        """
        if not self.is_fully_defined():
            raise ValueError(f"Expected a fully known shape, but found {self._brief()}.")

    def is_compatible_with(self, other: ShapeLike) -> bool:
        """Tell whether one tensor could have both shapes.

        >>> nest.TensorShape([None, 3]).is_compatible_with([8, None])
        True

        Args:
            other: Another shape.

        Returns:
            True if the ranks and sizes agree wherever both are known.

        Raises:
            TypeError: If `other` is not a shape.
            ValueError: If `other` has a negative size.
        """
        return sizes_are_compatible(self._sizes, as_sizes(other))

    def assert_is_compatible_with(self, other: ShapeLike) -> None:
        """Check that one tensor could have both shapes.

        Args:
            other: Another shape.

        Raises:
            TypeError: If `other` is not a shape.
            ValueError: If the shapes differ in a rank or size that both know.
        """
        shape = as_shape(other)
        if not self.is_compatible_with(shape):
            raise ValueError(f"No tensor has both shape {self._brief()} and {shape._brief()}.")

    def merge_with(self, other: ShapeLike) -> TensorShape:
        """Combine what two shapes know about one tensor.

        >>> print(nest.TensorShape([None, 3]).merge_with([8, None]))
        (8, 3)

        Args:
            other: Another shape.

        Returns:
            A shape with every size that either one knows.

        Raises:
            TypeError: If `other` is not a shape.
            ValueError: If the shapes are not compatible.
        """
        shape = as_shape(other)
        self.assert_is_compatible_with(shape)
        if self._sizes is None or shape._sizes is None:
            return self or shape
        pairs = zip(self._sizes, shape._sizes, strict=True)
        return TensorShape([y if x is None else x for x, y in pairs])

    def most_specific_compatible_shape(self, other: ShapeLike) -> TensorShape:
        """Find the narrowest shape that covers both shapes.

        >>> print(nest.TensorShape([2, 3]).most_specific_compatible_shape([8, 3]))
        (?, 3)

        Args:
            other: Another shape.

        Returns:
            A shape with only the sizes on which both agree; of unknown rank if the ranks differ.

        Raises:
            TypeError: If `other` is not a shape.
            ValueError: If `other` has a negative size.
        """
        a, b = self._sizes, as_sizes(other)
        if a is None or b is None or len(a) != len(b):
            return TensorShape(None)
        return TensorShape([x if x == y else None for x, y in zip(a, b, strict=True)])

    def concatenate(self, other: ShapeLike) -> TensorShape:
        """Append the axes of another shape, as `+` does.

        Args:
            other: The shape whose axes come last.

        Returns:
            The joined shape; of unknown rank if either rank is unknown.

        Raises:
            TypeError: If `other` is not a shape.
            ValueError: If `other` has a negative size.
        """
        a, b = self._sizes, as_sizes(other)
        return TensorShape(None if a is None or b is None else a + b)

    def assert_same_rank(self, other: ShapeLike) -> None:
        """Check that the two shapes could have the same rank.

        Args:
            other: Another shape.

        Raises:
            TypeError: If `other` is not a shape.
            ValueError: If both ranks are known and they differ.
        """
        shape = as_shape(other)
        if self and shape and self.rank != shape.rank:
            raise ValueError(f"Expected one rank, but found {self._brief()} and {shape._brief()}.")

    def assert_has_rank(self, rank: int) -> None:
        """Check that this shape could have `rank` axes.

        Args:
            rank: The expected number of axes.

        Raises:
            ValueError: If the rank is known and is not `rank`.
        """
        self._check_rank(self.rank in (None, rank), str(rank))

    def with_rank(self, rank: int | None) -> TensorShape:
        """Require exactly `rank` axes.

        >>> print(nest.TensorShape(None).with_rank(2))
        (?, ?)

        Args:
            rank: The number of axes, or None for any.

        Returns:
            This shape, or `rank` unknown sizes if its rank was unknown.

        Raises:
            ValueError: If the rank is known and is not `rank`.
        """
        if rank is not None:
            self.assert_has_rank(rank)
        return self or unknown_shape(rank)

    def with_rank_at_least(self, rank: int) -> TensorShape:
        """Require `rank` axes or more.

        Args:
            rank: The smallest number of axes to accept.

        Returns:
            This shape, even if its rank is unknown.

        Raises:
            ValueError: If the shape has fewer axes.
        """
        return self._check_rank(self.rank is None or self.rank >= rank, f"{rank} or more")

    def with_rank_at_most(self, rank: int) -> TensorShape:
        """Require `rank` axes or fewer.

        Args:
            rank: The largest number of axes to accept.

        Returns:
            This shape, even if its rank is unknown.

        Raises:
            ValueError: If the shape has more axes.
        """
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
    """Convert a value to a `TensorShape`.

    >>> print(nest.tensor_shape.as_shape((2, None)))
    (2, ?)

    Args:
        shape: Anything that `TensorShape` accepts.

    Returns:
        `shape` itself if it is a `TensorShape`, or else a new one.

    Raises:
        TypeError: If `shape` is not a shape.
        ValueError: If a size is negative or fractional.
    """
    return shape if isinstance(shape, TensorShape) else TensorShape(shape)


@exported_by("nest.tensor_shape")
def unknown_shape(rank: int | None = None, *, ndims: int | None = None) -> TensorShape:
    """Make a shape whose sizes are all unknown.

    >>> print(nest.tensor_shape.unknown_shape(2))
    (?, ?)

    Args:
        rank: The number of axes; by default, that is unknown too.
        ndims: TensorFlow 1's name for `rank`.

    Returns:
        A `TensorShape`.

    Raises:
        TypeError: If both `rank` and `ndims` are given.
        ValueError: If the rank is negative.
    """
    if rank is not None and ndims is not None:
        raise TypeError("Pass either rank or ndims, which is its older name.")
    count = ndims if rank is None else rank
    if count is not None and count < 0:
        raise ValueError(f"A rank cannot be {count}; write None for an unknown one.")
    return TensorShape(None if count is None else [None] * count)
