import numpy as np
import pytest
from corpus import Point
from hypothesis import given
from hypothesis import strategies as st

import nest
from nest import RaggedTensor, SparseTensor
from nest.testing import assert_equal

DENSE = np.array([[0, 1, 2], [3, 0, 0], [0, 0, 0], [4, 5, 0]])
ROWS = [[[1], []], [], [[2, 3]], [[4], [5], [6, 7]]]
RAGGED = RaggedTensor.from_row_lengths(
    RaggedTensor.from_row_lengths(np.arange(1, 8), [1, 0, 2, 1, 1, 2]), [2, 0, 1, 3]
)


def sparse(dense):
    return SparseTensor(np.argwhere(dense), dense[dense != 0], dense.shape)


def keys(size):
    index = st.integers(-size, size - 1)
    mask = st.lists(st.booleans(), min_size=size, max_size=size)
    vectors = st.lists(index, max_size=50) | mask
    narrow = st.lists(index, max_size=5).map(lambda positions: np.array(positions, "int8"))
    return st.one_of(index, index.map(np.int32), st.slices(size), vectors, narrow)


@given(st.sampled_from([0, 1, -1]), st.data())
def test_take_agrees_with_numpy_for_dense_sparse_and_lists(axis, data):
    key = data.draw(keys(DENSE.shape[axis]))
    expected = DENSE[key] if axis == 0 else DENSE[:, key]
    batch = {"dense": DENSE, "sparse": sparse(DENSE), "list": DENSE.tolist(), "none": None}
    taken = nest.take(batch, key, axis)
    assert taken.pop("list") == expected.tolist()
    assert_equal(taken, {"dense": expected, "sparse": sparse(expected), "none": None})


@given(keys(len(ROWS)))
def test_take_picks_the_rows_of_ragged_tensors_and_uneven_lists(key):
    positions = np.arange(len(ROWS))[key].tolist()
    expected = ROWS[positions] if isinstance(positions, int) else [ROWS[at] for at in positions]
    ragged, rows = nest.take((RAGGED, ROWS), key)
    assert ragged.to_list() == rows == expected


@pytest.mark.parametrize("size", [1, 3, 4, 9])
def test_split_gives_what_slices_give_and_concatenate_undoes_it(size):
    batch = {"a": Point(DENSE, sparse(DENSE)), "ragged": RAGGED, "text": list("abcd"), "no": None}
    pieces = nest.split(batch, size)
    assert_equal(pieces, [nest.take(batch, slice(at, at + size)) for at in range(0, 4, size)])
    assert_equal(nest.concatenate(pieces), batch | {"text": np.array(batch["text"])})
    assert pieces[0]["text"] == list("abcd")[:size]


def test_split_goes_along_any_axis_and_an_empty_batch_has_no_pieces():
    dense, listed = nest.split((DENSE, DENSE.tolist()), 2, -1)[1]
    assert dense.tolist() == listed == [[2], [0], [0], [0]]
    assert nest.split((DENSE[:0], sparse(DENSE[:0]), [], None), 2) == []


@pytest.mark.parametrize("batch", [(DENSE,), (DENSE.astype(">i4"), None)])
def test_slices_rows_and_pieces_are_views(batch):
    parts = nest.take(batch, slice(None, None, -2)), nest.take(batch, 1), *nest.split(batch, 3)
    assert all(np.shares_memory(part[0], batch[0]) for part in parts)


def test_take_copies_only_the_rows_that_it_takes():
    endless = np.broadcast_to(np.arange(3), (2**45, 3))
    assert nest.take(endless, np.array([2**44])).tolist() == [[0, 1, 2]]


@pytest.mark.parametrize("leaf", [DENSE, DENSE[:, :0], DENSE.tolist(), sparse(DENSE), RAGGED])
@pytest.mark.parametrize(
    "key", [4, -5, [0, 4], [-5], [0] * 99 + [4], np.array([2**64 - 1], "uint64"), [True]]
)
def test_an_index_out_of_range_is_an_error(leaf, key):
    with pytest.raises(IndexError, match=r"axis 0.* size 4"):
        nest.take({"x": leaf}, key)


@pytest.mark.parametrize(
    "key", [0.0, [0.5], True, "0", None, [[0]], np.True_, np.ma.array([0], mask=[True]), {0}]
)
def test_what_is_no_index_is_refused(key):
    with pytest.raises(TypeError, match="indices must be"):
        nest.take(DENSE, key)


@pytest.mark.parametrize("cut", [lambda x: nest.take(x, 0), lambda x: nest.split(x, 2)])
@pytest.mark.parametrize(
    ("other", "message"),
    [
        (np.ones(3), r"axis 0 has size 3, but 4 at \['a'\]"),
        ([1, 2, 3], "axis 0 has size 3"),
        (7, r"out of range for shape \(\)"),
        ("text", r"out of range for shape \(\)"),
        (object(), "an object, which has no axis.*is_leaf"),
    ],
)
def test_all_leaves_must_agree_on_the_axis(cut, other, message):
    with pytest.raises(nest.StructureError, match=message) as caught:
        cut({"a": DENSE, "b": other})
    assert caught.value.path == ("b",)


def test_a_piece_has_at_least_one_row():
    with pytest.raises(ValueError, match="size must be 1 or more"):
        nest.split(DENSE, 0)
