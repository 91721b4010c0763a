"""Which elements of two plain NumPy arrays agree, and whether two Python numbers do."""

from __future__ import annotations

import cmath
import contextlib
from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple

from nest._base.importing import require

_EXACT_IN_FLOATS = 2**53


class Tolerance(NamedTuple):
    rtol: float
    atol: float


def numbers_agree(a: Any, b: Any, tolerance: Tolerance | None) -> bool:
    if a == b:
        return True
    if isinstance(a, complex) or isinstance(b, complex):
        if a != a or b != b:  # A NaN in one part says nothing of the other.
            parts = (a.real, b.real), (a.imag, b.imag)
            return all(numbers_agree(x, y, tolerance) for x, y in parts)
    elif a != a or b != b:
        return bool(a != a and b != b)
    if tolerance is None or not (_is_finite(a) and _is_finite(b)):
        return False
    if not any(isinstance(each, int) and abs(each) > _EXACT_IN_FLOATS for each in (a, b)):
        with contextlib.suppress(OverflowError):
            return bool(abs(a - b) <= tolerance.atol + tolerance.rtol * abs(b))
    if cmath.inf in tolerance:
        return True
    (x, i), (y, j) = ((_fraction(each.real), _fraction(each.imag)) for each in (a, b))
    allowed = Fraction(tolerance.atol) + Fraction(tolerance.rtol) * max(abs(y), abs(j))
    return (x - y) ** 2 + (i - j) ** 2 <= allowed**2


def _fraction(number: Any) -> Fraction:
    return Fraction(*number.as_integer_ratio())


def _is_finite(number: Any) -> bool:
    return isinstance(number, int) or cmath.isfinite(number)


def agreement(
    a: Any, b: Any, tolerance: Tolerance | None, objects_agree: Callable[[Any, Any], bool]
) -> Any:
    """Return a boolean array of the one shape that `a` and `b` have."""
    numpy = require("numpy")
    sorts = {_sort_of(a.dtype), _sort_of(b.dtype)}
    if sorts == {"number"}:
        with numpy.errstate(all="ignore"):
            return _number_agreement(a.ravel(), b.ravel(), tolerance).reshape(a.shape)
    if sorts == {"record"} and _fields(a.dtype) == _fields(b.dtype):
        agree = numpy.ones(a.shape, bool)
        for name in a.dtype.names:
            of_field = agreement(a[name], b[name], tolerance, objects_agree)
            agree &= of_field.all(axis=tuple(range(a.ndim, of_field.ndim)))
        return agree
    if sorts in ({"date"}, {"duration"}) and _have_common_unit(a.dtype, b.dtype):
        return numpy.asarray((a == b) | (numpy.isnat(a) & numpy.isnat(b)))
    if sorts in ({"str"}, {"bytes"}) or (sorts == {"void"} and a.dtype == b.dtype):
        return numpy.asarray(a == b)
    if "object" in sorts and not sorts & {"date", "duration", "record", "void"}:
        pairs = map(objects_agree, a.ravel().tolist(), b.ravel().tolist())
        return numpy.fromiter(pairs, bool, a.size).reshape(a.shape)
    return numpy.zeros(a.shape, bool)


def _sort_of(dtype: Any) -> str:
    if dtype.names is not None:
        return "record"
    if require("numpy").can_cast(dtype, "clongdouble"):  # ml_dtypes' numbers have the kind "V".
        return "number"
    sorts = {"M": "date", "m": "duration", "U": "str", "S": "bytes", "V": "void"}
    return sorts.get(dtype.kind, "object")


def _fields(dtype: Any) -> list[tuple[str, tuple[int, ...]]]:
    return [(name, dtype[name].shape) for name in dtype.names]


def _have_common_unit(a: Any, b: Any) -> bool:
    """A month is no number of days."""
    can_cast = require("numpy").can_cast
    return bool(can_cast(a, b, "same_kind") or can_cast(b, a, "same_kind"))


def _number_agreement(a: Any, b: Any, tolerance: Tolerance | None) -> Any:
    numpy = require("numpy")
    if a.dtype == b.dtype and (agree := a == b).all():
        return agree
    x, y = _widened(a), _widened(b)
    agree = x == y
    if tolerance is not None:
        # NumPy works in the arrays' own precision, which at the margin may be stricter.
        native = (each if each.dtype.isbuiltin == 1 else _widened(each) for each in (a, b))
        agree |= numpy.isclose(x, y, *tolerance) & numpy.isclose(*native, *tolerance)
    if (has_nan := numpy.isnan(x) & numpy.isnan(y)).any():
        if "c" in (x.dtype.kind, y.dtype.kind):
            has_nan &= _number_agreement(x.real, y.real, tolerance)
            has_nan &= _number_agreement(x.imag, y.imag, tolerance)
        agree |= has_nan
    if {a.dtype.kind, b.dtype.kind} & set("iu"):
        rounded = numpy.maximum(abs(x), abs(y)) >= _EXACT_IN_FLOATS
        pairs = zip(a[rounded].tolist(), b[rounded].tolist(), strict=True)
        agree[rounded] &= numpy.array([numbers_agree(*pair, tolerance) for pair in pairs], bool)
    return agree


def _widened(array: Any) -> Any:
    return array.astype(require("numpy").promote_types(array.dtype, "float64"), copy=False)
