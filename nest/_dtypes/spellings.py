"""Reading a dtype's name off any way of spelling it."""

from __future__ import annotations

import re
import sys
from typing import Any

from nest._base.classes import class_names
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
# They are only suggested: "I8" is int8 to safetensors, while "i8" is int64 to NumPy.
_ABBREVIATIONS = {
    **{f"{word[0].upper()}{n}": f"{word}{n}" for word in ("int", "uint") for n in (8, 16, 32, 64)},
    **{f"{word[0]}{n}": f"{word}{8 * n}" for word in ("int", "uint") for n in (1, 2, 4, 8)},
    **{f"{short}{n}": f"float{n}" for short in ("F", "fp", "FP") for n in (16, 32, 64)},
    **{f"f{n}": f"float{8 * n}" for n in (2, 4, 8)},
    "BF16": "bfloat16",
    "bf16": "bfloat16",
    "C64": "complex64",
    "F8_E4M3": "float8_e4m3fn",
    "F8_E4M3FNUZ": "float8_e4m3fnuz",
    "F8_E5M2": "float8_e5m2",
    "F8_E5M2FNUZ": "float8_e5m2fnuz",
    "F8_E8M0": "float8_e8m0fnu",
}
# What Python, NumPy, Arrow and JSON Schema call them. These too are only suggested.
_SYNONYMS = {
    **{name: ["string"] for name in ("str", "bytes", "text", "unicode", "utf8")},
    **{name: ["int64"] for name in ("integer", "long")},
    "any": ["variant"],
    "boolean": ["bool"],
    "number": ["float64"],
    "object": ["string", "variant"],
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
        # JAX's scalar types have a `dtype`, which is how NumPy reads them.
        if is_numpy or "numpy.dtype" in class_names(type(getattr(spelling, "dtype", None))):
            return _numpy_name(sys.modules["numpy"].dtype(spelling))
        raise TypeError(f"The class {type_name(spelling)} is no dtype.")
    if "numpy.dtype" in names:
        return _numpy_name(spelling)
    if "torch.dtype" in names:
        return str(spelling).removeprefix("torch.")
    if "tensorflow.DType" in names:
        return str(spelling.base_dtype.name)
    if not names.isdisjoint(["array_api_strict.DType", "ndonnx.DType"]):
        name = str(spelling).rpartition(".")[2]
        return "string" if name == "utf8" else name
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
    meant = " or ".join(map(repr, _meanings(text[:40])))
    hint = f"did you mean {meant}?" if meant else "for a framework's own, pass its dtype object."
    raise TypeError(f"No dtype is named {format_key(text)}; {hint}")


def _meanings(text: str) -> list[str]:
    """Return the dtypes that `text` may stand for. A near name is often another dtype."""
    import difflib

    if text in _ABBREVIATIONS:
        return [_ABBREVIATIONS[text]]
    name = text.lower().rpartition(".")[2]
    if name in CATALOGUE:
        return [name]
    if name in _SYNONYMS:
        return _SYNONYMS[name]
    if name.startswith("q"):  # Quantized.
        return []
    numbers = re.findall(r"\d+", name)
    alike = [each for each in CATALOGUE if re.findall(r"\d+", each) == numbers]
    return difflib.get_close_matches(name, alike, cutoff=0.7)


def _numpy_name(dtype: Any) -> str:
    if dtype.kind in "USTO":  # TensorFlow hands its strings to NumPy as objects.
        return "string"
    return str(dtype) if dtype.names else str(dtype.name)
