"""Fuzz a collate function and a tree utility against their contracts."""

import collections
import dataclasses

import attrs
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import nest
from nest import NestedStructure, OptionalStructure, SequenceStructure, TensorStructure
from nest.testing import assert_close, assert_equal
from nest.testing.strategies import nests, values

# The code under test


def collate(rows):
    """Pad the ids with 0, make the action one-hot, and give a missing score NaN."""
    width = max(len(row["ids"]) for row in rows)
    ids = np.zeros((len(rows), width), "int64")
    for number, row in enumerate(rows):
        ids[number, : len(row["ids"])] = row["ids"]
    scores = [row.get("score") for row in rows]
    return {
        "ids": ids,
        "mask": ids != 0,
        "action": np.eye(3, dtype=bool)[[row["action"] for row in rows]],
        "score": np.array([np.nan if score is None else score for score in scores], "float32"),
        "tags": [row["tags"] for row in rows],
    }


def negate(tree):
    """Negate each number, and leave the containers as they are."""
    if isinstance(tree, dict):
        items = {key: negate(child) for key, child in tree.items()}
        if isinstance(tree, collections.defaultdict):
            return collections.defaultdict(tree.default_factory, items)
        return type(tree)(items)
    if isinstance(tree, collections.deque):
        return collections.deque(map(negate, tree), tree.maxlen)
    if hasattr(tree, "_fields"):
        return tree._make(map(negate, tree))
    if isinstance(tree, (list, tuple)):
        return type(tree)(map(negate, tree))
    if dataclasses.is_dataclass(tree):
        return dataclasses.replace(tree, value=negate(tree.value))
    return attrs.evolve(tree, content=negate(tree.content)) if attrs.has(type(tree)) else -tree


# Their contracts

TAGS = SequenceStructure({"name": TensorStructure("string", [])})
ROW = NestedStructure(
    {
        "ids": TensorStructure("int64", [None]),
        "action": TensorStructure("int64", []),
        "score": OptionalStructure(TensorStructure("float32", [])),
        "tags": TAGS,
    }
)
BATCH = NestedStructure(
    {
        "ids": TensorStructure("int64", ["time"]),
        "mask": TensorStructure("bool", ["time"]),
        "action": TensorStructure("bool", [3]),
        "score": TensorStructure("float32", []),
        "tags": TAGS,
    }
).batch("rows")
ELEMENTS = {"ids": st.integers(1, 200_000), "action": st.integers(0, 2), "score": st.floats(-1, 1)}


@settings(deadline=None)
@given(st.lists(values(ROW, elements=ELEMENTS), min_size=1, max_size=4))
def test_collate(rows):
    batch = collate(rows)
    assert BATCH.sizes_of(batch)["rows"] == len(rows)
    for row, out in zip(rows, nest.unstack(batch, {"tags": list}), strict=True):
        score = None if np.isnan(out["score"]) else out["score"]
        found = {"ids": out["ids"][out["mask"]], "action": out["action"].argmax(), "score": score}
        assert_close(found | {"tags": out["tags"]}, {"score": None} | row)


@settings(deadline=None)
@given(nests(st.integers()))
def test_negate(tree):
    assert_equal(negate(tree), nest.map_structure(lambda x: -x, tree), strict=True)


if __name__ == "__main__":
    test_collate()
    test_negate()
    print("No bug was found.")
