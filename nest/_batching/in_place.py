"""Writing rows into a batch's own leaves: all of them, or none."""

from __future__ import annotations

from collections.abc import Collection, Hashable
from typing import Any, NoReturn, TypeAlias

from nest._base.errors import Path
from nest._base.wording import format_path
from nest._batching.fast_paths import Group
from nest._batching.lists import ITEMS
from nest._batching.walk import Inputs
from nest._tensors.adapters import adapter_of, recognise
from nest._tensors.adapters.adapter import attempt
from nest._tensors.extents import Extent, extent_of, may_overlap
from nest._traversal.kinds import Storage, stale_attribute

# Some leaves, a key, and the new rows of each leaf.
Write: TypeAlias = tuple[Group, Any, list[Any]]


def write_in_place(inputs: Inputs, writes: list[Write]) -> None:
    if inputs.unusual:
        _check_containers(inputs, writes)
    own: list[Hashable] = []  # the memory of each leaf
    for group, _, rows in writes:
        writer = group.slicer
        for position, leaf in enumerate(group.values):
            if fault := writer.write_fault(leaf, rows[position]):
                _fail(inputs, inputs.plan.paths()[group.numbers[position]], fault)
            own.append(writer.memory(leaf))
    memories = {None, *own}  # None may be any memory.
    if len(own) > 1 and len(memories) <= len(own):  # Two have the same, or one has None.
        _check_apart(inputs, writes)
    may_hold_any = None in own
    for group, _, rows in writes:  # An earlier write would change rows that are views of the batch.
        if (writer := group.slicer) is not ITEMS:
            for position, new in enumerate(rows):
                if may_hold_any or writer.memory(new) in memories:
                    rows[position] = writer.copy(new)
    for group, key, rows in writes:
        group.slicer.write(group.values, key, rows, group.axis)


def _fail(inputs: Inputs, path: Path, fault: str) -> NoReturn:
    inputs.fail(path, ValueError(f"{fault}; for a new batch, pass copy=True"))


def _check_apart(inputs: Inputs, writes: list[Write]) -> None:
    """Raise for views that overlap, since a write to one would change other rows of the other."""
    extents: dict[int, Extent] = {}
    numbers: dict[int, int] = {}  # of each leaf, by its id
    for group, _, _ in writes:
        for number, leaf in zip(group.numbers, group.values, strict=True):
            if (first := numbers.setdefault(id(leaf), number)) != number:
                paths = inputs.plan.paths()
                _fail(inputs, paths[number], f"the same object is at {format_path(paths[first])}")
            placement = None if group.slicer is ITEMS else attempt(group.slicer.placement, leaf)
            if placement and 0 not in leaf.shape:
                extents[number] = extent_of(placement, leaf.shape, leaf.itemsize)
    order = sorted(extents, key=lambda number: extents[number].start)
    for position, first in enumerate(order, 1):
        for second in order[position:]:
            if extents[second].start >= extents[first].stop:
                break
            if may_overlap(extents[first], extents[second]):
                paths = inputs.plan.paths()
                fault = f"its memory may overlap that of the array at {format_path(paths[first])}"
                _fail(inputs, paths[second], fault)


def _check_containers(inputs: Inputs, writes: list[Write]) -> None:
    """Raise for those that would miss a write to the leaves, or that it would leave stale."""
    numbers = {id(inputs.leaves[n]): n for group, _, _ in writes for n in group.numbers}
    for number in () if inputs.is_uniform else numbers.values():
        if inputs.options[number].is_added:
            _fail(inputs, inputs.plan.paths()[number], "non-tensor data cannot be written")
    _check_stored(inputs, numbers.values())
    if inputs.unavailable:
        path, name, reason = inputs.unavailable
        _fail(inputs, path, f"the attribute {name!r} cannot stay: {reason}")
    for path, kind, container in inputs.unusual:
        if kind.unwrapped() is not kind:
            kind, container = kind.unwrapped(), container.__wrapped__
        if stale := stale_attribute(kind, container, numbers):
            _fail(inputs, path, f"the attribute {stale!r} would go stale; make it a property")


def _check_stored(inputs: Inputs, numbers: Collection[int]) -> None:
    """Some containers give out copies, as a lazy stack or a file does. A second look shows it."""
    copiers = [
        path
        for path, kind, container in inputs.unusual
        if kind.storage >= Storage.MAPPING
        and type(kind.store and kind.store(container)) is not dict
    ]
    if not copiers:
        return
    paths = inputs.plan.paths()
    for number in numbers:
        path, leaf = paths[number], inputs.leaves[number]
        if any(path[: len(place)] == place for place in copiers):
            again = inputs.walker.get(inputs.nests[0], path, None)
            if again is not leaf and not _is_same_view(again, leaf):
                _fail(inputs, path, "its container gives out a copy, so a write would be lost")


def _is_same_view(a: Any, b: Any) -> bool:
    if type(a) is not type(b) or not recognise(type(a)):
        return False
    places = [attempt(adapter_of(a).placement, each) for each in (a, b)]
    return places[0] is not None and places[0] == places[1]
