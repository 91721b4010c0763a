"""Making instances: around a class's own constructor where that is safe, else through it."""

from __future__ import annotations

from types import BuiltinFunctionType, WrapperDescriptorType
from typing import Any

from nest._base.errors import StructureError, unplaced_error
from nest._base.wording import an_instance, clip, counted, type_name

_HEAP_TYPE = 1 << 9


def is_static(cls: type) -> bool:
    return not cls.__flags__ & _HEAP_TYPE


def is_written_in_c(cls: type) -> bool:
    members = vars(cls)
    return (
        is_static(cls)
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


def call_type(cls: Any, content: Any) -> Any:
    """Return `cls(content)`."""
    try:
        return cls(content)
    except Exception as error:
        reason = clip(f"{type_name(type(error))}: {error}", 150)
        attempt = f"calling it with {an_instance(type(content))}"
        raise cannot_rebuild(cls, f"{attempt} raised {reason}") from error


def fill_by_calling(cls: Any, items: list[Any] | dict[Any, Any]) -> Any:
    """Return `cls(items)`, unless the constructor took them for something other than its items."""
    keys, count = list(items) if isinstance(items, dict) else [], len(items)
    node = call_type(cls, items)
    if len(node) != count or not all(key in node for key in keys):
        attempt = f"calling it with {an_instance(type(items))} of {counted(count, 'item')}"
        raise cannot_rebuild(cls, f"{attempt} gave a container of other items")
    if isinstance(node, dict) and list(node) != keys:  # A SortedDict with a key function, say.
        raise cannot_rebuild(cls, "calling it with a dict put the keys in another order")
    return node


def cannot_rebuild(cls: type, reason: str) -> StructureError:
    return unplaced_error(
        f"Cannot rebuild the {type_name(cls)}",
        f"{reason}. Tell nest how with register_node, or keep it whole with register_leaf",
    )
