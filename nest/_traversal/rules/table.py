"""The answer to "what kind is this class?" under one fixed set of rules."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol, TypeAlias

from nest._base.classes import cached_by_class
from nest._traversal.kinds.adopted import LibraryState, library_state
from nest._traversal.kinds.defaults import adopting_kind, default_kind
from nest._traversal.kinds.foreign.proxies import Proxy, is_proxy_class
from nest._traversal.kinds.kind import LEAF, Kind, Node

# Gives a class its kind, or returns None to leave the class to later rules.
Rule: TypeAlias = Callable[[type], "Kind | None"]


class Rules(Protocol):
    """Those of one registry."""

    def __call__(self, cls: type) -> Kind | None: ...

    def repeatable_bases(self, cls: type) -> Iterable[type]: ...


class Table:
    """A registry makes a new table when it changes, so one walk sees one set of rules."""

    kind_of: Callable[[type], Kind]

    def __init__(self, rules: Sequence[Rules], adopts: bool = False) -> None:
        """With `adopts`, other libraries' registrations count where no rule does."""
        self.rules, self.adopts = tuple(rules), adopts
        self.kind_of = cached_by_class(self._classify)
        self._libraries: LibraryState | None = None

    def refresh(self) -> LibraryState:
        """Forget all answers if another library has registered a class. A walk starts with this."""
        before, now = self._libraries, library_state()
        if before is not now:
            if before is not None and before.registered != now.registered:
                self.kind_of = cached_by_class(self._classify)
            self._libraries = now
        return now

    def split(self, value: object) -> Node | None:
        """Open `value`, or return None for a leaf."""
        return self.kind_of(type(value)).split(value)

    def _classify(self, cls: type) -> Kind:
        for rule in self.rules:
            kind = rule(cls)
            if kind is not None:
                return kind
        if is_proxy_class(cls):
            return self.as_registered(Proxy(cls, self.kind_of), cls)
        kind = adopting_kind(cls) if self.adopts else default_kind(cls)
        kind.join(self.split)
        return self.as_registered(kind, cls)

    def as_registered(self, kind: Kind, cls: type) -> Kind:
        """Apply what `register_repeatable` has said."""
        for rule in self.rules if kind is not LEAF else ():
            for base in rule.repeatable_bases(cls):
                kind = kind.repeating(cls, base)
        return kind
