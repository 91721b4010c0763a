"""Operations in which a shallow nest, the prefix, says where to stop in a deeper one."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from nest._base.errors import StructureError, error_at
from nest._base.exporting import exported
from nest._base.wording import format_path
from nest._traversal.engines.shared import IsLeaf
from nest._traversal.engines.tracing import traceable
from nest._traversal.operations.core import raise_for_bad_map
from nest._traversal.operations.layout import Layout, as_template, stands_for_nest
from nest._traversal.rules.matching import (
    ANY_TYPES,
    SAME_TYPES,
    UP_TO_ANY_TYPES,
    UP_TO_SAME_TYPES,
    Matching,
)
from nest._traversal.rules.registry import DEFAULT, Registry, walker_of

_TRANSPOSING = "Cannot transpose"
_PREFIX_NAMES = ("the structure", "the prefix")
_BROADCAST_SAME_TYPES = Matching(True, broadcasts=True, name=_PREFIX_NAMES)
_BROADCAST_ANY_TYPES = Matching(False, broadcasts=True, name=_PREFIX_NAMES)


@exported
@traceable
def assert_shallow_structure(
    shallow: object,
    structure: object,
    *,
    check_types: bool = True,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> None:
    """Check that `shallow` is a prefix of `structure`: that they match down to its leaves.

    >>> nest.assert_shallow_structure({"a": 0}, {"a": [1, 2]})

    Args:
        shallow: A nest or `Layout` whose leaves say where to stop.
        structure: A nest, which may have any subtree at each leaf of `shallow`.
        check_types: Whether containers must also be of the same type.
        is_leaf: A predicate; subtrees of `shallow` for which it is true are treated as leaves.
        registry: Which classes are containers; by default, the global rules.

    Raises:
        StructureError: If `shallow` is not a prefix of `structure`. Extra items count as a
            mismatch.
    """
    if type(shallow) is Layout:
        shallow, is_leaf = as_template(shallow, is_leaf)
    matching = UP_TO_SAME_TYPES if check_types else UP_TO_ANY_TYPES
    walker = DEFAULT.walker if registry is None else walker_of(registry)
    walker.match((shallow, structure), is_leaf, matching)


@exported
@traceable
def flatten_up_to(
    shallow: object,
    structure: object,
    *,
    check_types: bool = True,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> list[Any]:
    """Flatten `structure` only as deep as its prefix `shallow` goes.

    >>> nest.flatten_up_to({"a": 0, "b": 0}, {"a": [1, 2], "b": 3})
    [[1, 2], 3]

    Args:
        shallow: A nest or `Layout` whose leaves say where to stop.
        structure: The nest to flatten.
        check_types: Whether containers must also be of the same type.
        is_leaf: A predicate; subtrees of `shallow` for which it is true are treated as leaves.
        registry: Which classes are containers; by default, the global rules.

    Returns:
        A list of the subtrees that `structure` has at the leaves of `shallow`, in flatten order.

    Raises:
        StructureError: If `shallow` is not a prefix of `structure`. Extra items count as a
            mismatch.
    """
    if type(shallow) is Layout and stands_for_nest(shallow, is_leaf):
        return shallow.flatten_up_to(structure, check_types=check_types, registry=registry)
    walker = DEFAULT.walker if registry is None else walker_of(registry)
    matching = UP_TO_SAME_TYPES if check_types else UP_TO_ANY_TYPES
    return walker.flatten_up_to(shallow, structure, is_leaf, matching)


@exported
@traceable
def map_structure_up_to(
    shallow: object,
    func: Callable[..., Any],
    *structures: object,
    check_types: bool = True,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> Any:
    """Map `func` over the subtrees that the nests have at the leaves of their prefix `shallow`.

    >>> nest.map_structure_up_to({"a": 0}, sum, {"a": [1, 2]})
    {'a': 3}

    Args:
        shallow: A nest or `Layout` whose leaves say where to stop.
        func: Called with one subtree from each of `structures`.
        *structures: One or more nests that match `shallow` down to its leaves.
        check_types: Whether containers must also be of the same type.
        is_leaf: A predicate; subtrees of `shallow` for which it is true are treated as leaves.
        registry: Which classes are containers; by default, the global rules.

    Returns:
        A nest like `shallow`, whose leaves are the results of `func`.

    Raises:
        StructureError: If `shallow` is not a prefix of each nest, or no nest is given.
        TypeError: If `func` is not callable.
    """
    if not structures or not callable(func):
        raise_for_bad_map(func)
    if type(shallow) is Layout:
        shallow, is_leaf = as_template(shallow, is_leaf)
    matching = UP_TO_SAME_TYPES if check_types else UP_TO_ANY_TYPES
    walker = DEFAULT.walker if registry is None else walker_of(registry)
    return walker.map(func, (shallow, *structures), is_leaf, matching, False)


@exported
@traceable
def broadcast_prefix(
    prefix: object,
    structure: object,
    *,
    check_types: bool = True,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> Any:
    """Repeat each leaf of `prefix` over the subtree that `structure` has at the same path.

    >>> nest.broadcast_prefix({"body": 0.1, "head": 1.0}, {"body": ["w", "b"], "head": "w"})
    {'body': [0.1, 0.1], 'head': 1.0}

    Args:
        prefix: A nest that matches `structure` down to its own leaves.
        structure: The nest or `Layout` whose containers the result has.
        check_types: Whether containers must also be of the same type.
        is_leaf: A predicate; subtrees for which it is true are treated as leaves.
        registry: Which classes are containers; by default, the global rules.

    Returns:
        A nest like `structure`, with the leaves of `prefix`.

    Raises:
        StructureError: If `prefix` is not a prefix of `structure`.
    """
    if type(structure) is Layout:
        structure, is_leaf = as_template(structure, is_leaf)
    walker = DEFAULT.walker if registry is None else walker_of(registry)
    matching = _BROADCAST_SAME_TYPES if check_types else _BROADCAST_ANY_TYPES
    return walker.map(lambda _, leaf: leaf, (structure, prefix), is_leaf, matching, False)


@exported
def transpose_structure(
    outer: object,
    structure: object,
    *,
    check_types: bool = True,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> Any:
    """Swap the outer and inner levels of a nest, as from a list of dicts to a dict of lists.

    >>> nest.transpose_structure({"a": 0, "b": 0}, {"a": (1, 2), "b": (3, 4)})
    ({'a': 1, 'b': 3}, {'a': 2, 'b': 4})

    Args:
        outer: A nest or `Layout` that gives the outer levels of `structure`.
        structure: A nest that has an inner nest at each leaf of `outer`, all with one structure.
        check_types: Whether containers must also be of the same type.
        is_leaf: A predicate; subtrees for which it is true are treated as leaves.
        registry: Which classes are containers; by default, the global rules.

    Returns:
        A nest like the first inner one, with a nest like `outer` at each leaf.

    Raises:
        StructureError: If `outer` has no leaves or is not a prefix of `structure`, or if the inner
            nests differ in structure.
    """
    if type(outer) is Layout:
        outer, is_leaf = as_template(outer, is_leaf)
    walker = walker_of(registry)
    matching = UP_TO_SAME_TYPES if check_types else UP_TO_ANY_TYPES
    rows, outer_plan = walker.plan((outer, structure), is_leaf, matching, True)
    inner = tuple(rows[1::2])
    if not inner:
        raise error_at((), _TRANSPOSING, "outer has no leaves, so the inner nest is unknown")
    try:
        leaves, plan = walker.plan(inner, is_leaf, SAME_TYPES if check_types else ANY_TYPES, True)
    except StructureError:
        # Compare them again one by one, to name the first that differs by its whole path.
        paths = outer_plan.paths()
        matching = Matching(check_types, name=(f"the nest at {format_path(paths[0])}", "this one"))
        for path, subtree in zip(paths[1:], inner[1:], strict=True):
            try:
                walker.match((inner[0], subtree), is_leaf, matching)
            except StructureError as error:
                if error.problems:
                    detail = error.problems[0].message
                    raise error_at(path + error.path, _TRANSPOSING, detail) from None
        raise
    starts = range(0, len(leaves), len(inner))
    return plan.pack([outer_plan.pack(leaves[start : start + len(inner)]) for start in starts])
