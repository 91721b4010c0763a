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
    """Return `value` as a `Dimension`.

    >>> nest.tensor_shape.as_dimension(None)
    Dimension(None)
    """
    return value if isinstance(value, Dimension) else Dimension(value)


def dimension_value(dimension: DimensionLike) -> int | None:
    """Return a dimension's size as an int, or None.

    >>> nest.tensor_shape.dimension_value(nest.TensorShape([5])[0])
    5
    """
    return dimension if isinstance(dimension, int) else as_size(dimension)


def dimension_at_index(shape: ShapeLike, index: int) -> Dimension:
    """Return one dimension of `shape`; an unknown one if the rank is unknown.

    >>> nest.tensor_shape.dimension_at_index(nest.TensorShape(None), 2)
    Dimension(None)
    """
    return as_shape(shape)[index]


def scalar() -> TensorShape:
    """Return the shape of rank 0.

    >>> print(nest.tensor_shape.scalar())
    ()
    """
    return TensorShape(())


def vector(length: DimensionLike) -> TensorShape:
    """Return a shape of rank 1.

    >>> print(nest.tensor_shape.vector(None))
    (?,)
    """
    return TensorShape([length])


def matrix(rows: DimensionLike, cols: DimensionLike) -> TensorShape:
    """Return a shape of rank 2.

    >>> print(nest.tensor_shape.matrix(2, 3))
    (2, 3)
    """
    return TensorShape([rows, cols])


def broadcast_shape(shape_x: ShapeLike, shape_y: ShapeLike) -> TensorShape:
    """Return what is known of the shape to which both broadcast.

    >>> print(nest.tensor_shape.broadcast_shape([None, 1], [8, None, 3]))
    (8, ?, 3)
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
