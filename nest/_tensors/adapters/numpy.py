"""NumPy."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any, ClassVar

from nest._base.extras import require
from nest._dtypes.dtype import DType
from nest._tensors.adapters.adapter import Adapter, Placement
from nest._tensors.spec import Variety


class NumPy(Adapter):
    name = "NumPy"
    package = "numpy"
    classes: ClassVar[dict[str, Variety]] = {
        "numpy.ndarray": Variety.DENSE,
        "numpy.generic": Variety.DENSE,
    }

    @property
    def xp(self) -> Any:
        return require("numpy")

    def placement(self, array: Any) -> Placement | None:
        if not isinstance(array, self.xp.ndarray):
            return None
        return Placement("cpu", array.__array_interface__["data"][0], array.strides)

    def zeros(self, shape: Sequence[int], dtype: DType) -> Any:
        if dtype == "string":
            return self.xp.full(shape, "", dtype=object)
        return super().zeros(shape, dtype)

    def full(self, shape: Sequence[int], value: Any, like: Any) -> Any:
        if like.dtype.kind not in "US":
            return super().full(shape, value, like)
        # A fixed width would cut a longer value.
        text = self.xp.asarray(value).astype(like.dtype.kind)
        return self.xp.full(shape, text, dtype=self.xp.result_type(like.dtype, text.dtype))

    def cast(self, array: Any, dtype: DType) -> Any:
        return array.astype(dtype.dtype, copy=False)

    def promoted(self, arrays: Sequence[Any]) -> Sequence[Any]:
        dtype = self.xp.result_type(*{array.dtype for array in arrays})
        return [array.astype(dtype, copy=False) for array in arrays]

    def stack(self, arrays: Sequence[Any], axis: int) -> Any:
        return self._module_for(arrays).stack(arrays, axis=axis)

    def concatenate(self, arrays: Sequence[Any], axis: int) -> Any:
        return self._module_for(arrays).concatenate(arrays, axis=axis)

    def unstack(self, array: Any, axis: int) -> Sequence[Any]:
        rows = self.xp.moveaxis(array, axis, 0)
        # Iterating would unwrap a vector's objects, and lose the dtype.
        return [rows[i, ...] for i in range(len(rows))] if rows.dtype.kind in "OT" else list(rows)

    def pad_and_stack(self, arrays: Sequence[Any], shape: Sequence[int], value: Any) -> Any:
        batch = self._module_for(arrays).asarray(self.full([len(arrays), *shape], value, arrays[0]))
        for index, array in enumerate(arrays):
            batch[(index, *map(slice, array.shape), ...)] = array
        return batch

    def _module_for(self, arrays: Sequence[Any]) -> Any:
        """NumPy's own functions would drop a mask."""
        masked = sys.modules.get("numpy.ma")
        has_mask = masked and any(isinstance(array, masked.MaskedArray) for array in arrays)
        return masked if has_mask else self.xp

    def stack_plain(self, values: Sequence[Any]) -> Any:
        """Stack small plain arrays or scalars of numbers at once; return None for anything else."""
        numpy = sys.modules.get("numpy")
        first = values[0]
        cls = type(first)
        if numpy is None or len(set(map(type, values))) != 1:
            return None
        if cls is numpy.ndarray or issubclass(cls, (numpy.number, numpy.bool_)):
            if first.nbytes > _SMALL_BYTES:
                return None
        elif cls not in (bool, int, float):
            return None
        try:
            batch = numpy.array(values)
        except ValueError:  # Unequal shapes, which the caller explains.
            return None
        is_faithful = batch.dtype.kind in ("i" if cls is int else "biufc")
        return batch if is_faithful else None


# numpy.stack costs more for each array, which matters only while arrays are small.
_SMALL_BYTES = 1 << 20
