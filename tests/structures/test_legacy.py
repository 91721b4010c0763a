import collections
import copy

import numpy as np
import pytest
from corpus import Attrs, Point

import nest
from nest import convert_legacy_structure as convert

GIVEN = nest.RaggedTensorStructure("int32", [2, None], 1)


@pytest.mark.parametrize(
    ("cls", "shape", "expected"),
    [
        (nest.Tensor, (None, 3), nest.TensorStructure("float32", [None, 3])),
        (np.ma.MaskedArray, [], nest.TensorStructure("float32", [])),
        (type("Mine", (nest.SparseTensor,), {}), None, nest.SparseTensorStructure("float32", None)),
        (nest.TensorArray, [1, None, 3], nest.TensorArrayStructure("float32", [3], True, None)),
        (GIVEN, "ignored", GIVEN),
    ],
)
def test_each_class_gives_its_structure(cls, shape, expected):
    assert convert(np.float32, shape, cls) == expected
    nested = convert(*(Attrs({"k": x}, [x]) for x in ("float32", shape, cls)))
    assert nested == nest.NestedStructure(Attrs({"k": expected}, [expected]))


def test_shapes_and_classes_may_be_left_out():
    def structure(shape, cls=nest.TensorStructure):
        return nest.NestedStructure({"x": cls("int8", shape)})

    assert convert({"x": "int8"}, {"x": [None]}) == structure([None])
    assert convert({"x": "int8"}) == structure(None)
    sparse = convert({"x": "int8"}, output_classes={"x": nest.SparseTensor})
    assert sparse == structure(None, nest.SparseTensorStructure)
    windows = nest.SequenceStructure(GIVEN)
    assert convert((windows,)) == nest.NestedStructure((windows,))
    with pytest.raises(nest.StructureError, match="output_shapes lacks key 'x'"):
        convert({"x": "int8"}, {})


def test_a_structure_among_the_types_takes_no_shape():
    expected = nest.NestedStructure((GIVEN,))
    assert convert((GIVEN,), (None,)) == convert((GIVEN,), (GIVEN,)) == expected
    with pytest.raises(nest.StructureError, match=r"output_shapes at \[0\]: .* its own shapes"):
        convert((GIVEN,), ([5, None],))


def test_one_class_for_many_dtypes_is_blamed_on_the_classes():
    with pytest.raises(nest.StructureError, match=r"output_classes has one class, but .* a dict"):
        convert({"x": "int8"}, {"x": [None]}, nest.Tensor)


def test_flags_are_stored_as_bools():
    structure = convert("int8", [1, 0], nest.TensorArray)
    assert structure.dynamic_size is True and structure.infer_shape is False


def test_arguments_are_paired_by_key_and_nested_structures_are_inlined():
    inner = nest.NestedStructure((GIVEN,))
    classes = collections.OrderedDict(b=nest.Tensor, a=inner)
    result = convert({"a": ("int32",), "b": "int8"}, {"b": [1], "a": None}, classes)
    assert result.nested_structure == {"b": nest.TensorStructure("int8", [1]), "a": (GIVEN,)}


@pytest.mark.parametrize(
    ("argument", "value", "message"),
    [
        (0, {"a": Point("int8", "int9")}, r"output_types at \['a'\]\['y'\]: No dtype is named"),
        (0, {"b": Point("int8", "int8")}, "output_types lacks key 'a'"),
        (0, {"a": Point("int8", ("int8",))}, r"output_types at \['a'\]\['y'\]: .* a tuple"),
        (1, {"a": collections.namedtuple("P", "x z")([], [])}, "output_shapes lacks field 'y'"),
        (1, {"a": nest.TensorShape([1, 2])}, r"at \['a'\]: .* output_shapes has a leaf"),
        (1, {"a": Point([-1], [])}, r"output_shapes at \['a'\]\['x'\]: .* write None"),
        (2, {"a": Point(np.ndarray, dict)}, r"at \['a'\]\['y'\]: .* the class dict"),
        (2, {"a": Point(nest.RaggedTensor, np.ndarray)}, "the class RaggedTensor"),
        (2, {"a": Point(np.ones(1), np.ndarray)}, "found an ndarray"),
        (2, {"a": Point(nest.TensorArray, np.ndarray)}, "starts with dynamic_size"),
    ],
)
def test_a_bad_triple_names_the_argument_and_the_path(argument, value, message):
    triple = [{"a": Point(x, x)} for x in ("int8", [5, 5], np.ndarray)]
    triple[argument] = value
    before = repr(copy.deepcopy(triple))
    with pytest.raises(nest.StructureError, match=message):
        convert(*triple)
    assert repr(triple) == before
