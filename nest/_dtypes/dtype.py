"""The `DType` class."""

from __future__ import annotations

from typing import Any, TypeAlias

from nest._base.classes import Opaque
from nest._base.exporting import exported, exported_by
from nest._base.importing import require
from nest._dtypes.catalogue import CATALOGUE, OPAQUE, DTypeInfo
from nest._dtypes.spellings import name_of

# A DType, a name, or a Python, NumPy, PyTorch, JAX or TensorFlow dtype.
DTypeLike: TypeAlias = object


@exported
class DType(Opaque):
    """The type of a tensor's elements, independent of any framework.

    >>> nest.DType("float32") == "FLOAT32", nest.dtypes.uint8.max
    (True, 255)

    `==` accepts anything that `as_dtype` does, but the hash is that of the name. So call `as_dtype`
    before you look up a framework's dtype in a set or dict of these.

    Args:
        name: A name such as "float32", or a Python, NumPy, PyTorch, JAX or TensorFlow dtype.
        opaque: Whether to accept the name of a dtype that only a framework has, such as "qint8".

    Raises:
        TypeError: If `name` is not a dtype or the name of one.
    """

    __slots__ = ("_info", "_name")
    _info: DTypeInfo
    _name: str

    def __new__(cls, name: DTypeLike, opaque: bool = False) -> DType:
        return _named(name) if opaque and isinstance(name, str) else as_dtype(name)

    @property
    def name(self) -> str:
        """The name, such as "float32"."""
        return self._name

    @property
    def size(self) -> int | None:
        """The bytes that one element takes; None for string, variant and opaque dtypes."""
        return self._info.size

    @property
    def is_bool(self) -> bool:
        """Whether this is `bool`."""
        return self._info.category == "bool"

    @property
    def is_integer(self) -> bool:
        """Whether this is a signed or unsigned integer."""
        return self._info.category in ("int", "uint")

    @property
    def is_unsigned(self) -> bool:
        """Whether this is an unsigned integer."""
        return self._info.category == "uint"

    @property
    def is_floating(self) -> bool:
        """Whether this is a real floating-point number."""
        return self._info.category == "float"

    @property
    def is_complex(self) -> bool:
        """Whether this is a complex number."""
        return self._info.category == "complex"

    @property
    def min(self) -> float:
        """The lowest finite value of an integer or floating dtype."""
        return self._bound(self._info.min)

    @property
    def max(self) -> float:
        """The highest finite value of an integer or floating dtype."""
        return self._bound(self._info.max)

    def _bound(self, bound: float | None) -> float:
        if bound is None:
            raise TypeError(
                f"Only integer and floating dtypes have a range, and {self} is neither."
            )
        return bound

    @property
    def base_dtype(self) -> DType:
        """This dtype: nest has no reference dtypes."""
        return self

    @property
    def as_numpy_dtype(self) -> Any:
        """NumPy's scalar type for this dtype; `object_` for strings."""
        return self.dtype.type

    @property
    def dtype(self) -> Any:
        """The `numpy.dtype`. NumPy looks here, so a `DType` works where it takes a dtype."""
        numpy = require("numpy")
        if self._name.startswith(("bfloat", "float8")):
            return numpy.dtype(getattr(require("ml_dtypes"), self._name))
        try:
            return numpy.dtype(object if self._name == "string" else self._name)
        except TypeError:
            raise TypeError(f"NumPy has no dtype {self}.") from None

    def is_compatible_with(self, other: DTypeLike) -> bool:
        """Tell whether `other` is the same dtype.

        Args:
            other: Anything that `as_dtype` accepts.

        Returns:
            Whether both have the same name.

        Raises:
            TypeError: If `other` is not a dtype, where `==` would give False.
        """
        return self._name == as_dtype(other)._name

    def __eq__(self, other: object) -> bool:
        if isinstance(other, str) and other == self._name:
            return True
        try:
            return self is other or self.is_compatible_with(other)
        except Exception:  # Whatever is no dtype is unequal, however it says so.
            return False

    def __hash__(self) -> int:
        return hash(self._name)

    def __reduce__(self) -> tuple[type[DType], tuple[str, bool]]:
        return DType, (self._name, is_opaque(self))

    def __repr__(self) -> str:
        return f"DType({self._name!r}{', opaque=True' * is_opaque(self)})"

    def __str__(self) -> str:
        return self._name


def _make(name: str) -> DType:
    dtype = object.__new__(DType)
    dtype._name = name
    dtype._info = CATALOGUE.get(name, OPAQUE)
    return dtype


STANDARD = {name: _make(name) for name in CATALOGUE}


def _named(name: str) -> DType:
    return STANDARD.get(name) or _make(name)


def is_opaque(dtype: DType) -> bool:
    return dtype._name not in STANDARD


# By id(), since frameworks' dtypes compare equal to strings and to each other. An entry holds
# its spelling, so that the id stays taken.
_seen: dict[int, tuple[object, DType]] = {}
_SEEN_LIMIT = 512


@exported_by("nest.dtypes")
def as_dtype(type_value: DTypeLike) -> DType:
    """Convert any framework's dtype, or a name, to a `DType`.

    >>> nest.dtypes.as_dtype(float), nest.dtypes.as_dtype("Int8")
    (DType('float64'), DType('int8'))

    Args:
        type_value: A name in any letter case, or a Python, NumPy, PyTorch, JAX or TensorFlow dtype.

    Returns:
        The `DType`. It is opaque if only that framework has such a dtype.

    Raises:
        TypeError: If the value is not a dtype, or is an ambiguous name such as "float" or "i8".
    """
    if type(type_value) is DType:
        return type_value
    entry = _seen.get(id(type_value))
    if entry is None:
        if len(_seen) >= _SEEN_LIMIT:
            _seen.clear()
        entry = _seen[id(type_value)] = type_value, _named(name_of(type_value))
    return entry[1]
