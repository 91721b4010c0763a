"""The entries of a registry, and their pickled form."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from nest._base.classes import derives
from nest._traversal.kinds.adopted import adopted_kind
from nest._traversal.kinds.kind import LEAF, Kind
from nest._traversal.kinds.registered import Registered
from nest._traversal.rules.table import Rule


class Registration(NamedTuple):
    subject: Any  # a class, a predicate, or a library's name
    rule: Rule
    # A leaf's subject, a repeatable's (subject,), (library, namespace), or (subject, split, build).
    arguments: Any
    is_exact: bool = False  # whether it covers one class alone

    def is_about(self, subject: object) -> bool:
        # A bound method is a new object each time it is named.
        is_equal = not isinstance(self.subject, type) and self.subject == subject
        return self.subject is subject or is_equal


def of_node(subject: Any, split: Callable[..., Any], build: Callable[..., Any]) -> Registration:
    arguments = subject, split, build
    if isinstance(subject, type):
        kind = Registered(subject, split, build)
        return Registration(subject, lambda _: kind, arguments, True)
    return Registration(
        subject, lambda cls: Registered(cls, split, build) if subject(cls) else None, arguments
    )


def of_leaf(subject: Any) -> Registration:
    def rule(cls: type) -> Kind | None:
        is_covered = derives(cls, subject) if isinstance(subject, type) else subject(cls)
        return LEAF if is_covered else None

    return Registration(subject, rule, subject)


def of_repeatable(subject: Any) -> Registration:
    return Registration(subject, lambda _: None, (subject,))


def of_library(library: str, namespace: str | None) -> Registration:
    arguments = library, namespace
    return Registration(library, lambda cls: adopted_kind(cls, library, namespace), arguments)


class Snapshot:
    """The rule that a list of registrations makes now. The list may grow, but not change."""

    def __init__(self, registrations: Sequence[Registration]) -> None:
        self._registrations, self._count = registrations, len(registrations)
        self._rules: tuple[dict[int, Rule], list[Rule]] | None = None

    def _sort(self) -> tuple[dict[int, Rule], list[Rule]]:
        """Return the rules of exact classes, and the others: the newest first, libraries last."""
        newest_first = self._registrations[: self._count][::-1]
        ordered = sorted(newest_first, key=lambda each: type(each.subject) is str)
        exact = {id(each.subject): each.rule for each in ordered if each.is_exact}
        return exact, [each.rule for each in ordered if not each.is_exact]

    def repeatable_bases(self, cls: type) -> Iterator[type]:
        """Yield those of a class and its bases whose initialisation is safe to run again."""
        for subject, _, arguments, _ in self._registrations[: self._count]:
            if type(arguments) is not tuple or len(arguments) != 1:
                continue
            if isinstance(subject, type):
                yield from [subject if subject in cls.__mro__ else cls] * derives(cls, subject)
            elif subject(cls):
                yield cls

    def libraries(self) -> Iterator[tuple[str, str | None]]:
        """Yield the (library, namespace) of each `register_from`."""
        for subject, _, arguments, _ in self._registrations[: self._count]:
            if type(subject) is str:
                yield arguments

    def __call__(self, cls: type) -> Kind | None:
        exact, broad = self._rules = self._rules or self._sort()
        if id(cls) in exact:
            return exact[id(cls)](cls)
        return next((kind for rule in broad if (kind := rule(cls)) is not None), None)


def to_state(registrations: Sequence[Registration]) -> tuple[list[Any], list[Any]]:
    exact = [each.arguments for each in registrations if each.is_exact]
    return exact, [each.arguments for each in registrations if not each.is_exact]


def from_state(state: tuple[list[Any], list[Any]]) -> list[Registration]:
    exact, broad = state
    return [_from_arguments(arguments) for arguments in (*exact, *broad)]


def _from_arguments(arguments: Any) -> Registration:
    if type(arguments) is not tuple:
        return of_leaf(arguments)
    makers: Any = {1: of_repeatable, 2: of_library, 3: of_node}
    return makers[len(arguments)](*arguments)  # type: ignore[no-any-return]
