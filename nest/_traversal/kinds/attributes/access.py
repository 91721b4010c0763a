"""Reading and writing an instance's attributes, beneath the hooks of its class."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection
from types import GetSetDescriptorType, MemberDescriptorType, MethodType, WrapperDescriptorType
from typing import Any

from nest._traversal.kinds.construction import class_attribute

# Settings have (BOUND, name) for an attribute that is a method of the container, or the container
# itself. The value is the function, or None.
BOUND = "bound"


class Attributes:
    """Where the instances of one class keep attributes."""

    def __init__(self, cls: type, skipped: Collection[str] = ()) -> None:
        """`skipped` names the attributes that the caller rebuilds by itself."""
        self.has_dict = cls.__dictoffset__ != 0
        self.skipped = frozenset(skipped)
        self._all_slots = _slots(cls)
        self._slots = tuple(name for name in self._all_slots if name not in self.skipped)
        is_hooked = not isinstance(class_attribute(cls, "__getattribute__"), WrapperDescriptorType)
        self.dict_of: Callable[[Any], dict[str, Any]] = _raw_dict if is_hooked else vars
        shown = class_attribute(cls, "__dict__")
        # A Munch, for one, shows its items as its `__dict__`, and has attributes behind that.
        self.hides_dict = self.has_dict and isinstance(shown, property)
        if self.hides_dict:
            self.dict_of = hidden_dict_getter()
        is_usual = isinstance(shown, GetSetDescriptorType) or self.hides_dict or not self.has_dict
        # Whether copying the real `__dict__`, less `skipped`, is all that there is to do.
        self.only_has_dict = is_usual and not self._slots

    def read(self, node: object) -> dict[Any, Any]:
        state = {}
        if self.has_dict:
            state = dict(self.dict_of(node))
            for name in self.skipped:
                state.pop(name, None)
        for name in self._slots:
            try:
                state[name] = object.__getattribute__(node, name)
            except AttributeError:
                continue
        return state

    def write(self, node: object, state: dict[Any, Any]) -> None:
        for name, value in state.items():
            if type(name) is not tuple:
                self.put(node, name, value)
            elif name[0] == BOUND:
                self.put(node, name[1], node if value is None else MethodType(value, node))

    def put(self, node: object, name: str, value: object) -> None:
        if name in self._all_slots:
            object.__setattr__(node, name, value)
        else:
            self.dict_of(node)[name] = value


def is_bound(value: object, node: object) -> bool:
    return value is node or (type(value) is MethodType and value.__self__ is node)


def unbound(attributes: dict[Any, Any], node: object) -> dict[Any, Any]:
    """Return the attributes in a form that doesn't refer to `node`, for `Attributes.write`."""
    state = {}
    for name, value in attributes.items():
        if is_bound(value, node):
            state[BOUND, name] = None if value is node else value.__func__
        else:
            state[name] = value
    return state


def _raw_dict(node: object) -> dict[str, Any]:
    """Like `vars`, but beneath a class's own `__getattribute__`."""
    return object.__getattribute__(node, "__dict__")  # type: ignore[no-any-return]


@functools.cache
def hidden_dict_getter() -> Any:
    """Return a function that gives the real `__dict__` of an object whose class shows another."""
    import ctypes  # Slow to import.

    signature = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object, ctypes.c_void_p)
    parameters = (1, "node"), (1, "context", None)
    return signature(("PyObject_GenericGetDict", ctypes.pythonapi), parameters)


def _slots(cls: type) -> tuple[str, ...]:
    names = (name for base in cls.__mro__ if "__slots__" in vars(base) for name in vars(base))
    slots = (n for n in names if isinstance(class_attribute(cls, n), MemberDescriptorType))
    return tuple(dict.fromkeys(slots))
