"""NumPy, with the subclasses of its array."""

from __future__ import annotations

import functools
import math
from collections.abc import Hashable, Sequence
from types import NoneType
from typing import Any, ClassVar

from typing_extensions import override

from nest._base.importing import require
from nest._base.wording import type_name
from nest._dtypes.dtype import DType
from nest._tensors.adapters.adapter import (
    Adapter,
    Padding,
    Pieces,
    Placement,
    Shape,
    along,
    attempt,
    repeats_elements,
)
from nest._tensors.numpy_dtypes import common_dtype, is_masked, is_masked_scalar, padded_dtype
from nest._tensors.python_values import text_budget
from nest._tensors.spec import Variety
from nest._traversal import all_are

_SMALL_BYTES = 1024


class NumPy(Adapter):
    name = "NumPy"
    package = "numpy"
    classes: ClassVar[dict[str, Variety]] = {
        "numpy.ndarray": Variety.DENSE,
        "numpy.generic": Variety.DENSE,
    }
    has_text = True

    @functools.cached_property
    def plain_classes(self) -> frozenset[type]:
        """That of arrays, and those of numbers."""
        codes = "?" + self.xp.typecodes["AllInteger"] + self.xp.typecodes["AllFloat"]
        return frozenset([self.xp.ndarray, *[self.xp.dtype(code).type for code in codes]])

    @override
    def placement(self, array: Any) -> Placement | None:
        if not isinstance(array, self.xp.ndarray):
            return None
        return Placement("cpu", array.__array_interface__["data"][0], array.strides)

    @override
    def are_exact_dense(self, values: Sequence[Any]) -> bool:
        return all_are(values, self.xp.ndarray)

    @override
    def are_alike(self, values: Sequence[Any]) -> bool:
        cls, dtype = type(values[0]), values[0].dtype
        if dtype.kind not in "biufc" or not dtype.isnative or not all_are(values, cls):
            return False
        return cls is dtype.type or (cls is self.xp.ndarray and self.have_one_dtype(values))

    @override
    def is_like(self, value: Any, array: Any) -> bool:
        return type(value) in self.plain_classes and value.dtype == array.dtype

    def has_metadata(self, array: Any) -> bool:
        """Tell whether `array` is of a subclass that adds something, such as a mask or a unit."""
        xp = self.xp
        is_ordinary = type(array) in (xp.ndarray, xp.memmap, xp.matrix)
        return not is_ordinary and isinstance(array, xp.ndarray)

    @override
    def _read(self, array: Any) -> Any:
        return array if self.has_metadata(array) else self.xp.asarray(array)

    @override
    def are_equal(self, a: Any, b: Any) -> bool:
        if type(a) is not self.xp.ndarray or a.dtype != b.dtype or a.dtype.kind not in "biufc":
            return False
        return a.shape == b.shape and bool((a == b).all())

    @override
    def zeros(self, shape: Sequence[int], dtype: DType) -> Any:
        if dtype.name == "string":
            return self.xp.full(shape, "", dtype=object)
        return self.xp.zeros(shape, dtype.dtype)

    @override
    def full(self, shape: Sequence[int], value: Any, like: Any) -> Any:
        xp, dtype = self.xp, like.dtype
        if type(value) is not int:
            if is_masked_scalar(value):
                return self.masked(shape, dtype)
            dtype = padded_dtype(dtype, value)
        if type(like) is not xp.ndarray and self.has_metadata(like) and not is_masked(type(like)):
            array = xp.zeros_like(like, dtype, shape=shape)
            with xp.errstate(over="raise"):
                array[...] = value  # The subclass converts it, or raises.
        else:
            array = xp.empty(shape, dtype)
            array.fill(value)
        return array

    def masked(self, shape: Sequence[int], dtype: Any) -> Any:
        return self.xp.ma.array(self.xp.zeros(shape, dtype), mask=True)

    @override
    def cast(self, array: Any, dtype: Any) -> Any:
        dtype = self.xp.dtype(dtype)
        if array.dtype == dtype:
            return array
        with self.xp.errstate(invalid="ignore", over="ignore"):  # for what a mask hides
            return self.xp.asanyarray(array).astype(dtype)

    @override
    def common_dtype(self, arrays: Sequence[Any]) -> Any:
        dtype = common_dtype(array.dtype for array in arrays)
        if dtype.kind in "US" and _wastes(arrays, sum(a.size for a in arrays), dtype.itemsize):
            return self.xp.dtype(object)
        return dtype

    @override
    def reshape(self, array: Any, shape: Sequence[int]) -> Any:
        return self._matrix_as_array(array).reshape(shape)

    @override
    def transposed(self, array: Any, order: Sequence[int]) -> Any:
        return array.transpose(order).copy()

    @override
    def stack(self, arrays: Sequence[Any], axis: int) -> Any:
        return self._join("stack", list(map(self._matrix_as_array, arrays)), axis)

    @override
    def concatenate(self, arrays: Sequence[Any], axis: int) -> Any:
        if self.are_exact_dense(arrays):
            return self.xp.concatenate(arrays, axis)
        return self._join("concatenate", arrays, axis)

    @override
    def stack_alike(self, values: Sequence[Any], axis: int) -> Any:
        if not self.are_alike(values):
            return None
        # numpy.stack costs several times as much for each array, but copies only once.
        if axis and values[0].nbytes > _SMALL_BYTES:
            return attempt(self.xp.stack, values, axis)
        batch = attempt(self.xp.array, values)
        if not axis or batch is None:
            return batch
        return self.with_rows_along(batch, axis) if -batch.ndim <= axis < batch.ndim else None

    @override
    def ravel(self, arrays: Sequence[Any]) -> Any:
        if self.are_exact_dense(arrays):
            return self.xp.concatenate(arrays, axis=None)
        return super().ravel(arrays)

    @override
    def before_padding(self, arrays: Sequence[Any], padding: Padding) -> Sequence[Any]:
        """Return text as objects if, once padded, a fixed width would waste much memory."""
        dtype = arrays[0].dtype
        if dtype.kind not in "US" or is_masked_scalar(padding.value):
            return arrays
        width = padded_dtype(dtype, padding.value).itemsize
        if _wastes(arrays, len(arrays) * math.prod(padding.shape), width):
            return [array.astype(object) for array in arrays]
        return arrays

    @override
    def pad(self, array: Any, padding: Padding) -> Any:
        [array] = self.before_padding([self._matrix_as_array(array)], padding)
        return super().pad(array, padding)

    @override
    def pad_and_stack(self, arrays: Sequence[Any], shapes: list[Shape], padding: Padding) -> Any:
        arrays = self.before_padding(arrays, padding)
        if not self.are_exact_dense(arrays):
            return super().pad_and_stack(arrays, shapes, padding)
        batch = self.full((len(arrays), *padding.shape), padding.value, arrays[0])
        width, is_left = padding.shape[0], padding.left_axis == 0
        for index, (array, shape) in enumerate(zip(arrays, shapes, strict=True)):
            rows = slice(width - shape[0], width) if is_left else slice(shape[0])
            if len(shape) == 1:
                batch[index, rows] = array
            else:
                batch[(index, rows, *map(slice, shape[1:]))] = array
        return batch

    @override
    def unstack(self, array: Any, axis: int) -> Sequence[Any]:
        if type(array) is not self.xp.ndarray or array.dtype.kind == "T":
            return super().unstack(array, axis)
        return self.xp.moveaxis(array, axis, 0) if axis else array  # type: ignore[no-any-return]

    @override
    def split(self, array: Any, pieces: Pieces, axis: int) -> Sequence[Any]:
        if not axis:
            return pieces.of(array)
        before = (slice(None),) * axis
        return [array[before + (key,)] for key in pieces.slices]

    @override
    def select(self, array: Any, key: int | slice, axis: int) -> Any:
        if isinstance(key, slice):
            return array[along(axis, key) if axis else key]
        # With the ellipsis a vector gives an array of rank 0, and without it a scalar. That of a
        # StringDType has no dtype, and a masked one is always float64.
        array, subscript = self._matrix_as_array(array), along(axis, key)
        row = array[subscript[:-1]]
        is_hidden = type(array) is not self.xp.ndarray and is_masked_scalar(row)
        return array[subscript] if is_hidden or array.dtype.kind == "T" else row

    @override
    def take(self, array: Any, positions: Any, axis: int) -> Any:
        return array[along(axis, positions)]

    @override
    def take_each(self, arrays: Sequence[Any], positions: Any, axis: int) -> list[Any]:
        # The method is faster than a subscript, but first copies all of any other array.
        return [
            array.take(positions, axis) if array.flags.carray else array[along(axis, positions)]
            for array in arrays
        ]

    @override
    def take_checked(self, arrays: Sequence[Any], indices: Any, axis: int) -> list[Any] | None:
        cls = type(indices)
        if cls is slice and all_are((indices.start, indices.stop), int, NoneType) and not axis:
            return [array[indices] for array in arrays] if indices.step is None else None
        if cls is int and not axis and -len(arrays[0]) <= indices < len(arrays[0]):
            rows = [array[indices] for array in arrays]
            # Text may have come out of a StringDType, and left its dtype behind.
            return rows if self.plain_classes.issuperset(map(type, rows)) else None
        if cls is not self.xp.ndarray or indices.dtype.kind != "i" or not indices.ndim:
            return None
        try:  # Taking from an empty array checks nothing.
            return self.take_each(arrays, indices, axis) if arrays[0].size else None
        except IndexError:
            return None

    @override
    def unravel(self, vector: Any, sizes: Sequence[int], shapes: Sequence[Shape]) -> list[Any]:
        end = 0
        pieces = zip([vector[end : (end := end + size)] for size in sizes], shapes, strict=True)
        return [piece if len(shape) == 1 else piece.reshape(shape) for piece, shape in pieces]

    @override
    def updated(self, arrays: Sequence[Any], key: Any, rows: Sequence[Any], axis: int) -> list[Any]:
        copies = [array.copy() for array in arrays]
        self.write(copies, key, rows, axis)
        return copies

    @override
    def write_fault(self, array: Any, rows: Any) -> str | None:
        if not (flags := array.flags).writeable:
            return "the array is read-only"
        repeats = not flags.forc and repeats_elements(array.shape, array.strides)
        return "the array is broadcast, or overlaps itself" if repeats else None

    @override
    def write(self, arrays: Sequence[Any], key: Any, rows: Sequence[Any], axis: int) -> None:
        subscript, matrix = along(axis, key), self.xp.matrix
        for number, array in enumerate(arrays):
            (array.A if isinstance(array, matrix) else array)[subscript] = rows[number]

    @override
    def memory(self, array: Any) -> Hashable:
        while (base := array.base) is not None:
            if not isinstance(array := base, self.xp.ndarray):
                return None
        return id(array)

    @override
    def copy(self, array: Any) -> Any:
        return array.copy()

    @override
    def scalar(self, number: Any, like: Any) -> Any:
        return self.xp.asarray(number, like.dtype)

    @override
    def where(self, mask: Any, a: Any, b: Any, inner: int) -> Any:
        xp = self.xp
        if type(a) is type(b) is xp.ndarray:
            return xp.where(mask.reshape(-1, *[1] * inner) if inner else mask, a, b)
        # That function would drop a mask.
        like = a if a.ndim else b
        both = [each if each.ndim else self.full(like.shape, each[()], like) for each in (a, b)]
        axis, rows = like.ndim - inner - 1, xp.arange(len(mask))
        return self.take(self.concatenate(both, axis), xp.where(mask, rows, rows + len(mask)), axis)

    @override
    def is_beside(self, array: Any, other: Any) -> bool:
        return True

    def _matrix_as_array(self, array: Any) -> Any:
        """A matrix cannot change its rank."""
        return self.xp.asarray(array) if isinstance(array, self.xp.matrix) else array

    def _join(self, name: str, arrays: Sequence[Any], axis: int) -> Any:
        """NumPy's own functions would drop a mask, and those of numpy.ma a unit."""
        classes = set(map(type, arrays))
        if not any(map(is_masked, classes)):
            with self.xp.errstate(over="raise"):  # Converting a unit may overflow.
                return getattr(self.xp, name)(arrays, axis=axis)
        plain = self.xp.ndarray.__array_function__
        for cls in classes:
            if getattr(cls, "__array_function__", plain) is not plain and not is_masked(cls):
                raise TypeError(f"NumPy cannot join masked arrays with {type_name(cls)} arrays")
        return getattr(require("numpy.ma"), name)(arrays, axis=axis)


def _wastes(texts: Sequence[Any], count: int, width: int) -> bool:
    return count * width > text_budget(count, sum(array.nbytes for array in texts))
