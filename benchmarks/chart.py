"""The README's chart."""

import random
import statistics

import matplotlib.pyplot as plt
from report import factor, mean, slower, together

GREEN, GREY, RED = "#1b7f5c", "#9aa3ad", "#b3402e"
LABELS = {
    "nest (Python)": "nest without C",
    "JAX": "jax.tree",
    "PyTorch": "torch.utils._pytree",
    "compare": "compare structure",
}


def draw(core, groups, path):
    """Draw each library's time on the `core` cases, above all of {heading: its cases}."""
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "nest", "font.size": 9})
    figure = plt.figure(figsize=(9, 7.2), layout="constrained")
    upper, lower = figure.subfigures(2, 1, height_ratios=(1, 2.2), hspace=0.06)
    draw_libraries(upper, core)
    draw_cases(lower, groups)
    figure.savefig(path, metadata={"Date": None})


def draw_libraries(figure, core):
    def slowdown(library, cases):
        return statistics.geometric_mean(case.times[library] / case.times["nest"] for case in cases)

    libraries = [name for name in core[0].times if all(name in case.times for case in core)]
    libraries.sort(key=lambda library: slowdown(library, core))
    names = [LABELS.get(library, library) for library in libraries]
    colours = [GREEN if library.startswith("nest") else GREY for library in libraries]
    operations = list(dict.fromkeys(case.column for case in core))
    axes = figure.subplots(1, len(operations), sharey=True)
    for axis, operation in zip(axes, operations, strict=True):
        cases = [case for case in core if case.column == operation]
        times = [slowdown(library, cases) for library in libraries]
        axis.bar_label(axis.barh(names, times, color=colours), map(factor, times), padding=2)
        axis.set_title(LABELS.get(operation, operation), loc="left", fontsize=9)
        axis.set(xticks=[], xlim=(0, max(times) * 1.35))
        axis.spines[["top", "right", "bottom"]].set_visible(False)
        axis.tick_params(left=False)
    axes[0].invert_yaxis()
    figure.suptitle("Time for the core operations, relative to nest (shorter is faster)")


def draw_cases(figure, groups):
    axis, jitter = figure.subplots(), random.Random(0)
    for row, cases in enumerate(groups.values()):
        speedups = [case.speedup for case in cases]
        heights = [row + jitter.uniform(-0.22, 0.22) for _ in cases]
        colours = [GREEN if speedup >= 1 else RED for speedup in speedups]
        axis.scatter(speedups, heights, s=10, c=colours, alpha=0.55, linewidths=0)
        axis.vlines(mean(cases), row - 0.38, row + 0.38, "black")
    axis.set(xscale="log", ylim=(len(groups) - 0.4, -0.6))
    labels = [f"{heading}: {factor(mean(cases))}" for heading, cases in groups.items()]
    axis.set_yticks(range(len(groups)), labels)
    axis.xaxis.set_major_formatter("{x:,g}×")
    axis.set_xlabel("Speedup: left of 1×, nest is slower. Black bars are geometric means.")
    axis.minorticks_off()
    axis.axvline(1, color=GREY, zorder=0)
    axis.spines[["top", "right", "left"]].set_visible(False)
    axis.tick_params(left=False)
    cases = together(groups)
    figure.suptitle(
        f"All {len(cases)} cases, each against its fastest other library:"
        f" mean speedup {factor(mean(cases))}, slower in {slower(cases)}"
    )
