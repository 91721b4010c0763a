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
from nest._base.classes import derives
from nest._base.errors import Path
from nest._base.exporting import hide_from_autograph
from nest._traversal import walker_of
from nest._traversal.kinds import LEAF, Kind, Node
from nest._traversal.operations import MAP_TO_NONE, rewrite_bottom_up, rewrite_top_down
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


def _whole_view_kind(cls: type) -> Kind | None:
    """`flatten` opens a dict view, but `flatten_with_path` and `flatten_up_to` stop at one."""
    return LEAF if derives(cls, MappingView) else None


_RULES = _dialect.peer_registry()
_WHOLE_VIEWS = _dialect.peer_registry(_whole_view_kind)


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
    """Tell whether `structure` is a container."""
    return walker_of(_RULES).is_nested(structure)


def flatten(structure: object) -> list[Any]:
    """Return the leaves."""
    return walker_of(_RULES).flatten(structure, None)


def flatten_with_path(structure: object) -> list[tuple[Path, Any]]:
    """Return each leaf with its path."""
    return _dialect.indexing_walker(_WHOLE_VIEWS).flatten_with_path(structure, None)


def unflatten_as(structure: Any, flat_sequence: Any) -> Any:
    """Return a copy of `structure` with the given leaves."""
    return walker_of(_RULES).pack(structure, _dialect.as_flat_list(flat_sequence, _RULES), None)


def assert_same_structure(a: object, b: object, check_types: bool = True) -> None:
    """Raise unless the two are nested alike."""
    _dialect.match(a, b, check_types, _RULES)


def flatten_up_to(
    shallow_structure: object, input_structure: object, check_types: bool = True
) -> list[Any]:
    """Return the subtrees of `input_structure` at the leaves of `shallow_structure`."""
    matching = _ByKey(check_types)
    # dm-tree looks into the shallow structure's dict views to check the input, and only for that.
    _dialect.indexing_walker(_RULES).match((shallow_structure, input_structure), None, matching)
    return _dialect.indexing_walker(_WHOLE_VIEWS).flatten_up_to(
        shallow_structure, input_structure, None, matching
    )


def flatten_with_path_up_to(
    shallow_structure: object, input_structure: object, check_types: bool = True
) -> list[tuple[Path, Any]]:
    """Return each result of `flatten_up_to` with its path."""
    subtrees = flatten_up_to(shallow_structure, input_structure, check_types)
    paths = (path for path, _ in flatten_with_path(shallow_structure))
    return list(zip(paths, subtrees, strict=True))


def map_structure(func: Callable[..., Any], *structures: object, **kwargs: Any) -> Any:
    """Apply `func` to the leaves. The one keyword is `check_types`."""
    return _dialect.map_leaves(func, structures, kwargs, _RULES)


def map_structure_up_to(
    shallow_structure: object, func: Callable[..., Any], *structures: object, **kwargs: Any
) -> Any:
    """Apply `func` at the shallow leaves, ignoring extra items, types and keywords."""
    return _dialect.map_up_to(shallow_structure, func, structures, _LENIENT, _RULES)


def map_structure_with_path_up_to(
    shallow_structure: object, func: Callable[..., Any], *structures: object, **kwargs: Any
) -> Any:
    """Like `map_structure_up_to`, but call `func(path, *subtrees)`."""
    return _dialect.map_up_to(shallow_structure, func, structures, _LENIENT, _RULES, with_path=True)


def map_structure_with_path(func: Callable[..., Any], *structures: object, **kwargs: Any) -> Any:
    """Like `map_structure_with_path_up_to`, with the first structure as the shallow one."""
    return map_structure_with_path_up_to(structures[0], func, *structures)


def traverse(fn: Callable[[Any], Any], structure: object, top_down: bool = True) -> Any:
    """Call `fn` on every subtree, and put each result other than None in the subtree's place."""
    check_callable(fn)
    return traverse_with_path(lambda _, subtree: fn(subtree), structure, top_down)


def traverse_with_path(
    fn: Callable[[Path, Any], Any], structure: object, top_down: bool = True
) -> Any:
    """Like `traverse`, but call `fn(path, subtree)`."""
    rewrite = rewrite_top_down if top_down else rewrite_bottom_up
    return rewrite(_dialect.indexing_walker(_RULES), fn, structure, None)


def _sequence_like(instance: Any, args: Iterable[Any]) -> Any:
    """Return a copy of the container `instance` with the children `args`. Keras calls this."""
    return _dialect.refill(instance, _dialect.indexing_walker(_RULES).table.split(instance), args)


hide_from_autograph(globals().values())
