"""Checking what a caller passed, before any walk."""

from __future__ import annotations

from collections import UserString, abc
from typing import Any

from nest._base.errors import StructureError
from nest._base.wording import an_instance, format_value


def check_callable(func: object, name: str = "func") -> None:
    if not callable(func):
        raise TypeError(f"{name} must be callable, not {format_value(func)}.")


def check_ordered(leaves: Any) -> None:
    is_iterable = isinstance(leaves, abc.Iterable) or hasattr(leaves, "__getitem__")
    if isinstance(leaves, (str, bytes, bytearray, UserString)) or not is_iterable:
        remedy = "to pack it as one leaf, put it in a list"
    elif isinstance(leaves, abc.Mapping):
        remedy = "pass its values in flatten order, or use from_path_dict"
    elif isinstance(leaves, abc.Set) and not isinstance(leaves, abc.MappingView):
        remedy = "a set has no order"
    else:
        return
    found = an_instance(type(leaves))
    raise TypeError(f"Expected a flat iterable of leaves, not {found}; {remedy}.")


def as_elements(elements: abc.Iterable[object], name: str) -> tuple[Any, ...]:
    """Return the nests that one argument holds; there must be some."""
    if type(elements) is list and elements:
        return tuple(elements)
    is_one_nest = isinstance(elements, (str, bytes, abc.Mapping)) or hasattr(elements, "_fields")
    if is_one_nest or not (isinstance(elements, abc.Iterable) or hasattr(elements, "__getitem__")):
        raise TypeError(f"{name} must be a list of nests, not {an_instance(type(elements))}.")
    if not (found := tuple(elements)):
        raise StructureError(f"{name} is empty: without element 0, the structure is unknown.")
    return found
