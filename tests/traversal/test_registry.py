import collections
import collections.abc
import dataclasses
import pickle
import typing

import pytest
from corpus import Custom, Data, Point, Stack

import nest


class Pair:
    def __init__(self, a, b):
        self.a, self.b = a, b


def split(pair):
    return iter([pair.a, pair.b]), None, ["a", "b"]


def build(_, children):
    return Pair(*children)


def test_a_registered_class_has_the_keys_that_its_split_gives(registry):
    nest.register_node(Pair, split, build, registry=registry)
    assert nest.flatten_with_path(Pair(1, 2), registry=registry) == [(("a",), 1), (("b",), 2)]
    assert vars(nest.map_structure(str, Pair(1, 2), registry=registry)) == {"a": "1", "b": "2"}


def test_registered_children_are_paired_by_key(registry):
    nest.register_node(Pair, lambda p: (p.b, None, p.a), lambda _, c: c, registry=registry)
    a, b = Pair("xy", [1, 2]), Pair("yx", [20, 10])
    assert nest.map_structure(max, a, b, registry=registry) == (10, 20)
    with pytest.raises(nest.StructureError, match="repeated"):
        nest.assert_same_structure(Pair("xxy", [1] * 3), Pair("xyy", [1] * 3), registry=registry)


def test_two_libraries_do_not_see_each_others_rules():
    first, second, pair = nest.Registry(), nest.Registry(), Pair(1, 2)
    nest.register_node(Pair, split, build, registry=first)
    nest.register_node(Pair, lambda p: ([p.b], p.a), lambda a, c: Pair(a, *c), registry=second)
    assert nest.flatten(pair, registry=first) == [1, 2]
    assert nest.flatten(pair, registry=second) == [2]
    assert nest.flatten(pair) == [pair]


def test_the_nearest_rule_wins_and_changes_reach_children_at_once(registry):
    child, pair = nest.Registry(nest.Registry(registry)), Pair(1, 2)
    assert nest.flatten(pair, registry=child) == [pair]
    nest.register_node(Pair, split, build, registry=registry)
    assert nest.flatten(pair, registry=child) == nest.flatten(pair, True, registry=child) == [1, 2]
    nest.register_leaf(object, registry=child)
    assert nest.flatten(pair, registry=child) == [pair]
    nest.unregister(object, registry=child)
    nest.register_leaf(Pair, registry=registry)
    assert nest.flatten(pair, True, registry=child) == [pair]


def test_a_registry_without_a_parent_ignores_the_default_one():
    assert nest.is_nested(Custom([]), registry=nest.Registry())
    assert not nest.is_nested(Custom([]), registry=nest.Registry(parent=None))


def test_a_node_rule_covers_the_exact_class_and_a_leaf_rule_subclasses_too(registry):
    nest.register_node(Pair, split, build, registry=registry)
    nest.register_leaf(list, registry=registry)
    nest.register_leaf(collections.abc.Mapping, registry=registry)
    leaves = (type("Sub", (Pair,), {})(1, 2), [1], Stack(1, 2), {"a": 1}, collections.UserDict())
    assert nest.flatten(leaves, registry=registry) == list(leaves)


def test_a_registration_beats_the_built_in_rules(registry):
    nest.register_node(
        dict, lambda d: (d.values(), tuple(d)), lambda *_: "built", registry=registry
    )
    assert nest.flatten({"b": 1, "a": 2}, registry=registry) == [1, 2]
    assert nest.map_structure(abs, [{"a": 1}], registry=registry) == ["built"]


def test_a_predicate_is_asked_once_for_each_class(registry):
    asked = []
    nest.register_leaf(lambda cls: asked.append(cls) or cls is Point, registry=registry)
    for _ in range(2):
        assert nest.flatten([Point(1, 2), [3, 4]], registry=registry) == [Point(1, 2), 3, 4]
    assert asked == [list, Point, int]


def test_registries_pickle(registry):
    nest.register_node(Pair, split, build, registry=registry)
    nest.register_leaf(dataclasses.is_dataclass, registry=registry)
    loaded = pickle.loads(pickle.dumps(registry))
    assert nest.flatten(Pair(Custom([1]), Data(2, 3)), registry=loaded) == [1, Data(2, 3)]


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (None, "None, not"),
        ((1, None), "1 as the children"),
        (([1], None, "ab"), "2 keys for 1 child"),
    ],
)
def test_a_split_that_breaks_the_protocol_is_named(registry, result, message):
    nest.register_node(Pair, lambda _: result, build, registry=registry)
    with pytest.raises(nest.StructureError, match=rf"Pair at \[0\]: its split returned {message}"):
        nest.flatten([Pair(1, 2)], registry=registry)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nest.register_node(Pair(1, 2), split, build), "takes a class"),
        (lambda: nest.register_node(Pair, split, None), "build must be callable"),
        (lambda: nest.register_leaf("list"), "a class or a predicate"),
        (lambda: nest.register_leaf(list[int]), "type hint"),
        (lambda: nest.register_leaf(typing.Sequence), "type hint"),
        (lambda: nest.unregister(Pair), "Pair is not registered"),
        (lambda: nest.flatten([], registry={}), "must be a nest.Registry"),
    ],
)
def test_wrong_arguments_are_refused(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
