"""Batching whose cost must follow what it touches, at a usual size and at ten times that."""

import tracemalloc

import numpy as np
import scipy.sparse
import torch
from timing import factor, micro, print_table, race

import nest  # noqa: F401 (the statements use it)


def one_value(rows):
    tensor = torch.sparse_coo_tensor([[5], [0]], [1.0], (rows, 2), check_invariants=True)
    return {"x": tensor.coalesce(), "index": torch.tensor([5])}


def diagonal(rows):
    return {"x": scipy.sparse.csr_array(scipy.sparse.identity(rows)), "index": np.array([7, 3])}


def json_rows(count):
    return {"rows": [[0, 0.5] * 32] * count, "floats": [[0.0, 0.5] * 32] * count}


def texts(count):
    return {"texts": ["a"] * count + ["a" * 256]}


# For each: its inputs, its usual size, nest's statement, and what that is held against.
CELLS = {
    "`take` a row of a sparse tensor with one value": (
        one_value,
        10**7,
        "nest.take(x, index)",
        "x.index_select(0, index)",
    ),
    "`take` two rows of a CSR matrix": (diagonal, 10**6, "nest.take(x, index)", "x[index]"),
    "`stack` rows of `[0, 0.5, ...]`": (json_rows, 512, "nest.stack(rows)", "nest.stack(floats)"),
    "`stack` short texts and one long": (
        texts,
        10**6,
        "nest.stack(texts)",
        "np.array(texts, object)",
    ),
}


def peak_bytes(statement, variables):
    tracemalloc.start()
    eval(statement, variables)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def main():
    rows = []
    for name, (make, usual, ours, theirs) in CELLS.items():
        for size in usual, 10 * usual:
            variables = globals() | make(size)
            times = race({each: (each, variables) for each in (ours, theirs)}, rounds=9)
            speed = f"{factor(times[theirs] / times[ours], 2)} `{theirs}`"
            memory = f"{peak_bytes(ours, variables) / 1e3:,.0f} kB"
            rows.append([name, f"{size:,}", f"{micro(times[ours])} µs", speed, memory])
    print_table("What a call costs", ["", "rows", "time", "speed", "peak memory"], rows)
