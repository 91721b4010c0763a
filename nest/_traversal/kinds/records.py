"""Containers whose children go by field: namedtuples, attrs classes and dataclasses."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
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
    record_type = "namedtuple"
    is_basic = True

    def __init__(self, cls: Any) -> None:
        self.fields = tuple(cls._fields)
        self.family = f"namedtuple {cls.__name__}"
        self._attributes = Attributes(cls)
        self._is_bare = not self._attributes.has_dict
        self._iterates_plainly = cls.__iter__ is tuple.__iter__ and cls.__len__ is tuple.__len__
        self.c_can_rebuild = self._attributes.only_has_dict

    def split(self, node: Any) -> Node:
        children = tuple(node if self._iterates_plainly else tuple.__iter__(node))
        # tuple.__new__ can make an instance of any length.
        keys = self.fields if len(children) == len(self.fields) else range(len(children))
        aliases = () if self._is_bare else _aliases(vars(node), keys, children)
        return Node(self, type(node), keys, children, aliases)

    def settings(self, node: Any) -> Any:
        if self._is_bare:
            return None
        opened = self.split(node)
        aliases = [opened.keys[position] for position in opened.context]
        return self._attributes.carried(node) | dict.fromkeys(aliases) or None

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        if self._is_bare:
            return tuple.__new__(cls, children)
        node = tuple.__new__(cls, children)
        state = dict(extras or ())
        for position in context:
            state[keys[position]] = children[position]
        self._attributes.write(node, state)
        return node

    def can_build(self, keys: Sequence[Any]) -> bool:
        return keys in (self.fields, range(len(keys)))  # It is filled by position.


def _aliases(state: dict[str, Any], keys: Any, children: tuple[Any, ...]) -> tuple[int, ...]:
    """Return the positions of the items that are attributes too."""
    return tuple([i for i, key in enumerate(keys) if key in state and state[key] is children[i]])


# The keys, in a record's settings, of what it has as a sequence or an exception.
_ITEMS, _MAXLEN, _ARGUMENTS = ("base", "items"), ("base", "maxlen"), ("base", "args")


class Record(Kind):
    """An attrs class or a dataclass. The context is the (name, value) of each static field."""

    entry = "field"
    record_type = "record"
    is_basic = True

    def __init__(self, cls: type, told: tuple[str, ...] = ()) -> None:
        """`told` names the fields that are static only by another library's registration."""
        self._told = told
        declared = declared_fields(cls)
        names = [field.name for field in declared]
        self.static_fields = tuple(
            field.name for field in declared if _is_static(field.metadata) or field.name in told
        )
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
            self.c_can_rebuild = self._attributes.only_has_dict and has_room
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

    def settings(self, node: Any) -> Any:
        base, state = self._base, self._attributes.carried(node)
        if base is object:
            return state or None
        if base in (list, tuple, deque) and (items := list(base.__iter__(node))):
            state[_ITEMS] = items
        if base is deque and node.maxlen is not None:
            state[_MAXLEN] = node.maxlen
        if issubclass(base, BaseException):
            opened = self.split(node)
            fields = dict(zip(opened.keys, opened.children, strict=True))
            if (found := self._arguments_by_field(node, fields)) != self._usual_arguments(fields):
                state[_ARGUMENTS] = found
        return state or None

    def _arguments_by_field(self, error: Any, fields: dict[str, Any]) -> list[tuple[str, Any]]:
        """Return an exception's `args`: (the field's name, None), or else ("", the value)."""
        arguments = []
        for position, argument in enumerate(error.args):
            candidates = (*self._arguments[position : position + 1], *fields)
            names = [name for name in candidates if fields.get(name, error) is argument]
            arguments.append((names[0], None) if names else ("", argument))
        return arguments

    def _usual_arguments(self, fields: dict[str, Any]) -> list[tuple[str, Any]]:
        return [(name, None) for name in self._arguments if name in fields]

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        if self._base is object:
            node = object.__new__(cls)
        else:
            fields = dict((*zip(keys, children, strict=True), *context))
            node = self._allocate(cls, extras or {}, fields)
        if extras or self._attributes.has_other_slots:
            self._attributes.write(node, extras)
        write = self._write
        try:
            for position, name in enumerate(keys):
                write(node, name, children[position])
            for name, value in context:
                write(node, name, value)
        except AttributeError as error:
            raise cannot_rebuild(cls, f"its field {name!r} cannot be set") from error
        return node

    def can_build(self, keys: Sequence[Any]) -> bool:
        return set(keys) <= set(self.fields)  # A field may be unset.

    def origin(self) -> tuple[Any, ...]:
        return ("static fields", self._told) if self._told else ()

    def _allocate(self, cls: Any, settings: dict[Any, Any], fields: dict[str, Any]) -> Any:
        base = self._base
        if base in (list, tuple, deque):
            return new_sequence(cls, base, settings.get(_ITEMS, []), settings.get(_MAXLEN))
        if issubclass(base, BaseException):  # Copying and pickling call the class with its args.
            given = settings.get(_ARGUMENTS, self._usual_arguments(fields))
            arguments = [fields[name] if name else value for name, value in given]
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
