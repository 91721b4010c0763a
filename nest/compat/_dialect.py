"""What the peers have in common, and nest does otherwise."""

from __future__ import annotations

from collections import abc
from collections.abc import Sequence
from typing import Any

from nest._base.wording import an_instance
from nest._traversal.kinds.defaults import default_kind, derives, sequence_kind
from nest._traversal.kinds.kind import LEAF, Kind, Node
from nest._traversal.kinds.records import Record, is_attrs_class
from nest._traversal.kinds.sequences import OtherSequence, RebuiltAsList
from nest._traversal.matching import Matching, shallow_first
from nest._traversal.registry import Registry, add_rule, walker_of


def peer_registry(*, tensorflow: bool) -> Registry:
    registry = Registry(None)
    add_rule(_peer_kind, registry)
    if tensorflow:
        add_rule(_tensorflow_kind, registry)
    return registry


def _peer_kind(cls: type) -> Kind | None:
    if cls is range:
        return RebuiltAsList()
    if isinstance(default_kind(cls), Record) and not is_attrs_class(cls):
        return sequence_kind(cls) if derives(cls, abc.Sequence) else LEAF
    return None


def _tensorflow_kind(cls: type) -> Kind | None:
    if issubclass(cls, bytearray):
        return OtherSequence()
    is_container = derives(cls, abc.Mapping, tuple, list) or is_attrs_class(cls)
    if hasattr(cls, "__tf_flatten__") and hasattr(cls, "__tf_unflatten__") and not is_container:
        return _TensorFlowProtocol()
    return None


class _TensorFlowProtocol(Kind):
    def split(self, node: Any) -> Node:
        metadata, components = node.__tf_flatten__()
        return Node(self, type(node), range(len(components)), tuple(components), metadata)

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        return cls.__tf_unflatten__(context, tuple(children))


class Shallow(Matching):
    """Down to a shallow structure's leaves, the peers accept subclasses of its containers."""

    def types_match(self, first: Node, other: Node) -> bool:
        is_subclass = issubclass(other[1], first[1])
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
