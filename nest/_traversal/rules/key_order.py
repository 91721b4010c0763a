"""The order in which a mapping's keys are visited."""

from __future__ import annotations

import enum
import operator
from collections.abc import Sequence
from typing import Any

from nest._base.classes import cached_by_class, class_names, derives
from nest._base.importing import require
from nest._traversal.engines.dynamo import constant
from nest._traversal.rules.equality import INCOMPARABLE

_NONE, _NUMBER, _NAN, _STR, _BYTES, _TUPLE, _FROZENSET, _ENUM, _OTHER = range(9)
_STANDARD = (type(None), bool, int, float, complex, str, bytes, tuple, frozenset)
_NUMPY_SCALARS = {"numpy.number", "numpy.bool", "numpy.bool_", "numpy.character"}
_DTYPES_AND_DEVICES = {"numpy.dtype", "torch.dtype", "torch.device"}
_DTYPES_AND_DEVICES |= {f"{name}.DType" for name in ("nest", "tensorflow", "array_api_strict")}
UNORDERABLE = (*INCOMPARABLE, ArithmeticError)  # A Decimal signals the latter beside NaN.
# How keys that are all of one class are ordered. key_sort.h has these numbers.
BY_LESS, BY_VALUE, AS_INSERTED, BY_NAME = range(4)


def in_visiting_order(items: dict[Any, Any]) -> tuple[tuple[Any, ...], list[Any]]:
    """Return the keys of a dict that nothing else can change, and its values, in visiting order."""
    for key in items:
        if type(key) is not str:
            return _in_visiting_order_by_position(items)
    keys = sorted(items)
    values = []
    for key in keys:  # A comprehension needs a cell, and CPython leaks `items` if that fails.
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
    each group, so that insertion order only ever decides among the rest. Classes, functions,
    dtypes and devices count as their names.
    """
    positions = list(range(len(keys)))
    if _are_of_one_class(keys) and (ordered := _in_order_of_class(keys, positions)):
        return ordered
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


def _are_of_one_class(keys: Sequence[Any]) -> bool:
    """Tuples must also be of one length, and have one class at each position."""
    if len(set(map(type, keys))) != 1:
        return False
    if not issubclass(type(keys[0]), tuple):
        return True
    parts = [tuple.__getitem__(key, slice(None)) for key in keys]
    return len(set(map(len, parts))) == 1 and all(map(_are_of_one_class, zip(*parts, strict=True)))


@constant
@cached_by_class
def ordering_of(cls: Any) -> int:
    """Tell how the keys of one class are ordered."""
    if _is_tensor_class(cls):
        return AS_INSERTED
    if _prints_its_name(cls):
        return BY_NAME
    is_unordered = all(getattr(cls, name) is vars(object)[name] for name in ("__lt__", "__gt__"))
    if not is_unordered or _is_number_class(cls):
        return BY_LESS
    if issubclass(cls, enum.Enum):
        return BY_VALUE
    return BY_NAME if any("__call__" in vars(base) for base in cls.__mro__) else AS_INSERTED


@constant
@cached_by_class
def _prints_its_name(cls: type) -> bool:
    return not _DTYPES_AND_DEVICES.isdisjoint(class_names(cls))


def _is_tensor_class(cls: type) -> bool:
    """Tensors hash by identity, and their values, which may change, must not decide."""
    return hasattr(cls, "__dlpack__") and "numpy.generic" not in class_names(cls)


@constant
@cached_by_class
def _is_number_class(cls: type) -> bool:
    return derives(cls, require("numbers").Number)


def _in_order_of_class(keys: Sequence[Any], positions: list[int]) -> list[int] | None:
    if (ordering := ordering_of(type(keys[0]))) == BY_NAME:
        return None
    if ordering == BY_VALUE:
        keys = [key._value_ for key in keys]
        if set(map(type, keys)) not in ({int}, {str}):
            return None
    return positions if ordering == AS_INSERTED else _sorted_if_total(keys, positions)


def _in_total_order(keys: Sequence[Any], positions: list[int]) -> list[int] | None:
    """Neither a tensor's `<` counts, nor a dtype's, which takes a class for another dtype."""
    classes = {type(keys[at]) for at in positions}
    is_unordered = any(_is_tensor_class(cls) or _prints_its_name(cls) for cls in classes)
    return None if is_unordered else _sorted_if_total(keys, positions)


def _sorted_if_total(keys: Sequence[Any], positions: list[int]) -> list[int] | None:
    def is_chain(order: list[int]) -> bool:
        chain = [keys[at] for at in order]
        return all(map(operator.lt, chain, chain[1:]))

    try:
        if is_chain(positions):
            return positions
        ordered = sorted(positions, key=keys.__getitem__)
        # `sorted` accepts a partial order too, and then its answer depends on the input's.
        return ordered if is_chain(ordered) else None
    except UNORDERABLE:
        return None


def _rank(key: Any, custom: list[object]) -> tuple[Any, ...]:
    """Return a stand-in that compares with any other; add to `custom` what may redefine `<`."""
    if type(key) not in _STANDARD:
        if _prints_its_name(type(key)):  # It follows its name, unless it is that very key.
            return (_STR, str(key)) if hash(key) == hash(str(key)) else (_STR, str(key), "")
        if class_names(type(key)) & _NUMPY_SCALARS:
            key = key.item()  # Its own `<` would broadcast over a tuple.
        else:
            custom.append(key)
        if callable(key) and isinstance(getattr(key, "__name__", None), str):
            # The short name comes first, since JAX's class `float32` equals NumPy's dtype.
            names = ("__name__", "__module__", "__qualname__", "__args__")
            return (_STR, *[str(getattr(key, name, "")) for name in names])
    if key is None:
        return (_NONE,)
    if isinstance(key, str):
        return (_STR, str.__str__(key))
    if isinstance(key, bytes):
        return (_BYTES, bytes.__getitem__(key, slice(None)))
    if isinstance(key, int):  # An enum may have a member named `real`.
        return (_NUMBER, int.__index__(key), 0)
    if _is_number_class(type(key)) and hasattr(key, "imag"):
        return (_NUMBER, key.real, key.imag) if key == key else (_NAN,)
    if isinstance(key, tuple):
        return (_TUPLE, [_rank(part, custom) for part in key])
    if isinstance(key, frozenset):
        return (_FROZENSET, len(key), sorted(_rank(part, custom) for part in key))
    if isinstance(key, enum.Enum):
        class_rank = type(key).__module__, type(key).__qualname__, id(type(key))
        return (_ENUM, class_rank, _rank(key.value, []), str(key.name))
    return (_OTHER,)
