"""Shapes, dtypes and structures on every framework's values."""

import re
import runpy

import gymnasium
import jax
import jax.export
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import optree
import pytest
import scipy.sparse
import stored
import tensorflow as tf
import torch
import tree
from dm_env import specs
from hypothesis import given
from jax.experimental import sparse as jax_sparse
from programs import ROOT, run, run_example
from torch._subclasses import FakeTensorMode
from torch.utils import _pytree

import nest
from nest import Structure, TensorStructure, dtypes
from nest.testing import assert_equal
from nest.testing.strategies import structures

EYE = np.eye(2, 3, dtype="float32")


def test_a_real_datasets_legacy_triple_converts_to_its_element_spec():
    def element(_):
        array = tf.TensorArray(tf.float32, 1, dynamic_size=True).write(0, [1.0, 2.0])
        composites = tf.sparse.from_dense(EYE), array, tf.ragged.constant([[1], []]), None
        return {"dense": tf.ones([2, 3], tf.int32), "others": composites}

    dataset, legacy = tf.data.Dataset.range(1).map(element), tf.compat.v1.data
    getters = legacy.get_output_types, legacy.get_output_shapes, legacy.get_output_classes
    structure = nest.convert_legacy_structure(*(get(dataset) for get in getters))
    assert structure == Structure.from_value(dataset.element_spec)
    assert structure.to_tensorflow() == dataset.element_spec
    assert structure.nested_structure["others"][1] == nest.TensorArrayStructure(
        "float32", [2], True, True
    )
    structure.validate(next(iter(dataset)))


@pytest.mark.parametrize(
    "cls", [torch.Tensor, torch.nn.Parameter, jax.Array, tf.Tensor, tf.Variable]
)
def test_dense_classes_convert(cls):
    assert nest.convert_legacy_structure("int8", [1], cls) == TensorStructure("int8", [1])


@pytest.mark.parametrize(
    "value",
    [
        *(scipy.sparse.csr_matrix(EYE), scipy.sparse.dok_array(EYE)),
        *(torch.tensor(EYE).to_sparse(), jax_sparse.BCOO.fromdense(EYE, nse=5)),
        *(jax_sparse.BCSR.fromdense(EYE), tf.sparse.from_dense(EYE)),
        tf.compat.v1.SparseTensorValue(np.argwhere(EYE), EYE[EYE > 0], EYE.shape),
    ],
    ids=lambda value: type(value).__name__,
)
def test_every_frameworks_sparse_values_count_as_sparse(value):
    structure = nest.SparseTensorStructure("float32", [2, 3])
    assert Structure.from_value(value) == structure and not isinstance(value, nest.Tensor)
    flat = structure.to_tensor_list(value)
    assert [item.dtype for item in flat] == structure.flat_types
    assert_equal(structure.from_tensor_list(flat).to_dense(), EYE)
    if not isinstance(value, torch.Tensor):
        assert nest.convert_legacy_structure("float32", [2, 3], type(value)) == structure


def test_one_structure_accepts_every_frameworks_tensors():
    structure = TensorStructure("bfloat16", [None, 3])
    for value in (
        jnp.ones((2, 3), jnp.bfloat16),
        jax.ShapeDtypeStruct((2, 3), jnp.bfloat16),
        tf.ones((2, 3), tf.bfloat16),
        tf.TensorSpec((None, 3), tf.bfloat16),
        torch.ones(2, 3, dtype=torch.bfloat16, requires_grad=True),
        torch.ones(2, 3, dtype=torch.bfloat16, device="meta"),
        specs.Array((2, 3), ml_dtypes.bfloat16),
    ):
        structure.validate(value)
        with pytest.raises(nest.StructureError, match="found bfloat16"):
            TensorStructure("float16", [None, 3]).validate(value)
    jax.jit(structure.validate)(jnp.ones((2, 3), jnp.bfloat16))


def test_names_hold_across_frameworks_and_symbolic_sizes_bind_none():
    structure = nest.NestedStructure([TensorStructure("float32", ["n", "m"])] * 3)
    values = [torch.ones(2, 3), jnp.ones((2, 3)), tf.ones((2, 3))]
    assert structure.sizes_of(values) == {"n": 2, "m": 3}
    for other in (torch.ones(2, 4), jnp.ones((2, 4)), tf.ones((2, 4))):
        with pytest.raises(nest.StructureError, match="'m' is 4"):
            structure.validate([*values[:2], other])
    assert structure.to_tensorflow() == [tf.TensorSpec([None, None])] * 3
    seen, lazy = [], torch.nn.LazyLinear(1).weight

    def look(x):
        seen.append(structure.sizes_of([x, x, lazy]))
        return x

    jax.eval_shape(look, jax.ShapeDtypeStruct(jax.export.symbolic_shape("b, 1"), "float32"))
    torch.fx.experimental.proxy_tensor.make_fx(look, tracing_mode="symbolic")(torch.ones(5, 1))
    assert seen == [{"n": None, "m": 1}] * 2


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_dense_structure_refuses_pytorchs_other_layouts():
    for value in (torch.tensor(EYE).to_sparse(), torch.nested.nested_tensor([torch.ones(3)] * 2)):
        with pytest.raises(nest.StructureError, match=r"sparse|nested"):
            TensorStructure("float32", [2, 3]).validate(value)


def test_tensorflows_other_composites_are_not_taken_for_dense():
    class Masked(tf.experimental.ExtensionType):
        values: tf.Tensor
        shape = property(lambda self: self.values.shape)
        dtype = property(lambda self: self.values.dtype)

        class Spec:
            shape = property(lambda self: self.values.shape)
            dtype = property(lambda self: self.values.dtype)

    dense, masked = TensorStructure("float32", [5, 2]), Masked(tf.ones((5, 2)))
    slices = tf.IndexedSlices(tf.ones((1, 2)), tf.constant([0]), tf.constant([5, 2]))
    for value in (slices, masked, tf.type_spec_from_value(masked)):
        for use in (Structure.from_value, dense.validate):
            with pytest.raises(nest.StructureError, match="composite tensor"):
                use(value)
    assert repr(nest.describe(slices)) == "IndexedSlices\n1 leaf"
    variable = tf.Variable(masked.values)
    assert Structure.from_values([variable, tf.type_spec_from_value(variable)]) == dense


def test_a_pandas_column_has_the_dtype_of_the_values_that_are_not_missing():
    pandas, arrow = pytest.importorskip("pandas"), pytest.importorskip("pyarrow")
    for values, own, dtype in (
        (["a", None], "str", "string"),
        (["a", None], "string[python]", "string"),
        (["a", None], pandas.ArrowDtype(arrow.large_string()), "string"),
        (["a", "b"], object, "string"),
        (["a", None], "category", "string"),
        ([1, 2], "category", "int64"),
        ([(), (1,)], "category", "variant"),
        ([1, None], "Int32", "int32"),
        ([1, None], "uint8[pyarrow]", "uint8"),
        ([True, None], "boolean", "bool"),
        ([0.5, None], "Float32", "float32"),
        ([0.5, None], "Sparse[float32]", "float32"),
        (["2020", None], "datetime64[s, UTC]", np.dtype("M8[s]")),
        (["2020", None], "period[D]", "variant"),
        ([[1], []], pandas.ArrowDtype(arrow.list_(arrow.int8())), "variant"),
        ([np.ones(3), np.ones(3)], object, "variant"),
    ):
        column = pandas.Series(values, dtype=own)
        for value in column, column.array:
            assert Structure.from_value(value) == TensorStructure(dtype, [2]), own
            TensorStructure(dtype, ["rows"]).validate(value)
            with pytest.raises(nest.StructureError, match="expected"):
                TensorStructure("int16" if dtype == "string" else "string", [2]).validate(value)


def test_descriptions_and_tensors_are_leaves_to_other_libraries():
    leaves = [*stored.tensors(), stored.STRUCTURE, nest.TensorShape([1, 2]), nest.dtypes.int8]
    leaves += nest.flatten([stored.STRUCTURE.nested_structure, stored.records().nested_structure])
    for flatten in (
        tf.nest.flatten,
        tree.flatten,
        jax.tree.leaves,
        optree.tree_leaves,
        _pytree.tree_leaves,
    ):
        assert list(map(id, flatten({"a": leaves}))) == list(map(id, leaves))


def test_a_tensorclasss_structure_does_not_depend_on_its_batch_size():
    @pytest.importorskip("tensordict").tensorclass
    class Step:
        x: torch.Tensor

    structure = Structure.from_value(Step(torch.ones(2), batch_size=[2]))
    assert {structure} == {Structure.from_json(structure.to_json(), [Step])}
    structure.unbatch().batch("n").validate(Step(torch.ones(3), batch_size=[3]))
    with pytest.raises(nest.StructureError, match=r"at \['x'\]: expected float32 \(2,\)"):
        structure.validate(Step(torch.ones(3), batch_size=[3]))


def test_a_written_tensor_array_is_one():
    structure = nest.TensorArrayStructure("float32", [], False, True)
    assert Structure.from_value(tf.TensorArray(tf.float32, 1).write(0, 1.0)) == structure


def test_safetensors_names_suggest_the_dtypes_that_it_means():
    save = pytest.importorskip("safetensors.torch").save
    for name in ("float8_e4m3fn", "float8_e5m2", "bfloat16", "float16", "int8", "uint8", "int64"):
        saved = save({"x": torch.zeros(1, dtype=getattr(torch, name))})
        with pytest.raises(TypeError, match=f"did you mean '{name}'\\?"):
            dtypes.as_dtype(re.search(rb'"dtype":"(\w+)"', saved)[1].decode())


def test_a_gymnasium_spaces_structure_accepts_its_samples():
    spaces = gymnasium.spaces
    inner = spaces.Tuple([spaces.Discrete(3), spaces.MultiBinary(2), spaces.Text(4)])
    space = spaces.Dict({"pixels": spaces.Box(0, 255, (4, 4), np.uint8), "inner": inner}, seed=0)
    structure = Structure.from_value(space)
    structure.validate(space.sample())
    assert structure.nested_structure["pixels"] == TensorStructure("uint8", [4, 4])


@pytest.mark.parametrize("stack", [False, True])
def test_gymnasiums_text_and_sequences_are_described(stack):
    spaces = gymnasium.spaces
    text, box = spaces.Text(4), spaces.Box(0, 1, (2,))
    inner = spaces.Sequence(spaces.Discrete(3))
    assert Structure.from_value(text) == TensorStructure("string", [])
    assert Structure.from_value(inner) == nest.SequenceStructure(TensorStructure("int64", []))
    stacked = spaces.Sequence(box, stack=True)
    for feature in text, box, inner, stacked, spaces.Dict(a=spaces.Tuple([box, text]), b=inner):
        space = spaces.Dict({"x": spaces.Sequence(feature, stack=stack)}, seed=0)
        structure = Structure.from_value(space)
        structure.validate(space)
        for _ in range(5):
            structure.validate(space.sample())
        with pytest.raises(nest.StructureError):
            structure.validate({"x": (None,)})


def test_to_tensorflow_serves_as_an_output_signature():
    element = {
        "ids": np.arange(2),
        "rows": (tf.ragged.constant([[1], []]), tf.sparse.from_dense(EYE)),
    }
    signature = Structure.from_value(element).to_tensorflow()
    dataset = tf.data.Dataset.from_generator(lambda: [element], output_signature=signature)
    assert_equal(list(dataset), [element])


@given(structures())
def test_tensorflows_specs_describe_the_same(structure):
    assert (
        Structure.from_value(tuple(nest.flatten(structure.to_tensorflow()))).flat_types
        == structure.flat_types
    )


@pytest.mark.parametrize(("name", "xp"), [("torch", torch), ("jax", jnp), ("tensorflow", tf)])
def test_zeros_are_made_in_the_framework(name, xp):
    dense, sparse = TensorStructure("bfloat16", [None, 2]), nest.SparseTensorStructure("bool", [2])
    structure = nest.NestedStructure(
        [dense, sparse, nest.RaggedTensorStructure("int32", [2, 2], 1)]
    )
    zeros = structure.zeros(xp)
    structure.validate(zeros)
    assert type(zeros[0]) is type(zeros[2].flat_values) is type(xp.zeros(1))
    densify = {"torch": torch.Tensor.to_dense, "jax": jax_sparse.BCOO.todense}
    assert_equal(densify.get(name, tf.sparse.to_dense)(zeros[1]), np.zeros(2, bool))
    assert type(zeros[2]) is (tf if xp is tf else nest).RaggedTensor
    assert type(structure.zeros(name)[0]) is type(zeros[0])


@pytest.mark.parametrize(
    ("xp", "dtype", "message"),
    [
        (jnp, "int64", "x64"),
        (jnp, "string", "no strings"),
        (torch, "string", "no dtype"),
        (tf, "float8_e3m4", "no dtype"),
    ],
)
def test_zeros_refuses_a_dtype_that_the_framework_lacks(xp, dtype, message):
    with pytest.raises(nest.StructureError, match=message):
        TensorStructure(dtype, []).zeros(xp)


# An old ml_dtypes lacks some of the float8 ones.
FLOATS = [n for n in dtypes.__all__ if "float" in n and (hasattr(ml_dtypes, n) or hasattr(np, n))]


@pytest.mark.parametrize("name", FLOATS)
def test_floats_agree_with_ml_dtypes_and_the_frameworks(name):
    dtype = getattr(dtypes, name)
    limits = ml_dtypes.finfo(dtype.as_numpy_dtype)
    assert (dtype.min, dtype.max) == (float(limits.min), float(limits.max))
    assert (dtype.size * 8, dtype._info.digits) == (limits.bits, limits.nmant + 1)
    assert all(dtype == getattr(module, name, name) for module in (torch, jnp, tf))


@pytest.mark.parametrize("dtype", [torch.qint8, tf.resource, jax.random.key(0).dtype])
def test_other_dtypes_are_opaque_and_come_back_from_json(dtype):
    loaded = Structure.from_json(TensorStructure(dtype, []).to_json())
    assert loaded.dtype == dtype and loaded.dtype.size is None


def test_the_array_api_standards_dtypes_are_known():
    strict = pytest.importorskip("array_api_strict")
    for name in ("bool", "uint8", "float32"):
        assert dtypes.as_dtype(getattr(strict, name)) is getattr(dtypes, name)


def test_frameworks_shapes_are_shapes_and_symbolic_sizes_are_unknown():
    assert nest.TensorShape(torch.Size([2, 3])) == tf.TensorShape([2, 3])
    assert nest.TensorShape(tf.TensorShape(None)).rank is None
    assert nest.TensorShape([tf.compat.v1.Dimension(None), tf.compat.v1.Dimension(1)]) == [None, 1]
    assert nest.TensorShape(jax.export.symbolic_shape("b, 3")) == [None, 3]
    assert nest.constant_value(tf.TensorShape([2])).tolist() == [2]
    seen = []
    trace = torch.fx.experimental.proxy_tensor.make_fx
    trace(lambda x: seen.append(nest.TensorShape(x.shape)), tracing_mode="symbolic")(
        torch.ones(5, 1)
    )
    assert seen == [(None, 1)]


@pytest.mark.parametrize("dtype", [tf.int32, torch.int32, jnp.int32, np.dtype("int32")])
def test_a_dtype_is_no_shape(dtype):
    for shape in (dtype, [dtype]):
        with pytest.raises(TypeError, match="A dimension is an int or None"):
            nest.TensorShape(shape)
    assert nest.TensorShape([3]) != dtype


def test_concrete_values_are_read_from_every_framework():
    needs_grad = torch.ones(2, dtype=torch.bfloat16, requires_grad=True)
    assert_equal(nest.constant_value(needs_grad), np.ones(2, ml_dtypes.bfloat16))
    mixed = [torch.tensor(1), jnp.array(2), tf.constant(3), tf.Variable(4)]
    assert nest.constant_value(mixed).tolist() == [1, 2, 3, 4]


def test_values_in_a_trace_are_unknown():
    seen = []

    def look(n):
        seen.append((nest.constant_value([n, 2]), str(nest.constant_value_as_shape([n, 2]))))
        return n

    jax.jit(look)(1)
    tf.function(look)(tf.constant(1))
    torch.func.grad(look)(torch.tensor(1.0))
    look(torch.ones((), device="meta"))
    look(FakeTensorMode().from_tensor(torch.ones(())))
    look(tf.keras.Input(batch_shape=()))
    assert seen == [(None, "(?, 2)")] * 6


def test_a_graph_gives_up_what_it_knows_of_a_shape():
    seen = []
    function = tf.function(lambda x: seen.append(nest.constant_value_as_shape(tf.shape(x))))
    function.get_concrete_function(tf.TensorSpec([None, 3]))
    jax.jit(lambda x: seen.append(nest.constant_value_as_shape(x)))(jnp.ones(2, int))
    assert seen == [(None, 3), (None, None)]


def test_describe_shows_devices_and_fits_a_real_model_on_a_screen():
    with torch.device("meta"):
        layer = torch.nn.TransformerEncoderLayer(64, 4, batch_first=True)
        text = str(nest.describe(torch.nn.TransformerEncoder(layer, 24).state_dict()))
    assert len(text.splitlines()) < 25 and "(×24)" in text and "meta" in text
    others = [
        jnp.ones(1),
        tf.ones(1),
        torch.nn.LazyLinear(2).weight,
        jax_sparse.BCOO.fromdense(EYE),
    ]
    assert str(nest.describe(others)).count("cpu:0") == 3


@pytest.mark.parametrize("device", ["cpu", "meta"])
def test_describe_counts_tied_weights_as_pytorch_does(device):
    with torch.device(device):
        model = torch.nn.Sequential(torch.nn.Embedding(50, 8), torch.nn.Linear(8, 50))
    model[1].weight = model[0].weight
    count = sum(parameter.numel() for parameter in model.parameters())
    text = str(nest.describe(model.state_dict()))
    assert f"3 leaves, {count} elements" in text and "counted once" in text


def test_describe_sees_sharing_across_frameworks_and_invents_none():
    array, variable, freed = jnp.ones(4), tf.Variable([1.0] * 4), [torch.ones(4), torch.ones(4)]
    for tensor in freed:
        tensor.untyped_storage().resize_(0)
    for pair, count in (
        ((EYE, torch.from_numpy(EYE)), 6),
        ((array, array), 4),
        ((variable, variable), 4),
        ((array, array + 0), 8),
        (torch.ones(4).chunk(2), 4),
        (freed, 8),
    ):
        text = str(nest.describe(pair))  # Printing a freed tensor would crash pytest.
        assert f" {count} elements" in text


def test_describe_shows_a_donated_array():
    array = jnp.ones(3)
    jax.jit(lambda x: x + 1, donate_argnums=0)(array)
    assert "float32  (3,)  deleted" in str(nest.describe([array]))


def test_one_contract_drives_both_exporters(capsys):
    runpy.run_path(str(ROOT / "examples/export_contract.py"), run_name="__main__")
    printed = capsys.readouterr().out
    for exporter in ("torch.export", "jax.export"):
        assert f"{exporter} ran with {{'batch': 5, 'time': 7}}" in printed
    assert "'batch' is 5 on axis 0, but 2 on axis 0 of ['inputs']['ids']" in printed


def test_using_nest_imports_no_framework():
    program = """
        import sys, nest, numpy as np
        x = {"a": np.ones(2), "s": nest.SparseTensor([[0]], [1], [2])}
        nest.Structure.from_value(x).batch(2).validate(nest.pad_and_stack([x, x]))
        nest.describe(x), nest.flatten(x, True), nest.ravel(x["a"]), nest.compat.tf_nest.flatten(x)
        print({"torch", "jax", "tensorflow", "scipy"} & set(sys.modules))
    """
    assert run(program) == "set()"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("demo.py", "Structures differ at ['after']['observation']"),
        ("hessian.py", "[[6.0, 0.0, 2.0], [0.0, 6.0, 4.0], [2.0, 4.0, 0.0]]"),
    ],
)
def test_examples_run(name, text):
    assert text in run_example(name)


@pytest.mark.parametrize("xp", ["numpy", "torch", "jax", "tensorflow"])
def test_a_tensor_list_comes_back_in_the_classes_that_zeros_has(xp):
    value = [
        nest.SparseTensor([[0, 1]], np.ones(1, "float32"), [2, 2]),
        nest.RaggedTensor.from_row_lengths(np.ones(3, "float32"), [1, 2]),
        np.ones(2, "int32"),
    ]
    structure = nest.Structure.from_value(value)
    back = structure.from_tensor_list(structure.to_tensor_list(value), xp=xp)
    assert list(map(type, back)) == list(map(type, structure.zeros(xp)))
    nest.testing.assert_equal(back, value)
    nest.testing.assert_equal(
        structure.from_tensor_list(structure.to_tensor_list(back), xp=xp), value
    )


@pytest.mark.parametrize("xp", ["torch", "jax", "tensorflow"])
def test_the_arrays_within_optionals_and_sequences_move_too(xp):
    item = {"x": np.ones(2, "float32"), "s": nest.SparseTensor([[0]], np.ones(1, "f"), [2])}
    one, text = nest.Structure.from_value(item), nest.TensorStructure("string", [])
    holders = nest.OptionalStructure(one), nest.SequenceStructure(one), nest.SequenceStructure(text)
    structure, value = nest.NestedStructure(holders), (item, [item], ["a"])
    back = structure.from_tensor_list(structure.to_tensor_list(value), xp=xp)
    classes = nest.map_structure(type, one.zeros(xp))
    assert nest.map_structure(type, back) == (classes, [classes], [str])
    nest.testing.assert_equal(back, value)
    assert type(item["x"]) is np.ndarray


def test_variants_and_lists_of_scalars_within_an_optional_do_not_move():
    pair, anything = TensorStructure("float32", [2]), TensorStructure("variant", [])
    structure = nest.OptionalStructure({"x": pair, "list": pair, "any": anything})
    value = {"x": np.ones(2, "f"), "list": [np.float32(1)] * 2, "any": {"jax": jnp.ones(1)}}
    back = structure.from_tensor_list(structure.to_tensor_list(value), xp="torch")
    assert nest.map_structure(type, back) == nest.map_structure(type, value) | {"x": torch.Tensor}


def test_a_tensor_list_moves_only_from_numpy_and_keeps_its_dtypes():
    structure = nest.TensorStructure("int64", [1])
    with pytest.raises(nest.StructureError, match="xp is JAX, but this is in PyTorch"):
        structure.from_tensor_list([torch.tensor([1])], xp="jax")
    with pytest.raises(nest.StructureError, match="jax_enable_x64"):
        structure.from_tensor_list([np.ones(1, "int64")], xp="jax")


def test_an_arrow_column_has_the_dtype_of_its_values():
    pandas, arrow = map(pytest.importorskip, ("pandas", "pyarrow"))
    for own, dtype in (
        (arrow.dictionary(arrow.int8(), arrow.string()), "string"),
        (arrow.dictionary(arrow.int8(), arrow.float32()), "float32"),
        (arrow.run_end_encoded(arrow.int32(), arrow.int16()), "int16"),
        (arrow.string_view(), "string"),
        (arrow.binary_view(), "string"),
        (arrow.list_view(arrow.string()), "variant"),
    ):
        column = pandas.Series(pandas.arrays.ArrowExtensionArray(arrow.nulls(2, own)))
        assert nest.Structure.from_value(column) == nest.TensorStructure(dtype, [2])
