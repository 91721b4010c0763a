"""When two containers match, and the words for why they do not."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from nest._base.errors import unplaced_error
from nest._base.wording import an_instance, counted, format_keys, format_value, type_name
from nest._traversal.kinds.kind import Node

_ORDINALS = ("the first", "the second", "the third")


def ordinal(index: int) -> str:
    return _ORDINALS[index] if index < len(_ORDINALS) else f"structure {index + 1}"


class Matching:
    """The rules for walking several structures side by side.

    With `up_to`, a leaf of the first structure stands for a whole subtree of the others.
    `name(i)` is what messages call structure `i`. The engines ask only about containers that
    differ in class, keys or static parts, so a subclass may loosen the rules for those.
    """

    def __init__(
        self,
        check_types: bool,
        *,
        up_to: bool = False,
        name: Callable[[int], str] = ordinal,
        summary: str = "Structures differ",
    ) -> None:
        self.check_types = check_types
        self.up_to = up_to
        self.name = name
        self.summary = summary

    def align(self, first: Node | None, other: Node | None, row: Sequence[Any], index: int) -> Any:
        """Return the children of `other`, the node of `row[index]`, in `first`'s order."""
        if first is None or other is None:
            faults = [self.leaf_fault(first, other, row[0], row[index], index)]
        else:
            faults = self.faults(first, other, index)
            if not faults:
                positions: Any = self.positions(first, other)
                return other[3] if positions is None else [other[3][at] for at in positions]
        raise unplaced_error(self.summary, faults[0])

    def faults(self, first: Node, other: Node, index: int, of_keys: bool = True) -> list[str]:
        """Return every reason why two containers do not match, the weightiest first."""
        faults = []
        if not self.types_match(first, other):
            faults.append(self._type_fault(first[1], other[1], index))
        if of_keys and first[2] != other[2]:
            faults += self._key_faults(first, other, index)
        return faults + self._static_faults(first, other, index)

    def types_match(self, first: Node, other: Node) -> bool:
        if not self.check_types or first[1] is other[1]:
            return True
        return first[0].family != "" and first[0].family == other[0].family

    def positions(self, first: Node, other: Node) -> Sequence[int | None] | None:
        """Return where `other` has each child of `first`; None if at the same position."""
        if first[2] == other[2] or not self.by_key(first, other):
            return None
        where = {key: position for position, key in enumerate(other[2])}
        return [where.get(key) for key in first[2]]

    def by_key(self, first: Node, other: Node) -> bool:
        if "mapping" in (first[0].family, other[0].family):
            return True
        if isinstance(first[2], range) or isinstance(other[2], range):
            return False
        return self.check_types or first[1] is other[1] or set(first[2]) == set(other[2])

    def leaf_fault(self, first: Node | None, other: Node | None, a: Any, b: Any, index: int) -> str:
        found = f"{self.name(index)} has {_contents(other, b)}"
        return f"{self.name(0)} has {_contents(first, a)}, but {found}"

    def _type_fault(self, a: type, b: type, index: int) -> str:
        first, other = an_instance(a), an_instance(b)
        if a.__name__ == b.__name__:
            other = f"another class named {type_name(b)}"
        return f"{self.name(0)} has {first}, but {self.name(index)} has {other}"

    def _key_faults(self, first: Node, other: Node, index: int) -> list[str]:
        keys, other_keys = first[2], other[2]
        if not self.by_key(first, other):
            if len(keys) == len(other_keys):
                return []
            expected = f"{self.name(0)} has {counted(len(keys), 'item')}"
            return [f"{expected}, but {self.name(index)} has {len(other_keys):,}"]
        missing, extra = unshared_keys(first, other)
        noun = "field" if first[0].entry == other[0].entry == "field" else "key"
        parts = []
        if missing:
            parts.append(f"lacks {format_keys(noun, missing)}")
        if extra:
            parts.append(f"has extra {format_keys(noun, extra)}")
        if not parts and not len(set(keys)) == len(keys) == len(other_keys):
            parts.append("has keys that cannot be paired, since some are repeated")
        if not parts and self.check_types and noun == "field" and first[1] is not other[1]:
            parts.append("has its fields in another order")
        return [f"{self.name(index)} {' and '.join(parts)}"] if parts else []

    def _static_faults(self, first: Node, other: Node, index: int) -> list[str]:
        expected, found = first[0].static(first[4]), other[0].static(other[4])
        if expected is None or found is None:
            return []
        faults = []
        for label, a in expected.items():
            if label in found and a is not found[label] and not a == found[label]:  # noqa: SIM201
                values = format_value(a), format_value(found[label])
                verb = "differs:" if values[0] == values[1] else "is"
                places = f"{values[0]} in {self.name(0)}, but {values[1]} in {self.name(index)}"
                faults.append(f"the {label} {verb} {places}")
        if first[1] is other[1]:
            unset = sorted(expected.keys() ^ found.keys())
            faults += [f"the {label} is set in only one of them" for label in unset]
        return faults


def unshared_keys(first: Node, other: Node) -> tuple[list[Any], list[Any]]:
    """Return the keys that only `first` has, and those that only `other` has."""
    keys, other_keys = set(first[2]), set(other[2])
    return [k for k in first[2] if k not in other_keys], [k for k in other[2] if k not in keys]


def _contents(node: Node | None, value: object) -> str:
    if node is None:
        if value is None or value is ...:  # An ellipsis stands for a leaf that is not at hand.
            return "None" if value is None else "a leaf"
        return f"a leaf ({type_name(type(value))})"
    return f"{an_instance(node[1])} of {counted(len(node[3]), 'item')}"


def shallow_first(index: int) -> str:
    return (
        "the shallow structure"
        if index == 0
        else "the full one"
        if index == 1
        else f"full structure {index}"
    )


SAME_TYPES = Matching(True)
ANY_TYPES = Matching(False)
UP_TO_SAME_TYPES = Matching(True, up_to=True, name=shallow_first)
UP_TO_ANY_TYPES = Matching(False, up_to=True, name=shallow_first)
