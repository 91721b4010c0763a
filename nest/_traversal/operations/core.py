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
    """Tell whether `seq` is a container that nest opens.

    >>> nest.is_nested({"a": 1}), nest.is_nested([]), nest.is_nested("text")
    (True, True, False)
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
    """Return the leaves of `structure`, depth first, with a mapping's in the order of its keys.

    >>> nest.flatten({"b": (2, [3]), "a": None})
    [None, 2, 3]
    >>> nest.flatten({"loss": 0.75, "name": "run"}, only=float)
    [0.75]

    `only` is what `isinstance` takes: its instances are leaves, and other leaves are left out.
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

    `flat_sequence` is any iterable but a string, a mapping or a set. `structure` may be a `Layout`.
    With `only`, the items replace the instances of that, and the other leaves stay.
    """
    if type(structure) is Layout and stands_for_nest(structure, is_leaf):
        return structure.pack(flat_sequence) if only is None else refuse_layout("only")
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
    """Return a copy of the first structure, with `func` of the structures' leaves at each leaf.

    >>> nest.map_structure(lambda x, y: x + y, {"a": 1, "b": [2]}, {"b": [20], "a": 10})
    {'a': 11, 'b': [22]}
    >>> nest.map_structure(round, {"loss": 0.75, "name": "run"}, only=float)
    {'loss': 1, 'name': 'run'}

    `func` is called in flatten order, and not at all if the structures differ. `only` is what
    `isinstance` takes: its instances are leaves, and the first structure's other leaves pass
    through. So does a container that has none of them, unless it is a built-in one.
    """
    if not structures or not callable(func):
        refuse_call(func)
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
    """Raise `StructureError` unless the two have the same nesting, keys and container types.

    >>> nest.assert_same_structure({"a": {"b": 1}}, {"a": {"c": 1}})
    Traceback (most recent call last):
    nest.StructureError: Structures differ at ['a']: the second lacks key 'b' and has extra key 'c'.

    Either may be a `Layout` or a `NestedStructure`, which stands for the nest that it describes.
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


def refuse_call(func: object) -> NoReturn:
    """Raise for a map that lacks either its function or its structures."""
    check_callable(func)
    raise StructureError("There is nothing to map over: pass at least one structure after func.")


def check_only(only: ClassInfo) -> None:
    try:
        isinstance(None, only)
    except TypeError as error:
        found = format_value(only)
        raise TypeError(f"only takes a class, a union or a tuple of them, not {found}.") from error


def refuse_layout(option: str) -> NoReturn:
    raise TypeError(f"{option} keeps leaves of the template, and a layout has none; pass a nest.")


if ENGINE == "c":
    from nest._traversal.engines.c_engine import enable_direct_calls

    # From Python 3.12, a call with no options goes straight to C. direct_calls.h repeats its path.
    _FUNCTIONS = is_nested, flatten, pack_sequence_as, map_structure, assert_same_structure
    enable_direct_calls(*_FUNCTIONS, DEFAULT, type(DEFAULT).walker, SAME_TYPES, Description)
