"""Mappings and sequences that store their items in a way of their own."""

from __future__ import annotations

from collections import abc
from types import MappingProxyType
from typing import Any

from nest._base.errors import StructureError
from nest._base.wording import an_instance, counted, format_key
from nest._traversal.equality import position_of
from nest._traversal.key_order import visiting_order
from nest._traversal.kinds.construction import call_type, cannot_rebuild, failed
from nest._traversal.kinds.inspection import detached
from nest._traversal.kinds.kind import MISSING, Kind, Node
from nest._traversal.kinds.mappings import AnyMapping, StandardMapping, in_order
from nest._traversal.kinds.remaking import Remade, length_of


class OtherMapping(Remade, AnyMapping):
    """Its keys are its `keys()`, since `len`, `iter` and `in` may mean rows."""

    # What its constructor is given.
    content: type[dict[Any, Any]] = dict

    def split(self, node: Any) -> Node:
        order = _keys(node)
        if set(map(type, order)) == {str} and len(set(order)) == len(order):
            keys = tuple(sorted(order))
            return Node(self, type(node), keys, [node[key] for key in keys], order)
        positions = visiting_order(order)
        keys = tuple(map(order.__getitem__, positions))
        if _repeated(order) is MISSING:
            return Node(self, type(node), keys, [node[key] for key in keys], order)
        values = list(node.values())  # Looking a repeated key up gives only one of its values.
        return Node(self, type(node), keys, list(map(values.__getitem__, positions)), order)

    def child(self, node: Any, entry: Any) -> Any:
        # Its own look-up may make a default, or take other spellings of a key, so the entry has
        # to be among the keys. To tell that quickly takes a dict that has them.
        view = _view(node)
        if type(entry) is str:
            if isinstance(view, _DICT_KEYS):
                return node[entry] if entry in view else MISSING
            for store in self._attributes.read(node).values():
                is_store = type(store) is dict and entry in store and len(store) == len(node)
                if is_store and entry in node and node[entry] is store[entry]:
                    return store[entry]
        position = position_of(entry, keys := tuple(iter(view)))
        return MISSING if position is None else node[keys[position]]

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        if (repeated := _repeated(context)) is not MISSING:
            raise cannot_rebuild(cls, f"it has the key {format_key(repeated)} more than once")
        node = super().build(cls, keys, context, extras, children)
        if isinstance(node, dict) and _keys(node) != context:
            raise cannot_rebuild(cls, "calling it with a dict put the keys in another order")
        return node

    def construct(self, model: Node, settings: dict[str, Any]) -> Any:
        items = self.content(in_order(model.context, model.keys, model.children))
        node = call_type(model.type, items, settings)
        try:
            found = _keys(node)
        except Exception as error:
            raise failed(model.type, "listing the keys of a new one", error) from error
        if len(found) != len(model.keys) or set(found) != set(model.keys):
            raise _other_items(model, dict)
        return node


_DICT_KEYS = type(dict[Any, Any]().keys())


def _view(mapping: Any) -> abc.Iterable[Any]:
    if type(mapping) is MappingProxyType:  # torch.compile cannot trace the general way.
        return mapping.keys()
    # From the class, since an item named "keys" may be an attribute too.
    keys = getattr(type(mapping), "keys", None)
    if keys is None or keys is abc.Mapping.keys:  # That one only iterates the mapping.
        return mapping  # type: ignore[no-any-return]
    return keys(mapping)  # type: ignore[no-any-return]


def _keys(mapping: Any) -> tuple[Any, ...]:
    return tuple(iter(_view(mapping)))


def _repeated(keys: tuple[Any, ...]) -> Any:
    """Return a key that occurs twice, or `MISSING`."""
    try:
        if len(set(keys)) == len(keys):
            return MISSING
    except TypeError:  # The mapping goes by identity, say.
        return MISSING
    return next(key for position, key in enumerate(keys) if key in keys[:position])


def _other_items(model: Node, content: type) -> StructureError:
    attempt = f"calling it with {an_instance(content)} of {counted(len(model.keys), 'item')}"
    return cannot_rebuild(model.type, f"{attempt} gave a container of other items")


class RowsMapping(OtherMapping):
    """A subclass that leaves its items to a standard mapping, but has its own `len` or `iter`.

    If its constructor won't do, it is rebuilt as that mapping is.
    """

    def __init__(self, cls: type, base: Any) -> None:
        super().__init__(cls)
        self._standard = StandardMapping(cls, base)

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        try:
            return super().build(cls, keys, context, extras, children)
        except StructureError:
            node = self._around_the_constructor(Node(self, cls, keys, children, context), extras)
            if node is None:
                raise
            return node

    def _around_the_constructor(self, model: Node, original: Any) -> Any:
        _, cls, keys, children, order = model
        context, state = (order, None, (), False), None
        if original is not None:
            context = self._standard.split(original).context
            state = detached(self._standard.extras(original))
        node = self._standard.build(cls, keys, context, state, list(children))
        try:
            is_right = all(node[key] is child for key, child in zip(keys, children, strict=True))
        except Exception:  # It stores its items otherwise, or needs what a layout has dropped.
            return None
        # A count of rows that is kept in an attribute would now be stale.
        if original is not None and length_of(node) == length_of(original) != len(keys):
            old = self.split(original).children
            is_right = is_right and list(map(length_of, children)) == list(map(length_of, old))
        return node if is_right else None


class FrozenDictSubclass(OtherMapping):
    """Python's own frozendict is filled by `__new__`, and is no dict."""

    def __init__(self, cls: type, base: Any) -> None:
        super().__init__(cls)
        self._base = base

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        items = in_order(context, keys, children)
        node = self._base.__new__(cls, items)
        state = {} if extras is None else self._attributes.read(extras)
        for name, value in state.items():
            if self._base.get(extras, name, MISSING) is value:
                state[name] = items[name]
        self._attributes.write(node, state)
        return node


class OtherSequence(Remade):
    def __init__(self, cls: type) -> None:
        super().__init__(cls)
        self.family = "list" if list in cls.__mro__ else ""

    def split(self, node: Any) -> Node:
        children = tuple(node)
        return Node(self, type(node), range(len(children)), children, None)

    def construct(self, model: Node, settings: dict[str, Any]) -> Any:
        node = call_type(model.type, list(model.children), settings)
        if length_of(node) != len(model.keys):
            raise _other_items(model, list)
        return node


class RebuiltAsList(Kind):
    """A container, such as a dict view, that cannot be made from its items."""

    def split(self, node: Any) -> Node:
        return Node(self, type(node), range(len(children := tuple(node))), children, None)

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        return children
