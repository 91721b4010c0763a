"""The `only` option of the maps."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

from nest._base.errors import Path
from nest._base.wording import format_value
from nest._traversal.engines.python_engine import IsLeaf

# What `isinstance` takes: a class, a union, or a tuple of them.
ClassInfo: TypeAlias = Any


def stopping_at(only: ClassInfo, is_leaf: IsLeaf) -> Callable[[Any], object]:
    """Return an `is_leaf` that also accepts the instances of `only`."""
    try:
        isinstance(None, only)
    except TypeError as error:
        found = format_value(only)
        raise TypeError(f"only takes a class, a union or a tuple of them, not {found}.") from error
    if is_leaf is None:
        return lambda subtree: isinstance(subtree, only)
    return lambda subtree: isinstance(subtree, only) or is_leaf(subtree)


def on_instances(only: ClassInfo, func: Callable[..., Any]) -> Callable[..., Any]:
    def call(first: object, *others: object) -> Any:
        return func(first, *others) if isinstance(first, only) else first

    return call


def on_instances_with_path(only: ClassInfo, func: Callable[..., Any]) -> Callable[..., Any]:
    def call(path: Path, first: object, *others: object) -> Any:
        return func(path, first, *others) if isinstance(first, only) else first

    return call
