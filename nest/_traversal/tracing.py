"""The twins that lead `torch.compile`, which cannot enter C, to the Python engine."""

from __future__ import annotations

from collections import OrderedDict, deque
from collections.abc import Callable
from typing import Any, TypeVar

from nest._base.errors import locate
from nest._traversal.dynamo import (
    constant,
    give_twin,
    graph_break,
    must_be_one_graph,
    start_tracing,
    torch_version,
    without_twin,
)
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


def twin_of(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return a function that sends `function` to `walker_of`, whose twin does the rest."""
    plain = without_twin(function)

    def twin(*args: Any, registry: Registry | None = None, **options: Any) -> Any:
        start_tracing()
        return plain(*args, registry=default_registry if registry is None else registry, **options)

    return twin


def traced_plan(plan: Plan) -> Plan:
    """Return a plan of either engine as one that Dynamo can trace."""
    start_tracing()
    return Plan(plan.step_list)


class _TracedTable(Table):
    """A table's answers as constants. New rules are a new table, so Dynamo then traces again."""

    def __init__(self, table: Table) -> None:
        self._table = table

    def kind_of(self, cls: type) -> Kind:
        # Under fullgraph=True a deque is traced all the same, since most have no maxlen.
        if cls is deque and not must_be_one_graph():
            _tracing_a_deque_would_lose_its_maxlen()
        if issubclass(cls, OrderedDict) and not _traces_ordered_dicts():
            _tracing_an_ordered_dict_needs_pytorch_2_13()
        return getattr(_Kinds, _name_kind(self._table, cls))  # type: ignore[no-any-return]


@constant
def _traces_ordered_dicts() -> bool:
    """The versions on either side crash on `vars` of one."""
    return torch_version() == (2, 13)


@graph_break
def _tracing_a_deque_would_lose_its_maxlen() -> None: ...


@graph_break
def _tracing_an_ordered_dict_needs_pytorch_2_13() -> None: ...


class _Kinds:
    """Dynamo takes only plain values from a function it does not trace, so kinds go by name."""


@constant
def _name_kind(table: Table, cls: type) -> str:
    kind = table.kind_of(cls)
    name = f"kind_{id(kind)}"
    setattr(_Kinds, name, kind)
    return name


def _on_python_engine(choose_walker: Callable[..., Walker]) -> Callable[..., Walker]:
    plain = without_twin(choose_walker)

    def twin(*args: Any, **options: Any) -> Walker:
        start_tracing()
        _call_untraced(plain, *args, **options)  # It may have to make the walker first.
        table = plain(*args, **options).table
        return Walker(table if isinstance(table, _TracedTable) else _TracedTable(table))

    return twin


@constant
def _call_untraced(function: Callable[..., object], *args: Any, **options: Any) -> bool:
    function(*args, **options)
    return True


_plain_walk = without_twin(walk)


def _walk_twin(*args: Any, **options: Any) -> Any:
    """Dynamo meets no other twin if it is given one of nest's own functions to compile."""
    start_tracing()
    return _plain_walk(*args, **options)


give_twin(walker_of, _on_python_engine(walker_of))
give_twin(walker_with, _on_python_engine(walker_with))
give_twin(walk, _walk_twin)
# So that an error is raised again eagerly, with its path. Dynamo crashes on what this does to one.
graph_break(locate)
