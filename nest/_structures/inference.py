"""Finding the narrowest schema for examples whose containers are alike."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from nest._base.errors import error_at
from nest._structures.axes import axes_of
from nest._structures.narrowing import narrowest, shared
from nest._structures.schema import HasSchema, Place, Schema, joined, lone, schema_of
from nest._structures.specs import batch_parts, optional_spec, sequence_spec
from nest._structures.stand_ins import holder_of, stands_in
from nest._structures.storage import AsStored
from nest._tensors.describing import describe_tensorflow_spec, is_one_tensor
from nest._tensors.spec import TensorSpec, Variety
from nest._traversal import IsLeaf, Plan, leaf_path, walker_of

CANNOT_DESCRIBE = "Cannot describe the value"
_MATCHING = AsStored(True, up_to=True, name="example {}".format, summary="Examples differ")


def infer(examples: tuple[Any, ...], is_leaf: IsLeaf = is_one_tensor) -> tuple[Plan, list[Any]]:
    """Return the examples' plan, and for each leaf a part, or the structure that all have there."""
    flat, plan = walker_of(None).plan(examples, is_leaf, _MATCHING, False)
    leaves: list[Any] = []
    for start in range(0, len(flat), len(examples)):
        try:
            leaves.append(_part(flat[start : start + len(examples)]))
        except (TypeError, ValueError) as error:
            raise error_at(leaf_path(plan.steps(), len(leaves)), CANNOT_DESCRIBE, error) from None
    return plan, leaves


def _part(values: list[Any]) -> Any:
    first = values[0]
    if isinstance(first, HasSchema) and all(first == other for other in values):
        return first
    if type(first) is not Place and not stands_in(first):
        return narrowest(values)
    values = list(map(opened, values))
    if type(values[0]) is not Place:
        return _schema(values) if walker_of(None).is_nested(values[0]) else narrowest(values)
    if len(values) == 1:
        return values[0].spec
    specs = [value.spec for value in values if type(value) is Place and value.spec.inside]
    if len(specs) < len(values) or len({spec.variety for spec in specs}) > 1:
        return narrowest(values)
    inside = _schema([spec.inside.places for spec in specs])
    if specs[0].variety is Variety.OPTIONAL:
        return optional_spec(inside)
    return sequence_spec(inside, shared_length(specs))


def _schema(nests: Sequence[Any]) -> Schema:
    plan, parts = infer(tuple(nests), None)
    return joined(plan, [schema_of(p) if isinstance(p, HasSchema) else p for p in parts])


def shared_length(sequences: Sequence[TensorSpec]) -> Any:
    return shared([axis for spec in sequences for axis in axes_of(spec) or ()])


def schema_for(value: object) -> Schema | None:
    """Return the schema of a structure, a dataset, an optional, a spec or a space of sequences."""
    if isinstance(value, HasSchema):
        return schema_of(value)
    if (holder := holder_of(value)) is None:
        spec = describe_tensorflow_spec(value)
        return spec and lone(spec)
    inside = _schema([holder.inside])
    if holder.is_stacked:
        return joined(inside.plan, batch_parts(inside, None))
    return lone((optional_spec if holder.variety is Variety.OPTIONAL else sequence_spec)(inside))


def opened(value: object) -> Any:
    """Return the places of the schema that `value` stands for, or else `value`."""
    schema = schema_for(value) if stands_in(value) else None
    return value if schema is None else schema.places
