import array
import collections
import dataclasses
import enum
import itertools
import os

import numpy as np
import pytest
import sortedcontainers
import wrapt
from corpus import KINDS, Colour, Data, Point, WithStatic, identity
from hypothesis import given
from hypothesis import strategies as st

import nest
from nest.testing.strategies import nests

every_kind = pytest.mark.parametrize(("make", "entries"), KINDS.values(), ids=KINDS)


@every_kind
def test_children_come_in_order_with_their_path_entries(make, entries):
    assert nest.is_nested(make(1, 2))
    assert nest.flatten(make(1, [2, 3])) == [1, 2, 3]
    assert nest.flatten_with_path(make(1, [2])) == [((entries[0],), 1), ((entries[1], 0), 2)]


@every_kind
def test_a_rebuild_has_the_type_and_leaves_the_input_alone(make, entries):
    original = make(1, 2)
    layout = nest.flatten_with_layout(original)[1]
    for result in (
        nest.map_structure(str, original),
        nest.map_structure(lambda _, y: y, original, make("1", "2")),
        nest.pack_sequence_as(original, ["1", "2"]),
        layout.pack(["1", "2"]),
        nest.replace_at(make("1", 2), entries[1:], "2"),
    ):
        assert type(result) is type(original)
        assert result == make("1", "2")
    assert original == make(1, 2)


@given(nests(st.integers()))
def test_an_identity_map_and_a_round_trip_give_the_nest_back(x):
    assert repr(nest.map_structure(identity, x)) == repr(x)
    assert repr(nest.pack_sequence_as(x, nest.flatten(x))) == repr(x)


class Corner(Point, enum.Enum):
    ORIGIN = (0, 0)


@pytest.mark.parametrize(
    "leaf",
    [
        *(None, "ab", b"ab", bytearray(b"ab"), memoryview(b"ab"), array.array("i", [1])),
        *(range(2), collections.UserString("ab"), {1}, frozenset([1]), Colour.RED, Corner.ORIGIN),
        *(Data, Point, dict, np.ones(2), np.str_("ab"), sortedcontainers.SortedSet([1]), object()),
        *(nest.TensorShape([1]), nest.Dimension(1), nest.dtypes.int8, nest.NoneStructure()),
        nest.NestedStructure([nest.NoneStructure()]),
        nest.flatten_with_layout([1])[1],
        nest.SparseTensor([[0]], [1], [1]),
        nest.RaggedTensor.from_row_lengths([1], [1]),
        nest.TensorArray("int8"),
        wrapt.ObjectProxy(3),
    ],
    ids=lambda leaf: type(leaf).__name__,
)
def test_leaves_are_not_opened(leaf):
    assert not nest.is_nested(leaf)
    assert nest.flatten([leaf])[0] is leaf
    assert nest.map_structure(identity, leaf) is leaf


@pytest.mark.parametrize("mapping", [{"b": 1, "a": 2}, collections.OrderedDict(b=1, a=2)])
def test_dict_views_go_as_iterated_and_become_lists(mapping):
    assert nest.map_structure(identity, mapping.keys()) == ["b", "a"]
    assert nest.map_structure(identity, mapping.values()) == [1, 2]
    assert nest.map_structure(identity, mapping.items()) == [("b", 1), ("a", 2)]


def test_a_struct_sequence_goes_by_index_and_keeps_its_hidden_fields():
    status = os.stat(".")
    assert nest.flatten_with_path(status)[0] == ((0,), status.st_mode)
    assert nest.map_structure(identity, status).st_mtime_ns == status.st_mtime_ns


def test_a_mapping_that_is_also_a_dataclass_goes_by_key():
    @dataclasses.dataclass
    class Output(dict):
        absent: object = None

    output = Output()
    output["present"] = 1
    assert nest.flatten_with_path(output) == [(("present",), 1)]


def test_proxies_of_one_class_are_judged_one_by_one():
    proxies = [wrapt.ObjectProxy(x) for x in (1, [2], "ab", Point(3, 4), None)]
    assert nest.flatten(proxies) == [1, 2, "ab", 3, 4, None]
    nest.assert_same_structure(proxies, [0, [0], 0, Point(0, 0), 0])


@pytest.mark.parametrize("metadata", [{"static": True}, {"pytree_node": False}])
def test_a_static_field_is_no_child_but_is_carried_over(metadata):
    cls = dataclasses.make_dataclass("C", ["x", ("n", int, dataclasses.field(metadata=metadata))])
    assert nest.flatten(cls(1, [5])) == [1]
    assert nest.map_structure(str, cls(1, [5])) == cls("1", [5])


def test_is_leaf_sees_each_subtree_once_parents_first():
    seen = []
    structure = {"b": (1, 2), "a": WithStatic([3], 4)}
    leaves = nest.flatten(structure, is_leaf=lambda x: seen.append(x) or isinstance(x, tuple))
    assert leaves == [3, 4, (1, 2)]
    assert seen == [structure, structure["a"], [3], 3, 4, (1, 2)]
    assert not nest.is_nested((1,), is_leaf=bool)


def test_a_namedtuple_is_read_from_its_storage_whatever_len_says():
    class Batch(Point):
        __slots__ = ()

        def __len__(self):
            return 32

    assert nest.map_structure(str, Batch(1, 2)) == ("1", "2")
    assert nest.flatten_with_path(tuple.__new__(Point, [7])) == [((0,), 7)]


def test_classes_are_told_apart_whatever_their_metaclass_calls_equal():
    class AllAlike(type):
        def __eq__(cls, other):
            return isinstance(other, AllAlike)

    container, leaf = AllAlike("A", (list,), {}), AllAlike("B", (), {})()
    assert nest.flatten([leaf, container([1])]) == [leaf, 1]


def test_hundreds_of_classes_are_each_treated_rightly():
    bases = itertools.cycle([(list,), (frozenset,)])
    values = [type("C", next(bases), {})([1]) for _ in range(600)]
    assert nest.flatten(values) == [1, frozenset([1])] * 300


class Ring(collections.abc.Sequence):
    """Its indices wrap around, and it lists those that were read."""

    def __init__(self, items):
        self.items, self.read = items, []

    def __len__(self):
        return len(self.items)

    def __getitem__(self, index):
        self.read.append(index)
        return self.items[index % len(self.items)]


def test_a_sequence_whose_indices_wrap_around_ends_at_its_length():
    assert nest.flatten(Ring([1, 2, 3])) == [1, 2, 3]


def test_get_at_reads_one_item_of_a_lazy_sequence():
    ring = Ring(range(10**9))
    assert (nest.get_at(ring, (5,)), ring.read) == (5, [5])


def test_a_sequence_with_a_fieldless_dataclass_base_has_its_items():
    @dataclasses.dataclass(init=False)
    class Module:
        pass

    class Layers(Module, Ring):
        pass

    assert nest.flatten(Layers([1, 2])) == [1, 2]


def test_a_users_class_is_no_proxy_for_its_name_alone():
    proxy = dataclasses.make_dataclass("ObjectProxy", ["target"])(1)
    assert nest.flatten(proxy) == [1]
