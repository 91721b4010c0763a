"""The entries of a registry, and their pickled form."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from nest._traversal.kinds.adopted import adopted_kind
from nest._traversal.kinds.kind import LEAF
from nest._traversal.kinds.registered import Registered
from nest._traversal.rules.table import Registration, covers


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


def from_arguments(arguments: Any) -> Registration:
    """Make a registration again from its `arguments`, which are what a pickle has of it."""
    if type(arguments) is not tuple:
        return of_leaf(arguments)
    makers: Any = {1: of_repeatable, 2: of_library, 3: of_node}
    return makers[len(arguments)](*arguments)  # type: ignore[no-any-return]
