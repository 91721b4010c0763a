"""Writing rows into a batch's own leaves: all of them, or none."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, NoReturn, TypeAlias

from nest._base.errors import Path
from nest._base.wording import format_path
from nest._batching.dense import Group
from nest._batching.indices import plain_key, shape_of
from nest._batching.new_items import ITEMS
from nest._batching.new_rows import plainly_fitted
from nest._batching.walk import Inputs
from nest._tensors.adapters import adapter_of, recognise
from nest._tensors.adapters.adapter import attempt, may_share
from nest._tensors.extents import extent_of, may_overlap
from nest._traversal.kinds import Storage, stale_attribute

# An adapter or `ITEMS`, some leaves, a key, and the new rows of each leaf.
Write: TypeAlias = tuple[Any, Group, Any, list[Any]]


def written_at_once(inputs: Inputs, indices: Any, rows: list[Any]) -> bool:
    """The fast path, for arrays of one framework and Nones. It writes all, or returns False."""
    arrays = inputs.leaves
    if id(None) in (ids := set(map(id, arrays))):
        kept = [n for n, array in enumerate(arrays) if array is not None or rows[n] is not None]
        arrays, rows = [arrays[n] for n in kept], [rows[n] for n in kept]
        ids.remove(id(None))
    found = recognise(type(arrays[0])) if 0 < len(arrays) == len(ids) else None
    if found is None or not found[0].are_exact_dense(arrays[:1]):
        return False
    if not (shape := arrays[0].shape) or type(size := shape[0]) is not int:
        return False
    lead: Any = ()
    if type(indices) is not int or not -size <= indices < size:
        if (indices := attempt(plain_key, indices, size, found[0])) is None:
            return False
        lead = shape_of(indices, size)
    if inputs.unusual:
        leaves = enumerate(inputs.leaves)
        _check_containers(inputs, {id(leaf): n for n, leaf in leaves if leaf is not None})
    return found[0].write_checked(arrays, indices, rows, lead, plainly_fitted)


def write_in_place(inputs: Inputs, writes: list[Write]) -> None:
    numbers: dict[int, int] = {}  # of each leaf, by its id
    own = []  # the memory of each
    for writer, group, _, rows in writes:
        for number, leaf, new in zip(group.numbers, group.values, rows, strict=True):
            if inputs.options[number].is_added:
                _refuse(inputs, inputs.plan.paths()[number], "non-tensor data cannot be written")
            if fault := writer.write_fault(leaf, new):
                _refuse(inputs, inputs.plan.paths()[number], fault)
            if (first := numbers.setdefault(id(leaf), number)) != number:
                paths = inputs.plan.paths()
                _refuse(inputs, paths[number], f"the same object is at {format_path(paths[first])}")
            own.append(writer.memory(leaf))
    if may_share(own):
        _check_apart(inputs, writes)
    if inputs.unusual:
        _check_containers(inputs, numbers)
    memories = {None, *own}
    for writer, _, _, rows in writes:  # An earlier write would change rows that lie in the batch.
        rows[:] = [writer.copy(new) if writer.memory(new) in memories else new for new in rows]
    for writer, group, key, rows in writes:
        writer.write(group.values, key, rows, group.axis)


def _refuse(inputs: Inputs, path: Path, fault: str) -> NoReturn:
    inputs.fail(path, ValueError(f"{fault}; for a new batch, pass copy=True"))


def _check_apart(inputs: Inputs, writes: list[Write]) -> None:
    """Refuse views that overlap, since a write to one would change other rows of the other."""
    extents = {}
    for writer, group, _, _ in writes:
        for number, leaf in zip(group.numbers, group.values, strict=True):
            placement = None if writer is ITEMS else attempt(writer.placement, leaf)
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
                _refuse(inputs, paths[second], fault)


def _check_containers(inputs: Inputs, numbers: dict[int, int]) -> None:
    """Refuse those that would miss a write to the leaves, or that it would leave out of date."""
    _check_stored(inputs, numbers.values())
    if inputs.unavailable:
        path, name, reason = inputs.unavailable
        _refuse(inputs, path, f"the attribute {name!r} cannot stay: {reason}")
    for path, kind, container in inputs.unusual:
        if kind.unwrapped() is not kind:
            kind, container = kind.unwrapped(), container.__wrapped__
        if stale := stale_attribute(kind, container, numbers):
            _refuse(inputs, path, f"the attribute {stale!r} would go stale; make it a property")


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
                _refuse(inputs, path, "its container gives out a copy, so a write would be lost")


def _is_same_view(a: Any, b: Any) -> bool:
    if type(a) is not type(b) or not recognise(type(a)):
        return False
    places = [attempt(adapter_of(a).placement, each) for each in (a, b)]
    return places[0] is not None and places[0] == places[1]
