"""A container's settings are never lost, and never shared with the input."""

import collections
import collections.abc
import dataclasses
import pickle
import re
import threading
import weakref

import numpy as np
import pytest
import rebuild_laws as laws
import sortedcontainers
import wrapt
from corpus import Frozen

import nest

every_rebuild = pytest.mark.parametrize("rebuild", laws.REBUILDS)


def layout_of(structure):
    return nest.flatten_with_layout(structure)[1]


class Shelf(Frozen):
    def __init__(self, items, unit="m"):
        super().__init__(items)
        self.unit = unit
        self._cache_size, self._cache_dir, self._commit_hash = 1, None, 0
        self._cache, self._sum_cache, self._cached_max = {}, None, None


@every_rebuild
def test_only_three_forms_of_name_make_a_cache(rebuild):
    shelf = Shelf({"a": 1}, "km")
    settings = {"_cache_size": 64, "_cache_dir": "/data", "_commit_hash": 0xC0FFEE}
    vars(shelf).update(settings, _cache={"sum": 1}, _sum_cache=1, _cached_max=1)
    expected = Shelf({"a": 2}, "km")
    assert vars(rebuild(shelf, expected)) == vars(expected) | settings


@dataclasses.dataclass
class Build:
    size: int

    def __hash__(self):
        return hash(self._git_hash)


@every_rebuild
def test_an_attribute_that_the_hash_only_reads_stays(rebuild):
    build = Build(1)
    build._git_hash = "c0ffee"
    assert hash(rebuild(build, Build(2))) == hash("c0ffee")


class Limited(dict):
    def __setitem__(self, key, value):
        super().__setitem__(key, value)


@every_rebuild
def test_a_setting_stays_when_a_leaf_happens_to_equal_a_part_of_it(rebuild):
    limited = Limited(min=1, max=8)
    limited.limits = {"min": 1, "max": 8}
    result = rebuild(limited, Limited(min=2, max=3))
    assert result.limits == limited.limits and result.limits is not limited.limits


@every_rebuild
def test_a_chain_map_keeps_its_layers(rebuild):
    chain = collections.ChainMap({"lr": 1}, {"lr": 5, "steps": 2})
    result = rebuild(chain, collections.ChainMap({"lr": 3, "steps": 4}))
    assert repr(result.maps) == "[{'lr': 3}, {'lr': <unavailable ChainMap.maps>, 'steps': 4}]"
    assert nest.map_structure(abs, chain).maps == chain.maps
    result.maps[1].clear()
    assert chain.maps == [{"lr": 1}, {"lr": 5, "steps": 2}]


def test_a_weak_dictionary_is_refused_values_that_nothing_would_keep_alive():
    weak = weakref.WeakValueDictionary(a=(kept := np.ones(1)))
    assert nest.map_structure(lambda x: x, weak)["a"] is kept
    with pytest.raises(nest.StructureError, match="keep new values alive"):
        nest.map_structure(np.negative, weak)


class Measured(wrapt.ObjectProxy):
    def __init__(self, wrapped):
        super().__init__(wrapped)
        self._self_limits = {"max": 1}
        self._self_total = sum(wrapped)


@every_rebuild
def test_a_proxy_keeps_its_settings_and_derives_the_rest(rebuild):
    proxy = Measured([1, 2])
    proxy._self_limits["max"], proxy._self_unit = 8, "km"
    result = rebuild(proxy, Measured([3, 4]))
    assert (result._self_limits, result._self_unit, result._self_total) == ({"max": 8}, "km", 7)
    assert result._self_limits is not proxy._self_limits


def test_a_refusal_names_the_setting_that_would_act_again():
    class Scaled(Shelf):
        def __init__(self, items, scale=1):
            self._items, self.scale = {key: x * scale for key, x in items.items()}, scale

    with pytest.raises(nest.StructureError, match="attribute 'scale' would change its children"):
        nest.map_structure(abs, Scaled({"a": -1}, 10))


def test_a_layout_and_unravel_keep_a_key_function_and_a_unit():
    descending = sortedcontainers.SortedKeyList([1, 2], key=np.negative)
    assert list(layout_of(descending).pack([3, 4])) == [4, 3]
    vector, unravel = nest.ravel(Shelf({"a": np.ones(2)}, "km"))
    assert unravel(vector).unit == pickle.loads(pickle.dumps(unravel))(vector).unit == "km"


def test_settings_count_in_a_layouts_equality_but_not_in_its_hash_or_in_a_structure():
    metres, kilometres = (Shelf({"a": np.ones(1)}, unit) for unit in ("m", "km"))
    assert layout_of(metres) != layout_of(kilometres) == layout_of(Shelf({"a": 0}, "km"))
    assert hash(layout_of(metres)) == hash(layout_of(kilometres))
    assert nest.Structure.from_value(metres) == nest.Structure.from_value(kilometres)


@dataclasses.dataclass
class Meter:
    value: float

    def __post_init__(self):
        self.history = []
        self.counts = collections.defaultdict(list)

    def note(self, word):
        self.history.append(word)
        self.counts[word].append(self.value)


@every_rebuild
def test_a_list_or_dict_that_the_class_makes_for_itself_is_copied(rebuild):
    meter = Meter(1)
    meter.note("a")
    result = rebuild(meter, Meter(2))
    result.note("a")
    assert (meter.history, meter.counts) == (["a"], {"a": [1]})
    assert (result.history, result.counts) == (["a", "a"], {"a": [1, 2]})


def test_a_layout_is_apart_from_its_nest_and_from_what_it_packs():
    layout = layout_of(meter := Meter(1))
    meter.note("a")
    layout.pack([0]).note("b")
    assert layout.pack([0]).history == [] and layout == layout_of(Meter(2))


def test_a_layout_that_holds_a_lock_packs_but_does_not_pickle():
    build = Build(1)
    build.lock = threading.Lock()
    assert layout_of(build).pack([2]).lock is build.lock
    with pytest.raises(TypeError, match="lock"):
        pickle.dumps(layout_of(build))


def test_a_setting_that_is_written_in_c_is_told_from_its_default():
    class Filtered(collections.UserDict):
        def __init__(self, items, pattern=re.compile("a")):
            self.data, self.pattern = dict(items), pattern

        def __iter__(self):
            return iter(self.data)

    pattern = re.compile("b")
    assert nest.map_structure(abs, Filtered({"x": -1}, pattern)).pattern == pattern


def test_a_dict_that_the_class_makes_in_any_way_is_copied():
    @dataclasses.dataclass
    class Logging:
        x: int
        SPLITS = ("train",)

        def __post_init__(self):
            self.log, self.seen = {name: [] for name in self.SPLITS}, collections.Counter()

    result = nest.map_structure(str, record := Logging(1))
    result.log["train"].append(1), result.seen.update("a")
    assert (record.log, record.seen) == ({"train": []}, {})


def test_the_order_and_attributes_of_an_ordered_setting_count_in_a_layout():
    def layout_with(change):
        node = collections.OrderedDict(w=1)
        node.metadata = collections.OrderedDict(a=1, b=2)
        change(node.metadata)
        return nest.flatten_with_layout(node)[1]

    assert layout_with(len) == layout_with(len) != layout_with(lambda each: each.move_to_end("a"))
    assert layout_with(len) != layout_with(lambda each: setattr(each, "note", 1))


class Viewing(collections.abc.Mapping):
    __getitem__ = lambda self, key: self.read(self.store[key])  # noqa: E731
    __iter__ = lambda self: iter(self.store)  # noqa: E731
    __len__ = lambda self: len(self.store)  # noqa: E731
    read = abs


def test_a_layout_is_refused_if_an_argument_would_bring_the_old_leaves_back():
    class Converting(Viewing):
        def __init__(self, write, store):
            self.write, self.store = write, store

    with pytest.raises(nest.StructureError, match="Converting"):
        nest.flatten_with_layout(Converting(abs, {"x": 1}))[1].pack([10])


def test_what_a_mapping_derives_from_an_argument_that_is_gone_is_unavailable():
    class Scaling(Viewing):
        def __init__(self, items, scale=1):
            self.store = dict(items)
            self.top = max(items.values()) * scale

    result = nest.map_structure(lambda x: x + 1, Scaling({"x": 0}, 5))
    with pytest.raises(nest.StructureError, match=r"top is unavailable.*'scale'"):
        int(result.top)
