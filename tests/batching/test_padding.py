import datetime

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
        ([1, 2], 0.5, None, "int64 cannot hold the padding value 0.5"),
        ([1, 2], np.ones(2), None, "is a known scalar"),
        ([1], {"x": 0}, None, "padding_values has a dict"),
    ],
)
def test_an_error_names_the_path(last, value, shape, message):
    with pytest.raises(nest.StructureError, match=message) as caught:
        nest.pad_and_stack([{"k": [1]}, {"k": last}], {"k": value}, {"k": shape})
    assert caught.value.path == ("k",)


def test_composites_refuse_padding_that_they_cannot_hold():
    with pytest.raises(nest.StructureError, match="padded with zeros"):
        nest.pad_and_stack([nest.SparseTensor([[0]], [1], [1])], -1, [2])
    with pytest.raises(nest.StructureError, match="to_dense"):
        nest.pad_and_stack([nest.RaggedTensor.from_row_lengths([1], [1])], None, [1, 5])


def lists(batch):
    return nest.map_structure(np.ndarray.tolist, batch)


@pytest.mark.parametrize("form", [list, np.array, np.ma.array])
def test_side_and_multiple_act_on_the_first_axis_of_each_leaf_that_has_one(form):
    elements = [Point(form([[1, 2]]), 7), Point(form([[3], [4], [5]]), 8)]
    batch = nest.pad_and_stack(elements, -1, side="left", multiple_of=2)
    assert batch.x.tolist() == [[[-1, -1]] * 3 + [[1, 2]], [[-1, -1], [3, -1], [4, -1], [5, -1]]]
    assert batch.y.tolist() == [7, 8]


def test_a_given_shape_is_rounded_up_too_but_still_limits():
    assert nest.pad_and_stack([[1]], 0, [3], multiple_of=4).shape == (1, 4)
    with pytest.raises(nest.StructureError, match="longer than"):
        nest.pad_and_stack([[1] * 4], 0, [3], multiple_of=4)


def test_a_dict_of_options_may_leave_keys_out_at_any_depth():
    elements = [{"a": [1], "b": {"c": [2], "d": [3]}, "e": Point([4], [5])}]
    batch = nest.pad_and_stack(
        elements,
        {"b": {"c": -1}, "e": {"y": 9}},
        {"a": [3]},
        side={"b": "left"},
        multiple_of={"b": {"c": 2}, "e": 2},
    )
    assert lists(batch) == {
        "a": [[1, 0, 0]],
        "b": {"c": [[-1, 2]], "d": [[3]]},
        "e": Point([[4, 0]], [[5, 9]]),
    }


@pytest.mark.parametrize(
    ("option", "value"),
    [("padding_values", 1), ("padded_shapes", [2]), ("side", "left"), ("multiple_of", 2)],
)
def test_an_extra_key_in_an_option_is_an_error(option, value):
    with pytest.raises(nest.StructureError, match=rf"\['k'\]: {option} has extra key 'lables'"):
        nest.pad_and_stack(
            [{"k": {"ids": [1], "labels": [1]}}], **{option: {"k": {"lables": value}}}
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"side": "top"}, "side must be"),
        ({"side": {"k": b"left"}}, r"\['k'\]: side must be"),
        ({"multiple_of": 0}, "1 or more"),
        ({"multiple_of": 2.0}, "must be an integer"),
        ({"multiple_of": True}, "must be an integer"),
        ({"xp": "pytorch"}, "xp must be"),
        ({"is_leaf": 1}, "must be callable"),
    ],
)
def test_a_bad_option_is_refused(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        nest.pad_and_stack([{"k": 1}], **options)


def test_sparse_tensors_are_padded_on_the_left_and_ragged_ones_are_not():
    elements = [nest.SparseTensor([[0]], [n], [n]) for n in (1, 2)]
    batch = nest.pad_and_stack(elements, side="left", multiple_of=3)
    assert batch.to_dense().tolist() == [[0, 0, 1], [0, 2, 0]]
    with pytest.raises(nest.StructureError, match="to_dense"):
        nest.pad_and_stack([nest.RaggedTensor.from_row_lengths([1], [1])], side="left")


@pytest.mark.parametrize(
    ("dtype", "value", "expected"),
    [
        ("float32", -3.4028235e38, np.finfo("float32").min),
        ("float16", 65519.0, 65504),
        ("datetime64[s]", np.datetime64("NaT", "s"), "NaT"),
        ("datetime64[ns]", np.datetime64("2020-01-01"), "2020-01-01"),
        ("datetime64[D]", datetime.date(2020, 1, 1), "2020-01-01"),
        ("timedelta64[ms]", np.timedelta64("NaT", "ns"), "NaT"),
        ("timedelta64[ms]", datetime.timedelta(seconds=1), 1000),
        ("longdouble", -1, -1),
        ("uint64", 2**64 - 1, 2**64 - 1),
    ],
)
def test_padding_that_the_dtype_holds_is_taken(dtype, value, expected):
    batch = nest.pad_and_stack([np.zeros(1, dtype), np.zeros(2, dtype)], value)
    assert batch.dtype == dtype
    np.testing.assert_array_equal(batch[0, 1], np.array(expected, dtype))


@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        ("float32", -3.41e38),
        ("float16", 65520.0),
        ("datetime64[D]", np.datetime64("2020-01-01T12")),
        ("datetime64[ns]", np.datetime64("3000-01-01")),
        ("datetime64[s]", "soon"),
        ("int64", np.datetime64(1, "ns")),
        ("bool", b"x"),
        ("float16", 2049),
        ("complex64", 2**24 + 1),
        ("datetime64[D]", -1),
        ("datetime64[D]", "12"),
        ("datetime64[D]", np.timedelta64(1, "D")),
        ("timedelta64[D]", np.datetime64(1, "D")),
        ("U1,i1", ("<pad>", 300)),
        ("U1,i1", np.array(("<pad>", 300), "U5,i2")[()]),
        ("U1,i1", 7),
        ("i1,i1", (1, 2, 3)),
        ("(2,)i1,i1", ([1, 300], 0)),
    ],
)
def test_padding_that_the_dtype_would_change_is_refused(dtype, value):
    with pytest.raises(nest.StructureError, match="cannot hold the padding value"):
        nest.pad_and_stack([np.zeros(1, dtype)], value, [2])


@pytest.mark.parametrize(
    ("row", "value", "expected"),
    [
        (np.array(["a"]), "\0", "\0"),
        (np.array(["a"]), "né".encode(), "né"),
        (np.array([b"a"]), "né", "né".encode()),
        (np.array([b"a"], object), "<pad>", b"<pad>"),
        (np.array(["a"], object), b"<pad>", "<pad>"),
        (np.ones(1, "U3,f2"), None, ("", 0)),
        (np.ones(1, "U1,i1"), ("<pad>", 3), ("<pad>", 3)),
        (np.ones(1, "U1,i1"), np.array(("<pad>", 3), "U5,f8"), ("<pad>", 3)),
        (np.ones(1, "f4,i1"), -1, (-1, -1)),
        (np.ones(1, "float16"), 2049.0, 2048),
        (np.ones(1, "int8"), np.ma.masked, None),
    ],
)
def test_padding_comes_through_in_the_form_of_the_rows(row, value, expected):
    for form in np.asarray, np.ma.array:
        batch = nest.pad_and_stack([{"k": form(row)}], {"k": value}, [2])["k"]
        assert batch.tolist() == [[*row.tolist(), expected]]


def test_a_vector_of_objects_is_padded_with_any_object():
    rows = [np.array([{}] * count, object) for count in (1, 2)]
    assert nest.pad_and_stack(rows, ...).tolist() == [[{}, ...], [{}, {}]]


def test_concatenate_pads_the_other_axes_if_asked():
    batches = [{"ids": np.ones((1, 2), int), "y": [5]}, {"ids": [[2], [3]], "y": [6, 7]}]
    expected = {"ids": [[1, 1], [2, -1], [3, -1]], "y": [5, 6, 7]}
    assert lists(nest.concatenate(batches, padding_values={"ids": -1})) == expected
    columns = [batch["ids"] for batch in batches]
    assert nest.concatenate(columns, -1, padding_values=0).tolist() == [[1, 1, 2], [0, 0, 3]]
    sparse = [nest.SparseTensor([[0, n - 1]], [n], [1, n]) for n in (1, 2)]
    assert nest.concatenate(sparse, padding_values=0).to_dense().tolist() == [[1, 0], [0, 2]]
    with pytest.raises(nest.StructureError, match="pass padding_values"):
        nest.concatenate(batches)


def test_pythons_numbers_do_not_take_a_dtype_that_cannot_hold_the_padding():
    rows = [np.ones(1, "uint8"), [1, 2]]
    assert [nest.pad_and_stack(rows, value).dtype for value in (9, -1)] == ["uint8", "int64"]


@pytest.mark.parametrize("form", [np.asarray, np.ma.array, np.ndarray.tolist])
def test_a_padding_value_has_to_fit_only_the_leaves_that_are_padded(form):
    flags, sparse = form(np.ones((1, 2), bool)), nest.SparseTensor([[0, 0]], [1], [1, 1])
    rows = [{"ids": [[7] * n], "flags": flags, "sparse": sparse} for n in (1, 2)]
    for batch in nest.pad_and_stack(rows, -100), nest.concatenate(rows, padding_values=-100):
        assert batch["ids"].ravel().tolist() == [7, -100, 7, 7] and batch["flags"].dtype == bool


@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        (-100, "int64"),
        (0.5, "float64"),
        (False, "bool"),
        (np.int8(1), "int8"),
        ("<pad>", "<U5"),
        (b"\xff", "S1"),
    ],
)
def test_if_every_row_is_empty_the_padding_value_gives_the_dtype(value, dtype):
    batch = nest.pad_and_stack([[], []], value, [2])
    assert batch.dtype == dtype and batch.tolist() == [[value] * 2] * 2
    unpadded = nest.pad_and_stack([{"tags": []}] * 2, value)["tags"]
    assert unpadded.shape == (2, 0) and unpadded.dtype.kind == batch.dtype.kind
    assert nest.pad_and_stack([np.zeros(0, "float32")], 1, [1]).dtype == "float32"


def sparse(rows):
    dense = np.array(rows)
    return nest.SparseTensor(np.argwhere(dense), dense[dense != 0], dense.shape)


def dense(value):
    return value.to_dense() if isinstance(value, nest.SparseTensor) else value


@pytest.mark.parametrize("form", [list, np.array, np.ma.array, sparse])
@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("axis", [1, 2, -1, -3])
def test_pad_and_stack_pads_and_then_places_the_new_axis(form, side, axis):
    elements = [form([[1, 2]]), form([[3], [4], [5]])]
    batch = dense(nest.pad_and_stack(elements, axis=axis, side=side))
    expected = np.moveaxis(dense(nest.pad_and_stack(elements, side=side)), 0, axis)
    assert batch.tolist() == expected.tolist() and batch.flags.c_contiguous


@pytest.mark.parametrize("form", [list, np.array, sparse])
def test_concatenates_side_acts_on_the_first_axis_that_is_not_joined(form):
    batches, left = [form([[1, 2]]), form([[3], [4]])], {"padding_values": 0, "side": "left"}
    assert dense(nest.concatenate(batches, **left)).tolist() == [[1, 2], [0, 3], [0, 4]]
    assert dense(nest.concatenate(batches, 1, **left)).tolist() == [[0, 0, 3], [1, 2, 4]]


@pytest.mark.parametrize(("a", "b", "gap"), [(1, 2, -1), (1, 0.5, -1), ("a", "b", "<pad>")])
def test_uneven_lists_within_an_element_are_padded(a, b, gap):
    elements = [[[a, b], [b]], [[], [a], [b]]]
    right = [[[a, b], [b, gap], [gap, gap]], [[gap, gap], [a, gap], [b, gap]]]
    assert nest.pad_and_stack(elements, gap).tolist() == right
    assert nest.pad_and_stack(elements, gap, side="left")[0].tolist() == [[gap] * 2, *right[0][:2]]
    joined = nest.concatenate(elements, padding_values=gap, side="left")
    assert joined.tolist() == [[a, b], [gap, b], [gap, gap], [gap, a], [gap, b]]


def test_uneven_lists_follow_the_arrays_beside_them_and_need_one_depth():
    batch = nest.pad_and_stack([[[1], []], np.ones((1, 1), "int8")], -1)
    assert batch.dtype == "int8" and batch.tolist() == [[[1], [-1]]] * 2
    assert nest.pad_and_stack([[[[]], []]]).shape == (1, 2, 1, 0)
    with pytest.raises(nest.StructureError, match="both lists and scalars"):
        nest.pad_and_stack([[[1], 2]])
