"""Structures beside what people use today."""

import jax.numpy as jnp
import jsonschema
import numpy as np
import tensorflow as tf
import torch
import tree
import workloads
from dm_env import specs
from jaxtyping import Bool, Float32, Int32, jaxtyped
from tensorflow.python.data.util import structure as tf_structure
from timing import micro, print_table, race

import nest


def time_step():
    step = workloads.time_step()
    variables = {
        "step": step,
        "structure": nest.Structure.from_value(step),
        "tree": tree,
        "spec": nest.map_structure(lambda x: specs.Array(x.shape, x.dtype), step),
        "check": lambda spec, value: spec.validate(value),
    }
    return variables, "structure.validate(step)", "tree.map_structure(check, spec, step)"


def named_sizes(convert):
    """jaxtyping gets the arrays already flat, and no type checker wraps it: its cheapest use."""
    sizes = {"batch": 8, "time": 32, "width": 16}
    declared = {
        "ids": (Int32, "int32", "batch time"),
        "mask": (Bool, "bool", "batch time"),
        "states": (Float32, "float32", "batch time width"),
        "pooled": (Float32, "float32", "batch width"),
        "labels": (Int32, "int32", "batch"),
    }
    batch, structures, pairs = {}, {}, []
    for key, (category, dtype, axes) in declared.items():
        batch[key] = convert(np.zeros([sizes[name] for name in axes.split()], dtype))
        structures[key] = nest.TensorStructure(dtype, axes.split())
        pairs.append((batch[key], category[type(batch[key]), axes]))

    def check():
        with jaxtyped("context"):
            for array, annotation in pairs:
                assert isinstance(array, annotation)

    variables = {"batch": batch, "structure": nest.NestedStructure(structures), "check": check}
    return variables, "structure.validate(batch)", "check()"


def chat_row(number):
    """jsonschema's validator is made once, and asks the same of each key."""
    turns = [
        {"role": "user", "content": "hi"},
        {"role": "assistant", "content": "yes", "weight": 1},
    ]
    rows = [
        {"id": 1, "score": None, "messages": turns},
        {"id": 2, "score": 0.5, "messages": [], "tools": [{"name": "f", "args": [[1, 2], [3]]}]},
    ]

    def record(required, **optional):
        closed = {"type": "object", "additionalProperties": False}
        return closed | {"required": list(required), "properties": required | optional}

    def array(items, **more):
        return {"type": "array", "items": items} | more

    text, integer = {"type": "string"}, {"type": "integer"}
    message = record({"role": text, "content": text}, weight={"type": ["integer", "null"]})
    tool = record({"name": text, "args": array(array(integer), minItems=2, maxItems=2)})
    schema = record(
        {"id": integer, "messages": array(message)},
        score={"type": ["number", "null"]},
        tools=array(tool, type=["array", "null"]),
    )
    variables = {
        "row": rows[number],
        "structure": nest.Structure.from_values(rows, irregular=True),
        "validator": jsonschema.Draft202012Validator(schema),
    }
    return variables, "structure.validate(row)", "validator.validate(row)"


def legacy_triple():
    makers = (lambda x: tf.float32, lambda x: tf.TensorShape(x.shape), lambda x: tf.Tensor)
    variables = {
        "triple": [nest.map_structure(make, workloads.time_step()) for make in makers],
        "ours": nest.convert_legacy_structure,
        "theirs": tf_structure.convert_legacy_structure,
    }
    return variables, "ours(*triple)", "theirs(*triple)"


# Each gives (variables, nest's statement, the peer's).
CASES = {
    ("validate a time step", "dm_env with dm-tree"): time_step,
    ("validate named sizes, NumPy", "jaxtyping"): lambda: named_sizes(np.asarray),
    ("validate named sizes, PyTorch", "jaxtyping"): lambda: named_sizes(torch.from_numpy),
    ("validate named sizes, JAX", "jaxtyping"): lambda: named_sizes(jnp.asarray),
    ("validate a chat row", "jsonschema"): lambda: chat_row(0),
    ("validate a chat row with ragged lists", "jsonschema"): lambda: chat_row(1),
    ("convert a legacy triple", "TensorFlow"): legacy_triple,
}


def main():
    """Print the table, and return how many times faster nest is in each (task, peer)."""
    rows, ratios = [], {}
    for (task, peer), case in CASES.items():
        variables, ours, theirs = case()
        times = race({"nest": (ours, variables), peer: (theirs, variables)})
        ratio = ratios[task, peer] = times[peer] / times["nest"]
        rows.append([task, micro(times["nest"]), peer, micro(times[peer]), f"{ratio:.2f}×"])
    print_table("Structures", ["", "nest, µs", "peer", "peer, µs", "speed"], rows)
    return ratios
