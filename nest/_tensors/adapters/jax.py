"""JAX.

Each call of one of its functions costs tens of microseconds, so work on many arrays is compiled.
Compiling slows down steeply with their number, so it is done for a group of them at a time.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from typing_extensions import override

from nest._base.classes import class_names
from nest._base.importing import require
from nest._dtypes.dtype import DType, as_dtype
from nest._dtypes.fitting import first_blurred, first_misfit
from nest._tensors.adapters.adapter import Adapter, Padding, Pieces, Shape, SparseParts, along
from nest._tensors.adapters.jax_sharding import (
    explicit_spec,
    gathered,
    replicated_like,
    sharded_alike,
)
from nest._tensors.adapters.numpy import NumPy
from nest._tensors.spec import Variety

_GROUP = 64  # arrays that one program joins
_ROWS = 32  # arrays that one program makes
_HOST = NumPy()


def _is_weak(array: Any) -> bool:
    return getattr(array, "weak_type", False)  # An array of random keys has none.


class _Compiled:
    def __init__(self, jax: Any) -> None:
        jnp, sliced = jax.numpy, jax.lax.dynamic_slice_in_dim
        jit = functools.partial(jax.jit, static_argnums=0, inline=True)

        def ravel(axis: int, *arrays: Any) -> Any:
            vectors = [gathered(array, range(array.ndim)).ravel() for array in arrays]
            return jnp.concatenate(vectors, axis, arrays[0].dtype)  # That makes it strongly typed.

        def rows(axis: int, array: Any, start: Any) -> Any:
            return jnp.unstack(sliced(array, start, _ROWS, axis), axis=axis)

        def piece(axis: int, size: int, shape: Shape | None, array: Any, start: Any) -> Any:
            part = sliced(array, start, size, axis)
            return part if shape is None else part.reshape(shape)

        def take(axis: int, array: Any, positions: Any) -> Any:
            # JAX adds the size to a negative index in the index's own dtype.
            positions = gathered(positions, range(positions.ndim)).astype(int)
            if jax.dtypes.issubdtype(
                array.dtype, jax.dtypes.prng_key
            ):  # Older take raises for these.
                return array[along(axis, positions)]
            return jnp.take(array, positions, axis)  # A traced index out of range gives NaN.

        def put(axis: int, array: Any, positions: Any, rows: Any) -> Any:
            options = {"out_sharding": jax.typeof(array).sharding} if explicit_spec(array) else {}
            return array.at[along(axis, jnp.asarray(positions, int))].set(rows, **options)

        def where(inner: int, mask: Any, a: Any, b: Any) -> Any:
            return jnp.where(mask[(..., *[None] * inner)], a, b)

        self.put, self.where = jit(put), jit(where)
        self.stack = jit(lambda axis, *arrays: jnp.stack(arrays, axis))
        self.concatenate = jit(lambda axis, *arrays: jnp.concatenate(arrays, axis))
        self.ravel, self.rows, self.take = map(jit, (ravel, rows, take))
        self.piece = jit(piece, static_argnums=(0, 1, 2))


class Jax(Adapter):
    name = "JAX"
    package = "jax"
    composites = (Variety.SPARSE,)
    classes: ClassVar[dict[str, Variety]] = {
        "jax.Array": Variety.DENSE,
        # Before JAX 0.6, that is only a virtual base of these three.
        "jaxlib.ArrayImpl": Variety.DENSE,
        "jax.PRNGKeyArray": Variety.DENSE,
        "jax.Tracer": Variety.DENSE,
        "jax.JAXSparse": Variety.SPARSE,
    }

    @functools.cached_property
    @override
    def xp(self) -> Any:
        return self._jax.numpy

    @functools.cached_property
    def _jax(self) -> Any:
        return require("jax")

    @functools.cached_property
    def _compiled(self) -> _Compiled:
        return _Compiled(self._jax)

    def _is_traced(self, array: object) -> bool:
        return isinstance(array, self._jax.core.Tracer)

    @override
    def device(self, value: Any) -> str | None:
        array = value.data if "jax.JAXSparse" in class_names(type(value)) else value
        if self._is_traced(array) or not hasattr(array, "devices"):
            return None
        if array.is_deleted():  # It was donated.
            return "deleted"
        first, *others = sorted(f"{device.platform}:{device.id}" for device in array.devices())
        return f"{first} and {len(others)} more" if others else first

    @override
    def are_exact_dense(self, values: Sequence[Any]) -> bool:
        names = map(class_names, set(map(type, values)))
        return all("jaxlib.ArrayImpl" in each or "jax.Tracer" in each for each in names)

    @override
    def is_known(self, array: Any) -> bool:
        return not self._is_traced(array)

    @override
    def _read(self, array: Any) -> Any:
        if self._jax.config.jax_transfer_guard_device_to_host in (None, "allow"):
            return super()._read(array)
        return self._jax.device_get(array)  # A guard permits this, which takes longer.

    def _sending(self) -> Any:
        """Return a context in which a transfer guard lets nest's positions and padding through."""
        if self._jax.config.jax_transfer_guard_host_to_device is None:
            return contextlib.nullcontext()
        return self._jax.transfer_guard_host_to_device("allow")

    @override
    def comparable(self, array: Any) -> Any:
        jax = self._jax
        if self._is_traced(array) or not jax.dtypes.issubdtype(array.dtype, jax.dtypes.prng_key):
            return self.to_numpy(array)
        # Each key as raw bytes, to which no tolerance applies.
        data = require("numpy").ascontiguousarray(jax.random.key_data(array))
        return data.view(f"V{data.itemsize * data.shape[-1]}")[..., 0]

    @override
    def from_numpy(self, array: Any, like: Any) -> Any:
        dtype = self.default_dtype(as_dtype(array.dtype))
        if dtype.size and (misfit := first_misfit(array, dtype) or first_blurred(array, dtype)):
            raise ValueError(f"{misfit} is beyond {dtype}; JAX holds it with jax_enable_x64 set")
        with self._jax.ensure_compile_time_eval():  # So that indices stay known within jit.
            return self._jax.device_put(array.astype(dtype.dtype), replicated_like(like))

    @override
    def default_dtype(self, dtype: DType) -> DType:
        return as_dtype(self._jax.dtypes.canonicalize_dtype(dtype.dtype))

    @override
    def stored_dtype(self, dtype: Any) -> Any:
        return self.default_dtype(as_dtype(dtype))

    @override
    def common_dtype(self, arrays: Sequence[Any]) -> Any:
        if self._jax.config.jax_numpy_dtype_promotion == "strict":
            self._result_type(arrays)  # The user wants this to raise.
        return super().common_dtype(arrays)

    @override
    def zeros(self, shape: Sequence[int], dtype: DType) -> Any:
        if dtype == "string":
            raise TypeError("JAX has no strings")
        if dtype != self.default_dtype(dtype):
            raise TypeError(f"JAX makes {dtype} only with jax_enable_x64 set")
        return super().zeros(shape, dtype)

    @override
    def full(self, shape: Sequence[int], value: Any, like: Any) -> Any:
        return self.from_numpy(require("numpy").full(shape, value, like.dtype), like)

    @override
    def widened(self, indices: Any) -> Any:
        """JAX usually lacks int64, so known indices leave it for NumPy."""
        known = self.to_numpy(indices)
        return indices if known is None else known.astype("int64")

    @override
    def stack(self, arrays: Sequence[Any], axis: int) -> Any:
        return self._join(self._compiled.stack, arrays, axis)

    @override
    def concatenate(self, arrays: Sequence[Any], axis: int) -> Any:
        return self._join(self._compiled.concatenate, arrays, axis)

    @override
    def ravel(self, arrays: Sequence[Any]) -> Any:
        return self._join(self._compiled.ravel, arrays, 0)

    def _join(self, join: Callable[..., Any], arrays: Sequence[Any], axis: int) -> Any:
        if 0 < sum(map(_is_weak, arrays)) < len(arrays):  # Each pattern would be compiled.
            arrays = [array.astype(array.dtype) if _is_weak(array) else array for array in arrays]
        if len(arrays) > _GROUP:
            groups = [arrays[start : start + _GROUP] for start in range(0, len(arrays), _GROUP)]
            return self.concatenate([self._join(join, group, axis) for group in groups], axis)
        try:
            return join(axis, *arrays)
        except Exception:  # JAX's error for unlike shardings has no public name.
            if len({array.ndim for array in arrays}) > 1 or not (alike := sharded_alike(arrays)):
                raise
        return join(axis, *alike)

    @override
    def pad(self, array: Any, padding: Padding) -> Any:
        widths = padding.widths(array.shape)
        if not any(map(any, widths)):
            return array
        array = gathered(array, [axis for axis, pair in enumerate(widths) if any(pair)])
        value = require("numpy").asarray(padding.value, array.dtype)
        with self._sending():
            return self._jax.lax.pad(array, value, [(*pair, 0) for pair in widths])

    @override
    def pad_and_stack(self, arrays: Sequence[Any], shapes: list[Shape], padding: Padding) -> Any:
        if self._share_one_cpu(arrays):
            return self._on_host(_HOST.pad_and_stack, arrays, shapes, padding)
        return super().pad_and_stack(arrays, shapes, padding)

    @override
    def pad_and_concatenate(
        self, arrays: Sequence[Any], shapes: list[Shape], padding: Padding, axis: int
    ) -> Any:
        if self._share_one_cpu(arrays):
            return self._on_host(_HOST.pad_and_concatenate, arrays, shapes, padding, axis)
        return super().pad_and_concatenate(arrays, shapes, padding, axis)

    def _on_host(self, join: Callable[..., Any], arrays: Sequence[Any], *arguments: Any) -> Any:
        """NumPy reads arrays on the CPU in place, and compiles nothing for each new length."""
        batch = join(list(map(_HOST.xp.asarray, arrays)), *arguments)
        return self.from_numpy(batch, next(filter(replicated_like, arrays), None))

    def _share_one_cpu(self, arrays: Sequence[Any]) -> bool:
        if any("jaxlib.ArrayImpl" not in class_names(cls) for cls in set(map(type, arrays))):
            return False
        sharding, *others = {array.sharding for array in arrays}
        return not others and [device.platform for device in sharding.device_set] == ["cpu"]

    @override
    def unstack(self, array: Any, axis: int) -> Sequence[Any]:
        array, size = gathered(array, [axis]), array.shape[axis]
        if size <= 2 * _ROWS or self._is_traced(array):
            return self.xp.unstack(array, axis=axis)  # type: ignore[no-any-return]
        rows: list[Any] = []
        for start in range(0, size, _ROWS):
            start = min(start, size - _ROWS)  # The last group overlaps, so one program serves all.
            with self._sending():
                rows[start:] = self._compiled.rows(axis, array, start)
        return rows

    @override
    def select(self, array: Any, key: int | slice, axis: int) -> Any:
        with self._sending():
            return super().select(gathered(array, [axis]), key, axis)

    @override
    def take(self, array: Any, positions: Any, axis: int) -> Any:
        return self.take_each([array], positions, axis)[0]

    @override
    def take_each(self, arrays: Sequence[Any], positions: Any, axis: int) -> list[Any]:
        with self._sending():
            return [self._compiled.take(axis, gathered(a, [axis]), positions) for a in arrays]

    @override
    def split(self, array: Any, pieces: Pieces, axis: int) -> Sequence[Any]:
        return self._pieces(array, pieces.sizes, [None] * len(pieces.sizes), axis)

    @override
    def unravel(self, vector: Any, sizes: Sequence[int], shapes: Sequence[Shape]) -> list[Any]:
        return self._pieces(vector, sizes, shapes, 0)

    def _pieces(
        self, array: Any, sizes: Sequence[int], shapes: Sequence[Shape | None], axis: int
    ) -> list[Any]:
        array = gathered(array, [axis])
        starts = list(itertools.accumulate(sizes, initial=0))
        if self._is_traced(array) or starts[-1] >= 2**31:  # A start is passed as an int32.
            pieces = zip(self.xp.split(array, starts[1:-1], axis), shapes, strict=False)
            return [piece if shape is None else piece.reshape(shape) for piece, shape in pieces]
        piece = self._compiled.piece
        places = zip(starts, sizes, shapes, strict=False)
        with self._sending():
            return [piece(axis, size, shape, array, start) for start, size, shape in places]

    @override
    def updated(self, arrays: Sequence[Any], key: Any, rows: Sequence[Any], axis: int) -> list[Any]:
        pairs = zip(arrays, rows, strict=True)
        with self._sending():
            return [self._compiled.put(axis, array, key, new) for array, new in pairs]

    @override
    def scalar(self, number: Any, like: Any) -> Any:
        return _HOST.xp.asarray(number, like.dtype)

    @override
    def where(self, mask: Any, a: Any, b: Any, inner: int) -> Any:
        with self._sending():
            return self._compiled.where(inner, mask, a, b)

    @override
    def operand(self, array: Any, like: Any) -> Any:
        return array.copy()  # JAX may read it after the call has returned.

    @override
    def sparse_parts(self, value: Any) -> SparseParts:
        with self._jax.ensure_compile_time_eval():
            value = value.to_bcoo() if hasattr(value, "to_bcoo") else value
        if type(value).__name__ != "BCOO" or value.n_batch or value.n_dense:
            raise TypeError(
                "of JAX's sparse values, only BCOO and BCSR of plain axes are supported"
            )
        indices = self.to_numpy(value.indices)
        if indices is None:
            return value.indices, value.data, value.shape
        # Merging repeats with sum_duplicates() would leave the indices unknown within jit.
        numpy, sizes = _HOST.xp, _HOST.xp.array(value.shape, "int64")
        wrapped = numpy.where(indices < 0, indices + sizes, indices).astype("int64")
        kept = numpy.flatnonzero((wrapped < sizes).all(axis=1))  # Its padding is out of range.
        kept = kept[numpy.lexsort(wrapped[kept].T[::-1])] if value.ndim else kept
        is_first = numpy.ones(len(kept), bool)
        is_first[1:] = numpy.diff(wrapped[kept], axis=0).any(axis=1)
        distinct, sums = wrapped[kept[is_first]], self.take(value.data, kept, 0)
        if not is_first.all():
            sums = self.full([len(distinct)], 0, sums).at[is_first.cumsum() - 1].add(sums)
        return self._indices(distinct, value.shape, value.indices), sums, value.shape

    @override
    def make_sparse(self, parts: SparseParts, like: Any) -> Any:
        indices, values, shape = parts
        indices = self._indices(
            indices, shape, self.xp.zeros(0, "int32") if like is None else like.indices
        )
        return require("jax.experimental.sparse").BCOO((values, indices), shape=shape)

    def _indices(self, indices: Any, shape: Shape, like: Any) -> Any:
        """Return indices with the dtype of `like`, unless that is too narrow for `shape`."""
        fits = max(shape, default=0) <= as_dtype(like.dtype).max
        return self.from_numpy(indices.astype(like.dtype if fits else "int64"), like)
