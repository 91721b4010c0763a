"""Containers whose children go by key."""

from __future__ import annotations

from collections import ChainMap, OrderedDict, UserDict, defaultdict
from collections.abc import Collection
from typing import Any

from nest._traversal.kinds.attributes.access import Attributes
from nest._traversal.kinds.attributes.carrying import Source
from nest._traversal.kinds.attributes.unavailable import Unavailable
from nest._traversal.kinds.construction import class_attribute, in_order, native_base
from nest._traversal.kinds.kind import MISSING, Kind, Node, Storage
from nest._traversal.kinds.subclasses import Subclass
from nest._traversal.rules.key_order import in_visiting_order

MAPPING_BASES = (OrderedDict, defaultdict, dict, UserDict, ChainMap)
_LAYERS = ("base", "maps")  # the key of a ChainMap's among its settings
_STORAGES = {
    dict: Storage.DICT,
    OrderedDict: Storage.ORDERED_DICT,
    defaultdict: Storage.DEFAULTDICT,
}


class AnyMapping(Kind):
    family = "mapping"
    entry = "key"

    def key_order(self, context: Any) -> tuple[Any, ...]:
        return context  # type: ignore[no-any-return]

    def with_keys(self, context: Any, order: tuple[Any, ...]) -> Any:
        return order


class PlainDict(AnyMapping):
    storage = Storage.DICT
    c_can_rebuild = is_basic = True

    def split(self, node: Any) -> Node:
        items = node.copy()
        keys, children = in_visiting_order(items)
        return Node(self, dict, keys, children, tuple(items))

    def child(self, node: Any, entry: Any) -> Any:
        return node.get(entry, MISSING) if _is_hashable(entry) else MISSING

    def with_child(self, node: Any, entry: Any, child: Any) -> Any:
        copy = node.copy()
        copy[entry] = child
        return copy

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        return in_order(context, keys, children)


PLAIN_DICT = PlainDict()


class StandardMapping(Subclass, AnyMapping):
    """One of `MAPPING_BASES` other than dict, or a subclass that leaves its items to one.

    The context is (key order, default factory, keys that are attributes too, whether the
    mapping is its own `__dict__`).
    """

    def __init__(self, cls: type, base: Any) -> None:
        self._base = base
        self._has_factory = issubclass(cls, defaultdict)
        storage = {UserDict: ("data",), ChainMap: ("maps",)}.get(base, ())
        attributes = Attributes(cls, skipped=storage)
        self.storage = _STORAGES.get(base, Storage.ELSEWHERE)
        if base is UserDict and _keeps_data_plainly(cls):
            self.storage = Storage.USER_DICT
        self._is_native = attributes.only_has_dict
        self._analyse_subclass(cls, attributes)

    def key_order(self, context: Any) -> tuple[Any, ...]:
        return context[0]  # type: ignore[no-any-return]

    def with_keys(self, context: Any, order: tuple[Any, ...]) -> Any:
        before, factory, aliases, is_own_dict = context
        if before and len(aliases) == len(before):  # Its items are all attributes too.
            aliases += tuple(key for key in order[len(before) :] if type(key) is str)
        return order, factory, aliases, is_own_dict

    def split(self, node: Any) -> Node:
        items = self._items(node)
        keys, children = in_visiting_order(items)
        return Node(self, type(node), keys, children, self._context(node, items))

    def _context(self, node: Any, items: dict[Any, Any]) -> tuple[Any, ...]:
        factory = node.default_factory if self._has_factory else None
        is_own_dict = self._is_own_dict(node)
        state = {} if is_own_dict else self._attributes.read(node)
        aliases = tuple(name for name in state if name in items and items[name] is state[name])
        return tuple(items), factory, aliases, is_own_dict

    def child(self, node: Any, entry: Any) -> Any:
        if not _is_hashable(entry):
            return MISSING
        if self._base is ChainMap:
            return next((layer[entry] for layer in node.maps if entry in layer), MISSING)
        if self._base is UserDict:
            return node.data.get(entry, MISSING)
        return dict.get(node, entry, MISSING)

    def with_child(self, node: Any, entry: Any, child: Any) -> Any:
        items = self._items(node)
        if self._is_never_plain or entry not in items or self._state(node):
            return super().with_child(node, entry, child)
        context = self._context(node, items)
        items[entry] = child
        return self._holding(type(node), items, context, None)

    def _state(self, node: Any) -> dict[Any, Any]:
        state = {} if self._is_own_dict(node) else self._attributes.read(node)
        if self._base is ChainMap and (len(node.maps) > 1 or type(node.maps[0]) is not dict):
            state[_LAYERS] = _without_children(node.maps)
        return state

    def _followers(self, opened: Node) -> Collection[str]:
        _, _, aliases, _ = opened.context
        return aliases  # type: ignore[no-any-return]

    def _after_change(self, source: Source) -> dict[Any, Any]:
        return _without_hidden_values(super()._after_change(source))

    def upgraded(self, old: Node, settings: Any) -> tuple[Any, Any]:
        if self._attributes.hides_dict:  # It listed the items that the class shows as attributes.
            old = old._replace(context=(*old.context[:2], (), old.context[3]))
        return super().upgraded(old, settings)

    def assemble(self, cls: Any, keys: Any, context: Any, state: Any, children: Any) -> Any:
        return self._holding(cls, in_order(context[0], keys, children), context, state)

    def _holding(self, cls: Any, items: dict[Any, Any], context: Any, state: Any) -> Any:
        _, factory, aliases, is_own_dict = context
        if cls is defaultdict:  # torch.compile would miss a factory that is set afterwards.
            return defaultdict(factory, items)
        base = self._base
        node = base.__new__(cls)
        if base is UserDict:
            vars(node)["data"] = items
        elif base is ChainMap:
            vars(node)["maps"] = _with_children((state or {}).get(_LAYERS, [{}]), items)
        elif cls is OrderedDict:
            node.update(items)
        else:
            for key, value in items.items():
                base.__setitem__(node, key, value)
        if self._has_factory:
            object.__setattr__(node, "default_factory", factory)
        if is_own_dict:
            object.__setattr__(node, "__dict__", node)
        followed = {name: items[name] for name in aliases}
        self._attributes.write(node, {**(state or {}), **followed})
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
        return items if len(items) == dict.__len__(node) else items | dict(dict.items(node))


def _without_children(maps: list[Any]) -> list[Any]:
    """Return a ChainMap's layers, with None for each value that no layer in front hides."""
    layers: list[Any] = []
    for each in maps:
        layer = each.copy() if type(each) in _STORAGES else dict(each)
        layer.update({key: None for key in layer if not any(key in front for front in layers)})
        layers.append(layer)
    return layers


def _without_hidden_values(settings: dict[Any, Any]) -> dict[Any, Any]:
    if _LAYERS not in settings:
        return settings
    reason = "a layer in front hid this value when a child changed; map over `maps` to keep it"
    layers = [layer.copy() for layer in settings[_LAYERS]]
    seen: set[Any] = set()
    for layer in layers:
        layer.update(
            {key: Unavailable("ChainMap.maps", reason, False) for key in seen & layer.keys()}
        )
        seen.update(layer)
    return settings | {_LAYERS: layers}


def _with_children(layers: list[Any], items: dict[Any, Any]) -> list[Any]:
    maps = [layer.copy() for layer in layers]
    for key, child in items.items():
        next((layer for layer in maps if key in layer), maps[0])[key] = child
    return maps


def _keeps_data_plainly(cls: type) -> bool:
    is_hooked = class_attribute(cls, "__getattribute__") is not object.__getattribute__
    return native_base(cls) is object and not is_hooked and class_attribute(cls, "data") is None


def _is_hashable(entry: object) -> bool:
    try:
        hash(entry)
    except TypeError:
        return False
    return True
