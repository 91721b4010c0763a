"""Odd input that the C engine must leave to Python, or treat just as Python does."""

import collections
import pickle

import pytest
from engines import OnEngine

import nest
from nest._traversal import CONTAINERS, CONTAINERS_BUT_DICTS, ENTER, EVERYTHING
from nest._traversal.engines import c_engine, python_engine
from nest._traversal.engines import plan as python_plan
from nest._traversal.kinds.adopted import Adopted, _Functions
from nest._traversal.operations import layout_format
from nest._traversal.rules.matching import UP_TO_SAME_TYPES
from nest._traversal.rules.registry import add_rule

each_plan = pytest.mark.parametrize("plan_class", [python_plan.Plan, c_engine.Plan])
each_engine = pytest.mark.parametrize("engine", [python_engine, c_engine])


class Version(str):
    pass


class Settings(dict):
    pass


class Row(list):
    pass


class Box:
    def __init__(self, **items):
        self.items = items


class NotIterable:
    __iter__ = None


def stored(structure):
    return nest.flatten_with_layout(structure)[1].__getstate__()[1]


def load(plan_class, records):
    return plan_class(layout_format.load_steps(layout_format.VERSION, records))


def load_as(plan_class, cls, structure):
    """Load the layout of a flat structure whose class has since been rewritten as `cls`."""
    [(origin, _, *rest)] = stored(structure)
    return load(plan_class, [(origin, cls, *rest)])


@each_plan
def test_a_stored_layout_keeps_its_leaf_order_when_its_keys_now_sort_otherwise(plan_class):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Version, "__lt__", lambda a, b: int(a) < int(b))
        pickled = pickle.dumps(stored({Version("10"): 0, Version("9"): 0}))
    assert nest.flatten({Version("10"): "ten", Version("9"): "nine"}) == ["ten", "nine"]
    plan = load(plan_class, pickle.loads(pickled))
    assert plan.paths() == (("9",), ("10",))
    assert plan.pack(["nine", "ten"]) == {"9": "nine", "10": "ten"}


@each_plan
def test_a_stored_factory_is_dropped_if_the_class_is_no_defaultdict_now(plan_class):
    packed = load_as(plan_class, Settings, collections.defaultdict(int, a=0)).pack([1])
    assert (packed, vars(packed)) == ({"a": 1}, {})


@each_plan
def test_a_stored_sequence_whose_class_is_a_mapping_now_is_refused(plan_class):
    with pytest.raises(nest.StructureError, match="keys of a Settings disagree"):
        load_as(plan_class, Settings, Row([0]))


@each_plan
@pytest.mark.parametrize("order", [("b",), ("a", "b"), ("a", "a"), ()])
def test_a_stored_mapping_whose_keys_and_order_disagree_is_refused(plan_class, order):
    with pytest.raises(nest.StructureError, match="damaged"):
        load(plan_class, [((), dict, ("a",), order, 1, None)])


@each_engine
@pytest.mark.parametrize("parts", [(NotIterable(), None), ([1], None, NotIterable())])
def test_a_split_that_returns_what_forbids_iteration_is_refused(engine, parts):
    registry = OnEngine(engine)
    nest.register_node(Box, lambda box: parts, lambda context, children: None, registry=registry)
    with pytest.raises(nest.StructureError, match="not an iterable"):
        nest.flatten([Box()], registry=registry)


@each_engine
def test_an_error_has_its_keys_when_a_keyless_split_returns_a_list(engine):
    functions = _Functions(
        split=lambda box: (box.items.values(), None, box.items),
        build=lambda context, children: None,
        keyless_split=lambda box: [list(box.items.values()), None],
    )
    registry = OnEngine(engine)
    add_rule(lambda cls: Adopted(cls, "torch", None, functions) if cls is Box else None, registry)
    with pytest.raises(nest.StructureError) as caught:
        nest.assert_same_structure(Box(a=[1]), Box(a=1), registry=registry)
    assert caught.value.path == ("a",)


@each_engine
def test_all_are_asks_for_exactly_the_class(engine):
    columns = [[], ["a", "b"], ("a",), ["a", Version("b")], (1, "a")]
    assert [engine.all_are(column, str, None) for column in columns] == [True] * 3 + [False] * 2
    assert engine.all_are([1, 0.5], int, float) and not engine.all_are([1, True], int, float)


@each_engine
def test_are_within_compares_exactly_and_takes_only_plain_numbers(engine):
    edge, odd = 2.0**53, [float("nan"), float("inf"), float("-inf")]
    for values in [], (0,), [-edge, 0.5, 2**53], [-(2**53)]:
        assert engine.are_within(values, -edge, edge, False)
    for value in 2**53 + 1, -(2**53) - 1, 10**400, 1e300, True, "1", None:
        assert not engine.are_within([*odd, value, 0], -edge, edge, True)
    assert engine.are_within(odd, -edge, edge, True)
    assert not any(engine.are_within([0, value], -edge, edge, False) for value in odd)
    assert engine.are_within([2**70], 0.0, 2.0**70, False)
    assert not engine.are_within([2**70 + 1], 0.0, 2.0**70, False)


@each_engine
@pytest.mark.parametrize(
    ("asked", "paths"),
    [
        (CONTAINERS_BUT_DICTS, [("b",), ("b", 0)]),
        (CONTAINERS, [(), ("b",), ("b", 0)]),
        (EVERYTHING, [(), ("a",), ("b",), ("b", 0), ("b", 1)]),
    ],
)
def test_the_visitor_of_columns_is_asked_about_what_it_wants(engine, asked, paths):
    walker, seen = OnEngine(engine)._walker, []
    rows = {"a": 1, "b": ([2], 3)}, {"a": 4, "b": (5, 6)}

    def visit(path, row, number):
        seen.append(path)
        return None if row == ([2], 5) and number == 1 else ENTER

    leaves, plan = walker.columns(rows, visit, UP_TO_SAME_TYPES, asked, True)
    assert (leaves, seen) == ([1, 4, [2], 5, 3, 6], paths)
    assert plan.pack([*"xyz"]) == {"a": "x", "b": ("y", "z")}


@each_engine
def test_the_visitor_of_columns_may_open_a_row_itself(engine):
    walker, seen = OnEngine(engine)._walker, []
    node = walker.table.split({"b": 0, "a": 0})._replace(children=([1, 2], ({"c": 3}, {"c": 4})))

    def visit(path, row, number):
        seen.append((path, number))
        return ENTER if path else (node, None, 1)

    leaves, plan = walker.columns(([], ()), visit, UP_TO_SAME_TYPES, CONTAINERS_BUT_DICTS, True)
    assert (leaves, plan.pack([5, 6])) == ([1, 2, 3, 4], {"b": {"c": 6}, "a": 5})
    assert seen == [((), 0), (("a",), 0), (("b",), 1), (("b", "c"), 1)]
