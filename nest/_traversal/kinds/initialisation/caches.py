"""Telling which attributes are caches: what a getter or `__hash__` computes from the instance."""

from __future__ import annotations

import functools
from types import FunctionType
from typing import Any, NamedTuple

from nest._base.classes import cached_by_class
from nest._base.importing import require
from nest._traversal.kinds.construction import class_attribute
from nest._traversal.kinds.initialisation.bytecode import Expression, statements_of
from nest._traversal.kinds.initialisation.reading import Reading
from nest._traversal.kinds.initialisation.scopes import is_built_in, is_generated, parameters_of
from nest._traversal.kinds.kind import MISSING

_CACHING = {"cachedproperty", "lazyproperty", "memoizedproperty"}
_INITIALISERS = ("__new__", "__init__", "__post_init__", "__attrs_post_init__", "__setstate__")


class Caches(NamedTuple):
    blanks: dict[str, Any]  # for each, what marks it as empty; MISSING if that is its absence
    settable: set[str]  # what a getter computes unless a method has set it, so it may be either
    created: set[str]  # what a getter only creates, such as an empty list


@cached_by_class
def caches_of(cls: type) -> Caches:
    bases = [base for base in cls.__mro__[::-1] if not is_built_in(base)]
    members = {name: member for base in bases for name, member in vars(base).items()}
    caches = Caches({}, set(), set())
    for name, member in members.items():
        if isinstance(member, functools.cached_property):
            reading = Reading(cls, [name])
            if reading.loaded or reading.uses_whole or reading.escapes or not reading.scopes:
                caches.blanks[name] = MISSING
            else:
                caches.created.add(name)
        elif _is_caching(member):
            caches.blanks.update({prefix + name: MISSING for prefix in ("", *_prefixes(member))})
    if "__attrs_attrs__" in members:
        # In a slotted class, attrs turns each cached property into a slot that __getattr__ fills.
        if is_generated(members.get("__getattr__")):
            caches.blanks.update(dict.fromkeys(members["__getattr__"].__defaults__[0], MISSING))
        if is_generated(cls.__hash__):  # Beside the fields, it may read where it keeps its result.
            read = {*cls.__hash__.__code__.co_names} - {a.name for a in members["__attrs_attrs__"]}
            caches.blanks.update({name: None for name in read if name[0] == "_" and "hash" in name})
    filled: set[str] = set()
    helpers: set[object] = set()
    for getter in [name for name, each in members.items() if _is_getter(name, each)]:
        filled |= _filled_by(reading := Reading(cls, [getter]))
        caches.created.update(each.name for each in reading.changes)
        helpers.update(scope.function for scope, _ in reading.scopes.values())
    methods = {
        k: v for k, v in members.items() if type(v) is FunctionType and k not in _INITIALISERS
    }
    memos = _memos(cls, members)
    if filled or memos:
        setters = {each.fset for each in members.values() if isinstance(each, property)}
        set_by_user = set().union(*map(_given_to, {*methods.values(), *setters} - helpers))
        caches.settable.update(filled & set_by_user - memos)
        blanks = dict.fromkeys(filled - set_by_user | memos, MISSING)
        for name, value, _, scope in Reading(cls, _INITIALISERS[:-1]).changes[::-1]:
            if name in blanks and value is not None and scope.function not in helpers:
                blanks[name] = scope.constant(value)
        caches.blanks.update(blanks)
    return caches


_NO_CODE = (lambda: None).__code__


def is_named_as_cache(name: str) -> bool:
    return name.startswith("_cached_") or (name[:1] == "_" and name.endswith(("_cache", "_memo")))


def _memos(cls: type, members: dict[str, Any]) -> set[str]:
    """Return the attributes named as caches that a method fills, or that start as an empty dict."""
    users, names = [], set[str]()
    for name, member in members.items():
        function = member.fget if isinstance(member, property) else member
        code = function.__code__ if type(function) is FunctionType else _NO_CODE
        if name not in _INITIALISERS and any(map(is_named_as_cache, code.co_names)):
            users.append(name)
        if "__dict__" in code.co_names:
            names.update(each for each in code.co_consts if type(each) is str)
    names.update(each.name for each in Reading(cls, users).changes if each.scope.is_conditional)
    for name, value, _, scope in Reading(cls, _INITIALISERS[:-1] if users else ()).changes:
        if value is not None and isinstance(scope.constant(value), dict):
            names.add(name)
    return set(filter(is_named_as_cache, names))


def _filled_by(getter: Reading) -> set[str]:
    """Return what it computes. A list or dict that it adds to counts if it also consults that."""
    statements = getter.statements()
    tested = {name for each in statements if each.op == "test" for name in _names_in(each)}
    consulted = tested.union(*[_names_in(e) for e in statements if e.name == "RETURN_VALUE"])
    changes = [each for each in getter.changes if not each.scope.is_implicit]
    filled = {c.name for c in changes if c.is_computed() and (c.value or c.name in consulted)}
    # What it advances each time, such as a cursor, is state.
    always = [c for c in changes if c.value and not c.scope.is_conditional]
    filled -= {c.name for c in always if c.value and c.name in _names_in(c.value)} - tested
    written = {e.operands[1].name for e in statements if e.op == "set item" and e.is_conditional}
    for each in statements:  # As in `memo = self.memo`, before `memo[key] = ...`.
        if each.op == "assign" and each.name in written and each.operands[0].op == "attribute":
            filled |= {each.operands[0].name} & getter.loaded - {"__dict__"}
    flags = {c.name for c in changes if c.value and c.value.op == "constant"}
    return filled and filled | flags  # One that says "computed" goes with the values.


def _is_getter(name: str, member: Any) -> bool:
    """A method is one if it takes nothing, and returns an attribute that it only checks for."""
    if isinstance(member, property) or name == "__hash__":
        return True
    if not isinstance(member, FunctionType) or len(parameters_of(member)) != 1:
        return False
    statements = statements_of(member.__code__)
    results = [each.operands[-1] for each in statements if each.name == "RETURN_VALUE"]
    returned = {each.name for each in results if each.op == "attribute"}
    tests = [each for each in statements if each.op == "test"]
    tested = {part for each in tests for part in each.walk()}
    stores = [each for each in statements if each.op == "set attribute" and each.name in returned]
    for store in stores:  # As a running mean does, it may update the attribute.
        loads = {e.name for e in store.walk() if e.op == "attribute" and e not in tested}
        if not store.is_conditional or store.name in loads:
            return False
    checks = [names - {"__dict__"} for names in map(_names_in, tests) if names & returned]
    if not checks:  # As with `try: return self.x`.
        return len(returned) == 1 and bool(stores) and not any(map(_names_in, tests))
    return len(returned) == 1 and all(each == returned for each in checks)


def _names_in(statement: Expression) -> set[str]:
    """Return the attributes that it reads, and its strings, which may name some."""
    parts = [each for each in statement.walk() if each.op in ("attribute", "constant")]
    return {each.name for each in parts if type(each.name) is str}


def _given_to(method: Any) -> set[str]:
    """Return the attributes to which a method assigns something that it is given."""
    given = parameters_of(method)[1:] if isinstance(method, FunctionType) else ()
    # Most methods set no attribute, and need not be read.
    if not given or require("dis").opmap["STORE_ATTR"] not in method.__code__.co_code[::2]:
        return set()
    stores = [each for each in statements_of(method.__code__) if each.op == "set attribute"]
    return {e.name for e in stores for p in e.walk() if p.op == "variable" and p.name in given}


def _is_caching(member: object) -> bool:
    """Django, PyTorch, SQLAlchemy and others have cached properties of their own."""
    if type(member).__name__.lower().replace("_", "") in _CACHING:
        return True
    if isinstance(member, property):  # A decorator's, which makes up the attribute's name.
        return "setattr" in getattr(member.fget, "__code__", _NO_CODE).co_names
    code = getattr(class_attribute(type(member), "__get__"), "__code__", _NO_CODE)
    is_data = class_attribute(type(member), "__set__") is not None
    return not is_data and not {"__dict__", "setattr"}.isdisjoint(code.co_names)


def _prefixes(member: Any) -> list[str]:
    """Return what it may put before its name, to name the attribute that has its value."""
    hooks = [class_attribute(type(member), n) for n in ("__init__", "__set_name__", "__get__")]
    hooks.append(getattr(member, "fget", None))
    words = [word for each in hooks for word in getattr(each, "__code__", _NO_CODE).co_consts]
    return [word for word in words if type(word) is str and word[:1] == "_"]
