"""Shapes of which any size, or even the rank, may be unknown."""

from __future__ import annotations

import itertools

from nest._shapes.dimension import Dimension, DimensionLike, as_size
from nest._shapes.shape import ShapeLike, TensorShape, as_shape, unknown_shape

__all__ = [
    "Dimension",
    "TensorShape",
    "as_dimension",
    "as_shape",
    "broadcast_shape",
    "dimension_at_index",
    "dimension_value",
    "matrix",
    "scalar",
    "unknown_shape",
    "vector",
]


def as_dimension(value: DimensionLike) -> Dimension:
    """Convert a value to a `Dimension`.

    >>> nest.tensor_shape.as_dimension(None)
    Dimension(None)

    Args:
        value: A `Dimension`, an int or None.

    Returns:
        `value` itself if it is a `Dimension`, or else a new one.

    Raises:
        TypeError: If `value` is not a size.
        ValueError: If `value` is negative.
    """
    return value if isinstance(value, Dimension) else Dimension(value)


def dimension_value(dimension: DimensionLike) -> int | None:
    """Unwrap a `Dimension`.

    >>> nest.tensor_shape.dimension_value(nest.TensorShape([5])[0])
    5

    Args:
        dimension: A `Dimension`, an int or None.

    Returns:
        The size as an int, or None if it is unknown.

    Raises:
        TypeError: If `dimension` is not a size.
    """
    return dimension if isinstance(dimension, int) else as_size(dimension)


def dimension_at_index(shape: ShapeLike, index: int) -> Dimension:
    """Get the size of one axis of a shape.

    >>> nest.tensor_shape.dimension_at_index(nest.TensorShape(None), 2)
    Dimension(None)

    Args:
        shape: Anything that `TensorShape` accepts.
        index: The axis; a negative one counts from the end.

    Returns:
        A `Dimension`, which is unknown if the rank is.

    Raises:
        IndexError: If the shape has no such axis.
        TypeError: If `shape` is not a shape.
        ValueError: If `shape` has a negative size.
    """
    return as_shape(shape)[index]


def scalar() -> TensorShape:
    """Make the shape of a scalar.

    >>> print(nest.tensor_shape.scalar())
    ()

    Returns:
        A `TensorShape` of rank 0.
    """
    return TensorShape(())


def vector(length: DimensionLike) -> TensorShape:
    """Make the shape of a vector.

    >>> print(nest.tensor_shape.vector(None))
    (?,)

    Args:
        length: The number of elements, or None if it is unknown.

    Returns:
        A `TensorShape` of rank 1.

    Raises:
        TypeError: If `length` is not a size.
        ValueError: If `length` is negative.
    """
    return TensorShape([length])


def matrix(rows: DimensionLike, cols: DimensionLike) -> TensorShape:
    """Make the shape of a matrix.

    >>> print(nest.tensor_shape.matrix(2, 3))
    (2, 3)

    Args:
        rows: The number of rows, or None if it is unknown.
        cols: The number of columns, or None if it is unknown.

    Returns:
        A `TensorShape` of rank 2.

    Raises:
        TypeError: If `rows` or `cols` is not a size.
        ValueError: If either is negative.
    """
    return TensorShape([rows, cols])


def broadcast_shape(shape_x: ShapeLike, shape_y: ShapeLike) -> TensorShape:
    """Broadcast two partly known shapes, by NumPy's rules.

    >>> print(nest.tensor_shape.broadcast_shape([None, 1], [8, None, 3]))
    (8, ?, 3)

    Args:
        shape_x: Anything that `TensorShape` accepts.
        shape_y: The other shape.

    Returns:
        What is known of the result's shape; of unknown rank if either rank is unknown.

    Raises:
        TypeError: If an argument is not a shape.
        ValueError: If the shapes cannot be broadcast together.
    """
    x, y = as_shape(shape_x), as_shape(shape_y)
    if not x or not y:
        return unknown_shape()
    sizes: list[int | None] = []
    for pair in itertools.zip_longest(x.as_list()[::-1], y.as_list()[::-1], fillvalue=1):
        stretched = set(pair) - {1}
        if None in stretched:
            sizes.append(next((size for size in stretched if size), None))
        elif len(stretched) > 1:
            raise ValueError(f"Cannot broadcast {x} with {y}: {pair[0]} meets {pair[1]}.")
        else:
            sizes.append(min(stretched, default=1))  # type: ignore[type-var]
    return TensorShape(sizes[::-1])
