import collections
import pathlib
import types

import numpy as np
import pytest
from corpus import Custom, Data, Frozen, Point, Stack, WithStatic

import nest
from nest import NestedStructure, Structure
from nest import TensorStructure as Dense
from nest.testing import assert_equal

SCALAR = Dense("float32", [])
STEP = NestedStructure({"image": Dense("uint8", [None, 3]), "state": Point(SCALAR, SCALAR)})
ROWS = nest.RaggedTensorStructure("int64", [None, None], 1)


def test_other_containers_are_stored_as_plain_ones_and_still_validate():
    def containers(x):
        return [
            collections.OrderedDict(b=x, a=x),
            Frozen({1: x}),
            collections.deque([x]),
            Stack(x, x),
        ]

    structure = NestedStructure(containers(SCALAR))
    assert list(map(type, structure.nested_structure)) == [dict, dict, tuple, list]
    assert list(structure.nested_structure[0]) == ["b", "a"]
    structure.validate(containers(1.0))
    with pytest.raises(nest.StructureError, match="a tuple, but the value has a list"):
        NestedStructure((SCALAR,)).validate([1.0])


def test_structures_are_immutable():
    given = [SCALAR]
    structure = NestedStructure(given)
    given.clear()
    structure.nested_structure.clear()
    assert structure == NestedStructure([SCALAR]) != NestedStructure((SCALAR,))
    for target, name in ((structure, "nested_structure"), (SCALAR, "dtype")):
        with pytest.raises(AttributeError):
            setattr(target, name, None)


def test_one_error_names_every_bad_field():
    with pytest.raises(nest.StructureError) as caught:
        STEP.validate({"image": np.zeros((2, 4), "uint8"), "state": Point(np.float64(1), None)})
    assert str(caught.value) == (
        "The value does not fit in 3 places:\n"
        "  at ['image']: expected uint8 (?, 3), found uint8 (2, 4)\n"
        "  at ['state']['x']: expected float32 (), found float64 ()\n"
        "  at ['state']['y']: expected float32 (), found None"
    )


def test_structural_and_leaf_problems_are_listed_together():
    with pytest.raises(nest.StructureError) as caught:
        STEP.validate({"imgae": 0, "state": Point({}, 0)})
    assert [p.path for p in caught.value.problems] == [("image",), ("imgae",), ("state", "x")]


def test_a_thousand_problems_make_a_short_message():
    with pytest.raises(nest.StructureError, match=r"more, listed in \.problems") as caught:
        NestedStructure([SCALAR] * 1000).validate([None] * 1000)
    assert len(str(caught.value)) < 600 and len(caught.value.problems) == 1000


@pytest.mark.parametrize(
    ("dtype", "fitting", "misfitting"),
    [
        ("uint8", [0, 255, True], [-1, 256, 0.5, "1"]),
        ("float16", [1, 0.1, float("nan"), float("-inf")], [1e5, 10**400, 1j]),
        ("complex64", [1j, 1], [1e300j]),
        ("float8_e4m3fn", [448], [float("inf")]),
        ("bool", [True], [2]),
        ("string", ["a", b"a"], [1]),
    ],
)
def test_python_scalars_fit_any_dtype_that_holds_them(dtype, fitting, misfitting):
    Dense(dtype, [None]).validate(fitting)
    for value in misfitting:
        with pytest.raises(nest.StructureError, match="does not fit"):
            Dense(dtype, []).validate(value)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (1, Dense("int64", [])),
        ([[0, 0.75], [True, 2]], Dense("float64", [2, 2])),
        (["a"], Dense("string", [1])),
        ([], Dense("float64", [0])),
        (types.SimpleNamespace(shape=(None, 2), dtype="int8"), Dense("int8", [None, 2])),
        ([np.float32(1)], NestedStructure([SCALAR])),
        ([1, None], NestedStructure([Dense("int64", []), nest.NoneStructure()])),
        (Data((), STEP), NestedStructure(Data((), STEP))),
        (Custom([np.float32(1)]), NestedStructure(Custom([SCALAR]))),
        (nest.TensorArray("int8"), nest.TensorArrayStructure("int8", None, False, True)),
    ],
)
def test_from_value(value, expected):
    assert Structure.from_value(value) == expected


@pytest.mark.parametrize(
    ("examples", "expected"),
    [
        ([np.ones((2, 3)), np.ones((4, 3))], Dense("float64", [None, 3])),
        ([np.ones(2), np.ones(())], Dense("float64", None)),
        ([0, 0.75], Dense("float64", [])),
        ([0, np.float32(1)], SCALAR),
        ([[], ["a"]], Dense("string", [None])),
        ([[], [1]], Dense("int64", [None])),
        ([[[1.0, 2, 3, 4]], []], Dense("float64", [None, 4])),
        ([[], np.ones((1, 4), "int8")], Dense("int8", [None, 4])),
        ([[], [[]], [[[1]]]], Dense("int64", [None, None, 1])),
        ([[], 1], Dense("int64", None)),
        ([2**63, 0.5], Dense("float64", [])),
        ([[1], [np.int8(1)]], [Dense("int8", [])]),
        ([[[1], [2]], [[1], np.ones(2, "int8")]], [Dense("int64", [1]), Dense("int8", [None])]),
    ],
)
def test_from_values_gives_the_narrowest_that_fits_all(examples, expected):
    structure = Structure.from_values({"k": example} for example in examples)
    assert structure == Structure.from_values({"k": example} for example in examples[::-1])
    assert structure == NestedStructure({"k": expected})
    for example in examples:
        structure.validate({"k": example})


def test_batch_shape_blames_the_wrong_containers_and_not_the_batch_axes():
    structure = NestedStructure({"a": SCALAR, "b": nest.OptionalStructure(STEP), "c": [SCALAR]})
    step = {"image": np.ones((8, 2, 3), "uint8"), "state": [0.5] * 8}
    with pytest.raises(nest.StructureError, match="lacks key 'c'") as caught:
        structure.batch_shape({"a": [0.5] * 8, "b": step})
    assert {problem.path for problem in caught.value.problems} == {("b", "state"), ("c",)}


def test_batch_shape_names_who_disagrees():
    def batch(images, xs):
        return {"image": np.zeros((*images, 9, 3), "uint8"), "state": Point(xs, xs)}

    assert STEP.batch_shape(batch([2, 1], [[0], [0]])) == (2, 1)
    assert STEP.batch_shape(batch([], 0)) == ()
    with pytest.raises(
        nest.StructureError, match=r"is \(5,\), but \(4,\) at \['image'\]"
    ) as caught:
        STEP.batch_shape(batch([4], [0] * 5))
    assert [p.path for p in caught.value.problems] == [("state", "x"), ("state", "y")]
    assert Dense("float64", None).batch_shape(np.ones(2)) == nest.TensorShape(None)
    assert (
        nest.TensorArrayStructure("int8", [], None, None).batch_shape(nest.TensorArray("int8"))
        == ()
    )


@pytest.mark.parametrize(
    ("dtype", "fitting", "misfitting"),
    [
        ("float32", [np.float16(1), np.float64(1), 1e300, 1], [np.int32(1), np.complex64(1), 1j]),
        ("uint8", [np.int64(1), 256, -1], [np.True_, np.float16(1), 0.5]),
        ("complex64", [np.complex128(1)], [np.float32(1)]),
        ("bool", [np.True_], [np.int8(1), 2]),
        (np.dtype("M8[s]"), [np.datetime64(1, "s")], [np.datetime64(1, "D"), np.str_("a")]),
    ],
)
def test_same_kind_accepts_other_widths_only(dtype, fitting, misfitting):
    for value in fitting:
        Dense(dtype, []).validate(value, same_kind=True)
    for value in (*misfitting, np.array(fitting[:1])):
        with pytest.raises(nest.StructureError):
            Dense(dtype, []).sizes_of(value, same_kind=True)


def test_same_kind_reaches_a_ragged_tensors_parts():
    rows = nest.RaggedTensor.from_row_splits(np.ones(1, "int8"), np.array([0, 1], "int32"))
    ROWS.validate(rows, same_kind=True)
    with pytest.raises(nest.StructureError, match="int32 splits"):
        nest.RaggedTensorStructure("int8", [None, None], 1).validate(rows)


def test_allow_extra_ignores_the_extra_keys_of_mappings_and_nothing_else():
    structure = NestedStructure({"b": {"y": Dense("int64", ["n"])}, "c": (SCALAR,)})
    value = {"a": object(), "b": Frozen({"x": None, "y": [1, 2]}), "c": (1.0,), 0: 0}
    assert structure.sizes_of(value, allow_extra=True) == {"n": 2}
    with pytest.raises(nest.StructureError, match="extra key"):
        structure.validate(value)
    with pytest.raises(nest.StructureError) as caught:
        structure.validate({"a": 0, "b": {"x": 0}, "c": (None, 1.0)}, allow_extra=True)
    assert [p.path for p in caught.value.problems] == [("b", "y"), ("c",), ("c", 0)]
    wider = collections.namedtuple("Point", "x y z")(1.0, 1.0, 1.0)
    with pytest.raises(nest.StructureError, match="extra field 'z'"):
        NestedStructure(Point(SCALAR, SCALAR)).validate(wider, allow_extra=True)


def test_an_array_of_objects_is_variant_and_fits_string_only_if_it_is_text():
    paths, text = np.array([pathlib.Path("a"), None]), np.array(["a", "b"], object)
    variant, string = Dense("variant", [2]), Dense("string", [2])
    assert [Structure.from_value(x) for x in (paths, text)] == [variant, string]
    assert Structure.from_values([text, paths]) == Structure.from_values([paths, text]) == variant
    assert Structure.from_values([["a", "b"], paths]) == variant
    assert Structure.from_values([text, text.astype(str)]) == string
    for value in (paths, text, variant.zeros(), [{"a": 1}, [2]]):
        variant.validate(value)
    for value in (text, string.zeros()):
        string.validate(value)
    assert variant.is_compatible_with(string)
    refused = [(string, paths), (string, np.array([{}, {}])), (string, np.array(["a", None]))]
    refused += [(variant, text.astype(str)), (variant, [1]), (Dense("float64", [2]), paths)]
    for structure, value in refused:
        with pytest.raises(nest.StructureError):
            structure.validate(value)


@pytest.mark.parametrize("row", [pathlib.Path("a"), None, {"a": [1]}, "text", np.ones(2)])
def test_a_variant_scalar_fits_any_row_of_a_batch_of_objects(row):
    batch = {"x": np.fromiter([row, object()], object)}
    structure = Structure.from_value(batch).unbatch()
    structure.validate(first := nest.take(batch, 0))
    assert structure.to_tensor_list(first)[0] is row
    assert structure.from_tensor_list([row])["x"] is row
    assert structure.batch_shape(batch) == (2,)
    assert structure.is_compatible_with(NestedStructure({"x": [SCALAR]}))
    with pytest.raises(nest.StructureError, match="lacks key 'x'"):
        structure.validate({})


def test_a_tuple_of_scalars_is_a_tensor_where_the_structure_says_so():
    for value in (7, 8), (np.int64(7), 8), ():
        Dense("int64", [None]).validate(value)
    assert_equal(Dense("int8", [2, 1]).to_tensor_list([(7,), [8]]), [np.array([[7], [8]], "int8")])
    with pytest.raises(nest.StructureError, match="does not fit"):
        Dense("float32", [1]).validate([np.float64(0.1)])
    for value in (7, "8"), (7, 0.5), (np.int8(7),), ((7,),), (7, None), Point(7, 8):
        with pytest.raises(nest.StructureError):
            Dense("int64", [None]).validate(value)


def test_objects_are_told_from_text_in_every_sort_of_tensor():
    for make in (
        lambda x: nest.RaggedTensor.from_row_lengths(x, [1]),
        lambda x: nest.SparseTensor([[0]], x, [2]),
        lambda x: np.ma.array(np.append(x, None), mask=[False, True]),
    ):
        text, other = make(np.array(["a"], object)), make(np.array([{}]))
        string, variant = map(Structure.from_value, (text, other))
        assert (string.dtype, variant.dtype) == ("string", "variant")
        variant.validate(text)
        with pytest.raises(nest.StructureError, match=r"found .*variant"):
            string.validate(other)
    assert nest.TensorArray("variant", 1).write(0, np.array([{}])).concat().tolist() == [{}]
    with pytest.raises(TypeError, match="string cannot hold variant"):
        nest.TensorArray("string", 1).write(0, np.array([{}]))


@pytest.mark.parametrize("number", [2**24 + 1, 1700000000.5])
def test_the_flat_form_rounds_no_integer_and_no_large_float(number):
    structure = NestedStructure({"a": Dense("float32", [None])})
    structure.validate({"a": [number]})
    with pytest.raises(nest.StructureError, match=r"at \['a'\]: float32 would round"):
        structure.to_tensor_list({"a": [0.5, number]})
    kept = [0.1, 2**24, 1e30, np.float32(number)]
    assert_equal(structure.to_tensor_list({"a": kept}), [np.array(kept, "float32")])


def test_a_row_of_unknown_rank_may_be_a_scalar():
    assert nest.RaggedTensorStructure("int64", None, 0).to_tensor_list(1) == [1]


def test_a_list_that_holds_itself_is_refused():
    loop = []
    loop += [loop, loop]
    for structure in Dense("int8", None), ROWS:
        with pytest.raises(nest.StructureError, match="container"):
            structure.validate(loop)


def test_an_empty_list_has_any_axes_below_it():
    structure = NestedStructure([Dense("int8", [None, "n", 4]), Dense("int8", ["n"])])
    flat = structure.to_tensor_list([[], [1, 2]])
    assert [(array.shape, array.dtype) for array in flat] == [((0, 2, 4), "int8"), ((2,), "int8")]
    assert structure.sizes_of([[[], []], []]) == {"n": 0}
    for shape in [], [1, 4]:
        with pytest.raises(nest.StructureError):
            Dense("int8", shape).validate([])


@pytest.mark.parametrize("convert", [list, tuple, lambda rows: ragged(rows)])
def test_a_known_size_of_a_ragged_axis_is_checked_against_the_rows(convert):
    structure = nest.RaggedTensorStructure("int64", [2, 3], 1)
    structure.validate(convert([[1, 2, 3], [4, 5, 6]]))
    for rows in [[1, 2], [3]], [[1, 2, 3], [4]], [[1, 2], [3, 4]]:
        with pytest.raises(nest.StructureError, match="a row on axis 1 has"):
            structure.validate(convert(rows))
        assert ROWS.from_tensor_list(ROWS.to_tensor_list(convert(rows))).to_list() == rows


def ragged(rows):
    return nest.RaggedTensor.from_row_lengths(nest.flatten(rows), list(map(len, rows)))


def test_lists_fit_a_ragged_structure_only_with_its_axes():
    structure = nest.RaggedTensorStructure("int8", [None, None, 2], 1, "int32")
    for rows in [], [[]], [[], [[1, 2], [3, 4]]]:
        assert structure.from_tensor_list(structure.to_tensor_list(rows)).to_list() == rows
    for rows in [1], [[1]], [[[1]]], [[[1, 2], [3]]], [[[1, 200]]], [[[1, 2]], 3]:
        with pytest.raises(nest.StructureError):
            structure.validate(rows)


@pytest.mark.parametrize(
    "make",
    [
        lambda n: {f"key {n}": SCALAR},
        lambda n: {n: ()},
        lambda n: [Dense("int8", [n]), Dense("int8", [99 - n])],
        lambda n: [[SCALAR] * n, [SCALAR] * (99 - n)],
        lambda n: WithStatic(SCALAR, SCALAR, ("tag", [n])),
        lambda n: Custom([SCALAR], n),
        lambda n: collections.namedtuple(f"Class{n}", "x")(SCALAR),
    ],
    ids=["keys", "no leaves", "places", "nesting", "static fields", "contexts", "classes"],
)
def test_structures_that_differ_hash_apart(make):
    assert len({hash(NestedStructure(make(n))) for n in range(100)}) == 100


def test_equal_structures_hash_alike():
    x, y, keys = SCALAR, ROWS, (object(), object())
    for a, b in (
        ({"a": x, "b": y}, {"b": y, "a": x}),
        ({keys[0]: x, keys[1]: y}, {keys[1]: y, keys[0]: x}),
        ({1: x}, {1.0: x}),
        (Point(x, y), collections.namedtuple("Point", "x y")(x, y)),
        (WithStatic(x, y, {1}), WithStatic(x, y, frozenset({1}))),
    ):
        assert len({NestedStructure(a), NestedStructure(b)}) == 1


def test_a_leaf_equals_no_container_around_it():
    forms = [SCALAR, NestedStructure([SCALAR]), nest.OptionalStructure(SCALAR), NestedStructure([])]
    assert [[a == b for b in forms] for a in forms] == np.eye(4, dtype=bool).tolist()


def test_compatibility_is_tensorflows_for_flags_and_for_rows():
    def array(dynamic_size, infer_shape):
        return nest.TensorArrayStructure("int8", [], dynamic_size, infer_shape)

    assert array(True, True).is_compatible_with(array(True, False))
    assert not array(True, True).is_compatible_with(array(None, True))
    assert not ROWS.unbatch().is_compatible_with(Dense("int64", [None]))


def test_a_subclass_of_a_structure_is_kept():
    class Image(Dense):
        pass

    image = Image("uint8", ["side", "side"])
    for nested in (NestedStructure([image]), Structure.from_value([image])):
        assert nested.nested_structure[0] is image
        assert type(nested.batch(2).with_sizes(side=3).nested_structure[0]) is Image


@pytest.mark.parametrize(
    ("base", "arguments"),
    [
        (nest.SparseTensorStructure, ("int8", [2])),
        (nest.RaggedTensorStructure, ("int8", [2], 0)),
        (nest.NoneStructure, ()),
        (nest.OptionalStructure, (SCALAR,)),
        (nest.OptionalStructure, (nest.SequenceStructure(SCALAR),)),
        (NestedStructure, ({"a": nest.SequenceStructure([SCALAR])},)),
        (NestedStructure, ({},)),
    ],
)
def test_changing_axes_keeps_the_class_as_the_annotations_say(base, arguments):
    mine = type("Mine", (base,), {})(*arguments)
    batch = mine.batch(2)
    assert {type(batch), type(batch.with_sizes()), type(batch.unbatch())} == {type(mine)}


def test_zeros():
    assert SCALAR.zeros("numpy").dtype == "float32"
    zeros = NestedStructure([STEP, Dense("string", [1])]).zeros(np)
    assert (zeros[0]["image"].shape, zeros[0]["state"].x, zeros[1].tolist()) == ((0, 3), 0, [""])


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        (lambda: NestedStructure(SCALAR), "a single one"),
        (lambda: NestedStructure({"a": None}), r"at \['a'\]: found None; write NoneStructure"),
        (lambda: Structure.from_value({"a": [[1], [1, 2]]}), r"at \['a'\]: .*uneven rows"),
        (lambda: Structure.from_value([[1], 2]), "uneven rows"),
        (lambda: Structure.from_value([1, "a"]), "mixes strings and numbers"),
        (lambda: Structure.from_value((object(),)), r"at \[0\]: an object is no tensor"),
        (lambda: Structure.from_values([1, 2**63]), "in example 1, .* does not fit int64"),
        (lambda: Structure.from_values([]), "examples is empty"),
        (lambda: Structure.from_values({"a": 1}), "must be a list of nests"),
        (lambda: Structure.from_values([{"a": 1}, {}]), "example 1 lacks key 'a'"),
        (lambda: Structure.from_values([np.int8(1), np.int16(1)]), "example 1 has int16"),
        (lambda: Structure.from_values([1, None]), "example 1 has None, but example 0 has int64"),
        (lambda: STEP.unbatch(), r"at \['state'\]\['x'\]: a scalar has no batch axis"),
        (lambda: STEP.batch(-1), "write None"),
        (lambda: ROWS.unbatch().unbatch(), "is a row"),
        (lambda: ROWS.validate(np.zeros((1, 1), int)), "expected ragged int64"),
        (lambda: nest.RaggedTensorStructure("int8", [2], 1), "needs 2 axes"),
        (lambda: nest.RaggedTensorStructure("int8", None, -1), "from 0"),
        (lambda: nest.RaggedTensorStructure("int8", None, 1, "int8"), "int32 or int64"),
        (lambda: Dense(np.dtype("M8[s]"), []).zeros(), "the zero of datetime64"),
        (
            lambda: nest.RaggedTensorStructure("bool", [3, 2**30, 0], 1, "int32").zeros(),
            "too many for int32 row splits",
        ),
        (lambda: SCALAR.to_legacy(xp="numpy"), "Only TensorFlow"),
        (lambda: SCALAR.zeros(types), "xp must be"),
        (lambda: SCALAR.batch_shape("text"), "does not fit"),
        (lambda: STEP.from_tensor_list([1, 2]), "has 3 tensors, but the list has 2"),
        (lambda: STEP.from_tensor_list([1, 2, 3]), r"at \['image'\]: expected uint8"),
        (
            lambda: nest.RaggedTensorStructure("int64", [1, 2], 1).from_tensor_list([[1], [0, 1]]),
            "every row must have length 2",
        ),
        (
            lambda: nest.TensorArrayStructure("int8", [], True, True).validate(
                nest.TensorArray("int8")
            ),
            "dynamic_size False",
        ),
    ],
)
def test_a_slip_is_explained(slip, message):
    with pytest.raises((TypeError, ValueError), match=message):
        slip()
