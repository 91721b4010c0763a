"""The C primitive that joins NumPy's and Python's values, beside the Python that it stands for."""

import collections
import random
import sys

import fuzz_joining
import numpy as np
import pytest
from fuzz_targets import Choices
from hypothesis import given, settings
from hypothesis import strategies as st
from programs import run

import nest
from nest._batching import fast_paths

in_c = pytest.mark.skipif(nest.ENGINE != "c", reason="only the C engine has it")


@pytest.mark.parametrize("check", [fuzz_joining.check_agreement, fuzz_joining.check_changing_lists])
@settings(max_examples=settings().max_examples * 10)
@given(st.integers(0, 2**32))
def test_it_gives_what_the_python_does_or_declines(check, seed):
    check(Choices(random.Random(seed).randbytes(200)))


@in_c
def test_those_columns_reach_it_in_every_dtype_of_numbers(monkeypatch):
    joined, join_column = collections.Counter(), fast_paths.join_column

    def counted(*arguments):
        batch = join_column(*arguments)
        joined[None if batch is None else batch.dtype.char] += 1
        return batch

    monkeypatch.setattr(fast_paths, "join_column", counted)
    for seed in range(2000):
        fuzz_joining.check_agreement(Choices(random.Random(seed).randbytes(200)))
    assert joined.keys() == {None, *"?bBhHiIlLqQefdgFDG"} and joined[None] < 0.85 * joined.total()


@pytest.mark.parametrize("join", [nest.stack, nest.pad_and_stack, nest.concatenate])
@pytest.mark.parametrize(
    "column",
    [
        [np.ones((2, 3)).T] * 2,
        [np.ones(2, "l"), np.ones(2, "q")],
        [np.ones(2, np.dtype(float, metadata={"a": 1})), np.ones(2)],
        [np.ones(2), np.ones(2, np.dtype(float, metadata={"a": 1}))],
    ],
)
def test_the_order_in_memory_and_the_very_dtype_are_the_same_without_it(join, column, monkeypatch):
    def details():
        batch = join(column)
        return batch.strides, batch.dtype.char, batch.dtype.metadata

    found = details()
    monkeypatch.setattr(fast_paths, "join_column", lambda *_: None)
    assert found == details()


def test_it_keeps_no_reference():
    array, row = np.ones(2), [1.5, 2.5]
    before = sys.getrefcount(array), sys.getrefcount(row), sys.getrefcount(array.dtype)
    for column in [array, array], [row, row], [[row], [row, row]], [array, array[:1]], [array, row]:
        nest.pad_and_stack(column)
    del column
    assert before == (sys.getrefcount(array), sys.getrefcount(row), sys.getrefcount(array.dtype))


def test_a_result_is_a_new_array_even_of_one_value():
    array = np.ones((1, 2))
    assert not any(np.shares_memory(f([array]), array) for f in (nest.stack, nest.concatenate))


@in_c
def test_ctrl_c_stops_it_in_lists_that_share_their_items():
    program = """
        import _thread, faulthandler, signal, threading, nest
        faulthandler.dump_traceback_later(20, exit=True)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        x = [1, 2]
        for _ in range(6):
            x = [x] * 1000
        nest.stack([1])
        threading.Timer(0.1, _thread.interrupt_main).start()
        try:
            nest.stack([x])
        except KeyboardInterrupt:
            print("stopped")
    """
    assert run(program) == "stopped"
