"""Comparing two nests leaf by leaf."""

from __future__ import annotations

import cmath
from typing import Any, NamedTuple

from nest._base.errors import error_listing
from nest._base.extras import require
from nest._base.wording import format_key, format_value
from nest._dtypes.dtype import as_dtype
from nest._tensors.adapters import recognise
from nest._tensors.constants import constant_value
from nest._tensors.describing import describe_value
from nest._tensors.python_values import is_python_tensor
from nest._tensors.ragged import concrete_partitions, ragged_parts
from nest._tensors.sparse import as_sparse, concrete_layout
from nest._tensors.spec import CompositeTensor, TensorSpec, Variety, phrase
from nest._traversal.differences import find_differences
from nest._traversal.matching import SAME_TYPES
from nest._traversal.registry import walker_of


class _Tolerance(NamedTuple):
    rtol: float
    atol: float


def assert_equal(a: object, b: object) -> None:
    """Raise `AssertionError` unless the nests have one structure and equal leaves.

    >>> nest.testing.assert_equal({"x": np.array([1, 2])}, {"x": np.array([1, 5])})
    Traceback (most recent call last):
    AssertionError: The nests differ at ['x']: 1 of 2 values differ, first at (1,): 2 and 5.

    Arrays may be of different frameworks, but need one dtype and shape; a Python number needs
    only the value. NaN equals NaN.
    """
    __tracebackhide__ = True
    _compare(a, b, None)


def assert_close(a: object, b: object, rtol: float = 1e-5, atol: float = 1e-8) -> None:
    """Like `assert_equal`, but numbers of any dtype pass if `abs(a - b) <= atol + rtol * abs(b)`.

    >>> nest.testing.assert_close([0.1 + 0.2], [np.float32(0.3)])
    """
    __tracebackhide__ = True
    if not (rtol >= 0 and atol >= 0):
        raise ValueError(f"rtol and atol must be 0 or more, not {rtol} and {atol}.")
    _compare(a, b, _Tolerance(rtol, atol))


def _compare(a: object, b: object, tolerance: _Tolerance | None) -> None:
    __tracebackhide__ = True
    table = walker_of(None).table
    problems = find_differences(table, a, b, None, SAME_TYPES, lambda x, y: _fault(x, y, tolerance))
    if problems:
        error = AssertionError(str(error_listing("The nests differ", problems)))
        vars(error)["problems"] = tuple(problems)
        raise error


def _is_tensor(leaf: object) -> bool:
    return isinstance(leaf, CompositeTensor) or recognise(type(leaf)) is not None


def _fault(a: Any, b: Any, tolerance: _Tolerance | None) -> str | None:
    if not _is_tensor(a) and not _is_tensor(b):
        if _plain_values_agree(a, b, tolerance):
            return None
        return f"the first has {format_key(a)}, but the second has {format_key(b)}"
    if not all(_is_tensor(leaf) or is_python_tensor(leaf) for leaf in (a, b)):
        return f"the first has {format_value(a)}, but the second has {format_value(b)}"
    x, y = describe_value(a), describe_value(b)
    needs_dtype = tolerance is None and _is_tensor(a) and _is_tensor(b)
    if _outline(x, needs_dtype) != _outline(y, needs_dtype):
        return f"the first has {phrase(x)}, but the second has {phrase(y)}"
    first, second = _arrays(a, x), _arrays(b, y)
    if first.keys() != second.keys():
        return "the tensor arrays differ in size, or in which indices are written"
    for name, array in first.items():
        is_exact = name.startswith(("indices", "row"))
        if fault := _array_fault(array, second[name], None if is_exact else tolerance):
            return f"in their {name}, {fault}" if name else fault
    return None


def _outline(description: TensorSpec, with_dtype: bool) -> tuple[Any, ...]:
    variety, dtype, sizes, ragged_rank = description[:4]
    # The parts of the others say more than their partly known shapes.
    shown = sizes if variety in (Variety.DENSE, Variety.SPARSE) else None
    return variety, dtype if with_dtype else dtype == "string", shown, ragged_rank


def _plain_values_agree(a: Any, b: Any, tolerance: _Tolerance | None) -> bool:
    if a is b or a == b:
        return True
    if not isinstance(a, (int, float, complex)) or not isinstance(b, (int, float, complex)):
        return False
    if a != a and b != b:
        return True
    is_finite = tolerance is not None and cmath.isfinite(b)
    return (
        is_finite
        and tolerance is not None
        and abs(a - b) <= tolerance.atol + tolerance.rtol * abs(b)
    )


def _arrays(value: Any, description: TensorSpec) -> dict[str, Any]:
    """Return the NumPy arrays that make up a tensor, by name."""
    numpy = require("numpy")
    if description.variety == Variety.SPARSE:
        sparse = as_sparse(value)
        indices = concrete_layout(sparse)[0]
        order = numpy.lexsort(indices.T[::-1]) if indices.size else numpy.arange(len(indices))
        return {"indices": indices[order], "values": _known(sparse.values)[order]}
    if description.variety == Variety.RAGGED:
        levels = enumerate(concrete_partitions(value))
        splits = {f"row splits {level}": splits for level, (splits, _) in levels}
        return {**splits, "values": _known(ragged_parts(value)[0])}
    if description.variety == Variety.TENSOR_ARRAY:
        elements = getattr(value, "_elements", None) or map(value.read, range(int(value.size())))
        return {
            f"element {index}{' (unwritten)' * (element is None)}": _known(
                0 if element is None else element
            )
            for index, element in enumerate(elements)
        }
    if numpy.ma.is_masked(value):
        return {"mask": value.mask, "values": value.filled(0)}
    return {"": _known(value)}


def _known(array: object) -> Any:
    if (value := constant_value(array)) is None:
        raise TypeError("Cannot compare a tensor whose value is not known yet.")
    return value


def _array_fault(a: Any, b: Any, tolerance: _Tolerance | None) -> str | None:
    numpy = require("numpy")
    if a.shape != b.shape:
        return f"the first has shape {a.shape}, but the second has {b.shape}"
    if as_dtype(a.dtype) == "string":
        a, b = a.astype(object), b.astype(object)
    agree = numpy.asarray((a == b) | ((a != a) & (b != b)))
    if tolerance is not None and as_dtype(a.dtype).size and as_dtype(b.dtype).size:
        if a.dtype.kind in "iu" and b.dtype.kind in "iu":  # Floats would round large ones.
            a, b = a.astype(object), b.astype(object)
            agree = numpy.asarray(abs(a - b) <= tolerance.atol + tolerance.rtol * abs(b), bool)
        else:
            agree = agree | numpy.isclose(a.astype(complex), b.astype(complex), *tolerance)
    if agree.all():
        return None
    at = tuple(map(int, numpy.unravel_index(agree.argmin(), agree.shape)))
    values = f"{format_key(a.item(*at))} and {format_key(b.item(*at))}"
    if not at:
        return f"the values differ: {values}"
    return f"{agree.size - agree.sum():,} of {agree.size:,} values differ, first at {at}: {values}"
