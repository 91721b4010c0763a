"""Finding the narrowest schema for examples whose containers are alike."""

from __future__ import annotations

import contextlib
from typing import Any

from nest._base.errors import Path, StructureError, error_at
from nest._dtypes.dtype import STANDARD
from nest._structures.axes import batched
from nest._structures.comparing import are_equal
from nest._structures.narrowing import array_specs, narrowest
from nest._structures.schema import HasSchema, Schema, joined, lone, schema_of
from nest._structures.specs import optional_spec, sequence_spec
from nest._structures.stand_ins import holder_of, stands_in
from nest._structures.storage import AsStored, stored_plan
from nest._tensors.describing import describe_tensorflow_spec, is_one_tensor
from nest._tensors.spec import TensorSpec, Variety
from nest._traversal import (
    CONTAINERS_BUT_DICTS,
    ENTER,
    EVERYTHING,
    IsLeaf,
    Plan,
    leaf_path,
    walker_of,
)

CANNOT_DESCRIBE = "Cannot describe the value"
ANYTHING = TensorSpec(Variety.DENSE, STANDARD["variant"], ())
_MATCHING = AsStored(True, up_to=True, name="example {}".format, summary="Examples differ")


def infer(
    examples: tuple[Any, ...], is_leaf: IsLeaf = None, has_tensor_lists: bool = True
) -> tuple[Plan, list[Any]]:
    """Return the stored plan, and for each leaf a part, or the structure that all have there.

    Where `is_leaf` holds of any example, the part is `ANYTHING`.
    """
    walker, whole, classes = walker_of(None), set(), {dict}

    def visit(path: Path, row: tuple[Any, ...], number: int) -> object:
        if is_leaf is not None and any(map(is_leaf, row)):
            whole.add(number)
            return None
        classes.add(type(row[0]))
        return None if has_tensor_lists and is_one_tensor(row[0]) else ENTER

    asked = CONTAINERS_BUT_DICTS if is_leaf is None else EVERYTHING
    flat, plan = walker.columns(examples, visit, _MATCHING, asked, False)
    # Reading the steps would take a third of the time.
    if plan.num_leaves == 1 or not all(walker.table.kind_of(cls).is_basic for cls in classes):
        plan = stored_plan(plan)
    width = len(examples)
    leaves: list[Any] = array_specs(flat) if width == 1 else [None] * plan.num_leaves
    for number in whole:
        leaves[number] = ANYTHING
    for number in [number for number, spec in enumerate(leaves) if spec is None]:
        try:
            leaves[number] = _part(flat[number * width : (number + 1) * width], is_leaf)
        except (TypeError, ValueError) as error:
            raise error_at(leaf_path(plan.steps(), number), CANNOT_DESCRIBE, error) from None
    return plan, leaves


def _part(values: list[Any], is_leaf: IsLeaf) -> Any:
    """Optionals and sequences must be equal here. Merging them is left to `irregular`."""
    first = values[0]
    if isinstance(first, HasSchema) and all(first == other for other in values):
        return first
    schema = schema_for(first)
    if schema is None or (schema.lone_spec and not schema.has_insides and not holder_of(first)):
        try:
            return narrowest(values)
        except TypeError:
            if (nested := _as_containers(values, is_leaf)) is None:
                raise
            return nested
    for index, value in enumerate(values[1:], 1):
        if (other := schema_for(value)) is None or not are_equal(schema, other):
            raise TypeError(f"example {index} has another structure than example 0")
    return schema


def _as_containers(values: list[Any], is_leaf: IsLeaf) -> Schema | None:
    """A list of scalars is a container, if another example has a list of arrays in its place."""
    is_nested = walker_of(None).is_nested
    for guide in values[1:]:
        if is_nested(guide) and not is_one_tensor(guide):
            with contextlib.suppress(StructureError):
                return joined(*infer((guide, *values), is_leaf))
            break
    return None


def schema_for(value: object) -> Schema | None:
    """Return the schema of a structure, a dataset, an optional, a spec or a space of sequences."""
    if not stands_in(value):
        return None
    if isinstance(value, HasSchema):
        return schema_of(value)
    if (holder := holder_of(value)) is None:
        spec = describe_tensorflow_spec(value)
        return spec and lone(spec)
    plan, parts = infer((holder.inside,), has_tensor_lists=False)
    if holder.is_stacked:  # Gymnasium stacks no sequences, but puts them in a tuple.
        return joined(
            plan, [sequence_spec(p) if type(p) is Schema else batched(None, p) for p in parts]
        )
    inside = joined(plan, [schema_of(p) if isinstance(p, HasSchema) else p for p in parts])
    return lone((optional_spec if holder.variety is Variety.OPTIONAL else sequence_spec)(inside))
