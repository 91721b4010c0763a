"""Functions, and what the names in one of them stand for."""

from __future__ import annotations

import builtins
import enum
from collections import OrderedDict
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from nest._traversal.kinds.construction import class_attribute, is_from_standard_library
from nest._traversal.kinds.initialisation.bytecode import Expression
from nest._traversal.kinds.kind import MISSING

_STAR, _TWO_STARS, _NESTED = 0x04, 0x08, 0x10  # among the flags of code; inspect is slow to import


class Scope(NamedTuple):
    """A function that one of a class's methods leads to."""

    function: Any
    cls: type
    owner: int  # the class that has that method, by its position in the MRO
    instance: set[str]  # the variable that holds it, if any
    closure: dict[str, Any]
    is_conditional: bool
    is_implicit: bool  # whether only an operator or a hook leads here, and no call by name

    def is_instance(self, value: Expression) -> bool:
        return value.op == "variable" and value.name in self.instance

    def is_own_attribute(self, value: Expression) -> bool:
        return value.op == "attribute" and self.is_instance(value.operands[0])

    def is_super(self, value: Expression) -> bool:
        return value.op == "call" and self.resolve(value.operands[0]) is builtins.super

    def is_options(self, value: Expression) -> bool:
        """Tell whether it is the function's `**` parameter."""
        has_any = bool(self.function.__code__.co_flags & _TWO_STARS) and value.op == "variable"
        return has_any and value.name == parameters_of(self.function)[-1]

    def variables(self, value: Expression) -> set[str]:
        """Return the local variables that it mentions, the instance among them."""
        names = {each.name for each in value.walk() if each.op in ("variable", "cell")}
        has_super = any(map(self.is_super, value.walk()))
        return names - self.closure.keys() | (self.instance if has_super else set())

    def resolve(self, value: Expression) -> Any:
        """Return the object that a literal, a global or a class's name leads to, or `MISSING`."""
        op, name, operands = value.op, value.name, value.operands
        if op == "constant":
            return name
        if op == "global":
            return self.function.__globals__.get(name, vars(builtins).get(name, MISSING))
        if op == "variable":
            return self.closure.get(name, MISSING)
        if op == "call" and len(operands) == 2 and self.is_instance(operands[1]):
            return self.cls if self.resolve(operands[0]) is type else MISSING
        if op != "attribute":
            return MISSING
        if self.is_instance(operands[0]):
            return self.cls if name == "__class__" else MISSING
        owner = self.resolve(operands[0])
        if isinstance(owner, ModuleType):
            return vars(owner).get(name, MISSING)
        if not isinstance(owner, type) or is_built_in(owner):
            return MISSING
        if isinstance(owner, enum.EnumMeta) or name in ("__name__", "__qualname__"):
            return getattr(owner, name, MISSING)
        member = class_attribute(owner, name)
        if isinstance(member, staticmethod):
            return member.__func__
        return MISSING if member is None else member

    def constant(self, value: Expression) -> Any:
        """Like `resolve`, but an empty container counts too."""
        if value.op == "collection" and not value.operands:
            return value.name()
        if value.op == "call" and len(value.operands) == 1:
            function = self.resolve(value.operands[0])
            is_empty = any(function is cls for cls in (list, dict, set, OrderedDict))
            return function() if is_empty else MISSING
        return self.resolve(value)


def is_built_in(cls: type) -> bool:
    """Tell whether its methods do nothing but keep items, as those of the standard containers."""
    modules = ("builtins", "collections", "collections.abc", "typing")
    return cls.__module__ in modules and is_from_standard_library(cls)


def is_compiled(function: object) -> bool:
    """Tell whether Nuitka or Cython has turned it into C. Its bytecode is then a dummy."""
    return type(function) is not FunctionType and hasattr(type(function), "__code__")


def is_generated(method: object) -> bool:
    """Tell whether dataclasses, namedtuple, attrs or pydantic wrote it."""
    method = method.__func__ if isinstance(method, staticmethod) else method
    if not isinstance(method, FunctionType):
        return False
    if method.__name__ == "__repr__":  # It is guarded against recursion.
        method = getattr(method, "__wrapped__", method)
    code, package = method.__code__, home_of(method)
    if package in ("attr", "collections", "pydantic") or package.startswith("namedtuple_"):
        return True
    if code.co_filename.startswith("<attrs generated"):
        return True
    if hasattr(code, "co_qualname"):
        return code.co_qualname.startswith("__create_fn__")
    is_nested = bool(code.co_flags & _NESTED)  # Python 3.10 has no qualified name there.
    return is_nested and (code.co_filename, code.co_firstlineno) == ("<string>", 2)


def is_initialiser(function: FunctionType) -> bool:
    """Tell whether it was written as one, in a class at the top of its module."""
    code = function.__code__
    return code.co_name in ("__new__", "__init__", "__post_init__") and not code.co_flags & _NESTED


def home_of(function: FunctionType) -> str:
    """Return the package that has its code, whatever `functools.wraps` says."""
    return str(function.__globals__.get("__name__")).partition(".")[0]


def parameters_of(function: FunctionType) -> tuple[str, ...]:
    code = function.__code__
    stars = (code.co_flags & (_STAR | _TWO_STARS)).bit_count()
    return code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + stars]


def signature_of(cls: type, method: str) -> dict[str, bool]:
    """Tell of each parameter after `self` whether it has a default. Stars stand for their own."""
    member = class_attribute(cls, method)
    function = member.__func__ if isinstance(member, staticmethod) else member
    if not isinstance(function, FunctionType):
        return {}
    code, names = function.__code__, parameters_of(function)
    required = code.co_argcount - len(function.__defaults__ or ())
    found = {name: at >= required for at, name in enumerate(names[: code.co_argcount]) if at}
    found |= {"*": True} if code.co_flags & _STAR else {}
    for name in names[code.co_argcount : code.co_argcount + code.co_kwonlyargcount]:
        found[name] = name in (function.__kwdefaults__ or {})
    return found | ({"**": True} if code.co_flags & _TWO_STARS else {})
