"""The dtype in which others meet, by NumPy's rules."""

from __future__ import annotations

import functools
from collections.abc import Collection
from typing import Any

from nest._base.exporting import exported_by
from nest._dtypes.catalogue import NUMBERS
from nest._dtypes.dtype import STANDARD, DType, as_dtype
from nest._dtypes.fitting import COMPLEX, FLOAT, INTEGER, includes, is_numeric, level_of
from nest._traversal import walker_of

_CANDIDATES = {
    INTEGER: [dtype for dtype in STANDARD.values() if dtype.is_integer],
    FLOAT: [STANDARD["float16"], STANDARD["float32"]],
    COMPLEX: [STANDARD["complex64"]],
}


@exported_by("nest.dtypes")
def result_type(*nests: object) -> DType:
    """Find the dtype to which NumPy 2 would promote all the leaves.

    >>> nest.dtypes.result_type({"w": "float16", "n": ["int16", 1.5]})
    DType('float32')

    Args:
        *nests: Nests of arrays, dtypes, dtype names and Python numbers. A Python number is weakly
            typed, so it adapts to the other leaves. None is skipped.

    Returns:
        The promoted `DType`; float64 if there are no leaves.

    Raises:
        TypeError: If a leaf has no dtype, or the dtypes cannot be promoted together.
    """
    found: dict[int, Any] = {}  # By identity, since many leaves share a few dtype objects.
    adaptable: set[DType] = set()
    for each in nests:
        for leaf in walker_of(None).flatten(each, None):
            if type(leaf) in (bool, int, float, complex):
                adaptable.add(as_dtype(type(leaf)))
            elif leaf is not None:
                dtype = leaf if isinstance(leaf, (type, DType)) else getattr(leaf, "dtype", leaf)
                found[id(dtype)] = dtype
    fixed = set(map(as_dtype, found.values()))
    if not fixed or not adaptable:
        return promote(fixed | adaptable or {STANDARD["float64"]})
    result, number = promote(fixed), promote(adaptable)
    if is_numeric(result) and level_of(number) <= level_of(result):
        return result
    return promote({result, STANDARD["complex64"] if result.is_floating else number})


def promote(dtypes: Collection[DType]) -> DType:
    """Return the smallest dtype that holds every value of `dtypes`, or else the nearest."""
    distinct = frozenset(dtypes)
    return next(iter(distinct)) if len(distinct) == 1 else _promote_mixed(distinct)


@functools.lru_cache(256)
def _promote_mixed(dtypes: frozenset[DType]) -> DType:
    if not all(map(is_numeric, dtypes)):
        raise TypeError(f"No dtype holds {' and '.join(sorted(set(map(str, dtypes))))} together.")
    level = max(map(level_of, dtypes))
    candidates = sorted([*dtypes, *_CANDIDATES[level]], key=lambda c: NUMBERS[c.name].size or 0)
    widest = STANDARD["complex128" if level == COMPLEX else "float64"]
    return next((c for c in candidates if all(includes(c, d) for d in dtypes)), widest)
