"""The leading shape by which a value is a batch of a structure's elements."""

from __future__ import annotations

from nest._base.errors import Difference, error_listing
from nest._base.wording import format_path
from nest._shapes.shape import Sizes, TensorShape
from nest._structures.checking import check
from nest._structures.fitting import describe_as
from nest._structures.schema import Schema
from nest._structures.specs import batched
from nest._tensors.spec import TensorSpec, Variety


def batch_shape(schema: Schema, value: object) -> TensorShape:
    leaves = check(schema, value, {}, adapt=_batched_like)
    shared, witness = TensorShape(None), 0
    disagreements = []
    for index, (spec, leaf) in enumerate(zip(schema.specs, leaves, strict=True)):
        leading = TensorShape(_leading_sizes(spec, describe_as(spec, leaf)))
        if not shared.is_compatible_with(leading):
            disagreements.append((index, leading, witness, shared))
        elif (merged := shared.merge_with(leading)) != shared:
            shared, witness = merged, index
    if not disagreements:
        return shared
    paths = schema.plan.paths()
    problems = [
        Difference(paths[at], f"the batch shape is {own}, but {others} at {format_path(paths[by])}")
        for at, own, by, others in disagreements
    ]
    raise error_listing("Batch shapes differ", problems)


def _leading_sizes(expected: TensorSpec, found: TensorSpec) -> Sizes | None:
    if expected.variety == Variety.TENSOR_ARRAY:
        return ()
    if found.sizes is not None and expected.sizes is not None:
        return found.sizes[: max(len(found.sizes) - len(expected.sizes), 0)]
    if found.sizes is not None and expected.variety == Variety.RAGGED:
        return found.sizes[: max(found.ragged_rank - expected.ragged_rank, 0)]
    return None


def _batched_like(spec: TensorSpec, leaf: object) -> TensorSpec:
    """Return `spec` with as many batch axes as `leaf` has, if it can have them."""
    try:
        result = spec
        for _ in _leading_sizes(spec, describe_as(spec, leaf)) or ():
            result = batched(result, None)
    except (TypeError, ValueError):
        return spec
    return result
