"""The README's chart."""

import matplotlib.pyplot as plt


def draw(slowdowns, path):
    """Draw {operation: {library: its time as a multiple of nest's}}."""
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "nest", "font.size": 9})
    figure, axes = plt.subplots(1, len(slowdowns), figsize=(9, 2.3), sharey=True, layout="tight")
    for axis, (operation, times) in zip(axes, slowdowns.items(), strict=True):
        colours = ["#1b7f5c" if name.startswith("nest") else "#9aa3ad" for name in times]
        bars = axis.barh(list(times), list(times.values()), color=colours)
        labels = [f"{time:.1f}×" if time < 10 else f"{time:.0f}×" for time in times.values()]
        axis.bar_label(bars, labels, padding=2)
        axis.set(title=operation, xticks=[], xlim=(0, max(times.values()) * 1.35))
        axis.spines[["top", "right", "bottom"]].set_visible(False)
        axis.tick_params(left=False)
    axes[0].invert_yaxis()
    figure.supxlabel("Time as a multiple of nest's; geometric mean over seven workloads", size=9)
    figure.savefig(path, metadata={"Date": None, "Creator": None})
