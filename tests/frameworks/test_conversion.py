"""`xp`, and Python's values beside a framework's."""

import pathlib

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
import tensorflow as tf
import torch

import nest
from nest._dtypes.catalogue import NUMBERS
from nest.testing import assert_equal

ARRAYS = {"torch": torch.tensor, "jax": jnp.asarray, "tensorflow": tf.constant}
every_xp = pytest.mark.parametrize("xp", ARRAYS)
every_join = pytest.mark.parametrize("join", [nest.stack, nest.pad_and_stack])


@every_xp
@every_join
def test_python_and_numpy_leaves_become_what_the_framework_makes_of_them(xp, join):
    element = {"int": 1, "float": [0.5], "bool": True, "complex": 1j, "numpy": np.ones(2, "int8")}
    batch = join([element, element], xp=xp)
    for key, value in element.items():
        expected = ARRAYS[xp](np.array([value] * 2) if key == "numpy" else [value] * 2)
        assert type(batch[key]) is type(expected)
        assert_equal(batch[key], expected)
    assert_equal(join([0, 0.5], xp=xp), ARRAYS[xp]([0, 0.5]))


def test_xp_may_be_a_module_and_pytorchs_default_dtype_counts():
    modules = {torch: torch.Tensor, jnp: jax.Array, jax: jax.Array, tf: tf.Tensor, np: np.ndarray}
    assert all(isinstance(nest.stack([1], xp=xp), cls) for xp, cls in modules.items())
    try:
        for dtype in torch.float64, torch.bfloat16:
            torch.set_default_dtype(dtype)
            assert nest.pad_and_stack([[0.5], []], xp="torch").dtype == dtype
    finally:
        torch.set_default_dtype(torch.float32)


@every_join
@pytest.mark.parametrize(
    ("xp", "column"),
    [
        ("torch", [0.5, 1e300]),
        ("torch", [0.5, 2**24 + 1]),
        ("jax", [[0], [2**31]]),
        ("jax", [np.int64(0), np.int64(2**31)]),
        ("jax", [np.ones(1), np.full(1, 1e300)]),
        ("tensorflow", [0, 2**31]),
    ],
)
def test_a_number_that_the_framework_would_change_is_an_error(join, xp, column):
    with pytest.raises(nest.StructureError, match=r"\['x'\]: .*(does not fit|is beyond) \w+32"):
        join([{"x": value} for value in column], xp=xp)


def test_padding_must_fit_the_frameworks_dtype():
    with pytest.raises(nest.StructureError, match="int32 cannot hold the padding"):
        nest.pad_and_stack([[1], []], 2**31, xp="jax")


@every_xp
def test_text_becomes_a_list_where_there_is_none_and_the_rest_stays_numpys(xp):
    element = {
        "text": "a",
        "words": np.array(["b"]),
        "path": pathlib.Path(),
        "day": np.datetime64("2020-01-01"),
        "masked": np.ma.array([1], mask=[True]),
        "none": None,
    }
    batch, plain = nest.stack([element] * 2, xp=xp), nest.stack([element] * 2)
    texts = [batch.pop("text"), batch.pop("words")]
    if xp == "tensorflow":
        assert [text.numpy().tolist() for text in texts] == [[b"a"] * 2, [[b"b"]] * 2]
    else:
        assert texts == [["a", "a"], [["b"], ["b"]]]
    assert all(type(leaf) is type(plain[key]) for key, leaf in batch.items())
    assert_equal(batch, {key: plain[key] for key in batch})


@every_xp
def test_numpy_joins_the_framework_only_if_xp_says_so(xp):
    column = [np.ones(2, ml_dtypes.bfloat16), ARRAYS[xp]([2.0, 3.0])]
    assert_equal(nest.stack(column, xp=xp), ARRAYS[xp]([[1.0, 1.0], [2.0, 3.0]]))
    with pytest.raises(nest.StructureError, match="element 0 is in NumPy, but element 1"):
        nest.stack(column)


@every_xp
def test_nests_own_composites_move_their_arrays(xp):
    sparse, ragged = (
        nest.SparseTensor([[1]], [5], [2]),
        nest.RaggedTensor.from_row_lengths([5], [1]),
    )
    sparse, ragged = nest.stack([(sparse, ragged)], xp=xp)
    arrays = [sparse.indices, sparse.values, ragged.flat_values, ragged.row_splits]
    assert set(map(type, arrays)) == {type(ARRAYS[xp](1))}
    assert ragged.to_list() == [[[5]]]


@every_join
@pytest.mark.parametrize("xp", ["numpy", "jax"])
def test_a_leaf_of_another_framework_is_an_error(join, xp):
    with pytest.raises(
        nest.StructureError, match=r"\['x'\]: xp is \w+, but element 0 is in PyTorch"
    ):
        join([{"x": torch.ones(1)}], xp=xp)


@every_xp
def test_python_numbers_and_empty_arrays_follow_the_others(xp):
    make = ARRAYS[xp]
    half, labels = make(np.float16(1)), make(np.array([1, 2], "int16"))
    assert_equal(nest.stack([0.5, half, 2]), make(np.array([0.5, 1, 2], "float16")))
    for empty in [], torch.tensor([]), np.array([]), make([]):
        for batch in nest.concatenate([empty, labels]), nest.pad_and_stack([empty, labels])[1]:
            assert type(batch) is type(labels)
            assert_equal(batch, labels)
    assert_equal(nest.concatenate([make([]), [1, 2]]), make([1, 2]))


@pytest.mark.parametrize(
    "column",
    [
        [torch.tensor(2**24 + 1), torch.tensor(0.5)],
        [torch.tensor(2**24 + 1), 0.5],
        [torch.tensor(2049), torch.tensor(0.5).half()],
        [2**24 + 1, torch.tensor(0.5)],
        [jnp.uint32(2**31), jnp.int32(1)],
        [jnp.asarray(300), jnp.uint8(1)],
        [jnp.asarray(1e5), jnp.float16(1)],
        [tf.constant(2**53 + 1), tf.constant(0.5)],
        [np.int8(17), ml_dtypes.float8_e4m3fn(1)],
    ],
)
def test_a_frameworks_promotion_may_not_change_a_value(column):
    try:
        batch = nest.stack(column)
    except nest.StructureError as error:
        assert "in element 0" in str(error) and "does not fit" in str(error)
    else:  # Only older ml_dtypes finds a dtype that is wide enough.
        assert type(column[0]) is np.int8 and batch[0] == 17


def test_ravel_keeps_each_float8s_subnormals_and_infinities():
    names = ["e4m3fn", "e4m3fnuz", "e4m3b11fnuz", "e5m2", "e5m2fnuz"]
    every_value = [
        np.arange(256, dtype="uint8").view(getattr(ml_dtypes, f"float8_{n}")) for n in names
    ]
    for a in every_value:
        for b in every_value:
            vector, _ = nest.ravel((a, b))
            expected = np.concatenate([a.astype(float), b.astype(float)])
            np.testing.assert_array_equal(vector.astype(float), expected)


@every_xp
def test_padding_that_rounds_to_the_lowest_float_is_taken(xp):
    batch = nest.pad_and_stack([ARRAYS[xp]([1.0]), []], -3.4028235e38)
    assert nest.constant_value(batch)[1, 0] == np.finfo("float32").min


STAMPS = [np.float64(1_700_000_000.0), np.float64(1_700_000_001.0)]


@pytest.mark.parametrize(
    "column", [STAMPS, [np.array(STAMPS)], [STAMPS[1], np.float32(1)], [np.array(STAMPS, complex)]]
)
@pytest.mark.parametrize("join", [nest.stack, nest.pad_and_stack])
def test_numpys_large_floats_are_not_merged_for_jax(join, column):
    with pytest.raises(nest.StructureError, match=r"1700000001.*jax_enable_x64"):
        join(column, xp="jax")
    assert join([np.array([0.1, 1e30, np.inf])], xp="jax").dtype == "float32"


@pytest.mark.parametrize("xp", ["torch", "jax", "tensorflow"])
def test_a_float_that_the_default_dtype_would_make_zero_is_refused(xp):
    with pytest.raises(nest.StructureError, match="1e-50 does not fit float32"):
        nest.stack([0.5, 1e-50], xp=xp)


def test_the_least_float_of_each_dtype_is_that_of_ml_dtypes():
    names = [name for name in NUMBERS if "float" in name and name != "float8_e8m0fnu"]
    names = ["float16", "float32", "float64", *filter(vars(ml_dtypes).get, names)]
    least = [float(ml_dtypes.finfo(np.dtype(name)).smallest_subnormal) for name in names]
    assert [NUMBERS[name].tiny for name in names] == least


def test_pandas_times_pad_with_their_nanoseconds():
    pd = pytest.importorskip("pandas")
    for dtype, padding in ("m8[ns]", pd.Timedelta(123, "ns")), ("M8[ns]", pd.Timestamp(123)):
        assert nest.pad_and_stack([np.ones(0, dtype)], padding, 1).astype("int64").item() == 123
        with pytest.raises(nest.StructureError, match="cannot hold"):
            nest.pad_and_stack([np.ones(0, dtype.replace("ns", "us"))], padding, 1)
    assert np.isnat(nest.pad_and_stack([np.ones(0, "m8[ns]")], pd.NaT, 1)).all()
