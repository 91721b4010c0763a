import collections
import contextlib
import dataclasses
import gc
import sys
import weakref

import pytest
from corpus import Custom, WithStatic, identity
from engines import MAKERS
from unusual import Aliased, Keyed, OwnDict

import nest

CALLS = 100_000 if nest.ENGINE == "c" else 5_000


class Leaf:
    pass


def fail(*_):
    raise KeyError


def calls_over(structure):
    """Return calls that take every way in and out of an engine."""
    loop = [structure]
    loop.append(loop)
    leaves, layout = nest.flatten_with_layout(structure)
    return [
        lambda: nest.flatten(structure),
        lambda: nest.flatten_with_path(structure, is_leaf=callable),
        lambda: nest.pack_sequence_as(structure, leaves),
        lambda: nest.map_structure(identity, structure),
        lambda: nest.map_structure_with_path(lambda *args: args, structure, structure),
        lambda: nest.flatten_up_to(structure, structure),
        lambda: layout.pack(leaves),
        lambda: nest.pack_sequence_as(structure, leaves[1:]),
        lambda: nest.pack_sequence_as(structure, leaves * 2),
        lambda: nest.pack_sequence_as(structure, nest.flatten(structure, only=Leaf), only=Leaf),
        lambda: nest.pack_sequence_as(structure, [], only=Leaf),
        lambda: nest.from_path_dict(structure, nest.to_path_dict(structure, only=Leaf), only=Leaf),
        lambda: nest.map_structure(fail, structure),
        lambda: nest.flatten(structure, is_leaf=lambda x: isinstance(x, Leaf) and fail()),
        lambda: nest.assert_same_structure({"a": structure}, {"b": structure}),
        lambda: nest.assert_same_structure([structure, []], [structure, [structure]]),
        lambda: nest.traverse(lambda _: None, structure),
        lambda: nest.flatten(loop),
        lambda: nest.flatten_with_layout(structure)[1] == layout,
        lambda: (layout.flatten(structure), layout.paths),
        lambda: layout.flatten_up_to(loop),
        lambda: nest.broadcast_prefix(0, structure),
        lambda: nest.get_at(structure, (*layout.paths[0], 0)),
    ], loop


def attempt(call):
    with contextlib.suppress(KeyError, nest.StructureError, nest.NestingError):
        call()


def test_nothing_grows_over_many_calls():
    # Classes of its own, whose counts no other test's garbage can move.
    Point = collections.namedtuple("Point", "x y")
    Data, FrozenSlots = (dataclasses.make_dataclass("R", "xy", slots=s) for s in (False, True))
    leaf, key = Leaf(), "".join(["a", "key"])
    structure = {key: Point(Data(leaf, FrozenSlots(1, 2)), Custom([leaf]))}
    structure[1] = Aliased(collections.deque([leaf]), WithStatic(leaf, Keyed(leaf, 0), key))
    calls, _ = calls_over(structure)
    watched = [leaf, key, structure, structure[key], Point, Data, FrozenSlots]

    def measure(rounds):
        for _ in range(rounds):
            for call in calls:
                attempt(call)
        gc.collect()
        return [sys.getrefcount(each) for each in watched], sys.getallocatedblocks()

    counts, blocks = measure(CALLS // 500)
    later_counts, later_blocks = measure(CALLS // len(calls) + 1)
    assert later_counts == counts
    # A leak on any one path would add a block in each round; the interpreter's caches add a few.
    assert later_blocks - blocks < min(500, CALLS // len(calls))


@pytest.mark.parametrize("make", [make for make in MAKERS if make is not OwnDict])
def test_a_leaf_is_freed_without_the_collector(make):
    gc.disable()
    try:
        leaf = Leaf()
        alive = weakref.ref(leaf)
        calls, loop = calls_over(make(leaf, 0))
        collections.deque(map(attempt, calls), maxlen=0)
        loop.clear()
        del leaf, calls
        assert alive() is None
    finally:
        gc.enable()


@pytest.mark.parametrize(
    "make",
    [
        lambda: type("C", (), {})(),
        lambda: type("C", (dict,), {})(a=1),
        lambda: type("C", (list,), {"__slots__": ("s",)})([1]),
        lambda: collections.namedtuple("C", "a")(1),
        lambda: dataclasses.make_dataclass("C", ["a"])(1),
    ],
)
def test_a_class_can_be_collected_after_a_walk_and_its_address_reused(make):
    for _ in range(3):
        value = make()
        assert nest.map_structure(identity, value) == value
        nest.describe(value)
        alive = weakref.ref(type(value))
        del value
        gc.collect()
        assert alive() is None
        assert nest.flatten(type("D", (tuple,), {})([7])) == [7]


@pytest.mark.parametrize("make", [lambda x: WithStatic(0, 0, x), lambda x: Custom([], x)])
def test_a_cycle_through_a_layout_is_collected(make):
    holder = Leaf()
    holder.layout = nest.flatten_with_layout({"a": make(holder), holder: 0})[1]
    alive = weakref.ref(holder)
    del holder
    gc.collect()
    assert alive() is None


def test_a_cycle_through_a_layouts_registration_is_collected():
    def make():
        registry, holder = nest.Registry(), Leaf()
        nest.register_node(Leaf, lambda _: ([], None), lambda *_: holder, registry=registry)
        holder.layout = nest.flatten_with_layout(holder, registry=registry)[1]
        holder.registry = registry
        return weakref.ref(holder)

    alive = make()
    gc.collect()
    assert alive() is None


def test_a_registry_can_be_collected():
    def make():
        registry = nest.Registry()
        nest.register_leaf(lambda cls: registry is None, registry=registry)
        nest.flatten([1], registry=registry)
        return weakref.ref(registry)

    alive = make()
    gc.collect()
    assert alive() is None
