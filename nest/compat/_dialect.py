"""The rules that the originals, tf.nest and dm-tree, have in common where nest differs."""

from __future__ import annotations

import functools
import operator
from array import array
from collections import abc, deque
from collections.abc import Sequence
from typing import Any

from nest._base.classes import derives
from nest._base.errors import StructureError, locate
from nest._base.wording import an_instance, counted, type_name
from nest._traversal import (
    ANY_TYPES,
    SAME_TYPES,
    Matching,
    Registry,
    Rule,
    Walker,
    add_rule,
    shallow_first,
    walker_of,
    walker_with,
)
from nest._traversal.kinds import (
    LEAF,
    Kind,
    Node,
    RebuiltAsList,
    default_kind,
    is_attrs_class,
    sequence_kind,
)
from nest._traversal.operations import raise_for_bad_map
from nest.compat._overriding import overriding_dict_kind, overriding_kind


def drop_in_registry(*rules: Rule) -> Registry:
    """Return a registry with their common rules. `rules` take precedence, the last one most."""
    registry = Registry(None)
    for rule in (_common_kind, overriding_kind, *rules):
        add_rule(rule, registry)
    return registry


def indexing_walker(registry: Registry) -> Walker:
    """Return the walker for functions whose originals call a dict subclass's `__getitem__`."""
    return walker_with(overriding_dict_kind, registry)


def _common_kind(cls: type) -> Kind | None:
    if cls is range:
        return RebuiltAsList()
    kind = default_kind(cls)
    if kind is LEAF or is_attrs_class(cls):  # The first may yet turn out to be a proxy.
        return None
    if not derives(cls, abc.Mapping, abc.MappingView, abc.Sequence):
        return LEAF
    if kind.record_type == "record":
        return sequence_kind(cls) if derives(cls, abc.Sequence) else LEAF
    return None


def refill(instance: Any, children: list[Any], registry: Registry, split: Any = None) -> Any:
    """Return a copy of `instance` with other children. `split` may recurse into more classes."""
    if type(instance) is list:
        return children
    walker = indexing_walker(registry)
    if walker.is_nested(instance) and not isinstance(instance, (list, tuple)):
        # The engine is the faster way, but it cannot change the number of children.
        is_child = functools.partial(operator.is_not, instance)
        old, plan = walker.plan((instance,), is_child, SAME_TYPES, True)
        if len(old) == len(children):
            return plan.pack(children)
    if (node := (split or walker.table.split)(instance)) is None:
        raise TypeError(f"sequence_like takes a container, not {an_instance(type(instance))}.")
    kind, cls, keys, _, context = node
    if isinstance(keys, range):  # A sequence takes any number.
        keys = range(len(children))
        if isinstance(instance, deque):  # It would drop those beyond its `maxlen`.
            keys = keys[: instance.maxlen]
    if len(children) != len(keys):
        expected = counted(len(keys), "child", "children")
        raise StructureError(f"The {type_name(cls)} has {expected}, but got {len(children):,}.")
    try:
        return kind.build(cls, keys, context, kind.extras(instance), children)
    except Exception as error:
        locate(error, ())
        raise


# nest's public functions may read more into an argument, such as a layout, than the originals do.
# So the drop-ins call the walker.
def match(a: object, b: object, check_types: object, registry: Registry) -> None:
    walker_of(registry).match((a, b), None, SAME_TYPES if check_types else ANY_TYPES)


def map_leaves(
    func: Any, structures: tuple[object, ...], options: dict[str, Any], registry: Registry
) -> Any:
    """`options` may have `check_types`, and nothing else."""
    matching = SAME_TYPES if options.pop("check_types", True) else ANY_TYPES
    if options:
        raise ValueError(f"map_structure has no keyword {next(iter(options))!r}.")
    if not structures or not callable(func):
        raise_for_bad_map(func)
    return walker_of(registry).map(func, structures, None, matching, False)


def map_up_to(
    shallow: object,
    func: Any,
    structures: tuple[object, ...],
    matching: Matching,
    registry: Registry,
    with_path: bool = False,
) -> Any:
    if not structures or not callable(func):
        raise_for_bad_map(func)
    return indexing_walker(registry).map(func, (shallow, *structures), None, matching, with_path)


class Shallow(Matching):
    """Down to a prefix's leaves, the originals accept subclasses of its containers."""

    def __init__(self, check_types: object) -> None:
        super().__init__(bool(check_types), up_to=True, name=shallow_first)

    def types_match(self, first: Node, other: Node) -> bool:
        is_subclass = issubclass(other.type, first.type)
        return is_subclass or super().types_match(first, other)


def as_flat_list(flat_sequence: Any, registry: Registry) -> Sequence[Any]:
    """The originals raise for a flat sequence that they would not call nested, such as a tensor."""
    if isinstance(flat_sequence, list):
        return flat_sequence
    if walker_of(registry).table.split(flat_sequence):
        return list(flat_sequence) if isinstance(flat_sequence, bytearray) else flat_sequence
    if isinstance(flat_sequence, (array, memoryview)):
        return list(flat_sequence)
    found = an_instance(type(flat_sequence))
    raise TypeError(f"flat_sequence must be a sequence of leaves, not {found}.")
