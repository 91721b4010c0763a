"""Batches whose parts keep their rows along different axes, in lists, or nowhere."""

import collections
import dataclasses

import numpy as np
import pytest
from corpus import KINDS, Data, Frozen, Point
from hypothesis import given
from hypothesis import strategies as st
from random_batches import rows_and_axes

import nest
from nest.testing import assert_equal


def same(a, b):
    assert repr(a) == repr(b)


@given(rows_and_axes())
def test_unstack_undoes_stack(case):
    rows, axis = case
    batch = nest.stack(rows, axis)
    same(nest.unstack(batch, axis), rows)
    same(nest.pad_and_stack(rows, axis=axis), batch)
    assert nest.batch_size(batch, axis) == len(rows)


@given(rows_and_axes(), st.integers(1, 3))
def test_concatenate_undoes_split(case, size):
    rows, axis = case
    batch = nest.stack(rows, axis)
    pieces = nest.split(batch, size, axis)
    same(pieces, [nest.stack(rows[at : at + size], axis) for at in range(0, len(rows), size)])
    same(nest.concatenate(pieces, axis), batch)


@given(rows_and_axes(), st.data())
def test_take_equals_stacking_those_rows(case, data):
    rows, axis = case
    indices = data.draw(st.lists(st.integers(-len(rows), len(rows) - 1), min_size=1, max_size=3))
    batch = nest.stack(rows, axis)
    taken = nest.take(batch, indices, axis)
    same(taken, nest.stack([rows[index] for index in indices], axis))
    same(nest.take(batch, indices[0], axis), rows[indices[0]])
    assert nest.batch_size(taken, axis) == len(indices)


@pytest.mark.parametrize("make", [make for make, _ in KINDS.values()], ids=KINDS)
def test_an_axis_may_be_any_sort_of_container(make):
    rows, axis = [make(np.int8(n), "qa") for n in range(2)], make(0, None)
    batch = nest.stack(rows, axis)
    assert_equal(batch, make(np.arange(2, dtype="int8"), "qa"))
    assert_equal(nest.unstack(batch, axis), rows)


def test_what_lies_under_list_or_none_is_never_opened_or_copied():
    loop, axis = [], {"items": list, "shared": None}
    loop.append(loop)
    rows = [{"items": item, "shared": loop} for item in (loop, {"x": [1]})]
    batch = nest.pad_and_stack(
        rows, -1, axis=axis, xp="numpy", is_leaf=lambda x: x is loop and 1 / 0
    )
    assert batch["shared"] is loop and batch["items"][1] is rows[1]["items"]
    joined = nest.concatenate(nest.split(batch, 1, axis), axis)
    assert joined["shared"] is loop and joined["items"][0] is loop


@pytest.mark.parametrize("form", [list, tuple, lambda items: np.fromiter(items, object)])
def test_a_tuple_or_a_vector_of_objects_serves_as_a_list_and_keeps_its_type(form):
    batch = form([[1], [2], {"a": 3}])
    same(nest.take(batch, [1, 0], list), form([[2], [1]]))
    same(nest.concatenate(nest.split(batch, 2, list), list), batch)
    assert nest.unstack(batch, list) == [[1], [2], {"a": 3}]


@pytest.mark.parametrize("value", ["ab", np.ones(2), {0: 1, 1: 2}, Point(1, 2)])
@pytest.mark.parametrize("call", [nest.unstack, lambda x, axis: nest.concatenate([x, x], axis)])
def test_nothing_else_serves_as_a_list(value, call):
    with pytest.raises(nest.StructureError, match=r"\['a'\]: axis is list, but"):
        call({"a": value}, {"a": list})


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        ("qa", "mt", "element 0 has 'qa', but element 1 has 'mt'"),
        (np.ones(2), np.ones(1), "must be equal"),
        (None, 0, "must be equal"),
        (Data(np.ones(2), 1), Data(np.ones(2), 1), "cannot be compared"),
    ],
)
def test_what_belongs_to_the_whole_batch_must_be_equal(a, b, message):
    with pytest.raises(nest.StructureError, match=message) as caught:
        nest.stack([{"k": a}, {"k": b}], {"k": None})
    assert caught.value.path == ("k",)
    assert_equal(nest.stack([{"k": np.ones(2)}, {"k": np.ones(2)}], None), {"k": np.ones(2)})


@pytest.mark.parametrize(
    ("axis", "path", "message"),
    [
        ({"b": {"lables": list}}, ("b",), "axis has extra key 'lables'"),
        ({"a": (0, 0)}, ("a",), "has a leaf, but axis has a tuple"),
        ({"c": (0,)}, ("c",), "has 2 items, but axis has 1"),
        ({"b": {"x": tuple}}, ("b", "x"), "must be an int, list or None"),
        ({"a": 0.0}, ("a",), "must be an int, list or None"),
    ],
)
@pytest.mark.parametrize("call", [nest.unstack, lambda x, axis: nest.stack([x], axis)])
def test_a_bad_axis_is_refused_with_its_path(call, axis, path, message):
    x = np.ones(2)
    with pytest.raises(nest.StructureError, match=message) as caught:
        call({"a": x, "b": {"x": x}, "c": (x, x)}, axis)
    assert caught.value.path == path and ", pass " not in str(caught.value)


def test_a_nest_with_options_has_the_usual_limits_on_depth():
    deep, loop = np.ones(1), {}
    for _ in range(999):
        deep = (deep,)
    assert nest.batch_size({"a": deep}, {}) == 1
    loop["a"] = loop
    for bad in {"a": (deep,)}, loop:
        with pytest.raises(nest.NestingError):
            nest.batch_size(bad, {})


def test_concatenate_counts_a_number_as_a_row_and_keeps_one_of_other_plain_values():
    plain = {"task": "qa", "cache": False, "none": None}
    batches = [
        {"loss": np.float32(0.5), "n": 2, "mixed": np.ones(2), **plain},
        {"loss": np.array(1, "float32"), "n": 1, "mixed": 3, **plain},
    ]
    rows = {
        "loss": np.array([0.5, 1], "float32"),
        "n": np.array([2, 1], "int64"),
        "mixed": np.array([1.0, 1, 3]),
    }
    joined = nest.concatenate(batches)
    assert_equal(joined, rows | plain)
    assert joined["cache"] is False and type(joined["task"]) is str
    assert nest.concatenate([(np.ones((1, 1)), 7)] * 2, 1)[1] == 7
    for other in {"task": "mt"}, {"cache": True}, {"task": np.array(["qa"])}:
        with pytest.raises(nest.StructureError) as caught:
            nest.concatenate([batches[0], batches[1] | other])
        assert caught.value.path == tuple(other)


class Scaled(dict):
    def __init__(self, items, scale=1):
        super().__init__(items)
        self.scale = scale
        self.unit = "m"
        self.top = np.max(self["x"]) * scale


class Attached(dict):
    pass


@dataclasses.dataclass
class Tagged:
    x: object

    def __post_init__(self):
        self.scale = np.size(self.x)


class Stored(Frozen):
    def __init__(self, items, scale=1):
        super().__init__(items)
        self.scale = scale


def with_scale(container, scale):
    if scale != 1:
        container.scale = scale
    return container


MAKERS = {
    "passed": lambda scale: Scaled({"x": np.ones(1)}, scale),
    "attached": lambda scale: with_scale(Attached(x=np.ones(1)), scale),
    "set over a derived one": lambda scale: with_scale(Tagged(np.ones(1)), scale),
    "own storage": lambda scale: Stored({"x": np.ones(1)}, scale),
}


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
@pytest.mark.parametrize("join", [nest.stack, nest.pad_and_stack, nest.concatenate])
@pytest.mark.parametrize("scales", [(2, 3), (1, 3), (3, 1), (2, 2, 3)])
def test_a_setting_on_which_the_elements_differ_is_unavailable(make, join, scales):
    batch = join([{"row": make(scale)} for scale in scales])
    for each in batch, *nest.unstack(batch), nest.take(batch, [0]):
        with pytest.raises(nest.StructureError, match="scale is unavailable: it differs"):
            each["row"].scale * 2
    assert nest.unstack(join([make(3), make(3)]))[1].scale == 3


def test_what_is_derived_from_such_a_setting_is_unavailable_and_other_settings_stay():
    batch = nest.stack([MAKERS["passed"](scale) for scale in (1, 3)])
    assert batch.unit == "m"
    with pytest.raises(nest.StructureError, match="top is unavailable"):
        float(batch.top)
    assert nest.stack([Scaled({"x": np.float32(x)}, 2) for x in (1, 5)]).top == 10


def test_a_mapping_of_another_class_counts_with_the_settings_that_both_have():
    first, subclass = MAKERS["attached"](2), type("Other", (Attached,), {})(x=np.ones(1))
    assert nest.stack([first, dict(first), subclass]).scale == 2
    with pytest.raises(nest.StructureError, match="scale is unavailable"):
        nest.stack([first, with_scale(subclass, 3)]).scale * 2


def test_settings_that_are_no_attributes_must_agree():
    with pytest.raises(nest.StructureError, match="each ChainMap has other attributes"):
        nest.stack([collections.ChainMap({"a": 1}, back) for back in ({}, {"a": 6})])


def with_default(value, cls=collections.defaultdict):
    return cls(lambda: value, x=np.ones(1))


def with_maxlen(value, cls=collections.deque):
    return cls([np.ones(1)], value)


@pytest.mark.parametrize("join", [nest.stack, nest.pad_and_stack, nest.concatenate])
@pytest.mark.parametrize("subclass", [None, {}, {"__slots__": ()}])
@pytest.mark.parametrize(
    ("make", "base", "name", "read"),
    [
        (with_maxlen, collections.deque, "maxlen", lambda x: x.maxlen),
        (with_default, collections.defaultdict, "default_factory", lambda x: x["new"]),
    ],
)
def test_a_setting_that_the_container_needs_must_agree(make, base, name, read, subclass, join):
    cls = base if subclass is None else type("Sub", (base,), subclass)
    assert read(join([make(2, cls), make(2, cls)])) == 2
    for other in 5, None:
        with pytest.raises(nest.StructureError, match=rf"\['k'\]: \w+\.{name} differs"):
            join([{"k": make(value, cls)} for value in (2, 2, other)])
