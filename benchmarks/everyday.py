"""Batches as people's programs have them, beside the tool that each program would use."""

import dataclasses

import jax
import munch
import numpy as np
import torch
from batching import tool_of
from tensordict import TensorDict
from timing import Case, check_and_race
from tokenizers import Encoding
from torch.utils.data import default_collate  # noqa: F401 (the statements use it)
from transformers import BatchEncoding

import nest

COUNTS = (8, 256)


@jax.tree_util.register_dataclass
@dataclasses.dataclass
class Step:
    observation: torch.Tensor
    action: torch.Tensor
    reward: torch.Tensor


def step(*rows):
    shapes = {"observation": [8], "action": [2], "reward": []}
    return {key: torch.rand([*rows, *shape]) for key, shape in shapes.items()}


def encoding(number):
    ids = torch.arange(number, number + 32)
    items = {"input_ids": ids, "attention_mask": ids**0}
    return BatchEncoding(items, [Encoding()], n_sequences=1)  # As a fast tokenizer gives it.


def picture(number):
    image = np.ones((3, 32, 32), "float32")
    return {"image": image, "label": number, "weight": 0.5, "path": f"images/{number}.png"}


def observations(rows):
    return {
        "pixels": np.ones((rows, 16, 16), "uint8"),
        "state": {"position": np.ones((rows, 3), "float32"), "speed": np.ones(rows, "float32")},
    }


def fill_by_hand(rows):
    batch = {}
    for key in rows[0]:
        array = np.zeros((len(rows), max(len(row[key]) for row in rows)), "int64")
        for line, row in zip(array, rows):  # noqa: B905 (it is slower)
            line[: len(row[key])] = row[key]
        batch[key] = torch.from_numpy(array)
    return batch


def one_size(batch):
    [size] = set(jax.tree.leaves(jax.tree.map(len, batch)))
    return size


def tokens(number):
    ids = list(range(1000, 1016 + number * 28 % 52))
    return {"input_ids": ids, "attention_mask": [1] * len(ids)}


def each(make):
    return lambda count: list(map(make, range(count)))


# For each case: the function that makes `x` of so many rows, nest's statement and the other tool's.
CASES = {
    "`stack` Munches": (each(lambda _: munch.Munch(step())), "nest.stack(x)", "default_collate(x)"),
    "`stack` TensorDicts": (each(lambda _: TensorDict(step())), "nest.stack(x)", "torch.stack(x)"),
    "`take` of a TensorDict": (
        lambda count: TensorDict(step(count), [count]),
        "nest.take(x, indices)",
        "x[indices]",
    ),
    "`stack` dataclasses": (
        each(lambda _: Step(**step())),
        "nest.stack(x)",
        "jax.tree.map(lambda *xs: torch.stack(xs), *x)",
    ),
    "`stack` BatchEncodings": (each(encoding), "nest.stack(x)", "default_collate(x)"),
    "`stack` an image, a label, a weight and a path": (
        each(picture),
        "nest.stack(x, xp='torch')",
        "default_collate(x)",
    ),
    "`take` one row": (observations, "nest.take(x, 3)", "jax.tree.map(lambda a: a[3], x)"),
    "`take` a slice": (
        observations,
        "nest.take(x, slice(2, 6))",
        "jax.tree.map(lambda a: a[2:6], x)",
    ),
    "`batch_size`": (observations, "nest.batch_size(x)", "one_size(x)"),
    "pad token lists to PyTorch": (
        each(tokens),
        "nest.pad_and_stack(x, xp='torch')",
        "fill_by_hand(x)",
    ),
    "`concatenate` observations": (
        each(lambda _: observations(4)),
        "nest.concatenate(x)",
        "jax.tree.map(lambda *xs: np.concatenate(xs), *x)",
    ),
}


def values(result):
    """`default_collate` makes float64 of Python's floats, so dtypes are left out."""
    return [leaf.tolist() if hasattr(leaf, "tolist") else leaf for leaf in nest.flatten(result)]


def main():
    for name, (make, ours, theirs) in CASES.items():
        other = "tensordict" if "TensorDict" in name else tool_of(theirs)
        for count in COUNTS:
            variables = globals() | {"x": make(count), "indices": torch.randperm(count)}
            entries = {"nest": (ours, variables), other: (theirs, variables)}
            yield Case(name, f"{count} rows", check_and_race(entries, values))
