"""TensorFlow, which does not follow the array API standard."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import Any, ClassVar

from typing_extensions import override

from nest._base.classes import class_names
from nest._base.importing import require
from nest._base.wording import an_instance
from nest._dtypes.dtype import STANDARD, DType, as_dtype
from nest._shapes.shape import Sizes, as_sizes
from nest._tensors.adapters.adapter import Adapter, Partitions, Pieces, Shape, SparseParts
from nest._tensors.spec import TensorSpec, Variety


class TensorFlow(Adapter):
    name = "TensorFlow"
    package = "tensorflow"
    classes: ClassVar[dict[str, Variety]] = {
        "tensorflow.Tensor": Variety.DENSE,
        "tensorflow.Variable": Variety.DENSE,
        "tensorflow.SparseTensor": Variety.SPARSE,
        "tensorflow.SparseTensorValue": Variety.SPARSE,
        "tensorflow.RaggedTensor": Variety.RAGGED,
        "tensorflow.RaggedTensorValue": Variety.RAGGED,
        "tensorflow.TensorArray": Variety.TENSOR_ARRAY,
        "tensorflow.ShouldUseWrapper": Variety.TENSOR_ARRAY,  # as TensorArray.write returns it
    }
    specs: ClassVar[dict[str, Variety]] = {
        "tensorflow.TensorSpec": Variety.DENSE,
        "tensorflow.SparseTensorSpec": Variety.SPARSE,
        "tensorflow.RaggedTensorSpec": Variety.RAGGED,
        "tensorflow.TensorArraySpec": Variety.TENSOR_ARRAY,
        "tensorflow.NoneTensorSpec": Variety.NONE,
    }
    has_text = True
    composites = (Variety.SPARSE, Variety.RAGGED, Variety.TENSOR_ARRAY)

    @override
    def describe(self, value: Any, variety: Variety) -> TensorSpec:
        """Describe a value or a spec."""
        if variety == Variety.NONE:
            return TensorSpec(variety, STANDARD["variant"], None)
        if variety != Variety.DENSE and "tensorflow.TypeSpec" not in class_names(type(value)):
            value = self._spec_of(value, variety)
        if variety == Variety.TENSOR_ARRAY:
            shape, dtype, dynamic, infer = value._serialize()  # It has no public attributes.
            dynamic, infer = (None if flag is None else bool(flag) for flag in (dynamic, infer))
            return TensorSpec(variety, as_dtype(dtype), as_sizes(shape), 0, None, dynamic, infer)
        description = super().describe(value, variety)
        if variety != Variety.RAGGED:
            return description
        splits_dtype = as_dtype(value.row_splits_dtype)
        return description._replace(ragged_rank=value.ragged_rank, row_splits_dtype=splits_dtype)

    def _spec_of(self, value: Any, variety: Variety) -> Any:
        """Return its spec, or what has the same attributes."""
        tf = self.xp
        if variety == Variety.SPARSE:
            return value if isinstance(value, tf.SparseTensor) else tf.SparseTensor(*value)
        if variety == Variety.RAGGED:
            dtypes = (self.own_dtype(as_dtype(part.dtype)) for part in (value, value.row_splits))
            return tf.RaggedTensorSpec(value.shape, next(dtypes), value.ragged_rank, next(dtypes))
        if not isinstance(value, tf.TensorArray):  # The wrapper also holds operations.
            raise TypeError(f"{an_instance(value.__class__)} is no tensor, number, string or None")
        return tf.TensorArraySpec.from_value(value)

    def element_spec(self, value: Any) -> tuple[Variety, Any] | None:
        """Return the variety of a dataset, an optional or the spec of one, and what it holds."""
        names = class_names(type(value))
        if "tensorflow.DatasetSpec" in names:
            if value != self.xp.data.DatasetSpec(value.element_spec):
                raise TypeError("the DatasetSpec is batched, which no structure describes")
            return Variety.SEQUENCE, value.element_spec
        if "tensorflow.DatasetV2" in names:
            return Variety.SEQUENCE, value.element_spec
        if "tensorflow.OptionalSpec" in names:
            return Variety.OPTIONAL, value._serialize()[0]  # It has no public attributes.
        return (Variety.OPTIONAL, value.element_spec) if "tensorflow.Optional" in names else None

    def make_spec(self, description: TensorSpec, inside: Any = None) -> Any:
        """`inside` is the nest of specs that an optional or a sequence holds."""
        tf = self.xp
        variety, sizes = description.variety, description.sizes
        if description.inside is not None:
            return (tf.OptionalSpec if variety == Variety.OPTIONAL else tf.data.DatasetSpec)(inside)
        dtype = self.own_dtype(description.dtype)
        if variety == Variety.NONE:
            return tf.type_spec_from_value(None)  # Its class is not public in older versions.
        if variety == Variety.TENSOR_ARRAY:
            return tf.TensorArraySpec(
                sizes, dtype, description.dynamic_size, description.infer_shape
            )
        if description.row_splits_dtype is not None:
            splits_dtype = self.own_dtype(description.row_splits_dtype)
            return tf.RaggedTensorSpec(sizes, dtype, description.ragged_rank, splits_dtype)
        return (tf.TensorSpec if variety == Variety.DENSE else tf.SparseTensorSpec)(sizes, dtype)

    def legacy_triple(self, description: TensorSpec, spec: Any) -> tuple[Any, Any, Any]:
        """Return the dtype, shape and class from which TensorFlow's converter makes `spec`."""
        tf, variety = self.xp, description.variety
        if variety == Variety.NONE or description.inside is not None:
            return spec, spec, spec
        dtype, shape = self.own_dtype(description.dtype), tf.TensorShape(description.sizes)
        classes = {Variety.DENSE: tf.Tensor, Variety.SPARSE: tf.SparseTensor}
        # A shape of unknown rank has no room for the flags.
        if variety == Variety.TENSOR_ARRAY and shape.rank is not None:
            flags = tf.TensorShape([description.dynamic_size, description.infer_shape])
            return dtype, flags.concatenate(shape), tf.TensorArray
        return dtype, shape, classes.get(variety, spec)

    @override
    def device(self, value: Any) -> str | None:
        placed = getattr(value, "device", "").rpartition("device:")[2]
        return placed.lower() or None

    @override
    def shapes(self, arrays: Sequence[Any]) -> list[Shape]:
        return [tuple(array.shape) for array in arrays]

    @override
    def are_exact_dense(self, values: Sequence[Any]) -> bool:
        tf = self.xp
        return all(isinstance(x, tf.Tensor) and not tf.is_symbolic_tensor(x) for x in values)

    @override
    def is_known(self, array: Any) -> bool:
        tensor = self._tensor(array)  # An eager variable's values are not copied.
        return self.are_exact_dense([tensor]) or self.xp.get_static_value(tensor) is not None

    @override
    def _read(self, array: Any) -> Any:
        dtype = object if array.dtype == self.xp.string else None
        return require("numpy").asarray(self.xp.get_static_value(self._tensor(array)), dtype)

    def _tensor(self, array: Any) -> Any:
        return array if isinstance(array, self.xp.Tensor) else self.xp.convert_to_tensor(array)

    @override
    def largest(self, array: Any) -> float:
        return float(self._read(self.xp.reduce_max(abs(array))))

    @override
    def known_sizes(self, vector: Any) -> Sizes | None:
        # It follows a graph through tf.shape, tf.stack and slices, and has no public name.
        tensor_util = require("tensorflow.python.framework.tensor_util")
        return as_sizes(tensor_util.constant_value_as_shape(self.xp.convert_to_tensor(vector)))

    @override
    def from_numpy(self, array: Any, like: Any) -> Any:
        if array.dtype.kind == "T":
            array = array.astype(object)
        with self._device_of(like):
            return self.xp.identity(self.xp.constant(array.astype(array.dtype.newbyteorder("="))))

    def _device_of(self, like: Any) -> Any:
        device = getattr(like, "device", "")
        return self.xp.device(device) if device else contextlib.nullcontext()

    @override
    def own_dtype(self, dtype: DType) -> Any:
        try:
            return self.xp.as_dtype(dtype.name)
        except TypeError:
            raise TypeError(f"TensorFlow has no dtype {dtype}") from None

    @override
    def default_dtype(self, dtype: DType) -> DType:
        return STANDARD[{"int64": "int32", "float64": "float32"}.get(dtype.name, dtype.name)]

    @override
    def full(self, shape: Sequence[int], value: Any, like: Any) -> Any:
        tf = self.xp
        with self._device_of(like):
            scalar = tf.constant(value, self.own_dtype(as_dtype(like.dtype)))
            return tf.fill(tf.constant(list(shape), tf.int64), scalar)

    @override
    def cast(self, array: Any, dtype: DType) -> Any:
        return self.xp.cast(array, self.own_dtype(dtype))

    @override
    def _result_type(self, arrays: Sequence[Any]) -> None:
        return None

    @override
    def reshape(self, array: Any, shape: Sequence[int]) -> Any:
        return self.xp.reshape(array, self.xp.constant(shape, self.xp.int64))

    @override
    def transposed(self, array: Any, order: Sequence[int]) -> Any:
        return self.xp.transpose(array, order)

    @override
    def real(self, array: Any) -> Any:
        return self.xp.math.real(array)

    @override
    def concatenate_alike(self, values: Sequence[Any], axis: int) -> Any:
        # tf.concat does not check the axis of a lone array, or the sizes of an empty one.
        return None

    @override
    def unstack(self, array: Any, axis: int) -> Sequence[Any]:
        return self.xp.unstack(array, axis=axis)  # type: ignore[no-any-return]

    @override
    def take(self, array: Any, positions: Any, axis: int) -> Any:
        tf = self.xp
        if tf.is_tensor(positions) or array.shape[axis] is None:
            # TensorFlow raises for a negative index, and XLA takes it for 0.
            positions, size = tf.cast(positions, tf.int64), tf.shape(array, tf.int64)[axis]
            positions = tf.where(positions < 0, positions + size, positions)
        return tf.gather(array, positions, axis=axis)

    @override
    def split(self, array: Any, pieces: Pieces, axis: int) -> Sequence[Any]:
        return self.xp.split(array, list(pieces.sizes), axis) if pieces.sizes else []

    @override
    def updated(self, arrays: Sequence[Any], key: Any, rows: Sequence[Any], axis: int) -> list[Any]:
        tf, results = self.xp, []
        size = tf.shape(arrays[0], tf.int64)[axis]
        positions = tf.cast(key, tf.int64)
        positions = tf.where(positions < 0, positions + size, positions)
        for array, new in zip(arrays, rows, strict=True):
            others = [each for each in range(len(array.shape)) if each != axis]
            picked = range(axis, axis + len(positions.shape))
            new = tf.transpose(new, [*picked, *range(axis), *range(picked.stop, len(new.shape))])
            moved = tf.transpose(array, [axis, *others])
            moved = tf.tensor_scatter_nd_update(moved, positions[None, ..., None], new[None])
            results.append(self.with_rows_along(moved, axis))
        return results

    @override
    def where(self, mask: Any, a: Any, b: Any, inner: int) -> Any:
        tf, sides = self.xp, [side for side in (a, b) if len(side.shape)]
        if not all(each.shape.is_fully_defined() for each in (mask, *sides)):
            shapes, text = list(map(tf.shape, sides)), "where needs one shape, and a mask as long"
            tf.debugging.assert_equal(shapes[0], shapes[-1], text)
            tf.debugging.assert_equal(shapes[0][~inner], tf.size(mask), text)
        return super().where(mask, a, b, inner)

    @override
    def sparse_parts(self, value: Any) -> SparseParts:
        return value.indices, value.values, value.dense_shape

    @override
    def make_sparse(self, parts: SparseParts, like: Any) -> Any:
        return self.xp.SparseTensor(*parts)

    @override
    def ragged_parts(self, value: Any) -> tuple[Any, Partitions]:
        sizes = as_sizes(value.shape) or [None] * (value.ragged_rank + 1)
        return value.flat_values, list(zip(value.nested_row_splits, sizes[1:], strict=False))

    @override
    def make_ragged(self, flat_values: Any, partitions: Partitions) -> Any:
        ragged, value = self.xp.RaggedTensor, flat_values
        for splits, length in reversed(partitions):
            if length is None or splits.shape[0] is None:
                value = ragged.from_row_splits(value, splits, validate=False)
            else:
                uniform = self.xp.constant(length, splits.dtype)
                value = ragged.from_uniform_row_length(value, uniform, splits.shape[0] - 1, False)
        return value

    @override
    def make_tensor_array(self, spec: TensorSpec) -> Any:
        return self.xp.TensorArray(
            self.own_dtype(spec.dtype),
            size=0,
            dynamic_size=bool(spec.dynamic_size),
            infer_shape=spec.infer_shape is not False,
            element_shape=spec.sizes,
        )
