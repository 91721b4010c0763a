"""A layout's steps in the form that `assemble` in the C engine reads."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from nest._base.errors import locate
from nest._traversal.kinds.kind import ELSEWHERE, IN_DICT, REBUILD
from nest._traversal.plan import Step, step_path


def compile_steps(steps: Sequence[Step]) -> tuple[tuple[int, Any, tuple[Any, ...], int], ...]:
    """Return a (storage, mould, keys, leaf end) for each step; build.h says what a mould is."""
    return tuple((*_storage_and_mould(steps, step), tuple(step[2]), step[5]) for step in steps)


def _storage_and_mould(steps: Sequence[Step], step: Step) -> tuple[int, Any]:
    kind, cls, keys, context, _, _ = step
    if kind.inline_up_to == REBUILD:
        if kind.storage != IN_DICT:
            return kind.storage, cls
        if all(type(key) is str for key in keys):
            return IN_DICT, dict.fromkeys(context)
    return ELSEWHERE, functools.partial(_build, steps, step)


def _build(steps: Sequence[Step], step: Step, children: list[Any]) -> Any:
    kind, cls, keys, context, _, _ = step
    try:
        return kind.build(cls, keys, context, None, children)
    except Exception as error:
        locate(error, step_path(steps, step))
        raise
