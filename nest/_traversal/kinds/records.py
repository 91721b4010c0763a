"""Containers whose children go by field: namedtuples, attrs classes and dataclasses."""

from __future__ import annotations

from collections import deque
from types import FunctionType, MemberDescriptorType
from typing import Any

from nest._base.wording import type_name
from nest._traversal.kinds.attributes import Attributes, class_attribute
from nest._traversal.kinds.construction import cannot_rebuild, native_base
from nest._traversal.kinds.kind import Kind, Node, Storage
from nest._traversal.kinds.sequences import new_sequence


def is_namedtuple_class(cls: type) -> bool:
    fields = getattr(cls, "_fields", None) if native_base(cls) is tuple else None
    return isinstance(fields, (tuple, list)) and all(type(name) is str for name in fields)


def is_attrs_class(cls: type) -> bool:
    return class_attribute(cls, "__attrs_attrs__") is not None


def is_dataclass_class(cls: type) -> bool:
    return class_attribute(cls, "__dataclass_fields__") is not None


class NamedTuple(Kind):
    storage = Storage.NAMEDTUPLE
    entry = "field"

    def __init__(self, cls: Any) -> None:
        self.fields = tuple(cls._fields)
        self.family = f"namedtuple {cls.__name__}"
        self._attributes = Attributes(cls)
        self._is_bare = not self._attributes.has_dict
        self._iterates_plainly = cls.__iter__ is tuple.__iter__ and cls.__len__ is tuple.__len__
        self.is_plain = self._attributes.are_plain

    def split(self, node: Any) -> Node:
        children = tuple(node if self._iterates_plainly else tuple.__iter__(node))
        # tuple.__new__ can make an instance of any length.
        keys = self.fields if len(children) == len(self.fields) else range(len(children))
        aliases = () if self._is_bare else _aliases(vars(node), keys, children)
        return Node(self, type(node), keys, children, aliases)

    def extras(self, node: Any) -> Any:
        return None if self._is_bare else self._attributes.read(node)

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        if self._is_bare:
            return tuple.__new__(cls, children)
        node = tuple.__new__(cls, children)
        state = dict(extras or ())
        for position in context:
            state[keys[position]] = children[position]
        self._attributes.write(node, state)
        return node


def _aliases(state: dict[str, Any], keys: Any, children: tuple[Any, ...]) -> tuple[int, ...]:
    """Return the positions of the items that are attributes too."""
    return tuple([i for i, key in enumerate(keys) if key in state and state[key] is children[i]])


class Record(Kind):
    """An attrs class or a dataclass. The context is the (name, value) of each static field."""

    entry = "field"

    def __init__(self, cls: type) -> None:
        declared = _declared_fields(cls)
        names = [field.name for field in declared]
        self.static_fields = tuple(field.name for field in declared if _is_static(field.metadata))
        self.fields = tuple(name for name in names if name not in self.static_fields)
        self.has_static = bool(self.static_fields)
        self._attributes = Attributes(cls, skipped=names)
        self._base = native_base(cls)
        self._read: Any = getattr if _reads_plainly(cls) else _read_raw
        is_guarded = class_attribute(cls, "__setattr__") is not vars(object)["__setattr__"]
        self._write: Any = _write_raw if is_guarded else setattr
        self._choose_storage(cls, [class_attribute(cls, name) for name in names])

    def _choose_storage(self, cls: type, members: list[Any]) -> None:
        slots = sum(isinstance(member, MemberDescriptorType) for member in members)
        descriptors = sum(
            (hasattr(type(member), "__get__") or hasattr(type(member), "__set__"))
            and not isinstance(member, FunctionType)
            for member in members
        )
        if self._base is not object or self._read is not getattr or descriptors > slots:
            return
        self.storage = Storage.FIELDS
        has_room = self._attributes.has_dict or slots == len(members)
        self.is_plain = has_room and self._attributes.are_plain
        self.dropped = self._attributes.dropped

    def split(self, node: Any) -> Node:
        read = self._read
        keys = self.fields
        children = []
        for name in keys:
            try:
                children.append(read(node, name))
            except AttributeError:  # An init=False field that nobody has set.
                keys = _without(name, keys)
        return Node(self, type(node), keys, children, self._static(node) if self.has_static else ())

    def _static(self, node: Any) -> tuple[tuple[str, Any], ...]:
        present = [name for name in self.static_fields if hasattr(node, name)]
        return tuple([(name, self._read(node, name)) for name in present])

    def static(self, context: Any) -> dict[str, Any]:
        return {f"static field {name!r}": value for name, value in context}

    def extras(self, node: Any) -> Any:
        base = self._base
        if base is object:
            return self._attributes.read(node)
        inherited: tuple[Any, Any] = [], None
        if base in (list, tuple, deque):
            inherited = list(base.__iter__(node)), node.maxlen if base is deque else None
        elif issubclass(base, BaseException):
            inherited = node.args, None
        return self._attributes.read(node), inherited

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        if self._base is object:
            state, node = extras, object.__new__(cls)
        else:
            state, inherited = extras or (None, ((), None))
            node = self._allocate(cls, *inherited)
        if state or self._attributes.has_other_slots:
            self._attributes.write(node, state)
        write = self._write
        try:
            for position, name in enumerate(keys):
                write(node, name, children[position])
            for name, value in context:
                write(node, name, value)
        except AttributeError as error:
            raise cannot_rebuild(cls, f"its field {name!r} cannot be set") from error
        return node

    def _allocate(self, cls: Any, items: Any, maxlen: int | None) -> Any:
        base = self._base
        if base in (list, tuple, deque):
            return new_sequence(cls, base, items, maxlen)
        if issubclass(base, BaseException):
            return base.__new__(cls, *items)
        raise cannot_rebuild(cls, f"its base {type_name(base)} has state that nest cannot copy")


def _declared_fields(cls: Any) -> tuple[Any, ...]:
    """Return the fields that the nearest decorated class declares or inherits."""
    members = next(
        vars(base)
        for base in cls.__mro__
        if "__attrs_attrs__" in vars(base) or "__dataclass_fields__" in vars(base)
    )
    if "__attrs_attrs__" in members:
        return tuple(members["__attrs_attrs__"])
    import dataclasses  # Slow to import, and loaded by now.

    return dataclasses.fields(cls)


def _without(name: str, names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple([each for each in names if each != name])


def _is_static(metadata: Any) -> bool:
    return bool(metadata.get("static", False) or not metadata.get("pytree_node", True))


def _reads_plainly(cls: type) -> bool:
    hooks = ("__getattribute__", "__getattr__")
    return not any(hook in vars(base) for base in cls.__mro__[:-1] for hook in hooks)


def _read_raw(node: object, name: str) -> Any:
    """Read what is stored, since that is what a rebuild writes."""
    try:
        return object.__getattribute__(node, name)
    except AttributeError:
        return getattr(node, name)


def _write_raw(node: object, name: str, value: object) -> None:
    object.__setattr__(node, name, value)
