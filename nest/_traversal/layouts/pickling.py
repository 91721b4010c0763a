"""The pickled form of a layout's steps. It names no private class, and must stay readable."""

from __future__ import annotations

import sys
from collections import OrderedDict
from collections.abc import Sequence
from types import FrameType, MappingProxyType
from typing import Any

from nest._base.errors import StructureError, error_at
from nest._base.wording import clip, format_keys, type_name
from nest._traversal.kinds.adopted import Adopted, adopted_kind
from nest._traversal.kinds.defaults import default_kind
from nest._traversal.kinds.kind import LEAF, Kind
from nest._traversal.kinds.proxies import Wrapped, unwrapped
from nest._traversal.kinds.records import NamedTuple, Record
from nest._traversal.kinds.registered import Registered
from nest._traversal.plan import Step, step_path
from nest._traversal.registry import walker_of

VERSION = 1

# Classes that pickle cannot find by their names.
_NAMELESS = {
    cls.__name__: cls
    for mapping in (dict[Any, Any](), OrderedDict[Any, Any]())
    for cls in (MappingProxyType, *map(type, (mapping.keys(), mapping.values(), mapping.items())))
}


def dump_steps(steps: Sequence[Step]) -> list[tuple[Any, ...]]:
    """Return an (origin of the kind, class, keys, context, leaf end) for each step."""
    import pickle  # Slow to import, and loaded by now.

    records = [_dump(step) for step in steps]
    if not _pickler_takes_code():
        for step, record in zip(steps, records, strict=True):
            try:
                pickle.dumps(record)
            except Exception as error:
                summary = f"Cannot pickle the {type_name(step.type)}"
                raise error_at(step_path(steps, step), summary, clip(str(error), 250)) from error
    return records


def load_steps(version: int, records: list[tuple[Any, ...]]) -> tuple[Step, ...]:
    if version != VERSION:
        raise StructureError(f"This layout has format {version}; upgrade nest to load it.")
    steps = []
    for origin, named, keys, context, end in records:
        cls = _NAMELESS[named] if isinstance(named, str) else named
        steps.append(Step(_load_kind(origin, cls), cls, keys, context, None, end))
    _check_is_one_tree(steps)
    for step in steps:
        _check_fields(step)
    return tuple(steps)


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
    raise StructureError("Cannot load the layout: it is damaged, as its containers form no tree.")


def _check_fields(step: Step) -> None:
    """A namedtuple is filled by position, and a record by name; a record's field may be unset."""
    kind = unwrapped(step.kind)
    if isinstance(kind, Record):
        fits = set(step.keys) <= set(kind.fields)
    else:
        fits = not isinstance(kind, NamedTuple) or step.keys in (kind.fields, range(len(step.keys)))
    if not fits:
        saved, now = (format_keys("field", names) for names in (step.keys, kind.fields))
        raise StructureError(
            f"Cannot load the layout: {type_name(step.type)} had {saved}, but now has {now}."
        )


def _dump(step: Step) -> tuple[Any, ...]:
    origin, cls, name = step.kind.origin(), step.type, step.type.__name__
    # Wherever the class is imported it is registered again, often with lambdas.
    is_by_hand = origin and not isinstance(step.kind, Adopted)
    if is_by_hand and origin == walker_of(None).table.kind_of(cls).origin():
        origin = ("default registry",)
    named = name if _NAMELESS.get(name) is cls else cls
    return origin, named, step.keys, step.context, step.leaf_end


def _load_kind(origin: tuple[Any, ...], cls: type) -> Kind:
    if not origin:
        if (default := default_kind(cls)) is LEAF:
            raise StructureError(f"Cannot load the layout: {type_name(cls)} is no container now.")
        return default
    source, *arguments = origin
    if source == "registered":
        return Registered(cls, *arguments)
    if source == "proxy":
        proxy_class, inner = arguments
        return Wrapped(proxy_class, _load_kind(inner, cls))
    if source == "adopted":
        library, namespace = arguments
        if (adopted := adopted_kind(cls, library, namespace)) is None:
            remedy = f"Register {type_name(cls)} with {library}"
            raise StructureError(f"{remedy} before loading this layout.")
        return adopted
    kind = walker_of(None).table.kind_of(cls)
    if not isinstance(kind, Registered):
        raise StructureError(f"Call register_node for {type_name(cls)} before loading this layout.")
    return kind


def _pickler_takes_code() -> bool:
    """Tell whether cloudpickle or dill is at work: they save what pickle would refuse."""
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        if {"cloudpickle", "dill"} & set(str(frame.f_globals.get("__name__")).split(".")):
            return True
        frame = frame.f_back
    return False
