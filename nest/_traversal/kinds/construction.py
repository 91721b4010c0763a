"""Making instances: around a class's own constructor where that is safe, else through it."""

from __future__ import annotations

import sys
from types import BuiltinFunctionType, FunctionType, WrapperDescriptorType
from typing import Any

from nest._base.errors import StructureError, unplaced_error
from nest._base.importing import imported
from nest._base.wording import an_instance, clip, type_name

_REMEDY = (
    "Convert it to a plain dict, list or tuple; or, outside nest.compat, tell nest how with "
    "register_node, or keep it whole with register_leaf"
)
_HEAP_TYPE = 1 << 9
_IMMUTABLE_TYPE = 1 << 8  # No class statement makes one.


def class_attribute(cls: type, name: str) -> Any:
    """Return what the class body, or a base's, holds under `name`, without running a descriptor."""
    return next((vars(base)[name] for base in cls.__mro__ if name in vars(base)), None)


def is_from_standard_library(value: Any) -> bool:
    """A class made by `types.new_class` or `make_dataclass` only claims a standard module."""
    if isinstance(value, FunctionType):  # `functools.wraps` changes its `__module__`.
        module = str(value.__globals__.get("__name__"))
        return module.startswith("namedtuple_") or _is_standard_module(module)
    module = str(getattr(value, "__module__", "builtins"))
    if not isinstance(value, type):
        return _is_standard_module(module)
    if module == "builtins":  # So does a class made by `exec`, but none written in C.
        return native_base(value) is value
    is_there = getattr(imported(module), value.__name__, None) is value
    return (is_there or is_written_in_c(value)) and _is_standard_module(module)


def _is_standard_module(name: str) -> bool:
    return name.partition(".")[0] in sys.stdlib_module_names


def is_written_in_c(cls: type) -> bool:
    members = vars(cls)
    return (
        not cls.__flags__ & _HEAP_TYPE
        or bool(cls.__flags__ & _IMMUTABLE_TYPE)
        or isinstance(members.get("__new__"), BuiltinFunctionType)
        or isinstance(members.get("__init__"), WrapperDescriptorType)
    )


def native_base(cls: Any) -> Any:
    """Return the nearest base, `cls` included, that is written in C and so lays out instances."""
    while not is_written_in_c(cls):
        cls = vars(type)["__base__"].__get__(cls)  # Whatever a metaclass claims.
    return cls


def keeps_items_in(cls: type, base: Any) -> bool:
    """Tell whether a subclass of the container `base` leaves the storage of items to it."""
    return (
        getattr(cls, "__iter__", None) is getattr(base, "__iter__", None)
        and getattr(cls, "__len__", None) is base.__len__
        and not any(is_written_in_c(each) for each in cls.__mro__ if each not in base.__mro__)
    )


def in_order(order: Any, keys: Any, children: Any) -> dict[Any, Any]:
    """Return the dict of `keys` and `children`, with its keys in `order`."""
    items: dict[Any, Any] = {}
    for key in order:
        items[key] = None
    for position, key in enumerate(keys):
        items[key] = children[position]
    return items


class Attempt:
    """A context in which whatever the code of `cls` raises means that it cannot be rebuilt."""

    def __init__(self, cls: type, action: str) -> None:
        self._cls, self._action = cls, action

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if isinstance(error, Exception) and not isinstance(error, StructureError):
            raise _failed(self._cls, self._action, error) from error


def call_type(cls: Any, content: Any, keywords: dict[str, Any]) -> Any:
    """Return `cls(content, **keywords)`."""
    try:
        return cls(content, **keywords)
    except Exception as error:
        raise _failed(cls, f"calling it with {an_instance(type(content))}", error) from error


def _failed(cls: type, action: str, error: Exception) -> StructureError:
    return cannot_rebuild(cls, f"{action} raised {describe_error(error)}")


def describe_error(error: BaseException) -> str:
    return clip(f"{type_name(type(error))}: {error}", 150).rstrip(".")


def cannot_rebuild(cls: type, reason: str) -> StructureError:
    error = unplaced_error(
        f"Cannot rebuild the {type_name(cls)}", f"{clip(reason, 330)}. {_REMEDY}"
    )
    vars(error)["reason"] = reason  # A layout keeps it, to raise when it packs.
    return error
