"""Containers whose children go by key."""

from __future__ import annotations

from collections import ChainMap, OrderedDict, UserDict, defaultdict
from collections.abc import Sequence
from typing import Any

from nest._traversal.key_order import visiting_order
from nest._traversal.kinds.attributes import Attributes
from nest._traversal.kinds.construction import fill_by_calling
from nest._traversal.kinds.kind import IN_DICT, MATCH, REBUILD, Kind, Node

MAPPING_BASES = (OrderedDict, defaultdict, dict, UserDict, ChainMap)


class AnyMapping(Kind):
    family = "mapping"
    entry = "key"

    def key_order(self, context: Any) -> tuple[Any, ...]:
        """Return the keys in the mapping's own order."""
        return context  # type: ignore[no-any-return]


class PlainDict(AnyMapping):
    storage = IN_DICT
    inline_up_to = REBUILD

    def split(self, node: Any) -> Node:
        items = node.copy()
        order = tuple(items)
        for key in order:
            if type(key) is not str:
                return self, dict, *_sort(order, tuple(items.values())), order
        keys = [*order]
        keys.sort()  # quicker to start than sorted()
        children = []
        for key in keys:
            children.append(items[key])
        return self, dict, tuple(keys), children, order

    def split_alike(self, row: Sequence[Any]) -> tuple[Node, list[Sequence[Any]]] | None:
        keys = None
        columns: list[Sequence[Any]] = []
        for container in row:
            items = container.copy()
            for key in items:
                if type(key) is not str:
                    return None
            if keys is None:
                order, keys = tuple(items), [*items]
                keys.sort()
            elif len(items) != len(keys):
                return None
            children = []
            try:
                for key in keys:
                    children.append(items[key])
            except KeyError:
                return None
            columns.append(children)
        return (self, dict, tuple(keys or ()), columns.pop(0), order), columns

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        return in_order(context, keys, children)


PLAIN_DICT = PlainDict()


class StandardMapping(AnyMapping):
    """One of `MAPPING_BASES` other than dict, or a subclass that leaves its items to one.

    The context is (key order, default factory, keys that are attributes too, whether the
    mapping is its own `__dict__`).
    """

    def __init__(self, cls: type, base: Any) -> None:
        self._base = base
        self._has_factory = issubclass(cls, defaultdict)
        storage = {UserDict: ("data",), ChainMap: ("maps",)}.get(base, ())
        self._attributes = Attributes(cls, skipped=storage)
        if issubclass(base, dict):
            self.storage = IN_DICT
            self.inline_up_to = MATCH

    def key_order(self, context: Any) -> tuple[Any, ...]:
        return context[0]  # type: ignore[no-any-return]

    def split(self, node: Any) -> Node:
        items = self._items(node)
        order = tuple(items)
        factory = node.default_factory if self._has_factory else None
        is_own_dict = self._is_own_dict(node)
        state = {} if is_own_dict else self._attributes.read(node)
        aliases = tuple(name for name in state if name in items and items[name] is state[name])
        if set(map(type, order)) == {str}:
            keys = tuple(sorted(order))
            children = list(map(items.__getitem__, keys))
        else:
            keys, children = _sort(order, tuple(items.values()))
        return self, type(node), keys, children, (order, factory, aliases, is_own_dict)

    def extras(self, node: Any) -> Any:
        return None if self._is_own_dict(node) else self._attributes.read(node)

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        order, factory, aliases, is_own_dict = context
        items = in_order(order, keys, children)
        if cls is defaultdict:  # torch.compile would miss a factory that is set afterwards.
            return defaultdict(factory, items)
        base = self._base
        node = base.__new__(cls)
        if base is UserDict:
            vars(node)["data"] = items
        elif base is ChainMap:
            vars(node)["maps"] = [items]
        elif cls is OrderedDict:
            node.update(items)
        else:
            for key, value in items.items():
                base.__setitem__(node, key, value)
        if self._has_factory:
            object.__setattr__(node, "default_factory", factory)
        if is_own_dict:
            object.__setattr__(node, "__dict__", node)
        self._attributes.write(node, {**(extras or {}), **{name: items[name] for name in aliases}})
        return node

    def _is_own_dict(self, node: Any) -> bool:
        return self._attributes.has_dict and self._attributes.dict_of(node) is node

    def _items(self, node: Any) -> dict[Any, Any]:
        """Read the storage itself, since that is what a rebuild writes."""
        if self._base is UserDict:
            return dict(node.data)
        if self._base is ChainMap:
            # Looking a key up instead would add it to a defaultdict in front.
            return {key: value for layer in reversed(node.maps) for key, value in layer.items()}
        items = dict(self._base.items(node))
        # An OrderedDict does not list what dict's own methods put in it.
        return items if len(items) == len(node) else items | dict(dict.items(node))


class OtherMapping(AnyMapping):
    """A mapping that only its own constructor can fill."""

    def split(self, node: Any) -> Node:
        order = tuple(node)
        return self, type(node), *_sort(order, [node[key] for key in order]), order

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        return fill_by_calling(cls, in_order(context, keys, children))


def in_order(order: Any, keys: Any, children: Any) -> dict[Any, Any]:
    """Return the dict of `keys` and `children`, with its keys in `order`."""
    if len(order) > 16:
        large = dict.fromkeys(order)
        large.update(zip(keys, children, strict=True))
        return large
    # Plain loops: on a few keys they beat dict.fromkeys, zip and enumerate.
    items: dict[Any, Any] = {}
    for key in order:
        items[key] = None
    position = 0
    for key in keys:
        items[key] = children[position]
        position += 1  # noqa: SIM113
    return items


def _sort(keys: Any, values: Any) -> tuple[tuple[Any, ...], list[Any]]:
    positions = visiting_order(keys)
    return tuple(map(keys.__getitem__, positions)), list(map(values.__getitem__, positions))
