"""Attributes whose values are not known while JAX or TensorFlow traces a function."""

from __future__ import annotations

import importlib
from typing import Any

from nest._base.classes import class_names
from nest._traversal.kinds.own_storage.inspection import alike, is_array, is_atom, parts

# Each class of traced arrays, and the module that has NumPy's functions for it.
_NAMESPACES = {
    "jax.Tracer": "jax.numpy",
    "tensorflow.SymbolicTensor": "tensorflow.experimental.numpy",
}


def is_undecided(old: Any, base: Any) -> bool:
    """Tell whether only the traced function will know if two attributes are equal."""
    return not is_atom(old) and _namespace([old, base]) is not None and not alike(old, base)


def chosen(old: Any, base: Any, new: Any) -> Any:
    """Return an array that is `new` if `old` equals `base`, else `old`; or None if none can be."""
    if not all(map(is_array, (old, base, new))) or tuple(old.shape) != tuple(new.shape):
        return None
    xp = _namespace([old, base])
    new = xp.asarray(new)
    is_derived = xp.all(xp.isclose(old, base, atol=0, equal_nan=True))
    return xp.where(is_derived, new, xp.asarray(old, new.dtype))


def _namespace(values: list[Any]) -> Any:
    for _ in range(4):
        for value in filter(is_array, values):
            for name in class_names(type(value)) & _NAMESPACES.keys():
                return importlib.import_module(_NAMESPACES[name])
        values = [part for value in values for part in parts(value)]
    return None
