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
        lambda xs: nest.pad_and_stack([xs[0][0], xs[1][0, :1]], 7, side="left", multiple_of=2),
        lambda xs: nest.pad_and_stack([xs[0][:1, :1], xs[1]], 7, side="left"),
        lambda xs: nest.concatenate([xs[0][:1], xs[1]], 1, padding_values=7),
        lambda xs: nest.concatenate([xs[0][:, :1], xs[1]], padding_values=7, side="left"),
        lambda xs: nest.concatenate([xs[0][0, 0], 0.5, xs[1][0]]),
        lambda xs: nest.concatenate([xs[0][0, 1], xs[1][0, 2]]),
        lambda xs: nest.concatenate([xs, [xs[0][:1], None]], padding_values=7, allow_missing=True),
        lambda xs: nest.pad_and_stack([xs[0][:1], xs[1]], 7, axis=1),
        lambda xs: nest.pad_and_stack([xs[0], [[1], []]], 7, axis=-1),
        lambda xs: nest.pad_and_stack([None, (xs[0], xs[0][0, 1])], 7, allow_missing=True),
        lambda xs: nest.pad_and_stack([(xs[0], xs[0][0, 1]), None, ([], 1)], 7, allow_missing=True),
        lambda xs: nest.split(xs, [2, 0, 1], 1),
        lambda xs: nest.take([xs[0], xs[1][0]], [[0, 2], [-1, 1]], [1, 0]),
        lambda xs: [nest.take(xs, key, 1) for key in (-1, slice(None, None, -2), [2, -3], [])],
        lambda xs: nest.take(xs, xs[0][:, 0] > 0),
        lambda xs: nest.split(xs, 2, -1),
        *[
            lambda xs, key=key: nest.put(xs, key, nest.take(xs[::-1], key, 1), 1, copy=True)
            for key in (-1, slice(1, None), slice(None, None, -2), [2, -3], [[0], [2]], [])
        ],
        lambda xs: nest.put(xs[0], [1, 0, 1, 1], np.arange(12).reshape(4, 3), copy=True),
        lambda xs: nest.put([xs[0], xs[1][0, :2]], 1, [[1, 2.5, True], 7], copy=True),
        lambda xs: nest.put(xs[0], xs[0][:, 0] > 0, xs[1][:1], copy=True),
        lambda xs: nest.where(xs[0][0] > 0, xs, xs[::-1], -1),
        lambda xs: [nest.where([True, False], *pair) for pair in ((0, xs), (xs, -1.5))],
        lambda xs: nest.where(np.array([False, True]), xs[0], DENSE[1].tolist()),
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
    assert type(nest.concatenate(xs)) is type(xs[0])
    assert_equal(nest.concatenate(xs, 1), convert(np.concatenate(DENSE, 1)))
    assert_equal(nest.take(xs[0], [2, 0, 2], 1), convert(DENSE[0][:, [2, 0, 2]]))
    assert_equal(nest.split(xs[0], 1), [convert(row[None]) for row in DENSE[0]])
    if convert is scipy.sparse.coo_array and np.lib.NumpyVersion(scipy.__version__) < "1.15.0":
        with pytest.raises(nest.StructureError, match="rank 3 needs SciPy"):
            nest.stack(xs)
        return
    assert type(nest.stack(xs)) is type(xs[0])
    assert_equal(nest.stack(xs, 1), convert(np.stack(DENSE, 1)))
    assert_equal(nest.unstack(nest.stack(xs)), xs)


def test_tensorflows_ragged_values_batch_as_tensorflow_does():
    xs = [tf.ragged.constant(rows) for rows in ([[1], [2, 3]], [[], [4]])]
    assert_equal(nest.stack(xs), tf.ragged.stack(xs))
    assert_equal(nest.concatenate(xs), tf.concat(xs, 0))
    assert_equal(nest.unstack(nest.stack(xs)), xs)
    assert_equal(nest.take(xs[0], [1, 1, 0]), tf.gather(xs[0], [1, 1, 0]))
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


@every_framework
def test_indices_of_any_framework_serve_leaves_of_any_and_are_checked(convert):
    batch = [np.arange(3), ["a", "b", "c"], *(make([0, 1, 2]) for make in ARRAYS.values())]
    for key in [2, 0], [-1], [True, False, True], 1:
        assert_equal(nest.take(batch, convert(key)), nest.take(batch, key))
    for key in 3, [3], [-4], [True]:
        for indices in key, convert(key):
            with pytest.raises(IndexError, match="size 3"):
                nest.take(convert([0, 1, 2]), indices)


def test_traced_indices_and_unknown_sizes_are_taken():
    x, indices = np.arange(6, dtype="float32").reshape(3, 2), np.array([2, 0], "int32")
    assert_equal(jax.jit(nest.take)(x, indices), x[indices])
    assert_equal(jax.vmap(nest.take, (None, 0))(jnp.asarray(x), indices), x[indices])
    assert_equal(
        torch.vmap(nest.take, (None, 0))(torch.tensor(x), torch.tensor(indices)), x[indices]
    )
    signature = [tf.TensorSpec([None, 2]), tf.TensorSpec([None], tf.int32)]
    assert_equal(tf.function(nest.take, input_signature=signature)(x, indices), x[indices])
    with pytest.raises(nest.StructureError, match="traced or lazy, so this must be an array of"):
        jax.jit(lambda traced: nest.take(x, traced))(indices)
    with pytest.raises(TypeError, match="must be integers, not bool"):
        jax.jit(lambda x: nest.take(x, x[:, 0] > 0))(x)

    @tf.function(input_signature=signature[:1])
    def split(x):
        with pytest.raises(nest.StructureError, match="size of axis 0 is not known"):
            nest.split(x, 1)

    split(x)


def test_jaxs_random_keys_batch():
    keys = jax.random.split(jax.random.key(0), 3)
    assert_equal(nest.stack(nest.unstack(keys)), keys)
    assert_equal(nest.concatenate(nest.split(nest.take(keys, [2, 1, 0]), 2)), keys[::-1])


def test_narrow_bcoo_indices_grow_with_the_shape():
    vector = jax_sparse.BCOO((jnp.ones(1), jnp.array([[200]], jnp.uint8)), shape=(250,))
    assert nest.concatenate([vector, vector]).indices.tolist() == [[200], [450]]
    assert nest.pad_and_stack([vector], 0, [300], side="left").indices.tolist() == [[0, 250]]


def test_bcoo_with_known_indices_batches_under_jit_with_repeats_merged():
    indices = jnp.array([[1], [3], [1], [0]])  # 3 is out of range, as BCOO's padding is.

    def twice(values):
        return nest.stack([jax_sparse.BCOO((values, indices), shape=(3,))] * 2).todense()

    assert jax.jit(twice)(jnp.array([1.0, 2.0, 4.0, 8.0])).tolist() == [[8, 5, 0]] * 2


def test_jax_is_never_asked_to_compile_thousands_of_rows_at_once(monkeypatch):
    counts, unstack = [], jnp.unstack
    monkeypatch.setattr(jnp, "unstack", lambda x, axis: counts.append(len(x)) or unstack(x))
    rows = nest.unstack(jnp.arange(3000))
    assert list(map(int, rows)) == list(range(3000)) and 0 < sum(counts) < 200


def test_many_jax_arrays_are_joined_in_order():
    x = jnp.arange(260).reshape(2, 130)
    columns = nest.unstack(x, 1)
    assert_equal(nest.stack(columns, -1), x)
    assert_equal(nest.ravel(columns)[0], x.T.ravel())


CUTS = {
    "unravel": lambda x: nest.ravel([torch.ones(1)] * len(x))[1](x),
    "ragged": lambda x: nest.unstack(nest.RaggedTensor.from_row_lengths(x, [1] * len(x))),
    "split": lambda x: nest.split(x, 1),
}


@pytest.mark.parametrize("name", CUTS)
def test_pytorchs_backward_pass_makes_no_gradient_of_full_size_for_each_piece(name):
    x = torch.ones(256, requires_grad=True)
    pieces = CUTS[name](x)
    sizes, seen, pending = [], set(), [piece.grad_fn for piece in pieces]
    while pending:
        if (node := pending.pop()) not in seen:
            seen.add(node)
            node.register_hook(lambda made, _: sizes.extend(map(torch.numel, made)))
            pending += [parent for parent, _ in node.next_functions]
    torch.cat(pieces).sum().backward()
    assert x.grad.tolist() == [1] * 256 and 256 <= sum(sizes) <= 2 * 256 * 8


@pytest.mark.parametrize("name", ["unravel", "ragged"])
def test_pieces_and_what_they_are_cut_from_may_be_written_to_under_autograd(name):
    x = torch.ones(5, requires_grad=True)
    pieces = CUTS[name](x * 1)
    pieces[1].mul_(3)
    assert torch.autograd.grad(sum(pieces), x)[0].tolist() == [1, 3, 1, 1, 1]
    pieces = CUTS[name](x)
    with torch.no_grad():
        x += 1
    assert torch.autograd.grad(pieces[4] ** 2, x)[0].tolist() == [0, 0, 0, 0, 4]
    assert CUTS[name](torch.zeros(5))[0].add_(x[0]).requires_grad


def test_compiled_pytorch_gives_the_eager_result():
    def function(x):
        batch = nest.pad_and_stack([{"x": x}, {"x": x[:1]}], -1, side="left")
        return nest.concatenate(nest.split(nest.take(batch, [1, 0]), 1)), loss(x)

    x = torch.tensor([1.0, 2.0])
    assert_equal(torch.compile(function, backend="eager")(x), function(x))


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("longest", [3, 5000])
def test_short_and_long_rows_are_padded_as_pad_sequence_does(side, longest):
    rows = [torch.rand(n, requires_grad=True) for n in (1, longest, 0, 1)]
    batch = nest.pad_and_stack(rows, -1, side=side)
    expected = torch.nn.utils.rnn.pad_sequence(rows, True, -1, side)
    assert_equal(batch, expected)
    gradients = (torch.autograd.grad((x**2).sum(), rows) for x in (batch, expected))
    assert_equal(*gradients)


def test_a_batch_whose_size_is_not_known_yet_cannot_lack_a_part():
    def join(x):
        return nest.concatenate([(x, x, 1.0), (x, None, 2.0)], allow_missing=True)

    with pytest.raises(nest.StructureError, match="no other part knows its rows"):
        tf.function(join, [tf.TensorSpec([None, 2])], autograph=False)(tf.eye(2))
