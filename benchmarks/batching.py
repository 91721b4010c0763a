"""Batching beside what a user would write without nest."""

import functools
import statistics
import sys
import time
import tracemalloc

import jax
import jax.numpy as jnp
import numpy as np
import torch
from optree.integrations import jax as optree_jax
from optree.integrations import numpy as optree_numpy
from optree.integrations import torch as optree_torch
from timing import micro, print_table, race
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader, default_collate

import nest

COUNTS = (8, 64, 512)
ROUNDS = 15
CONVERSIONS = {
    "NumPy": lambda x: x[()],
    "PyTorch": torch.tensor,
    "JAX": jnp.asarray,
    "lists": np.ndarray.tolist,
}


def transition(convert, *rows):
    def leaf(dtype, *shape):
        return convert(np.ones((*rows, *shape), dtype))

    return {
        "observation": leaf("float32", 8),
        "action": leaf("float32", 2),
        "reward": leaf("float32"),
        "done": leaf("bool"),
        "next": {"observation": leaf("float32", 8), "step": leaf("int32")},
    }


def tokens(convert, number):
    ids = np.arange(1000, 1016 + number * 4 * 7 % 52)
    return {"input_ids": convert(ids), "attention_mask": convert(ids**0), "labels": convert(ids)}


def parameters(convert, count):
    shapes = {"weight": (4, 4), "bias": (4,)}
    return {
        f"layer{number}": {key: convert(np.ones(shape, "float32")) for key, shape in shapes.items()}
        for number in range(count // 2)
    }


def is_list(subtree):
    return type(subtree) is list


def by_key(join, samples):
    return {key: join([sample[key] for sample in samples]) for key in samples[0]}


def pad_lists(rows):
    width = max(map(len, rows))
    return np.array([row + [0] * (width - len(row)) for row in rows])


def pad_arrays(xp, rows):
    width = max(map(len, rows))
    return xp.stack([xp.pad(row, (0, width - len(row))) for row in rows])


def pad_tensors(rows):
    return pad_sequence(rows, batch_first=True)


def cut_up(cut, batch, is_leaf=None):
    leaves, treedef = jax.tree.flatten(batch, is_leaf)
    return [treedef.unflatten(row) for row in zip(*map(cut, leaves))]  # noqa: B905 (it is slower)


def slices(x, size):
    return [x[start : start + size] for start in range(0, len(x), size)]


def ravel_lists(structure):
    return optree_numpy.tree_ravel(jax.tree.map(np.array, structure, is_leaf=is_list))


# For each function: nest's statement, and the peer's on each sort of leaf.
RACES = {
    "stack": (
        "nest.stack(samples)",
        {
            "NumPy": "jax.tree.map(lambda *xs: np.stack(xs), *samples)",
            "PyTorch": "default_collate(samples)",
            "JAX": "jax.tree.map(lambda *xs: jnp.stack(xs), *samples)",
            "lists": "jax.tree.map(lambda *xs: np.array(xs), *samples, is_leaf=is_list)",
        },
    ),
    "pad_and_stack": (
        "nest.pad_and_stack(texts)",
        {
            "NumPy": "by_key(lambda rows: pad_arrays(np, rows), texts)",
            "PyTorch": "by_key(pad_tensors, texts)",
            "JAX": "by_key(lambda rows: pad_arrays(jnp, rows), texts)",
            "lists": "by_key(pad_lists, texts)",
        },
    ),
    "concatenate": (
        "nest.concatenate(batches)",
        {
            "NumPy": "jax.tree.map(lambda *xs: np.concatenate(xs), *batches)",
            "PyTorch": "jax.tree.map(lambda *xs: torch.cat(xs), *batches)",
            "JAX": "jax.tree.map(lambda *xs: jnp.concatenate(xs), *batches)",
            "lists": "jax.tree.map(lambda *xs: np.concatenate(xs), *batches, is_leaf=is_list)",
        },
    ),
    "unstack": (
        "nest.unstack(batch)",
        {
            "NumPy": "cut_up(list, batch)",
            "PyTorch": "cut_up(torch.unbind, batch)",
            "JAX": "cut_up(list, batch)",
            "lists": "cut_up(np.array, batch, is_list)",
        },
    ),
    # Lists stay lists, so the peers do next to nothing. Both sides are told that they are leaves.
    "take": (
        "nest.take(batch, indices, is_leaf=is_leaf)",
        {
            **dict.fromkeys(CONVERSIONS, "jax.tree.map(lambda x: x[indices], batch)"),
            "lists": "jax.tree.map(lambda x: [x[i] for i in indices], batch, is_leaf=is_list)",
        },
    ),
    "split": (
        "nest.split(batch, 4, is_leaf=is_leaf)",
        {
            **dict.fromkeys(CONVERSIONS, "cut_up(lambda x: slices(x, 4), batch, is_leaf)"),
            "PyTorch": "cut_up(lambda x: x.split(4), batch)",
        },
    ),
    "ravel": ("nest.ravel(weights)[0]", dict.fromkeys(CONVERSIONS, "tree_ravel(weights)[0]")),
    "unravel": ("unravel(vector)", dict.fromkeys(["NumPy", "PyTorch", "JAX"], "theirs(vector)")),
}
RAVELS = {
    "NumPy": optree_numpy.tree_ravel,
    "PyTorch": optree_torch.tree_ravel,
    "JAX": optree_jax.tree_ravel,
    "lists": ravel_lists,
}


def inputs(leaves, count):
    convert = CONVERSIONS[leaves]
    weights = parameters(convert, count)
    vector, unravel = nest.ravel(weights)
    return {
        "samples": [transition(convert) for _ in range(count)],
        "texts": [tokens(convert, number) for number in range(count)],
        "batches": [transition(convert, 4) for _ in range(count)],
        "batch": transition(convert, count),
        "indices": convert(np.random.default_rng(0).permutation(count)),
        "is_leaf": is_list if leaves == "lists" else None,
        "weights": weights,
        "tree_ravel": RAVELS[leaves],
        "vector": vector,
        "unravel": unravel,
        "theirs": RAVELS[leaves](weights)[1],
    }


def race_cell(ours, theirs, variables, must_wait):
    """Return both times, once the two statements are seen to give the same."""
    variables = globals() | variables
    nest.testing.assert_equal(eval(ours, variables), eval(theirs, variables))
    form = "jax.block_until_ready({})" if must_wait else "{}"
    statements = {"nest": form.format(ours), "peer": form.format(theirs)}
    times = race({name: (code, variables) for name, code in statements.items()}, rounds=ROUNDS)
    return times["nest"], times["peer"]


def race_functions(functions, sorts):
    """Return {(function, sort of leaf, count): (nest's time, the peer's)}."""
    times = {}
    for leaves in sorts:
        for count in COUNTS:
            variables = inputs(leaves, count)
            for function in functions:
                ours, peers = RACES[function]
                if leaves in peers:
                    cell = race_cell(ours, peers[leaves], variables, leaves == "JAX")
                    times[function, leaves, count] = cell
    return times


def images(convert, count):
    image = np.ones((3, 224, 224), "float32")
    return [{"image": convert(image.copy()), "label": 1} for _ in range(count)]


def race_loaders(convert):
    """Return the median seconds that two workers take for a batch, with nest and without."""
    dataset = images(convert, 64) * 16
    collates = functools.partial(nest.stack, xp="torch"), default_collate
    options = {"batch_size": 32, "num_workers": 2, "persistent_workers": True}
    loaders = {DataLoader(dataset, collate_fn=collate, **options): [] for collate in collates}
    for _ in range(8):
        for loader, epochs in loaders.items():
            start = time.perf_counter()
            count = sum(1 for _ in loader)
            epochs.append((time.perf_counter() - start) / count)
    return tuple(statistics.median(epochs[1:]) for epochs in loaders.values())


def race_images():
    times = {
        ("DataLoader, 2 workers", leaves, 32): race_loaders(CONVERSIONS[leaves])
        for leaves in ("NumPy", "PyTorch")
    }
    ours, peers = RACES["stack"]
    for leaves in ("NumPy", "PyTorch"):
        samples = [{"image": sample["image"]} for sample in images(CONVERSIONS[leaves], 64)]
        times["stack images", leaves, 64] = race_cell(
            ours, peers[leaves], {"samples": samples}, False
        )
    return times


def peak_over_result():
    samples = images(np.asarray, 64)
    tracemalloc.start()
    size = sum(leaf.nbytes for leaf in nest.flatten(nest.stack(samples)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / size


def cell_text(ours, theirs):
    return f"{theirs / ours:.2f}× ({micro(ours)} µs)"


def main(only=()):
    """Print the tables, and return {cell: speed beside the peer}. `only` names some rows."""
    functions = [name for name in RACES if name in only] or list(RACES)
    sorts = [name for name in CONVERSIONS if name in only] or list(CONVERSIONS)
    large = {} if only else race_images()  # First, since JAX's threads make forking unsafe.
    times = race_functions(functions, sorts)
    rows = [
        [function, leaves, *(cell_text(*times[function, leaves, count]) for count in COUNTS)]
        for function in functions
        for leaves in sorts
        if leaves in RACES[function][1]
    ]
    header = ["", "leaves", *(f"{count} samples" for count in COUNTS)]
    print_table("Batching: speed beside the usual code, and nest's time", header, rows)
    if large:
        rows = [[*map(str, cell), cell_text(*pair)] for cell, pair in large.items()]
        print_table("Batches of images", ["", "leaves", "batch size", "speed"], rows)
        print(f"\nStacking images peaks at {peak_over_result():.3f}× the size of the result.")
    ratios = {cell: theirs / ours for cell, (ours, theirs) in (times | large).items()}
    slowest = min(ratios, key=ratios.get)
    print(f"\nGeometric mean of {len(ratios)} cells: ", end="")
    print(f"{statistics.geometric_mean(ratios.values()):.2f}×. ", end="")
    print(f"Slowest: {', '.join(map(str, slowest))}, at {ratios[slowest]:.2f}×.")
    return ratios


if __name__ == "__main__":
    main(sys.argv[1:])
