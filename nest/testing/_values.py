"""Drawing values that fit a structure."""

from __future__ import annotations

import bisect
import functools
import math
import operator
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from nest._base.classes import class_names
from nest._base.errors import Path, StructureError, error_at
from nest._base.importing import require
from nest._base.wording import format_key, format_keys, format_value
from nest._dtypes.catalogue import NUMBERS
from nest._dtypes.dtype import DType, is_opaque
from nest._dtypes.fitting import holds, is_numeric
from nest._structures.pairing import NoneIfAbsent
from nest._structures.schema import Schema
from nest._structures.specs import Axis, arguments_of, as_name, axes_of
from nest._tensors.ragged import row_splits_of, unchecked_ragged
from nest._tensors.sparse import SparseTensor
from nest._tensors.spec import TensorSpec, Variety
from nest._tensors.tensor_array import TensorArray
from nest._traversal import Step, fold, walker_of

if TYPE_CHECKING:
    from hypothesis import strategies as st
else:
    st = require("hypothesis.strategies")

# How often each size is drawn: mostly small ones, and those at which blocks and buckets end.
_WEIGHTS = [24] * 5 + [6, 6, 6, 10, 5] + [3] * 6 + [8, 8] + [1] * 16
_SIZES = [size for size, weight in enumerate(_WEIGHTS) for _ in range(weight)]
# About the most items that nested sequences and ragged rows get. Hypothesis gives up on far more.
_BUDGET = 100
_ABSENT: Any = object()


@functools.cache
def _sizes_up_to(most: int) -> st.SearchStrategy[int]:
    return st.sampled_from(_SIZES[: bisect.bisect(_SIZES, most)])


class _Leaf(NamedTuple):
    spec: TensorSpec
    scalars: Any  # a tensor's strategy, or None for any of its dtype
    inside: _Nest | None


class _Nest(NamedTuple):
    steps: list[Step]
    leaves: list[_Leaf]


def values_of(schema: Schema, elements: object, sizes: Any) -> st.SearchStrategy[Any]:
    by_name: dict[str, Any] = {}
    if isinstance(sizes, Mapping):
        by_name, sizes = {as_name(name): each for name, each in sizes.items()}, None
        names = schema.names()
        if unknown := [name for name in by_name if name not in names]:
            raise error_at(
                (), "Cannot use sizes", f"no size has the {format_keys('name', unknown)}"
            )
    for each in (sizes, *by_name.values()):
        _check_strategy(each, (), "sizes")
    return _values(_prepared(schema, elements, ()), sizes, by_name)


def _check_strategy(given: object, path: Path, argument: str) -> None:
    if given is not None and not isinstance(given, st.SearchStrategy):
        found = f"expected a strategy, found {format_value(given)}"
        raise error_at(path, f"Cannot use {argument}", f"{found}; for one value, write st.just")


# A strategy serves all that lies below it.
_ELEMENTS = NoneIfAbsent(
    False, broadcasts=True, name=("the structure", "elements"), summary="Cannot use elements"
)


def _prepared(schema: Schema, elements: object, start: Path) -> _Nest:
    try:
        given = walker_of(None).follow(schema.plan, elements, None, _ELEMENTS, frozenset())
    except StructureError as error:
        raise error_at(
            (*start, *error.path), _ELEMENTS.summary, error.problems[0].message
        ) from None
    leaves = []
    for path, spec, own in zip(schema.plan.paths(), schema.specs, given, strict=True):
        path = (*start, *path)
        if spec.inside:
            leaves.append(_Leaf(spec, None, _prepared(spec.inside, own, path)))
            continue
        _check_strategy(own, path, "elements")
        is_unknown = is_opaque(spec.dtype) or (spec.dtype == "variant" and own is None)
        if is_unknown and spec.variety != Variety.NONE:
            remedy = "" if is_opaque(spec.dtype) else "; give elements a strategy for it"
            raise error_at(path, "Cannot make values", f"the dtype is {spec.dtype}{remedy}")
        exact = functools.partial(_exact_scalar, spec.dtype, _floats_of(own, spec.dtype), path)
        scalars = None if own is None else own.map(exact)
        leaves.append(_Leaf(spec, scalars, None))
    return _Nest(schema.plan.steps(), leaves)


class _Floats(NamedTuple):
    """What a plain `st.floats` may draw, besides NaN."""

    low: float
    high: float
    least: float  # the smallest magnitude but 0


def _floats_of(strategy: object, dtype: DType) -> _Floats | None:
    """Hypothesis has no public name for these. With a `width`, it maps such a strategy."""
    inner: Any = getattr(strategy, "wrapped_strategy", strategy)
    if getattr(getattr(inner, "pack", None), "__qualname__", "") == "floats.<locals>.downcast":
        inner = getattr(inner, "mapped_strategy", None)
    is_plain = dtype.is_floating and "hypothesis.FloatStrategy" in class_names(type(inner))
    if not is_plain or not hasattr(inner, "min_value") or not hasattr(inner, "max_value"):
        return None
    least_normal = math.ldexp(NUMBERS[dtype.name].tiny, NUMBERS[dtype.name].digits - 1)
    # The inner one does not tell this option from bounds that leave out float64's subnormals.
    least = least_normal if "allow_subnormal=False" in repr(strategy) else 0
    return _Floats(inner.min_value, inner.max_value, least)


def _exact_scalar(dtype: DType, floats: _Floats | None, path: Path, scalar: Any) -> Any:
    """Return a scalar that the user's strategy could have drawn, and that `dtype` holds exactly."""
    if dtype == "variant":
        return scalar
    numpy = require("numpy")
    scalar = scalar.item() if isinstance(scalar, numpy.generic) else scalar
    if floats and math.isfinite(scalar):
        scalar = _nearest_within(floats, dtype, scalar)
    if floats and 0 < abs(scalar) < floats.least:
        fault = f"{dtype} has only subnormals within those bounds"
    elif not holds(dtype, scalar):
        fault = f"{format_key(scalar)} does not fit {dtype}"
    elif is_numeric(dtype) and scalar == scalar != numpy.array(scalar).astype(dtype.dtype).item():
        fault = f"{dtype} would round {format_key(scalar)}; draw values that it holds exactly"
    else:
        return scalar
    raise error_at(path, "Cannot use elements", fault)


def _nearest_within(floats: _Floats, dtype: DType, number: float) -> float:
    """Return the nearest value of `dtype` that `floats` allows; `number` if there is none."""
    numpy, (low, high, least) = require("numpy"), floats
    clipped = min(max(number, dtype.min), dtype.max)
    nearest, bottom, top = numpy.array([clipped, dtype.min, dtype.max]).astype(dtype.dtype)
    if not low <= float(nearest) <= high:
        nearest = numpy.nextafter(nearest, top if float(nearest) < low else bottom)
    choices = [float(nearest)]
    if 0 < abs(choices[0]) < least:
        choices = [math.copysign(size, number) for size in (0, least)]
    allowed = [each for each in choices if low <= each <= high]
    return min(allowed, key=lambda each: abs(each - number), default=number)


@st.composite
def _values(draw: st.DrawFn, nest: _Nest, sizes: Any, by_name: dict[str, Any]) -> Any:
    return _Drawing(draw, sizes, by_name).nest(nest, 1)


class _Drawing:
    """Draws one value. `copies` is how many times the sequences around a part repeat it."""

    def __init__(self, draw: st.DrawFn, sizes: Any, by_name: dict[str, Any]) -> None:
        self._draw, self._sizes, self._by_name = draw, sizes, by_name
        self._named: dict[str, int] = {}

    def nest(self, nest: _Nest, copies: int) -> Any:
        value = fold(nest.steps, [self._leaf(leaf, copies) for leaf in nest.leaves], _built)
        return None if value is _ABSENT else value

    def _size(self, axis: Axis, copies: int = 1) -> int:
        if isinstance(axis, int):
            return axis
        if axis in self._named:
            return self._named[axis]
        strategy = self._by_name.get(axis or "", self._sizes)
        if strategy is None:
            strategy = _sizes_up_to(max(_BUDGET // copies, 3))
        if (size := operator.index(self._draw(strategy))) < 0:
            raise error_at((), "Cannot use sizes", f"it gave {size}, but a size is 0 or more")
        return self._named.setdefault(axis, size) if axis else size

    def _leaf(self, leaf: _Leaf, copies: int) -> Any:
        if leaf.spec.variety == Variety.NONE:
            return None
        if leaf.inside is None:
            return self._tensor(leaf, copies)
        if leaf.spec.variety == Variety.OPTIONAL:
            choice = self._draw(st.integers(0, 3))
            return (None, _ABSENT)[choice] if choice < 2 else self.nest(leaf.inside, copies)
        length = self._size(arguments_of(leaf.spec)["length"], copies)
        return [self.nest(leaf.inside, copies * length) for _ in range(length)]

    def _tensor(self, leaf: _Leaf, copies: int) -> Any:
        spec, axes = leaf.spec, axes_of(leaf.spec)
        if axes is None:
            least = spec.ragged_rank + (spec.variety == Variety.RAGGED)
            axes = [None] * self._draw(st.integers(least, least + 2))
        if spec.ragged_rank:
            return self._ragged(leaf, axes, copies)
        shape = list(map(self._size, axes))
        if spec.variety == Variety.SPARSE:
            index = st.tuples(*(st.integers(0, max(size - 1, 0)) for size in shape))
            rows = sorted(self._draw(st.sets(index, max_size=min(math.prod(shape), _SIZES[-1]))))
            indices = require("numpy").array(rows, "int64").reshape(len(rows), len(shape))
            return SparseTensor(indices, self._array(leaf, [len(rows)]), shape)
        if spec.variety == Variety.TENSOR_ARRAY:
            size = self._size(None)
            array = TensorArray(spec.dtype, size, spec.dynamic_size, spec.sizes, spec.infer_shape)
            return array.unstack(self._array(leaf, [size, *shape]))
        return self._array(leaf, shape)

    def _ragged(self, leaf: _Leaf, axes: list[Axis], copies: int) -> Any:
        rank, count, partitions = leaf.spec.ragged_rank, self._size(axes[0], copies), []
        for axis in axes[1 : rank + 1]:
            lengths = [self._size(axis, copies * count) for _ in range(count)]
            splits = row_splits_of(lengths, leaf.spec.row_splits_dtype)
            partitions.append((splits, axis if isinstance(axis, int) else None))
            count = sum(lengths)
        flat_values = self._array(leaf, [count, *map(self._size, axes[rank + 1 :])])
        return unchecked_ragged(flat_values, partitions)

    def _array(self, leaf: _Leaf, shape: list[int]) -> Any:
        arrays = require("hypothesis.extra.numpy").arrays
        dtype, scalars = leaf.spec.dtype, leaf.scalars
        if scalars is None and dtype == "string":
            scalars = st.text(max_size=3)
        elif scalars is None and dtype.name.startswith(("bfloat", "float8")):
            scalars = st.floats(dtype.min, dtype.max)  # Hypothesis knows only NumPy's own.
        elif scalars is None:
            return self._draw(arrays(dtype.dtype, tuple(shape)))
        # As objects, since Hypothesis does not round. With `fill`, it draws only some of many.
        drawn = self._draw(arrays(object, tuple(shape), elements=scalars, fill=scalars))
        if not is_numeric(dtype):
            return drawn
        return (drawn.astype(float) if dtype.is_floating else drawn).astype(dtype.dtype)


def _built(step: Step, children: list[Any]) -> Any:
    """Only a dict may lack what is absent."""
    container = step.build([None if child is _ABSENT else child for child in children])
    if step.type is dict:
        for key, child in zip(step.keys, children, strict=True):
            if child is _ABSENT:
                del container[key]
    return container
