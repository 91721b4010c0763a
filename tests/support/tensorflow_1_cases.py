"""Seeded cases that both TensorFlow 1.14 and nest can answer.

To record TensorFlow's answers, on Python 3.7:

    pip install tensorflow==1.14.0 "numpy<1.17" "protobuf<3.21"
    python tests/support/tensorflow_1_cases.py > tests/data/tensorflow_1_answers.jsonl

A case is an expression. Each side evaluates it with its own classes under the same names.
"""

import json
import random
import re


def cases():
    rng = random.Random(114)
    pick = rng.choice

    def size():
        return pick([None, 0, 1, 1, 2, 3])

    def shape(least=0):
        return None if rng.random() < 0.15 else [size() for _ in range(rng.randint(least, 3))]

    def similar(sizes):
        if sizes is None or rng.random() < 0.3:
            return shape()
        return [pick([each, each, None, 1]) for each in sizes]

    def component():
        dtype = repr(pick(["float32", "float32", "int64", "string"]))
        flags = [pick([True, False]) for _ in "ab"]
        return pick(
            [
                f"Dense({dtype}, {shape()})",
                f"Dense({dtype}, {shape()})",
                f"Sparse({dtype}, {shape()})",
                f"Ragged({dtype}, {[size(), None, size()]}, {pick([1, 2])})",
                f"Array({dtype}, {[size() for _ in range(pick([0, 1, 2]))]}, *{flags})",
            ]
        )

    def structure():
        form = pick(["{}", "{}", "Nested(({}, {}))", "Nested(dict(b={}, a=({},)))"])
        return form.format(component(), component())

    def changed(text):
        old, new = pick([("", ""), ("None", "2"), ("2,", "3,"), ("True", "False"), ("b=", "c=")])
        return pick([text.replace(old, new, 1)] * 3 + [structure()])

    for _ in range(8):
        for sign in ("+", "-", "*", "//", "%", "<", "<=", ">", ">="):
            yield f"Dim({size()}) {sign} Dim({size()})"
            yield f"{pick([0, 2, 5])} {sign} Dim({size()})"
        for method in ("merge_with", "is_compatible_with", "assert_is_compatible_with"):
            yield f"Dim({size()}).{method}({size()})"
    for value in ("-1", "2.0", "2.5", "True", "Dim(2)", "[1]"):
        yield f"Dim({value})"
        yield f"Shape({value})"
    for _ in range(14):
        for method in (
            *("merge_with", "concatenate", "is_compatible_with", "assert_is_compatible_with"),
            *("assert_same_rank", "most_specific_compatible_shape"),
        ):
            sizes = shape()
            yield f"Shape({sizes}).{method}({similar(sizes)})"
        sizes = shape()
        yield f"broadcast(Shape({sizes}), Shape({similar(sizes)}))"
        for method in ("with_rank", "with_rank_at_least", "with_rank_at_most", "assert_has_rank"):
            yield f"Shape({shape()}).{method}({rng.randint(0, 3)})"
        for use in (
            *("{}.num_elements()", "{}.as_list()", "{}.is_fully_defined()", "{}.dims", "{}.ndims"),
            *("{}.assert_is_fully_defined()", "len({})", "bool({})", "str({})", "repr({})"),
        ):
            yield use.format(f"Shape({shape()})")
        for index in ("0", "-1", "1:", ":2", "1:3", "-2:2", "::2", "2:1"):
            yield f"Shape({pick([None, shape()])})[{index}]"
    for _ in range(40):
        text = structure()
        yield f"{text} == {changed(text)}"
        yield f"{text}.is_compatible_with({changed(text)})"
        yield f"batch({text}, {pick([None, 4])})"
        yield f"unbatch({text})"
        yield f"legacy({text})"
        yield f"convert(*legacy({text}))"


def plain(value):
    """Return an answer as JSON data, by class names and attributes that both sides have."""

    def part(name):
        return plain(getattr(value, name if hasattr(value, name) else f"_{name}"))

    name = type(value).__name__
    parts = {
        "TensorStructure": "dtype shape",
        "SparseTensorStructure": "dtype dense_shape",
        "RaggedTensorStructure": "dtype shape ragged_rank",
        "TensorArrayStructure": "dtype element_shape dynamic_size infer_shape",
        "NestedStructure": "nested_structure",
    }
    if name in parts:
        return [name, *map(part, parts[name].split())]
    if isinstance(value, dict):
        return {key: plain(child) for key, child in value.items()}
    if isinstance(value, (list, tuple)):
        return [name, *map(plain, value)]
    if isinstance(value, type):
        return value.__name__
    if name == "DType":
        return value.name
    return [name, str(value)] if name in ("Dimension", "TensorShape") else value


def answer(case, names):
    try:
        return plain(eval(case, dict(names)))
    except (TypeError, ValueError, IndexError, ZeroDivisionError, NotImplementedError) as error:
        return {"raises": sorted(cls.__name__ for cls in type(error).__mro__[:-3])}


def record():
    import tensorflow as tf
    from tensorflow.python.data.util import structure

    assert re.match(r"1\.14\.", tf.__version__)
    names = {
        "Dim": tf.Dimension,
        "Shape": tf.TensorShape,
        "broadcast": tf.broadcast_static_shape,
        "Dense": structure.TensorStructure,
        "Sparse": structure.SparseTensorStructure,
        "Ragged": structure.RaggedTensorStructure,
        "Array": structure.TensorArrayStructure,
        "Nested": structure.NestedStructure,
        "convert": structure.convert_legacy_structure,
        "batch": lambda s, size: s._batch(size),
        "unbatch": lambda s: s._unbatch(),
        "legacy": lambda s: (
            s._to_legacy_output_types(),
            s._to_legacy_output_shapes(),
            s._to_legacy_output_classes(),
        ),
    }
    for case in dict.fromkeys(cases()):
        print(json.dumps([case, answer(case, names)]))


if __name__ == "__main__":
    record()
