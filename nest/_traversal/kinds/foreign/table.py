"""The table of other packages' classes that the general rules would get wrong."""

from __future__ import annotations

import importlib
from collections import OrderedDict, UserDict
from typing import TYPE_CHECKING, Any

from nest._base.classes import class_names
from nest._traversal.kinds.construction import class_attribute
from nest._traversal.kinds.initialisation.allow_list import package_of
from nest._traversal.kinds.kind import LEAF, Kind
from nest._traversal.kinds.records import is_dataclass_class

if TYPE_CHECKING:  # So that tools which follow imports find them.
    from nest._traversal.kinds.foreign import (  # noqa: F401
        containers,
        documents,
        linked,
        tensor_dicts,
        transformers,
    )

ARRAYS = frozenset(
    {
        *("numpy.ndarray", "numpy.generic", "scipy._spbase", "scipy.spmatrix", "torch.Tensor"),
        *("jax.Array", "jaxlib.ArrayImpl", "jax.Tracer", "jax.JAXSparse"),
        *("tensorflow.Tensor", "tensorflow.SparseTensor", "tensorflow.RaggedTensor"),
    }
)
_LEAVES = ARRAYS | {"array.array", "tensordict.NonTensorStack"}
# By "package.Class", which covers subclasses: what in this folder makes the kind, and its arguments
# after the class. Those modules load on first use. The first entry that fits wins.
_KINDS: dict[str, tuple[Any, ...]] = {
    "flax.State": ("containers.nnx_state",),
    "gym.Dict": ("containers.SortsPlainDicts",),
    "gymnasium.Dict": ("containers.SortsPlainDicts",),
    "keras.TrackedDict": ("linked.UnlinkedMapping", dict, "tracker"),
    "keras.TrackedList": ("linked.UnlinkedSequence", list, "tracker"),
    "keras.TrackedOrderedDict": ("linked.UnlinkedMapping", OrderedDict, "tracker"),
    "sqlalchemy.InstrumentedList": ("linked.UnlinkedSequence", list, "_sa_adapter"),
    "tensordict.TensorDictBase": ("tensor_dicts.TensorDict",),
    "torch.PackedSequence": ("containers.PackedSequence",),
    "transformers.BatchEncoding": ("transformers.BatchEncoding", UserDict),
    "transformers.Cache": ("transformers.CacheLeaf",),
    "transformers.CacheLayerMixin": ("transformers.CacheLeaf",),
    "transformers.LinearAttentionCacheLayerMixin": ("transformers.CacheLeaf",),
}
# These kinds call or copy the class, so they cover only the subclasses in its own package.
_OWN_KINDS: dict[str, tuple[Any, ...]] = {
    "builtins.mappingproxy": ("containers.OnlyItems",),
    "flax.FrozenDict": ("containers.flax_frozen_dict",),
    "omegaconf.DictConfig": ("documents.DictConfig",),
    "omegaconf.ListConfig": ("documents.ListConfig",),
    "ruamel.CommentedMap": ("documents.CommentedMap",),
    "ruamel.CommentedSeq": ("documents.CommentedSeq",),
    "sortedcontainers.SortedDict": ("containers.SortedDict",),
    "tensordict.LinkedList": ("containers.OnlyElements",),
    "tomlkit.AoT": ("documents.RefilledSequence",),
    "tomlkit.Array": ("documents.RefilledSequence",),
    "tomlkit.AbstractTable": ("documents.RefilledMapping",),
    "tomlkit.Container": ("documents.RefilledMapping",),
    "torch.Size": ("containers.TorchSize",),
    "weakref.WeakValueDictionary": ("containers.WeakValues",),
    "xarray.Dataset": ("containers.Dataset",),
}


def foreign_kind(cls: type) -> Kind | None:
    if is_dataclass_class(cls):  # A decorator makes these, so they have no base to go by.
        if class_attribute(cls, "_is_tensorclass") is True:
            return _made(cls, "tensor_dicts.TensorClass")
        if class_attribute(cls, "_sa_class_manager") is not None:
            return _made(cls, "linked.MappedRow")
    names = class_names(cls)
    if names & _LEAVES:
        return LEAF
    own = {k: v for k, v in _OWN_KINDS.items() if k.startswith(f"{package_of(cls)}.")}
    return next((_made(cls, *row) for name, row in (_KINDS | own).items() if name in names), None)


def _made(cls: type, maker: str, *arguments: Any) -> Kind:
    module, name = maker.split(".")
    make = getattr(importlib.import_module(f"{__package__}.{module}"), name)
    return make(cls, *arguments)  # type: ignore[no-any-return]
