"""The table of other packages' classes that the general rules would get wrong."""

from __future__ import annotations

import contextlib
import importlib
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

from nest._base.class_names import class_names
from nest._traversal.kinds import tensor_dicts
from nest._traversal.kinds.construction import cannot_rebuild, refusing
from nest._traversal.kinds.kind import LEAF, Kind
from nest._traversal.kinds.other_containers import OtherMapping, OtherSequence
from nest._traversal.kinds.remaking import Remade


class TorchSize(OtherSequence):
    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        # Its constructor would turn a bool or a one-element tensor into an int.
        sizes = all(type(child) is int or type(child).__name__ == "SymInt" for child in children)
        return cls(children) if sizes else tuple(children)


class _SortsPlainDicts(OtherMapping):
    content = OrderedDict


class _Refilled(Remade):
    """A container whose settings are in its storage, and whose deep copy is known to be apart."""

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        if extras is None:
            return super().build(cls, keys, context, extras, children)
        import copy  # Slow to import.

        old = self.split(extras).children
        node = copy.deepcopy(extras, {id(child): child for child in old if self.is_shared(child)})
        with refusing(cls, "setting its items"), self.unlocked(node):
            for key, child, before in zip(keys, children, old, strict=True):
                if child is not before:
                    node[key] = child
        for key, child in zip(keys, children, strict=True):
            if not self.stands_for(node[key], child):
                raise cannot_rebuild(cls, f"it converts what is put at {key!r}")
        return node

    def is_shared(self, child: object) -> bool:
        """Tell whether a copy may have this very child."""
        return True

    def unlocked(self, node: Any) -> contextlib.AbstractContextManager[object]:
        return contextlib.nullcontext()

    def stands_for(self, stored: Any, child: Any) -> bool:
        return stored is child or bool(stored == child)


class _RefilledMapping(_Refilled, OtherMapping):
    pass


class _RefilledSequence(_Refilled, OtherSequence):
    pass


class _OmegaConf(_Refilled):
    def is_shared(self, child: object) -> bool:
        return "omegaconf.Node" not in class_names(type(child))  # A node has one parent.

    def unlocked(self, node: Any) -> contextlib.AbstractContextManager[object]:
        return importlib.import_module("omegaconf").read_write(node)  # type: ignore[no-any-return]

    def stands_for(self, stored: Any, child: Any) -> bool:
        # It makes a node of a container, and a schema converts a value to the field's type.
        return not self.is_shared(stored) or super().stands_for(stored, child)


class _DictConfig(_OmegaConf, OtherMapping):
    pass


class _ListConfig(_OmegaConf, OtherSequence):
    pass


def _leaf(cls: type) -> Kind:
    return LEAF


ARRAYS = frozenset(
    {
        *("numpy.ndarray", "numpy.generic", "scipy._spbase", "scipy.spmatrix", "torch.Tensor"),
        *("jax.Array", "jaxlib.ArrayImpl", "jax.Tracer", "jax.JAXSparse"),
        *("tensorflow.Tensor", "tensorflow.SparseTensor", "tensorflow.RaggedTensor"),
    }
)
# By "package.Class", which covers subclasses. The first entry that fits wins.
_KINDS: dict[str, Callable[[type], Kind]] = {
    **dict.fromkeys(("array.array", *ARRAYS), _leaf),
    "torch.Size": TorchSize,
    "gymnasium.Dict": _SortsPlainDicts,
    "gym.Dict": _SortsPlainDicts,
    "omegaconf.DictConfig": _DictConfig,
    "omegaconf.ListConfig": _ListConfig,
    "tensordict.NonTensorStack": _leaf,
    "tensordict.TensorDictBase": tensor_dicts.TensorDict,
    "tomlkit.Array": _RefilledSequence,
    "tomlkit.AbstractTable": _RefilledMapping,
    "tomlkit.Container": _RefilledMapping,
}


def foreign_kind(cls: type) -> Kind | None:
    if tensor_dicts.is_tensor_class(cls):  # A decorator makes it, so it has no base to go by.
        return tensor_dicts.TensorClass(cls)
    names = class_names(cls)
    return next((make(cls) for name, make in _KINDS.items() if name in names), None)
