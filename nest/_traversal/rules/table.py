"""The answer to "what kind is this class?" under one fixed set of rules."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from nest._base.classes import cached_by_class, derives
from nest._traversal.kinds.adopted import keeps_own_rules
from nest._traversal.kinds.construction import is_from_standard_library
from nest._traversal.kinds.defaults import adopting_kind, default_kind
from nest._traversal.kinds.foreign.proxies import Proxy, is_proxy_class
from nest._traversal.kinds.kind import LEAF, Kind, Node
from nest._traversal.kinds.libraries import LIBRARIES, Probe, is_loading, module_of, probe_of

# Gives a class its kind, or returns None to leave the class to later rules.
Rule: TypeAlias = Callable[[type], "Kind | None"]
# Those of one registry by their subjects' ids, the oldest first. A change makes a new dict.
Registrations: TypeAlias = dict[int, "Registration"]
# A class's kind, which holds while each probe gives the same object for the class.
Answer: TypeAlias = tuple[Kind, tuple[tuple[Probe, object], ...]]


class Registration(NamedTuple):
    subject: Any  # a class, a predicate, or a library's name
    rule: Rule | None  # None for a repeatable class, which keeps its kind
    # A leaf's subject, a repeatable's (subject,), (library, namespace), or (subject, split, build).
    arguments: Any
    is_exact: bool = False  # whether it covers one class alone

    @property
    def is_library(self) -> bool:
        return type(self.subject) is str


class Table:
    """A registry makes a new table when it changes, so one walk sees one set of rules."""

    def __init__(self, layers: Sequence[Registrations], adopts: bool = False) -> None:
        """`layers` are those of a registry and its ancestors, the nearest first.

        With `adopts`, other libraries' registrations count where none of those does.
        """
        self.layers, self.adopts = tuple(layers), adopts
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
                sources = {*self._sources(), *[(name, None) for name in LIBRARIES if self.adopts]}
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
        """Take `value` apart, or return None for a leaf."""
        return self.kind_of(type(value)).split(value)

    def _sources(self) -> list[tuple[str, str | None]]:
        return [
            each.arguments for layer in self.layers for each in layer.values() if each.is_library
        ]

    def _learn(self, cls: type) -> Answer:
        is_settled = keeps_own_rules(cls) or (is_from_standard_library(cls) and not self._sources())
        probes = () if is_settled else self._probes
        # The probes come first, since another thread may register the class meanwhile.
        found = tuple([(probe, probe(cls)) for probe in probes])
        return self._classify(cls), found

    def _classify(self, cls: type) -> Kind:
        for layer in self.layers:
            for rule in _rules_for(cls, layer):
                if (kind := rule(cls)) is not None:
                    return kind
        if is_proxy_class(cls):
            return self.with_repeatable(Proxy(cls, self.kind_of), cls)
        kind = adopting_kind(cls) if self.adopts else default_kind(cls)
        kind.use_split(self.split)
        return self.with_repeatable(kind, cls)

    def with_repeatable(self, kind: Kind, cls: type) -> Kind:
        """Apply what `register_repeatable` has said."""
        for layer in self.layers if kind is not LEAF else ():
            for subject, rule, _, _ in layer.values():
                if rule is None and covers(subject, cls):
                    kind = kind.repeating(cls, subject if subject in cls.__mro__ else cls)
        return kind


def covers(subject: Any, cls: type) -> bool:
    return derives(cls, subject) if isinstance(subject, type) else bool(subject(cls))


def _rules_for(cls: type, registrations: Registrations) -> list[Rule]:
    """Return the rule of that very class; or else the others, newest first and libraries last."""
    own = registrations.get(id(cls))
    broad = [each for each in reversed(registrations.values()) if not each.is_exact]
    ordered = [own] if own and own.is_exact else sorted(broad, key=lambda each: each.is_library)
    return [each.rule for each in ordered if each.rule is not None]
