"""Traced versions of functions, which lead `torch.compile` past C to the Python engine."""

from __future__ import annotations

from collections import OrderedDict, deque
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from nest._base.errors import locate
from nest._traversal.engines import python_engine, selected
from nest._traversal.engines.dynamo import (
    constant,
    graph_break,
    plain_copy,
    set_traced_version,
    start_tracing,
    torch_version,
)
from nest._traversal.engines.plan import Plan
from nest._traversal.engines.python_engine import Walker, walk
from nest._traversal.kinds.attributes import traced as _  # noqa: F401 (it sets its own versions)
from nest._traversal.kinds.kind import Kind
from nest._traversal.rules.registry import Registry, default_registry, walker_of, walker_with
from nest._traversal.rules.table import Table

_F = TypeVar("_F", bound=Callable[..., Any])


def traceable(function: _F) -> _F:
    """Let Dynamo trace a function that takes `DEFAULT.walker` unless it is given a registry."""
    plain = plain_copy(function)

    def traced(*args: Any, registry: Registry | None = None, **options: Any) -> Any:
        start_tracing()
        return plain(*args, registry=default_registry if registry is None else registry, **options)

    set_traced_version(function, traced)  # It calls `walker_of`, which is traced in its turn.
    return function


def all_are(values: Sequence[Any], cls: type, other: type | None = None) -> bool:
    """Tell whether each value is exactly a `cls`, or an `other`. Dynamo cannot follow into C."""
    return selected.all_are(values, cls, other)


def are_within(values: Sequence[Any], low: float, high: float, or_not_finite: bool) -> bool:
    """Tell whether each value is exactly an int or a float, from `low` to `high`."""
    return selected.are_within(values, low, high, or_not_finite)


set_traced_version(all_are, python_engine.all_are)
set_traced_version(are_within, python_engine.are_within)


def traced_plan(plan: Plan) -> Plan:
    """Return a plan of either engine as one that Dynamo can trace."""
    start_tracing()
    return Plan(plan.step_list)


class _TracedTable(Table):
    """A table's answers as constants. New rules are a new table, so Dynamo then traces again."""

    def __init__(self, table: Table) -> None:
        self._table = table

    def refresh(self) -> Any:
        """`_name_kind` does it."""

    def kind_of(self, cls: type) -> Kind:
        if cls is deque:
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
    table.refresh()
    kind = table.kind_of(cls)
    name = f"kind_{id(kind)}"
    setattr(_Kinds, name, kind)
    return name


def _on_python_engine(choose_walker: Callable[..., Walker]) -> Callable[..., Walker]:
    plain = plain_copy(choose_walker)

    def traced(*args: Any, **options: Any) -> Walker:
        start_tracing()
        _call_untraced(plain, *args, **options)  # It may have to make the walker first.
        table = plain(*args, **options).table
        return Walker(table if isinstance(table, _TracedTable) else _TracedTable(table))

    return traced


@constant
def _call_untraced(function: Callable[..., object], *args: Any, **options: Any) -> bool:
    function(*args, **options)
    return True


_plain_walk = plain_copy(walk)


def _traced_walk(*args: Any, **options: Any) -> Any:
    """`torch.compile(nest.flatten)` skips that function's traced version, so initialise here."""
    start_tracing()
    return _plain_walk(*args, **options)


set_traced_version(walker_of, _on_python_engine(walker_of))
set_traced_version(walker_with, _on_python_engine(walker_with))
set_traced_version(walk, _traced_walk)
# So that an error is raised again eagerly, with its path. Dynamo crashes on what this does to one.
graph_break(locate)
