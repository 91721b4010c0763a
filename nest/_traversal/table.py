"""The answer to "what kind is this class?" under one fixed set of rules."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeAlias

from nest._base.class_cache import cached_by_class
from nest._traversal.kinds.defaults import default_kind
from nest._traversal.kinds.kind import Kind, Node
from nest._traversal.kinds.proxies import Proxy, is_proxy_class

# Gives a class its kind, or returns None to leave the class to later rules.
Rule: TypeAlias = Callable[[type], "Kind | None"]


class Table:
    """A registry makes a new table when it changes, so one walk sees one set of rules."""

    kind_of: Callable[[type], Kind]

    def __init__(self, rules: Sequence[Rule]) -> None:
        self.rules = tuple(rules)
        self.kind_of = cached_by_class(self._classify)

    def split(self, value: object) -> Node | None:
        """Open `value`, or return None for a leaf."""
        return self.kind_of(type(value)).split(value)

    def _classify(self, cls: type) -> Kind:
        for rule in self.rules:
            kind = rule(cls)
            if kind is not None:
                return kind
        return Proxy(self.kind_of) if is_proxy_class(cls) else default_kind(cls)
