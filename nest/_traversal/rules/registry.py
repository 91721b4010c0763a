"""Registries: rules that change which classes are nodes."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable
from typing import Any, TypeAlias

from nest._base.exporting import exported
from nest._base.locks import REGISTERING
from nest._base.wording import format_value
from nest._traversal.engines import selected
from nest._traversal.engines.python_engine import Walker
from nest._traversal.kinds.foreign.composites import composite_kind
from nest._traversal.kinds.kind import Kind
from nest._traversal.rules.registrations import from_arguments
from nest._traversal.rules.table import Registration, Registrations, Rule, Table

Overlay: TypeAlias = Callable[["Registry", type], "Kind | None"]


class _Default:
    """The default registry's walker. On a small nest, a call to fetch it would cost a fifth."""

    __slots__ = ("walker",)
    walker: Walker


DEFAULT = _Default()


@exported
class Registry:
    """A private set of rules for which classes are containers, on top of those of a parent.

    >>> mine = nest.Registry()
    >>> nest.register_leaf(list, registry=mine)
    >>> nest.flatten(([1, 2], 3), registry=mine), nest.flatten(([1, 2], 3))
    ([[1, 2], 3], [1, 2, 3])

    Args:
        parent: The registry that decides where this one has no rule; by default, the global one.
            With None, only nest's built-in rules do, and not those of JAX, PyTorch or optree.

    Raises:
        TypeError: If `parent` is neither a registry nor None.
    """

    _walker: Walker
    _is_default = False

    def __init__(self, parent: Registry | None = None) -> None:
        if parent is not None:
            _check_registry(parent, "parent")
        self._parent = parent
        self._children: list[weakref.ref[Registry]] = []
        self._registrations: Registrations = {}
        self._overlays: dict[Overlay, Registry] = {}
        with REGISTERING:
            if parent is not None:
                alive = [child for child in parent._children if child() is not None]
                parent._children = [*alive, weakref.ref(self)]
            self._refresh()

    def _refresh(self) -> None:
        layers, adopts = [self._registrations], self._is_default
        if self._parent is not None:
            above = self._parent._walker.table
            layers, adopts = [*layers, *above.layers], above.adopts
        self._walker = selected.Walker(Table(layers, adopts))
        if self._is_default:
            DEFAULT.walker = self._walker
        for reference in self._children:
            if (child := reference()) is not None:
                child._refresh()

    def __reduce__(self) -> str | tuple[Any, ...]:
        if self._is_default:
            return "default_registry"
        stored = [each.arguments for each in self._registrations.values()]
        return Registry, (self._parent,), ([], stored)

    def __setstate__(self, state: tuple[list[Any], list[Any]]) -> None:
        """Up to 0.3.0, the first list had the registrations of exact classes."""
        loaded = map(from_arguments, state[0] + state[1])
        self._registrations = {id(each.subject): each for each in loaded}
        self._refresh()


def _check_registry(value: object, argument: str = "registry") -> Registry:
    if not isinstance(value, Registry):
        raise TypeError(f"{argument} must be a nest.Registry or None, not {format_value(value)}.")
    return value


default_registry = Registry(None)
default_registry._is_default = True
default_registry._refresh()
# The default of `parent` is an instance of the class itself, so it can only be set now.
Registry.__init__.__defaults__ = (default_registry,)


def walker_of(registry: Registry | None, expand_composites: bool = False) -> Walker:
    if expand_composites:
        return walker_with(_composites, registry)
    if registry is None:
        return default_registry._walker
    return (registry if type(registry) is Registry else _check_registry(registry))._walker


def passing_over(registry: Registry | None, expand_composites: bool = False) -> Walker:
    """Return the walker for an operation that replaces only some leaves, as `merge` does."""
    return walker_with(_both if expand_composites else _rederiving, registry)


def in_batches(registry: Registry, cls: type) -> Kind | None:
    """The rule for batching, which recurses into a few classes that are leaves elsewhere."""
    return _kind_in(registry, cls).in_batches(cls) or _rederiving(registry, cls)


def _composites(registry: Registry, cls: type) -> Kind | None:
    return composite_kind(cls)


def _rederiving(registry: Registry, cls: type) -> Kind | None:
    return _kind_in(registry, cls).passing_over(cls)


def _kind_in(registry: Registry, cls: type) -> Kind:
    table = registry._walker.table
    table.refresh()
    return table.kind_of(cls)


def _both(registry: Registry, cls: type) -> Kind | None:
    return composite_kind(cls) or _rederiving(registry, cls)


def walker_with(rule: Overlay, registry: Registry | None) -> Walker:
    """Return the walker of `registry` with one of nest's own rules laid over it."""
    registry = default_registry if registry is None else _check_registry(registry)
    if rule not in registry._overlays:
        overlay = Registry(registry)
        add_rule(functools.partial(rule, registry), overlay)
        registry._overlays[rule] = overlay
    return registry._overlays[rule]._walker


def add_rule(rule: Rule, registry: Registry) -> None:
    """Let `rule` choose the kind of any class, ahead of the registry's earlier broad rules."""
    replace(rule, Registration(rule, rule, None), registry)


def replace(subject: object, registration: Registration | None, registry: Registry | None) -> bool:
    """Set or remove the entry for a class, a predicate or a library; tell whether there was one."""
    registry = default_registry if registry is None else _check_registry(registry)
    with REGISTERING:
        entries = registry._registrations.copy()  # A walk that is under way keeps the old ones.
        key = id(subject)
        if not isinstance(subject, type):  # A bound method is a new object each time it is named.
            others = [e.subject for e in entries.values() if not isinstance(e.subject, type)]
            key = id(next((each for each in others if each == subject), subject))
        was_there = entries.pop(key, None) is not None
        if registration is not None:
            entries[id(subject)] = registration
        registry._registrations = entries
        registry._refresh()
    return was_there
