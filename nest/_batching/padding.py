"""Stacking elements of unequal shapes."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

from nest._base.wording import format_key, format_value
from nest._batching import ragged, sparse
from nest._batching.columns import Column, map_columns, read_column
from nest._dtypes.dtype import as_dtype
from nest._dtypes.promotion import dtype_of_scalar, holds
from nest._shapes.shape import TensorShape
from nest._tensors.constants import constant_value, constant_value_as_shape
from nest._tensors.dense import default_padding
from nest._tensors.describing import is_one_tensor
from nest._tensors.elements import as_elements
from nest._tensors.python_values import plain_scalar
from nest._tensors.spec import Variety, phrase
from nest._traversal.engines.python_engine import IsLeaf
from nest._traversal.matching import SAME_TYPES, Matching
from nest._traversal.registry import walker_of


def pad_and_stack(
    elements: Iterable[object], padding_values: object = None, padded_shapes: object = None
) -> Any:
    """Like `stack`, after padding the end of each axis to the longest, or to `padded_shapes`.

    >>> nest.pad_and_stack([{"ids": [5, 8], "y": 1}, {"ids": [2], "y": 0}], {"ids": -1, "y": 0})
    {'ids': array([[ 5,  8],
           [ 2, -1]]), 'y': array([1, 0])}

    Both options may be prefixes of an element. None pads with zero or "", and to the longest. A
    sequence of ints and Nones is always one shape. A value longer than its shape is an error.
    """
    nests = as_elements(elements, "elements")
    values = _for_each_leaf(nests[0], padding_values, "padding_values", None)
    shapes = _for_each_leaf(nests[0], padded_shapes, "padded_shapes", _is_shape)
    return map_columns(
        lambda column: _pad(read_column(column, "element"), next(values), next(shapes)),
        nests,
        "pad and stack",
        "element",
    )


def _is_shape(subtree: object) -> bool:
    return isinstance(subtree, (list, tuple)) and all(map(_is_size, subtree))


def _is_size(value: object) -> bool:
    return value is None or (hasattr(value, "__index__") and not getattr(value, "shape", ()))


def _for_each_leaf(element: object, option: object, name: str, is_leaf: IsLeaf) -> Iterator[Any]:
    if option is None:
        return itertools.repeat(None)
    walker = walker_of(None)
    # Sealed in a function, a shape is a leaf whatever the element's rules are.
    sealed = walker.map(lambda leaf: lambda: leaf, (option,), is_leaf, SAME_TYPES, False)
    matching = Matching(
        False, broadcasts=True, name=("element 0", name).__getitem__, summary="Cannot pad"
    )
    return (unseal() for unseal in walker.flatten_up_to(element, sealed, is_one_tensor, matching))


def _pad(column: Column, padding: Any, requested: Any) -> Any:
    if column.variety == Variety.NONE:
        return None
    shape = TensorShape(None) if requested is None else _read_shape(requested)
    if column.variety == Variety.RAGGED:
        if any(size is not None for size in shape._sizes or ()):
            raise ValueError("a ragged tensor is stacked as it is; pad its to_dense() instead")
        return ragged.stack(column, 0)
    sizes = _padded_sizes(column, shape)
    if column.variety == Variety.SPARSE:
        if padding is not None and _scalar(padding) not in (0, "", b""):
            raise ValueError(f"a sparse tensor is padded with zeros, not {format_value(padding)}")
        return sparse.stack(column, 0, sizes)
    if not sizes:
        return column.adapter.stack(column.values, 0)
    arrays = column.adapter.promoted(column.values)
    model = next((array for array in arrays if 0 not in tuple(array.shape)), arrays[0])
    return column.adapter.pad_and_stack(arrays, sizes, _padding_for(model, padding))


def _read_shape(requested: Any) -> TensorShape:
    return constant_value_as_shape([requested] if _is_size(requested) else requested)


def _padded_sizes(column: Column, shape: TensorShape) -> list[int]:
    found: list[Any] = [description.sizes for description in column.descriptions]
    if any(sizes is None or None in sizes for sizes in found):
        raise ValueError("padding needs shapes that are known")
    column.require_one_rank()
    if shape.rank not in (None, len(found[0])):
        own = phrase(column.descriptions[0])
        raise ValueError(f"padded_shapes has {shape._brief()}, but element 0 has {own}")
    longest = [max(sizes) for sizes in zip(*found, strict=True)]
    wanted = [shape[axis].value for axis in range(len(longest))]
    padded = [size if limit is None else limit for size, limit in zip(longest, wanted, strict=True)]
    for index, sizes in enumerate(found):
        if any(map(int.__gt__, sizes, padded)):
            own = phrase(column.descriptions[index])
            raise ValueError(
                f"element {index} has {own}, longer than padded_shapes' {shape._brief()}"
            )
    return padded


def _scalar(padding: Any) -> Any:
    if dtype_of_scalar(padding) and not hasattr(padding, "dtype"):
        return plain_scalar(padding)
    value = constant_value(padding)
    if value is None or value.ndim:
        raise ValueError(f"a padding value is a known scalar, not {format_value(padding)}")
    return value.item()


def _padding_for(array: Any, padding: Any) -> Any:
    if padding is None:
        return default_padding(array)
    value, dtype = _scalar(padding), as_dtype(array.dtype)
    if isinstance(value, float) and value.is_integer() and not dtype.is_floating:
        value = int(value)
    if dtype.is_bool and value in (0, 1):
        value = bool(value)
    if not holds(dtype, value):
        raise ValueError(f"{dtype} cannot hold the padding value {format_key(value)}")
    return value
