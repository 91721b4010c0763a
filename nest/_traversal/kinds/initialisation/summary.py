"""What a rebuild needs to know of a class's initialisation. It is decided once for the class."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from types import FunctionType
from typing import Any

from nest._traversal.kinds.construction import class_attribute
from nest._traversal.kinds.initialisation.allow_list import package_of
from nest._traversal.kinds.initialisation.bytecode import Expression
from nest._traversal.kinds.initialisation.known_classes import (
    derives_nothing,
    is_repeatable,
    is_scipys_result,
)
from nest._traversal.kinds.initialisation.reading import ITEM_WRITERS, Change, Reading
from nest._traversal.kinds.initialisation.scopes import (
    Scope,
    home_of,
    is_compiled,
    is_generated,
    is_initialiser,
    parameters_of,
)
from nest._traversal.kinds.kind import MISSING


class Initialisation:
    """The summary of a `Reading`. It must not refer to the class, which it would keep alive."""

    def __init__(self, reading: Reading, homes: Iterable[str] = ()) -> None:
        """`homes` are the attributes, beside the fields, that hold the children."""
        cls, scopes = reading.cls, [scope for scope, _ in reading.scopes.values()]
        compiled = _compiled_owners(cls)
        known = _known_owners(cls, scopes) - compiled
        self.is_compiled = bool(compiled)  # Any such method may keep a cache.
        reading.faults |= dict.fromkeys(compiled, "is in a compiled class")  # the better reason
        reading.escapes |= compiled
        if has_metaclass_call(cls):
            reading.distrust(len(cls.__mro__) - 1, "has a metaclass with a __call__")
        if not known and _stores_on_look_up(cls):
            reading.distrust(len(cls.__mro__) - 1, "is partly in __getattr__")
        written = {scope.owner for scope in scopes if not is_generated(scope.function)}
        self.exists = bool((written | reading.escapes) - known)
        self.faults = reading.faults | dict.fromkeys(written & known, "calls other code")
        self.is_vouched_for = self.is_known = False
        self.escapes = any(not is_scipys_result(cls.__mro__[n]) for n in reading.escapes - known)
        self.writes, self.looks_inside = reading.writes, reading.looks_inside
        self.takes_options = reading.takes_options
        self.parameters = {name for scope in scopes for name in parameters_of(scope.function)[1:]}
        # The fields that it may read; None for all.
        self.reads = None if reading.uses_whole or self.parameters else reading.loaded

        stores = [each for each in reading.changes if each.value and each.name != "__dict__"]
        self.stored = {each.name for each in stores}
        self.mentioned = reading.mentioned | self.stored
        self.made = {each.name for each in stores if each.value and each.value.op != "variable"}
        # What it sets without the children; and what it may set to one of them, with its key.
        stores = [each for each in stores if each.scope.owner not in known]
        stores = [each for each in stores if not (known and is_generated(each.scope.function))]
        self.plain = self.stored - {each.name for each in stores}
        self.references: dict[str, Any] = {}
        self.constants: dict[str, Any] = {}  # the values of some plain ones
        for each in stores:
            if each.value is None or not _is_only_change(each, reading.changes):
                continue
            variables, scope = each.scope.variables(each.value), each.scope
            others = {*reading.fields, *homes} - {each.name}
            if variables and not variables <= _options(reading, scope, others):
                if (key := _key_of(each.value, scope)) is not MISSING:
                    self.references[each.name] = key
            elif each.name not in reading.mentioned and not _is_shared(each, reading):
                if not self.escapes or each.value.op == "variable":
                    self.plain.add(each.name)
                if not variables and (value := scope.constant(each.value)) is not MISSING:
                    self.constants[each.name] = value
        self.derived = self.stored - self.plain
        self.consulted = self.stored & _consulted(reading)
        # What the container updates with each item that is put in.
        changes = Reading(cls, ITEM_WRITERS if hasattr(cls, "__getitem__") else ()).changes
        self.tracked = {c.name for c in changes if c.scope.owner not in known and _tracks(c)}
        for base in filter(is_repeatable, cls.__mro__):
            vars(self).update(vars(self.vouched_for(cls, base)), takes_options=False, is_known=True)

    @property
    def fault(self) -> str:
        """The first thing that it does beyond computing, or ""."""
        return next(iter(self.faults.values()), "")

    def vouched_for(self, cls: type, base: type) -> Initialisation:
        """Return a copy in which the code of `base`, and of its own bases, is safe to run again."""
        vouched = copy.copy(self)
        vouched.faults = {n: text for n, text in self.faults.items() if n not in _owners(cls, base)}
        vouched.is_vouched_for = not vouched.faults
        return vouched


def has_metaclass_call(cls: type) -> bool:
    return isinstance(class_attribute(type(cls), "__call__"), FunctionType)


def _stores_on_look_up(cls: type) -> bool:
    """Tell whether `__getattr__` sets attributes, which it may compute from the children."""
    reading = Reading(cls, ["__getattr__"])
    return reading.sets_unnamed or any(c.value and c.is_computed() for c in reading.changes)


def _owners(cls: type, base: type) -> set[int]:
    return {n for n, each in enumerate(cls.__mro__) if each in base.__mro__}


def _compiled_owners(cls: type) -> set[int]:
    """Return those that have a method without bytecode, and that no table covers."""
    bases = [base for base in cls.__mro__ if derives_nothing(base) or is_repeatable(base)]
    return {
        n
        for n, each in enumerate(cls.__mro__)
        if any(is_compiled(m.fget if type(m) is property else m) for m in vars(each).values())
    }.difference(*[_owners(cls, base) for base in bases])


def _known_owners(cls: type, scopes: list[Scope]) -> set[int]:
    """Return those in the table, and those that have only what the same package wraps them in."""
    bases = list(filter(derives_nothing, cls.__mro__))
    packages, own = set(map(package_of, bases)), set()
    for scope in scopes:
        function = scope.function
        is_wrapper = home_of(function) in packages and not is_initialiser(function)
        if not is_wrapper and not is_generated(function):
            own.add(scope.owner)
    known = {n for base in bases for n in _owners(cls, base)}
    return known and known | {*range(len(cls.__mro__))} - own


def _is_only_change(store: Change, changes: list[Change]) -> bool:
    """Tell whether it is unconditional, and alone but for the compiler's copies of it."""
    forms = {
        (each.scope.function, each.statement.place, each.value and each.value.form())
        for each in changes
        if each.name == store.name
    }
    return len(forms) == 1 and not store.scope.is_conditional


def _is_shared(store: Change, reading: Reading) -> bool:
    """Tell whether what it makes gets another name too, as in `self.a = b = []`."""
    made = {each for each in store.statement.walk() if each.op in ("call", "collection")}
    own = {each.statement for each in reading.changes if each.name == store.name}
    others = [each for each in reading.statements() if each.op in ("assign", "set attribute")]
    return any(not made.isdisjoint(each.walk()) for each in others if each not in own)


def _consulted(reading: Reading) -> set[str]:
    """Return the attributes that it reads for more than updating them."""
    names = set()
    for statement in reading.statements():
        parts = set(statement.walk())
        updated = {each.name for each in reading.changes if each.statement in parts}
        names |= {each.name for each in parts if each.op == "attribute"} - updated
    return names & reading.loaded


def _key_of(value: Expression, scope: Scope) -> Any:
    """Return the key in `self.x`, `self["x"]`, `kwargs["x"]` or a parameter `x`, or `MISSING`."""
    if value.op == "variable" and value.name in parameters_of(scope.function):
        return value.name
    if value.op == "item" and scope.is_options(value.operands[0]):
        return scope.resolve(value.operands[-1])
    if value.op not in ("attribute", "item") or not scope.is_instance(value.operands[0]):
        return MISSING
    return value.name if value.op == "attribute" else scope.resolve(value.operands[-1])


def _options(reading: Reading, scope: Scope, homes: set[str]) -> set[str]:
    """Return the parameters that cannot be children, since no statement stores them as such.

    Only the outermost functions have any: their callers cannot have computed them from a child.
    """
    roots: dict[bool, tuple[Scope, list[Expression]]] = {}
    for each, statements in reading.scopes.values():
        if each.function in reading.reached:
            roots.setdefault(each.function.__name__ == "__new__", (each, statements))
    if not any(each.function is scope.function for each, _ in roots.values()):
        return set()
    if issubclass(reading.cls, tuple) and True not in roots:  # A standard `__new__` takes them all.
        return set()
    options = set(parameters_of(scope.function)) - set(reading.fields)
    beside = {each.statement for each in reading.changes if each.value and each.name not in homes}
    for each, statements in roots.values():
        options -= each.instance
        for statement in statements:
            if statement.op == "test" or not beside.isdisjoint(statement.walk()):
                continue
            parts = statement.operands
            if statement.name == "POP_TOP" and parts and parts[0].op == "call":
                callee, *parts = parts[0].operands
                if not each.variables(callee) and not any(map(each.is_instance, parts)):
                    continue  # As in `print(unit)`.
            options -= {statement.name}.union(*map(each.variables, parts))
    return options


def _tracks(change: Change) -> bool:
    function = change.scope.function
    key = parameters_of(function)[1:2] if function.__name__ == "__setitem__" else ()
    return change.scope.is_conditional or change.is_computed(*key)
