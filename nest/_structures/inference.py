"""Finding the structure of example values."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from nest._base.errors import error_at
from nest._dtypes.promotion import promote
from nest._shapes.shape import TensorShape
from nest._structures.component import Component
from nest._structures.components import component_of
from nest._structures.nested import assemble
from nest._structures.storage import AsStored
from nest._structures.structure import Structure
from nest._tensors.describing import describe_value, is_one_tensor
from nest._tensors.elements import describe_each
from nest._tensors.python_values import is_python_tensor, read_python_tensor
from nest._tensors.spec import TensorSpec, phrase
from nest._traversal.plan import leaf_path
from nest._traversal.registry import walker_of

_MATCHING = AsStored(True, up_to=True, name="example {}".format, summary="Examples differ")


def structure_of(examples: Sequence[object]) -> Structure:
    flat, plan = walker_of(None).plan(tuple(examples), is_one_tensor, _MATCHING, False)
    steps = plan.steps()
    leaves: list[Structure] = []
    for start in range(0, len(flat), len(examples)):
        row = flat[start : start + len(examples)]
        try:
            is_given = isinstance(row[0], Structure) and all(row[0] == other for other in row)
            leaves.append(row[0] if is_given else component_of(_narrowest(row)))
        except (TypeError, ValueError) as error:
            path = leaf_path(steps, len(leaves))
            raise error_at(path, "Cannot describe the value", error) from None
    return assemble(steps, leaves)


def _spec_of(value: object) -> TensorSpec:
    return value._description if isinstance(value, Component) else describe_value(value)


def _narrowest(values: Sequence[Any]) -> TensorSpec:
    found = describe_each(values, "example", _spec_of)
    if len(found) == 1:
        return found[0]
    python = {i: read_python_tensor(v) for i, v in enumerate(values) if is_python_tensor(v)}
    # Arrays fix the dtype. Python scalars only need to fit it, and an empty list fits any.
    leader = next((i for i in range(len(values)) if i not in python), None)
    if leader is None:
        leader = next((i for i, tensor in python.items() if tensor.scalars), 0)
        dtypes = {found[i].dtype for i, tensor in python.items() if tensor.scalars}
        if len(dtypes) > 1 and "string" not in dtypes:
            found[leader] = found[leader]._replace(dtype=promote(dtypes))
    result = found[leader]
    for index, description in enumerate(found):
        if index in python and not python[index].misfits(result.dtype):
            description = description._replace(dtype=result.dtype)
        widened = {
            "sizes": TensorShape(result.sizes)
            .most_specific_compatible_shape(description.sizes)
            ._sizes,
            "dynamic_size": _shared(result.dynamic_size, description.dynamic_size),
            "infer_shape": _shared(result.infer_shape, description.infer_shape),
        }
        result = result._replace(**widened)  # type: ignore[arg-type]
        if result != description._replace(**widened):  # type: ignore[arg-type]
            other = f"example {index} has {phrase(found[index])}"
            raise TypeError(f"example {leader} has {phrase(found[leader])}, but {other}")
    return result


def _shared(a: bool | None, b: bool | None) -> bool | None:
    return a if a == b else None
