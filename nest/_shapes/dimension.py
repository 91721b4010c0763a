"""The size of one axis, which may be unknown."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, NoReturn, SupportsIndex, TypeAlias

from nest._base.classes import Opaque, class_names
from nest._base.exporting import exported
from nest._base.importing import require
from nest._base.wording import format_value

_Operator: TypeAlias = "Callable[[Dimension, DimensionLike], Dimension]"


def is_symbolic(value: object) -> bool:
    if str(type(value).__module__).startswith("jax."):
        return bool(require("jax.export").is_symbolic_dim(value))
    return "torch.SymInt" in class_names(type(value))


def as_size(value: Any) -> int | None:
    """Return `value` as a plain size, or None if it is unknown."""
    if type(value) is not int:
        if value is None:
            return None
        if isinstance(value, Dimension):
            return value._value
        if is_symbolic(value):  # Asking for its value would pin it in the trace.
            return None
        if "tensorflow.Dimension" in class_names(type(value)):
            return as_size(value.value)
        value = _as_int(value)
    if value < 0:
        raise ValueError(f"A dimension cannot be {value}; write None for an unknown size.")
    return value  # type: ignore[no-any-return]


def _as_int(value: Any) -> int:
    if not _is_number(value):
        raise TypeError(f"A dimension is an int or None, not {format_value(value)}.")
    if (isinstance(value, float) and not value.is_integer()) or int(value) != value:
        raise ValueError(f"A dimension is a whole number, not {value}.")
    return int(value)


def _is_number(value: Any) -> bool:
    if isinstance(value, (str, bytes)) or getattr(value, "shape", ()) != ():
        return False
    if getattr(getattr(value, "dtype", None), "kind", None) in tuple("mMSU"):  # Times and text.
        return False
    # `__int__` alone is not enough: TensorFlow's dtypes have it, and equal their code.
    return hasattr(value, "__index__") or (
        hasattr(value, "__int__") and hasattr(value, "__float__")
    )


def _arithmetic(operation: Callable[[int, int], int]) -> tuple[_Operator, _Operator]:
    """Return the methods for an operator, and for its reflection."""

    def calculate(a: DimensionLike, b: DimensionLike) -> Dimension:
        try:
            x, y = as_size(a), as_size(b)
        except TypeError:
            return NotImplemented  # type: ignore[no-any-return]
        if x is None or y is None:
            return Dimension(None)
        if (size := operation(x, y)) < 0:
            raise ValueError(f"A dimension cannot be negative, as {x} - {y} is.")
        return Dimension(size)

    def reflected(a: Dimension, b: DimensionLike) -> Dimension:
        return calculate(b, a)

    return calculate, reflected


def _comparison(
    operation: Callable[[int, int], bool],
) -> Callable[[Dimension, DimensionLike], bool | None]:
    def compare(a: Dimension, b: DimensionLike) -> bool | None:
        x, y = as_size(a), as_size(b)
        return None if x is None or y is None else operation(x, y)

    return compare


@exported
class Dimension(Opaque):
    """The size of one axis, which may be unknown.

    >>> nest.Dimension(3) + 4, nest.Dimension(None) * 2
    (Dimension(7), Dimension(None))

    Arithmetic with an unknown size gives an unknown one, and `<` gives None. `==` compares what
    is known, so two unknown sizes are equal; `is_compatible_with` asks whether they could be.

    Args:
        value: The size, or None if it is unknown. A framework's symbolic size is unknown too.

    Raises:
        TypeError: If `value` is not a number or None.
        ValueError: If `value` is negative or fractional.
    """

    __slots__ = ("_value",)

    def __init__(self, value: DimensionLike) -> None:
        self._value = as_size(value)

    @property
    def value(self) -> int | None:
        """The size, or None."""
        return self._value

    def is_compatible_with(self, other: DimensionLike) -> bool:
        """Tell whether the two could be the same size.

        Args:
            other: A `Dimension`, an int or None.

        Returns:
            True if they are equal, or either is unknown.

        Raises:
            TypeError: If `other` is not a size.
            ValueError: If `other` is negative.
        """
        size = as_size(other)
        return self._value is None or size is None or self._value == size

    def assert_is_compatible_with(self, other: DimensionLike) -> None:
        """Check that the two could be the same size.

        Args:
            other: A `Dimension`, an int or None.

        Raises:
            TypeError: If `other` is not a size.
            ValueError: If both sizes are known and they differ.
        """
        if not self.is_compatible_with(other):
            raise ValueError(f"A dimension cannot be both {self} and {Dimension(other)}.")

    def merge_with(self, other: DimensionLike) -> Dimension:
        """Combine what two dimensions know about one size.

        >>> nest.Dimension(None).merge_with(3)
        Dimension(3)

        Args:
            other: A `Dimension`, an int or None.

        Returns:
            Whichever is known, or an unknown dimension if neither is.

        Raises:
            TypeError: If `other` is not a size.
            ValueError: If both sizes are known and they differ.
        """
        self.assert_is_compatible_with(other)
        return Dimension(other) if self._value is None else self

    __add__, __radd__ = _arithmetic(operator.add)
    __sub__, __rsub__ = _arithmetic(operator.sub)
    __mul__, __rmul__ = _arithmetic(operator.mul)
    __floordiv__, __rfloordiv__ = _arithmetic(operator.floordiv)
    __mod__, __rmod__ = _arithmetic(operator.mod)
    __lt__ = _comparison(operator.lt)
    __le__ = _comparison(operator.le)
    __gt__ = _comparison(operator.gt)
    __ge__ = _comparison(operator.ge)

    def __truediv__(self, other: object) -> NoReturn:
        raise TypeError("A dimension is a whole number, so divide with // instead of /.")

    __rtruediv__ = __truediv__

    def __eq__(self, other: object) -> bool:
        try:
            return self._value == as_size(other)
        except Exception:  # Whatever is no size is unequal, however it says so.
            return False

    def __hash__(self) -> int:
        return hash(self._value)

    def __bool__(self) -> bool:
        return bool(self._value)

    def __index__(self) -> int:
        if self._value is None:
            raise TypeError("An unknown dimension is no int; its .value is None.")
        return self._value

    __int__ = __index__

    def __reduce__(self) -> tuple[type[Dimension], tuple[int | None]]:
        return Dimension, (self._value,)

    def __repr__(self) -> str:
        return f"Dimension({self._value})"

    def __str__(self) -> str:
        return "?" if self._value is None else str(self._value)


DimensionLike: TypeAlias = Dimension | SupportsIndex | None
