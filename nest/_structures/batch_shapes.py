"""Finding the leading shape by which a value is a batch of a structure's elements."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from nest._base.errors import Difference, Path, StructureError, error_listing
from nest._base.wording import format_path
from nest._shapes.shape import Sizes, TensorShape
from nest._structures.axes import batch_parts, is_batched_inside
from nest._structures.checking import check
from nest._structures.fitting import read_as
from nest._structures.pairing import items_of, leaves_of
from nest._structures.schema import Schema, joined, lone
from nest._structures.specs import dense_spec, optional_spec
from nest._structures.stand_ins import describe_leaf, holds_objects
from nest._tensors.python_values import MAX_RANK
from nest._tensors.spec import TensorSpec, Variety


def batch_shape(schema: Schema, value: object) -> TensorShape:
    try:
        leaves = list(_leaves(schema, value))
    except StructureError:
        # This lists every wrong container. The leaves have batch axes, so any will do.
        check(schema.fold("Cannot check", _any_leaf, joined, is_batched_inside), value)
        raise
    shape = _shared_shape([(path, _leading_sizes(spec, leaf)) for path, spec, leaf in leaves])
    undecided = (leaf for _, spec, leaf in leaves if spec.inside or spec.sizes is not None)
    if shape.rank is None and (lengths := next(filter(None, map(_first_lengths, undecided)), ())):
        # A list does not say how many of its levels are the batch's: take the fewest that fit.
        for rank in range(len(lengths) + 1):
            with contextlib.suppress(StructureError):
                check(_batched(schema, lengths[:rank]), value)
                return TensorShape(lengths[:rank])
    check(_batched(schema, shape._sizes or ()), value)
    return shape


def _any_leaf(spec: TensorSpec, inside: Schema | None = None) -> TensorSpec:
    anything = dense_spec("variant", ())
    return optional_spec(inside or lone(anything)) if spec.variety is Variety.OPTIONAL else anything


def _leaves(schema: Schema, value: object) -> Iterator[tuple[Path, TensorSpec, Any]]:
    """Yield the leaves, and those within optionals that are batched by padding."""
    pending: list[tuple[Path, Schema, object]] = [((), schema, value)]
    for start, schema, value in pending:
        for path, spec, leaf in zip(
            schema.plan.paths(), schema.specs, leaves_of(schema, value), strict=True
        ):
            if not is_batched_inside(spec):
                yield (*start, *path), spec, leaf
            elif leaf is not None:
                pending.append(((*start, *path), spec.inside, leaf))


def _leading_sizes(expected: TensorSpec, leaf: object) -> Sizes | None:
    """None if `leaf` does not tell, or is no batch at all."""
    if expected.variety == Variety.TENSOR_ARRAY:
        return ()
    if expected.inside is not None or expected.variety == Variety.NONE:
        return None
    if expected.dtype == "variant" and not holds_objects(leaf):
        return None
    try:
        if (levels := read_as(expected, leaf)) is None:
            found = describe_leaf(leaf)
        else:  # An empty list does not tell its rank.
            found = expected._replace(sizes=levels.sizes if levels.items else None)
    except (TypeError, ValueError):
        return None
    if found.sizes is not None and expected.sizes is not None:
        rank = len(found.sizes) - len(expected.sizes)
    elif found.sizes is not None and expected.variety == Variety.RAGGED:
        rank = found.ragged_rank - expected.ragged_rank
    else:
        return None
    return found.sizes[:rank] if rank >= 0 else None


def _shared_shape(leading: list[tuple[Path, Sizes | None]]) -> TensorShape:
    shared, problems = TensorShape(None), []
    source: Path = ()
    for path, sizes in leading:
        if not shared.is_compatible_with(sizes):
            others = f"{shared} at {format_path(source)}"
            problems.append(
                Difference(path, f"the batch shape is {TensorShape(sizes)}, but {others}")
            )
        elif (merged := shared.merge_with(sizes)) != shared:
            shared, source = merged, path
    if problems:
        raise error_listing("Batch shapes differ", problems)
    return shared


def _first_lengths(value: Any) -> Sizes:
    """Return the length of a list, of its first item that is not None, and so on."""
    lengths: list[int] = []
    while len(lengths) < MAX_RANK and (items := items_of(value)) is not None:
        lengths.append(len(items))
        value = next((item for item in items if item is not None), None)
    return tuple(lengths)


def _batched(schema: Schema, sizes: Sizes) -> Schema:
    for size in reversed(sizes):
        schema = joined(schema.plan, batch_parts(schema, size))
    return schema
