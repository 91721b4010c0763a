"""The JSON form of structures, which docs/structures.md specifies."""

from nest._tensors.spec import Variety

FORMAT = "nest.structure"
VERSION = 1
MAX_BYTES = 16 * 2**20

# The "kind" of each variety of component.
KINDS = {
    Variety.DENSE: "tensor",
    Variety.SPARSE: "sparse",
    Variety.RAGGED: "ragged",
    Variety.TENSOR_ARRAY: "tensor_array",
    Variety.NONE: "none",
}
