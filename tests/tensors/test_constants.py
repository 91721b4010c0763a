import numpy as np
import pytest

import nest
from nest.testing import assert_equal

UNKNOWN = nest.TensorStructure("int64", [])


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (3, np.int64(3)),
        ("ab", "ab"),
        ([[0, 0.75]], [[0, 0.75]]),
        ((np.ones(1), [2.0]), [[1.0], [2.0]]),
        (nest.TensorShape([2, 3]), np.int64([2, 3])),
        ([nest.Dimension(2)], np.int64([2])),
        ((), []),
    ],
)
def test_a_concrete_value_becomes_numpy(value, expected):
    assert_equal(nest.constant_value(value), np.array(expected))


@pytest.mark.parametrize("value", [None, UNKNOWN, [1, [UNKNOWN]], nest.TensorShape([None])])
def test_one_unknown_part_makes_the_whole_unknown(value):
    assert nest.constant_value(value) is None


@pytest.mark.parametrize(
    ("value", "shape"),
    [
        ([UNKNOWN, -1, None, np.int8(2)], "(?, ?, ?, 2)"),
        (np.array([-1, 2]), "(?, 2)"),
        (nest.TensorStructure("int64", [2]), "(?, ?)"),
        (nest.TensorStructure("int64", None), "<unknown>"),
        (nest.TensorShape([None, 1]), "(?, 1)"),
        (-1, "<unknown>"),
        ([], "()"),
    ],
)
def test_a_shape_keeps_the_known_entries(value, shape):
    assert str(nest.constant_value_as_shape(value)) == shape


@pytest.mark.parametrize(
    ("read", "value", "message"),
    [
        (nest.constant_value, [1, "a"], "mixes strings and numbers"),
        (nest.constant_value, [np.int8(1), "a"], "mixes strings and numbers"),
        (nest.constant_value, [np.ones(1), np.ones(2)], "uneven"),
        (nest.constant_value, [2**64], "does not fit"),
        (nest.constant_value, {"a": 1}, "a dict is no tensor"),
        (nest.constant_value, nest.SparseTensor([], [], [1]), "densify"),
        (nest.constant_value_as_shape, np.ones((1, 1), int), "is a vector"),
        (nest.constant_value_as_shape, [[1]], "are integers"),
        (nest.constant_value_as_shape, [np.ones(1, int)], "are scalars"),
        (nest.constant_value_as_shape, [-2], "cannot be -2"),
    ],
)
def test_what_is_no_tensor_is_refused(read, value, message):
    with pytest.raises((TypeError, ValueError), match=message):
        read(value)
