"""What the peers have in common, and nest does otherwise."""

from __future__ import annotations

import functools
from collections import abc
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ParamSpec, TypeVar

from nest._base.errors import Difference, StructureError
from nest._base.wording import an_instance, counted, type_name
from nest._traversal.kinds.construction import REMEDY
from nest._traversal.kinds.defaults import default_kind, derives, sequence_kind
from nest._traversal.kinds.kind import LEAF, Kind, Node
from nest._traversal.kinds.other_containers import RebuiltAsList
from nest._traversal.kinds.records import Record, is_attrs_class
from nest._traversal.matching import Matching, shallow_first
from nest._traversal.registry import Registry, add_rule, walker_of
from nest._traversal.table import Rule

_P = ParamSpec("_P")
_R = TypeVar("_R")
_OWN_REMEDY = "Convert it to a plain dict, list or tuple first"


def peer_registry(*rules: Rule) -> Registry:
    """Return a registry with the peers' common rules, and `rules` ahead of them, last first."""
    registry = Registry(None)
    for rule in (_peer_kind, *rules):
        add_rule(rule, registry)
    return registry


def _peer_kind(cls: type) -> Kind | None:
    if cls is range:
        return RebuiltAsList()
    if isinstance(default_kind(cls), Record) and not is_attrs_class(cls):
        return sequence_kind(cls) if derives(cls, abc.Sequence) else LEAF
    return None


def rebuilds(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Have a refusal name a remedy that works in a drop-in, which sees no registrations."""

    @functools.wraps(function)
    def advising(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        try:
            return function(*args, **kwargs)
        except StructureError as error:
            if any(REMEDY in problem.message for problem in error.problems):
                [problem] = error.problems
                error.problems = (Difference(problem.path, _advise(problem.message)),)
            error.args = tuple(_advise(a) if isinstance(a, str) else a for a in error.args)
            raise

    return advising


def _advise(message: str) -> str:
    return message.replace(REMEDY, _OWN_REMEDY)


def refill(instance: Any, node: Node | None, children: Iterable[Any]) -> Any:
    """Return a copy of `instance`, whose node is `node`, with other children."""
    if node is None:
        raise TypeError(f"sequence_like takes a container, not {an_instance(type(instance))}.")
    kind, cls, keys, _, context = node
    children = list(children)
    if isinstance(keys, range):  # A sequence takes any number.
        keys = range(len(children))
    if len(children) != len(keys):
        expected = counted(len(keys), "child", "children")
        raise StructureError(f"The {type_name(cls)} has {expected}, but got {len(children):,}.")
    return kind.build(cls, keys, context, kind.extras(instance), children)


class Shallow(Matching):
    """Down to a shallow structure's leaves, the peers accept subclasses of its containers."""

    def types_match(self, first: Node, other: Node) -> bool:
        is_subclass = issubclass(other.type, first.type)
        return is_subclass or super().types_match(first, other)


def shallow_matching(check_types: object) -> Matching:
    return Shallow(bool(check_types), up_to=True, name=shallow_first)


def as_flat_list(
    flat_sequence: Any, registry: Registry, name: str = "flat_sequence"
) -> Sequence[Any]:
    """The peers refuse a flat sequence that they would not call nested, such as an array."""
    if isinstance(flat_sequence, list) or walker_of(registry).table.split(flat_sequence):
        return flat_sequence  # type: ignore[no-any-return]
    raise TypeError(f"{name} must be a sequence of leaves, not {an_instance(type(flat_sequence))}.")


def take_options(options: dict[str, Any], **defaults: bool) -> list[bool]:
    """Remove the known keywords from `options`, and return their values."""
    return [bool(options.pop(name, default)) for name, default in defaults.items()]


def refuse_options(options: dict[str, Any]) -> None:
    if options:
        raise ValueError(f"map_structure has no keyword {next(iter(options))!r}.")
