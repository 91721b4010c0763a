"""Leading `torch.compile`, which cannot enter C, to the Python engine, without importing torch.

PyTorch's tracer, Dynamo, traces a function's twin in its place. Eager calls never meet a twin.
"""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar

from nest._base.errors import locate
from nest._base.exporting import mark
from nest._traversal.engines.python_engine import Walker, walk
from nest._traversal.engines.python_plan import Plan
from nest._traversal.kinds.kind import Kind
from nest._traversal.registry import Registry, default_registry, walker_of, walker_with
from nest._traversal.table import Table

_F = TypeVar("_F", bound=Callable[..., Any])


def traceable(function: _F) -> _F:
    """Let Dynamo trace a function that takes `DEFAULT.walker` unless it is given a registry."""
    give_twin(function, twin_of(function))
    return function


def give_twin(function: object, twin: Callable[..., Any]) -> None:
    """The twin of a method must not be a closure: Dynamo would look for its cells on the method."""
    mark(function, _torchdynamo_inline=twin)


def twin_of(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return a function that sends `function` to `walker_of`, whose twin does the rest."""
    plain = _without_twin(function)

    def twin(*args: Any, registry: Registry | None = None, **options: Any) -> Any:
        _stop_old_dynamo()
        return plain(*args, registry=default_registry if registry is None else registry, **options)

    return twin


def traced_plan(plan: Plan) -> Plan:
    """Return a plan of either engine as one that Dynamo can trace."""
    _stop_old_dynamo()
    return Plan(plan.step_list)


def _without_twin(function: Any) -> Callable[..., Any]:
    plain = FunctionType(function.__code__, function.__globals__, None, function.__defaults__)
    plain.__kwdefaults__ = function.__kwdefaults__
    return plain


def _constant(function: _F) -> _F:
    """Have Dynamo call `function` as it traces, and trace again for other arguments."""
    mark(function, _dynamo_marked_constant=True)
    return function


def _graph_break(function: _F) -> _F:
    """Have Dynamo end its graph at `function`, whose name `fullgraph=True` gives as the reason."""
    mark(function, _torchdynamo_disable=True)
    return function


@_constant
def _torch_is_before(major: int, minor: int) -> bool:
    return tuple(map(int, sys.modules["torch"].__version__.split(".")[:2])) < (major, minor)


def _stop_old_dynamo() -> None:
    """Before PyTorch 2.12, Dynamo crashes on the Python engine or gets other results from it."""
    if _torch_is_before(2, 12):
        _have_dynamo_skip_nest()
        _tracing_nest_needs_pytorch_2_12()


@_constant
def _have_dynamo_skip_nest() -> bool:
    """After a graph break, it would go on to compile each of nest's functions by itself."""
    sys.modules["torch"]._dynamo.trace_rules.add("nest")
    return True


@_graph_break
def _tracing_nest_needs_pytorch_2_12() -> None: ...


@_graph_break
def _tracing_a_deque_needs_pytorch_2_14() -> None: ...


class _TracedTable(Table):
    """A table's answers as constants. New rules are a new table, so Dynamo then traces again."""

    def __init__(self, table: Table) -> None:
        self._table = table

    def kind_of(self, cls: type) -> Kind:
        if cls is deque and _torch_is_before(2, 14):  # Dynamo would lose its maxlen.
            _tracing_a_deque_needs_pytorch_2_14()
        return getattr(_Kinds, _name_kind(self._table, cls))  # type: ignore[no-any-return]


class _Kinds:
    """Dynamo takes only plain values from a function it does not trace, so kinds go by name."""


@_constant
def _name_kind(table: Table, cls: type) -> str:
    kind = table.kind_of(cls)
    name = f"kind_{id(kind)}"
    setattr(_Kinds, name, kind)
    return name


def _on_python_engine(choose_walker: Callable[..., Walker]) -> Callable[..., Walker]:
    plain = _without_twin(choose_walker)

    def twin(*args: Any, **options: Any) -> Walker:
        _stop_old_dynamo()
        _call_untraced(plain, *args, **options)  # It may have to make the walker first.
        table = plain(*args, **options).table
        return Walker(table if isinstance(table, _TracedTable) else _TracedTable(table))

    return twin


@_constant
def _call_untraced(function: Callable[..., object], *args: Any, **options: Any) -> bool:
    function(*args, **options)
    return True


_plain_walk = _without_twin(walk)


def _walk_twin(*args: Any, **options: Any) -> Any:
    """Dynamo meets no other twin if it is given one of nest's own functions to compile."""
    _stop_old_dynamo()
    return _plain_walk(*args, **options)


give_twin(walker_of, _on_python_engine(walker_of))
give_twin(walker_with, _on_python_engine(walker_with))
give_twin(walk, _walk_twin)
# So that an error is raised again eagerly, with its path. Dynamo crashes on what this does to one.
_graph_break(locate)
