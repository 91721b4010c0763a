"""SciPy, whose tensors are all sparse, with their parts in NumPy."""

from __future__ import annotations

from typing import Any, ClassVar

from nest._base.importing import require
from nest._tensors.adapters.adapter import Adapter, SparseParts
from nest._tensors.spec import Variety


class SciPy(Adapter):
    name = "SciPy"
    package = "scipy"
    classes: ClassVar[dict[str, Variety]] = {
        "scipy._spbase": Variety.SPARSE,
        "scipy.sparray": Variety.SPARSE,
        "scipy.spmatrix": Variety.SPARSE,
    }

    def sparse_parts(self, value: Any) -> SparseParts:
        coo = value.tocoo(copy=True)
        coo.sum_duplicates()
        coords = coo.coords if hasattr(coo, "coords") else (coo.row, coo.col)  # before SciPy 1.13
        return require("numpy").stack(coords, axis=1).astype("int64"), coo.data, coo.shape

    def make_sparse(self, parts: SparseParts, like: Any) -> Any:
        indices, values, shape = parts
        if not shape:
            raise ValueError("SciPy has no sparse scalars; densify the vector first")
        try:
            coo = require("scipy.sparse").coo_array((values, tuple(indices.T)), shape=shape)
        except (TypeError, ValueError) as error:
            if len(shape) == 2:
                raise
            raise ValueError(f"a sparse array of rank {len(shape)} needs SciPy 1.15") from error
        # Only the COO array takes any rank.
        return type(like)(coo) if len(shape) == like.ndim else coo
