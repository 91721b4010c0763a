import random

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.sparse
import tensorflow as tf
import torch
from jax.experimental import sparse as jax_sparse

import nest
from nest.testing import assert_equal

ARRAYS = {"torch": torch.tensor, "jax": jnp.asarray, "tensorflow": tf.constant}
every_framework = pytest.mark.parametrize("convert", ARRAYS.values(), ids=ARRAYS)
DENSE = [np.array(rows, "float32") for rows in ([[0, 1, 2], [3, 0, 0]], [[0, 0, 4], [0, 5, 0]])]


@every_framework
def test_each_operation_stays_in_the_framework_and_agrees_with_numpy(convert):
    operations = [
        lambda xs: nest.stack(xs, -1),
        lambda xs: nest.concatenate(xs, 1),
        lambda xs: nest.unstack(xs[0], 1),
        lambda xs: nest.pad_and_stack([xs[0][:1], [], xs[1][:, :2]], -1, [3, None]),
        lambda xs: nest.ravel(xs)[0],
        lambda xs: nest.ravel(xs)[1](nest.ravel(xs)[0]),
        lambda xs: nest.RaggedTensor.from_row_lengths(xs[0], convert([2, 0])).to_dense(),
        lambda xs: nest.TensorArray("float32", 2).unstack(xs[0]).stack(),
    ]
    for operation in operations:
        result = operation(list(map(convert, DENSE)))
        assert_equal(result, operation(DENSE))
        assert {type(leaf) for leaf in nest.flatten(result)} == {type(convert(1.0))}


@every_framework
def test_dtypes_are_promoted_and_restored(convert):
    assert nest.constant_value(nest.stack([convert(0), convert(0.75)])).tolist() == [0, 0.75]
    x = [convert(np.array([1.5], dtype)) for dtype in ("float16", "complex64", "float32")]
    vector, unravel = nest.ravel(x)
    assert_equal(unravel(vector), x)


def test_ravel_keeps_a_weakly_typed_value_whole():
    vector, unravel = nest.ravel({"scale": jnp.asarray(1e5), "w": jnp.ones(2, jnp.float16)})
    assert unravel(vector)["scale"] == 1e5
    with pytest.raises(nest.StructureError, match="x64"):
        nest.ravel([jnp.ones(1, int), 2**40])


@pytest.mark.parametrize(
    "convert",
    [
        lambda x: torch.tensor(x).to_sparse(),
        jax_sparse.BCOO.fromdense,
        tf.sparse.from_dense,
        scipy.sparse.coo_array,
    ],
)
def test_sparse_values_batch_as_their_own_class(convert):
    xs = list(map(convert, DENSE))
    assert type(nest.stack(xs)) is type(nest.concatenate(xs)) is type(xs[0])
    assert_equal(nest.stack(xs, 1), convert(np.stack(DENSE, 1)))
    assert_equal(nest.concatenate(xs, 1), convert(np.concatenate(DENSE, 1)))
    assert_equal(nest.unstack(nest.stack(xs)), xs)


def test_tensorflows_ragged_values_batch_as_tensorflow_does():
    xs = [tf.ragged.constant(rows) for rows in ([[1], [2, 3]], [[], [4]])]
    assert_equal(nest.stack(xs), tf.ragged.stack(xs))
    assert_equal(nest.concatenate(xs), tf.concat(xs, 0))
    assert_equal(nest.unstack(nest.stack(xs)), xs)
    assert nest.Structure.from_value(nest.stack(xs)) == nest.Structure.from_value(xs[0]).batch(2)


@pytest.mark.parametrize("seed", range(8))
def test_padding_gives_what_padded_batch_gives(seed):
    rng = random.Random(seed)

    def element():
        grid = np.arange(16.0).reshape(4, 4)[: rng.randint(0, 4), : rng.randint(0, 4)]
        return {
            "grid": grid,
            "text": np.array([b"ab"] * rng.randint(1, 3), object),
            "n": np.int64(seed),
        }

    elements = [element() for _ in range(4)]
    signature = {
        "grid": tf.TensorSpec([None] * 2, tf.float64),
        "text": tf.TensorSpec([None], tf.string),
    }
    signature["n"] = tf.TensorSpec([], tf.int64)
    dataset = tf.data.Dataset.from_generator(lambda: elements, output_signature=signature)
    values = {"grid": np.float64(-1), "text": b"<pad>", "n": np.int64(0)} if seed % 2 else None
    shapes = {"grid": [5, None], "text": [-1], "n": []} if seed > 3 else None
    expected = next(iter(dataset.padded_batch(4, shapes, values)))
    assert_equal(nest.pad_and_stack(elements, values, shapes), expected)
    assert_equal(nest.pad_and_stack(list(dataset), values, shapes), expected)


def loss(x):
    batch = nest.stack([{"x": x}, {"x": x * 2}])
    vector, unravel = nest.ravel([batch, nest.pad_and_stack([x, x[:1]])])
    return sum(leaf.sum() for leaf in nest.flatten(unravel(vector**2)))


def test_gradients_flow_in_torch_and_in_jitted_jax():
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    loss(x).backward()
    assert x.grad.tolist() == jax.jit(jax.grad(loss))(jnp.array([1.0, 2.0])).tolist() == [14, 24]


def test_constant_indices_stay_known_under_jit():
    indices = jnp.array([[1]])
    densify = jax.jit(lambda v: nest.stack([nest.SparseTensor(indices, v, [2])] * 2).to_dense())
    assert densify(jnp.ones(1)).tolist() == [[0, 1], [0, 1]]


def test_tf_function_calls_nest_without_warnings(caplog):
    @tf.function
    def twice(x):
        nest.Structure.from_value(x).validate(nest.compat.tf_nest.map_structure(tf.abs, x))
        return nest.stack([x, nest.map_structure(tf.abs, x)])

    assert twice({"a": tf.constant(-1)})["a"].numpy().tolist() == [-1, 1]
    assert "AutoGraph" not in caplog.text


@pytest.mark.parametrize("device", ["meta", *(["cuda"] if torch.cuda.is_available() else [])])
def test_tensors_stay_on_their_device(device):
    x = torch.ones(2, device=device)
    vector, unravel = nest.ravel([x, 1.0])
    results = nest.stack([x, x]), nest.pad_and_stack([x, x[:1], []]), nest.concatenate([x, x])
    assert {leaf.device.type for leaf in nest.flatten([results, unravel(vector)])} == {device}


@pytest.mark.parametrize(
    ("other", "found"),
    [
        (jnp.ones(()), "in JAX"),
        (np.ones(()), "in NumPy"),
        (torch.ones((), device="meta"), "on meta"),
    ],
)
def test_mixed_frameworks_and_devices_name_the_element_and_the_path(other, found):
    with pytest.raises(nest.StructureError, match=rf"\['x'\]: .*PyTorch.* element 1 is .*{found}"):
        nest.stack([{"x": torch.ones(())}, {"x": other}])
