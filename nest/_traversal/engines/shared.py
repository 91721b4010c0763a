"""What both engines leave to the same Python: following a path, and the limit on depth."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, TypeAlias

from nest._base.errors import NestingError, Path, StructureError, awaiting_path, error_at, locate
from nest._base.wording import (
    an_instance,
    counted,
    format_key,
    format_keys,
    format_path,
    format_value,
    type_name,
)
from nest._traversal.engines.plan import Step, in_preorder, read_leaves, refuse_too_few, same_steps
from nest._traversal.kinds.initialisation.scopes import is_built_in
from nest._traversal.kinds.kind import LEAF, MISSING, Kind, Node
from nest._traversal.rules.equality import same_context
from nest._traversal.rules.key_order import UNORDERABLE, ordering_of, visiting_order
from nest._traversal.rules.table import Table

# The C engine looks these up here, besides the functions below.
__all__ = ["ENTER", "UNORDERABLE", "Node", "Step", "in_preorder", "is_built_in", "locate"]
__all__ += ["ordering_of", "read_leaves", "refuse_too_few", "same_context", "visiting_order"]

IsLeaf: TypeAlias = Callable[[Any], object] | None

# walk.h repeats both numbers.
MAX_DEPTH = 1000
CYCLE_CHECK_DEPTH = 8

# What the visitor of `Walker.rewrite` returns to keep a subtree, and go on into it.
ENTER: Any = object()


def split_like(table: Table, kind: Kind | None, cls: type | None, subtree: object) -> Node | None:
    """Split `subtree`: as `kind` does if its class is `cls`, and else as `table` says."""
    if kind is not None and type(subtree) is cls:
        return kind.split(subtree)
    return table.split(subtree)


def pause() -> None:
    """Entering a Python function is where the interpreter lets another thread run."""


def same_plans(a: Any, b: Any) -> bool:
    return same_steps(a.steps(), b.steps())


def look_up(table: Table, subtree: Any, path: Path, is_leaf: IsLeaf, start: int = 0) -> Any:
    """Return what is at `path`, given the `subtree` at its first `start` entries."""
    path = as_path(path)
    table.refresh()
    for depth in range(start, len(path)):
        _, subtree = step_along(table, subtree, path, depth, is_leaf)
    return subtree


def as_path(path: object) -> Path:
    if not isinstance(path, (tuple, list)):
        raise TypeError(f"A path is a tuple, such as ('a', 0) or ('a',), not {format_value(path)}.")
    return tuple(path)


def step_along(
    table: Table, subtree: Any, path: Path, depth: int, is_leaf: IsLeaf
) -> tuple[Kind, Any]:
    """Return the kind of `subtree`, which is at `path[:depth]`, and its child at the next entry."""
    if depth == MAX_DEPTH:
        raise too_deep(path[:depth])
    try:
        kind = LEAF if is_leaf is not None and is_leaf(subtree) else table.kind_of(type(subtree))
        child = kind.child(subtree, path[depth])
        node = kind.split(subtree) if child is MISSING else None
    except Exception as error:
        locate(error, path[:depth])
        raise
    if child is MISSING:
        raise _path_ends(path, depth, subtree, node)
    return kind, child


def _path_ends(path: Path, depth: int, subtree: object, node: Node | None) -> StructureError:
    if node is None:
        offered = f"a leaf ({an_instance(type(subtree))})"
    elif isinstance(node.keys, range) or not node.keys:
        offered = f"{an_instance(node.type)} of {counted(len(node.keys), 'item')}"
    else:
        offered = f"{an_instance(node.type)} with {format_keys(node.kind.entry, node.keys)}"
    detail = f"there is no {format_key(path[depth])} in {offered}"
    return error_at(path[:depth], "The path ends", detail)


def check_nesting(ancestors: Sequence[Any], container: Any) -> None:
    """Raise if going down from `ancestors` into `container` is too deep, or closes a cycle.

    One comparison a level finds any cycle within three laps (Brent's method): the container is
    compared with its ancestor at the last depth that is a power of two.
    """
    depth = len(ancestors)
    if depth < CYCLE_CHECK_DEPTH:
        return
    anchor = 2 ** (depth.bit_length() - 1)
    if depth >= MAX_DEPTH or container is ancestors[anchor - 1]:
        refuse_nesting([*ancestors, container])


def refuse_nesting(containers: Sequence[Any]) -> NoReturn:
    """Raise for a chain of containers, each within the last, that is too long or repeats."""
    depths: dict[int, int] = {}
    for depth, container in enumerate(containers):
        opened = depths.setdefault(id(container), depth)
        if opened != depth:
            finish = functools.partial(_name_cycle, type_name(type(container)), opened, depth)
            raise awaiting_path(NestingError(), finish)
    raise awaiting_path(NestingError(), _name_depth)


def too_deep(path: Path) -> NestingError:
    error = NestingError()
    _name_depth(error, path)
    return error


def _name_cycle(name: str, opened: int, closed: int, error: NestingError, path: Path) -> None:
    error.path = path[:closed]
    inner, outer = format_path(error.path), format_path(path[:opened])
    error.args = (f"The nest has a cycle: the {name} at {inner} is the one at {outer}.",)


def _name_depth(error: NestingError, path: Path) -> None:
    error.path = path
    error.args = (f"The nest is more than {MAX_DEPTH:,} levels deep at {format_path(path)}.",)
