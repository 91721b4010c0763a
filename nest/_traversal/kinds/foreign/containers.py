"""The kinds of other packages' containers that need only a few lines each."""

from __future__ import annotations

import contextlib
import importlib
from collections import OrderedDict
from collections.abc import Sequence
from typing import Any

from nest._base.classes import class_names
from nest._traversal.kinds.construction import cannot_rebuild, refusing
from nest._traversal.kinds.kind import MISSING, NOTES, Kind, Node, Rows, Storage
from nest._traversal.kinds.own_storage.containers import OtherMapping, OtherSequence
from nest._traversal.kinds.own_storage.inspection import detached
from nest._traversal.kinds.own_storage.remaking import Remade, Source
from nest._traversal.kinds.records import NamedTuple


class TorchSize(OtherSequence):
    fallback_class = tuple

    def settings(self, node: Any) -> Any:
        return None

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        # Its constructor would turn a bool or a one-element tensor into an int.
        sizes = all(type(child) is int or type(child).__name__ == "SymInt" for child in children)
        return cls(children) if sizes else tuple(children)


class PackedSequence(NamedTuple):
    def for_batching(self) -> Kind:
        return self

    def rows(self, containers: Sequence[Any], adds_axis: bool) -> Rows:
        raise TypeError("a PackedSequence keeps its rows along no axis of its tensors")


class SortsPlainDicts(OtherMapping):
    content = OrderedDict


class OnlyItems(OtherMapping):
    def settings(self, node: Any) -> Any:
        return None

    def extras(self, node: Any) -> Any:
        return None


def flax_frozen_dict(cls: type) -> Kind:
    """It keeps nested dicts, and wraps a copy of one at each look-up. The C engine copies none."""
    if cls.__name__ != "FrozenDict" or vars(cls).get("__slots__") != ("_dict", "_hash"):
        return OtherMapping(cls)
    kind = OnlyItems(cls)
    kind.storage = Storage.FROZEN_DICT
    return kind


class _Refilled(Remade):
    """A container whose settings are in its storage, and whose deep copy is known to be apart."""

    def settings(self, node: Any) -> Any:
        import copy  # Slow to import.

        return {NOTES: {"original": copy.deepcopy(node, self._memo(node))}}

    def _memo(self, node: Any) -> dict[int, Any]:
        return {id(child): child for child in self.split(node).children if self.is_shared(child)}

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        if extras is None:
            return super().build(cls, keys, context, extras, children)
        import copy

        original = extras.container if type(extras) is Source else extras[NOTES]["original"]
        opened = self.split(original)
        old = dict(zip(opened.keys, opened.children, strict=True))
        node = copy.deepcopy(original, self._memo(original))
        new = dict(zip(keys, children, strict=True))
        with refusing(cls, "setting its items"), self.unlocked(node):
            for key in self.key_order(context) or keys:
                if new[key] is not old.get(key, MISSING):
                    node[key] = new[key]
        for key, child in zip(keys, children, strict=True):
            if not self.stands_for(node[key], child):
                raise cannot_rebuild(cls, f"it converts what is put at {key!r}")
        return node

    def is_shared(self, child: object) -> bool:
        """Tell whether a copy may have this very child."""
        return True

    def unlocked(self, node: Any) -> contextlib.AbstractContextManager[object]:
        return contextlib.nullcontext()

    def stands_for(self, stored: Any, child: Any) -> bool:
        return stored is child or bool(stored == child)


class RefilledMapping(_Refilled, OtherMapping):
    pass


class RefilledSequence(_Refilled, OtherSequence):
    pass


class _OmegaConf(_Refilled):
    def is_shared(self, child: object) -> bool:
        return "omegaconf.Node" not in class_names(type(child))  # A node has one parent.

    def settings(self, node: Any) -> Any:
        flags = {name: bool(node._get_flag(name)) for name in ("readonly", "struct")}
        return super().settings(node) | flags | {"schema": node._metadata.object_type}

    def unlocked(self, node: Any) -> contextlib.AbstractContextManager[object]:
        override = importlib.import_module("omegaconf").flag_override
        return override(node, ["readonly", "struct"], False)  # type: ignore[no-any-return]

    def stands_for(self, stored: Any, child: Any) -> bool:
        # It makes a node of a container, and a schema converts a value to the field's type.
        return not self.is_shared(stored) or super().stands_for(stored, child)


class DictConfig(_OmegaConf, OtherMapping):
    pass


class ListConfig(_OmegaConf, OtherSequence):
    pass


class _Commented(Remade):
    """ruamel.yaml's. Deleting or inserting an item moves the comments, so none may be shared."""

    def _restore(self, node: Any, name: str, value: Any, memo: dict[int, Any] | None) -> None:
        super()._restore(node, name, value, memo or {})


class CommentedMap(_Commented, OtherMapping):
    pass


class CommentedSeq(_Commented, OtherSequence):
    pass


class WeakValues(OtherMapping):
    def settings(self, node: Any) -> Any:
        return None

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        old = set(map(id, self.split(extras.container).children)) if extras else set()
        if not old.issuperset(map(id, children)):
            raise cannot_rebuild(cls, "it would not keep new values alive")
        return super().build(cls, keys, context, extras, children)


class Dataset(OtherMapping):
    """xarray's. Its variables bring their own coordinates along."""

    def settings(self, node: Any) -> Any:
        taken = {name for variable in node.data_vars.values() for name in variable.coords}
        free = node.coords.to_dataset().drop_vars(taken)
        found = {"attrs": node.attrs, "encoding": node.encoding}
        settings = {name: detached(value) for name, value in found.items() if value}
        return settings | ({"coords": free} if free.coords else {}) or None

    def extras(self, node: Any) -> Any:
        return self.settings(node)

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        settings = extras or {}
        node = self.construct(Node(self, cls, keys, children, context), {})
        if "coords" in settings:
            with refusing(cls, "restoring its coordinates"):
                free = settings["coords"].copy(deep=True)
                node = importlib.import_module("xarray").align(node, free, join="exact")[0]
                node = node.assign_coords(free.coords)
        node.attrs = detached(settings.get("attrs", {}))
        node.encoding = detached(settings.get("encoding", {}))
        return node
