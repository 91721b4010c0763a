"""In each framework a value comes through batching as it was, or the call is refused."""

import itertools

import hypothesis
import jax
import jax.numpy as jnp
import ml_dtypes  # noqa: F401 (it gives NumPy the names)
import numpy as np
import pytest
import scipy.sparse
import tensorflow as tf
import torch
from value_laws import NUMBERS, OTHERS, as_is, check_values_come_through

import nest
from nest._tensors.adapters import adapter_of
from nest.testing import assert_equal

NARROW = ["bfloat16", "float8_e4m3fn", "float8_e5m2"]
IN_JAX = ["bool", "int4", "int8", "uint8", "int32", "uint32", "float16", "float32", "complex64"]


def in_torch(vector, rng):
    bits = torch.from_numpy(vector.view("uint8").copy()) if vector.size else torch.empty(0)
    dtype = getattr(torch, vector.dtype.name)
    return bits.view(dtype) if vector.size else bits.to(dtype)


def in_strict(vector, rng):
    return pytest.importorskip("array_api_strict").asarray(vector)


# For each: its form, its dtypes, the values of xp, and the calls for each of Hypothesis's examples.
FRAMEWORKS = {
    "ml_dtypes": (as_is, [*NUMBERS, *NARROW, "int4", "uint4"], [None], 5),
    "xp": (as_is, NUMBERS + NARROW + OTHERS, ["torch", "jax", "tensorflow"], 10),
    "torch": (in_torch, NUMBERS + NARROW, [None, None, "torch"], 10),
    "jax": (lambda vector, _: jnp.asarray(vector), IN_JAX + NARROW, [None, None, "jax"], 1),
    "tensorflow": (lambda v, _: tf.constant(v), [*NUMBERS, "bfloat16", "O of bytes"], [None], 5),
    "array API": (in_strict, [name for name in NUMBERS if name != "float16"], [None], 5),
}


@pytest.mark.parametrize("name", FRAMEWORKS)
def test_each_call_gives_back_every_value_or_is_refused(name):
    form, dtypes, xps, calls = FRAMEWORKS[name]
    seeds = range(calls * hypothesis.settings().max_examples)
    check_values_come_through(seeds, [form], dtypes, xps, name in ("xp", "tensorflow"))


@pytest.mark.parametrize("xp", ["torch", "jax", "tensorflow"])
@pytest.mark.parametrize("join", [nest.stack, nest.pad_and_stack])
def test_a_large_python_float_is_refused_unless_it_keeps_its_digits(join, xp):
    for column in [1700000000.5, 1700000001.5], [[0, 2.0**24 + 1]], [10**15, 0.5]:
        with pytest.raises(nest.StructureError, match=r"does not fit .*; put it in an array"):
            join(column, xp=xp)
    kept = [0.1, 1e30, -1e9, -3.4028235e38, 2.0**40, -np.inf, 0]
    assert_equal(join(kept, xp=xp), np.array(kept, "float32"))


def test_printing_the_same_digits_is_what_numpy_means_by_it():
    rng = np.random.default_rng(0)
    printed = [float(str(x)) for x in np.float32(10 ** rng.uniform(7.3, 38, 300))]
    assert nest.stack(printed, xp="torch").tolist() == np.float32(printed).tolist()


def test_an_integer_is_not_rounded_on_its_way_to_jax():
    big = 2**24 + 1
    rows = [nest.RaggedTensor.from_row_lengths(np.array([x]), [1]) for x in (big, 0.5)]
    for call in (
        lambda: nest.stack([np.int64(big), np.float32(1)], xp="jax"),
        lambda: nest.stack([big, np.float64(1)], xp="jax"),
        lambda: nest.pad_and_stack([np.ones(1), np.ones(2)], big, xp="jax"),
        lambda: nest.stack(rows, xp="jax"),
        lambda: nest.ravel([jnp.ones(1), float(big)]),
    ):
        with pytest.raises(nest.StructureError, match=str(big)):
            call()


def test_records_with_any_padding_stay_numpys():
    rows = [np.zeros(count, "U1,i1") for count in (1, 2)]
    assert nest.pad_and_stack(rows, ("a", 1), xp="jax")[0].tolist() == [("", 0), ("a", 1)]


def test_dtypes_for_which_a_framework_has_no_rule_meet_in_any_order():
    for dtypes, expected in [
        ((torch.uint16, torch.int64, torch.float32), torch.float32),
        ((torch.uint16, torch.int64, torch.bool), torch.int64),
        ((torch.float8_e5m2, torch.float16), torch.float16),
    ]:
        for column in itertools.permutations(torch.ones(()).to(dtype) for dtype in dtypes):
            assert_equal(nest.stack(column), torch.ones(len(dtypes), dtype=expected))
    with jax.numpy_dtype_promotion("strict"), pytest.raises(nest.StructureError):
        nest.stack([jnp.int8(1), jnp.int16(1)])


def test_jaxs_int4_holds_what_four_bits_do():
    rows = [jax.device_put(np.ones(count, "int4")) for count in (1, 2)]
    assert nest.pad_and_stack(rows, -1).tolist() == [[1, -1], [1, 1]]
    with pytest.raises(nest.StructureError, match="int4 cannot hold the padding value 8"):
        nest.pad_and_stack(rows, 8)


@pytest.mark.filterwarnings("ignore:.*quantize")
def test_quantized_tensors_are_joined_only_on_one_scale():
    def quantized(values, scale):
        return torch.quantize_per_tensor(torch.tensor(values), scale, 3, torch.qint8)

    for join in nest.stack, nest.pad_and_stack, nest.concatenate:
        with pytest.raises(nest.StructureError, match="differ in scale"):
            join([quantized([1.0], 0.1), quantized([100.0], 1)])
    batch = nest.pad_and_stack([quantized([1.0], 0.5), quantized([2.0, 3.0], 0.5)])
    assert nest.take(batch, [1, 0]).dequantize().tolist() == [[2, 3], [1, 0]]
    assert nest.concatenate([quantized([], 0.01), quantized([10.0], 1)]).dequantize() == 10
    scales = torch.tensor([0.1, 1]), torch.tensor([0, 0])
    by_channel = torch.quantize_per_channel(torch.eye(2), *scales, 0, torch.qint8)
    for call in lambda: nest.take(by_channel, [1]), lambda: nest.stack([by_channel]):
        with pytest.raises(nest.StructureError, match="quantized by channel"):
            call()


def test_autocast_changes_nothing():
    x = torch.ones(2, dtype=torch.float16)

    def calls():
        return nest.pad_and_stack([x, x[:1]]), nest.stack([x, x]), nest.ravel([x, x])[0]

    with torch.autocast("cpu"):
        found = calls()
    assert_equal(found, calls())


@pytest.mark.parametrize("make", [torch.tensor, jnp.asarray, tf.constant])
def test_unravel_rounds_a_float_but_does_not_let_it_overflow(make):
    _, unravel = nest.ravel([make(np.ones(1, dtype)) for dtype in ("float16", "float32")])
    for number in 0.1, np.inf, np.nan:
        assert_equal(unravel(make([number, 1e5]))[0], np.float16([number]))
    with pytest.raises(nest.StructureError, match="does not fit float16"):
        unravel(make([-1e5, 1.0]))


def test_empty_composites_follow_any_frameworks():
    empty = nest.RaggedTensor.from_row_lengths([], [0])
    for blank in empty, tf.ragged.constant([[]]):
        assert nest.concatenate([blank, tf.ragged.constant([["a"]])]).to_list() == [[], [b"a"]]
    rows = nest.RaggedTensor.from_row_lengths(torch.ones(1, 2, dtype=torch.int8), [1])
    assert_equal(nest.concatenate([empty, rows]).flat_values, rows.flat_values)
    vectors = [nest.SparseTensor([], [], [2]), torch.tensor([0, 1]).to_sparse()]
    assert_equal(nest.stack(vectors).to_dense(), torch.tensor([[0, 0], [0, 1]]))


@pytest.mark.parametrize(
    "cls", [scipy.sparse.csr_array, scipy.sparse.csc_array, scipy.sparse.csr_matrix]
)
@pytest.mark.parametrize("axis", [0, 1])
def test_scipys_matrices_keep_their_class_and_their_int32_indices(cls, axis):
    dense = np.arange(12).reshape(3, 4) % 3
    for call in (
        lambda x: [nest.take(x, key, axis) for key in ([2, -3, 2], [], slice(None, None, -2))],
        lambda x: nest.split(x, 2, axis),
        lambda x: [nest.concatenate([x, x], axis)],
    ):
        for found, expected in zip(call(cls(dense)), call(dense), strict=True):
            assert type(found) is cls and found.indices.dtype == found.indptr.dtype == "int32"
            assert_equal(found.toarray(), expected)


@pytest.mark.parametrize(("cls", "axis"), [("csr_array", 0), ("csr_matrix", 0), ("csc_array", 1)])
def test_scipy_concatenates_along_its_compressed_axis_by_itself(cls, axis, monkeypatch):
    cls = getattr(scipy.sparse, cls)
    untidy = cls(([1, 2, 3], [1, 0, 1], [0, 3, 3]), (2, 2))  # out of order, with an index twice
    expected = np.concatenate([untidy.toarray()] * 2, axis)
    with pytest.raises(nest.StructureError, match="batch 1 has sparse"):
        nest.concatenate([untidy, cls(np.ones((3, 3), untidy.dtype))], axis)
    monkeypatch.setattr(type(adapter_of(untidy)), "sparse_parts", None)  # the slow path
    found = nest.concatenate([untidy, untidy], axis)
    assert type(found) is cls and found.has_canonical_format and untidy.data.tolist() == [1, 2, 3]
    assert_equal(found.toarray(), expected)


@pytest.mark.parametrize(("cls", "axis"), [("csr_array", 0), ("csc_matrix", 1)])
def test_scipys_own_concatenate_copies_a_single_matrix_and_rounds_no_integer(cls, axis):
    cls = getattr(scipy.sparse, cls)
    untidy = cls(([1, 2**60 + 1, 3], [1, 0, 1], [0, 3, 3]), (2, 2))
    found = nest.concatenate([untidy], axis)
    assert not np.shares_memory(found.data, untidy.data) and untidy.indices.tolist() == [1, 0, 1]
    with pytest.raises(nest.StructureError, match="does not fit"):
        nest.concatenate([untidy, cls(np.eye(2))], axis)


def test_a_cut_reads_only_the_rows_that_it_takes(monkeypatch):
    matrix = scipy.sparse.csr_array(np.eye(3))
    monkeypatch.setattr(type(matrix), "tocoo", None)
    assert nest.take(matrix, [2]).toarray().tolist() == [[0, 0, 1]]
    view = torch.arange(2.0)[:, None].expand(2, 10**12)  # No memory holds a copy of it.
    for indices in [5], torch.tensor([5]), slice(None, None, -(10**12)):
        assert nest.take(view, indices, 1).tolist() == [[0], [1]]
