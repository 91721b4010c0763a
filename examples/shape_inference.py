"""What the author of an op does with shapes that are only partly known."""

import nest
from nest.tensor_shape import matrix, unknown_shape, vector


def sparse_concat_shapes(inputs, axis):
    """Return the shapes of the indices, values and whole of a concatenation.

    Each input is (number of values, dense shape).
    """
    count, joined, others = nest.Dimension(0), nest.Dimension(0), unknown_shape()
    for values, dense_shape in inputs:
        shape = nest.TensorShape(dense_shape)
        count += values
        joined += shape[axis]
        others = others.merge_with(shape[:axis] + [None] + shape[axis + 1 :])
    return matrix(count, others.rank), vector(count), others[:axis] + [joined] + others[axis + 1 :]


def dense_layer_shape(input_shape, features, units):
    shape = nest.TensorShape(input_shape).with_rank_at_least(2)
    shape[-1].assert_is_compatible_with(features)
    return shape[:-1] + [units]


def per_worker(batched, workers):
    """Return the structure of one worker's share of a batch."""
    size = nest.Dimension(None)
    for shape in nest.flatten(batched.to_legacy()[1]):
        size = size.merge_with(shape[0])
    if size % workers:
        raise ValueError(f"A batch of {size} does not divide among {workers} workers.")
    return batched.unbatch().batch(size // workers)


shapes = sparse_concat_shapes([(5, [None, 3]), (None, [4, 5])], axis=1)
print("sparse concat: indices {}, values {}, dense shape {}".format(*shapes))

assert dense_layer_shape([None, 20, None], features=64, units=10) == [None, 20, 10]
try:
    dense_layer_shape([None, 32], features=64, units=10)
except ValueError as error:
    print("dense layer:", error)

element = nest.NestedStructure(
    {
        "image": nest.TensorStructure("uint8", [28, 28]),
        "tags": nest.SparseTensorStructure("bool", [9]),
    }
)
assert per_worker(element.batch(64), 4) == element.batch(16)
print("per worker:", per_worker(element.batch(None), 4))
