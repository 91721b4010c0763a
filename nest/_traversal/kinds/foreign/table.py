"""The table of other packages' classes that the general rules would get wrong."""

from __future__ import annotations

from collections import OrderedDict, UserDict
from typing import Any

from nest._base.classes import class_names
from nest._traversal.kinds.foreign import containers, documents, linked, tensor_dicts, transformers
from nest._traversal.kinds.initialisation.allow_list import package_of
from nest._traversal.kinds.kind import LEAF, Kind
from nest._traversal.kinds.records import is_dataclass_class

ARRAYS = frozenset(
    {
        *("numpy.ndarray", "numpy.generic", "scipy.sparray", "scipy.spmatrix", "torch.Tensor"),
        *("jax.Array", "jaxlib.ArrayImpl", "jax.Tracer", "jax.JAXSparse"),
        *("tensorflow.Tensor", "tensorflow.SparseTensor", "tensorflow.RaggedTensor"),
    }
)
_LEAVES = ARRAYS | {"array.array", "tensordict.NonTensorStack"}
# By "package.Class", which covers subclasses: what makes the kind, and its arguments after the
# class. The first entry that fits wins.
_KINDS: dict[str, tuple[Any, ...]] = {
    "flax.State": (containers.nnx_state,),
    "gym.Dict": (containers.SortsPlainDicts,),
    "gymnasium.Dict": (containers.SortsPlainDicts,),
    "keras.TrackedDict": (linked.UnlinkedMapping, dict, "tracker"),
    "keras.TrackedList": (linked.UnlinkedSequence, list, "tracker"),
    "keras.TrackedOrderedDict": (linked.UnlinkedMapping, OrderedDict, "tracker"),
    "sqlalchemy.InstrumentedList": (linked.UnlinkedSequence, list, "_sa_adapter"),
    "tensordict.TensorDictBase": (tensor_dicts.TensorDict,),
    "torch.PackedSequence": (containers.PackedSequence,),
    "transformers.BatchEncoding": (transformers.BatchEncoding, UserDict),
    "transformers.Cache": (transformers.CacheLeaf,),
    "transformers.CacheLayerMixin": (transformers.CacheLeaf,),
    "transformers.LinearAttentionCacheLayerMixin": (transformers.CacheLeaf,),
}
# These kinds call or copy the class, so they cover only the subclasses in its own package.
_OWN_KINDS: dict[str, tuple[Any, ...]] = {
    "builtins.mappingproxy": (containers.OnlyItems,),
    "flax.FrozenDict": (containers.flax_frozen_dict,),
    "omegaconf.DictConfig": (documents.DictConfig,),
    "omegaconf.ListConfig": (documents.ListConfig,),
    "ruamel.CommentedMap": (documents.CommentedMap,),
    "ruamel.CommentedSeq": (documents.CommentedSeq,),
    "sortedcontainers.SortedDict": (containers.SortedDict,),
    "tensordict.LinkedList": (tensor_dicts.LinkedList,),
    "tomlkit.AoT": (documents.RefilledSequence,),
    "tomlkit.Array": (documents.RefilledSequence,),
    "tomlkit.AbstractTable": (documents.RefilledMapping,),
    "tomlkit.Container": (documents.RefilledMapping,),
    "torch.Size": (containers.TorchSize,),
    "weakref.WeakValueDictionary": (containers.WeakValues,),
    "xarray.Dataset": (containers.Dataset,),
}


def foreign_kind(cls: type) -> Kind | None:
    if is_dataclass_class(cls):  # A decorator makes these, so they have no base to go by.
        if tensor_dicts.is_tensorclass(cls):
            return tensor_dicts.TensorClass(cls)
        if linked.mapper_of(cls) is not None:
            return linked.MappedRow(cls)
    names = class_names(cls)
    if names & _LEAVES:
        return LEAF
    own = {k: v for k, v in _OWN_KINDS.items() if k.startswith(f"{package_of(cls)}.")}
    rows = (row for name, row in (_KINDS | own).items() if name in names)
    return next((make(cls, *arguments) for make, *arguments in rows), None)
