"""Containers that store their children in a way of their own.

The constructor makes one where calling it is safe. Otherwise a container that wraps one dict or
list is copied around a new one.
"""

from __future__ import annotations

import operator
from collections import OrderedDict, UserDict, UserList
from collections.abc import Collection, Sequence
from types import GetSetDescriptorType, MemberDescriptorType
from typing import Any

from nest._base.errors import StructureError
from nest._base.wording import format_keys, type_name
from nest._traversal.kinds.attributes.access import Attributes
from nest._traversal.kinds.attributes.carrying import CARRIED, DERIVED, Source, WithAttributes
from nest._traversal.kinds.attributes.comparison import (
    MUTABLE,
    alike,
    detached,
    is_array,
    is_atom,
    parts,
)
from nest._traversal.kinds.attributes.repeating import (
    Run,
    guarded,
    lost_argument,
    named,
    not_repeated,
)
from nest._traversal.kinds.construction import (
    Attempt,
    cannot_rebuild,
    describe_error,
    in_order,
    is_written_in_c,
    native_base,
)
from nest._traversal.kinds.initialisation.caches import is_named_as_cache
from nest._traversal.kinds.initialisation.known_classes import known_settings
from nest._traversal.kinds.initialisation.reading import Reading
from nest._traversal.kinds.initialisation.scopes import is_built_in, signature_of
from nest._traversal.kinds.initialisation.summary import Initialisation
from nest._traversal.kinds.kind import MISSING, NOTES, Kind, Node

# Stands among the attributes for what a dict or list that the class derives from has in it.
_BASE = "items of the base"
# The state of a container that wraps a dict or list has its name and its class under this key.
_STORE = ("base", "store")


class Constructed(Kind):
    """A kind that can make its containers by calling their class."""

    def __init__(self, cls: type) -> None:
        self._attributes = Attributes(cls)

    def split(self, node: Any) -> Node:
        raise NotImplementedError

    def construct(self, model: Node, arguments: dict[str, Any]) -> Any:
        """Call the class with the children of `model` and the keywords `arguments`, or raise."""
        raise NotImplementedError


class OwnStorage(WithAttributes, Constructed):
    _only_constructs = True
    _may_fall_back = False  # whether to copy it around a new store if its constructor fails

    def __init__(self, cls: type, fields: Collection[str] = ()) -> None:
        """`fields` are the parameters that take the children, if that is not the first one."""
        super().__init__(cls)
        self._base: Any = next((b for b in cls.__mro__ if b in (OrderedDict, dict, list)), None)
        self._in_c = _attributes_in_c(cls)
        signature = signature_of(cls, "__init__") or signature_of(cls, "__new__")
        taken = [*(fields or list(signature)[:1]), "*", "**"]
        self._signature = {k: v for k, v in signature.items() if k not in taken}
        self._known_settings = known_settings(cls)
        # The attributes that may be its store.
        self._homes = {"data"} if issubclass(cls, (UserDict, UserList)) else set()
        self._homes |= Reading(cls, ["__getitem__", "__iter__", "__getattr__"]).loaded
        code = Initialisation(Reading(cls, ("__new__", "__init__"), fields), self._homes)
        for base in cls.__mro__ if code.fault else ():
            # A class whose own `copy` calls its constructor has said that this is safe.
            copying = {"copy", "__copy__"} & vars(base).keys()
            if not is_built_in(base) and Reading(base, copying).constructs:
                code = code.vouched_for(cls, base)
        self._analyse(cls, self._attributes, code)
        self.wraps_own_dict = self._read_from == ["__dict__"]

    def _set_flags(self) -> None:
        super()._set_flags()
        self._always_runs = self._is_never_plain = True
        self._is_harmless = self._code.is_vouched_for or not self._code.looks_inside
        self.c_can_rebuild = self._is_native

    def _state(self, node: Any) -> dict[Any, Any]:
        state = {"__dict__": vars(node)} if self.wraps_own_dict else self._attributes.read(node)
        for name in self._in_c:
            state[name] = getattr(node, name, None)
        if self._base is not None and self._base.__len__(node):
            state[_BASE] = list.copy(node) if self._base is list else dict(self._base.items(node))
        return state

    def extras(self, node: Any) -> Any:
        return Source(node)  # It is read only if the rebuild has to.

    def _extras_at_hand(self, node: Any) -> Any:
        return self._read(Source(node))

    def _read(self, source: Source) -> Source:
        opened, state = self.split(source.container), self._state(source.container)
        stores = [name for name, value in state.items() if _is_store(value, opened)]
        if not opened.keys:  # Then any empty list passes for one.
            stores = [name for name in stores if name in self._homes] or [_BASE] * bool(self._base)
        if len(stores) == 1:
            state[_STORE] = stores[0], type(state.pop(stores[0], {}))
        source.opened, source.state = opened, state
        return source

    def settings(self, node: Any) -> Any:
        try:
            settings = self._for_layout(self._read(Source(node)))
        except StructureError as error:
            reason = vars(error).get("reason", str(error))
            if (cause := error.__cause__) is not None:  # Its message may quote a leaf.
                reason = reason.replace(describe_error(cause), type_name(type(cause)))
            return {NOTES: {"is_refused": reason}}
        settings[NOTES]["store"] = settings.pop(_STORE, None)
        return settings

    def upgraded(self, old: Node, settings: Any) -> tuple[Any, Any]:
        """Format 2 lacks the store, and what the constructor gave again."""
        notes = (settings or {}).get(NOTES, {})
        if notes.get("is_refused") and "rows" not in notes:
            return old.context, {NOTES: {"is_refused": "calling it did not give it back"}}
        homes = sorted(self._homes & self._code.made - {*(settings or ())})
        homes = ["__dict__"] if self.wraps_own_dict else [_BASE] if self._may_fall_back else homes
        derived = (
            [] if self.wraps_own_dict else sorted(self._code.stored - {*homes, *(settings or ())})
        )
        settings = {**(settings or {}), NOTES: {"derived": derived}}
        settings = {NOTES: {}} | (super().upgraded(old, settings)[1] or {})
        if len(homes) == 1 and (self._code.exists or not self._can_run):
            settings[NOTES]["store"] = homes[0], list if self.entry == "index" else dict
        return old.context, settings

    def _is_carried(self, name: str, value: object) -> bool:
        if not self._can_run:
            return name in self._in_c or super()._is_carried(name, value)
        return name in self._code.plain and is_atom(value) and not is_named_as_cache(name)

    def _parameters(self, model: Node, way: Any) -> Collection[str]:
        return self._signature

    def _fate(self, source: Source, name: str, base: Run) -> str:
        if base.instance is None and (name in self._in_c or super()._is_carried(name, None)):
            return CARRIED
        return super()._fate(source, name, base)

    def _unreproduced(self, name: str, value: object, made: dict[str, Any]) -> str:
        """An object that the constructor makes from the children may be a store of them."""
        is_object = not is_atom(value) and not is_array(value)
        if is_named_as_cache(name):
            return DERIVED
        if name not in made or name == _BASE:
            return CARRIED
        if self._known_settings is not None and made.keys() >= {*self._known_settings}:
            return DERIVED if is_object and name not in self._known_settings else CARRIED
        is_guessed = not all(named(each, made) for each in self._signature)
        if name not in self._code.plain and (
            is_object or (is_guessed and name in self._code.stored)
        ):
            return "its constructor does not give it again from the old children"
        return super()._unreproduced(name, value, made)

    def _run(self, model: Node, state: dict[Any, Any], ways: Sequence[Any], is_final: bool) -> Run:
        """It fails only if the constructor must not be called. If the call fails, it raises."""
        code, names = self._code, {each: named(each, state) for each in self._signature}
        if code.is_vouched_for and not code.exists and state.get(_STORE):
            return Run(None, ways, "")  # It derives nothing, and might wrap the children anew.
        arguments = {each: state[name] for each, name in names.items() if name is not None}
        faults = [] if self._can_run else [code.fault]
        if code.is_vouched_for:  # It might enlist with an object such as an owner.
            kept = [k for k, v in arguments.items() if not self._signature[k] or _is_option(v)]
            arguments = {name: detached(arguments[name]) for name in kept}
        elif lost := [k for k in names if k not in arguments and self._signature[k]]:
            return Run(None, ways, lost_argument(lost[0]))
        elif code.takes_options:
            return Run(None, ways, lost_argument("**"))
        given, options = model, arguments
        if not code.is_vouched_for:
            options = guarded(arguments, code, faults)
            given = model if self._is_harmless else self._given_to_code(model, faults)
        if faults:
            return Run(None, ways, not_repeated(faults[0]))
        try:
            if any(map(operator.is_not, given.children, model.children)):
                self.construct(given, options)
                if not alike(list(given.children), list(model.children)):
                    raise cannot_rebuild(model.type, "calling it changes its children in place")
            node = self.construct(model, arguments)
            self._check_children(node, model, arguments, is_final)
        except StructureError:
            if not self._may_fall_back:
                raise
            return Run(None, ways, "its constructor does not take the children alone")
        return Run(node, ways, "", self._state(node))

    def _check_children(
        self, node: Any, model: Node, names: Collection[str], is_final: bool
    ) -> None:
        """It may sort or convert new leaves, but not old ones, nor by a setting such as a scale."""
        is_strict = not is_final or not all(self._signature.get(name) for name in names)
        with Attempt(model.type, "reading a new one"):
            found = self.split(node).children
        for child, given in zip(found, model.children, strict=True):
            if child is given:
                continue
            is_rewrapped = type(child) is type(given) and self.entry != "index" and parts(given)
            if (is_strict or is_rewrapped) and not alike(child, given):
                cause = f"its {format_keys('attribute', sorted(names))}" if names else "calling it"
                raise cannot_rebuild(model.type, f"{cause} would change its children")

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        if type(extras) is Source:
            extras = self._read(extras) if extras.opened is None else extras
        elif extras and NOTES in extras:
            if reason := extras[NOTES].get("is_refused"):
                raise cannot_rebuild(cls, reason)
            extras = extras | {_STORE: extras[NOTES].get("store")}
        return super().build(cls, keys, context, extras, children)

    def _is_unchanged(self, source: Source, model: Node) -> bool:
        return not self._can_run and super()._is_unchanged(source, model)

    def _completes(self, run: Run, model: Node, state: dict[Any, Any]) -> bool:
        node, cls = run.instance, type(run.instance)
        self._check_readable(cls, state)
        changes = {
            k: v for k, v in state.items() if k != _STORE and v is not run.state.get(k, MISSING)
        }
        if changes:
            with Attempt(cls, "restoring its attributes"):
                before = self.split(node)
                self._write(node, changes)
            self._check_children(node, before, list(map(str, changes)), False)
        return True

    def assemble(self, cls: Any, keys: Any, context: Any, state: Any, children: Any) -> Any:
        if state.get(_STORE) is None:
            fault = self._code.fault or "may be given other values than plain data and arrays"
            remedy = "call nest.register_repeatable if that is safe to run again"
            raise cannot_rebuild(cls, f"only its constructor can fill it, which {fault}; {remedy}")
        name, store_class = state[_STORE]
        order = keys if self.entry == "field" else self.key_order(context)
        items = children if order is None else in_order(order, keys, children)
        with Attempt(cls, "copying it around new children"):
            is_frozen = name == _BASE and not hasattr(self._base, "__setitem__")
            node = native_base(cls).__new__(cls, *[items] * is_frozen)
            if name == "__dict__":
                vars(node).update(items)
            elif name != _BASE:
                self._attributes.put(node, name, store_class(items))
            elif order is None:
                list.extend(node, items)
            elif not is_frozen:
                for key, child in items.items():
                    self._base.__setitem__(node, key, child)
            self._write(node, state)
            if not self._keeps(node, Node(self, cls, keys, children, context), operator.is_):
                raise cannot_rebuild(cls, "a copy around new children does not give them back")
        return node

    def _write(self, node: Any, state: dict[Any, Any]) -> None:
        if _BASE in state:
            raise cannot_rebuild(type(node), "it holds more than the children it shows")
        self._attributes.write(node, {k: v for k, v in state.items() if k not in self._in_c})
        for name in self._in_c:
            if name in state and not alike(getattr(node, name, None), state[name]):
                setattr(node, name, state[name])


def _is_store(value: Any, opened: Node) -> bool:
    """Tell whether `value` is a built-in container of just the children."""
    is_indexed = isinstance(opened.keys, range)
    classes = (list, tuple) if is_indexed else (dict, OrderedDict)
    if type(value) not in classes or len(value) != len(opened.keys):
        return False
    found = value if is_indexed else [value.get(key, MISSING) for key in opened.keys]
    return all(map(operator.is_, found, opened.children))


def _is_option(value: object) -> bool:
    return type(value) in MUTABLE or callable(value) or not hasattr(value, "__dict__")


def _attributes_in_c(cls: type) -> tuple[str, ...]:
    """Return the public attributes, such as `maxlen`, that a base written in C keeps."""
    return tuple(
        name
        for base in filter(is_written_in_c, cls.__mro__)
        for name, member in vars(base).items()
        if isinstance(member, (GetSetDescriptorType, MemberDescriptorType)) and name[0] != "_"
    )
