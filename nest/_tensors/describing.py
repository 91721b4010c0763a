"""Describing any value from its shape and dtype: no copy, no transfer, no wait."""

from __future__ import annotations

from typing import Any

from nest._base.classes import class_names
from nest._base.importing import require
from nest._base.wording import an_instance
from nest._dtypes.dtype import STANDARD, as_dtype
from nest._shapes.shape import as_sizes
from nest._tensors.adapters import TENSORFLOW, recognise
from nest._tensors.numpy_dtypes import is_masked
from nest._tensors.python_values import (
    is_python_tensor,
    is_tensor_list,
    read_python_tensor,
    starts_as_tensor_list,
)
from nest._tensors.spec import CompositeTensor, TensorSpec, Variety

NONE = TensorSpec(Variety.NONE, STANDARD["variant"], None)
_STRING = STANDARD["string"]
_HOLDERS_OF_OBJECTS = {"numpy.ndarray", "pandas.Series", "pandas.Index"}


def describe_value(value: Any) -> TensorSpec:
    """Describe `value`, or raise a `TypeError` whose text can follow a path."""
    if found := recognise(type(value)):
        return _with_objects_told_apart(found[0].describe(value, found[1]), value)
    if value is None:
        return NONE
    if isinstance(value, CompositeTensor):
        return value._describe()
    if is_python_tensor(value):
        tensor = read_python_tensor(value)
        return TensorSpec(Variety.DENSE, tensor.checked_dtype(exactly=False), tensor.sizes)
    if spec := describe_tensorflow_spec(value):
        return spec
    has_both = getattr(value, "dtype", None) is not None and hasattr(value, "shape")
    if has_both and not isinstance(value, type):
        spec = TensorSpec(Variety.DENSE, as_dtype(value.dtype), as_sizes(value.shape))
        return _with_objects_told_apart(spec, value)
    if type(value) is list:
        raise TypeError(
            "the list holds more than Python scalars, so it is a container, not a tensor"
        )
    raise TypeError(f"{an_instance(type(value))} is no tensor, number, string or None")


def _with_objects_told_apart(spec: TensorSpec, array: Any) -> TensorSpec:
    """NumPy and pandas keep text and other objects in one dtype, so only the items tell."""
    if spec.dtype is not _STRING or not class_names(type(array)) & _HOLDERS_OF_OBJECTS:
        return spec
    numpy = require("numpy")
    if not isinstance(array.dtype, numpy.dtype) or array.dtype.kind != "O":
        return spec
    items = array.compressed() if is_masked(type(array)) else numpy.asarray(array).flat
    is_text = all(isinstance(item, (str, bytes)) for item in items)
    return spec if is_text else spec._replace(dtype=STANDARD["variant"])


def describe_tensorflow_spec(value: object) -> TensorSpec | None:
    names = class_names(type(value))
    varieties = [variety for name, variety in TENSORFLOW.specs.items() if name in names]
    return TENSORFLOW.describe(value, varieties[0]) if varieties else None


def is_one_tensor(subtree: object) -> bool:
    """The `is_leaf` of a nest of values: it accepts the containers that are really one tensor."""
    cls = type(subtree)
    if cls is list:
        return is_tensor_list(subtree)
    # TensorFlow's SparseTensorValue is a namedtuple.
    return issubclass(cls, tuple) and recognise(cls) is not None


def may_be_one_tensor(subtree: object) -> bool:
    """Like `is_one_tensor`, but it judges a list by its start."""
    return starts_as_tensor_list(subtree) if type(subtree) is list else is_one_tensor(subtree)
