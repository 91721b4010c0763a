"""The answer to "what kind is this class?" under one fixed set of rules."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol, TypeAlias

from nest._base.classes import cached_by_class
from nest._traversal.kinds.adopted import keeps_own_rules
from nest._traversal.kinds.construction import is_from_standard_library
from nest._traversal.kinds.defaults import adopting_kind, default_kind
from nest._traversal.kinds.foreign.proxies import Proxy, is_proxy_class
from nest._traversal.kinds.kind import LEAF, Kind, Node
from nest._traversal.kinds.libraries import LIBRARIES, Probe, is_loading, module_of, probe_of

# Gives a class its kind, or returns None to leave the class to later rules.
Rule: TypeAlias = Callable[[type], "Kind | None"]
# A class's kind, which holds while each probe gives the same object for the class.
Answer: TypeAlias = tuple[Kind, tuple[tuple[Probe, object], ...]]


class Rules(Protocol):
    """Those of one registry."""

    def __call__(self, cls: type) -> Kind | None: ...

    def repeatable_bases(self, cls: type) -> Iterable[type]: ...

    def libraries(self) -> Iterable[tuple[str, str | None]]: ...


class Table:
    """A registry makes a new table when it changes, so one walk sees one set of rules."""

    def __init__(self, rules: Sequence[Rules], adopts: bool = False) -> None:
        """With `adopts`, other libraries' registrations count where no rule does."""
        self.rules, self.adopts = tuple(rules), adopts
        self._module_count = -1
        self._libraries: list[Any] = []
        self._probes: list[Probe] = []
        self._answers = cached_by_class(lambda cls: [self._learn(cls)])

    def refresh(self) -> tuple[dict[str, Any], int, list[Probe]]:
        """Forget all answers if one of the libraries has been imported. A walk starts with this.

        The C engine calls it again when that dict has another size, and forgets for other probes.
        """
        if (count := len(sys.modules)) != self._module_count:
            count = -1 if any(map(is_loading, LIBRARIES)) else count
            if (libraries := list(map(module_of, LIBRARIES))) != self._libraries:
                sources = {*self._named(), *[(name, None) for name in LIBRARIES if self.adopts]}
                self._probes = [probe_of(*each) for each in sources if module_of(each[0])]
                self._answers = cached_by_class(lambda cls: [self._learn(cls)])
                self._libraries = libraries
            self._module_count = count
        return sys.modules, self._module_count, self._probes

    def kind_of(self, cls: type) -> Kind:
        latest = self._answers(cls)
        for probe, before in latest[0][1]:
            if probe(cls) is not before:
                latest[0] = self._learn(cls)
                break
        return latest[0][0]

    def answer(self, cls: type) -> Answer:
        """For the C engine, which asks the probes itself."""
        self.kind_of(cls)
        return self._answers(cls)[0]

    def split(self, value: object) -> Node | None:
        """Open `value`, or return None for a leaf."""
        return self.kind_of(type(value)).split(value)

    def _named(self) -> list[tuple[str, str | None]]:
        return [source for rule in self.rules for source in rule.libraries()]

    def _learn(self, cls: type) -> Answer:
        is_settled = keeps_own_rules(cls) or (is_from_standard_library(cls) and not self._named())
        probes = () if is_settled else self._probes
        # The probes come first, since another thread may register the class meanwhile.
        found = tuple([(probe, probe(cls)) for probe in probes])
        return self._classify(cls), found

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
