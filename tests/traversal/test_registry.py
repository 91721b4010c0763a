import collections
import collections.abc
import dataclasses
import pickle
import typing

import pytest
from corpus import Custom, Data, Point, Stack
from programs import run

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


@pytest.mark.parametrize("frozen", [True, False])
def test_a_predicate_need_not_be_hashable_and_an_equal_one_unregisters_it(registry, frozen):
    @dataclasses.dataclass(frozen=frozen)
    class IsOneOf:
        classes: list

        def __call__(self, cls):
            return cls in self.classes

    nest.register_leaf(IsOneOf([list]), registry=registry)
    assert nest.flatten(([1],), registry=registry) == [[1]]
    nest.unregister(IsOneOf([list]), registry=registry)
    assert nest.flatten(([1],), registry=registry) == [1]


def test_a_failed_transpose_builds_no_container(registry):
    built = []
    nest.register_node(Pair, split, lambda *arguments: built.append(arguments), registry=registry)
    with pytest.raises(nest.StructureError, match=r"Cannot transpose at \['b'\]: .* 1 item"):
        nest.transpose_structure(Pair(0, 0), Pair([1], [1, 2]), registry=registry)
    assert not built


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


class Shape:
    def __init__(self, size):
        self.size = size


class Square(Shape):
    pass


def is_shape(cls):
    return issubclass(cls, Shape)


def split_shape(shape):
    return [shape.size], type(shape)


def split_as_seven(shape):
    return [7], None


def build_shape(cls, children):
    return cls(*children)


def test_a_predicate_covers_subclasses_and_survives_pickling(registry):
    nest.register_node(is_shape, split_shape, build_shape, registry=registry)
    for each in (registry, pickle.loads(pickle.dumps(registry))):
        leaves, layout = nest.flatten_with_layout([Shape(1), Square(2)], registry=each)
        packed = pickle.loads(pickle.dumps(layout)).pack([3, 4])
        assert (leaves, [(type(x), x.size) for x in packed]) == ([1, 2], [(Shape, 3), (Square, 4)])
    nest.unregister(is_shape, registry=registry)
    assert not nest.is_nested(Square(1), registry=registry)


def test_an_exact_class_beats_predicates_and_a_newer_predicate_an_older(registry):
    nest.register_node(Square, split_as_seven, build_shape, registry=registry)
    nest.register_node(is_shape, split_shape, build_shape, registry=registry)
    shapes = [Shape(1), Square(2)]
    assert nest.flatten(shapes, registry=registry) == [1, 7]
    nest.register_leaf(Shape, registry=registry)
    for each in (registry, pickle.loads(pickle.dumps(registry))):
        assert nest.flatten(shapes, registry=each) == [shapes[0], 7]


@pytest.mark.parametrize("gives_keys", [True, False])
def test_a_registered_mapping_matches_others_by_key_if_it_gives_its_keys(registry, gives_keys):
    nest.register_node(
        collections.UserDict,
        lambda m: (m.values(), tuple(m), list(m) if gives_keys else None),
        lambda keys, values: collections.UserDict(zip(keys, values, strict=True)),
        registry=registry,
    )
    own, plain = collections.UserDict(b=1, a=2), {"a": 20, "b": 10}
    if gives_keys:
        assert nest.map_structure(complex, own, plain, registry=registry)["b"] == 1 + 10j
        assert nest.flatten_up_to(plain, own, registry=registry) == [2, 1]
        assert nest.diff(own, {"a": 0}, registry=registry)[0].path == ("b",)
    else:
        with pytest.raises(nest.StructureError, match="has a UserDict, but the second has a dict"):
            nest.assert_same_structure(own, plain, registry=registry)


@pytest.mark.parametrize(
    ("library", "namespace", "message"),
    [("flax", None, "must be 'jax'"), ("jax", "mine", "Only optree"), ("optree", 1, "a str")],
)
def test_register_from_checks_its_arguments(registry, library, namespace, message):
    with pytest.raises((TypeError, ValueError), match=message):
        nest.register_from(library, namespace=namespace, registry=registry)
    with pytest.raises(ValueError, match=f"'{library}' is not registered"):
        nest.unregister(library, registry=registry)


def test_register_from_imports_nothing():
    program = """
        import sys, nest
        for library in ("jax", "torch", "optree"):
            nest.register_from(library)
        print(nest.flatten([1, range(1)]), {"jax", "torch", "optree"} & set(sys.modules))
    """
    assert run(program) == "[1, range(0, 1)] set()"


def test_a_walk_over_many_classes_asks_about_each_once(registry):
    asked, classes = [], [collections.namedtuple(f"C{i}", "x") for i in range(600)]
    nest.register_leaf(asked.append, registry=registry)
    for _ in range(2):
        assert nest.flatten([cls(1) for cls in classes], registry=registry) == [1] * 600
    assert len(asked) == 602
