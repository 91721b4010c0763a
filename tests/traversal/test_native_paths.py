"""The C engine does the work: on common containers, it calls none of nest's Python."""

import collections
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
# What torch.compile needs a layout's methods to go through.
HOOKS = ("_pack", "walker_of")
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
    if entered and (entered[0] in call or entered[0].startswith("__")):
        del entered[0]
    return [name for name in entered if name not in HOOKS]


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


in_c = pytest.mark.skipif(nest.ENGINE != "c", reason="it is about the C engine")
READING = [call for call in CALLS if "flatten(" in call or "same_structure" in call]


@in_c
@pytest.mark.parametrize(
    "name", ["mappingproxy", "other mapping", "mapping that computes its keys"]
)
def test_any_mapping_is_read_in_c(name):
    make = UNUSUAL[name] if name in UNUSUAL else KINDS[name][0]
    variables = {"nest": nest, "a": make(1, [2]), "b": make(3, [4])}
    variables["layout"] = nest.flatten_with_layout(variables["a"])[1]
    variables["loaded"] = pickle.loads(pickle.dumps(variables["layout"]))
    assert [inner_calls(call, variables) for call in READING] == [[]] * 4


@in_c
@pytest.mark.parametrize(
    "name", ["date keys", "date keys in order", "tuples of dates", "enum keys"]
)
def test_keys_of_one_class_cost_one_question(name):
    variables = {"nest": nest, "a": UNUSUAL[name](1, [2]), "b": UNUSUAL[name](3, [4])}
    for call in ("nest.flatten(a)", "nest.map_structure(max, a, b)"):
        assert inner_calls(call, variables) == ["look_up"]  # of the class's ordering


@in_c
@pytest.mark.parametrize("where", [0, 700, 1999, None])
def test_diff_leaves_what_matches_to_the_engine(where):
    a = {"rows": [{"x": 1, "y": (2, 3)}] * 2000}
    b = {"rows": a["rows"][1:]} if where is None else nest.replace_at(a, ("rows", where, "y"), 0)
    assert len(nest.diff(a, b)) == 1
    assert len(inner_calls("nest.diff(a, b)", {"nest": nest, "a": a, "b": b})) < 200


@pytest.mark.parametrize("cls", [dict, collections.OrderedDict])
def test_replace_at_sorts_no_keys(cls):
    calls = inner_calls("nest.replace_at(a, ('b',), 0)", {"nest": nest, "a": cls(b=1, a=2)})
    assert "with_child" in calls and "in_visiting_order" not in calls
