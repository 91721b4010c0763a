"""The time that `import` takes in a new process, alone and with the first call."""

import statistics
import subprocess
import sys

from timing import print_table

_PROGRAM = "from time import perf_counter as now; t = now(); {}; print(now() - t)"
# nest loads its modules on first use, so the import alone says only half.
_CELLS = {
    "import": ("import nest", "import optree"),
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
            # With NEST_ENGINE set, the import loads that engine.
            each.append(float(subprocess.check_output(command, env={})))
    rows = []
    for cell, programs in _CELLS.items():
        ours, theirs = (statistics.median(times[program]) * 1e3 for program in programs)
        rows.append([cell, f"{ours:.1f}", f"{theirs:.1f}", f"{theirs / ours:.1f}×"])
    print_table("Import", ["", "nest, ms", "optree, ms", "speed"], rows)
