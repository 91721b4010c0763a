"""Operations that name each leaf by its path."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from nest._base.errors import Path, locate
from nest._base.exporting import exported
from nest._traversal.engines.shared import IsLeaf, as_path, step_along
from nest._traversal.engines.tracing import traceable
from nest._traversal.kinds.kind import Kind
from nest._traversal.operations.core import ClassInfo, check_only, raise_for_bad_map
from nest._traversal.rules.matching import ANY_TYPES, SAME_TYPES
from nest._traversal.rules.registry import DEFAULT, Registry, passing_over, walker_of

_T = TypeVar("_T")


@exported
@traceable
def flatten_with_path(
    structure: object,
    *,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
    only: ClassInfo = None,
) -> list[tuple[Path, Any]]:
    """Return each leaf with its path: the keys, field names and indices that lead to it.

    >>> nest.flatten_with_path({"a": [1, 2], "b": 3})
    [(('a', 0), 1), (('a', 1), 2), (('b',), 3)]

    Args:
        structure: The nest to flatten.
        is_leaf: A predicate; subtrees for which it is true are treated as leaves.
        registry: Which classes are containers; by default, the global rules.
        only: A class, union or tuple of classes. Its instances are leaves, and all other leaves are
            left out.

    Returns:
        A list of `(path, leaf)` pairs, in flatten order. Each path is a plain tuple.

    Raises:
        TypeError: If `only` is not what `isinstance` takes.
    """
    if only is not None:
        check_only(only)
    walker = DEFAULT.walker if registry is None else walker_of(registry)
    return walker.flatten_with_path(structure, is_leaf, only)


@exported
@traceable
def map_structure_with_path(
    func: Callable[..., Any],
    *structures: object,
    check_types: bool = True,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
    only: ClassInfo = None,
) -> Any:
    """Like `map_structure`, but also pass each leaf's path to the function.

    >>> nest.map_structure_with_path(lambda path, x: 0 if "b" in path else x, {"w": 1, "b": 1})
    {'w': 1, 'b': 0}

    Args:
        func: Called as `func(path, *leaves)`, with one leaf from each nest.
        *structures: One or more nests with the same structure.
        check_types: Whether containers must also be of the same type.
        is_leaf: A predicate; subtrees for which it is true are treated as leaves.
        registry: Which classes are containers; by default, the global rules.
        only: A class, union or tuple of classes. `func` is called only where the first nest has an
            instance of it, and that nest's other leaves are kept.

    Returns:
        A nest like the first, whose leaves are the results of `func`.

    Raises:
        StructureError: If the nests differ in structure, or none is given.
        TypeError: If `func` is not callable, or `only` is not what `isinstance` takes.
    """
    if not structures or not callable(func):
        raise_for_bad_map(func)
    if only is not None:
        check_only(only)
        walker = passing_over(registry)
    else:
        walker = DEFAULT.walker if registry is None else walker_of(registry)
    matching = SAME_TYPES if check_types else ANY_TYPES
    return walker.map(func, structures, is_leaf, matching, True, only)


@exported
@traceable
def get_at(
    structure: object, path: Path, *, is_leaf: IsLeaf = None, registry: Registry | None = None
) -> Any:
    """Return the leaf or subtree at `path`.

    >>> nest.get_at({"adam": (0.9, 0.999)}, ("adam", 1))
    0.999

    Args:
        structure: The nest to read.
        path: A tuple of keys, field names and indices, from the root. A negative index counts from
            the end.
        is_leaf: A predicate; subtrees for which it is true are treated as leaves.
        registry: Which classes are containers; by default, the global rules.

    Returns:
        The leaf or subtree itself, not a copy.

    Raises:
        StructureError: If the path does not exist.
        TypeError: If `path` is not a tuple or a list.
    """
    walker = DEFAULT.walker if registry is None else walker_of(registry)
    return walker.get(structure, path, is_leaf)


@exported
def replace_at(
    structure: _T,
    path: Path,
    value: object,
    *,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> _T:
    """Return a copy of `structure` with `value` at `path`.

    >>> nest.replace_at({"sizes": [8, 16]}, ("sizes", 0), 4)
    {'sizes': [4, 16]}

    Args:
        structure: The nest to copy.
        path: A tuple of keys, field names and indices, from the root. A negative index counts from
            the end.
        value: The new leaf or subtree.
        is_leaf: A predicate; subtrees for which it is true are treated as leaves.
        registry: Which classes are containers; by default, the global rules.

    Returns:
        A nest that shares every container off the path with `structure`.

    Raises:
        StructureError: If the path does not exist.
        TypeError: If `path` is not a tuple or a list.
    """
    path, table = as_path(path), passing_over(registry).table
    table.refresh()
    subtree: Any = structure
    trail: list[tuple[Kind, Any]] = []
    for depth in range(len(path)):
        kind, child = step_along(table, subtree, path, depth, is_leaf)
        trail.append((kind, subtree))
        subtree = child
    result: Any = value
    while trail:
        kind, container = trail.pop()
        try:
            result = kind.with_child(container, path[len(trail)], result)
        except Exception as error:
            locate(error, path[: len(trail)])
            raise
    return result  # type: ignore[no-any-return]
