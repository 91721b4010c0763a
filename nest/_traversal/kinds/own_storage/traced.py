"""What `torch.compile` traces to derive attributes. What it cannot know breaks the graph."""

from __future__ import annotations

import sys
from types import MethodType
from typing import Any

from nest._traversal.engines.dynamo import set_traced_version, untraced
from nest._traversal.kinds.kind import MISSING, NOTES, Node
from nest._traversal.kinds.own_storage import deriving
from nest._traversal.kinds.own_storage.deriving import Deriving
from nest._traversal.kinds.own_storage.inspection import SCALARS, holds
from nest._traversal.kinds.own_storage.remaking import Run, Source, unlike
from nest._traversal.kinds.own_storage.symbolic import is_undecided


def _traced_values_set_by_hand(
    kind: Deriving, source: Source, stale: tuple[str, ...], node: Any
) -> Any:
    """Leave it to the graph to tell whether a tensor is derived, since it knows the values."""
    torch, old = sys.modules["torch"], source.state.state
    derived = source.settings[stale][NOTES]["derived"]
    names = [name for name in derived if isinstance(old[name], torch.Tensor)]
    base = kind._closest_base(source, names)[1].instance if names else None
    for name in names:
        was, now = old[name], getattr(node, name)
        if not isinstance(now, torch.Tensor) or (was.shape, was.dtype) != (now.shape, now.dtype):
            _break_the_graph()
        is_same = torch.isclose(was, getattr(base, name), atol=0, equal_nan=True).all()
        object.__setattr__(node, name, torch.where(is_same, now, was))
    return node


def _traced_run(
    kind: Deriving, model: Node, way: Any, is_final: bool, arguments: dict[str, Any]
) -> Run:
    if kind._code.writes or kind._code.names_randomness or kind.record_type != "record":
        _break_the_graph()
    model = kind.copied(model, _cloned) if kind._code.calls_out else model
    run = kind.initialise(model, arguments, way)
    if not run.failure and not kind.has_children(run.instance, model, lambda a, b: a is b):
        _break_the_graph()
    return run


def _cloned(value: Any) -> Any:
    if type(value) is list or type(value) is tuple:
        return type(value)([_cloned(each) for each in value])
    if type(value) is dict:
        return {key: _cloned(each) for key, each in value.items()}
    return value.clone() if isinstance(value, sys.modules["torch"].Tensor) else value


def _traced_unlike(
    original: Any, state: dict[str, Any], base: Any, found: dict[str, Any], is_lenient: bool
) -> dict[str, Any]:
    return {k: v for k, v in state.items() if not _traced_alike(v, found.get(k, MISSING))}


def _traced_alike(a: Any, b: Any, is_inside: bool = False) -> bool:
    """Under `torch.compile` a tensor's values are not known, and an object can't be looked into."""
    torch = sys.modules["torch"]
    if isinstance(a, torch.Tensor):
        if is_inside and a is not b:
            _break_the_graph()
        return isinstance(b, torch.Tensor) and a.shape == b.shape and a.dtype == b.dtype
    if isinstance(a, (list, tuple)) and isinstance(b, (list, tuple)):
        return len(a) == len(b) and all([_traced_alike(a[i], b[i], True) for i in range(len(a))])  # noqa: C419
    if type(a) is dict and type(b) is dict:
        return list(a) == list(b) and _traced_alike(list(a.values()), list(b.values()))
    if isinstance(a, MethodType) and isinstance(b, MethodType):
        return a.__func__ is b.__func__
    if b is not MISSING and not isinstance(a, (*SCALARS, torch.dtype, torch.device)):
        _break_the_graph()
    return b is not MISSING and bool(a == b)


@untraced
def _break_the_graph() -> None:
    """Under `torch.compile`, have this call of nest run eagerly."""


set_traced_version(holds, lambda value, wanted, container=None: False)
set_traced_version(is_undecided, lambda old, base: False)
set_traced_version(unlike, _traced_unlike)
set_traced_version(deriving.run_apart, _traced_run)
set_traced_version(deriving.with_values_set_by_hand, _traced_values_set_by_hand)
set_traced_version(
    deriving.leads_to_input, lambda value, source, model: not isinstance(value, SCALARS)
)
set_traced_version(deriving.is_second_store, lambda value, source: False)
set_traced_version(deriving.can_be_result, lambda kind, scratch, model, derived: False)
