"""PyTorch."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any, ClassVar

from typing_extensions import override

from nest._base.classes import class_names
from nest._base.importing import require
from nest._dtypes.dtype import DType, as_dtype
from nest._tensors.adapters.adapter import (
    Adapter,
    Padding,
    Pieces,
    Placement,
    Shape,
    SparseParts,
    along,
    attempt,
    repeats_elements,
)
from nest._tensors.adapters.torch_tracing import has_memory, is_recording, may_be_traced, tracer
from nest._tensors.spec import TensorSpec, Variety
from nest._traversal import all_are

# Below this, a worker's batch is copied to shared memory in no time.
_SHARED_FROM_BYTES = 1 << 16
# Each storage in shared memory holds an open file. A collated batch is soon sent and freed, but a
# dataset may keep what it stacks.
_MOST_SHARED = 32
_shared: list[Any] = []
# Up to this size of a padded batch, or of each row, calls cost more than a second copy does.
_FEW_ELEMENTS, _FEW_IN_A_ROW = 1 << 13, 256
_OF_LAZY_MODULES = frozenset(["torch.UninitializedBuffer", "torch.UninitializedParameter"])
_WITHOUT_SUBSCRIPTS = ("torch.uint16", "torch.uint32", "torch.uint64", "torch.float8")  # in 2.6


class PyTorch(Adapter):
    name = "PyTorch"
    package = "torch"
    composites = (Variety.SPARSE,)
    classes: ClassVar[dict[str, Variety]] = {"torch.Tensor": Variety.DENSE}
    wraps_numpy = True

    @functools.cached_property
    def _strided(self) -> Any:
        return self.xp.strided

    @functools.cached_property
    def _worker_info(self) -> Any:
        """The function that returns None unless this process is a DataLoader's worker."""
        return self.xp.utils.data.get_worker_info

    @functools.cached_property
    def _usual_dtypes(self) -> set[Any]:
        """Those for which every operation is implemented."""
        names = ("bool", "uint8", "int32", "int64", "float32", "float64")
        return {getattr(self.xp, name) for name in names}

    @override
    def variety(self, value: Any, usual: Variety) -> Variety:
        if value.is_nested:
            return Variety.RAGGED
        if (layout := value.layout) is self._strided:
            return usual
        return Variety.SPARSE if "sparse" in str(layout) else usual

    @override
    def describe(self, value: Any, variety: Variety) -> TensorSpec:
        if value.is_nested:
            raise TypeError("PyTorch's nested tensors are not supported; pass .unbind() instead")
        if not _OF_LAZY_MODULES.isdisjoint(class_names(type(value))):
            return TensorSpec(Variety.DENSE, as_dtype(value.dtype), None)
        return super().describe(value, variety)

    @override
    def device(self, value: Any) -> str:
        return str(value.device)

    @override
    def location(self, value: Any) -> str:
        return f"in PyTorch on {value.device}"  # It never moves data by itself.

    @override
    def are_exact_dense(self, values: Sequence[Any]) -> bool:
        torch = self.xp
        classes, strided = (torch.Tensor, torch.nn.Parameter), self._strided
        for value in values:
            if type(value) not in classes or value.layout is not strided or value.is_nested:
                return False
        return True

    @override
    def is_known(self, array: Any) -> bool:
        # A mode or a transform wraps what is made of a plain tensor, too.
        return not is_recording(self.xp, array) and has_memory(array.detach())

    @override
    def largest(self, array: Any) -> float:
        return float(array.detach().abs().max())

    @override
    def _read(self, array: Any) -> Any:
        dtype = as_dtype(array.dtype)
        if _is_ml_dtype(dtype):
            return array.float().numpy(force=True).astype(dtype.dtype)
        return array.numpy(force=True)

    @override
    def comparable(self, array: Any) -> Any:
        if "torch.DTensor" in class_names(type(array)):
            array = array.full_tensor()
        if array.is_quantized:
            array = array.dequantize()
        elif array.is_mkldnn:
            array = array.to_dense()
        if array.dtype is self.xp.complex32:
            array = array.to(self.xp.complex64)
        elif _is_ml_dtype(as_dtype(array.dtype)):
            array = array.float()
        return self.to_numpy(array)

    @override
    def are_equal(self, a: Any, b: Any) -> bool:
        is_usual = self.are_exact_dense([a]) and self.is_like(b, a) and self.is_known(a)
        return is_usual and self.is_known(b) and bool(attempt(self.xp.equal, a, b))

    @override
    def placement(self, array: Any) -> Placement:
        storage, width = array.untyped_storage(), array.element_size()
        strides = tuple(stride * width for stride in array.stride())
        if storage.device.type == "meta" or not storage.data_ptr():  # Every address is 0 there.
            return Placement(storage, array.storage_offset() * width, strides)
        return Placement(str(array.device), array.data_ptr(), strides)

    @override
    def from_numpy(self, array: Any, like: Any) -> Any:
        torch, own = self.xp, array.dtype
        # Where C's long has 64 bits, NumPy has a second dtype for long long.
        is_twin = own.char in "qQ" and own.char != as_dtype(own).dtype.char
        if not array.flags.carray or not own.isnative or is_twin:
            array = array.astype(as_dtype(own).dtype, order="C")
        if own.char not in "?lqfd" and _is_ml_dtype(dtype := as_dtype(own)):
            bits = torch.from_numpy(array.view(f"int{8 * array.itemsize}"))
            tensor = bits.view(self.own_dtype(dtype))
        else:
            try:
                tensor = torch.from_numpy(array)
            except ValueError:  # Even an axis of size 1 may not have a negative stride.
                tensor = torch.from_numpy(array.copy())
        return tensor if like is None or like.is_cpu else tensor.to(like.device)

    @override
    def own_dtype(self, dtype: DType) -> Any:
        own = getattr(self.xp, dtype.name, None)
        if not isinstance(own, self.xp.dtype):
            raise TypeError(f"PyTorch has no dtype {dtype}")
        return own

    @override
    def python_dtypes(self) -> tuple[Any, ...]:
        is_usual = self.xp.get_default_dtype() is self.xp.float32
        return ("bool", "int64", "float32") if is_usual else super().python_dtypes()

    @override
    def default_dtype(self, dtype: DType) -> DType:
        if not dtype.is_floating and not dtype.is_complex:
            return dtype
        default = as_dtype(self.xp.get_default_dtype())
        if dtype.is_floating:
            return default
        return dtype if default == "float64" else as_dtype("complex64")

    @override
    def full(self, shape: Sequence[int], value: Any, like: Any) -> Any:
        if like.is_quantized:  # It is only padded with zeros, which every scale holds.
            zeros = self.xp.zeros(shape, dtype=self.xp.float32, device=like.device)
            return self.xp.quantize_per_tensor(zeros, *_quantization(like), like.dtype)
        return like.new_full(shape, value)

    @override
    def cast(self, array: Any, dtype: DType) -> Any:
        return array.to(self.own_dtype(dtype))

    @override
    def transposed(self, array: Any, order: Sequence[int]) -> Any:
        return array.permute(order).contiguous()

    @override
    def common_dtype(self, arrays: Sequence[Any]) -> Any:
        if len({_quantization(array) for array in arrays if array.is_quantized}) > 1:
            raise ValueError("the tensors differ in scale or zero point; dequantize them first")
        return super().common_dtype(arrays)

    @override
    def _result_type(self, arrays: Sequence[Any]) -> Any:
        # Floats come first by name, and PyTorch has a rule for those beside any integer.
        dtypes = sorted({array.dtype for array in arrays}, key=str)
        return functools.reduce(self.xp.promote_types, dtypes)

    @override
    def are_alike(self, values: Sequence[Any]) -> bool:
        return super().are_alike(values) and not values[0].is_quantized

    @override
    def is_like(self, value: Any, array: Any) -> bool:
        if type(value) is not self.xp.Tensor or value.dtype is not array.dtype:
            return False
        is_usual = value.layout is self._strided and not value.is_nested and not value.is_quantized
        return is_usual and value.device == array.device

    @override
    def stack(self, arrays: Sequence[Any], axis: int) -> Any:
        shape = list(arrays[0].shape)
        shape.insert(axis % (len(shape) + 1), len(arrays))
        return self._join(self.xp.stack, arrays, axis, **self._destination(shape, arrays))

    @override
    def concatenate(self, arrays: Sequence[Any], axis: int) -> Any:
        return self._join(self.xp.cat, arrays, axis)

    def _join(self, join: Callable[..., Any], *arguments: Any, **destination: Any) -> Any:
        if not self.xp.is_autocast_enabled("cpu"):
            return join(*arguments, **destination)
        with self.xp.autocast("cpu", enabled=False):  # It raises for other narrow floats.
            return join(*arguments, **destination)

    @override
    def stack_alike(self, values: Sequence[Any], axis: int) -> Any:
        if self._worker_info() is not None:
            return super().stack_alike(values, axis)
        return self._join_alike(self.xp.stack, values, axis)

    @override
    def concatenate_alike(self, values: Sequence[Any], axis: int) -> Any:
        return self._join_alike(self.xp.cat, values, axis) if attempt(values[0].numel) else None

    def _join_alike(self, join: Callable[..., Any], values: Sequence[Any], axis: int) -> Any:
        """PyTorch raises for values unlike the first, except in dtype, which it promotes."""
        first = values[0]
        if first.layout is not self._strided or first.is_nested:
            return None
        try:  # PyTorch parses fewer arguments sooner.
            batch, dtype = join(values, axis) if axis else join(values), first.dtype
        except Exception:
            return None
        if batch.dtype is not dtype or type(batch) is not self.xp.Tensor:
            return None
        if not dtype.is_floating_point and not dtype.is_complex:
            return None if first.is_quantized else batch
        for value in values:
            if value.dtype is not dtype:
                return None
        return batch

    def are_sure_to_join(self, values: Sequence[Any]) -> bool:
        """Tell whether `values` are tensors that only their sizes could keep from joining."""
        first = values[0]
        if not self.are_exact_dense(values) or not first.ndim or self.xp.is_autocast_enabled("cpu"):
            return False
        return all(value.ndim == first.ndim and value.dtype is first.dtype for value in values)

    @override
    def ravel(self, arrays: Sequence[Any]) -> Any:
        return self.concatenate([array.flatten() for array in arrays], 0)

    @override
    def pad_and_stack(self, arrays: Sequence[Any], shapes: list[Shape], padding: Padding) -> Any:
        like, torch = arrays[0], self.xp
        width = padding.shape[0] if len(padding.shape) == 1 else 0
        is_small = 0 < width <= _FEW_IN_A_ROW or 0 < len(arrays) * width <= _FEW_ELEMENTS
        is_usual = type(like) is torch.Tensor and like.is_cpu and like.dtype in self._usual_dtypes
        # The tensors of a transform have no address.
        if not is_small or not is_usual or not attempt((items := torch.cat(arrays)).data_ptr):
            return self._interleave(arrays, shapes, padding)
        justify = bytes.rjust if padding.left_axis == 0 else bytes.ljust
        flags = bytearray().join([justify(b"\1" * length, width, b"\0") for (length,) in shapes])
        is_item = torch.from_numpy(require("numpy").ndarray((len(arrays), width), bool, flags))
        return items.new_full((len(arrays), width), padding.value).masked_scatter_(is_item, items)

    def _interleave(self, arrays: Sequence[Any], shapes: list[Shape], padding: Padding) -> Any:
        """Join the arrays and the gaps between them in one call, which copies each once."""
        width, inner = padding.shape[0], padding.shape[1:]
        if inner:
            arrays = [
                array
                if shape[1:] == inner
                else self.pad(array, Padding((shape[0], *inner), padding.value))
                for array, shape in zip(arrays, shapes, strict=True)
            ]
        gaps, is_left = [width - shape[0] for shape in shapes], padding.left_axis == 0
        distinct = list(set(gaps) - {0})  # An empty tensor would send cat down its slow path.
        filler = self.full((sum(distinct), *inner), padding.value, arrays[0])
        fillers = dict(zip(distinct, filler.split_with_sizes(distinct), strict=True))
        pieces = []
        for array, gap in zip(arrays, gaps, strict=True):
            if not gap:
                pieces.append(array)
            else:
                pieces += (fillers[gap], array) if is_left else (array, fillers[gap])
        destination = self._destination((len(arrays) * width, *inner), arrays)
        return self._join(self.xp.cat, pieces, **destination).reshape(len(arrays), *padding.shape)

    def _destination(self, shape: Sequence[int], arrays: Sequence[Any]) -> dict[str, Any]:
        """In a DataLoader's worker, return an `out` in shared memory, where a batch has to go."""
        torch, like = self.xp, arrays[0]
        if self._worker_info() is None or not like.is_cpu or like.is_quantized:
            return {}
        size = math.prod(shape) * like.element_size()
        if size < _SHARED_FROM_BYTES or not all_are(arrays, torch.Tensor):
            return {}
        _shared[:] = [reference for reference in _shared if not reference.expired()]
        if len(_shared) >= _MOST_SHARED or any(array.requires_grad for array in arrays):
            return {}
        storage = attempt(self._shared_storage, size)
        return {} if storage is None else {"out": like.new_empty(0).set_(storage, 0, shape)}

    def _shared_storage(self, size: int) -> Any:
        # The public share_memory_() would copy what it is about to overwrite.
        storage = self.xp.UntypedStorage._new_shared(size)
        # In PyTorch 2.6, a weak reference of Python's dies while a tensor still uses the storage.
        _shared.append(self.xp.multiprocessing.reductions.StorageWeakRef(storage))
        return storage

    @override
    def unstack(self, array: Any, axis: int) -> Sequence[Any]:
        return array.unbind(axis) if axis else array.unbind()  # type: ignore[no-any-return]

    @override
    def select(self, array: Any, key: int | slice, axis: int) -> Any:
        if not isinstance(key, slice) or (key.step or 1) > 0:
            return array[along(axis, key) if axis else key]
        size = array.shape[axis]  # PyTorch has no reversed views.
        if type(size) is int:
            return self.take(array, require("numpy").arange(*key.indices(size)), axis)
        start, stop = (None if bound is None else ~bound for bound in (key.start, key.stop))
        backwards = self.xp.arange(size, device=array.device).flip(0)
        return self.take(array, backwards[start : stop : -key.step], axis)

    @override
    def take(self, array: Any, positions: Any, axis: int) -> Any:
        if not isinstance(positions, self.xp.Tensor):
            positions = self.from_numpy(positions, array)
        if not positions.ndim:  # A subscript would ask for its value, which vmap does not have.
            return self.take(array, positions[None], axis).squeeze(axis)
        if array.is_quantized:
            _quantization(array)  # It raises for what PyTorch would fail on.
        positions = positions.long()
        if not str(array.dtype).startswith(_WITHOUT_SUBSCRIPTS):
            return array[along(axis, positions)]
        positions = positions.where(positions >= 0, positions + array.shape[axis])
        rows = array.unsqueeze(-1).index_select(axis, positions.flatten())  # It takes no vector.
        return rows.squeeze(-1).unflatten(axis, positions.shape)

    @override
    def take_each(self, arrays: Sequence[Any], positions: Any, axis: int) -> list[Any]:
        if positions.ndim != 1 or may_be_traced(self.xp):
            return super().take_each(arrays, positions, axis)
        index = self.from_numpy(positions, arrays[0])  # A leaf on another device raises.
        return _rows_of_each(arrays, index, axis)

    @override
    def take_checked(self, arrays: Sequence[Any], indices: Any, axis: int) -> list[Any] | None:
        if type(indices) is not self.xp.Tensor or indices.ndim != 1:
            return None
        if axis == 1 and indices.dtype is not self.xp.int64:  # A subscript takes uint8 for a mask.
            return None
        # On a GPU, an index out of range would end the process's use of it.
        if not indices.is_cpu or not all([array.is_cpu for array in arrays]):  # noqa: C419
            return None
        if may_be_traced(self.xp):  # Later indices may be negative, as a subscript allows.
            is_usual = self.xp.compiler.is_compiling() and indices.dtype is self.xp.int64
            return [self.take(array, indices, axis) for array in arrays] if is_usual else None
        try:
            return _rows_of_each(arrays, indices, axis)
        except (IndexError, RuntimeError):  # It takes no mask, and no negative index.
            return None

    @override
    def split(self, array: Any, pieces: Pieces, axis: int) -> Sequence[Any]:
        # One node of the autograd graph. Each slice would be one, with a gradient of full size.
        return array.split_with_sizes(pieces.sizes, axis)  # type: ignore[no-any-return]

    @override
    def writable_pieces(self, array: Any, sizes: Sequence[int]) -> Sequence[Any]:
        """Autograd forbids writing to the pieces of a split, or to what they were split from."""
        if array.requires_grad and len(sizes) > 2:
            # A slice's gradient is as large as what it is taken from, so halve that first.
            left, right = sizes[: len(sizes) // 2], sizes[len(sizes) // 2 :]
            pieces, middle = self.writable_pieces, sum(left)
            return [*pieces(array[:middle], left), *pieces(array[middle:], right)]
        end = 0
        return [array[end : (end := end + size)] for size in sizes]

    @override
    def unravel(self, vector: Any, sizes: Sequence[int], shapes: Sequence[Shape]) -> list[Any]:
        pieces = zip(self.writable_pieces(vector, sizes), shapes, strict=True)
        # Sizes are parsed faster one by one than as a tuple.
        return [piece if len(shape) == 1 else piece.view(*shape or [()]) for piece, shape in pieces]

    @override
    def updated(self, arrays: Sequence[Any], key: Any, rows: Sequence[Any], axis: int) -> list[Any]:
        """Writing to a clone would fail under vmap, if only the rows are mapped."""
        index = self.xp.tensor(key, device="cpu") if type(key) is int else self._index(key)
        pairs = zip(arrays, rows, strict=True)
        return [self._scattered(array, index, new, axis) for array, new in pairs]

    def _scattered(self, array: Any, index: Any, rows: Any, axis: int) -> Any:
        if not index.ndim:  # A subscript would ask for its value, which vmap does not have.
            index, rows = index[None], rows.unsqueeze(axis)
        if axis:
            rows = rows.movedim(tuple(range(axis, axis + index.ndim)), tuple(range(index.ndim)))
            return self._scattered(array.movedim(axis, 0), index, rows, 0).movedim(0, axis)
        result = self._subscriptable(array).index_put((index,), self._subscriptable(rows))
        return result if result.dtype is array.dtype else result.view(array.dtype)

    def _index(self, positions: Any) -> Any:
        if isinstance(positions, self.xp.Tensor):  # They may be a leaf that is written first.
            return positions.to(self.xp.int64, copy=True)
        return self.xp.from_numpy(positions)

    def _subscriptable(self, array: Any) -> Any:
        """Return `array`, or a view of it as signed integers if its dtype takes no positions."""
        dtype = array.dtype
        if dtype in self._usual_dtypes or not str(dtype).startswith(_WITHOUT_SUBSCRIPTS):
            return array
        return array.view(getattr(self.xp, f"int{8 * array.element_size()}"))

    @override
    def write_fault(self, array: Any, rows: Any) -> str | None:
        if array.requires_grad or rows.requires_grad:
            is_guarded = array._base is not None or (array.requires_grad and array.is_leaf)
            if is_guarded and self.xp.is_grad_enabled():
                return "autograd guards views and parameters, except within torch.no_grad()"
        if attempt(rows.untyped_storage) is None and attempt(array.untyped_storage) is not None:
            return "a transform such as vmap has the rows, but not this tensor"
        if array.is_inference() and not self.xp.is_inference_mode_enabled():
            return "the tensor can only be written within torch.inference_mode()"
        repeats = not array.is_contiguous() and repeats_elements(array.shape, array.stride())
        return "the tensor is expanded, or overlaps itself" if repeats else None

    @override
    def write(self, arrays: Sequence[Any], key: Any, rows: Sequence[Any], axis: int) -> None:
        if type(key) is not int and type(key) is not slice:
            key = self._index(key)
            if not self._usual_dtypes.issuperset([array.dtype for array in arrays]):
                arrays, rows = ([*map(self._subscriptable, each)] for each in (arrays, rows))
            if not key.ndim:  # A subscript would ask for its value.
                key, rows = key[None], [new.unsqueeze(axis) for new in rows]
        subscript = along(axis, key) if axis else key
        for number, array in enumerate(arrays):
            array[subscript] = rows[number]

    @override
    def memory(self, array: Any) -> Hashable:
        try:
            storage = array.untyped_storage()
        except RuntimeError:  # A transform's tensors have none.
            return None
        # Memory that NumPy has too cannot be resized, and another storage may have it as well.
        return storage if storage.resizable() else None

    @override
    def copy(self, array: Any) -> Any:
        return array.clone()

    @override
    def where(self, mask: Any, a: Any, b: Any, inner: int) -> Any:
        return self.xp.where(mask.view(-1, *[1] * inner) if inner else mask, a, b)

    @override
    def is_beside(self, array: Any, other: Any) -> bool:
        return bool(array.device == other.device)

    @override
    def sparse_parts(self, value: Any) -> SparseParts:
        coo = value.to_sparse_coo().coalesce()
        if coo.dense_dim():
            raise TypeError("a sparse tensor with dense axes is not supported")
        return coo.indices().T, coo.values(), tuple(coo.shape)

    @override
    def make_sparse(self, parts: SparseParts, like: Any) -> Any:
        indices, values, shape = parts
        indices = self.from_numpy(indices.T, values)
        coo = self.xp.sparse_coo_tensor(
            indices, values, shape, device=values.device, check_invariants=False
        )
        return coo.coalesce()

    @override
    def sparse_rows(self, value: Any, keys: Sequence[Any], axis: int) -> list[Any] | None:
        if len(keys) > 1 or isinstance(keys[0], slice) or type(value) is not self.xp.Tensor:
            return None
        is_plain = value.is_sparse and not value.dense_dim() and not value.requires_grad
        if not is_plain or not value.is_cpu or tracer():
            return None
        rows = attempt(value.index_select, axis, self.from_numpy(keys[0], None))
        return None if rows is None else [rows.coalesce()]


def _quantization(tensor: Any) -> tuple[float, int]:
    if "channel" in str(tensor.qscheme()):
        raise ValueError("the tensor is quantized by channel; dequantize it first")
    return tensor.q_scale(), tensor.q_zero_point()


def _rows_of_each(arrays: Sequence[Any], index: Any, axis: int) -> list[Any]:
    """index_select is faster than a subscript, but along axis 1 first copies all of a view."""
    if axis != 1:
        return [array.index_select(axis, index) for array in arrays]
    return [a.index_select(1, index) if a.is_contiguous() else a[:, index] for a in arrays]


def _is_ml_dtype(dtype: DType) -> bool:
    """NumPy has these only through ml_dtypes, which PyTorch does not know."""
    return dtype.name.startswith(("bfloat", "float8"))
