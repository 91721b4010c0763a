"""Leaves that are no tensors, and ride along in vectors of objects."""

from __future__ import annotations

import array
from collections.abc import Sequence
from typing import Any

from nest._base.class_names import class_names
from nest._base.extras import require
from nest._base.wording import an_instance
from nest._batching.walking import Walk
from nest._dtypes.spellings import PYTHON_TYPES
from nest._tensors.adapters import recognise
from nest._tensors.describing import describe_tensorflow_spec
from nest._tensors.python_values import LISTS_AND_TUPLES, innermost_types
from nest._tensors.spec import CompositeTensor, Placeholder
from nest._traversal.registry import walker_of

_SCALARS = tuple(PYTHON_TYPES)


def is_object(value: object, walk: Walk) -> bool:
    cls = type(value)
    if value is None or recognise(cls) or isinstance(value, (*_SCALARS, CompositeTensor)):
        return False
    if not walk.keeps_whole(value):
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


def object_vector(objects: Sequence[object]) -> Any:
    return require("numpy").fromiter(objects, object, len(objects))


def with_objects_as_rows(leaf: Any, walk: Walk, index: int) -> Any:
    """Return a leaf of batch `index`; a list of objects that was kept whole becomes a vector."""
    if not is_object(leaf, walk):
        return leaf
    if type(leaf) in LISTS_AND_TUPLES:
        return object_vector(leaf)
    found = f"{walk.operation.name(index)} has {an_instance(type(leaf))}, which has no axis"
    raise TypeError(f"{found}; to have a list of such objects as rows, pass is_leaf")
