"""Looking into the attributes of a container whose class nest knows nothing about."""

from __future__ import annotations

import itertools
from collections import OrderedDict, defaultdict, deque
from collections.abc import Collection, Iterator
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType, NoneType
from typing import Any

from nest._base.class_cache import cached_by_class
from nest._traversal.equality import INCOMPARABLE, same_value
from nest._traversal.kinds.attributes import Attributes, class_attribute

_SCALARS = (NoneType, bool, int, float, complex, str, bytes)
_MUTABLE = (list, set, deque, dict, OrderedDict, defaultdict)
_attributes_of = cached_by_class(Attributes)


def is_atom(value: object) -> bool:
    """Tell whether `value` has no parts that could be a container's children."""
    return type(value) in _SCALARS or issubclass(type(value), (type, ModuleType, FunctionType))


def parts(value: Any) -> Iterator[Any]:
    """Yield the items and attributes of `value`, without running its class's code."""
    cls = type(value)
    if is_atom(value):
        return
    if cls in (MethodType, BuiltinFunctionType):
        yield from (value.__name__, value.__self__)
        return
    if issubclass(cls, dict):
        yield from itertools.chain.from_iterable(dict.items(value))
    for base in (list, tuple, deque):
        if issubclass(cls, base):
            yield from base.__iter__(value)
    yield from _attributes_of(cls).read(value).values()


def holds(value: Any, children: Collection[Any], container: object) -> bool:
    """Tell whether `value` stores `children` too, other than by way of their `container`.

    One child is proof enough, unless it is an atom such as 1 or None, which may be anywhere.
    """
    if not children or is_atom(value):
        return False
    unseen = set(map(id, children))
    seen, pending = {id(container), id(value)}, deque([value])
    budget = 100 + 30 * len(children)  # An attribute may lead to the rest of the program.
    while pending:
        for part in parts(pending.popleft()):
            if (budget := budget - 1) < 0:
                return False
            if id(part) in unseen:
                unseen.remove(id(part))
                if not unseen or not is_atom(part):
                    return True
            elif id(part) not in seen:
                seen.add(id(part))
                pending.append(part)
    return False


def alike(a: Any, b: Any, owners: tuple[object, object], *, if_opaque: bool = False) -> bool:
    """Compare the attributes of two `owners` part by part, since few classes define `==`.

    `if_opaque` is the answer for two objects that show no parts, such as locks.
    """
    seen, pending = {(id(owners[0]), id(owners[1]))}, [(a, b)]
    while pending:
        a, b = pending.pop()
        if a is b or (id(a), id(b)) in seen:
            continue
        seen.add((id(a), id(b)))
        if type(a) is not type(b):
            return False
        ours, theirs = list(parts(a)), list(parts(b))
        if len(ours) != len(theirs) or not _equal_wholes(a, b, bool(ours), if_opaque):
            return False
        pending += zip(ours, theirs, strict=True)
    return True


def _equal_wholes(a: Any, b: Any, has_parts: bool, if_opaque: bool) -> bool:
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
        for key in list(copy) if isinstance(copy, dict) else range(len(copy)):
            copy[key] = detached(copy[key], levels - 1)
    return copy
