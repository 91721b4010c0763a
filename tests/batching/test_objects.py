import array
import decimal
import pathlib
import uuid

import numpy as np
import pytest
from corpus import Data, Point
from programs import run_example

import nest
from nest.testing import assert_equal

PATHS = [pathlib.Path("a"), pathlib.Path("b")]


def is_list(subtree):
    return isinstance(subtree, list)


@pytest.mark.parametrize("join", [nest.stack, nest.pad_and_stack])
@pytest.mark.parametrize(
    "column",
    [
        PATHS,
        [uuid.UUID(int=1), None],
        [None, "text"],
        ["a", PATHS[0]],
        [decimal.Decimal(1), {2}],
        [np.float32, range(3)],
    ],
)
def test_objects_ride_along_and_come_back_themselves(join, column):
    batch = join([{"x": value, "n": 1} for value in column])
    assert (batch["x"].dtype, batch["x"].shape) == (object, (2,))
    rows = nest.unstack(nest.concatenate(nest.split(batch, 1)))
    for index, value in enumerate(column):
        assert rows[index]["x"] is nest.take(batch, index)["x"] is value


def test_unstack_gives_the_objects_of_any_vector():
    assert nest.unstack(np.array([None, {}], object)) == [None, {}]
    assert nest.unstack(np.array([None, {}], object))[0] is None


def test_batches_of_text_join_those_with_some_nones():
    batches = nest.stack(["a", "b"]), nest.stack([None, "c"])
    assert nest.concatenate(batches).tolist() == ["a", "b", None, "c"]


class Param:
    shape, dtype = (2,), np.dtype("float32")


class Frames:
    def __array__(self, dtype=None, copy=None):
        return np.ones(2)


@pytest.mark.parametrize("value", [Param(), Frames(), array.array("i", [1])])
@pytest.mark.parametrize(
    ("call", "who"),
    [
        (lambda x: nest.stack([PATHS[0], x]), "element 1"),
        (lambda x: nest.pad_and_stack([x]), "element 0"),
        (lambda x: nest.concatenate([x]), "batch 0"),
        (nest.unstack, "the batch"),
        (nest.ravel, "the nest"),
    ],
)
def test_an_array_that_cannot_be_batched_is_refused_and_never_boxed(value, call, who):
    with pytest.raises(nest.StructureError, match=rf": {who} has an? \w+, an array that nest"):
        call(value)


@pytest.mark.parametrize(
    ("other", "found"),
    [(np.ones(1), r"element 1 has float64 \(1,\)"), (1, "element 1 has int64"), ({}, "a dict")],
)
def test_no_tensor_or_container_is_boxed_beside_an_object(other, found):
    with pytest.raises(nest.StructureError, match=found):
        nest.stack([PATHS[0], other])


@pytest.mark.parametrize("first", [[], [(0, 1)]])
def test_lists_of_pairs_point_to_is_leaf_which_makes_them_tensors(first):
    elements = [{"offsets": first}, {"offsets": [(0, 2), (3, 4)]}]
    with pytest.raises(nest.StructureError, match="pass is_leaf") as caught:
        nest.pad_and_stack(elements)
    assert caught.value.path == ("offsets",)
    batch = nest.pad_and_stack(elements, is_leaf=is_list)
    assert batch["offsets"].tolist() == [[[0, len(first)], [0, 0]], [[0, 2], [3, 4]]]


def test_numpys_scalars_in_a_list_that_is_kept_whole_keep_their_dtype():
    batch = nest.pad_and_stack([[np.int8(1), 2], [np.int8(3)]], is_leaf=is_list)
    assert_equal(batch, np.array([[1, 2], [3, 0]], "int8"))


@pytest.mark.parametrize(
    "column", [[[{"box": 1}], []], [[], [np.ones(1)]], [["a", 1], ["b", 2]], [[None], [1]]]
)
def test_any_other_list_that_is_kept_whole_is_an_object(column):
    batch = nest.stack(iter(column), is_leaf=is_list)
    assert batch.shape == (2,) and batch[0] is column[0] and batch[1] is column[1]


def test_a_list_of_objects_that_is_kept_whole_is_a_batchs_rows():
    batch = {"paths": PATHS, "n": np.arange(2)}
    assert nest.take(batch, [1], is_leaf=is_list)["paths"] == PATHS[1:]
    assert nest.unstack(batch, is_leaf=is_list)[1]["paths"] is PATHS[1]
    pieces = nest.split(batch, 1, is_leaf=is_list)
    assert nest.concatenate(pieces, is_leaf=is_list)["paths"].tolist() == PATHS


def test_every_function_follows_a_registry(registry):
    nest.register_leaf(lambda cls: cls in (tuple, Data), registry=registry)
    nest.register_node(Param, lambda p: ([p.value], None), _param, registry=registry)
    options, note = {"registry": registry}, Data(1, 2)
    element = {"p": _param(None, [np.ones(1)]), "pair": (1.0, 2.0), "note": note}
    for join in nest.stack, nest.pad_and_stack:
        batch = join([element] * 2, **options)
        assert batch["pair"].shape == (2, 2) and batch["note"][1] is note
    pieces = nest.split(nest.take(batch, [0, 0, 1], **options), 2, **options)
    assert nest.unstack(nest.concatenate(pieces, **options), **options)[2]["p"].value.shape == (1,)
    vector, unravel = nest.ravel(Point(element["p"], element["pair"]), **options)
    assert vector.tolist() == [1, 1, 2] and unravel(vector).y.shape == (2,)


def _param(_, children):
    param = Param()
    [param.value] = children
    return param


def test_the_replay_buffer_example_keeps_text_and_none():
    assert "sampled: ['open door 3', 3.0, None]" in run_example("replay_buffer.py")
