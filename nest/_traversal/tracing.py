"""Leading `torch.compile`, which cannot enter C, to the Python engine, without importing torch."""

from __future__ import annotations

from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar

from nest._base.exporting import mark
from nest._traversal.engines.python_engine import Walker
from nest._traversal.kinds.kind import Kind
from nest._traversal.registry import Registry, default_registry, walker_of
from nest._traversal.table import Table

_F = TypeVar("_F", bound=Callable[..., Any])


def traceable(function: _F) -> _F:
    """Give `function` a twin for PyTorch's Dynamo to trace in its place."""
    # A copy without the attribute below, or Dynamo would swap it for the twin again.
    original = FunctionType(function.__code__, function.__globals__, None, function.__defaults__)
    original.__kwdefaults__ = function.__kwdefaults__

    def twin(*args: Any, registry: Registry | None = None, **options: Any) -> Any:
        return original(*args, registry=_Traced(registry or default_registry), **options)

    mark(function, _torchdynamo_inline=twin)
    return function


class _Traced(Registry):
    """A registry's rules on the Python engine."""

    def __init__(self, registry: Registry, expand_composites: bool = False) -> None:
        self._walker = Walker(_TracedTable(registry, expand_composites))
        if not expand_composites:
            self._overlays = _Expanding(registry)  # type: ignore[assignment]


class _Expanding:
    def __init__(self, registry: Registry) -> None:
        self._registry = _Traced(registry, True)

    def __contains__(self, rule: object) -> bool:
        return True

    def __getitem__(self, rule: object) -> Registry:
        return self._registry


class _TracedTable(Table):
    def __init__(self, registry: Registry, expand_composites: bool) -> None:
        self._registry = registry
        self._expand_composites = expand_composites

    def kind_of(self, cls: type) -> Kind:
        name = _name_kind(self._registry, self._expand_composites, cls)
        return getattr(_Kinds, name)  # type: ignore[no-any-return]


class _Kinds:
    """Dynamo takes only plain values from a function it does not trace, so kinds go by name."""


def _name_kind(registry: Registry, expand_composites: bool, cls: type) -> str:
    kind = walker_of(registry, expand_composites).table.kind_of(cls)
    name = f"kind_{id(kind)}"
    setattr(_Kinds, name, kind)
    return name


vars(_name_kind)["_dynamo_marked_constant"] = True
