"""Mappings and sequences that store their items in a way of their own."""

from __future__ import annotations

import contextlib
import functools
import itertools
import operator
from collections import abc
from types import FunctionType, MappingProxyType
from typing import Any

from nest._base.errors import StructureError
from nest._base.wording import an_instance, counted, format_key
from nest._traversal.kinds.attributes import class_attribute
from nest._traversal.kinds.construction import call_type, cannot_rebuild, failed
from nest._traversal.kinds.kind import MISSING, NOTES, Kind, Node, Storage
from nest._traversal.kinds.mappings import AnyMapping, StandardMapping, in_order
from nest._traversal.kinds.own_storage.inspection import detached
from nest._traversal.kinds.own_storage.remaking import Remade, Source, length_of
from nest._traversal.kinds.sequences import SEQUENCE_BASES
from nest._traversal.rules.equality import position_of
from nest._traversal.rules.key_order import visiting_order


class OtherMapping(Remade, AnyMapping):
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

    def settings(self, node: Any) -> Any:
        # A constructor that hands itself to its children would take them away from `node`.
        if self._has_only_store(node) and not (self._code.escapes or self._code.writes):
            with contextlib.suppress(StructureError):
                if self._holding(type(node), self.store(node)) is not None:
                    return None
        return super().settings(node)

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

    def _has_only_store(self, node: Any) -> bool:
        state = self._attributes.read(node) if self.store else {}
        return len(state) == 1 and type(state.get(self._store_name)) is dict

    def _holding(self, cls: Any, items: dict[Any, Any]) -> Any:
        """Return a new instance if its store has the very `items`, in their order."""
        node = self._guarded(cls, functools.partial(call_type, cls, self.content(items), {}))
        made = getattr(node, self._store_name, None)
        if type(made) is not dict or len(made) != len(items):
            return None
        pairs = iter(items.items())
        for key, value in made.items():
            own_key, child = next(pairs)
            if key is not own_key or value is not child:
                return None
        return node

    def construct(self, model: Node, arguments: dict[str, Any]) -> Any:
        items = self.content(in_order(model.context, model.keys, model.children))
        node = call_type(model.type, items, arguments)
        try:
            found = _keys(node)
        except Exception as error:
            raise failed(model.type, "listing the keys of a new one", error) from error
        if len(found) != len(model.keys) or set(found) != set(model.keys):
            raise _other_items(model, dict)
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
    if isinstance(method := class_attribute(cls, name), FunctionType):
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


class RowsMapping(OtherMapping):
    """A subclass that leaves its items to a standard mapping, but has its own `len` or `iter`.

    If its constructor won't do, it is rebuilt as that mapping is.
    """

    def __init__(self, cls: type, base: Any) -> None:
        super().__init__(cls)
        self._standard = StandardMapping(cls, base)

    def settings(self, node: Any) -> Any:
        settings = super().settings(node)
        return self._as_standard(node) if settings and "is_refused" in settings[NOTES] else settings

    def _as_standard(self, node: Any) -> dict[Any, Any]:
        opened = self._standard.split(node)
        rows = length_of(node), list(map(length_of, opened.children))
        notes = {"is_refused": True, "context": opened.context[1:], "rows": rows}
        return (self._standard.settings(node) or {}) | {NOTES: notes}

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        try:
            return super().build(cls, keys, context, extras, children)
        except StructureError:
            settings = self._as_standard(extras.container) if type(extras) is Source else extras
            model = Node(self, cls, keys, children, context)
            if (node := self._around_the_constructor(model, dict(settings or {}))) is None:
                raise
            return node

    def _around_the_constructor(self, model: Node, settings: dict[Any, Any]) -> Any:
        _, cls, keys, children, order = model
        notes = settings.pop(NOTES, {})
        context = (order, *notes.get("context", (None, (), False)))
        node = self._standard.build(cls, keys, context, detached(settings), list(children))
        try:
            is_right = all(node[key] is child for key, child in zip(keys, children, strict=True))
        except Exception:  # It stores its items otherwise.
            return None
        # A count of rows that is kept in an attribute would now be stale.
        length, lengths = notes.get("rows", (len(keys), None))
        if length_of(node) == length != len(keys):
            is_right = is_right and list(map(length_of, children)) == lengths
        return node if is_right else None


class FrozenDictSubclass(OtherMapping):
    """Python's own frozendict is filled by `__new__`, and is no dict."""

    def __init__(self, cls: type, base: Any) -> None:
        super().__init__(cls)
        self._base = base

    def settings(self, node: Any) -> Any:
        state = self._attributes.carried(node)
        aliases = [name for name in state if self._base.get(node, name, MISSING) is state[name]]
        return state | dict.fromkeys(aliases) | {NOTES: aliases} if state else None

    def extras(self, node: Any) -> Any:
        return self.settings(node)

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        items, state = in_order(context, keys, children), dict(extras or {})
        node = self._base.__new__(cls, items)
        aliases = state.pop(NOTES, ())
        self._attributes.write(node, state | {name: items[name] for name in aliases})
        return node


class OtherSequence(Remade):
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
        if length_of(node) != len(model.keys):
            raise _other_items(model, list)
        return node


class RebuiltAsList(Kind):
    """A container, such as a dict view, that cannot be made from its items."""

    def split(self, node: Any) -> Node:
        return Node(self, type(node), range(len(children := tuple(node))), children, None)

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        return children
