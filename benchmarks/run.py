"""Run the benchmark, and print its tables as Markdown."""

import argparse
import gc
import importlib.metadata
import json
import os
import platform
from pathlib import Path

import batching
import chart
import costs
import drop_ins
import everyday
import importing
import options
import pipelines
import registered
import replacing
import report
import scaling
import shapes
import specs
import structures
import timing
import toolkit
import traversal

import nest

DOCS = Path(__file__).parent.parent / "docs"
PACKAGES = ("numpy", "jax", "optree", "dm-tree", "torch", "tensorflow-cpu", "equinox", "flax")
# For each group: its heading in docs/performance.md, and the function that yields its cases.
GROUPS = {
    "core": ("Core operations", traversal.core),
    "common": ("Tuples, configs and optimizer state", traversal.common),
    "containers": ("Other containers", traversal.containers),
    "mappings": ("Other mappings and keys", traversal.mappings),
    "attributes": ("Classes with instance attributes", traversal.attributes),
    "registered": ("Classes registered with another library", registered.main),
    "functions": ("Paths, prefixes and other traversal", traversal.functions),
    "layouts": ("Pickling and printing treedefs", toolkit.layouts),
    "tools": ("Merging, checkpoints and assertions", toolkit.tools),
    "drop-ins": ("Drop-ins for tf.nest and dm-tree", drop_ins.main),
    "batching": ("Stacking, padding and splitting", batching.main),
    "everyday": ("Collating and indexing", everyday.main),
    "pipelines": ("Batching in RL and NLP pipelines", pipelines.main),
    "options": ("Batching irregular samples", options.main),
    "replacing": ("Replacing rows of a batch", replacing.main),
    "validation": ("Validating and inferring specs", structures.main),
    "specs": ("Other operations on specs", specs.main),
    "shapes": ("Shapes and dtypes", shapes.shapes),
    "tensors": ("Sparse and ragged tensors", shapes.tensors),
}
# These count in no mean. Each returns its table.
EXTRAS = {
    "mixed": options.mixed,
    "costs": costs.main,
    "scaling": scaling.main,
    "import": importing.main,
}


def machine():
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in PACKAGES)
    return (
        f"Measured with nest's {nest.ENGINE.title()} engine on CPython {platform.python_version()},"
        f" {platform.system()} and {os.cpu_count()} {platform.machine()} cores,\n"
        f"as the median of {timing.rounds} turns. The other libraries were\n{versions}."
    )


def measure(parts, results, path):
    """Put each part's cases or Markdown in `results`, and save those at `path`, if there is one."""
    # The core comes first: later in the process JAX is slower at it, which would flatter nest.
    # Then batching, since its DataLoaders fork, which JAX's threads would make unsafe.
    for part in sorted(parts, key=lambda part: (part != "core", part != "batching")):
        gc.collect()
        results["machine"] = machine()
        if part in GROUPS:
            title, run = GROUPS[part]
            results[part] = cases = list(run())
            text = f"{report.grid(cases, all_times=True)}\n\n{report.verdict({title: cases})}"
        else:
            title, text = part, EXTRAS[part]()
            results[part] = text
        print(f"\n## {title}\n\n{text}", flush=True)
        if path:
            path.write_text(json.dumps(results))


def load(path):
    results = json.loads(path.read_text()) if path and path.exists() else {}
    for part in results.keys() & GROUPS:
        results[part] = [timing.Case(*case) for case in results[part]]
    return results


def update(results, groups):
    blocks = {part: report.grid(results[part], all_times=part == "core") for part in GROUPS}
    blocks |= {part: results[part] for part in ("machine", *EXTRAS)}
    blocks["summary"], blocks["worst"] = report.summary(groups), report.worst(groups)
    blocks["python-engine"] = traversal.python_engine(results["core"])
    report.fill(DOCS / "performance.md", blocks)
    chart.draw(results["core"], groups, DOCS / "speed.svg")


def main():
    parts = [*GROUPS, *EXTRAS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="*", choices=parts, default=parts, help="the parts to run")
    parser.add_argument("--rounds", type=int, default=timing.rounds, help="turns for each library")
    parser.add_argument(
        "--results", type=Path, metavar="FILE", help="JSON to save to, and to take other parts from"
    )
    parser.add_argument(
        "--update", action="store_true", help="rewrite docs/performance.md's tables and the chart"
    )
    arguments = parser.parse_args()
    timing.rounds, results = arguments.rounds, load(arguments.results)
    if arguments.update and set(parts) - {*arguments.only, *results}:
        parser.error("--update needs every part, from this run or from --results")
    measure(arguments.only, results, arguments.results)
    groups = {title: results[part] for part, (title, _) in GROUPS.items() if part in results}
    if len(groups) > 1:
        print(f"\n## Summary\n\n{report.summary(groups)}\n\n{report.verdict(groups)}")
    if "core" in results:
        print(f"\n{traversal.python_engine(results['core'])}")
    print(f"\n{results.get('machine', '')}")
    if arguments.update:
        update(results, groups)


if __name__ == "__main__":
    main()
