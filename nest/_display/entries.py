"""The rows in which a nest is shown, with runs of alike siblings folded."""

from __future__ import annotations

import bisect
import itertools
import math
import re
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

from nest._base.wording import clip, format_key, type_name
from nest._display.leaves import LeafSummary, summarize
from nest._structures.schema import HasSchema, Place, schema_of
from nest._tensors.describing import is_one_tensor
from nest._tensors.extents import Extent
from nest._tensors.spec import TensorSpec, Variety, shape_text
from nest._traversal import SAME_TYPES, IsLeaf, Plan, Registry, Step, fold, walker_of

_NUMBER = re.compile(r"(\d{1,18})", re.ASCII)
_MAX_DOTS = 16


class Totals(NamedTuple):
    leaves: int
    elements: int
    size: int  # in bytes
    shared: int  # the bytes that `size` leaves out, since they are counted already
    is_complete: bool  # whether every tensor's size is known


class Entry(NamedTuple):
    """One subtree. Alike subtrees have the same `signature`."""

    title: str  # a container's class, or a leaf's dtype
    shape: str  # or a plain value
    device: str
    totals: Totals
    children: Sequence[tuple[str, Entry]] | None
    signature: int


class Outliner:
    def __init__(self) -> None:
        self._signatures: dict[Any, int] = {}

    def outline(self, structure: object, is_leaf: IsLeaf, registry: Registry | None) -> Entry:
        def is_whole(subtree: object) -> object:
            is_tensor = issubclass(type(subtree), (list, tuple)) and is_one_tensor(subtree)
            return is_tensor or (is_leaf is not None and is_leaf(subtree))

        leaves, plan = walker_of(registry).plan((structure,), is_whole, SAME_TYPES, False)
        steps, summary = plan.steps(), list(map(summarize, leaves))
        # The array that is shown first keeps the storage that it shares.
        shown = fold(steps, [[index] for index in range(len(leaves))], _leaf_order)
        sizes = _own_sizes({index: extent for index in shown if (extent := summary[index].extent)})
        entries = [
            schema_of(leaf).fold("Cannot describe", self._spec, self._nest)
            if issubclass(type(leaf), HasSchema)
            else self._leaf(summary[index], sizes.get(index))
            for index, leaf in enumerate(leaves)
        ]
        return fold(steps, entries, self._container)

    def _nest(self, plan: Plan, entries: list[Entry]) -> Entry:
        return fold(plan.steps(), entries, self._container)

    def _spec(self, spec: TensorSpec, inside: Entry | None = None) -> Entry:
        """An optional or a sequence is shown as its inside, of which there may be any number."""
        if inside is None:
            return self._leaf(summarize(Place(spec)), None)
        word = "optional" if spec.variety is Variety.OPTIONAL else f"sequence {shape_text(spec)} of"
        title, totals = clip(f"{word} {inside.title}", 80), Totals(1, 0, 0, 0, False)
        return inside._replace(
            title=title, totals=totals, signature=self._signature(word, inside.signature)
        )

    def _signature(self, *traits: Any) -> int:
        return self._signatures.setdefault(traits, len(self._signatures))

    def _leaf(self, summary: LeafSummary, own_size: int | None) -> Entry:
        totals = _totals(summary, own_size)
        signature = self._signature(summary.title, summary.spec, summary.device, totals)
        return Entry(summary.title, summary.shape, summary.device, totals, None, signature)

    def _container(self, step: Step, entries: list[Entry]) -> Entry:
        return self._group(type_name(step.type), _in_own_order(step, entries), 0)

    def _group(self, title: str, named: list[tuple[Any, Entry]], dots: int) -> Entry:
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
            sum(part.shared for part in parts),
            all(part.is_complete for part in parts),
        )
        signature = self._signature(title, *((label, entry.signature) for label, entry in children))
        return Entry(title, "" if children else "empty", "", totals, _folded(children), signature)


def _in_own_order(step: Step, children: list[Any]) -> list[tuple[Any, Any]]:
    """Return each key with its child, in the order in which the container has them."""
    named = list(zip(step.keys, children, strict=True))
    if (order := step.kind.key_order(step.context)) is None:
        return named
    by_key = dict(named)
    return [(key, by_key[key]) for key in order]


def _leaf_order(step: Step, children: list[list[int]]) -> list[int]:
    return [index for _, indices in _in_own_order(step, children) for index in indices]


def _own_sizes(extents: dict[int, Extent]) -> dict[int, int]:
    """Return the bytes that count for each array. Of equal views, the first has them.

    A view with gaps counts in full, unless it repeats another or lies within ones without gaps.
    """
    sizes: dict[int, int] = {}
    counted: dict[Hashable, list[tuple[int, int]]] = {}  # each memory's spans, in ascending order
    with_gaps: set[Extent] = set()
    order = sorted(extents, key=lambda i: (extents[i].has_gaps, extents[i].start, -extents[i].stop))
    for index in order:
        extent = extents[index]
        spans = counted.setdefault(extent.memory, [])
        before = bisect.bisect(spans, extent.start, key=lambda span: span[0])
        start, stop = spans[before - 1] if before else (extent.start, extent.start - 1)
        sizes[index] = extent.size
        if extent.stop <= stop or extent in with_gaps:
            sizes[index] = 0
        elif extent.has_gaps:
            with_gaps.add(extent)
        elif extent.start > stop:
            spans.append((extent.start, extent.stop))
        else:
            spans[-1], sizes[index] = (start, extent.stop), extent.stop - stop
    return sizes


def _totals(summary: LeafSummary, own_size: int | None) -> Totals:
    if summary.spec is None or summary.elements is None:
        return Totals(1, 0, 0, 0, summary.spec is None)
    width = summary.spec.dtype.size
    count = summary.elements if own_size is None else own_size // (width or 1)
    if width is None:
        return Totals(1, count, 0, 0, False)
    size = count * width if own_size is None else own_size
    return Totals(1, count, size, summary.elements * width - size, True)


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
        for _, alike in itertools.groupby(family, key=lambda member: member[2].signature):
            run = [member[1:] for member in alike]
            if len(run) < 3:
                rows += run
            else:
                rows.append((f"{run[0][0]} … {run[-1][0]} (×{len(run)})", _representative(run)))
    return rows


def _representative(run: list[tuple[str, Entry]]) -> Entry:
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
        return "shared" if totals.shared else ""
    power = min(int(math.log2(totals.size)) // 10, 5)
    amount = f"{totals.size / 1024**power:.1f}"
    unit = ("B", "KiB", "MiB", "GiB", "TiB", "PiB")[power]
    return f"{'' if totals.is_complete else '≥ '}{amount if power else totals.size} {unit}"
