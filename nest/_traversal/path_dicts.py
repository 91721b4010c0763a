"""Flat dicts that name each leaf by its joined path."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from nest._base.errors import Difference, Path, error_at, error_listing
from nest._base.wording import format_key, format_keys, format_path, format_value
from nest._traversal.engines.python_engine import IsLeaf
from nest._traversal.registry import Registry, walker_of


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
    pairs = walker_of(registry).flatten_with_path(structure, is_leaf)
    return dict(zip(_by_name(pairs, separator), [leaf for _, leaf in pairs], strict=True))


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
    if not hasattr(flat, "keys"):
        raise TypeError(f"flat must map names to leaves, but is {format_value(flat)}.")
    walker = walker_of(registry)
    paths = _by_name(walker.flatten_with_path(template, is_leaf), separator)
    given = dict.fromkeys(flat.keys())
    missing = [name for name in paths if name not in given]
    extra = [name for name in given if name not in paths]
    if missing or extra:
        parts = [f"lacks {format_keys('name', missing)}"] if missing else []
        parts += [f"has extra {format_keys('name', extra)}"] if extra else []
        error = error_at((), "The names differ", f"the path dict {' and '.join(parts)}")
        error.problems = (
            *(
                Difference(paths[name], f"the path dict lacks {format_key(name)}")
                for name in missing
            ),
            *(Difference((), f"the path dict has extra {format_key(name)}") for name in extra),
        )
        error.path = error.problems[0].path
        raise error
    return walker.pack(template, [flat[name] for name in paths], is_leaf)


def _by_name(pairs: list[tuple[Path, Any]], separator: str) -> dict[str, Path]:
    if not isinstance(separator, str):
        raise TypeError(f"separator must be a str, not {format_value(separator)}.")
    paths: dict[str, Path] = {}
    collisions = []
    for path, _ in pairs:
        name = separator.join(map(str, path))
        if name in paths:
            taken = f"the name {format_key(name)} already stands for {format_path(paths[name])}"
            collisions.append(Difference(path, taken))
        else:
            paths[name] = path
    if collisions:
        raise error_listing("Names collide", collisions)
    return paths
