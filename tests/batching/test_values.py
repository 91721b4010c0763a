"""Joining changes no value, and costs no more than the values do."""

import itertools
import pathlib
import tracemalloc

import hypothesis
import numpy as np
import pytest
import value_laws
from programs import run

import nest
from nest.testing import assert_equal


def as_vector(value):
    return value[None] if isinstance(value, np.generic) else [value]


JOINS = {
    "stack": nest.stack,
    "pad_and_stack": lambda xs: nest.pad_and_stack(map(as_vector, xs))[:, 0],
    "concatenate": lambda xs: nest.concatenate(map(as_vector, xs)),
}
every_join = pytest.mark.parametrize("join", JOINS.values(), ids=JOINS)


@every_join
@pytest.mark.parametrize(
    ("column", "dtype"),
    [
        ([np.uint64(2**63 + 1), 1], "uint64"),
        ([np.uint64(1), 2**63 + 1], "uint64"),
        ([0, np.float32(1)], "float32"),
        ([0.5, True, np.float16(1)], "float16"),
        ([np.int8(-1), np.uint8(200), np.float16(0.5)], "float16"),
        ([np.int8(1), 0.5], "float64"),
        ([np.uint8(1), 300], "int64"),
        ([np.float32(1), 1e300], "float64"),
        ([np.float32(1), 2**24 + 1], "float64"),
        ([np.int64(2**60), np.float32(1)], "float64"),
    ],
)
def test_a_column_has_one_dtype_in_any_order_and_keeps_its_values(join, column, dtype):
    for values in itertools.permutations(column):
        batch = join(values)
        assert batch.dtype == dtype
        assert batch.tolist() == [np.array(value, object).item() for value in values]


@every_join
@pytest.mark.parametrize(
    "column",
    [
        [np.uint64(2**63 + 1), -1],
        [np.uint64(2**63 + 1), np.int8(1)],
        [np.int64(2**53 + 1), np.float64(1)],
        [np.int64(2**63 - 1), 0.5],
        [2**53 + 1, 0.5],
        [2**53 + 1, np.complex64(1)],
    ],
)
def test_a_promotion_that_would_lose_digits_is_refused(join, column):
    with pytest.raises(nest.StructureError, match=rf" 0, {column[0]} does not fit"):
        join(column)


def test_digits_are_guarded_in_lists_dates_and_composites():
    big, half = np.array([2**53 + 1]), np.array([0.5])
    for column in (
        [[2**53 + 1, 0.5]],
        [nest.SparseTensor([[0]], values, [1]) for values in (big, half)],
        [nest.RaggedTensor.from_row_lengths(values, [1]) for values in (big, half)],
    ):
        with pytest.raises(nest.StructureError, match="does not fit float64"):
            nest.stack(column)
    with pytest.raises(nest.StructureError, match="does not fit float64"):
        nest.ravel([2**53 + 1, 0.5])
    with pytest.raises(nest.StructureError, match="3000-01-01 does not fit"):
        nest.stack([np.datetime64("3000-01-01"), np.datetime64(0, "ns")])


@pytest.mark.parametrize(
    "empty", [[], np.array([]), np.zeros((0, 2), "complex64"), np.array([], str)]
)
def test_a_value_without_elements_has_no_say(empty):
    labels = np.array([[1, 2]], "int16")
    assert_equal(nest.concatenate([empty, labels]), labels)
    assert_equal(nest.pad_and_stack([empty, labels]), np.array([[[0, 0]], [[1, 2]]], "int16"))
    assert nest.concatenate([[[1, 2]], empty]).dtype == "int64"


def test_an_empty_vector_fits_along_any_axis_and_in_a_ravel():
    assert nest.concatenate([[], np.ones((2, 3))], axis=1).shape == (2, 3)
    x = np.array([]), np.ones(1, "int8")
    vector, unravel = nest.ravel(x)
    assert vector.dtype == "int8"
    assert_equal(unravel(vector), x)


def test_a_matrix_is_an_ordinary_array_wherever_its_rank_changes():
    plain = np.arange(4.0).reshape(2, 2)
    matrix = plain.view(np.matrix)
    for call in (
        lambda x: nest.ravel((x, x))[0],
        lambda x: nest.stack([x, x]),
        lambda x: nest.pad_and_stack([x, x[:1]]),
        lambda x: nest.take(x, 1),
        nest.unstack,
    ):
        assert_equal(call(matrix), call(plain))
    assert type(nest.concatenate([matrix, matrix])) is type(nest.take(matrix, [0])) is np.matrix


def test_a_mask_survives_every_function():
    x = np.ma.array([[1, 2]], mask=[[False, True]])
    assert nest.concatenate([x, x[:, 1:]], padding_values=9).tolist() == [[1, None], [None, 9]]
    assert nest.take(x, [0, 0]).tolist() == [[1, None]] * 2
    assert nest.split(x, 1)[0].tolist() == [[1, None]] and nest.unstack(x)[0].tolist() == [1, None]
    vector, unravel = nest.ravel((x, np.ones(1, int)))
    assert vector.tolist() == [1, None, 1] and unravel(vector)[0].tolist() == [[1, None]]


@pytest.mark.parametrize("form", [value_laws.as_is, value_laws.masked])
def test_each_call_gives_back_every_value_or_is_refused(form):
    seeds = range(15 * hypothesis.settings().max_examples)
    value_laws.check_values_come_through(seeds, [form], value_laws.NUMBERS + value_laws.OTHERS)


def record(*values):
    return np.array(values, [(f"f{n}", np.array(value).dtype) for n, value in enumerate(values)])


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ([np.timedelta64(1, "D"), np.datetime64("2020-01-01")], "no dtype holds"),
        ([np.timedelta64(1, "D"), 5], "no dtype holds"),
        ([record(2**53 + 1), record(0.5)], "9007199254740993 does not fit"),
        ([record(12), record("a")], "no dtype holds"),
        ([record(1), record(1, 2)], "no dtype holds"),
    ],
)
def test_values_that_no_dtype_holds_together_are_refused(column, message):
    for values in column, column[::-1]:
        with pytest.raises(nest.StructureError, match=message):
            nest.stack(values)


def test_fields_and_dates_meet_in_a_dtype_that_holds_them():
    assert nest.stack([record(1, "a"), record(0.5, b"bc")]).tolist() == [(1, "a"), (0.5, b"bc")]
    days = nest.stack([np.datetime64("2020-02"), np.datetime64("2020-02-06", "W")])
    assert days.astype(str).tolist() == ["2020-02-01", "2020-02-06"]


def test_a_large_python_float_keeps_its_digits_beside_a_narrow_array():
    assert nest.stack([np.float32(1), 1700000000.5]).tolist() == [1, 1700000000.5]
    for number in 0.1, 1e30, -3.4028235e38, 2.0**40, np.inf:
        assert nest.stack([np.float32(1), number]).dtype == "float32"


@pytest.mark.parametrize("count", [2, 40])
def test_rows_of_ints_and_floats_are_floats_unless_an_int_would_change(count):
    row = [0, 0.5, 1e300, 2**60, count > 2 or 1] * count
    for batch in nest.stack([row, row]), nest.pad_and_stack([row, []]), nest.unstack([row]):
        assert batch[0].dtype == "float64" and batch[0].tolist() == row
    with pytest.raises(nest.StructureError, match="does not fit"):
        nest.stack([[*row, 2**60 + 1]])
    with pytest.raises(nest.StructureError, match="cast them to one dtype"):
        nest.ravel({"a": [1], "b": [0.5]})


@pytest.mark.parametrize(
    ("dtype", "vector", "misfit"),
    [
        ("int64", [0.5], "0.5"),
        ("int64", [2.0**63], "9.2"),
        ("int8", [300], "300"),
        ("uint8", [np.nan], "nan"),
        ("bool", [2], "2"),
        ("float64", [1j], "1j"),
        ("float16", [1e5], "100000"),
        ("float16", [2049], "2049"),
    ],
)
def test_unravel_refuses_what_a_leaf_cannot_hold(dtype, vector, misfit):
    _, unravel = nest.ravel({"k": np.zeros(1, dtype)})
    with pytest.raises(nest.StructureError, match=rf"\['k'\]: in the vector, {misfit}.* {dtype}"):
        unravel(vector)
    assert_equal(unravel([1 + 0j]), {"k": np.ones(1, dtype)})
    with pytest.raises(nest.StructureError, match="vector of numbers"):
        unravel(["1"])


@pytest.mark.parametrize("mask", [[False, True], [True, True]])
@pytest.mark.parametrize(
    "values", [np.int8([1, 2]), ["a", "b"], np.zeros(2, "M8[D]"), [pathlib.Path(), 1]]
)
def test_a_masked_vector_comes_back_from_its_rows(values, mask):
    x = np.ma.array(values, mask=mask)
    assert_equal(nest.stack(nest.unstack(x)), x)
    if not all(mask):  # NumPy's own masked rows have no dtype.
        assert_equal(nest.stack(list(x)), x)


def test_composites_and_constants_keep_masks_and_digits():
    x = np.ma.array([1, 2], mask=[False, True])
    assert nest.RaggedTensor.from_row_lengths(x, [2]).to_list() == [[1, None]]
    assert nest.constant_value([x, x]).tolist() == [[1, None]] * 2
    with pytest.raises(ValueError, match="masked"):
        nest.RaggedTensor.from_row_lengths([1, 2, 3], x)
    for values in [2**53 + 1, 0.5], [np.int64(2**53 + 1), 0.5]:
        with pytest.raises(ValueError, match="does not fit"):
            nest.RaggedTensor.from_row_lengths(values, [2])


@pytest.mark.parametrize("values", [[2**53 + 1], ["a"], np.ones(1, "int8")])
def test_a_composite_made_from_an_empty_list_has_no_say(values):
    rows = [nest.RaggedTensor.from_row_lengths(each, [len(each)]) for each in ([], values)]
    vectors = [nest.SparseTensor([], [], [1]), nest.SparseTensor([[0]], values, [1])]
    for join in nest.stack, nest.concatenate:
        assert_equal(join(rows).flat_values, np.array(values))
        assert_equal(join(vectors).values, np.array(values))


def peak_bytes(call):
    tracemalloc.start()
    try:
        return call(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_cut_of_a_sparse_tensor_costs_what_is_stored():
    rows = 10**12
    x = nest.SparseTensor([[5], [rows - 1]], [1, 2], [rows])
    assert nest.take(x, -1).to_dense() == 2
    assert nest.take(x, [5, 6, 5]).to_dense().tolist() == [1, 0, 1]
    assert nest.take(x, slice(None, None, -2)).indices.tolist() == [[0], [rows // 2 - 3]]
    assert [part.values.tolist() for part in nest.split(x, rows // 2)] == [[1], [2]]


def test_text_of_uneven_lengths_takes_a_few_times_its_size():
    texts = ["a"] * 10**5 + ["a" * 256]
    batch, peak = peak_bytes(lambda: nest.stack(texts))
    assert batch.tolist() == texts and peak < 100 * len(texts)


LONG = "x" * 2**20
TEXTS = [LONG] + ["a"] * 2000


@pytest.mark.parametrize(
    "join",
    [
        lambda: nest.stack(TEXTS),
        lambda: nest.stack(map(np.str_, TEXTS)),
        lambda: nest.stack([TEXTS])[0],
        lambda: nest.concatenate([np.array(TEXTS[:1]), np.array(TEXTS[1:])]),
        lambda: nest.pad_and_stack([TEXTS[:1]], "a", [len(TEXTS)])[0],
        lambda: nest.pad_and_stack([None, *TEXTS[1:]], LONG, allow_missing=True),
        lambda: nest.pad_and_stack([[TEXTS[1:] + ["a"], TEXTS[1:]]], LONG)[0, 1, ::-1],
        lambda: nest.concatenate([[TEXTS[:1]], [TEXTS[1:] + ["a"]]], padding_values="a")[0],
    ],
)
def test_one_long_text_does_not_widen_all_the_others(join):
    batch = join()
    assert batch.dtype == object and batch.tolist() == TEXTS


def test_texts_that_are_all_long_keep_a_fixed_width():
    assert nest.stack([LONG] * 5).dtype.kind == "U"


def test_first_use_from_several_threads_and_bytes_warnings_as_errors():
    program = """
        import subprocess, sys
        inner = '''
        import concurrent.futures, sys, nest
        stack = nest.stack
        assert "numpy" not in sys.modules
        print({str(x) for x in concurrent.futures.ThreadPoolExecutor(4).map(stack, [[1.0]] * 4)})
        print(stack(["a", "b"]), stack(["a", b"b"]))
        print(nest.pad_and_stack([[b"a"], []], b"-").tolist())
        sparse = nest.SparseTensor([[0]], [b"a"], [1])
        print(nest.pad_and_stack([sparse], b"").shape)
        '''
        subprocess.run([sys.executable, "-bb", "-c", inner], check=True)
    """
    assert run(program).splitlines() == [
        "{'[1.]'}",
        "['a' 'b'] ['a' b'b']",
        "[[b'a'], [b'-']]",
        "(1, 1)",
    ]
