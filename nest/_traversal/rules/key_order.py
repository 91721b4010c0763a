"""The order in which a mapping's keys are visited."""

from __future__ import annotations

import enum
import itertools
import operator
from collections.abc import Sequence
from numbers import Number
from typing import Any

from nest._base.classes import cached_by_class, class_names
from nest._traversal.rules.equality import INCOMPARABLE

_NONE, _NUMBER, _NAN, _STR, _BYTES, _TUPLE, _FROZENSET, _ENUM, _OTHER = range(9)
_STANDARD = (type(None), bool, int, float, complex, str, bytes, tuple, frozenset)
_NUMPY_SCALARS = {"numpy.number", "numpy.bool", "numpy.bool_", "numpy.character"}


def in_visiting_order(items: dict[Any, Any]) -> tuple[tuple[Any, ...], list[Any]]:
    """Return the keys of a dict that nothing else can change, and its values, in visiting order."""
    for key in items:
        if type(key) is not str:
            return _in_visiting_order_by_position(items)
    keys = list(items)
    keys.sort()
    values = []
    for key in keys:
        values.append(items[key])
    return tuple(keys), values


def _in_visiting_order_by_position(items: dict[Any, Any]) -> tuple[tuple[Any, ...], list[Any]]:
    """Looking such keys up would run their classes' code."""
    keys, values = list(items), list(items.values())
    positions = visiting_order(keys)
    return tuple([keys[at] for at in positions]), [values[at] for at in positions]


def visiting_order(keys: Sequence[Any]) -> list[int]:
    """Return the positions of `keys` in the order of their visit.

    That is `sorted`'s order if the keys have a total one. Otherwise keys are grouped by sort
    (None, numbers, str, bytes, tuples, frozensets, enum members, the rest) and ordered within
    each group, so that insertion order only ever decides among the rest.
    """
    positions = list(range(len(keys)))
    if (stand_ins := _plain_stand_ins(keys)) is not None:
        return sorted(positions, key=stand_ins.__getitem__)
    custom: list[object] = []
    ranks = [_rank(key, custom) for key in keys]
    # Ranks agree with `<` wherever it is total, unless a class brings a `<` of its own.
    if custom and (ordered := _in_total_order(keys, positions)):
        return ordered
    positions.sort(key=ranks.__getitem__)
    rest = [position for position in positions if ranks[position] == (_OTHER,)]
    if len(rest) == len(positions):
        return positions
    return positions[: len(positions) - len(rest)] + (_in_total_order(keys, rest) or rest)


def _plain_stand_ins(keys: Sequence[Any]) -> Sequence[Any] | None:
    """Return what `sorted` puts in visiting order, if the keys are of one common class."""
    classes = set(map(type, keys))
    if len(classes) != 1:
        return None
    [cls] = classes
    if cls is str or cls is int:
        return keys
    if hasattr(cls, "__index__") and "numpy.integer" in class_names(cls):
        return list(map(operator.index, keys))
    if _is_unordered_enum(cls):
        values = [key._value_ for key in keys]
        return values if set(map(type, values)) in ({int}, {str}) else None
    return None


@cached_by_class
def _is_unordered_enum(cls: Any) -> bool:
    is_unordered = all(getattr(cls, name) is vars(object)[name] for name in ("__lt__", "__gt__"))
    return issubclass(cls, enum.Enum) and is_unordered and not issubclass(cls, Number)


def _in_total_order(keys: Sequence[Any], positions: list[int]) -> list[int] | None:
    # Tensors hash by identity, and their values, which may change, must not decide.
    if any(hasattr(type(keys[at]), "__dlpack__") for at in positions):
        return None
    try:
        ordered = sorted(positions, key=keys.__getitem__)
        # `sorted` accepts a partial order too, and then its answer depends on the input's.
        is_chain = all(keys[a] < keys[b] for a, b in itertools.pairwise(ordered))
    except (*INCOMPARABLE, ArithmeticError):  # A Decimal signals the latter beside NaN.
        return None
    return ordered if is_chain else None


def _rank(key: Any, custom: list[object]) -> tuple[Any, ...]:
    """Return a stand-in that compares with any other; add to `custom` what may redefine `<`."""
    if type(key) not in _STANDARD:
        if class_names(type(key)) & _NUMPY_SCALARS:
            key = key.item()  # Its own `<` would broadcast over a tuple.
        else:
            custom.append(key)
    if key is None:
        return (_NONE,)
    if isinstance(key, str):
        return (_STR, str.__str__(key))
    if isinstance(key, bytes):
        return (_BYTES, bytes.__getitem__(key, slice(None)))
    if isinstance(key, int):  # An enum may have a member named `real`.
        return (_NUMBER, int.__index__(key), 0)
    if isinstance(key, Number) and hasattr(key, "imag"):
        return (_NUMBER, key.real, key.imag) if key == key else (_NAN,)  # type: ignore[attr-defined]
    if isinstance(key, tuple):
        return (_TUPLE, [_rank(part, custom) for part in key])
    if isinstance(key, frozenset):
        return (_FROZENSET, len(key), sorted(_rank(part, custom) for part in key))
    if isinstance(key, enum.Enum):
        cls = type(key)
        return (
            _ENUM,
            cls.__module__,
            cls.__qualname__,
            id(cls),
            _rank(key.value, []),
            str(key.name),
        )
    return (_OTHER,)
