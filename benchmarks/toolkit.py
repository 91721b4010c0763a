"""Layouts as objects, merging, restoring, printing and errors, on a small and a large nest."""

# ruff: noqa: F401 (the statements use the imports)
import pickle

import chex
import equinox
import jax
import optree
import programs
import torch
from answers import unchecked
from flax.traverse_util import flatten_dict, unflatten_dict
from timing import cases

import nest


def with_each_layout(statement, **others):
    """A statement about `layout`, `twin` and `stored`, for each library's own."""
    names = {"nest": "nest", "JAX": "jax", "optree": "optree"}
    fields = ("layout", "twin", "stored")
    return {
        library: statement.format_map({field: f"{name}_{field}" for field in fields})
        for library, name in names.items()
    } | others


def message(check, *arguments):
    try:
        check(*arguments)
    except ValueError as error:
        return str(error)
    raise AssertionError("The nests should differ.")


def is_list(subtree):
    return type(subtree) is list


def is_kernel(path, leaf):
    return path[-1] == "kernel"


def is_kernel_in_jax(path, leaf):
    return path[-1].key == "kernel"


def second(x, y):
    return y


LAYOUTS = {
    "`==` of layouts": with_each_layout("{layout} == {twin}"),
    "`hash` of a layout": with_each_layout("hash({layout})", answer=unchecked),
    "`repr` of a layout": with_each_layout("repr({layout})", answer=unchecked),
    "pickle a layout": with_each_layout("pickle.dumps({layout})", answer=unchecked),
    "unpickle a layout": with_each_layout("pickle.loads({stored})", answer=lambda x: x.num_leaves),
}
TOOLS = {
    "`merge` overrides into a config": {
        "nest": "nest.merge(config, overrides)",
        "Flax": "unflatten_dict(flatten_dict(config) | flatten_dict(overrides))",
    },
    "`merge` two whole configs": {
        "nest": "nest.merge(config, other_config)",
        "Flax": "unflatten_dict(flatten_dict(config) | flatten_dict(other_config))",
    },
    "`from_path_dict` of parameters": {
        "nest": "nest.from_path_dict(params, checkpoint)",
        "Flax": "unflatten_dict(checkpoint, sep='/')",
    },
    "`from_path_dict` with `allow_missing`": {
        "nest": "nest.from_path_dict(params, kernels, allow_missing=True)",
        "Flax": "unflatten_dict(flatten_dict(params, sep='/') | kernels, sep='/')",
    },
    "`partition_with_path`": {
        "nest": "nest.partition_with_path(is_kernel, params)",
        "Equinox": "equinox.partition(params, jax.tree.map_with_path(is_kernel_in_jax, params))",
    },
    "`flatten` with `is_leaf`": {
        "nest": "nest.flatten(config, is_leaf=is_list)",
        "JAX": "jax.tree_util.tree_leaves(config, is_list)",
        "optree": "optree.tree_leaves(config, is_list)",
    },
    "map over two with `is_leaf`": {
        "nest": "nest.map_structure(second, config, other_config, is_leaf=is_list)",
        "JAX": "jax.tree_util.tree_map(second, config, other_config, is_leaf=is_list)",
        "optree": "optree.tree_map(second, config, other_config, is_leaf=is_list)",
    },
    "the error for a missing key": {
        "nest": "message(nest.map_structure, second, params, pruned)",
        "JAX": "message(jax.tree_util.tree_map, second, params, pruned)",
        "optree": "message(optree.tree_map, second, params, pruned)",
        "answer": unchecked,
    },
    "`diff` with a missing key": {
        "nest": "nest.diff(params, pruned)",
        "JAX": "list(jax._src.tree_util.equality_errors(params, pruned))",
        "optree": "optree.prefix_errors(params, pruned)",
        "answer": len,
    },
    "`describe` parameters": {
        "nest": "str(nest.describe(params))",
        "Equinox": "equinox.tree_pformat(params)",
        "answer": unchecked,
    },
    **{
        f"`{ours}`, {label}": {
            "nest": f"nest.testing.{ours}({name}, other_{name})",
            "chex": f"chex.assert_trees_all_{theirs}({name}, other_{name})",
        }
        for ours, theirs in (("assert_equal", "equal"), ("assert_close", "close"))
        for label, name in (("JAX", "params"), ("NumPy", "steps"))
    },
    "`assert_close`, PyTorch": {
        "nest": "nest.testing.assert_close(tokens, other_tokens)",
        "PyTorch": "torch.testing.assert_close(tokens, other_tokens)",
    },
}


def variables(size):
    """`size` counts a config's datasets, a network's blocks and an environment's agents."""
    found = {"overrides": {"optimizer": {"lr": 1e-3, "schedule": {"warmup": 0}}, "seed": 1}}
    for prefix in ("", "other_"):
        found[f"{prefix}config"] = programs.config(size)
        found[f"{prefix}params"] = programs.parameters(size)
        found[f"{prefix}steps"] = programs.agents_step(size, 128)
        found[f"{prefix}tokens"] = programs.tokenized(4 * size)
    found["checkpoint"] = nest.to_path_dict(found["other_params"])
    found["kernels"] = {name: x for name, x in found["checkpoint"].items() if "kernel" in name}
    found["pruned"] = programs.parameters(size)
    del found["pruned"]["params"]["Dense_0"]["bias"]
    makers = {
        "nest": lambda state: nest.flatten_with_layout(state)[1],
        "jax": jax.tree.structure,
        "optree": optree.tree_structure,
    }
    states = programs.optax_state(size), programs.optax_state(size)
    for name, make in makers.items():
        found[f"{name}_layout"], found[f"{name}_twin"] = map(make, states)
        found[f"{name}_stored"] = pickle.dumps(make(states[0]))
    return globals() | found


def layouts():
    return cases(LAYOUTS, {"small": variables(2), "large": variables(48)})


def tools():
    return cases(TOOLS, {"small": variables(2), "large": variables(48)})
