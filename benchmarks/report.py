"""The results as Markdown. `groups` is always {heading: its cases}."""

import re
import statistics

WORST = 10


def duration(seconds):
    scale, unit = (1e6, "µs") if seconds < 1e-3 else (1e3, "ms")
    amount = seconds * scale
    return f"{amount:.2g} {unit}" if amount < 10 else f"{amount:,.0f} {unit}"


def factor(ratio):
    """Write a ratio so that one below 1 comes out as neither 0 nor 1."""
    if ratio < 1:
        return f"{min(ratio, 0.99):.2f}×" if ratio >= 0.01 else f"{ratio:.1g}×"
    return f"{ratio:.1f}×" if ratio < 10 else f"{ratio:.0f}×"


def mean(cases):
    return statistics.geometric_mean(case.speedup for case in cases)


def slower(cases):
    return sum(case.speedup < 1 for case in cases)


def together(groups):
    return [case for cases in groups.values() for case in cases]


def table(header, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def grid(cases, all_times=False):
    """Put each case at its row and column, with nest's time where it is the slower."""
    columns = list(dict.fromkeys(case.column for case in cases))
    texts, others = {}, {}
    for case in cases:
        texts[case.row, case.column] = factor(case.speedup)
        if all_times or case.speedup < 1:
            texts[case.row, case.column] += f" ({duration(case.times['nest'])})"
        others.setdefault(case.row, set()).add(case.other)
    rows = [
        [row, *(texts.get((row, column), "") for column in columns), ", ".join(sorted(names))]
        for row, names in others.items()
    ]
    return table(["", *(column or "speedup" for column in columns), "compared with"], rows)


def summary(groups):
    def row(label, cases):
        return [label, str(len(cases)), factor(mean(cases)), str(slower(cases))]

    def link(heading):
        anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        return f"[{heading}](#{anchor})"

    rows = [row(link(heading), cases) for heading, cases in groups.items()]
    total = [f"**{text}**" for text in row("All cases", together(groups))]
    return table(["Group", "Cases", "Geometric mean", "Slower"], [total, *rows])


def worst(groups):
    rows = [
        [
            "; ".join(filter(None, (case.row, case.column))),
            factor(case.speedup),
            duration(case.times["nest"]),
            f"{duration(case.times[case.other])}, {case.other}",
        ]
        for case in sorted(together(groups), key=lambda case: case.speedup)[:WORST]
    ]
    return table(["Worst cases", "Speedup", "nest", "Fastest other library"], rows)


def verdict(groups):
    cases = together(groups)
    return (
        f"{len(cases)} cases; geometric mean {mean(cases):.2f}×;"
        f" {slower(cases)} slower than the fastest other library.\n\n{worst(groups)}"
    )


def fill(page, blocks):
    """Put each of {name: Markdown} in place of the paragraph after the page's `<!-- name -->`."""
    paragraphs = page.read_text(encoding="utf-8").rstrip().split("\n\n")
    for name, block in blocks.items():
        paragraphs[paragraphs.index(f"<!-- {name} -->") + 1] = block
    page.write_text("\n\n".join(paragraphs) + "\n", encoding="utf-8")
