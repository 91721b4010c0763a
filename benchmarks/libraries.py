"""How each library does each operation, in the fastest way that it documents."""

import importlib
import os
import pkgutil
import sys
import warnings
from typing import NamedTuple
from unittest import mock

import equinox
import jax
import optree
import torch.utils._pytree as torch_pytree
import tree
import workloads
from flax import traverse_util

import nest


def _loaded_whole(package):
    """Two copies of nest would find each other's modules, if they loaded any on first use."""
    for module in pkgutil.walk_packages([f"{package.__path__[0]}/_traversal"], "nest._traversal."):
        importlib.import_module(module.name)
    for name in package.__all__:
        getattr(package, name)
    return package


def _import_with_python_engine():
    """Import a second copy of nest, so that both engines run in one process."""
    _loaded_whole(nest)
    with mock.patch.dict(sys.modules), mock.patch.dict(os.environ, NEST_ENGINE="python"):
        for name in [name for name in sys.modules if name.partition(".")[0] == "nest"]:
            del sys.modules[name]
        return _loaded_whole(importlib.import_module("nest"))


jax.tree_util.register_dataclass(workloads.Record)
jax.tree_util.register_dataclass(workloads.Layer)
jax.tree_util.register_dataclass(workloads.Episode)
jax.tree_util.register_dataclass(workloads.Signal)
jax.tree_util.register_dataclass(workloads.Cached)
optree.register_pytree_node(
    workloads.Episode,
    lambda episode: ((episode.observation, episode.reward), None),
    lambda _, children: workloads.Episode(*children),
    namespace="bench",
)
optree.register_pytree_node(
    workloads.Record,
    lambda r: ((r.observation, r.action, r.reward), None, ("observation", "action", "reward")),
    lambda _, children: workloads.Record(*children),
    namespace="bench",
)
optree.register_pytree_node(
    workloads.Layer,
    lambda layer: ((layer.weight, layer.bias), layer.heads),
    lambda heads, children: workloads.Layer(*children, heads),
    namespace="bench",
)
torch_pytree.register_dataclass(workloads.Record)
torch_pytree.register_dataclass(workloads.Episode)
_box = workloads.Box, workloads.split_box, workloads.build_box
nest.register_node(*_box)
jax.tree_util.register_pytree_node(*_box)
optree.register_pytree_node(*_box, namespace="bench")

# `a` and `b` are alike nests, and `leaves` those of `a`. A tuple is (untimed set-up, statement).
_CORE = {
    "flatten": "m.flatten(a)",
    "unflatten": "m.pack_sequence_as(a, leaves)",
    "map": "m.map_structure(one, a)",
    "map over two": "m.map_structure(two, a, b)",
    "compare": "m.assert_same_structure(a, b)",
}
_PREFIXES = {
    "is_nested": "m.is_nested(a)",
    "flatten_up_to": "m.flatten_up_to(a, b)",
    "map_structure_up_to": "m.map_structure_up_to(a, one, b)",
}
_PATHS = {
    "flatten_with_path": "m.flatten_with_path(a)",
    "map_structure_with_path": "m.map_structure_with_path(two, a)",
    "traverse": "m.traverse(keep, a)",
    "traverse bottom-up": "m.traverse(keep, a, top_down=False)",
}
_LAYOUT = "layout = m.flatten_with_layout(a)[1]"
_NEST = {
    **_CORE,
    **_PREFIXES,
    **_PATHS,
    "flatten_with_layout": "m.flatten_with_layout(a)",
    "flatten and unflatten": "flat, layout = m.flatten_with_layout(a); layout.pack(flat)",
    "layout as a cache key": (
        f"{_LAYOUT}; cache = {{layout: 0}}",
        "cache[m.flatten_with_layout(b)[1]]",
    ),
    "Layout.pack": (_LAYOUT, "layout.pack(leaves)"),
    "Layout.flatten": (_LAYOUT, "layout.flatten(b)"),
    "Layout.flatten_up_to": (_LAYOUT, "layout.flatten_up_to(b)"),
    "Layout.paths": (_LAYOUT, "layout.paths"),
    "assert_shallow_structure": "m.assert_shallow_structure(a, b)",
    "broadcast_prefix": "m.broadcast_prefix(prefix, a)",
    "transpose_structure": "m.transpose_structure([0, 0], [a, b])",
    "map with only": "m.map_structure(one, a, only=leaf_type)",
    "flatten with only": "m.flatten(a, only=leaf_type)",
    "diff": "m.diff(a, b)",
    "partition": "m.partition(is_scalar, a)",
    "combine": ("x, y = m.partition(is_scalar, a)", "m.combine(x, y)"),
    "get_at": ("path = m.flatten_with_path(a)[-1][0]", "m.get_at(a, path)"),
    "replace_at": ("path = m.flatten_with_path(a)[-1][0]", "m.replace_at(a, path, 0)"),
    "to_path_dict": "m.to_path_dict(a)",
    "from_path_dict": ("flat = m.to_path_dict(a)", "m.from_path_dict(a, flat)"),
    "expand_path_dict": ("flat = m.to_path_dict(a)", "m.expand_path_dict(flat)"),
}
# NS stands for optree's keywords.
_TREEDEF = "treedef = m.tree_structure(a NS)"
_TREEDEFS = {
    "flatten": "m.tree_leaves(a NS)",
    "unflatten": "m.tree_structure(a NS).unflatten(leaves)",
    "map": "m.tree_map(one, a NS)",
    "map over two": "m.tree_map(two, a, b NS)",
    "compare": "assert m.tree_structure(a NS) == m.tree_structure(b NS)",
    "flatten_with_path": "m.tree_flatten_with_path(a NS)",
    "map_structure_with_path": "m.tree_map_with_path(two, a NS)",
    "flatten_up_to": "m.tree_structure(a NS).flatten_up_to(b)",
    "assert_shallow_structure": "m.tree_structure(a NS).flatten_up_to(b)",
    "flatten_with_layout": "m.tree_flatten(a NS)",
    "flatten and unflatten": "flat, treedef = m.tree_flatten(a NS); treedef.unflatten(flat)",
    "layout as a cache key": (
        f"{_TREEDEF}; cache = {{treedef: 0}}",
        "cache[m.tree_flatten(b NS)[1]]",
    ),
    "Layout.pack": (_TREEDEF, "treedef.unflatten(leaves)"),
    "Layout.flatten": (_TREEDEF, "treedef.flatten_up_to(b)"),
    "Layout.flatten_up_to": (_TREEDEF, "treedef.flatten_up_to(b)"),
}
_COMPILED = _TREEDEFS | {
    "map_structure_up_to": "m.tree_map(two, a, b NS)",
    "broadcast_prefix": "m.tree_broadcast(prefix, a)",
    "transpose_structure": (
        "outer = m.tree_structure([0, 0] NS)",
        "m.tree_transpose(outer, m.tree_structure(a NS), [a, b])",
    ),
}
_NAME = "m.keystr(p, simple=True, separator='/')"
_BY_NAME = f"{{{_NAME}: x for p, x in m.tree_leaves_with_path(a)}}"
_JAX = _COMPILED | {
    "is_nested": "m.is_tree_node(type(a))",
    "map with only": "m.tree_map(lambda x: one(x) if isinstance(x, leaf_type) else x, a)",
    "flatten with only": "[x for x in m.tree_leaves(a) if isinstance(x, leaf_type)]",
    "diff": "[] if m.tree_structure(a) == m.tree_structure(b) else list(equality_errors(a, b))",
    "to_path_dict": _BY_NAME,
    "from_path_dict": (
        f"flat = {_BY_NAME}",
        f"m.tree_map_with_path(lambda p, _: flat[{_NAME}], a)",
    ),
}
_OPTREE = _COMPILED | {
    "is_nested": "m.tree_is_leaf(a NS)",
    "broadcast_prefix": "m.tree_broadcast_prefix(prefix, a NS)",
    "Layout.paths": (_TREEDEF, "treedef.paths()"),
    "partition": "m.tree_partition(is_scalar, a NS)",
    "diff": "m.prefix_errors(a, b NS)",
    "get_at": ("accessor = m.tree_accessors(a NS)[-1]", "accessor(a)"),
}
_TORCH = _TREEDEFS | {
    "is_nested": "m.tree_is_leaf(a)",
    "map with only": "m.tree_map_only(leaf_type, one, a)",
    "get_at": ("path = m.tree_flatten_with_path(a)[0][-1][0]", "m.key_get(a, path)"),
}
_TF = {
    **_CORE,
    **_PREFIXES,
    "flatten_with_path": "m.flatten_with_tuple_paths(a)",
    "map_structure_with_path": "m.map_structure_with_tuple_paths(two, a)",
    "assert_shallow_structure": "m.assert_shallow_structure(a, b)",
    "to_path_dict": "dict(m.flatten_with_joined_string_paths(a))",
    "from_path_dict": (
        "flat = dict(m.flatten_with_joined_string_paths(a))",
        "m.pack_sequence_as(a, [flat[n] for n, _ in m.flatten_with_joined_string_paths(a)])",
    ),
}
_EQUINOX = {
    "partition": "m.partition(a, is_scalar)",
    "combine": ("x, y = m.partition(a, is_scalar)", "m.combine(x, y)"),
    "replace_at": (
        "name = jax.tree_util.keystr(jax.tree.leaves_with_path(a)[-1][0]);"
        " where = eval('lambda t: t' + name)",
        "m.tree_at(where, a, 0)",
    ),
}
_FLAX = {
    "to_path_dict": "m.flatten_dict(a, sep='/')",
    "expand_path_dict": ("flat = m.flatten_dict(a, sep='/')", "m.unflatten_dict(flat, sep='/')"),
}


class Library(NamedTuple):
    module: object
    statements: dict
    leaves: str = ""  # how to get those of `a`, if it has no flatten of its own to time


LIBRARIES = {
    "nest": Library(nest, _NEST),
    "nest (Python)": Library(_import_with_python_engine(), _CORE),
    "JAX": Library(jax.tree_util, _JAX),
    "optree": Library(optree, _OPTREE),
    "dm-tree": Library(
        tree, _CORE | _PREFIXES | _PATHS | {"unflatten": "m.unflatten_as(a, leaves)"}
    ),
    "tf.nest": Library(importlib.import_module("tensorflow.python.util.nest"), _TF),
    "PyTorch": Library(torch_pytree, _TORCH),
    "Equinox": Library(equinox, _EQUINOX, "jax.tree.leaves(a)"),
    "Flax": Library(traverse_util, _FLAX, "list(m.flatten_dict(a).values())"),
}
LIBRARIES["nest (Python)"].module.register_node(*_box)
OPERATIONS = list(_NEST)
CORE_OPERATIONS = list(_CORE)


def contestants(operation, make):
    """Return what `timing.race` takes, for the libraries that can do the same work as nest."""
    entries = {}
    for name, library in LIBRARIES.items():
        if operation not in library.statements:
            continue
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                entries[name] = _prepare(name, operation, make)
        except Exception:  # It takes a container for a leaf, or fails on one.
            if name.startswith("nest"):
                raise
    return entries


def _prepare(name, operation, make):
    module, statements, leaves = LIBRARIES[name]
    needs_attrs = make is workloads.records and name in ("dm-tree", "tf.nest")
    a, b = (make(workloads.AttrsRecord) if needs_attrs else make() for _ in range(2))
    needs_namespace = name == "optree" and make in workloads.REGISTERED
    keywords = ", namespace='bench'" if needs_namespace else ""
    first = nest.flatten(a)[0]
    has_arrays = hasattr(first, "ndim")
    variables = {
        "m": module,
        "a": a,
        "b": b,
        "prefix": nest.map_structure(lambda _: 0, a, is_leaf=lambda subtree: subtree is not a),
        "one": lambda x: x,
        "two": lambda x, y: y,
        "keep": lambda subtree: None,
        "is_scalar": (lambda x: x.ndim == 0) if has_arrays else (lambda x: type(x) is float),
        "leaf_type": type(first),
        "jax": jax,
        "equality_errors": jax._src.tree_util.equality_errors,
    }
    variables["leaves"] = eval(leaves or statements["flatten"].replace(" NS", keywords), variables)
    if _identities(variables["leaves"]) != _identities(nest.flatten(a)):
        raise ValueError(f"{name} finds other leaves")
    entry = statements[operation]
    set_up, statement = entry if isinstance(entry, tuple) else ("", entry)
    set_up, statement = (code.replace(" NS", keywords) for code in (set_up, statement))
    exec(set_up, variables)
    exec(statement, dict(variables))
    return statement, variables


def _identities(leaves):
    return sorted(id(leaf) for leaf in leaves if leaf is not None)  # JAX and optree skip None.
