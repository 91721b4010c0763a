"""The tests in examples/fuzzing.py find the bugs that are planted in the code that they test."""

import hypothesis
import pytest
from programs import ROOT

import nest

SOURCE = (ROOT / "examples/fuzzing.py").read_text(encoding="utf-8")
STORE = 'ids[number, : len(row["ids"])] = row["ids"]'
# {name: (right code, wrong code, the most ids and tags in the smallest failing input)}
COLLATE_BUGS = {
    "a row of 8 is lost": (STORE, f'{STORE} * (len(row["ids"]) != 8)', 8),
    "rows are cut at 16": ('"mask": ids != 0', '"mask": (ids != 0) & (np.arange(width) < 16)', 17),
    "a large id is off by one": (STORE, f'{STORE} + (row["ids"] > 128_000)', 1),
    "id 1 counts as padding": ("ids != 0", "ids > 1", 1),
    "an empty row is dropped": (
        "    width = ",
        '    rows = [r for r in rows if len(r["ids"])] or rows\n    width = ',
        2,
    ),
    "the last action is lost": ('[row["action"] for', '[row["action"] % 2 for', 0),
    "an absent key": ('row.get("score")', 'row["score"]', 0),
    "None is not absent": (
        "np.nan if score is None else score for score in scores",
        'float(row.get("score", np.nan)) for row in rows',
        0,
    ),
    "a score of 0 is lost": ("np.nan if score is None else score", "score or np.nan", 0),
    "the wrong dtype": ('scores], "float32"', 'scores], "float64"', 0),
    "a third tag is lost": ('[row["tags"] for', '[row["tags"][:2] for', 3),
}
# Here the size is the number of containers and leaves.
NEGATE_BUGS = {
    "a dict's type": ("type(tree)(items)", "items", 1),
    "key order": ("in tree.items()}", "in reversed(tree.items())}", 3),
    "default_factory": ("tree.default_factory", "None", 1),
    "maxlen": ("tree.maxlen", "None", 1),
    "a static field": ("value=negate(tree.value)", 'value=negate(tree.value), tag="x"', 2),
}


def size_of_rows(rows):
    return sum(len(row["ids"]) + len(row["tags"]) for row in rows)


def size_of_tree(tree):
    subtrees = []
    nest.traverse(subtrees.append, tree)
    return len(subtrees)


def smallest_failure(source, name, seed):
    """Run one test of the example, and return the input that it ends by failing on, or None."""
    example = {
        "__name__": "fuzzing",
        "PHASES": [hypothesis.Phase.generate, hypothesis.Phase.shrink],
    }
    options = "max_examples=200, phases=PHASES, report_multiple_bugs=False, derandomize=False"
    exec(source.replace("deadline=None", f"deadline=None, {options}"), example)
    test, inputs = example[name], []
    check = test.hypothesis.inner_test

    def recording(*arguments, **keywords):
        inputs[:] = [*arguments, *keywords.values()]
        check(*arguments, **keywords)

    test.hypothesis.inner_test = recording
    try:
        hypothesis.seed(seed)(test)()
    except (AssertionError, KeyError, TypeError):
        return inputs
    return None


@pytest.mark.skipif(hypothesis.settings().max_examples < 100, reason="the full profile runs it")
@pytest.mark.parametrize("seed", [1, 2, 3])
@pytest.mark.parametrize("bug", COLLATE_BUGS | NEGATE_BUGS)
def test_a_planted_bug_is_found_and_shrinks(bug, seed):
    right, wrong, most = (COLLATE_BUGS | NEGATE_BUGS)[bug]
    name, size = (
        ("test_collate", size_of_rows) if bug in COLLATE_BUGS else ("test_negate", size_of_tree)
    )
    assert SOURCE.count(right) == 1
    [value] = smallest_failure(SOURCE.replace(right, wrong), name, seed)
    assert size(value) <= most


@pytest.mark.parametrize("name", ["test_collate", "test_negate"])
def test_the_right_code_passes(name):
    assert smallest_failure(SOURCE, name, 1) is None
