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
    """Raise `AssertionError` unless the nests have one structure and equal leaves.

    >>> nest.testing.assert_equal({"x": np.array([1, 2])}, {"x": np.array([1, 5])})
    Traceback (most recent call last):
    AssertionError: The nests differ at ['x']: 1 of 2 values differ, first at (1,): 2 and 5.

    Arrays may be of different frameworks, but need one dtype and shape; a Python number needs
    only the value. NaN equals NaN. With `strict`, containers need the same exact types, key order
    and settings.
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
    """Like `assert_equal`, but numbers of any dtype pass if `abs(a - b) <= atol + rtol * abs(b)`.

    >>> nest.testing.assert_close([0.1 + 0.2], [np.float32(0.3)])

    A tolerance that is not given is 0 for two integers or bools. Otherwise `atol` is 1e-8, and
    `rtol` follows the coarser dtype of each pair: 1.6e-2 for bfloat16, 1e-3 for float16, and else
    1e-5. `strict` is about the containers, as in `assert_equal`.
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
