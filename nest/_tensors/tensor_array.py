"""A list of tensors with one dtype."""

from __future__ import annotations

import operator
from typing import Any, SupportsIndex

import attrs

from nest._base.exporting import exported
from nest._base.wording import format_key
from nest._dtypes.dtype import DType, DTypeLike, as_dtype
from nest._shapes.shape import ShapeLike, TensorShape, as_shape
from nest._tensors.adapters import NUMPY, adapter_of
from nest._tensors.dense import as_dense
from nest._tensors.python_values import is_python_tensor, read_python_tensor
from nest._tensors.spec import CompositeTensor, TensorSpec, Variety


def as_flag(value: Any, name: str) -> bool | None:
    if value is not None and value not in (0, 1):
        raise TypeError(f"{name} must be True, False or None, not {format_key(value)}.")
    return None if value is None else bool(value)


@exported
@attrs.frozen(init=False, eq=False, repr=False, getstate_setstate=False)
class TensorArray(CompositeTensor):
    """A list of tensors of one dtype. `write` and `unstack` return a new one.

    >>> steps = nest.TensorArray("int32", 0, dynamic_size=True)
    >>> steps.write(0, [1, 2]).write(1, [3, 4]).stack()
    array([[1, 2],
           [3, 4]], dtype=int32)

    With `dynamic_size` it grows to fit a write. With `infer_shape`, each element narrows
    `element_shape`, so all must agree.
    """

    dtype: DType
    dynamic_size: bool | None
    element_shape: TensorShape
    infer_shape: bool | None
    _elements: tuple[Any, ...]

    def __init__(
        self,
        dtype: DTypeLike,
        size: SupportsIndex = 0,
        dynamic_size: bool | None = False,
        element_shape: ShapeLike = None,
        infer_shape: bool | None = True,
    ) -> None:
        if operator.index(size) < 0:
            raise ValueError(f"size cannot be {size}; for one that grows, pass dynamic_size=True.")
        dynamic, infer = as_flag(dynamic_size, "dynamic_size"), as_flag(infer_shape, "infer_shape")
        self.__setstate__((dtype, dynamic, element_shape, infer, (None,) * operator.index(size)))

    def size(self) -> int:
        """Return the number of places, written or not."""
        return len(self._elements)

    def read(self, index: SupportsIndex) -> Any:
        """Return the element at `index`, which must have been written."""
        position = operator.index(index)
        if not 0 <= position < self.size():
            raise IndexError(
                f"Cannot read index {position} of a tensor array of size {self.size()}."
            )
        if self._elements[position] is None:
            raise ValueError(f"Index {position} of the tensor array has not been written.")
        return self._elements[position]

    def write(self, index: SupportsIndex, value: Any) -> TensorArray:
        """Return a tensor array that has `value` at `index`."""
        return self._with(operator.index(index), [self._convert(value)])

    def unstack(self, value: Any) -> TensorArray:
        """Return a tensor array that has the rows of `value` at the indices from 0."""
        array = self._convert(value)
        if as_shape(array.shape).rank == 0:
            raise ValueError("Cannot unstack a scalar; use write.")
        if getattr(array.dtype, "kind", "") == "O":  # Its rows would be the bare objects.
            return self._with(0, [array[index, ...] for index in range(len(array))])
        return self._with(0, list(adapter_of(array).unstack(array, 0)))

    def stack(self) -> Any:
        """Return the elements as one array, along a new first axis."""
        elements = [self.read(index) for index in range(self.size())]
        if not elements:
            sizes = [size or 0 for size in self.element_shape._sizes or ()]
            return NUMPY.zeros([0, *sizes], self.dtype)
        found = [f"a {adapter_of(e).name} tensor of shape {as_shape(e.shape)}" for e in elements]
        for index, text in enumerate(found):
            if text != found[0]:
                raise ValueError(
                    f"Cannot stack: index 0 has {found[0]}, but index {index} has {text}."
                )
        return adapter_of(elements[0]).stack(elements, 0)

    def _convert(self, value: Any) -> Any:
        value = list(value) if type(value) is tuple else value
        if is_python_tensor(value):
            tensor = read_python_tensor(value)
            if misfits := tensor.misfits(self.dtype):
                raise TypeError(
                    f"A tensor array of {self.dtype} cannot hold {format_key(misfits[0])}."
                )
            return tensor.to_numpy(self.dtype)
        array = as_dense(value, "value")
        if self.dtype != array.dtype:
            found = as_dtype(array.dtype)
            raise TypeError(f"A tensor array of {self.dtype} cannot hold {found}; cast the value.")
        return array

    def _with(self, start: int, arrays: list[Any]) -> TensorArray:
        end = start + len(arrays)
        if start < 0 or (end > self.size() and not self.dynamic_size):
            remedy = "" if start < 0 else " Pass dynamic_size=True to let it grow."
            size = self.size()
            raise IndexError(
                f"Cannot write index {end - 1} of a tensor array of size {size}.{remedy}"
            )
        shape = self.element_shape
        for array in arrays[:1]:
            if not shape.is_compatible_with(array.shape):
                found = as_shape(array.shape)
                raise ValueError(f"The elements have shape {shape}, but this one has {found}.")
            shape = shape.merge_with(array.shape) if self.infer_shape else shape
        before = self._elements[:start] + (None,) * (start - self.size())
        elements = (*before, *arrays, *self._elements[end:])
        result = object.__new__(TensorArray)
        result.__setstate__((self.dtype, self.dynamic_size, shape, self.infer_shape, elements))
        return result

    def _describe(self) -> TensorSpec:
        sizes, flags = self.element_shape._sizes, (self.dynamic_size, self.infer_shape)
        return TensorSpec(Variety.TENSOR_ARRAY, self.dtype, sizes, 0, None, *flags)

    def __repr__(self) -> str:
        return f"<TensorArray of {self.size()} {self.dtype} elements of shape {self.element_shape}>"

    def __getstate__(self) -> tuple[Any, ...]:
        return self.dtype, self.dynamic_size, self.element_shape, self.infer_shape, self._elements

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        dtype, dynamic_size, shape, infer_shape, elements = state
        self.__attrs_init__(as_dtype(dtype), dynamic_size, as_shape(shape), infer_shape, elements)
