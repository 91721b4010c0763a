import collections
import os
import pickle
import sys

import pytest
from corpus import Custom, Data, Point, identity, nested
from programs import run

import nest
from nest.compat import dm_tree, tf_nest

SCALAR = nest.TensorStructure("int64", [])

WALKS = {
    "flatten": nest.flatten,
    "pack_sequence_as": lambda x: nest.pack_sequence_as(x, [1]),
    "map_structure": lambda x: nest.map_structure(max, x, x),
    "assert_same_structure": lambda x: nest.assert_same_structure(x, x),
    "flatten_with_path": nest.flatten_with_path,
    "map_structure_with_path": lambda x: nest.map_structure_with_path(lambda *_: 0, x),
    "assert_shallow_structure": lambda x: nest.assert_shallow_structure(x, x),
    "flatten_up_to": lambda x: nest.flatten_up_to(x, x),
    "map_structure_up_to": lambda x: nest.map_structure_up_to(x, identity, x),
    "traverse": lambda x: nest.traverse(lambda _: None, x),
    "traverse from below": lambda x: nest.traverse(lambda _: None, x, top_down=False),
    "to_path_dict": nest.to_path_dict,
    "from_path_dict": lambda x: nest.from_path_dict(x, {"/".join("0" * 1000): 1}),
    "broadcast_prefix": lambda x: nest.broadcast_prefix(0, x),
    "transpose_structure": lambda x: nest.transpose_structure(0, x),
    "partition": lambda x: nest.partition(bool, x),
    "combine": nest.combine,
    "diff": lambda x: nest.diff(x, x),
    "flatten_with_layout": nest.flatten_with_layout,
    "from_value": nest.Structure.from_value,
    "from_values": lambda x: nest.Structure.from_values([x, x]),
    "stack": lambda x: nest.stack([x, x]),
    "unstack": lambda x: nest.unstack(nest.stack([x])),
    "pad_and_stack": lambda x: nest.pad_and_stack([x], 0),
    "ravel": nest.ravel,
    "describe": lambda x: (repr(nest.describe(x)), nest.describe(x)._repr_html_()),
    "result_type": nest.dtypes.result_type,
    "assert_equal": lambda x: nest.testing.assert_equal(x, x),
    "list_to_tuple": tf_nest.list_to_tuple,
    "get_traverse_shallow": lambda x: tf_nest.get_traverse_shallow_structure(lambda _: True, x),
    "traverse_with_path": lambda x: dm_tree.traverse_with_path(lambda *_: None, x),
}


@pytest.mark.parametrize("walk", WALKS.values(), ids=WALKS)
def test_the_depth_limit_is_a_thousand_levels(walk):
    walk(nested(1000, lambda x: (x,)))
    with pytest.raises(nest.NestingError, match="more than 1,000 levels") as caught:
        walk(nested(1001, lambda x: (x,)))
    assert caught.value.path == (0,) * 1000


@pytest.mark.parametrize("walk", WALKS.values(), ids=WALKS)
def test_a_cycle_is_named_where_it_closes(walk):
    loop = []
    loop.append({"again": loop})
    with pytest.raises(nest.NestingError, match=r"cycle: the list at \[0\]\[0\]\['again'\]"):
        walk((loop,))


def test_paths_have_the_same_limit():
    assert nest.replace_at(nested(1000), (0,) * 1000, 1) is not None
    with pytest.raises(nest.NestingError):
        nest.get_at(nested(1001), (0,) * 1001)


def test_layouts_and_structures_work_at_the_limit():
    deep = nested(1000, lambda x: {"k": x}, SCALAR)
    for make in (nest.NestedStructure, lambda x: nest.flatten_with_layout(x)[1]):
        a, b = make(deep), pickle.loads(pickle.dumps(make(deep)))
        assert (a, hash(a), repr(a)) == (b, hash(b), repr(b))
    structure = nest.NestedStructure(deep)
    assert nest.Structure.from_json(structure.to_json()) == structure
    assert nest.convert_legacy_structure(*structure.to_legacy()) == structure
    structure.validate(structure.zeros())
    with pytest.raises(nest.NestingError):
        nest.NestedStructure([structure])


@pytest.mark.parametrize("lead", [0, 3, 40])
@pytest.mark.parametrize("length", [1, 2, 33, 700])
@pytest.mark.parametrize(
    "wrap", [lambda x: Data(x, 0), lambda x: Custom([x]), lambda x: Point(x, 0)]
)
def test_cycles_of_any_length_and_kind_are_found(lead, length, wrap):
    loop = collections.OrderedDict()
    loop["k"] = nested(length - 1, wrap, loop)
    with pytest.raises(nest.NestingError, match="cycle") as caught:
        nest.flatten(nested(lead, leaf=loop))
    assert len(pickle.loads(pickle.dumps(caught.value)).path) == lead + length
    assert isinstance(caught.value, RecursionError)


def test_a_subtree_that_appears_twice_is_no_cycle():
    assert len(nest.flatten(nested(12, lambda x: [x, x]))) == 2**12


@pytest.mark.parametrize("limit", [60, 10**7])
def test_a_million_levels_are_refused_whatever_the_recursion_limit(limit):
    program = f"""
        import sys, nest
        x = 0
        for _ in range(10**6):
            x = [x]
        sys.setrecursionlimit({limit})
        try:
            nest.map_structure(abs, x)
        except nest.NestingError:
            print("refused")
    """
    assert run(program) == "refused"


def test_a_thousand_levels_work_on_a_small_stack():
    program = """
        import threading, nest
        x = 0
        for level in range(1000):
            x = [x] if level % 2 else {"k": x}
        threading.stack_size(512 * 1024)
        work = lambda: print(nest.flatten(nest.map_structure(lambda a, b: a + b + 1, x, x)))
        threading.Thread(target=work).start()
    """
    assert run(program) == "[1]"


@pytest.mark.skipif(
    sys.platform != "linux" or "ASAN_OPTIONS" in os.environ, reason="needs a cap on address space"
)
def test_a_wide_cycle_is_refused_within_a_second_and_200_mb():
    program = """
        import resource, nest
        resource.setrlimit(resource.RLIMIT_DATA, (200 * 10**6,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
        wide = list(range(100_000))
        wide.append(wide)
        for walk in (nest.flatten, nest.flatten_with_path, lambda x: nest.map_structure(abs, x)):
            start = resource.getrusage(resource.RUSAGE_SELF).ru_utime
            try:
                walk(wide)
            except nest.NestingError as error:
                print(error.path, resource.getrusage(resource.RUSAGE_SELF).ru_utime - start < 1)
    """
    assert run(program).splitlines() == ["(100000,) True"] * 3


@pytest.mark.parametrize(
    "call", ["flatten(x)", "assert_same_structure(x, x)", "map_structure(id, x)"]
)
def test_ctrl_c_stops_an_endless_walk(call):
    program = f"""
        import _thread, faulthandler, signal, threading, nest
        signal.signal(signal.SIGINT, signal.default_int_handler)
        faulthandler.dump_traceback_later(20, exit=True)
        x = 0
        for _ in range(60):
            x = [x, x]
        threading.Timer(0.1, _thread.interrupt_main).start()
        try:
            nest.{call}
        except KeyboardInterrupt:
            print("stopped")
    """
    assert run(program) == "stopped"


def test_recursion_through_func_ends_in_an_error_not_a_crash():
    program = """
        import threading, nest
        def recurse(x):
            return nest.map_structure(recurse, [x])
        def work():
            try:
                recurse(0)
            except RecursionError:
                print("refused")
        threading.stack_size(2 * 2**20)
        threading.Thread(target=work).start()
    """
    assert run(program) == "refused"


@pytest.mark.parametrize("call", ["map_structure(ring, x)", "flatten(x, is_leaf=ring)"])
def test_a_signal_is_seen_right_after_a_callback_written_in_c(call):
    program = f"""
        import _thread, collections, functools, itertools, signal, nest
        signal.signal(signal.SIGINT, signal.default_int_handler)
        rings = itertools.starmap(_thread.interrupt_main, calls := iter([()] * 100))
        ring, x = functools.partial(next, rings), [0] * 50
        try:
            nest.{call}
        except KeyboardInterrupt:
            print(len(list(calls)))
    """
    assert run(program) == "99"
