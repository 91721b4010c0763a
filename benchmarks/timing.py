"""Timing peers in turns, so that a slow moment of the machine hits all of them."""

import gc
import statistics
import timeit

ROUNDS = 31
TURN_SECONDS = 0.004


def race(contestants, rounds=ROUNDS):
    """Return the median seconds a call for each of {name: (statement, its variables)}."""
    gc.collect()
    gc.freeze()  # Collections stay on, but skip the frameworks' millions of objects.
    timers = {}
    for name, (statement, variables) in contestants.items():
        timer = timeit.Timer(statement, "gc.enable()", globals={**variables, "gc": gc})
        timer.timeit(1)
        calls = 1
        while (seconds := timer.timeit(calls)) < TURN_SECONDS / 10:
            calls *= 10
        timers[name] = timer, max(1, round(calls * TURN_SECONDS / seconds))
    times = {name: [] for name in timers}
    for _ in range(rounds):
        for name, (timer, calls) in timers.items():
            times[name].append(timer.timeit(calls) / calls)
    gc.unfreeze()
    return {name: statistics.median(each) for name, each in times.items()}


def micro(seconds):
    return f"{seconds * 1e6:,.2f}" if seconds < 1e-4 else f"{seconds * 1e6:,.0f}"


def print_table(title, header, rows):
    print(f"\n### {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |", flush=True)


def factor(ratio, decimals):
    """Write a ratio so that a small one does not come out as 0."""
    return f"{ratio:.{decimals}f}×" if ratio >= 0.1 else f"{ratio:.1g}×"


def summarize(label, ratios):
    """Print the geometric mean and the lowest of {cell: ratio}."""
    lowest = min(ratios, key=ratios.get)
    mean = f"geometric mean {statistics.geometric_mean(ratios.values()):.1f}×"
    cell = ", ".join(map(str, lowest))
    print(
        f"\n{label}: {mean} over {len(ratios)} cells, lowest {factor(ratios[lowest], 2)} ({cell})."
    )
