"""No part of a batch ends up beside other rows than its own."""

import collections
import dataclasses
import datetime
import re

import numpy as np
import pytest

import nest
from nest.testing import assert_equal


@pytest.mark.parametrize("labels", [("cat", "cat"), ("cat", "dog"), (1, 2), ({"a": 1}, {"a": 1})])
def test_concatenate_asks_for_the_axis_of_a_tuple_of_plain_values(labels):
    batch = [np.ones((2, 3)), labels]
    with pytest.raises(nest.StructureError, match=r"at \[1\]: .*axis=\{1: list\}"):
        nest.concatenate([batch, batch])
    assert nest.concatenate([batch, batch], {1: list})[1] == labels * 2
    assert nest.concatenate([batch, batch], {1: None})[1] is labels


def test_numbers_are_rows_in_a_dict_and_the_error_says_so():
    with pytest.raises(nest.StructureError, match="a row of each number, use a dict"):
        nest.concatenate([(0.5, 3), (0.25, 4)])


def test_a_number_beside_rows_in_a_tuple_is_still_a_row():
    assert_equal(nest.concatenate([(np.ones(2), 0.5)] * 2), (np.ones(4), np.full(2, 0.5)))


@pytest.mark.parametrize("indices", [(0, 1), (), np.nonzero(np.eye(2)), (np.arange(2), [1, 0])])
@pytest.mark.parametrize("batch", [np.eye(2), [[1, 2], [3, 4]], {}])
def test_a_tuple_is_no_indices(batch, indices):
    with pytest.raises(TypeError, match="one index for each axis"):
        nest.take(batch, indices)


@pytest.mark.parametrize("name", ["padding_values", "padded_shapes", "side", "multiple_of", "axis"])
@pytest.mark.parametrize("allow_missing", [True, {"a": True}, {"a": {"labels": True}}])
def test_an_option_for_a_key_that_no_element_has_needs_allow_missing_to_name_it(
    name, allow_missing
):
    rows, option = [{"a": {"labels": [1]}}, {"a": {}}], {name: {"a": {"lables": None}}}
    with pytest.raises(nest.StructureError, match=f"{name} has extra key 'lables'"):
        nest.pad_and_stack(rows, **option, allow_missing=allow_missing)
    named = {"a": {"labels": True, "lables": True}}
    assert nest.pad_and_stack(rows, **option, allow_missing=named)["a"]["labels"].shape == (2, 1)


def test_an_option_for_a_key_of_a_later_element_is_not_the_fault():
    with pytest.raises(nest.StructureError, match=r"at \[0\]: element 1 .*allow_missing="):
        nest.pad_and_stack([({"a": [1]},), ({"a": [1], "b": [1]},)], ({"b": -100},))


def test_a_nested_option_for_what_is_kept_whole_has_its_path():
    with pytest.raises(nest.StructureError, match=r"at \['a'\]: element 0 has a leaf"):
        nest.pad_and_stack([{"a": [1]}], {"a": [0]}, is_leaf=lambda x: type(x) is list)


@dataclasses.dataclass
class Points:
    x: np.ndarray


class Table(dict):
    pass


ATTRIBUTES = [
    lambda x: x > 0,
    lambda x: x[:],
    np.ndarray.tolist,
    lambda x: tuple(x.tolist()),
    lambda x: {"mask": x > 0},
    lambda x: collections.OrderedDict(a={"mask": x > 0}),
    lambda x: [x > 0],
    collections.deque,
    lambda x: range(3),
]
CALLS = [
    lambda batch: nest.take(batch, [2, 1, 0]),
    lambda batch: nest.take([batch], slice(1))[0],
    lambda batch: nest.split(batch, 2)[0],
    lambda batch: nest.unstack({"k": batch}, {"k": 0})[0]["k"],
    lambda batch: nest.concatenate([batch, batch]),
    lambda batch: nest.concatenate([batch, batch], allow_missing=True),
]


@pytest.mark.parametrize("make", [Points, lambda x: Table(x=x)])
@pytest.mark.parametrize("attribute", ATTRIBUTES)
@pytest.mark.parametrize("call", CALLS)
def test_an_attribute_with_as_many_rows_as_the_batch_is_unavailable(make, attribute, call):
    batch = make(x := np.array([1, -1, -1]))
    batch.mask, batch.mean, batch.names = (mask := attribute(x)), np.zeros(5), ["a", "b"]
    result = call(batch)
    with pytest.raises(nest.StructureError, match=r"mask is unavailable: .*as many rows"):
        list(result.mask)
    assert (result.mean.shape, result.names, batch.mask is mask) == ((5,), ["a", "b"], True)


def test_what_all_elements_share_holds_no_rows():
    element = Points(np.ones(2))
    element.mean = [0.5, 0.4, 0.3]
    element.loop = loop = []
    loop.append(loop)
    assert nest.stack([element] * 3).mean == [0.5, 0.4, 0.3]
    assert nest.take(element, [0]).loop is loop


def test_such_an_attribute_may_have_its_rows_along_the_batchs_axis():
    batch = Points(np.ones((2, 3)))
    batch.mask = batch.x > 0
    assert "unavailable" in repr(nest.take(batch, [2, 1, 0], 1).mask)


@dataclasses.dataclass
class Counted:
    x: np.ndarray
    n: int = dataclasses.field(init=False)
    centred: np.ndarray = dataclasses.field(init=False)

    def __post_init__(self):
        self.n, self.centred = len(self.x), self.x - self.x.mean()
        self.first = self.x.tolist()


@pytest.mark.parametrize("size", [2, 3])
def test_a_derived_field_of_the_whole_batch_is_derived_for_the_joined_one(size):
    whole, axis = Counted(np.arange(4.0)), {"n": None}
    whole.extra = [0] * 4
    pieces = nest.split(whole, size, axis)
    assert (pieces[0].n, pieces[0].first) == (size, list(range(size)))
    joined = nest.concatenate(pieces, axis)
    assert (joined.n, joined.first) == (4, [0, 1, 2, 3])
    assert_equal(joined.centred, whole.centred)  # It has rows, so it is cut and joined.


def test_a_field_that_was_set_by_hand_must_still_be_equal():
    a, b = Counted(np.ones(2)), Counted(np.ones(2))
    b.n = 7
    with pytest.raises(nest.StructureError, match="must be equal"):
        nest.concatenate([a, b], {"n": None})


def test_a_derived_field_must_be_equal_in_elements_that_are_stacked():
    with pytest.raises(nest.StructureError, match="must be equal"):
        nest.stack(
            [Counted(np.ones(1)), Counted(np.ones(2))], {"x": list, "centred": list, "n": None}
        )


@pytest.mark.parametrize(
    ("dtype", "small"), [("float16", 1e-8), ("float32", -1e-50), ("complex64", 1e-50j)]
)
def test_a_dtype_does_not_hold_a_float_that_it_would_make_zero(dtype, small):
    one = np.ones(1, dtype)
    assert nest.stack([one[0], small])[1] == nest.concatenate([one, [small]])[1] == small
    with pytest.raises(nest.StructureError, match="cannot hold the padding value"):
        nest.pad_and_stack([one, one[:0]], small)
    assert nest.stack([one[0], 1e-7, 0.0]).dtype == dtype


def test_pythons_times_pad_too():
    batch = nest.pad_and_stack([np.ones(0, "m8[ns]")], datetime.timedelta(microseconds=1), 1)
    assert batch.astype("int64").tolist() == [[1000]]


@pytest.mark.parametrize("join", [nest.pad_and_stack, nest.concatenate])
@pytest.mark.parametrize(
    ("wrap", "option"), [(dict, "True"), (lambda x: {"info": x, "n": 1}, "{'info': True}")]
)
def test_the_option_for_many_missing_keys_is_short_and_works(join, wrap, option):
    rows = [wrap({f"a_rather_long_key_{n}_{k}": 1 for k in range(100)}) for n in range(2)]
    with pytest.raises(nest.StructureError) as caught:
        join(rows)
    assert re.search(r"allow_missing=(.*?)(; |\.$)", str(caught.value))[1] == option
    assert len(nest.flatten(join(rows, allow_missing=eval(option)))) >= 200


def test_an_option_that_cannot_be_short_is_described_rather_than_cut():
    batch = {f"key_{n}": np.ones(2 + n % 2) for n in range(200)}
    with pytest.raises(nest.StructureError, match=r"axis with None at \['key_\d+'\] and 99 more"):
        nest.take(batch, 0)
