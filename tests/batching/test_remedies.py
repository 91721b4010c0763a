"""A refusal that an option would mend prints that option."""

import pathlib
import re

import numpy as np
import pytest
from corpus import Data, Point

import nest

X, PATH = np.ones((2, 5)), pathlib.Path("a")
RAGGED = nest.RaggedTensor.from_row_lengths([1, 2], [2, 0])
SPARSE = [nest.SparseTensor([[0]], [1], [n]) for n in (1, 2)]


def take(batch, **options):
    return nest.take(batch, [0], **options)


def split(batch, **options):
    return nest.split(batch, 1, **options)


def at(*values):
    return [{"n": [1], "k": value} for value in values]


# The function, its input, the options that it is given, and the first remedy.
JOINS = [
    (nest.stack, at(np.ones(1), np.ones(2)), {}, "axis={'k': list}"),
    (nest.stack, at([{"a": 1}], []), {}, "axis={'k': list}"),
    (nest.stack, at([], [{"a": 1}]), {}, "axis={'k': list}"),
    (nest.stack, at(1, "a"), {}, "axis={'k': list}"),
    (nest.stack, at([[1], []]), {}, "axis={'k': list}"),
    (nest.stack, at("a", "b"), {"axis": {"k": None}}, "axis={'k': list}"),
    (nest.stack, at(1, 2), {"axis": 1}, "axis={'k': 0, 'n': 1}"),
    (nest.stack, at(RAGGED), {"axis": {"k": 1}}, "axis={'k': 0}"),
    (nest.stack, [(X, Point(1, n)) for n in ([1], [])], {}, "axis={1: {'y': list}}"),
    (nest.stack, [(X, [1]), (X, [])], {"axis": (1, 0)}, "axis={0: 1, 1: list}"),
    (nest.stack, [{"a": 1}, {"b": 1}], {}, "allow_missing={'a': True, 'b': True}"),
    (nest.pad_and_stack, at(None, X), {}, "allow_missing={'k': True}"),
    (nest.pad_and_stack, at({"a": 1}, None), {}, "allow_missing={'k': True}"),
    (nest.pad_and_stack, at(None, Data(1, 2)), {}, "allow_missing={'k': True}"),
    (nest.pad_and_stack, at({}, {"a": 1}), {}, "allow_missing={'k': {'a': True}}"),
    (
        nest.pad_and_stack,
        [{"a": 1}, {"b": 1}],
        {"allow_missing": {"a": True}},
        "allow_missing={'a': True, 'b': True}",
    ),
    (
        nest.pad_and_stack,
        at(["a"], []),
        {"padding_values": -1},
        "padding_values={'k': '', 'n': -1}",
    ),
    (nest.pad_and_stack, at(*SPARSE), {"padding_values": {"k": 1}}, "padding_values={'k': 0}"),
    (nest.pad_and_stack, at(X), {"padded_shapes": [3]}, "padded_shapes={'k': None, 'n': [3]}"),
    (nest.pad_and_stack, at([1, 2]), {"padded_shapes": {"k": 1}}, "padded_shapes={'k': None}"),
    (nest.concatenate, at(X, X.T), {}, "padding_values={'k': 0}"),
    (nest.concatenate, at([["a"]], [["a", "b"]]), {}, "padding_values={'k': ''}"),
    (nest.concatenate, at([[1], []], [[1]]), {}, "axis={'k': list}"),
    (nest.concatenate, at([{"a": X}], [{"a": X}] * 2), {}, "axis={'k': list}"),
    (nest.concatenate, at(("a.png",), ("b.png",)), {}, "axis={'k': list}"),
    (nest.concatenate, at([PATH], [PATH]), {}, "axis={'k': list}"),
    (nest.concatenate, at([{"a": 1}], [{"a": 2}]), {}, "axis={'k': list}"),
    (nest.concatenate, at(["a", None], [None, "b"]), {"allow_missing": True}, "axis={'k': list}"),
    (nest.concatenate, at([None], ["a"]), {}, "axis={'k': list}"),
    (nest.concatenate, at([1], None), {"axis": {"k": list}}, "allow_missing={'k': True}"),
    (nest.concatenate, at(PATH, PATH), {}, "axis={'k': None}"),
    (nest.concatenate, at(X, None), {}, "allow_missing={'k': True}"),
    (nest.concatenate, [{"n": [1]}, *at(X)], {}, "allow_missing={'k': True}"),
]
CUTS = [
    ({"x": X, "count": np.int64(3)}, {}, "axis={'count': None}"),
    ({"x": X, "k": PATH}, {}, "axis={'k': None}"),
    ({"x": X, "k": (PATH, PATH)}, {}, "axis={'k': list}"),
    ({"x": X, "k": ("a.png", "b.png")}, {}, "axis={'k': list}"),
    ({"x": X, "k": [{"a": 1}, {"a": 2}]}, {}, "axis={'k': list}"),
    ({"x": X, "k": ["a", None]}, {}, "axis={'k': list}"),
    ({"x": X, "size": (3, 224, 224)}, {}, "axis={'size': None}"),
    ((X, [{"boxes": np.ones(3)}, {"boxes": np.ones(1)}]), {}, "axis={1: list}"),
    ({"h": np.ones((1, 2, 3)), "x": X}, {}, "axis={'h': 1}"),
    ({"lstm": (np.ones((1, 2)),) * 2, "x": X}, {}, "axis={'lstm': {0: 1, 1: 1}}"),
    ({"x": X, "k": (("a", "b"), X)}, {}, "axis={'k': {0: list}}"),
    ({"a": X, "table": np.ones(7), "z": X}, {}, "axis={'table': None}"),
    ({"table": np.ones(7), "x": X, "z": X}, {}, "axis={'table': None}"),
    ({"x": X.T, "y": np.ones(2)}, {"axis": 1}, "axis={'x': 1, 'y': 0}"),
    ([{"a": 1}, {"a": 2}], {}, "axis=list"),
    ([PATH, PATH], {}, "axis=list"),
]
CASES = JOINS + [
    (cut, *case) for cut in (take, split, nest.unstack, nest.batch_size) for case in CUTS
]


@pytest.mark.parametrize(("function", "nests", "options", "first"), CASES)
def test_the_printed_option_can_be_pasted_back_in(function, nests, options, first):
    with pytest.raises(nest.StructureError) as caught:
        function(nests, **options)
    remedies = re.findall(
        r"(pass|call pad_and_stack with) (\w+=[^;]+?)(?:;|\.$)", str(caught.value)
    )
    assert remedies[0][1] == first
    for verb, option in remedies:
        mended = function if verb == "pass" else nest.pad_and_stack
        mended(nests, **options | eval(f"dict({option})"))


def test_where_either_part_may_be_at_fault_both_remedies_are_printed():
    with pytest.raises(nest.StructureError, match=r"{'x': None}.*{'weights': None}"):
        split({"weights": np.ones(7), "x": X})
