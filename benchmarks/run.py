"""Run the benchmarks, and print their tables as Markdown."""

import argparse
import importlib.metadata
import platform

import arrays
import chart
import importing
import scaling
import traversal

PARTS = {
    "core": traversal.core,
    "toolkit": traversal.toolkit,
    "unusual": traversal.unusual,
    "arrays": arrays.main,
    "scaling": scaling.main,
    "import": importing.main,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--chart", metavar="FILE", help="where to draw the core operations")
    options = parser.parse_args()
    packages = ("jax", "optree", "dm-tree", "tensorflow-cpu", "torch", "numpy")
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in packages)
    print(f"CPython {platform.python_version()} on {platform.machine()}; {versions}.")
    for part in options.only:
        result = PARTS[part]()
        if part == "core" and options.chart:
            chart.draw(result, options.chart)
