"""`put` and `where`, beside tensordict's own and beside `jax.tree.map` with the bare operation."""

import itertools

import jax
import numpy as np
import torch
from tensordict import TensorDict
from timing import Case, race

import nest

SHAPES = {
    "small": {"observation": [8], "action": [2], "next": {"observation": [8], "reward": []}},
    "large": {
        "observation": {"pixels": [3, 32, 32], "joints": [24]},
        "memory": {f"layer{n}": {"h": [256], "c": [256]} for n in range(4)},
        "action": [6],
        "reward": [],
    },
}
# The rows of the buffer, of a block that is put, and of the batches that `where` chooses between.
ROWS = {"small": (1000, 8, 8), "large": (2000, 256, 256)}
# For each framework: what converts a NumPy array, and its `where`.
FRAMEWORKS = {
    "NumPy": (np.asarray, np.where),
    "PyTorch": (torch.tensor, torch.where),
    "JAX": (jax.numpy.asarray, jax.numpy.where),
}
# nest's statement, the map's, and tensordict's.
CASES = {
    "`put` a step": (
        "nest.put(buffer, 3, step, copy=copy)",
        "jax.tree.map(write_step, buffer, step)",
        "buffer[3] = step",
    ),
    "`put` a block": (
        "nest.put(buffer, indices, block, copy=copy)",
        "jax.tree.map(write_block, buffer, block)",
        "buffer[indices] = block",
    ),
    "`where` of two": (
        "nest.where(mask, a, b)",
        "jax.tree.map(choose, a, b)",
        "a.where(mask, b)",
    ),
    "`where` with 0": (
        "nest.where(mask, 0, b)",
        "jax.tree.map(reset, b)",
        "b.masked_fill(mask, 0)",
    ),
}


def writer(key, is_immutable):
    def write(array, rows):
        array[key] = rows
        return array

    return (lambda array, rows: array.at[key].set(rows)) if is_immutable else write


def variables_for(framework, size):
    (convert, where), (capacity, block, count) = FRAMEWORKS[framework], ROWS[size]
    rng = np.random.default_rng(0)

    def batch(*rows):
        def draw(shape):
            return convert(rng.random([*rows, *shape], "float32"))

        return nest.map_structure(draw, SHAPES[size], only=list)

    def along(array):
        return mask.reshape(-1, *[1] * (array.ndim - 1))

    indices, mask = convert(rng.permutation(capacity)[:block]), convert(rng.random(count) < 0.25)
    return {
        "nest": nest,
        "jax": jax,
        "indices": indices,
        "mask": mask,
        "copy": framework == "JAX",
        "buffer": batch(capacity),
        "step": batch(),
        "block": batch(block),
        "a": batch(count),
        "b": batch(count),
        "write_step": writer(3, framework == "JAX"),
        "write_block": writer(indices, framework == "JAX"),
        "choose": lambda a, b: where(along(a), a, b),
        "reset": lambda b: where(along(b), 0, b),
    }


def with_tensor_dicts(variables):
    def wrapped(name):
        return TensorDict(variables[name], nest.flatten(variables[name])[0].shape[: name != "step"])

    return variables | {name: wrapped(name) for name in ("buffer", "step", "block", "a", "b")}


def main():
    for framework, size in itertools.product(FRAMEWORKS, SHAPES):
        # Checking shares a tensor's memory with NumPy, so it gets tensors of its own.
        variables, checked = variables_for(framework, size), variables_for(framework, size)
        for name, (ours, mapped, own) in CASES.items():
            if framework == "JAX":
                ours, mapped = (f"jax.block_until_ready({each})" for each in (ours, mapped))
            found = nest.map_structure(np.copy, eval(ours, checked))
            nest.testing.assert_equal(found, eval(mapped, checked))
            entries = {"nest": (ours, variables), "`jax.tree.map`": (mapped, variables)}
            if framework == "PyTorch":
                wrapped = with_tensor_dicts(variables)
                entries["tensordict"] = own, wrapped
                on_theirs = {"nest": (ours, wrapped), "tensordict": (own, wrapped)}
                yield Case(f"{name}, TensorDict", size, race(on_theirs))
            yield Case(f"{name}, {framework}", size, race(entries))
