"""The time that `import` and a first call take in a new process."""

import statistics
import subprocess
import sys
from pathlib import Path

import timing
from report import duration, factor, table

import nest

_HOME = Path(nest.__file__).parent.parent  # So that the new process finds the same nest.
_PROGRAM = "from time import perf_counter as now; t = now(); {}; print(now() - t)"
_STATEMENTS = (
    "import nest; nest.flatten({'a': (1, 2)})",
    "import optree; optree.tree_leaves({'a': (1, 2)})",
)


def main():
    times = {statement: [] for statement in _STATEMENTS}
    for _ in range(timing.rounds):
        for statement, each in times.items():
            command = [sys.executable, "-E", "-c", _PROGRAM.format(statement)]
            each.append(float(subprocess.check_output(command, cwd=_HOME)))
    ours, theirs = map(statistics.median, times.values())
    row = ["import, and flatten a dict", duration(ours), duration(theirs), factor(theirs / ours)]
    return table(["", "nest", "optree", "speedup"], [row])
