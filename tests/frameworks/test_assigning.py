"""`put` and `where` on the frameworks' arrays and containers."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import tensorflow as tf
import torch
from hypothesis import given
from hypothesis import strategies as st
from programs import run

import nest
from nest._batching import assign
from nest.testing import assert_equal

both_ways = pytest.mark.parametrize("copies", [False, True], ids=["in place", "copy"])
KEYS = [-1, slice(1, None), slice(None, None, -2), [2, 0], [[0], [2]], [True, False, True], []]


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("library", ["torch", "array_api_strict"])
def test_a_write_in_place_agrees_with_numpy(library, axis):
    convert = pytest.importorskip(library).asarray
    for key in KEYS:
        expected = np.arange(27.0).reshape(3, 3, 3)
        batch, rows = convert(expected.copy()), -nest.take(expected, key, axis)
        assert nest.put(batch, key, rows, axis) is batch
        assert_equal(batch, nest.put(expected, key, rows, axis))


@pytest.mark.parametrize("convert", [jnp.asarray, tf.constant, tf.Variable])
def test_an_array_that_cannot_be_written_names_the_remedy(convert):
    batch = {"a": np.zeros(2), "b": convert(np.zeros(2, "float32"))}
    with pytest.raises(nest.StructureError, match=r"at \['b'\].*cannot be written.*copy=True"):
        nest.put(batch, 0, {"a": 1, "b": 1})
    assert not batch["a"].any()
    assert_equal(nest.put(batch, 0, {"a": 1, "b": 1}, copy=True)["b"], np.array([1, 0], "float32"))


DTYPES = st.sampled_from(["bool", "uint8", "int32", "int64", "float16", "float32", "float64"])
NUMBERS = st.sampled_from([0, 1, True, -1, 256, 0.5, 1e-50, 1e39, 2**24 + 1, 2**63, float("nan")])


@st.composite
def steps(draw):
    """Draw what makes a batch, a key and rows. Most fit, and the others nearly do."""
    key = draw(st.sampled_from([1, -1, 3, slice(1, 3), slice(None, None, -2), [2, 0], [1, 1]]))
    leaves, rows = [], []
    for _ in range(draw(st.integers(1, 3))):
        dtype, inner = draw(DTYPES), draw(st.sampled_from([(), (2,)]))
        shape = (*[2] * (type(key) is not int), *inner)
        leaves.append(np.zeros((draw(st.sampled_from([3] * 9 + [4])), *inner), dtype))
        number = draw(st.just(1) | NUMBERS)
        with np.errstate(all="ignore"):
            new = np.full(shape, number).astype(draw(st.just(dtype) | DTYPES))
        rows.append(
            draw(st.sampled_from([new, new, new[()], new.tolist(), number, new[None], None]))
        )
    return leaves, key, rows


@pytest.mark.parametrize("convert", [np.array, torch.tensor])
@given(steps(), st.booleans())
def test_the_fast_path_writes_or_refuses_what_the_slow_one_does(convert, step, are_own):
    leaves, key, rows = step
    rows = [convert(new) if are_own and type(new) is np.ndarray else new for new in rows]

    def outcome():
        batch = [*map(convert, leaves), None]
        try:
            nest.put(batch, key, [*rows, None])
        except (nest.StructureError, IndexError) as error:
            return repr(error), repr(batch)
        return repr([leaf.tolist() for leaf in batch[:-1]])

    fast = outcome()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(assign, "plainly_fitted", lambda *_: None)
        assert fast == outcome()


@pytest.mark.parametrize("convert", [np.array, torch.tensor])
def test_an_environments_step_takes_the_fast_path(convert, monkeypatch):
    monkeypatch.delattr(assign, "fitted")
    buffer = {"obs": np.zeros((2, 3), "f"), "reward": np.zeros(2, "f"), "done": np.zeros(2, bool)}
    buffer = nest.map_structure(convert, buffer) | {"memory": None}
    nest.put(buffer, 0, {"obs": np.ones(3), "reward": np.float64(1), "done": True, "memory": None})
    nest.put(buffer, [1], nest.take(buffer, slice(1, None, -2)) | {"reward": np.ones(1)})
    assert buffer["reward"].tolist() == [1, 1]


def inference_tensor():
    with torch.inference_mode():
        return torch.zeros(2)


@pytest.mark.parametrize(
    "make",
    [
        lambda: torch.zeros(2, requires_grad=True),
        lambda: (torch.zeros(2, 2, requires_grad=True) + 0).unbind()[0],
        lambda: torch.zeros(1).expand(2),
        inference_tensor,
    ],
)
def test_a_tensor_that_pytorch_would_refuse_is_found_before_any_write(make):
    batch = torch.zeros(2), make()
    with pytest.raises(nest.StructureError, match=r"at \[1\].*copy=True"):
        nest.put(batch, 0, (1, 1))
    assert not batch[0].any()
    assert nest.put(batch, 0, (1, 1), copy=True)[1].tolist() == [1, 0]


def test_a_tensor_from_outside_vmap_is_found_before_any_write():
    x, y = torch.zeros(2, 3), torch.zeros(3)
    with pytest.raises(nest.StructureError, match="copy=True"):
        torch.vmap(lambda x, row: nest.put((x, y), 0, (row, row)))(x, torch.ones(2))
    assert not x.any()


@pytest.mark.parametrize("key", [0, slice(1)])
def test_a_copy_of_overlapping_windows_has_rows_of_its_own(key):
    windows = torch.arange(3).unfold(0, 2, 1)
    result = nest.put(windows, key, nest.take(windows, key) + 8, copy=True)
    assert result.tolist() == [[8, 9], [1, 2]]


def test_nothing_is_broadcast_to_a_size_that_is_not_known():
    signature = [tf.TensorSpec([None], tf.bool), *[tf.TensorSpec([None, None])] * 2]
    choose, x = tf.function(nest.where, signature, autograph=False), tf.ones((2, 2))
    assert choose([True, False], x, -x).numpy().tolist() == [[1, 1], [-1, -1]]
    for arguments in ([True], x, x), ([True, False], x, x[:1]), ([True, False], x[:1], x[:1]):
        with pytest.raises(tf.errors.InvalidArgumentError, match="one shape"):
            choose(*arguments)
    for call in (
        lambda x: nest.where(x[:, 0] > 0, x, tf.ones((1, 1))),
        lambda x: nest.put(x, 0, [1.0], copy=True),
    ):
        with pytest.raises(nest.StructureError):
            tf.function(call, signature[1:2], autograph=False)(x)


@pytest.mark.parametrize("axis", [0, -1])
@pytest.mark.parametrize(
    "call",
    [
        lambda mask, x, axis: nest.put(x, 0, x, axis, copy=True),
        lambda mask, x, axis: nest.where(mask, x, x, axis),
        lambda mask, x, axis: nest.where(mask, 0, x, axis),
    ],
)
def test_a_leaf_of_unknown_rank_takes_no_new_rows(call, axis):
    function = tf.function(lambda mask, x: call(mask, x, axis), autograph=False)
    with pytest.raises(nest.StructureError, match="its rank is unknown"):
        function.get_concrete_function(tf.TensorSpec([None], tf.bool), tf.TensorSpec(None))


def test_a_cache_takes_only_rows_of_its_own_length():
    transformers = pytest.importorskip("transformers", "5.0")
    sizes = {"hidden_size": 4, "num_attention_heads": 1, "num_key_value_heads": 1}
    config = transformers.MistralConfig(**sizes, num_hidden_layers=1, sliding_window=3)

    def cache(rows, length):
        made = transformers.DynamicCache(config=config)
        made.update(*torch.full((2, rows, 1, length, 4), float(rows)), 0)
        return made

    assert nest.put(cache(2, 4), [1], cache(1, 4)).layers[0].keys[:, 0, 0, 0].tolist() == [2, 1]
    with pytest.raises(nest.StructureError, match="cumulative_length"):
        nest.put(cache(2, 4), [1], cache(1, 7))


def test_autograd_records_a_write_and_no_grad_allows_any():
    weight, outputs = torch.nn.Parameter(torch.ones(2)), torch.zeros(3, 2)
    for step in range(3):
        nest.put(outputs, step, weight * step)
    outputs.sum().backward()
    with torch.no_grad():
        nest.put(weight, 0, 5)
    assert weight.grad.tolist() == [3, 3] and weight.tolist() == [5, 1]


def test_a_mask_that_is_filled_again_does_not_change_the_gradient():
    x, done = torch.ones(2, requires_grad=True), np.array([True, False])
    total = nest.where(done, 0, x).sum()
    done[:] = False
    assert torch.autograd.grad(total, x)[0].tolist() == [0, 1]


def loss(x, rows, mask):
    batch = nest.put({"x": x}, [2, 0, 2], {"x": rows}, copy=True)
    chosen = nest.where(mask, batch, {"x": 10 * x})
    return nest.where(mask, chosen, 0)["x"] + chosen["x"]


def in_torch(*inputs):
    x, rows, mask = map(torch.tensor, inputs)
    return torch.autograd.grad(
        loss(x.requires_grad_(), rows.requires_grad_(), mask).sum(), (x, rows)
    )


def in_tensorflow(*inputs):
    x, rows, mask = map(tf.constant, inputs)
    with tf.GradientTape() as tape:
        tape.watch([x, rows])
        total = tf.reduce_sum(loss(x, rows, mask))
    return tuple(map(tf.convert_to_tensor, tape.gradient(total, [x, rows])))


@pytest.mark.parametrize(
    "gradient", [in_torch, jax.jit(jax.grad(lambda *xs: loss(*xs).sum(), (0, 1))), in_tensorflow]
)
def test_gradients_flow_through_put_and_where(gradient):
    ones = np.ones(3, "float32")
    assert_equal(
        gradient(ones, ones, np.array([False, True, True])),
        tuple(np.array([[10, 2, 0], [0, 0, 2]], "float32")),
    )


@both_ways
def test_every_leaf_gets_the_last_of_many_rows_with_one_index(copies):
    count = 100_000  # PyTorch writes so many in parallel.
    rows = torch.arange(count), torch.arange(count)[:, None].repeat(1, 3)
    batch = nest.put(nest.take(rows, [0, 0]), torch.arange(count) % 2, rows, copy=copies)
    assert_equal(batch, nest.take(rows, [-2, -1]))


def test_tensors_that_lie_in_the_batch_are_read_before_it_is_written():
    current, previous = torch.tensor([[1], [2]]), torch.tensor([[3], [4]])
    nest.put((current, previous), 0, ([9], current[0].detach()))
    nest.put((current, previous), 1, ([8], current.numpy()[1]))
    assert (current.tolist(), previous.tolist()) == ([[9], [8]], [[1], [2]])
    array = np.arange(4)
    nest.put(torch.from_numpy(array), slice(1, None), torch.from_numpy(array[:3]))
    assert array.tolist() == [0, 0, 1, 2]
    shifted = torch.arange(4)
    assert nest.put(shifted, slice(1, None), shifted[:-1]).tolist() == [0, 0, 1, 2]


@pytest.mark.parametrize("convert", [np.array, torch.tensor])
def test_rows_are_read_first_though_another_framework_lent_the_batch_their_memory(convert):
    current, previous = convert([[1], [2]]), convert([[3], [4]])
    nest.put((torch.from_dlpack(current), previous), 0, ([9], current[0]))
    assert (current.tolist(), previous.tolist()) == ([[9], [2]], [[1], [4]])


@both_ways
@pytest.mark.parametrize(
    "dtype", ["bool", "uint16", "uint64", "bfloat16", "float8_e4m3fn", "complex64"]
)
def test_pythons_and_numpys_values_take_any_of_pytorchs_dtypes(dtype, copies):
    batch = torch.zeros(5, dtype=getattr(torch, dtype))
    for key, rows in ((0, 1), (1, np.float64(1)), ([2], [1]), ([3], np.ones(1, "int64"))):
        batch = nest.put(batch, key, rows, copy=copies)
    assert batch.dtype == getattr(torch, dtype) and batch.tolist() == [1, 1, 1, 1, 0]


@pytest.mark.parametrize("convert", [torch.tensor, jnp.asarray, tf.constant])
def test_a_value_that_does_not_fit_is_refused_in_any_framework(convert):
    batch = convert(np.zeros(2, "int8"))
    for rows in (128, 0.5, np.int64(2**40), convert(np.float32(0.5)), "text", np.ma.masked):
        with pytest.raises(nest.StructureError):
            nest.put(batch, 0, rows, copy=True)
    assert_equal(nest.put(batch, 0, convert(np.int32(7)), copy=True), np.array([7, 0], "int8"))


def test_nothing_but_numpys_and_pythons_values_is_moved():
    for batch, rows in (
        (np.zeros(2), torch.ones(())),
        (torch.zeros(2), jnp.ones(())),
        (torch.zeros(2), torch.ones((), device="meta")),
    ):
        with pytest.raises(nest.StructureError, match="move one of them"):
            nest.put(batch, 0, rows)
    with pytest.raises(nest.StructureError, match="stack its items first"):
        nest.put(torch.zeros(2), [0], [torch.ones(())])


def test_one_mask_serves_leaves_of_several_frameworks():
    batch = torch.ones(2), jnp.ones(2), np.ones(2, "float32"), tf.ones(2)
    for mask in (torch.tensor([True, False]), jnp.array([True, False])):
        result = nest.where(mask, 0, batch)
        assert list(map(type, result)) == list(map(type, batch))
        assert_equal(result, (np.array([0, 1], "float32"),) * 4)


def test_jaxs_random_keys_and_tensorflows_text_take_new_rows():
    old, new = jax.random.split(jax.random.key(0)), jax.random.split(jax.random.key(1))
    expected = jnp.stack([new[0], old[1]])
    assert_equal(nest.where([True, False], new, old), expected)
    assert_equal(nest.put(old, 0, new[0], copy=True), expected)
    assert nest.put(tf.constant(["a", "b"]), 1, "long", copy=True).numpy().tolist() == [
        b"a",
        b"long",
    ]
    with pytest.raises(nest.StructureError):
        nest.where([True, False], 0, old)


def test_units_are_converted_or_refused_before_any_write():
    units = pytest.importorskip("astropy.units")
    batch = np.zeros(2), np.zeros(2) * units.m
    for rows in ((1, 1 * units.s), (1, 1), (1 * units.m, 1 * units.m)):
        with pytest.raises(nest.StructureError):
            nest.put(batch, 0, rows)
    assert not batch[0].any()
    assert nest.put(batch, 0, (1, 2 * units.km))[1].value.tolist() == [2000, 0]
    chosen = nest.where([False, True], np.ones(2) * units.km, batch[1])
    assert chosen.to_value("m").tolist() == [2000, 1000]


@pytest.mark.skipif(not hasattr(jax, "set_mesh"), reason="needs explicit sharding")
def test_jax_keeps_an_explicit_sharding():
    program = """
        import jax, numpy as np, nest
        with jax.set_mesh(jax.make_mesh((2,), ("x",))):
            x, mask = jax.device_put((np.arange(4), np.arange(4) > 2), jax.P("x"))
            for y in nest.put(x, [1], [9], copy=True), nest.where(mask, 0, x):
                print(y.tolist(), y.sharding == x.sharding)
    """
    printed = run(program, XLA_FLAGS="--xla_force_host_platform_device_count=2")
    assert printed.splitlines() == ["[0, 9, 2, 3] True", "[0, 1, 2, 0] True"]


@pytest.fixture
def make():
    tensordict = pytest.importorskip("tensordict")

    def make(value, *size):
        inner = {"y": torch.full([*size, 2], value)}
        return tensordict.TensorDict({"x": torch.full(size, value), "next": inner}, size)

    return make


def seen(batch):
    return batch.batch_size, nest.map_structure(
        torch.Tensor.tolist, batch.to_dict(), only=torch.Tensor
    )


@both_ways
def test_a_tensor_dict_is_written_as_by_its_own_assignment(make, copies):
    for key, rows in ((1, make(1.0, 2)), (torch.tensor([2, 0]), make(1.0, 2, 2))):
        expected = make(0.0, 3, 2)
        expected[key] = rows
        for new in (rows, rows.to_dict()):
            assert seen(nest.put(make(0.0, 3, 2), key, new, copy=copies)) == seen(expected)
    mask, a, b = torch.tensor([True, False]), make(0.0, 2), make(1.0, 2)
    assert seen(nest.where(mask, a, b)) == seen(a.where(mask, b)) == seen(nest.where(mask, 0, b))


def test_what_a_tensor_dict_keeps_elsewhere_needs_a_copy(make):
    lazy = pytest.importorskip("tensordict").lazy_stack([make(0.0), make(0.0)])
    named = nest.stack([make(0.0).set_non_tensor("name", name) for name in "ab"])
    step = make(1.0).set_non_tensor("name", "c")
    for batch, rows, message in ((lazy, make(1.0), "a copy"), (named, step, "non-tensor")):
        with pytest.raises(nest.StructureError, match=f"{message}.*copy=True"):
            nest.put(batch, 1, rows)
        result = nest.put(batch, 1, rows, copy=True)
        assert (batch["x"].tolist(), result["x"].tolist()) == ([0, 0], [0, 1])
        assert type(result) is type(batch) and result.batch_size == (2,)
    assert list(result["name"]) == ["a", "c"]
    assert list(nest.where([False, True], named, nest.take(result, [1, 0]))["name"]) == ["c", "b"]


def test_a_tensorclass_is_written_in_place():
    @pytest.importorskip("tensordict").tensorclass
    class Step:
        x: torch.Tensor
        task: str

    batch = Step(torch.zeros(2), "qa", batch_size=[2])
    assert nest.put(batch, 1, Step(torch.ones(()), "qa", batch_size=[])).x.tolist() == [0, 1]
    assert nest.where([True, False], 5, batch).x.tolist() == [5, 1]


def test_a_tokenizers_encodings_are_not_left_stale():
    transformers, tokenizers = map(pytest.importorskip, ("transformers", "tokenizers"))
    batch = transformers.BatchEncoding({"input_ids": torch.zeros(1, 2)}, [tokenizers.Encoding()])
    with pytest.raises(nest.StructureError, match="encodings"):
        nest.put(batch, 0, {"input_ids": [1, 2]})
    assert nest.put(batch, 0, {"input_ids": [1, 2]}, copy=True).encodings is None


@pytest.mark.parametrize(
    "views",
    [
        lambda x: [x[:-1], x[1:]],
        lambda x: [x, x.numpy()],
        lambda x: [torch.from_numpy(x.numpy()[:-1]), torch.from_numpy(x.numpy()[1:])],
        lambda x: [x.unfold(0, 2, 1)],
    ],
)
def test_tensors_that_overlap_are_not_written_in_place(views):
    batch = views(whole := torch.zeros(4))
    rows = nest.map_structure(lambda leaf: leaf[0] + 1, batch)
    with pytest.raises(nest.StructureError, match=r"overlap.*copy=True"):
        nest.put(batch, 0, rows)
    assert not whole.any()


def test_columns_of_one_tensor_are_written_in_place():
    whole = torch.zeros(2, 3)
    nest.put({"x": whole[:, :2], "y": whole[:, 2]}, 1, {"x": torch.ones(2), "y": 2.0})
    assert whole.tolist() == [[0, 0, 0], [1, 1, 2]]
