"""The README's comparison says what the other libraries really do."""

import collections
import dataclasses

import jax
import optree
import pytest
import torch.utils._pytree as torch_pytree
import tree
from programs import ROOT

import nest

# In the order of the table's columns: each library's flatten and map.
LIBRARIES = [
    (nest.flatten, nest.map_structure),
    (jax.tree.leaves, jax.tree.map),
    (optree.tree_leaves, optree.tree_map),
    (tree.flatten, tree.map_structure),
    (torch_pytree.tree_leaves, torch_pytree.tree_map),
]


@dataclasses.dataclass
class Point:
    x: int


def names_the_path(_, map_):
    with pytest.raises(ValueError) as error:
        map_(max, {"outer": {"inner": [1]}}, {"outer": {"inner": [1, 2]}})
    return "['outer']['inner']" in str(error.value)


def takes_mixed_keys(flatten, _):
    try:
        return sorted(flatten({"a": 1, 0: 2})) == [1, 2]
    except (TypeError, ValueError):
        return False


ROWS = {
    "Dataclasses work without registering": lambda flatten, _: flatten(Point(1)) == [1],
    "Dict subclasses and other mappings work without registering": lambda flatten, _: (
        flatten([collections.Counter(a=1), collections.UserDict(a=2)]) == [1, 2]
    ),
    "A map keeps a dict's key order": lambda _, map_: [*map_(abs, {"b": 1, "a": 2})] == ["b", "a"],
    "Leaf order ignores a dict's insertion order": lambda flatten, _: (
        flatten({"b": 1, "a": 2}) == flatten({"a": 2, "b": 1})
    ),
    "Keys may be of mixed types": takes_mixed_keys,
    "A map's error gives the path of a mismatch": names_the_path,
}


@pytest.mark.parametrize("row", ROWS)
def test_each_row_of_the_comparison_is_true(row):
    answers = ["yes" if ROWS[row](*library) else "no" for library in LIBRARIES]
    assert f"| {row} | {' | '.join(answers)} |" in (ROOT / "README.md").read_text("utf-8")
