"""Flat dicts that name each leaf by its joined path."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from nest._base.errors import Difference, Path, StructureError, error_at, error_listing
from nest._base.exporting import exported
from nest._base.wording import format_key, format_keys, format_path, format_value
from nest._traversal.engines.shared import MAX_DEPTH, IsLeaf, too_deep
from nest._traversal.operations.layout import Layout, plan_of, stands_for_nest
from nest._traversal.rules.matching import SAME_TYPES
from nest._traversal.rules.registry import Registry, walker_of


@exported
def to_path_dict(
    structure: object,
    separator: str = "/",
    *,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> dict[str, Any]:
    """Return the leaves by name, a name being the path joined by `separator`.

    >>> nest.to_path_dict({"a": {"b": [1, 2]}})
    {'a/b/0': 1, 'a/b/1': 2}

    Two paths with one name are an error.
    """
    _check_separator(separator)
    pairs = walker_of(registry).flatten_with_path(structure, is_leaf)
    flat = {_name(path, separator): leaf for path, leaf in pairs}
    if len(flat) < len(pairs):
        raise _collisions([path for path, _ in pairs], separator)
    return flat


@exported
def from_path_dict(
    template: object,
    flat: Mapping[str, object],
    separator: str = "/",
    *,
    is_leaf: IsLeaf = None,
    registry: Registry | None = None,
) -> Any:
    """Return a copy of `template` whose leaves are looked up by name in `flat`.

    >>> nest.from_path_dict({"a": [0, 0]}, {"a/1": "y", "a/0": "x"})
    {'a': ['x', 'y']}

    Missing and extra names are an error, whose `problems` has one entry for each.
    """
    _check_flat(flat)
    _check_separator(separator)
    if type(template) is Layout and stands_for_nest(template, is_leaf):
        plan = plan_of(template)
    else:
        _, plan = walker_of(registry).plan((template,), is_leaf, SAME_TYPES, True)
    paths = {_name(path, separator): path for path in plan.paths()}
    if len(paths) < plan.num_leaves:
        raise _collisions(plan.paths(), separator)
    given = dict.fromkeys(flat.keys())
    if given.keys() != paths.keys():
        raise _unlike_names(paths, given)
    return plan.pack([flat[name] for name in paths])


@exported
def expand_path_dict(flat: Mapping[str, object], separator: str = "/") -> dict[str, Any]:
    """Return the nested dicts that the names in `flat` spell out. It needs no template.

    >>> nest.expand_path_dict({"layers/0/w": 1, "step": 7})
    {'layers': {'0': {'w': 1}}, 'step': 7}

    Every key is a string. A name that is also the start of another is an error.
    """
    _check_flat(flat)
    _check_separator(separator)
    if not separator:
        raise ValueError("separator is empty, so it cannot split a name.")
    # A longer separator, such as "__", may overlap itself, and then counts from the left.
    cut = str.rpartition if len(separator) == 1 else _cut_last_key
    root: dict[str, Any] = {}
    branches: dict[str, dict[str, Any]] = {}  # all the other dicts, by name
    for name in flat.keys():  # noqa: SIM118 (not every mapping iterates over its keys)
        if not isinstance(name, str):
            raise TypeError(f"The names in flat must be strings, but one is {format_key(name)}.")
        if len(name) >= MAX_DEPTH and name.count(separator) >= MAX_DEPTH:
            raise too_deep(tuple(name.split(separator)[:MAX_DEPTH]))
        value = flat[name]
        # Wrap the value in new dicts, from the inside out, until it reaches one that exists.
        while True:
            head, has_head, key = cut(name, separator)
            if not has_head or head in branches:
                break
            name, value = head, {key: value}
            branches[name] = value
        branch = branches[head] if has_head else root
        if key in branch:
            detail = f"{format_key(name)} is a name, and also the start of another"
            raise error_at(tuple(name.split(separator)), "Names collide", detail)
        branch[key] = value
    return root


def _cut_last_key(name: str, separator: str) -> tuple[str, str, str]:
    *head, key = name.split(separator)
    return separator.join(head), separator if head else "", key


def _check_flat(flat: object) -> None:
    if not hasattr(flat, "keys"):
        raise TypeError(f"flat must map names to leaves, but is {format_value(flat)}.")


def _check_separator(separator: object) -> None:
    if not isinstance(separator, str):
        raise TypeError(f"separator must be a str, not {format_value(separator)}.")


def _name(path: Path, separator: str) -> str:
    return separator.join([key if type(key) is str else str(key) for key in path])


def _collisions(paths: Sequence[Path], separator: str) -> StructureError:
    first_with: dict[str, Path] = {}
    problems = []
    for path in paths:
        name = _name(path, separator)
        if name in first_with:
            taken = f"already stands for {format_path(first_with[name])}"
            problems.append(Difference(path, f"the name {format_key(name)} {taken}"))
        else:
            first_with[name] = path
    return error_listing("Names collide", problems)


def _unlike_names(paths: dict[str, Path], given: Collection[str]) -> StructureError:
    missing = [name for name in paths if name not in given]
    extra = [name for name in given if name not in paths]
    parts = [f"lacks {format_keys('name', missing)}"] if missing else []
    parts += [f"has extra {format_keys('name', extra)}"] if extra else []
    error = error_at((), "The names differ", f"the path dict {' and '.join(parts)}")
    error.problems = (
        *(Difference(paths[name], f"the path dict lacks {format_key(name)}") for name in missing),
        *(Difference((), f"the path dict has extra {format_key(name)}") for name in extra),
    )
    error.path = error.problems[0].path
    return error
