import numpy as np
import pytest
from corpus import Point

import nest


def padded(*arguments):
    return nest.map_structure(np.ndarray.tolist, nest.pad_and_stack(*arguments))


def test_the_default_pads_to_the_longest_with_zero_or_no_text():
    elements = [Point([[1, 2]], ["a"]), Point([[3], [4]], []), Point([], ["b", "cd"])]
    assert padded(elements) == Point(
        [[[1, 2], [0, 0]], [[3, 0], [4, 0]], [[0, 0], [0, 0]]], [["a", ""], ["", ""], ["b", "cd"]]
    )
    assert nest.pad_and_stack([[], [1]]).dtype == "int64"


def test_options_may_be_prefixes_and_a_sequence_of_sizes_is_one_shape():
    elements = [{"pair": Point([1], [2]), "text": ["a"], "n": 1}]
    result = padded(
        elements, {"pair": -1, "text": "<pad>", "n": 0}, {"pair": (2,), "text": [2], "n": None}
    )
    assert result == {"pair": Point([[1, -1]], [[2, -1]]), "text": [["a", "<pad>"]], "n": [1]}
    assert padded([([[1]], [[2]])], np.float32(9), (None, 2)) == ([[[1, 9]]], [[[2, 9]]])
    assert padded([[True], []], 1, [-1]) == [[True], [True]]


def test_sparse_tensors_grow_to_the_largest():
    elements = [nest.SparseTensor([[n - 1]], [n], [n]) for n in (1, 2)]
    assert nest.pad_and_stack(elements, 0).to_dense().tolist() == [[1, 0], [0, 2]]


@pytest.mark.parametrize(
    ("last", "value", "shape", "message"),
    [
        ([1, 2, 3], None, [2], r"element 1 has int64 \(3,\), longer than padded_shapes' \(2,\)"),
        ([[1]], None, None, "element 1 .* of another rank"),
        ([1], None, [2, 2], "padded_shapes has"),
        ([1], 0.5, None, "int64 cannot hold the padding value 0.5"),
        ([1], np.ones(2), None, "is a known scalar"),
        ([1], {"x": 0}, None, "padding_values has a dict"),
    ],
)
def test_an_error_names_the_path(last, value, shape, message):
    with pytest.raises(nest.StructureError, match=message) as caught:
        nest.pad_and_stack([{"k": [1]}, {"k": last}], {"k": value}, {"k": shape})
    assert caught.value.path == ("k",)


def test_composites_refuse_padding_that_they_cannot_hold():
    with pytest.raises(nest.StructureError, match="padded with zeros"):
        nest.pad_and_stack([nest.SparseTensor([[0]], [1], [1])], -1)
    with pytest.raises(nest.StructureError, match="to_dense"):
        nest.pad_and_stack([nest.RaggedTensor.from_row_lengths([1], [1])], None, [1, 5])
