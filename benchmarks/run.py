"""Run the benchmarks, and print their tables as Markdown."""

import argparse
import importlib.metadata
import platform

import adopted
import assigning
import batching
import chart
import costs
import everyday
import importing
import real_rows
import scaling
import structures
import traversal
from timing import summarize

SLOWDOWNS = {}
# Each race returns {cell: how many times faster nest is than the cell's fastest peer}.
RACES = {
    "batching": batching.main,  # First, since its DataLoaders fork.
    "options": real_rows.main,
    "everyday": everyday.main,
    "replacing": assigning.main,
    "core": lambda: traversal.core(SLOWDOWNS),
    "plain": traversal.plain,
    "functions": traversal.toolkit,
    "containers": traversal.containers,
    "settings": traversal.settings,
    "unusual": traversal.unusual,
    "adopted": adopted.main,
    "structures": structures.main,
}
PARTS = RACES | {"costs": costs.main, "scaling": scaling.main, "import": importing.main}
TOTALS = {
    "Traversal outside the core cells": ("plain", "functions", "containers", "settings", "unusual"),
    "The whole benchmark": tuple(RACES),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--chart", metavar="FILE", help="where to draw all the races")
    options = parser.parse_args()
    if options.chart and not set(options.only) >= set(RACES):
        parser.error("--chart needs all the races")
    packages = ("jax", "optree", "dm-tree", "tensorflow-cpu", "torch", "equinox", "flax", "numpy")
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in packages)
    print(f"CPython {platform.python_version()} on {platform.machine()}; {versions}.")
    results = {part: PARTS[part]() for part in options.only}
    for label, parts in TOTALS.items():
        if results.keys() >= set(parts):
            summarize(label, {(p, *cell): r for p in parts for cell, r in results[p].items()})
    if options.chart:
        chart.draw({part: results[part] for part in RACES}, SLOWDOWNS, options.chart)
