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


_RULES = _dialect.drop_in_registry(_tensorflow.tensorflow_kind)
register_leaf(list, registry=_RULES)
register_leaf(_is_sparse_value, registry=_RULES)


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


def pack_sequence_as(structure: Any, flat_sequence: Any) -> Any:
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


def assert_same_structure(nest1: object, nest2: object, check_types: bool = True) -> None:
    """Check that two nests have the same structure. Leaves are not compared.

    Args:
        nest1: A nest.
        nest2: The nest to compare it with.
        check_types: Whether containers must also be of the same type.

    Raises:
        StructureError: If they differ.
    """
    _dialect.match(nest1, nest2, check_types, _RULES)


def assert_shallow_structure(
    shallow_tree: object, input_tree: object, check_types: bool = True
) -> None:
    """Check that `shallow_tree` is a prefix of `input_tree`.

    Args:
        shallow_tree: A nest whose leaves say where to stop.
        input_tree: A nest that matches `shallow_tree` down to its leaves.
        check_types: Whether containers must also be of the same type.

    Raises:
        StructureError: If it is not.
    """
    matching = _dialect.Shallow(check_types)
    _dialect.indexing_walker(_RULES).match((shallow_tree, input_tree), None, matching)


def flatten_up_to(shallow_tree: object, input_tree: object) -> list[Any]:
    """Flatten `input_tree` only as deep as its prefix `shallow_tree` goes.

    Args:
        shallow_tree: A nest whose leaves say where to stop.
        input_tree: A nest that matches `shallow_tree` down to its leaves.

    Returns:
        The subtrees of `input_tree` at the leaves of `shallow_tree`, in flatten order.

    Raises:
        StructureError: If `shallow_tree` is not a prefix of `input_tree`.
    """
    matching = _dialect.Shallow(True)
    return _dialect.indexing_walker(_RULES).flatten_up_to(shallow_tree, input_tree, None, matching)


def map_structure(func: Callable[..., Any], *structure: object, **check_types_dict: Any) -> Any:
    """Map `func` over the leaves of one or more nests.

    Args:
        func: Called with one leaf from each nest.
        *structure: One or more nests with the same structure.
        **check_types_dict: Only `check_types`: whether containers must also be of the same type. It
            is true by default.

    Returns:
        A nest like the first, whose leaves are the results of `func`.

    Raises:
        StructureError: If the nests differ in structure, or none is given.
        TypeError: If `func` is not callable.
        ValueError: If a keyword is unknown.
    """
    return _dialect.map_leaves(func, structure, check_types_dict, _RULES)


def map_structure_up_to(shallow_tree: object, func: Callable[..., Any], *inputs: object) -> Any:
    """Map `func` over the subtrees that the nests have at the leaves of a prefix.

    Args:
        shallow_tree: A nest whose leaves say where to stop.
        func: Called with one subtree from each nest.
        *inputs: One or more nests that match `shallow_tree` down to its leaves.

    Returns:
        A nest like `shallow_tree`, whose leaves are the results of `func`.

    Raises:
        StructureError: If `shallow_tree` is not a prefix of each nest, or no nest is given.
        TypeError: If `func` is not callable.
    """
    return _dialect.map_up_to(shallow_tree, func, inputs, _dialect.Shallow(True), _RULES)


hide_from_autograph(globals().values())
