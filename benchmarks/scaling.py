"""What ten times the leaves costs, in time and in peak memory."""

import functools
import itertools
import random
import tracemalloc

from report import table
from timing import race

import nest

SIZES = (10_000, 100_000, 1_000_000)


def wide(count, last=0):
    return [*([0] * 10 for _ in range(count // 10)), last]


def deep(count, last=0):
    """A thousand leaves a level."""
    return functools.reduce(lambda inner, _: [*[0] * 1000, inner], range(count // 1000 - 1), last)


def many_keyed(count, last=0):
    keys = [f"model.block_{index}.weight" for index in range(count)]
    random.Random(0).shuffle(keys)
    return dict.fromkeys(keys, 0) | {"z": last}


def error_message(a, b, registry):
    try:
        nest.assert_same_structure(a, b, registry=registry)
    except nest.StructureError as error:
        return str(error)
    raise AssertionError("The structures should differ.")


TASKS = {
    "flatten": lambda a, b, registry: nest.flatten(a, registry=registry),
    "map": lambda a, b, registry: nest.map_structure(abs, a, registry=registry),
    "error": error_message,
    "diff": lambda a, b, registry: nest.diff(a, b, registry=registry),
}


def peak_bytes(task, a, b):
    registry = nest.Registry()  # A new one has no memory left over from an earlier walk.
    tracemalloc.start()
    task(a, b, registry)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def growth(figures):
    return ", ".join(f"{b / a:.0f}×" for a, b in itertools.pairwise(figures))


def main():
    rows = []
    for make in (wide, deep, many_keyed):
        pairs = {size: (make(size), make(size, last=[])) for size in SIZES}
        for name, task in TASKS.items():
            entries = {
                size: ("task(*pair, None)", {"task": task, "pair": pairs[size]}) for size in SIZES
            }
            times = list(race(entries, most_rounds=5).values())
            memory = [peak_bytes(task, *pair) for pair in pairs.values()]
            largest = f"{times[-1] * 1e3:,.0f} ms, {memory[-1] / 2**20:,.1f} MiB"
            rows.append(
                [make.__name__.replace("_", "-"), name, growth(times), growth(memory), largest]
            )
    header = ["nest", "operation", "time", "memory", "at a million"]
    return table(header, rows)
