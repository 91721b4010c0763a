"""Updating a nest from partial ones."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeVar

from nest._base.errors import locate, unplaced_error
from nest._base.exporting import exported
from nest._base.wording import an_instance, counted, format_key, format_keys
from nest._traversal.engines.python_engine import Walker
from nest._traversal.engines.shared import IsLeaf, check_nesting
from nest._traversal.kinds.construction import in_order
from nest._traversal.kinds.kind import MISSING, Node
from nest._traversal.kinds.mappings import PLAIN_DICT
from nest._traversal.rules.equality import position_of
from nest._traversal.rules.key_order import in_visiting_order
from nest._traversal.rules.registry import Registry, passing_over

_T = TypeVar("_T")
# Stands for any plain dict. A copy of one is updated as it is, so its keys are never sorted.
_DICT = Node(PLAIN_DICT, dict, (), (), None)


@exported
def merge(
    base: _T,
    *overrides: Mapping[Any, object] | _T,
    allow_new: bool = False,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> _T:
    """Return a copy of `base` that is updated recursively by each of `overrides` in turn.

    >>> nest.merge({"adam": {"rate": 0.1, "betas": [0.9, 0.99]}}, {"adam": {"betas": [0.5]}})
    {'adam': {'rate': 0.1, 'betas': [0.5]}}

    Args:
        base: The nest to update, such as a config.
        *overrides: Partial nests. A mapping in one updates the container at the same path: by key
            or field name, or for a sequence by index, given as an int or a string of digits. Any
            other value, including a list or None, replaces the subtree at its path.
        allow_new: Whether an override may add keys to a mapping.
        is_leaf: A predicate; subtrees for which it is true are replaced whole.
        registry: Which classes are containers; by default, the global rules.

    Returns:
        A nest with the container types of `base`, which shares all untouched subtrees with it.

    Raises:
        StructureError: If an override has a key, field or index that `base` lacks, or indexes
            into an array.
    """
    walker = passing_over(registry)
    walker.table.refresh()
    for override in overrides:
        base = _merged(walker, base, override, is_leaf, allow_new)
    return base


def _merged(walker: Walker, base: Any, override: Any, is_leaf: IsLeaf, allow_new: bool) -> Any:
    """This keeps its own stack, so that Python's recursion limit does not apply."""
    dicts_are_plain = walker.table.kind_of(dict) is PLAIN_DICT

    def split(value: object) -> Node | None:
        if is_leaf is not None and is_leaf(value):
            return None
        if dicts_are_plain and type(value) is dict:
            return _DICT
        return walker.table.split(value) if walker.is_nested(value) else None

    # The container that is being updated: its node, its values by key, and the updates to come.
    # The outermost is a stand-in, whose one child is the root.
    values: dict[Any, Any] = {None: base}
    node, pending = _DICT, iter([(None, override)])
    frames: list[Any] = []  # those three, for each container around it
    overrides: list[Any] = []
    path: list[Any] = []
    key: Any
    try:
        while True:
            for key, new in pending:
                path.append(key)
                if isinstance(node.keys, range):
                    path[-1] = key = _index(key, node)
                elif key not in values:
                    _check_new(node, values, key, allow_new)
                old, updates = values.get(key), split(new)
                if updates is _DICT or (updates is not None and updates.family == "mapping"):
                    given = new.copy() if updates is _DICT else _in_own_order(updates)
                    if old is not None and (inner := split(old)):  # None may be registered.
                        check_nesting(overrides, new)
                        overrides.append(new)
                        frames.append((node, values, pending))
                        node, values = _for_update(old, inner, given)
                        pending = iter(given.items())
                        break
                    _check_no_array_is_indexed(old, given)
                values[path.pop()] = new
            else:
                if not frames:
                    return values[None]
                (done, updated), (node, values, pending) = (node, values), frames.pop()
                overrides.pop()
                if done is not _DICT:
                    updated = _rebuilt(values[path[-1]], done, updated)
                values[path.pop()] = updated
    except Exception as error:
        locate(error, tuple(path[1:]))
        raise


def _in_own_order(node: Node) -> dict[Any, Any]:
    return in_order(node.kind.key_order(node.context) or (), node.keys, node.children)


def _for_update(container: Any, node: Node, given: dict[Any, Any]) -> tuple[Node, dict[Any, Any]]:
    """Return the node that will rebuild `container`, and its children and static fields by key."""
    if node is _DICT:
        return node, container.copy()
    values = dict(zip(node.keys, node.children, strict=True))
    if len(values) < len(node.keys):
        raise unplaced_error("Cannot merge", f"{an_instance(node.type)} has a key twice")
    return Node(node.kind.giving(given), *node[1:]), values | _static_fields(node)


def _rebuilt(container: Any, node: Node, values: dict[Any, Any]) -> Any:
    kind, cls, keys, _, context = node
    if static := _static_fields(node):
        context = tuple([(name, values[name] if name in static else old) for name, old in context])
    added = list(values)[len(keys) + len(static) :]
    if added and node.family == "mapping":
        context = kind.with_keys(context, (*(kind.key_order(context) or ()), *added))
        if context is MISSING:
            raise unplaced_error("Cannot merge", f"no key can be added to {an_instance(cls)}")
        keys, _ = in_visiting_order(dict.fromkeys(kind.key_order(context) or ()))
    elif added:
        keys = (*keys, *added)
    return kind.build(cls, keys, context, kind.extras(container), [values[key] for key in keys])


def _static_fields(node: Node) -> dict[str, Any]:
    names = node.kind.unwrapped().static_fields
    return {name: value for name, value in node.context if name in names} if names else {}


def _check_new(node: Node, values: dict[Any, Any], key: Any, allow_new: bool) -> None:
    is_mapping = node.family == "mapping"
    if (is_mapping and allow_new) or key in node.kind.unwrapped().fields:  # It may be unset.
        return
    has = format_keys(node.kind.entry, list(values)) if values else "nothing"
    remedy = "; pass allow_new=True to add it" if is_mapping else ""
    detail = f"there is no {format_key(key)} in {an_instance(node.type)} with {has}{remedy}"
    raise unplaced_error("Cannot merge", detail)


def _check_no_array_is_indexed(leaf: object, given: dict[Any, Any]) -> None:
    has_axes = hasattr(type(leaf), "__array__") and getattr(leaf, "ndim", None) != 0
    if has_axes and any(_as_index(key) is not None for key in given):
        remedy = "pass the whole new array, or use replace_at to put a mapping there"
        raise unplaced_error("Cannot merge", f"an array cannot be updated by index; {remedy}")


def _as_index(key: Any) -> Any:
    if isinstance(key, str):
        return int(key) if key.isascii() and key.isdigit() else None
    return key if hasattr(key, "__index__") and not isinstance(key, bool) else None


def _index(key: Any, node: Node) -> int:
    if (index := _as_index(key)) is None or (position := position_of(index, node.keys)) is None:
        found = f"{an_instance(node.type)} of {counted(len(node.keys), 'item')}"
        remedy = "a mapping updates it by index, and replace_at replaces it"
        raise unplaced_error("Cannot merge", f"there is no {format_key(key)} in {found}; {remedy}")
    return position
