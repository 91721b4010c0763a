import collections
import pathlib

import numpy as np
import pytest
from corpus import Point
from hypothesis import given
from hypothesis import strategies as st

import nest
from nest import RaggedTensor, SparseTensor
from nest.testing import assert_equal


@pytest.mark.parametrize(
    ("value", "padding", "blank"),
    [
        (0.5, None, 0.0),
        (0.5, -1, -1.0),
        (3, -1, -1),
        (True, 0, False),
        (np.int8(3), -1, np.int8(-1)),
        ("a", None, ""),
        ("a", "<pad>", "<pad>"),
        ([1, 2], -1, [-1, -1]),
        ([[1], [2]], None, [[0], [0]]),
        (np.ones((2, 1), "uint8"), 9, np.full((2, 1), 9, "uint8")),
        (pathlib.Path("a"), None, None),
        (
            SparseTensor([[1]], [5], [2]),
            None,
            SparseTensor(np.zeros((0, 1), int), np.zeros(0, int), [2]),
        ),
        ({"a": [1], "b": Point(2, 3)}, -1, {"a": [-1], "b": Point(-1, -1)}),
    ],
)
@pytest.mark.parametrize("lacking", [{}, {"k": None}])
def test_what_is_missing_is_all_padding(value, padding, blank, lacking):
    rows = [lacking, {"k": value}, lacking]
    expected = nest.stack([{"k": each} for each in (blank, value, blank)])
    for allowed in True, {"k": True}:
        assert_equal(nest.pad_and_stack(rows, padding, allow_missing=allowed), expected)
        batches = [{"n": [0, 1], **lacking}, {"n": [2], **nest.stack(rows[1:2])}]
        joined = nest.concatenate(batches, padding_values=padding, allow_missing=allowed)
        assert_equal(joined["k"], nest.take(expected["k"], [0, 2, 1]))


def test_a_missing_ragged_tensor_has_no_items():
    ragged = RaggedTensor.from_row_lengths([1, 2], [2])
    assert nest.pad_and_stack([None, ragged], allow_missing=True).to_list() == [[], [[1, 2]]]
    joined = nest.concatenate([([7, 8], None), ([9], ragged)], allow_missing=True)
    assert joined[1].to_list() == [[], [], [1, 2]]


INFOS = st.dictionaries(
    st.sampled_from("cab"), st.none() | st.dictionaries(st.sampled_from("yx"), st.integers(1, 9))
)


@given(st.lists(INFOS, min_size=1, max_size=4), st.sampled_from([dict, collections.OrderedDict]))
def test_the_result_has_every_key_in_the_order_met(rows, cls):
    batch = nest.pad_and_stack(list(map(cls, rows)), allow_missing=True)
    assert type(batch) is cls and list(batch) == list(dict.fromkeys(k for r in rows for k in r))
    for key, part in batch.items():
        inner = [row.get(key) or {} for row in rows]
        assert list(part or ()) == list(dict.fromkeys(k for each in inner for k in each))
        for name, column in (part or {}).items():
            assert column.tolist() == [each.get(name, 0) for each in inner]
    halves = [nest.pad_and_stack([{**row, "n": 1}], allow_missing=True) for row in rows]
    assert_equal(
        nest.concatenate(halves, allow_missing=True), {**batch, "n": np.ones(len(rows), "int64")}
    )


def test_under_list_it_is_none_and_under_none_it_has_no_say():
    rows, axis = [{"n": 0}, {"n": 1, "box": {}, "task": "qa"}], {"box": list, "task": None}
    expected = {"n": np.int64([0, 1]), "box": [None, {}], "task": "qa"}
    assert_equal(nest.pad_and_stack(rows, axis=axis, allow_missing=True), expected)
    named = {"box": True, "task": True}
    batches = [nest.pad_and_stack([row], axis=axis, allow_missing=named) for row in rows]
    assert_equal(nest.concatenate(batches, axis, allow_missing=True), expected)


def test_options_may_name_a_key_that_no_element_has():
    options = {"padding_values": {"pixels": {"a": -1}}, "allow_missing": {"pixels": True}}
    assert list(nest.pad_and_stack([{"ids": [1]}], axis={"pixels": 1}, **options)) == ["ids"]
    assert nest.concatenate([{"ids": [1], "pixels": None}], **options)["pixels"] is None
    with pytest.raises(nest.StructureError, match="padding_values has extra key 'pixles'"):
        nest.pad_and_stack([{"ids": [1]}], {"pixles": 0}, allow_missing={"pixels": True})


@pytest.mark.parametrize(
    ("other", "message"),
    [({"a": 1}, "element 1 lacks key 'b'"), ({"b": None}, "element 1 has None")],
)
def test_it_holds_only_where_it_is_given(other, message):
    with pytest.raises(nest.StructureError, match=message):
        nest.pad_and_stack([{"a": 1, "b": 2}, other], allow_missing={"a": True})


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ((1, "a"), "element 1 has int64 .., but element 2 has string"),
        (((1, 2), (1,)), "element 1 has 2 items, but element 2 has 1"),
        (({"a": 1}, 5), "element 1 has a dict of 1 item, but element 2 has a leaf"),
    ],
)
def test_an_error_counts_the_elements_that_lack_the_part(values, message):
    with pytest.raises(nest.StructureError, match=message):
        nest.pad_and_stack([None, *values], allow_missing=True)


def test_a_batch_that_lacks_a_part_gets_as_many_rows_as_it_has():
    full = {"x": np.ones((4, 1)), "state": np.ones((2, 1), int), "loss": 0.5, "task": "qa"}
    batches, axis = [{"x": np.ones((4, 3))}, full], {"x": 1, "state": 1}
    joined = nest.concatenate(batches, axis, padding_values={"state": -1}, allow_missing=True)
    assert joined["state"].tolist() == [[-1, -1, -1, 1]] * 2
    assert joined["loss"].tolist() == [0, 0.5] and joined["task"] == "qa"


@pytest.mark.parametrize(
    ("batch", "message"),
    [({}, "no other part knows its rows"), ({"a": [1], "b": [1, 2]}, "differ")],
)
def test_a_batch_that_lacks_a_part_must_know_its_rows(batch, message):
    with pytest.raises(nest.StructureError, match=f"batch 0 lacks this part, and .*{message}"):
        nest.concatenate([batch, batch | {"k": [1]}], allow_missing=True)
