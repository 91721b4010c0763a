"""The facts about each standard dtype."""

from __future__ import annotations

from typing import NamedTuple


class DTypeInfo(NamedTuple):
    category: str  # bool, int, uint, float, complex or other
    size: int | None = None
    min: float | None = None
    max: float | None = None
    digits: int = 0  # binary digits that a value, or each part of a complex one, holds exactly
    tiny: float = 0.0  # the least float above zero


def _integer(bits: int, signed: bool) -> DTypeInfo:
    digits = bits - signed
    return DTypeInfo(
        "int" if signed else "uint", (bits + 7) // 8, -signed << digits, 2**digits - 1, digits
    )


def _float(size: int, digits: int, largest: float, least_exponent: int) -> DTypeInfo:
    return DTypeInfo("float", size, -largest, largest, digits, 2.0**least_exponent)


def _ieee(size: int, digits: int) -> DTypeInfo:
    largest_exponent = 2 ** (8 * size - digits - 1) - 1
    largest = (2 - 2.0 ** (1 - digits)) * 2.0**largest_exponent
    return _float(size, digits, largest, 2 - largest_exponent - digits)


OPAQUE = DTypeInfo("other")
CATALOGUE = {
    "bool": DTypeInfo("bool", 1, digits=1),
    **{f"int{bits}": _integer(bits, True) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": _integer(bits, False) for bits in (8, 16, 32, 64)},
    "float8_e3m4": _ieee(1, 5),
    "float8_e4m3": _ieee(1, 4),
    "float8_e5m2": _ieee(1, 3),
    # These have no infinity, and spend its bit patterns on range.
    "float8_e4m3b11fnuz": _float(1, 4, 30.0, -13),
    "float8_e4m3fn": _float(1, 4, 448.0, -9),
    "float8_e4m3fnuz": _float(1, 4, 240.0, -10),
    "float8_e5m2fnuz": _float(1, 3, 57344.0, -17),
    "float8_e8m0fnu": DTypeInfo("float", 1, 2.0**-127, 2.0**127, 1),
    "float16": _ieee(2, 11),
    "bfloat16": _ieee(2, 8),
    "float32": _ieee(4, 24),
    "float64": _ieee(8, 53),
    "complex64": DTypeInfo("complex", 8, digits=24),
    "complex128": DTypeInfo("complex", 16, digits=53),
    "string": OPAQUE,
    "variant": OPAQUE,
}

# What is needed to tell which values a numeric dtype holds. It includes some opaque dtypes, and
# gives a complex one the range of its parts.
NUMBERS = {
    **{name: info for name, info in CATALOGUE.items() if info is not OPAQUE},
    **{f"int{bits}": _integer(bits, True) for bits in (2, 4)},
    **{f"uint{bits}": _integer(bits, False) for bits in (2, 4)},
    "bool": DTypeInfo("bool", 1, 0, 1, 1),
    "float4_e2m1fn": _float(1, 2, 6.0, -1),
    "float6_e2m3fn": _float(1, 4, 7.5, -3),
    "float6_e3m2fn": _float(1, 3, 28.0, -4),
    # NumPy's long doubles. Python's integers reach the complex one by way of complex128.
    "float128": _float(16, 64, float("inf"), -1074),
    "complex256": DTypeInfo("complex", 32, -float("inf"), float("inf"), 53),
    **{
        f"complex{2 * bits}": CATALOGUE[f"float{bits}"]._replace(category="complex", size=bits // 4)
        for bits in (16, 32, 64)
    },
}
