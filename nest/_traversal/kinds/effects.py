"""Telling from its names that a class's code can reach no file and no global generator.

Watching those while it runs costs about a hundred microseconds, so this is decided once.
"""

from __future__ import annotations

import builtins
import contextlib
import enum
import types
from collections.abc import Collection, Iterator, Mapping
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

# The standard modules that only compute.
_INERT_MODULES = frozenset(
    """abc bisect builtins collections copy enum functools heapq itertools math operator
    types typing""".split()  # noqa: SIM905
)
_EFFECTS = {"__import__", "breakpoint", "eval", "exec", "input", "open"}
_DATA: tuple[type, ...] = (types.NoneType, int, float, str, bytes, enum.Enum, types.GenericAlias)
_DATA += (types.MemberDescriptorType, types.GetSetDescriptorType)
_INERT_NAMES = {name for each in (builtins, dict, list, set, str) for name in dir(each)} - _EFFECTS


def may_have_effects(cls: type, names: Collection[str], attributes: Collection[str]) -> bool:
    """Follow `names` through Python's functions and classes. A name that leads nowhere may have.

    Each name stands for whatever has it, in any module or class that was met. `attributes` are
    names that hold data.
    """
    # A standard container's methods are not followed, but may call the last two.
    wanted = {*names, "__init__", "__new__", "__setitem__", "insert"}
    namespaces: dict[int, Mapping[str, Any]] = {}
    seen: dict[int, Any] = {}
    pending: list[Any] = [cls]
    while pending:
        for value in pending:
            if id(value) in seen:
                continue
            seen[id(value)] = value
            if isinstance(value, ModuleType) and _is_inert(value.__name__):
                namespaces[id(value)] = {name: None for name in vars(value) if name not in _EFFECTS}
            elif isinstance(value, (classmethod, staticmethod, property)):
                pending += [getattr(value, name, None) for name in ("__func__", "fget", "fset")]
            elif isinstance(value, type):
                own = [base for base in value.__mro__ if not _is_inert(base.__module__)]
                namespaces |= {id(base): vars(base) for base in own}
            elif type(value) is FunctionType:
                if not _is_inert(value.__globals__.get("__name__")):
                    wanted.update(_names_in(value.__code__))
                    namespaces[id(value.__globals__)] = value.__globals__
                    pending += _bound_values(value)
            elif type(value) in (dict, list, tuple, set, frozenset):
                pending += [*value.values()] if type(value) is dict else [*value]
            elif not _is_inert_object(value):
                return True
        found = [each[name] for each in namespaces.values() for name in wanted if name in each]
        pending = [value for value in found if id(value) not in seen]
    unknown = wanted - _INERT_NAMES - set(attributes)
    return not all(any(name in each for each in namespaces.values()) for name in unknown)


def _is_inert(module: object) -> bool:
    return str(module).partition(".")[0].lstrip("_") in _INERT_MODULES


def _is_inert_object(value: Any) -> bool:
    """Tell whether it is plain data, a type hint, or a function in C of an inert module."""
    if type(value) is BuiltinFunctionType:
        is_free = isinstance(value.__self__, ModuleType) and value.__name__ not in _EFFECTS
        return is_free and _is_inert(value.__module__)
    return isinstance(value, _DATA) or type(value) is object or type(value).__module__ == "typing"


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _bound_values(function: FunctionType) -> Iterator[Any]:
    yield from (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values())
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # It is empty.
            yield cell.cell_contents
