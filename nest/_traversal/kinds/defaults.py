"""The kind that a class has when no registry has a rule for it."""

from __future__ import annotations

import builtins
import enum
from collections import UserString, abc

from nest._base.opaque import Opaque
from nest._traversal.kinds import hooked, mappings, other_containers, records, sequences
from nest._traversal.kinds.construction import has_storage_in_c, keeps_items_in
from nest._traversal.kinds.foreign import foreign_kind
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
    if derives(cls, abc.MappingView):  # Ahead of the leaves, since a view of keys is a set.
        return other_containers.RebuiltAsList()
    if derives(cls, *_LEAVES):
        return LEAF
    if (foreign := foreign_kind(cls)) is not None:
        return foreign
    if derives(cls, abc.Mapping):
        return _mapping_kind(cls)
    if records.is_namedtuple_class(cls):
        return records.NamedTuple(cls)
    if records.is_attrs_class(cls) or records.is_dataclass_class(cls):
        return hooked.HookedRecord(cls) if records.is_hooked_record(cls) else records.Record(cls)
    if derives(cls, abc.Sequence):
        return sequence_kind(cls)
    return LEAF


def derives(cls: type, *bases: type) -> bool:
    """Like `issubclass`, which for an abstract base refuses a class that cannot be hashed."""
    hashable = (each for each in cls.__mro__ if type(each).__hash__ is not None)
    return any(base in cls.__mro__ for base in bases) or issubclass(next(hashable), bases)


def _mapping_kind(cls: type) -> Kind:
    if _FROZEN_DICT in cls.__mro__[1:] and keeps_items_in(cls, _FROZEN_DICT):
        return other_containers.FrozenDictSubclass(cls, _FROZEN_DICT)
    base = next((base for base in mappings.MAPPING_BASES if base in cls.__mro__), None)
    if base is None or has_storage_in_c(cls, base):
        return other_containers.OtherMapping(cls)
    if not keeps_items_in(cls, base):
        if getattr(cls, "keys", None) is base.keys:
            return other_containers.RowsMapping(cls, base)
        return other_containers.OtherMapping(cls)
    if hooked.hooks_writes(cls, base):
        return hooked.HookedMapping(cls, base)
    return mappings.StandardMapping(cls, base)


def sequence_kind(cls: type) -> Kind:
    base = next((base for base in sequences.SEQUENCE_BASES if base in cls.__mro__), None)
    if base is tuple and "n_sequence_fields" in vars(cls):
        return sequences.StructSequence()
    if base is None or not keeps_items_in(cls, base):
        return other_containers.OtherSequence(cls)
    if hooked.hooks_writes(cls, base):
        return hooked.HookedSequence(cls, base)
    return sequences.StandardSequence(cls, base)
