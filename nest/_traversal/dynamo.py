"""What nest asks of Dynamo, the tracer behind `torch.compile`, without importing torch."""

from __future__ import annotations

import functools
import gc
import sys
from collections.abc import Callable
from types import CodeType, FunctionType
from typing import Any, TypeVar

from nest._base.exporting import mark

_F = TypeVar("_F", bound=Callable[..., Any])


def give_twin(function: object, twin: Callable[..., Any]) -> None:
    """Have Dynamo trace `twin` in place of `function`. Eager calls never meet it.

    The twin of a method must not be a closure: Dynamo would look for its cells on the method.
    """
    mark(function, _torchdynamo_inline=twin)


def without_twin(function: Any) -> Callable[..., Any]:
    """Return a copy of `function` for its twin to call."""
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


@constant
def must_be_one_graph() -> bool:
    """Tell whether what is being traced was compiled with `fullgraph=True`."""
    tracer = sys.modules["torch._dynamo.symbolic_convert"].InstructionTranslator.current_tx()
    return bool(tracer.one_graph)


def start_tracing() -> None:
    """Have a call of nest either traced whole, or run eagerly. Every twin calls this first."""
    _never_compile_in_pieces()
    if _is_too_old():
        _tracing_nest_needs_pytorch_2_12()


@graph_break
def _tracing_nest_needs_pytorch_2_12() -> None: ...


def untraced(function: _F) -> _F:
    """Have the call of nest that leads to `function` run eagerly, between two graphs."""
    give_twin(function, _untraced_twin)
    return function


def _untraced_twin(*args: object, **options: object) -> None:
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
        return
    functions = [each for each in gc.get_objects() if type(each) is FunctionType]
    codes = [each.__code__ for each in functions if each.__globals__.get("__name__") in modules]
    while codes:
        code = codes.pop()
        dynamo.eval_frame.skip_code(code)
        codes += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
