"""Batching TensorDicts as their own functions do, and refusing what has no rows along an axis."""

import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.utils.rnn import pack_sequence
from versions import has

import nest

tensordict = pytest.importorskip("tensordict")
TensorDict = tensordict.TensorDict
# Most are 2, so that they coincide.
SIZES = st.sampled_from([2, 2, 2, 1, 3])
# Its own functions are the oracle. Earlier ones lose or repeat names, and fail on other data.
IS_RECENT = has("tensordict", "0.15")


def seen(batch, with_names=True):
    """Return all that there is to a TensorDict, as plain values."""
    if torch.is_tensor(batch):
        return batch.dtype, batch.shape, batch.tolist()
    if tensordict.is_non_tensor(batch):
        return type(batch).__name__, batch.batch_size, batch.tolist()
    if not tensordict.is_tensor_collection(batch):
        return list(map(seen, batch))
    entries = {key: seen(entry, with_names) for key, entry in batch.items()}
    return batch.batch_size, with_names and batch.names, entries


@st.composite
def makers(draw):
    """Draw the function that makes a TensorDict of a batch size, from a seed."""
    features = draw(st.lists(st.lists(SIZES, max_size=2), min_size=1, max_size=2))
    inner, is_named = (
        draw(st.none() | st.lists(SIZES, max_size=1)),
        IS_RECENT and draw(st.booleans()),
    )
    data = draw(st.sampled_from([None, "shared", "by row"] if IS_RECENT else [None]))

    def make(size, seed=0):
        def tensor(*shape):
            return torch.arange(math.prod([*size, *shape])).reshape((*size, *shape)) + seed

        entries = {f"x{n}": tensor(*shape) for n, shape in enumerate(features)}
        if inner is not None:
            entries["next"] = TensorDict({"y": tensor(*inner, 2)}, [*size, *inner])
        if data:
            entries["data"] = tensordict.NonTensorData(["cat", "dog"], batch_size=size)
        if data == "by row" and size:
            entries["data"] = tensordict.NonTensorStack.from_list(
                tensor().numpy().astype(str).tolist()
            )
        return TensorDict(entries, size, names=list("abc")[: len(size)] if is_named else None)

    return make


@pytest.fixture(scope="module", params=["nest's rules", "register_from"])
def rules(request):
    registry = nest.Registry()
    if request.param == "register_from":
        nest.register_from("torch", registry=registry)
    return {"registry": registry}


@given(makers(), st.lists(SIZES, max_size=2), SIZES, st.data())
def test_stack_and_unstack_are_the_packages_own(rules, make, size, count, data):
    rows, axis = [make(size, n) for n in range(count)], data.draw(st.integers(0, len(size)))
    expected = torch.stack(rows, axis)
    assert seen(nest.stack(rows, axis, **rules)) == seen(expected)
    assert seen(nest.pad_and_stack(rows, axis=axis, **rules)) == seen(expected)
    assert seen(nest.unstack(expected, axis, **rules)) == seen(expected.unbind(axis))
    assert nest.batch_size(expected, axis, **rules) == count


@given(makers(), st.lists(SIZES, min_size=1, max_size=2), SIZES, st.data())
def test_concatenate_and_split_are_the_packages_own(rules, make, size, other, data):
    axis = data.draw(st.integers(0, len(size) - 1))
    batches = [make(size), make([*size[:axis], other, *size[axis + 1 :]], 50)]
    expected = torch.cat(batches, axis)
    assert seen(nest.concatenate(batches, axis, **rules)) == seen(expected)
    for sizes in 2, [other, size[axis]]:
        assert seen(nest.split(expected, sizes, axis, **rules)) == seen(expected.split(sizes, axis))


INDICES = [
    0,
    -1,
    slice(0, 1),
    slice(None),
]
INDICES += map(torch.tensor, ([0], [-1, 0], [[0, 0], [-1, 0]], [[0], [-1]], [[0, -1]]))


@given(makers(), st.lists(SIZES, min_size=1, max_size=2), st.sampled_from(INDICES), st.data())
def test_take_is_the_packages_own_indexing(rules, make, size, indices, data):
    batch, axis = make(size), data.draw(st.integers(0, len(size) - 1))
    expected = batch[(*[slice(None)] * axis, indices)]
    assert seen(nest.take(batch, indices, axis, **rules)) == seen(expected)


@given(makers(), st.lists(SIZES, min_size=1, max_size=3), st.lists(SIZES, max_size=1))
def test_pad_and_stack_is_the_packages_own_pad_sequence(rules, make, lengths, inner):
    rows = [make([length, *inner], n) for n, length in enumerate(lengths)]
    ours, theirs = nest.pad_and_stack(rows, -1, **rules), tensordict.pad_sequence(rows, 0, -1)
    assert ours.names == [None, *rows[0].names]
    assert seen(ours, False) == seen(theirs, False)  # It drops the names if it pads.


def test_an_axis_beyond_the_batch_axes_leaves_the_batch_size_alone():
    batch = TensorDict({"x": torch.ones(2, 2), "pets": ["cat", "dog"]}, [2], names=["env"])
    unbatched = TensorDict({"x": torch.ones(2, 2), "task": "qa"}, [])
    for result in nest.concatenate([batch, batch], -1), nest.take(batch, 0, 1):
        assert (result.batch_size, result.names) == ((2,), ["env"])
        assert list(result["pets"]) == ["cat", "dog"]
    for result in nest.take(unbatched, [0]), nest.concatenate([unbatched] * 2):
        assert (result.batch_size, result["task"]) == ((), "qa")


def test_a_tensor_dict_without_tensors_knows_its_rows():
    hollow = TensorDict({}, [3, 2])
    assert nest.batch_size(hollow) == 3 and nest.take(hollow, [0], 1).batch_size == (3, 1)
    assert nest.stack([hollow] * 4).batch_size == (4, 3, 2)


def test_lazy_stacks_and_tensorclasses_are_told_their_rows():
    @tensordict.tensorclass
    class Step:
        x: torch.Tensor
        name: str
        reward: torch.Tensor = None

    steps = [Step(torch.ones(2), name, batch_size=[]) for name in "ab"]
    batch = nest.stack(steps)
    assert (batch.batch_size, batch.name, batch.reward) == ((2,), ["a", "b"], None)
    assert [(row.batch_size, row.name) for row in nest.unstack(batch)] == [((), "a"), ((), "b")]
    lazy = tensordict.lazy_stack([TensorDict({"x": torch.ones(2, 2)}, [2])] * 2, 1)
    assert (nest.stack([lazy] * 2).stack_dim, nest.take(lazy, 0).stack_dim) == (2, 0)
    assert seen(nest.take(lazy, 0, 1)) == seen(lazy[:, 0])


def test_padding_options_and_missing_keys_reach_a_tensor_dict():
    rows = [TensorDict({"x": torch.ones(n)}, [n]) for n in (1, 3)]
    rows[0]["word"], rows[1]["y"] = tensordict.NonTensorStack("a"), torch.ones(3)
    batch = nest.pad_and_stack(rows, side="left", multiple_of=2, allow_missing=True)
    assert batch.batch_size == (2, 4) and batch["y"].tolist() == [[0] * 4, [0, 1, 1, 1]]
    assert batch["word"] == [[None, None, None, "a"], [None] * 4]
    assert nest.pad_and_stack(rows[:1], padded_shapes=[2])["word"] == [["a", None]]
    tasks = [TensorDict({"task": "qa"})] * 2
    assert (
        nest.stack(tasks, {"task": None})["task"] == "qa"
        and nest.stack(tasks)["task"] == ["qa"] * 2
    )


BATCH = TensorDict({"a": torch.ones(2, 2), "b": torch.ones(2, 2, 2)}, [2, 2])
SOME = BATCH.select("a"), BATCH


@pytest.mark.parametrize(
    "call",
    [
        lambda: nest.take(BATCH, 0, {"a": 1}),
        lambda: nest.take(BATCH, 0, -1),
        lambda: nest.take(BATCH, [1, 0], {"a": None}),
        lambda: nest.stack([BATCH] * 2, {"a": list}),
        lambda: nest.stack([BATCH, BATCH.to_dict()]),
        lambda: nest.stack([BATCH, TensorDict(BATCH.to_dict(), [2])]),
        lambda: nest.stack([TensorDict({"task": task}) for task in "ab"], {"task": None}),
        lambda: nest.concatenate([tensordict.lazy_stack([BATCH.select("a"), b]) for b in SOME]),
        lambda: nest.pad_and_stack([BATCH], multiple_of={"a": 4}),
    ],
)
def test_what_would_leave_the_batch_size_to_a_guess_is_refused(call):
    with pytest.raises(nest.StructureError):
        call()


PACKED = {"n": torch.ones(2), "words": pack_sequence([torch.ones(2)])}


@pytest.mark.parametrize(
    ("call", "axis"),
    [
        (lambda axis: nest.concatenate([PACKED] * 2, axis), None),
        (lambda axis: nest.stack([PACKED] * 2, axis), list),
        (lambda axis: nest.take(PACKED, [0], axis), None),
        (lambda axis: nest.split(PACKED, 1, axis), None),
        (lambda axis: nest.unstack(PACKED, axis), None),
    ],
)
def test_a_packed_sequence_is_refused_unless_it_is_kept_whole(call, axis):
    with pytest.raises(nest.StructureError, match=r"\['words'\]: a PackedSequence.*pass axis="):
        call(0)
    kept = nest.flatten(call({"words": axis}), is_leaf=lambda x: x is PACKED["words"])
    assert kept[-1] is PACKED["words"]
