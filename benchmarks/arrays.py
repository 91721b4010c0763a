"""Structures and batching beside what people use today."""

import tracemalloc

import jax
import numpy as np
import tensorflow as tf
import tree
import workloads
from dm_env import specs
from tensorflow.python.data.util import structure as tf_structure
from timing import micro, print_table, race
from torch.utils.data import default_collate

import nest


def small_sample():
    vector = np.ones(8, "float32")
    return {
        "observation": vector.copy(),
        "action": np.ones(2, "float32"),
        "reward": np.float32(1),
        "done": np.False_,
        "next": {"observation": vector.copy(), "step": np.int64(3)},
    }


def cases():
    """Yield (task, variables, nest's statement, {rival: statement})."""
    step = workloads.time_step()
    variables = {
        "step": step,
        "structure": nest.Structure.from_value(step),
        "spec": nest.map_structure(lambda x: specs.Array(x.shape, x.dtype), step),
        "check": lambda spec, value: spec.validate(value),
    }
    rivals = {"dm_env with dm-tree": "tree.map_structure(check, spec, step)"}
    yield "validate a time step", variables, "structure.validate(step)", rivals

    makers = (lambda x: tf.float32, lambda x: tf.TensorShape(x.shape), lambda x: tf.Tensor)
    variables = {"triple": [nest.map_structure(make, step) for make in makers]}
    rivals = {"TensorFlow": "tf_structure.convert_legacy_structure(*triple)"}
    yield "convert a legacy triple", variables, "nest.convert_legacy_structure(*triple)", rivals

    rivals = {
        "jax.tree.map with np.stack": "jax.tree.map(lambda *xs: np.stack(xs), *samples)",
        "default_collate": "default_collate(samples)",
    }
    variables = {"samples": [small_sample() for _ in range(256)]}
    yield "stack 256 small samples", variables, "nest.stack(samples)", rivals

    samples = images()
    variables = {"samples": samples, "columns": list(zip(*map(nest.flatten, samples), strict=True))}
    rivals = {"bare np.stack": "[np.stack(column) for column in columns]"}
    yield "stack 64 images", variables, "nest.stack(samples)", rivals


def images():
    return [{"image": np.ones((3, 224, 224), "float32"), "label": np.int64(1)} for _ in range(64)]


def main():
    modules = {"nest": nest, "tree": tree, "jax": jax, "np": np, "tf_structure": tf_structure}
    rows = []
    for task, variables, statement, rivals in cases():
        variables |= modules | {"default_collate": default_collate}
        entries = {name: (code, variables) for name, code in {"nest": statement, **rivals}.items()}
        times = race(entries, rounds=25)
        for rival in rivals:
            ratio = f"{times[rival] / times['nest']:.2f}×"
            rows.append([task, micro(times["nest"]), rival, micro(times[rival]), ratio])
    print_table("Structures and batching", ["", "nest, µs", "rival", "rival, µs", "speed"], rows)

    samples = images()
    tracemalloc.start()
    size = sum(leaf.nbytes for leaf in nest.flatten(nest.stack(samples)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(f"\nStacking the images peaks at {peak / size:.3f}× the size of the result.")
