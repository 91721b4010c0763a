"""Under every tracer, a batching call gives the eager result for new inputs too, or is refused."""

import warnings

import jax
import jax.export
import jax.numpy as jnp
import numpy as np
import pytest
import tensorflow as tf
import torch
from programs import run
from torch.fx.experimental.proxy_tensor import make_fx

import nest
from nest.testing import assert_equal


def raveled(x, i):
    vector, unravel = nest.ravel({"x": x, "row": x[0, ...]})
    return vector, unravel(vector * 2)


def ragged(x):
    return nest.RaggedTensor.from_row_lengths(nest.take(x, [0, 1, -1]), [2, 0, 1])


def sparse(x):
    return nest.SparseTensor([[0], [3]], x[0, ...], [4])


# Each takes a float32 matrix of three rows, and a vector of int32 indices.
WITH_ANY_SIZE = {
    "stack": lambda x, i: nest.stack([x, -x], 1),
    "stack, promoted": lambda x, i: nest.stack([x[0, ...], i, [1, 0.5]]),
    "concatenate": lambda x, i: nest.concatenate([x, -x]),
    "concatenate, scalars": lambda x, i: nest.concatenate([x[0, 0], 1, x[1, ...]]),
    "concatenate, rank 0": lambda x, i: nest.concatenate([x[0, 0], x[1, ...]]),
    "take, one row": lambda x, i: nest.take(x, -1),
    "take, a slice": lambda x, i: nest.take(x, slice(1, None)),
    "take, backwards": lambda x, i: nest.take(x, slice(None, None, -2)),
    "take, constants": lambda x, i: nest.take(x, [-1, 0]),
    "take, traced": lambda x, i: nest.take({"x": x, "task": "qa"}, i)["x"],
    "take, a traced scalar": lambda x, i: nest.take(x, i[0]),
    "take, a traced matrix": lambda x, i: nest.take(x, i[:, None]),
    "where": lambda x, i: nest.where(x[..., 0] > 11, {"x": x, "k": "qa"}, {"x": -x, "k": "qa"})[
        "x"
    ],
    "where, a number": lambda x, i: nest.where(i > 0, 0, (x, i), (1, 0)),
}
PUTS = {
    "put, one row": lambda x, i: nest.put(x, -1, x[0, ...], copy=True),
    "put, a slice": lambda x, i: nest.put(x, slice(1, None), x[:2, ...], copy=True),
    "put, backwards": lambda x, i: nest.put(x, slice(1, None, -1), x[:2, ...], copy=True),
    "put, constants": lambda x, i: nest.put(x, [-1, 0], [[1, 2], [3, 4]], copy=True),
    "put, traced": lambda x, i: nest.put(x, i, -x[:2, ...], copy=True),
    "put, a traced scalar": lambda x, i: nest.put(x, i[0], i, copy=True),
    "put, a traced matrix": lambda x, i: nest.put(
        x[None, ...], i[:, None], x[None, :2, None, :], 1, copy=True
    ),
}
CALLS = (
    WITH_ANY_SIZE
    | PUTS
    | {
        "where, a constant mask": lambda x, i: nest.where([True, False, True], x, 0.5),
        "take, a constant mask": lambda x, i: nest.take(x, [True, False, True]),
        "pad_and_stack": lambda x, i: nest.pad_and_stack([x[:, 0], x[:1, 1]], -1, multiple_of=4),
        "pad_and_stack, left": lambda x, i: nest.pad_and_stack([x, x[:1, :1]], side="left", axis=1),
        "pad_and_stack, missing": lambda x, i: nest.pad_and_stack([None, x], allow_missing=True),
        "concatenate, padded": lambda x, i: nest.concatenate([x, x[:, :1]], padding_values=-1),
        "concatenate, missing": lambda x, i: nest.concatenate(
            [(x, x), (x, None)], allow_missing=True
        ),
        "unstack": lambda x, i: nest.unstack(x),
        "split": lambda x, i: nest.split(x, 2),
        "batch_size": lambda x, i: x * nest.batch_size(x),
        "ravel": raveled,
        "ragged": lambda x, i: nest.take(nest.concatenate([ragged(x)] * 2), [5, 0]).to_dense(),
        "sparse": lambda x, i: nest.take(nest.stack([sparse(x), sparse(-x)]), [1]).to_dense(),
    }
)
# These could only be done with the values in hand.
READING = {
    "a mask": lambda x, i: nest.take(x, x[:, 0] > 1),
    "a list of indices": lambda x, i: nest.take(x, [i[0], i[1]]),
    "a slice": lambda x, i: nest.take(x, slice(i[1], None)),
    "indices into a list": lambda x, i: x * nest.take([1, 2, 3], i)[0],
    "a size": lambda x, i: nest.split(x, i[0]),
    "a padded size": lambda x, i: nest.pad_and_stack([x[:1, 0]], None, [i[0]]),
    "a padded shape": lambda x, i: nest.pad_and_stack([x[:1, :1]], None, i + 1),
    "a padding value": lambda x, i: nest.pad_and_stack([x, x[:1, ...]], x[0, 0]),
    "row lengths": lambda x, i: nest.unstack(nest.RaggedTensor.from_row_lengths(x[:2, ...], i)),
    "shared parts": lambda x, i: nest.stack([{"k": x + 0}, {"k": x * 1}], None),
    "a mask for put": lambda x, i: nest.put(x, x[:, 0] % 10 > 3, x[:1, ...], copy=True),
    "putting floats in integers": lambda x, i: nest.put(i, 0, x[0, 0], copy=True),
    "a mask for a list": lambda x, i: x * nest.where(i > 0, [1, 2], [3, 4])[0],
    "floats for integers": lambda x, i: nest.ravel(i)[1](x[0, ...]),
}
EXAMPLE = np.arange(6, dtype="float32").reshape(3, 2), np.array([2, 0], "int32")
OTHER = EXAMPLE[0][::-1] + np.float32(10), np.array([-1, 1], "int32")
LONGER = np.arange(10, dtype="float32").reshape(5, 2), np.array([-2, 4], "int32")


def in_torch(trace):
    def tracer(call, example):
        traced = trace(call, tuple(map(torch.tensor, example)))
        return lambda *inputs: traced(*map(torch.tensor, inputs))

    return torch.tensor, tracer


def exported(call, example, **options):
    module = type("Module", (torch.nn.Module,), {"forward": lambda self, x, i: call(x, i)})()
    return torch.export.export(module, example, strict=False, **options).module()


def compiled(call, example):
    torch.compiler.reset()
    function = torch.compile(call, backend="eager")
    function(*example)
    return function


def vectorized(vmap, stack):
    def tracer(call, example):
        both = lambda inputs: [stack(pair) for pair in zip(example, inputs, strict=True)]  # noqa: E731
        return lambda *inputs: [leaf[1] for leaf in vmap(call)(*both(inputs))]

    return tracer


def tf_function(rows, **options):
    signature = [tf.TensorSpec([rows, 2]), tf.TensorSpec([2], tf.int32)]
    return tf.constant, lambda call, _: tf.function(call, signature, autograph=False, **options)


def jax_export(call, example):
    shape = jax.export.symbolic_shape("rows + 2, 2")
    return jax.export.export(jax.jit(call))(jax.ShapeDtypeStruct(shape, "float32"), example[1]).call


def dask(call, example):
    """Dask is no tracer, but nothing may be computed before the result is."""
    array, callbacks = (pytest.importorskip(f"dask.{name}") for name in ("array", "callbacks"))

    def traced(*inputs):
        with callbacks.Callback(start=lambda _: pytest.fail("computed")):
            leaves = call(*(array.from_array(each, chunks=2) for each in inputs))
        return [leaf.compute(scheduler="sync") for leaf in leaves]

    return traced


def onnx(call, example):
    ndonnx, runtime = pytest.importorskip("ndonnx"), pytest.importorskip("onnxruntime")
    x = ndonnx.argument(shape=(3, 2), dtype=ndonnx.float32)
    i = ndonnx.argument(shape=(2,), dtype=ndonnx.int32)
    outputs = {f"y{number}": leaf for number, leaf in enumerate(call(x, i))}
    session = runtime.InferenceSession(ndonnx.build({"x": x, "i": i}, outputs).SerializeToString())
    return lambda x, i: session.run(list(outputs), {"x": x, "i": i})


ROWS = torch.export.Dim("rows", min=3)
# For each: what makes the eager inputs, and what traces a call on an example.
TRACERS = {
    "torch.jit.trace": in_torch(
        lambda call, example: torch.jit.trace(call, example, check_trace=False)
    ),
    "make_fx": in_torch(lambda call, example: make_fx(call)(*example)),
    "make_fx, before dispatch": in_torch(lambda call, e: make_fx(call, pre_dispatch=True)(*e)),
    "torch.export": in_torch(exported),
    "torch.export, any size": in_torch(lambda *c: exported(*c, dynamic_shapes=({0: ROWS}, None))),
    "torch.compile": in_torch(compiled),
    "functionalize": in_torch(lambda call, _: torch.func.functionalize(call)),
    "torch.vmap": in_torch(vectorized(torch.vmap, torch.stack)),
    "jax.jit": (jnp.asarray, lambda call, _: jax.jit(call)),
    "jax.vmap": (jnp.asarray, vectorized(jax.vmap, jnp.stack)),
    "jax.export, any size": (jnp.asarray, jax_export),
    "tf.function": tf_function(3),
    "tf.function, any size": tf_function(None),
    "XLA": tf_function(3, jit_compile=True),
    "Dask": (np.asarray, dask),
    "ndonnx": (np.asarray, onnx),
}


def assert_traced_is_eager(calls, tracer, inputs):
    """Trace all `calls` as one function, which is much quicker, and run that on `inputs`."""
    eager, trace = TRACERS[tracer]

    def results(x, i):
        return {name: call(x, i) for name, call in calls.items()}

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", torch.jit.TracerWarning)
        leaves = trace(lambda x, i: tuple(nest.flatten(results(x, i))), EXAMPLE)(*inputs)
    expected = results(*map(eager, inputs))
    assert_equal(nest.pack_sequence_as(expected, leaves), expected)


@pytest.mark.parametrize("tracer", TRACERS)
def test_a_traced_call_gives_the_eager_result_for_other_inputs(tracer):
    if "any size" in tracer:
        assert_traced_is_eager(WITH_ANY_SIZE, tracer, LONGER)
    else:
        assert_traced_is_eager(CALLS, tracer, OTHER)


@pytest.mark.parametrize("name", [name for name in CALLS if name not in WITH_ANY_SIZE])
@pytest.mark.parametrize("tracer", [name for name in TRACERS if "any size" in name])
def test_a_call_that_needs_a_size_follows_it_or_is_refused(tracer, name):
    try:
        assert_traced_is_eager({name: CALLS[name]}, tracer, LONGER)
    except (nest.StructureError, IndexError) as error:
        assert "know" in str(error)


@pytest.mark.parametrize("tracer", TRACERS)
def test_a_call_that_would_read_traced_values_is_refused(tracer):
    if tracer == "torch.compile":  # The graph breaks, and nest runs eagerly.
        assert_traced_is_eager(READING, tracer, (OTHER[0], np.array([1, 1], "int32")))
        return
    for name, call in READING.items():
        if (tracer, name) == ("Dask", "a mask"):  # Its result may have an unknown size.
            assert_traced_is_eager({name: call}, tracer, EXAMPLE)
            continue
        with pytest.raises((TypeError, ValueError), match=r"known|traced|an integer|padded_shapes"):
            TRACERS[tracer][1](lambda x, i: (call(x, i), x)[1:], EXAMPLE)(*OTHER)  # noqa: B023


def test_jit_trace_follows_other_shapes_or_raises():
    sized = WITH_ANY_SIZE | {"batch_size": CALLS["batch_size"]}
    assert_traced_is_eager(sized, "torch.jit.trace", LONGER)
    for name, call in CALLS.items():
        if name not in sized and name not in ("ragged", "sparse"):
            with pytest.raises(RuntimeError, match="TorchScript interpreter"):
                assert_traced_is_eager({name: call}, "torch.jit.trace", LONGER)


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning")
def test_an_input_that_was_empty_in_the_example_is_not_dropped():
    traced = torch.jit.trace(lambda *xs: nest.concatenate(xs), (torch.ones(0), torch.ones(1, 2)))
    assert traced(torch.ones(0), torch.zeros(2, 2)).shape == (2, 2)
    with pytest.raises(RuntimeError):
        traced(torch.ones(1, 2), torch.ones(1, 2))


@pytest.mark.skipif(torch.__version__ < "2.12", reason="nest breaks the graph there")
def test_concatenate_take_and_where_compile_to_one_graph():
    def rows(x, i):
        taken = {"x": nest.take(nest.concatenate([x, -x]), i)}
        return nest.where(i > 0, 0, taken), nest.where(i < 0, taken, {"x": i})

    inputs = torch.arange(3), torch.tensor([-1, 1])
    expected = rows(*inputs)
    assert_equal(torch.compile(rows, fullgraph=True, backend="eager")(*inputs), expected)


def test_an_array_that_may_be_empty_does_not_get_another_rounded():
    def traced(join, *dtypes):
        signature = [tf.TensorSpec([None], dtype) for dtype in dtypes]
        return tf.function(lambda *xs: join(xs), signature, autograph=False)

    empty, big = tf.zeros(0, tf.float64), tf.constant([2**53 + 1], tf.int64)
    assert_equal(nest.concatenate([empty, big]), big)
    with pytest.raises(nest.StructureError, match="batch 0 may be empty"):
        traced(nest.concatenate, tf.float64, tf.int64)(empty, big)
    assert traced(nest.concatenate, tf.int32, tf.int64)([1], big)[1] == big[0]
    assert traced(nest.stack, tf.float64, tf.int64)([0.5], [1]).numpy().tolist() == [[0.5], [1]]


def test_no_operation_that_failed_stays_in_a_graph():
    x = torch.tensor([1, 2], dtype=torch.uint16)
    assert make_fx(lambda x: nest.take(x, [-1]))(x)(x).tolist() == [2]


def test_a_negative_axis_counts_from_the_end_at_an_unknown_rank():
    def cuts(x):
        return [nest.take(x, key, axis) for key in (0, slice(1), [-1]) for axis in (-1, -2)]

    x = tf.reshape(tf.range(12), [2, 2, 3])
    assert_equal(tf.function(cuts, [tf.TensorSpec(None, tf.int32)], autograph=False)(x), cuts(x))


def test_lazy_fake_and_wrapped_arrays_are_not_known():
    x, seen = torch.arange(3.0), []
    with torch._subclasses.FakeTensorMode(allow_non_fake_inputs=True):
        assert nest.constant_value(x) is None
    torch.func.grad(lambda y: seen.append(nest.constant_value(x)) or y.sum())(x)
    torch.func.functionalize(lambda y: seen.append(nest.constant_value(y[1:])))(x)
    assert seen == [None, None]
    assert nest.constant_value(pytest.importorskip("dask.array").ones(2)) is None


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
@pytest.mark.parametrize("tracer", ["make_fx", "jax.jit", "XLA"])
def test_a_narrow_index_reaches_any_row(tracer, dtype):
    indices = np.array([-1, 100]).astype(dtype)
    traced = {
        "make_fx": lambda x, i: make_fx(lambda x, i: nest.take(x, i))(x, i * 0)(x, i),
        "jax.jit": jax.jit(nest.take),
        "XLA": tf.function(nest.take, jit_compile=True),
    }[tracer]
    rows = traced(*map(TRACERS[tracer][0], (np.arange(300), indices)))
    assert nest.constant_value(rows).tolist() == np.arange(300)[indices].tolist()


def test_jax_needs_no_implicit_transfer():
    x, i = map(jnp.asarray, EXAMPLE)
    short, narrow, many, vector = x[:1], x[:, :1], jnp.arange(100), jnp.ones(8)

    def calls():
        keys = 1, slice(1, None), slice(None, None, -1), [2, 0], i
        return [
            [nest.take(x, key) for key in keys],
            (nest.split(x, 2), nest.unstack(x), nest.unstack(many), nest.ravel([x, x])[0]),
            (nest.pad_and_stack([x, short, []], -1), nest.ravel([x, short])[1](vector)),
            nest.concatenate([x, narrow, [[1]]], padding_values=-1),
            nest.pad_and_stack([None, x], allow_missing=True),
        ]

    with jax.transfer_guard("disallow"):
        found = calls()
    assert_equal(found, calls())


def test_jax_compiles_nothing_for_a_new_pattern_of_lengths_or_weak_types(caplog):
    rows = {width: jnp.ones((2, width)) for width in range(1, 5)}
    scalars = jnp.asarray(1.0), jnp.float32(1)

    def join(pattern):
        nest.stack([scalars[number % 2] for number in pattern])
        return nest.concatenate([rows[number] for number in pattern], padding_values=0)

    with jax.log_compiles():
        join([1, 2, 3, 4, 1, 1, 1])
        assert "Compiling" in caplog.text
        caplog.clear()
        assert join([2, 2, 1, 3, 4, 4, 1]).sum(1)[::2].tolist() == [2, 2, 1, 3, 4, 4, 1]
    assert "stack" not in caplog.text and "concatenate" not in caplog.text


@pytest.mark.skipif(not hasattr(jax, "set_mesh"), reason="needs explicit sharding")
def test_jax_takes_explicitly_sharded_indices():
    program = """
        import jax, numpy as np, nest
        with jax.set_mesh(jax.make_mesh((2,), ("x",))):
            x, i = jax.device_put((np.arange(4), np.array([-1, 1])), jax.P("x"))
            print(nest.take(x, i).tolist(), jax.jit(nest.take)(x, i).tolist())
    """
    assert run(program, XLA_FLAGS="--xla_force_host_platform_device_count=2") == "[3, 1] [3, 1]"


def test_padding_needs_no_private_call_to_tell_a_transform(monkeypatch):
    monkeypatch.delattr(torch._C, "_are_functorch_transforms_active")
    assert nest.pad_and_stack([torch.ones(2), torch.ones(1)]).tolist() == [[1, 1], [1, 0]]


@pytest.mark.filterwarnings("error:__array__ implementation", "ignore::torch.jit.TracerWarning")
@pytest.mark.filterwarnings("ignore:`torch.jit.trace` is deprecated")
def test_a_traced_size_is_not_handed_to_numpy_as_a_tensor():
    def densified(x):
        return nest.RaggedTensor.from_row_lengths(x, [2, 1]).to_dense()

    assert torch.jit.trace(densified, torch.ones(3))(torch.arange(3.0)).tolist() == [[0, 1], [2, 0]]
