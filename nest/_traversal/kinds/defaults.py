"""The kind that a class has when no registry has a rule for it."""

from __future__ import annotations

import builtins
import enum
from collections import UserString, abc
from collections.abc import Callable
from typing import Any

from nest._base.classes import Opaque, derives
from nest._traversal.kinds import mappings, own_storage, records, sequences
from nest._traversal.kinds.adopted import LIBRARIES, adopted_kind, is_standard
from nest._traversal.kinds.construction import has_storage_in_c, keeps_items_in
from nest._traversal.kinds.described import Blueprint, Described
from nest._traversal.kinds.foreign.table import foreign_kind
from nest._traversal.kinds.kind import LEAF, Kind

_PLAIN: dict[type, Kind] = {
    list: sequences.PlainList(),
    tuple: sequences.PLAIN_TUPLE,
    dict: mappings.PLAIN_DICT,
}
_LEAVES = (str, bytes, bytearray, memoryview, range, UserString, abc.Set, enum.Enum, type, Opaque)
# Python 3.15 has it.
_FROZEN_DICT = getattr(builtins, "frozendict", None)


def default_kind(cls: type) -> Kind:
    if type(cls) is type and cls in _PLAIN:
        return _PLAIN[cls]
    if cls is Blueprint:
        return Described()
    if derives(cls, abc.MappingView):  # Ahead of the leaves, since a view of keys is a set.
        return own_storage.RebuiltAsList()
    if derives(cls, *_LEAVES):
        return LEAF
    if (foreign := foreign_kind(cls)) is not None:
        return foreign
    if derives(cls, abc.Mapping):
        return _mapping_kind(cls)
    if records.is_namedtuple_class(cls):
        return _simplest(own_storage.DerivingNamedTuple, records.NamedTuple, cls)
    is_record = records.is_attrs_class(cls) or records.is_dataclass_class(cls)
    if derives(cls, abc.Sequence) and not (is_record and records.declared_fields(cls)):
        return sequence_kind(cls)
    return record_kind(cls) if is_record else LEAF


def adopting_kind(cls: type) -> Kind:
    """Like `default_kind`, but another library may open a leaf or name a record's static fields."""
    own = default_kind(cls)
    is_open = own is LEAF or own.record_type == "record"
    if not is_open or derives(cls, *_LEAVES) or is_standard(cls) or foreign_kind(cls) is not None:
        return own
    adopted = next(filter(None, (adopted_kind(cls, name, None) for name in LIBRARIES)), None)
    if adopted is None:
        return own
    if own is LEAF or (static := adopted.static_fields_of(cls)) is None:
        return adopted
    told = tuple(name for name in static if name not in own.static_fields)
    return record_kind(cls, told) if told else own


def record_kind(cls: type, told: tuple[str, ...] = ()) -> Kind:
    """`told` names fields that are static though the class doesn't say so."""
    if records.is_hooked_record(cls):
        return own_storage.HookedRecord(cls, told)
    kind = own_storage.DerivingRecord(cls, told)
    if kind.is_pure:
        return own_storage.PureRecord(cls, told)
    return kind if kind.is_needed else records.Record(cls, told)


def _simplest(
    deriving: Callable[..., own_storage.Deriving], plain: Callable[..., Kind], *args: Any
) -> Kind:
    kind = deriving(*args)
    return kind if kind.is_needed else plain(*args)


def _mapping_kind(cls: type) -> Kind:
    if _FROZEN_DICT in cls.__mro__[1:] and keeps_items_in(cls, _FROZEN_DICT):
        return own_storage.FrozenDictSubclass(cls, _FROZEN_DICT)
    base = next((base for base in mappings.MAPPING_BASES if base in cls.__mro__), None)
    if base is None or has_storage_in_c(cls, base):
        return own_storage.OtherMapping(cls)
    if not keeps_items_in(cls, base):
        if getattr(cls, "keys", None) is base.keys:
            return own_storage.RowsMapping(cls, base)
        return own_storage.OtherMapping(cls)
    return _simplest(own_storage.DerivingMapping, mappings.StandardMapping, cls, base)


def sequence_kind(cls: type) -> Kind:
    base = next((base for base in sequences.SEQUENCE_BASES if base in cls.__mro__), None)
    if sequences.is_struct_sequence(cls):
        return sequences.StructSequence()
    if base is None or not keeps_items_in(cls, base):
        return own_storage.OtherSequence(cls)
    return _simplest(own_storage.DerivingSequence, sequences.StandardSequence, cls, base)
