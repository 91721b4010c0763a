import random

import fuzz_joining
import jax.numpy as jnp
import numpy as np
import pytest
import tensorflow as tf
import torch
from batching_paths import (
    FUNCTIONS,
    USUAL_CALLS,
    assert_both_paths_agree,
    assert_fast_path_is_taken,
    calls,
)
from fuzz_targets import Choices
from hypothesis import given, settings
from hypothesis import strategies as st

import nest

FORMS = {"torch": torch.tensor, "jax": jnp.asarray, "tensorflow": tf.constant}


@pytest.mark.filterwarnings("ignore:overflow encountered in cast")
@pytest.mark.parametrize("xp", FORMS)
@pytest.mark.parametrize("name", FUNCTIONS)
@settings(max_examples=settings().max_examples // 2)
@given(data=st.data())
def test_a_fast_path_gives_the_slow_paths_result_or_error(name, xp, data):
    forms = [FORMS[xp], FORMS[xp], np.asarray, np.ndarray.tolist]
    assert_both_paths_agree(data.draw(calls(name, forms, [None, xp])))


@pytest.mark.parametrize("dtype", ["int32", "float32"])
@pytest.mark.parametrize(
    ("name", "xp"),
    # tf.concat checks too little to have a fast path.
    [(n, xp) for n in USUAL_CALLS for xp in FORMS if (n, xp) != ("concatenate", "tensorflow")],
)
def test_alike_tensors_take_the_fast_path(name, xp, dtype):
    matrix = FORMS[xp](np.arange(6, dtype=dtype).reshape(3, 2))
    assert_fast_path_is_taken(lambda: USUAL_CALLS[name](matrix))


@pytest.mark.parametrize("xp", FORMS)
@pytest.mark.parametrize("indices", [[2, 0], [-1], [True, False, True]])
def test_a_frameworks_own_indices_take_the_fast_path(xp, indices):
    assert_fast_path_is_taken(lambda: nest.take(FORMS[xp]([5, 8, 2]), FORMS[xp](indices)))


def test_pytorch_checks_its_own_indices_without_a_copy_to_numpy(monkeypatch):
    monkeypatch.setattr(torch.Tensor, "numpy", None)
    assert nest.take(torch.tensor([5, 8, 2]), torch.tensor([2, 0])).tolist() == [2, 5]


def sparse_matrix(values=(1.0, 2.0, 3.0, 4.0)):
    """It is out of order, and has one index twice."""
    return torch.sparse_coo_tensor([[2, 0, 2, 2], [1, 1, 0, 1]], values, check_invariants=True)


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("indices", [[1], [-1, 0, -1], [], [True, False]])
@pytest.mark.parametrize("form", [list, np.array, torch.tensor])
def test_pytorch_takes_its_own_sparse_rows(form, indices, axis, monkeypatch):
    matrix = sparse_matrix().narrow_copy(0, 1, 2)
    dense = nest.take(matrix.to_dense(), form(indices), axis)
    monkeypatch.setattr(torch.Tensor, "to_sparse_coo", None)
    rows = nest.take(matrix, form(indices), axis)
    assert rows.is_coalesced() and torch.equal(rows.indices(), dense.to_sparse().indices())
    assert torch.equal(rows.to_dense(), dense)


@pytest.mark.parametrize("index", [3, -4])
@pytest.mark.parametrize("matrix", [sparse_matrix(), torch.zeros(3, 2).to_sparse()])
def test_an_index_beyond_a_sparse_tensor_is_refused(matrix, index):
    with pytest.raises(IndexError, match=f"Index {index} is out of range"):
        nest.take(matrix, torch.tensor([index]))


def test_sparse_rows_stay_in_the_autograd_graph():
    values = torch.ones(4, requires_grad=True)
    nest.take(sparse_matrix(values), torch.tensor([2, 2])).values().sum().backward()
    assert values.grad.tolist() == [2, 0, 2, 2]


@pytest.mark.parametrize("xp", FORMS)
@pytest.mark.parametrize("row", [[1, 2], np.ones(2, "float32"), np.ones(2**14, "float32")])
@pytest.mark.parametrize("join", [nest.stack, nest.pad_and_stack])
def test_collating_into_a_framework_takes_the_fast_path(join, row, xp):
    assert_fast_path_is_taken(lambda: join([row, row], xp=xp))


@pytest.mark.parametrize("last", [0.5, 3, 2**24 + 1, True])
@pytest.mark.parametrize("join", [nest.stack, nest.concatenate])
def test_one_odd_tensor_among_many_is_noticed(join, last):
    assert_both_paths_agree(lambda: join([torch.ones(1)] * 200 + [torch.tensor([last])]))


@pytest.mark.parametrize("dtype", ["uint8", "float64", ">f4", "datetime64[s]"])
def test_large_numpy_arrays_become_tensors_as_small_ones_do(dtype):
    image = np.arange(2**15).astype(dtype).reshape(128, -1)
    views = [image, image[::-1], np.broadcast_to(image[0], image.shape)]
    assert_both_paths_agree(lambda: nest.stack(views, xp="torch"))
    assert_both_paths_agree(lambda: nest.pad_and_stack([image, image[:99, 1:]], xp="torch"))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("xp", FORMS)
@settings(max_examples=settings().max_examples * 5)
@given(st.integers(0, 2**32))
def test_the_c_primitive_gives_each_frameworks_dtypes_as_the_python_does(xp, seed):
    assert_both_paths_agree(fuzz_joining.call(Choices(random.Random(seed).randbytes(200)), xp))
