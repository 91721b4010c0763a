"""What `torch.compile` traces to derive attributes. What it cannot know breaks the graph."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from types import MethodType
from typing import Any

from nest._traversal.engines.dynamo import set_traced_version, untraced
from nest._traversal.kinds.attributes import comparison, repeating
from nest._traversal.kinds.attributes.comparison import SCALARS
from nest._traversal.kinds.initialisation.summary import Initialisation
from nest._traversal.kinds.kind import MISSING


def _is_tensor(value: object) -> bool:
    return isinstance(value, sys.modules["torch"].Tensor)


def _reproduces(value: Any, made: Any, owner: object, scratch: object) -> bool | None:
    if not _is_tensor(value):
        return _alike(value, made)
    return None if _is_like(value, made) else False  # Only the graph will know its values.


def _is_like(tensor: Any, other: Any) -> bool:
    return _is_tensor(other) and (tensor.shape, tensor.dtype) == (other.shape, other.dtype)


def _chosen(old: Any, base: Any, new: Any) -> Any:
    if not _is_like(old, new):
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


def _items(value: Any) -> list[Any]:
    if type(value) is dict:
        return list(value.values())
    return list(value) if type(value) in (list, tuple) else []


def _holds(value: Any, wanted: Any) -> bool:
    if _is_tensor(value):
        return any([value is each for each in wanted])  # noqa: C419
    if callable(value):
        _break_the_graph()
    return any([_holds(each, wanted) for each in _items(value)])  # noqa: C419


def _guarded(value: Any, code: Initialisation, faults: list[str]) -> Any:
    is_plain = type(value) in (list, tuple, dict, *SCALARS) or _is_tensor(value)
    if code.writes or code.is_vouched_for or not is_plain:
        _break_the_graph()
    for each in _items(value):
        _guarded(each, code, faults)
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
set_traced_version(repeating.guarded, _guarded)
