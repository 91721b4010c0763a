"""The pickled form of a layout's steps. It names no private class, and must stay readable."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Sequence
from types import MappingProxyType
from typing import Any

from nest._base.errors import StructureError
from nest._base.wording import an_instance, format_keys, type_name
from nest._traversal.engines.plan import Step
from nest._traversal.kinds.adopted import adopted_kind
from nest._traversal.kinds.defaults import adopting_kind, default_kind, record_kind
from nest._traversal.kinds.foreign.proxies import Wrapped
from nest._traversal.kinds.kind import LEAF, Kind, Node, Storage
from nest._traversal.kinds.registered import Registered
from nest._traversal.rules.registry import walker_of
from nest._traversal.rules.table import Table

VERSION = 3

_WITHOUT_FIELDS = (Storage.DICT, Storage.LIST, Storage.TUPLE)
# Classes that pickle cannot find by their names.
_NAMELESS = {
    cls.__name__: cls
    for mapping in (dict[Any, Any](), OrderedDict[Any, Any]())
    for cls in (MappingProxyType, *map(type, (mapping.keys(), mapping.values(), mapping.items())))
}


def dump_steps(steps: Sequence[Step]) -> list[tuple[Any, ...]]:
    """Return an (origin of the kind, class, keys, context, leaf end, settings) for each step."""
    kind_of, records = walker_of(None).table.kind_of, []
    for kind, cls, keys, context, settings, leaf_end in steps:
        origin = kind.origin()
        # Wherever the class is imported it is registered again, often with lambdas.
        if origin[:1] == ("registered",) and origin == kind_of(cls).origin():
            origin = ("default registry",)
        if kind.is_repeatable:
            origin = "repeatable", origin
        name = cls.__name__
        named = name if _NAMELESS.get(name) is cls else cls
        records.append((origin, named, keys, context, leaf_end, settings))
    return records


def load_steps(version: int, records: list[tuple[Any, ...]]) -> list[Step]:
    if version not in (1, 2, VERSION):
        raise StructureError(f"This layout has format {version}; upgrade nest to load it.")
    if version == 1:
        records = [(*record, None) for record in records]  # It has no settings.
    table, steps = walker_of(None).table, []
    table.refresh()
    latest: dict[int, tuple[Any, Any, Kind]] = {}  # each class's origin, the class, and its kind
    for origin, named, keys, context, end, settings in records:
        if id(named) not in latest or latest[id(named)][0] != origin:
            cls = _NAMELESS[named] if isinstance(named, str) else named
            latest[id(named)] = origin, cls, _load_kind(origin, cls, table, version)
        _, cls, kind = latest[id(named)]
        try:
            if version < 3:
                context, settings = kind.upgraded(Node(kind, cls, keys, (), context), settings)
            if (order := kind.key_order(context)) is not None:
                keys = _same_objects(keys, order, kind.unwrapped())
        except (LookupError, TypeError, ValueError):
            raise _damaged(f"the keys of {an_instance(cls)} disagree") from None
        steps.append(Step(kind, cls, keys, context, settings, end))
    _check_is_one_tree(steps)
    for step in steps:
        if step.kind.storage not in _WITHOUT_FIELDS:
            _check_fields(step)
    return steps


def _same_objects(keys: Sequence[Any], order: Sequence[Any], kind: Kind) -> tuple[Any, ...]:
    """Return `keys` as objects that equal those in `order`, though pickle makes two of one NaN."""
    is_dict = kind.storage < Storage.MAPPING
    if is_dict and len(keys) == len(order) == len(own := set(order)) and own == set(keys):
        return tuple(keys)
    unused: dict[Any, list[Any]] = {}
    for key in reversed(order):
        unused.setdefault(_identity(key), []).append(key)
    found = tuple([unused[_identity(key)].pop() for key in keys])
    if len(found) != len(order) or (is_dict and len(set(found)) < len(found)):
        raise LookupError
    return found


def _damaged(fault: str) -> StructureError:
    return StructureError(f"Cannot load the layout: it is damaged, as {fault}.")


def _identity(key: Any) -> Any:
    """Pickle keeps the identity of every object but numbers and small tuples of them."""
    if type(key) in (tuple, frozenset):
        return type(key)(map(_identity, key))
    return repr(key) if type(key) in (int, float, complex, str, bytes) else id(key)


def _check_is_one_tree(steps: Sequence[Step]) -> None:
    subtrees = leaves = 0  # that await a parent; so far
    for step in steps:
        subtrees += step.leaf_end - leaves
        if step.leaf_end < leaves or subtrees < len(step.keys):
            break
        subtrees, leaves = subtrees - len(step.keys) + 1, step.leaf_end
    else:
        if subtrees <= 1:
            return
    raise _damaged("its containers do not form a tree")


def _check_fields(step: Step) -> None:
    kind = step.kind.unwrapped()
    has_static_fields = kind.is_basic and kind.record_type == "record"
    static = [name for name, _ in step.context] if has_static_fields else []
    if not kind.can_build(step.keys) or not set(static) <= {*kind.static_fields, *kind.fields}:
        both = ([*step.keys, *static], kind.fields + kind.static_fields)
        saved, now = (format_keys("field", names) for names in both)
        raise StructureError(
            f"Cannot load the layout: {type_name(step.type)} had {saved}, but now has {now}."
        )


def _load_kind(origin: tuple[Any, ...], cls: type, table: Table, version: int) -> Kind:
    source, *arguments = origin or ("",)
    if source == "repeatable":
        return _load_kind(arguments[0], cls, table, version).repeating(cls, cls)
    usual = table.kind_of(cls)
    if usual.storage != Storage.LEAF and usual.origin() == origin and not usual.is_repeatable:
        return usual
    if not source or (source == "static fields" and default_kind(cls).record_type == "record"):
        kind = adopting_kind(cls)
        if kind.origin() != origin:
            kind = record_kind(cls, *arguments) if source else default_kind(cls)
        if kind is LEAF:
            raise StructureError(f"Cannot load the layout: {type_name(cls)} is now a leaf.")
        if version < 3:  # Later ones say if it was repeatable, since their settings depend on that.
            kind = table.with_repeatable(kind, cls)
        # In 0.3.0, transformers' caches were containers outside batching too.
        return kind.in_batches(cls) or kind
    if source == "registered":
        return Registered(cls, *arguments)
    if source == "proxy":
        proxy_class, inner = arguments
        return Wrapped(proxy_class, _load_kind(inner, cls, table, version))
    if source == "adopted":
        library, namespace = arguments
        if (adopted := adopted_kind(cls, library, namespace)) is None:
            remedy = f"Register {type_name(cls)} with {library}"
            raise StructureError(f"{remedy} before loading this layout.")
        return adopted
    if usual.origin()[:1] not in (("registered",), ("adopted",)):
        raise StructureError(f"Call register_node for {type_name(cls)} before loading this layout.")
    return usual
