"""What `torch.compile` traces to derive attributes. What it cannot know breaks the graph."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from types import MethodType
from typing import Any

from nest._traversal.engines.dynamo import set_traced_version, untraced
from nest._traversal.kinds.attributes import comparison, inputs
from nest._traversal.kinds.attributes.comparison import SCALARS
from nest._traversal.kinds.initialisation.summary import Initialisation
from nest._traversal.kinds.kind import MISSING


def _is_tensor(value: object) -> bool:
    return isinstance(value, sys.modules["torch"].Tensor)


def _reproduces(value: Any, made: Any, owner: object, scratch: object) -> bool | None:
    if _is_tensor(value):  # The graph will know its values.
        return (
            None
            if _is_tensor(made) and (value.shape, value.dtype) == (made.shape, made.dtype)
            else False
        )
    return _alike(value, made)


def _chosen(old: Any, base: Any, new: Any) -> Any:
    if not _is_tensor(new) or (old.shape, old.dtype) != (new.shape, new.dtype):
        _break_the_graph()
    torch = sys.modules["torch"]
    return torch.where(torch.isclose(old, base, atol=0, equal_nan=True).all(), new, old)


def _alike(a: Any, b: Any, by_identity: bool = False) -> bool:
    torch = sys.modules["torch"]
    if a is b or b is MISSING or (by_identity and _is_tensor(a)):
        return a is b
    if type(a) in (list, tuple) and type(a) is type(b):
        return len(a) == len(b) and all([_alike(a[i], b[i], by_identity) for i in range(len(a))])  # noqa: C419
    if type(a) is dict and type(b) is dict:
        return list(a) == list(b) and _alike(list(a.values()), list(b.values()), by_identity)
    if isinstance(a, MethodType) and isinstance(b, MethodType):
        return a.__func__ is b.__func__
    if not isinstance(a, (*SCALARS, torch.dtype, torch.device, torch.Size)):
        _break_the_graph()
    return type(a) is type(b) and bool(a == b)


def _same_leaves(old: Sequence[Any], new: Sequence[Any], split: Any) -> bool:
    for position, one in enumerate(old):  # A tensor settles it without a look into other objects.
        if _is_tensor(one) and one is not new[position]:
            return False
    return _alike(list(old), list(new), True)


def _holds(value: Any, wanted: Any) -> bool:
    for each in (
        value if type(value) in (list, tuple) else value.values() if type(value) is dict else ()
    ):
        if _holds(each, wanted):
            return True
    if (
        type(value) not in (list, tuple, dict, *SCALARS)
        and not _is_tensor(value)
        and callable(value)
    ):
        _break_the_graph()
    return _is_tensor(value) and any([value is each for each in wanted])  # noqa: C419


def _guarded(value: Any, code: Initialisation, notes: list[str]) -> Any:
    if code.writes or code.is_vouched_for:
        _break_the_graph()
    if type(value) in (list, tuple, dict):
        for each in value.values() if type(value) is dict else value:
            _guarded(each, code, notes)
    elif type(value) not in SCALARS and not _is_tensor(value):
        _break_the_graph()
    return value


@untraced
def _break_the_graph() -> None:
    """Under `torch.compile`, have this call of nest run eagerly."""


set_traced_version(comparison.alike, lambda a, b: _alike(a, b))
set_traced_version(comparison.chosen, _chosen)
set_traced_version(comparison.holds, _holds)
set_traced_version(comparison.leaves_within, lambda children: list(children))
set_traced_version(comparison.reproduces, _reproduces)
set_traced_version(comparison.same_leaves, _same_leaves)
set_traced_version(inputs.guarded, _guarded)
