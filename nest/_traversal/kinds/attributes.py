"""Carrying an instance's other attributes over to its rebuilt copy."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Collection, Iterator
from types import GetSetDescriptorType, MemberDescriptorType, WrapperDescriptorType
from typing import Any


class Attributes:
    """Where the instances of one class keep attributes, and which of those are only caches."""

    def __init__(self, cls: type, skipped: Collection[str] = ()) -> None:
        """`skipped` names the attributes that the caller rebuilds by itself."""
        self.has_dict = cls.__dictoffset__ != 0
        is_hooked = not isinstance(class_attribute(cls, "__getattribute__"), WrapperDescriptorType)
        self.dict_of: Callable[[Any], dict[str, Any]] = _raw_dict if is_hooked else vars
        expected = [name for name in _hashes_expected_set(cls) if name not in skipped]
        self._reset = {name: _blank_hash(cls) for name in expected}
        self.dropped = frozenset((*skipped, *_cached_properties(cls), *_cached_hashes(cls)))
        self._slots = tuple(name for name in _slots(cls) if name not in self.dropped)
        self.has_other_slots = bool(self._slots or self._reset)
        has_own_dict = isinstance(class_attribute(cls, "__dict__"), GetSetDescriptorType)
        # A Munch, for one, shows its items as its `__dict__`, and has attributes behind that.
        self.hides_dict = self.has_dict and isinstance(class_attribute(cls, "__dict__"), property)
        self._stored = _hidden_dict if self.hides_dict else self.dict_of
        # Whether copying the `__dict__`, less `dropped`, is all that there is to do.
        self.are_plain = not self.has_other_slots and (has_own_dict or not self.has_dict)

    def read(self, node: object) -> dict[str, Any]:
        state = {}
        if self.has_dict:
            found = dict(self._stored(node))
            state = {name: value for name, value in found.items() if name not in self.dropped}
        for name in self._slots:
            try:
                state[name] = object.__getattribute__(node, name)
            except AttributeError:
                continue
        return state

    def write(self, node: object, state: dict[str, Any] | None) -> None:
        for name, blank in self._reset.items():
            object.__setattr__(node, name, blank)
        if state:
            for name, value in state.items():
                self.put(node, name, value)

    def put(self, node: object, name: str, value: object) -> None:
        if name in self._slots:
            object.__setattr__(node, name, value)
        else:
            self._stored(node)[name] = value


def _raw_dict(node: object) -> dict[str, Any]:
    """Like `vars`, but beneath a class's own `__getattribute__`."""
    return object.__getattribute__(node, "__dict__")  # type: ignore[no-any-return]


def _hidden_dict(node: object) -> dict[str, Any]:
    import ctypes  # Slow to import.

    signature = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object, ctypes.c_void_p)
    return signature(("PyObject_GenericGetDict", ctypes.pythonapi))(node, None)  # type: ignore[no-any-return]


def class_attribute(cls: type, name: str) -> Any:
    """Return what the class body, or a base's, holds under `name`, without running a descriptor."""
    return next((vars(base)[name] for base in cls.__mro__ if name in vars(base)), None)


def _slots(cls: type) -> set[str]:
    return {
        name
        for base in cls.__mro__
        if "__slots__" in vars(base)
        for name in vars(base)
        if isinstance(class_attribute(cls, name), MemberDescriptorType)
    }


def _cached_properties(cls: type) -> Iterator[str]:
    for base in cls.__mro__:
        members = vars(base)
        for name, member in members.items():
            # Django, Werkzeug and others have their own class of this name.
            named = type(member).__name__ == "cached_property"
            if named or issubclass(type(member), functools.cached_property):
                yield name
        # In a slotted class, attrs turns each into a slot that __getattr__ fills.
        if "__attrs_attrs__" in members and "__getattr__" in members:
            yield from members.get("__slots__", ())


def _names_in_hash(cls: type) -> tuple[str, ...]:
    code = getattr(cls.__hash__, "__code__", None)
    return code.co_names if code else ()


def _cached_hashes(cls: type) -> list[str]:
    """Return the attributes, such as `_hash`, in which `__hash__` keeps what it computes."""
    names = _names_in_hash(cls)
    if len(names) < 2:  # It only returns an attribute, and could not fill it again.
        return []
    return [
        name
        for name in names
        if name.startswith("_") and name.endswith("hash") and not callable(getattr(cls, name, None))
    ]


def keeps_fixed_hash(cls: type) -> bool:
    """Tell whether `__hash__` only returns what the constructor has computed."""
    names = _names_in_hash(cls)
    return len(names) == 1 and all(name.endswith("hash") and name != "hash" for name in names)


def _blank_hash(cls: Any) -> object:
    """Return what marks a cached hash as unknown: what `__hash__` first compares it with."""
    import dis  # Slow to import.

    for load, use in itertools.pairwise(dis.get_instructions(cls.__hash__)):
        if "CALL" in use.opname or "JUMP" in use.opname:
            break
        if use.opname in ("COMPARE_OP", "IS_OP"):
            if load.opname == "LOAD_GLOBAL":
                return cls.__hash__.__globals__.get(load.argval)
            return load.argval if type(load.argval) is int else None
    return None


def _hashes_expected_set(cls: type) -> list[str]:
    """Return the cached hashes that `__hash__` expects to find set."""
    if {"AttributeError", "getattr", "hasattr"} & set(_names_in_hash(cls)):
        return []
    has_default = (name for name in _cached_hashes(cls) if hasattr(cls, name))
    defaulted = set(has_default) - _slots(cls)
    return [name for name in _cached_hashes(cls) if name not in defaulted]
