"""Calls whose cost must follow what it touches, at a usual size and at ten times that."""

import tracemalloc

import numpy as np
import scipy.sparse
import tensorflow as tf
import torch
from report import duration, factor, table
from timing import race

import nest
from nest.testing import assert_close  # noqa: F401 (the statements use it)


def one_value(rows):
    tensor = torch.sparse_coo_tensor([[5], [0]], [1.0], (rows, 2), check_invariants=True)
    return {"x": tensor.coalesce(), "index": torch.tensor([5])}


def diagonal(rows):
    return {"x": scipy.sparse.csr_array(scipy.sparse.identity(rows)), "index": np.array([7, 3])}


def pictures(count):
    return {"x": [np.ones((3, 224, 224), "float32") for _ in range(count)]}


def json_rows(count):
    return {"rows": [[0, 0.5] * 32] * count, "floats": [[0.0, 0.5] * 32] * count}


def texts(count):
    return {"texts": ["a"] * count + ["a" * 256]}


def floats(count):
    single, double = (nest.TensorStructure(dtype, [None]) for dtype in ("float32", "float64"))
    return {"floats": np.linspace(0, 1, count).tolist(), "float32": single, "float64": double}


def names(count):
    """Each name of the one is tied to the next by the other."""
    a, b = (
        nest.NestedStructure(
            [nest.TensorStructure("int8", [f"n{i}", f"n{i + step}"]) for i in range(count)]
        )
        for step in (1, 0)
    )
    return {"a": a, "b": b, "sizes": {f"n{i}": 1 for i in range(count)}}


def timestamps(count):
    seconds = np.arange(count) + 1_700_000_000
    return {"s": (seconds, seconds + 1), "ns": (seconds * 10**9, seconds * 10**9 + 1)}


def filled(array, rows):
    for index, row in enumerate(rows):
        array = array.write(index, row)
    return array


def steps(count):
    return {"rows": list(tf.zeros([count, 2]))}


def records(count):
    a, same = ([{"x": 1, "y": (2, 3), "z": 4} for _ in range(count)] for _ in range(2))
    return {"a": a, "same": same, "b": nest.replace_at(same, (count // 2, "y"), (2,))}


def wide_dict(count):
    return {"x": {f"layer.{i}": i for i in range(count)}}


# For each: its inputs, its usual size, nest's statement, and the one that it is compared with.
CALLS = {
    "`diff` of dicts, with one difference": (
        records,
        10**5,
        "nest.diff(a, b)",
        "nest.assert_same_structure(a, same)",
    ),
    "`replace_at` in a dict": (wide_dict, 4000, "nest.replace_at(x, ('layer.9',), 0)", "x.copy()"),
    "`take` a row of a sparse tensor with one value": (
        one_value,
        10**7,
        "nest.take(x, index)",
        "x.index_select(0, index)",
    ),
    "`take` two rows of a CSR matrix": (diagonal, 10**6, "nest.take(x, index)", "x[index]"),
    "`stack` images of 602 kB": (pictures, 8, "nest.stack(x)", "np.stack(x)"),
    "`stack` rows of `[0, 0.5, ...]`": (json_rows, 512, "nest.stack(rows)", "nest.stack(floats)"),
    "`stack` short texts and one long": (
        texts,
        10**6,
        "nest.stack(texts)",
        "np.array(texts, object)",
    ),
    "`validate` Python's floats as float32": (
        floats,
        10**4,
        "float32.validate(floats)",
        "float64.validate(floats)",
    ),
    "`with_sizes` of all names": (names, 1500, "a.with_sizes(**sizes)", "a.batch(1)"),
    "`is_compatible_with`, tying all names": (names, 1500, "a.is_compatible_with(b)", "a.batch(1)"),
    "`assert_close` of nanoseconds": (
        timestamps,
        10**5,
        "assert_close(*ns, atol=2)",
        "assert_close(*s, atol=2)",
    ),
    "fill a `TensorArray`": (
        steps,
        2000,
        "filled(nest.TensorArray('float32', 0, True), rows)",
        "filled(tf.TensorArray('float32', 0, True), rows)",
    ),
}


def peak_bytes(statement, variables):
    code = compile(statement, "<statement>", "eval")
    tracemalloc.start()
    eval(code, variables)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def main():
    rows = []
    for name, (make, usual, ours, theirs) in CALLS.items():
        texts = []
        for size in usual, 10 * usual:
            variables = globals() | make(size)
            times = race({each: (each, variables) for each in (ours, theirs)}, most_rounds=9)
            cost = f"{duration(times[ours])}, {peak_bytes(ours, variables) / 1e3:,.0f} kB"
            texts.append(f"{factor(times[theirs] / times[ours])} ({cost})")
        rows.append([name, f"{usual:,}", *texts, f"`{theirs}`"])
    return table(["", "size", "at that size", "at ten times", "compared with"], rows)
