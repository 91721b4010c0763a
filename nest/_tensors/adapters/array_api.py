"""Any other library that array-api-compat knows, such as CuPy, Dask and array-api-strict."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, ClassVar

from nest._base.importing import require
from nest._dtypes.dtype import DType, as_dtype
from nest._shapes.shape import as_sizes
from nest._tensors.adapters.adapter import Adapter
from nest._tensors.spec import TensorSpec, Variety


class ArrayApi(Adapter):
    """There is one for each package, so that two libraries' arrays are never joined."""

    # The others are known by their `__array_namespace__` method.
    classes: ClassVar[dict[str, Variety]] = {
        "cupy.ndarray": Variety.DENSE,
        "dask.Array": Variety.DENSE,
    }

    def __init__(self, package: str) -> None:
        self.name = self.package = package

    def namespace(self, array: Any) -> Any:
        return require("array_api_compat").array_namespace(array)

    def describe(self, value: Any, variety: Variety) -> TensorSpec:
        # Dask's unknown sizes are NaN.
        sizes = [None if size is None or math.isnan(size) else size for size in value.shape]
        return TensorSpec(variety, as_dtype(value.dtype), as_sizes(sizes))

    def device(self, value: Any) -> str | None:
        return str(value.device) if hasattr(value, "device") else None

    def whereabouts(self, value: Any) -> str:
        device = self.device(value)
        return f"in {self.name}" + (f" on {device}" if device else "")

    def to_numpy(self, array: Any) -> Any:
        if self.package == "cupy":
            return array.get()
        if hasattr(array, "todense"):
            return array.todense()
        numpy = require("numpy")
        if self.package == "dask":
            return numpy.asarray(array)
        return numpy.from_dlpack(array) if hasattr(array, "__dlpack__") else numpy.asarray(array)

    def from_numpy(self, array: Any, like: Any) -> Any:
        return self.namespace(like).asarray(array, device=_device_of(like))

    def full(self, shape: Sequence[int], value: Any, like: Any) -> Any:
        xp = self.namespace(like)
        return xp.full(tuple(shape), value, dtype=like.dtype, device=_device_of(like))

    def cast(self, array: Any, dtype: DType) -> Any:
        xp = self.namespace(array)
        return xp.astype(array, getattr(xp, dtype.name, None) or dtype.dtype, copy=False)

    def cumulative_sum(self, vector: Any) -> Any:
        xp = self.namespace(vector)
        return xp.cumsum(vector, 0) if hasattr(xp, "cumsum") else xp.cumulative_sum(vector)

    def take(self, array: Any, positions: Any, axis: int) -> Any:
        xp = self.namespace(array)
        rows = xp.take(array, self.from_numpy(positions.ravel(), array), axis=axis)
        if positions.ndim == 1:
            return rows
        return xp.reshape(rows, (*array.shape[:axis], *positions.shape, *array.shape[axis + 1 :]))


def _device_of(array: Any) -> Any:
    return require("array_api_compat").device(array)
