"""What is decided once for a class gives the same results as the general rules."""

import collections.abc
import dataclasses
import datetime
import decimal
import enum
import pathlib
import random
import uuid

import numpy as np
import pytest
from corpus import nested, random_nest
from engines import REGISTRIES
from hypothesis import given
from hypothesis import strategies as st

import nest
from nest._traversal.kinds import default_kind
from nest._traversal.kinds.own_storage import DerivingRecord, PureRecord

both_engines = pytest.mark.parametrize("registry", REGISTRIES, ids=["python", "c"])
Rank = enum.Enum("Rank", {f"N{number}": 9 - number for number in range(10)})
KEYS = {
    "date": lambda n: datetime.date(2020, 1, n + 1),
    "decimal": decimal.Decimal,
    "path": lambda n: pathlib.PurePosixPath(f"a/{n}"),
    "uuid": lambda n: uuid.UUID(int=n),
    "huge": lambda n: 2**80 + n,
    "enum": Rank,
    "numpy int": np.int64,
    "numpy text": lambda n: np.str_(n),
    "numpy duration": lambda n: np.timedelta64(n, "s"),
    "tuple": lambda n: ("x", np.float32(n // 3), datetime.date(2020, 1, n + 1)),
}


@both_engines
@pytest.mark.parametrize("key", KEYS.values(), ids=KEYS)
def test_keys_of_one_class_are_sorted_and_paired(key, registry):
    rng = random.Random(0)
    for count in (1, 2, 5, 10) * 3:
        a, b = ({key(n): n for n in rng.sample(range(count), count)} for _ in range(2))
        assert nest.flatten(a, registry=registry) == list(range(count))
        result = nest.map_structure(lambda x, y: (x, y), a, b, registry=registry)
        assert list(result.items()) == [(k, (n, n)) for k, n in a.items()]


@dataclasses.dataclass
class Episode:
    rewards: object
    other: object = None

    def __post_init__(self):
        self.size = len(self.rewards)
        self.sizes = (self.size, 1)
        self.views = 0


def test_a_hook_that_only_derives_takes_the_short_way():
    assert type(default_kind(Episode)) is PureRecord


EDITS = [{}, {"size": 7}, {"size": 2.0}, {"views": 1}, {"views": False}, {"note": []}]
NEW = st.sampled_from(["same", "abc", "", None, len])


@given(st.sampled_from(EDITS), NEW, NEW, st.sampled_from(REGISTRIES))
def test_the_short_way_gives_what_the_merge_does(edits, rewards, other, registry):
    record = Episode("ab", "c")
    vars(record).update(edits)
    children = [record.rewards if rewards == "same" else rewards, other]
    general = DerivingRecord(Episode, ())
    layout = nest.flatten_with_layout(record, registry=registry)[1]
    packed = nest.pack_sequence_as(record, children, registry=registry)
    for found, read in ((packed, general.extras), (layout.pack(children), general.settings)):
        expected = general.build(Episode, general.fields, (), read(record), children)
        assert repr(sorted(vars(found).items())) == repr(sorted(vars(expected).items()))
    assert default_kind(Episode).settings(record) == general.settings(record)


@both_engines
def test_a_map_does_not_see_what_its_function_does_to_a_record(registry):
    record = Episode("ab")

    def double(leaf):
        record.size = 99
        return leaf and leaf * 2

    assert nest.map_structure(double, record, registry=registry).size == 4


class Wrapper(collections.abc.Mapping):
    def __init__(self, items):
        self._items = self.prepare(items)

    def prepare(self, items):
        return copied(items)

    def __getitem__(self, key):
        return self._items[key]

    def __iter__(self):
        return iter(self._items)

    def __len__(self):
        return len(self._items)


def copied(items):
    return {key.strip(): value for key, value in items.items()}


def shuffled(items):
    random.random()
    return dict(items)


def indirectly_shuffled(items):
    return shuffled(items)


class Shuffled(Wrapper):
    def prepare(self, items):
        return indirectly_shuffled(items)


class Doubling(Wrapper):
    def prepare(self, items):
        return {key: 2 * value for key, value in items.items()}


class Negated(Wrapper):
    def __getitem__(self, key):
        return -self._items[key]


def test_a_constructor_is_guarded_only_if_it_can_reach_a_generator_or_a_file():
    assert not default_kind(Wrapper)._code.may_have_effects
    with pytest.raises(nest.StructureError, match="random generator"):
        nest.map_structure(abs, Shuffled({"a": -1}))


def with_default(items, step=shuffled):
    return step(items)


DRAWS = (random.random() for _ in iter(int, 1))
STEPS = {"first": [shuffled]}


@pytest.mark.parametrize(
    "prepare",
    [
        lambda self, items: next(DRAWS) and dict(items),
        lambda self, items: STEPS["first"][0](items),
        lambda self, items: with_default(items),
        lambda self, items: dict(Shuffled(items)),
    ],
)
def test_a_draw_is_noticed_however_the_constructor_comes_to_it(prepare):
    mapping = type("Drawing", (Wrapper,), {"prepare": prepare})({"a": -1})
    with pytest.raises(nest.StructureError, match="random generator"):
        nest.map_structure(abs, mapping)


@both_engines
def test_a_store_is_read_only_if_the_mapping_shows_it_as_it_is(registry):
    assert default_kind(Wrapper).store is not None
    assert nest.flatten(Negated({"b": 2, "a": 1}), registry=registry) == [-1, -2]


@both_engines
def test_a_constructor_that_changes_the_children_is_still_refused(registry):
    doubling = Doubling({"a": 1})
    with pytest.raises(nest.StructureError, match="Cannot rebuild the Doubling"):
        nest.map_structure(abs, doubling, registry=registry)
    layout = nest.flatten_with_layout(doubling, registry=registry)[1]
    with pytest.raises(nest.StructureError, match="Cannot rebuild the Doubling"):
        layout.pack([1])


def test_diff_finds_with_the_engine_what_it_finds_without():
    rng, counts = random.Random(0), set()
    for _ in range(150):
        a = b = [random_nest(rng, 2) for _ in range(rng.choice([3, 40]))]
        for _ in range(rng.randint(1, 4)):
            path = rng.choice([(0,), *(path for path, _ in nest.flatten_with_path(b))])
            b = nest.replace_at(b, path[: rng.randint(1, len(path))], random_nest(rng, 1))
        expected = nest.diff(a, b, is_leaf=lambda _: False)
        assert nest.diff(a, b) == expected
        counts.add(min(len(expected), 3))
    assert counts == {0, 1, 2, 3}


def test_diff_keeps_the_limit_and_the_path_after_a_first_difference():
    def pair(depth):
        deep = nested(depth, lambda x: [x])
        return {"k": [0, deep]}, {"k": [[], deep]}

    assert len(nest.diff(*pair(998))) == 1
    with pytest.raises(nest.NestingError) as caught:
        nest.diff(*pair(999))
    assert caught.value.path[:3] == ("k", 1, 0)


def test_diff_needs_no_tuples():
    registry = nest.Registry()
    nest.register_leaf(tuple, registry=registry)
    assert len(nest.diff([[1], (), [1]], [[], (1,), []], registry=registry)) == 2
