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
from nest._batching import cutting, joining, opening, repeats, shortcuts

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
    for used in ("recognise", "adapter_of", "_exact_cutter"):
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


@pytest.mark.parametrize("allow_missing", [True, {"episode": True, "absent": True}])
def test_dicts_that_lack_keys_are_not_walked_by_level(allow_missing, monkeypatch):
    monkeypatch.delattr(opening, "_walk_by_level")
    rows = [{"lives": 3}, {"episode": {"steps": 7}, "lives": 2}]
    batch = nest.pad_and_stack(rows, {"episode": -1}, allow_missing=allow_missing)
    assert list(batch) == ["lives", "episode"] and batch["episode"]["steps"].tolist() == [-1, 7]


def dicts_of(leaves):
    def of(values):
        return st.dictionaries(st.sampled_from("ba"), values)

    return of(leaves | of(leaves))


@given(
    st.sampled_from([nest.pad_and_stack, nest.concatenate]),
    st.lists(dicts_of(st.sampled_from([None, 1, [1], (1,)])) | st.none(), min_size=1, max_size=3),
    st.just(True) | dicts_of(st.sampled_from([True, True, False, None, 1])),
    st.just(0) | dicts_of(st.sampled_from([0, list, None, (0,)])),
)
def test_dicts_that_lack_keys_give_what_a_walk_by_level_does(join, rows, allow_missing, axis):
    call = functools.partial(join, rows, axis=axis, allow_missing=allow_missing)
    with mock.patch.object(opening, "_walk_dicts", lambda *_: False):
        expected = outcome(call)
    assert outcome(call) == expected


def test_a_dict_that_holds_itself_is_refused_where_parts_may_be_missing():
    loop = {}
    loop["a"] = loop["b"] = loop
    with pytest.raises(nest.NestingError, match="has a cycle"):
        nest.pad_and_stack([loop, {}], allow_missing=True)


def test_the_engine_is_spared_a_column_of_leaves(monkeypatch):
    walker = mock.Mock(wraps=joining.for_batches(None))
    monkeypatch.setattr(joining, "for_batches", lambda _: walker)
    assert nest.stack(["a", "b"]).tolist() == ["a", "b"]
    assert [call.args[0] for call in walker.plan.call_args_list] == [("a",)]


def test_numpys_indices_are_checked_by_taking_from_arrays_and_lists(monkeypatch):
    monkeypatch.delattr(cutting, "within")
    batch = nest.take({"x": np.arange(3), "y": [(), (), (1,)]}, np.array([-1, 0]), {"y": list})
    assert batch["x"].tolist() == [2, 0] and batch["y"] == [(1,), ()]


@pytest.mark.parametrize("place", [0, 500, 1023])
@pytest.mark.parametrize(("letter", "widest"), [("a", 4096), ("\U0001f600", 4096), (b"a", 16384)])
@pytest.mark.parametrize("has_nul", [False, True])
def test_text_keeps_a_fixed_width_up_to_16_mib(place, letter, widest, has_nul):
    texts = [letter] * 1024
    if has_nul:
        texts[1] = (b"\0" if type(letter) is bytes else "\0") + letter
    for width in widest, widest + 1:
        texts[place] = letter * width
        batch = nest.stack(texts)
        assert (batch.dtype == object) == (width > widest) and batch.tolist() == texts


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
