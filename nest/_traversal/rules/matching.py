"""When two containers match, and the words for why they do not."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from nest._base.errors import unplaced_error
from nest._base.wording import an_instance, clip, counted, format_keys, format_value, type_name
from nest._traversal.kinds.kind import Node
from nest._traversal.rules.equality import INCOMPARABLE, same_context, same_keys, same_value

_ORDINALS = ("the first", "the second", "the third")


def ordinal(index: int) -> str:
    return _ORDINALS[index] if index < len(_ORDINALS) else f"structure {index + 1}"


class Matching:
    """The rules for walking several structures side by side.

    With `up_to`, a leaf of the first structure stands for a whole subtree of the others. With
    `broadcasts`, a leaf of the others stands at every place below it in the first. `name` is
    what messages call each structure, or a function of its index.

    Containers with the same keys and static parts match if they are of one class or are both
    mappings, and an engine need not ask about those. A subclass may loosen the rules for the
    rest. It is not given the first container's children.
    """

    def __init__(
        self,
        check_types: bool,
        *,
        up_to: bool = False,
        broadcasts: bool = False,
        name: Callable[[int], str] | Sequence[str] = ordinal,
        summary: str = "Structures differ",
    ) -> None:
        self.check_types = check_types
        self.up_to = up_to
        self.broadcasts = broadcasts
        self.summary = summary
        self._names = name

    def name(self, index: int) -> str:
        return self._names(index) if callable(self._names) else self._names[index]

    def align(self, first: Node | None, other: Node | None, a: Any, b: Any, index: int) -> Any:
        """Return the children of `other`, the node of `b` in structure `index`, in `first`'s order.

        `first` is the node of `a`, in the first structure. None stands for a leaf.
        """
        if first is not None and other is None and self.broadcasts:
            return [b] * len(first.keys)
        if first is None or other is None:
            raise unplaced_error(self.summary, self.leaf_fault(first, other, a, b, index))
        is_alike = first.type is other.type and same_keys(first.keys, other.keys)
        if is_alike and not first.kind.has_static:
            return other.children
        is_like_sized = first.type is other.type and len(first.keys) == len(other.keys)
        if (
            first.kind.context_fixes_keys
            and is_like_sized
            and same_context(first.context, other.context)
        ):
            return other.children
        if faults := self.faults(first, other, index, of_keys=not is_alike):
            raise unplaced_error(self.summary, faults[0])
        positions: Any = None if is_alike else self.positions(first, other)
        return other.children if positions is None else _picked(other.children, positions)

    def faults(self, first: Node, other: Node, index: int, of_keys: bool = True) -> list[str]:
        """Return every reason why two containers do not match, the most important first."""
        faults = []
        if not self.types_match(first, other):
            faults.append(self.type_fault(first.type, other.type, index))
        if of_keys and not same_keys(first.keys, other.keys):
            faults += self._key_faults(first, other, index)
        return faults + self._static_faults(first, other, index)

    def types_match(self, first: Node, other: Node) -> bool:
        if not self.check_types or first.type is other.type:
            return True
        return first.family != "" and first.family == other.family

    def positions(self, first: Node, other: Node) -> Sequence[int | None] | None:
        """Return where `other` has each child of `first`; None if at the same position."""
        if same_keys(first.keys, other.keys) or not self.by_key(first, other):
            return None
        where = dict(zip(other.keys, range(len(other.keys)), strict=True))
        return list(map(where.get, first.keys))

    def by_key(self, first: Node, other: Node) -> bool:
        if "mapping" in (first.family, other.family):
            return True
        if isinstance(first.keys, range) or isinstance(other.keys, range):
            return False
        return self.check_types or first.type is other.type or set(first.keys) == set(other.keys)

    def unshared_keys(self, first: Node, other: Node) -> tuple[list[Any], list[Any]]:
        """Return the keys that only `first` has, and those that only `other` has."""
        unshared = set(first.keys).symmetric_difference(other.keys).__contains__
        return list(filter(unshared, first.keys)), list(filter(unshared, other.keys))

    def leaf_fault(self, first: Node | None, other: Node | None, a: Any, b: Any, index: int) -> str:
        found = f"{self.name(index)} has {_contents(other, b)}"
        return f"{self.name(0)} has {_contents(first, a)}, but {found}"

    def type_fault(self, a: type, b: type, index: int) -> str:
        first, other = an_instance(a), an_instance(b)
        if a.__name__ == b.__name__:
            other = f"another class named {type_name(b)}"
        return f"{self.name(0)} has {first}, but {self.name(index)} has {other}"

    def _key_faults(self, first: Node, other: Node, index: int) -> list[str]:
        keys, other_keys = first.keys, other.keys
        if not self.by_key(first, other):
            if len(keys) == len(other_keys):
                return []
            expected = f"{self.name(0)} has {counted(len(keys), 'item')}"
            return [f"{expected}, but {self.name(index)} has {len(other_keys):,}"]
        missing, extra = self.unshared_keys(first, other)
        noun = "field" if first.kind.entry == other.kind.entry == "field" else "key"
        parts = []
        if missing:
            parts.append(f"lacks {format_keys(noun, missing)}")
        if extra:
            parts.append(f"has extra {format_keys(noun, extra)}")
        if not parts and not len(set(keys)) == len(keys) == len(other_keys):
            parts.append("has keys that cannot be paired, since some are repeated")
        if not parts and self.check_types and noun == "field" and first.type is not other.type:
            parts.append("has its fields in another order")
        return [f"{self.name(index)} {' and '.join(parts)}"] if parts else []

    def _static_faults(self, first: Node, other: Node, index: int) -> list[str]:
        expected, found = first.kind.static(first.context), other.kind.static(other.context)
        if expected is None or found is None:
            return []
        if first.type is not other.type and first.family == other.family == "mapping":
            return []  # Each class has its own sort of context.
        pairs = [(label, a, found[label]) for label, a in expected.items() if label in found]
        faults = list(filter(None, [self._static_fault(*pair, index) for pair in pairs]))
        if first.type is other.type:
            unset = sorted(expected.keys() ^ found.keys())
            faults += [f"the {label} is set in only one of them" for label in unset]
        return faults

    def _static_fault(self, label: str, a: Any, b: Any, index: int) -> str | None:
        try:
            if same_value(a, b):
                return None
        except INCOMPARABLE as error:
            return f"the {label} cannot be compared with == ({clip(str(error), 150)})"
        own, found = format_value(a), format_value(b)
        verb = "differs:" if own == found else "is"
        return f"the {label} {verb} {own} in {self.name(0)}, but {found} in {self.name(index)}"


def _picked(children: Sequence[Any], positions: Sequence[int]) -> list[Any]:
    """Inlined, this would give `align` a cell, and CPython leaks arguments if it can't make one."""
    return [children[position] for position in positions]


def _contents(node: Node | None, value: object) -> str:
    if node is None:
        if value is None or value is ...:  # An ellipsis stands for a leaf that is not at hand.
            return "None" if value is None else "a leaf"
        return f"a leaf ({type_name(type(value))})"
    return f"{an_instance(node.type)} of {counted(len(node.keys), 'item')}"


def shallow_first(index: int) -> str:
    if index < 2:
        return "the full one" if index else "the shallow structure"
    return f"full structure {index}"


SAME_TYPES = Matching(True)
ANY_TYPES = Matching(False)
UP_TO_SAME_TYPES = Matching(True, up_to=True, name=shallow_first)
UP_TO_ANY_TYPES = Matching(False, up_to=True, name=shallow_first)
