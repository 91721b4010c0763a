"""Finding the narrowest spec of one tensor that several values fit."""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any

from nest._base.wording import format_key
from nest._dtypes.dtype import STANDARD, DType
from nest._dtypes.promotion import promote
from nest._dtypes.spellings import PYTHON_TYPES
from nest._shapes.shape import Sizes
from nest._structures.specs import axes_of, with_axes
from nest._structures.stand_ins import describe_leaf, holds_objects
from nest._tensors.adapters import adapter_of, recognise
from nest._tensors.describing import describe_value
from nest._tensors.python_values import (
    LISTS,
    LISTS_AND_TUPLES,
    Levels,
    PythonTensor,
    innermost_types,
    is_python_tensor,
    read_levels,
    same_or_none,
    types_of,
)
from nest._tensors.spec import TensorSpec, Variety, phrase

_INT64, _STRING, _VARIANT = STANDARD["int64"], STANDARD["string"], STANDARD["variant"]
_FORM = operator.attrgetter("dtype", "shape")


def narrowest(
    values: Sequence[Any],
    name: Callable[[int], str] = "example {}".format,
    may_be_ragged: bool = False,
) -> TensorSpec:
    """Raise an error whose text can follow a path, if there is none."""
    if spec := _of_python(values, may_be_ragged) or _of_arrays(values):
        return spec
    found: list[TensorSpec] = []
    python: dict[int, Levels] = {}
    for index, value in enumerate(values):
        try:
            if is_python_tensor(value):
                levels = python[index] = read_levels(value, LISTS_AND_TUPLES)
                dtype = PythonTensor((), levels.items).usual_dtype
                sizes = levels.sizes if may_be_ragged else levels.even_from(0)
                found.append(_spec(dtype, sizes, levels.ragged_rank))
            else:
                found.append(describe_leaf(value))
        except TypeError as error:
            raise TypeError(f"in {name(index)}, {error}" if len(values) > 1 else error) from None
    if len(found) == 1 and not python:
        return found[0]
    order = sorted(range(len(values)), key=lambda i: _precedence(found[i], python.get(i)))
    result = found[reference := order[0]]
    if reference in python:
        dtypes = {found[index].dtype for index in order if python[index].items}
        if dtypes and _STRING not in dtypes:
            result = result._replace(dtype=promote(dtypes))
        rank = max(spec.ragged_rank for spec in found)
        if rank and len(python[reference].lengths) > rank:
            result = _spec(result.dtype, python[reference].sizes, rank)
    misfits = {
        index: PythonTensor((), each.items).misfits(result.dtype)
        for index, each in python.items()
        if result.dtype is not _VARIANT
    }
    for index in order[1:]:
        spec = found[index]
        if index in python:
            spec = spec if misfits.get(index) else spec._replace(dtype=result.dtype)
            spec = _adapted(spec, python[index], result)
        elif result.dtype is _VARIANT and holds_objects(values[index]):
            spec = spec._replace(dtype=_VARIANT)
        if spec == result:
            continue
        result, other_way = _widened(result, spec), _widened(spec, result)
        if result != other_way:
            other = f"{name(index)} has {phrase(found[index])}"
            raise TypeError(f"{name(reference)} has {phrase(found[reference])}, but {other}")
    for index in filter(misfits.get, misfits):
        where = f"in {name(index)}, " if len(values) > 1 else ""
        raise TypeError(f"{where}{format_key(misfits[index][0])} does not fit {result.dtype}")
    return result


def _of_python(values: Sequence[Any], may_be_ragged: bool) -> TensorSpec | None:
    """The fast path for Python's tensors of one rank, which it reads an axis at a time."""
    if type(values[0]) is not list and type(values[0]) not in PYTHON_TYPES:
        return None
    if (classes := innermost_types(values, LISTS)) is None or not classes <= PYTHON_TYPES.keys():
        return None
    try:
        levels = read_levels(list(values), LISTS)
        dtype = promote([STANDARD[PYTHON_TYPES[cls]] for cls in classes or [float]])
    except TypeError:
        return None
    sizes, scalars = levels.sizes[1:], PythonTensor((), levels.items)
    rank, ends = 0, list(range(len(values) + 1))  # where each example's rows end
    for axis, (size, lengths) in enumerate(zip(sizes, levels.lengths[1:], strict=True)):
        if size is None and any(len(set(lengths[i:j])) > 1 for i, j in itertools.pairwise(ends)):
            rank = axis
        totals = [0, *itertools.accumulate(lengths)]
        ends = [totals[end] for end in ends]
    if may_be_ragged and dtype is _INT64 and scalars.misfits(dtype):
        dtype = STANDARD["uint64"]  # A file may have hashes.
    if scalars.misfits(dtype) or (rank and not may_be_ragged):
        return None
    return _spec(dtype, sizes, rank)


def _spec(dtype: DType, sizes: Sizes, ragged_rank: int) -> TensorSpec:
    if ragged_rank:
        return TensorSpec(Variety.RAGGED, dtype, sizes, ragged_rank, _INT64)
    return TensorSpec(Variety.DENSE, dtype, sizes)


def _of_arrays(values: Sequence[Any]) -> TensorSpec | None:
    """The fast path for dense arrays of one dtype."""
    specs: Any = array_specs(values) if len(values) > 1 and recognise(type(values[0])) else [None]
    specs = dict(zip(map(id, specs), specs, strict=True)).values()
    if None in specs or len({spec.dtype.name for spec in specs}) > 1:
        return None
    return functools.reduce(_widened, specs)  # type: ignore[no-any-return]


def array_specs(values: Sequence[Any]) -> list[TensorSpec | None]:
    """Describe the exact dense arrays, each dtype and shape once. Other values get None."""
    specs: list[TensorSpec | None] = [None] * len(values)
    classes = types_of(values)
    for cls in filter(recognise, classes):
        numbers: Sequence[int] = range(len(values))
        if len(classes) > 1:
            numbers = [number for number in numbers if type(values[number]) is cls]
        arrays = values if len(classes) == 1 else [values[number] for number in numbers]
        if not adapter_of(arrays[0]).are_exact_dense(arrays):
            continue
        try:
            known = dict(zip(keys := list(map(_FORM, arrays)), arrays, strict=True))
        except TypeError:  # A symbolic size may have no hash.
            continue
        for key, array in known.items():  # Only its items tell what an array of objects holds.
            known[key] = None if holds_objects(array) else describe_value(array)
        if len(classes) == 1:
            return list(map(known.get, keys))
        for number, key in zip(numbers, keys, strict=True):
            specs[number] = known[key]
    return specs


def _precedence(spec: TensorSpec, levels: Levels | None) -> tuple[Any, ...]:
    """Arrays fix the dtype. Python's scalars only need to fit it, and an empty list fits any."""
    if levels is None:
        return 0, spec.dtype is not _VARIANT or spec.variety is not Variety.DENSE
    return (1, 0) if levels.items else (2, -len(levels.lengths))


def _adapted(spec: TensorSpec, levels: Levels, like: TensorSpec) -> TensorSpec:
    """Return the spec of Python's values, with axes as near to those of `like` as they allow."""
    sizes = levels.sizes
    if not levels.items:
        sizes += (like.sizes or ())[len(sizes) :]
    if like.variety is Variety.RAGGED and spec.ragged_rank <= like.ragged_rank < len(sizes):
        return like._replace(dtype=spec.dtype, sizes=sizes, names=None)
    return spec._replace(sizes=sizes)


def _widened(spec: TensorSpec, other: TensorSpec) -> TensorSpec:
    """Return `spec` without the sizes, names and flags in which `other` differs."""
    own, others = axes_of(spec), axes_of(other)
    has_rank = own is not None and others is not None and len(own) == len(others)
    axes = list(map(same_or_none, zip(own or (), others or (), strict=True))) if has_rank else None
    return with_axes(spec, axes)._replace(
        dynamic_size=same_or_none([spec.dynamic_size, other.dynamic_size]),
        infer_shape=same_or_none([spec.infer_shape, other.infer_shape]),
    )
