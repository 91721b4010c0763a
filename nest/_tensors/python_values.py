"""Python's numbers and text, and lists of them, seen as tensors."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from operator import iadd
from typing import Any, NamedTuple

from nest._base.classes import class_names
from nest._base.importing import require
from nest._base.wording import counted, format_key
from nest._dtypes.catalogue import NUMBERS
from nest._dtypes.dtype import STANDARD, DType, as_dtype
from nest._dtypes.fitting import (
    FLOAT,
    INTEGER,
    dtype_of_scalar,
    holds,
    holds_exactly,
    is_numeric,
    level_of,
    quick_bounds,
)
from nest._dtypes.promotion import promote
from nest._dtypes.spellings import PYTHON_TYPES
from nest._traversal import all_are, are_within

# NumPy's limit. It also ends the look into a list that holds itself.
MAX_RANK = 64
_SCALARS = frozenset(PYTHON_TYPES)
SCALAR_BASES = tuple(PYTHON_TYPES)
_REALS = frozenset([bool, int, float])
LISTS: frozenset[type] = frozenset([list])
_SCALARS_AND_LISTS = _SCALARS | LISTS
LISTS_AND_TUPLES: frozenset[type] = frozenset([list, tuple])


def is_tensor_list(value: object) -> bool:
    """Tell whether `value` is a list of only exact Python scalars, strings and such lists."""
    if type(value) is not list or not value:
        return type(value) is list
    if (cls := type(value[0])) not in _SCALARS_AND_LISTS:
        return False
    if cls is not list and all_are(value, cls, int if cls is float else float):
        return True
    types = innermost_types(value, LISTS)
    return types is not None and types <= _SCALARS


def innermost_types(value: Any, containers: frozenset[type]) -> set[type] | None:
    """Return the classes of what nested `containers` hold; None if they go too deep."""
    found: set[type] = set()
    items = value
    for _ in range(MAX_RANK):
        types = types_of(items)
        if types.isdisjoint(containers):
            return found | types
        if not types <= containers:
            found |= types - containers
            items = [item for item in items if type(item) in containers]
        items = chained(dict(zip(map(id, items), items, strict=True)).values())  # Each row once.
    return None


def scalar_types(value: Any) -> set[type] | None:
    """Return the classes in nested lists and tuples, if all are Python's or NumPy's scalars."""
    types = innermost_types(value, LISTS_AND_TUPLES)
    others = [cls for cls in types or () if not issubclass(cls, SCALAR_BASES)]
    return types if all(map(is_numpy_scalar, others)) else None


def is_numpy_scalar(cls: type) -> bool:
    return "numpy.generic" in class_names(cls)


def is_python_tensor(value: object) -> bool:
    if isinstance(value, SCALAR_BASES):
        return not hasattr(value, "dtype")  # numpy.float64 is a float.
    return is_tensor_list(value)


class PythonTensor(NamedTuple):
    sizes: tuple[int, ...]
    scalars: Sequence[Any]

    def checked_dtype(self, exactly: bool) -> DType:
        """Return NumPy's dtype for the scalars, which must hold them; float64 if there are none."""
        dtype = self.usual_dtype
        if dtype is not STANDARD["string"] and (misfits := self.misfits(dtype, exactly)):
            raise TypeError(f"{format_key(misfits[0])} does not fit {dtype}")
        return dtype

    @property
    def usual_dtype(self) -> DType:
        """NumPy's dtype for scalars of these classes, whatever their values."""
        one_of_each = dict(zip(map(type, self.scalars), self.scalars, strict=True)).values()
        dtypes = {dtype_of_scalar(scalar) or as_dtype(scalar) for scalar in one_of_each}
        if len(dtypes) > 1 and STANDARD["string"] in dtypes:
            raise TypeError("the list mixes strings and numbers")
        return promote(dtypes) if dtypes else STANDARD["float64"]

    def misfits(self, dtype: DType, exactly: bool = False) -> list[Any]:
        """Return the scalars that `dtype` cannot hold, or with `exactly` would lose digits of."""
        suspects = self.scalars
        types = types_of(suspects)
        if int not in types and all(PYTHON_TYPES.get(cls) == dtype.name for cls in types):
            return []
        level = FLOAT if float in types else INTEGER
        if types <= _REALS and is_numeric(dtype) and level_of(dtype) >= level:
            least, most, _ = bounds = quick_bounds(dtype, exactly)
            tiny = NUMBERS[dtype.name].tiny if exactly and float in types else 0
            if not tiny and are_within(suspects, *bounds):
                return []
            suspects = [x for x in suspects if not least <= x <= most or 0 < abs(x) < tiny]
        fits = holds_exactly if exactly else holds
        return [scalar for scalar in suspects if not fits(dtype, scalar)]

    def to_numpy(self, dtype: DType | None = None) -> Any:
        """Return an array of `dtype`, which holds the scalars, or of one that loses nothing."""
        dtype = dtype or self.checked_dtype(exactly=True)
        if dtype is STANDARD["string"]:
            return text_vector(self.scalars).reshape(self.sizes)
        return require("numpy").array(self.scalars, dtype=dtype.dtype).reshape(self.sizes)


def types_of(values: Sequence[Any]) -> set[type]:
    is_uniform = values and all_are(values, type(values[0]))
    return {type(values[0])} if is_uniform else set(map(type, values))


def same_or_none(values: Sequence[Any]) -> Any:
    """Return the value that all `values` equal, or None if they differ."""
    return values[0] if values.count(values[0]) == len(values) else None


class Levels(NamedTuple):
    """Nested lists, taken apart."""

    lengths: list[list[int]]  # for each axis, those of all rows
    items: list[Any]

    @property
    def sizes(self) -> tuple[int | None, ...]:
        """The size of each axis; None where the rows are uneven."""
        return tuple(map(same_or_none, self.lengths))

    @property
    def ragged_rank(self) -> int:
        """The last axis whose rows are uneven, or 0."""
        return max((axis for axis, size in enumerate(self.sizes) if size is None), default=0)

    def even_from(self, first_axis: int) -> tuple[int, ...]:
        """Return the sizes from `first_axis` on, where the rows must be even."""
        sizes: Any = self.sizes[first_axis:]
        if None in sizes:
            lengths = self.lengths[first_axis + sizes.index(None)]
            found = f"{min(lengths)} and {counted(max(lengths), 'item')}"
            raise TypeError(f"the list has uneven rows, of {found}; pad them or use a RaggedTensor")
        return tuple(sizes)


def read_levels(value: Any, containers: frozenset[type], rank: int = MAX_RANK) -> Levels:
    """Take apart nested `containers`, down to the first level without one, or to `rank` levels."""
    lengths: list[list[int]] = []
    level = [value]
    while len(lengths) < rank and not containers.isdisjoint(types := types_of(level)):
        if not types <= containers:
            raise TypeError("the list has uneven rows: it holds both lists and scalars")
        lengths.append(list(map(len, level)))
        level = level[0] if len(level) == 1 else chained(level)
    return Levels(lengths, level)


def read_python_tensor(value: Any, containers: frozenset[type] = LISTS) -> PythonTensor:
    """Take apart a scalar, or nested `containers` of scalars."""
    if type(value) not in containers:
        return PythonTensor((), [value])
    levels = read_levels(value, containers)
    return PythonTensor(levels.even_from(0), levels.items)


def chained(rows: Iterable[Any]) -> list[Any]:
    """Return the items of all `rows`. Extending a list is several times as fast as a chain."""
    return functools.reduce(iadd, rows, [])


def starts_as_tensor_list(first: Any) -> bool:
    """Tell from its first item alone whether `is_tensor_list` may be true of a list."""
    depth = 0
    while type(first) is list and first and depth < MAX_RANK:
        first, depth = first[0], depth + 1
    return type(first) in _SCALARS or (type(first) is list and not first)


def as_tensor_list(leaf: Any) -> Any:
    """Return nested lists and tuples of scalars as lists alone, and any other leaf as it is."""
    if type(leaf) is not list and type(leaf) is not tuple:
        return leaf
    types = innermost_types(leaf, LISTS_AND_TUPLES)
    return _listed(leaf) if types is not None and types <= PYTHON_TYPES.keys() else leaf


def _listed(value: Any) -> Any:
    return list(map(_listed, value)) if type(value) in LISTS_AND_TUPLES else value


def text_budget(count: int, needed: int) -> int:
    """Return the most bytes that `count` slots of one width may take for `needed` bytes of text."""
    return max(4 * needed, 32 * count, 1 << 24)  # An object takes 8 at least.


def plain_scalar(value: Any) -> Any:
    """NumPy would take the `str()` of a string enum's member, which is its name."""
    return str.__str__(value) if isinstance(value, str) else value


def text_vector(texts: Sequence[Any]) -> Any:
    """Return a vector of strings or bytes: of fixed width, unless that loses text or room."""
    numpy, types = require("numpy"), types_of(texts)
    if not types <= {str, bytes}:
        texts = list(map(plain_scalar, texts))
    kinds = {bytes if issubclass(cls, bytes) else str for cls in types} or {str}
    # A fixed width cannot mix str with bytes.
    if len(kinds) == 1 and _suits_fixed_width(texts, bytes in kinds):
        return numpy.array(texts, kinds.pop())
    return numpy.fromiter(texts, object, len(texts))


def _suits_fixed_width(texts: Sequence[Any], are_bytes: bool) -> bool:
    nul: Any = b"\0" if are_bytes else "\0"
    joined, count, unit = nul.join(texts), len(texts), 1 if are_bytes else 4
    total = len(joined) - (count - 1)
    if joined.count(nul) >= count and any(text.endswith(nul) for text in texts):
        return False  # NumPy would drop it.
    widest = text_budget(count, total * unit) // (max(count, 1) * unit)
    return total <= widest or max(map(len, texts)) <= widest
