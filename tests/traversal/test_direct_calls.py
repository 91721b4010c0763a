"""From Python 3.12, a core function that is called with no options goes straight to C."""

import functools
import inspect
import operator
import random
import signal
import sys

import pytest
from corpus import random_nest
from engines import MAKERS, fingerprint
from programs import run

import nest
from nest._traversal.engines.dynamo import plain_copy

CALLS = {
    "is_nested": lambda a, b: (a,),
    "flatten": lambda a, b: (a,),
    "pack_sequence_as": lambda a, b: (a, nest.flatten(b)),
    "map_structure": lambda a, b: (lambda *leaves: leaves, a, b),
    "assert_same_structure": lambda a, b: (a, b),
}
each_function = pytest.mark.parametrize("name", CALLS)


def outcome(function, *args):
    try:
        return fingerprint(function(*args))
    except (TypeError, ValueError) as error:
        return type(error), error.args, vars(error)


@each_function
def test_a_plain_call_gives_what_the_python_code_gives(name):
    rng, function = random.Random(0), getattr(nest, name)
    values = [make(1, 2) for make in MAKERS] + [random_nest(rng) for _ in range(40)]
    values += [None, nest.flatten_with_layout([1, 2])[1], nest.Structure.from_value([(), None])]
    for a in values:
        for b in (a, [1, 2], *rng.sample(values, 3), *values[-3:]):
            args = CALLS[name](a, b)
            assert outcome(function, *args) == outcome(plain_copy(function), *args)


@each_function
def test_other_counts_of_arguments_are_left_to_the_python_code(name):
    function = getattr(nest, name)
    for count in range(6):
        args = [[0]] * count
        assert outcome(function, *args) == outcome(plain_copy(function), *args)


@each_function
def test_a_plain_call_has_a_frame_only_where_it_must(name):
    function, entered = getattr(nest, name), []
    args = CALLS[name]([1], [2])
    previous = sys.getprofile()
    sys.setprofile(lambda frame, event, argument: entered.append(frame.f_code))
    try:
        function(*args)
    finally:
        sys.setprofile(previous)
    is_direct = nest.ENGINE == "c" and sys.version_info >= (3, 12)
    assert inspect.isfunction(function) and (function.__code__ in entered) != is_direct


def test_a_plain_call_sees_each_change_to_the_default_registry():
    class Pair(tuple):
        pass

    pair = Pair([1, 2])
    assert nest.flatten(pair) == [1, 2]
    nest.register_leaf(Pair)
    assert nest.flatten(pair) == [pair] and not nest.is_nested(pair)
    nest.unregister(Pair)
    assert nest.flatten(pair) == [1, 2]


@pytest.mark.skipif(sys.version_info < (3, 11), reason="needs operator.call")
def test_recursion_that_enters_no_python_code_raises():
    loop = []
    loop.append(functools.partial(nest.map_structure, operator.call, loop))
    with pytest.raises(RecursionError):
        loop[0]()


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer")
def test_a_signal_stops_a_loop_in_c_over_plain_calls():
    program = """
        import itertools, signal, nest
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        calls = itertools.repeat([0] * 1000, 1_000_000)
        nest.flatten([0])
        signal.setitimer(signal.ITIMER_REAL, 0.02)
        try:
            all(map(nest.flatten, calls))
        except KeyboardInterrupt:
            print(next(calls, None) is not None)
    """
    assert run(program) == "True"
