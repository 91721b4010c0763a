import pickle
import weakref

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import nest
from nest.testing import assert_equal
from nest.testing.strategies import nests


@pytest.mark.parametrize(
    "dtypes", [["float16", "float64", "complex64"], ["bool", "uint8", "int32"]]
)
@given(data=st.data())
def test_unravel_restores_each_leaf(dtypes, data):
    shapes = array_shapes(min_dims=0, min_side=0, max_side=2)
    x = data.draw(nests(arrays(st.sampled_from(dtypes), shapes) | st.none()))
    x = nest.traverse(lambda subtree: () if isinstance(subtree, list) else None, x)
    vector, unravel = nest.ravel(x)
    assert vector.shape == (sum(leaf.size for leaf in nest.flatten(x) if leaf is not None),)
    with np.errstate(invalid="ignore"):
        assert_equal(pickle.loads(pickle.dumps(unravel))(vector), x)


def test_python_numbers_are_taken_and_no_leaf_is_kept():
    leaf = np.ones(1)
    (vector, unravel), alive = nest.ravel({"a": [1.5, 2], "b": leaf}), weakref.ref(leaf)
    del leaf
    assert (vector.tolist(), alive()) == ([1.5, 2, 1], None)
    with pytest.raises(nest.StructureError, match=r"shape \(3,\), found \(2,\)"):
        unravel([1, 2])


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        (np.ones(1), 7, r"int64 and the float64 at \['a'\].*nest.partition"),
        (np.int8(1), np.uint64(1), "nest.partition"),
        (1.0, "text", "expected dense numbers"),
    ],
)
def test_what_would_not_come_back_is_refused(a, b, message):
    with pytest.raises(nest.StructureError, match=message) as caught:
        nest.ravel({"a": a, "b": b})
    assert caught.value.path == ("b",)


def test_an_empty_list_has_no_say_in_the_dtype():
    assert nest.ravel({"a": np.ones(1, "int8"), "b": []})[0].dtype == "int8"
