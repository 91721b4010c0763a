"""Joining changes no value, and costs no more than the values do."""

import itertools

import numpy as np
import pytest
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
