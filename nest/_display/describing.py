"""An outline as aligned text, and as HTML."""

from __future__ import annotations

import functools
import html
import re
import sys
import unicodedata
from collections.abc import Callable
from typing import Any

from nest._base.exporting import exported
from nest._base.wording import counted
from nest._display.entries import Entry, Outliner, Totals, rows_of, size_text
from nest._traversal import Registry

# Colours come from the page, so that it suits light and dark themes alike.
_STYLE = """<style>
.nest-outline{font:13px/1.6 ui-monospace,SFMono-Regular,Menlo,Consolas,monospace;overflow-x:auto}
.nest-outline div,.nest-outline summary{white-space:pre;display:block}
.nest-outline summary{cursor:pointer;list-style:none}
.nest-outline summary::-webkit-details-marker{display:none}
.nest-outline summary:hover{background:rgba(128,128,128,.15)}
.nest-outline summary>i::after{content:"▸ "}
.nest-outline details[open]>summary>i::after{content:"▾ "}
.nest-outline i{font-style:normal}
.nest-outline span{opacity:.75}
</style>"""
_OPEN_LEVELS = 3
# Each is as wide as what it replaces.
_IN_ASCII = {"├─": "|-", "└─": "`-", "│": "|", " … ": "...", "×": "x", "≥ ": ">="}
_LINE_BREAK = re.compile(r"\s*\n\s*")


@exported
def describe(
    structure: object,
    *,
    is_leaf: Callable[[Any], object] | None = None,
    registry: Registry | None = None,
) -> Outline:
    """Summarize a nest as a tree of each leaf's dtype, shape, device and size.

    >>> layers = [np.zeros((8, 4), "float32") for _ in range(24)]
    >>> nest.describe({"layers": layers, "rate": 0.1})
    dict                                      3.0 KiB
    ├─ layers           list                  3.0 KiB
    │  └─ 0 … 23 (×24)  float32  (8, 4)  cpu    128 B
    └─ rate             float    0.1
    25 leaves, 768 elements, 3.0 KiB

    Three or more similar siblings whose names differ only in their numbers are shown once, with the
    size of one. Dotted keys are grouped. Storage that several arrays share, as tied weights do, is
    counted once.

    Args:
        structure: A nest of values, a `Structure`, or a nest that contains structures.
        is_leaf: A predicate; subtrees for which it is true are treated as leaves.
        registry: Which classes are containers; by default, the global rules.

    Returns:
        An object that prints as text, and that a notebook shows as collapsible HTML.
    """
    return Outline(Outliner().outline(structure, is_leaf, registry))


@exported
class Outline:
    """What `describe` returns: text for `print` and `repr`, collapsible HTML for a notebook."""

    def __init__(self, root: Entry) -> None:
        self._root = root

    def __getstate__(self) -> dict[str, Any]:
        return {"_text": self._text, "_html": self._html}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"_root": _stored_entry(*state["_root"])} if "_root" in state else state)

    def __repr__(self) -> str:
        """Return the text, in what the output can encode: a pipe on Windows has no tree lines."""
        encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
        try:
            self._text.encode(encoding)
        except UnicodeEncodeError:
            plain = re.sub("|".join(_IN_ASCII), lambda found: _IN_ASCII[found[0]], self._text)
            return plain.encode(encoding, "backslashreplace").decode(encoding)
        return self._text

    def _repr_html_(self) -> str:
        return self._html

    def _lines(self, branches: bool) -> list[tuple[str, str, Entry, int]]:
        """Return (padded name, aligned details, entry, depth) for each row."""
        rows = list(rows_of(self._root))
        cells = [
            [(_branches(last) if branches else "  " * len(last)) + label, *_details(entry)]
            for label, entry, last in rows
        ]
        cells = [list(map(_one_line, row)) for row in cells]
        cells[0][:2] = cells[0][1], ""
        widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
        lines = []
        for row, (_, entry, last) in zip(cells, rows, strict=True):
            padded = [cell + " " * (w - _width(cell)) for cell, w in zip(row, widths, strict=True)]
            padded[-1] = row[-1].rjust(widths[-1])
            details = "".join(f"  {cell}" for cell in padded[1:] if cell)
            lines.append((padded[0], details.rstrip(), entry, len(last)))
        return lines

    def _footer(self) -> str:
        totals = self._root.totals
        parts = [counted(totals.leaves, "leaf", "leaves")]
        if totals.elements:
            parts.append(("" if totals.is_complete else "≥ ") + counted(totals.elements, "element"))
        text = ", ".join(filter(None, [*parts, size_text(totals)]))
        if not totals.shared:
            return text
        apart = size_text(totals._replace(size=totals.size + totals.shared))
        return f"{text}; shared storage is counted once, and copies would take {apart}"

    @functools.cached_property
    def _text(self) -> str:
        lines = [(name + details).rstrip() for name, details, _, _ in self._lines(branches=True)]
        return "\n".join([*lines, self._footer()])

    @functools.cached_property
    def _html(self) -> str:
        parts = [_STYLE, '<div class="nest-outline">']
        opened = 0
        for name, details, entry, depth in self._lines(branches=False):
            parts.append("</details>" * (opened - depth))
            opened = depth + bool(entry.children)
            indent = "  " * depth
            text = f"{html.escape(name[len(indent) :])}<span>{html.escape(details)}</span>"
            if entry.children:
                state = " open" if depth < _OPEN_LEVELS else ""
                parts.append(f"<details{state}><summary>{indent}<i></i>{text}</summary>")
            else:
                parts.append(f"<div>{indent}  {text}</div>")
        return "".join([*parts, "</details>" * opened, f"<div>{self._footer()}</div></div>"])


def _stored_entry(title: str, shape: str, device: str, totals: Any, children: Any, _: int) -> Entry:
    """Read an entry that 0.1.0 or 0.2.0 pickled. The first counted no shared bytes."""
    leaves, elements, size, *shared, is_complete = totals
    children = children and [(label, _stored_entry(*child)) for label, child in children]
    totals = Totals(leaves, elements, size, sum(shared), is_complete)
    return Entry(title, shape, device, totals, children, 0)


def _branches(last: tuple[bool, ...]) -> str:
    stems = "".join("   " if is_last else "│  " for is_last in last[:-1])
    return stems + ("└─ " if last[-1] else "├─ ") if last else ""


def _details(entry: Entry) -> list[str]:
    return [entry.title, entry.shape, entry.device, size_text(entry.totals)]


def _one_line(text: str) -> str:
    """A key's `repr` or a class's name may hold line breaks, or codes for the terminal."""
    if text.isprintable():
        return text
    joined = _LINE_BREAK.sub(" ", text)
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in joined)


def _width(text: str) -> int:
    """Return the columns that `text` takes in a terminal."""
    if text.isascii():
        return len(text)
    visible = (char for char in text if not unicodedata.combining(char))
    return sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in visible)
