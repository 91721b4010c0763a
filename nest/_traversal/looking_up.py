"""Following one path down a nest."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

from nest._base.errors import Path, StructureError, error_at, locate
from nest._base.wording import an_instance, counted, format_key, format_keys, format_value
from nest._traversal.kinds.kind import LEAF, MISSING, Kind, Node
from nest._traversal.nesting import MAX_DEPTH, too_deep
from nest._traversal.table import Table

IsLeaf: TypeAlias = Callable[[Any], object] | None


def look_up(table: Table, subtree: Any, path: Path, is_leaf: IsLeaf, start: int = 0) -> Any:
    """Return what is at `path`, given the `subtree` at its first `start` entries."""
    path = as_path(path)
    for depth in range(start, len(path)):
        kind = kind_on_path(table, subtree, path, depth, is_leaf)
        try:
            child = kind.child(subtree, path[depth])
            node = kind.split(subtree) if child is MISSING else None
        except Exception as error:
            locate(error, path[:depth])
            raise
        if child is MISSING:
            raise path_ends(path, depth, subtree, node)
        subtree = child
    return subtree


def as_path(path: object) -> Path:
    if not isinstance(path, (tuple, list)):
        raise TypeError(f"A path is a tuple, such as ('a', 0) or ('a',), not {format_value(path)}.")
    return tuple(path)


def kind_on_path(table: Table, subtree: Any, path: Path, depth: int, is_leaf: IsLeaf) -> Kind:
    """Return the kind of `subtree`, which is at the first `depth` entries of `path`."""
    if depth == MAX_DEPTH:
        raise too_deep(path[:depth])
    try:
        return LEAF if is_leaf is not None and is_leaf(subtree) else table.kind_of(type(subtree))
    except Exception as error:
        locate(error, path[:depth])
        raise


def path_ends(path: Path, depth: int, subtree: object, node: Node | None) -> StructureError:
    if node is None:
        offered = f"a leaf ({an_instance(type(subtree))})"
    elif isinstance(node.keys, range) or not node.keys:
        offered = f"{an_instance(node.type)} of {counted(len(node.keys), 'item')}"
    else:
        offered = f"{an_instance(node.type)} with {format_keys(node.kind.entry, node.keys)}"
    detail = f"there is no {format_key(path[depth])} in {offered}"
    return error_at(path[:depth], "The path ends", detail)
