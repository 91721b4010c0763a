import collections
import dataclasses
import json
import pickle

import numpy as np
import pytest
import stored
from corpus import Colour, Custom, Data, Point, WithStatic, nested
from programs import ROOT

import nest
from nest import NestedStructure, Structure

FORMAT_1 = (ROOT / "tests/data/structure_format_1.json").read_text()
NONE = nest.NoneStructure()


def document(*nodes):
    return json.dumps({"format": "nest.structure", "version": 1, "nodes": nodes})


def test_format_1_loads_with_its_key_types_and_order():
    assert repr(Structure.from_json(FORMAT_1, stored.TYPES)) == repr(stored.STRUCTURE)
    assert stored.STRUCTURE.to_json() == FORMAT_1


def test_pickles_of_the_first_release_load():
    saved = (ROOT / "tests/data/release_0.1.0.pickle").read_bytes()
    descriptions, tensors, unravel, registry, error = pickle.loads(saved)
    assert descriptions == stored.DESCRIPTIONS
    nest.testing.assert_equal(tensors, stored.tensors())
    nest.testing.assert_equal(unravel(np.arange(2.0)), {"w": np.array([0, 1], "float32")})
    assert nest.flatten(([1],), registry=registry) == [[1]]
    assert (type(error), error.path) == (nest.StructureError, ("a",))


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + FORMAT_1,
        *(FORMAT_1.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16")),
        FORMAT_1.replace("\n", "\r\n"),
        json.dumps(json.loads(FORMAT_1, parse_int=float)),
        json.dumps(json.loads(FORMAT_1), indent="\t", sort_keys=True, ensure_ascii=False).encode(),
    ],
    ids=["BOM", "bytes", "bytes with BOM", "UTF-16", "CRLF", "doubles", "reformatted"],
)
def test_text_loads_however_it_was_saved(saved):
    assert repr(Structure.from_json(saved, stored.TYPES)) == repr(stored.STRUCTURE)


def test_every_truncation_is_called_one():
    for length in range(1, len(FORMAT_1.rstrip())):
        with pytest.raises(nest.StructureError, match="cut short"):
            Structure.from_json(FORMAT_1[:length], stored.TYPES)


def test_fields_are_found_by_name_if_the_class_has_reordered_them():
    text = NestedStructure(Point(x=NONE, y=())).to_json()
    reordered = collections.namedtuple("Point", "y x")
    assert Structure.from_json(text, [reordered]).nested_structure == ((), NONE)


TENSOR = {"kind": "tensor", "dtype": "int8", "shape": []}
POINT = {"kind": "namedtuple", "type": "Point", "fields": ["x", "y"]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("{'format': 1}", "no valid JSON"),
        (b"\xff{}", "Cannot read the text"),
        ("[]", "no structure"),
        ('{"a": 1, "a": 2}', "member 'a' twice"),
        (" " * (16 * 2**20 + 1), "limit of 16 MiB"),
        (FORMAT_1.replace('"version": 1', '"version": 2'), "version 2, which is newer.*Upgrade"),
        (FORMAT_1.replace('"version": 1', '"version": "1"'), "version must be"),
        (FORMAT_1.replace('"nodes"', '"noodles"'), '"nodes" must be a list'),
        (FORMAT_1.replace('"sparse"', '"dense"'), r"at \['a'\]\[0\]: the kind 'dense' is unknown"),
        (FORMAT_1.replace('"RED"', '"BLUE"'), "no enum member 'BLUE'"),
        (FORMAT_1.replace('"Point"', '"os.system"'), "class 'os.system'; pass that in types"),
        (FORMAT_1.replace('"Point"', '"Attrs"'), "Attrs in types is no namedtuple"),
        (document(), "nodes end"),
        (document(TENSOR, TENSOR), "1 node after"),
        (document(TENSOR | {"shape": [True]}), '"shape" cannot be'),
        (document(TENSOR | {"shape": 3}), '"shape" cannot be'),
        (document(TENSOR | {"shape": [-1]}), "cannot be -1"),
        (document(TENSOR | {"dtype": "flaot32"}), "No dtype is named"),
        (document(TENSOR | {"device": "cpu"}), "unknown member 'device'"),
        (document({"kind": "tensor", "shape": []}), "lacks member 'dtype'"),
        (document({"kind": "list", "length": 10**12}), "the length is"),
        (document({"kind": "list", "length": "1"}), "must be of type int"),
        (document({"kind": "dict", "keys": [1, True]}), "key is repeated"),
        (document({"kind": "dict", "keys": [1.5]}), "1.5 is no key"),
        (document(POINT | {"fields": ["x", "z"]}), "saved Point lacks field 'y'"),
        (document(POINT | {"fields": ["x", "y", "y"]}), "field is repeated"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_bad_text_gets_a_message_that_names_the_cause(text, message):
    with pytest.raises(nest.StructureError, match=message):
        Structure.from_json(text, stored.TYPES)


def test_wrong_arguments_are_refused():
    with pytest.raises(TypeError, match="str or bytes"):
        Structure.from_json(ROOT)
    with pytest.raises(TypeError, match="types must hold classes"):
        Structure.from_json(FORMAT_1, {"Point": Point})
    with pytest.raises(nest.StructureError, match="several classes named 'Point'"):
        Structure.from_json(FORMAT_1, [Point, collections.namedtuple("Point", "x y")])


@pytest.mark.parametrize(
    "text", ["[" * 10**6, document(*[{"kind": "list", "length": 1}] * 1001, TENSOR)], ids=range(2)
)
def test_text_past_the_depth_limit_is_refused(text):
    with pytest.raises(nest.NestingError):
        Structure.from_json(text)


@pytest.mark.parametrize(
    ("inner", "message"),
    [
        ({object(): NONE}, "an object as a key"),
        ({float("nan"): NONE}, "NaN"),
        ({nested(40, lambda x: (x,)): NONE}, "32 levels"),
        (WithStatic(NONE, NONE, print), "static field would not come back"),
        (Custom([NONE]), "registered class"),
        ([Data(NONE, NONE), dataclasses.make_dataclass("Data", [])()], "two classes are named"),
        (tuple.__new__(Point, [NONE]), "lacks some of its fields"),
    ],
)
def test_what_would_not_come_back_is_refused_when_writing(inner, message):
    with pytest.raises(nest.StructureError, match=message) as caught:
        NestedStructure({Colour.RED: inner}).to_json()
    assert caught.value.path[0] is Colour.RED


def test_text_too_long_to_load_is_not_written():
    with pytest.raises(nest.StructureError, match="limit of 16 MiB"):
        NestedStructure({"k" * 2**24: NONE}).to_json()
