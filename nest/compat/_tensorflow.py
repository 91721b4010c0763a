"""The protocols through which TensorFlow recurses into classes."""

from __future__ import annotations

import contextlib
from collections import abc
from typing import Any

from nest._base.classes import class_names, derives
from nest._base.importing import require
from nest._traversal.kinds import (
    SPARSE_FIELDS,
    Kind,
    Node,
    OtherSequence,
    TensorFlowRagged,
    TensorFlowSparse,
    composite_kind,
    is_attrs_class,
    is_namedtuple_class,
    is_tensorflow_composite,
)

# These have the protocol too, but stand for one dense tensor.
_DENSE = {"tensorflow.DenseSpec", "tensorflow.ResourceVariable"}


def tensorflow_kind(cls: type) -> Kind | None:
    if issubclass(cls, bytearray):
        return OtherSequence(cls)
    has_protocol = hasattr(cls, "__tf_flatten__") and hasattr(cls, "__tf_unflatten__")
    has_keys = derives(cls, abc.Mapping) or is_attrs_class(cls) or is_namedtuple_class(cls)
    return _Flattened() if has_protocol and not has_keys else None


def expanded_kind(cls: type) -> Kind | None:
    """The rule behind `expand_composites`. Sparse and ragged values have the paths of nest's."""
    names = class_names(cls)
    if names & {"tensorflow.SparseTensor", "tensorflow.SparseTensorSpec"}:
        return _SparseOrRagged("sparse", TensorFlowSparse())
    if names & {"tensorflow.RaggedTensor", "tensorflow.RaggedTensorSpec"}:
        return _SparseOrRagged("ragged", TensorFlowRagged())
    return protocol_kind(cls) or composite_kind(cls)


def protocol_kind(cls: type) -> Kind | None:
    if class_names(cls) & _DENSE or derives(cls, abc.Mapping, tuple, list) or is_attrs_class(cls):
        return None
    return _Composite() if is_tensorflow_composite(cls) else None


class _Flattened(Kind):
    def split(self, node: Any) -> Node:
        metadata, components = node.__tf_flatten__()
        return Node(self, type(node), range(len(components)), tuple(components), metadata)

    def extras(self, node: Any) -> Any:
        return node  # `__tf_unflatten__` need not be a class method.

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        return extras.__tf_unflatten__(context, tuple(children))


def _is_spec(cls: type) -> bool:
    return "tensorflow.TypeSpec" in class_names(cls)


class _Composite(Kind):
    """A composite value or its spec, whose one child is its components. The context is the spec."""

    entry = "key"
    family = "composite"
    has_static = True

    def split(self, node: Any) -> Node:
        spec = node if _is_spec(type(node)) else node._type_spec
        components = spec._component_specs if spec is node else spec._to_components(node)
        return Node(self, type(node), (spec.value_type.__name__,), (components,), spec)

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        return context._from_components(*children)

    def static(self, context: Any) -> dict[str, Any]:
        return {"type spec": TypeSpec(context)}


class TypeSpec:
    """A spec that equals those with which it has a common supertype. Errors print this name."""

    def __init__(self, spec: Any) -> None:
        self.spec = spec._without_tensor_names()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, TypeSpec):
            return NotImplemented
        return self.spec.most_specific_common_supertype([other.spec]) is not None


class _SparseOrRagged(Kind):
    """A sparse or ragged value, or its spec. Only a rebuild reads the shape, which is slow."""

    def __init__(self, family: str, native: Kind) -> None:
        self.family, self.entry, self._native = family, native.entry, native

    def split(self, node: Any) -> Node:
        if _is_spec(type(node)):
            components = node._component_specs
        elif self.family == "sparse":
            components = node.indices, node.values, node.dense_shape
        else:
            components = node.flat_values, *node.nested_row_splits
        keys = SPARSE_FIELDS if self.family == "sparse" else range(len(components))
        return Node(self, type(node), keys, components, None)

    def extras(self, node: Any) -> Any:
        return node

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        if _is_spec(cls):
            return extras._from_components(children)
        # Only in a graph does the spec know sizes that the new components don't tell. They
        # may contradict it, and then they are right.
        if any(map(require("tensorflow").is_symbolic_tensor, children)):
            with contextlib.suppress(ValueError):
                return extras._type_spec._from_components(children)
        template: Any = self._native.split(extras)
        return self._native.build(cls, keys, template.context, None, children)
