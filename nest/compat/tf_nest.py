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
from nest._base.errors import Path
from nest._base.exporting import hide_from_autograph
from nest._base.wording import an_instance, format_key
from nest._traversal import ENTER, SAME_TYPES, Registry, rebuild, walker_of
from nest._traversal.kinds import Node, is_attrs_class, is_namedtuple_class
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

_RULES = _dialect.peer_registry(_tensorflow.tensorflow_kind)
_EXPANDING = _dialect.peer_registry(_tensorflow.tensorflow_kind, _tensorflow.expanded_kind)


def _rules(expand_composites: object) -> Registry:
    return _EXPANDING if expand_composites else _RULES


def is_nested(seq: object) -> bool:
    """Tell whether `seq` is a container."""
    return walker_of(_RULES).is_nested(seq)


def is_mapping(obj: object) -> bool:
    """Tell whether `obj` is a mapping."""
    return isinstance(obj, abc.Mapping)


def is_attrs(obj: object) -> bool:
    """Tell whether `obj` is an instance of an attrs class."""
    return is_attrs_class(obj.__class__)


def is_namedtuple(instance: object, strict: bool = False) -> bool:
    """Tell whether `instance` is a namedtuple; with `strict`, one whose base is tuple."""
    cls = instance.__class__
    return is_namedtuple_class(cls) and (not strict or cls.__base__ is tuple)


def flatten(structure: object, expand_composites: bool = False) -> list[Any]:
    """Return the leaves."""
    return walker_of(_rules(expand_composites)).flatten(structure, None)


def pack_sequence_as(structure: Any, flat_sequence: Any, expand_composites: bool = False) -> Any:
    """Return a copy of `structure` with the given leaves."""
    leaves = _dialect.as_flat_list(flat_sequence, _RULES)
    return walker_of(_rules(expand_composites)).pack(structure, leaves, None)


def sequence_like(instance: Any, args: Iterable[Any]) -> Any:
    """Return a copy of the container `instance` with the children `args`, in flatten order."""
    return _dialect.refill(instance, _one_level(instance), args)


def assert_same_structure(
    nest1: object, nest2: object, check_types: bool = True, expand_composites: bool = False
) -> None:
    """Raise unless the two are nested alike."""
    _dialect.match(nest1, nest2, check_types, _rules(expand_composites))


def assert_shallow_structure(
    shallow_tree: object,
    input_tree: object,
    check_types: bool = True,
    expand_composites: bool = False,
) -> None:
    """Raise unless `input_tree` matches `shallow_tree` down to the latter's leaves."""
    flatten_up_to(shallow_tree, input_tree, check_types, expand_composites)


def flatten_up_to(
    shallow_tree: object,
    input_tree: object,
    check_types: bool = True,
    expand_composites: bool = False,
) -> list[Any]:
    """Return the subtrees of `input_tree` at the leaves of `shallow_tree`."""
    matching = _dialect.Shallow(check_types)
    return _dialect.indexing_walker(_rules(expand_composites)).flatten_up_to(
        shallow_tree, input_tree, None, matching
    )


def flatten_with_tuple_paths(
    structure: object, expand_composites: bool = False
) -> list[tuple[Path, Any]]:
    """Return each leaf with its path."""
    return walker_of(_rules(expand_composites)).flatten_with_path(structure, None)


def flatten_with_tuple_paths_up_to(
    shallow_tree: object,
    input_tree: object,
    check_types: bool = True,
    expand_composites: bool = False,
) -> list[tuple[Path, Any]]:
    """Return each result of `flatten_up_to` with its path."""
    subtrees = flatten_up_to(shallow_tree, input_tree, check_types, expand_composites)
    return list(zip(yield_flat_paths(shallow_tree, expand_composites), subtrees, strict=True))


def flatten_with_joined_string_paths(
    structure: object, separator: str = "/", expand_composites: bool = False
) -> list[tuple[str, Any]]:
    """Return each leaf with its path as a string."""
    pairs = flatten_with_tuple_paths(structure, expand_composites)
    return [(separator.join(map(str, path)), leaf) for path, leaf in pairs]


def yield_flat_paths(nest: object, expand_composites: bool = False) -> Iterator[Path]:
    """Yield the path of each leaf."""
    pairs = _dialect.indexing_walker(_rules(expand_composites)).flatten_with_path(nest, None)
    return (path for path, _ in pairs)


def map_structure(func: Callable[..., Any], *structure: object, **kwargs: Any) -> Any:
    """Apply `func` to the leaves. The keywords are `check_types` and `expand_composites`."""
    rules = _rules(kwargs.pop("expand_composites", False))
    return _dialect.map_leaves(func, structure, kwargs, rules)


def map_structure_with_tuple_paths_up_to(
    shallow_tree: object, func: Callable[..., Any], *inputs: object, **kwargs: Any
) -> Any:
    """Apply `func(path, *subtrees, **kwargs)` at the leaves of `shallow_tree`."""
    check_callable(func)
    matching = _dialect.Shallow(kwargs.pop("check_types", True))
    rules = _rules(kwargs.pop("expand_composites", False))
    call = functools.partial(func, **kwargs)
    return _dialect.map_up_to(shallow_tree, call, inputs, matching, rules, with_path=True)


def map_structure_up_to(
    shallow_tree: object, func: Callable[..., Any], *inputs: object, **kwargs: Any
) -> Any:
    """Apply `func(*subtrees)` at the leaves of `shallow_tree`."""
    return map_structure_with_tuple_paths_up_to(
        shallow_tree, lambda _, *subtrees: func(*subtrees), *inputs, **kwargs
    )


def map_structure_with_tuple_paths(
    func: Callable[..., Any], *structure: object, **kwargs: Any
) -> Any:
    """Apply `func(path, *subtrees, **kwargs)` at the leaves of the first structure."""
    return map_structure_with_tuple_paths_up_to(structure[0], func, *structure, **kwargs)


def map_structure_with_paths(func: Callable[..., Any], *structure: object, **kwargs: Any) -> Any:
    """Like `map_structure_with_tuple_paths`, with each path joined by slashes."""

    def call(path: Path, /, *subtrees: object, **options: Any) -> Any:
        return func("/".join(map(str, path)), *subtrees, **options)

    return map_structure_with_tuple_paths(call, *structure, **kwargs)


def list_to_tuple(structure: object) -> Any:
    """Return a copy of `structure` with a tuple for each list."""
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
    """Return a dict from each leaf of each key to the leaf at the same place in its value."""
    if not isinstance(dictionary, abc.Mapping):
        raise TypeError(f"flatten_dict_items takes a dict, not {an_instance(type(dictionary))}.")
    flat: dict[Any, Any] = {}
    for key, value in dictionary.items():
        names, leaves = flatten(key), flatten(value) if is_nested(key) else [value]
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
    """Return `structure` down to where `traverse_fn` stops it, with bools as its leaves.

    `traverse_fn` returns whether to enter a subtree, or for a container a bool for each child.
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
    """TensorFlow's functions of one level open composites unasked."""
    node = _dialect.indexing_walker(_RULES).table.split(value)
    kind = _tensorflow.protocol_kind(type(value))
    return kind.split(value) if node is None and kind is not None else node


# TensorFlow Probability calls these private names of TensorFlow's.
_is_namedtuple = is_namedtuple
_sequence_like = sequence_like


def _yield_sorted_items(iterable: Any) -> Iterator[tuple[Any, Any]]:
    node = _one_level(iterable)
    return enumerate(iterable) if node is None else zip(node.keys, node.children, strict=True)


def _yield_value(iterable: Any) -> Iterator[Any]:
    return (child for _, child in _yield_sorted_items(iterable))


hide_from_autograph(globals().values())
