"""Every row of the manual's tables for JAX, optree and PyTorch, run beside its peer."""

import dataclasses
import importlib
import re

import jax
import jax.flatten_util
import numpy as np
import optree
import pytest
import torch
from programs import ROOT
from torch.utils import _pytree as pytree
from versions import has

import nest

SECTION = (ROOT / "docs/porting.md").read_text(encoding="utf-8").partition("## From JAX")[2]
CALLS, REGISTRATIONS = (
    [line.strip("| ").split(" | ") for line in table.splitlines()]
    for table in re.findall(r"\n\| --- \| --- \|\n((?:\|.*\n)+)", SECTION)
)


def plain(value):
    """Return `value` with lists for arrays, plain path entries, and an example for each treedef."""

    def convert(leaf):
        if isinstance(leaf, nest.Layout):
            return leaf.pack(range(leaf.num_leaves))
        if hasattr(leaf, "unflatten") and hasattr(leaf, "num_leaves"):
            return leaf.unflatten(list(range(leaf.num_leaves)))
        if hasattr(leaf, "batch_size"):
            return leaf.batch_size, plain(leaf.to_dict())
        if hasattr(leaf, "tolist"):
            return type(leaf), str(leaf.dtype), leaf.tolist()
        return getattr(leaf, "key", getattr(leaf, "idx", leaf))

    is_opaque = lambda x: hasattr(x, "num_leaves") or hasattr(x, "batch_size")  # noqa: E731
    return jax.tree.map(convert, value, is_leaf=is_opaque)


class Model(torch.nn.Linear):
    def load_state_dict(self, *arguments, **options):
        """Return the state that it leaves, which is what the two sides must agree on."""
        super().load_state_dict(*arguments, **options)
        return dict(self.state_dict())


def new_names():
    """Some rows write to their arguments."""
    model = Model(1, 1)
    torch.nn.init.ones_(model.weight), torch.nn.init.ones_(model.bias)
    x, dicts = {"a": [1.5, 2], "b": {"c": 3.5}}, {"a": {"b": 1, "c": {"d": 2}}, "e": 3}
    batch = {"a": jax.numpy.arange(6.0).reshape(3, 2), "b": (jax.numpy.arange(3.0),)}
    columns = {"a": torch.arange(3), "b": {"c": torch.eye(3)}}
    return {
        **{name: getattr(nest, name) for name in nest.__all__},
        **{name: importlib.import_module(name) for name in ("equinox", "flax", "optax")},
        "jax": jax,
        "optree": optree,
        "torch": torch,
        "pytree": pytree,
        "x": x,
        "dicts": dicts,
        "flat": {"a/b": 1, "a/c/d": 2},
        "leaves": [7, 8, 9],
        "treedef": jax.tree.structure(x),
        "layout": nest.flatten_with_layout(x)[1],
        "batch": batch,
        "batches": [batch, batch],
        "block": jax.tree.map(lambda column: -column[:2], batch),
        "new": {"a": torch.tensor([7, 8]), "b": {"c": torch.ones(2, 3)}},
        "mask": np.array([True, False]),
        "rewards": {"a": jax.numpy.arange(2.0)},
        "others": {"a": jax.numpy.full(2, 9.0)},
        "model": model,
        "checkpoint": {"weight": torch.zeros(1, 1), "unused": torch.zeros(1)},
        "indices": np.array([2, 0]),
        "deep": jax.tree.map(lambda leaf: (leaf, -leaf), x),
        "f": lambda *arguments: repr(plain(arguments)),
        "test": lambda *arguments: plain(arguments)[0] in (2, ("b", "c")),
        "parts": ({"a": 1, "b": None}, {"a": None, "b": 2}),
        "rows": [{"a": np.arange(2) + n, "b": n} for n in range(3)],
        "vectors": [torch.ones(1), torch.ones(3)],
        "tensordict": importlib.import_module("tensordict").TensorDict(columns, [3]),
    }


@pytest.mark.parametrize(("theirs", "ours"), CALLS, ids=[ours for _, ours in CALLS])
def test_both_sides_of_a_row_give_one_result(theirs, ours):
    if "jax.tree.broadcast" in theirs and not has("jax", "0.6.2"):
        pytest.skip("it needs jax 0.6.2")
    if "optax" in theirs and not has("optax", "0.2.5"):
        pytest.skip("it needs optax 0.2.5")
    results = [plain(eval(code, new_names())) for code in re.findall(r"`(.+?)`", theirs + ours)]
    # A sequence of results may be a list on one side and a tuple on the other.
    first, *others = (list(each) if type(each) is tuple else each for each in results)
    assert others and all(other == first for other in others), results


class Pair:
    def __init__(self, a, b):
        self.a, self.b = a, b


def split(pair):
    return [pair.a], pair.b


def check_same(cls, their_map, registry):
    expected = their_map(lambda x: x * 2, cls(1, 3))
    found = nest.map_structure(lambda x: x * 2, cls(1, 3), registry=registry)
    assert type(found) is cls and vars(found) == vars(expected) == {"a": 2, "b": 3}


def registered_everywhere():
    cls = type("Registered", (Pair,), {})

    def build(b, children):
        return cls(*children, b)

    jax.tree_util.register_pytree_node(cls, split, build)
    pytree.register_pytree_node(cls, split, lambda children, b: build(b, children))
    optree.register_pytree_node(cls, split, build, namespace="porting")
    return cls, build


def optree_map(func, tree):
    return optree.tree_map(func, tree, namespace="porting")


def already_registered():
    cls, _ = registered_everywhere()
    check_same(cls, jax.tree.map, None)
    for library, their_map in [("jax", jax.tree.map), ("torch", pytree.tree_map)]:
        nest.register_from(library, registry=(registry := nest.Registry()))
        check_same(cls, their_map, registry)


def register_pytree_node():
    cls, build = registered_everywhere()
    nest.register_node(cls, split, build, registry=(registry := nest.Registry()))
    for their_map in (jax.tree.map, pytree.tree_map, optree_map):
        check_same(cls, their_map, registry)


def register_dataclass():
    static = dataclasses.field(metadata={"static": True})
    cls = dataclasses.make_dataclass("Marked", ["a", ("b", int, static)])
    check_same(jax.tree_util.register_dataclass(cls, ["a"], ["b"]), jax.tree.map, None)


def namespace():
    nest.register_from("optree", namespace="porting", registry=(registry := nest.Registry()))
    check_same(registered_everywhere()[0], optree_map, registry)


CHECKS = {
    "classes that are already registered": already_registered,
    "`register_pytree_node`": register_pytree_node,
    "`register_dataclass`": register_dataclass,
    "optree's `namespace=`": namespace,
}


@pytest.mark.parametrize("row", [theirs for theirs, _ in REGISTRATIONS])
def test_a_registration_works_as_the_peers_does(row):
    CHECKS[row]()
