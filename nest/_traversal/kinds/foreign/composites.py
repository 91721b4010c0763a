"""The rule behind `expand_composites`: sparse and ragged values as containers of their arrays."""

from __future__ import annotations

from typing import Any

from nest._base.classes import class_names
from nest._base.importing import require
from nest._traversal.kinds.kind import Kind, Node

SPARSE_FIELDS = ("indices", "values", "dense_shape")


def composite_kind(cls: type) -> Kind | None:
    """nest's own values have `__nest_build__(children, context)`, as this layer can't name them."""
    names = class_names(cls)
    if "tensorflow.SparseTensor" in names:
        return TensorFlowSparse()
    if "tensorflow.RaggedTensor" in names:
        return TensorFlowRagged()
    if hasattr(cls, "__nest_build__"):
        return _Ragged() if hasattr(cls, "__nest_split__") else _Sparse()
    return None


def is_tensorflow_composite(cls: type) -> bool:
    """Tell whether it is a class of TensorFlow's composite tensors, or of any specs."""
    if not any(name.startswith("tensorflow.") for name in class_names(cls)):
        return False
    tf = require("tensorflow")
    return issubclass(cls, (tf.TypeSpec, tf.__internal__.CompositeTensor))


class _Own(Kind):
    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        return cls.__nest_build__(children, context)


class _Sparse(_Own):
    entry = "field"

    def split(self, node: Any) -> Node:
        children = [getattr(node, name) for name in SPARSE_FIELDS]
        return Node(self, type(node), SPARSE_FIELDS, children, None)


class _Ragged(_Own):
    """The flat values, then the row splits from the outermost in.

    The context has the uniform row length, or None, for each of the row splits.
    """

    def split(self, node: Any) -> Node:
        children, lengths = node.__nest_split__()
        return Node(self, type(node), range(len(children)), children, lengths)


class TensorFlowSparse(_Sparse):
    def extras(self, node: Any) -> Any:
        return node

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        sparse = require("tensorflow").SparseTensor(*children)
        # In a graph, the static shape may say more than can be read off the dense shape.
        if extras is not None and sparse.dense_shape is extras.dense_shape:
            sparse.set_shape(extras.shape)
        return sparse


class TensorFlowRagged(_Ragged):
    def split(self, node: Any) -> Node:
        children = node.flat_values, *node.nested_row_splits
        sizes = node.shape.as_list() if node.shape.rank else [None] * len(children)
        return Node(self, type(node), range(len(children)), children, sizes[1 : len(children)])

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        tf, (value, *all_splits) = require("tensorflow"), children
        for splits, length in reversed(list(zip(all_splits, context, strict=True))):
            value = tf.RaggedTensor.from_row_splits(value, splits, validate=False)
            if length is not None and _may_be_uniform(value.row_splits, length):
                uniform, rows = tf.constant(length, value.row_splits.dtype), value.shape[0]
                value = tf.RaggedTensor.from_uniform_row_length(value.values, uniform, rows, False)
        return value


def _may_be_uniform(splits: Any, length: int) -> bool:
    """Tell whether new row splits leave the template's uniform row length standing."""
    known = require("tensorflow").get_static_value(splits)
    if known is None:
        return splits.shape[0] is not None
    return bool((known[1:] - known[:-1] == length).all())
