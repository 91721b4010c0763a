"""A replacement for `tensorflow.python.data.util.nest`: `tf_nest`'s rules, with lists as leaves.

>>> from nest.compat import tf_data
>>> tf_data.flatten({"ids": [5, 8], "pair": (1, 2)})
[[5, 8], 1, 2]
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from nest._base.classes import class_names
from nest._base.exporting import hide_from_autograph
from nest._traversal import walker_of
from nest._traversal.operations import register_leaf
from nest.compat import _dialect, _tensorflow

__all__ = [
    "assert_same_structure",
    "assert_shallow_structure",
    "flatten",
    "flatten_up_to",
    "is_nested",
    "map_structure",
    "map_structure_up_to",
    "pack_sequence_as",
]


def _is_sparse_value(cls: type) -> bool:
    return "tensorflow.SparseTensorValue" in class_names(cls)


_RULES = _dialect.peer_registry(_tensorflow.tensorflow_kind)
register_leaf(list, registry=_RULES)
register_leaf(_is_sparse_value, registry=_RULES)


def is_nested(structure: object) -> bool:
    """Tell whether `structure` is a container."""
    return walker_of(_RULES).is_nested(structure)


def flatten(structure: object) -> list[Any]:
    """Return the leaves."""
    return walker_of(_RULES).flatten(structure, None)


def pack_sequence_as(structure: Any, flat_sequence: Any) -> Any:
    """Return a copy of `structure` with the given leaves."""
    return walker_of(_RULES).pack(structure, _dialect.as_flat_list(flat_sequence, _RULES), None)


def assert_same_structure(nest1: object, nest2: object, check_types: bool = True) -> None:
    """Raise unless the two are nested alike."""
    _dialect.match(nest1, nest2, check_types, _RULES)


def assert_shallow_structure(
    shallow_tree: object, input_tree: object, check_types: bool = True
) -> None:
    """Raise unless `input_tree` matches `shallow_tree` down to the latter's leaves."""
    matching = _dialect.Shallow(check_types)
    _dialect.indexing_walker(_RULES).match((shallow_tree, input_tree), None, matching)


def flatten_up_to(shallow_tree: object, input_tree: object) -> list[Any]:
    """Return the subtrees of `input_tree` at the leaves of `shallow_tree`."""
    matching = _dialect.Shallow(True)
    return _dialect.indexing_walker(_RULES).flatten_up_to(shallow_tree, input_tree, None, matching)


def map_structure(func: Callable[..., Any], *structure: object, **check_types_dict: Any) -> Any:
    """Apply `func` to the leaves. The one keyword is `check_types`."""
    return _dialect.map_leaves(func, structure, check_types_dict, _RULES)


def map_structure_up_to(shallow_tree: object, func: Callable[..., Any], *inputs: object) -> Any:
    """Apply `func` to the inputs' subtrees at the leaves of `shallow_tree`."""
    return _dialect.map_up_to(shallow_tree, func, inputs, _dialect.Shallow(True), _RULES)


hide_from_autograph(globals().values())
