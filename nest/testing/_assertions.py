"""The assertions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from nest._base.errors import Difference, error_listing
from nest._base.exporting import exported_by
from nest._base.wording import format_value
from nest._traversal import Registry
from nest.testing._elements import Tolerance
from nest.testing._leaves import Comparison


@exported_by("nest.testing")
def assert_equal(
    a: object,
    b: object,
    *,
    strict: bool = False,
    is_leaf: Callable[[Any], object] | None = None,
    registry: Registry | None = None,
) -> None:
    """Assert that two nests have the same containers and equal leaves.

    >>> nest.testing.assert_equal({"x": np.array([1, 2])}, {"x": np.array([1, 5])})
    Traceback (most recent call last):
    AssertionError: ... at ['x']: 1 of 2 values differ, first at (1,): 2 and 5.

    Arrays may come from different frameworks, but must have the same dtype and shape. A Python
    number only needs the same value. NaN equals NaN.

    Args:
        a: The actual nest.
        b: The expected nest.
        strict: Whether containers must also have the same exact type, key order and attributes.
        is_leaf: A predicate; subtrees for which it is true are treated as leaves.
        registry: Which classes are containers; by default, the global rules.

    Raises:
        AssertionError: If the nests differ. Its `problems` list every path that does.
        TypeError: If a leaf cannot be compared, such as a traced array.
    """
    __tracebackhide__ = True
    _report(Comparison(None, strict).differences(a, b, is_leaf, registry))


@exported_by("nest.testing")
def assert_close(
    a: object,
    b: object,
    rtol: float | None = None,
    atol: float | None = None,
    *,
    strict: bool = False,
    is_leaf: Callable[[Any], object] | None = None,
    registry: Registry | None = None,
) -> None:
    """Assert that two nests have the same containers, and numbers that are close.

    >>> nest.testing.assert_close([0.1 + 0.2], [np.float32(0.3)])

    Numbers of any dtypes are close if `abs(a - b) <= atol + rtol * abs(b)`. Other leaves are
    compared as in `assert_equal`.

    Args:
        a: The actual nest.
        b: The expected nest.
        rtol: The relative tolerance. By default it is 0 for two integers or bools, 1.6e-2 if either
            leaf is bfloat16, 1e-3 if either is float16, and otherwise 1e-5.
        atol: The absolute tolerance; by default 0 for two integers or bools, and otherwise 1e-8.
        strict: Whether containers must also have the same exact type, key order and attributes.
        is_leaf: A predicate; subtrees for which it is true are treated as leaves.
        registry: Which classes are containers; by default, the global rules.

    Raises:
        AssertionError: If the nests differ. Its `problems` list every path that does.
        TypeError: If a tolerance is not a single number, or a leaf cannot be compared.
        ValueError: If a tolerance is negative or NaN.
    """
    __tracebackhide__ = True
    for name, each in ("rtol", rtol), ("atol", atol):
        if each is not None and (not hasattr(each, "__float__") or getattr(each, "ndim", 0) > 0):
            remedy = "for one that differs by part, call assert_close on each part"
            raise TypeError(f"{name} must be one number, not {format_value(each)}; {remedy}.")
    if not all(each is None or each >= 0 for each in (rtol, atol)):
        raise ValueError(f"rtol and atol must be 0 or more, not {rtol} and {atol}.")
    _report(Comparison(Tolerance(rtol, atol), strict).differences(a, b, is_leaf, registry))


def _report(problems: list[Difference]) -> None:
    __tracebackhide__ = True
    if problems:
        error = AssertionError(str(error_listing("The nests differ", problems)))
        vars(error)["problems"] = tuple(problems)
        raise error
