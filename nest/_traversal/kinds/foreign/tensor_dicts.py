"""The containers of the package tensordict, whose tensors share their leading axes."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from typing import Any

from nest._base.classes import class_names
from nest._base.importing import imported
from nest._base.wording import an_instance
from nest._traversal.kinds.construction import Attempt, cannot_rebuild, class_attribute, in_order
from nest._traversal.kinds.foreign.containers import OnlyChildren
from nest._traversal.kinds.foreign.tensor_dict_rows import (
    TensorDictRows,
    has_one_schema,
    is_unbatched,
)
from nest._traversal.kinds.initialisation.recipe import Recipe
from nest._traversal.kinds.kind import Kind, Node, Rows, Storage
from nest._traversal.kinds.mappings import AnyMapping
from nest._traversal.kinds.other_containers import ByIndex
from nest._traversal.kinds.records import Record
from nest._traversal.rules.key_order import in_visiting_order

_Pairs = tuple[tuple[str, Any], ...]
_UNBATCHED = -2  # in place of the rank of a tensor that has no batch axes
_STORES = ("_tensordict", "_non_tensordict", "_is_initialized")


class TensorDict(AnyMapping):
    """The context has the (name, value) of the key order and of each setting."""

    has_settings = False

    def __init__(self, cls: type) -> None:
        self._has_parameters = "tensordict.TensorDictParams" in class_names(cls)
        if cls is getattr(_package(), "TensorDict", None):
            self.storage, self.store = Storage.MAPPING, _tensor_entries

    def key_order(self, context: Any) -> tuple[Any, ...]:
        return dict(context).get("order", ())  # type: ignore[no-any-return]

    def with_keys(self, context: Any, order: tuple[Any, ...]) -> Any:
        settings, before = dict(context), sorted(self.key_order(context))
        ranks = dict(zip(before, settings.get("ranks", ()), strict=False))
        ranks_now = tuple(map(ranks.get, sorted(order)))
        return tuple((settings | {"order": order, "ranks": ranks_now}).items())

    def split(self, node: Any) -> Node:
        tensors = _tensor_entries(node) if self.store else None
        items = tensors or _items(node)
        keys, children = in_visiting_order(items)
        ranks = [child.ndim for child in children] if tensors else _ranks(node, keys)
        context = (("order", tuple(items)), *_settings(node, ranks))
        if self._has_parameters:
            context += (("no_convert", node.no_convert),)
        return Node(self, type(node), keys, children, context)

    def for_batching(self) -> Kind:
        return self

    def rows(self, containers: Sequence[Any], opened: Node, adds_axis: bool) -> Rows:
        usual = {sys.modules["torch"].Tensor, opened.type}
        is_plain = (
            bool(self.store and opened.keys)
            and _UNBATCHED not in dict(opened.context).get("ranks", ())  # It may come unwrapped.
            and all(usual.issuperset(map(type, column)) for column in opened.children)
        )
        return TensorDictRows(self, containers, adds_axis, is_plain)

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        settings = dict(context)
        items = in_order(settings.get("order", ()), keys, children)
        if self.store and _suits_as_it_is(cls, children, settings):
            size, dimensions = settings.get("batch_size", ()), settings.get("names")
            with Attempt(cls, "making one"):
                batch = cls(items, size, settings.get("device"), dimensions and list(dimensions))
            return batch.lock_() if settings.get("lock") else batch
        if self._has_parameters:
            with Attempt(cls, "making one"):
                return cls(_new(cls, items, keys, settings), no_convert=settings.get("no_convert"))
        if "tensordict.TypedTensorDict" in (names := class_names(cls)):
            return cls.from_tensordict(_new(cls, items, keys, settings), check=False)
        if not names & {"tensordict.TensorDict", "tensordict.LazyStackedTensorDict"}:
            raise cannot_rebuild(cls, "it is a view of tensors that are stored elsewhere")
        return _new(cls, items, keys, settings)


class TensorClass(Record):
    """A dataclass whose fields are in a TensorDict. That one's settings extend the context."""

    is_basic = False

    def __init__(self, cls: type) -> None:
        super().__init__(cls, recipe=Recipe(object, ()))  # Whatever its hook sets is a field.

    def split(self, node: Any) -> Node:
        state = vars(node)
        stored = _items(state["_tensordict"])
        children = [stored[key] if key in stored else getattr(node, key) for key in self.fields]
        opened = super().split(node)
        ranks = _ranks(state["_tensordict"], self.fields)
        context = (*opened.context, *_settings(state["_tensordict"], ranks))
        if apart := tuple(state["_non_tensordict"]):
            context += (("apart", apart),)
        return opened._replace(children=children, context=context)

    def static(self, context: Any) -> dict[str, Any]:
        return super().static([(k, value) for k, value in context if k in self.static_fields])

    def for_batching(self) -> Kind:
        return self

    def rows(self, containers: Sequence[Any], opened: Node, adds_axis: bool) -> Rows:
        stores = [each if each is None else vars(each)["_tensordict"] for each in containers]
        return TensorDictRows(self, stores, adds_axis, False)

    def extras(self, node: Any) -> Any:
        return self.settings(node)

    def upgraded(self, old: Node, settings: Any) -> tuple[Any, Any]:
        return old.context, settings

    def settings(self, node: Any) -> Any:
        state = self._attributes.read(node)
        return {name: state[name] for name in state if name not in _STORES} or None

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        settings = dict(context)
        fields = dict(zip(keys, children, strict=True))
        fields |= {name: settings[name] for name in self.static_fields if name in settings}
        apart = {
            name: fields[name]
            for name in settings.get("apart", ())
            if name in fields and not _has_rows(fields[name])
        }
        items = {k: v for k, v in fields.items() if v is not None and k not in apart}
        # Its own from_tensordict would run __post_init__ on the new children.
        node = object.__new__(cls)
        stores = {"_tensordict": _new(cls, items, keys, settings), "_non_tensordict": apart}
        vars(node).update({"_is_initialized": True, **(extras or {}), **stores})
        return node


class LinkedList(OnlyChildren, ByIndex):
    def construct(self, model: Node, arguments: dict[str, Any]) -> Any:
        # Older releases require a TensorDict. The link is weak, so it goes with this one.
        return super().construct(model, {"td": _package().TensorDict()})


def is_tensorclass(cls: type) -> bool:
    # The package keeps each class that it is asked about.
    may_be = class_attribute(cls, "to_tensordict") is not None and imported("tensordict")
    return bool(may_be and _package().is_tensorclass(cls))


def _package() -> Any:
    return sys.modules["tensordict"]


def _is_lazy(cls: type) -> bool:
    return "tensordict.LazyStackedTensorDict" in class_names(cls)


def _tensor_entries(batch: Any) -> dict[str, Any] | None:
    """Return the entries of a dense TensorDict if each is a tensor or another such."""
    entries = dict(batch.items())
    return entries if _are_dense_entries(entries.values(), type(batch)) else None


def _are_dense_entries(children: Iterable[object], cls: type) -> bool:
    tensor = sys.modules["torch"].Tensor
    for child in children:
        is_usual = type(child) is tensor or type(child) is cls
        if not is_usual and (not isinstance(child, tensor) or is_unbatched(child)):
            return False
    return True


def _suits_as_it_is(cls: Any, children: list[Any], settings: dict[str, Any]) -> bool:
    """Tell whether a dense TensorDict with the old batch size and device takes the children."""
    size, device = settings.get("batch_size", ()), settings.get("device")
    if _UNBATCHED in settings.get("ranks", ()) or not _are_dense_entries(children, cls):
        return False
    for child in children:
        if child.shape[: len(size)] != size or (device and str(child.device) != device):
            return False
    return True


def _has_rows(child: object) -> bool:
    is_tensor = "torch.Tensor" in class_names(type(child))
    return is_tensor or bool(_package().is_tensor_collection(child))


def _items(batch: Any) -> dict[str, Any]:
    """Read the entries. Other data than tensors come unwrapped, in a list if they go by row."""
    items = {key: batch[key] for key in batch.keys()}  # noqa: SIM118 (iterating gives rows)
    for key, child in items.items():
        if not _has_rows(child) and _is_lazy(type(batch.get(key))):
            items[key] = batch.get(key).tolist()
    return items


def _ranks(batch: Any, keys: Sequence[str]) -> list[int | None]:
    """Return the rank of each tensor, -1 for a list that goes by row, and else None."""
    ranks: list[int | None] = []
    for key in keys:
        entry = batch.get(key, None)
        if is_unbatched(entry):
            ranks.append(_UNBATCHED)
        elif not _package().is_non_tensor(entry):
            ranks.append(None if entry is None else len(entry.shape))
        else:
            ranks.append(-1 if _is_lazy(type(entry)) else None)
    return ranks


def _settings(batch: Any, ranks: list[int | None]) -> _Pairs:
    """Return the settings that are not the default."""
    names, device = batch.names, batch.device
    settings = {
        "batch_size": tuple(batch.batch_size),
        "ranks": tuple(ranks),
        "names": any(names) and tuple(names),
        "device": device and str(device),
        "lock": batch.is_locked,
    }
    if _is_lazy(type(batch)):
        settings["stack"] = batch.stack_dim, has_one_schema(batch)
    return tuple([pair for pair in settings.items() if pair[1]])


def _new(cls: Any, items: dict[str, Any], keys: Sequence[str], settings: dict[str, Any]) -> Any:
    """Return a TensorDict, or a lazy stack of them, for a container of class `cls`."""
    package, ranks = _package(), dict(zip(keys, settings.get("ranks", ()), strict=False))
    old_size = settings.get("batch_size", ())
    for key, child in items.items():
        if ranks.get(key) == _UNBATCHED and _has_rows(child) and not is_unbatched(child):
            items[key] = package.UnbatchedTensor(child)
    sized = {k: v for k, v in items.items() if _has_rows(v) and not _is_hollow(v)}
    size, added = _batch_size(old_size, [(v.shape, ranks.get(k)) for k, v in sized.items()])
    names = settings.get("names")
    if names:
        names = ([None] * added + list(names[max(-added, 0) :]))[: len(size)]
    device = settings.get("device")
    if device and (devices := {str(v.device) for v in sized.values() if v.device is not None}):
        device = devices.pop() if len(devices) == 1 else None
    for key, child in items.items():
        if ranks.get(key) is not None and not _has_rows(child) and hasattr(child, "__array__"):
            raise cannot_rebuild(cls, f"it cannot hold {an_instance(type(child))} as a tensor")
    stack_dim, is_uniform = settings.get("stack", (None, True))
    if not is_uniform:
        raise cannot_rebuild(cls, "it stacks members that have different keys")

    is_dense = "tensordict.TensorDict" in class_names(cls)
    with Attempt(cls, "making one"):
        batch = (cls if is_dense else package.TensorDict)({}, size, device=device, names=names)
        for key, child in items.items():
            if key in sized:
                batch.set(key, child)
            elif _has_rows(child):
                batch.set(key, _resized(child, old_size, size))
            elif ranks.get(key) == -1 and size and isinstance(child, list):
                batch.set(key, package.NonTensorStack.from_list(child))
            else:
                batch.set(key, package.NonTensorData(child, batch_size=size))
        if stack_dim is not None:
            stack_dim = min(max(stack_dim + added, 0), len(size) - 1)
            stack = cls if _is_lazy(cls) else package.LazyStackedTensorDict
            name = names and names[stack_dim]
            batch = stack(*batch.unbind(stack_dim), stack_dim=stack_dim, stack_dim_name=name)
        return batch.lock_() if settings.get("lock") else batch


def _is_hollow(child: Any) -> bool:
    """Tell whether `child` has no tensor in it to say how many rows the batch has."""
    if is_unbatched(child):
        return True
    return hasattr(child, "batch_size") and not any(child.keys(True, leaves_only=True))


def _resized(hollow: Any, old: tuple[int, ...], new: tuple[int, ...]) -> Any:
    if old == new or is_unbatched(hollow) or hollow.shape[: len(old)] != old:
        return hollow
    copy = hollow.copy()
    copy.batch_size = ()
    copy.batch_size = (*new, *hollow.shape[len(old) :])
    return copy


def _batch_size(
    old: tuple[int, ...], shapes: list[tuple[Any, int | None]]
) -> tuple[tuple[int, ...], int]:
    """Return the batch size for the (new shape, old rank) of each child, and the axes gained."""
    if all(shape[: len(old)] == old for shape, _ in shapes):
        return old, 0
    changes = {len(shape) - rank for shape, rank in shapes if rank is not None and rank >= 0}
    added = changes.pop() if len(changes) == 1 else 0
    size = []
    for sizes in zip(*(shape[: max(len(old) + added, 0)] for shape, _ in shapes), strict=False):
        if len(set(sizes)) > 1:
            break
        size.append(sizes[0])
    return tuple(size), added
