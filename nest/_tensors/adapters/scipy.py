"""SciPy, whose tensors are all sparse, with their parts in NumPy."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

from typing_extensions import override

from nest._base.importing import require
from nest._tensors.adapters.adapter import Adapter, SparseParts, attempt
from nest._tensors.spec import Variety
from nest._traversal import all_are

# The formats that find a row or a column without a search.
_AXIS_OF_ROWS = {"csr": 0, "lil": 0, "csc": 1}


class SciPy(Adapter):
    name = "SciPy"
    package = "scipy"
    classes: ClassVar[dict[str, Variety]] = {
        "scipy.sparray": Variety.SPARSE,
        "scipy.spmatrix": Variety.SPARSE,
    }

    @override
    def concatenate_alike(self, values: Sequence[Any], axis: int) -> Any:
        first, sparse = values[0], require("scipy.sparse")
        if not all_are(values, type(first)) or not self.have_one_dtype(values):
            return None
        if (first.format, axis) not in (("csr", 0), ("csc", 1)) or {v.ndim for v in values} != {2}:
            return None
        if (batch := attempt(sparse.hstack if axis else sparse.vstack, values)) is None:
            return None
        batch.sum_duplicates()
        return type(first)(batch)  # Older SciPy gives a matrix for arrays.

    @override
    def sparse_parts(self, value: Any) -> SparseParts:
        coo = value.tocoo(copy=True)
        coo.sum_duplicates()
        return require("numpy").stack(_coords(coo), axis=1).astype("int64"), coo.data, coo.shape

    @override
    def sparse_rows(self, value: Any, keys: Sequence[Any], axis: int) -> list[Any] | None:
        if value.ndim != 2 or value.format not in _AXIS_OF_ROWS:
            return None
        # Across the compressed axis, a slice costs the stored values and the size of its axis.
        if axis != _AXIS_OF_ROWS[value.format] and (len(keys) > 1 or value.shape[axis] > value.nnz):
            return None
        return [value[:, key] if axis else value[key] for key in keys]

    @override
    def make_sparse(self, parts: SparseParts, like: Any) -> Any:
        indices, values, shape = parts
        if not shape:
            raise ValueError("SciPy has no sparse scalars; densify the vector first")
        own = _coords(like)[0] if like.format == "coo" else getattr(like, "indices", None)
        if (own is None or own.dtype == "int32") and max(*shape, len(values)) < 2**31:
            indices = indices.astype("int32")  # scikit-learn takes no other.
        try:
            coo = require("scipy.sparse").coo_array((values, tuple(indices.T)), shape=shape)
        except (TypeError, ValueError) as error:
            if len(shape) == 2:
                raise
            raise ValueError(f"a sparse array of rank {len(shape)} needs SciPy 1.15") from error
        # Only the COO array takes any rank.
        return type(like)(coo) if len(shape) == like.ndim else coo


def _coords(coo: Any) -> Any:
    return coo.coords if hasattr(coo, "coords") else (coo.row, coo.col)  # before SciPy 1.13
