"""Making dense arrays: from lists, and from the values of sparse and ragged tensors."""

from __future__ import annotations

from typing import Any

from nest._base.wording import an_instance
from nest._dtypes.dtype import STANDARD, as_dtype
from nest._tensors.adapters import adapter_of, recognise
from nest._tensors.describing import describe_value
from nest._tensors.python_values import is_python_tensor, read_python_tensor
from nest._tensors.spec import Variety


def as_dense(value: Any, name: str) -> Any:
    """Return a framework's dense array as it is, and a Python value as a NumPy array."""
    if isinstance(value, (tuple, range)):
        value = list(value)
    if is_python_tensor(value):
        try:
            return read_python_tensor(value).to_numpy()
        except TypeError as error:
            raise ValueError(f"{name} is no tensor: {error}.") from None
    if isinstance(value, list):
        return adapter_of(None).xp.asarray(value)
    if not recognise(type(value)) or describe_value(value).variety != Variety.DENSE:
        raise TypeError(f"{name} must be a dense array or a list, not {an_instance(type(value))}.")
    return value


def default_padding(array: Any) -> Any:
    dtype = as_dtype(array.dtype)
    if dtype is not STANDARD["string"]:
        return False if dtype.is_bool else 0
    is_object_array = getattr(array.dtype, "kind", None) == "O" and array.size
    return b"" if is_object_array and isinstance(array.flat[0], bytes) else ""


def densify(values: Any, sources: Any) -> Any:
    """Return the rows of `values` that the NumPy array `sources` numbers, and zeros for -1.

    Gathering, unlike scattering, is the same in every framework and keeps gradients.
    """
    adapter = adapter_of(values)
    zero = adapter.full([1, *values.shape[1:]], default_padding(values), values)
    return adapter.take(adapter.concatenate([zero, values], 0), sources + 1, 0)
