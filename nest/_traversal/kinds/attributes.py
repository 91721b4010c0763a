"""Carrying an instance's other attributes over to its rebuilt copy."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Iterator
from types import GetSetDescriptorType, MemberDescriptorType, MethodType, WrapperDescriptorType
from typing import Any

from nest._traversal.kinds.dependencies import caches_of
from nest._traversal.kinds.kind import MISSING

# Settings have (BOUND, name) for an attribute that is a method of the container, or the container
# itself. The value is the function, or None.
BOUND = "bound"
_CACHING = {"cachedproperty", "lazyproperty", "memoizedproperty"}


class Attributes:
    """Where the instances of one class keep attributes, and which of those are only caches."""

    def __init__(self, cls: type, skipped: Collection[str] = ()) -> None:
        """`skipped` names the attributes that the caller rebuilds by itself."""
        self.has_dict = cls.__dictoffset__ != 0
        is_hooked = not isinstance(class_attribute(cls, "__getattribute__"), WrapperDescriptorType)
        self.dict_of: Callable[[Any], dict[str, Any]] = _raw_dict if is_hooked else vars
        blanks, self.computed_caches = caches_of(cls)
        self._reset = {k: v for k, v in blanks.items() if v is not MISSING and k not in skipped}
        self.dropped = frozenset((*skipped, *_cached_properties(cls), *blanks))
        self._all_slots = frozenset(_slots(cls))
        self._slots = tuple(name for name in self._all_slots if name not in self.dropped)
        self.has_other_slots = bool(self._slots or self._reset)
        has_own_dict = isinstance(class_attribute(cls, "__dict__"), GetSetDescriptorType)
        # A Munch, for one, shows its items as its `__dict__`, and has attributes behind that.
        self.hides_dict = self.has_dict and isinstance(class_attribute(cls, "__dict__"), property)
        self._stored = hidden_dict if self.hides_dict else self.dict_of
        # Whether copying the `__dict__`, less `dropped`, is all that there is to do.
        self.only_has_dict = not self.has_other_slots and (has_own_dict or not self.has_dict)

    def read(self, node: object) -> dict[str, Any]:
        state = {}
        if self.has_dict:
            state = dict(self._stored(node))
            for name in self.dropped:
                state.pop(name, None)
        for name in self._slots:
            try:
                state[name] = object.__getattribute__(node, name)
            except AttributeError:
                continue
        return state

    def carried(self, node: object) -> dict[Any, Any]:
        """Return the attributes in a form that doesn't refer to `node`, for `write`."""
        return unbound(self.read(node), node)

    def write(self, node: object, state: dict[Any, Any] | None) -> None:
        for name, blank in self._reset.items():
            self.put(node, name, blank.copy() if type(blank) in (dict, list, set) else blank)
        for name, value in state.items() if state else ():
            if type(name) is not tuple:
                self.put(node, name, value)
            elif name[0] == BOUND:
                self.put(node, name[1], node if value is None else MethodType(value, node))

    def put(self, node: object, name: str, value: object) -> None:
        if name in self._all_slots:
            object.__setattr__(node, name, value)
        else:
            self._stored(node)[name] = value


def unbound(attributes: dict[str, Any], node: object) -> dict[Any, Any]:
    state: dict[Any, Any] = {}
    for name, value in attributes.items():
        if type(value) is MethodType and value.__self__ is node:
            state[BOUND, name] = value.__func__
        elif value is node:
            state[BOUND, name] = None
        else:
            state[name] = value
    return state


def _raw_dict(node: object) -> dict[str, Any]:
    """Like `vars`, but beneath a class's own `__getattribute__`."""
    return object.__getattribute__(node, "__dict__")  # type: ignore[no-any-return]


def hidden_dict(node: object) -> dict[str, Any]:
    """Return the real `__dict__` of an object whose class shows another."""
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


def _stores(member: object) -> bool:
    """Tell whether it is a descriptor that hides itself behind its first answer."""
    code = getattr(class_attribute(type(member), "__get__"), "__code__", None)
    is_data = class_attribute(type(member), "__set__") is not None
    return (
        code is not None and not is_data and not {"__dict__", "setattr"}.isdisjoint(code.co_names)
    )


def _cached_properties(cls: type) -> Iterator[str]:
    for base in cls.__mro__:
        members = vars(base)
        for name, member in members.items():
            # Django, PyTorch, SQLAlchemy and others have their own classes for this.
            named = type(member).__name__.lower().replace("_", "") in _CACHING
            if named or issubclass(type(member), functools.cached_property) or _stores(member):
                yield name
        # In a slotted class, attrs turns each into a slot that __getattr__ fills.
        if "__attrs_attrs__" in members and "__getattr__" in members:
            yield from members.get("__slots__", ())
