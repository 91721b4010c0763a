"""Comparing two structures: whether one value could fit both, and a hash that suits `==`."""

from __future__ import annotations

import enum
import numbers
from collections.abc import Iterable
from typing import Any, TypeAlias

from nest._structures.axes import axes_of
from nest._structures.fitting import OBJECT_DTYPES
from nest._structures.schema import Schema
from nest._tensors.spec import TensorSpec, Variety
from nest._traversal import Step, fold

# A size, or a name with the number of the structure that has it: each has its own names.
_Term: TypeAlias = int | tuple[int, str]


def are_compatible(pairs: Iterable[tuple[TensorSpec, TensorSpec]]) -> bool:
    """Tell whether one value could fit both specs of every pair, with one size for each name."""
    equals: dict[_Term, _Term] = {}

    def resolved(side: int, axis: int | str) -> _Term:
        term: _Term = (side, axis) if isinstance(axis, str) else axis
        while term in equals:
            term = equals[term]
        return term

    for a, b in pairs:
        if _without_axes(a) != _without_axes(b):
            return False
        own, other = axes_of(a), axes_of(b)
        if own is None or other is None:
            continue
        if len(own) != len(other):
            return False
        for one, two in zip(own, other, strict=True):
            if one is None or two is None or (x := resolved(0, one)) == (y := resolved(1, two)):
                continue
            if isinstance(x, int) and isinstance(y, int):
                return False
            name, meaning = (y, x) if isinstance(x, int) else (x, y)
            equals[name] = meaning
    return True


def _without_axes(spec: TensorSpec) -> tuple[Any, ...]:
    takes_objects = spec.variety == Variety.DENSE and spec.dtype in OBJECT_DTYPES
    dtype = None if takes_objects else spec.dtype
    # As in TensorFlow, infer_shape says how a tensor array is written, not what it holds.
    return spec.variety, dtype, spec.ragged_rank, spec.row_splits_dtype, spec.dynamic_size


def hash_schema(schema: Schema) -> int:
    """Unlike a plan's hash, this ignores the order of keys, and which class has a family's name."""
    return fold(schema.plan.steps(), list(map(hash, schema.specs)), _hash_container)


def _hash_container(step: Step, children: list[int]) -> int:
    family = step.kind.family
    # Mappings of two classes may be equal, whatever their contexts.
    static = {} if family == "mapping" else step.kind.static(step.context) or {}
    entries = frozenset(zip(map(_hash_key, step.keys), children, strict=True))
    return hash((family or step.type.__name__, entries, sum(map(_hash_static, static.values()))))


def _hash_key(key: object) -> int:
    try:
        return hash(key)
    except TypeError:  # A registered class's keys need not hash.
        return 0


def _hash_static(value: object) -> int:
    """Other values have no hash, or like PyTorch's tensors one that their `==` ignores."""
    if isinstance(value, (tuple, list)):
        return hash(tuple(map(_hash_static, value)))
    is_simple = isinstance(value, (str, bytes, numbers.Number, enum.Enum, type))
    return _hash_key(value) if is_simple else 0
