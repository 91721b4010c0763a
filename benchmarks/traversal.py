"""Traversal beside JAX, optree, dm-tree, tf.nest and PyTorch, and Equinox's and Flax's tools."""

import statistics

import workloads
from libraries import CORE_OPERATIONS, OPERATIONS, contestants
from timing import factor, micro, print_table, race, summarize


def measure(operations, nests, rounds, with_python_engine=False):
    """Return {(workload, operation): {library: seconds}}, for the cells that have a peer."""
    cells = {}
    for workload, make in nests.items():
        for operation in operations:
            entries = contestants(operation, make)
            if not with_python_engine:
                entries.pop("nest (Python)", None)
            if len(entries) > 1:
                cells[workload, operation] = race(entries, rounds)
    return cells


def lead(times):
    """Return the fastest peer, and how many times faster nest is."""
    peer = min((name for name in times if not name.startswith("nest")), key=times.get)
    return peer, times[peer] / times["nest"]


def report(title, cells, by_operation=False):
    """Print a table with a row for each workload or operation; return each cell's ratio."""
    texts = {}
    for cell, times in cells.items():
        peer, ratio = lead(times)
        time = "" if by_operation else f"{micro(times['nest'])} µs, "
        texts[cell[::-1] if by_operation else cell] = f"{time}{factor(ratio, 1)} {peer}"
    rows, columns = (list(dict.fromkeys(names)) for names in zip(*texts, strict=True))
    table = [[row, *(texts.get((row, column), "") for column in columns)] for row in rows]
    print_table(title, ["", *columns], table)
    ratios = {cell: lead(times)[1] for cell, times in cells.items()}
    summarize("Against the fastest peer of each cell", ratios)
    return ratios


def core(slowdowns):
    """Also fill `slowdowns` with each library's time as a multiple of nest's, by operation."""
    cells = measure(CORE_OPERATIONS, workloads.CORE, 31, with_python_engine=True)
    ratios = report("Core operations", cells)
    python = {cell: times["torch"] / times["nest (Python)"] for cell, times in cells.items()}
    summarize("The Python engine against torch's pytree", python)
    for operation in CORE_OPERATIONS:
        own = [times for cell, times in cells.items() if operation in cell]
        names = [name for name in own[0] if all(name in times for times in own)]
        slowdowns[operation] = {
            name: statistics.geometric_mean(times[name] / times["nest"] for times in own)
            for name in names
        }
    return ratios


def plain():
    return report("Plain tuples and small dicts", measure(CORE_OPERATIONS, workloads.PLAIN, 15))


def toolkit():
    operations = [name for name in OPERATIONS if name not in CORE_OPERATIONS]
    return report("Other functions", measure(operations, workloads.TOOLKIT, 15), by_operation=True)


def containers():
    return report("Other containers", measure(CORE_OPERATIONS, workloads.CONTAINERS, 15))


def settings():
    """`map` and `pack` give back the old leaves, so nothing is derived; `map two` gives others."""
    operations = ["map", "map two", "pack", "flatten_with_layout", "layout as a key", "Layout.pack"]
    cells = measure(operations, workloads.WITH_ATTRIBUTES, 15)
    return report("Derived attributes and settings", cells)


def unusual():
    cells = measure(CORE_OPERATIONS, workloads.UNUSUAL, 15)
    return report("Other mappings and keys", cells)
