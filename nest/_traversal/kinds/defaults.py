"""The kind that a class has when no registry has a rule for it."""

from __future__ import annotations

import builtins
import enum
import sys
from collections import UserString, abc

from nest._base.classes import Opaque, derives
from nest._base.errors import unplaced_error
from nest._base.wording import type_name
from nest._traversal.kinds import mappings, other_containers, records, sequences, with_jax
from nest._traversal.kinds.adopted import adopted_kind
from nest._traversal.kinds.construction import is_from_standard_library, keeps_items_in
from nest._traversal.kinds.described import Blueprint, Described
from nest._traversal.kinds.foreign.table import foreign_kind
from nest._traversal.kinds.hooked_records import HookedRecord
from nest._traversal.kinds.kind import LEAF, Kind, Storage
from nest._traversal.kinds.libraries import LIBRARIES

_PLAIN: dict[type, Kind] = {
    list: sequences.PlainList(),
    tuple: sequences.PlainTuple(),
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
        return sequences.RebuiltAsList()
    if derives(cls, *_LEAVES):
        return LEAF
    if (foreign := foreign_kind(cls)) is not None:
        return foreign
    if derives(cls, abc.Mapping):
        return _mapping_kind(cls)
    if records.is_namedtuple_class(cls):
        return records.NamedTuple(cls)
    is_record = records.is_attrs_class(cls) or records.is_dataclass_class(cls)
    if derives(cls, abc.Sequence) and not (is_record and records.declared_fields(cls)):
        return sequence_kind(cls)
    if is_record:
        return record_kind(cls)
    if sys.is_finalizing() and {"__getitem__", "__len__"} <= set(dir(cls)):
        detail = (
            "Python is shutting down, and may have forgotten that it is registered as a Mapping or "
            "a Sequence; derive it from one of those, or make this call earlier"
        )
        raise unplaced_error(f"Cannot tell whether to recurse into the {type_name(cls)}", detail)
    return LEAF


def adopting_kind(cls: type) -> Kind:
    """Like `default_kind`, but with what other libraries have been told of the class."""
    if derives(cls, *_LEAVES) or is_from_standard_library(cls):
        return default_kind(cls)
    if (foreign := foreign_kind(cls)) is not None:
        return foreign
    own = default_kind(cls)
    # Of a mapping or a sequence, only JAX's own flatten could change the leaves.
    libraries = LIBRARIES if own is LEAF or isinstance(own, records.Record) else ["jax"]
    adopted = next(filter(None, (adopted_kind(cls, name, None) for name in libraries)), None)
    if adopted is None or own is LEAF:
        return adopted or own
    if not isinstance(own, records.Record):
        return with_jax.MappingOrSequence(own, adopted) if adopted.has_own_unflatten else own
    if hasattr(cls, "__del__"):  # Finding its static fields would take an instance.
        return own
    if (found := adopted.static_fields_of(cls)) is None:
        return adopted
    static, recomputed = found
    meta = tuple(name for name in static if name not in own.static_fields)
    if adopted.has_own_unflatten and set(own.static_fields) - set(static):
        return adopted
    if not adopted.skips_initialisation:
        return record_kind(cls, meta) if meta else own
    # JAX's own code has just found the fields in their attributes, whatever hooks the class has.
    kind = (records.Record if own.storage == Storage.FIELDS else type(own))(cls, meta)
    return kind.rebuilt_by(with_jax.copied_by_jax, recomputed)


def record_kind(cls: type, meta: tuple[str, ...] = ()) -> Kind:
    """`meta` names fields that are static though the class doesn't say so."""
    kind = records.Record(cls, meta)
    return HookedRecord(cls, meta) if kind.has_hooks else kind


def _mapping_kind(cls: type) -> Kind:
    if _FROZEN_DICT in cls.__mro__[1:] and keeps_items_in(cls, _FROZEN_DICT):
        return other_containers.FrozenDictSubclass(cls, _FROZEN_DICT)
    base = next((base for base in mappings.MAPPING_BASES if base in cls.__mro__), None)
    if base is None or not keeps_items_in(cls, base):
        return other_containers.OtherMapping(cls)
    return mappings.StandardMapping(cls, base)


def sequence_kind(cls: type) -> Kind:
    base = next((base for base in sequences.SEQUENCE_BASES if base in cls.__mro__), None)
    if sequences.is_struct_sequence(cls):
        return sequences.StructSequence()
    if base is None or not keeps_items_in(cls, base):
        return other_containers.OtherSequence(cls)
    return sequences.StandardSequence(cls, base)
