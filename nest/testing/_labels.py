"""Arrays that mean more than their values say: those with units, an index or coordinates.

nest compares the bare values itself, and asks the arrays' own operators whether they see it the
same way.
"""

from __future__ import annotations

import operator
import warnings
from collections.abc import Callable
from typing import Any

from nest._base.classes import class_names
from nest._base.importing import require


def is_array_like(value: object) -> bool:
    return hasattr(type(value), "__array__") and hasattr(value, "shape")


def bare(array: object) -> Any:
    """Return the values of `array` as a plain NumPy array."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # pint warns that the unit is lost.
        return require("numpy").asarray(array)


def unrounded(array: Any, values: Any) -> Any:
    """Return the bare `values`, as objects if pandas made floats of integers to get them."""
    names = class_names(type(array))
    if values.dtype.kind not in "fc" or not any(name.startswith("pandas.") for name in names):
        return values
    dtypes = array.dtypes if "pandas.DataFrame" in names else [array.dtype]
    return values if all(dtype.kind in "fc" for dtype in dtypes) else bare(array.astype(object))


def has_own_operators(array: object) -> bool:
    plain = require("numpy").ndarray
    names = "__eq__", "__array_ufunc__"
    return any(getattr(type(array), name, None) is not getattr(plain, name) for name in names)


def result_of(operation: Callable[[Any, Any], Any], a: object, b: object) -> Any:
    """Return the bare result, or None if the operation raises."""
    try:
        return bare(operation(a, b))
    except (TypeError, ValueError):
        return None


def labels_agree(a: Any, b: Any, same: Any) -> bool:
    """`same` tells where the bare values are equal; elsewhere they are close."""
    equal, present = result_of(operator.eq, a, b), result_of(operator.eq, a, a)
    if equal is None and all(hasattr(each, "isna") for each in (a, b)):
        # pandas has no `==` for a column of vectors too. `isna` keeps only the labels.
        return result_of(operator.eq, a.isna(), b.isna()) is not None
    if equal is None or present is None or not equal.shape == present.shape == same.shape:
        return False
    present = _trues(present)
    return bool(_trues(equal)[same & present].all()) and _gaps_agree(a, b, ~same & present)


def _trues(verdicts: Any) -> Any:
    """Where a value is missing, pandas gives a verdict that is neither true nor false."""
    if verdicts.dtype.kind != "O":
        return verdicts.astype(bool)
    trues = [verdict is True for verdict in verdicts.ravel().tolist()]
    return require("numpy").array(trues, bool).reshape(verdicts.shape)


def _gaps_agree(a: object, b: object, close: Any) -> bool:
    if result_of(operator.sub, a, a) is None:
        return True
    gaps = result_of(operator.sub, a, b)
    if gaps is None or gaps.shape != close.shape:
        return False
    if not close.any():
        return True
    both = gaps[close], bare(a)[close] - bare(b)[close]
    return bool(require("numpy").allclose(*(each.astype(complex) for each in both), atol=0))
