import enum

import numpy as np
import pytest
from corpus import KINDS, Point
from hypothesis import given
from hypothesis import strategies as st

import nest
from nest import RaggedTensor, SparseTensor, Structure
from nest.testing import assert_equal
from nest.testing.strategies import dtypes, nests, values

SIZES = st.lists(st.integers(0, 3), max_size=3)
COMPONENTS = st.one_of(
    st.builds(nest.TensorStructure, dtypes(), SIZES),
    st.builds(nest.SparseTensorStructure, dtypes(), SIZES),
    st.builds(nest.RaggedTensorStructure, dtypes(), st.just([2, None, None]), st.just(2)),
    st.just(nest.NoneStructure()),
)


@st.composite
def elements(draw):
    # In a tuple, so that no empty list makes a tensor of the whole.
    components = draw(nests(COMPONENTS)), nest.TensorStructure("int8", [])
    structure = nest.NestedStructure(nest.traverse(lambda x: () if x == [] else None, components))
    return draw(st.lists(values(structure), min_size=1, max_size=3))


@given(elements())
def test_unstack_undoes_stack(xs):
    batch = nest.stack(xs)
    assert_equal(nest.unstack(batch), xs)
    assert Structure.from_value(batch) == Structure.from_value(xs[0]).batch(len(xs))
    assert_equal(nest.concatenate([batch, nest.stack(xs[:1])]), nest.stack(xs + xs[:1]))
    assert_equal(nest.pad_and_stack(xs), batch)


@pytest.mark.parametrize("make", [make for make, _ in KINDS.values()], ids=KINDS)
def test_a_batch_has_the_elements_containers(make):
    batch = nest.stack([make(np.int8(1), None), make(np.int8(2), None)])
    assert_equal(batch, make(np.array([1, 2], "int8"), None))
    assert type(nest.unstack(batch)[1]) is type(batch)


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_any_axis_agrees_with_numpy_for_dense_and_sparse(axis):
    dense = [np.array([[0, 1, 2], [3, 0, 0]]), np.array([[0, 0, 4], [0, 5, 0]])]
    sparse = [SparseTensor(np.argwhere(x), x[x != 0], x.shape) for x in dense]
    for ours, theirs in ((nest.stack, np.stack), (nest.concatenate, np.concatenate)):
        assert_equal(ours(dense, axis), theirs(dense, axis))
        assert_equal(ours(sparse, axis).to_dense(), theirs(dense, axis))
    assert_equal(nest.unstack(nest.stack(sparse, axis), axis), sparse)
    assert_equal(nest.unstack(nest.stack(dense, axis), axis), dense)


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        ([0, 0.75], np.array([0, 0.75])),
        ([True, 2], np.array([1, 2], "int64")),
        ([np.int8(1), np.float32(0.5)], np.array([1, 0.5], "float32")),
        ([np.ones(1, "uint8"), np.full(1, -1, "int8")], np.array([[1], [-1]], "int16")),
        (["a", "bcd"], np.array(["a", "bcd"])),
        ([b"a\0", b"b"], np.array([b"a\0", b"b"], object)),
        ([[], np.ones(0, "int8")], np.ones((2, 0), "int8")),
        ([np.ones(2**18)] * 2, np.ones((2, 2**18))),
    ],
)
def test_dtypes_are_promoted_and_nothing_is_cut(column, expected):
    assert_equal(nest.stack(column), expected)


def test_masks_are_kept():
    masked = np.ma.array([1, 2], mask=[False, True])
    assert nest.stack([masked, masked]).tolist() == [[1, None]] * 2
    assert nest.pad_and_stack([masked, masked[:1]]).tolist() == [[1, None], [1, 0]]


def test_ragged_tensors_of_different_heights_stack():
    rows = [RaggedTensor.from_row_lengths([1, 2], lengths) for lengths in ([2], [1, 1])]
    assert nest.stack(rows).to_list() == [[[1, 2]], [[1], [2]]]
    assert_equal(nest.unstack(rows[1]), [np.int64([1]), np.int64([2])])


RAGGED = RaggedTensor.from_row_lengths([1], [1])


@pytest.mark.parametrize(
    ("first", "last", "message"),
    [
        ({"a": 1}, {"a": 1, "b": 2}, "element 2 has extra key 'b'"),
        (np.ones(2), np.ones(3), r"element 2 has float64 \(3,\); use pad_and_stack"),
        (1, None, r"element 0 has int64 \(\), but element 2 has None"),
        (None, 1, "element 0 has None, but element 2"),
        (1, "1", "element 2 has string"),
        (np.ones(1), np.array(["1"]), "element 2 has string"),
        (1, 2**63, "in element 2, 9223372036854775808 does not fit"),
        (1, {"a": 1}, "in element 2, a dict is no tensor"),
        ([np.ones(1)], [], "element 2 has 0"),
        (np.ones((1, 1)), RAGGED, "element 2 has ragged"),
        (1, nest.TensorStructure("int64", []), "element 2 .* holds no values"),
        (nest.TensorArray("int8"), nest.TensorArray("int8"), "no batched form"),
    ],
)
def test_an_error_names_the_element_and_the_path(first, last, message):
    with pytest.raises(nest.StructureError, match=message) as caught:
        nest.stack([Point(0, first), Point(0, first), Point(0, last)])
    assert caught.value.path == ("y",) and "at ['y']" in str(caught.value)


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        (lambda: nest.stack([]), "elements is empty"),
        (lambda: nest.stack({"a": [1]}), "must be a list of nests"),
        (lambda: nest.stack([1], 1), "axis 1 is out of range"),
        (lambda: nest.stack([RAGGED], 1), "axis 0 only"),
        (lambda: nest.concatenate([np.ones((1, 2)), np.ones((1, 3))]), "batch 1 has float64"),
        (lambda: nest.unstack({"a": [1], "b": [1, 2]}), r"\['b'\]: axis 0 has size 2, but 1 at"),
        (lambda: nest.unstack({"a": 1}), r"out of range for shape \(\)"),
        (lambda: nest.unstack({"a": None}), "has no tensor"),
    ],
)
def test_a_slip_is_explained(slip, message):
    with pytest.raises(TypeError, match=message):
        slip()


def test_text_comes_through_unchanged():
    split = enum.Enum("Split", {"TRAIN": "train"}, type=str).TRAIN
    assert nest.stack([split, "a"]).tolist() == ["train", "a"]
    assert nest.pad_and_stack([[], ["a"]], split).tolist() == [["train"], ["a"]]
    assert nest.stack(["a", b"\xff"]).tolist() == ["a", b"\xff"]
    objects = [np.array(row, object) for row in ([], [b"b"])]
    assert nest.pad_and_stack(objects).tolist() == [[b""], [b"b"]]


def test_packing_new_row_splits_forgets_a_batchs_old_row_length():
    a, b = (nest.stack([RaggedTensor.from_row_lengths([1] * n, [1] * n)] * 2) for n in (2, 3))
    assert nest.pack_sequence_as(a, nest.flatten(b, True), True).to_dense().shape == (2, 3, 1)
    assert nest.pack_sequence_as(a, nest.flatten(a, True), True).shape == (2, 2, None)
