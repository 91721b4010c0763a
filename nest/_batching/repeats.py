"""Repeating a walk by level in the engine, since a collate function meets the same nest again.

Only walks over dicts and tuples are remembered, with options of scalars in built-in containers. So
nothing of the caller's is kept alive but keys and scalars.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Hashable
from types import NoneType
from typing import Any, NamedTuple

from nest._base.errors import StructureError
from nest._batching.inputs import Inputs
from nest._batching.options import Options
from nest._tensors.describing import is_one_tensor
from nest._traversal import SAME_TYPES, Plan, in_preorder

_MOST = 64
_SCALARS = frozenset([NoneType, bool, int, float, str])
_ONLY_STOPS = itertools.repeat(True)


class _Walk(NamedTuple):
    given: list[Any]  # It keeps the ids in the key theirs.
    stops: list[bool]  # for each subtree, parents first
    plan: Plan
    options: list[Options]
    has_int_axis: list[bool]  # for each leaf


_walks: dict[Hashable, _Walk] = {}


def key_of(inputs: Inputs) -> tuple[Hashable, list[Any]] | None:
    """Return what stands for the options as they are now, and their leaves; None if nothing can."""
    if inputs.is_leaf is not None:
        return None
    leaves, plan = inputs.walker.plan((inputs.given,), None, SAME_TYPES, False)
    # By id, since 1 equals 1.0, and 0.0 equals -0.0.
    return (inputs.walker, plan, *map(id, leaves)), leaves


def repeat(inputs: Inputs, key: Hashable) -> bool:
    """Fill `inputs` in, if they have the containers that the last with such options had."""
    if (walk := _walks.get(key)) is None:
        return False
    walker, stops = inputs.walker, functools.partial(next, itertools.chain(walk.stops, _ONLY_STOPS))
    try:
        leaves, plan = walker.plan(inputs.nests, stops, inputs.operation, True)
    except StructureError:
        return False
    if plan != walk.plan:
        return False
    for first in itertools.compress(leaves[:: len(inputs.nests)], walk.has_int_axis):
        if walker.is_nested(first) and not is_one_tensor(first):
            return False
    inputs.leaves, inputs.plan, inputs.options = leaves, plan, walk.options
    return True


def remember(inputs: Inputs, key: Any, given: list[Any]) -> None:
    steps = inputs.plan.steps()
    if any(step.type is list for step in steps):  # The next such list may be a tensor.
        return
    for step in (*steps, *key[1].steps()):
        if step.type not in (dict, list, tuple) or not _SCALARS.issuperset(map(type, step.keys)):
            return
    if all(leaf is list or type(leaf) in _SCALARS for leaf in given):
        if len(_walks) >= _MOST:
            _walks.clear()
        stops = [step is None for step in in_preorder(steps)]
        has_int_axis = [type(options.axis) is int for options in inputs.options]
        _walks[key] = _Walk(given, stops, inputs.plan, inputs.options, has_int_axis)
