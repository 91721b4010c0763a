"""The time that `import` takes in a new process."""

import statistics
import subprocess
import sys

_PROGRAM = "from time import perf_counter as now; t = now(); import {}; print(now() - t)"


def main():
    times = {"nest": [], "optree": []}
    for _ in range(21):
        for name, each in times.items():
            command = [sys.executable, "-I", "-c", _PROGRAM.format(name)]
            each.append(float(subprocess.check_output(command)))
    ours, theirs = (statistics.median(each) * 1e3 for each in times.values())
    print(f"\n`import nest` takes {ours:.1f} ms, and `import optree` {theirs:.1f} ms.")
