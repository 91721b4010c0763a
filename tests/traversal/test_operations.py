import collections
import dataclasses
import enum
import pickle

import pytest
from corpus import Data, Point
from hypothesis import given
from hypothesis import strategies as st

import nest
from nest.testing.strategies import nests

NESTS = nests(st.integers())


@given(NESTS)
def test_each_path_leads_to_its_leaf(x):
    pairs = nest.flatten_with_path(x)
    assert [leaf for _, leaf in pairs] == nest.flatten(x)
    assert nest.map_structure_with_path(lambda path, _: nest.get_at(x, path), x) == x
    for index, (path, _) in enumerate(pairs):
        assert nest.flatten(nest.replace_at(x, path, "new")).index("new") == index


def test_a_map_with_paths_takes_several_structures():
    result = nest.map_structure_with_path(lambda *args: args, Point(1, [2]), Point(3, [4]))
    assert result == Point((("x",), 1, 3), [(("y", 0), 2, 4)])


def test_replace_at_shares_what_is_off_the_path():
    original = {"on": [1, 2], "off": [3]}
    result = nest.replace_at(original, ("on", -1), 9)
    assert (result["on"], original["on"]) == ([1, 9], [1, 2])
    assert result["off"] is original["off"]
    assert nest.replace_at(original, (), 9) == 9


@pytest.mark.parametrize(
    ("path", "message"),
    [
        (("b",), "at the top level: there is no 'b' in a defaultdict with key 'a'"),
        (("a", 2), "there is no 2 in a list of 2 items"),
        (("a", 0, "z"), "there is no 'z' in a Point with fields 'x', 'y'"),
        (("a", 1, 0), "there is no 0 in a leaf"),
    ],
)
def test_a_wrong_path_says_where_it_ends(path, message):
    structure = collections.defaultdict(list, a=[Point(1, 2), "text"])
    with pytest.raises(nest.StructureError, match=message) as caught:
        nest.get_at(structure, path)
    assert (caught.value.path, list(structure)) == (path[:-1], ["a"])


def test_a_bare_key_is_no_path():
    with pytest.raises(TypeError, match="A path is a tuple"):
        nest.get_at({"a": {"b": 1}}, "ab")


@given(NESTS, NESTS)
def test_up_to_stops_at_the_shallow_leaves(outer, inner):
    full = nest.map_structure(lambda _: inner, outer)
    count = len(nest.flatten(outer))
    nest.assert_shallow_structure(outer, full)
    assert nest.flatten_up_to(outer, full) == [inner] * count
    assert nest.map_structure_up_to(outer, lambda n, _: n, outer, full) == outer
    expected = nest.map_structure(lambda n: nest.map_structure(lambda _: n, inner), outer)
    assert nest.broadcast_prefix(outer, full) == expected


@pytest.mark.parametrize("full", [{"a": [1]}, {"a": [1, 2], "b": 3}, {}, {"a": 1}, {"a": (1, 2)}])
def test_up_to_is_strict(full):
    for check in (nest.flatten_up_to, nest.assert_shallow_structure, nest.broadcast_prefix):
        with pytest.raises(nest.StructureError):
            check({"a": [0, 0]}, full)


def test_a_broadcast_pairs_by_name_and_has_the_full_structures_types():
    result = nest.broadcast_prefix({"x": 1, "y": 2}, Data(y=[0, 0], x=0), check_types=False)
    assert result == Data(y=[2, 2], x=1)


@given(NESTS.filter(nest.flatten), NESTS.filter(nest.flatten))
def test_transposing_twice_changes_nothing(outer, inner):
    full = nest.map_structure(lambda a: nest.map_structure(lambda b: a * b, inner), outer)
    assert nest.transpose_structure(inner, nest.transpose_structure(outer, full)) == full


def test_transposing_needs_leaves_and_alike_inner_nests():
    with pytest.raises(nest.StructureError, match="outer has no leaves"):
        nest.transpose_structure([], [])
    with pytest.raises(nest.StructureError, match=r"the nest at \[0\] has 1 item") as caught:
        nest.transpose_structure([0, 0], [{"k": [1]}, {"k": [1, 2]}])
    assert caught.value.path == (1, "k")


@given(nests(st.integers() | st.none()))
def test_combine_undoes_partition(x):
    odd, rest = nest.partition(lambda n: n and n % 2, x)
    assert all(n is None or n % 2 for n in nest.flatten(odd))
    assert nest.combine(odd, rest) == nest.combine(rest, odd) == x


def test_two_values_for_one_hole_are_an_error():
    with pytest.raises(nest.StructureError, match=r"at \[1\]: the first and the third both"):
        nest.combine([None, 0], [1, None], [None, 0])
    with pytest.raises(nest.StructureError, match="nothing to combine"):
        nest.combine()


def test_holes_work_where_none_is_an_empty_node(registry):
    nest.register_node(type(None), lambda _: ((), None), lambda *_: None, registry=registry)
    parts = nest.partition(bool, [0, None, 1], registry=registry)
    assert nest.combine(*parts, registry=registry) == [0, None, 1]


@pytest.mark.parametrize(
    ("top_down", "order"),
    [
        (True, [[(1,), 2, [3]], (1,), 2, [3], 3]),
        (False, [1, (1,), 2, 3, [3], ["t", None, [3]]]),
    ],
)
def test_traverse_visits_and_replaces(top_down, order):
    seen = []

    def rewrite(x):
        seen.append(x)
        return "t" if isinstance(x, tuple) else nest.MAP_TO_NONE if x == 2 else None

    assert nest.traverse(rewrite, [(1,), 2, [3]], top_down) == ["t", None, [3]]
    assert seen == order


def test_the_marker_survives_pickling():
    assert pickle.loads(pickle.dumps(nest.MAP_TO_NONE)) is eval(repr(nest.MAP_TO_NONE))


@given(NESTS)
def test_a_path_dict_is_read_by_name_in_any_order(x):
    flat = nest.to_path_dict(x, "|")
    template = nest.map_structure(lambda _: None, x)
    assert nest.from_path_dict(template, dict(reversed(flat.items())), "|") == x


def test_missing_and_extra_names_are_each_reported():
    with pytest.raises(
        nest.StructureError, match="lacks name 'a/1' and has extra name 'b'"
    ) as caught:
        nest.from_path_dict({"a": [0, 0]}, {"a/0": 1, "b": 2})
    assert [problem.path for problem in caught.value.problems] == [("a", 1), ()]


@pytest.mark.parametrize("structure", [{"a/b": 1, "a": {"b": 2}}, {"a": {1: 1, "1": 2}}])
def test_colliding_names_are_reported(structure):
    with pytest.raises(nest.StructureError, match=r"the name 'a/.' already stands for \['a'\]"):
        nest.to_path_dict(structure)


def test_path_dicts_check_their_arguments():
    with pytest.raises(TypeError, match="flat must map names"):
        nest.from_path_dict([0], [1])
    with pytest.raises(TypeError, match="separator must be a str"):
        nest.to_path_dict([0], {"0": 1})


def test_names_are_the_keys_as_str_prints_them_whatever_the_separator():
    key = enum.Enum("Side", {"LEFT": "left"}, type=str).LEFT
    structure = {key: {(1, 2): ["a"]}, "%d": "b"}
    flat = nest.to_path_dict(structure, "%s")
    assert flat == {"%d": "b", "Side.LEFT%s(1, 2)%s0": "a"}
    assert nest.from_path_dict(structure, flat, "%s") == structure


def test_colliding_names_are_reported_even_if_an_extra_one_makes_up_the_count():
    with pytest.raises(nest.StructureError, match="Names collide"):
        nest.from_path_dict({1: 0, "1": 0}, {"1": 1, "2": 2}, allow_extra=True)


@dataclasses.dataclass
class Doubled:
    a: int
    b: list = dataclasses.field(init=False)

    def __post_init__(self):
        self.b = [2 * self.a]


@pytest.mark.parametrize("only", [None, int])
def test_a_derived_field_keeps_a_given_value_even_if_it_is_the_one_it_had(only):
    flat = {"0/a": 5, "0/b/0": 2, "1/a": 5}
    given, derived = nest.from_path_dict([Doubled(1)] * 2, flat, allow_missing=True, only=only)
    assert (vars(given), vars(derived)) == ({"a": 5, "b": [2]}, {"a": 5, "b": [10]})
