"""A `Structure`'s methods beside the functions that tf.data has for its nests of specs."""

# ruff: noqa: F401 (the statements use the imports)
import pickle

import jax
import numpy as np
import programs
import tensorflow as tf
import tree
from answers import plain, unchecked
from dm_env import specs as dm_specs
from tensorflow.core.protobuf.struct_pb2 import StructuredValue
from tensorflow.python.data.util import structure as data
from tensorflow.python.saved_model import nested_structure_coder as coder
from timing import cases

import nest


def validate(spec, value):
    spec.validate(value)


def beside(ours, theirs, library="TensorFlow", **more):
    return {"nest": ours, library: theirs, **more}


TASKS = {
    "make a structure": beside(
        "nest.NestedStructure({key: nest.TensorStructure('float32', [None, 8]) for key in keys})",
        "{key: tf.TensorSpec([None, 8], 'float32') for key in keys}",
    ),
    "`from_value`, TensorFlow": beside(
        "nest.Structure.from_value(tensors)", "data.type_spec_from_value(tensors)"
    ),
    "`validate`, TensorFlow": beside(
        "structure.validate(tensors)",
        "tf.nest.map_structure(tf.TensorSpec.is_compatible_with, spec, tensors)",
        answer=unchecked,
    ),
    "`from_value`, sparse and ragged": beside(
        "nest.Structure.from_value(features)",
        "data.type_spec_from_value(features)",
        answer=lambda found: nest.Structure.from_value(plain(found)).flat_types,
    ),
    "`validate`, NumPy": beside(
        "structure.validate(step)",
        "tree.map_structure(validate, dm_spec, step)",
        "dm_env",
        answer=unchecked,
    ),
    "`is_compatible_with`": beside(
        "structure.is_compatible_with(twin)", "data.are_compatible(spec, twin_spec)"
    ),
    "`==` of structures": beside("structure == twin", "spec == twin_spec"),
    "`repr` of a structure": beside("repr(structure)", "repr(spec)", answer=unchecked),
    "`batch`": beside("structure.batch(32)", "tf.nest.map_structure(lambda s: s._batch(32), spec)"),
    "`unbatch`": beside(
        "batched.unbatch()", "tf.nest.map_structure(lambda s: s._unbatch(), batched_spec)"
    ),
    "`to_tensor_list`": beside(
        "structure.to_tensor_list(tensors)", "data.to_tensor_list(spec, tensors)"
    ),
    "`from_tensor_list`": beside(
        "structure.from_tensor_list(flat)", "data.from_tensor_list(spec, flat)"
    ),
    "`flat_shapes`": beside("structure.flat_shapes", "data.get_flat_tensor_shapes(spec)"),
    "`to_legacy`": beside(
        "structure.to_legacy(xp='tensorflow')",
        "[tf.nest.map_structure(part, spec) for part in legacy_parts]",
    ),
    "`zeros`, NumPy": beside(
        "structure.zeros()",
        "jax.tree.map(lambda s: np.zeros(s.shape, s.dtype), dm_spec)",
        "`jax.tree.map`",
    ),
    "`zeros`, TensorFlow": beside(
        "structure.zeros('tensorflow')",
        "tf.nest.map_structure(lambda s: tf.zeros(s.shape, s.dtype), spec)",
    ),
    "`to_json`": beside(
        "structure.to_json()", "coder.encode_structure(spec).SerializeToString()", answer=unchecked
    ),
    "`from_json`": beside(
        "nest.Structure.from_json(text)", "coder.decode_proto(StructuredValue.FromString(proto))"
    ),
    "pickle a structure": beside("pickle.dumps(structure)", "pickle.dumps(spec)", answer=unchecked),
    "unpickle a structure": beside("pickle.loads(stored)", "pickle.loads(stored_spec)"),
}


def variables(agents):
    step = programs.agents_step(agents)
    tensors = nest.map_structure(tf.constant, step)
    structure, twin = (nest.Structure.from_value(step) for _ in range(2))
    spec = structure.to_tensorflow()
    return globals() | {
        "keys": list(nest.to_path_dict(step)),
        "step": step,
        "features": programs.features(agents),
        "tensors": tensors,
        "flat": nest.flatten(tensors),
        "structure": structure,
        "twin": twin,
        "batched": structure.batch(32),
        "spec": spec,
        "twin_spec": twin.to_tensorflow(),
        "batched_spec": structure.batch(32).to_tensorflow(),
        "dm_spec": nest.map_structure(lambda x: dm_specs.Array(x.shape, x.dtype), step),
        "legacy_parts": [
            getattr(tf.TensorSpec, f"_to_legacy_output_{part}")
            for part in ("types", "shapes", "classes")
        ],
        "text": structure.to_json(),
        "proto": coder.encode_structure(spec).SerializeToString(),
        "stored": pickle.dumps(structure),
        "stored_spec": pickle.dumps(spec),
    }


def main():
    return cases(TASKS, {"small": variables(2), "large": variables(48)})
