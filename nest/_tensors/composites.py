"""The rule behind `expand_composites`: sparse and ragged values as containers of their arrays."""

from __future__ import annotations

from typing import Any

from nest._base.class_names import class_names
from nest._tensors.adapters import TENSORFLOW
from nest._tensors.ragged import RaggedTensor, may_have_row_length, ragged_parts, unchecked_ragged
from nest._tensors.sparse import SparseTensor, unchecked_sparse
from nest._tensors.tensor import Tensor
from nest._traversal.kinds.kind import Kind, Node


class _Sparse(Kind):
    entry = "field"

    def split(self, node: Any) -> Node:
        keys = ("indices", "values", "dense_shape")
        return Node(self, type(node), keys, [getattr(node, key) for key in keys], None)

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        if issubclass(cls, SparseTensor):
            return unchecked_sparse(*children)
        return TENSORFLOW.make_sparse((children[0], children[1], children[2]), None)


class _Ragged(Kind):
    """The flat values, then the row splits from the outermost in."""

    def split(self, node: Any) -> Node:
        flat_values, partitions = ragged_parts(node)
        splits, lengths = zip(*partitions, strict=True)
        return Node(self, type(node), range(1 + len(splits)), (flat_values, *splits), lengths)

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        make = unchecked_ragged if issubclass(cls, RaggedTensor) else TENSORFLOW.make_ragged
        partitions = zip(children[1:], context, strict=True)
        return make(
            children[0], [(splits, _still(length, splits)) for splits, length in partitions]
        )


def _still(row_length: int | None, splits: Any) -> int | None:
    """Return the template's uniform row length, unless the new row splits contradict it."""
    is_vector = row_length is not None and isinstance(splits, Tensor) and len(splits.shape) == 1  # type: ignore[attr-defined]
    return row_length if is_vector and may_have_row_length(splits, row_length) else None


def composite_kind(cls: type) -> Kind | None:
    names = class_names(cls)
    if issubclass(cls, SparseTensor) or "tensorflow.SparseTensor" in names:
        return _Sparse()
    if issubclass(cls, RaggedTensor) or "tensorflow.RaggedTensor" in names:
        return _Ragged()
    return None
