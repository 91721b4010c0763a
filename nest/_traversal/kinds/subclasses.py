"""What the subclasses of the standard containers share: calling their own constructor."""

from __future__ import annotations

import itertools
from collections.abc import Collection
from types import FunctionType
from typing import Any

from nest._traversal.kinds.attributes.access import Attributes
from nest._traversal.kinds.attributes.carrying import WithAttributes
from nest._traversal.kinds.construction import class_attribute, in_order
from nest._traversal.kinds.initialisation.reading import Reading
from nest._traversal.kinds.initialisation.scopes import signature_of
from nest._traversal.kinds.initialisation.summary import Initialisation
from nest._traversal.kinds.kind import Node


class Subclass(WithAttributes):
    """Each of its `_ways` is (whether an option comes first, how the children are passed)."""

    def _analyse_subclass(self, cls: type, attributes: Attributes) -> None:
        has_init = isinstance(class_attribute(cls, "__init__"), FunctionType)
        self._signature = signature_of(cls, "__init__" if has_init else "__new__")
        forms = ["together", "one by one", *["values in order"] * (self.family == "mapping")]
        self._ways = tuple(itertools.product((False, True), forms))
        code = Initialisation(Reading(cls, ("__new__", "__init__"), attributes.skipped))
        self._analyse(cls, attributes, code)

    def _parameters(self, model: Node, way: Any) -> Collection[str]:
        has_lead, form = way
        names = list(self._signature)
        if form == "one by one" and self.family == "mapping":
            return [name for name in names if name not in model.keys and name[0] != "*"]
        positional = list(itertools.takewhile(lambda name: name[0] != "*", names[has_lead:]))
        taken = positional[: 1 if form == "together" else len(model.keys)]
        return [name for name in names if name not in taken and name[0] != "*"]

    def initialise(self, cls: Any, given: Any, arguments: dict[str, Any], way: Any) -> Any:
        (has_lead, form), keywords = way, dict(arguments)
        positional = [keywords.pop(next(iter(self._signature)))] if has_lead else []
        content: Any = list(given.children)
        if (order := self.key_order(given.context)) is not None:
            content = in_order(order, given.keys, given.children)
        if form == "together":
            positional.append(content)
        elif form == "one by one" and order is not None:
            keywords |= content
        else:
            positional += content if order is None else content.values()
        return cls(*positional, **keywords)
