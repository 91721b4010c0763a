"""The drop-ins' own rules. tests/frameworks compares them with the real peers."""

import collections
import dataclasses
import pickle
import sys

import numpy as np
import pytest
from corpus import Attrs, Custom, Data, Point, Row

import nest
from nest._traversal.kinds import RebuiltAsList, default_kind
from nest.compat import _dialect, dm_tree, tf_data, tf_nest


@pytest.mark.parametrize("module", [tf_nest, tf_data, dm_tree])
def test_dataclasses_are_leaves_ranges_are_opened_and_nests_registrations_are_unseen(module):
    structure = (Data(1, 2), range(2), Attrs(3, 4), Custom([5]), Row(6, 7))
    assert module.flatten(structure) == [Data(1, 2), 0, 1, 3, 4, Custom([5]), 7]
    assert module.map_structure(str, range(2)) == ["0", "1"]
    with pytest.raises(ValueError, match="no keyword 'check'"):
        module.map_structure(str, 1, check=False)


def test_only_tensorflow_opens_byte_arrays_and_only_tf_data_keeps_lists():
    structure = (bytearray(b"\1"), [2])
    assert tf_nest.map_structure(lambda x: x + 1, structure) == (bytearray(b"\2"), [3])
    assert tf_data.flatten(structure) == [1, [2]]
    assert dm_tree.flatten(structure) == [bytearray(b"\1"), 2]


def test_tf_flatten_is_honoured():
    @dataclasses.dataclass
    class Masked:
        mask: bool
        value: int

        def __tf_flatten__(self):
            return (self.mask,), (self.value,)

        @classmethod
        def __tf_unflatten__(cls, metadata, components):
            return cls(*metadata, *components)

    assert tf_nest.map_structure(str, Masked(True, 1)) == Masked(True, "1")


def test_dm_trees_maps_ignore_extra_items_but_not_missing_ones():
    assert dm_tree.map_structure_up_to([0], str, (1, 2)) == ["1"]
    assert dm_tree.map_structure_with_path(lambda p, a, b: b, Point(0, 0), {"y": 2, "x": 1}) == (
        1,
        2,
    )
    with pytest.raises(ValueError, match="lacks key 'b'"):
        dm_tree.map_structure_up_to({"b": 0}, str, {"a": 1})
    assert dm_tree.Structure[int] != dm_tree.StructureKV[int, int]


def test_an_array_is_no_flat_sequence_for_the_peers():
    with pytest.raises(TypeError, match="must be a sequence"):
        tf_nest.pack_sequence_as([0], np.ones(1))


def test_sequence_like_refills_one_level():
    assert tf_nest.sequence_like({"b": [0], "a": 0}, [1, 2]) == {"b": 2, "a": 1}
    assert tf_nest.sequence_like((0,), iter([1, 2])) == (1, 2)
    with pytest.raises(TypeError, match="takes a container, not an int"):
        tf_nest.sequence_like(0, [1])
    with pytest.raises(ValueError, match="has 2 children, but got 1"):
        dm_tree._sequence_like(Point(0, 0), [1])
    with pytest.raises(ValueError, match="has 1 child, but got 2"):
        tf_nest.sequence_like(collections.deque([0], maxlen=1), [1, 2])


@pytest.mark.parametrize(
    "rebuild",
    [
        *(lambda x, m=m: m.map_structure(str, x) for m in (tf_nest, tf_data, dm_tree)),
        *(lambda x, m=m: m.map_structure_up_to(x, str, x) for m in (tf_nest, tf_data, dm_tree)),
        *(lambda x, m=m: m.pack_sequence_as(x, m.flatten(x)) for m in (tf_nest, tf_data)),
        lambda x: dm_tree.unflatten_as(x, dm_tree.flatten(x)),
        lambda x: dm_tree.traverse(lambda _: None, x),
        lambda x: dm_tree.traverse_with_path(lambda *_: None, x, top_down=False),
        lambda x: dm_tree._sequence_like(x, x),
        lambda x: tf_nest.sequence_like(x, x),
        lambda x: tf_nest.get_traverse_shallow_structure(lambda _: True, x),
        tf_nest.list_to_tuple,
    ],
)
def test_a_refusal_names_a_remedy_that_works_in_a_drop_in(rebuild):
    with pytest.raises(TypeError, match="Convert it to a plain dict, list or tuple") as caught:
        rebuild(sys.version_info)
    for message in (str(caught.value), caught.value.problems[0].message):
        assert "register" not in message.partition("outside nest.compat")[0]
    assert pickle.loads(pickle.dumps(caught.value)).path == ()
    assert len(rebuild(tuple(sys.version_info))) == 5


@pytest.mark.parametrize("module", [tf_nest, tf_data, dm_tree])
@pytest.mark.parametrize(
    "leaf", [nest.flatten_with_layout((1, 2))[1], nest.Structure.from_value((1, 2))]
)
def test_a_layout_or_a_structure_is_a_leaf_even_at_the_top(module, leaf):
    pack = dm_tree.unflatten_as if module is dm_tree else module.pack_sequence_as
    assert not module.is_nested(leaf)
    assert pack(leaf, [3]) == 3
    assert module.flatten_up_to(leaf, (3, 4)) == [(3, 4)]
    assert module.map_structure(lambda a, b: (a, b), leaf, 3) == (leaf, 3)
    assert module.map_structure_up_to(leaf, sum, (3, 4)) == 7
    module.assert_same_structure(leaf, 3)
    with pytest.raises(ValueError, match="has a leaf"):
        module.assert_same_structure(leaf, (3, 4))


@pytest.mark.parametrize("module", [tf_nest, tf_data, dm_tree])
def test_a_class_that_only_nest_has_a_kind_for_is_a_leaf(module, monkeypatch):
    class Cache:
        def __iter__(self):
            return iter([1, 2])

    def kind_of(cls):
        return RebuiltAsList() if cls is Cache else default_kind(cls)

    monkeypatch.setattr(_dialect, "default_kind", kind_of)
    monkeypatch.setattr("nest._traversal.rules.table.adopting_kind", kind_of)
    cache = Cache()
    assert nest.flatten(cache) == [1, 2]
    assert module.flatten((cache,)) == [cache]
