"""JAX."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any, ClassVar

from nest._base.class_names import class_names
from nest._base.extras import require
from nest._dtypes.dtype import DType
from nest._tensors.adapters.adapter import Adapter, SparseParts
from nest._tensors.spec import Variety


class Jax(Adapter):
    name = "JAX"
    package = "jax"
    classes: ClassVar[dict[str, Variety]] = {
        "jax.Array": Variety.DENSE,
        # Before JAX 0.6, that is only a virtual base of these three.
        "jaxlib.ArrayImpl": Variety.DENSE,
        "jax.PRNGKeyArray": Variety.DENSE,
        "jax.Tracer": Variety.DENSE,
        "jax.JAXSparse": Variety.SPARSE,
    }

    @property
    def xp(self) -> Any:
        return require("jax.numpy")

    def device(self, value: Any) -> str | None:
        array = value.data if "jax.JAXSparse" in class_names(type(value)) else value
        if _is_traced(array) or not hasattr(array, "devices"):
            return None
        if array.is_deleted():  # It was donated.
            return "deleted"
        first, *others = sorted(f"{device.platform}:{device.id}" for device in array.devices())
        return f"{first} and {len(others)} more" if others else first

    def to_numpy(self, array: Any) -> Any:
        return None if _is_traced(array) else super().to_numpy(array)

    def comparable(self, array: Any) -> Any:
        jax = sys.modules["jax"]
        if _is_traced(array) or not jax.dtypes.issubdtype(array.dtype, jax.dtypes.prng_key):
            return self.to_numpy(array)
        # Each key as raw bytes, to which no tolerance applies.
        data = require("numpy").ascontiguousarray(jax.random.key_data(array))
        return data.view(f"V{data.itemsize * data.shape[-1]}")[..., 0]

    def from_numpy(self, array: Any, like: Any) -> Any:
        jax = sys.modules["jax"]
        dtype = jax.dtypes.canonicalize_dtype(array.dtype)
        if dtype.kind in "iu" and (array.astype(dtype) != array).any():
            raise ValueError(f"JAX holds integers beyond {dtype} only with jax_enable_x64 set")
        with jax.ensure_compile_time_eval():  # So that indices stay known within jit.
            return self.xp.asarray(array, dtype)

    def zeros(self, shape: Sequence[int], dtype: DType) -> Any:
        if dtype == "string":
            raise TypeError("JAX has no strings")
        if dtype != sys.modules["jax"].dtypes.canonicalize_dtype(dtype.dtype):
            raise TypeError(f"JAX makes {dtype} only with jax_enable_x64 set")
        return super().zeros(shape, dtype)

    def sparse_parts(self, value: Any) -> SparseParts:
        if hasattr(value, "to_bcoo"):
            value = value.to_bcoo()
        if type(value).__name__ != "BCOO" or value.n_batch or value.n_dense:
            raise TypeError(
                "of JAX's sparse values, only BCOO and BCSR of plain axes are supported"
            )
        if not _is_traced(value.indices):
            value = value.sum_duplicates()  # This also drops its padding, which is out of range.
        return value.indices, value.data, value.shape

    def make_sparse(self, parts: SparseParts, like: Any) -> Any:
        indices, values, shape = parts
        indices = self.xp.asarray(indices, dtype=like.indices.dtype)
        return require("jax.experimental.sparse").BCOO((values, indices), shape=shape)


def _is_traced(array: object) -> bool:
    return isinstance(array, sys.modules["jax"].core.Tracer)
