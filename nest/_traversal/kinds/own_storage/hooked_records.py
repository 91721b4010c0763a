"""Records with code of their own: an initialisation, or hooks on their fields."""

from __future__ import annotations

import contextlib
import functools
import sys
from collections.abc import Callable
from types import GetSetDescriptorType, MemberDescriptorType, WrapperDescriptorType
from typing import Any

from nest._base.errors import StructureError
from nest._traversal.kinds.attributes import class_attribute
from nest._traversal.kinds.construction import cannot_rebuild, refusing
from nest._traversal.kinds.dependencies import Dependencies, stored_by
from nest._traversal.kinds.kind import MISSING, NOTES, Kind, Node
from nest._traversal.kinds.own_storage.deriving import Deriving, attempted
from nest._traversal.kinds.own_storage.guards import Copies
from nest._traversal.kinds.own_storage.inspection import alike, is_atom
from nest._traversal.kinds.own_storage.remaking import Remade, Run, Source, parameters_of
from nest._traversal.kinds.records import Record, declared_fields, is_attrs_class

_NATIVE = (GetSetDescriptorType, MemberDescriptorType, WrapperDescriptorType)


class DerivingRecord(Deriving, Record):
    """It runs its hook, such as `__post_init__`; or `__init__`, if that sets other attributes."""

    def __init__(self, cls: Any, told: tuple[str, ...], passes_over: bool = False) -> None:
        """With `passes_over`, an `init=False` field whose value stays counts as an attribute."""
        super().__init__(cls, told)
        declared = declared_fields(cls)
        names = [field.name for field in declared]
        hook = "__attrs_post_init__" if is_attrs_class(cls) else "__post_init__"
        self._keywords, self._has_finalizer = _keywords(cls), hasattr(cls, "__del__")
        own = {*names, *self.dropped}
        on_write = ["__setattr__"] if stored_by(cls, "__setattr__") - own else []
        stored = stored_by(cls, "__init__", skipped=[hook, *(f"{name}=" for name in names)]) - own
        if stored or on_write or (not hasattr(cls, hook) and _hands_itself_on(cls, names)):
            self._initialiser, self._parameters = "__init__", parameters_of(cls, "__init__")
            self._takes = {k: v for k, v in self._keywords.items() if v in self._parameters}
            self._takes = self._keywords if "**" in self._parameters else self._takes
            self._parameters = {k: v for k, v in self._parameters.items() if k not in self._takes}
        else:
            self._initialiser, self._parameters = hook, _init_variables(cls)
            self._takes = {}
        code = Dependencies(cls, [self._initialiser, *on_write], names)
        late = [field for field in declared if not field.init]
        computed = [f.name for f in late if getattr(f.default, "takes_self", False)]
        if computed:  # By attrs, from a method that may read any field.
            code.reads, code.calls_out, code.may_draw = None, True, True
        cached = [field.name for field in late if field.name in self._attributes.computed_caches]
        code.sources |= dict.fromkeys([*computed, *cached])
        self._late = tuple([field.name for field in late if code.may_derive(field.name)])
        self._outputs = tuple([n for n in self._late if passes_over or n in self.static_fields])
        self._depend_on(code)
        self.listed -= {*names} if not code.escapes else set()
        self.c_can_rebuild = self.c_can_rebuild and not self._outputs

    @property
    def is_needed(self) -> bool:
        return super().is_needed or bool(self._late)

    @property
    def is_pure(self) -> bool:
        """Whether it has a hook that only sets attributes: to literals, or from its children."""
        code, children = self._code, set(self.fields)
        derived = {name for name in code.sources if children & (self._sources(name) or set())}
        return (
            self._initialiser != "__init__"
            and not (code.calls_out or code.writes or code.escapes or self._has_finalizer)
            and not (self._parameters or self._late or self._attributes.computed_caches)
            and (self.c_can_rebuild and self._attributes.has_dict)
            and bool(derived)
            and derived | code.literals.keys() == code.sources.keys()
            and code.sources.keys().isdisjoint(self.fields + self.static_fields)
        )

    def passing_over(self, cls: type) -> Kind | None:
        return None if self._late == self._outputs else type(self)(cls, self._told, True)

    def static(self, context: Any) -> dict[str, Any]:
        return super().static([pair for pair in context if pair[0] not in self._outputs])

    def _state(self, node: Any) -> dict[str, Any]:
        state = self._attributes.read(node)
        for name in self._outputs:
            if hasattr(node, name):
                state[name] = getattr(node, name)
        return state

    def _stale(self, source: Source, model: Node) -> tuple[str, ...]:
        given, state = dict(zip(model.keys, model.children, strict=True)), source.state.state
        stale = super()._stale(source, model)
        return tuple(
            [name for name in stale if name not in given or given[name] is state.get(name)]
        )

    def _fields(self, model: Node) -> dict[str, Any]:
        """Return the fields that the initialisation must take as they are."""
        pairs = (*zip(model.keys, model.children, strict=True), *model.context)
        return {name: value for name, value in pairs if name not in self._outputs}

    def initialise(self, model: Node, arguments: dict[str, Any], way: Any) -> Run:
        fields = self._fields(model)
        node = Record.build(self, model.type, list(fields), (), None, list(fields.values()))
        return attempted(node, functools.partial(self._call, node, model.type, fields, arguments))

    def _call(self, node: Any, cls: Any, fields: dict[str, Any], arguments: dict[str, Any]) -> None:
        for field in declared_fields(cls) if self._outputs else ():
            if field.name in self._outputs and (value := _default(field, node)) is not MISSING:
                object.__setattr__(node, field.name, value)
        if self._initialiser == "__init__":
            taken = {keyword: fields[name] for name, keyword in self._takes.items()}
            cls.__init__(node, **taken, **arguments)
        elif hasattr(cls, self._initialiser):
            values = []
            for name, has_default in self._parameters.items():
                if name not in arguments and not has_default:
                    raise TypeError(f"no attribute has the argument {name!r}")
                values.append(arguments.get(name, cls.__dataclass_fields__[name].default))
            getattr(cls, self._initialiser)(node, *values)

    def _around(self, model: Node, arguments: dict[str, Any], failed: Run) -> Run:
        fields = self._fields(model)
        # Equinox's modules can be written to only while their metaclass says so.
        stand_in = _with_fixed_fields(model.type, fields, ["__setattr__"] * failed.is_frozen)
        copy = Copies(are_writable=True).of
        given = copy(fields) if self._takes else fields
        return attempted(stand_in, lambda: self._call(stand_in, model.type, given, copy(arguments)))

    def has_children(self, node: Any, model: Node, same: Callable[[Any, Any], bool]) -> bool:
        for name, value in self._fields(model).items():
            if not same(self._read(node, name), value):
                return False
        return True

    def copied(self, model: Node, copy: Callable[[Any], Any]) -> Node:
        reads = self._code.reads
        pairs = (*zip(model.keys, model.children, strict=True), *model.context)
        new = [(k, copy(v) if reads is None or k in reads else v) for k, v in pairs]
        count = len(model.keys)
        return Node(self, model.type, model.keys, [v for _, v in new[:count]], tuple(new[count:]))

    def _assemble(self, model: Node, settings: Any, derived: dict[Any, Any]) -> Any:
        if self._outputs:
            pairs = zip(model.keys, model.children, strict=True)
            children = [derived.get(key, child) for key, child in pairs]
            context = tuple([(name, derived.get(name, value)) for name, value in model.context])
            model = Node(self, model.type, model.keys, children, context)
            derived = {name: value for name, value in derived.items() if name not in self._outputs}
        return super()._assemble(model, settings, derived)


def _hands_itself_on(cls: type, fields: list[str]) -> bool:
    return Dependencies(cls, ["__init__"], fields).escapes


def _keywords(cls: type) -> dict[str, str]:
    fields = [field for field in declared_fields(cls) if field.init]
    return {field.name: getattr(field, "alias", None) or field.name for field in fields}


def _init_variables(cls: Any) -> dict[str, bool]:
    """Tell of each `InitVar` of a dataclass whether it has a default."""
    fields = getattr(cls, "__dataclass_fields__", {}).values()
    return {f.name: _is_given(f.default) for f in fields if "InitVar" in str(f.type)}


def _is_given(default: object) -> bool:
    absent = (("dataclasses", "MISSING"), ("attr", "NOTHING"))
    return all(default is not getattr(sys.modules.get(m), name, MISSING) for m, name in absent)


def _default(field: Any, node: Any) -> Any:
    if hasattr(field.default, "takes_self"):  # An attrs Factory.
        return field.default.factory(*[node] * field.default.takes_self)
    if callable(factory := getattr(field, "default_factory", None)):
        return factory()
    return field.default if _is_given(field.default) else MISSING


def _with_fixed_fields(cls: type, fields: dict[str, Any], without: list[str]) -> Any:
    """Return what passes for an instance, but gives copies of its fields and ignores writes.

    A subclass would do, but making one runs the code of the class and of its metaclass.
    """
    stand_in = type(cls.__name__, (), {"__class__": property(lambda _: cls)})
    without = [*without, "__class__", "__del__", "__getattribute__"]
    for base in cls.__mro__[-2::-1]:
        for name, member in vars(base).items():
            if not isinstance(member, _NATIVE) and name not in without:
                setattr(stand_in, name, member)
    for name, value in fields.items():
        read = functools.partial(lambda value, _: Copies(are_writable=True).of(value), value)
        setattr(stand_in, name, property(read, lambda *_: None))
    return object.__new__(stand_in)


class HookedRecord(DerivingRecord):
    """A record that may keep its fields in a store of its own, which its constructor makes."""

    def __init__(self, cls: type, told: tuple[str, ...], passes_over: bool = False) -> None:
        super().__init__(cls, told, passes_over)
        self._remade = _Constructed(cls)
        self.c_can_rebuild = False

    def extras(self, node: Any) -> Any:
        return self._remade.extras(node) if self._has_store(node) else super().extras(node) or {}

    def settings(self, node: Any) -> Any:
        if self._has_store(node):
            return self._remade.settings(node)
        opened, settings = self.split(node), dict(super().settings(node) or {})
        for name, child in zip(opened.keys, opened.children, strict=True):
            settings = {k: v for k, v in settings.items() if not _is_home(k, v, name, child)}
        return settings or None

    def _has_store(self, node: Any) -> bool:
        state = self._remade.attributes(node)
        opened = self.split(node)
        others = [v for k, v in state.items() if k not in opened.keys and not is_atom(v)]
        for name, child in zip(opened.keys, opened.children, strict=True):
            if any(type(each) is dict and each.get(name, each) is child for each in others):
                return self._hooks_writes or name not in state
            is_at_hand = any(_is_home(key, value, name, child) for key, value in state.items())
            if others and not is_at_hand and class_attribute(type(node), name) is not child:
                return True
        return False

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        if type(extras) is Source:
            has_store = extras.state is None
        else:
            has_store = bool(extras) and "derived" not in extras.get(NOTES, ["derived"])
        if has_store:
            return self._remade.build(cls, keys, context, extras, children)
        if extras is None and keys and self._needs_constructor(cls, keys[0], children[0]):
            with contextlib.suppress(StructureError):
                return self._remade.build(cls, keys, context, None, children)
        return super().build(cls, keys, context, extras, children)

    def _needs_constructor(self, cls: Any, name: str, child: Any) -> bool:
        """With no original to look at, try whether a field can be set on a blank instance."""
        if self._base is not object:
            return False
        blank = object.__new__(cls)
        try:
            (setattr if self._hooks_writes else object.__setattr__)(blank, name, child)
        except Exception as error:
            return isinstance(error, (AttributeError, RecursionError))
        return self._has_store(blank)


def _is_home(attribute: Any, value: object, field: str, child: object) -> bool:
    """A descriptor commonly keeps the field `x` in an attribute like `_x`."""
    return value is child and field in str(attribute)


class _Constructed(Remade):
    entry = "field"

    def __init__(self, cls: type) -> None:
        super().__init__(cls)
        self._record = Record(cls)
        self._keywords = _keywords(cls)
        self._parameters = {
            name: is_optional
            for name, is_optional in parameters_of(cls, "__init__").items()
            if name not in self._keywords.values()
        }

    def attributes(self, node: Any) -> dict[str, Any]:
        return self._attributes.read(node)

    def split(self, node: Any) -> Node:
        return self._record.split(node)

    def construct(self, model: Node, arguments: dict[str, Any]) -> Any:
        fields = dict(zip(model.keys, model.children, strict=True)) | dict(model.context)
        keywords = {self._keywords[k]: v for k, v in fields.items() if k in self._keywords}
        with refusing(model.type, "it has a store of its own, and calling it with its fields"):
            node = model.type(**keywords, **arguments)
            for name in fields.keys() - self._keywords.keys():
                setattr(node, name, fields[name])
        found = self.split(node)
        for name, child in zip(found.keys, found.children, strict=True):
            if name in fields and not alike(child, fields[name]):
                reason = f"it has a store of its own, and calling it changes the field {name!r}"
                raise cannot_rebuild(model.type, reason)
        return node
