"""Each allocation of an operation fails in turn, by way of CPython's own test hook."""

import functools
import sys

import pytest
from programs import run

import nest

PROGRAM = """
    import _testcapi, collections, dataclasses, gc, sys, nest

    Pair = collections.namedtuple("Pair", "left right")
    Record = dataclasses.make_dataclass("Record", ["first", "second"])
    static = dataclasses.field(metadata={"static": True})
    Tagged = dataclasses.make_dataclass("Tagged", ["value", ("tag", str, static)])
    Box = dataclasses.make_dataclass("Box", ["content"])
    Items = type("Items", (list,), {})
    nest.register_node(Box, lambda box: ([box.content], 0, ["c"]), lambda _, items: Box(*items))
    leaf = object()
    ordered = collections.OrderedDict(a=leaf, b=0)
    ordered.a, ordered.note = leaf, "note"
    # Large enough that every array of the C engine outgrows the room that it starts with.
    size = 20 if nest.ENGINE == "c" else 1
    x = [
        [{"a": Record(leaf, leaf), "b": Pair(leaf, 0)} for _ in range(size)],
        {f"key {index}": leaf for index in range(5 * size)},
        collections.deque([0]),
        (leaf, 0) * 7 * size,
        [ordered, collections.defaultdict(list, {(1, 2): leaf}), Tagged(leaf, "t"), Box(leaf)],
        [Items([leaf]), {0: leaf}.values(), collections.UserDict(a=leaf)],
    ]
    leaves, layout = nest.flatten_with_layout(x)
    from nest._traversal.operations.layout import plan_of
    plan = plan_of(layout)
    steps = plan.steps()
    from nest._traversal.engines.shared import ENTER
    from nest._traversal.rules.registry import walker_of
    walker, enter = walker_of(None), lambda path, subtree: ENTER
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
CALLS = [
    "nest.flatten(x)",
    "nest.flatten_with_path(x)",
    "nest.flatten_up_to(x, x)",
    "nest.assert_same_structure(x, x)",
    "nest.pack_sequence_as(x, leaves)",
    "nest.map_structure(second, x, x)",
    "nest.map_structure_with_path(second, x)",
    "nest.flatten_with_layout(x)",
    "nest.flatten_with_path(x, only=int)",
    "nest.pack_sequence_as(x, nest.flatten(x, only=int), only=int)",
    "nest.from_path_dict(x, {}, only=int, allow_missing=True)",
    "layout.pack(leaves)",
    "layout.flatten(x)",
    "layout.paths",
]
if nest.ENGINE == "c":  # These reach C that the others don't.
    CALLS += ["plan.steps()", "walker.rewrite(x, enter)"]
    # Much of this runs in Python, where other versions lose the error or crash; see below.
    if sys.version_info[:2] == (3, 11):
        CALLS += ["type(plan)(steps).pack(leaves)"]


@functools.cache
def outcome(call):
    pytest.importorskip("_testcapi")
    return run(PROGRAM, call).split()


@pytest.mark.skipif(
    nest.ENGINE == "python" and sys.version_info[:2] != (3, 11),
    reason="in pure Python, CPython 3.10 loses the error, and 3.13, 3.14t and 3.15 crash",
)
@pytest.mark.parametrize("call", CALLS)
def test_a_failed_allocation_gives_memory_error_or_the_right_result(call):
    some_failed, _ = outcome(call)
    assert some_failed == "True"


@pytest.mark.skipif(
    nest.ENGINE == "python",
    reason="CPython 3.11 and 3.12 leak the arguments of a function whose cells cannot be made",
)
@pytest.mark.parametrize("call", CALLS)
def test_a_failed_allocation_leaks_no_leaf(call):
    _, leaked = outcome(call)
    assert leaked == "0"
