import collections
import itertools
import random

import pytest
from corpus import MAKERS, Attrs, Custom, Data, Frozen, Point, Stack, Typed, WithStatic, random_nest

import nest

OtherPoint = collections.namedtuple("Point", "x y")
Swapped = collections.namedtuple("Point", "y x")


def paired(a, b, **options):
    return nest.flatten(nest.map_structure(lambda x, y: f"{x}{y}", a, b, **options))


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ({"x": 1, "y": 2}, collections.OrderedDict(y="b", x="a")),
        (Frozen({"x": 1, "y": 2}), collections.Counter(y="b", x="a")),
        ([1, 2], Stack("a", "b")),
        (Point(1, 2), OtherPoint("a", "b")),
    ],
)
def test_mappings_lists_and_like_namedtuples_match_across_classes(a, b):
    assert paired(a, b) == ["1a", "2b"]
    assert type(nest.map_structure(lambda x, y: x, a, b)) is type(a)


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ([1, 2], ("a", "b"), ["1a", "2b"]),
        (Point(1, 2), ("a", "b"), ["1a", "2b"]),
        (Point(1, 2), Typed(y="b", x="a"), ["1a", "2b"]),
        (Point(1, 2), Swapped(y="b", x="a"), ["1a", "2b"]),
        (Point(1, 2), Data(y="b", x="a"), ["1a", "2b"]),
        (Point(1, 2), Attrs("a", "b"), ["1a", "2b"]),
        (Data(y=2, x=1), {"x": "a", "y": "b"}, ["2b", "1a"]),
        ([1, 2], {1: "b", 0: "a"}, ["1a", "2b"]),
        ({0: 1, 1: 2}, collections.deque("ab"), ["1a", "2b"]),
    ],
)
def test_other_classes_match_only_without_check_types(a, b, expected):
    assert paired(a, b, check_types=False) == expected
    with pytest.raises(nest.StructureError):
        nest.assert_same_structure(a, b)


@pytest.mark.parametrize("check_types", [True, False])
@pytest.mark.parametrize(
    ("a", "b", "detail"),
    [
        ([1], [1, 2], "the first has 1 item, but the second has 2"),
        ({"b": 1}, {"bb": 1}, "the second lacks key 'b' and has extra key 'bb'"),
        (1, [1], "the first has a leaf (int), but the second has a list of 1 item"),
        ((), None, "the first has a tuple of 0 items, but the second has None"),
        (
            WithStatic(1, 2, "a"),
            WithStatic(1, 2, "b"),
            "the static field 'name' is 'a' in the first, but 'b' in the second",
        ),
        (Custom([1], 3), Custom([1], 4), "the context is 3 in the first, but 4 in the second"),
    ],
)
def test_a_mismatch_names_the_place_and_both_sides(a, b, detail, check_types):
    with pytest.raises(nest.StructureError) as caught:
        nest.assert_same_structure({"k": [0, a]}, {"k": [0, b]}, check_types)
    assert str(caught.value) == f"Structures differ at ['k'][1]: {detail}."
    assert caught.value.path == ("k", 1)


@pytest.mark.parametrize("other", [(1, 2), Point(1, 2)])
def test_a_mapping_never_matches_by_position(other):
    with pytest.raises(nest.StructureError, match="lacks keys 'a', 'b'"):
        nest.assert_same_structure({"a": 1, "b": 2}, other, check_types=False)


def test_two_classes_of_one_name_are_told_apart_in_the_message():
    with pytest.raises(nest.StructureError, match="has another class named Data"):
        nest.assert_same_structure(Data(1, 2), type("Data", (Data,), {})(1, 2))


def test_a_static_field_must_be_set_in_both_or_neither():
    class Late(WithStatic):
        name = property(lambda self: self.given)

    a, b = object.__new__(Late), object.__new__(Late)
    vars(a).update(x=1, y=1, given="n")
    vars(b).update(x=1, y=1)
    with pytest.raises(nest.StructureError, match="set in only one"):
        nest.assert_same_structure(a, b)


def test_func_runs_in_flatten_order_and_not_at_all_on_a_mismatch():
    calls = []
    nest.map_structure(calls.append, {"b": [2, 3], "a": 1})
    with pytest.raises(nest.StructureError, match="structure 4 has 1"):
        nest.map_structure(lambda *xs: calls.append(xs), *[[1, [2, 3]]] * 3, [1, [2]])
    assert calls == [1, 2, 3]


def test_is_leaf_applies_to_every_structure():
    def is_tuple(x):
        return isinstance(x, tuple)

    assert paired([(1,), 2], [3, (4, 5)], is_leaf=is_tuple) == ["(1,)3", "2(4, 5)"]
    with pytest.raises(nest.StructureError):
        nest.assert_same_structure([[]], [[1]], is_leaf=lambda x: x == [])


def test_diff_lists_every_difference():
    a = {"same": 1, "short": [1, [2]], "gone": 1, "kind": [Point(1, 2)]}
    b = {"same": 2, "short": [1, 2, 3], "new": 1, "kind": (Point(1, ()),)}
    assert [d.path for d in nest.diff(a, b)] == [
        *[("gone",), ("new",), ("kind",), ("kind", 0, "y"), ("short",), ("short", 1)]
    ]


@pytest.mark.parametrize("check_types", [True, False])
def test_diff_is_empty_just_when_the_structures_match(check_types):
    pairs = [(f(1, 2), g(3, 4)) for f, g in itertools.product(MAKERS, repeat=2)]
    pairs += [tuple(random_nest(random.Random(n // d)) for d in (2, 3)) for n in range(100)]
    for a, b in pairs:
        try:
            nest.assert_same_structure(a, b, check_types)
        except nest.StructureError:
            assert nest.diff(a, b, check_types=check_types)
        else:
            assert not nest.diff(a, b, check_types=check_types)
