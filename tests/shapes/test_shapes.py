import pickle

import numpy as np
import pytest
from hypothesis import given

import nest
from nest import Dimension, TensorShape, tensor_shape
from nest.testing.strategies import shapes


def test_equality_is_structural_and_always_a_bool():
    assert (Dimension(None) == Dimension(None)) is True
    assert (Dimension(None) != 3) is True
    assert (TensorShape(None) != TensorShape([1])) is True
    assert TensorShape([None, 2]) == (None, 2) and TensorShape([None, 2]) == [None, 2]
    for other in ("3", -1, 2.5, object(), np.ones((2, 2)), {3}, iter([3]), float("nan")):
        assert (Dimension(3) == other) is (TensorShape([3]) == other) is False


@given(shapes())
def test_shapes_hash_and_pickle(shape):
    loaded = pickle.loads(pickle.dumps((shape, shape.dims)))
    assert loaded == (shape, shape.dims)
    assert hash(loaded[0]) == hash(shape) == hash(eval(repr(shape)))


def test_a_dimension_acts_as_its_int():
    assert {3: "found"}[Dimension(3)] == "found"
    assert [bool(Dimension(size)) for size in (0, None, 1)] == [False, False, True]
    assert "abcd"[Dimension(1)] == "b"
    assert tensor_shape.dimension_value(Dimension(None)) is None
    assert Dimension(2).__add__("text") is NotImplemented


def test_both_classes_are_immutable():
    shape = TensorShape([1])
    shape.dims.append(2)
    shape.as_list().append(2)
    assert shape == [1]
    with pytest.raises(AttributeError):
        shape[0].value = 2


def test_plus_concatenates():
    assert TensorShape([1]) + [None] == (1,) + TensorShape([None]) == (1, None)


def test_shapes_come_from_arrays_and_go_where_numpy_takes_one():
    shape = TensorShape(np.array([2, 3]))
    assert np.zeros(shape).shape == np.ones(6).reshape(shape).shape == (2, 3)
    assert np.broadcast_to(0, shape).size == np.prod(shape) == 6
    assert (
        TensorShape(np.array(4))
        == TensorShape(4)
        == tensor_shape.unknown_shape(ndims=1).merge_with([4])
    )


@given(shapes(), shapes())
def test_merging_narrows_and_the_most_specific_shape_widens(a, b):
    wide = a.most_specific_compatible_shape(b)
    assert (wide.merge_with(a), wide.merge_with(b)) == (a, b)
    if a.is_compatible_with(b):
        assert a.merge_with(b) == b.merge_with(a)


@pytest.mark.parametrize(
    ("slip", "remedy"),
    [
        (lambda: TensorShape([-1, 3]), "write None"),
        (lambda: nest.TensorStructure("int8", None).shape.as_list(), r"write \(None,\)"),
        (lambda: Dimension("3"), "an int or None"),
        (lambda: TensorShape("32"), "a sequence of sizes"),
        (lambda: TensorShape([[1, 2]]), "not a list"),
        (lambda: Dimension(4) / 2, "//"),
        (lambda: int(Dimension(None)), ".value is None"),
        (lambda: tensor_shape.unknown_shape(-1), "write None"),
        (lambda: tensor_shape.unknown_shape(1, ndims=1), "either rank or ndims"),
    ],
)
def test_a_slip_gets_its_remedy(slip, remedy):
    with pytest.raises((TypeError, ValueError), match=remedy):
        slip()


@pytest.mark.parametrize(
    "value",
    [np.timedelta64(3, "ns"), np.array("3"), bytearray(b"3"), np.zeros((0, 2), int), [np.ones(1)]],
)
def test_what_merely_converts_to_integers_is_no_shape(value):
    with pytest.raises(TypeError, match=r"A (dimension|shape) is"):
        TensorShape(value)
