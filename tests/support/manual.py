"""Running the examples of docstrings and of the manual."""

import doctest
import re

import numpy as np
from programs import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Their examples need the large frameworks, so tests/frameworks runs them.
FRAMEWORK_PAGES = ["compiling.md", "recipes.md"]


class Checker(doctest.OutputChecker):
    def check_output(self, want, got, optionflags):
        if np.dtype(int) == "int32":  # NumPy 1 on Windows prints int64, and leaves int32 out.
            want, got = want.replace(", dtype=int32", ""), got.replace(", dtype=int64", "")
        return super().check_output(want, got, optionflags)


def run_examples(text, name, names):
    """Return (the number that failed, the number run)."""
    test = doctest.DocTestParser().get_doctest(text, names, name, name, 0)
    return doctest.DocTestRunner(Checker(), optionflags=doctest.ELLIPSIS).run(test)


def run_page(page):
    blocks = re.findall(r"```pycon\n(.*?)```", page.read_text(encoding="utf-8"), re.S)
    return run_examples("\n".join(blocks), page.name, {})
