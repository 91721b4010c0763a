"""What is decided once for a class gives the same results as the general rules."""

import collections
import dataclasses
import datetime
import decimal
import enum
import pathlib
import random
import uuid

import numpy as np
import pytest
from corpus import Frozen, nested, random_nest
from engines import REGISTRIES
from unusual import Folded

import nest
from nest._traversal.kinds import default_kind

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


@both_engines
def test_a_map_does_not_see_what_its_function_does_to_a_record(registry):
    record = Episode("ab")

    def double(leaf):
        record.size = 99
        return leaf and leaf * 2

    assert nest.map_structure(double, record, registry=registry).size == 4


class Wrapper(Frozen):
    def __init__(self, items):
        self._items = self.prepare(items)

    def prepare(self, items):
        return copied(items)


def copied(items):
    return {key.strip(): value for key, value in items.items()}


class Doubling(Wrapper):
    def prepare(self, items):
        return {key: 2 * value for key, value in items.items()}


class Negated(Wrapper):
    def __getitem__(self, key):
        return -self._items[key]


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


class Child:
    pass


def test_a_layout_leaves_children_their_parent():
    class Parent(Wrapper):
        def __init__(self, items):
            self._items = dict(items)
            for child in self._items.values():
                child.parent = self

    parent = Parent({"a": (child := Child())})
    nest.flatten_with_layout(parent)
    assert child.parent is parent


@both_engines
def test_each_key_is_looked_up_once_and_a_failure_is_not_retried(registry):
    asked = []

    class Lazy(Wrapper):
        def prepare(self, items):
            return items

        def __getitem__(self, key):
            asked.append(key)
            return 1 / self._items[key]

    assert nest.flatten(Lazy({frozenset(): 2, "a": 1}), registry=registry) == [1, 0.5]
    with pytest.raises(ZeroDivisionError):
        nest.flatten(Lazy({"b": 0}), registry=registry)
    assert asked == [frozenset(), "a", "b"]


@both_engines
def test_keys_whose_hash_has_changed_leave_no_old_leaf(registry):
    key_class = dataclasses.make_dataclass("Key", ["n"], order=True, unsafe_hash=True)
    mapping = {key_class(n): n for n in range(20)}
    layout = nest.flatten_with_layout(mapping, registry=registry)[1]
    assert layout.pack(range(20)) == layout.pack(range(20)) == mapping
    for key in mapping:
        key.n += 100
    expected = list(map(str, range(20)))
    assert list(nest.map_structure(str, mapping, registry=registry).values()) == expected
    assert list(layout.pack(expected).values()) == expected


def test_replace_at_adds_no_other_spelling_of_a_key():
    with pytest.raises(nest.StructureError, match="'A' is not how its key is stored"):
        nest.replace_at(collections.ChainMap(Folded({"a": 1})), ("A",), 2)


@both_engines
def test_a_failed_hook_is_not_run_on_what_is_left_of_an_iterator(registry):
    @dataclasses.dataclass
    class Total:
        x: object

        def __post_init__(self):
            self.total = sum(self.x)

    result = nest.pack_sequence_as(Total(range(3)), [iter([1, "a", 5])], registry=registry)
    assert "unavailable" in repr(result.total)


def test_an_attribute_comes_back_when_the_check_before_it_passes():
    @dataclasses.dataclass
    class Checked:
        x: object
        y: object

        def __post_init__(self):
            if self.y < 0:
                raise ValueError
            self.size = len(self.x)

    failed = nest.pack_sequence_as(Checked("a", 1), ["ab", -1])
    assert "unavailable" in repr(failed.size)
    assert nest.replace_at(failed, ("y",), 8).size == 2


@both_engines
def test_a_few_names_are_sorted_even_if_they_start_alike(registry):
    rng = random.Random(0)
    names = [
        "",
        "\0",
        "a",
        "a\0",
        "é",
        "attention",
        "attention_norm",
        "attention_",
        "attentio",
        "Z",
    ]
    for count in [*range(len(names) + 1)] * 20:
        tree = {name: name for name in rng.sample(names, count)}
        assert nest.flatten(tree, registry=registry) == sorted(tree)
        assert list(nest.map_structure(str, tree, registry=registry).items()) == [*tree.items()]


@both_engines
def test_a_namedtuple_after_others_of_its_class_is_read_as_the_first(registry):
    Pair = collections.namedtuple("Pair", "x y")
    Tagged = type("Tagged", (Pair,), {})
    tagged = [Tagged(5, 6), Tagged(7, 8)]
    tagged[1].tag = "kept"
    tree = [Pair(0, 1), Pair(2, 3), tuple.__new__(Pair, [4]), *tagged]
    paths = [path for path, _ in nest.flatten_with_path(tree, registry=registry)]
    assert paths[2:5] == [(1, "x"), (1, "y"), (2, 0)]
    result = nest.map_structure(max, tree, tree, registry=registry)
    assert result == tree and list(map(type, result)) == list(map(type, tree))
    assert result[-1].tag == "kept"
