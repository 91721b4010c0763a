"""Operations in which a shallow structure says where to stop in a deeper one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from nest._base.errors import StructureError, error_at
from nest._base.wording import format_path
from nest._traversal.core import refuse_call
from nest._traversal.engines.python_engine import IsLeaf
from nest._traversal.kinds.kind import Node
from nest._traversal.matching import UP_TO_ANY_TYPES, UP_TO_SAME_TYPES, Matching
from nest._traversal.registry import Registry, default_registry, walker_of
from nest._traversal.tracing import traceable


@traceable
def assert_shallow_structure(
    shallow: object,
    structure: object,
    *,
    check_types: bool = True,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> None:
    """Raise `StructureError` unless `structure` matches `shallow` down to the latter's leaves.

    >>> nest.assert_shallow_structure({"a": 0}, {"a": [1, 2]})
    """
    matching = UP_TO_SAME_TYPES if check_types else UP_TO_ANY_TYPES
    walker_of(registry).match((shallow, structure), is_leaf, matching)


@traceable
def flatten_up_to(
    shallow: object,
    structure: object,
    *,
    check_types: bool = True,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> list[Any]:
    """Return the subtrees that `structure` has at the leaves of `shallow`.

    >>> nest.flatten_up_to({"a": 0, "b": 0}, {"a": [1, 2], "b": 3})
    [[1, 2], 3]

    Extra or missing items are errors. `is_leaf` is asked about `shallow` alone.
    """
    walker = default_registry._walker if registry is None else walker_of(registry)
    matching = UP_TO_SAME_TYPES if check_types else UP_TO_ANY_TYPES
    return walker.flatten_last((shallow, structure), is_leaf, matching)


@traceable
def map_structure_up_to(
    shallow: object,
    func: Callable[..., Any],
    *structures: object,
    check_types: bool = True,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> Any:
    """Return a copy of `shallow`, with `func` of the structures' subtrees at each leaf.

    >>> nest.map_structure_up_to({"a": 0}, sum, {"a": [1, 2]})
    {'a': 3}
    """
    if not structures or not callable(func):
        refuse_call(func)
    matching = UP_TO_SAME_TYPES if check_types else UP_TO_ANY_TYPES
    return walker_of(registry).map(func, (shallow, *structures), is_leaf, matching, False)


class Broadcasting(Matching):
    """Lets a leaf of the second structure stand at every place below it in the first."""

    def align(self, first: Node | None, other: Node | None, row: Sequence[Any], index: int) -> Any:
        if first is not None and other is None:
            return [row[index]] * len(first[3])
        return super().align(first, other, row, index)


def broadcast_prefix(
    prefix: object,
    structure: object,
    *,
    check_types: bool = True,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> Any:
    """Return a copy of `structure` in which each leaf of `prefix` fills the subtree below it.

    >>> nest.broadcast_prefix({"body": 0.1, "head": 1.0}, {"body": ["w", "b"], "head": "w"})
    {'body': [0.1, 0.1], 'head': 1.0}
    """
    matching = Broadcasting(check_types, name=("the structure", "the prefix").__getitem__)
    return walker_of(registry).map(
        lambda _, value: value, (structure, prefix), is_leaf, matching, False
    )


def transpose_structure(
    outer: object,
    structure: object,
    *,
    check_types: bool = True,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> Any:
    """Turn an `outer` of alike nests into one such nest of `outer`s.

    >>> nest.transpose_structure({"a": 0, "b": 0}, {"a": (1, 2), "b": (3, 4)})
    ({'a': 1, 'b': 3}, {'a': 2, 'b': 4})
    """
    walker = walker_of(registry)
    matching = UP_TO_SAME_TYPES if check_types else UP_TO_ANY_TYPES
    inner = walker.flatten_last((outer, structure), is_leaf, matching)
    if not inner:
        raise error_at((), "Cannot transpose", "outer has no leaves, so the inner nest is unknown")
    paths = [path for path, _ in walker.flatten_with_path(outer, is_leaf)]
    names = f"the nest at {format_path(paths[0])}", "this one"
    matching = Matching(check_types, name=names.__getitem__)
    for path, subtree in zip(paths[1:], inner[1:], strict=True):
        try:
            walker.match((inner[0], subtree), is_leaf, matching)
        except StructureError as error:
            if not error.problems:
                raise
            raise error_at(
                path + error.path, "Cannot transpose", error.problems[0].message
            ) from None
    return walker.map(
        lambda *leaves: walker.pack(outer, leaves, is_leaf), tuple(inner), is_leaf, matching, False
    )
