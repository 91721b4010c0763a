"""Any other library that array-api-compat knows, such as CuPy, Dask and array-api-strict."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, ClassVar

from typing_extensions import override

from nest._base.importing import require
from nest._dtypes.dtype import as_dtype
from nest._shapes.shape import as_sizes
from nest._tensors.adapters.adapter import Adapter, along, attempt
from nest._tensors.numpy_dtypes import common_dtype, is_numpys, padded_dtype
from nest._tensors.spec import TensorSpec, Variety

# The methods that give NumPy's array, where DLPack does not.
_READERS = {"cupy": "get", "sparse": "todense", "ndonnx": "unwrap_numpy"}


class ArrayApi(Adapter):
    """There is one for each package, so that two libraries' arrays are never joined."""

    # The others are known by their `__array_namespace__` method.
    classes: ClassVar[dict[str, Variety]] = {
        "cupy.ndarray": Variety.DENSE,
        "dask.Array": Variety.DENSE,
    }

    def __init__(self, package: str) -> None:
        self.name = self.package = package

    @override
    def namespace(self, array: Any) -> Any:
        return require("array_api_compat").array_namespace(array)

    @override
    def describe(self, value: Any, variety: Variety) -> TensorSpec:
        # Dask's unknown sizes are NaN.
        sizes = [None if size is None or math.isnan(size) else size for size in value.shape]
        return TensorSpec(variety, as_dtype(value.dtype), as_sizes(sizes))

    @override
    def device(self, value: Any) -> str | None:
        return str(value.device) if hasattr(value, "device") else None

    @override
    def location(self, value: Any) -> str:
        device = self.device(value)
        return f"in {self.name}" + (f" on {device}" if device else "")

    @override
    def is_known(self, array: Any) -> bool:
        if self.package == "cupy":
            return not self.xp.cuda.get_current_stream().is_capturing()
        if self.package == "ndonnx":  # Only its constants have values.
            return attempt(self._read, array) is not None
        return not self.is_lazy(array)

    @override
    def is_lazy(self, array: Any) -> bool:
        return hasattr(array, "compute")  # as in Dask and Cubed

    @override
    def _read(self, array: Any) -> Any:
        if self.package in _READERS:
            return getattr(array, _READERS[self.package])()
        numpy = require("numpy")
        return numpy.from_dlpack(array) if hasattr(array, "__dlpack__") else numpy.asarray(array)

    @override
    def stored_values(self, array: Any) -> Any:
        if self.package == "sparse":
            return require("numpy").append(array.asformat("coo").data, array.fill_value)
        return super().stored_values(array)

    @override
    def comparable(self, array: Any) -> Any:
        if self.is_lazy(array):
            return require("numpy").asanyarray(array.compute())
        return self.to_numpy(array)

    @override
    def from_numpy(self, array: Any, like: Any) -> Any:
        return self.namespace(like).asarray(array, device=_device_of(like))

    @override
    def full(self, shape: Sequence[int], value: Any, like: Any) -> Any:
        xp = self.namespace(like)
        dtype = padded_dtype(like.dtype, value) if is_numpys(like.dtype) else like.dtype
        if self.package == "dask" and dtype.hasobject:  # It cannot choose chunks for these.
            return xp.full(
                tuple(shape), require("numpy").array(value, dtype), dtype=dtype, chunks=-1
            )
        return xp.full(tuple(shape), value, dtype=dtype, device=_device_of(like))

    @override
    def cast(self, array: Any, dtype: Any) -> Any:
        xp = self.namespace(array)
        own = require("numpy").dtype(dtype) if is_numpys(array.dtype) else getattr(xp, dtype.name)
        return xp.astype(array, own, copy=False)

    @override
    def common_dtype(self, arrays: Sequence[Any]) -> Any:
        if is_numpys(arrays[0].dtype):
            return common_dtype(array.dtype for array in arrays)
        return super().common_dtype(arrays)

    @override
    def take(self, array: Any, positions: Any, axis: int) -> Any:
        xp, is_own = self.namespace(array), not isinstance(positions, require("numpy").ndarray)
        if is_own and as_dtype(positions.dtype).is_bool:
            return array[along(axis, positions)]
        flat = xp.reshape(positions, (-1,)) if is_own else positions.ravel()
        if is_own:
            flat = xp.astype(flat, _index_dtype(xp, array))
        elif not is_numpys(array.dtype):  # The others take NumPy's, and a sparse one no other.
            flat = xp.asarray(flat, dtype=_index_dtype(xp, array), device=_device_of(array))
        rows = xp.take(array, flat, axis=axis)
        if positions.ndim == 1:
            return rows
        return xp.reshape(rows, (*array.shape[:axis], *positions.shape, *array.shape[axis + 1 :]))

    @override
    def write_fault(self, array: Any, rows: Any) -> str | None:
        is_writable = require("array_api_compat").is_writeable_array(array)
        return None if is_writable and self.is_known(array) else super().write_fault(array, rows)


def _index_dtype(xp: Any, array: Any) -> Any:
    if is_numpys(array.dtype):
        return xp.int64
    return xp.__array_namespace_info__().default_dtypes(device=_device_of(array))["indexing"]


def _device_of(array: Any) -> Any:
    return require("array_api_compat").device(array)
