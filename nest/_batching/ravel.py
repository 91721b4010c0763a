"""Between a nest of arrays and one vector."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import attrs

from nest._base.errors import error_at
from nest._base.exporting import exported
from nest._base.wording import an_instance, format_path
from nest._batching import fast_paths
from nest._batching.column import is_object, location
from nest._batching.containers import Operation
from nest._batching.dense import fix_shapes
from nest._batching.reading import read_column
from nest._batching.walk import Inputs
from nest._dtypes.dtype import DType, as_dtype
from nest._dtypes.fitting import is_numeric, level_of
from nest._dtypes.promotion import promote
from nest._shapes.shape import as_shape
from nest._tensors.adapters import NUMPY, adapter_of, recognise
from nest._tensors.adapters.adapter import Shape
from nest._tensors.adapters.torch_tracing import tracer
from nest._tensors.casting import narrowed
from nest._tensors.constants import is_unknown
from nest._tensors.dense import as_dense
from nest._tensors.describing import is_one_tensor, may_be_one_tensor
from nest._tensors.spec import Variety
from nest._traversal import CONTAINERS, CONTAINERS_BUT_DICTS, ENTER, IsLeaf, Registry, walker_of
from nest._traversal.operations import Layout, layout_of

# For each leaf, its dtype and shape, or None for None.
_Parts: TypeAlias = "tuple[tuple[DType, Shape] | None, ...]"

_RAVEL = Operation("ravel", "the nest".format)
_REMEDY = "cast them to one dtype, or separate them with nest.partition"


@exported
def ravel(
    structure: object, *, is_leaf: IsLeaf = None, registry: Registry | None = None
) -> tuple[Any, Callable[[Any], Any]]:
    """Flatten and concatenate all leaves into one vector, and return a function that undoes it.

    >>> vector, unravel = nest.ravel({"w": np.eye(2), "b": np.float32(5)})
    >>> vector
    array([5., 1., 0., 0., 1.])
    >>> unravel(vector * 2)["b"]
    array(10., dtype=float32)

    Args:
        structure: A nest of dense arrays, Python numbers and Nones.
        is_leaf: A predicate; subtrees for which it is true are treated as leaves.
        registry: Which classes are containers; by default, the global rules.

    Returns:
        The vector, in the smallest dtype that holds every leaf, and `unravel`, which turns a vector
        of that length into a nest with the original shapes and dtypes.

    Raises:
        StructureError: If a leaf is not numeric, the leaves are in different frameworks or on
            different devices, or they mix integers with floats. Cast or `partition` them first.
    """
    inputs = Inputs(_RAVEL, (structure,), walker_of(registry), is_leaf, {})
    # Test only each list's first item here; the fast path checks the rest.
    _walk(inputs, may_be_one_tensor)
    is_jit = tracer() == "jit"
    result = None if is_jit else fast_paths.ravel(inputs.leaves)
    if result is None:
        _walk(inputs, is_one_tensor)
        if is_jit:
            fix_shapes(inputs)
        result = _ravel(inputs)
    vector, parts = result
    return vector, Unravel(layout_of(inputs.plan), parts)


def _walk(inputs: Inputs, is_tensor: Callable[[Any], bool]) -> None:
    """Unlike a batch's plan, this one becomes a layout, so it must not hold the containers."""
    walker, is_leaf = inputs.walker, inputs.is_leaf
    asked = CONTAINERS_BUT_DICTS if is_leaf is None else CONTAINERS

    def stops(path: object, row: tuple[Any, ...], number: int) -> object:
        return None if (is_leaf and is_leaf(row[0])) or is_tensor(row[0]) else ENTER

    inputs.leaves, inputs.plan = walker.columns(inputs.nests, stops, _RAVEL, asked, "settings")


def _ravel(inputs: Inputs) -> tuple[Any, _Parts]:
    arrays: list[Any] = []
    try:
        for leaf in inputs.leaves:
            arrays.append(None if leaf is None else _numbers(leaf, inputs))
    except Exception as error:
        inputs.fail_at_leaf(len(arrays), error)
    numbers = [number for number, array in enumerate(arrays) if array is not None]
    own = {number for number in numbers if recognise(type(inputs.leaves[number]))}
    filled = {number for number in numbers if 0 not in tuple(arrays[number].shape)}
    # Python's values move to the framework of the arrays. Empty leaves do not affect the choice.
    placed = (own & filled) or own
    like = arrays[min(placed)] if placed else None
    adapter = adapter_of(like)
    dtype_sources: dict[int, Any] = {}
    for number in numbers:
        try:
            if (
                adapter is not NUMPY
                and adapter_of(arrays[number]) is NUMPY
                and number not in placed
            ):
                dtype = arrays[number].dtype
                arrays[number] = adapter.from_numpy(arrays[number], like)
                if number not in own and as_dtype(arrays[number].dtype) != dtype:
                    read_column([inputs.leaves[number]], inputs, target=adapter)  # It may raise.
            if number in (filled or own):
                dtype_sources[number] = arrays[number]
                _check_joinable(dtype_sources, number, inputs)
        except Exception as error:
            inputs.fail_at_leaf(number, error)
    parts = tuple(
        None if a is None else (as_dtype(a.dtype), tuple(map(int, a.shape))) for a in arrays
    )
    return _vector(dtype_sources, inputs), parts


def _numbers(leaf: object, inputs: Inputs) -> Any:
    if is_object(leaf, inputs):
        raise TypeError(f"expected dense numbers, found {an_instance(type(leaf))}")
    column = read_column([leaf], inputs)
    spec = column.specs[0]
    if spec.variety != Variety.DENSE or spec.dtype.size is None:
        raise TypeError(f"expected dense numbers, found a {spec.variety.value} of {spec.dtype}")
    if not as_shape(spec.sizes).is_fully_defined():
        raise ValueError("ravel needs to know the shape, but it is dynamic")
    return column.values[0]


def _check_joinable(arrays: dict[int, Any], number: int, inputs: Inputs) -> None:
    first = next(iter(arrays))
    pair = arrays[number], arrays[first]
    places = [location(array) for array in pair]
    dtypes = [as_dtype(array.dtype) for array in pair]
    if places[0] != places[1]:
        other = f"the one at {format_path(inputs.plan.paths()[first])} is {places[1]}"
        raise TypeError(f"this leaf is {places[0]}, but {other}")
    if _is_inexact(dtypes[0]) != _is_inexact(dtypes[1]):
        other = f"the {dtypes[1]} at {format_path(inputs.plan.paths()[first])}"
        raise TypeError(
            f"{dtypes[0]} and {other} cannot share a vector without losing values; {_REMEDY}"
        )


def _vector(arrays: dict[int, Any], inputs: Inputs) -> Any:
    if not arrays:
        return NUMPY.zeros([0], as_dtype(float))
    # Not by the framework's rule, under which a weakly typed or narrow value may lose digits.
    dtypes = {number: as_dtype(array.dtype) for number, array in arrays.items()}
    dtype = promote(set(dtypes.values()))
    widest = next((number for number, own in dtypes.items() if own == "uint64"), None)
    if widest is not None and _is_inexact(dtype):
        fault = f"no integer dtype holds uint64 and signed ones; {_REMEDY}"
        raise error_at(inputs.plan.paths()[widest], _RAVEL.summary, fault)
    adapter = adapter_of(next(iter(arrays.values())))
    try:
        vector = adapter.ravel([adapter.cast(array, dtype) for array in arrays.values()])
    except (TypeError, ValueError, ArithmeticError) as error:  # such as units that differ
        raise error_at((), _RAVEL.summary, error) from error
    if dtype != vector.dtype:
        raise error_at((), _RAVEL.summary, f"the leaves need {dtype}, which {adapter.name} lacks")
    return vector


def _is_inexact(dtype: DType) -> bool:
    return dtype.is_floating or dtype.is_complex


class _Arrays(NamedTuple):
    """What `Unravel` needs to know of the leaves that are not None."""

    dtypes: list[DType]
    shapes: list[Shape]
    sizes: list[int]
    length: int
    shared_dtype: DType | None


@exported
@attrs.frozen(repr=False, slots=False)
class Unravel:
    """Turns a vector back into the nest that `ravel` was given."""

    layout: Layout
    parts: _Parts

    @functools.cached_property
    def _arrays(self) -> _Arrays:
        dtypes = [part[0] for part in self.parts if part]
        shapes = [part[1] for part in self.parts if part]
        sizes = list(map(math.prod, shapes))
        return _Arrays(
            dtypes, shapes, sizes, sum(sizes), dtypes[0] if len(set(dtypes)) == 1 else None
        )

    def __call__(self, vector: Any) -> Any:
        wanted, adapter = self._arrays, adapter_of(vector)
        if not adapter.are_exact_dense([vector]) or vector.shape != (wanted.length,):
            vector = as_dense(vector, "The vector")
            if not as_shape(vector.shape).is_compatible_with([wanted.length]):
                expected = f"expected a vector of shape ({wanted.length},)"
                raise error_at((), "Cannot unravel", f"{expected}, found {as_shape(vector.shape)}")
        leaves = adapter.unravel(vector, wanted.sizes, wanted.shapes)
        if len(leaves) < len(self.parts):
            arrays = iter(leaves)
            leaves = [part and next(arrays) for part in self.parts]
        if (own := as_dtype(vector.dtype)) is not wanted.shared_dtype:
            self._check_kind(vector, own)
            self._restore_dtypes(leaves, own)
        return self.layout.pack(leaves)

    def _check_kind(self, vector: Any, own: DType) -> None:
        if not is_numeric(own):
            raise error_at((), "Cannot unravel", f"expected a vector of numbers, found {own}")
        highest = max(self._arrays.dtypes, key=level_of, default=own)
        if level_of(own) > level_of(highest) and is_unknown(vector):
            fault = f"the {own} vector is traced or lazy, so it may not fit {highest}; cast it"
            raise error_at((), "Cannot unravel", fault)

    def _restore_dtypes(self, leaves: list[Any], own: DType) -> None:
        for number, part in enumerate(self.parts):
            if part and part[0] is not own:
                try:
                    leaves[number] = narrowed(leaves[number], part[0], "the vector")
                except (TypeError, ValueError) as error:
                    raise error_at(self.layout.paths[number], "Cannot unravel", error) from error

    def __getstate__(self) -> dict[str, Any]:
        return {"layout": self.layout, "parts": self.parts}
