"""The five operations that every user of nests needs."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NoReturn, TypeAlias

from nest._base.arguments import check_callable
from nest._base.errors import StructureError
from nest._base.exporting import exported
from nest._base.wording import format_value
from nest._traversal.engines.selected import ENGINE
from nest._traversal.engines.shared import IsLeaf
from nest._traversal.engines.tracing import traceable
from nest._traversal.operations.layout import (
    Description,
    Layout,
    beside_blueprints,
    described,
    is_any_described,
    stands_for_nest,
)
from nest._traversal.rules.matching import ANY_TYPES, SAME_TYPES
from nest._traversal.rules.registry import DEFAULT, Registry, passing_over, walker_of

# What `isinstance` takes: a class, a union, or a tuple of them.
ClassInfo: TypeAlias = Any


@exported
@traceable
def is_nested(seq: object, *, is_leaf: IsLeaf = None, registry: Registry | None = None) -> bool:
    """Tell whether `seq` is a container, rather than a leaf.

    >>> nest.is_nested({"a": 1}), nest.is_nested([]), nest.is_nested("text")
    (True, True, False)

    Args:
        seq: Any value.
        is_leaf: A predicate; subtrees for which it is true are treated as leaves.
        registry: Which classes are containers; by default, the global rules.

    Returns:
        Whether `flatten` would recurse into `seq`.
    """
    if is_leaf is not None and is_leaf(seq):
        return False
    return (DEFAULT.walker if registry is None else walker_of(registry)).is_nested(seq)


@exported
@traceable
def flatten(
    structure: object,
    expand_composites: bool = False,
    *,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
    only: ClassInfo = None,
) -> list[Any]:
    """Return the leaves of a nest, depth first, with each mapping's in the order of its keys.

    >>> nest.flatten({"b": (2, [3]), "a": None})
    [None, 2, 3]
    >>> nest.flatten({"loss": 0.75, "name": "run"}, only=float)
    [0.75]

    Args:
        structure: A nest, or a single leaf.
        expand_composites: Whether to recurse into sparse and ragged tensors.
        is_leaf: A predicate; subtrees for which it is true are treated as leaves.
        registry: Which classes are containers; by default, the global rules.
        only: A class, union or tuple of classes. Its instances are leaves, and other leaves are
            left out.

    Returns:
        A new list of the leaves. None is a leaf too.

    Raises:
        NestingError: If the nest contains itself, or is more than 1,000 levels deep.
        TypeError: If `only` is not something that `isinstance` takes.
    """
    if only is not None:
        check_only(only)
        return walker_of(registry, expand_composites).flatten(structure, is_leaf, only)
    if registry is None and not expand_composites:
        return DEFAULT.walker.flatten(structure, is_leaf)
    return walker_of(registry, expand_composites).flatten(structure, is_leaf)


@exported
@traceable
def pack_sequence_as(
    structure: object,
    flat_sequence: Iterable[object],
    expand_composites: bool = False,
    *,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
    only: ClassInfo = None,
) -> Any:
    """Return a copy of `structure` whose leaves are the items of `flat_sequence`.

    >>> nest.pack_sequence_as({"b": (0, [0]), "a": 0}, [1, 2, 3])
    {'b': (2, [3]), 'a': 1}

    Args:
        structure: The nest whose containers the result has, or a `Layout`.
        flat_sequence: The new leaves, in the order of `flatten`. It may be any iterable but a
            string, a mapping or a set.
        expand_composites: Whether to recurse into sparse and ragged tensors.
        is_leaf: A predicate; subtrees for which it is true are treated as leaves.
        registry: Which classes are containers; by default, the global rules.
        only: A class, union or tuple of classes. Only its instances are replaced, and the other
            leaves of `structure` are kept.

    Returns:
        A nest with the containers of `structure`, of the same types and in the same key order.

    Raises:
        StructureError: If there are too many or too few leaves, or a container cannot be rebuilt.
        TypeError: If `flat_sequence` is not such an iterable, or `only` is given with a `Layout`.
    """
    if type(structure) is Layout and stands_for_nest(structure, is_leaf):
        return structure.pack(flat_sequence) if only is None else raise_for_layout("only")
    if only is not None:
        check_only(only)
        walker = passing_over(registry, expand_composites)
        return walker.pack(structure, flat_sequence, is_leaf, only)
    if registry is None and not expand_composites:
        return DEFAULT.walker.pack(structure, flat_sequence, is_leaf)
    return walker_of(registry, expand_composites).pack(structure, flat_sequence, is_leaf)


@exported
@traceable
def map_structure(
    func: Callable[..., Any],
    *structures: object,
    check_types: bool = True,
    expand_composites: bool = False,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
    only: ClassInfo = None,
) -> Any:
    """Apply `func` to each leaf of a nest, or to the corresponding leaves of several.

    >>> nest.map_structure(lambda x, y: x + y, {"a": 1, "b": [2]}, {"b": [20], "a": 10})
    {'a': 11, 'b': [22]}
    >>> nest.map_structure(round, {"loss": 0.75, "name": "run"}, only=float)
    {'loss': 1, 'name': 'run'}

    Args:
        func: Takes one leaf from each nest. It is called in the order of `flatten`, and not at
            all if the nests differ.
        *structures: One or more nests with the same containers and keys.
        check_types: Whether containers must also be of the same type.
        expand_composites: Whether to recurse into sparse and ragged tensors.
        is_leaf: A predicate; subtrees for which it is true are treated as leaves.
        registry: Which classes are containers; by default, the global rules.
        only: A class, union or tuple of classes. `func` is called only where the first nest has
            an instance of it, and that nest's other leaves are kept. So is a container with no
            such instance in it, unless its class is built in or from `collections`.

    Returns:
        A nest with the containers of the first one, and the results of `func` as its leaves.

    Raises:
        StructureError: If the nests differ, there are none, or a container cannot be rebuilt.
        TypeError: If `func` is not callable, or `only` is not something that `isinstance` takes.
    """
    if not structures or not callable(func):
        raise_for_bad_map(func)
    matching = SAME_TYPES if check_types else ANY_TYPES
    if only is not None:
        check_only(only)
        walker = passing_over(registry, expand_composites)
        return walker.map(func, structures, is_leaf, matching, False, only)
    if registry is None and not expand_composites:
        return DEFAULT.walker.map(func, structures, is_leaf, matching, False)
    return walker_of(registry, expand_composites).map(func, structures, is_leaf, matching, False)


@exported
@traceable
def assert_same_structure(
    nest1: object,
    nest2: object,
    check_types: bool = True,
    expand_composites: bool = False,
    *,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> None:
    """Check that two nests have the same nesting, keys and container types.

    >>> nest.assert_same_structure({"a": {"b": 1}}, {"a": {"c": 1}})
    Traceback (most recent call last):
    nest.StructureError: Structures differ at ['a']: the second lacks key 'b' and has extra key 'c'.

    Args:
        nest1: A nest, or a `Layout` or `NestedStructure`, which stands for the nest it describes.
        nest2: Another of these.
        check_types: Whether containers must also be of the same type.
        expand_composites: Whether to recurse into sparse and ragged tensors.
        is_leaf: A predicate; subtrees for which it is true are treated as leaves.
        registry: Which classes are containers; by default, the global rules.

    Raises:
        StructureError: If they differ. Its `path` is the first place where they do.
    """
    matching = SAME_TYPES if check_types else ANY_TYPES
    is_default = registry is None and not expand_composites
    walker = DEFAULT.walker if is_default else walker_of(registry, expand_composites)
    # A description is a leaf to this walk. Looking for one first would cost a small nest a quarter.
    try:
        if walker.match((nest1, nest2), is_leaf, matching):
            return
    except StructureError:
        if not is_any_described(nest1, nest2):
            raise
    if is_any_described(nest1, nest2):
        pair = described(nest1, is_leaf), described(nest2, is_leaf)
        walker.match(pair, beside_blueprints(is_leaf), matching)


def raise_for_bad_map(func: object) -> NoReturn:
    """Raise for a map that lacks either its function or its nests."""
    check_callable(func)
    raise StructureError("There is nothing to map over: pass at least one structure after func.")


def check_only(only: ClassInfo) -> None:
    try:
        isinstance(None, only)
    except TypeError as error:
        found = format_value(only)
        raise TypeError(f"only takes a class, a union or a tuple of them, not {found}.") from error


def raise_for_layout(option: str) -> NoReturn:
    raise TypeError(f"{option} keeps leaves of the template, and a layout has none; pass a nest.")


if ENGINE == "c":
    from nest._traversal.engines.c_engine import enable_direct_calls

    # From Python 3.12, a call with no options goes straight to C. direct_calls.h repeats its path.
    _FUNCTIONS = is_nested, flatten, pack_sequence_as, map_structure, assert_same_structure
    enable_direct_calls(
        *_FUNCTIONS, DEFAULT, vars(type(DEFAULT))["walker"], SAME_TYPES, Description
    )
