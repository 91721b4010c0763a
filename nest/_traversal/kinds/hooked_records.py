"""Records whose own code runs when a field is read, as a property's does."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

from nest._base.errors import StructureError
from nest._traversal.kinds.attributes.comparison import alike
from nest._traversal.kinds.construction import Attempt, cannot_rebuild, class_attribute
from nest._traversal.kinds.kind import MISSING, NOTES, Kind, Node
from nest._traversal.kinds.own_storage import OwnStorage
from nest._traversal.kinds.records import Record

# Settings have (_HOME, field) for the attribute in which a descriptor keeps that field.
_HOME = "home"
# And this key, if the fields are somewhere else. Its value is the settings of `_Stored`.
_STORED = ("base", "stored")


class HookedRecord(Record):
    """Its fields go where its descriptors look for them, so no setter runs."""

    def __init__(self, cls: type, meta: tuple[str, ...] = ()) -> None:
        super().__init__(cls, meta)
        self._is_native = self.c_can_rebuild = False
        self._descriptors = self._recipe.descriptors
        self._stored = _Stored(cls, self)
        setter = getattr(class_attribute(cls, "__setattr__"), "__code__", None)
        passes_on = "__setattr__" in getattr(setter, "co_names", ())  # to that of a base
        self._diverts = self._recipe.has_setter and not passes_on

    def repeating(self, cls: type, base: type) -> Kind:
        kind: Any = super().repeating(cls, base)
        kind._stored = self._stored.repeating(cls, base)
        return kind  # type: ignore[no-any-return]

    def use_split(self, split: Callable[[Any], Node | None]) -> None:
        self._split_any = self._stored._split_any = split

    def _homes(self, node: Any) -> dict[str, str] | None:
        """Return the attribute that has each field, such as `_x` for `x`; None if one has none."""
        state, homes = self._stored._attributes.read(node), {}
        for name, value in self._values(self.split(node)).items():
            found = [k for k in state if name in k and alike(state[k], value)]
            if not found and class_attribute(type(node), name) is not value:
                return None
            homes[name] = min(found, key=len, default=name)
        return homes

    def _state(self, node: Any) -> dict[Any, Any]:
        homes = {k: home for k, home in (self._homes(node) or {}).items() if k in self._descriptors}
        state = {k: v for k, v in super()._state(node).items() if k not in homes.values()}
        return state | {(_HOME, name): home for name, home in homes.items() if home != f"_{name}"}

    def extras(self, node: Any) -> Any:
        if self._homes(node) is None:
            return {_STORED: self._stored.extras(node)}
        return super().extras(node) or {}

    def settings(self, node: Any) -> Any:
        if self._homes(node) is None:
            return {_STORED: None} | self._stored.settings(node)
        return super().settings(node) or {}

    def upgraded(self, old: Node, settings: Any) -> tuple[Any, Any]:
        if settings and "derived" not in settings.get(NOTES, ["derived"]):
            return old.context, {_STORED: None} | (self._stored.upgraded(old, settings)[1] or {})
        return super().upgraded(old, settings)

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        if type(extras) is dict and _STORED in extras:
            own = extras[_STORED] or {k: v for k, v in extras.items() if k != _STORED}
            return self._stored.build(cls, keys, context, own, children)
        if extras is not None:
            return super().build(cls, keys, context, extras, children)
        # A structure has no instance to show where the fields are kept.
        if not self._diverts:
            with contextlib.suppress(StructureError):
                return super().build(cls, keys, context, None, children)
        return self._stored.build(cls, keys, context, None, children)

    def _fill(self, node: Any, values: dict[str, Any], state: Any) -> None:
        self._attributes.write(node, state or {})
        for name, value in values.items():
            homes = [name]
            if name in self._descriptors:
                homes = [(state or {}).get((_HOME, name), f"_{name}"), name]
            for home in homes:
                with Attempt(type(node), f"setting its field {name!r}"):
                    self._attributes.put(node, home, value)
                if self._reads_as(node, name, value):
                    break
            else:
                raise cannot_rebuild(type(node), f"its field {name!r} cannot be set")

    def _reads_as(self, node: Any, name: str, value: object) -> bool:
        try:
            return name not in self._descriptors or alike(self._read(node, name), value)
        except Exception:
            return False


class _Stored(OwnStorage):
    entry = "field"

    def __init__(self, cls: type, record: Record) -> None:
        self._record, self.has_static = record, record.has_static
        super().__init__(cls, list(record._recipe.keywords.values()))

    def split(self, node: Any) -> Node:
        return self._record.split(node)

    def construct(self, model: Node, arguments: dict[str, Any]) -> Any:
        fields, keywords = self._record._values(model), self._record._recipe.keywords
        with Attempt(model.type, "it has a store of its own, and calling it with its fields"):
            node = model.type(
                **{keywords[k]: v for k, v in fields.items() if k in keywords}, **arguments
            )
            found = self._record._values(self.split(node))
        for name, value in fields.items():
            if not alike(found.get(name, MISSING), value):
                reason = f"it has a store of its own, and calling it changes the field {name!r}"
                raise cannot_rebuild(model.type, reason)
        return node
