import collections
import dataclasses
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
)
from hypothesis import given
from hypothesis import strategies as st

import nest
from nest._batching import cut, fast_paths, remedies, walk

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
    for used in ("recognise", "adapter_of", "join_column"):
        monkeypatch.delattr(fast_paths, used)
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


def test_a_dict_that_holds_itself_is_refused_where_parts_may_be_missing():
    loop = {}
    loop["a"] = loop["b"] = loop
    with pytest.raises(nest.NestingError, match="has a cycle"):
        nest.pad_and_stack([loop, {}], allow_missing=True)


def test_the_engine_is_spared_a_column_of_leaves(monkeypatch):
    walker = mock.Mock(wraps=remedies.walker_with(remedies.in_batches, None))
    monkeypatch.setattr(remedies, "walker_with", lambda *_: walker)
    assert nest.stack(["a", "b"] * 1000).tolist() == ["a", "b"] * 1000
    assert not walker.columns.called


def test_numpys_indices_are_checked_by_taking_from_arrays_and_lists(monkeypatch):
    monkeypatch.delattr(cut, "within")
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


def test_a_call_keeps_no_leaf_or_class_alive():
    cls, leaf, padding = collections.namedtuple("Row", "a"), np.ones(1), np.zeros(())
    nest.stack([cls(leaf)], {"a": 0}), nest.stack([{"a": leaf}], {"a": list})
    nest.pad_and_stack([{"a": leaf}], {"a": padding}), nest.stack([(leaf,)], cls(0))
    references = list(map(weakref.ref, (cls, leaf, padding)))
    del cls, leaf, padding
    gc.collect()
    assert [reference() for reference in references] == [None] * 3


class Table(dict):
    pass


@pytest.mark.parametrize("make", [dataclasses.make_dataclass("Row", ["x"]), lambda x: Table(x=x)])
@pytest.mark.parametrize(
    "call", [nest.stack, nest.concatenate, lambda rows: nest.take(rows[0], [0])]
)
def test_a_container_without_attributes_is_left_to_the_engine(make, call, monkeypatch):
    monkeypatch.delattr(walk, "open_row")
    monkeypatch.delattr(walk, "batch_extras")
    assert nest.flatten(call([make(np.ones(1))] * 2))[0].all()


def test_a_registered_class_is_split_once_whatever_the_options(registry):
    opened, box = [], type("Box", (), {})
    nest.register_node(
        box, lambda x: opened.append(x) or ([1], None), lambda _, x: x, registry=registry
    )
    for options in {}, {"padding_values": {"k": (0,)}}, {"allow_missing": True}:
        rows = [{"k": box()}, {"k": box()}]
        nest.pad_and_stack(rows, **options, registry=registry)
        assert opened == [row["k"] for row in rows]
        opened.clear()


def test_deep_dicts_that_the_first_element_lacks_are_no_cycle():
    deep = functools.reduce(lambda inner, _: {"k": inner}, range(999), 1)
    assert nest.flatten(nest.pad_and_stack([{}, deep], allow_missing=True))[0].tolist() == [0, 1]
