"""Registries: rules that change which classes are nodes."""

from __future__ import annotations

import _thread
import weakref
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias, TypeVar

from nest._base.errors import check_callable
from nest._base.exporting import exported
from nest._base.wording import format_value, type_name
from nest._traversal.engines import selected
from nest._traversal.engines.python_engine import Walker
from nest._traversal.kinds.defaults import derives
from nest._traversal.kinds.kind import LEAF, Kind
from nest._traversal.kinds.registered import Registered
from nest._traversal.table import Rule, Table

_T = TypeVar("_T")
_Split: TypeAlias = "tuple[Iterable[Any], Any] | tuple[Iterable[Any], Any, Iterable[Any] | None]"

# Writers take it; walks only read a registry's walker. Re-entrant, because dropping an old
# rule can run a finalizer.
_lock = _thread.RLock()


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

    def __init__(self, parent: Registry | None = None) -> None:
        if parent is not None:
            _check_registry(parent, "parent")
        self._parent = parent
        self._children: list[weakref.ref[Registry]] = []
        self._nodes: dict[int, tuple[type, Kind]] = {}
        self._broad_rules: list[tuple[object, Rule]] = []
        self._with_composites: Registry | None = None
        with _lock:
            if parent is not None:
                alive = [child for child in parent._children if child() is not None]
                parent._children = [*alive, weakref.ref(self)]
            self._refresh()

    def _refresh(self) -> None:
        nodes = dict(self._nodes)
        rules: list[Rule] = [lambda cls: nodes[id(cls)][1] if id(cls) in nodes else None]
        rules += [rule for _, rule in self._broad_rules]
        if self._parent is not None:
            rules += self._parent._walker.table.rules
        self._walker = selected.Walker(Table(rules))
        for reference in self._children:
            if (child := reference()) is not None:
                child._refresh()

    def _replace(self, subject: Any, entry: Kind | Rule | None) -> bool:
        """Set or remove the entry for a class or a predicate; tell whether there was one."""
        with _lock:
            before = self._nodes, self._broad_rules
            self._nodes = {key: node for key, node in self._nodes.items() if key != id(subject)}
            self._broad_rules = [rule for rule in self._broad_rules if not _same(rule[0], subject)]
            found = (len(self._nodes), len(self._broad_rules)) != tuple(map(len, before))
            if isinstance(entry, Kind):
                self._nodes[id(subject)] = subject, entry
            elif entry is not None:
                self._broad_rules.insert(0, (subject, entry))
            self._refresh()
        return found

    def __reduce__(self) -> str | tuple[Any, ...]:
        if self is default_registry:
            return "default_registry"
        nodes = [(cls, *kind.origin()[1:]) for cls, kind in self._nodes.values()]
        leaves = [subject for subject, _ in reversed(self._broad_rules)]
        return Registry, (self._parent,), (nodes, leaves)

    def __setstate__(self, state: tuple[list[Any], list[Any]]) -> None:
        for cls, split, build in state[0]:
            register_node(cls, split, build, registry=self)
        for subject in state[1]:
            register_leaf(subject, registry=self)


def _same(a: object, b: object) -> bool:
    # A bound method is a new object each time it is named.
    return a is b or (not isinstance(a, type) and a == b)


def _check_registry(value: object, argument: str = "registry") -> Registry:
    if not isinstance(value, Registry):
        raise TypeError(f"{argument} must be a nest.Registry or None, not {format_value(value)}.")
    return value


default_registry = Registry(None)
# The default of `parent` is an instance of the class itself, so it can only be set now.
Registry.__init__.__defaults__ = (default_registry,)


def walker_of(registry: Registry | None, expand_composites: bool = False) -> Walker:
    registry = _target(registry)
    if not expand_composites:
        return registry._walker
    if registry._with_composites is None:
        from nest._tensors.composites import composite_kind

        overlay = Registry(registry)
        add_rule(composite_kind, overlay)
        registry._with_composites = overlay
    return registry._with_composites._walker


def add_rule(rule: Rule, registry: Registry) -> None:
    """Let `rule` choose the kind of any class, ahead of the registry's earlier broad rules."""
    registry._replace(rule, rule)


def register_node(
    cls: type[_T],
    split: Callable[[_T], _Split],
    build: Callable[[Any, Any], _T],
    *,
    registry: Registry | None = None,
) -> None:
    """Make instances of exactly `cls` containers.

    >>> from fractions import Fraction
    >>> mine = nest.Registry()
    >>> split, build = lambda f: (f.as_integer_ratio(), None), lambda _, ab: Fraction(*ab)
    >>> nest.register_node(Fraction, split, build, registry=mine)
    >>> nest.flatten([Fraction(2, 3)], registry=mine)
    [2, 3]

    `split(node)` returns `(children, context)` or `(children, context, keys)`, and
    `build(context, children)` returns a node. Two nodes match only if their contexts are equal.
    """
    if not isinstance(cls, type):
        raise TypeError(f"register_node takes a class, not {format_value(cls)}.")
    check_callable(split, "split")
    check_callable(build, "build")
    _target(registry)._replace(cls, Registered(split, build))


def register_leaf(
    cls: type | Callable[[type], object], *, registry: Registry | None = None
) -> None:
    """Make leaves of `cls` and its subclasses, or of every class that a predicate accepts.

    >>> import dataclasses
    >>> mine = nest.Registry()
    >>> nest.register_leaf(dataclasses.is_dataclass, registry=mine)
    >>> Config = dataclasses.make_dataclass("Config", ["rate"])
    >>> nest.flatten([Config(0.1)], registry=mine)
    [Config(rate=0.1)]
    """
    if not callable(cls):
        raise TypeError(f"register_leaf takes a class or a predicate, not {format_value(cls)}.")
    if hasattr(cls, "__origin__") and cls is not getattr(cls, "__mro__", [None])[0]:
        raise TypeError(f"register_leaf takes a plain class, not the type hint {cls}.")

    def rule(candidate: type) -> Kind | None:
        covered = derives(candidate, cls) if isinstance(cls, type) else cls(candidate)
        return LEAF if covered else None

    _target(registry)._replace(cls, rule)


def unregister(cls: type | Callable[[type], object], *, registry: Registry | None = None) -> None:
    """Undo `register_node` or `register_leaf` in this registry.

    >>> nest.register_leaf(tuple)
    >>> nest.unregister(tuple)
    >>> nest.flatten((1, 2))
    [1, 2]
    """
    if not _target(registry)._replace(cls, None):
        name = type_name(cls) if isinstance(cls, type) else "That predicate"
        raise ValueError(f"{name} is not registered in this registry.")


def _target(registry: Registry | None) -> Registry:
    return default_registry if registry is None else _check_registry(registry)
