"""Containers whose children go by field: namedtuples, attrs classes and dataclasses."""

from __future__ import annotations

import typing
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


class _Inherited(typing.NamedTuple):
    """The extras of a record that derives from a sequence or an exception."""

    state: dict[str, Any]
    items: list[Any]
    maxlen: int | None


class _Field(typing.NamedTuple):
    name: str


class Record(Kind):
    """An attrs class or a dataclass. The context is the (name, value) of each static field."""

    entry = "field"

    def __init__(self, cls: type) -> None:
        declared = declared_fields(cls)
        names = [field.name for field in declared]
        self.static_fields = tuple(field.name for field in declared if _is_static(field.metadata))
        self.fields = tuple(name for name in names if name not in self.static_fields)
        self.has_static = bool(self.static_fields)
        self._attributes = Attributes(cls, skipped=names)
        self._base = native_base(cls)
        self._read: Any = getattr if _reads_plainly(cls) else _read_raw
        is_guarded = class_attribute(cls, "__setattr__") is not vars(object)["__setattr__"]
        self._write: Any = _write_raw if is_guarded else setattr
        self._hooks_writes = _hooks_writes(cls)
        self._arguments = tuple(field.name for field in declared if _is_argument(cls, field))
        if self._base is object and self._read is getattr and not _has_descriptors(cls):
            self.storage = Storage.FIELDS
            has_room = self._attributes.has_dict or all(
                isinstance(class_attribute(cls, name), MemberDescriptorType) for name in names
            )
            self.is_plain = self._attributes.are_plain and has_room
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
        items: Any = ()
        if base in (list, tuple, deque):
            items = list(base.__iter__(node))
        elif issubclass(base, BaseException):
            items = self._arguments_by_field(node)
        maxlen = node.maxlen if base is deque else None
        return _Inherited(self._attributes.read(node), items, maxlen)

    def _arguments_by_field(self, error: Any) -> list[Any]:
        """Return an exception's `args`, with a `_Field` for each one that is a field's value."""
        opened = self.split(error)
        values = dict(zip(opened.keys, opened.children, strict=True))
        arguments = []
        for position, argument in enumerate(error.args):
            candidates = (*self._arguments[position : position + 1], *values)
            names = [name for name in candidates if values.get(name, error) is argument]
            arguments.append(_Field(names[0]) if names else argument)
        return arguments

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        if self._base is object:
            state, node = extras, object.__new__(cls)
        else:
            state = extras and extras.state
            node = self._allocate(cls, extras, dict((*zip(keys, children, strict=True), *context)))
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

    def _allocate(self, cls: Any, inherited: _Inherited | None, fields: dict[str, Any]) -> Any:
        base = self._base
        if base in (list, tuple, deque):
            _, items, maxlen = inherited or (None, [], None)
            return new_sequence(cls, base, items, maxlen)
        if issubclass(base, BaseException):  # Copying and pickling call the class with its args.
            usual = [_Field(name) for name in self._arguments if name in fields]
            items = usual if inherited is None else inherited.items
            arguments = [fields[each.name] if type(each) is _Field else each for each in items]
            error = base.__new__(cls, *arguments)
            BaseException.__init__(error, *arguments)
            return error
        raise cannot_rebuild(cls, f"its base {type_name(base)} has state that nest cannot copy")


def declared_fields(cls: Any) -> tuple[Any, ...]:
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


def is_hooked_record(cls: type) -> bool:
    """Tell whether code of the record's own runs when a field is read or written."""
    return _has_descriptors(cls) or _hooks_writes(cls) or not _reads_plainly(cls)


def _has_descriptors(cls: type) -> bool:
    members = (class_attribute(cls, field.name) for field in declared_fields(cls))
    return any(
        (hasattr(type(member), "__get__") or hasattr(type(member), "__set__"))
        and not isinstance(member, (FunctionType, MemberDescriptorType))
        for member in members
    )


def _hooks_writes(cls: type) -> bool:
    """Tell whether it has a `__setattr__` other than those that attrs and dataclasses write."""
    members = next(vars(base) for base in cls.__mro__ if "__setattr__" in vars(base))
    method = members["__setattr__"]
    is_generated = getattr(members.get("__dataclass_params__"), "frozen", False) or (
        members.get("__attrs_own_setattr__") or getattr(method, "__module__", "") == "attr._make"
    )
    return isinstance(method, FunctionType) and not is_generated


def _is_argument(cls: type, field: Any) -> bool:
    """Tell whether an exception of this class has the field among its `args`."""
    return bool(field.init and (is_attrs_class(cls) or not field.kw_only))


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
