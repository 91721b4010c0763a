"""The README's chart."""

import random
import statistics

import matplotlib.pyplot as plt
from timing import factor

GREEN, GREY, RED = "#1b7f5c", "#9aa3ad", "#b3402e"


def draw(parts, slowdowns, path):
    """Draw {part: {cell: nest's lead}} above {operation: {library: its time over nest's}}."""
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "nest", "font.size": 9})
    figure = plt.figure(figsize=(9, 6), layout="constrained")
    upper, lower = figure.subfigures(2, 1, height_ratios=(3, 2), hspace=0.05)
    draw_cells(upper.subplots(), parts)
    draw_libraries(lower, slowdowns)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def draw_cells(axis, parts):
    jitter = random.Random(0)
    for row, ratios in enumerate(parts.values()):
        heights = [row + jitter.uniform(-0.2, 0.2) for _ in ratios]
        colours = [GREEN if ratio >= 1 else RED for ratio in ratios.values()]
        axis.scatter(ratios.values(), heights, s=12, c=colours, alpha=0.6, linewidths=0)
        axis.vlines(statistics.geometric_mean(ratios.values()), row - 0.3, row + 0.3, "black")
    ratio, row, cell = min(
        (ratio, row, cell)
        for row, ratios in enumerate(parts.values())
        for cell, ratio in ratios.items()
    )
    name = ", ".join(map(str, cell)).replace("`", "")
    axis.text(ratio, row + 0.5, f"slowest: {name}, {factor(ratio, 2)}", va="center", color=RED)
    means = {part: statistics.geometric_mean(ratios.values()) for part, ratios in parts.items()}
    axis.set_yticks(range(len(parts)), [f"{part}: {mean:.1f}×" for part, mean in means.items()])
    axis.set(xscale="log", ylim=(len(parts) - 0.3, -0.5))
    ticks = [0.01, 0.1, 0.5, 1, 2, 5, 10, 20, 50, 100]
    axis.set_xticks(ticks, [f"{tick}×" for tick in ticks])
    axis.minorticks_off()
    axis.axvline(1, color=GREY, zorder=0)
    axis.set_title("Every cell: nest's speed beside its fastest peer. Bars are geometric means.")
    axis.spines[["top", "right", "left"]].set_visible(False)
    axis.tick_params(left=False)


def draw_libraries(figure, slowdowns):
    axes = figure.subplots(1, len(slowdowns), sharey=True)
    for axis, (operation, times) in zip(axes, slowdowns.items(), strict=True):
        colours = [GREEN if name.startswith("nest") else GREY for name in times]
        bars = axis.barh(list(times), list(times.values()), color=colours)
        labels = [f"{time:.1f}×" if time < 10 else f"{time:.0f}×" for time in times.values()]
        axis.bar_label(bars, labels, padding=2)
        axis.set(title=operation, xticks=[], xlim=(0, max(times.values()) * 1.35))
        axis.spines[["top", "right", "bottom"]].set_visible(False)
        axis.tick_params(left=False)
    axes[0].invert_yaxis()
    figure.suptitle("Core operations: each library's time as a multiple of nest's")
