"""The kinds of other packages' containers that need only a few lines each."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Sequence
from typing import Any

from nest._base.classes import class_names
from nest._base.importing import require
from nest._traversal.kinds.attributes.comparison import detached
from nest._traversal.kinds.construction import Attempt, cannot_rebuild, in_order
from nest._traversal.kinds.initialisation.allow_list import package_of
from nest._traversal.kinds.initialisation.reading import Reading
from nest._traversal.kinds.kind import NOTES, Kind, Node, Rows, Storage
from nest._traversal.kinds.other_containers import ByIndex, ByKeys, OtherMapping
from nest._traversal.kinds.own_storage import Constructed
from nest._traversal.kinds.records import NamedTuple


class OnlyChildren(Constructed):
    """Its constructor is safe to call, and gives it all but what was attached by hand."""

    def __init__(self, cls: type) -> None:
        super().__init__(cls)
        self._made = {each.name for each in Reading(cls, ["__init__"]).changes if each.value}

    def settings(self, node: Any) -> Any:
        state = self._attributes.read(node)
        return {k: detached(v) for k, v in state.items() if k not in self._made} or None

    def upgraded(self, old: Node, settings: Any) -> tuple[Any, Any]:
        return old.context, None

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        node = self.construct(Node(self, cls, keys, children, context), {})
        self._attributes.write(node, detached(extras or {}))
        return node


class OnlyItems(OnlyChildren, ByKeys):
    pass


class TorchSize(OnlyChildren, ByIndex):
    fallback_class = tuple

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        # Its constructor would turn a bool or a one-element tensor into an int.
        others = [type(child) for child in children if type(child) is not int]
        sizes = all("torch.SymInt" in class_names(each) for each in others)
        return cls(children) if sizes else tuple(children)


class PackedSequence(NamedTuple):
    def for_batching(self) -> Kind:
        return self

    def rows(self, containers: Sequence[Any], opened: Node, adds_axis: bool) -> Rows:
        raise TypeError("a PackedSequence keeps its rows along no axis of its tensors")


class SortsPlainDicts(OtherMapping):
    content = OrderedDict


def flax_frozen_dict(cls: type) -> Kind:
    """It keeps nested dicts, and wraps a copy of one at each look-up. The C engine copies none."""
    if vars(cls).get("__slots__") != ("_dict", "_hash"):
        return OtherMapping(cls)
    kind = OnlyItems(cls)
    kind.storage, kind.fields = Storage.NESTED_DICT, ("_dict", "_hash")
    kind.has_settings = False
    return kind


class _State(OnlyItems):
    """Flax NNX's. It too keeps nested dicts, and wraps one at each look-up."""

    storage = Storage.NESTED_DICT
    fields = ("_mapping",)

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        stored = [child.raw_mapping if type(child) is cls else child for child in children]
        return cls(in_order(context, keys, stored))


def nnx_state(cls: Any) -> Kind:
    is_known = package_of(cls) == "flax" and "_mapping" in vars(cls({}))
    return _State(cls) if is_known else OtherMapping(cls)


class SortedDict(OnlyItems):
    """Its key function comes ahead of the items. Its index is all else that it makes."""

    def settings(self, node: Any) -> Any:
        index = node._list
        own = {k: v for k, v in vars(node).items() if getattr(v, "__self__", v) is not index}
        own["_key"] = node.key
        return {k: detached(v) for k, v in own.items() if v is not None or k != "_key"} or None

    def upgraded(self, old: Node, settings: Any) -> tuple[Any, Any]:
        return old.context, {k: v for k, v in (settings or {}).items() if k is not NOTES} or None

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        settings = detached(extras or {})
        with Attempt(cls, "making one"):
            node = cls(settings.get("_key"), in_order(context, keys, children))
        vars(node).update(settings)
        return node


class WeakValues(OnlyItems):
    def extras(self, node: Any) -> Any:
        return node

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        is_map = isinstance(extras, cls)
        old = set(map(id, self.split(extras).children)) if is_map else set()
        if not old.issuperset(map(id, children)):
            raise cannot_rebuild(cls, "it would not keep new values alive")
        settings = self.settings(extras) if is_map else extras
        return super().build(cls, keys, context, settings, children)


class Dataset(OnlyItems):
    """xarray's. Its variables bring their own coordinates along."""

    def settings(self, node: Any) -> Any:
        taken = {name for variable in node.data_vars.values() for name in variable.coords}
        free = node.coords.to_dataset().drop_vars(taken)
        found = {"attrs": node.attrs, "encoding": node.encoding}
        settings = {name: detached(value) for name, value in found.items() if value}
        return settings | ({"coords": free} if free.coords else {}) or None

    def upgraded(self, old: Node, settings: Any) -> tuple[Any, Any]:
        return old.context, settings

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        settings = extras or {}
        node = self.construct(Node(self, cls, keys, children, context), {})
        if "coords" in settings:
            with Attempt(cls, "restoring its coordinates"):
                free = settings["coords"].copy(deep=True)
                node = require("xarray").align(node, free, join="exact")[0]
                node = node.assign_coords(free.coords)
        node.attrs = detached(settings.get("attrs", {}))
        node.encoding = detached(settings.get("encoding", {}))
        return node
