"""Telling which attributes are caches: what a getter or `__hash__` computes from the instance."""

from __future__ import annotations

import functools
from types import FunctionType
from typing import Any, NamedTuple

from nest._base.classes import cached_by_class
from nest._traversal.kinds.construction import class_attribute
from nest._traversal.kinds.initialisation.bytecode import Expression, statements_of
from nest._traversal.kinds.initialisation.reading import Reading
from nest._traversal.kinds.initialisation.scopes import is_built_in, parameters_of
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
            is_cache = reading.loaded or reading.uses_whole or reading.escapes or not reading.scopes
            caches.blanks.update({name: MISSING}) if is_cache else caches.created.add(name)
        elif _is_caching(member):
            caches.blanks[name] = MISSING
    if "__attrs_attrs__" in members:
        # In a slotted class, attrs turns each cached property into a slot that __getattr__ fills.
        for name in (getattr(members.get("__getattr__"), "__defaults__", None) or [()])[0]:
            caches.blanks[name] = MISSING
        if "_attrs_cached_hash" in getattr(cls.__hash__, "__code__", _NO_CODE).co_names:
            caches.blanks["_attrs_cached_hash"] = None
    filled: set[str] = set()
    helpers: set[object] = set()
    for reading in (
        Reading(cls, [name]) for name, each in members.items() if _is_getter(name, each)
    ):
        filled |= _filled_by(reading)
        caches.created.update(each.name for each in reading.changes)
        helpers.update(scope.function for scope, _ in reading.scopes.values())
    methods = {
        k: v for k, v in members.items() if type(v) is FunctionType and k not in _INITIALISERS
    }
    memoising = [k for k, v in methods.items() if any(map(is_named_as_cache, v.__code__.co_names))]
    changes = [each for each in Reading(cls, memoising).changes if each.scope.is_conditional]
    memos = {each.name for each in changes if is_named_as_cache(each.name)}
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
    return name.startswith("_cached_") or (name.startswith("_") and name.endswith("_cache"))


def _filled_by(getter: Reading) -> set[str]:
    """Return what it computes. A list or dict that it adds to counts if it also consults that."""
    statements = [each for _, some in getter.scopes.values() for each in some]
    uses = [each for each in statements if each.op == "test" or each.name == "RETURN_VALUE"]
    consulted = {part.name for each in uses for part in each.walk() if part.op == "attribute"}
    changes = [each for each in getter.changes if not each.scope.is_implicit]
    filled = {c.name for c in changes if c.is_computed() and (c.value or c.name in consulted)}
    flags = {c.name for c in changes if c.value and c.value.op == "constant"}
    return filled and filled | flags  # One that says "computed" goes with the values.


def _is_getter(name: str, member: Any) -> bool:
    """A method is one if it takes nothing, and returns the only attribute that it tests."""
    if isinstance(member, property) or name == "__hash__":
        return True
    if not isinstance(member, FunctionType) or len(parameters_of(member)) != 1:
        return False
    statements = _if_it_stores(member)
    stored = {
        each.name for each in statements if each.op == "set attribute" and each.is_conditional
    }
    results = [each.operands[-1] for each in statements if each.name == "RETURN_VALUE"]
    tests = [part for each in statements if each.op == "test" for part in each.walk()]
    returned = {each.name for each in results if each.op == "attribute"} & stored
    tested = {each.name for each in tests if each.op == "attribute"} - {"__dict__"}
    return len(returned) == 1 and tested <= returned


def _given_to(method: Any) -> set[str]:
    """Return the attributes to which a method assigns something that it is given."""
    given = parameters_of(method)[1:] if isinstance(method, FunctionType) else ()
    stores = [each for each in _if_it_stores(method) if each.op == "set attribute"] if given else []
    return {e.name for e in stores for p in e.walk() if p.op == "variable" and p.name in given}


def _if_it_stores(function: FunctionType) -> list[Expression]:
    """Return its statements; but most methods set no attribute, and need not be read."""
    import opcode  # Slow to import.

    code = function.__code__
    return statements_of(code) if opcode.opmap["STORE_ATTR"] in code.co_code[::2] else []


def _is_caching(member: object) -> bool:
    """Django, PyTorch, SQLAlchemy and others have cached properties of their own."""
    if type(member).__name__.lower().replace("_", "") in _CACHING:
        return True
    code = getattr(class_attribute(type(member), "__get__"), "__code__", _NO_CODE)
    is_data = class_attribute(type(member), "__set__") is not None
    return not is_data and not {"__dict__", "setattr"}.isdisjoint(code.co_names)
