"""Operations that name each leaf by its path."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from nest._base.errors import Path, error_at, locate
from nest._base.wording import an_instance, counted, format_key, format_keys, format_value
from nest._traversal.core import refuse_call
from nest._traversal.engines.python_engine import IsLeaf
from nest._traversal.engines.shared import MAX_DEPTH, too_deep
from nest._traversal.kinds.kind import Node
from nest._traversal.matching import ANY_TYPES, SAME_TYPES
from nest._traversal.registry import Registry, default_registry, walker_of
from nest._traversal.tracing import traceable

_T = TypeVar("_T")


@traceable
def flatten_with_path(
    structure: object, *, is_leaf: IsLeaf = None, registry: Registry | None = None
) -> list[tuple[Path, Any]]:
    """Return each leaf with its path: the keys, field names and indices that lead to it.

    >>> nest.flatten_with_path({"a": [1, 2], "b": 3})
    [(('a', 0), 1), (('a', 1), 2), (('b',), 3)]
    """
    walker = default_registry._walker if registry is None else walker_of(registry)
    return walker.flatten_with_path(structure, is_leaf)


@traceable
def map_structure_with_path(
    func: Callable[..., Any],
    *structures: object,
    check_types: bool = True,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> Any:
    """Like `map_structure`, but call `func(path, *leaves)`.

    >>> nest.map_structure_with_path(lambda path, x: 0 if "b" in path else x, {"w": 1, "b": 1})
    {'w': 1, 'b': 0}
    """
    if not structures or not callable(func):
        refuse_call(func)
    walker = default_registry._walker if registry is None else walker_of(registry)
    return walker.map(func, structures, is_leaf, SAME_TYPES if check_types else ANY_TYPES, True)


def get_at(
    structure: object, path: Path, *, is_leaf: IsLeaf = None, registry: Registry | None = None
) -> Any:
    """Return the leaf or subtree at `path`.

    >>> nest.get_at({"adam": (0.9, 0.999)}, ("adam", 1))
    0.999

    A negative index counts from the end.
    """
    trail = _follow(structure, path, is_leaf, registry)
    if not trail:
        return structure
    _, node, position = trail[-1]
    return node[3][position]


def replace_at(
    structure: _T,
    path: Path,
    value: object,
    *,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> _T:
    """Return a copy of `structure` with `value` in place of what it has at `path`.

    >>> nest.replace_at({"sizes": [8, 16]}, ("sizes", 0), 4)
    {'sizes': [4, 16]}

    Containers off the path are shared with `structure`, not copied.
    """
    trail = _follow(structure, path, is_leaf, registry)
    result: Any = value
    while trail:
        container, (kind, cls, keys, children, context), position = trail.pop()
        replaced = [*children[:position], result, *children[position + 1 :]]
        try:
            result = kind.build(cls, keys, context, kind.extras(container), replaced)
        except Exception as error:
            locate(error, tuple(path[: len(trail)]))
            raise
    return result  # type: ignore[no-any-return]


def _follow(
    subtree: Any, path: Path, is_leaf: IsLeaf, registry: Registry | None
) -> list[tuple[Any, Node, int]]:
    """Return each container on `path`, with its node and the position of the next subtree."""
    if not isinstance(path, (tuple, list)):
        raise TypeError(f"A path is a tuple, such as ('a', 0) or ('a',), not {format_value(path)}.")
    table = walker_of(registry).table
    trail = []
    for depth, entry in enumerate(path):
        if depth == MAX_DEPTH:
            raise too_deep(tuple(path[:depth]))
        try:
            node = None if is_leaf is not None and is_leaf(subtree) else table.split(subtree)
        except Exception as error:
            locate(error, tuple(path[:depth]))
            raise
        position = None if node is None else _position(node, entry)
        if node is None or position is None:
            detail = f"there is no {format_key(entry)} in {_offered(subtree, node)}"
            raise error_at(tuple(path[:depth]), "The path ends", detail)
        trail.append((subtree, node, position))
        subtree = node[3][position]
    return trail


def _position(node: Node, entry: Any) -> int | None:
    keys = node[2]
    try:
        return keys[entry] if isinstance(keys, range) and type(entry) is int else keys.index(entry)
    except (IndexError, ValueError):
        return None


def _offered(subtree: object, node: Node | None) -> str:
    if node is None:
        return f"a leaf ({an_instance(type(subtree))})"
    if isinstance(node[2], range) or not node[2]:
        return f"{an_instance(node[1])} of {counted(len(node[2]), 'item')}"
    return f"{an_instance(node[1])} with {format_keys(node[0].entry, node[2])}"
