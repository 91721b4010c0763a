"""Configs and documents, whose storage has flags, a schema or comments beside the values."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Mapping
from typing import Any

from nest._base.classes import class_names
from nest._base.importing import require
from nest._traversal.kinds.attributes.comparison import parts
from nest._traversal.kinds.construction import Attempt, cannot_rebuild
from nest._traversal.kinds.foreign.containers import OnlyChildren
from nest._traversal.kinds.kind import MISSING, NOTES, Node
from nest._traversal.kinds.other_containers import ByIndex, ByKeys
from nest._traversal.kinds.own_storage import Constructed

# The classes of what ruamel.yaml keeps beside the values. Each names the attribute that holds it.
_YAML_NOTES = ("Anchor", "Comment", "Format", "LineCol", "Tag")


class _Refilled(Constructed):
    """A deep copy of one is known to be apart from it, and takes new values.

    A layout has such a copy, with a placeholder for each value.
    """

    def extras(self, node: Any) -> Any:
        return [node]

    def settings(self, node: Any) -> Any:
        return {NOTES: {"original": self.emptied(self._copy(node))}}

    def upgraded(self, old: Node, settings: Any) -> tuple[Any, Any]:
        original = (settings or {}).get(NOTES, {}).get("original")
        return old.context, None if original is None else self.settings(original)

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        if extras is None:
            return self.construct(Node(self, cls, keys, children, context), {})
        old: dict[Any, Any] = {}
        if type(extras) is list:  # A value that stays keeps its spelling, or its interpolation.
            opened, node = self.split(extras[0]), self._copy(extras[0])
            old = dict(zip(opened.keys, opened.children, strict=True))
        else:
            node = copy.deepcopy(extras[NOTES]["original"])
        new = dict(zip(keys, children, strict=True))
        with Attempt(cls, "setting its items"), self.unlocked(node):
            for key in self.key_order(context) or keys:
                if new[key] is not old.get(key, MISSING):
                    node[key] = new[key]
        for key, child in new.items():
            if not self.stands_for(node[key], child):
                raise cannot_rebuild(cls, f"it converts what is put at {key!r}")
        return node

    def _copy(self, node: Any) -> Any:
        return copy.deepcopy(node, {id(child): child for child in self.split(node).children})

    def emptied(self, node: Any) -> Any:
        """Return a copy of `node` without its values. It may be `node` itself."""
        node = copy.deepcopy(node)
        pending = [node]
        for each in pending:
            for key in list(each) if isinstance(each, Mapping) else range(len(each)):
                if isinstance(each[key], (Mapping, list)):
                    pending.append(each[key])
                else:
                    each[key] = 0
        return node

    def unlocked(self, node: Any) -> contextlib.AbstractContextManager[object]:
        return contextlib.nullcontext()

    def stands_for(self, stored: Any, child: Any) -> bool:
        return stored is child or bool(stored == child)


class RefilledMapping(_Refilled, ByKeys):
    pass


class RefilledSequence(_Refilled, ByIndex):
    pass


class _OmegaConf(_Refilled):
    def _copy(self, node: Any) -> Any:
        return copy.deepcopy(node)  # A node has one parent.

    def settings(self, node: Any) -> Any:
        ask = require("omegaconf").OmegaConf
        flags = {"readonly": bool(ask.is_readonly(node)), "struct": bool(ask.is_struct(node))}
        return super().settings(node) | flags | {"schema": ask.get_type(node)}

    def emptied(self, node: Any) -> Any:
        package, parent = require("omegaconf"), node._get_parent()
        if parent is not None:  # It has the other values, and the flags that this one inherits.
            flags = {k: parent._get_flag(k) for k in ("readonly", "struct", "allow_objects")}
            node._set_parent(package.OmegaConf.create({}, flags=flags))
        with self.unlocked(node):
            for key in list(node.keys()) if self.family == "mapping" else range(len(node)):
                node[key] = package.MISSING
        package.OmegaConf.clear_cache(node)
        return node

    def unlocked(self, node: Any) -> contextlib.AbstractContextManager[object]:
        override = require("omegaconf").flag_override
        return override(node, ["readonly", "struct"], False)  # type: ignore[no-any-return]

    def stands_for(self, stored: Any, child: Any) -> bool:
        # It makes a node of a container, and a schema converts a value to the field's type.
        return "omegaconf.Node" in class_names(type(stored)) or super().stands_for(stored, child)


class DictConfig(_OmegaConf, ByKeys):
    pass


class ListConfig(_OmegaConf, ByIndex):
    pass


class _Commented(OnlyChildren):
    """ruamel.yaml's. Deleting or inserting an item moves the comments, so none may be shared."""

    def settings(self, node: Any) -> Any:
        settings = super().settings(node) or {}
        comments = require("ruamel.yaml.comments")
        names = [getattr(comments, each).attrib for each in _YAML_NOTES]
        notes = {name: settings.pop(name) for name in names if name in settings}
        settings.pop(comments.merge_attrib, None)  # What it merges in is among the children.
        return settings | {NOTES: {"copied": _without_source(copy.deepcopy(notes))}}

    def upgraded(self, old: Node, settings: Any) -> tuple[Any, Any]:
        notes = {k: v for k, v in (settings or {}).items() if k not in (NOTES, "_yaml_merge")}
        return old.context, {NOTES: {"copied": _without_source(notes)}}

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        state = dict(extras or {})
        state |= copy.deepcopy(state.pop(NOTES, {}).get("copied", {}))
        return super().build(cls, keys, context, state, children)


def _without_source(notes: Any) -> Any:
    """The marks of a comment have the whole text that it was read from, values and all."""
    pending, seen = [notes], {id(notes)}
    for each in pending:
        if "ruamel.StringMark" in class_names(type(each)):
            each.buffer = None
        pending += [part for part in parts(each) if id(part) not in seen]
        seen.update(map(id, parts(each)))
    return notes


class CommentedMap(_Commented, ByKeys):
    pass


class CommentedSeq(_Commented, ByIndex):
    pass
