import numpy as np
import pytest
from hypothesis import Phase, find, settings

import nest
from nest.testing import assert_close, assert_equal, strategies

QUICK = settings(phases=[Phase.generate], max_examples=1000)
NAN = float("nan")


def sparse(indices, values):
    return nest.SparseTensor(indices, values, [3])


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (NAN, -NAN),
        (np.array([NAN]), np.array([NAN])),
        (np.int8(1), 1),
        (sparse([[0], [2]], [1, 2]), sparse([[2], [0]], [2, 1])),
    ],
)
def test_equal_leaves_pass(a, b):
    assert_equal([a], [b])
    assert_close([a], [b])


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        ([1], (1,), "a list, but the second has a tuple"),
        ("a", "b", "has 'a', but the second has 'b'"),
        (1.0, 1.1, "has 1.0, but"),
        (1.0, float("inf"), "has inf"),
        (np.ones(2), np.ones((1, 2)), r"\(2,\), but the second has float64 \(1, 2\)"),
        (np.eye(2), np.ones((2, 2)), r"2 of 4 values differ, first at \(0, 1\): 0.0 and 1.0"),
        (np.float32(1), 2, "the values differ"),
        (np.ones(1), None, "has None"),
        (sparse([[0]], [1]), sparse([[1]], [1]), "in their indices"),
        (sparse([[0]], [1]), sparse([], np.ones(0, int)), "in their indices"),
        (*(nest.RaggedTensor.from_row_lengths([1], n) for n in ([1, 0], [0, 1])), "row splits"),
        (nest.TensorArray("int64", 1), nest.TensorArray("int64", 1).write(0, 0), "are written"),
    ],
)
@pytest.mark.parametrize("check", [assert_equal, assert_close])
def test_a_difference_is_reported_by_path(check, a, b, message):
    with pytest.raises(AssertionError, match=rf"at \['k'\]: .*{message}"):
        check({"k": a}, {"k": b})


def test_only_closeness_ignores_dtypes_and_small_errors():
    for a, b in ((np.float32(1), np.float64(1)), (1.0, 1.000001), (np.ones(1), np.ones(1) + 1e-7)):
        assert_close(a, b)
        with pytest.raises(AssertionError):
            assert_equal(a, b)
    assert_close(np.uint8(1), np.uint8(3), rtol=0, atol=2)
    with pytest.raises(AssertionError):
        assert_close(np.array([2**62 + 1]), np.array([2**62]), rtol=0, atol=0)
    with pytest.raises(ValueError, match="0 or more"):
        assert_close(1, 1, rtol=-1)


@pytest.mark.parametrize("name", [name for name in nest.__all__ if name.endswith("Structure")])
def test_the_strategy_reaches_every_class_of_structure(name):
    assert name in repr(find(strategies.structures(), lambda s: name in repr(s), settings=QUICK))


def test_values_needs_a_structure_of_known_dtypes():
    for bad in ({"a": nest.NoneStructure()}, nest.TensorStructure("variant", [])):
        with pytest.raises(TypeError):
            strategies.values(bad)
