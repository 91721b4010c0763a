import collections
import concurrent.futures
import os
import sys
import sysconfig
import threading

import pytest
from corpus import Data, Point, identity
from programs import run

import nest


class Box:
    content = 7


def test_eight_threads_walk_while_others_change_the_rules_and_the_nest(registry):
    box, changing = Box(), {"list": [0], "a": 0}
    structure = {"b": [Point(1, 2), Data(3, 4)], "a": box, "c": box}
    done = threading.Event()

    def walk():
        for number in range(300):
            leaves = nest.flatten(structure, registry=registry)
            assert leaves in ([box, 1, 2, 3, 4, box], [7, 1, 2, 3, 4, 7])
            assert nest.map_structure(identity, structure, registry=registry) == structure
            assert set(nest.flatten(nest.map_structure(identity, changing))) == {0}
            if number % 8 == 0:  # Reading a class's code is slow, and this fills the table enough.
                assert nest.flatten(type("New", (list,), {})([1])) == [1]

    def change_rules(cls):
        while not done.is_set():
            nest.register_node(cls, lambda b: ([7], b), lambda b, _: b, registry=registry)
            nest.unregister(cls, registry=registry)

    def change_nest():
        while not done.is_set():
            changing["list"] += [0] * 50
            changing["extra"] = (0,)
            del changing["list"][1:], changing["extra"]

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with concurrent.futures.ThreadPoolExecutor(11) as pool:
            writers = [pool.submit(change_rules, cls) for cls in (Box, complex)]
            writers.append(pool.submit(change_nest))
            walkers = [pool.submit(walk) for _ in range(8)]
            concurrent.futures.wait(walkers)
            done.set()
    finally:
        sys.setswitchinterval(interval)
    assert [future.exception() for future in walkers + writers] == [None] * 11


def test_threads_share_a_layout_from_its_first_use():
    structure = [{key: Point(0, 0) for key in "hgfedcba"}, collections.OrderedDict(b=0, a=0)]
    layouts = [nest.flatten_with_layout(structure)[1] for _ in range(200)]
    start = threading.Barrier(4)

    def use(number):
        expected = nest.map_structure(lambda _: number, structure)
        start.wait()
        for layout in layouts:
            assert layout.pack([number] * 18) == expected
            assert layout.flatten(expected) == [number] * 18
            assert (hash(layout), layout) == (hash(layouts[0]), layouts[0])

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert list(pool.map(use, range(4))) == [None] * 4


def test_importing_nest_leaves_the_gil_as_the_build_has_it():
    program = "import sys, nest; print(getattr(sys, '_is_gil_enabled', lambda: True)())"
    assert run(program) == str(not sysconfig.get_config_var("Py_GIL_DISABLED"))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_forked_while_another_thread_registers_can_register():
    program = """
        import os, signal, threading, time, warnings, nest
        from nest._base.locks import REGISTERING
        warnings.simplefilter("ignore")
        inside = threading.Event()

        def register_slowly():
            with REGISTERING:
                inside.set()
                time.sleep(0.2)

        threading.Thread(target=register_slowly).start()
        assert inside.wait(10)
        if not (child := os.fork()):
            signal.alarm(10)
            nest.register_leaf(list)
            os._exit(nest.is_nested([]))
        print(os.waitpid(child, 0)[1])
    """
    assert run(program) == "0"
