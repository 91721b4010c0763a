import pickle
import tracemalloc

import numpy as np
import pytest

import nest
from nest import RaggedTensor, SparseTensor, TensorArray
from nest.testing import assert_equal

SPARSE = SparseTensor([[0, 2], [1, 0]], [5.0, 7.0], [2, 3])
WORDS = RaggedTensor.from_row_lengths([1, 2, 3, 4], [3, 0, 1])
SENTENCES = RaggedTensor.from_row_splits(WORDS, [0, 1, 3])


def test_tensor_stands_for_dense_arrays():
    assert isinstance(np.zeros(3), nest.Tensor) and issubclass(np.ndarray, nest.Tensor)
    assert not isinstance(SPARSE, nest.Tensor) and not issubclass(list, nest.Tensor)
    subclass = type("Mine", (nest.Tensor,), {})
    assert isinstance(subclass(), nest.Tensor) and not isinstance(np.zeros(3), subclass)


def test_a_sparse_tensor_densifies():
    assert (SPARSE.shape, SPARSE.dtype) == ((2, 3), "float64")
    assert SPARSE.to_dense().tolist() == [[0, 0, 5], [7, 0, 0]]
    assert SparseTensor([[1]], ["a"], nest.TensorShape([2])).to_dense().tolist() == ["", "a"]
    assert SparseTensor([], [], [0, 2]).to_dense().shape == (0, 2)
    assert SparseTensor([[]], [np.int8(3)], []).to_dense() == 3


def test_a_ragged_tensor_knows_its_rows():
    assert SENTENCES.to_list() == [[[1, 2, 3]], [[], [4]]]
    assert SENTENCES.to_dense().tolist() == [[[1, 2, 3], [0, 0, 0]], [[0, 0, 0], [4, 0, 0]]]
    assert (SENTENCES.ragged_rank, SENTENCES.shape) == (2, (2, None, None))
    assert SENTENCES.values.value_rowids().tolist() == [0, 0, 0, 2]
    assert SENTENCES.flat_values is WORDS.values
    assert RaggedTensor.from_row_lengths([], []).to_dense().shape == (0, 0)
    assert_equal(eval(repr(SENTENCES), {"RaggedTensor": RaggedTensor, **vars(np)}), SENTENCES)


def test_a_tensor_array_is_written_read_and_stacked():
    empty = TensorArray("float32", 2)
    full = empty.write(1, [3, 4]).write(0, np.array([1, 2], "float32"))
    assert (empty.element_shape, full.element_shape, full.size()) == (None, (2,), 2)
    assert_equal(full.stack(), np.array([[1, 2], [3, 4]], "float32"))
    assert_equal(empty.unstack(full.stack()), full)
    assert TensorArray("int8", 0, True).write(2, 5).read(2) == 5
    assert TensorArray("int8", element_shape=[3]).stack().shape == (0, 3)
    assert repr(full) == "<TensorArray of 2 float32 elements of shape (2,)>"


@pytest.mark.parametrize("value", [SPARSE, SENTENCES, TensorArray("int8", 2).write(0, 1)])
def test_values_pickle(value):
    assert_equal(pickle.loads(pickle.dumps(value)), value)


def test_expand_composites_opens_values_and_rebuilds_them_unchecked():
    parts = [SPARSE.indices, SPARSE.values, SPARSE.dense_shape]
    parts += [WORDS.flat_values, SENTENCES.row_splits, WORDS.row_splits]
    assert list(map(id, nest.flatten([SPARSE, SENTENCES], True))) == list(map(id, parts))
    assert_equal(nest.pack_sequence_as([SPARSE, SENTENCES], parts, True), [SPARSE, SENTENCES])
    assert nest.map_structure(len, SPARSE, expand_composites=True).indices == 2
    with pytest.raises(nest.StructureError):
        nest.assert_same_structure(WORDS, SENTENCES, expand_composites=True)


LOOSE = TensorArray("int8", 2, infer_shape=False)


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        (lambda: nest.Tensor([1]), "is for isinstance"),
        (lambda: SparseTensor([[0, 3]], [1], [2, 3]), r"indices\[0\] is \[0, 3\], outside.*from 0"),
        (lambda: SparseTensor([[-1]], [1], [2]), "outside"),
        (lambda: SparseTensor([0, 1], [1, 1], [2]), r"must have \(2, 1\)"),
        (lambda: SparseTensor([[0.5]], [1], [2]), "must hold integers"),
        (lambda: SparseTensor([[0]], [1], [-1]), "0 or more"),
        (lambda: SparseTensor([[0], [1, 1]], [1, 1], [2]), "uneven"),
        (lambda: SparseTensor([[0]], None, [2]), "values must be a dense array"),
        (lambda: SparseTensor([[1], [1]], [1, 2], [2]).to_dense(), r"\[1\] has two values"),
        (lambda: RaggedTensor(), "from_row_splits"),
        (lambda: RaggedTensor.from_row_splits([1, 2], [0, 2, 1]), "not decrease.*from_row_lengths"),
        (lambda: RaggedTensor.from_row_splits([1, 2], [1, 2]), "start with 0"),
        (lambda: RaggedTensor.from_row_splits([1, 2], [0, 1]), "end at 1, but values has 2"),
        (lambda: RaggedTensor.from_row_splits(1, [0]), "is a scalar"),
        (lambda: RaggedTensor.from_row_splits([], np.zeros(1, "int8")), "int32 or int64"),
        (lambda: RaggedTensor.from_row_splits(WORDS, np.array([0, 3], "int32")), "cast them"),
        (lambda: RaggedTensor.from_row_lengths([1], [2, -1]), "0 or more"),
        (lambda: RaggedTensor.from_row_lengths([1], [2]), "add up to 2"),
        (lambda: TensorArray("int8", -1), "dynamic_size=True"),
        (lambda: TensorArray("int8", 0, [3]), "True, False or None"),
        (lambda: LOOSE.write(2, 1), "let it grow"),
        (lambda: LOOSE.write(0, 0.5), "cannot hold 0.5"),
        (lambda: nest.TensorArray("float32", 1).write(0, 2**24 + 1), "cannot hold 16777217"),
        (lambda: nest.TensorArray("float32", 1).unstack([1700000000.5]), "cannot hold 1700000000"),
        (lambda: LOOSE.write(0, np.ones(1)), "cannot hold float64"),
        (lambda: LOOSE.read(0), "not been written"),
        (lambda: LOOSE.read(-1), "Cannot read index -1"),
        (lambda: LOOSE.unstack(1), "use write"),
        (lambda: LOOSE.write(0, 1).write(1, [1]).stack(), r"index 1 has .* shape \(1,\)"),
        (lambda: TensorArray("int8", 2).write(0, 1).write(1, [1]), r"have shape \(\)"),
    ],
)
def test_a_slip_is_explained(slip, message):
    with pytest.raises((TypeError, ValueError, IndexError), match=message):
        slip()


def test_a_tensor_array_unstacks_an_object_vector_into_arrays():
    texts = nest.TensorArray("string", 2).unstack(np.array(["a", "b"], object))
    assert texts.read(1).shape == () and texts.stack().tolist() == ["a", "b"]


def test_concat_joins_along_the_first_axis():
    array = nest.TensorArray("int8", 2, element_shape=[None, 1], infer_shape=False)
    joined = array.write(1, [[3]]).write(0, [[1], [2]]).concat()
    assert (joined.tolist(), joined.dtype) == ([[1], [2], [3]], "int8")
    assert nest.TensorArray("int8", element_shape=[5, 2]).concat().shape == (0, 2)
    free = nest.TensorArray("string", 2, infer_shape=False)
    assert free.write(0, ["a"]).write(1, [b"\xff"]).concat().tolist() == ["a", b"\xff"]
    for faulty, message in (
        (array.write(0, [[1]]), "not been written"),
        (free.write(0, "a").write(1, "b"), "scalars; use stack"),
        (free.write(0, [["a"]]).write(1, ["b"]), r"index 1 has a NumPy tensor of shape \(1,\)"),
    ):
        with pytest.raises(ValueError, match=message):
            faulty.concat()


def test_a_write_copies_little_and_leaves_every_earlier_array_as_it_was():
    full = nest.TensorArray("int32", 20_000).unstack(np.arange(20_000, dtype="int32"))
    tracemalloc.start()
    versions = [full.write(index, -1) for index in (0, 4095, 4096, 19_999)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000 * 8  # One copy of the references would take that.
    assert [np.flatnonzero(each.stack() < 0).tolist() for each in (full, *versions)] == [
        [],
        [0],
        [4095],
        [4096],
        [19_999],
    ]
