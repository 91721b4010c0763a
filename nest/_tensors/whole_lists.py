"""Lists and tuples that an `is_leaf` or a registry kept whole."""

from __future__ import annotations

from typing import Any

from nest._dtypes.spellings import PYTHON_TYPES
from nest._tensors.python_values import LISTS_AND_TUPLES, innermost_types


def as_tensor_list(leaf: Any) -> Any:
    """Return nested lists and tuples of scalars as lists alone, and any other leaf as it is."""
    if type(leaf) is not list and type(leaf) is not tuple:
        return leaf
    types = innermost_types(leaf, LISTS_AND_TUPLES)
    return _listed(leaf) if types is not None and types <= PYTHON_TYPES.keys() else leaf


def _listed(value: Any) -> Any:
    return list(map(_listed, value)) if type(value) in LISTS_AND_TUPLES else value
