"""Containers whose children go by index."""

from __future__ import annotations

import operator
from collections import UserList, deque
from typing import Any

from nest._traversal.kinds.attributes.access import Attributes
from nest._traversal.kinds.construction import cannot_rebuild
from nest._traversal.kinds.kind import MISSING, Kind, Node, Storage
from nest._traversal.kinds.subclasses import Subclass
from nest._traversal.rules.equality import position_of

SEQUENCE_BASES = (list, tuple, deque, UserList)
_STORAGES = {list: Storage.LIST, tuple: Storage.TUPLE, deque: Storage.DEQUE}


class RebuiltAsList(Kind):
    """A list; or a container, such as a dict view, that cannot be made from its items."""

    def split(self, node: Any) -> Node:
        children = tuple(node)
        return Node(self, type(node), range(len(children)), children, None)

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        return children


class PlainList(RebuiltAsList):
    storage = Storage.LIST
    c_can_rebuild = is_basic = True
    family = "list"

    def child(self, node: Any, entry: Any) -> Any:
        return _item(list, node, entry)


class PlainTuple(Kind):
    storage = Storage.TUPLE
    c_can_rebuild = is_basic = True

    def split(self, node: Any) -> Node:
        return Node(self, tuple, range(len(node)), node, None)

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        return tuple(children)


class StandardSequence(Subclass):
    """A deque, a UserList, or a subclass that leaves its items to one of `SEQUENCE_BASES`."""

    def __init__(self, cls: type, base: Any) -> None:
        self._base = base
        attributes = Attributes(cls, skipped=("data",) if base is UserList else ())
        self.family = "list" if base is list else ""
        self.storage = _STORAGES.get(base, Storage.ELSEWHERE)
        self._is_native = cls is deque if base is deque else attributes.only_has_dict
        self._analyse_subclass(cls, attributes)

    def split(self, node: Any) -> Node:
        base = self._base
        children = tuple(node.data if base is UserList else node)
        maxlen = node.maxlen if base is deque else None
        return Node(self, type(node), range(len(children)), children, maxlen)

    def child(self, node: Any, entry: Any) -> Any:
        return _item(self._base, node, entry)

    def assemble(self, cls: Any, keys: Any, context: Any, state: Any, children: Any) -> Any:
        node = new_sequence(cls, self._base, children, context)
        if state:
            self._attributes.write(node, state)
        return node


def _item(base: Any, sequence: Any, entry: Any) -> Any:
    position = position_of(entry, range(len(sequence)))
    return MISSING if position is None else base.__getitem__(sequence, position)


def new_sequence(cls: Any, base: Any, items: list[Any], maxlen: int | None) -> Any:
    """Make an instance of `cls`, running only the constructor of its `base`."""
    if base is tuple:
        return tuple.__new__(cls, items)
    if cls is deque:  # torch.compile cannot trace deque.__new__.
        return deque(items, maxlen)
    node = base.__new__(cls)
    if base is UserList:
        vars(node)["data"] = items
    elif base is deque:
        deque.__init__(node, items, maxlen)
    else:
        list.extend(node, items)
    return node


def is_struct_sequence(cls: type) -> bool:
    return tuple in cls.__mro__ and "n_sequence_fields" in vars(cls)


class StructSequence(Kind):
    """A tuple made in C, such as `os.stat_result`, which may have fields beyond its items."""

    storage = Storage.TUPLE

    def split(self, node: Any) -> Node:
        cls = type(node)
        has_hidden = cls.n_fields > cls.n_sequence_fields
        _, hidden = node.__reduce__()[1] if has_hidden else (node, {})
        return Node(self, cls, range(len(node)), tuple(node), tuple(hidden.items()))

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        try:
            node = cls(children, dict(context)) if context else cls(children)
        except TypeError as error:
            raise cannot_rebuild(cls, "Python code cannot make one") from error
        if not all(map(operator.is_, node, children)):
            raise cannot_rebuild(cls, "calling it with a list gives other items")
        return node
