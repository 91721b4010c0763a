import collections
import functools
import gc
import weakref
from unittest import mock

import numpy as np
import pytest
from batching_paths import (
    FUNCTIONS,
    USUAL_CALLS,
    assert_both_paths_agree,
    assert_fast_path_is_taken,
    calls,
    outcome,
)
from hypothesis import given
from hypothesis import strategies as st

import nest
from nest._batching import opening, repeats, shortcuts

FORMS = [np.asarray, np.ndarray.tolist, lambda array: array[()]]


@pytest.mark.parametrize("name", FUNCTIONS)
@given(data=st.data())
def test_a_fast_path_gives_the_slow_paths_result_or_error(name, data):
    assert_both_paths_agree(data.draw(calls(name, FORMS, [None, "numpy"])))


@pytest.mark.parametrize("name", USUAL_CALLS)
def test_alike_arrays_take_the_fast_path(name):
    assert_fast_path_is_taken(lambda: USUAL_CALLS[name](np.arange(6).reshape(3, 2)))


@pytest.mark.parametrize("name", [name for name in USUAL_CALLS if name != "concatenate, padded"])
def test_alike_lists_take_the_fast_path(name):
    assert_fast_path_is_taken(lambda: USUAL_CALLS[name]([[0, 1], [2, 3], [4, 5]]))


@pytest.mark.parametrize("name", USUAL_CALLS)
def test_a_bug_in_a_fast_path_is_not_hidden(name, monkeypatch):
    for used in ("recognise", "adapter_of"):
        monkeypatch.delattr(shortcuts, used)
    with pytest.raises(NameError):
        USUAL_CALLS[name](np.arange(6).reshape(3, 2))


def test_a_list_that_only_starts_like_a_tensor_is_a_container():
    batch = [[1, 2], np.array([3, 4], "int8")]
    assert [leaf.dtype for leaf in nest.unstack(batch)[0]] == ["int64", "int8"]
    vector, unravel = nest.ravel([1.0, None, np.ones(2)])
    assert unravel(vector)[1] is None


def test_a_list_that_holds_itself_is_refused_at_once():
    loop = []
    loop += [loop] * 1000
    with pytest.raises(nest.StructureError, match="in element 1, the list holds more"):
        nest.pad_and_stack([[], loop])


def test_a_walk_with_the_same_options_and_containers_is_repeated_in_the_engine(monkeypatch):
    def collate(value):
        return nest.pad_and_stack([{"a": [1], "b": value}] * 2, {"a": -1}, axis={"b": list})

    collate({"x": 1})
    monkeypatch.delattr(opening, "_walk_by_level")
    assert collate([None])["b"] == [[None]] * 2


SUBTREES = [None, 1, [1], [], (1, 2), (1, [2]), {"x": 1}, {"x": (1, 2)}, {"x": 1, "y": 2}, [(1,)]]
SUBTREES += [[None], ["a"]]
OPTIONS = [0, list, None, {"x": list}, (0, list)]


@given(st.sampled_from(OPTIONS), st.lists(st.tuples(*[st.sampled_from(SUBTREES)] * 3), max_size=4))
def test_earlier_calls_have_no_effect_on_a_later_one(option, history):
    for a, b, other in history:
        rows = [{"a": a, "b": b}, {"a": a, "b": other}]
        call = functools.partial(nest.stack, rows, {"b": option})
        with mock.patch.object(repeats, "key_of", lambda _: None):
            expected = outcome(call)
        assert outcome(call) == outcome(call) == expected


def test_a_list_is_a_tensor_though_the_last_one_there_was_a_container():
    nest.take({"x": [np.ones(2), np.ones(2)]}, [1, 0], {"x": 0})
    assert nest.take({"x": [[1, 2], [3, 4]]}, [1, 0], {"x": 0}) == {"x": [[3, 4], [1, 2]]}


def test_options_that_are_equal_or_changed_in_place_are_told_apart():
    padding, found = {"a": None}, []
    for padding["a"] in 0, False, 0.0, -0.0:
        found.append(repr(nest.pad_and_stack([{"a": []}], padding, 1)["a"].item()))
    assert found == ["0", "False", "0.0", "-0.0"]


def test_a_remembered_walk_keeps_no_leaf_or_class_alive():
    cls, leaf, padding = collections.namedtuple("Row", "a"), np.ones(1), np.zeros(())
    nest.stack([cls(leaf)], {"a": 0}), nest.stack([{"a": leaf}], {"a": list})
    nest.pad_and_stack([{"a": leaf}], {"a": padding}), nest.stack([(leaf,)], cls(0))
    references = list(map(weakref.ref, (cls, leaf, padding)))
    del cls, leaf, padding
    gc.collect()
    assert [reference() for reference in references] == [None] * 3
