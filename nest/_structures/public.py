"""What `nest` exports of this layer."""

from nest._structures.legacy import convert_legacy_structure
from nest._structures.structure import (
    NestedStructure,
    NoneStructure,
    RaggedTensorStructure,
    SparseTensorStructure,
    Structure,
    TensorArrayStructure,
    TensorStructure,
)

__all__ = [
    "NestedStructure",
    "NoneStructure",
    "RaggedTensorStructure",
    "SparseTensorStructure",
    "Structure",
    "TensorArrayStructure",
    "TensorStructure",
    "convert_legacy_structure",
]
