"""What `nest` exports of this layer."""

from nest._structures.components import (
    NoneStructure,
    RaggedTensorStructure,
    SparseTensorStructure,
    TensorArrayStructure,
    TensorStructure,
)
from nest._structures.legacy import convert_legacy_structure
from nest._structures.nested import NestedStructure
from nest._structures.structure import Structure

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
