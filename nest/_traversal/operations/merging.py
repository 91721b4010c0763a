"""Laying partial nests over a whole one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

from nest._base.errors import locate, unplaced_error
from nest._base.exporting import exported
from nest._base.wording import an_instance, counted, format_key, format_keys
from nest._traversal.engines.shared import IsLeaf, check_nesting
from nest._traversal.kinds.kind import MISSING, Node
from nest._traversal.rules.equality import position_of
from nest._traversal.rules.key_order import in_visiting_order
from nest._traversal.rules.registry import Registry, passing_over
from nest._traversal.rules.table import Table

_T = TypeVar("_T")


@exported
def merge(
    base: _T,
    *overrides: Mapping[Any, object] | _T,
    allow_new: bool = False,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> _T:
    """Return `base` with each of `overrides` laid over it in turn.

    >>> nest.merge({"adam": {"rate": 0.1, "betas": [0.9, 0.99]}}, {"adam": {"betas": [0.5]}})
    {'adam': {'rate': 0.1, 'betas': [0.5]}}

    A mapping updates the mapping, record or namedtuple at its place, key by key, and a list or
    tuple by index, given as an int or as its digits. Anything else, a list or None too, replaces
    what is there. A key that `base` lacks is an error, unless `allow_new` adds it to a mapping.
    Subtrees that no override reaches are shared with `base`.
    """
    table = passing_over(registry).table
    table.refresh()
    for override in overrides:
        base = _Merge(table, is_leaf, allow_new).run(base, override)
    return base


class _Update(NamedTuple):
    """A container whose children are being overridden."""

    container: Any
    node: Node
    values: dict[Any, Any]  # its children and static fields, by key
    pending: Iterator[tuple[Any, Any]]  # the override's items
    added: list[Any]


class _Merge:
    def __init__(self, table: Table, is_leaf: IsLeaf, allow_new: bool) -> None:
        self._table, self._is_leaf, self._allow_new = table, is_leaf, allow_new

    def run(self, base: Any, override: Any) -> Any:
        """It keeps its own stack, so its depth owes nothing to the interpreter's limit."""
        path: list[Any] = []
        try:
            if (root := self._open(base, override)) is None:
                return override
            updates, overrides = [root], [override]
            while True:
                update = updates[-1]
                for key, value in update.pending:
                    path.append(key)
                    if isinstance(update.node.keys, range):
                        path[-1] = key = _index(key, update.node)
                    if key not in update.values:
                        self._check_new(update.node, key)
                        update.added.append(key)
                    if (inner := self._open(update.values.get(key), value)) is not None:
                        check_nesting(overrides, value)
                        updates.append(inner)
                        overrides.append(value)
                        break
                    update.values[path.pop()] = value
                else:
                    del updates[-1], overrides[-1]
                    result = self._rebuilt(update)
                    if not updates:
                        return result
                    updates[-1].values[path.pop()] = result
        except Exception as error:
            locate(error, tuple(path))
            raise

    def _split(self, value: object) -> Node | None:
        is_whole = self._is_leaf is not None and self._is_leaf(value)
        return None if is_whole else self._table.split(value)

    def _open(self, base: Any, override: Any) -> _Update | None:
        """Return None if `override` replaces `base`."""
        items = self._split(override)
        node = self._split(base) if items is not None and items.family == "mapping" else None
        if items is None or node is None or base is None:  # A registry may have made None a node.
            return None
        values = dict(zip(node.keys, node.children, strict=True))
        if len(values) < len(node.keys):
            raise unplaced_error("Cannot merge", f"{an_instance(node.type)} has a key twice")
        values |= _static_fields(node)
        given = dict(zip(items.keys, items.children, strict=True))
        order = items.kind.key_order(items.context) or given
        if (kind := node.kind.giving(given)) is not node.kind:
            node = node._replace(kind=kind)
        return _Update(base, node, values, iter([(key, given[key]) for key in order]), [])

    def _check_new(self, node: Node, key: Any) -> None:
        is_mapping = node.family == "mapping"
        if key in node.kind.unwrapped().fields or (is_mapping and self._allow_new):
            return  # A record's field may be unset.
        has = format_keys(node.kind.entry, node.keys) if node.keys else "nothing"
        detail = f"there is no {format_key(key)} in {an_instance(node.type)} with {has}"
        raise unplaced_error(
            "Cannot merge", detail + "; pass allow_new=True to add it" * is_mapping
        )

    def _rebuilt(self, update: _Update) -> Any:
        (kind, cls, keys, _, context), values = update.node, update.values
        if static := _static_fields(update.node):
            context = tuple([(k, values[k] if k in static else v) for k, v in context])
        if update.added and update.node.family == "mapping":
            context = kind.with_keys(context, (*(kind.key_order(context) or ()), *update.added))
            if context is MISSING:
                raise unplaced_error("Cannot merge", f"no key can be added to {an_instance(cls)}")
            keys = in_visiting_order(dict.fromkeys(kind.key_order(context) or ()))[0]
        elif update.added:
            keys = (*keys, *update.added)
        return kind.build(
            cls, keys, context, kind.extras(update.container), [values[k] for k in keys]
        )


def _index(key: Any, node: Node) -> int:
    index = int(key) if isinstance(key, str) and key.isascii() and key.isdigit() else key
    is_integer = hasattr(index, "__index__") and not isinstance(index, bool)
    if not is_integer or (position := position_of(index, node.keys)) is None:
        found = f"{an_instance(node.type)} of {counted(len(node.keys), 'item')}"
        remedy = "a mapping updates it by index, and replace_at replaces it"
        raise unplaced_error("Cannot merge", f"there is no {format_key(key)} in {found}; {remedy}")
    return position


def _static_fields(node: Node) -> dict[str, Any]:
    names = node.kind.unwrapped().static_fields
    return {name: value for name, value in node.context if name in names} if names else {}
