"""Validating and inferring structures, beside what people use today."""

import gymnasium
import jax
import jax.numpy as jnp
import jsonschema_rs
import msgspec
import numpy as np
import pyarrow
import pydantic
import tensorflow as tf
import torch
import tree
import workloads
from dm_env import specs
from gymnasium.vector.utils import create_empty_array
from jaxtyping import Bool, Float32, Int32, jaxtyped
from tensorflow.python.data.util import structure as tf_structure
from timing import Case, race
from typing_extensions import NotRequired, TypedDict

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
    return (
        variables,
        "structure.validate(step)",
        {"dm_env": "tree.map_structure(check, spec, step)"},
    )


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
    return variables, "structure.validate(batch)", {"jaxtyping": "check()"}


def chat_types(record):
    """Return the class of a row, given what makes a closed record of some fields."""
    message = record("Message", {"role": str, "content": str}, {"weight": int | None})
    tool = record("Tool", {"name": str, "args": list[list[int]]}, {})
    optional = {"score": float | None, "tools": list[tool] | None}
    return record("Row", {"id": int, "messages": list[message]}, optional)


def typed_dict(name, required, optional):
    """pydantic checks one of these sooner than a model."""
    fields = required | {key: NotRequired[cls] for key, cls in optional.items()}
    return pydantic.with_config({"extra": "forbid", "strict": True})(TypedDict(name, fields))


def msgspec_struct(name, required, optional):
    fields = [*required.items(), *[(key, cls, None) for key, cls in optional.items()]]
    return msgspec.defstruct(name, fields, forbid_unknown_fields=True)


def chat_row(number):
    """Each library's validator is made once, and asks the same of each key."""
    turns = [
        {"role": "user", "content": "hi"},
        {"role": "assistant", "content": "yes", "weight": 1},
    ]
    rows = [
        {"id": 1, "score": None, "messages": turns},
        {"id": 2, "score": 0.5, "messages": [], "tools": [{"name": "f", "args": [[1, 2], [3]]}]},
    ]
    adapter = pydantic.TypeAdapter(chat_types(typed_dict))
    variables = {
        "row": rows[number],
        "structure": nest.Structure.from_values(rows, irregular=True),
        "adapter": adapter,
        "struct": chat_types(msgspec_struct),
        "convert": msgspec.convert,
        "validator": jsonschema_rs.validator_for(adapter.json_schema()),
    }
    theirs = {
        "pydantic": "adapter.validate_python(row)",
        "msgspec": "convert(row, struct)",
        "jsonschema-rs": "validator.validate(row)",
    }
    return variables, "structure.validate(row)", theirs


def inference(irregular):
    def row(number):
        count = 2 + number % 9 if irregular else 6
        messages = [{"role": "user", "content": "text " * turn} for turn in range(count)]
        row = {
            "id": number,
            "score": number / 7,
            "tags": ["a"] * (number % 4),
            "messages": messages,
        }
        if irregular and number % 3:
            messages[-1]["weight"], row["score"] = 1, None
        return row

    variables = {"rows": list(map(row, range(200))), "nest": nest, "pyarrow": pyarrow}
    ours = f"nest.Structure.from_values(rows, irregular={irregular})"
    return variables, ours, {"Arrow": "pyarrow.infer_type(rows)"}


def state_dict():
    return torch.nn.Transformer(64, 4, 3, 3, 128, batch_first=True).state_dict()


def parameters(make):
    variables = {"params": make(), "nest": nest, "jax": jax}
    theirs = {"`jax.tree.map`": "jax.tree.map(lambda x: (x.shape, x.dtype), params)"}
    return variables, "nest.Structure.from_value(params)", theirs


def zeros():
    box = lambda *shape, dtype="float32": gymnasium.spaces.Box(0, 1, shape, dtype)  # noqa: E731
    state = gymnasium.spaces.Dict(position=box(3), speed=box(3), joints=box(24))
    space = gymnasium.spaces.Dict(pixels=box(16, 16, dtype="uint8"), state=state)
    structure = nest.Structure.from_value(space).batch(8)
    variables = {"space": space, "structure": structure, "create": create_empty_array}
    return variables, "structure.zeros()", {"Gymnasium": "create(space, 8)"}


def equality():
    a = state_dict()
    variables = {"a": a, "b": nest.map_structure(torch.clone, a), "nest": nest, "torch": torch}
    theirs = {"PyTorch": "torch.testing.assert_close(a, b, rtol=0, atol=0)"}
    return variables, "nest.testing.assert_equal(a, b)", theirs


def legacy_triple():
    makers = (lambda x: tf.float32, lambda x: tf.TensorShape(x.shape), lambda x: tf.Tensor)
    variables = {
        "triple": [nest.map_structure(make, workloads.time_step()) for make in makers],
        "ours": nest.convert_legacy_structure,
        "theirs": tf_structure.convert_legacy_structure,
    }
    return variables, "ours(*triple)", {"TensorFlow": "theirs(*triple)"}


# Each gives (variables, nest's statement, {other library: its statement}).
CASES = {
    "validate a time step": time_step,
    "validate named sizes, NumPy": lambda: named_sizes(np.asarray),
    "validate named sizes, PyTorch": lambda: named_sizes(torch.from_numpy),
    "validate named sizes, JAX": lambda: named_sizes(jnp.asarray),
    "validate a chat row": lambda: chat_row(0),
    "validate a chat row with ragged lists": lambda: chat_row(1),
    "`from_values` of 200 chat rows": lambda: inference(False),
    "`from_values` of 200 irregular chat rows": lambda: inference(True),
    "`from_value` of NumPy parameters": lambda: parameters(workloads.transformer),
    "`from_value` of a state dict": lambda: parameters(state_dict),
    "`zeros` of an observation": zeros,
    "`assert_equal` of a state dict": equality,
    "`convert_legacy_structure`": legacy_triple,
}


def main():
    for row, make in CASES.items():
        variables, ours, others = make()
        statements = {"nest": ours} | others
        yield Case(row, "", race({name: (code, variables) for name, code in statements.items()}))
