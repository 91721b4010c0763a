"""Comparing two structures: whether one value could fit both, `==`, and a hash that suits it."""

from __future__ import annotations

import enum
import numbers
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

from nest._base.errors import Path, StructureError
from nest._structures.fitting import fits_anything
from nest._structures.pairing import SpareKeys, expand, variety_at
from nest._structures.schema import Place, Schema
from nest._structures.specs import axes_of
from nest._tensors.describing import NONE
from nest._tensors.spec import TensorSpec, Variety
from nest._traversal import SAME_TYPES, Plan, Step, fold, walker_of
from nest._traversal.operations import Pair, find_differences

# A size, or a name with the number of the structure that has it: each has its own names.
_Term: TypeAlias = int | tuple[int, str]
_MATCHING = SpareKeys(is_mutual=True)


def are_compatible(a: Schema, b: Schema) -> bool:
    """Tell whether one value could fit both, with one size for each name."""
    unifier = _Unifier()
    if not a.has_insides and not b.has_insides and (others := _paired(a, b)) is not None:
        return all(map(unifier.agree, a.specs, others))
    table, fault = walker_of(None).table, unifier.fault
    return not find_differences(table, a.places, b.places, None, _MATCHING, fault, _expand_either)


def _paired(a: Schema, b: Schema) -> Sequence[TensorSpec] | None:
    """Return the specs of `b` in the order of those of `a`; None if the containers differ."""
    if a.plan is b.plan:
        return b.specs
    try:
        places = walker_of(None).follow(a.plan, b.places, None, SAME_TYPES, frozenset())
    except StructureError:
        return None
    return [place.spec for place in places]


def _expand_either(path: Path, x: Any, y: Any) -> Iterable[Pair] | None:
    if variety_at(x) is variety_at(y) is Variety.OPTIONAL and x.spec.inside.lone_spec == NONE:
        return []  # `expand` sees that only if `y` is the one that holds None.
    if (pairs := expand(path, x, y)) is not None or (pairs := expand(path, y, x)) is None:
        return pairs
    return ((place, first, second) for place, second, first in pairs)


class _Unifier:
    """Remembers which names and sizes the pairs so far have made equal."""

    def __init__(self) -> None:
        self._equals: dict[_Term, _Term] = {}

    def fault(self, path: Path, x: object, y: object) -> str | None:
        agree = isinstance(x, Place) and isinstance(y, Place) and self.agree(x.spec, y.spec)
        return None if agree else "they differ"

    def agree(self, a: TensorSpec, b: TensorSpec) -> bool:
        if fits_anything(a) or fits_anything(b):
            return True
        if _without_axes(a) != _without_axes(b):
            return False
        own, other = axes_of(a), axes_of(b)
        if own is None or other is None:
            return True
        return len(own) == len(other) and all(map(self._unify, own, other))

    def _unify(self, one: int | str | None, two: int | str | None) -> bool:
        if one is None or two is None or (x := self._root(0, one)) == (y := self._root(1, two)):
            return True
        name, meaning = (y, x) if isinstance(x, int) else (x, y)
        if not isinstance(name, int):
            self._equals[name] = meaning
        return not isinstance(name, int)

    def _root(self, side: int, axis: int | str) -> _Term:
        term: _Term = (side, axis) if isinstance(axis, str) else axis
        chain = []
        while term in self._equals:
            chain.append(term)
            term = self._equals[term]
        self._equals.update(dict.fromkeys(chain, term))  # So that no chain is followed twice.
        return term


def _without_axes(spec: TensorSpec) -> tuple[Any, ...]:
    # An array of objects that are all text fits both of these.
    takes_objects = spec.variety == Variety.DENSE and spec.dtype.name in ("string", "variant")
    dtype = None if takes_objects else spec.dtype
    # As in TensorFlow, infer_shape says how a tensor array is written, not what it holds.
    return spec.variety, dtype, spec.ragged_rank, spec.row_splits_dtype, spec.dynamic_size


def are_equal(a: Schema, b: Schema) -> bool:
    """Unlike plans' equality, this ignores the order of keys."""
    if a.plan is b.plan and not a.has_insides:
        return a.specs == b.specs
    pending = [(a, b)]
    for a, b in pending:
        if (others := _paired(a, b)) is None:
            return False
        for own, other in zip(a.specs, others, strict=True):
            if own != other:
                if _without_inside(own) != _without_inside(other):
                    return False
                pending.append((own.inside, other.inside))
    return True


def _without_inside(spec: TensorSpec) -> tuple[Any, ...]:
    return spec[:-1]


def hash_schema(schema: Schema) -> int:
    """Unlike a plan's hash, this ignores the order of keys, and which class has a family's name."""
    if schema.lone_spec and not schema.has_insides:
        return hash(schema.specs)
    return schema.fold("Cannot hash", _hash_leaf, _hash_nest)


def _hash_leaf(spec: TensorSpec, *inside: int) -> int:
    return hash((_without_inside(spec), inside))


def _hash_nest(plan: Plan, leaves: list[int]) -> int:
    return fold(plan.steps(), leaves, _hash_container)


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
