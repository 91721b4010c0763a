"""Rebuilding a container through its constructor, without losing its settings.

The constructor gives the result storage of its own, and all that follows from the children. To
learn what it does not give, it is also called with the old children: whatever that twin has
otherwise than the original is a setting.
"""

from __future__ import annotations

import contextlib
import operator
from collections.abc import Sequence
from types import GetSetDescriptorType, MemberDescriptorType
from typing import Any

from nest._base.wording import format_value
from nest._traversal.equality import INCOMPARABLE
from nest._traversal.kinds.attributes import Attributes, class_attribute
from nest._traversal.kinds.construction import cannot_rebuild, is_written_in_c, refusing
from nest._traversal.kinds.inspection import Comparison, alike, detached, holds, is_atom, parts
from nest._traversal.kinds.kind import Kind, Node

_UNSET: Any = object()
# Stands among the attributes for what a dict or list that the class derives from has in it.
_ITEMS = "items of the base"
# And for the length, which is more than the number of keys if a key has several values.
_LENGTH = "length of the mapping"


class Remade(Kind):
    """A container that only its own constructor can fill. Its extras are the container itself."""

    def __init__(self, cls: type) -> None:
        self._attributes = Attributes(cls)
        self._in_c = _settings_in_c(cls)
        self._parameters = _optional_by_parameter(cls)

    def split(self, node: Any) -> Node:
        raise NotImplementedError

    def construct(self, model: Node, settings: dict[str, Any]) -> Any:
        """Call the class with the children of `model` and the keywords `settings`, or refuse."""
        raise NotImplementedError

    def extras(self, node: Any) -> Any:
        return node

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        model, original = Node(self, cls, keys, children, context), extras
        if original is None:
            return self.construct(model, {})
        state = self._state(original)
        required = self._arguments(state, optional=False)
        node = self.construct(model, required)
        if required:
            self._check_children(node, children, required)
        made, comparison = self._state(node), Comparison(original, node)
        for name, value in state.items():
            found = made.get(name, _UNSET)
            if value is found or _are_stores(value, found, keys, children):
                continue
            if not comparison.alike(value, found):
                with refusing(cls, "restoring its settings"):
                    return self._with_settings(model, original, node, required)
        return node

    def _with_settings(
        self, model: Node, original: Any, node: Any, required: dict[str, Any]
    ) -> Any:
        old = self.split(original)
        # A constructor that makes itself the parent of its children would take them away.
        is_parent = any(part is original for child in old.children for part in parts(child))

        def differences(node: Any, arguments: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
            twin = node if is_parent else self.construct(old, arguments)
            self.split(twin)  # Reading may fill caches.
            return twin, self._differences(original, twin)

        twin, lost = differences(node, required)
        if optional := self._arguments(lost, optional=True):
            node = self.construct(model, required | optional)
            twin, lost = differences(node, required | optional)
            self._check_children(twin, (model if is_parent else old).children, optional)
        if not lost:
            return node
        children = self.split(node).children
        settings = self._without_caches(self._settings(lost, node, twin, original), original)
        made, twinned = self._state(node), self._state(twin)
        memo = {id(original): node} | {id(child): child for child in old.children}
        for name, value in settings.items():
            # What the constructor makes for each instance, two instances must not share.
            is_own = not is_atom(made.get(name)) and (
                is_parent or made[name] is not twinned.get(name)
            )
            self._restore(node, name, value, memo if is_own else None)
        if settings:
            self._check_children(node, children, settings)
        return node

    def _settings(
        self, lost: dict[str, Any], node: Any, twin: Any, original: Any
    ) -> dict[str, Any]:
        """Return those of the `lost` attributes that don't depend on the children."""
        made, twinned, old = self._state(node), self._state(twin), self.split(original).children
        comparison = Comparison(node, twin, if_opaque=True)
        settings = {}
        for name, value in lost.items():
            is_store = name in (_ITEMS, _LENGTH)
            if is_store or not comparison.alike(made.get(name), twinned.get(name)):
                # Two stores of the same children may differ, but only by their history.
                if twin is not node and _are_unequal(twin, original):
                    raise cannot_rebuild(type(node), "it holds more than the children it shows")
                continue
            is_cache = holds(value, old, original) and not holds(twinned.get(name), old, twin)
            if not is_cache:
                settings[name] = value
        return settings

    def _check_children(self, node: Any, children: Sequence[Any], settings: dict[str, Any]) -> None:
        """A setting such as a scale has acted on the children already, and must not again."""
        if not alike(list(self.split(node).children), list(children)):
            names = format_value(sorted(settings))
            raise cannot_rebuild(type(node), f"its settings {names} change its children")

    def _state(self, node: Any) -> dict[str, Any]:
        state = self._attributes.read(node)
        for name in self._in_c:
            state[name] = getattr(node, name, None)
        if self.family == "mapping":
            state[_LENGTH] = length_of(node)
        if issubclass(type(node), dict):
            state[_ITEMS] = dict(dict.items(node))
        elif issubclass(type(node), list):
            state[_ITEMS] = list.copy(node)
        return state

    def _differences(self, original: Any, twin: Any) -> dict[str, Any]:
        """Return the attributes of `original` that `twin` lacks or has otherwise."""
        state, twinned = self._state(original), self._state(twin)
        different, comparison = {}, Comparison(original, twin)
        for name, value in state.items():
            if comparison.alike(value, twinned.get(name, _UNSET)):
                continue
            # The property `total` may fill `_total` when it is first read.
            if isinstance(class_attribute(type(twin), name.lstrip("_")), property):
                with contextlib.suppress(Exception):
                    getattr(twin, name.lstrip("_"))
                if comparison.alike(value, self._state(twin).get(name, _UNSET)):
                    continue
            different[name] = value
        return different

    def _arguments(self, state: dict[str, Any], optional: bool) -> dict[str, Any]:
        """Return the attributes that are named after the constructor's further parameters."""
        arguments = {}
        for parameter, is_optional in self._parameters.items():
            for name in (parameter, f"_{parameter}", parameter.lstrip("_")):
                if is_optional != optional or name not in state:
                    continue
                # The constructor might enlist with an object such as an owner, and so change it.
                if not optional or is_atom(state[name]) or not hasattr(state[name], "__dict__"):
                    arguments[parameter] = detached(state[name])
        return arguments

    def _without_caches(self, settings: dict[str, Any], original: Any) -> dict[str, Any]:
        """Drop private attributes that are named like caches, or that the class's `copy` drops."""
        doubtful = [
            name
            for name, value in settings.items()
            if name.startswith("_") and not isinstance(value, (bool, str))
        ]
        caches = {name for name in doubtful if "cache" in name or name.endswith("hash")}
        copy = _own_copy(original) if set(doubtful) - caches else None
        if copy is not None:
            copied, same = self._state(copy), Comparison(original, copy, if_opaque=True).alike
            caches |= {n for n in doubtful if not same(settings[n], copied.get(n, _UNSET))}
        return {name: value for name, value in settings.items() if name not in caches}

    def _restore(self, node: Any, name: str, value: Any, memo: dict[int, Any] | None) -> None:
        """Set an attribute: to a deep copy of `value`, if there is a `memo` for one."""
        import copy  # Slow to import.

        try:
            value = detached(value) if memo is None else copy.deepcopy(value, memo)
        except TypeError:  # A lock or an open file: the new one will do.
            return
        if name not in self._in_c:
            self._attributes.put(node, name, value)
            return
        try:
            setattr(node, name, value)
        except AttributeError as error:
            raise cannot_rebuild(type(node), f"calling it loses its attribute {name!r}") from error


def length_of(container: Any) -> int | None:
    """Like `len`, which fails if it counts rows and the children have none."""
    try:
        return len(container)
    except Exception:
        return None


def _are_stores(old: Any, new: Any, keys: Sequence[Any], children: Sequence[Any]) -> bool:
    """Tell whether `new` is a plain container of just `children`, and `old` its counterpart."""
    cls = type(new)
    if cls is not type(old) or cls not in (dict, list, tuple) or len(old) != len(new):
        return False
    if len(new) != len(children):
        return False
    if cls is dict:
        return all(new.get(key, _UNSET) is child for key, child in zip(keys, children, strict=True))
    return all(map(operator.is_, new, children))


def _are_unequal(twin: Any, original: Any) -> bool:
    try:
        return twin.__eq__(original) is False
    except INCOMPARABLE:
        return False


def _own_copy(original: Any) -> Any:
    cls = type(original)
    with contextlib.suppress(Exception):
        copy = (getattr(cls, "__copy__", None) or cls.copy)(original)
        return copy if type(copy) is cls else None
    return None


def _settings_in_c(cls: type) -> tuple[str, ...]:
    """Return the public attributes, such as `maxlen`, that a base written in C keeps."""
    return tuple(
        name
        for base in filter(is_written_in_c, cls.__mro__)
        for name, member in vars(base).items()
        if isinstance(member, (GetSetDescriptorType, MemberDescriptorType)) and name[0] != "_"
    )


def _optional_by_parameter(cls: type) -> dict[str, bool]:
    """Tell of each keyword that `__init__` takes after the children whether it has a default."""
    init = class_attribute(cls, "__init__")
    code = getattr(init, "__code__", None)
    if code is None:
        return {}
    positional = code.co_varnames[: code.co_argcount]
    named = code.co_varnames[code.co_argcount : code.co_argcount + code.co_kwonlyargcount]
    defaulted = {*positional[::-1][: len(init.__defaults__ or ())], *(init.__kwdefaults__ or ())}
    further = (*positional[max(2, code.co_posonlyargcount) :], *named)
    return {name: name in defaulted for name in further}
