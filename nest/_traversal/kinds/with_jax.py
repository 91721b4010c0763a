"""Containers whose class gave JAX a flatten and an unflatten of its own.

They have the leaves that JAX finds. Where those are the children by nest's rules, paths and order
stay nest's.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from nest._base.importing import imported
from nest._traversal.kinds.adopted import Adopted
from nest._traversal.kinds.kind import WRAPPED, Kind, Node
from nest._traversal.kinds.own_storage import OwnStorage
from nest._traversal.kinds.subclasses import Subclass

# The key, among the settings, of JAX's treedef and the position of each of its leaves.
_TREEDEF = ("jax", "treedef")


def copied_by_jax(node: Any) -> Any:
    leaves, treedef = imported("jax.tree_util").tree_flatten(node, lambda each: each is not node)
    return treedef.unflatten(leaves)


class MappingOrSequence(Kind):
    def __init__(self, own: Kind, adopted: Adopted) -> None:
        self._own, self._adopted = own, adopted
        self._is_written_in = not isinstance(own, OwnStorage) or own.wraps_own_dict
        if isinstance(own, Subclass) and adopted.skips_initialisation:
            self._own = own.rebuilt_by(copied_by_jax)
        self.family, self.entry = own.family, own.entry

    def split(self, node: Any) -> Node | None:
        opened: Any = self._own.split(node)
        leaves, _ = _flatten(node, opened)
        if sorted(map(id, leaves)) != sorted(map(id, opened.children)):
            return self._adopted.split(node)
        return opened._replace(kind=self)  # type: ignore[no-any-return]

    def use_split(self, split: Callable[[Any], Node | None]) -> None:
        self._own.use_split(split)

    def repeating(self, cls: type, base: type) -> Kind:
        return MappingOrSequence(self._own.repeating(cls, base), self._adopted)

    def key_order(self, context: Any) -> tuple[Any, ...] | None:
        return self._own.key_order(context)

    def with_keys(self, context: Any, order: tuple[Any, ...]) -> Any:
        return self._own.with_keys(context, order)

    def upgraded(self, old: Node, settings: Any) -> tuple[Any, Any]:
        return self._own.upgraded(old, settings)

    def extras(self, node: Any) -> Any:
        own = self._own.extras(node)
        return own if self._is_written_in else {**self.settings(node), WRAPPED: own}

    def settings(self, node: Any) -> Any:
        if self._is_written_in:
            return self._own.settings(node)
        opened: Any = self._own.split(node)
        leaves, treedef = _flatten(node, opened)
        children = opened.children
        if len(set(map(id, leaves))) < len(leaves):  # Only distinct objects show where each goes.
            leaves = [object() for _ in leaves]
            children = self._own.split(treedef.unflatten(leaves)).children  # type: ignore[union-attr]
        positions = {id(child): position for position, child in enumerate(children)}
        return {_TREEDEF: (treedef, tuple([positions.get(id(leaf)) for leaf in leaves]))}

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        if type(extras) is not dict or _TREEDEF not in extras:
            return self._own.build(cls, keys, context, extras, children)
        treedef, positions = extras[_TREEDEF]
        if len(positions) != len(children) or None in positions:  # As when `merge` adds a key.
            return self._own.build(cls, keys, context, extras.get(WRAPPED), children)
        node = treedef.unflatten([children[position] for position in positions])
        order, state = self.key_order(context) or (), getattr(node, "__dict__", {})
        if all(key in state for key in order):  # As in an `nnx.Dict`, whose unflatten sorts them.
            state.update({key: state.pop(key) for key in order})
        return node


def _flatten(node: Any, opened: Node) -> Any:
    """Return JAX's leaves and treedef, down to nest's children."""
    ids = set(map(id, opened.children)) - {id(node)}
    return imported("jax.tree_util").tree_flatten(node, lambda each: id(each) in ids)
