"""Registries: rules that change which classes are nodes."""

from __future__ import annotations

import _thread
import weakref
from typing import Any

from nest._base.exporting import exported
from nest._base.wording import format_value
from nest._traversal.engines import selected
from nest._traversal.engines.python_engine import Walker
from nest._traversal.kinds.composites import composite_kind
from nest._traversal.registrations import Registration, from_state, in_order_of_precedence, to_state
from nest._traversal.table import Rule, Table

# Writers take it; walks only read a registry's walker. Re-entrant, because dropping an old
# rule can run a finalizer.
_lock = _thread.RLock()


class _Default:
    """The default registry's walker. On a small nest, a call to fetch it would cost a fifth."""

    __slots__ = ("walker",)
    walker: Walker


DEFAULT = _Default()


@exported
class Registry:
    """A private set of rules, laid over those of `parent`.

    >>> mine = nest.Registry()
    >>> nest.register_leaf(list, registry=mine)
    >>> nest.flatten(([1, 2], 3), registry=mine), nest.flatten(([1, 2], 3))
    ([[1, 2], 3], [1, 2, 3])

    The nearest rule wins. `parent=None` starts from nest's built-in rules alone.
    """

    _walker: Walker
    _is_default = False

    def __init__(self, parent: Registry | None = None) -> None:
        if parent is not None:
            _check_registry(parent, "parent")
        self._parent = parent
        self._children: list[weakref.ref[Registry]] = []
        self._registrations: list[Registration] = []  # the oldest first
        self._overlays: dict[Rule, Registry] = {}
        with _lock:
            if parent is not None:
                alive = [child for child in parent._children if child() is not None]
                parent._children = [*alive, weakref.ref(self)]
            self._refresh()

    def _refresh(self) -> None:
        rules = in_order_of_precedence(self._registrations)
        if self._parent is not None:
            rules += self._parent._walker.table.rules
        self._walker = selected.Walker(Table(rules))
        if self._is_default:
            DEFAULT.walker = self._walker
        for reference in self._children:
            if (child := reference()) is not None:
                child._refresh()

    def __reduce__(self) -> str | tuple[Any, ...]:
        if self._is_default:
            return "default_registry"
        return Registry, (self._parent,), to_state(self._registrations)

    def __setstate__(self, state: tuple[list[Any], list[Any]]) -> None:
        self._registrations = from_state(state)
        self._refresh()


def _check_registry(value: object, argument: str = "registry") -> Registry:
    if not isinstance(value, Registry):
        raise TypeError(f"{argument} must be a nest.Registry or None, not {format_value(value)}.")
    return value


default_registry = Registry(None)
default_registry._is_default = True
DEFAULT.walker = default_registry._walker
# The default of `parent` is an instance of the class itself, so it can only be set now.
Registry.__init__.__defaults__ = (default_registry,)


def _target(registry: Registry | None) -> Registry:
    return default_registry if registry is None else _check_registry(registry)


def walker_of(registry: Registry | None, expand_composites: bool = False) -> Walker:
    if expand_composites:
        return walker_with(composite_kind, registry)
    return (registry if type(registry) is Registry else _target(registry))._walker


def walker_with(rule: Rule, registry: Registry | None) -> Walker:
    """Return the walker of `registry` with one of nest's own rules laid over it."""
    registry = _target(registry)
    if rule not in registry._overlays:
        overlay = Registry(registry)
        add_rule(rule, overlay)
        registry._overlays[rule] = overlay
    return registry._overlays[rule]._walker


def add_rule(rule: Rule, registry: Registry) -> None:
    """Let `rule` choose the kind of any class, ahead of the registry's earlier broad rules."""
    replace(rule, Registration(rule, rule, None), registry)


def replace(subject: object, registration: Registration | None, registry: Registry | None) -> bool:
    """Set or remove the entry for a class, a predicate or a library; tell whether there was one."""
    registry = _target(registry)
    with _lock:
        before = registry._registrations
        others = [each for each in before if not each.is_about(subject)]
        registry._registrations = others if registration is None else [*others, registration]
        registry._refresh()
    return len(others) < len(before)
