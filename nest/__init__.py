"""Walk nested containers, and describe the tensors in them, with no ML framework.

>>> nest.map_structure(abs, {"a": -1, "b": [-2, (3,)]})
{'a': 1, 'b': [2, (3,)]}
"""

import importlib as _importlib
import typing as _typing

from nest._base.errors import Difference, NestingError, Path, StructureError
from nest._base.exporting import hide_from_autograph as _hide_from_autograph
from nest._traversal.core import (
    assert_same_structure,
    flatten,
    is_nested,
    map_structure,
    pack_sequence_as,
)
from nest._traversal.differences import diff
from nest._traversal.engines.selected import ENGINE
from nest._traversal.layouts.layout import Layout, flatten_with_layout
from nest._traversal.partitions import combine, partition, partition_with_path
from nest._traversal.path_dicts import expand_path_dict, from_path_dict, to_path_dict
from nest._traversal.paths import flatten_with_path, get_at, map_structure_with_path, replace_at
from nest._traversal.prefixes import (
    assert_shallow_structure,
    broadcast_prefix,
    flatten_up_to,
    map_structure_up_to,
    transpose_structure,
)
from nest._traversal.registering import register_from, register_leaf, register_node, unregister
from nest._traversal.registry import Registry, default_registry
from nest._traversal.rewriting import MAP_TO_NONE, traverse

__version__ = "0.2.0"

__all__ = [
    "ENGINE",
    "MAP_TO_NONE",
    "DType",
    "Difference",
    "Dimension",
    "Layout",
    "NestedStructure",
    "NestingError",
    "NoneStructure",
    "Path",
    "RaggedTensor",
    "RaggedTensorStructure",
    "Registry",
    "SparseTensor",
    "SparseTensorStructure",
    "Structure",
    "StructureError",
    "Tensor",
    "TensorArray",
    "TensorArrayStructure",
    "TensorShape",
    "TensorStructure",
    "__version__",
    "assert_same_structure",
    "assert_shallow_structure",
    "broadcast_prefix",
    "combine",
    "concatenate",
    "constant_value",
    "constant_value_as_shape",
    "convert_legacy_structure",
    "default_registry",
    "describe",
    "diff",
    "expand_path_dict",
    "flatten",
    "flatten_up_to",
    "flatten_with_layout",
    "flatten_with_path",
    "from_path_dict",
    "get_at",
    "is_nested",
    "map_structure",
    "map_structure_up_to",
    "map_structure_with_path",
    "pack_sequence_as",
    "pad_and_stack",
    "partition",
    "partition_with_path",
    "ravel",
    "register_from",
    "register_leaf",
    "register_node",
    "replace_at",
    "split",
    "stack",
    "take",
    "to_path_dict",
    "transpose_structure",
    "traverse",
    "unregister",
    "unstack",
]

_hide_from_autograph(globals().values())

# Everything but traversal loads on first use.
if _typing.TYPE_CHECKING:
    from nest import compat as compat
    from nest import dtypes as dtypes
    from nest import tensor_shape as tensor_shape
    from nest import testing as testing
    from nest._batching.public import concatenate, pad_and_stack, ravel, split, stack, take, unstack
    from nest._display.describing import describe
    from nest._dtypes.dtype import DType
    from nest._shapes.dimension import Dimension
    from nest._shapes.shape import TensorShape
    from nest._structures.public import (
        NestedStructure,
        NoneStructure,
        RaggedTensorStructure,
        SparseTensorStructure,
        Structure,
        TensorArrayStructure,
        TensorStructure,
        convert_legacy_structure,
    )
    from nest._tensors.constants import constant_value, constant_value_as_shape
    from nest._tensors.ragged import RaggedTensor
    from nest._tensors.sparse import SparseTensor
    from nest._tensors.tensor import Tensor
    from nest._tensors.tensor_array import TensorArray
else:
    _SUBMODULES = ("compat", "dtypes", "tensor_shape", "testing")
    _HOMES = {
        "pad_and_stack": "_batching.public",
        "ravel": "_batching.public",
        "concatenate": "_batching.public",
        "split": "_batching.public",
        "stack": "_batching.public",
        "take": "_batching.public",
        "unstack": "_batching.public",
        "describe": "_display.describing",
        "DType": "_dtypes.dtype",
        "Dimension": "_shapes.dimension",
        "TensorShape": "_shapes.shape",
        "NoneStructure": "_structures.public",
        "RaggedTensorStructure": "_structures.public",
        "SparseTensorStructure": "_structures.public",
        "TensorArrayStructure": "_structures.public",
        "TensorStructure": "_structures.public",
        "convert_legacy_structure": "_structures.public",
        "NestedStructure": "_structures.public",
        "Structure": "_structures.public",
        "constant_value": "_tensors.constants",
        "constant_value_as_shape": "_tensors.constants",
        "RaggedTensor": "_tensors.ragged",
        "SparseTensor": "_tensors.sparse",
        "Tensor": "_tensors.tensor",
        "TensorArray": "_tensors.tensor_array",
    }

    def __getattr__(name: str) -> object:
        if name in _SUBMODULES:
            return _importlib.import_module(f"nest.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'nest' has no attribute {name!r}")
        value = globals()[name] = getattr(_importlib.import_module(f"nest.{_HOMES[name]}"), name)
        _hide_from_autograph([value])
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *_HOMES, *_SUBMODULES})
