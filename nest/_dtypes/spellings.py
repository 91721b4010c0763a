"""Reading a dtype's name off any way of spelling it."""

from __future__ import annotations

import sys
from typing import Any

from nest._base.class_names import class_names
from nest._base.wording import format_key, format_value, type_name
from nest._dtypes.catalogue import CATALOGUE

# In this order, since a bool is an int.
PYTHON_TYPES = {
    bool: "bool",
    int: "int64",
    float: "float64",
    complex: "complex128",
    str: "string",
    bytes: "string",
}
_ALIASES = {"half": "float16", "double": "float64"}
_WIDTHS = {
    "float": "'float32' or 'float64'",
    "int": "'int32' or 'int64'",
    "complex": "'complex64' or 'complex128'",
}
# Older NumPy would pick a width for each of these abstract classes.
_NUMPY_CATEGORIES = {
    *("generic", "number", "integer", "signedinteger", "unsignedinteger"),
    *("inexact", "floating", "complexfloating", "flexible", "character"),
}


def name_of(spelling: Any) -> str:
    """Return a name from the catalogue, or a framework's own name for one of its other dtypes."""
    names = class_names(spelling if isinstance(spelling, type) else type(spelling))
    if isinstance(spelling, str):
        return _checked_name(spelling)
    if isinstance(spelling, type):
        if spelling in PYTHON_TYPES:
            return PYTHON_TYPES[spelling]
        is_numpy = "numpy.generic" in names and spelling.__name__ not in _NUMPY_CATEGORIES
        if is_numpy or "jax._ScalarMeta" in class_names(type(spelling)):
            return _numpy_name(sys.modules["numpy"].dtype(spelling))
        raise TypeError(f"The class {type_name(spelling)} is no dtype.")
    if "numpy.dtype" in names:
        return _numpy_name(spelling)
    if "torch.dtype" in names:
        return str(spelling).removeprefix("torch.")
    if "tensorflow.DType" in names:
        return str(spelling.base_dtype.name)
    if "jax.ExtendedDType" in names:
        return str(spelling)
    remedy = "; pass its .dtype" if hasattr(spelling, "dtype") else ""
    raise TypeError(f"Expected a dtype or its name, but found {format_value(spelling)}{remedy}.")


def _checked_name(text: str) -> str:
    name = _ALIASES.get(text.lower(), text.lower())
    if name in CATALOGUE:
        return name
    if name in _WIDTHS:
        raise TypeError(f"The width of {name!r} differs between frameworks; write {_WIDTHS[name]}.")
    import difflib

    close = difflib.get_close_matches(name[:40], CATALOGUE, n=1)
    hint = f"; did you mean {close[0]!r}?" if close else "."
    raise TypeError(f"No dtype is named {format_key(text)}{hint}")


def _numpy_name(dtype: Any) -> str:
    if dtype.kind in "USTO":  # TensorFlow hands its strings to NumPy as objects.
        return "string"
    return str(dtype) if dtype.names else str(dtype.name)
