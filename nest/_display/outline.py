"""The rows in which a nest is shown, with runs of alike siblings folded."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from nest._base.wording import clip, format_key, format_value, type_name
from nest._shapes.shape import TensorShape
from nest._structures.component import Component
from nest._structures.nested import NestedStructure
from nest._tensors.adapters import adapter_of, recognise
from nest._tensors.describing import describe_value, is_one_tensor
from nest._tensors.python_values import is_tensor_list
from nest._tensors.spec import TensorSpec, Variety
from nest._traversal.kinds.mappings import AnyMapping
from nest._traversal.kinds.proxies import unwrapped
from nest._traversal.matching import SAME_TYPES
from nest._traversal.plan import Step, fold
from nest._traversal.registry import walker_of

_NUMBER = re.compile(r"(\d{1,18})", re.ASCII)
_MAX_DOTS = 16


class Totals(NamedTuple):
    leaves: int
    elements: int
    size: int  # in bytes
    is_complete: bool  # whether every tensor's size is known


class Entry(NamedTuple):
    """One subtree. Alike subtrees have the same `likeness`."""

    kind: str  # a container's class, or a leaf's dtype
    shape: str  # or a plain value
    device: str
    totals: Totals
    children: Sequence[tuple[str, Entry]] | None
    likeness: int


class Outliner:
    def __init__(self) -> None:
        self._likenesses: dict[Any, int] = {}

    def outline(self, structure: object) -> Entry:
        leaves, plan = walker_of(None).plan((structure,), is_one_tensor, SAME_TYPES, False)
        steps = plan.steps()
        return fold(steps, [self._leaf(leaf) for leaf in leaves], self._container)

    def _likeness(self, *traits: Any) -> int:
        return self._likenesses.setdefault(traits, len(self._likenesses))

    def _leaf(self, leaf: Any) -> Entry:
        if isinstance(leaf, NestedStructure):
            return self.outline(leaf._template)
        description = _description(leaf)
        if description is None or description.variety == Variety.NONE:
            kind = "None" if description else type_name(type(leaf))
            is_plain = type(leaf) in (bool, int, float, complex, str, bytes)
            value = clip(format_value(leaf), 40) if is_plain else ""
            return Entry(kind, value, "", Totals(1, 0, 0, True), None, self._likeness(kind))
        prefix = description.variety.value.removesuffix("tensor").strip()
        kind, shape = f"{prefix} {description.dtype}".strip(), TensorShape(description.sizes)
        device = (adapter_of(leaf).device(leaf) if recognise(type(leaf)) else "") or ""
        device = "list" if is_tensor_list(leaf) else device
        count = shape.num_elements() if description.variety == Variety.DENSE else None
        size = (count or 0) * (description.dtype.size or 0)
        totals = Totals(1, count or 0, size, None not in (count, description.dtype.size))
        return Entry(kind, str(shape), device, totals, None, self._likeness(description, device))

    def _container(self, step: Step, entries: list[Entry]) -> Entry:
        kind, keys = unwrapped(step[0]), step[2]
        named = list(zip(keys, entries, strict=True))
        if isinstance(kind, AnyMapping):
            by_key = dict(named)
            named = [(key, by_key[key]) for key in kind.key_order(step[3])]
        return self._group(type_name(step[1]), named, 0)

    def _group(self, kind: str, named: list[tuple[Any, Entry]], dots: int) -> Entry:
        """Make a container's entry. Dotted names, as in a state dict, are shown as a tree."""
        groups: dict[Any, list[tuple[Any, Entry]]] = {}
        for position, (key, entry) in enumerate(named):
            head, _, rest = key.partition(".") if isinstance(key, str) else ("", "", "")
            is_dotted = head and rest and dots < _MAX_DOTS
            groups.setdefault(head if is_dotted else position, []).append((key, entry))
        children = []
        for head, members in groups.items():
            if len(members) == 1:
                children.append((_label(members[0][0]), members[0][1]))
            else:
                inner = [(key[len(head) + 1 :], entry) for key, entry in members]
                children.append((_label(f"{head}."), self._group("", inner, dots + 1)))
        parts = [entry.totals for _, entry in children]
        totals = Totals(
            sum(part.leaves for part in parts),
            sum(part.elements for part in parts),
            sum(part.size for part in parts),
            all(part.is_complete for part in parts),
        )
        likeness = self._likeness(kind, *((label, entry.likeness) for label, entry in children))
        return Entry(kind, "" if children else "empty", "", totals, _folded(children), likeness)


def _description(leaf: Any) -> TensorSpec | None:
    if isinstance(leaf, Component):
        return leaf._description
    if type(leaf) in (bool, int, float, complex, str, bytes):
        return None
    try:
        return describe_value(leaf)
    except (TypeError, ValueError, AttributeError):  # It is shown by its type alone.
        return None


def _label(key: object) -> str:
    return clip(key, 60) if isinstance(key, str) and key.isprintable() and key else format_key(key)


def _folded(children: list[tuple[str, Entry]]) -> list[tuple[str, Entry]]:
    """Show once each run of alike siblings whose names differ only in their numbers."""
    families: dict[tuple[str, ...], list[tuple[list[int], str, Entry]]] = {}
    for label, entry in children:
        pieces = _NUMBER.split(label)
        numbers = list(map(int, pieces[1::2]))
        families.setdefault(tuple(pieces[::2]), []).append((numbers, label, entry))
    rows = []
    for family in families.values():
        family.sort(key=lambda member: member[0])
        for _, alike in itertools.groupby(family, key=lambda member: member[2].likeness):
            run = [member[1:] for member in alike]
            if len(run) < 3:
                rows += run
            else:
                rows.append((f"{run[0][0]} … {run[-1][0]} (×{len(run)})", _shared(run)))
    return rows


def _shared(run: list[tuple[str, Entry]]) -> Entry:
    """Return the entry that stands for a run, without the plain values in which it varies."""
    first = run[0][1]
    values = [[entry.shape for _, entry, _ in rows_of(member)] for _, member in run]
    if all(each == values[0] for each in values):
        return first
    return first._replace(shape="", device="values vary")


def rows_of(root: Entry) -> Iterator[tuple[str, Entry, tuple[bool, ...]]]:
    """Yield (label, entry, whether it and each ancestor is a last child), parents first."""
    pending: list[tuple[str, Entry, tuple[bool, ...]]] = [("", root, ())]
    while pending:
        row = pending.pop()
        yield row
        children = enumerate(reversed(row[1].children or ()))
        pending += [(label, entry, (*row[2], not number)) for number, (label, entry) in children]


def size_text(totals: Totals) -> str:
    if not totals.size:
        return ""
    power = min(int(math.log2(totals.size)) // 10, 5)
    amount = f"{totals.size / 1024**power:.1f}"
    unit = ("B", "KiB", "MiB", "GiB", "TiB", "PiB")[power]
    return f"{'' if totals.is_complete else '≥ '}{amount if power else totals.size} {unit}"
