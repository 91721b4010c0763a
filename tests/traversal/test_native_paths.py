"""The C engine does the work: on common containers, it calls none of nest's Python."""

import pathlib
import pickle
import sys

import pytest
from corpus import KINDS
from unusual import UNUSUAL

import nest

SOURCE = str(pathlib.Path(nest.__file__).parent)
COMMON = [
    *("list", "tuple", "deque", "list subclass", "tuple subclass", "namedtuple"),
    *("typed namedtuple", "namedtuple subclass", "dict", "int keys", "wide keys", "OrderedDict"),
    *("defaultdict", "Counter", "dict subclass", "dataclass", "slotted dataclass", "static field"),
    *("attrs", "unslotted attrs", "registered", "tuple keys", "IntEnum keys", "text enum keys"),
    *("number keys", "Greek keys", "large dict", "OrderedDict with an attribute", "aliased items"),
    *(
        "defaultdict subclass",
        "derived attributes",
        "UserDict",
        "UserDict with attributes",
        "own __setitem__",
    ),
]
CALLS = [
    "nest.is_nested(a)",
    "nest.flatten(a)",
    "nest.flatten_with_path(a)",
    "nest.flatten_up_to(a, b)",
    "nest.flatten_with_layout(a)",
    "nest.pack_sequence_as(a, [1, 2])",
    "nest.map_structure(abs, a)",
    "nest.map_structure(max, a, b, a)",
    "nest.map_structure_with_path(slice, a)",
    "nest.map_structure_up_to(a, abs, b)",
    "nest.assert_same_structure(a, b)",
    "layout.pack([1, 2])",
    "layout.flatten(b)",
    "layout.flatten_up_to(b)",
    "layout.paths",
    "layout == twin",
    "hash(twin)",
    "loaded.pack([1, 2])",
    "loaded.flatten(b)",
]


def inner_calls(call, variables):
    """Return the functions of nest that `call` enters, after the public one."""
    entered = []

    def record(frame, event, argument):
        if event == "call" and frame.f_code.co_filename.startswith(SOURCE):
            entered.append(frame.f_code.co_name)

    eval(call, variables)  # A registry looks at each class once.
    previous = sys.getprofile()
    sys.setprofile(record)
    try:
        eval(call, variables)
    finally:
        sys.setprofile(previous)
    return entered[1:]


@pytest.mark.parametrize("name", COMMON)
def test_only_the_python_engine_calls_python(name):
    make = UNUSUAL[name] if name in UNUSUAL else KINDS[name][0]
    a, b = make(1, [2]), make(3, [4])
    layout, twin = (nest.flatten_with_layout(x)[1] for x in (a, b))
    loaded = pickle.loads(pickle.dumps(layout))
    variables = {"nest": nest, "a": a, "b": b, "layout": layout, "twin": twin, "loaded": loaded}
    found = {call: names for call in CALLS if (names := inner_calls(call, variables))}
    if nest.ENGINE == "c":
        assert found == {}
    else:
        assert list(found) == CALLS
