"""PyTorch."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any, ClassVar

from nest._base.class_names import class_names
from nest._dtypes.dtype import DType, as_dtype
from nest._tensors.adapters.adapter import Adapter, Placement, SparseParts
from nest._tensors.spec import TensorSpec, Variety


class PyTorch(Adapter):
    name = "PyTorch"
    package = "torch"
    classes: ClassVar[dict[str, Variety]] = {"torch.Tensor": Variety.DENSE}

    @property
    def _torch(self) -> Any:
        return sys.modules["torch"]

    def variety(self, value: Any, usual: Variety) -> Variety:
        if value.is_nested:
            return Variety.RAGGED
        is_sparse = value.layout is not self._torch.strided and "sparse" in str(value.layout)
        return Variety.SPARSE if is_sparse else Variety.DENSE

    def describe(self, value: Any, variety: Variety) -> TensorSpec:
        if value.is_nested:
            raise TypeError("PyTorch's nested tensors are not supported; pass .unbind() instead")
        if "torch.UninitializedTensorMixin" in class_names(type(value)):  # Of a lazy module.
            return TensorSpec(Variety.DENSE, as_dtype(value.dtype), None)
        return super().describe(value, variety)

    def device(self, value: Any) -> str:
        return str(value.device)

    def to_numpy(self, array: Any) -> Any:
        is_traced = self._torch._C._are_functorch_transforms_active()  # Within torch.func.
        if array.is_meta or is_traced or "torch.FakeTensor" in class_names(type(array)):
            return None
        dtype = as_dtype(array.dtype)
        if dtype.name.startswith(("bfloat", "float8")):  # PyTorch does not know ml_dtypes.
            return array.float().numpy(force=True).astype(dtype.dtype)
        return array.numpy(force=True)

    def comparable(self, array: Any) -> Any:
        if array.is_quantized:
            array = array.dequantize()
        elif array.is_mkldnn:
            array = array.to_dense()
        elif array.dtype is self._torch.complex32:
            array = array.to(self._torch.complex64)
        return self.to_numpy(array)

    def placement(self, array: Any) -> Placement:
        storage, width = array.untyped_storage(), array.element_size()
        strides = tuple(stride * width for stride in array.stride())
        if storage.device.type == "meta":  # Every address is 0 there.
            return Placement(storage, array.storage_offset() * width, strides)
        return Placement(str(array.device), array.data_ptr(), strides)

    def from_numpy(self, array: Any, like: Any) -> Any:
        return self._torch.tensor(array, device=like.device)

    def own_dtype(self, dtype: DType) -> Any:
        own = getattr(self._torch, dtype.name, None)
        if not isinstance(own, self._torch.dtype):
            raise TypeError(f"PyTorch has no dtype {dtype}")
        return own

    def full(self, shape: Sequence[int], value: Any, like: Any) -> Any:
        return like.new_full(shape, value)

    def sparse_parts(self, value: Any) -> SparseParts:
        coo = value.to_sparse_coo().coalesce()
        if coo.dense_dim():
            raise TypeError("a sparse tensor with dense axes is not supported")
        return coo.indices().T, coo.values(), tuple(coo.shape)

    def make_sparse(self, parts: SparseParts, like: Any) -> Any:
        indices, values, shape = parts
        indices = self.from_numpy(indices.T, values)
        coo = self._torch.sparse_coo_tensor(indices, values, shape, check_invariants=False)
        return coo.coalesce()
