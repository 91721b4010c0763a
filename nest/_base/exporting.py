"""Preparing what is public for the tools that will meet it."""

from collections.abc import Iterable
from types import FunctionType
from typing import TypeVar

_C = TypeVar("_C", bound=type)


def exported(cls: _C) -> _C:
    """Make tracebacks and pickles say `nest.Name`, so private modules stay free to move."""
    cls.__module__ = "nest"
    hide_from_autograph(vars(cls).values())
    return cls


def hide_from_autograph(members: Iterable[object]) -> None:
    """Have `tf.function` call these functions as they are. It warns if it cannot rewrite one."""
    for member in members:
        function = member.__func__ if isinstance(member, staticmethod) else member
        if isinstance(function, FunctionType) and str(function.__module__).startswith("nest."):
            vars(function)["autograph_info__"] = None
