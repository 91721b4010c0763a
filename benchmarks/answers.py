"""What counts as the same answer, when libraries return it in classes of their own."""

import dataclasses
from collections.abc import Iterator, Mapping

import numpy as np
import scipy.sparse
import tensorflow as tf

import nest


def plain(value):
    """Return `value` as Python's lists, dicts and scalars."""
    match value:
        case type():
            return value
        case nest.Structure():
            return plain(value.to_tensorflow())
        case nest.TensorShape() | tf.TensorShape():
            return None if value.rank is None else value.as_list()
        case nest.Dimension() | tf.compat.v1.Dimension():
            return value.value
        case nest.DType() | tf.DType() | np.dtype():
            return value.name
        case nest.RaggedTensor() | tf.RaggedTensor():
            return value.to_list()
        case nest.SparseTensor() | tf.SparseTensor():
            return plain([value.indices, value.values, value.dense_shape])
        case nest.TensorArray() | tf.TensorArray():
            return plain(value.stack())
        case scipy.sparse.sparray():
            return plain(value.toarray())
        case tf.Tensor():
            return plain(value.numpy())
        case Mapping():
            return {key: plain(child) for key, child in value.items()}
        case list() | tuple() | Iterator():
            return [plain(child) for child in value]
    if dataclasses.is_dataclass(value):
        return plain(vars(value))
    return value.tolist() if hasattr(value, "tolist") else value


def unchecked(value):
    """For a result that each library words or encodes in its own way: a message, a hash, bytes."""
