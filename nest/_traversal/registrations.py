"""The entries of a registry, and their pickled form."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from nest._traversal.kinds.adopted import adopted_kind
from nest._traversal.kinds.defaults import derives
from nest._traversal.kinds.kind import LEAF, Kind
from nest._traversal.kinds.registered import Registered
from nest._traversal.table import Rule


class Registration(NamedTuple):
    subject: Any  # a class, a predicate, or a library's name
    rule: Rule
    # A leaf's subject, (subject, split, build), or (library, namespace).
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
        return Registration(subject, lambda cls: kind if cls is subject else None, arguments, True)
    return Registration(
        subject, lambda cls: Registered(cls, split, build) if subject(cls) else None, arguments
    )


def of_leaf(subject: Any) -> Registration:
    def rule(cls: type) -> Kind | None:
        is_covered = derives(cls, subject) if isinstance(subject, type) else subject(cls)
        return LEAF if is_covered else None

    return Registration(subject, rule, subject)


def of_library(library: str, namespace: str | None) -> Registration:
    arguments = library, namespace
    return Registration(library, lambda cls: adopted_kind(cls, library, namespace), arguments)


def in_order_of_precedence(registrations: Sequence[Registration]) -> list[Rule]:
    """Exact classes come first and libraries last; within each group, the newest is first."""
    newest_first = registrations[::-1]
    ordered = sorted(newest_first, key=lambda each: (not each.is_exact, type(each.subject) is str))
    return [each.rule for each in ordered]


def to_state(registrations: Sequence[Registration]) -> tuple[list[Any], list[Any]]:
    exact = [each.arguments for each in registrations if each.is_exact]
    return exact, [each.arguments for each in registrations if not each.is_exact]


def from_state(state: tuple[list[Any], list[Any]]) -> list[Registration]:
    exact, broad = state
    return [_from_arguments(arguments) for arguments in (*exact, *broad)]


def _from_arguments(arguments: Any) -> Registration:
    if type(arguments) is not tuple:
        return of_leaf(arguments)
    return of_library(*arguments) if len(arguments) == 2 else of_node(*arguments)
