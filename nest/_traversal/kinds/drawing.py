"""Telling from its names that a class's code draws from no global generator.

Watching the generators while it runs costs about a hundred microseconds, so this is decided once.
"""

from __future__ import annotations

import builtins
import contextlib
import enum
import types
from collections.abc import Collection, Iterator, Mapping
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

from nest._traversal.kinds.construction import is_written_in_c

# The standard modules that only compute.
_INERT_MODULES = frozenset(
    """abc bisect builtins collections copy enum functools heapq itertools math operator
    types typing""".split()  # noqa: SIM905
)
_EFFECTS = {"__import__", "eval", "exec"}
_DATA: tuple[type, ...] = (types.NoneType, int, float, str, bytes, enum.Enum, types.GenericAlias)
_DATA += (types.MemberDescriptorType, types.GetSetDescriptorType)
_INERT_NAMES = {name for each in (builtins, dict, list, set, str) for name in dir(each)} - _EFFECTS


def may_draw(cls: type, methods: Collection[str], data: Collection[str]) -> bool:
    """Follow `methods` through Python's functions and classes. A name that leads nowhere may draw.

    Each name stands for whatever has it, in any module or class that was met. `data` has names of
    attributes that are harmless on any object.
    """
    # A standard container's methods are not followed, but may call the last two.
    wanted, harmless = {*methods, "__setitem__", "insert"}, {*_INERT_NAMES, *methods, *data}
    of_any_object: set[str] = set()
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
                wanted.update(() if value is cls else ("__init__", "__new__"))
                for base in value.__mro__:
                    if not is_written_in_c(base) or not _is_inert(base.__module__):
                        namespaces[id(base)] = vars(base)
            elif type(value) is FunctionType:
                if not _is_inert(value.__globals__.get("__name__")):
                    for name, role in _names_in(value.__code__):
                        {"stored": harmless, "known": wanted}.get(role, of_any_object).add(name)
                    wanted |= of_any_object
                    namespaces[id(value.__globals__)] = value.__globals__
                    pending += _bound_values(value)
            elif type(value) in (dict, list, tuple, set, frozenset):
                pending += [*value.values()] if type(value) is dict else [*value]
            elif not _is_inert_object(value):
                return True
        found = [each[name] for each in namespaces.values() for name in wanted if name in each]
        pending = [value for value in found if id(value) not in seen]
    resolved = {name for each in namespaces.values() for name in wanted if name in each}
    return not harmless.issuperset((wanted - resolved) | of_any_object)


def _is_inert(module: object) -> bool:
    return str(module).partition(".")[0].lstrip("_") in _INERT_MODULES


def _is_inert_object(value: Any) -> bool:
    """Tell whether it is plain data, a type hint, or a function in C of an inert module."""
    if type(value) is BuiltinFunctionType:
        is_free = isinstance(value.__self__, ModuleType) and value.__name__ not in _EFFECTS
        return is_free and _is_inert(value.__module__)
    return isinstance(value, _DATA) or type(value) is object or type(value).__module__ == "typing"


def _names_in(code: CodeType) -> Iterator[tuple[str, str]]:
    """Yield each name with its role. The instance's attributes are "known", and a global's."""
    import dis  # Slow to import.

    instructions = list(dis.get_instructions(code))
    for before, each in zip([instructions[0], *instructions], instructions, strict=False):
        if isinstance(each.argval, CodeType):
            yield from _names_in(each.argval)
        elif each.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            # From Python 3.13 one instruction may load two variables.
            owner = before.argrepr.rpartition(" ")[2]
            is_known = before.opname == "LOAD_GLOBAL" or owner in ("self", "cls")
            yield each.argval, "known" if is_known else "of any object"
        elif each.opcode in dis.hasname:
            yield each.argval, "stored" if each.opname == "STORE_ATTR" else "known"


def _bound_values(function: FunctionType) -> Iterator[Any]:
    yield from (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values())
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # It is empty.
            yield cell.cell_contents
