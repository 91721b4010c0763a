"""A replacement for `tf.nest` and `tensorflow.python.util.nest`.

>>> from nest.compat import tf_nest
>>> tf_nest.flatten_with_joined_string_paths({"a": range(2)})
[('a/0', 0), ('a/1', 1)]

Dataclasses are leaves; `range` and `bytearray` are containers, and so is a class with
`__tf_flatten__` and `__tf_unflatten__`. docs/porting.md lists what differs on purpose.
"""

from __future__ import annotations

import functools
from collections import abc
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from nest._base.arguments import check_callable
from nest._base.classes import cached_by_class
from nest._base.errors import Path
from nest._base.exporting import hide_from_autograph
from nest._base.wording import an_instance, format_key
from nest._traversal import ENTER, SAME_TYPES, Registry, rebuild, walker_of
from nest._traversal.kinds import Node, is_namedtuple_class
from nest.compat import _dialect, _tensorflow

__all__ = [
    "assert_same_structure",
    "assert_shallow_structure",
    "flatten",
    "flatten_dict_items",
    "flatten_up_to",
    "flatten_with_joined_string_paths",
    "flatten_with_tuple_paths",
    "flatten_with_tuple_paths_up_to",
    "get_traverse_shallow_structure",
    "is_attrs",
    "is_mapping",
    "is_namedtuple",
    "is_nested",
    "list_to_tuple",
    "map_structure",
    "map_structure_up_to",
    "map_structure_with_paths",
    "map_structure_with_tuple_paths",
    "map_structure_with_tuple_paths_up_to",
    "pack_sequence_as",
    "sequence_like",
    "yield_flat_paths",
]

_RULES = _dialect.drop_in_registry(_tensorflow.tensorflow_kind)
_EXPANDING = _dialect.drop_in_registry(_tensorflow.tensorflow_kind, _tensorflow.expanded_kind)
_is_namedtuple_class = cached_by_class(is_namedtuple_class)


def _rules(expand_composites: object) -> Registry:
    return _EXPANDING if expand_composites else _RULES


def is_nested(seq: object) -> bool:
    """Tell whether a value is a container rather than a leaf.

    Args:
        seq: Any value.

    Returns:
        True for a container, even an empty one.
    """
    return walker_of(_RULES).is_nested(seq)


def is_mapping(obj: object) -> bool:
    """Tell whether `obj` is a mapping.

    Args:
        obj: Any value.

    Returns:
        True for an instance of `collections.abc.Mapping`.
    """
    return isinstance(obj, abc.Mapping)


def is_attrs(obj: object) -> bool:
    """Tell whether `obj` is an instance of an attrs class.

    Args:
        obj: Any value.

    Returns:
        True for such an instance, and false for the class itself.
    """
    return hasattr(obj.__class__, "__attrs_attrs__")


def is_namedtuple(instance: object, strict: bool = False) -> bool:
    """Tell whether `instance` is a namedtuple.

    Args:
        instance: Any value.
        strict: Whether to require that its class derives directly from `tuple`.

    Returns:
        True for a tuple whose class names its fields in `_fields`.
    """
    cls = instance.__class__
    if cls is tuple or not issubclass(cls, tuple) or (strict and cls.__base__ is not tuple):
        return False
    return _is_namedtuple_class(cls)


def flatten(structure: object, expand_composites: bool = False) -> list[Any]:
    """Flatten a nest into a list of its leaves.

    Args:
        structure: A nest.
        expand_composites: Whether to recurse into composite tensors, such as sparse and ragged
            ones.

    Returns:
        The leaves, depth first, with those of a mapping in order of sorted key.
    """
    return walker_of(_rules(expand_composites)).flatten(structure, None)


def pack_sequence_as(structure: Any, flat_sequence: Any, expand_composites: bool = False) -> Any:
    """Put a flat sequence of leaves into the containers of a template.

    Args:
        structure: The template. Its own leaves are ignored.
        flat_sequence: The new leaves, in flatten order.
        expand_composites: Whether to recurse into composite tensors, such as sparse and ragged
            ones.

    Returns:
        A nest like `structure`, with the new leaves.

    Raises:
        StructureError: If the number of leaves is wrong.
        TypeError: If `flat_sequence` is not a sequence.
    """
    leaves = _dialect.as_flat_list(flat_sequence, _RULES)
    return walker_of(_rules(expand_composites)).pack(structure, leaves, None)


def sequence_like(instance: Any, args: Iterable[Any]) -> Any:
    """Make a container like `instance`, with other children.

    Args:
        instance: The container to copy.
        args: The new children, in flatten order. A sequence takes any number of them.

    Returns:
        A container of the same type, with the same keys or fields.

    Raises:
        StructureError: If the number of children is wrong.
        TypeError: If `instance` is not a container.
    """
    return _dialect.refill(instance, list(args), _RULES, _one_level)


def assert_same_structure(
    nest1: object, nest2: object, check_types: bool = True, expand_composites: bool = False
) -> None:
    """Check that two nests have the same structure. Leaves are not compared.

    Args:
        nest1: A nest.
        nest2: The nest to compare it with.
        check_types: Whether containers must also be of the same type.
        expand_composites: Whether to recurse into composite tensors, such as sparse and ragged
            ones.

    Raises:
        StructureError: If they differ.
    """
    _dialect.match(nest1, nest2, check_types, _rules(expand_composites))


def assert_shallow_structure(
    shallow_tree: object,
    input_tree: object,
    check_types: bool = True,
    expand_composites: bool = False,
) -> None:
    """Check that `shallow_tree` is a prefix of `input_tree`.

    Args:
        shallow_tree: A nest whose leaves say where to stop.
        input_tree: A nest that matches `shallow_tree` down to its leaves.
        check_types: Whether containers must also be of the same type.
        expand_composites: Whether to recurse into composite tensors, such as sparse and ragged
            ones.

    Raises:
        StructureError: If it is not.
    """
    flatten_up_to(shallow_tree, input_tree, check_types, expand_composites)


def flatten_up_to(
    shallow_tree: object,
    input_tree: object,
    check_types: bool = True,
    expand_composites: bool = False,
) -> list[Any]:
    """Flatten `input_tree` only as deep as its prefix `shallow_tree` goes.

    Args:
        shallow_tree: A nest whose leaves say where to stop.
        input_tree: A nest that matches `shallow_tree` down to its leaves.
        check_types: Whether containers must also be of the same type.
        expand_composites: Whether to recurse into composite tensors, such as sparse and ragged
            ones.

    Returns:
        The subtrees of `input_tree` at the leaves of `shallow_tree`, in flatten order.

    Raises:
        StructureError: If `shallow_tree` is not a prefix of `input_tree`.
    """
    matching = _dialect.Shallow(check_types)
    return _dialect.indexing_walker(_rules(expand_composites)).flatten_up_to(
        shallow_tree, input_tree, None, matching
    )


def flatten_with_tuple_paths(
    structure: object, expand_composites: bool = False
) -> list[tuple[Path, Any]]:
    """Flatten a nest, and pair each leaf with its path.

    Args:
        structure: A nest.
        expand_composites: Whether to recurse into composite tensors, such as sparse and ragged
            ones.

    Returns:
        A list of `(path, leaf)` pairs, in flatten order. Each path is a tuple.
    """
    return walker_of(_rules(expand_composites)).flatten_with_path(structure, None)


def flatten_with_tuple_paths_up_to(
    shallow_tree: object,
    input_tree: object,
    check_types: bool = True,
    expand_composites: bool = False,
) -> list[tuple[Path, Any]]:
    """Like `flatten_up_to`, but pair each subtree with its path.

    Args:
        shallow_tree: A nest whose leaves say where to stop.
        input_tree: A nest that matches `shallow_tree` down to its leaves.
        check_types: Whether containers must also be of the same type.
        expand_composites: Whether to recurse into composite tensors, such as sparse and ragged
            ones.

    Returns:
        A list of `(path, subtree)` pairs, in flatten order. Each path is a tuple.

    Raises:
        StructureError: If `shallow_tree` is not a prefix of `input_tree`.
    """
    subtrees = flatten_up_to(shallow_tree, input_tree, check_types, expand_composites)
    return list(zip(yield_flat_paths(shallow_tree, expand_composites), subtrees, strict=True))


def flatten_with_joined_string_paths(
    structure: object, separator: str = "/", expand_composites: bool = False
) -> list[tuple[str, Any]]:
    """Flatten a nest, and pair each leaf with its path as a string.

    Args:
        structure: A nest.
        separator: The text that joins the entries of a path.
        expand_composites: Whether to recurse into composite tensors, such as sparse and ragged
            ones.

    Returns:
        A list of `(name, leaf)` pairs, in flatten order.
    """
    pairs = flatten_with_tuple_paths(structure, expand_composites)
    return [(separator.join(map(str, path)), leaf) for path, leaf in pairs]


def yield_flat_paths(nest: object, expand_composites: bool = False) -> Iterator[Path]:
    """Iterate over the paths of a nest's leaves.

    Args:
        nest: A nest.
        expand_composites: Whether to recurse into composite tensors, such as sparse and ragged
            ones.

    Returns:
        An iterator of tuples, in flatten order.
    """
    pairs = _dialect.indexing_walker(_rules(expand_composites)).flatten_with_path(nest, None)
    return (path for path, _ in pairs)


def map_structure(func: Callable[..., Any], *structure: object, **kwargs: Any) -> Any:
    """Map `func` over the leaves of one or more nests.

    Args:
        func: Called with one leaf from each nest.
        *structure: One or more nests with the same structure.
        **kwargs: `check_types` (true by default) and `expand_composites` (false by default), as in
            `assert_same_structure`.

    Returns:
        A nest like the first, whose leaves are the results of `func`.

    Raises:
        StructureError: If the nests differ in structure, or none is given.
        TypeError: If `func` is not callable.
        ValueError: If a keyword is unknown.
    """
    rules = _rules(kwargs.pop("expand_composites", False))
    return _dialect.map_leaves(func, structure, kwargs, rules)


def map_structure_with_tuple_paths_up_to(
    shallow_tree: object, func: Callable[..., Any], *inputs: object, **kwargs: Any
) -> Any:
    """Like `map_structure_up_to`, but also pass each subtree's path to the function.

    Args:
        shallow_tree: A nest whose leaves say where to stop.
        func: Called as `func(path, *subtrees, **kwargs)`, where `path` is a tuple.
        *inputs: One or more nests that match `shallow_tree` down to its leaves.
        **kwargs: `check_types` (true by default) and `expand_composites` (false by default), as in
            `assert_same_structure`. Any others are passed to `func`.

    Returns:
        A nest like `shallow_tree`, whose leaves are the results of `func`.

    Raises:
        StructureError: If `shallow_tree` is not a prefix of each nest, or no nest is given.
        TypeError: If `func` is not callable.
    """
    check_callable(func)
    matching = _dialect.Shallow(kwargs.pop("check_types", True))
    rules = _rules(kwargs.pop("expand_composites", False))
    call = functools.partial(func, **kwargs)
    return _dialect.map_up_to(shallow_tree, call, inputs, matching, rules, with_path=True)


def map_structure_up_to(
    shallow_tree: object, func: Callable[..., Any], *inputs: object, **kwargs: Any
) -> Any:
    """Map `func` over the subtrees that the nests have at the leaves of a prefix.

    Args:
        shallow_tree: A nest whose leaves say where to stop.
        func: Called with one subtree from each nest.
        *inputs: One or more nests that match `shallow_tree` down to its leaves.
        **kwargs: `check_types` (true by default) and `expand_composites` (false by default), as in
            `assert_same_structure`.

    Returns:
        A nest like `shallow_tree`, whose leaves are the results of `func`.

    Raises:
        StructureError: If `shallow_tree` is not a prefix of each nest, or no nest is given.
        TypeError: If `func` is not callable.
    """
    return map_structure_with_tuple_paths_up_to(
        shallow_tree, lambda _, *subtrees: func(*subtrees), *inputs, **kwargs
    )


def map_structure_with_tuple_paths(
    func: Callable[..., Any], *structure: object, **kwargs: Any
) -> Any:
    """Map `func` over the leaves and their paths.

    Args:
        func: Called as `func(path, *subtrees, **kwargs)`, where `path` is a tuple.
        *structure: One or more nests. The first must be a prefix of the others.
        **kwargs: `check_types` (true by default) and `expand_composites` (false by default), as in
            `assert_same_structure`. Any others are passed to `func`.

    Returns:
        A nest like the first, whose leaves are the results of `func`.

    Raises:
        StructureError: If the first nest is not a prefix of the others.
        TypeError: If `func` is not callable.
    """
    return map_structure_with_tuple_paths_up_to(structure[0], func, *structure, **kwargs)


def map_structure_with_paths(func: Callable[..., Any], *structure: object, **kwargs: Any) -> Any:
    """Map `func` over the leaves and their paths, as strings.

    Args:
        func: Called as `func(name, *subtrees, **kwargs)`, where `name` is like "a/0".
        *structure: One or more nests. The first must be a prefix of the others.
        **kwargs: `check_types` (true by default) and `expand_composites` (false by default), as in
            `assert_same_structure`. Any others are passed to `func`.

    Returns:
        A nest like the first, whose leaves are the results of `func`.

    Raises:
        StructureError: If the first nest is not a prefix of the others.
        TypeError: If `func` is not callable.
    """

    def call(path: Path, /, *subtrees: object, **options: Any) -> Any:
        return func("/".join(map(str, path)), *subtrees, **options)

    return map_structure_with_tuple_paths(call, *structure, **kwargs)


def list_to_tuple(structure: object) -> Any:
    """Replace each list in a nest with a tuple.

    Args:
        structure: A nest.

    Returns:
        A copy of `structure`, with the same leaves.
    """
    walker = walker_of(_RULES)
    leaves, plan = walker.plan((structure,), None, SAME_TYPES, True)
    steps = [
        step._replace(kind=walker.table.kind_of(tuple), type=tuple)
        if issubclass(step.type, list)
        else step
        for step in plan.steps()
    ]
    return rebuild(steps, leaves)


def flatten_dict_items(dictionary: Any) -> dict[Any, Any]:
    """Flatten a dict whose keys are nests, such as a feed dict.

    Args:
        dictionary: A mapping in which the value of each nested key has as many leaves as the key.

    Returns:
        A dict from each leaf of each key to the corresponding leaf of its value. A key that is not
        nested keeps its whole value.

    Raises:
        TypeError: If `dictionary` is not a mapping.
        ValueError: If a key and its value differ in their number of leaves, or a key's leaf is
            repeated.
    """
    if not isinstance(dictionary, abc.Mapping):
        raise TypeError(f"flatten_dict_items takes a dict, not {an_instance(type(dictionary))}.")
    flat: dict[Any, Any] = {}
    walker = walker_of(_RULES)
    for key, value in dictionary.items():
        names = walker.flatten(key, None)
        leaves = walker.flatten(value, None) if walker.is_nested(key) else [value]
        if len(names) != len(leaves):
            raise ValueError(
                f"The key {format_key(key)} has {len(names)} leaves, but its value {len(leaves)}."
            )
        for name, leaf in zip(names, leaves, strict=True):
            if name in flat:
                raise ValueError(f"{format_key(name)} is in more than one key.")
            flat[name] = leaf
    return flat


def get_traverse_shallow_structure(
    traverse_fn: Callable[[Any], Any], structure: object, expand_composites: bool = False
) -> Any:
    """Build a prefix of `structure`, by asking `traverse_fn` where to stop.

    Args:
        traverse_fn: Called with each subtree. It returns whether to recurse into it, or a container
            like it with one such bool for each child.
        structure: A nest.
        expand_composites: Whether to recurse into composite tensors, such as sparse and ragged
            ones.

    Returns:
        A prefix whose leaves are False where `traverse_fn` stopped, and otherwise True.

    Raises:
        StructureError: If `traverse_fn` returns a container that does not match the subtree.
        TypeError: If it returns anything else that is not a bool.
    """
    walker = _dialect.indexing_walker(_rules(expand_composites))
    barred: set[Path] = set()

    def visit(path: Path, subtree: object) -> object:
        answer = path not in barred and traverse_fn(subtree)
        node = None if answer is False else walker.table.split(subtree)
        if node is None:
            return _checked_bool(answer)
        if answer is not True:
            walker.match((answer, subtree), None, _dialect.Shallow(True))
            answers = walker.table.split(answer)
            if answers is None:
                _checked_bool(answer)
            else:
                pairs = zip(node.keys, answers.children, strict=True)
                barred.update((*path, key) for key, each in pairs if not _checked_bool(each))
        return ENTER

    return walker.rewrite(structure, visit)


def _checked_bool(answer: object) -> bool:
    if not isinstance(answer, bool):
        found = an_instance(type(answer))
        raise TypeError(f"traverse_fn must return a bool, or one for each child, not {found}.")
    return answer


def _one_level(value: object) -> Node | None:
    """TensorFlow's one-level functions always recurse into composites."""
    node = _dialect.indexing_walker(_RULES).table.split(value)
    if node is None and (kind := _tensorflow.protocol_kind(type(value))):
        return kind.split(value)
    return node


# TensorFlow Probability calls these private names of TensorFlow's.
_is_namedtuple = is_namedtuple
_sequence_like = sequence_like


def _yield_sorted_items(iterable: Any) -> Iterator[tuple[Any, Any]]:
    node = _one_level(iterable)
    return enumerate(iterable) if node is None else zip(node.keys, node.children, strict=True)


def _yield_value(iterable: Any) -> Iterator[Any]:
    return (child for _, child in _yield_sorted_items(iterable))


hide_from_autograph(globals().values())
