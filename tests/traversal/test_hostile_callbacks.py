"""User code runs in the middle of a walk, and may do anything."""

import collections
import gc

import pytest
from corpus import Data, Point

import nest


class Box:
    def __init__(self, content):
        self.content = content


class MischiefError(Exception):
    pass


def fail(containers, registry):
    raise MischiefError


def reenter(containers, registry):
    assert nest.map_structure(abs, {"k": [Point(-1, -2)] * 40}) == {"k": [Point(1, 2)] * 40}


def change_rules(containers, registry):
    for cls in (list, dict, Box, Data):
        nest.register_leaf(cls, registry=registry)


def collect(containers, registry):
    gc.collect(1)


def inspect_heap(containers, registry):
    for found in gc.get_objects(0):
        if type(found) in (list, tuple, Point):
            assert len([*found]) == len(found)


def empty(containers, registry):
    for container in containers:
        container.clear()


def grow(containers, registry):
    for container in containers:
        for _ in range(20):
            if isinstance(container, dict):
                container[f"new{len(container)}"] = 0
            else:
                container.append(0)


def shrink(containers, registry):
    for container in containers:
        if container:
            container.popitem() if isinstance(container, dict) else container.pop()


MISCHIEFS = [fail, reenter, change_rules, collect, inspect_heap, empty, grow, shrink]
HOOKS = ["func", "is_leaf", "split", "build", "__lt__", "__eq__", "__hash__"]
CONTAINERS = {
    "list": list,
    "deque": collections.deque,
    "dict": lambda items: {f"k{i}": item for i, item in enumerate(items)},
    "OrderedDict": lambda items: collections.OrderedDict(enumerate(items)),
}


def add_by_mapping(add, a, b, unharmed, **options):
    return nest.map_structure(add, a, b, **options)


def add_by_layout(add, a, b, unharmed, **options):
    """By the time of the second walk, `b` would have been changed."""
    leaves, layout = nest.flatten_with_layout(a, **options)
    return layout.pack(list(map(add, leaves, layout.flatten(unharmed, **options))))


@pytest.mark.parametrize("add_up", [add_by_mapping, add_by_layout])
@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
@pytest.mark.parametrize("hook", HOOKS)
@pytest.mark.parametrize("mischief", MISCHIEFS)
def test_a_walk_sees_what_was_there_when_each_container_was_opened(
    mischief, hook, container, add_up
):
    registry, victims, calls = nest.Registry(), [], []

    def called(name, result):
        if name == hook and victims and len(calls) < 3:
            calls.append(name)
            mischief(victims, registry)
        return result

    class Key:
        def __init__(self, number):
            self.number = number

        def __lt__(self, other):
            return called("__lt__", self.number < other.number)

        def __eq__(self, other):
            return called("__eq__", self.number == other.number)

        def __hash__(self):
            return called("__hash__", self.number)

    nest.register_node(
        Box,
        lambda box: called("split", ([box.content], None)),
        lambda _, children: called("build", Box(*children)),
        registry=registry,
    )

    def make():
        # Fresh floats, so that only the container keeps them alive.
        keyed = {Key(2): float("3"), Key(1): float("2")}
        return container([Box(float("1")), keyed, Data(float("4"), Point(float("5"), float("6")))])

    def run():
        return add_up(
            lambda x, y: called("func", x + y),
            a,
            b,
            unharmed,
            is_leaf=lambda x: isinstance(x, float) and called("is_leaf", False),
            registry=registry,
        )

    a, b, unharmed = make(), make(), make()
    reader = nest.Registry()
    nest.register_node(Box, lambda box: ([box.content], None), Box, registry=reader)
    victims += [a, b]
    if mischief is fail:
        with pytest.raises(MischiefError):
            run()
    else:
        result = run()
        victims.clear()
        assert nest.flatten(result, registry=reader) == [2, 4, 6, 8, 10, 12]
    assert calls


@pytest.mark.parametrize("hook", ["__lt__", "__hash__"])
@pytest.mark.parametrize("cls", [dict, collections.OrderedDict, collections.UserDict])
def test_a_key_may_empty_its_own_mapping(hook, cls):
    class Key(int):
        __hash__ = int.__hash__

    mapping = cls({Key(number): float(number) for number in (3, 1, 2)})
    storage = getattr(mapping, "data", mapping)

    def mischief(*arguments):
        dict.clear(storage) if cls is not collections.OrderedDict else storage.clear()
        return getattr(int, hook)(*arguments)

    setattr(Key, hook, mischief)
    try:
        assert nest.flatten(nest.map_structure(abs, mapping)) == [1, 2, 3]
    except (RuntimeError, KeyError):
        # CPython's own iteration over an OrderedDict hashes its keys, and notices.
        assert (cls, hook) == (collections.OrderedDict, "__hash__")


def test_an_ordered_dict_may_list_a_key_that_it_no_longer_holds():
    class Key:
        def __hash__(self):
            ordered.clear() if is_armed else None
            return 0

    is_armed, key = False, Key()
    ordered = collections.OrderedDict({key: 0.0, "a": float("1"), "b": float("2")})
    dict.__delitem__(ordered, key)
    is_armed = True
    with pytest.raises((RuntimeError, KeyError)):  # CPython's own iteration notices.
        nest.map_structure(abs, ordered)


def test_a_key_class_may_turn_hostile_after_a_layout_was_made():
    class Key(int):
        pass

    mapping = {Key(number): float(number) for number in range(8, 0, -1)}
    _, layout = nest.flatten_with_layout(mapping)
    other = dict(reversed(mapping.items()))
    Key.__hash__ = lambda key: mapping.clear() or int.__hash__(key)
    for _ in range(3):
        assert layout.pack(layout.flatten(other)) == other


def test_a_split_may_return_a_list_that_a_later_split_changes(registry):
    shared = []

    def split(box):
        shared[:] = [box.content] * 2
        return shared, None

    nest.register_node(Box, split, lambda _, children: children, registry=registry)
    boxes = Box(float("1")), Box(float("2"))
    assert nest.map_structure(complex, *boxes, registry=registry) == (1 + 2j, 1 + 2j)


def test_the_flat_sequence_may_change_while_it_is_packed(registry):
    flat = [float(n) for n in range(3)]
    nest.register_node(Box, lambda _: ([], None), lambda *_: flat.clear(), registry=registry)
    assert nest.pack_sequence_as([Box(0), 0, 0, 0], flat, registry=registry) == [None, 0, 1, 2]


def test_a_rule_may_change_the_class_of_the_object_it_is_asked_about(registry):
    before, after = type("Before", (), {}), type("After", (), {})
    value = before()
    nest.register_leaf(lambda _: setattr(value, "__class__", after), registry=registry)
    assert nest.flatten(value, registry=registry) == [value]
