"""What an adapter does. The defaults suit any framework that follows the array API standard."""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Callable, Hashable, Sequence
from typing import Any, ClassVar, NamedTuple, TypeAlias, TypeVar

from nest._base.importing import require
from nest._dtypes.dtype import STANDARD, DType, as_dtype
from nest._dtypes.promotion import promote
from nest._shapes.shape import Sizes, as_sizes
from nest._tensors.spec import TensorSpec, Variety
from nest._traversal import all_are

# (indices, one row an element; values; dense shape)
SparseParts: TypeAlias = tuple[Any, Any, Any]
# For each ragged axis, outermost first: (row splits, the length of every row or None).
Partitions: TypeAlias = list[tuple[Any, "int | None"]]
Shape: TypeAlias = tuple[int, ...]

_T = TypeVar("_T")
_DTYPE_OF = operator.attrgetter("dtype")


class Placement(NamedTuple):
    memory: Hashable  # Addresses compare only within one.
    address: int  # of the first element
    strides: tuple[int, ...]  # in bytes


class Padding(NamedTuple):
    """How to pad an array."""

    shape: Shape
    value: Any
    left_axis: int | None = None  # It is padded at its start, and the others at their ends.

    def widths(self, shape: Shape) -> list[tuple[int, int]]:
        """Return how much goes before and after each axis of an array of `shape`."""
        widths = [(0, wanted - size) for size, wanted in zip(shape, self.shape, strict=True)]
        if self.left_axis is not None:
            widths[self.left_axis] = widths[self.left_axis][::-1]
        return widths


class Pieces:
    """How `split` divides an axis. Some frameworks take the sizes, and others the slices."""

    def __init__(self, sizes: Sequence[int]) -> None:
        end = 0
        self.sizes, self.slices = sizes, [slice(end, end := end + size) for size in sizes]
        self.of = item_getter(self.slices)  # It gives the pieces of a sequence.


def item_getter(keys: Sequence[Any]) -> Callable[[Any], Sequence[Any]]:
    """Like `operator.itemgetter`, but the result is a sequence even for one key or none."""
    if len(keys) < 2:
        return lambda sequence: [sequence[key] for key in keys]
    return operator.itemgetter(*keys)


def attempt(call: Callable[..., _T], *arguments: Any) -> _T | None:
    """Make one call for a fast path; None if it raises. Frameworks' errors have no one base."""
    try:
        return call(*arguments)
    except Exception:
        return None


def along(axis: int, key: object) -> tuple[Any, ...]:
    """Return the subscript that applies `key` to one axis, which is negative at an unknown rank."""
    if not axis:
        return key, ...
    if axis < 0:
        return (..., key, *[slice(None)] * ~axis)
    return (*[slice(None)] * axis, key, ...)


def repeats_elements(shape: Shape, strides: Sequence[int]) -> bool:
    """Tell whether an array is broadcast or has sliding windows, so that its axes interleave."""
    reach = 0
    for step, length in sorted(zip(map(abs, strides), shape, strict=True)):
        if length > 1 and step <= reach:
            return 0 not in shape
        reach += (length - 1) * step
    return False


class Adapter:
    """An adapter is only handed values of its framework, which is therefore already imported.

    Methods that join arrays take them in one dtype, that of `common_dtype`. An axis counts from
    the front.
    """

    name: str
    package: str
    # By "package.Name", as `class_names` gives it.
    classes: ClassVar[dict[str, Variety]] = {}
    has_text: ClassVar[bool] = False
    # Those of which it has classes of its own, and a `make_` method for each.
    composites: ClassVar[tuple[Variety, ...]] = ()
    wraps_numpy: ClassVar[bool] = False  # `from_numpy` copies nothing.

    # Required of a framework that has dense arrays

    def full(self, shape: Sequence[int], value: Any, like: Any) -> Any:
        """Return an array with the dtype and the device of `like`."""
        raise NotImplementedError

    def take(self, array: Any, positions: Any, axis: int) -> Any:
        """Return the rows at `positions`, whose axes replace `axis`.

        Positions are in a NumPy array, from 0 and in range. But if they are traced, or the axis
        is dynamic, they may be the framework's, of any integer dtype, and negative.
        A lazy array also takes a lazy mask.
        """
        raise NotImplementedError

    # The rest is optional. First, finding the framework's functions

    @functools.cached_property
    def xp(self) -> Any:
        return require(self.package)

    def namespace(self, array: Any) -> Any:
        """Return the module whose functions take `array`."""
        return self.xp

    # Looking at values

    def variety(self, value: Any, usual: Variety) -> Variety:
        return usual

    def describe(self, value: Any, variety: Variety) -> TensorSpec:
        return TensorSpec(
            self.variety(value, variety), as_dtype(value.dtype), as_sizes(value.shape)
        )

    def device(self, value: Any) -> str | None:
        return "cpu"

    def location(self, value: Any) -> str:
        """Name the framework and device. Values with the same location can be joined."""
        return f"in {self.name}"

    def shapes(self, arrays: Sequence[Any]) -> list[Shape]:
        return [array.shape for array in arrays]

    def have_one_dtype(self, arrays: Sequence[Any]) -> bool:
        return operator.countOf(map(_DTYPE_OF, arrays), arrays[0].dtype) == len(arrays)

    def is_known(self, array: Any) -> bool:
        """Tell whether a dense array's values may be read: it is not traced, lazy or the like."""
        return True

    def is_lazy(self, array: Any) -> bool:
        """Tell whether an array computes its values only on demand. Its size may be unknown."""
        return False

    def to_numpy(self, array: Any) -> Any:
        """Return the NumPy value of a dense array, or None if it is traced or lazy."""
        return self._read(array) if self.is_known(array) else None

    def _read(self, array: Any) -> Any:
        return require("numpy").asarray(array)

    def comparable(self, array: Any) -> Any:
        """Like `to_numpy`, but compute a lazy array, and replace dtypes that NumPy lacks."""
        return self.to_numpy(array)

    def are_equal(self, a: Any, b: Any) -> bool:
        """Tell cheaply that two of one class are dense and alike in all; no is always safe."""
        return False

    def stored_values(self, array: Any) -> Any:
        """Return a NumPy array in which each value of a known array occurs."""
        return self._read(array)

    def largest(self, array: Any) -> float:
        """Return the greatest magnitude among floats that are known."""
        return float(self.namespace(array).max(abs(array)))

    def placement(self, array: Any) -> Placement | None:
        """Return where a dense array's elements lie, if the framework tells."""
        return None

    def known_sizes(self, vector: Any) -> Sizes | None:
        """Return what is known of the entries of an integer vector whose value is not."""
        sizes = as_sizes(vector.shape)
        return (None,) * sizes[0] if sizes and sizes[0] is not None else None

    # Making and converting arrays

    def from_numpy(self, array: Any, like: Any) -> Any:
        """Return `array` in this framework, on the device of `like` if that is not None."""
        return self.xp.asarray(array)

    def own_dtype(self, dtype: DType) -> Any:
        """Return the framework's dtype, or raise `TypeError` if it has none."""
        return dtype.dtype

    def default_dtype(self, dtype: DType) -> DType:
        """Return the dtype of those Python scalars to which NumPy gives `dtype`."""
        return dtype

    def python_dtypes(self) -> tuple[Any, ...]:
        """Name those of Python's bools, ints and floats; None for a float of less than 32 bits."""
        dtypes = [self.default_dtype(STANDARD[name]) for name in ("int64", "float64")]
        return "bool", *[each.name if (each.size or 0) >= 4 else None for each in dtypes]

    def stored_dtype(self, dtype: Any) -> Any:
        """Return the dtype that an array gets when `dtype` is asked for."""
        return dtype

    def zeros(self, shape: Sequence[int], dtype: DType) -> Any:
        return self.xp.zeros(tuple(shape), dtype=self.own_dtype(dtype))

    def cast(self, array: Any, dtype: DType) -> Any:
        return array.astype(self.own_dtype(dtype), copy=False)

    def widened(self, indices: Any) -> Any:
        return self.cast(indices, STANDARD["int64"])

    def common_dtype(self, arrays: Sequence[Any]) -> Any:
        """Return what `cast` takes to make `arrays` alike, or None if they need no cast.

        It follows the framework's rule, or NumPy's where that has none.
        """
        if self.have_one_dtype(arrays):
            return None
        own = attempt(self._result_type, arrays)
        return promote({as_dtype(a.dtype) for a in arrays}) if own is None else as_dtype(own)

    def _result_type(self, arrays: Sequence[Any]) -> Any:
        return self.namespace(arrays[0]).result_type(*arrays)

    def reshape(self, array: Any, shape: Sequence[int]) -> Any:
        return self.namespace(array).reshape(array, tuple(shape))

    def with_rows_along(self, batch: Any, axis: int) -> Any:
        """Move the first axis of `batch` to `axis`, which may be negative. It stays contiguous."""
        order = list(range(1, len(batch.shape)))
        order.insert(axis % len(batch.shape), 0)
        return self.transposed(batch, order)

    def transposed(self, array: Any, order: Sequence[int]) -> Any:
        return self.namespace(array).permute_dims(array, tuple(order))

    def real(self, array: Any) -> Any:
        return self.namespace(array).real(array)

    def cumulative_sum(self, vector: Any) -> Any:
        xp = self.namespace(vector)
        return xp.cumsum(vector, 0) if hasattr(xp, "cumsum") else xp.cumulative_sum(vector)

    # Joining

    def stack(self, arrays: Sequence[Any], axis: int) -> Any:
        return self.namespace(arrays[0]).stack(arrays, axis=axis)

    def concatenate(self, arrays: Sequence[Any], axis: int) -> Any:
        return self.namespace(arrays[0]).concat(arrays, axis=axis)

    def ravel(self, arrays: Sequence[Any]) -> Any:
        """Return the elements of all `arrays` as one new vector."""
        return self.concatenate([self.reshape(array, [-1]) for array in arrays], 0)

    def before_padding(self, arrays: Sequence[Any], padding: Padding) -> Sequence[Any]:
        """Return `arrays` in a dtype in which padding each of them wastes little memory."""
        return arrays

    def pad(self, array: Any, padding: Padding) -> Any:
        [shape] = self.shapes([array])
        for axis, (before, after) in enumerate(padding.widths(shape)):
            if before or after:
                sizes = [*padding.shape[:axis], before + after, *shape[axis + 1 :]]
                filler = self.full(sizes, padding.value, array)
                array = self.concatenate([filler, array] if before else [array, filler], axis)
        return array

    def pad_and_stack(self, arrays: Sequence[Any], shapes: list[Shape], padding: Padding) -> Any:
        return self.stack([self.pad(array, padding) for array in arrays], 0)

    def pad_and_concatenate(
        self, arrays: Sequence[Any], shapes: list[Shape], padding: Padding, axis: int
    ) -> Any:
        """Pad all but `axis`, along which the arrays are then joined."""
        before, after = padding.shape[:axis], padding.shape[axis + 1 :]
        padded = [
            self.pad(array, padding._replace(shape=(*before, shape[axis], *after)))
            for array, shape in zip(arrays, shapes, strict=True)
        ]
        return self.concatenate(padded, axis)

    # Taking apart

    def unstack(self, array: Any, axis: int) -> Sequence[Any]:
        return [self.select(array, index, axis) for index in range(array.shape[axis])]

    def select(self, array: Any, key: int | slice, axis: int) -> Any:
        """Return one row, without the axis, or a slice of them."""
        return array[along(axis, key)]

    def split(self, array: Any, pieces: Pieces, axis: int) -> Sequence[Any]:
        return [self.select(array, key, axis) for key in pieces.slices]

    def writable_pieces(self, array: Any, sizes: Sequence[int]) -> Sequence[Any]:
        """Like `split` of the first axis, into pieces that allow all that a slice does."""
        return self.split(array, Pieces(sizes), 0)

    def unravel(self, vector: Any, sizes: Sequence[int], shapes: Sequence[Shape]) -> list[Any]:
        """Undo `ravel` of arrays that had `shapes`, and `sizes` elements."""
        pieces = zip(self.writable_pieces(vector, sizes), shapes, strict=True)
        return [piece if len(shape) == 1 else self.reshape(piece, shape) for piece, shape in pieces]

    # Replacing rows. A key is an int, or positions as for `take`, of which those that are known all
    # differ; for `write`, also a forward slice. `rows` has what `take` would give of each array.

    def updated(self, arrays: Sequence[Any], key: Any, rows: Sequence[Any], axis: int) -> list[Any]:
        """Return copies of `arrays` with the new rows. Every framework can do so by gathering."""
        results = []
        for array, new in zip(arrays, rows, strict=True):
            shape, sources = array.shape, self._sources(array, key, axis)
            count = math.prod(new.shape[axis : len(new.shape) - len(shape) + axis + 1])
            new = self.reshape(new, (*shape[:axis], count, *shape[axis + 1 :]))
            results.append(self.take(self.concatenate([array, new], axis), sources, axis))
        return results

    def _sources(self, array: Any, key: Any, axis: int) -> Any:
        """Return where each row of the result is, if the new rows follow the old."""
        numpy = require("numpy")
        if type(size := array.shape[axis]) is not int:
            raise ValueError(f"put needs the size of axis {axis} here, but it is dynamic.")
        if isinstance(key, (int, numpy.ndarray)):
            sources = numpy.arange(size)
            positions = sources[key].flatten()
            sources[positions] = size + numpy.arange(len(positions))
            return sources
        xp, positions = self.namespace(array), self.widened(self.reshape(key, [-1]))
        old, new = xp.arange(size)[:, None], size + xp.arange(positions.shape[0])
        is_hit = old == xp.where(positions < 0, positions + size, positions)
        return xp.max(xp.where(is_hit, new, old), axis=1)

    def write_fault(self, array: Any, rows: Any) -> str | None:
        """Say why `write` would fail on `array`, or not do its job; else return None."""
        return f"arrays of {self.name} cannot be written"

    def write(self, arrays: Sequence[Any], key: Any, rows: Sequence[Any], axis: int) -> None:
        for array, new in zip(arrays, rows, strict=True):
            if isinstance(key, (int, slice)):
                array[along(axis, key)] = new
                continue
            for at in itertools.product(*map(range, key.shape)):
                array[along(axis, int(key[at]))] = new[(*[slice(None)] * axis, *at, ...)]

    def memory(self, array: Any) -> Hashable:
        """Return what is equal for an array and its views; None if that cannot be told."""
        return None

    def copy(self, array: Any) -> Any:
        return self.namespace(array).asarray(array, copy=True)

    def where(self, mask: Any, a: Any, b: Any, inner: int) -> Any:
        """Choose rows by a vector of booleans. `inner` axes follow theirs; a side may be 0-d."""
        return self.namespace(mask).where(mask[(..., *[None] * inner)], a, b)

    def is_beside(self, array: Any, other: Any) -> bool:
        """Tell whether the framework's functions take the two together."""
        return self.location(array) == self.location(other)

    def scalar(self, number: Any, like: Any) -> Any:
        """Return an operand for `where` or `write`, of a number that fits the dtype of `like`."""
        return self.full((), number, like)

    def operand(self, array: Any, like: Any) -> Any:
        """Like `from_numpy`, for `updated` and `where`, which may take NumPy's as they are."""
        return self.from_numpy(array, like)

    # For batching's fast paths, which are only taken if `are_exact_dense` is overridden

    def are_exact_dense(self, values: Sequence[Any]) -> bool:
        """Tell cheaply whether `values` are dense arrays that need no care; no is always safe."""
        return False

    def are_alike(self, values: Sequence[Any]) -> bool:
        """Tell cheaply whether `values` can be joined as they are, or else joining will raise."""
        is_uniform = all_are(values, type(values[0])) and self.are_exact_dense(values[:1])
        return is_uniform and self.have_one_dtype(values)

    def is_like(self, value: Any, array: Any) -> bool:
        """Tell cheaply whether `value` is a plain array with the dtype and device of `array`."""
        return self.are_exact_dense([value]) and bool(value.dtype == array.dtype)

    def stack_alike(self, values: Sequence[Any], axis: int) -> Any:
        """Stack `values` if `are_alike` and the framework agrees; else return None.

        The axis may be negative.
        """
        return attempt(self.stack, values, axis) if self.are_alike(values) else None

    def concatenate_alike(self, values: Sequence[Any], axis: int) -> Any:
        """Like `stack_alike`."""
        return attempt(self.concatenate, values, axis) if self.are_alike(values) else None

    def take_each(self, arrays: Sequence[Any], positions: Any, axis: int) -> list[Any]:
        """Return `take` of each of `arrays`, of which `are_exact_dense` is true."""
        return [self.take(array, positions, axis) for array in arrays]

    def take_checked(self, arrays: Sequence[Any], indices: Any, axis: int) -> list[Any] | None:
        """Like `take_each` for indices as given, if the framework will check them; else None."""
        return None

    # Only for a framework that has sparse or ragged values

    def sparse_parts(self, value: Any) -> SparseParts:
        raise NotImplementedError

    def make_sparse(self, parts: SparseParts, like: Any) -> Any:
        """Return a sparse value from NumPy indices, this framework's values and a tuple.

        `like` is a sparse value whose format it should have, or None.
        """
        raise NotImplementedError

    def sparse_rows(self, value: Any, keys: Sequence[Any], axis: int) -> list[Any] | None:
        """Return the rows at each slice or NumPy vector, if the framework finds them sooner."""
        return None

    def ragged_parts(self, value: Any) -> tuple[Any, Partitions]:
        raise NotImplementedError

    def make_ragged(self, flat_values: Any, partitions: Partitions) -> Any:
        raise NotImplementedError

    def make_tensor_array(self, spec: TensorSpec) -> Any:
        """Return an empty one."""
        raise NotImplementedError
