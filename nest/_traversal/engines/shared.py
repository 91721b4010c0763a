"""What both engines leave to Python: unusual containers, and the text of errors."""

from __future__ import annotations

import functools
import itertools
from collections import UserString, abc
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from nest._base.errors import NestingError, Path, awaiting_path, error_at, locate
from nest._base.wording import an_instance, counted, format_path, type_name
from nest._traversal.kinds.kind import Node
from nest._traversal.matching import Matching
from nest._traversal.table import Table

__all__ = ["locate", "open_for_c", "open_row", "read_leaves", "refuse_nesting", "refuse_too_few"]

# walk.h repeats both numbers.
MAX_DEPTH = 1000
CYCLE_CHECK_DEPTH = 8


def open_row(
    table: Table, row: Sequence[Any], stopped: Sequence[int], matching: Matching
) -> tuple[Node, list[Sequence[Any]]] | None:
    """Open the subtrees that several structures have at one path; `stopped` is `is_leaf` of each.

    Return the first one's node and the others' children in its order, or None for leaves.
    """
    first = None if stopped[0] else table.split(row[0])
    if first is None and matching.up_to:
        return None
    columns = []
    for index in range(1, len(row)):
        other = None if stopped[index] else table.split(row[index])
        if first is not None or other is not None:
            columns.append(matching.align(first, other, row, index))
    return None if first is None else (first, columns)


def open_for_c(
    table: Table, row: tuple[Any, ...], stopped: bytes, matching: Matching, rebuilding: bool
) -> tuple[Sequence[Any], Callable[[list[Any]], Any] | None, tuple[tuple[Any, ...], ...]] | None:
    """Return `open_row` as (keys, a function of the new children, the children of each)."""
    if len(row) == 1:
        node, columns = table.split(row[0]), []
    else:
        node, columns = open_row(table, row, stopped, matching) or (None, [])
    if node is None:
        return None
    kind, cls, keys, children, context = node
    build = None
    if rebuilding:
        build = functools.partial(kind.build, cls, keys, context, kind.extras(row[0]))
    return keys, build, (tuple(children), *map(tuple, columns))


def check_nesting(ancestors: Sequence[tuple[Any, ...]], container: Any) -> None:
    """Refuse to go down from `ancestors` into `container` if that is too deep, or a cycle.

    Each ancestor is a tuple that starts with the container.
    One comparison a level finds any cycle within three laps (Brent's method): the container is
    compared with its ancestor at the last depth that is a power of two.
    """
    depth = len(ancestors)
    if depth >= MAX_DEPTH or (
        depth >= CYCLE_CHECK_DEPTH and container is ancestors[(1 << depth.bit_length() - 1) - 1][0]
    ):
        refuse_nesting([*(frame[0] for frame in ancestors), container])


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


def read_leaves(leaves: Any, count: int) -> list[Any]:
    """Return a new list of `leaves`, of which there must be no more than `count`."""
    if type(leaves) is not list and type(leaves) is not tuple:
        check_ordered(leaves)
    # An iterator may be endless.
    taken = list(itertools.islice(leaves, count + 1))
    if len(taken) > count:
        found = f"{len(leaves):,}" if isinstance(leaves, abc.Sized) else "more"
        raise error_at((), "Too many leaves", _counts(count, found))
    return taken


def refuse_too_few(count: int, found: int, path: Path) -> NoReturn:
    raise error_at(path, "The leaves run out", _counts(count, f"{found:,}"))


def _counts(count: int, found: str) -> str:
    return (
        f"the structure has {counted(count, 'leaf', 'leaves')}, but the flat sequence has {found}"
    )


def check_ordered(leaves: Any) -> None:
    text = (str, bytes, bytearray, UserString)
    is_set = isinstance(leaves, abc.Set) and not isinstance(leaves, abc.MappingView)
    if isinstance(leaves, text):
        remedy = "to pack it as one leaf, put it in a list"
    elif isinstance(leaves, abc.Mapping):
        remedy = "pass its values in flatten order, or use from_path_dict"
    elif is_set:
        remedy = "a set has no order"
    elif not isinstance(leaves, abc.Iterable) and not hasattr(leaves, "__getitem__"):
        remedy = "to pack it as one leaf, put it in a list"
    else:
        return
    raise TypeError(
        f"Expected a flat iterable of leaves, not {an_instance(type(leaves))}; {remedy}."
    )
