"""Traversal beside JAX, optree, dm-tree, tf.nest and PyTorch, and Equinox's and Flax's tools."""

import statistics

import workloads
from libraries import CORE_OPERATIONS, OPERATIONS, contestants
from report import factor
from timing import Case, race


def measure(operations, nests, with_python_engine=False):
    """Yield a case for each nest and operation, if another library can do it too."""
    for workload, make in nests.items():
        for operation in operations:
            entries = contestants(operation, make)
            if not with_python_engine:
                entries.pop("nest (Python)", None)
            if len(entries) > 1:
                yield Case(workload, operation, race(entries))


def core():
    return measure(CORE_OPERATIONS, workloads.CORE, with_python_engine=True)


def python_engine(core_cases):
    ratios = [case.times["PyTorch"] / case.times["nest (Python)"] for case in core_cases]
    return (
        "On the core operations, nest's Python engine runs at"
        f" {factor(statistics.geometric_mean(ratios))} the speed of `torch.utils._pytree`."
    )


def common():
    return measure(CORE_OPERATIONS, workloads.PLAIN | workloads.PROGRAMS)


def functions():
    operations = [name for name in OPERATIONS if name not in CORE_OPERATIONS]
    for case in measure(operations, workloads.TOOLKIT | workloads.PROGRAMS):
        yield Case(case.column, case.row, case.times)


def containers():
    return measure(CORE_OPERATIONS, workloads.CONTAINERS)


def attributes():
    """`map` and `unflatten` give back the old leaves; `map over two` gives others."""
    layouts = ["flatten_with_layout", "layout as a cache key", "Layout.pack"]
    return measure(["map", "map over two", "unflatten", *layouts], workloads.WITH_ATTRIBUTES)


def mappings():
    return measure(CORE_OPERATIONS, workloads.MAPPINGS)
