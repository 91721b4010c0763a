"""Python scalars, and lists of them, seen as tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from nest._base.extras import require
from nest._base.wording import counted, format_key
from nest._dtypes.dtype import STANDARD, DType, as_dtype
from nest._dtypes.promotion import dtype_of_scalar, holds, promote
from nest._dtypes.spellings import PYTHON_TYPES

# NumPy's limit. It also ends the look into a list that holds itself.
_MAX_RANK = 64
_SCALARS = frozenset(PYTHON_TYPES)


def is_tensor_list(value: object) -> bool:
    """Tell whether `value` is a list of only exact Python scalars, strings and such lists."""
    if type(value) is not list:
        return False
    level: list[Any] = [value]
    for _ in range(_MAX_RANK):
        below: dict[int, list[Any]] = {}
        for row in level:
            if row and type(row[0]) is not list and type(row[0]) not in _SCALARS:
                return False
            types = set(map(type, row)) - _SCALARS
            if types - {list}:
                return False
            if types:
                below.update((id(item), item) for item in row if type(item) is list)
        if not below:
            return True
        level = list(below.values())
    return False


def is_python_tensor(value: object) -> bool:
    if isinstance(value, tuple(PYTHON_TYPES)):
        return not hasattr(value, "dtype")  # numpy.float64 is a float.
    return is_tensor_list(value)


def plain_scalar(value: Any) -> Any:
    """NumPy would take the `str()` of a string enum's member, which is its name."""
    return str.__str__(value) if isinstance(value, str) else value


class PythonTensor(NamedTuple):
    sizes: tuple[int, ...]
    scalars: Sequence[Any]

    @property
    def dtype(self) -> DType:
        """NumPy's dtype for the scalars; float64 if there are none."""
        one_of_each = dict(zip(map(type, self.scalars), self.scalars, strict=True)).values()
        dtypes = {dtype_of_scalar(scalar) or as_dtype(scalar) for scalar in one_of_each}
        if len(dtypes) > 1 and STANDARD["string"] in dtypes:
            raise TypeError("the list mixes strings and numbers")
        dtype = promote(dtypes) if dtypes else STANDARD["float64"]
        if STANDARD["int64"] in dtypes and (misfits := self.misfits(dtype)):
            raise TypeError(f"{format_key(misfits[0])} does not fit {dtype}")
        return dtype

    def misfits(self, dtype: DType) -> list[Any]:
        """Return the scalars that `dtype` cannot hold."""
        types = set(map(type, self.scalars))
        if types == {int} and holds(dtype, min(self.scalars)) and holds(dtype, max(self.scalars)):
            return []
        return [scalar for scalar in self.scalars if not holds(dtype, scalar)]

    def to_numpy(self, dtype: DType | None = None) -> Any:
        numpy = require("numpy")
        dtype = dtype or self.dtype
        own, scalars = dtype.dtype, self.scalars
        if dtype == "string":
            scalars = list(map(plain_scalar, scalars))
            if self._fits_fixed_width():
                own = bytes if scalars and isinstance(scalars[0], bytes) else str
        return numpy.array(scalars, dtype=own).reshape(self.sizes)

    def _fits_fixed_width(self) -> bool:
        """NumPy's fixed-width strings lose trailing NULs, and cannot mix str with bytes."""
        is_mixed = len({isinstance(text, bytes) for text in self.scalars}) > 1
        return not is_mixed and not any(text[-1:] in ("\0", b"\0") for text in self.scalars)


def read_python_tensor(value: Any) -> PythonTensor:
    """Take apart a value of which `is_python_tensor` is true."""
    sizes: list[int] = []
    level = [value]
    while list in (types := set(map(type, level))):
        if len(types) > 1:
            raise TypeError("the list has uneven rows: it holds both lists and scalars")
        lengths = sorted(set(map(len, level)))
        if len(lengths) > 1:
            found = f"{lengths[0]} and {counted(lengths[-1], 'item')}"
            raise TypeError(f"the list has uneven rows, of {found}; pad them or use a RaggedTensor")
        sizes.append(lengths[0])
        level = level[0] if len(level) == 1 else [item for row in level for item in row]
    return PythonTensor(tuple(sizes), level)
