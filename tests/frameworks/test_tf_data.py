"""Every element of a real dataset converts to a structure, and back."""

import collections

import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from manual import run_examples
from programs import ROOT
from tensorflow.python.data.util import structure as tf_structure

import nest
from nest import OptionalStructure, SequenceStructure, Structure, TensorStructure
from nest.testing import assert_equal

Pair = collections.namedtuple("Pair", "first second")
INT = TensorStructure("int64", [])

DTYPES = st.sampled_from(
    [tf.float32, tf.int64, tf.string, tf.bool, tf.bfloat16, tf.variant, tf.qint8]
)
SIZES = st.lists(st.none() | st.integers(0, 3), max_size=3)
SHAPES = st.none() | SIZES


@st.composite
def ragged_specs(draw):
    shape = draw(SHAPES.filter(lambda shape: shape != []))
    rank = draw(st.integers(0, len(shape or range(3)) - 1))
    return tf.RaggedTensorSpec(
        shape, draw(DTYPES), rank, draw(st.sampled_from([tf.int32, tf.int64]))
    )


SPECS = st.recursive(
    st.one_of(
        st.builds(tf.TensorSpec, SHAPES, DTYPES),
        st.builds(tf.SparseTensorSpec, SHAPES, DTYPES),
        ragged_specs(),
        st.builds(tf.TensorArraySpec, SHAPES, DTYPES, st.booleans(), st.booleans()),
        st.just(tf.type_spec_from_value(None)),
    ),
    lambda inner: st.one_of(
        inner.map(tf.data.DatasetSpec),
        inner.filter(lambda spec: not isinstance(spec, tf.OptionalSpec)).map(tf.OptionalSpec),
        st.lists(inner, max_size=3).map(tuple),
        st.dictionaries(st.sampled_from("abc"), inner),
        st.builds(Pair, inner, inner),
    ),
    max_leaves=8,
)


@given(SPECS)
def test_a_spec_comes_back_through_json_and_through_tensorflows_converter(spec):
    structure = Structure.from_json(Structure.from_value(spec).to_json(), [Pair])
    triple = structure.to_legacy(xp="tensorflow")
    for result in structure.to_tensorflow(), tf_structure.convert_legacy_structure(*triple):
        assert result == spec
        tf.nest.assert_same_structure(result, spec)
    assert nest.convert_legacy_structure(*triple) == structure
    structure.validate(spec)


def legacy_triple(dataset):
    data = tf.compat.v1.data
    return [
        get(dataset)
        for get in (data.get_output_types, data.get_output_shapes, data.get_output_classes)
    ]


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda d: d.window(2), SequenceStructure(INT)),
        (lambda d: d.map(tf.experimental.Optional.from_value), OptionalStructure(INT)),
        (
            lambda d: d.map(lambda x: {"a": (x,)}).window(2).window(1),
            nest.NestedStructure({"a": (SequenceStructure(SequenceStructure(INT)),)}),
        ),
    ],
)
def test_windows_and_optionals_convert_and_fit(make, expected):
    dataset = make(tf.data.Dataset.range(6))
    assert nest.convert_legacy_structure(*legacy_triple(dataset)) == expected
    assert list(expected.to_legacy(xp=tf)) == legacy_triple(dataset)
    assert Structure.from_values(dataset) == expected
    assert Structure.from_value(dataset) == SequenceStructure(expected)
    expected.validate(next(iter(dataset)))


def test_a_dataset_or_an_optional_is_checked_by_its_spec_and_never_read():
    def never():
        raise AssertionError

    spec = {"x": tf.TensorSpec([3], tf.int64)}
    dataset = tf.data.Dataset.from_generator(never, output_signature=spec)
    named = {"x": TensorStructure("int64", ["n"]), "y": OptionalStructure(INT)}
    assert SequenceStructure(named, "rows").sizes_of(dataset) == {"rows": None, "n": 3}
    empty = tf.experimental.Optional.empty(spec)
    assert OptionalStructure(named).sizes_of(empty) == {"n": 3}
    for wrap, value in (SequenceStructure, dataset), (OptionalStructure, empty):
        with pytest.raises(nest.StructureError, match=r"\['x'\]: expected int64 \(\), found"):
            wrap({"x": INT}).validate(value)
    with pytest.raises(nest.StructureError, match="found an optional"):
        SequenceStructure(named).validate(empty)
    assert SequenceStructure(INT, 2).to_tensorflow() == tf.data.DatasetSpec(INT.to_tensorflow())


def test_a_batched_dataset_spec_is_refused():
    spec = tf.data.Dataset.range(4).window(2).batch(2).element_spec
    convert = nest.convert_legacy_structure
    for use in Structure.from_value, SequenceStructure(INT).validate, lambda s: convert(s, s, s):
        with pytest.raises(nest.StructureError, match="DatasetSpec is batched"):
            use(spec)


def test_from_generator_takes_the_legacy_types_and_shapes():
    structure = nest.convert_legacy_structure({"x": "int8"}, {"x": [None]})
    types, shapes, _ = structure.to_legacy(xp="tensorflow")
    dataset = tf.data.Dataset.from_generator(lambda: [{"x": [1]}, {"x": [2, 3]}], types, shapes)
    assert [row["x"].numpy().tolist() for row in dataset] == [[1], [2, 3]]
    assert dataset.element_spec == structure.to_tensorflow()


def test_zeros_are_tensorflows_own():
    for shape in [2, 3], [None, None], [2, 0]:
        structure = nest.RaggedTensorStructure("int32", shape, 1, "int32")
        zeros = structure.zeros(tf)
        assert structure.to_tensorflow().is_compatible_with(zeros)
        assert_equal(zeros, structure.zeros())
    structure = nest.TensorArrayStructure("float32", [2], True, False)
    assert tf.type_spec_from_value(structure.zeros(tf)) == structure.to_tensorflow()


def test_a_structure_is_an_argument_of_a_function_like_any_constant():
    traces = []

    @tf.function
    def zeros_like(structure, x):
        traces.append(structure)
        structure.validate(x)
        return structure.zeros(tf)

    structure = nest.NestedStructure({"a": SequenceStructure(INT, 1)})
    for _ in range(2):
        assert zeros_like(structure, {"a": [tf.constant(1, tf.int64)]})["a"][0].numpy() == 0
    assert traces == [structure]


def test_the_rows_of_a_ragged_tensor_are_checked_where_they_are_known():
    structure, rows = nest.RaggedTensorStructure("int32", [2, 3], 1), tf.ragged.constant([[1], []])
    with pytest.raises(nest.StructureError, match="a row on axis 1 has 1 item"):
        structure.validate(rows)
    tf.function(lambda x: structure.validate(x))(rows)


def test_concat_is_tensorflows():
    results = []
    for array in (
        tf.TensorArray(tf.int32, 2, infer_shape=False),
        nest.TensorArray("int32", 2, infer_shape=False),
    ):
        results.append(array.write(0, tf.constant([1, 2])).write(1, tf.constant([3])).concat())
    assert_equal(*results)
    assert type(results[0]) is type(results[1])


def test_the_porting_guides_example_runs():
    text = (ROOT / "docs/porting.md").read_text(encoding="utf-8").partition("## TensorFlow 1")[2]
    example = text.split("```")[1].removeprefix("pycon").replace("  # doctest: +SKIP", "")
    assert run_examples(example, "porting.md", {}) == (0, 8)


def test_a_tensor_list_gives_tensorflows_own_composites_back_also_in_a_graph():
    value = {
        "ragged": tf.ragged.constant([[[1, 2]], [[3], []]]),
        "uniform": tf.RaggedTensor.from_uniform_row_length(tf.ragged.constant([[1], []]), 2),
        "sparse": tf.sparse.from_dense([[0, 5], [7, 0]]),
        "dense": tf.constant(["a"]),
    }
    structure = nest.Structure.from_value(value)
    flat = structure.to_tensor_list(value)

    def rebuilt(*flat):
        back = structure.from_tensor_list(flat, xp="tensorflow")
        return back, tf.reduce_sum(back["ragged"]) + tf.sparse.reduce_sum(back["sparse"])

    [mapped] = tf.data.Dataset.from_tensors(tuple(flat)).map(rebuilt)
    for back, total in rebuilt(*flat), rebuilt(*[each.numpy() for each in flat]), mapped:
        nest.testing.assert_equal(back, value)
        assert list(map(type, nest.flatten(back))) == list(map(type, nest.flatten(value)))
        assert total == 18 and nest.Structure.from_value(back) == structure
