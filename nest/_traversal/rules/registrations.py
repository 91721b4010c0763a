"""The entries of a registry, and their pickled form."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable
from typing import Any

from nest._traversal.kinds.adopted import adopted_kind
from nest._traversal.kinds.kind import LEAF
from nest._traversal.kinds.registered import Registered
from nest._traversal.rules.table import Registration, Registrations, covers


def key_of(subject: object) -> object:
    """A metaclass may redefine equality. A bound method is a new object each time it is named."""
    return (
        subject if isinstance(subject, Hashable) and not isinstance(subject, type) else id(subject)
    )


def of_node(subject: Any, split: Callable[..., Any], build: Callable[..., Any]) -> Registration:
    arguments = subject, split, build
    if isinstance(subject, type):
        kind = Registered(subject, split, build)
        return Registration(subject, lambda _: kind, arguments, True)
    return Registration(
        subject, lambda cls: Registered(cls, split, build) if subject(cls) else None, arguments
    )


def of_leaf(subject: Any) -> Registration:
    return Registration(subject, lambda cls: LEAF if covers(subject, cls) else None, subject)


def of_repeatable(subject: Any) -> Registration:
    return Registration(subject, None, (subject,))


def of_library(library: str, namespace: str | None) -> Registration:
    arguments = library, namespace
    return Registration(library, lambda cls: adopted_kind(cls, library, namespace), arguments)


def to_state(registrations: Collection[Registration]) -> tuple[list[Any], list[Any]]:
    exact = [each.arguments for each in registrations if each.is_exact]
    return exact, [each.arguments for each in registrations if not each.is_exact]


def from_state(state: tuple[list[Any], list[Any]]) -> Registrations:
    exact, broad = state
    return {key_of(each.subject): each for each in map(_from_arguments, (*exact, *broad))}


def _from_arguments(arguments: Any) -> Registration:
    if type(arguments) is not tuple:
        return of_leaf(arguments)
    makers: Any = {1: of_repeatable, 2: of_library, 3: of_node}
    return makers[len(arguments)](*arguments)  # type: ignore[no-any-return]
