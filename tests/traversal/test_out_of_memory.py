"""Each allocation of an operation fails in turn, by way of CPython's own test hook."""

import sysconfig

import pytest
from programs import run

import nest

PROGRAM = """
    import _testcapi, collections, dataclasses, gc, sys, nest

    Pair = collections.namedtuple("Pair", "left right")
    Record = dataclasses.make_dataclass("Record", ["first", "second"])
    leaf = object()
    # Large enough that every array of the C engine outgrows the room that it starts with.
    x = [
        [{"a": Record(leaf, leaf), "b": Pair(leaf, 0)} for _ in range(20)],
        {f"key {index}": leaf for index in range(100)},
        collections.deque([0]),
        (leaf, 0) * 140,
    ]
    leaves, layout = nest.flatten_with_layout(x)
    # Made here, since CPython 3.13 frees a lambda's code if it cannot allocate the function.
    second = lambda a, b: b
    operation = eval("lambda: " + sys.argv[1])
    expected = operation()

    def attempt(number):
        _testcapi.set_nomemory(number, number + 1)
        try:
            result = operation()
        except MemoryError:
            return False
        finally:
            _testcapi.remove_mem_hooks()
        assert result == expected
        return True

    gc.collect()
    references = sys.getrefcount(leaf)
    outcomes = []
    while outcomes[-50:] != [True] * 50:
        # The outer walk holds the memory kept from earlier ones, so the inner starts with none.
        outcomes.append(nest.map_structure(attempt, len(outcomes)))
    gc.collect()
    print(False in outcomes, sys.getrefcount(leaf) - references)
"""


@pytest.mark.skipif(
    nest.ENGINE == "python" and bool(sysconfig.get_config_var("Py_GIL_DISABLED")),
    reason="free-threaded CPython 3.14 crashes if it cannot allocate a list literal",
)
@pytest.mark.parametrize(
    "call",
    [
        "nest.flatten(x)",
        "nest.flatten_with_path(x)",
        "nest.flatten_up_to(x, x)",
        "nest.assert_same_structure(x, x)",
        "nest.pack_sequence_as(x, leaves)",
        "nest.map_structure(second, x, x)",
        "nest.map_structure_with_path(second, x)",
        "layout.pack(leaves)",
    ],
)
def test_a_failed_allocation_gives_memory_error_or_the_right_result_and_leaks_no_leaf(call):
    pytest.importorskip("_testcapi")
    some_failed, leaked = run(PROGRAM, call).split()
    assert some_failed == "True"
    # CPython 3.11 and 3.12 leak the arguments of a function whose cells they cannot allocate.
    assert leaked == "0" or nest.ENGINE == "python"
