import collections
import dataclasses
import enum
import json

import pytest
import stored
from corpus import Colour, Custom, Data, Point, WithStatic, nested
from programs import ROOT

import nest
from nest import NestedStructure, Structure

FORMAT_1 = (ROOT / "tests/data/structure_format_1.json").read_text()
FORMAT_2 = (ROOT / "tests/data/structure_format_2.json").read_text()
FORMAT_3 = (ROOT / "tests/data/structure_format_3.json").read_text()
NONE = nest.NoneStructure()


def document(*nodes):
    return json.dumps({"format": "nest.structure", "version": 3, "nodes": nodes})


def test_format_1_loads_with_its_key_types_and_order():
    assert repr(Structure.from_json(FORMAT_1, stored.TYPES)) == repr(stored.STRUCTURE)


def test_format_2_loads_with_its_names():
    assert repr(Structure.from_json(FORMAT_2, stored.TYPES)) == repr(stored.contract())


def test_every_structure_is_written_in_the_current_format():
    assert stored.records().to_json() == FORMAT_3
    assert stored.contract().to_json() == FORMAT_2.replace('"version": 2', '"version": 3')
    assert stored.STRUCTURE.to_json() == FORMAT_1.replace('"version": 1', '"version": 3')


@pytest.mark.parametrize("text", ["\ud83d\ude00", "\ud800", "a\udfff", "😀"], ids=ascii)
def test_text_with_surrogates_comes_back_wherever_it_stands(text):
    member = enum.Enum("Mood", [text])[text]
    opaque = nest.TensorStructure(nest.DType(text, opaque=True), [])
    structure = NestedStructure({text: opaque, (text,): WithStatic(NONE, NONE, text), member: NONE})
    loaded = Structure.from_json(structure.to_json(), [WithStatic, type(member)])
    assert loaded == structure


SAVINGS = {
    "BOM": lambda text: "\ufeff" + text,
    "bytes": str.encode,
    "bytes with BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "doubles": lambda text: json.dumps(json.loads(text, parse_int=float)),
    "reformatted": lambda text: json.dumps(
        json.loads(text), indent="\t", sort_keys=True, ensure_ascii=False
    ).encode(),
}


@pytest.mark.parametrize("how", SAVINGS)
def test_text_loads_however_it_was_saved(how):
    structures = stored.STRUCTURE, stored.contract(), stored.records()
    for text, structure in zip((FORMAT_1, FORMAT_2, FORMAT_3), structures, strict=True):
        assert repr(Structure.from_json(SAVINGS[how](text), stored.TYPES)) == repr(structure)


def test_a_name_is_the_same_with_its_accents_apart():
    decomposed = FORMAT_2.replace(r"\u00f6", "o\u0308", 1)
    assert decomposed != FORMAT_2
    assert Structure.from_json(decomposed, stored.TYPES) == stored.contract()


@pytest.mark.parametrize("name", ["3", "", "a b", "batch "])
def test_a_bad_name_is_refused_with_its_place(name):
    place = rf"node 2 of the JSON at \['inputs'\]\['x'\]: The name of axis 1 .* not '{name}'"
    with pytest.raises(nest.StructureError, match=place):
        Structure.from_json(FORMAT_2.replace("time", name), stored.TYPES)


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
        (f"```json\n{FORMAT_2}```", "is no valid JSON, near '```json"),
        (f"// v2\n{FORMAT_2}", "no valid JSON, near '// v2"),
        (f"{FORMAT_2}// v2", "is no valid JSON, near .*// v2"),
        (FORMAT_2.replace("10]", "10,]"), r"is no valid JSON, near .*10,\].*line 8"),
        (b"\xff{}", "Cannot read the text"),
        ("[]", "no structure"),
        ('{"a": 1, "a": 2}', "member 'a' twice"),
        (" " * (16 * 2**20 + 1), "limit of 16 MiB"),
        ("é" * (8 * 2**20 + 1), "limit of 16 MiB"),
        (FORMAT_1.replace('"version": 1', '"version": 4'), "version 4, which is newer.*Upgrade"),
        (FORMAT_3.replace('"version": 3', '"version": 2'), 'needs "version": 3'),
        (FORMAT_3.replace('"turns"', "-1"), r"at \['messages'\]: .*cannot be -1"),
        (FORMAT_3.replace('"turns"', '"2"'), "write a size without quotes"),
        (FORMAT_3.replace('"turns"', "true"), '"length" must be an integer'),
        (FORMAT_3.replace("float32", "float"), r"at \['messages'\]\[0\]\['weight'\]: The width"),
        (document({"kind": "optional"}), "nodes end"),
        (document({"kind": "sequence"}, TENSOR), "lacks member 'length'"),
        (document({"kind": "dict", "keys": [{"str": "ff"}]}, TENSOR), "can't decode"),
        (FORMAT_2.replace('"version": 2', '"version": 1'), 'a name, which needs "version": 2'),
        (FORMAT_2.replace('"ragged_rank": 1', '"ragged_rank": 2'), "Axis 2 is ragged"),
        (FORMAT_2.replace('["batch", 10]', '"batch"'), '"shape" cannot be'),
        (FORMAT_1.replace('"dynamic_size": true', '"dynamic_size": 1'), "must be true or false"),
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
        (document({"kind": "list", "length": "1"}), "must be an integer"),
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


def test_a_class_that_has_since_become_a_leaf_is_refused():
    text = NestedStructure([Data(NONE, NONE)]).to_json()
    nest.register_leaf(Data)
    try:
        with pytest.raises(
            nest.StructureError, match=r"at \[0\]: the registry makes a Data a leaf"
        ):
            Structure.from_json(text, [Data])
    finally:
        nest.unregister(Data)


def test_wrong_arguments_are_refused():
    with pytest.raises(TypeError, match="str or bytes"):
        Structure.from_json(ROOT)
    with pytest.raises(TypeError, match="types must hold classes"):
        Structure.from_json(FORMAT_1, {"Point": Point})
    with pytest.raises(nest.StructureError, match="several classes named 'Point'"):
        Structure.from_json(FORMAT_1, [Point, collections.namedtuple("Point", "x y")])


LIST, OPTIONAL = {"kind": "list", "length": 1}, {"kind": "optional"}
SEQUENCE = {"kind": "sequence", "length": None}
TOO_DEEP = [[LIST] * 1001, [SEQUENCE] * 1001, [OPTIONAL] * 10**5, [OPTIONAL, LIST] * 500 + [LIST]]


@pytest.mark.parametrize(
    "text", ["[" * 10**6, *(document(*nodes, TENSOR) for nodes in TOO_DEEP)], ids=range(5)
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
    for wrap in (lambda x: x), nest.OptionalStructure, nest.SequenceStructure:
        with pytest.raises(nest.StructureError, match=message) as caught:
            NestedStructure({Colour.RED: wrap(inner)}).to_json()
        assert caught.value.path[0] is Colour.RED


@pytest.mark.parametrize("wrap", [NestedStructure, nest.SequenceStructure])
def test_text_too_long_to_load_is_not_written(wrap):
    with pytest.raises(nest.StructureError, match="limit of 16 MiB"):
        wrap({"k" * 2**24: NONE}).to_json()


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ('{"kind": "tensor", "dtype": "int8", "shape": [-1]}', "cannot be -1; write null"),
        ('{"kind": "sequence", "length": -1}', "write null"),
        (
            '{"kind": "ragged", "dtype": "int8", "shape": [1, "n"], "ragged_rank": 1, '
            '"row_splits_dtype": "int64"}',
            "write null",
        ),
        ('{"dtype": "int8", "shape": []}', 'it lacks "kind"; expected one of'),
        ("null", 'an object with a "kind", not null'),
        ('{"kind": "tensor", "dtype": "str", "shape": []}', "did you mean 'string'"),
        ('{"kind": "tensor", "dtype": null, "shape": []}', '"dtype" must be a string, not null'),
    ],
)
def test_an_error_in_edited_json_speaks_json(node, message):
    with pytest.raises(nest.StructureError, match=message) as caught:
        nest.Structure.from_json(f'{{"format": "nest.structure", "version": 3, "nodes": [{node}]}}')
    assert "None" not in str(caught.value)
