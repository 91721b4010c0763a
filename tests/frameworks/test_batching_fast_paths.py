import jax.numpy as jnp
import numpy as np
import pytest
import tensorflow as tf
import torch
from batching_paths import FUNCTIONS, assert_both_paths_agree, calls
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
