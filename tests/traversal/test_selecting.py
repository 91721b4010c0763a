"""`only=`, `partition_with_path` and path dicts."""

import collections
import dataclasses

import pytest
import wrapt
from corpus import Data, Point, random_nest
from engines import REGISTRIES
from hypothesis import given
from hypothesis import strategies as st

import nest


@pytest.mark.parametrize("only", [float, (float, complex), float | complex])
def test_other_leaves_pass_through(only):
    mapped = nest.map_structure(round, {"a": [1.25, "text"], "b": None}, only=only)
    assert mapped == {"a": [1, "text"], "b": None}


def test_its_instances_are_leaves_even_if_they_are_containers():
    assert nest.map_structure(sum, [Point(1, 2), (3, 4)], only=Point) == [3, (3, 4)]
    with pytest.raises(nest.StructureError, match=r"at \[0\]: the first has a leaf \(Point\)"):
        nest.map_structure(max, [Point(1, 2)], [(1, 2)], only=Point)


def test_the_first_structure_decides_where_func_is_called():
    assert nest.map_structure(complex, [1.0, "a", 2], [2, 3.0, 4.0], only=float) == [1 + 2j, "a", 2]


def test_it_goes_with_paths_and_with_is_leaf():
    mapped = nest.map_structure_with_path(
        lambda path, x: path, {"a": 1, "b": "", "c": [2]}, only=int, is_leaf=lambda x: x == [2]
    )
    assert mapped == {"a": ("a",), "b": "", "c": [2]}


def test_an_empty_tuple_selects_nothing():
    assert nest.map_structure(abs, [-1], only=()) == [-1]


@pytest.mark.parametrize("only", [[int], "int", list[int], callable, ("int",)])
def test_what_isinstance_refuses_is_refused_even_with_no_leaves(only):
    for function, *arguments in (
        (nest.map_structure, abs, []),
        (nest.flatten, []),
        (nest.flatten_with_path, []),
        (nest.to_path_dict, []),
        (nest.pack_sequence_as, [], []),
        (nest.from_path_dict, [], {}),
    ):
        with pytest.raises(TypeError, match="only takes a class"):
            function(*arguments, only=only)


@given(st.randoms(use_true_random=False), st.sampled_from([int, str, (int, Point), list, ()]))
def test_packing_undoes_flattening_with_only(rng, only):
    structure, seen = random_nest(rng), []

    def mark(path, leaf):
        seen.append((path, leaf))
        return -len(seen)

    marked = nest.map_structure_with_path(mark, structure, only=only)
    assert nest.flatten_with_path(structure, only=only) == seen
    assert nest.flatten(structure, only=only) == [leaf for _, leaf in seen]
    marks, names = range(-1, -len(seen) - 1, -1), nest.to_path_dict(structure, only=only)
    same = nest.map_structure(lambda leaf: leaf, structure, only=only)
    for found, expected in (
        (nest.pack_sequence_as(structure, nest.flatten(structure, only=only), only=only), same),
        (nest.pack_sequence_as(structure, marks, only=only), marked),
        (nest.from_path_dict(structure, names, only=only), same),
        (
            nest.from_path_dict(structure, dict(zip(dict(seen), marks, strict=True)), only=only),
            marked,
        ),
    ):
        assert nest.flatten_with_layout(found) == nest.flatten_with_layout(expected)


def test_packing_counts_and_places_only_the_selected_leaves():
    template = {"a": "text", "b": 1, "c": "text", "d": 2}
    with pytest.raises(nest.StructureError, match=r"run out at \['d'\]: .* 2 leaves, .* has 1"):
        nest.pack_sequence_as(template, [5], only=int)
    with pytest.raises(nest.StructureError, match="Too many leaves"):
        nest.pack_sequence_as(template, range(4), only=int)


def test_a_container_with_nothing_selected_is_kept_as_it_is():
    template = [Data("a", "b"), Data(1, "b")]
    for result in (
        nest.pack_sequence_as(template, [5], only=int),
        nest.from_path_dict(template, {"1/y": 5}, only=int),
    ):
        assert result[0] is template[0] and result[1] == Data(5, "b")


def test_a_layout_has_no_leaves_to_keep():
    layout = nest.flatten_with_layout([1])[1]
    for call in (
        lambda: nest.pack_sequence_as(layout, [1], only=int),
        lambda: nest.from_path_dict(layout, {"0": 1}, only=int),
        lambda: nest.from_path_dict(layout, {"0": 1}, allow_missing=True),
    ):
        with pytest.raises(TypeError, match="a layout has none"):
            call()
    assert nest.from_path_dict(layout, {(0,): 5, (1,): 6}, allow_extra=True) == [5]


def test_missing_and_extra_names_are_each_allowed_by_their_own_option():
    template, flat = {"a": 0, "b": [0]}, {"a": 1, "c": 2}
    for options, problems in (
        ({}, ["lacks 'b/0'", "has extra 'c'"]),
        ({"allow_missing": True}, ["has extra 'c'"]),
        ({"allow_extra": True}, ["lacks 'b/0'"]),
    ):
        with pytest.raises(nest.StructureError) as caught:
            nest.from_path_dict(template, flat, **options)
        assert [each.message for each in caught.value.problems] == [
            f"the path dict {problem}" for problem in problems
        ]
    both = {"allow_missing": True, "allow_extra": True}
    assert nest.from_path_dict(template, flat, **both) == {"a": 1, "b": [0]}
    assert nest.from_path_dict(template, {}, **both) == template
    with pytest.raises(nest.StructureError, match=r"No name matches.*'b/0'.*'module/a'"):
        nest.from_path_dict(template, {"module/a": 1}, **both)


def test_paths_as_keys_keep_their_types():
    structure = {"a": {1: "x", "1": "y", (2, 3): "z"}}
    flat = dict(nest.flatten_with_path(structure))
    assert nest.expand_path_dict(flat) == nest.from_path_dict(structure, flat) == structure


def test_partition_with_path_is_undone_by_combine():
    params = {"head": Point(1, 2), "body": [3]}
    head, rest = nest.partition_with_path(lambda path, x: path[0] == "head" and x > 1, params)
    assert (head, rest) == (
        {"head": Point(None, 2), "body": [None]},
        {"head": Point(1, None), "body": [3]},
    )
    assert nest.combine(head, rest) == params


def test_a_predicates_error_is_located():
    with pytest.raises(ZeroDivisionError) as caught:
        nest.partition_with_path(lambda _, x: 1 / x, {"a": [1, 0]})
    assert caught.value.__notes__ == ["Raised while nest was at ['a'][1]."]


NAMES = st.text("ab", max_size=2)
TREES = st.recursive(st.integers(), lambda x: st.dictionaries(NAMES, x, min_size=1, max_size=3))


@given(st.dictionaries(NAMES, TREES), st.sampled_from(["/", ".", "->"]))
def test_expanding_undoes_to_path_dict(tree, separator):
    assert nest.expand_path_dict(nest.to_path_dict(tree, separator), separator) == tree


def test_expanding_keeps_the_order_met_and_leaves_values_alone():
    value = {"inner": 1}
    flat = collections.OrderedDict([("z/y/1", 1), ("a", value), ("z/b", 2), ("z/y/0", 3)])
    expanded = nest.expand_path_dict(flat)
    assert repr(expanded) == "{'z': {'y': {'1': 1, '0': 3}, 'b': 2}, 'a': {'inner': 1}}"
    assert expanded["a"] is value


def test_a_separator_that_overlaps_itself_splits_as_str_split_does():
    assert nest.expand_path_dict({"a___b": 1, "a__c": 2}, "__") == {"a": {"_b": 1, "c": 2}}


@pytest.mark.parametrize("names", [("a/b", "a/b/c/d"), ("a/b/c/d", "a/b")])
def test_a_name_cannot_be_the_start_of_another(names):
    flat = {name: {} for name in names}
    with pytest.raises(nest.StructureError, match="'a/b' is a name, and also the start") as caught:
        nest.expand_path_dict(flat)
    assert caught.value.path == ("a", "b")
    assert list(flat.values()) == [{}, {}]


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (([("a", 1)],), TypeError, "flat must map names"),
        (({("a", "b"): 1, "c": 2},), TypeError, "all strings or all paths, but one is 'c'"),
        (({1: 1},), TypeError, "all strings or all paths"),
        (({(): 1},), ValueError, "empty path"),
        (({("a",): 1, ("a", 0): 2},), nest.StructureError, "also the start of another"),
        (({(0,) * 1001: 1},), nest.NestingError, "1,000 levels"),
        (({"a": 1}, ""), ValueError, "separator is empty"),
        (({"a": 1}, None), TypeError, "separator must be a str"),
        (({"/" * 1000: 1},), nest.NestingError, "1,000 levels"),
    ],
)
def test_what_cannot_be_expanded_is_refused(arguments, error, message):
    with pytest.raises(error, match=message):
        nest.expand_path_dict(*arguments)


def test_a_name_may_be_as_deep_as_a_nest():
    assert nest.flatten(nest.expand_path_dict({"/" * 999: 1})) == [1]


@dataclasses.dataclass
class Stats:
    x: int
    twice: list = dataclasses.field(init=False)
    thrice: int = dataclasses.field(init=False)
    half: float = dataclasses.field(init=False)

    def __post_init__(self):
        self.twice, self.thrice, self.half = [2 * self.x], 3 * self.x, self.x / 2


@pytest.mark.parametrize("registry", REGISTRIES, ids=["python", "c"])
@pytest.mark.parametrize("wrap", [lambda x: x, wrapt.ObjectProxy], ids=["bare", "proxy"])
def test_a_selected_derived_field_keeps_its_value_and_the_others_are_recomputed(wrap, registry):
    tree, options = [wrap(Stats(1))], {"only": int, "registry": registry}
    results = [
        nest.pack_sequence_as(tree, [5, 2, 3], **options),
        nest.map_structure(lambda x: 5 if x == 1 else x, tree, **options),
        nest.map_structure_with_path(lambda path, x: 5 if "x" in path else x, tree, **options),
        nest.from_path_dict(tree, {"0/x": 5, "0/twice/0": 2, "0/thrice": 3}, **options),
        nest.merge(tree, {0: {"x": 5, "twice": [2], "thrice": 3}}, registry=registry),
    ]
    assert [nest.flatten(result) for result in results] == [[5, 2, 3, 2.5]] * 5


@pytest.mark.parametrize("wrap", [lambda x: x, wrapt.ObjectProxy], ids=["bare", "proxy"])
def test_replace_at_recomputes_the_derived_fields_that_it_does_not_replace(wrap):
    assert nest.flatten(nest.replace_at([wrap(Stats(1))], (0, "x"), 4)) == [4, 8, 12, 2.0]
    assert nest.flatten(nest.replace_at(wrap(Stats(1)), ("twice", 0), 7)) == [1, 7, 3, 0.5]
    by_hand = Stats(1)
    by_hand.thrice = 0
    assert nest.flatten(nest.replace_at(wrap(by_hand), ("x",), 4)) == [4, 8, 0, 2.0]
