"""What an adapter does. The defaults suit any framework that follows the array API standard."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, ClassVar, NamedTuple, TypeAlias

from nest._base.extras import require
from nest._dtypes.dtype import DType, as_dtype
from nest._shapes.shape import Sizes, as_sizes
from nest._tensors.spec import TensorSpec, Variety

# (indices, one row an element; values; dense shape)
SparseParts: TypeAlias = tuple[Any, Any, Any]
# For each ragged axis, outermost first: (row splits, the length of every row or None).
Partitions: TypeAlias = list[tuple[Any, "int | None"]]


class Placement(NamedTuple):
    memory: Hashable  # Addresses compare only within one.
    address: int  # of the first element
    strides: tuple[int, ...]  # in bytes


class Adapter:
    """An adapter is only handed values of its framework, which is therefore already imported."""

    name: ClassVar[str]
    package: ClassVar[str]
    # By "package.Name", as `class_names` gives it.
    classes: ClassVar[dict[str, Variety]]

    @property
    def xp(self) -> Any:
        return require(f"array_api_compat.{self.package}")

    def variety(self, value: Any, usual: Variety) -> Variety:
        return usual

    def describe(self, value: Any, variety: Variety) -> TensorSpec:
        return TensorSpec(
            self.variety(value, variety), as_dtype(value.dtype), as_sizes(value.shape)
        )

    def device(self, value: Any) -> str | None:
        return "cpu"

    def to_numpy(self, array: Any) -> Any:
        """Return the NumPy value of a dense array, or None if it is not known yet."""
        return require("numpy").asarray(array)

    def comparable(self, array: Any) -> Any:
        """Like `to_numpy`, with stand-ins for the values that NumPy has no dtype for."""
        return self.to_numpy(array)

    def placement(self, array: Any) -> Placement | None:
        """Return where a dense array's elements lie, if the framework tells."""
        return None

    def known_sizes(self, vector: Any) -> Sizes | None:
        """Return what is known of the entries of an integer vector whose value is not."""
        sizes = as_sizes(vector.shape)
        return (None,) * sizes[0] if sizes and sizes[0] is not None else None

    def from_numpy(self, array: Any, like: Any) -> Any:
        """Return `array` in this framework, on the device of `like`."""
        return self.xp.asarray(array)

    def own_dtype(self, dtype: DType) -> Any:
        return dtype.dtype

    def zeros(self, shape: Sequence[int], dtype: DType) -> Any:
        return self.xp.zeros(tuple(shape), dtype=self.own_dtype(dtype))

    def full(self, shape: Sequence[int], value: Any, like: Any) -> Any:
        return self.xp.full(tuple(shape), value, dtype=like.dtype)

    def cast(self, array: Any, dtype: DType) -> Any:
        return self.xp.astype(array, self.own_dtype(dtype), copy=False)

    def promoted(self, arrays: Sequence[Any]) -> Sequence[Any]:
        """Return `arrays` in one dtype, chosen by the framework's rule."""
        if len({array.dtype for array in arrays}) == 1:
            return arrays
        xp = self.xp
        try:
            dtype = xp.result_type(*arrays)
        except RuntimeError as error:  # PyTorch has no rule for some pairs.
            raise TypeError(str(error)) from error
        return [xp.astype(array, dtype, copy=False) for array in arrays]

    def stack(self, arrays: Sequence[Any], axis: int) -> Any:
        return self.xp.stack(self.promoted(arrays), axis=axis)

    def concatenate(self, arrays: Sequence[Any], axis: int) -> Any:
        return self.xp.concat(self.promoted(arrays), axis=axis)

    def unstack(self, array: Any, axis: int) -> Sequence[Any]:
        return self.xp.unstack(array, axis=axis)  # type: ignore[no-any-return]

    def reshape(self, array: Any, shape: Sequence[int]) -> Any:
        return self.xp.reshape(array, tuple(shape))

    def real(self, array: Any) -> Any:
        return self.xp.real(array)

    def take(self, array: Any, positions: Any) -> Any:
        """Return the rows of `array` at `positions`, a NumPy array of any shape."""
        return array[self.from_numpy(positions, array)]

    def pad_and_stack(self, arrays: Sequence[Any], shape: Sequence[int], value: Any) -> Any:
        """Stack arrays of one dtype, each padded with `value` at its ends to `shape`."""
        return self.stack([self._pad(array, shape, value) for array in arrays], 0)

    def _pad(self, array: Any, shape: Sequence[int], value: Any) -> Any:
        for axis, size in enumerate(shape):
            if array.shape[axis] != size:
                filler = [*array.shape[:axis], size - array.shape[axis], *array.shape[axis + 1 :]]
                array = self.concatenate([array, self.full(filler, value, array)], axis)
        return array

    def sparse_parts(self, value: Any) -> SparseParts:
        raise NotImplementedError

    def make_sparse(self, parts: SparseParts, like: Any) -> Any:
        """Return a sparse value from NumPy indices, this framework's values and a tuple."""
        raise NotImplementedError

    def ragged_parts(self, value: Any) -> tuple[Any, Partitions]:
        raise NotImplementedError

    def make_ragged(self, flat_values: Any, partitions: Partitions) -> Any:
        raise NotImplementedError
