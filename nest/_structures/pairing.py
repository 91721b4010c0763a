"""Walking a structure's optionals and sequences beside a value, or beside another structure."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

from nest._base.classes import class_names
from nest._base.errors import Path, unplaced_error
from nest._base.wording import format_keys
from nest._structures.fitting import fits_anything
from nest._structures.schema import Place, Schema
from nest._structures.stand_ins import holds_objects
from nest._structures.storage import AsStored
from nest._tensors.spec import Variety
from nest._traversal import DEFAULT
from nest._traversal.kinds import Node
from nest._traversal.operations import Pair

_NAMES = ("the structure", "the value")


def variety_at(subtree: Any) -> Variety | None:
    return subtree.spec.variety if type(subtree) is Place else None


def items_of(value: Any) -> Sequence[Any] | None:
    """Return the items of what would be stored as a list or a tuple, or of a vector of objects."""
    if (node := DEFAULT.walker.table.split(value)) is not None:
        return node.children if node.kind.unwrapped().entry == "index" else None
    is_array = "numpy.ndarray" in class_names(type(value))
    return value.tolist() if is_array and holds_objects(value) and value.ndim == 1 else None


def expand(path: Path, x: Any, y: Any) -> Iterable[Pair] | None:
    """Return the pairs that decide whether `y` fits the place `x`; None if there are no others."""
    if type(x) is not Place:
        return None
    if fits_anything(x.spec):
        return []
    if x.spec.inside is None:
        return None
    inside, found = x.spec.inside.places, variety_at(y)
    if x.spec.variety is Variety.OPTIONAL:
        if found is Variety.OPTIONAL:
            return [(path, x, y.spec.inside.places)]
        return [] if y is None or found is Variety.NONE else [(path, inside, y)]
    # Without their insides, two sequences are compared by their lengths, as vectors are.
    outline = x.spec._replace(inside=None)
    if found is Variety.SEQUENCE:
        lengths = path, Place(outline), Place(y.spec._replace(inside=None))
        return [lengths, (path, inside, y.spec.inside.places)]
    if (items := items_of(y)) is None:
        return None
    lengths = path, Place(outline), Place(outline._replace(sizes=(len(items),), names=None))
    pairs = (((*path, index), inside, item) for index, item in enumerate(items))
    return itertools.chain([lengths], pairs)


class SpareKeys(AsStored):
    """Lets a mapping lack a key at which the first has an optional.

    With `is_mutual` that holds the other way too, and with `allow_extra` the first may lack any.
    """

    def __init__(self, *, is_mutual: bool = False, allow_extra: bool = False) -> None:
        super().__init__(True, up_to=not is_mutual, name=_NAMES)
        self._is_mutual = is_mutual
        self._allow_extra = allow_extra

    def faults(self, first: Node, other: Node, index: int, of_keys: bool = True) -> list[str]:
        if of_keys and _are_mappings(first, other):
            of_keys = any(self.unshared_keys(first, other))
        return super().faults(first, other, index, of_keys)

    def leaf_fault(self, first: Node | None, other: Node | None, a: Any, b: Any, index: int) -> str:
        return super().leaf_fault(first, other, a, ... if type(b) is Place else b, index)

    def unshared_keys(self, first: Node, other: Node) -> tuple[list[Any], list[Any]]:
        missing, extra = super().unshared_keys(first, other)
        if not _are_mappings(first, other):
            return missing, extra
        if self._is_mutual:
            extra = _required(extra, other)
        return _required(missing, first), [] if self._allow_extra else extra


def _are_mappings(first: Node, other: Node) -> bool:
    return first.family == other.family == "mapping"


def _required(keys: list[Any], node: Node) -> list[Any]:
    if not keys:
        return keys
    children = dict(zip(node.keys, node.children, strict=False))  # An engine gives none.
    return [key for key in keys if variety_at(children.get(key)) is not Variety.OPTIONAL]


class NoneIfAbsent(AsStored):
    """Gives None for each key that a mapping in the second structure leaves out."""

    def __init__(self, check_types: bool, *, allow_extra: bool = False, **options: Any) -> None:
        super().__init__(check_types, up_to=True, **options)
        self._allow_extra = allow_extra

    def align(self, first: Node | None, other: Node | None, a: Any, b: Any, index: int) -> Any:
        if first is None or other is None or other.family != "mapping":
            return super().align(first, other, a, b, index)
        given = dict(zip(other.keys, other.children, strict=True))
        children = [given.pop(key, None) for key in first.keys]
        if given and not self._allow_extra:
            extra = format_keys("key", list(given))
            raise unplaced_error(self.summary, f"{self.name(index)} has extra {extra}")
        return children


_ANY_KEYS = NoneIfAbsent(True, name=_NAMES, allow_extra=True)


def leaves_of(schema: Schema, value: object) -> list[Any]:
    """Return what `value` has at each leaf; None where it lacks the key. Keys are not checked."""
    return DEFAULT.walker.follow(schema.plan, value, None, _ANY_KEYS, frozenset())
