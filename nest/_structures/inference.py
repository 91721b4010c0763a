"""Finding the narrowest spec for each leaf of some examples."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from nest._base.errors import error_at
from nest._dtypes.dtype import STANDARD, DType
from nest._dtypes.promotion import promote
from nest._structures.axes import axes_of, with_axes
from nest._structures.fitting import OBJECT_DTYPES, holds_objects
from nest._structures.schema import HasSchema, describe_leaf
from nest._structures.storage import AsStored
from nest._tensors.describing import is_one_tensor
from nest._tensors.python_values import is_python_tensor, read_python_tensor
from nest._tensors.spec import TensorSpec, phrase
from nest._traversal import Plan, leaf_path, untraced, walker_of

_MATCHING = AsStored(True, up_to=True, name="example {}".format, summary="Examples differ")


@untraced
def infer(examples: tuple[object, ...]) -> tuple[Plan, list[TensorSpec | HasSchema]]:
    """Return the examples' plan, and for each leaf a spec, or the structure that all have there."""
    flat, plan = walker_of(None).plan(examples, is_one_tensor, _MATCHING, False)
    leaves: list[TensorSpec | HasSchema] = []
    for start in range(0, len(flat), len(examples)):
        row = flat[start : start + len(examples)]
        try:
            is_given = isinstance(row[0], HasSchema) and all(row[0] == other for other in row)
            leaves.append(row[0] if is_given else _narrowest(row))
        except (TypeError, ValueError) as error:
            path = leaf_path(plan.steps(), len(leaves))
            raise error_at(path, "Cannot describe the value", error) from None
    return plan, leaves


def _narrowest(values: Sequence[Any]) -> TensorSpec:
    found = _describe_each(values)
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
    found = _with_one_dtype_for_objects(values, found)
    result = found[leader]
    for index, spec in enumerate(found):
        if index in python and not python[index].misfits(result.dtype):
            spec = spec._replace(dtype=result.dtype)
        if _widened(result, spec) != _widened(spec, result):
            other = f"example {index} has {phrase(found[index])}"
            raise TypeError(f"example {leader} has {phrase(found[leader])}, but {other}")
        result = _widened(result, spec)
    return result


def _with_one_dtype_for_objects(values: Sequence[Any], found: list[TensorSpec]) -> list[TensorSpec]:
    """Arrays of objects fit both `string` and `variant`; the other examples decide which."""
    if not {spec.dtype for spec in found} >= OBJECT_DTYPES:
        return found
    pairs = list(zip(map(holds_objects, values), found, strict=True))
    fixed = (spec.dtype for is_free, spec in pairs if not is_free and spec.dtype in OBJECT_DTYPES)
    dtype: DType = next(fixed, STANDARD["variant"])
    return [spec._replace(dtype=dtype) if is_free else spec for is_free, spec in pairs]


def _widened(spec: TensorSpec, other: TensorSpec) -> TensorSpec:
    """Return `spec` without the sizes, names and flags in which `other` differs."""
    if spec == other:
        return spec
    own, others = axes_of(spec), axes_of(other)
    has_rank = own is not None and others is not None and len(own) == len(others)
    widened = with_axes(spec, list(map(_shared, own or (), others or ())) if has_rank else None)
    return widened._replace(
        dynamic_size=_shared(spec.dynamic_size, other.dynamic_size),
        infer_shape=_shared(spec.infer_shape, other.infer_shape),
    )


def _shared(a: Any, b: Any) -> Any:
    return a if a == b else None


def _describe_each(values: Sequence[Any]) -> list[TensorSpec]:
    specs: list[TensorSpec] = []
    try:
        for value in values:
            specs.append(describe_leaf(value))
    except TypeError as error:
        where = f"in example {len(specs)}, " if len(values) > 1 else ""
        raise TypeError(f"{where}{error}") from None
    return specs
