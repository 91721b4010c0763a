"""Looking into the attributes of a container whose class nest knows nothing about."""

from __future__ import annotations

import operator
from collections import OrderedDict, defaultdict, deque
from collections.abc import Collection
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType, NoneType
from typing import Any

from nest._base.class_cache import cached_by_class
from nest._traversal.equality import INCOMPARABLE, same_value
from nest._traversal.kinds.attributes import Attributes, class_attribute

_SCALARS = (NoneType, bool, int, float, complex, str, bytes)
_CONTAINERS = (dict, list, tuple, deque)
_MUTABLE = (list, set, deque, dict, OrderedDict, defaultdict)
_attributes_of = cached_by_class(Attributes)


def is_atom(value: object) -> bool:
    """Tell whether `value` has no parts that could be a container's children."""
    return type(value) in _SCALARS or issubclass(type(value), (type, ModuleType, FunctionType))


def parts(value: Any) -> list[Any]:
    """Return the items and attributes of `value`, without running its class's code."""
    cls = type(value)
    if cls is list or cls is tuple:
        return list(value)
    if cls is dict:
        return [*value, *value.values()]
    if is_atom(value):
        return []
    if cls in (MethodType, BuiltinFunctionType):
        return [value.__name__, value.__self__]
    found = list(_attributes_of(cls).read(value).values())
    if issubclass(cls, dict):
        found += [*dict.keys(value), *dict.values(value)]
    for base in (list, tuple, deque):
        if issubclass(cls, base):
            found += base.__iter__(value)
    return found


def holds(value: Any, children: Collection[Any], container: object) -> bool:
    """Tell whether `value`, an attribute of `container`, is a second store of its `children`.

    One child is proof enough, unless it is an atom such as 1 or None, which may be anywhere. An
    object of another sort than a container, such as the model that owns them, is no store.
    """
    cls = type(container)
    module = getattr(cls, "__module__", "")
    if not children or not issubclass(type(value), (*_CONTAINERS, cls)):
        return False
    unseen = set(map(id, children))
    seen, pending = {id(container), id(value)}, [value]
    while pending:
        for part in parts(pending.pop()):
            if id(part) in unseen:
                unseen.remove(id(part))
                if not unseen or not is_atom(part):
                    return True
            elif id(part) not in seen and (
                issubclass(type(part), _CONTAINERS)
                or getattr(type(part), "__module__", None) == module
            ):
                seen.add(id(part))
                pending.append(part)
    return False


class Comparison:
    """Compares the attributes of two objects part by part, since few classes define `==`."""

    def __init__(self, one: object, other: object, *, if_opaque: bool = False) -> None:
        """`if_opaque` is the answer for two values that show no parts, such as locks."""
        self._if_opaque = if_opaque
        # By their ids, the pairs that are known to be alike. Holding them keeps the ids theirs.
        self._known = {(id(one), id(other)): (one, other)}

    def alike(self, a: Any, b: Any) -> bool:
        assumed: dict[tuple[int, int], Any] = {}
        pending = [(a, b)]
        while pending:
            a, b = pair = pending.pop()
            if a is b or (ids := (id(a), id(b))) in assumed or ids in self._known:
                continue
            if type(a) is not type(b):
                return False
            assumed[ids] = pair
            ours, theirs = parts(a), parts(b)
            if len(ours) != len(theirs) or not _equal_wholes(a, b, bool(ours), self._if_opaque):
                return False
            if not all(map(operator.is_, ours, theirs)):
                pending += zip(ours, theirs, strict=True)
        self._known.update(assumed)
        return True


def alike(a: Any, b: Any) -> bool:
    return a is b or Comparison(None, None).alike(a, b)


def _equal_wholes(a: Any, b: Any, has_parts: bool, if_opaque: bool) -> bool:
    if type(a) in _CONTAINERS:
        return True
    if isinstance(a, FunctionType):  # A constructor may make a closure for each instance.
        return a.__code__ is b.__code__
    if has_parts and not (hasattr(type(a), "__array__") or issubclass(type(a), (*_SCALARS, set))):
        return True
    if class_attribute(type(a), "__eq__") is object.__eq__ and not is_atom(a):
        return if_opaque
    try:
        return same_value(a, b)
    except INCOMPARABLE:
        return False


def detached(value: Any, levels: int = 4) -> Any:
    """Return `value`, with copies of the built-in containers that a write might change."""
    if type(value) not in _MUTABLE or not levels:
        return value
    copy = value.copy()
    if isinstance(copy, (dict, list)):
        for key, item in value.items() if isinstance(copy, dict) else enumerate(value):
            if type(item) in _MUTABLE:
                copy[key] = detached(item, levels - 1)
    return copy
