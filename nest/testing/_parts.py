"""The plain NumPy arrays that make up a tensor, each under the name that a message gives it."""

from __future__ import annotations

from typing import Any

from nest._base.importing import require
from nest._tensors.adapters import adapter_of
from nest._tensors.python_values import as_tensor_list, is_python_tensor, read_python_tensor
from nest._tensors.ragged import ragged_parts
from nest._tensors.sparse import as_sparse
from nest._tensors.spec import Variety
from nest._tensors.tensor_array import TensorArray


def parts_of(value: Any, variety: Variety) -> dict[str, Any]:
    """Take apart a sparse or ragged tensor, or a tensor array, whose unwritten slots give None."""
    numpy = require("numpy")
    if variety == Variety.SPARSE:
        sparse = as_sparse(value)
        indices = in_numpy(sparse.indices).astype("int64")
        order = numpy.lexsort(indices.T[::-1]) if indices.size else numpy.arange(len(indices))
        values = in_numpy(sparse.values)[order]
        return {"indices": indices[order], "values": values}
    if variety == Variety.RAGGED:
        values, levels = ragged_parts(value)
        splits = {f"row splits {n}": splits for n, (splits, _) in enumerate(levels)}
        return {**splits, "values": values}
    return {f"element {i}": _element(value, i) for i in range(int(value.size()))}


def _element(array: Any, index: int) -> Any:
    if not isinstance(array, TensorArray):
        return array.gather([index])[0]  # TensorFlow's `read` would clear the element.
    try:
        return array.read(index)
    except ValueError:
        return None


def in_numpy(value: Any) -> Any:
    """Return a dense value as a NumPy array. A subclass of NumPy's stays what it is."""
    if isinstance(value, require("numpy").ndarray):
        return value
    if (array := adapter_of(value).comparable(value)) is None:
        raise TypeError("Cannot compare a tensor that is traced, or has no values.")
    return array


def python_in_numpy(value: Any) -> Any:
    """Return a Python scalar, or even rows of them, as an array; None for anything else."""
    if not is_python_tensor(value := as_tensor_list(value)):
        return None
    try:
        tensor = read_python_tensor(value)
    except TypeError:
        return None
    try:
        return tensor.to_numpy()
    except TypeError:  # No dtype holds them all.
        return require("numpy").array(tensor.scalars, object).reshape(tensor.sizes)


def mask_of(array: Any) -> Any:
    """Return which elements of a NumPy array are hidden; for records, which fields."""
    numpy = require("numpy")
    if not hasattr(type(array), "mask"):  # A record array may have a field of that name.
        return numpy.ma.make_mask_none(array.shape, array.dtype)
    return numpy.ma.getmaskarray(numpy.ma.array(numpy.asarray(array), mask=array.mask))


def zero_filled(array: Any, mask: Any) -> Any:
    """Return the plain values of a NumPy array, with zeros for the hidden ones."""
    numpy = require("numpy")
    values = numpy.asarray(array)
    if not any(mask.tobytes()):
        return values
    return numpy.asarray(numpy.ma.array(values, mask=mask).filled(numpy.zeros((), values.dtype)))


def unmasked(array: Any) -> Any:
    """Return what a masked array was made from, which may have units."""
    return array.data if isinstance(array, require("numpy").ma.MaskedArray) else array
