"""The slow path: describing each value of a column, to make them alike or say why they are not."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from nest._base.wording import an_instance
from nest._batching.column import (
    Column,
    holds_no_values,
    is_foreign_array,
    is_object,
    object_vector,
)
from nest._batching.containers import KEEP_WHOLE
from nest._batching.dense import Dense
from nest._batching.padding_values import padding_for
from nest._batching.promote import NO_JOIN, JoinSettings, unified
from nest._batching.ragged import Ragged
from nest._batching.sparse import Sparse
from nest._batching.walk import Inputs
from nest._dtypes.dtype import STANDARD
from nest._tensors.adapters import NUMPY, adapter_of, recognise
from nest._tensors.adapters.adapter import Adapter, attempt
from nest._tensors.dense import densify
from nest._tensors.describing import describe_value
from nest._tensors.numpy_dtypes import is_masked_scalar
from nest._tensors.python_values import (
    LISTS_AND_TUPLES,
    PythonTensor,
    chained,
    is_python_tensor,
    read_levels,
    read_python_tensor,
)
from nest._tensors.spec import CompositeTensor, TensorSpec, Variety, dense_part, phrase

BATCHERS: dict[Variety, Dense | Sparse | Ragged] = {
    Variety.DENSE: Dense(),
    Variety.SPARSE: Sparse(),
    Variety.RAGGED: Ragged(),
}
_ONE_OBJECT = TensorSpec(Variety.DENSE, STANDARD["variant"], ())
_HOLE: tuple[Any, ...] = ()


def read_column(
    values: Sequence[Any],
    inputs: Inputs,
    settings: JoinSettings = NO_JOIN,
    target: Adapter | None = None,
) -> Column:
    """Return values of one variety and place; dense ones are arrays of one dtype."""
    if _is_of_objects(values, inputs):
        vector = object_vector(values)
        boxes = [
            NUMPY.masked((), object) if is_masked_scalar(value) else vector[index, ...]
            for index, value in enumerate(values)
        ]
        return Column(boxes, [_ONE_OBJECT] * len(values), inputs.operation.name)
    column = Column([], [], inputs.operation.name, target)
    holes = {}
    for index, value in enumerate(values):
        if settings.pads and _is_list(value, inputs) and is_uneven(value):
            even, holes[index] = _rectangular(value, settings.left_axis)
            tensor, spec = _read_scalars(even, inputs, index)
        else:
            tensor, spec = _read(value, inputs, index)
        column.values.append(tensor)
        column.specs.append(spec)
    column.require(lambda a, b: a.variety == b.variety and a.ragged_rank == b.ragged_rank)
    if column.variety == Variety.TENSOR_ARRAY:
        raise TypeError("a tensor array has no batched form")
    if target is not None:
        _require_convertible(column, target)
    if column.variety == Variety.DENSE:
        column = unified(column, settings)
        for index, mask in holes.items():
            column.values[index] = _with_padding(column.values[index], mask, settings.fill_value)
        return column
    column.require_one_place(column.not_blank())
    return column


def _is_of_objects(values: Sequence[Any], inputs: Inputs) -> bool:
    example = next((i for i, value in enumerate(values) if is_object(value, inputs)), None)
    others = [i for i, v in enumerate(values) if v is not None and not isinstance(v, (str, bytes))]
    if example is None:
        is_text = all(is_masked_scalar(values[index]) for index in others)
        return is_text and len({value is None for value in values}) == 2  # with some Nones
    for index in others:
        value = values[index]
        is_whole_list = type(value) in LISTS_AND_TUPLES and inputs.counts_as_leaf(value)
        if not is_whole_list and not is_object(value, inputs) and not is_masked_scalar(value):
            found = {example: an_instance(type(values[example]))}
            found[index] = phrase(_read(value, inputs, index)[1])
            raise TypeError(
                ", but ".join(f"{inputs.operation.name(i)} has {found[i]}" for i in sorted(found))
            )
    return True


def _is_list(value: object, inputs: Inputs) -> bool:
    """Tell whether `value` is a list or tuple that counts as one tensor."""
    return type(value) in LISTS_AND_TUPLES and (
        is_python_tensor(value) or inputs.counts_as_leaf(value)
    )


def _read(value: Any, inputs: Inputs, index: int) -> tuple[Any, TensorSpec]:
    """Return the spec of `value`, and itself or, if it is Python's, its `PythonTensor`."""
    name, cls = inputs.operation.name, type(value)
    try:
        if value is None or recognise(cls) or isinstance(value, CompositeTensor):
            return value, describe_value(value)
        if is_python_tensor(value) or _is_list(value, inputs):
            return _read_scalars(read_python_tensor(value, LISTS_AND_TUPLES), inputs, index)
    except TypeError as error:
        raise TypeError(f"in {name(index)}, {error}") from None
    found = an_instance(cls)
    if holds_no_values(value):
        raise TypeError(f"{name(index)} has {found}, which holds no values")
    if is_foreign_array(value):
        remedy = "convert it to a framework's array, or make it a container with register_node"
        raise TypeError(f"{name(index)} has {found}, an array that nest cannot batch; {remedy}")
    if cls in LISTS_AND_TUPLES:
        fault = "the list holds more than Python scalars, so it" if cls is list else found
        raise TypeError(f"in {name(index)}, {fault} is a container, not a tensor; {KEEP_WHOLE}")
    raise TypeError(f"in {name(index)}, {found} is no tensor, but a container")


def _read_scalars(tensor: PythonTensor, inputs: Inputs, index: int) -> tuple[Any, TensorSpec]:
    if not any(map(recognise, set(map(type, tensor.scalars)))):
        return tensor, TensorSpec(Variety.DENSE, tensor.usual_dtype, tensor.sizes)
    # NumPy's scalars, unlike Python's, bring their dtypes.
    readings = [_read(scalar, inputs, index) for scalar in tensor.scalars]
    column = Column([r[0] for r in readings], [r[1] for r in readings], "item {}".format)
    array = NUMPY.stack(unified(column).values, 0).reshape(tensor.sizes)
    return array, describe_value(array)


def is_uneven(value: Any) -> bool:
    """Tell whether nested lists differ in length somewhere, but not in depth."""
    levels = attempt(read_levels, value, LISTS_AND_TUPLES)
    return levels is not None and None in levels.sizes


def _rectangular(value: Any, left_axis: int | None) -> tuple[PythonTensor, list[bool]]:
    """Return a tensor with the longest size of each axis, and which of its scalars are holes.

    A hole has one of the other scalars, so that it does not affect the dtype.
    """
    sizes: list[int] = []
    level = [value]
    while level and LISTS_AND_TUPLES.issuperset(map(type, level)):
        width, is_left = max(map(len, level)), len(sizes) == left_axis
        gaps = [[_HOLE] * (width - len(row)) for row in level]
        pairs = zip(gaps, level, strict=True) if is_left else zip(level, gaps, strict=True)
        level = chained(chained(list(pairs)))
        sizes.append(width)
    holes = [scalar is _HOLE for scalar in level]
    stand_in = level[holes.index(False)] if level else None
    return PythonTensor(tuple(sizes), [stand_in if x is _HOLE else x for x in level]), holes


def _with_padding(array: Any, holes: list[bool], fill_value: object) -> Any:
    """Return `array` with the padding value in its `holes`."""
    if not holes:
        return array
    sources = NUMPY.xp.where(holes, -1, NUMPY.xp.arange(len(holes))).reshape(tuple(array.shape))
    return densify(adapter_of(array).reshape(array, [-1]), sources, padding_for(array, fill_value))


def _require_convertible(column: Column, target: Adapter) -> None:
    for index, value in enumerate(column.values):
        adapter = adapter_of(dense_part(value))
        if adapter is not NUMPY and adapter is not target:
            found = f"{column.name(index)} is in {adapter.name}"
            raise TypeError(f"xp is {target.name}, but {found}; convert it, or leave xp out")
