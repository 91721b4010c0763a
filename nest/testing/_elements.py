"""Which elements of two plain NumPy arrays agree, and whether two Python numbers do."""

from __future__ import annotations

import cmath
import contextlib
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any, NamedTuple

from nest._base.importing import require
from nest._dtypes.dtype import DType

_EXACT_IN_FLOATS = 2**53
# One step from a value to the next is within these.
_COARSE = {"float16": 1e-3, "bfloat16": 1.6e-2}
_BLOCK = 2**13  # Numbers are compared so many at a time, since that takes several wide copies.


class Tolerance(NamedTuple):
    """What the user gave, and the `rtol` that suits the dtypes at hand."""

    rtol: float | None
    atol: float | None
    usual_rtol: float = 1e-5

    def for_dtypes(self, *dtypes: DType) -> Tolerance:
        """The coarsest counts."""
        coarse = [_COARSE[dtype.name] for dtype in dtypes if dtype.name in _COARSE]
        return self._replace(usual_rtol=max(coarse)) if coarse else self

    def of(self, are_integers: bool) -> tuple[float, float]:
        rtol, atol = (0, 0) if are_integers else (self.usual_rtol, 1e-8)
        rtol = rtol if self.rtol is None else self.rtol
        return float(rtol), float(atol if self.atol is None else self.atol)

    def text(self, a: Any, b: Any) -> str:
        """Return the end of a message about two NumPy arrays, or two Python numbers."""
        if isinstance(a, (int, float, complex)):
            are_integers = isinstance(a, int) and isinstance(b, int)
        elif {_category_of(a.dtype), _category_of(b.dtype)} == {"number"}:
            are_integers = _is_integer(a.dtype) and _is_integer(b.dtype)
        else:
            return ""
        return " (rtol {:g}, atol {:g})".format(*self.of(are_integers))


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
    rtol, atol = tolerance.of(isinstance(a, int) and isinstance(b, int))
    if not any(isinstance(each, int) and abs(each) > _EXACT_IN_FLOATS for each in (a, b)):
        with contextlib.suppress(OverflowError):
            return bool(abs(a - b) <= atol + rtol * abs(b))
    if cmath.inf in (rtol, atol):
        return True
    (x, i), (y, j) = ((_fraction(each.real), _fraction(each.imag)) for each in (a, b))
    allowed = Fraction(atol) + Fraction(rtol) * max(abs(y), abs(j))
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
    categories = {_category_of(a.dtype), _category_of(b.dtype)}
    if categories == {"number"}:
        agree = numpy.empty(a.size, bool)
        with numpy.errstate(all="ignore"):
            for block, x, y in _blocks(a, b):
                agree[block] = _number_agreement(x, y, tolerance)
        return agree.reshape(a.shape)
    if categories == {"record"} and _fields(a.dtype) == _fields(b.dtype):
        agree = numpy.ones(a.shape, bool)
        for name in a.dtype.names:
            of_field = agreement(a[name], b[name], tolerance, objects_agree)
            agree &= of_field.all(axis=tuple(range(a.ndim, of_field.ndim)))
        return agree
    if categories in ({"date"}, {"duration"}) and _have_common_unit(a.dtype, b.dtype):
        return numpy.asarray((a == b) | (numpy.isnat(a) & numpy.isnat(b)))
    if categories in ({"str"}, {"bytes"}) or (categories == {"void"} and a.dtype == b.dtype):
        return numpy.asarray(a == b)
    if "object" in categories and not categories & {"date", "duration", "record", "void"}:
        pairs = map(objects_agree, a.ravel().tolist(), b.ravel().tolist())
        return numpy.fromiter(pairs, bool, a.size).reshape(a.shape)
    return numpy.zeros(a.shape, bool)


def _category_of(dtype: Any) -> str:
    if dtype.names is not None:
        return "record"
    if require("numpy").can_cast(dtype, "clongdouble"):  # ml_dtypes' numbers have the kind "V".
        return "number"
    categories = {"M": "date", "m": "duration", "U": "str", "S": "bytes", "V": "void"}
    return categories.get(dtype.kind, "object")


def _fields(dtype: Any) -> list[tuple[str, tuple[int, ...]]]:
    return [(name, dtype[name].shape) for name in dtype.names]


def _have_common_unit(a: Any, b: Any) -> bool:
    """A month is no number of days."""
    can_cast = require("numpy").can_cast
    return bool(can_cast(a, b, "same_kind") or can_cast(b, a, "same_kind"))


def _blocks(a: Any, b: Any) -> Iterator[tuple[slice, Any, Any]]:
    x, y = a.ravel(), b.ravel()
    for start in range(0, x.size, _BLOCK):
        block = slice(start, start + _BLOCK)
        yield block, x[block], y[block]


def _number_agreement(a: Any, b: Any, tolerance: Tolerance | None) -> Any:
    numpy = require("numpy")
    if a.dtype == b.dtype and (agree := a == b).all():
        return agree
    x, y, gaps = _widened(a), _widened(b), _gaps(a, b)
    agree = (gaps == 0) | ((x == y) & numpy.isinf(x))
    if tolerance is not None:
        rtol, atol = tolerance.of(are_integers := _is_integer(a.dtype) and _is_integer(b.dtype))
        is_close = (gaps <= atol) | (gaps <= atol + rtol * abs(y))  # inf * 0 is NaN.
        if not are_integers:
            # NumPy works in the arrays' own precision, which at the margin may be stricter.
            native = (each if each.dtype.isbuiltin == 1 else _widened(each) for each in (a, b))
            is_close &= numpy.isclose(*native, rtol, atol)
        agree |= is_close
    if (has_nan := numpy.isnan(x) & numpy.isnan(y)).any():
        if "c" in (x.dtype.kind, y.dtype.kind):
            has_nan &= _number_agreement(x.real, y.real, tolerance)
            has_nan &= _number_agreement(x.imag, y.imag, tolerance)
        agree |= has_nan
    return agree


def _is_integer(dtype: Any) -> bool:
    return dtype.kind == "u" or bool(require("numpy").can_cast(dtype, "int64"))


def _gaps(a: Any, b: Any) -> Any:
    """Return `abs(a - b)` in floats, without first rounding integers of more than 53 bits."""
    (a_high, a_low), (b_high, b_low) = _in_two_floats(a), _in_two_floats(b)
    return abs((a_high - b_high) + (a_low - b_low))


def _in_two_floats(array: Any) -> tuple[Any, Any]:
    if array.dtype.kind not in "iu" or array.itemsize < 8:
        return _widened(array), 0
    low = (abs(array) & 2047) * require("numpy").sign(array)
    return _widened(array - low), _widened(low)


def worst_position(a: Any, b: Any, agree: Any) -> int | None:
    """Return the flat index at which numbers that don't `agree` are furthest apart; NaN is far."""
    numpy = require("numpy")
    if {_category_of(a.dtype), _category_of(b.dtype)} != {"number"}:
        return None
    agree, worst, position = agree.ravel(), -1, None
    with numpy.errstate(all="ignore"):
        for block, x, y in _blocks(a, b):
            if (differing := numpy.flatnonzero(~agree[block])).size:
                gaps = _gaps(x[differing], y[differing])
                gaps[numpy.isnan(gaps)] = numpy.inf
                if gaps.max() > worst:
                    worst, position = gaps.max(), block.start + int(differing[gaps.argmax()])
    return position


def _widened(array: Any) -> Any:
    return array.astype(require("numpy").promote_types(array.dtype, "float64"), copy=False)
