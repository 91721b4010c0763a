"""Mappings and sequences that store their items in a way of their own."""

from __future__ import annotations

import itertools
import operator
from collections import abc
from types import FunctionType, MappingProxyType
from typing import Any

from nest._base.errors import StructureError
from nest._base.wording import an_instance, counted, format_key
from nest._traversal.kinds.attributes.carrying import Source
from nest._traversal.kinds.construction import (
    Attempt,
    call_type,
    cannot_rebuild,
    class_attribute,
    in_order,
)
from nest._traversal.kinds.kind import MISSING, Node, Storage
from nest._traversal.kinds.mappings import AnyMapping
from nest._traversal.kinds.own_storage import Constructed, OwnStorage
from nest._traversal.kinds.sequences import SEQUENCE_BASES
from nest._traversal.rules.equality import position_of
from nest._traversal.rules.key_order import visiting_order


class ByKeys(Constructed, AnyMapping):
    """Its keys are its `keys()`, since `len`, `iter` and `in` may mean rows."""

    # What its constructor is given.
    content: type[dict[Any, Any]] = dict

    storage = Storage.MAPPING
    c_can_rebuild = True

    def __init__(self, cls: type) -> None:
        super().__init__(cls)
        self.iterates_keys = _iterates_keys(cls)
        self._store_name = _store_name(cls)
        self.store = operator.attrgetter(self._store_name) if self._store_name else None

    def split(self, node: Any) -> Node:
        order = _keys(node)
        # Looking a repeated key up gives only one of its values.
        values = [node[key] for key in order] if _repeated(order) is MISSING else [*node.values()]
        positions = visiting_order(order)
        keys = tuple([order[at] for at in positions])
        return Node(self, type(node), keys, [values[at] for at in positions], order)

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

    def construct(self, model: Node, arguments: dict[str, Any]) -> Any:
        items = self.content(in_order(model.context, model.keys, model.children))
        node = call_type(model.type, items, arguments)
        with Attempt(model.type, "listing the keys of a new one"):
            found = _keys(node)
        if len(found) != len(model.keys) or set(found) != set(model.keys):
            raise _other_items(model, dict)
        return node


class OtherMapping(ByKeys, OwnStorage):
    _is_native = True

    def __init__(self, cls: Any) -> None:
        super().__init__(cls)
        # Such a class has its own `len` or `iter` only to count and give its rows.
        self._may_fall_back = self._base is not None and cls.keys is self._base.keys

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        if type(extras) is Source and self._has_only_store(extras.container):
            node = self._holding(cls, in_order(context, keys, children))
            if node is not None:
                return node
        if (repeated := _repeated(context)) is not MISSING:
            raise cannot_rebuild(cls, f"it has the key {format_key(repeated)} more than once")
        node = super().build(cls, keys, context, extras, children)
        if isinstance(node, dict) and _keys(node) != context:
            raise cannot_rebuild(cls, "calling it with a dict put the keys in another order")
        return node

    def _read(self, source: Source) -> Source:
        mapping, count = source.container, len(super()._read(source).opened.keys)
        if hasattr(type(mapping), "getall") and len(mapping) > count:  # Its `keys` may not tell.
            raise cannot_rebuild(type(mapping), "it has a key more than once")
        return source

    def _has_only_store(self, node: Any) -> bool:
        is_safe = self._can_run and self._is_harmless  # A class with a `__del__` cannot run.
        if not (self.store and is_safe) or self._signature:
            return False
        state = self._attributes.read(node)
        store = state.pop(self._store_name, None)
        return type(store) is dict and state.keys() <= self._blanks.keys()

    def _holding(self, cls: Any, items: dict[Any, Any]) -> Any:
        """Return a new instance if its store has the very `items`, in their order."""
        node = call_type(cls, self.content(items), {})
        made = getattr(node, self._store_name, None)
        if type(made) is not dict or len(made) != len(items):
            return None
        pairs = iter(items.items())
        for key, value in made.items():
            own_key, child = next(pairs)
            if key is not own_key or value is not child:
                return None
        return node


_DICT_KEYS = type(dict[Any, Any]().keys())
# The bodies of methods that only pass a call on to the attribute `store`.
_PASSING_ON: dict[str, tuple[Any, ...]] = {
    "__getitem__": (lambda self, key: self.store[key],),
    "__iter__": (lambda self: iter(self.store), lambda self: self.store.__iter__()),
    "keys": (lambda self: self.store.keys(),),
}


def _store_name(cls: type) -> str:
    """Return the attribute whose keys and values a mapping shows as they are, or ""."""
    names = {_passed_to(cls, "__getitem__")}
    names.add(_passed_to(cls, "__iter__" if _iterates_keys(cls) else "keys"))
    return names.pop() if len(names) == 1 and not issubclass(cls, dict) else ""


def _passed_to(cls: type, name: str) -> str:
    if type(method := class_attribute(cls, name)) is FunctionType:
        found = method.__code__
        for body in [each.__code__ for each in _PASSING_ON[name]]:
            if found.co_code == body.co_code:
                names = dict(zip(body.co_names, found.co_names, strict=False))
                store = names.pop("store")
                return store if all(map(operator.eq, names, names.values())) else ""
    return ""


def _iterates_keys(cls: type) -> bool:
    return getattr(cls, "keys", None) in (None, abc.Mapping.keys)  # That one only iterates.


def _view(mapping: Any) -> abc.Iterable[Any]:
    cls = type(mapping)
    if cls is MappingProxyType:  # torch.compile cannot trace the general way.
        return mapping.keys()  # type: ignore[no-any-return]
    # From the class, since an item named "keys" may be an attribute too.
    return mapping if _iterates_keys(cls) else cls.keys(mapping)  # type: ignore[no-any-return]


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


class FrozenDictSubclass(OtherMapping):
    """Python's own frozendict is no dict, but `__new__` fills it just as well."""

    def __init__(self, cls: type, base: Any) -> None:
        super().__init__(cls)
        self._base, self._may_fall_back = base, True


class ByIndex(Constructed):
    def __init__(self, cls: type) -> None:
        super().__init__(cls)
        self.family = "list" if list in cls.__mro__ else ""
        # An iterator that indexes waits for an IndexError, which may never come.
        self._is_indexed = class_attribute(cls, "__iter__") in (None, abc.Sequence.__iter__)

    def split(self, node: Any) -> Node:
        children = tuple(itertools.islice(node, len(node)) if self._is_indexed else node)
        return Node(self, type(node), range(len(children)), children, None)

    def child(self, node: Any, entry: Any) -> Any:
        if isinstance(node, SEQUENCE_BASES):  # Its `iter` is its own, and need not agree with this.
            return super().child(node, entry)
        position = position_of(entry, range(len(node)))
        return MISSING if position is None else node[position]

    def construct(self, model: Node, arguments: dict[str, Any]) -> Any:
        node = call_type(model.type, list(model.children), arguments)
        with Attempt(model.type, "counting the items of a new one"):
            if len(self.split(node).keys) != len(model.keys):
                raise _other_items(model, list)
        return node


class OtherSequence(ByIndex, OwnStorage):
    pass
