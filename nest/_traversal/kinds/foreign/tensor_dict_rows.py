"""Batching TensorDicts: their batch size, axis names and non-tensor data follow the rows."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

from nest._base.classes import class_names
from nest._traversal.kinds.construction import cannot_rebuild
from nest._traversal.kinds.kind import Kind, Rows
from nest._traversal.rules.equality import same_context


class _Item:
    """Holds one row's non-tensor data, so that NumPy takes it for neither text nor an axis."""

    __slots__ = ("data",)

    def __init__(self, data: object) -> None:
        self.data = data

    def __eq__(self, other: Any) -> bool:
        return same_context(self.data, other.data)


class TensorDictRows(Rows):
    padding = _Item(None)

    def __init__(self, kind: Kind, batches: Sequence[Any], adds_axis: bool, is_plain: bool) -> None:
        """`is_plain` says that each is dense, and has nothing but tensors and others such."""
        package = sys.modules["tensordict"]
        present = [batch for batch in batches if batch is not None]
        self._kind, self._adds_axis, self.rank = kind, adds_axis, len(present[0].batch_size)
        self._names = present[0].names
        if len(present) > 1 and any(self._names):
            each_axis = zip(*(batch.names for batch in present), strict=False)
            self._names = [names[0] if len(set(names)) == 1 else None for names in each_axis]
        self.by_row, self.sizes = {}, []
        self._shared_axes: dict[str, set[int]] = {}
        self.shared: dict[str, Any] = {}
        if not is_plain or len({batch.batch_size for batch in present}) > 1:
            self.sizes = _sizes(batches)
        if is_plain:
            return
        if not all(map(has_one_schema, present)):
            raise TypeError("a lazy stack has members with different keys")
        for key in {key for batch in present for key in batch.keys()}:  # noqa: SIM118
            entries = [None if batch is None else batch.get(key, None) for batch in batches]
            found = [entry for entry in entries if entry is not None]
            if any(map(is_unbatched, found)):
                self.shared[key] = lambda tensor, batch_size: tensor
            elif not all(map(package.is_non_tensor, found)):
                if any(map(package.is_non_tensor, found)):
                    raise TypeError(f"{key!r} is non-tensor data in only some of them")
            elif len(found) == len(batches) and _stays_shared(found, adds_axis):
                self.shared[key] = type(found[0])
            else:
                self.by_row[key] = list(map(_items, entries, batches))
                self._shared_axes[key] = set.intersection(*(set(_shared_axes(e)) for e in found))

    def share(self, key: Any) -> None:
        del self.by_row[key], self._shared_axes[key]
        self.shared[key] = sys.modules["tensordict"].NonTensorData

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        settings: dict[str, Any] = dict(context)
        if self.sizes:
            keys, told = keys[:-1], getattr(children[-1], "shape", ())
        elif self.keeps_size:
            told = settings.get("batch_size", ())
        else:  # Along a batch axis, the batch has gained or lost as many axes as a tensor.
            gained = 0 if self.axis is None else children[0].ndim - settings["ranks"][0]
            told = [None] * (self.rank + gained)
        entries = dict(zip(keys, children, strict=False))
        size = self._batch_size(cls, entries, told)
        for key, make in self.shared.items():
            entries[key] = make(entries[key], batch_size=size)
        axes = self._old_axes(size)
        for key, shared in self._shared_axes.items():
            entries[key] = _entry(entries[key], [axis in shared for axis in axes])
        names = any(self._names) and [None if axis is None else self._names[axis] for axis in axes]
        settings |= {"batch_size": size, "names": tuple(names) if names and any(names) else None}
        stack_dim, _ = settings.pop("stack", (-1, True))
        if stack_dim in axes and size[axes.index(stack_dim)]:  # A lazy stack needs a member.
            settings["stack"] = axes.index(stack_dim), True
        return self._kind.build(cls, keys, tuple(settings.items()), extras, [*entries.values()])

    def _old_axes(self, size: tuple[int, ...]) -> list[Any]:
        """Return which old batch axis each new one is, or None."""
        axes: list[Any] = list(range(self.rank))
        if (axis := self.axis) is not None and self._adds_axis:
            axes.insert(axis, None)
        elif axis is not None and len(size) != self.rank:  # The indices' axes have replaced it.
            longer = [length != 1 for length in size[axis : axis + len(size) - self.rank + 1]]
            axes[axis : axis + 1] = [
                axis if is_it and sum(longer) == 1 else None for is_it in longer
            ]
        return axes

    def _batch_size(self, cls: type, entries: dict[str, Any], told: Any) -> tuple[int, ...]:
        """The padding options of the entries may have made the batch axes longer than `told`."""
        sizes = {
            tuple(getattr(child, "shape", ()))[: len(told)]
            for key, child in entries.items()
            if child is not None and key not in self.shared
        }
        if len(sizes) > 1:
            raise cannot_rebuild(cls, "its entries would differ in the sizes of its batch axes")
        return sizes.pop() if sizes else tuple(told)


def has_one_schema(batch: Any) -> bool:
    """Tell whether all members of a lazy stack have the same keys. It shows only those."""
    members, count = getattr(batch, "tensordicts", ()), len(batch.keys())
    return all(len(each.keys()) == count and has_one_schema(each) for each in members)


def is_unbatched(entry: object) -> bool:
    return "tensordict.UnbatchedTensor" in class_names(type(entry))


def _is_stack(entry: Any) -> bool:
    return isinstance(entry, sys.modules["tensordict"].NonTensorStack)


def _stays_shared(entries: list[Any], adds_axis: bool) -> bool:
    """As in the package's own `stack`, each row gets its data, unless that is MetaData."""
    if any(map(_is_stack, entries)) or (adds_axis and type(entries[0]).__name__ != "MetaData"):
        return False
    return all(same_context(entries[0].data, entry.data) for entry in entries)


def _sizes(batches: Sequence[Any]) -> list[Any]:
    """Return an array of each one's batch size, which takes no memory."""
    sizes = [None if batch is None else batch.batch_size for batch in batches]
    array = sys.modules["numpy"].ndarray
    arrays = {s: array(s, bool, b"\0", 0, (0,) * len(s)) for s in set(sizes) if s is not None}
    return list(map(arrays.get, sizes))


def _everywhere(data: object, batch: Any) -> Any:
    """Return an array with `data` at each index of the batch. It takes no memory."""
    numpy = sys.modules["numpy"]
    return None if batch is None else numpy.broadcast_to(_Item(data), tuple(batch.batch_size))


def _items(entry: Any, batch: Any) -> Any:
    """Return the data of each row of `batch`; None for each if it lacks the entry."""
    if not _is_stack(entry):
        return _everywhere(None, batch) if entry is None else _everywhere(entry.data, entry)
    if not entry.tensordicts:
        return _everywhere(None, entry)
    members = [_items(member, member) for member in entry.tensordicts]
    return sys.modules["numpy"].stack(members, entry.stack_dim)


def _shared_axes(entry: Any) -> list[int]:
    """Return the batch axes along which all rows have the entry's one value."""
    axes = list(range(len(entry.batch_size)))
    while _is_stack(entry):
        del axes[entry.stack_dim]
        entry = entry.tensordicts[0] if entry.tensordicts else None
    return axes


def _entry(items: Any, may_be_shared: list[bool]) -> Any:
    """Undo `_items`."""
    package, numpy = sys.modules["tensordict"], sys.modules["numpy"]
    items = numpy.asarray(items)
    for axis, size in enumerate(items.shape if items.size else ()):
        rows = [items.take(index, axis) for index in range(size)]
        if not may_be_shared[axis] or not all(numpy.all(row == rows[0]) for row in rows):
            rest = may_be_shared[:axis] + may_be_shared[axis + 1 :]
            return package.NonTensorStack(*[_entry(row, rest) for row in rows], stack_dim=axis)
    return package.NonTensorData(items.flat[0].data if items.size else None, batch_size=items.shape)
