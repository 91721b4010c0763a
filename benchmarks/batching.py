"""Batching beside what a user would write without nest."""

import functools
import itertools
import statistics
import time

import jax
import jax.numpy as jnp
import numpy as np
import timing
import torch
from optree.integrations import jax as optree_jax
from optree.integrations import numpy as optree_numpy
from optree.integrations import torch as optree_torch
from timing import Case, race
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader, default_collate

import nest

COUNTS = (8, 64, 512)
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


def fill_array(rows):
    batch = np.zeros((len(rows), max(map(len, rows))), rows[0].dtype)
    for index, row in enumerate(rows):
        batch[index, : len(row)] = row
    return batch


def pad_jax_arrays(rows):
    width = max(map(len, rows))
    return jnp.stack([jnp.pad(row, (0, width - len(row))) for row in rows])


def pad_tensors(rows):
    return pad_sequence(rows, batch_first=True)


def split_up(split, batch, is_leaf=None):
    leaves, treedef = jax.tree.flatten(batch, is_leaf)
    return [treedef.unflatten(row) for row in zip(*map(split, leaves))]  # noqa: B905 (slower)


def slices(x, size):
    return [x[start : start + size] for start in range(0, len(x), size)]


def ravel_lists(structure):
    return optree_numpy.tree_ravel(jax.tree.map(np.array, structure, is_leaf=is_list))


# For each function: nest's statement, and the other code's for each sort of leaf.
FUNCTIONS = {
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
            "NumPy": "by_key(fill_array, texts)",
            "PyTorch": "by_key(pad_tensors, texts)",
            "JAX": "by_key(pad_jax_arrays, texts)",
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
            "NumPy": "split_up(list, batch)",
            "PyTorch": "split_up(torch.unbind, batch)",
            "JAX": "split_up(list, batch)",
            "lists": "split_up(np.array, batch, is_list)",
        },
    ),
    # Lists stay lists, so the other code does next to nothing. Both sides take them as leaves.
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
            **dict.fromkeys(CONVERSIONS, "split_up(lambda x: slices(x, 4), batch, is_leaf)"),
            "PyTorch": "split_up(lambda x: x.split(4), batch)",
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
TOOLS = {
    "jax.tree.map": "`jax.tree.map`",
    "split_up": "JAX's treedef",
    "default_collate": "`default_collate`",
    "tree_ravel": "optree",
    "theirs": "optree",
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


def tool_of(statement):
    """Name the library whose function `statement` calls."""
    return TOOLS.get(statement.partition("(")[0], "hand-written code")


def compare(ours, theirs, variables, must_wait=False):
    """Return both times, once the two statements are seen to give the same."""
    variables = globals() | variables
    nest.testing.assert_equal(eval(ours, variables), eval(theirs, variables))
    form = "jax.block_until_ready({})" if must_wait else "{}"
    statements = {"nest": form.format(ours), tool_of(theirs): form.format(theirs)}
    return race({name: (code, variables) for name, code in statements.items()})


def images(convert, count):
    image = np.ones((3, 224, 224), "float32")
    return [{"image": convert(image.copy()), "label": 1} for _ in range(count)]


def race_loaders(convert):
    """Return the median seconds that two workers take for a batch, with nest and without."""
    dataset = images(convert, 64) * 16
    collates = functools.partial(nest.stack, xp="torch"), default_collate
    options = {"batch_size": 64, "num_workers": 2, "persistent_workers": True}
    loaders = {DataLoader(dataset, collate_fn=collate, **options): [] for collate in collates}
    for _ in range(1 + min(timing.rounds, 7)):
        for loader, epochs in loaders.items():
            start = time.perf_counter()
            count = sum(1 for _ in loader)
            epochs.append((time.perf_counter() - start) / count)
    ours, theirs = (statistics.median(epochs[1:]) for epochs in loaders.values())
    return {"nest": ours, "`default_collate`": theirs}


def main():
    # These come first, since JAX's threads make forking unsafe.
    large = [
        Case(f"DataLoader of images, {leaves}", "64 samples", race_loaders(CONVERSIONS[leaves]))
        for leaves in ("NumPy", "PyTorch")
    ]
    ours, others = FUNCTIONS["stack"]
    for leaves in ("NumPy", "PyTorch"):
        samples = [{"image": sample["image"]} for sample in images(CONVERSIONS[leaves], 64)]
        times = compare(ours, others[leaves], {"samples": samples})
        large.append(Case(f"`stack` images, {leaves}", "64 samples", times))
    variables = {(leaves, n): inputs(leaves, n) for leaves in CONVERSIONS for n in COUNTS}
    for function, (ours, others) in FUNCTIONS.items():
        for leaves, count in itertools.product(others, COUNTS):
            times = compare(ours, others[leaves], variables[leaves, count], leaves == "JAX")
            yield Case(f"`{function}`, {leaves}", f"{count} samples", times)
    yield from large
