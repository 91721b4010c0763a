"""The kind that a class has when no registry has a rule for it."""

from __future__ import annotations

import enum
from collections import UserString, abc

from nest._base.class_names import class_names
from nest._base.opaque import Opaque
from nest._traversal.kinds import mappings, records, sequences
from nest._traversal.kinds.construction import keeps_items_in
from nest._traversal.kinds.kind import LEAF, Kind

_PLAIN: dict[type, Kind] = {
    list: sequences.PlainList(),
    tuple: sequences.PLAIN_TUPLE,
    dict: mappings.PLAIN_DICT,
}
_LEAVES = (str, bytes, bytearray, memoryview, range, UserString, abc.Set, enum.Enum, type, Opaque)
_LEAVES_BY_NAME = {
    "array.array",
    "jax.Array",
    "numpy.ndarray",
    "numpy.generic",
    "scipy._spbase",
    "scipy.spmatrix",
    "tensorflow.Tensor",
    "torch.Tensor",
}


def default_kind(cls: type) -> Kind:
    if type(cls) is type and cls in _PLAIN:
        return _PLAIN[cls]
    if derives(cls, abc.MappingView):  # Ahead of the leaves, since a view of keys is a set.
        return sequences.RebuiltAsList()
    if derives(cls, *_LEAVES) or class_names(cls) & _LEAVES_BY_NAME:
        return LEAF
    if derives(cls, abc.Mapping):
        return _mapping_kind(cls)
    if records.is_namedtuple_class(cls):
        return records.NamedTuple(cls)
    if records.is_attrs_class(cls) or records.is_dataclass_class(cls):
        return records.Record(cls)
    if derives(cls, abc.Sequence):
        return sequence_kind(cls)
    return LEAF


def derives(cls: type, *bases: type) -> bool:
    """Like `issubclass`, which for an abstract base refuses a class that cannot be hashed."""
    hashable = (each for each in cls.__mro__ if type(each).__hash__ is not None)
    return any(base in cls.__mro__ for base in bases) or issubclass(next(hashable), bases)


def _mapping_kind(cls: type) -> Kind:
    base = next((base for base in mappings.MAPPING_BASES if base in cls.__mro__), None)
    if base and keeps_items_in(cls, base):
        return mappings.StandardMapping(cls, base)
    return mappings.OtherMapping()


def sequence_kind(cls: type) -> Kind:
    base = next((base for base in sequences.SEQUENCE_BASES if base in cls.__mro__), None)
    if base is tuple and "n_sequence_fields" in vars(cls):
        return sequences.StructSequence()
    if "torch.Size" in class_names(cls):
        return sequences.TorchSize()
    if base and keeps_items_in(cls, base):
        return sequences.StandardSequence(cls, base)
    return sequences.OtherSequence("list" if base is list else "")
