"""Flat dicts that name each leaf by its joined path."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeAlias

from nest._base.errors import Difference, Path, StructureError, error_at, error_listing
from nest._base.exporting import exported
from nest._base.wording import format_key, format_keys, format_path, format_value
from nest._traversal.engines.shared import MAX_DEPTH, IsLeaf, too_deep
from nest._traversal.engines.tracing import all_are
from nest._traversal.operations.core import ClassInfo, check_only, refuse_layout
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
    """Return the leaves by name, a name being the path joined by `separator`.

    >>> nest.to_path_dict({"a": {"b": [1, 2]}})
    {'a/b/0': 1, 'a/b/1': 2}

    Two paths with one name are an error. `only` is as for `flatten`.
    """
    _check_separator(separator)
    if only is not None:
        check_only(only)
    pairs = walker_of(registry).flatten_with_path(structure, is_leaf, only)
    flat = {_name(path, separator): leaf for path, leaf in pairs}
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
        template: A nest, or a `Layout` if none of its leaves has to be kept.
        flat: The new leaves. Its keys are all names, or all paths.
        separator: What joins a path into a name.
        only: What `isinstance` takes. Its instances are looked up, and the other leaves stay.
        allow_missing: Whether a leaf that `flat` lacks stays as it is.
        allow_extra: Whether to ignore keys that name no leaf.
        is_leaf: Says which subtrees to keep whole.
        registry: Which classes are containers; by default, the global rules.

    Raises:
        StructureError: For missing and extra keys, with one of its `problems` for each. Whatever
            the options, also if `flat` has keys and none of them names a leaf.
    """
    given, has_paths = _keys_of(flat)
    _check_separator(separator)
    leaves: list[Any]
    numbers: Sequence[int] | None = None
    if type(template) is Layout and stands_for_nest(template, is_leaf):
        if only is not None or allow_missing:
            refuse_layout("allow_missing" if allow_missing else "only")
        leaves, plan = [None] * template.num_leaves, plan_of(template)
    elif only is not None:
        check_only(only)
        leaves, plan, numbers = passing_over(registry).select(template, is_leaf, only)
    else:
        walker = passing_over(registry) if allow_missing else walker_of(registry)
        leaves, plan = walker.plan((template,), is_leaf, SAME_TYPES, True)
    paths: Sequence[Path] = plan.paths()
    if numbers is not None:
        paths = [paths[number] for number in numbers]
    keys = paths if has_paths else [_name(path, separator) for path in paths]
    if len(distinct := set(keys)) < len(keys):
        raise _collisions(paths, separator)
    if given.keys() != distinct:
        _check_keys(dict(zip(keys, paths, strict=True)), given, allow_missing, allow_extra)
    elif numbers is None:
        return plan.pack([flat[key] for key in keys])  # type: ignore[index]
    for number, key in zip(numbers or range(len(keys)), keys, strict=True):
        if key in given:
            leaves[number] = flat[key]  # type: ignore[index]
    return plan.pack(leaves)


@exported
def expand_path_dict(flat: _Flat, separator: str = "/") -> dict[Any, Any]:
    """Return the nested dicts that the keys of `flat` spell out. It needs no template.

    >>> nest.expand_path_dict({"layers/0/w": 1, "step": 7})
    {'layers': {'0': {'w': 1}}, 'step': 7}
    >>> nest.expand_path_dict({("layers", 0, "w"): 1})
    {'layers': {0: {'w': 1}}}

    The keys are all names, which give strings, or all paths, whose entries keep their types. One
    that is also the start of another is an error.
    """
    names, has_paths = _keys_of(flat)
    _check_separator(separator)
    if not separator and not has_paths:
        raise ValueError("separator is empty, so it cannot split a name.")
    if () in names:
        raise ValueError("flat has the empty path, which stands for a leaf and not for a dict.")
    # A longer separator, such as "__", may overlap itself, and then counts from the left.
    cut: Any = _cut_path if has_paths else str.rpartition if len(separator) == 1 else _cut_last_key
    root: dict[Any, Any] = {}
    branches: dict[Any, dict[Any, Any]] = {}  # all the other dicts, by name
    for name in names:
        if len(name) >= MAX_DEPTH and len(path := _path(name, separator)) > MAX_DEPTH:
            raise too_deep(path[:MAX_DEPTH])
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
            raise error_at(_path(name, separator), "Names collide", detail)
        branch[key] = value
    return root


def _path(name: str | Path, separator: str) -> Path:
    return tuple(name.split(separator) if isinstance(name, str) else name)


def _cut_path(path: Path, separator: str) -> tuple[Path, bool, Any]:
    return path[:-1], len(path) > 1, path[-1]


def _cut_last_key(name: str, separator: str) -> tuple[str, str, str]:
    *head, key = name.split(separator)
    return separator.join(head), separator if head else "", key


def _keys_of(flat: Any) -> tuple[dict[Any, None], bool]:
    """Return the keys, and whether they are paths."""
    if not hasattr(flat, "keys"):
        raise TypeError(f"flat must map names to leaves, but is {format_value(flat)}.")
    keys = list(flat.keys())  # Not every mapping iterates over its keys.
    cls = tuple if keys and isinstance(keys[0], tuple) else str
    for key in () if all_are(keys, cls) else keys:
        if not isinstance(key, cls):
            found = f"one is {format_key(key)}"
            raise TypeError(f"The keys of flat must be all strings or all paths, but {found}.")
    return dict.fromkeys(keys), cls is tuple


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


def _check_keys(
    paths: dict[Any, Path], given: Collection[Any], allow_missing: bool, allow_extra: bool
) -> None:
    missing = [name for name in paths if name not in given]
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
