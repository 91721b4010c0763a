"""How each library does each operation, in the fastest way that it documents."""

import importlib
import os
import sys
from unittest import mock

import jax
import optree
import tensorflow as tf
import torch.utils._pytree as torch_pytree
import tree
import workloads

import nest


def _import_with_python_engine():
    """Import a second copy of nest, so that both engines race in one process."""
    with mock.patch.dict(sys.modules), mock.patch.dict(os.environ, NEST_ENGINE="python"):
        for name in [name for name in sys.modules if name.partition(".")[0] == "nest"]:
            del sys.modules[name]
        return importlib.import_module("nest")


jax.tree_util.register_dataclass(workloads.Record)
torch_pytree.register_dataclass(workloads.Record)
optree.register_pytree_node(
    workloads.Record,
    lambda r: ((r.observation, r.action, r.reward), None, ("observation", "action", "reward")),
    lambda _, children: workloads.Record(*children),
    namespace="bench",
)

_NEST = {
    "flatten": "m.flatten(a)",
    "pack": "m.pack_sequence_as(a, leaves)",
    "map": "m.map_structure(one, a)",
    "map two": "m.map_structure(two, a, b)",
    "check": "m.assert_same_structure(a, b)",
    "flatten_with_path": "m.flatten_with_path(a)",
    "map_structure_with_path": "m.map_structure_with_path(two, a)",
    "flatten_up_to": "m.flatten_up_to(a, b)",
    "Layout.pack": ("m.flatten_with_layout(a)[1]", "ready.pack(leaves)"),
}
_TREEDEFS = {
    "flatten": "m.tree_leaves(a)",
    "pack": "m.tree_structure(a).unflatten(leaves)",
    "map": "m.tree_map(one, a)",
    "map two": "m.tree_map(two, a, b)",
    "check": "assert m.tree_structure(a) == m.tree_structure(b)",
    "flatten_with_path": "m.tree_flatten_with_path(a)",
    "map_structure_with_path": "m.tree_map_with_path(two, a)",
    "flatten_up_to": "m.tree_structure(a).flatten_up_to(b)",
    "Layout.pack": ("m.tree_structure(a)", "ready.unflatten(leaves)"),
}
_SHARED = {name: _NEST[name] for name in list(_NEST)[:5]}
_TF_INTERNAL = importlib.import_module("tensorflow.python.util.nest")

# {name: (module, {operation: statement, or (untimed set-up, statement)})}
LIBRARIES = {
    "nest": (nest, _NEST),
    "nest (Python)": (_import_with_python_engine(), _NEST),
    "JAX": (jax.tree_util, _TREEDEFS),
    "optree": (optree, _TREEDEFS),
    "dm-tree": (
        tree,
        {name: _NEST[name] for name in list(_NEST)[:-1]} | {"pack": "m.unflatten_as(a, leaves)"},
    ),
    "tf.nest": (
        _TF_INTERNAL,
        _SHARED
        | {
            "flatten_with_path": "m.flatten_with_tuple_paths(a)",
            "map_structure_with_path": "m.map_structure_with_tuple_paths(two, a)",
            "flatten_up_to": "m.flatten_up_to(a, b)",
        },
    ),
    "torch": (torch_pytree, _TREEDEFS),
}
assert _TF_INTERNAL.flatten is tf.nest.flatten
PEERS = [name for name in LIBRARIES if not name.startswith("nest")]


def contestants(operation, make):
    """Return what `timing.race` takes, after checking that every library sees the same leaves."""
    entries = {}
    for name, (module, statements) in LIBRARIES.items():
        if operation not in statements:
            continue
        has_records = make is workloads.records
        needs_attrs = has_records and name in ("dm-tree", "tf.nest")
        if (
            needs_attrs
            and name == "tf.nest"
            and operation in ("map_structure_with_path", "flatten_up_to")
        ):
            continue  # It fails on attrs classes here.
        a, b = (make(workloads.AttrsRecord) if needs_attrs else make() for _ in range(2))
        variables = {"m": module, "a": a, "b": b, "one": lambda x: x, "two": lambda x, y: y}

        def adapted(code, is_namespaced=has_records and name == "optree"):
            for call in ("(a)", "(b)", ", a)", ", a, b)") if is_namespaced else ():
                code = code.replace(call, f"{call[:-1]}, namespace='bench')")
            return code.replace("flatten_up_to(b, namespace='bench')", "flatten_up_to(b)")

        variables["leaves"] = eval(adapted(statements["flatten"]), variables)
        assert len(variables["leaves"]) == len(nest.flatten(a)), name
        statement = statements[operation]
        if isinstance(statement, tuple):
            variables["ready"] = eval(adapted(statement[0]), variables)
            statement = statement[1]
        entries[name] = adapted(statement), variables
    return entries
