import copy
import dataclasses
import itertools
import pickle

import numpy as np
import pytest
from corpus import WithStatic, nested

import nest


def test_a_structure_error_is_caught_as_either_built_in_and_pickles():
    with pytest.raises(TypeError) as caught:
        nest.assert_same_structure({"a": [1]}, {"a": []})
    loaded = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(loaded, ValueError)
    assert (str(loaded), loaded.path) == (str(caught.value), ("a",))
    assert set(loaded.problems) == set(caught.value.problems)
    assert loaded.problems[0] != "text"
    assert eval(repr(loaded.problems[0]), vars(nest)) == loaded.problems[0]


class Unprintable:
    def __repr__(self):
        raise AssertionError("repr was called")


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ({f"{'k' * 1000}{i}": 0 for i in range(1000)}, dict.fromkeys(range(10**40, 10**40 + 999))),
        tuple(nested(900, lambda x: {"k" * 100: x}, leaf) for leaf in ([], ())),
        ([Unprintable()], [[Unprintable()]]),
        (WithStatic(1, 1, Unprintable()), WithStatic(1, 1, Unprintable())),
        ({Unprintable(): 1}, {10**5000: 1}),
        (type("N" * 1000, (tuple,), {})(), type("M" * 1000, (tuple,), {})()),
    ],
    ids=range(6),
)
def test_a_message_is_short_and_prints_no_leaf(a, b):
    with pytest.raises(nest.StructureError) as caught:
        nest.assert_same_structure(a, b)
    assert len(str(caught.value)) < 600


@dataclasses.dataclass(frozen=True)
class FrozenError(Exception):
    pass


@pytest.mark.parametrize("error", [KeyError("k"), StopIteration(), FrozenError()])
def test_an_exception_from_func_passes_through_with_one_note(error):
    def fail(x):
        if x == 2:
            raise error

    for _ in range(2):
        with pytest.raises(type(error)) as caught:
            nest.map_structure(fail, {"a": [], "b": [1, (), 2, 3]})
    assert caught.value is error
    assert error.__notes__ == ["Raised while nest was at ['b'][2]."]


@pytest.mark.parametrize(
    ("flat", "message", "path"),
    [
        ([1], "The leaves run out at ['b'][0]: the structure has 3 leaves, but .* has 1", ("b", 0)),
        (iter([]), "The leaves run out at ['a']", ("a",)),
        ([1, 2, 3, 4, 5], "Too many leaves.* has 3 leaves, but the flat sequence has 5", ()),
        (itertools.count(), "Too many leaves.* has more", ()),
    ],
)
def test_a_wrong_leaf_count_says_how_many_and_where(flat, message, path):
    structure = {"b": [0, 0], "a": 0}
    before = copy.deepcopy(structure)
    with pytest.raises(nest.StructureError, match=message.replace("[", r"\[")) as caught:
        nest.pack_sequence_as(structure, flat)
    assert (caught.value.path, structure) == (path, before)


@pytest.mark.parametrize("flat", ["ab", b"ab", {0: 1, 1: 2}, {1, 2}, 7])
def test_strings_mappings_sets_and_scalars_are_no_flat_sequence(flat):
    with pytest.raises(TypeError, match=f"flat iterable of leaves, not an? {type(flat).__name__}"):
        nest.pack_sequence_as([0, 0], flat)


@pytest.mark.parametrize("flat", [(1, 2), range(1, 3), np.array([1, 2]), {1: 0, 2: 0}.keys()])
def test_any_other_iterable_is_one(flat):
    assert nest.pack_sequence_as([0, (0,)], flat) == [1, (2,)]


@pytest.mark.parametrize(
    "call",
    [
        nest.map_structure,
        nest.map_structure_with_path,
        nest.traverse,
        nest.partition,
        lambda *arguments: nest.map_structure_up_to([], *arguments),
    ],
)
def test_func_must_be_callable_even_with_no_leaves(call):
    with pytest.raises(TypeError, match="must be callable, not a dict"):
        call({}, [])


def test_a_map_needs_a_structure():
    with pytest.raises(nest.StructureError, match="at least one structure"):
        nest.map_structure(abs)
