"""A rebuild repeats no side effect, and carries over only what cannot be stale."""

import collections
import dataclasses
import functools
import math
import os
import pickle
import queue
import random
import re
import sqlite3
import statistics
import sys
import threading
import uuid
from dataclasses import dataclass, field

import attrs
import hooked
import numpy as np
import pytest
import rebuild_laws as laws
from corpus import Chain, Data, Frozen, Point, identity
from programs import ROOT, run

import nest
from nest._traversal.kinds.initialisation import allow_list

every_rebuild = pytest.mark.parametrize("rebuild", laws.REBUILDS)


def double(x):
    return x * 2


def layout_of(structure, **options):
    return nest.flatten_with_layout(structure, **options)[1]


def unavailable(node):
    return {name for name, value in vars(node).items() if repr(value).startswith("<unavailable")}


@dataclass
class Saved:
    w: object
    path: object = field(metadata={"static": True})

    def __post_init__(self):
        self.norm = np.linalg.norm(self.w)
        np.save(self.path, self.w)
        self.id = uuid.uuid4()
        self.log = []


@every_rebuild
def test_a_checkpoint_is_not_written_again(rebuild, tmp_path):
    zeros, saved = (Saved(np.full(2, n), tmp_path / "w.npy") for n in (0, 1))
    result = rebuild(saved, zeros)
    assert np.load(saved.path).tolist() == [1, 1]
    assert (unavailable(result), result.id, result.log) == ({"norm"}, saved.id, [])
    with pytest.raises(
        nest.StructureError, match=r"np\.save.*cached_property.*register_repeatable"
    ):
        f"{result.norm}.png"


def test_if_no_child_changes_every_attribute_and_cache_is_carried_over():
    @dataclass
    class Outer:
        inner: object

        def __post_init__(self):
            self.token = str(uuid.uuid4()) + repr(self.inner)

        @functools.cached_property
        def cached(self):
            return [self.inner]

    outer = Outer([Data(1.5, {"a": Point(2, [3])})])
    cached, same = outer.cached, nest.map_structure(identity, outer)
    assert same.inner is not outer.inner and same.token is outer.token and same.cached is cached
    changed = nest.replace_at(outer, ("inner", 0, "x", "a", "y", 0), 4)
    assert unavailable(changed) == {"token"} and "cached" not in vars(changed)


@pytest.mark.parametrize("base", [Data, dict, list])
def test_a_filled_cache_stays_only_while_the_leaves_do(base):
    cls = type("Cached", (base,), {"total": functools.cached_property(lambda x: nest.flatten(x))})
    node = cls([1], 2) if base is Data else cls(a=[1]) if base is dict else cls([[1]])
    total = node.total
    assert nest.map_structure(identity, node).total is total
    assert nest.pack_sequence_as(node, total).total is total
    assert nest.map_structure(double, node).total == list(map(double, total))
    assert "total" not in vars(layout_of(node).pack(total))


def test_a_container_that_has_a_finalizer_is_never_copied():
    released = []

    @dataclass
    class Owning:
        x: int

        def __post_init__(self):
            self.total = self.x

        def __del__(self):
            released.append(self.x)

    owner = Owning(1)
    layout = layout_of(owner)
    for rebuild in (lambda: nest.map_structure(identity, owner), lambda: layout.pack([2])):
        with pytest.raises(nest.StructureError, match=r"Owning.*__del__"):
            rebuild()
    assert nest.map_structure(double, [owner], only=str)[0] is owner and not released


def test_another_threads_draws_are_left_alone():
    @dataclass
    class Seeded:
        seed: int

        def __post_init__(self):
            self.rng = np.random.default_rng(self.seed)

    record, draws = Seeded(0), []
    thread = threading.Thread(target=lambda: [draws.append(random.random()) for _ in range(20000)])
    thread.start()
    results = [nest.map_structure(lambda x: x + 1, record) for _ in range(100)]
    thread.join()
    assert len(set(draws)) == len(draws) and unavailable(results[-1]) == {"rng"}


def test_no_audit_hook_is_added():
    program = """
        import dataclasses, sys, numpy as np, nest
        @dataclasses.dataclass
        class Peak:
            x: object
            def __post_init__(self):
                self.peak = np.max(self.x)
        sys.addaudithook(lambda event, _: event == "sys.addaudithook" and print("added"))
        print(nest.map_structure(np.negative, Peak(np.ones(1))).peak)
    """
    assert run(program) == "-1.0"


@dataclass
class Taking:
    x: int
    source: object = field(metadata={"static": True})

    def __post_init__(self):
        self.taken = self.x + self.source.get()


@dataclass
class Stepping(Taking):
    def __post_init__(self):
        self.taken = self.x + next(self.source)


@dataclass
class Inserting(Taking):
    def __post_init__(self):
        self.taken = self.source.execute("insert into t values (?)", [self.x]).lastrowid


@dataclass
class Listing(Taking):
    def __post_init__(self):
        self.source.append(self.x)
        self.taken = len(self.source)


def test_an_object_in_a_field_is_not_used_again():
    jobs, numbers, database, seen = queue.Queue(), iter(range(9)), sqlite3.connect(":memory:"), []
    database.execute("create table t (x)")
    jobs.put(1), jobs.put(2)
    for record in (Taking(1, jobs), Stepping(1, numbers), Inserting(1, database), Listing(1, seen)):
        for result in (nest.map_structure(double, record), layout_of(record).pack([2])):
            assert unavailable(result) == {"taken"}
    assert (jobs.qsize(), next(numbers), database.total_changes, seen) == (1, 1, 1, [1])
    database.close()


def test_a_mutable_global_or_class_attribute_stops_a_run():
    weights = [2]

    @dataclass
    class ByClosure:
        x: int

        def __post_init__(self):
            self.y = self.x * weights[0]

    @dataclass
    class ByClass:
        x: int
        WEIGHTS = weights

        def __post_init__(self):
            self.y = self.x * self.WEIGHTS[0]

    assert [unavailable(nest.map_structure(double, c(1))) for c in (ByClosure, ByClass)] == [
        {"y"}
    ] * 2


def test_a_derived_view_is_of_the_new_leaf_and_can_be_written():
    @dataclass
    class Viewing:
        x: object

        def __post_init__(self):
            self.head = self.x[:1]

    result = nest.map_structure(double, Viewing(np.ones(2)))
    result.head[0] = 5
    assert result.x.tolist() == [5, 2]


def test_a_late_field_that_merge_passes_over_is_right_or_unavailable():
    @dataclass
    class Config:
        width: int
        half: int = field(init=False)
        quarter: int = field(init=False)
        sizes: dict = field(init=False, default_factory=dict)
        steps: int = field(init=False, default=0)

        def __post_init__(self):
            self.half = self.width // 2
            self.quarter = self.half // 2
            self.sizes["width"] = self.width

    @dataclass
    class Printing(Config):
        def __post_init__(self):
            print(end="")
            super().__post_init__()

    config, printing = Config(8), Printing(8)
    config.steps = printing.steps = 3
    expected = {"width": 32, "half": 16, "quarter": 8, "sizes": {"width": 32}, "steps": 3}
    assert vars(nest.merge(config, {"width": 32})) == expected
    assert unavailable(nest.merge(printing, {"width": 32})) == {"half", "quarter", "sizes"}


def test_a_late_attrs_field_with_a_default_method_is_derived():
    @attrs.define
    class Sized:
        x: list
        size: int = attrs.field(init=False)

        @size.default
        def _(self):
            return len(self.x)

    assert nest.merge(Sized([1]), {"x": [1, 2]}).size == 2


@pytest.mark.parametrize("x", [0.0, np.float64(0), np.zeros(2)])
def test_a_running_best_that_starts_at_infinity_stays(x):
    @dataclass
    class Tracking:
        x: object

        def __post_init__(self):
            self.best = self.x * 0 - math.inf

    record = Tracking(x)
    record.best = best = x + 3
    assert nest.map_structure(lambda x: x + 1, record).best is best


@dataclass
class Options:
    strict: bool = False
    lock: object = field(default_factory=threading.Lock)


class WithOptions(Frozen):
    def __init__(self, items):
        super().__init__(items)
        self.options = Options()

    def copy(self):
        return type(self)(self._items)


def test_options_that_hold_a_lock_stay():
    mapping = WithOptions({"a": 1})
    mapping.options.strict = True
    assert nest.map_structure(double, mapping).options.strict


@pytest.mark.parametrize("is_cached", [False, True])
def test_a_list_that_a_property_creates_is_state(is_cached):
    def history(self):
        if not hasattr(self, "_history"):
            self._history = []
        return self._history

    getter = functools.cached_property(lambda self: []) if is_cached else property(history)
    record = type("Logging", (Data,), {"history": getter})(1, 2)
    record.history.append("first")
    result = nest.map_structure(double, record)
    result.history.append("second")
    assert (record.history, result.history) == (["first"], ["first", "second"])


def test_what_is_either_computed_or_set_is_unavailable():
    class Threshold(Data):
        _limit = None

        @property
        def limit(self):
            if self._limit is None:
                self._limit = self.x / 2
            return self._limit

        @limit.setter
        def limit(self, value):
            self._limit = value

    record = Threshold(1, 2)
    assert nest.map_structure(double, record).limit == 2 and record.limit == 1
    assert unavailable(nest.map_structure(double, record)) == {"_limit"}


def test_a_total_that_each_write_updates_is_unavailable():
    class Summing(dict):
        def __init__(self):
            self.total = 0

        def __setitem__(self, key, value):
            self.total += value
            super().__setitem__(key, value)

    (summing := Summing())["a"] = 1
    assert unavailable(nest.map_structure(double, summing)) == {"total"}


def test_an_option_that_equals_a_child_by_chance_is_no_alias():
    class Scaled(dict):
        def __init__(self, items, scale):
            super().__init__({key: value * scale for key, value in items.items()})
            self.scale = scale

    assert nest.map_structure(double, Scaled({"a": 1}, 1)).scale == 1


@every_rebuild
def test_an_attribute_that_is_a_child_under_another_name_follows_it(rebuild):
    record = Data(np.ones(1), np.ones(2))
    record.best = record.x
    result = rebuild(record, Data(np.zeros(1), np.zeros(2)))
    assert result.best is result.x


def test_a_layout_holds_no_leaf_and_no_hidden_value():
    chain = collections.ChainMap({"token": "front"}, {"token": "hidden"})
    record = Data(np.array([123456789]), [np.array([987654321])])
    record.all = [record.y, *record.x]
    data = pickle.dumps(layout_of([chain, record]))
    secrets = b"front'", b"hidden", record.y.tobytes(), record.x[0].tobytes()
    assert not [secret for secret in secrets if secret in data]
    assert unavailable(layout_of(record).pack([1, 2])) == {"all"}


@pytest.mark.parametrize("cls", [Data, collections.OrderedDict])
def test_a_layout_has_its_own_copy_of_a_list_dict_or_set(cls):
    for notes in ({"a": [1]}, collections.OrderedDict(a=[1]), {"a": [1], "b": {2}}):
        node = cls(y=1, x=2)
        node.notes = notes
        layout = layout_of(node)
        notes["a"].append(2), layout.pack([1, 2]).notes["a"].append(3)
        for each in (layout, pickle.loads(pickle.dumps(layout))):
            each.pack([1, 2]).notes.clear()
            assert (type(found := each.pack([1, 2]).notes), found["a"]) == (type(notes), [1])


@pytest.mark.skipif(not hasattr(os, "sched_param"), reason="only Linux has it")
def test_a_struct_sequence_that_would_hold_other_items_is_refused():
    with pytest.raises(nest.StructureError, match="gives other items"):
        nest.map_structure(abs, os.sched_param(1))


def test_only_passes_over_a_container_in_which_nothing_matches():
    config, array = Data([1], Frozen({"a": Point(2, [3])})), np.ones(1)
    plain = [[1], collections.OrderedDict(a=1), collections.deque([1])]
    nested = [sys.version_info, config, plain, Data(config, array), Data(1, 2)]
    for result in (
        nest.map_structure(double, nested, only=np.ndarray),
        nest.map_structure(np.add, nested, nested, only=np.ndarray),
        nest.map_structure_with_path(lambda path, x: x * len(path), nested, only=np.ndarray),
    ):
        assert [a is b for a, b in zip(result, nested, strict=True)] == [1, 1, 0, 0, 1]
        assert not any(a is b for a, b in zip(result[2], plain, strict=True))
        assert result[3].y is config and result[3].x.tolist() == [2]
    assert nest.map_structure(double, config, only=str) is config
    with pytest.raises(nest.StructureError, match="Structures differ"):
        nest.map_structure(max, [config], [Data(1, 2)], only=str)


@dataclass
class Averaging:
    values: list

    def __post_init__(self):
        self.mean = statistics.fmean(self.values)


class Inheriting(Averaging):
    pass


class Overriding(Averaging):
    def __post_init__(self):
        hooked.RUNS.append(1)
        super().__post_init__()


def is_averaging(cls):
    return cls is Averaging


def test_register_repeatable_covers_subclasses_but_not_what_they_add(registry):
    nest.register_repeatable(Averaging, registry=registry)
    for rules in (registry, nest.Registry(registry), pickle.loads(pickle.dumps(registry))):
        results = nest.map_structure(
            double, [Averaging([1]), Inheriting([1]), Overriding([1])], registry=rules
        )
        assert list(map(unavailable, results)) == [set(), set(), {"mean"}]
        assert nest.take(Averaging(np.arange(3)), [2], registry=rules).mean == 2
    layout = pickle.loads(pickle.dumps(layout_of(Averaging([1]), registry=registry)))
    assert layout.pack([4]).mean == 4
    nest.unregister(Averaging, registry=registry)
    assert unavailable(nest.map_structure(double, Averaging([1]), registry=registry)) == {"mean"}
    nest.register_repeatable(is_averaging, registry=registry)
    assert nest.map_structure(double, Averaging([1]), registry=registry).mean == 2
    with pytest.raises(TypeError, match="takes a class or a predicate"):
        nest.register_repeatable("Averaging")


class TwoLists(Chain):
    def __init__(self, items):
        hooked.RUNS.append(1)
        self._items = [[item] for item in items]

    def __getitem__(self, index):
        return self._items[index][0]


def test_a_constructor_with_an_effect_is_called_only_on_its_classs_word(registry):
    wrapping, other = hooked.Wrapping({"a": 1}), TwoLists([1])
    hooked.RUNS.clear()
    result = nest.map_structure(double, wrapping)
    assert (dict(result), result.tags, unavailable(result)) == ({"a": 2}, [], {"total"})
    for rebuild in (lambda: nest.map_structure(double, other), lambda: layout_of(other).pack([2])):
        with pytest.raises(nest.StructureError, match="register_repeatable"):
            rebuild()
    assert not hooked.RUNS
    nest.register_repeatable(TwoLists, registry=registry)
    assert list(nest.map_structure(double, other, registry=registry)) == [2]


def test_a_setter_is_not_run_again():
    calls = []

    @dataclasses.dataclass
    class Watched:
        x: int = property(lambda self: self._x, lambda s, x: (calls.append(x), setattr(s, "_x", x)))

    assert nest.map_structure(double, Watched(1)).x == 2 and calls == [1]


def test_a_layout_of_0_3_0_packs_as_a_new_one_and_takes_a_registration():
    def both():
        old = pickle.loads((ROOT / "tests/data/hooked_layout_0.3.0.pickle").read_bytes())
        layouts = old, layout_of(hooked.own(1))
        hooked.RUNS.clear()
        packed = [layout.pack([2, 4, 5]) for layout in layouts]
        one, other = ([sorted(map(repr, vars(x).items())) for x in each] for each in packed)
        assert one == other
        return packed[0]

    record, mapping = both()
    assert (unavailable(record), unavailable(mapping)) == ({"mean", "note"}, {"total"})
    assert (record.views, record.first, dict(mapping), hooked.RUNS) == (7, [2, 4], {"a": 5}, [])
    nest.register_repeatable(is_hooked := lambda cls: cls.__module__ == "hooked")
    try:
        record, mapping = both()
    finally:
        nest.unregister(is_hooked)
    assert (record.mean, record.note, mapping.total) == (3, "mine", 5)


def test_a_layout_of_0_4_0_packs_as_it_did_whatever_has_been_registered_since():
    data = (ROOT / "tests/data/hooked_layout_0.4.0.pickle").read_bytes()
    assert pickle.loads(data) == layout_of(hooked.own(1))
    nest.register_repeatable(hooked.Announcing)
    try:
        record, mapping = pickle.loads(data).pack([2, 4, 5])
    finally:
        nest.unregister(hooked.Announcing)
    assert (unavailable(record), unavailable(mapping)) == ({"mean", "note"}, {"total"})
    assert (record.views, record.first, dict(mapping)) == (7, [2, 4], {"a": 5})


def test_the_manual_prints_the_allow_list():
    text = (ROOT / "docs/rebuilding.md").read_text(encoding="utf-8")
    printed = [set(block.split()) for block in re.findall(r"```text\n(.*?)```", text, re.S)]
    methods = allow_list.METHODS | allow_list.MUTATORS
    assert printed == [allow_list.BUILT_INS, methods, allow_list.ARRAYS]


def first_only(record):
    return nest.replace_at(record, ("x",), record.x[:1])


def test_what_a_validator_sets_is_unavailable():
    @attrs.define(slots=False)
    class Checked:
        x: list = attrs.field()

        @x.validator
        def _(self, _, value):
            self.size = len(value)

    assert unavailable(first_only(Checked([1, 2]))) == {"size"}


def test_what_a_fields_setter_derives_follows_the_field():
    @dataclass
    class Sized:
        x: list

        @property
        def x(self):
            return self._x

        @x.setter
        def x(self, value):
            self._x, self.size = value, len(value)

    assert first_only(Sized([1, 2])).size == 1


def test_a_list_that_gets_a_second_name_is_not_plainly_set():
    @dataclass
    class Rows:
        x: list

        def __post_init__(self):
            self.id = uuid.uuid4()
            self.sizes = sizes = []
            for row in self.x:
                sizes.append(len(row))

    assert unavailable(first_only(Rows(["a", "bc"]))) == {"sizes"}


def test_what_depends_on_an_attribute_that_was_changed_by_hand_is_unavailable():
    @dataclass
    class Padded:
        x: list

        def __post_init__(self):
            self.pad = 0
            self.mask = [each != self.pad for each in self.x]

    record = Padded([5, 6])
    assert nest.replace_at(record, ("x", 0), 0).mask == [False, True]
    record.pad = 1
    result = nest.replace_at(record, ("x", 0), 0)
    assert (result.pad, unavailable(result)) == (1, {"mask"})


def test_a_constructor_that_is_called_on_its_classs_word_gets_a_copy_of_a_list():
    class Logging(Frozen):
        def __init__(self, items, history):
            super().__init__(items)
            self.history, self.id = history, uuid.uuid4()
            history.append(len(items))

        def copy(self):
            return Logging(self._items, list(self.history))

    mapping = Logging({"a": 1}, [])
    assert nest.map_structure(double, mapping)["a"] == 2
    assert mapping.history == [1]


def test_a_layout_keeps_no_error_message_that_quotes_a_leaf():
    @dataclass
    class Checked:
        x: list

        def __post_init__(self):
            if len(self.x) > 1:
                raise ValueError(f"too many: {self.x}")
            self.size = len(self.x)

    record = Checked(["a"])
    record.x.append("hunter2")
    kept = nest.flatten_with_layout(record)[1].pack([0, 0]).size
    assert b"ValueError" in pickle.dumps(kept) and b"hunter2" not in pickle.dumps(kept)


def test_a_layout_keeps_no_child_that_is_inside_an_attribute():
    record = Data([1, 2], 3)
    record.groups = {"all": nest.get_at(record, layout_of(record).paths[0][:1])}
    assert unavailable(layout_of(record).pack([4, 5, 6])) == {"groups"}


@pytest.mark.parametrize("name", ["total", "size"])
def test_what_getattr_stores_is_unavailable(name):
    @dataclass
    class Named:
        x: list

        def __getattr__(self, name):
            if name != "total":
                raise AttributeError(name)
            self.total = sum(self.x)
            return self.total

    @dataclass
    class Unnamed:
        x: list

        def __getattr__(self, name):
            if name != "size":
                raise AttributeError(name)
            self.__dict__[name] = len(self.x)
            return self.__dict__[name]

    record = (Named if name == "total" else Unnamed)([1, 1])
    assert getattr(record, name) == 2
    assert unavailable(first_only(record)) == {name}


def test_a_layout_keeps_no_view_of_a_leaf():
    record = Data(leaf := np.ones(3), 1)
    record.head, record.scale = leaf[:1], np.ones(1)
    assert unavailable(layout_of(record).pack([0, 0])) == {"head"}


def test_a_layout_keeps_no_leaf_that_an_attribute_has_cached():
    class Viewer:
        find = staticmethod(lambda: leaf)
        last = functools.cached_property(lambda self: self.find())

    record = Data(leaf := np.ones(3), 1)
    record.viewer = Viewer()
    assert record.viewer.last is leaf
    assert unavailable(layout_of(record).pack([0, 0])) == {"viewer"}
