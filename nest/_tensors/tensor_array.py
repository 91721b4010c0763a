"""A list of tensors with one dtype."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Sequence
from typing import Any, SupportsIndex, TypeAlias

from nest._base.exporting import exported
from nest._base.wording import format_key
from nest._dtypes.dtype import DType, DTypeLike, as_dtype
from nest._shapes.shape import ShapeLike, TensorShape, as_shape, as_sizes
from nest._tensors.adapters import NUMPY, adapter_of
from nest._tensors.casting import promoted
from nest._tensors.dense import as_dense
from nest._tensors.describing import describe_value
from nest._tensors.python_values import as_tensor_list, is_python_tensor, read_python_tensor
from nest._tensors.spec import CompositeTensor, TensorSpec, Variety

# The elements by index, in blocks. A write copies one block, and shares the others.
_Blocks: TypeAlias = dict[int, dict[int, Any]]
_BLOCK_SIZE = 256


def _looked_up(blocks: _Blocks, index: int) -> Any:
    return blocks.get(index // _BLOCK_SIZE, {}).get(index)


def _written(blocks: _Blocks, start: int, elements: Sequence[Any]) -> _Blocks:
    runs = itertools.groupby(enumerate(elements, start), lambda item: item[0] // _BLOCK_SIZE)
    return blocks | {key: blocks.get(key, {}) | dict(run) for key, run in runs}


def as_flag(value: Any, name: str) -> bool | None:
    if value is not None and value not in (0, 1):
        raise TypeError(f"{name} must be True, False or None, not {format_key(value)}.")
    return None if value is None else bool(value)


@exported
class TensorArray(CompositeTensor):
    """An immutable list of tensors of one dtype, like `tf.TensorArray`.

    >>> steps = nest.TensorArray("int32", 0, dynamic_size=True)
    >>> steps.write(0, [1, 2]).write(1, [3, 4]).stack()
    array([[1, 2],
           [3, 4]], dtype=int32)

    Args:
        dtype: The dtype of the elements, or its name.
        size: The number of slots, which start out unwritten; by default, 0.
        dynamic_size: Whether a write past the end makes the array grow; by default, it raises.
        element_shape: What is known of each element's shape; by default, nothing.
        infer_shape: Whether the first write fixes the shape of all elements, as it does by default.

    Raises:
        TypeError: If `dtype`, `element_shape` or a flag has the wrong type.
        ValueError: If a size is negative.
    """

    __slots__ = ("_elements", "_size", "dtype", "dynamic_size", "element_shape", "infer_shape")
    dtype: DType
    dynamic_size: bool | None
    element_shape: TensorShape
    infer_shape: bool | None
    _size: int
    _elements: _Blocks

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
        self._set(
            dtype=as_dtype(dtype),
            dynamic_size=as_flag(dynamic_size, "dynamic_size"),
            element_shape=as_shape(element_shape),
            infer_shape=as_flag(infer_shape, "infer_shape"),
            _size=operator.index(size),
            _elements={},
        )

    def size(self) -> int:
        """Count the slots.

        Returns:
            The number of slots, whether or not they have been written.
        """
        return self._size

    def read(self, index: SupportsIndex) -> Any:
        """Get one element.

        Args:
            index: The slot to read, from 0.

        Returns:
            The array that was written there.

        Raises:
            IndexError: If `index` is negative or past the end.
            ValueError: If the slot has not been written.
        """
        position = operator.index(index)
        if not 0 <= position < self._size:
            raise IndexError(
                f"Cannot read index {position} of a tensor array of size {self._size}."
            )
        if (element := _looked_up(self._elements, position)) is None:
            raise ValueError(f"Index {position} of the tensor array has not been written.")
        return element

    def write(self, index: SupportsIndex, value: Any) -> TensorArray:
        """Set one element, in a copy of this tensor array.

        Args:
            index: The slot to write, from 0.
            value: An array of this dtype, or Python values that the dtype holds.

        Returns:
            A new tensor array. This one is unchanged.

        Raises:
            IndexError: If `index` is negative, or past the end without `dynamic_size`.
            TypeError: If `value` has another dtype.
            ValueError: If `value` does not fit `element_shape`.
        """
        return self._with(operator.index(index), [self._convert(value)])

    def unstack(self, value: Any) -> TensorArray:
        """Write the rows of `value` to the first slots, in a copy of this tensor array.

        >>> nest.TensorArray("int64", 2).unstack([[1, 2], [3, 4]]).read(1)
        array([3, 4])

        Args:
            value: An array of this dtype, or Python values that the dtype holds.

        Returns:
            A new tensor array. This one is unchanged.

        Raises:
            IndexError: If there are more rows than slots, without `dynamic_size`.
            TypeError: If `value` has another dtype.
            ValueError: If `value` is a scalar, or its rows do not fit `element_shape`.
        """
        array = self._convert(value)
        if as_shape(array.shape).rank == 0:
            raise ValueError("Cannot unstack a scalar; use write.")
        if getattr(array.dtype, "kind", "") == "O":  # Its rows would be the bare objects.
            return self._with(0, [array[index, ...] for index in range(len(array))])
        return self._with(0, list(adapter_of(array).unstack(array, 0)))

    def stack(self) -> Any:
        """Stack the elements along a new first axis.

        Returns:
            One array, in the elements' framework; an empty NumPy array if there are none.

        Raises:
            ValueError: If a slot is unwritten, or the elements differ in shape or framework.
        """
        return self._joined("stack", 0)

    def concat(self) -> Any:
        """Concatenate the elements along their first axis.

        >>> parts = nest.TensorArray("int8", 2, infer_shape=False)
        >>> parts.write(0, [1, 2]).write(1, [3]).concat()
        array([1, 2, 3], dtype=int8)

        Returns:
            One array, in the elements' framework; an empty NumPy array if there are none.

        Raises:
            ValueError: If a slot is unwritten or a scalar, or the other axes or frameworks differ.
        """
        return self._joined("concat", 1)

    def _joined(self, verb: str, first_axis: int) -> Any:
        """The elements must have one framework, and one shape from `first_axis` on."""
        elements: Sequence[Any] = list(map(self.read, range(self._size)))
        forms = [(adapter_of(element), as_sizes(element.shape)) for element in elements]
        if first_axis and () in (self.element_shape._sizes, *(sizes for _, sizes in forms)):
            raise ValueError("Cannot concat scalars; use stack.")
        if not elements:
            sizes = [size or 0 for size in self.element_shape._sizes or ()]
            return NUMPY.zeros([0, *sizes[first_axis:]], self.dtype)
        adapter, shape = forms[0][0], TensorShape(forms[0][1])[first_axis:]
        for form in dict.fromkeys(forms):
            if form[0] is not adapter or TensorShape(form[1])[first_axis:] != shape:
                a, b = (f"a {x.name} tensor of shape {TensorShape(s)}" for x, s in (forms[0], form))
                index = forms.index(form)
                raise ValueError(f"Cannot {verb}: index 0 has {a}, but index {index} has {b}.")
        if not self.dtype.size:  # Text has several dtypes in NumPy.
            elements = promoted(elements, "index {}".format)
        return (adapter.concatenate if first_axis else adapter.stack)(elements, 0)

    def _convert(self, value: Any) -> Any:
        if is_python_tensor(value := as_tensor_list(value)):
            tensor = read_python_tensor(value)
            if misfits := tensor.misfits(self.dtype, exactly=True):
                raise TypeError(
                    f"A tensor array of {self.dtype} cannot hold {format_key(misfits[0])}."
                )
            return tensor.to_numpy(self.dtype)
        array = as_dense(value, "value")
        takes_objects = self.dtype == "variant" and getattr(array.dtype, "kind", "") == "O"
        if not takes_objects and self.dtype != (found := describe_value(array).dtype):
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
        size = max(self._size, end)
        result = TensorArray(self.dtype, size, self.dynamic_size, shape, self.infer_shape)
        result._set(_elements=_written(self._elements, start, arrays))
        return result

    def _describe(self) -> TensorSpec:
        sizes, flags = self.element_shape._sizes, (self.dynamic_size, self.infer_shape)
        return TensorSpec(Variety.TENSOR_ARRAY, self.dtype, sizes, 0, None, *flags)

    def __repr__(self) -> str:
        return f"<TensorArray of {self.size()} {self.dtype} elements of shape {self.element_shape}>"

    def __getstate__(self) -> tuple[Any, ...]:
        elements = tuple(_looked_up(self._elements, index) for index in range(self._size))
        return self.dtype, self.dynamic_size, self.element_shape, self.infer_shape, elements

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        dtype, dynamic_size, shape, infer_shape, elements = state
        TensorArray.__init__(self, dtype, len(elements), dynamic_size, shape, infer_shape)
        self._set(_elements=_written({}, 0, elements))
