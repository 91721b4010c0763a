"""One contract for a model: it checks calls, is stored as JSON, and drives two exporters."""

import pathlib
import tempfile

import jax
import jax.export
import jax.numpy as jnp
import numpy as np
import torch

import nest

CONTRACT = nest.NestedStructure(
    {
        "inputs": {
            "ids": nest.TensorStructure("int32", ["batch", "time"]),
            "mask": nest.TensorStructure("bool", ["batch", "time"]),
        },
        "outputs": {
            "tokens": nest.TensorStructure("float32", ["batch", "time", 4]),
            "pooled": nest.TensorStructure("float32", ["batch", 4]),
        },
    }
)
EMBEDDINGS = np.random.default_rng(0).normal(size=(100, 4)).astype("float32")


def encode(embeddings, inputs):
    tokens = embeddings[inputs["ids"]] * inputs["mask"][..., None]
    return {"tokens": tokens, "pooled": tokens.sum(1)}


class Encoder(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("embeddings", torch.from_numpy(EMBEDDINGS))

    def forward(self, inputs):
        return encode(self.embeddings, inputs)


def export_to_torch(contract):
    """Each name becomes one `Dim`, so that PyTorch knows which axes have the same size."""
    example = contract.with_sizes(batch=2, time=3).zeros("torch")["inputs"]
    dims = {}

    def dynamic_axes(leaf):
        named = [(axis, name) for axis, name in enumerate(leaf.axis_names) if name]
        return {axis: dims.setdefault(name, torch.export.Dim(name)) for axis, name in named}

    dynamic_shapes = nest.map_structure(dynamic_axes, contract.nested_structure["inputs"])
    program = torch.export.export(Encoder(), (example,), dynamic_shapes=(dynamic_shapes,)).module()
    return lambda inputs: program(nest.map_structure(torch.from_numpy, inputs))


def export_to_jax(contract):
    """Within one scope, a name is the same symbol in every shape."""
    scope = jax.export.SymbolicScope()

    def symbolic(leaf):
        axes = zip(leaf.axis_names, leaf.shape, strict=True)
        text = ", ".join(name or str(size) for name, size in axes)
        return jax.ShapeDtypeStruct(jax.export.symbolic_shape(text, scope=scope), leaf.dtype.name)

    shapes = nest.map_structure(symbolic, contract.nested_structure["inputs"])
    return jax.export.export(jax.jit(lambda x: encode(jnp.asarray(EMBEDDINGS), x)))(shapes).call


def make_inputs(batch, time):
    ids = np.random.default_rng(batch).integers(0, 100, (batch, time), "int32")
    return {"ids": ids, "mask": ids > 20}


def main():
    with tempfile.TemporaryDirectory() as folder:
        path = pathlib.Path(folder, "contract.json")
        path.write_text(CONTRACT.to_json())
        contract = nest.Structure.from_json(path.read_bytes())

    programs = {"torch.export": export_to_torch(contract), "jax.export": export_to_jax(contract)}
    for name, program in programs.items():
        for inputs in (make_inputs(2, 3), make_inputs(5, 7)):
            outputs = program(inputs)
            nest.testing.assert_close(outputs, encode(EMBEDDINGS, inputs), atol=1e-5)
            print(name, "ran with", contract.sizes_of({"inputs": inputs, "outputs": outputs}))

    # Each half is valid by itself, but their batch sizes differ.
    try:
        contract.validate({"inputs": make_inputs(2, 7), "outputs": outputs})
    except nest.StructureError as error:
        print(error)


if __name__ == "__main__":
    main()
