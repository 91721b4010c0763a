"""Traversal beside JAX, optree, dm-tree, tf.nest and PyTorch."""

import statistics

import workloads
from libraries import LIBRARIES, PEERS, contestants
from timing import micro, print_table, race

CORE = ["flatten", "pack", "map", "map two", "check"]
TOOLKIT = ["flatten_with_path", "map_structure_with_path", "flatten_up_to", "Layout.pack"]


def measure(operations, nests):
    return {
        (workload, operation): race(contestants(operation, make))
        for workload, make in nests.items()
        for operation in operations
    }


def lead(times):
    """Return the fastest peer, and how many times faster nest is."""
    peer = min((name for name in PEERS if name in times), key=times.get)
    return peer, times[peer] / times["nest"]


def report(title, cells):
    operations = list(dict.fromkeys(operation for _, operation in cells))
    rows = []
    for workload in dict.fromkeys(workload for workload, _ in cells):
        row = [workload]
        for operation in operations:
            times = cells[workload, operation]
            peer, ratio = lead(times)
            row.append(f"{micro(times['nest'])} µs, {ratio:.1f}× {peer}")
        rows.append(row)
    print_table(title, ["", *operations], rows)
    summarize("Against the fastest peer of each cell", {c: lead(t)[1] for c, t in cells.items()})


def summarize(label, ratios):
    lowest = min(ratios, key=ratios.get)
    cell = ", ".join(lowest)
    mean = statistics.geometric_mean(ratios.values())
    print(f"\n{label}: geometric mean {mean:.1f}×, lowest {ratios[lowest]:.2f}× ({cell}).")


def core():
    cells = measure(CORE, workloads.CORE)
    report("Core operations", cells)
    ratios = {cell: times["torch"] / times["nest (Python)"] for cell, times in cells.items()}
    summarize("The Python engine against torch's pytree", ratios)
    return {
        operation: {
            name: statistics.geometric_mean(
                times[name] / times["nest"] for cell, times in cells.items() if operation in cell
            )
            for name in LIBRARIES
        }
        for operation in CORE
    }


def toolkit():
    report("Paths, prefixes and layouts", measure(TOOLKIT, workloads.CORE))


def unusual():
    report("Containers that the C engine leaves to Python", measure(CORE, workloads.UNUSUAL))
