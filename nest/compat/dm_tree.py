"""A replacement for dm-tree's `tree`.

>>> from nest.compat import dm_tree as tree
>>> tree.map_structure_up_to({"a": 0}, sum, {"a": [1, 2], "ignored": 3})
{'a': 3}

Dataclasses are leaves, and `range` is a container. docs/porting.md lists what differs on purpose.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, MappingView, Sequence
from typing import Any, TypeAlias, TypeVar

from nest._base.arguments import check_callable
from nest._base.errors import Path
from nest._base.exporting import hide_from_autograph
from nest._traversal import walker_of
from nest._traversal.kinds import Node
from nest._traversal.operations import (
    MAP_TO_NONE,
    register_leaf,
    rewrite_bottom_up,
    rewrite_top_down,
)
from nest.compat import _dialect

__all__ = [
    "MAP_TO_NONE",
    "Structure",
    "StructureKV",
    "assert_same_structure",
    "flatten",
    "flatten_up_to",
    "flatten_with_path",
    "flatten_with_path_up_to",
    "is_nested",
    "map_structure",
    "map_structure_up_to",
    "map_structure_with_path",
    "map_structure_with_path_up_to",
    "traverse",
    "traverse_with_path",
    "unflatten_as",
]

# The release of dm-tree that this stands for. Keras looks for the attribute.
__version__ = "0.1.10"

_K = TypeVar("_K")
_V = TypeVar("_V")
StructureKV: TypeAlias = Sequence["StructureKV[_K, _V]"] | Mapping[_K, "StructureKV[_K, _V]"] | _V
Structure: TypeAlias = StructureKV[str, _V]

_RULES = _dialect.drop_in_registry()
# `flatten` recurses into a dict view, unlike `flatten_with_path` and `flatten_up_to`.
_WHOLE_VIEWS = _dialect.drop_in_registry()
register_leaf(MappingView, registry=_WHOLE_VIEWS)


class _ByKey(_dialect.Shallow):
    """Never pairs a field with an index."""

    def by_key(self, first: Node, other: Node) -> bool:
        return True

    def align(self, first: Node | None, other: Node | None, a: Any, b: Any, index: int) -> Any:
        # Only in the shallow structure is a dict view a leaf.
        return super().align(first, other or walker_of(_RULES).table.split(b), a, b, index)


class _Lenient(_ByKey):
    """Looks up each of the shallow structure's keys, whatever else the input has or is."""

    def faults(self, first: Node, other: Node, index: int, of_keys: bool = True) -> list[str]:
        return super().faults(first, other, index) if self.unshared_keys(first, other)[0] else []


_LENIENT = _Lenient(check_types=False)


def is_nested(structure: object) -> bool:
    """Tell whether a value is a container rather than a leaf.

    Args:
        structure: Any value.

    Returns:
        True for a container, even an empty one.
    """
    return walker_of(_RULES).is_nested(structure)


def flatten(structure: object) -> list[Any]:
    """Flatten a nest into a list of its leaves.

    Args:
        structure: A nest.

    Returns:
        The leaves, depth first, with those of a mapping in order of sorted key.
    """
    return walker_of(_RULES).flatten(structure, None)


def flatten_with_path(structure: object) -> list[tuple[Path, Any]]:
    """Flatten a nest, and pair each leaf with its path.

    Args:
        structure: A nest.

    Returns:
        A list of `(path, leaf)` pairs, in flatten order. Each path is a tuple.
    """
    return _dialect.indexing_walker(_WHOLE_VIEWS).flatten_with_path(structure, None)


def unflatten_as(structure: Any, flat_sequence: Any) -> Any:
    """Put a flat sequence of leaves into the containers of a template.

    Args:
        structure: The template. Its own leaves are ignored.
        flat_sequence: The new leaves, in flatten order.

    Returns:
        A nest like `structure`, with the new leaves.

    Raises:
        StructureError: If the number of leaves is wrong.
        TypeError: If `flat_sequence` is not a sequence.
    """
    return walker_of(_RULES).pack(structure, _dialect.as_flat_list(flat_sequence, _RULES), None)


def assert_same_structure(a: object, b: object, check_types: bool = True) -> None:
    """Check that two nests have the same structure. Leaves are not compared.

    Args:
        a: A nest.
        b: The nest to compare it with.
        check_types: Whether containers must also be of the same type.

    Raises:
        StructureError: If they differ.
    """
    _dialect.match(a, b, check_types, _RULES)


def flatten_up_to(
    shallow_structure: object, input_structure: object, check_types: bool = True
) -> list[Any]:
    """Flatten `input_structure` only as deep as its prefix `shallow_structure` goes.

    Args:
        shallow_structure: A nest whose leaves say where to stop.
        input_structure: A nest that matches `shallow_structure` down to its leaves.
        check_types: Whether containers must also be of the same type.

    Returns:
        The subtrees of `input_structure` at the leaves of `shallow_structure`, in flatten order.

    Raises:
        StructureError: If `shallow_structure` is not a prefix of `input_structure`.
    """
    matching = _ByKey(check_types)
    # dm-tree looks into the shallow structure's dict views to check the input, and only for that.
    _dialect.indexing_walker(_RULES).match((shallow_structure, input_structure), None, matching)
    return _dialect.indexing_walker(_WHOLE_VIEWS).flatten_up_to(
        shallow_structure, input_structure, None, matching
    )


def flatten_with_path_up_to(
    shallow_structure: object, input_structure: object, check_types: bool = True
) -> list[tuple[Path, Any]]:
    """Like `flatten_up_to`, but pair each subtree with its path.

    Args:
        shallow_structure: A nest whose leaves say where to stop.
        input_structure: A nest that matches `shallow_structure` down to its leaves.
        check_types: Whether containers must also be of the same type.

    Returns:
        A list of `(path, subtree)` pairs, in flatten order. Each path is a tuple.

    Raises:
        StructureError: If `shallow_structure` is not a prefix of `input_structure`.
    """
    subtrees = flatten_up_to(shallow_structure, input_structure, check_types)
    paths = (path for path, _ in flatten_with_path(shallow_structure))
    return list(zip(paths, subtrees, strict=True))


def map_structure(func: Callable[..., Any], *structures: object, **kwargs: Any) -> Any:
    """Map `func` over the leaves of one or more nests.

    Args:
        func: Called with one leaf from each nest.
        *structures: One or more nests with the same structure.
        **kwargs: Only `check_types`: whether containers must also be of the same type. It is true
            by default.

    Returns:
        A nest like the first, whose leaves are the results of `func`.

    Raises:
        StructureError: If the nests differ in structure, or none is given.
        TypeError: If `func` is not callable.
        ValueError: If a keyword is unknown.
    """
    return _dialect.map_leaves(func, structures, kwargs, _RULES)


def map_structure_up_to(
    shallow_structure: object, func: Callable[..., Any], *structures: object, **kwargs: Any
) -> Any:
    """Map `func` over the subtrees that the nests have at the leaves of a prefix.

    Args:
        shallow_structure: A nest whose leaves say where to stop.
        func: Called with one subtree from each nest.
        *structures: One or more nests that have every path of `shallow_structure`. Their extra
            items and container types are ignored.
        **kwargs: Ignored, as in dm-tree.

    Returns:
        A nest like `shallow_structure`, whose leaves are the results of `func`.

    Raises:
        StructureError: If a nest lacks one of the paths, or no nest is given.
        TypeError: If `func` is not callable.
    """
    return _dialect.map_up_to(shallow_structure, func, structures, _LENIENT, _RULES)


def map_structure_with_path_up_to(
    shallow_structure: object, func: Callable[..., Any], *structures: object, **kwargs: Any
) -> Any:
    """Like `map_structure_up_to`, but also pass each subtree's path to the function.

    Args:
        shallow_structure: A nest whose leaves say where to stop.
        func: Called as `func(path, *subtrees)`, with one subtree from each nest.
        *structures: One or more nests that have every path of `shallow_structure`. Their extra
            items and container types are ignored.
        **kwargs: Ignored, as in dm-tree.

    Returns:
        A nest like `shallow_structure`, whose leaves are the results of `func`.

    Raises:
        StructureError: If a nest lacks one of the paths, or no nest is given.
        TypeError: If `func` is not callable.
    """
    return _dialect.map_up_to(shallow_structure, func, structures, _LENIENT, _RULES, with_path=True)


def map_structure_with_path(func: Callable[..., Any], *structures: object, **kwargs: Any) -> Any:
    """Map `func` over the leaves and their paths.

    Args:
        func: Called as `func(path, *subtrees)`, with one subtree from each nest.
        *structures: One or more nests. The others must have every path of the first; their extra
            items and container types are ignored.
        **kwargs: Ignored, as in dm-tree.

    Returns:
        A nest like the first, whose leaves are the results of `func`.

    Raises:
        StructureError: If a nest lacks one of the paths.
        TypeError: If `func` is not callable.
    """
    return map_structure_with_path_up_to(structures[0], func, *structures)


def traverse(fn: Callable[[Any], Any], structure: object, top_down: bool = True) -> Any:
    """Call `fn` on every subtree, and replace those for which it returns a value.

    Args:
        fn: Called with each container and each leaf. It returns a replacement, None to keep the
            subtree, or `MAP_TO_NONE` to replace it with None.
        structure: A nest.
        top_down: If true, parents come first, and replacements are not recursed into. If false,
            `fn` sees each container with its children already rewritten.

    Returns:
        The rewritten nest.

    Raises:
        TypeError: If `fn` is not callable.
    """
    check_callable(fn)
    return traverse_with_path(lambda _, subtree: fn(subtree), structure, top_down)


def traverse_with_path(
    fn: Callable[[Path, Any], Any], structure: object, top_down: bool = True
) -> Any:
    """Like `traverse`, but also pass each subtree's path to the function.

    Args:
        fn: Called as `fn(path, subtree)`. It returns a replacement, None to keep the subtree, or
            `MAP_TO_NONE` to replace it with None.
        structure: A nest.
        top_down: If true, parents come first, and replacements are not recursed into. If false,
            `fn` sees each container with its children already rewritten.

    Returns:
        The rewritten nest.

    Raises:
        TypeError: If `fn` is not callable.
    """
    rewrite = rewrite_top_down if top_down else rewrite_bottom_up
    return rewrite(_dialect.indexing_walker(_RULES), fn, structure, None)


def _sequence_like(instance: Any, args: Iterable[Any]) -> Any:
    """Return a copy of the container `instance` with the children `args`. Keras calls this."""
    return _dialect.refill(instance, list(args), _RULES)


hide_from_autograph(globals().values())
