"""Keys, path entries and static values whose `==` goes by element."""

import collections
import dataclasses

import numpy as np
import pytest
from corpus import KINDS, Custom, Point, WithStatic

import nest

AWKWARD = {np.int64(1): "int", (1,): "tuple"}
MAPPINGS = [dict, collections.OrderedDict, collections.UserDict, collections.ChainMap]


def layout_of(structure):
    return nest.flatten_with_layout(structure)[1]


@pytest.mark.parametrize("cls", MAPPINGS)
def test_a_path_finds_the_key_that_a_dict_would(cls):
    mapping = cls(AWKWARD)
    assert [nest.get_at(mapping, (key,)) for key in ((1,), 1, 1.0)] == ["tuple", "int", "int"]
    assert dict(nest.replace_at(mapping, ((1,),), 0)) == {1: "int", (1,): 0}
    for entry in ([1], np.array([1]), (1, 1), ([],)):
        with pytest.raises(nest.StructureError, match="The path ends"):
            nest.get_at(mapping, (entry,))


@pytest.mark.parametrize("kind", [name for name, (_, keys) in KINDS.items() if keys == (0, 1)])
@pytest.mark.parametrize("index", [-1, np.int64(-1), np.uint8(1), np.array(-1), True, 1.0])
def test_any_integer_is_an_index(kind, index):
    sequence = KINDS[kind][0]("first", "second")
    assert nest.get_at(sequence, (index,)) == "second"
    assert nest.flatten(nest.replace_at(sequence, [index], "new")) == ["first", "new"]


@pytest.mark.parametrize("entry", [2, -3, np.int64(2), 10**30, 0.5, "0", None, slice(1), [0]])
def test_nothing_else_is(entry):
    for sequence in ([1, 2], (1, 2), collections.deque([1, 2]), Point(1, 2)):
        with pytest.raises(nest.StructureError, match="The path ends"):
            nest.get_at(sequence, (entry,))


@pytest.mark.parametrize("cls", MAPPINGS)
def test_get_at_touches_no_key_off_its_path(cls):
    touched = []

    class Key(int):
        def __hash__(self):
            touched.append(int(self))
            return int.__hash__(self)

        def __lt__(self, other):
            raise AssertionError("sorted")

    mapping = cls({Key(number): number for number in range(100)})
    touched.clear()
    assert nest.get_at([mapping], (0, 7)) == 7
    assert touched == []


def test_get_at_adds_nothing_to_a_defaultdict():
    counts = collections.defaultdict(int)
    with pytest.raises(nest.StructureError, match="no 'a' in a defaultdict"):
        nest.get_at(counts, ("a",))
    assert not counts


@pytest.mark.parametrize("key", [(1,), (1, 1), ((1,),)])
def test_a_numpy_key_is_not_a_tuple_of_itself(key):
    for a, b in [({np.int64(1): 0}, {key: 0}), ({(np.int64(1), 2): 0}, {(key, 2): 0})]:
        with pytest.raises(nest.StructureError, match="lacks key"):
            nest.map_structure(max, a, b)
        with pytest.raises(nest.StructureError, match="lacks key"):
            layout_of(b).flatten(a)
        assert len(nest.diff(a, b)) == 2
        assert layout_of(a) != layout_of(b)


HOLDERS = [lambda x: WithStatic(0, 0, x), lambda x: Custom([0], {"parts": [(x,)]})]


@pytest.mark.parametrize("hold", HOLDERS)
def test_static_arrays_match_if_they_are_equal(hold):
    a, b = hold(np.arange(3)), hold(np.arange(3))
    nest.assert_same_structure(a, b)
    assert layout_of(a) == layout_of(b) != layout_of(hold(np.arange(3.0)))
    assert layout_of(a).flatten(b) == nest.flatten(b)


@pytest.mark.parametrize("hold", HOLDERS)
@pytest.mark.parametrize(
    ("a", "b"),
    [
        (np.arange(3), np.ones(3, int)),
        (np.arange(3), np.arange(4)),
        (np.zeros(1), np.zeros((1, 1))),
        (np.zeros(1), 0.0),
        (np.zeros(0), None),
        (np.int64(1), (1,)),
        ([1], np.int64(1)),
    ],
)
def test_static_arrays_that_differ_are_named(hold, a, b):
    with pytest.raises(nest.StructureError, match=r"the (static field 'name'|context) "):
        nest.assert_same_structure(hold(a), hold(b))
    assert layout_of(hold(a)) != layout_of(hold(b))


def test_a_static_value_that_cannot_be_compared_is_named():
    config = dataclasses.make_dataclass("Config", ["weights"])
    a, b = ({"k": WithStatic(0, 0, config(np.arange(3)))} for _ in "ab")
    named = r"at \['k'\]: (the|its) static field 'name' cannot be compared"
    for compare in (nest.assert_same_structure, lambda a, b: layout_of(a) == layout_of(b)):
        with pytest.raises(nest.StructureError, match=named):
            compare(a, b)
