"""The JSON form of structures, which docs/structures.md specifies."""

FORMAT = "nest.structure"
VERSION = 1
MAX_BYTES = 16 * 2**20

# The "kind" of each variety of component.
KINDS = {
    "tensor": "tensor",
    "sparse tensor": "sparse",
    "ragged tensor": "ragged",
    "tensor array": "tensor_array",
    "None": "none",
}
