import collections
import copy
import types

import numpy as np
import pytest
from corpus import KINDS, Data, Point, WithStatic, nested
from hypothesis import given
from hypothesis import strategies as st

import nest

configs = st.recursive(
    st.integers() | st.none() | st.lists(st.integers(), max_size=2),
    lambda inner: st.dictionaries(st.sampled_from("abc"), inner),
)


def merged(base, override):
    if type(base) is dict and type(override) is dict:
        return base | {key: merged(base.get(key), value) for key, value in override.items()}
    if type(base) is list and type(override) is dict:
        if override:
            raise LookupError("a letter is no index")
        return base
    return override


@given(configs, configs, configs)
def test_it_is_the_recursive_update_and_changes_no_input(base, first, second):
    before = copy.deepcopy((base, first, second))
    try:
        expected = merged(merged(base, first), second)
    except LookupError:
        with pytest.raises(nest.StructureError, match="updates it by index"):
            nest.merge(base, first, second, allow_new=True)
    else:
        assert repr(nest.merge(base, first, second, allow_new=True)) == repr(expected)
    assert (base, first, second) == before


def test_a_mapping_updates_records_and_namedtuples_and_anything_else_replaces():
    base = {"model": Data(y=Point(1, 2), x=[1, 2]), "seed": {"a": 0}, "run": Point(0, 0)}
    override = {"model": {"y": {"x": 9}, "x": [3]}, "seed": None, "run": Point(1, None)}
    expected = {"model": Data(y=Point(9, 2), x=[3]), "seed": None, "run": Point(1, None)}
    assert repr(nest.merge(base, override)) == repr(expected)
    assert nest.merge(WithStatic(0, 0, "old"), {"name": "new"}) == WithStatic(0, 0, "new")


def test_a_new_head_is_grafted_and_the_rest_is_shared():
    state = collections.OrderedDict(body={"w": np.ones(2)}, head={"w": np.ones(9)})
    state._metadata = {"version": 2}
    tuned = nest.merge(state, {"head": {"w": np.zeros(3), "b": 0}, "adapter": 1}, allow_new=True)
    assert list(tuned) == ["body", "head", "adapter"] and tuned._metadata == {"version": 2}
    assert tuned["body"] is state["body"] and tuned["head"]["w"].shape == (3,)
    assert nest.merge(state) is state


def test_a_step_is_filled_into_its_zeros():
    zeros = nest.Structure.from_value({"reward": np.ones(()), "obs": np.ones(2)}).zeros()
    step = nest.merge(zeros, {"obs": np.full(2, 7.0)})
    assert (step["reward"], step["obs"].tolist()) == (0, [7, 7])


@pytest.mark.parametrize("kind", KINDS)
def test_every_container_keeps_its_type(kind):
    make, _ = KINDS[kind]
    base = make(1, 2)
    [(path, _), _] = nest.flatten_with_path(base)
    found = nest.merge(base, {path[0]: 5})
    assert nest.flatten_with_layout(found) == nest.flatten_with_layout(make(5, 2))


@pytest.mark.parametrize(
    "override",
    [{"l": {key: {"w": 9}}} for key in (0, "0", -1, np.int64(0))]
    + [nest.expand_path_dict({"l/0/w": 9})],
)
def test_a_mapping_updates_a_list_by_index(override):
    base = {"l": [{"w": 1, "b": 2}]}
    assert nest.merge(base, override) == {"l": [{"w": 9, "b": 2}]}
    assert base["l"][0]["w"] == 1


@pytest.mark.parametrize("key", [2, -3, "2", "-1", "x", "", True, 1.0, "\N{SUPERSCRIPT ONE}", None])
def test_any_other_key_over_a_list_is_an_error(key):
    with pytest.raises(nest.StructureError, match="in a tuple of 2 items") as caught:
        nest.merge({"l": (1, 2)}, {"l": {key: 9}}, allow_new=True)
    assert caught.value.path == ("l", key)


def test_a_mapping_replaces_none_even_if_that_is_a_node(registry):
    nest.register_node(type(None), lambda _: ((), None), lambda *_: None, registry=registry)
    assert nest.merge([None], {0: {"a": 1}}, registry=registry) == [{"a": 1}]


@pytest.mark.parametrize(
    "cls",
    [
        *(dict, collections.OrderedDict, collections.UserDict, collections.ChainMap),
        *(collections.Counter, types.MappingProxyType),
        lambda items: collections.defaultdict(list, items),
    ],
)
def test_a_key_is_added_only_if_that_is_allowed(cls):
    base = {"adam": cls({"rate": 1})}
    with pytest.raises(nest.StructureError, match="allow_new=True") as caught:
        nest.merge(base, {"adam": {"lr": 2}})
    assert caught.value.path == ("adam", "lr")
    found = nest.merge(base, {"adam": {"lr": 2}}, allow_new=True)["adam"]
    assert (type(found), dict(found)) == (type(base["adam"]), {"rate": 1, "lr": 2})
    assert list(base["adam"]) == ["rate"]


@pytest.mark.parametrize("record", [Point(1, 2), Data(1, 2)])
def test_a_record_never_gains_a_field(record):
    with pytest.raises(nest.StructureError, match=r"at \['z'\]: there is no 'z'"):
        nest.merge(record, {"z": 0}, allow_new=True)


def test_what_is_kept_whole_is_replaced_whole(registry):
    base, override = {"a": {"x": 1}}, {"a": collections.OrderedDict(y=2)}
    nest.register_leaf(collections.OrderedDict, registry=registry)
    assert nest.merge(base, override, registry=registry) == override
    assert nest.merge(base, override, is_leaf=lambda x: x == {"x": 1}) == override


def test_depth_is_limited_as_in_any_walk():
    def deep(levels, leaf):
        return nested(levels, lambda x: {"k": x}, leaf)

    assert nest.flatten(nest.merge(deep(1000, 1), deep(1000, 2))) == [2]
    loop = {}
    loop["k"] = loop
    for base, override in ((deep(1001, 1), deep(1001, 2)), (loop, loop)):
        with pytest.raises(nest.NestingError):
            nest.merge(base, override)


@pytest.mark.parametrize("key", [0, "0"])
def test_an_array_is_not_replaced_by_a_mapping_that_means_to_index_it(key):
    base = {"w": np.zeros(2)}
    with pytest.raises(nest.StructureError, match="array cannot be updated by index") as caught:
        nest.merge(base, {"w": {key: 5}}, allow_new=True)
    assert caught.value.path == ("w",)
    assert nest.merge(base, {"w": {"scale": 5}}) == {"w": {"scale": 5}}


def test_a_numpy_scalar_is_replaced_by_a_mapping_as_a_number_is():
    schedule = {"rate": {0: 0.1, 100: 0.01}}
    assert nest.merge({"rate": np.float64(0.1)}, schedule) == schedule


def test_a_registered_dict_is_merged_by_its_registration(registry):
    nest.register_leaf(dict, registry=registry)
    assert nest.merge({"a": 1}, {"b": 2}, registry=registry) == {"b": 2}
