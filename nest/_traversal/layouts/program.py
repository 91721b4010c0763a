"""A layout's steps in the form that `assemble` in the C engine reads."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from nest._base.errors import locate
from nest._traversal.kinds.kind import ELSEWHERE, IN_DICT, REBUILD
from nest._traversal.plan import Step, step_path

_SMALL_DICT = 5  # as in state.h


def compile_steps(steps: Sequence[Step]) -> tuple[tuple[int, Any, tuple[Any, ...], int], ...]:
    """Return a (storage, mould or ranks, keys, leaf end) for each step; build.h explains them."""
    return tuple((*_storage_and_mould(steps, step), tuple(step[2]), step[5]) for step in steps)


def _storage_and_mould(steps: Sequence[Step], step: Step) -> tuple[int, Any]:
    kind, cls, keys, context, _, _ = step
    if kind.inline_up_to == REBUILD:
        if kind.storage != IN_DICT:
            return kind.storage, cls
        if all(type(key) is str for key in keys):
            is_small = len(keys) <= _SMALL_DICT
            return IN_DICT, bytes(map(keys.index, context)) if is_small else dict.fromkeys(context)
    return ELSEWHERE, functools.partial(_build, steps, step)


def _build(steps: Sequence[Step], step: Step, children: list[Any]) -> Any:
    kind, cls, keys, context, _, _ = step
    try:
        return kind.build(cls, keys, context, None, children)
    except Exception as error:
        locate(error, step_path(steps, step))
        raise
