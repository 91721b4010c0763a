"""The functions that change a registry."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, Literal, TypeAlias, TypeVar

from nest._base.arguments import check_callable
from nest._base.exporting import exported
from nest._base.wording import format_key, format_value, type_name
from nest._traversal.kinds.libraries import LIBRARIES
from nest._traversal.rules import registrations
from nest._traversal.rules.registry import Registry, replace

_T = TypeVar("_T")
_Split: TypeAlias = tuple[Iterable[Any], Any] | tuple[Iterable[Any], Any, Iterable[Any] | None]
_Predicate: TypeAlias = Callable[[type], object]


@exported
def register_node(
    cls: type[_T] | _Predicate,
    split: Callable[[_T], _Split],
    build: Callable[[Any, Any], _T],
    *,
    registry: Registry | None = None,
) -> None:
    """Make a class a container, by giving functions that flatten and unflatten it.

    >>> from fractions import Fraction
    >>> mine = nest.Registry()
    >>> def split(fraction):
    ...     return fraction.as_integer_ratio(), None
    >>> def build(context, children):
    ...     return Fraction(*children)
    >>> nest.register_node(Fraction, split, build, registry=mine)
    >>> nest.flatten([Fraction(2, 3)], registry=mine)
    [2, 3]

    Args:
        cls: A class, which does not cover its subclasses, or a predicate on classes.
        split: Takes an instance, and returns `(children, context)` or `(children, context, keys)`.
            Two instances match only if their contexts are equal; `keys` name the children in paths.
        build: Takes `(context, children)`, and returns an instance. If `cls` is a predicate, have
            `split` put the class in the context.
        registry: The registry to change; by default, the global one.

    Raises:
        TypeError: If `cls` is neither a class nor a predicate, or a function is not callable.
    """
    _check_subject(cls, "register_node")
    check_callable(split, "split")
    check_callable(build, "build")
    replace(cls, registrations.of_node(cls, split, build), registry)


@exported
def register_leaf(cls: type | _Predicate, *, registry: Registry | None = None) -> None:
    """Make the instances of a class leaves, so that nest does not recurse into them.

    >>> import dataclasses
    >>> mine = nest.Registry()
    >>> nest.register_leaf(dataclasses.is_dataclass, registry=mine)
    >>> Config = dataclasses.make_dataclass("Config", ["rate"])
    >>> nest.flatten([Config(0.1)], registry=mine)
    [Config(rate=0.1)]

    Args:
        cls: A class, which covers its subclasses too, or a predicate on classes.
        registry: The registry to change; by default, the global one.

    Raises:
        TypeError: If `cls` is neither a class nor a predicate.
    """
    _check_subject(cls, "register_leaf")
    replace(cls, registrations.of_leaf(cls), registry)


@exported
def register_repeatable(cls: type | _Predicate, *, registry: Registry | None = None) -> None:
    """Allow nest to run a class's `__init__` or `__post_init__` again, to recompute attributes.

    >>> import dataclasses, statistics
    >>> @dataclasses.dataclass
    ... class Scores:
    ...     values: list
    ...
    ...     def __post_init__(self):
    ...         self.mode = statistics.mode(self.values)
    >>> mine = nest.Registry()
    >>> nest.register_repeatable(Scores, registry=mine)
    >>> nest.map_structure(abs, Scores([-1, -1, 2]), registry=mine).mode
    1

    That code must have no side effect that matters, and must compute the same attributes from the
    same children.

    Args:
        cls: A class, or a predicate on classes. A class covers its subclasses, but not the code
            that they add.
        registry: The registry to change; by default, the global one.

    Raises:
        TypeError: If `cls` is neither a class nor a predicate.
    """
    _check_subject(cls, "register_repeatable")
    replace(cls, registrations.of_repeatable(cls), registry)


@exported
def register_from(
    library: Literal["jax", "torch", "optree"],
    *,
    namespace: str | None = None,
    registry: Registry | None = None,
) -> None:
    """Flatten every class that is registered with another library as that library does.

    >>> like_jax = nest.Registry()
    >>> nest.register_from("jax", registry=like_jax)
    >>> nest.flatten({"b": None, "a": [1]}, registry=like_jax)
    [1, None]

    By default, a library's registration mostly applies to classes that would otherwise be leaves.
    After this call it also applies to mappings, sequences and dataclasses. None, the standard
    library's containers, namedtuples, arrays and classes registered with nest keep nest's rules.

    Args:
        library: `"jax"`, `"torch"` or `"optree"`. nest does not import it.
        namespace: For optree, the namespace to use; by default, its global one.
        registry: The registry to change; by default, the global one.

    Raises:
        ValueError: If `library` is unknown, or `namespace` is given for another than optree.
        TypeError: If `namespace` is not a string.
    """
    if not isinstance(library, str) or library not in LIBRARIES:
        found = format_value(library)
        raise ValueError(f"library must be 'jax', 'torch' or 'optree', not {found}.")
    if namespace is not None and library != "optree":
        raise ValueError(f"Only optree has namespaces, so leave namespace out for {library!r}.")
    if namespace is not None and not isinstance(namespace, str):
        raise TypeError(f"namespace must be a str or None, not {format_value(namespace)}.")
    replace(library, registrations.of_library(library, namespace), registry)


@exported
def unregister(cls: type | _Predicate | str, *, registry: Registry | None = None) -> None:
    """Undo a call of any of the `register_` functions.

    >>> nest.register_leaf(tuple)
    >>> nest.unregister(tuple)
    >>> nest.flatten((1, 2))
    [1, 2]

    Args:
        cls: The class, predicate or library name that was registered.
        registry: The registry to change; by default, the global one.

    Raises:
        ValueError: If `cls` is not registered in that registry. Its parents do not count.
    """
    if replace(cls, None, registry):
        return
    if isinstance(cls, type):
        name = type_name(cls)
    else:
        name = format_key(cls) if isinstance(cls, str) else "That predicate"
    raise ValueError(f"{name} is not registered in this registry.")


def _check_subject(subject: object, function: str) -> None:
    if not callable(subject):
        raise TypeError(f"{function} takes a class or a predicate, not {format_value(subject)}.")
    # On Python 3.10 `list[int]` passes for a class, but it is not the first of its own bases.
    if hasattr(subject, "__origin__") and subject is not getattr(subject, "__mro__", [None])[0]:
        raise TypeError(f"{function} takes a plain class, not the type hint {subject}.")
