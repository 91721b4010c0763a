"""Shapes, dtypes, and sparse and ragged tensors, beside TensorFlow's classes of the same names."""

import pickle

import numpy as np
import programs
import tensorflow as tf
import torch
from answers import plain, unchecked
from tensorflow.python.framework import common_shapes, tensor_util
from timing import Case, cases, check_and_race

import nest

# Both libraries run the same statement, on their own objects.
SHAPES = {
    "make a shape": "TensorShape([None, 224, 224, 3])",
    "make a shape from PyTorch's": "TensorShape(size)",
    "`==` of shapes": "known == twin",
    "`hash` of a shape": "hash(known)",
    "`str` of a shape": "str(partial)",
    "pickle a shape": "pickle.dumps(partial)",
    "read a size": "dimension_value(partial[1])",
    "slice a shape": "partial[1:]",
    "`as_list`": "partial.as_list()",
    "`num_elements`": "known.num_elements()",
    "`is_fully_defined`": "partial.is_fully_defined()",
    "`is_compatible_with` a shape": "partial.is_compatible_with(known)",
    "`is_compatible_with` a tuple": "partial.is_compatible_with((32, 224, 224, 3))",
    "`merge_with`": "partial.merge_with(known)",
    "`concatenate`": "partial.concatenate(known)",
    "`most_specific_compatible_shape`": "partial.most_specific_compatible_shape(known)",
    "`broadcast_shape`": "broadcast_shape(known, channels)",
    "arithmetic on a `Dimension`": "(height - 3) // 2 + 1",
    "`as_dtype` of a name": "as_dtype('float32')",
    "`as_dtype` of NumPy's": "as_dtype(numpy_dtype)",
    "`==` of dtypes": "float32 == int32",
}
UNCHECKED = ("`hash` of a shape", "`str` of a shape", "pickle a shape")
TENSORS = {
    "`from_row_lengths`": "RaggedTensor.from_row_lengths(values, lengths)",
    "`from_row_splits`": "RaggedTensor.from_row_splits(values, splits)",
    "ragged `to_list`": "ragged.to_list()",
    "ragged `to_dense`": "pad(ragged)",
    "`value_rowids`": "ragged.value_rowids()",
    "make a `SparseTensor`": "SparseTensor(indices, values, dense_shape)",
    "sparse `shape`": "sparse.shape",
    "sparse `to_dense`": "densify(sparse)",
    "`TensorArray.unstack`": "TensorArray('int64', len(lengths)).unstack(matrix)",
    "`TensorArray.read`": "array.read(3)",
    "`TensorArray.stack`": "array.stack()",
    "`TensorArray.concat`": "array.concat()",
    "`constant_value`": "constant_value(matrix)",
    "`constant_value_as_shape`": "constant_value_as_shape(dense_shape)",
}
LIBRARIES = {
    "nest": {
        "TensorShape": nest.TensorShape,
        "Dimension": nest.Dimension,
        "dimension_value": nest.tensor_shape.dimension_value,
        "broadcast_shape": nest.tensor_shape.broadcast_shape,
        "as_dtype": nest.dtypes.as_dtype,
        "RaggedTensor": nest.RaggedTensor,
        "SparseTensor": nest.SparseTensor,
        "TensorArray": nest.TensorArray,
        "pad": nest.RaggedTensor.to_dense,
        "densify": nest.SparseTensor.to_dense,
        "constant_value": nest.constant_value,
        "constant_value_as_shape": nest.constant_value_as_shape,
    },
    "TensorFlow": {
        "TensorShape": tf.TensorShape,
        "Dimension": tf.compat.v1.Dimension,
        "dimension_value": tf.compat.dimension_value,
        "broadcast_shape": common_shapes.broadcast_shape,
        "as_dtype": tf.as_dtype,
        "RaggedTensor": tf.RaggedTensor,
        "SparseTensor": tf.SparseTensor,
        "TensorArray": lambda *arguments: tf.TensorArray(*arguments, clear_after_read=False),
        "pad": tf.RaggedTensor.to_tensor,
        "densify": tf.sparse.to_dense,
        "constant_value": tf.get_static_value,
        "constant_value_as_shape": tensor_util.constant_value_as_shape,
    },
}


def shape_variables(library):
    shape, dtype = library["TensorShape"], library["as_dtype"]
    return library | {
        "pickle": pickle,
        "partial": shape([None, 224, 224, 3]),
        "known": shape([32, 224, 224, 3]),
        "twin": shape([32, 224, 224, 3]),
        "channels": shape([1, 3]),
        "size": torch.Size([32, 224, 224, 3]),
        "height": library["Dimension"](224),
        "numpy_dtype": np.dtype("float32"),
        "float32": dtype("float32"),
        "int32": dtype("int32"),
    }


def tensor_variables(library, rows):
    """Both hold TensorFlow's tensors."""
    lengths = tf.constant(np.arange(rows) * 7 % 32)
    values = tf.range(tf.reduce_sum(lengths))
    ragged = tf.RaggedTensor.from_row_lengths(values, lengths)
    sparse, matrix = ragged.to_sparse(), ragged.to_tensor()
    return library | {
        "lengths": lengths,
        "values": values,
        "splits": ragged.row_splits,
        "indices": sparse.indices,
        "dense_shape": sparse.dense_shape,
        "matrix": matrix,
        "ragged": library["RaggedTensor"].from_row_lengths(values, lengths),
        "sparse": library["SparseTensor"](sparse.indices, values, sparse.dense_shape),
        "array": library["TensorArray"]("int64", rows).unstack(matrix),
    }


def measure(statements, column, make, *arguments):
    inputs = {name: make(library, *arguments) for name, library in LIBRARIES.items()}
    for row, statement in statements.items():
        entries = {name: (statement, variables) for name, variables in inputs.items()}
        yield Case(row, column, check_and_race(entries, unchecked if row in UNCHECKED else plain))


def shapes():
    yield from measure(SHAPES, "", shape_variables)
    promotion = {"nest": "nest.dtypes.result_type(arrays)", "NumPy": "np.result_type(*arrays)"}
    arrays = nest.flatten(programs.agents_step(2))
    yield from cases({"`result_type` of 8 arrays": promotion}, {"": globals() | {"arrays": arrays}})


def tensors():
    for rows in (8, 256):
        yield from measure(TENSORS, f"{rows} rows", tensor_variables, rows)
