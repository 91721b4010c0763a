"""What nest asks of Dynamo, the tracer behind `torch.compile`, without importing torch."""

from __future__ import annotations

import functools
import gc
import sys
from collections.abc import Callable, Iterator
from types import CellType, CodeType, FunctionType
from typing import Any, TypeVar

from nest._base.exporting import mark

_F = TypeVar("_F", bound=Callable[..., Any])
# What may hold a function of nest's.
_HOLDERS: tuple[type, ...] = (dict, tuple, CellType, property, staticmethod, classmethod)
_HOLDERS += (functools.cached_property, type(functools.cache(int)))


def set_traced_version(function: object, traced: Callable[..., Any]) -> None:
    """Have Dynamo trace `traced` in place of `function`. Eager calls never meet it.

    `function` must be no method: after a graph break, Dynamo would call `traced` without `self`.
    """
    mark(function, _torchdynamo_inline=traced)


def plain_copy(function: Any) -> Callable[..., Any]:
    """Return a copy of `function` for its traced version to call."""
    plain = FunctionType(function.__code__, function.__globals__, None, function.__defaults__)
    plain.__kwdefaults__ = function.__kwdefaults__
    return plain


def constant(function: _F) -> _F:
    """Have Dynamo call `function` as it traces, and trace again for other arguments."""
    mark(function, _dynamo_marked_constant=True)
    return function


def graph_break(function: _F) -> _F:
    """Have Dynamo end its graph at `function`, whose name `fullgraph=True` gives as the reason."""
    mark(function, _torchdynamo_disable=True)
    return function


def torch_version() -> tuple[int, ...]:
    return tuple(map(int, sys.modules["torch"].__version__.split(".")[:2]))


@constant
def _is_too_old() -> bool:
    """Before PyTorch 2.12, Dynamo crashes on the Python engine or gets other results from it."""
    return torch_version() < (2, 12)


def start_tracing() -> None:
    """Have a call of nest either traced whole, or run eagerly. Traced versions start with this."""
    _never_compile_in_pieces()
    if _is_too_old():
        _tracing_nest_needs_pytorch_2_12()


@graph_break
def _tracing_nest_needs_pytorch_2_12() -> None: ...


def untraced(function: _F) -> _F:
    """Have the call of nest that leads to `function` run eagerly, between two graphs."""
    set_traced_version(function, _break_the_graph)
    return function


def _break_the_graph(*args: object, **options: object) -> None:
    start_tracing()
    _this_part_of_nest_is_not_traced()


@graph_break
def _this_part_of_nest_is_not_traced() -> None: ...


@constant
def _never_compile_in_pieces() -> bool:
    """After a graph break, Dynamo would compile each function of nest that then runs."""
    _skip(frozenset(name for name in list(sys.modules) if name.startswith("nest.")))
    return True


@functools.cache
def _skip(modules: frozenset[str]) -> None:
    dynamo = sys.modules["torch._dynamo"]
    if _is_too_old():
        dynamo.trace_rules.add("nest")  # This forbids inlining as well.
    elif skip_code := getattr(dynamo.eval_frame, "skip_code", None):  # Else it is only slower.
        for code in code_objects(modules):
            skip_code(code)


def code_objects(modules: frozenset[str]) -> Iterator[CodeType]:
    """Yield the code of all functions in `modules`, however they are wrapped or nested."""
    pending: list[Any] = [vars(sys.modules[name]) for name in modules]
    seen = set()
    while pending:
        value = pending.pop()
        if id(value) in seen:
            continue
        seen.add(id(value))
        cls = type(value)
        if cls is CodeType:
            yield value
            pending += value.co_consts
        elif cls is FunctionType:
            pending.append(vars(value))  # It has a traced version, or a `__wrapped__`, there.
            if value.__globals__.get("__name__") in modules:
                pending += value.__code__, *(value.__closure__ or ())
        elif issubclass(cls, type):
            if vars(value).get("__module__") in ("nest", *modules):
                pending += vars(value).values()
        elif issubclass(cls, _HOLDERS):
            pending += gc.get_referents(value)
