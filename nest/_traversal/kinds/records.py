"""Containers whose children go by field: namedtuples, attrs classes and dataclasses."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Collection, Sequence
from types import MemberDescriptorType
from typing import Any

from nest._base.importing import imported
from nest._base.wording import type_name
from nest._traversal.kinds.attributes.access import Attributes
from nest._traversal.kinds.attributes.carrying import Source, WithAttributes
from nest._traversal.kinds.attributes.repeating import Run, guarded
from nest._traversal.kinds.construction import cannot_rebuild, class_attribute, native_base
from nest._traversal.kinds.initialisation.recipe import Recipe
from nest._traversal.kinds.kind import Kind, Node, Storage
from nest._traversal.kinds.sequences import new_sequence
from nest._traversal.kinds.subclasses import Subclass


def is_namedtuple_class(cls: type) -> bool:
    fields = getattr(cls, "_fields", None) if native_base(cls) is tuple else None
    return isinstance(fields, (tuple, list)) and all(type(name) is str for name in fields)


def is_attrs_class(cls: type) -> bool:
    return class_attribute(cls, "__attrs_attrs__") is not None


def is_dataclass_class(cls: type) -> bool:
    return class_attribute(cls, "__dataclass_fields__") is not None


class NamedTuple(Subclass):
    storage = Storage.NAMEDTUPLE
    entry = "field"
    record_type = "namedtuple"
    is_basic = True

    def __init__(self, cls: Any) -> None:
        self.fields = tuple(cls._fields)
        self.family = f"namedtuple {cls.__name__}"
        attributes = Attributes(cls)
        self._is_bare = not attributes.has_dict
        self._iterates_plainly = cls.__iter__ is tuple.__iter__ and cls.__len__ is tuple.__len__
        self._is_native = attributes.only_has_dict
        self._analyse_subclass(cls, attributes)
        self._ways = ((False, "one by one"), (True, "one by one"))

    def split(self, node: Any) -> Node:
        children = tuple(node if self._iterates_plainly else tuple.__iter__(node))
        # tuple.__new__ can make an instance of any length.
        keys = self.fields if len(children) == len(self.fields) else range(len(children))
        aliases = () if self._is_bare else _aliases(vars(node), keys, children)
        return Node(self, type(node), keys, children, aliases)

    def _followers(self, opened: Node) -> Collection[str]:
        return [opened.keys[position] for position in opened.context]

    def assemble(self, cls: Any, keys: Any, context: Any, state: Any, children: Any) -> Any:
        node = tuple.__new__(cls, children)
        if state or context:
            self._attributes.write(node, (state or {}) | {keys[at]: children[at] for at in context})
        return node

    def can_build(self, keys: Sequence[Any]) -> bool:
        return keys in (self.fields, range(len(keys)))  # It is filled by position.


def _aliases(state: dict[str, Any], keys: Any, children: tuple[Any, ...]) -> tuple[int, ...]:
    """Return the positions of the items that are attributes too."""
    return tuple([i for i, key in enumerate(keys) if key in state and state[key] is children[i]])


# The keys, in a record's settings, of what it has as a sequence or an exception.
_ITEMS, _MAXLEN, _ARGUMENTS = ("base", "items"), ("base", "maxlen"), ("base", "args")


class Record(WithAttributes):
    """An attrs class or a dataclass. The context is the (name, value) of each static field."""

    entry = "field"
    record_type = "record"
    is_basic = True
    _kept: Collection[str] = ()  # the `_computed` that are given even if they stay the same

    def __init__(self, cls: type, meta: tuple[str, ...] = (), recipe: Recipe | None = None) -> None:
        """`meta` names fields that a registration makes static, as JAX's `meta_fields` does."""
        self._meta = meta
        declared = declared_fields(cls)
        names = [field.name for field in declared]
        self.static_fields = tuple(
            field.name for field in declared if _is_static(field.metadata) or field.name in meta
        )
        self.fields = tuple(name for name in names if name not in self.static_fields)
        self.has_static = bool(self.static_fields)
        attributes = Attributes(cls, skipped=names)
        self._base, self._recipe = native_base(cls), recipe or Recipe(cls, declared)
        self._read: Any = getattr if reads_plainly(cls) else _read_raw
        is_guarded = class_attribute(cls, "__setattr__") is not vars(object)["__setattr__"]
        self._write: Any = _write_raw if is_guarded else setattr
        self._arguments = tuple(field.name for field in declared if _is_argument(cls, field))
        is_direct = not self._recipe.descriptors and class_attribute(cls, "__getattr__") is None
        # Whether a field may be somewhere else than in the attribute of its name.
        self.has_hooks = not is_direct or self._read is not getattr
        if self._base is object and is_direct:
            self.storage = Storage.FIELDS
            has_room = attributes.has_dict or all(
                isinstance(class_attribute(cls, name), MemberDescriptorType) for name in names
            )
            self._is_native = attributes.only_has_dict and has_room
        self._passes_over = False
        self._analyse(cls, attributes, self._recipe.code)

    def _set_flags(self) -> None:
        if self._jax_copy is None:
            late = self._recipe.late(self._code, self._caches.blanks)
            self._computed = [n for n in late if self._passes_over or n in self.static_fields]
        self.derives_fields = not set(self._computed).isdisjoint(self.fields)
        super()._set_flags()

    def passing_over(self, cls: type) -> Kind | None:
        kind = self._changed(_passes_over=True)
        return None if kind._computed == self._computed else kind

    def giving(self, keys: Collection[Any]) -> Kind:
        named = [name for name in self._computed if name in keys and name not in self._kept]
        return self._changed(_kept=[*self._kept, *named]) if named else self

    def split(self, node: Any) -> Node:
        values = self._read_fields(node, self.fields)
        keys = self.fields if len(values) == len(self.fields) else tuple(values)
        static = self._read_fields(node, self.static_fields).items() if self.has_static else ()
        return Node(self, type(node), keys, [*values.values()], tuple(static))

    def _read_fields(self, node: Any, names: Sequence[str]) -> dict[str, Any]:
        read, values = self._read, {}
        for name in names:
            try:
                values[name] = read(node, name)
            except AttributeError:  # An init=False field that nobody has set.
                continue
        return values

    def static(self, context: Any) -> dict[str, Any]:
        return {
            f"static field {name!r}": value for name, value in context if name not in self._computed
        }

    def _values(self, model: Node) -> dict[str, Any]:
        values = dict(zip(model.keys, model.children))  # noqa: B905 (it is slower)
        return values | dict(model.context) if model.context else values

    def _state(self, node: Any) -> dict[Any, Any]:
        base, state = self._base, self._attributes.read(node)
        if self._computed:
            state.update(self._read_fields(node, self._computed))
        if base is object:
            return state
        if base in (list, tuple, deque) and (items := list(base.__iter__(node))):
            state[_ITEMS] = items
        if base is deque and node.maxlen is not None:
            state[_MAXLEN] = node.maxlen
        if issubclass(base, BaseException):
            fields = self._read_fields(node, self.fields)
            if (found := self._arguments_by_field(node, fields)) != self._usual_arguments(fields):
                state[_ARGUMENTS] = found
        return state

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

    def _given(self, source: Source, model: Node) -> Collection[str]:
        values, old = self._values(model), source.state
        return [
            n
            for n in self._computed
            if n in self._kept or (n in values and not self.same_leaves([old.get(n)], [values[n]]))
        ]

    def _parameters(self, model: Node, way: Any) -> Collection[str]:
        return self._recipe.parameters

    def _given_to_code(self, model: Node, faults: list[str] | None) -> dict[str, Any]:
        """Return the fields that the initialisation starts from."""
        values, code = self._values(model), self._code
        for name in self._recipe.sets:
            values.pop(name, None)
        for name in values if code.reads is None else code.reads:
            if name in values and faults is not None:
                values[name] = guarded(values[name], code, faults)
        return values

    def _keeps(self, node: Any, given: Any, same: Callable[[Any, Any], bool]) -> bool:
        for name, value in given.items():
            if (found := self._read(node, name)) is not value and not same(found, value):
                return False
        return True

    def initialise(self, cls: Any, given: Any, arguments: dict[str, Any], way: Any) -> Any:
        node = self._allocate(cls, {}, given)
        self._recipe.run(node, given, arguments, self._write)
        return node

    def _completes(self, run: Run, model: Node, state: dict[Any, Any]) -> bool:
        is_simple = self._is_native and not (self._computed or self._blanks or self._jax_copy)
        values = self._values(model)
        if not is_simple or len(values) < len(self.dropped):  # It may have set an unset field.
            return False
        self._fill(run.instance, values, state)
        return True

    def assemble(self, cls: Any, keys: Any, context: Any, state: Any, children: Any) -> Any:
        values = dict(zip(keys, children))  # noqa: B905
        for name, value in context:
            values[name] = value
        if self._computed and state:
            values |= {name: state[name] for name in self._computed if name in state}
            state = {name: value for name, value in state.items() if name not in self._computed}
        node = self._allocate(cls, state or {}, values)
        self._fill(node, values, state)
        return node

    def _fill(self, node: Any, values: dict[str, Any], state: Any) -> None:
        if state:
            self._attributes.write(node, state)
        try:
            for name, value in values.items():
                self._write(node, name, value)
        except AttributeError as error:
            raise cannot_rebuild(type(node), f"its field {name!r} cannot be set") from error

    def can_build(self, keys: Sequence[Any]) -> bool:
        return set(keys) <= set(self.fields)  # A field may be unset.

    def origin(self) -> tuple[Any, ...]:
        return ("static fields", self._meta) if self._meta else ()

    def _allocate(self, cls: Any, settings: dict[Any, Any], fields: dict[str, Any]) -> Any:
        base = self._base
        if base is object:
            return object.__new__(cls)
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
    return tuple(imported("dataclasses").fields(cls))  # It is slow to import, and loaded by now.


def _is_argument(cls: type, field: Any) -> bool:
    """Tell whether an exception of this class has the field among its `args`."""
    return bool(field.init and (is_attrs_class(cls) or not field.kw_only))


def _is_static(metadata: Any) -> bool:
    return bool(metadata.get("static", False) or not metadata.get("pytree_node", True))


def reads_plainly(cls: type) -> bool:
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
