"""Checking a whole value, with a path and a message for each problem."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from nest._base.errors import Path, error_listing
from nest._base.wording import format_key, format_path, format_value
from nest._structures import pairing, quick_checks
from nest._structures.fitting import describe_as, leaf_fault
from nest._structures.inference import schema_for
from nest._structures.schema import Place, Schema
from nest._tensors.spec import TensorSpec, Variety, phrase
from nest._traversal import DEFAULT
from nest._traversal.operations import Pair, find_differences


def check(
    schema: Schema, value: object, same_kind: bool = False, allow_extra: bool = False
) -> dict[str, int]:
    """Return the size of each name that `value` gives one, or raise with all that is wrong."""
    sizes: dict[str, int] = {}
    if quick_checks.fits(schema, value, sizes, bool(same_kind), bool(allow_extra)):
        return sizes
    checker, matching = _Checker(same_kind), quick_checks.MATCHINGS[bool(allow_extra)]
    table = DEFAULT.walker.table
    problems = find_differences(table, schema.places, value, None, matching, checker.fault, _expand)
    if problems:
        raise error_listing("The value does not fit", problems)
    return {name: binding.size for name, binding in checker.bindings.items()}


def _expand(path: Path, x: Any, y: Any) -> Iterable[Pair] | None:
    try:
        schema = schema_for(y)
    except TypeError:  # The check of the leaf will report the reason.
        schema = None
    return pairing.expand(path, x, y) if schema is None else [(path, x, schema.places)]


class _Binding(NamedTuple):
    size: int
    axis: int | None  # None for the length of a sequence
    path: Path

    def __str__(self) -> str:
        return f"{self.size} {'as the length' if self.axis is None else f'on axis {self.axis}'}"


class _Checker:
    """Finds each leaf's fault in turn, and remembers where each name got its size."""

    def __init__(self, same_kind: bool) -> None:
        self._same_kind = same_kind
        self.bindings: dict[str, _Binding] = {}

    def fault(self, path: Path, place: object, leaf: object) -> str | None:
        if not isinstance(place, Place):
            return f"the structure has {format_value(place)}, which the registry now makes a leaf"
        spec = place.spec
        if spec.inside is not None:
            return _not_a_sequence(spec, leaf)
        if (fault := leaf_fault(spec, leaf, self._same_kind)) or spec.names is None:
            return fault
        shape = describe_as(spec, leaf, self._same_kind).sizes or ()
        is_length = spec.variety is Variety.SEQUENCE
        clashes = [
            self._clash(name, _Binding(size, None if is_length else axis, path))
            for axis, (name, size) in enumerate(zip(spec.names, shape, strict=False))
            if name and size is not None
        ]
        return "; ".join(filter(None, clashes)) or None

    def _clash(self, name: str, here: _Binding) -> str | None:
        first = self.bindings.setdefault(name, here)
        if first.size == here.size:
            return None
        where = "" if first.path is here.path else f" of {format_path(first.path)}"
        return f"{format_key(name)} is {here}, but {first}{where}"


def _not_a_sequence(spec: TensorSpec, leaf: object) -> str:
    try:
        schema_for(leaf)
    except TypeError as error:
        return f"expected {phrase(spec)}, but {error}"
    found = phrase(leaf.spec) if isinstance(leaf, Place) else format_value(leaf)
    return f"expected {phrase(spec)}, found {found}"
