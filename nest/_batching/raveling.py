"""Between a nest of arrays and one vector."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import attrs

from nest._base.errors import error_at
from nest._base.wording import format_path
from nest._batching.columns import read_column, whereabouts
from nest._dtypes.dtype import DType, as_dtype
from nest._dtypes.promotion import promote
from nest._shapes.shape import as_shape
from nest._tensors.adapters import NUMPY, adapter_of
from nest._tensors.dense import as_dense
from nest._tensors.describing import is_one_tensor
from nest._tensors.python_values import is_python_tensor
from nest._tensors.spec import Variety
from nest._traversal.layouts.layout import Layout, flatten_with_layout


def ravel(structure: object) -> tuple[Any, Callable[[Any], Any]]:
    """Return all of a nest's numbers as one vector, and the function that undoes that.

    >>> vector, unravel = nest.ravel({"w": np.eye(2), "b": np.float32(5)})
    >>> vector
    array([5., 1., 0., 0., 1.])
    >>> unravel(vector * 2)["b"]
    array(10., dtype=float32)

    `unravel` restores each leaf's shape and dtype, and None. Integers mixed with floats would not
    come back whole, so they are refused: `partition` the nest first.
    """
    leaves, layout = flatten_with_layout(structure, is_leaf=is_one_tensor)
    # Python's numbers join the framework of the arrays.
    model = next((leaf for leaf in leaves if leaf is not None and not is_python_tensor(leaf)), None)
    adapter = adapter_of(model)
    parts: list[tuple[DType, tuple[int, ...]] | None] = [None] * len(leaves)
    arrays: dict[int, Any] = {}
    for index, leaf in enumerate(leaves):
        if leaf is None:
            continue
        try:
            array = _numbers(leaf)
            array = adapter.from_numpy(array, model) if is_python_tensor(leaf) else array
            parts[index] = as_dtype(array.dtype), tuple(array.shape)
            if type(leaf) is not list or math.prod(array.shape):  # An empty list has no dtype.
                arrays[index] = array
                _check_joinable(arrays, index, layout)
        except (TypeError, ValueError) as error:
            raise error_at(layout.paths[index], "Cannot ravel", error) from None
    # Not by the framework's rule, under which a weakly typed or narrow value may lose digits.
    dtypes = {index: as_dtype(array.dtype) for index, array in arrays.items()}
    dtype = promote(set(dtypes.values()) or {as_dtype(float)})
    _check_integers(dtypes, dtype, layout)
    vectors = [
        adapter.reshape(adapter.cast(a, dtype), [math.prod(a.shape)]) for a in arrays.values()
    ]
    vector = adapter.concatenate(vectors, 0) if vectors else NUMPY.zeros([0], dtype)
    if dtype != vector.dtype:
        raise error_at((), "Cannot ravel", f"the leaves need {dtype}, which {adapter.name} lacks")
    return vector, Unravel(layout, tuple(parts))


def _numbers(leaf: object) -> Any:
    column = read_column([leaf], "the nest")
    description = column.descriptions[0]
    if column.variety != Variety.DENSE or description.dtype.size is None:
        raise TypeError(
            f"expected dense numbers, found a {column.variety.value} of {description.dtype}"
        )
    if not as_shape(description.sizes).is_fully_defined():
        raise ValueError("the shape is not known")
    return column.values[0]


def _check_joinable(arrays: dict[int, Any], index: int, layout: Layout) -> None:
    first = next(iter(arrays))
    pair = arrays[index], arrays[first]
    frameworks = [whereabouts(array) for array in pair]
    dtypes = [as_dtype(array.dtype) for array in pair]
    if frameworks[0] != frameworks[1]:
        other = f"the one at {format_path(layout.paths[first])} is {frameworks[1]}"
        raise TypeError(f"this leaf is {frameworks[0]}, but {other}")
    if _is_inexact(dtypes[0]) != _is_inexact(dtypes[1]):
        other = f"the {dtypes[1]} at {format_path(layout.paths[first])}"
        raise TypeError(f"{dtypes[0]} and {other} would not both come back whole; {_REMEDY}")


def _check_integers(dtypes: dict[int, DType], promoted: DType, layout: Layout) -> None:
    widest = next((index for index, dtype in dtypes.items() if dtype == "uint64"), None)
    if widest is not None and _is_inexact(promoted):
        detail = f"no integer dtype holds both uint64 and signed ones; {_REMEDY}"
        raise error_at(layout.paths[widest], "Cannot ravel", detail)


_REMEDY = "separate them with nest.partition"


def _is_inexact(dtype: DType) -> bool:
    return dtype.is_floating or dtype.is_complex


@attrs.frozen(repr=False)
class Unravel:
    """Turns a vector back into the nest that `ravel` was given. Pickles name this class."""

    layout: Layout
    parts: tuple[tuple[DType, tuple[int, ...]] | None, ...]

    def __call__(self, vector: Any) -> Any:
        vector = as_dense(vector, "The vector")
        length = sum(math.prod(part[1]) for part in self.parts if part)
        if not as_shape(vector.shape).is_compatible_with([length]):
            detail = f"expected a vector of shape ({length},), found {as_shape(vector.shape)}"
            raise error_at((), "Cannot unravel", detail)
        adapter = adapter_of(vector)
        is_complex = as_dtype(vector.dtype).is_complex
        leaves: list[Any] = []
        end = 0
        for part in self.parts:
            if part is None:
                leaves.append(None)
                continue
            dtype, shape = part
            start, end = end, end + math.prod(shape)
            leaf = adapter.reshape(vector[start:end], shape)
            is_narrowed = is_complex and not dtype.is_complex
            leaves.append(adapter.cast(adapter.real(leaf) if is_narrowed else leaf, dtype))
        return self.layout.pack(leaves)
