"""The limit on depth, and cycles."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, NoReturn

from nest._base.errors import NestingError, Path, awaiting_path
from nest._base.wording import format_path, type_name

# walk.h repeats both numbers.
MAX_DEPTH = 1000
CYCLE_CHECK_DEPTH = 8


def check_nesting(ancestors: Sequence[Any], container: Any) -> None:
    """Refuse to go down from `ancestors` into `container` if that is too deep, or a cycle.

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
