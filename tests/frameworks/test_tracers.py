"""Under every tracer, a batching call gives the eager result for new inputs too, or is refused."""

import warnings

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import tensorflow as tf
import torch
from torch.fx.experimental.proxy_tensor import make_fx

import nest
from nest.testing import assert_equal


def raveled(x, i):
    vector, unravel = nest.ravel({"x": x, "row": x[0, ...]})
    return vector, unravel(vector * 2)


def ragged(x):
    return nest.RaggedTensor.from_row_lengths(x, [2, 0, 1])


def sparse(x):
    return nest.SparseTensor([[0], [3]], x[0, ...], [4])


# Each takes a float32 matrix of three rows, and a vector of int32 indices.
CALLS = {
    "stack": lambda x, i: nest.stack([x, -x], 1),
    "stack, promoted": lambda x, i: nest.stack([x[0, ...], i, [1, 0.5]]),
    "concatenate": lambda x, i: nest.concatenate([x, -x]),
    "concatenate, scalars": lambda x, i: nest.concatenate([x[0, 0], 1, x[1, ...]]),
    "take, one row": lambda x, i: nest.take(x, -1),
    "take, a slice": lambda x, i: nest.take(x, slice(1, None)),
    "take, backwards": lambda x, i: nest.take(x, slice(None, None, -2)),
    "take, constants": lambda x, i: nest.take(x, [-1, 0]),
    "take, traced": lambda x, i: nest.take({"x": x, "task": "qa"}, i)["x"],
    "take, a traced scalar": lambda x, i: nest.take(x, i[0]),
    "take, a traced matrix": lambda x, i: nest.take(x, i[:, None]),
    "take, a constant mask": lambda x, i: nest.take(x, [True, False, True]),
    "pad_and_stack": lambda x, i: nest.pad_and_stack([x[:, 0], x[:1, 1]], -1, multiple_of=4),
    "pad_and_stack, left": lambda x, i: nest.pad_and_stack([x, x[:1, :1]], side="left", axis=1),
    "pad_and_stack, missing": lambda x, i: nest.pad_and_stack([None, x], allow_missing=True),
    "concatenate, padded": lambda x, i: nest.concatenate([x, x[:, :1]], padding_values=-1),
    "concatenate, missing": lambda x, i: nest.concatenate([(x, x), (x, None)], allow_missing=True),
    "unstack": lambda x, i: nest.unstack(x),
    "split": lambda x, i: nest.split(x, 2),
    "batch_size": lambda x, i: x * nest.batch_size(x),
    "ravel": raveled,
    "ragged": lambda x, i: nest.take(nest.concatenate([ragged(x)] * 2), [5, 0]).to_dense(),
    "sparse": lambda x, i: nest.take(nest.stack([sparse(x), sparse(-x)]), [1]).to_dense(),
}
WITH_ANY_SIZE = list(CALLS)[:11]
# These could only be done with the values in hand.
READING = {
    "a mask": lambda x, i: nest.take(x, x[:, 0] > 1),
    "a list of indices": lambda x, i: nest.take(x, [i[0], i[1]]),
    "a slice": lambda x, i: nest.take(x, slice(i[1], None)),
    "indices into a list": lambda x, i: x * nest.take([1, 2, 3], i)[0],
    "a size": lambda x, i: nest.split(x, i[0]),
    "a padding value": lambda x, i: nest.pad_and_stack([x, x[:1, ...]], x[0, 0]),
    "row lengths": lambda x, i: nest.unstack(nest.RaggedTensor.from_row_lengths(x[:2, ...], i)),
    "shared parts": lambda x, i: nest.stack([{"k": x + 0}, {"k": x * 1}], None),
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


def outcome(call, tracer, inputs):
    """Return what the traced call gives for `inputs`, and what the eager one does."""
    eager, trace = TRACERS[tracer]

    def leaves(x, i):
        return tuple(nest.flatten(call(x, i)))

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", torch.jit.TracerWarning)
        return tuple(trace(leaves, EXAMPLE)(*inputs)), leaves(*map(eager, inputs))


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("tracer", TRACERS)
def test_a_traced_call_gives_the_eager_result_for_other_inputs(tracer, name):
    if "any size" not in tracer:
        assert_equal(*outcome(CALLS[name], tracer, OTHER))
    elif name in WITH_ANY_SIZE:
        assert_equal(*outcome(CALLS[name], tracer, LONGER))
    else:
        with pytest.raises((nest.StructureError, IndexError, TypeError), match="known"):
            outcome(CALLS[name], tracer, LONGER)


@pytest.mark.parametrize("name", READING)
@pytest.mark.parametrize("tracer", TRACERS)
def test_a_call_that_would_read_traced_values_is_refused(tracer, name):
    if tracer == "torch.compile":  # The graph breaks, and nest runs eagerly.
        inputs = OTHER[0], np.array([1, 1], "int32")
        assert_equal(*outcome(READING[name], tracer, inputs))
    else:
        with pytest.raises((TypeError, ValueError), match="known|an integer"):
            outcome(READING[name], tracer, OTHER)


@pytest.mark.parametrize("name", [name for name in CALLS if name not in ("batch_size", "sparse")])
def test_jit_trace_follows_other_shapes_or_raises(name):
    try:
        found = outcome(CALLS[name], "torch.jit.trace", LONGER)
    except RuntimeError:
        assert name not in WITH_ANY_SIZE
    except (IndexError, ValueError):  # The eager call is refused.
        assert name in ("take, a constant mask", "ragged")
    else:
        assert_equal(*found)
