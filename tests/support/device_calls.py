"""Calls of each batching function that make nest create arrays, for tests of their devices."""

import numpy as np
import torch

import nest


def _ragged(x):
    return nest.RaggedTensor.from_row_lengths(x, [2, 0, 1])


def _unraveled(structure):
    vector, unravel = nest.ravel(structure)
    return vector, unravel(vector)


# Each takes a float32 tensor of shape (3, 2).
DENSE_CALLS = {
    "stack": lambda x: nest.stack([x, x], 1),
    "stack with Python": lambda x: nest.stack([0.5, x[0, 0], 1]),
    "stack with NumPy": lambda x: nest.stack([np.ones(2, "float32"), x[0]], xp="torch"),
    "stack bfloat16": lambda x: nest.stack([x[0].bfloat16(), [1, 0.5]]).float(),
    "stack promoted": lambda x: nest.stack([x.int(), x]),
    "pad": lambda x: nest.pad_and_stack([x, x[:1, :1]], -1, side="left", multiple_of=4),
    "pad with empties": lambda x: nest.pad_and_stack([[], torch.ones(0, device="cpu"), x, [[1]]]),
    "concatenate": lambda x: nest.concatenate([[], x, x]),
    "concatenate padded": lambda x: nest.concatenate([x, x[:, :1]], padding_values=-1),
    "pad time-major": lambda x: nest.pad_and_stack([x, x[:1]], axis=1),
    "pad uneven lists": lambda x: nest.pad_and_stack([x, [[1], []]], -1),
    "pad missing": lambda x: nest.pad_and_stack([(x, x[0, 0]), None, ([], 1)], allow_missing=True),
    "pad missing alike": lambda x: nest.pad_and_stack([None, x], allow_missing=True),
    "concatenate missing": lambda x: nest.concatenate([(x, x), (x, None)], allow_missing=True),
    "concatenate scalars": lambda x: nest.concatenate([x[0, 0], 1, x[0]]),
    "take with a matrix": lambda x: nest.take(x, [[0], [2]]),
    "unstack": nest.unstack,
    "take": lambda x: [nest.take(x, key) for key in (0, slice(None, None, -1), [2, -3])],
    "take with a tensor": lambda x: nest.take(x, torch.tensor([1, 0], device=x.device)),
    "take with a mask": lambda x: nest.take((x, None), np.array([True, False]), 1),
    "put": lambda x: [
        nest.put(x.clone(), key, rows, copy=copy)
        for key, rows in ((0, [1, 2]), ([2, 0, 2], x), (slice(None, None, -2), np.eye(2)))
        for copy in (False, True)
    ],
    "put a number": lambda x: [nest.put(x[0].clone(), 1, 0.5, copy=copy) for copy in (False, True)],
    "where": lambda x: [nest.where([True, False, True], x, -x), nest.where(x[0] > 0, 0, x, 1)],
    "where with a CPU mask": lambda x: nest.where(torch.ones(3, device="cpu") > 0, x, x.int()),
    "split": lambda x: nest.split(x, 2),
    "ravel": lambda x: _unraveled([x, x.half(), 1.0]),
    "ragged": lambda x: nest.split(nest.take(nest.stack([_ragged(x)] * 2), [1, 0]), 1),
    "ragged to dense": lambda x: (_ragged(x).to_dense(), nest.unstack(_ragged(x))),
}
SPARSE_CALLS = {
    "sparse stack": lambda x: nest.stack([x.to_sparse()] * 2),
    "sparse pad": lambda x: nest.pad_and_stack([x.to_sparse(), x[:1].to_sparse()], side="left"),
    "sparse concatenate": lambda x: nest.concatenate([x.to_sparse()] * 2),
    "sparse cuts": lambda x: [
        cut(x.to_sparse())
        for cut in (nest.unstack, lambda s: nest.take(s, [2, 0]), lambda s: nest.split(s, 2))
    ],
}
CALLS = DENSE_CALLS | SPARSE_CALLS


def check_on_device(name, device, default="cpu"):
    """Return a call's result, once it is seen to lie on the device of its input."""
    x = torch.arange(6.0, device=device).reshape(3, 2)
    with torch.device(default):
        result = CALLS[name](x)
    leaves = [getattr(leaf, "flat_values", leaf) for leaf in nest.flatten(result)]
    assert {leaf.device for leaf in leaves if leaf is not None} == {x.device}
    return result
