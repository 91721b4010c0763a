import dataclasses
import http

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
    "key", [0.0, [0.5], True, "0", None, [[True]], np.True_, np.ma.array([0], mask=[True]), {0}]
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
        (np.int8(7), r"out of range for shape \(\)"),
        (np.str_("text"), r"out of range for shape \(\)"),
        (np.array(0.5), r"out of range for shape \(\)"),
        (object(), "an object, which has no axis"),
        (type("Name", (str,), {})("a"), r"out of range for shape \(\)"),
        (("a.png", "b.png"), "a tuple with plain values in it has no rows"),
        ([{"a": 1}, {"a": (2, None)}], "a list with plain values in it has no rows"),
    ],
)
def test_all_leaves_must_agree_on_the_axis(cut, other, message):
    with pytest.raises(nest.StructureError, match=message) as caught:
        cut({"a": DENSE, "b": other})
    assert caught.value.path == ("b",)


def test_a_piece_has_at_least_one_row():
    with pytest.raises(ValueError, match="size must be 1 or more"):
        nest.split(DENSE, 0)


PLAIN = {"task": "qa", "flag": False, "n": 3, "z": 1j, "b": b"", "enum": http.HTTPStatus.OK}


@pytest.mark.parametrize("value", [PLAIN, Point(1, "a"), (None, None), *PLAIN.values()])
def test_every_piece_has_the_plain_values(value):
    batch = ["qa", DENSE, value]
    pieces = [nest.take(batch, [0, 1]), *nest.split(batch, 3), *nest.unstack(batch)]
    assert [(piece[0], piece[2]) for piece in pieces] == [("qa", value)] * 7
    assert nest.batch_size(batch) == 4


@pytest.mark.parametrize("cut", [lambda x: nest.take(x, 0), nest.unstack, nest.batch_size])
@pytest.mark.parametrize("batch", [1, "text", {"a": 1, "b": None}, (1, 2)])
def test_scalars_with_no_rows_beside_them_are_refused(cut, batch):
    with pytest.raises(nest.StructureError, match=r"no other part has rows|has no rows"):
        cut(batch)


def test_a_field_that_a_cut_passes_over_is_derived_anew():
    @dataclasses.dataclass
    class Batch:
        x: object
        size: int = dataclasses.field(init=False)

        def __post_init__(self):
            self.size = len(self.x)

    assert [piece.size for piece in nest.split(Batch(DENSE), 3)] == [3, 1]


@pytest.mark.parametrize("sizes", [[1, 0, 3], (4,), np.array([2, 2])])
def test_split_takes_sizes_that_add_up(sizes):
    batch = {"x": DENSE, "sparse": sparse(DENSE), "ragged": RAGGED, "list": list("abcd")}
    pieces = nest.split(batch, sizes)
    assert list(map(nest.batch_size, pieces)) == list(sizes)
    assert_equal(nest.concatenate(pieces, {"list": list}), batch)


@pytest.mark.parametrize(
    ("sizes", "message"),
    [([1, 2], "add up to 3, but the batch has 4"), ([5, -1], "0 or more"), ([2.0, 2], "integer")],
)
def test_split_refuses_other_sizes(sizes, message):
    with pytest.raises(ValueError, match=message):
        nest.split(DENSE, sizes)


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("indices", [[[0, 1], [-1, 2]], np.zeros((2, 0, 1), int), [[]]])
def test_the_axes_of_the_indices_replace_the_rows(indices, axis):
    expected = np.take(DENSE, np.array(indices, int), axis)
    dense, listed = nest.take((DENSE, DENSE.tolist()), indices, axis)
    assert_equal(dense, expected)
    assert listed == expected.tolist()


def test_a_matrix_of_indices_is_checked_and_needs_dense_leaves():
    with pytest.raises(IndexError, match="Index 4"):
        nest.take(DENSE, [[0], [4]])
    for leaf in sparse(DENSE), RAGGED:
        with pytest.raises(nest.StructureError, match="a vector of indices"):
            nest.take(leaf, [[0]])


def test_unstack_takes_a_list_of_uneven_rows():
    rows = nest.unstack({"ids": [[1, 2], [], [3]], "deep": [[[1], []], [[2]], []]})
    assert_equal([row["ids"] for row in rows], [np.array(x, "int64") for x in ([1, 2], [], [3])])
    assert [row["deep"] for row in rows] == [[[1], []], [[2]], []]


def test_a_cut_reads_no_column_of_objects_or_under_list():
    texts = np.broadcast_to(np.array("text", object), 2**40)
    assert nest.take({"text": texts, "none": None}, [5])["text"].tolist() == ["text"]
    loop = []
    loop += [loop, loop]
    assert nest.take({"a": loop, "b": loop}, 1, {"a": list, "b": None})["a"] is loop
