import json

from programs import ROOT
from tensorflow_1_cases import answer

import nest

NAMES = {
    "Dim": nest.Dimension,
    "Shape": nest.TensorShape,
    "broadcast": nest.tensor_shape.broadcast_shape,
    "Dense": nest.TensorStructure,
    "Sparse": nest.SparseTensorStructure,
    "Ragged": nest.RaggedTensorStructure,
    "Array": nest.TensorArrayStructure,
    "Nested": nest.NestedStructure,
    "convert": nest.convert_legacy_structure,
    "batch": nest.Structure.batch,
    "unbatch": nest.Structure.unbatch,
    "legacy": nest.Structure.to_legacy,
}


def agrees(ours, theirs):
    if not all(isinstance(each, dict) and "raises" in each for each in (ours, theirs)):
        return ours == theirs
    # On purpose: batching a tensor array is a TypeError.
    return (
        "TypeError" in ours["raises"]
        if "NotImplementedError" in theirs["raises"]
        else (set(theirs["raises"]) <= set(ours["raises"]))
    )


def test_shapes_structures_and_the_converter_answer_as_tensorflow_1_14_did():
    lines = (ROOT / "tests/data/tensorflow_1_answers.jsonl").read_text().splitlines()
    results = [(case, answer(case, NAMES), theirs) for case, theirs in map(json.loads, lines)]
    assert len(results) > 500
    assert [result for result in results if not agrees(*result[1:])] == []
