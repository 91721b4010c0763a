"""Leaves that are no tensors, and are batched in vectors of objects."""

from __future__ import annotations

import array
import enum
from collections.abc import Sequence
from typing import Any

from nest._base.classes import class_names
from nest._base.wording import an_instance
from nest._batching.inputs import Inputs
from nest._dtypes.spellings import PYTHON_TYPES
from nest._tensors.adapters import NUMPY, recognise
from nest._tensors.constants import is_unknown
from nest._tensors.describing import describe_tensorflow_spec
from nest._tensors.python_values import LISTS_AND_TUPLES, innermost_types
from nest._tensors.spec import CompositeTensor, Placeholder
from nest._traversal import walker_of

_SCALARS = tuple(PYTHON_TYPES)


def is_plain_class(cls: type) -> bool:
    """Tell whether its instances are Python's own bools, numbers or text, or enum members."""
    return cls in PYTHON_TYPES or isinstance(cls, enum.EnumMeta)


def is_object(value: object, inputs: Inputs) -> bool:
    cls = type(value)
    if value is None or recognise(cls) or isinstance(value, (*_SCALARS, CompositeTensor)):
        return False
    if not inputs.keeps_whole(value):
        return False
    if cls in LISTS_AND_TUPLES:
        return not _holds_alike_scalars(value)
    return not holds_no_values(value) and not is_foreign_array(value)


def _holds_alike_scalars(value: object) -> bool:
    types = innermost_types(value, LISTS_AND_TUPLES)
    if types is None or len({issubclass(cls, (str, bytes)) for cls in types}) > 1:
        return False
    return all(issubclass(cls, _SCALARS) or "numpy.generic" in class_names(cls) for cls in types)


def holds_no_values(value: object) -> bool:
    """Tell whether `value` only describes a tensor."""
    is_struct = "jax.ShapeDtypeStruct" in class_names(type(value))
    return is_struct or isinstance(value, Placeholder) or bool(describe_tensorflow_spec(value))


def is_foreign_array(value: object) -> bool:
    """Tell whether `value`, of a class that no adapter knows, behaves as an array."""
    cls = type(value)
    if isinstance(value, type) or walker_of(None).is_nested(value):
        return False
    if hasattr(cls, "__array__") or hasattr(cls, "__dlpack__") or cls in (array.array, memoryview):
        return True
    return hasattr(value, "shape") and hasattr(value, "dtype")


def needs_unknown_values(a: Any, b: Any) -> bool:
    """Tell whether `same_value` would read an array that is traced or lazy."""
    if a is b:
        return False
    if type(a) is type(b) is dict:
        return any(needs_unknown_values(a[key], b[key]) for key in a.keys() & b.keys())
    if type(a) in LISTS_AND_TUPLES and type(b) is type(a):
        return any(map(needs_unknown_values, a, b))
    return is_unknown(a) or is_unknown(b)


def object_vector(objects: Sequence[object]) -> Any:
    return NUMPY.xp.fromiter(objects, object, len(objects))


def require_items(value: Any, owner: str) -> None:
    """Raise unless `value` can hold rows as `axis=list` has them."""
    is_vector = type(value) is NUMPY.xp.ndarray and value.ndim == 1 and value.dtype == "O"
    if not is_vector and type(value) not in LISTS_AND_TUPLES:
        found = "None" if value is None else an_instance(type(value))
        raise TypeError(f"axis is list, but {owner} has {found}")


def with_objects_as_rows(leaf: Any, inputs: Inputs, index: int) -> Any:
    """Return a leaf of batch `index`; a list of objects that was kept whole becomes a vector."""
    if not is_object(leaf, inputs):
        return leaf
    if type(leaf) in LISTS_AND_TUPLES:
        return object_vector(leaf)
    found = an_instance(type(leaf))
    raise TypeError(f"{inputs.operation.name(index)} has {found}, which has no axis")
