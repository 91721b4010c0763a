"""Subclasses that override reading: tf.nest and dm-tree call the override, unlike nest."""

from __future__ import annotations

import contextlib
import copy
from collections import ChainMap, OrderedDict, UserDict, UserList
from collections.abc import Callable, Iterable
from types import FunctionType
from typing import Any

from nest._base.errors import unplaced_error
from nest._base.wording import type_name
from nest._traversal.kinds import LEAF, Kind, Node, default_kind, is_attrs_class


def overriding_kind(cls: type) -> Kind | None:
    """The rule for the overrides that all of the original functions call."""
    for base in (UserDict, ChainMap, UserList):
        if base in cls.__mro__:
            return _if_overriding(cls, base, "__getitem__", "keys")
    is_hooked = is_attrs_class(cls) and isinstance(cls.__getattribute__, FunctionType)
    return _Overriding(kind) if is_hooked and (kind := default_kind(cls)).entry == "field" else None


def overriding_dict_kind(registry: object, cls: type) -> Kind | None:
    """The rule for functions whose originals index a dict. The others read the storage."""
    if dict not in cls.__mro__:
        return None
    return _if_overriding(cls, OrderedDict if OrderedDict in cls.__mro__ else dict, "__getitem__")


def _if_overriding(cls: type, base: type, *readers: str) -> Kind | None:
    def overrides(*names: str) -> bool:
        return any(getattr(cls, name, None) is not getattr(base, name, None) for name in names)

    # With its own `__iter__` or `__len__`, nest too reads it through its methods.
    if not overrides(*readers) or overrides("__iter__", "__len__"):
        return None
    kind = default_kind(cls)
    return None if kind is LEAF or kind.record_type else _Overriding(kind)


class _Overriding(Kind):
    """Reads through the class's methods, and returns a copy only if it reads as it should."""

    def __init__(self, storing: Kind) -> None:
        self._storing = storing
        self.family, self.entry, self.has_static = storing.family, storing.entry, storing.has_static

    def split(self, node: Any) -> Node:
        cls = type(node)
        if self.entry == "key":
            opened: Any = default_kind(dict).split({key: node[key] for key in cls.keys(node)})
            return Node(self, cls, opened.keys, opened.children, None)
        if self.entry == "index":
            return Node(self, cls, range(len(children := tuple(node))), children, None)
        opened = self._storing.split(node)
        return Node(self, cls, opened.keys, [getattr(node, k) for k in opened.keys], opened.context)

    def static(self, context: Any) -> dict[str, Any] | None:
        return self._storing.static(context) if self.entry == "field" else None

    def extras(self, node: Any) -> Any:
        return node

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        items = dict(zip(keys, children, strict=True))

        def constructed(*assigned: Any) -> dict[Any, Any]:
            made = cls(dict(items) if self.entry == "key" else list(children))
            for key in assigned:
                made[key] = items[key]
            return _items(self._storing.split(made))

        # If reading decodes, then the constructor or `__setitem__` may know how to encode.
        ways: list[Callable[[], Any]] = [items.copy, constructed, lambda: constructed(*keys)]
        for way in ways:
            with contextlib.suppress(Exception):  # The class's own code may raise anything.
                node = self._copy(extras, way(), children)
                if _are_alike(_items(self.split(node)), items):
                    return node
        raise unplaced_error(
            f"Cannot rebuild the {type_name(cls)}",
            "reading a copy does not give the new children. Convert it to a plain dict, list or "
            "tuple",
        )

    def _copy(self, original: Any, changes: dict[Any, Any], children: Iterable[Any]) -> Any:
        old: Any = self._storing.split(original)
        keys = range(len(changes)) if self.entry == "index" else old.keys
        stored = _items(old) | changes
        extras = self._storing.extras(original)
        node = self._storing.build(old.type, keys, old.context, extras, [stored[k] for k in keys])
        # Reading the copy must not fill a cache that the original reads.
        state = getattr(node, "__dict__", {})
        shared = set(map(id, getattr(original, "__dict__", {}).values())) - set(map(id, children))
        for name, value in list(state.items()):
            if state is not node and id(value) in shared and isinstance(value, (dict, list, set)):
                state[name] = copy.copy(value)
        return node


def _items(node: Any) -> dict[Any, Any]:
    return dict(zip(node.keys, node.children, strict=True))


def _are_alike(a: Any, b: Any) -> bool:
    """Reading may copy a value, or put its items in another container."""
    if a is b:
        return True
    nodes = [default_kind(type(each)).split(each) for each in (a, b)]
    if all(nodes):
        first, other = map(_items, nodes)
        return first.keys() == other.keys() and all(_are_alike(first[k], other[k]) for k in first)
    traits = [(type(x), getattr(x, "shape", None), getattr(x, "dtype", None)) for x in (a, b)]
    if traits[0] != traits[1]:
        return False
    equal = (a == b) | ((a != a) & (b != b))  # A NaN is like another.
    return bool(equal.all() if hasattr(equal, "all") else equal)
