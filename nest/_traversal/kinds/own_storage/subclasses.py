"""Subclasses of the standard containers whose own code keeps attributes beside the items."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Collection
from types import FunctionType
from typing import Any

from nest._traversal.kinds.attributes import class_attribute
from nest._traversal.kinds.construction import cannot_rebuild, describe_error
from nest._traversal.kinds.dependencies import Dependencies, loaded_by, stored_by
from nest._traversal.kinds.kind import Node
from nest._traversal.kinds.mappings import StandardMapping, in_order
from nest._traversal.kinds.own_storage.deriving import Deriving, attempted
from nest._traversal.kinds.own_storage.remaking import Run, parameters_of
from nest._traversal.kinds.records import NamedTuple
from nest._traversal.kinds.sequences import StandardSequence
from nest._traversal.kinds.unavailable import Unavailable, is_restorable


class _Subclass(Deriving):
    """A way to call it is (whether an option comes first, the form that the children take)."""

    def _look_at(self, cls: type, base: Any) -> None:
        writers = [name for name in ("__setitem__", "append") if hasattr(base, name)]
        hooks = [name for name in writers if class_attribute(cls, name) is not getattr(base, name)]
        self._has_hooks = bool(hooks)
        has_init = isinstance(class_attribute(cls, "__init__"), FunctionType)
        self._parameters = parameters_of(cls, "__init__" if has_init else "__new__")
        is_own = class_attribute(cls, "__getitem__") is not base.__getitem__
        # One that counts its calls, as a cache does, would change the input.
        self._has_own_reader = is_own and not stored_by(cls, "__getitem__")
        forms = ["together", "one by one", *["inserted", "inserted into empty"] * bool(hooks)]
        forms += ["values in order"] * (self.family == "mapping")
        self._ways = tuple(itertools.product((False, True), forms))
        self._depend_on(Dependencies(cls, ("__new__", "__init__"), hooks=hooks))
        self._second_stores = self._code.hooked & loaded_by(cls, "__getitem__") if hooks else ()
        if "**" in self._parameters:
            self._parameters = self._parameters | dict.fromkeys(sorted(self._code.popped), True)

    def _options_beside(self, way: Any, model: Node) -> dict[str, bool]:
        has_lead, form = way
        options = list(self._parameters.items())
        if form == "one by one" and self.family == "mapping":
            return {name: has_default for name, has_default in options if name not in model.keys}
        count = {"together": 1, "inserted into empty": 1, "inserted": 0}.get(form, len(model.keys))
        taken = itertools.takewhile(lambda name: name[0] != "*", list(self._parameters)[has_lead:])
        del options[has_lead : has_lead + min(count, len(list(taken)))]
        return dict(options)

    def initialise(self, model: Node, arguments: dict[str, Any], way: Any) -> Run:
        has_lead, form = way
        keywords = {k: v for k, v in arguments.items() if k in self._options_beside(way, model)}
        first = next(iter(self._parameters), None)
        if has_lead and first not in keywords:
            return Run(None, "no attribute has its first argument")
        positional = [keywords.pop(first)] if first and has_lead else []
        content: Any = list(model.children)
        if (order := self.key_order(model.context)) is not None:
            content = in_order(order, model.keys, model.children)
        if form == "one by one" and type(content) is dict:
            keywords |= content
        elif form == "one by one":
            positional += content
        elif form == "values in order":
            positional += content.values()
        elif form != "inserted":
            positional.append(content.copy() if form == "together" else type(content)())
        try:
            node = model.type.__new__(model.type, *positional, **keywords)
        except Exception as error:
            return Run(None, describe_error(error))

        def fill() -> None:
            if model.type.__init__ is not object.__init__:
                model.type.__init__(node, *positional, **keywords)
            if form.startswith("inserted"):
                for key in content:
                    node.__setitem__(key, content[key]) if order is not None else node.append(key)

        return attempted(node, fill)

    def _assemble(self, model: Node, settings: Any, derived: dict[Any, Any]) -> Any:
        for name in self._second_stores if settings else ():
            if type(settings.get(name)) is Unavailable and not is_restorable(settings[name]):
                raise cannot_rebuild(model.type, f"it reads its items from the attribute {name!r}")
        return super()._assemble(model, settings, derived)

    def _reads_back(self, node: Any, model: Node) -> bool:
        keys = model.keys if self.family == "mapping" else range(len(model.keys))
        with contextlib.suppress(Exception):
            pairs = zip(keys, model.children, strict=True)
            return self._has_own_reader and all(node[key] is child for key, child in pairs)
        return False


class DerivingMapping(_Subclass, StandardMapping):
    def __init__(self, cls: type, base: Any) -> None:
        super().__init__(cls, base)
        self._look_at(cls, base)

    def _state(self, node: Any) -> dict[str, Any]:
        return {} if self._is_own_dict(node) else self._attributes.read(node)

    def _aliases(self, opened: Node) -> Collection[str]:
        _, _, aliases, _ = opened.context
        return aliases  # type: ignore[no-any-return]


class DerivingSequence(_Subclass, StandardSequence):
    def __init__(self, cls: type, base: Any) -> None:
        super().__init__(cls, base)
        self._look_at(cls, base)


class DerivingNamedTuple(_Subclass, NamedTuple):
    def __init__(self, cls: type) -> None:
        super().__init__(cls)
        self._look_at(cls, tuple)
        self._ways = ((False, "one by one"), (True, "one by one"))

    def _aliases(self, opened: Node) -> Collection[str]:
        return [opened.keys[position] for position in opened.context]
