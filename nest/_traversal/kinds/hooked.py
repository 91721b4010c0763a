"""Standard containers and records whose class runs code of its own when they are written to.

That code may keep the children in attributes as well, or instead. Carried over as they are, such
attributes would hold the old children, and pass a write to the result on to the input.
"""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import Any, NamedTuple

from nest._base.errors import StructureError
from nest._traversal.kinds.attributes import class_attribute, keeps_fixed_hash
from nest._traversal.kinds.construction import cannot_rebuild, refusing
from nest._traversal.kinds.inspection import alike, detached, holds, is_atom
from nest._traversal.kinds.kind import Kind, Node
from nest._traversal.kinds.mappings import StandardMapping
from nest._traversal.kinds.other_containers import OtherMapping, OtherSequence
from nest._traversal.kinds.records import Record, declared_fields
from nest._traversal.kinds.remaking import Remade
from nest._traversal.kinds.sequences import StandardSequence


def hooks_writes(cls: type, base: Any) -> bool:
    """Tell whether a subclass of the container `base` needs one of the kinds here."""
    writers = [name for name in ("__setitem__", "append") if hasattr(base, name)]
    is_hooked = any(class_attribute(cls, name) is not getattr(base, name) for name in writers)
    return is_hooked or keeps_fixed_hash(cls)


class _Extras(NamedTuple):
    state: Any  # the standard kind's extras
    original: Any  # the container, if only its constructor can bring the state up to date


class _HookedContainer(Kind):
    """Goes ahead of a standard kind among the bases."""

    inspects_extras = True
    _remade: Remade

    def extras(self, node: Any) -> Any:
        state = super().extras(node) or {}
        others = [value for value in state.values() if not is_atom(value)]
        if keeps_fixed_hash(type(node)):
            return _Extras(state, node)
        children = self._children(node) if others else ()
        own = set(map(id, children))
        is_indexed = any(id(each) not in own and holds(each, children, node) for each in others)
        return _Extras(state, node if is_indexed else None)

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        # Where the C engine found nothing to inspect, it has kept the state alone.
        state, original = extras if isinstance(extras, _Extras) else (extras or {}, None)
        if original is not None:
            with contextlib.suppress(StructureError):
                node = self._remade.build(cls, keys, self._as_other(context), original, children)
                if _are_same(self._children(node), children):
                    return node
        node = super().build(cls, keys, context, detached(state), children)
        if original is not None:
            for key, old, new in zip(keys, self._children(original), children, strict=True):
                if old is not new and node[key] is old:
                    raise cannot_rebuild(cls, "it reads its items from attributes of its own")
        return node

    def _children(self, node: Any) -> Sequence[Any]:
        return self.split(node).children  # type: ignore[union-attr]

    def _as_other(self, context: Any) -> Any:
        """Return the context that the kind which calls the constructor has for this one."""
        return None


def _are_same(found: Sequence[Any], children: Sequence[Any]) -> bool:
    return list(map(id, found)) == list(map(id, children))


class HookedMapping(_HookedContainer, StandardMapping):
    def __init__(self, cls: type, base: Any) -> None:
        super().__init__(cls, base)
        self._remade = OtherMapping(cls)
        self.is_plain = self.is_plain and not keeps_fixed_hash(cls)

    def _as_other(self, context: Any) -> Any:
        return self.key_order(context)


class HookedSequence(_HookedContainer, StandardSequence):
    def __init__(self, cls: type, base: Any) -> None:
        super().__init__(cls, base)
        self._remade = OtherSequence(cls)
        self.is_plain = self.is_plain and not keeps_fixed_hash(cls)


class HookedRecord(Record):
    """A record that may keep its fields in a store of its own, which its constructor makes."""

    def __init__(self, cls: type) -> None:
        super().__init__(cls)
        self._remade = _Constructed(cls)
        self.is_plain = False

    def extras(self, node: Any) -> Any:
        return _Extras(super().extras(node), node if self._has_store(node) else None)

    def _has_store(self, node: Any) -> bool:
        state = self._remade.attributes(node)
        opened = self.split(node)
        others = [v for k, v in state.items() if k not in opened.keys and not is_atom(v)]
        for name, child in zip(opened.keys, opened.children, strict=True):
            if any(type(each) is dict and each.get(name, each) is child for each in others):
                return self._hooks_writes or name not in state
            # A descriptor commonly keeps the field `x` in an attribute like `_x`.
            is_at_hand = any(name in key and value is child for key, value in state.items())
            if others and not is_at_hand and class_attribute(type(node), name) is not child:
                return True
        return False

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        state, original = extras or (None, None)
        if original is not None:
            return self._remade.build(cls, keys, context, original, children)
        if extras is None and keys and self._needs_constructor(cls, keys[0], children[0]):
            with contextlib.suppress(StructureError):
                return self._remade.build(cls, keys, context, None, children)
        return super().build(cls, keys, context, state, children)

    def _needs_constructor(self, cls: Any, name: str, child: Any) -> bool:
        """With no original to look at, try whether a field can be set on a blank instance."""
        if self._base is not object:
            return False
        blank = object.__new__(cls)
        try:
            (setattr if self._hooks_writes else object.__setattr__)(blank, name, child)
        except Exception as error:
            return isinstance(error, (AttributeError, RecursionError))
        return self._has_store(blank)


class _Constructed(Remade):
    entry = "field"

    def __init__(self, cls: type) -> None:
        super().__init__(cls)
        self._record = Record(cls)
        self._keywords = {
            field.name: getattr(field, "alias", None) or field.name
            for field in declared_fields(cls)
            if field.init
        }
        self._parameters = {
            name: is_optional
            for name, is_optional in self._parameters.items()
            if name not in self._keywords.values()
        }

    def attributes(self, node: Any) -> dict[str, Any]:
        return self._attributes.read(node)

    def split(self, node: Any) -> Node:
        return self._record.split(node)

    def construct(self, model: Node, settings: dict[str, Any]) -> Any:
        fields = dict(zip(model.keys, model.children, strict=True)) | dict(model.context)
        keywords = {self._keywords[k]: v for k, v in fields.items() if k in self._keywords}
        with refusing(model.type, "it has a store of its own, and calling it with its fields"):
            node = model.type(**keywords, **settings)
            for name in fields.keys() - self._keywords.keys():
                setattr(node, name, fields[name])
        found = self.split(node)
        for name, child in zip(found.keys, found.children, strict=True):
            if name in fields and not alike(child, fields[name]):
                reason = f"it has a store of its own, and calling it changes the field {name!r}"
                raise cannot_rebuild(model.type, reason)
        return node
