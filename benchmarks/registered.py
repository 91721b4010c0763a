"""Classes under `register_from`, beside the library that they are registered with."""

import dataclasses

import jax
import workloads
from libraries import LIBRARIES
from timing import Case, race

import nest

STATEMENTS = {
    "flatten": "nest.flatten(a, registry=registry)",
    "map": "nest.map_structure(one, a, registry=registry)",
    "map over two": "nest.map_structure(two, a, b, registry=registry)",
}


@jax.tree_util.register_dataclass
@dataclasses.dataclass
class Block:
    weight: object
    bias: object
    heads: int = dataclasses.field(default=8, metadata={"static": True})


# {workload: (library, its name in LIBRARIES, a function that makes the nest)}
WORKLOADS = {
    "NNX model": ("jax", "JAX", workloads.nnx_model),
    "NNX state": ("jax", "JAX", workloads.nnx_state),
    "Equinox MLP": ("jax", "JAX", workloads.equinox_model),
    "`register_dataclass`": ("jax", "JAX", lambda: [Block(0.0, 1.0) for _ in range(100)]),
    "`ModelOutput`": ("torch", "PyTorch", workloads.model_output),
    "optree namespace": ("optree", "optree", workloads.boxes),
}


def main():
    for workload, (library, name, make) in WORKLOADS.items():
        namespace = "bench" if library == "optree" else None
        registry = nest.Registry(None)
        nest.register_from(library, namespace=namespace, registry=registry)
        module, statements, _ = LIBRARIES[name]
        variables = {"nest": nest, "m": module, "registry": registry, "a": make()}
        variables |= {"one": lambda x: x, "two": lambda x, y: y}
        variables["b"] = eval(STATEMENTS["map"], variables)
        for operation, ours in STATEMENTS.items():
            theirs = statements[operation].replace(" NS", ", namespace='bench'" * bool(namespace))
            entries = {"nest": (ours, variables), name: (theirs, variables)}
            yield Case(workload, operation, race(entries))
