"""Running the examples of docstrings and of the manual."""

import doctest
import re

from programs import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Their examples need the large frameworks, so tests/frameworks runs them.
FRAMEWORK_PAGES = ["compiling.md", "recipes.md"]


def run_examples(text, name, names):
    """Return (the number that failed, the number run)."""
    test = doctest.DocTestParser().get_doctest(text, names, name, name, 0)
    return doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test)


def run_page(page):
    blocks = re.findall(r"```pycon\n(.*?)```", page.read_text(encoding="utf-8"), re.S)
    return run_examples("\n".join(blocks), page.name, {})
