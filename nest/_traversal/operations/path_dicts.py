"""Flat dicts that name each leaf by its joined path."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from nest._base.errors import Difference, Path, StructureError, error_at, error_listing
from nest._base.exporting import exported
from nest._base.wording import format_key, format_keys, format_path, format_value
from nest._traversal.engines.plan import pack_some
from nest._traversal.engines.shared import MAX_DEPTH, IsLeaf, too_deep
from nest._traversal.engines.tracing import all_are
from nest._traversal.operations.core import ClassInfo, check_only, raise_for_layout
from nest._traversal.operations.layout import Layout, plan_of, stands_for_nest
from nest._traversal.rules.matching import SAME_TYPES
from nest._traversal.rules.registry import Registry, passing_over, walker_of

_Flat: TypeAlias = Mapping[str, object] | Mapping[Path, object]


@exported
def to_path_dict(
    structure: object,
    separator: str = "/",
    *,
    only: ClassInfo = None,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> dict[str, Any]:
    """Return a flat dict of the leaves, each named by its path, like a PyTorch state dict.

    >>> nest.to_path_dict({"a": {"b": [1, 2]}})
    {'a/b/0': 1, 'a/b/1': 2}

    Args:
        structure: The nest to flatten.
        separator: The text that joins the entries of a path into a name.
        only: A class, union or tuple of classes. Its instances are leaves, and all other leaves
            are left out.
        is_leaf: A predicate; subtrees for which it is true are treated as leaves.
        registry: Which classes are containers; by default, the global rules.

    Returns:
        A dict from names to leaves, in flatten order.

    Raises:
        StructureError: If two paths give the same name.
        TypeError: If `separator` is not a string, or `only` is not what `isinstance` takes.
    """
    _check_separator(separator)
    if only is not None:
        check_only(only)
    pairs = walker_of(registry).flatten_with_path(structure, is_leaf, only)
    formats = _name_formats(separator)
    flat = {formats[len(path)] % path: leaf for path, leaf in pairs}
    if len(flat) < len(pairs):
        raise _collisions([path for path, _ in pairs], separator)
    return flat


@exported
def from_path_dict(
    template: object,
    flat: _Flat,
    separator: str = "/",
    *,
    only: ClassInfo = None,
    allow_missing: bool = False,
    allow_extra: bool = False,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> Any:
    """Return a copy of `template` whose leaves are looked up by name in `flat`.

    >>> nest.from_path_dict({"a": [0, 0]}, {"a/1": "y", "a/0": "x"})
    {'a': ['x', 'y']}
    >>> nest.from_path_dict({"a": [0, 0]}, {("a", 1): "y"}, allow_missing=True)
    {'a': [0, 'y']}

    Args:
        template: The nest whose containers the result has. It may be a `Layout`, except with
            `only` or `allow_missing`.
        flat: A mapping to the new leaves. Its keys are either all names or all paths.
        separator: The text that joins the entries of a path into a name.
        only: A class, union or tuple of classes. Only the template's instances of it are looked
            up, and its other leaves are kept.
        allow_missing: Whether to keep the template's leaf where `flat` has none.
        allow_extra: Whether to ignore keys of `flat` that name no leaf.
        is_leaf: A predicate; subtrees for which it is true are treated as leaves.
        registry: Which classes are containers; by default, the global rules.

    Returns:
        A nest like `template`, with the leaves of `flat`.

    Raises:
        StructureError: If keys are missing or extra, with an item in `problems` for each, or if
            two paths give the same name. Also, whatever the options, if `flat` has keys and none
            of them names a leaf.
        TypeError: If `flat` is not a mapping with such keys, or another argument has a wrong type.
    """
    given, has_paths = _keys_of(flat)
    _check_separator(separator)
    numbers: Sequence[int] | None = None  # of the leaves to replace, unless that is all of them
    if type(template) is Layout and stands_for_nest(template, is_leaf):
        if only is not None or allow_missing:
            raise_for_layout("allow_missing" if allow_missing else "only")
        plan = plan_of(template)
    elif only is not None:
        check_only(only)
        leaves, plan, numbers = passing_over(registry).select(template, is_leaf, only)
    else:
        walker = passing_over(registry) if allow_missing else walker_of(registry)
        leaves, plan = walker.plan((template,), is_leaf, SAME_TYPES, True)
        numbers = range(len(leaves)) if allow_missing else None
    paths: Sequence[Path] = plan.paths()
    if numbers is not None:
        paths = [paths[number] for number in numbers]
    formats = _name_formats(separator)
    keys = paths if has_paths else [formats[len(path)] % path for path in paths]
    found = set(given)
    if len(found) != len(keys) or found.difference(keys):
        if len(set(keys)) < len(keys):
            raise _collisions(paths, separator)
        _check_keys(dict(zip(keys, paths, strict=True)), given, allow_missing, allow_extra)
    if numbers is None:
        return plan.pack([flat[key] for key in keys])  # type: ignore[index]
    new = {n: flat[key] for n, key in zip(numbers, keys, strict=True) if key in found}  # type: ignore[index]
    return pack_some(plan, leaves, new)


@exported
def expand_path_dict(flat: _Flat, separator: str = "/") -> dict[Any, Any]:
    """Turn a flat dict into nested dicts by splitting its keys, without a template.

    >>> nest.expand_path_dict({"layers/0/w": 1, "step": 7})
    {'layers': {'0': {'w': 1}}, 'step': 7}
    >>> nest.expand_path_dict({("layers", 0, "w"): 1})
    {'layers': {0: {'w': 1}}}

    Args:
        flat: A mapping to the leaves. Its keys are either all names, whose parts become string
            keys, or all paths, whose entries keep their types.
        separator: The text at which names are split.

    Returns:
        Plain nested dicts.

    Raises:
        StructureError: If one key is a prefix of another, as "a" is of "a/b".
        TypeError: If `flat` is not a mapping with such keys, or `separator` is not a string.
        ValueError: If `separator` or a path is empty.
    """
    names, has_paths = _keys_of(flat)
    _check_separator(separator)
    if not separator and not has_paths:
        raise ValueError("separator is empty, so it cannot split a name.")
    if has_paths and () in names:
        raise ValueError("flat has the empty path, which stands for a leaf and not for a dict.")
    # A longer separator, such as "__", may overlap itself, so it must be split from the left.
    splits_names = not has_paths and len(separator) == 1
    root: dict[Any, Any] = {}
    branches: dict[Any, dict[Any, Any]] = {}  # all the other dicts, by name or by path
    for name in names:
        if len(name) >= MAX_DEPTH and len(path := _path(name, separator)) > MAX_DEPTH:
            raise too_deep(path[:MAX_DEPTH])
        value = flat[name]
        place: Any = name if splits_names or has_paths else _path(name, separator)
        # Wrap the value in new dicts, from the inside out, until it reaches one that exists.
        while True:
            if splits_names:
                head, has_head, key = place.rpartition(separator)
            else:
                head, has_head, key = place[:-1], len(place) > 1, place[-1]
            if not has_head or head in branches:
                break
            place, value = head, {key: value}
            branches[place] = value
        branch = branches[head] if has_head else root
        if key in branch:
            path = _path(place, separator)
            prefix = format_key(path if has_paths else separator.join(path))
            detail = f"{prefix} is a name, and also the start of another"
            raise error_at(path, "Names collide", detail)
        branch[key] = value
    return root


def _path(name: str | Path, separator: str) -> Path:
    return tuple(name.split(separator) if isinstance(name, str) else name)


def _keys_of(flat: Any) -> tuple[list[Any], bool]:
    """Return the keys, and whether they are paths."""
    if not hasattr(flat, "keys"):
        raise TypeError(f"flat must map names to leaves, but is {format_value(flat)}.")
    keys = list(flat.keys())  # Not every mapping iterates over its keys.
    cls = tuple if keys and isinstance(keys[0], tuple) else str
    for key in () if all_are(keys, cls) else keys:
        if not isinstance(key, cls):
            found = f"one is {format_key(key)}"
            raise TypeError(f"The keys of flat must be all strings or all paths, but {found}.")
    return keys, cls is tuple


def _check_separator(separator: object) -> None:
    if not isinstance(separator, str):
        raise TypeError(f"separator must be a str, not {format_value(separator)}.")


class _NameFormats(dict[int, str]):
    """Gives the %-format that joins a path of each length, which is faster than `str.join`."""

    def __init__(self, separator: str) -> None:
        self._separator = separator.replace("%", "%%")

    def __missing__(self, length: int) -> str:
        return self.setdefault(length, self._separator.join(["%s"] * length))


_name_formats = functools.lru_cache(_NameFormats)


def _collisions(paths: Sequence[Path], separator: str) -> StructureError:
    first_with: dict[str, Path] = {}
    problems = []
    for path in paths:
        name = separator.join(map(str, path))
        if name in first_with:
            taken = f"already stands for {format_path(first_with[name])}"
            problems.append(Difference(path, f"the name {format_key(name)} {taken}"))
        else:
            first_with[name] = path
    return error_listing("Names collide", problems)


def _check_keys(
    paths: dict[Any, Path], given: list[Any], allow_missing: bool, allow_extra: bool
) -> None:
    found = set(given)
    missing = [name for name in paths if name not in found]
    extra = [name for name in given if name not in paths]
    is_unrelated = 0 < len(extra) == len(given)  # as with another prefix or separator
    if not is_unrelated:
        missing, extra = [] if allow_missing else missing, [] if allow_extra else extra
    if not missing and not extra:
        return
    parts = [f"lacks {format_keys('name', missing)}"] if missing else []
    parts += [f"has extra {format_keys('name', extra)}"] if extra else []
    summary = "No name matches" if is_unrelated else "The names differ"
    error = error_at((), summary, f"the path dict {' and '.join(parts)}")
    error.problems = (
        *(Difference(paths[name], f"the path dict lacks {format_key(name)}") for name in missing),
        *(Difference((), f"the path dict has extra {format_key(name)}") for name in extra),
    )
    error.path = error.problems[0].path
    raise error
