"""Flatten, map and batch pytrees, and describe their tensors, with no ML framework.

>>> nest.map_structure(abs, {"a": -1, "b": [-2, (3,)]})
{'a': 1, 'b': [2, (3,)]}
"""

import sys as _sys
import typing as _typing

from nest._base import importing as _importing
from nest._base import old_paths as _old_paths
from nest._base.errors import Difference, NestingError, Path, StructureError
from nest._traversal.engines.selected import ENGINE
from nest._traversal.kinds.attributes.unavailable import Unavailable  # noqa: F401
from nest._traversal.operations.core import (
    assert_same_structure,
    flatten,
    is_nested,
    map_structure,
    pack_sequence_as,
)
from nest._traversal.operations.differences import diff
from nest._traversal.operations.layout import Layout, flatten_with_layout
from nest._traversal.operations.merging import merge
from nest._traversal.operations.partitions import combine, partition, partition_with_path
from nest._traversal.operations.path_dicts import expand_path_dict, from_path_dict, to_path_dict
from nest._traversal.operations.paths import (
    flatten_with_path,
    get_at,
    map_structure_with_path,
    replace_at,
)
from nest._traversal.operations.prefixes import (
    assert_shallow_structure,
    broadcast_prefix,
    flatten_up_to,
    map_structure_up_to,
    transpose_structure,
)
from nest._traversal.operations.registering import (
    register_from,
    register_leaf,
    register_node,
    register_repeatable,
    unregister,
)
from nest._traversal.operations.rewriting import MAP_TO_NONE, traverse
from nest._traversal.rules.registry import Registry, default_registry

__version__ = "0.4.0"

__all__ = [
    "ENGINE",
    "MAP_TO_NONE",
    "DType",
    "Difference",
    "Dimension",
    "Layout",
    "Nest",
    "NestedStructure",
    "NestingError",
    "NoneStructure",
    "OptionalStructure",
    "Path",
    "RaggedTensor",
    "RaggedTensorStructure",
    "Registry",
    "SequenceStructure",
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
    "batch_size",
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
    "merge",
    "pack_sequence_as",
    "pad_and_stack",
    "partition",
    "partition_with_path",
    "put",
    "ravel",
    "register_from",
    "register_leaf",
    "register_node",
    "register_repeatable",
    "replace_at",
    "split",
    "stack",
    "take",
    "to_path_dict",
    "transpose_structure",
    "traverse",
    "unregister",
    "unstack",
    "where",
]

# The layers above traversal load on first use. These are their modules, and the names of each.
_SUBMODULES = ("compat", "dtypes", "tensor_shape", "testing")
_LAZY = {
    "nest._base.hints": ("Nest",),
    "nest._batching.assign": ("put", "where"),
    "nest._batching.cut": ("batch_size", "split", "take", "unstack"),
    "nest._batching.join": ("concatenate", "pad_and_stack", "stack"),
    "nest._batching.ravel": ("Unravel", "ravel"),
    "nest._display.describing": ("Outline", "describe"),
    "nest._dtypes.dtype": ("DType",),
    "nest._shapes.dimension": ("Dimension",),
    "nest._shapes.shape": ("TensorShape",),
    "nest._structures.legacy": ("convert_legacy_structure",),
    "nest._structures.structure": (
        "NestedStructure",
        "NoneStructure",
        "OptionalStructure",
        "RaggedTensorStructure",
        "SequenceStructure",
        "SparseTensorStructure",
        "Structure",
        "TensorArrayStructure",
        "TensorStructure",
    ),
    "nest._tensors.constants": ("constant_value", "constant_value_as_shape"),
    "nest._tensors.ragged": ("RaggedTensor",),
    "nest._tensors.sparse": ("SparseTensor",),
    "nest._tensors.tensor": ("Tensor",),
    "nest._tensors.tensor_array": ("TensorArray",),
}

# The same again, for editors, type checkers and bundlers. Nuitka, which sets `__compiled__`,
# follows only the imports that may run.
if _typing.TYPE_CHECKING or "__compiled__" in globals():
    from nest import compat as compat
    from nest import dtypes as dtypes
    from nest import tensor_shape as tensor_shape
    from nest import testing as testing
    from nest._base.hints import Nest
    from nest._batching.assign import put, where
    from nest._batching.cut import batch_size, split, take, unstack
    from nest._batching.join import concatenate, pad_and_stack, stack
    from nest._batching.ravel import Unravel, ravel  # noqa: F401
    from nest._display.describing import Outline, describe  # noqa: F401
    from nest._dtypes.dtype import DType
    from nest._shapes.dimension import Dimension
    from nest._shapes.shape import TensorShape
    from nest._structures.legacy import convert_legacy_structure
    from nest._structures.structure import (
        NestedStructure,
        NoneStructure,
        OptionalStructure,
        RaggedTensorStructure,
        SequenceStructure,
        SparseTensorStructure,
        Structure,
        TensorArrayStructure,
        TensorStructure,
    )
    from nest._tensors.constants import constant_value, constant_value_as_shape
    from nest._tensors.ragged import RaggedTensor
    from nest._tensors.sparse import SparseTensor
    from nest._tensors.tensor import Tensor
    from nest._tensors.tensor_array import TensorArray
else:

    def __getattr__(name: str) -> object:
        if name in _SUBMODULES:
            return _importing.load(f"nest.{name}")
        for module, names in _LAZY.items():
            if name in names:
                globals()[name] = value = getattr(_importing.load(module), name)
                return value
        raise AttributeError(f"module 'nest' has no attribute {name!r}")


def __dir__() -> list[str]:
    # Pickles name Outline, Unavailable and Unravel, but programs don't.
    return sorted({*globals(), *__all__, *_SUBMODULES} - {"Outline", "Unavailable", "Unravel"})


_sys.meta_path.append(_old_paths.Finder())
