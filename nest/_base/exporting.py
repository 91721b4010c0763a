"""Giving a public class its public address."""

from typing import TypeVar

_C = TypeVar("_C", bound=type)


def exported(cls: _C) -> _C:
    """Make tracebacks and pickles say `nest.Name`, so private modules stay free to move."""
    cls.__module__ = "nest"
    return cls
