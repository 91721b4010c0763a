"""The time that `import` and a first call take in a new process."""

import statistics
import subprocess
import sys

from timing import print_table

_PROGRAM = "from time import perf_counter as now; t = now(); {}; print(now() - t)"
_CELLS = {
    "import, and flatten a dict": (
        "import nest; nest.flatten({'a': (1, 2)})",
        "import optree; optree.tree_leaves({'a': (1, 2)})",
    ),
}


def main():
    times = {program: [] for programs in _CELLS.values() for program in programs}
    for _ in range(21):
        for program, each in times.items():
            command = [sys.executable, "-I", "-c", _PROGRAM.format(program)]
            each.append(float(subprocess.check_output(command)))
    rows = []
    for cell, programs in _CELLS.items():
        ours, theirs = (statistics.median(times[program]) * 1e3 for program in programs)
        rows.append([cell, f"{ours:.1f}", f"{theirs:.1f}", f"{theirs / ours:.1f}×"])
    print_table("Import", ["", "nest, ms", "optree, ms", "speed"], rows)
