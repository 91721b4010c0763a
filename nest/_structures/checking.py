"""Checking values against a structure."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from nest._base.errors import Difference, StructureError, error_at, error_listing
from nest._base.wording import format_key, format_path
from nest._shapes.shape import Sizes, TensorShape, sizes_are_compatible
from nest._structures.storage import AsStored
from nest._tensors.describing import describe_value
from nest._tensors.python_values import is_python_tensor, read_python_tensor
from nest._tensors.spec import TensorSpec, Variety, phrase
from nest._traversal.differences import find_differences
from nest._traversal.layouts.layout import plan_of
from nest._traversal.plan import leaf_path
from nest._traversal.registry import walker_of

if TYPE_CHECKING:
    from nest._structures.component import Component
    from nest._structures.structure import Structure

_T = TypeVar("_T")

_MISFIT = "The value does not fit"
_MATCHING = AsStored(True, up_to=True, name=("the structure", "the value").__getitem__)


def validate(structure: Structure, value: object) -> list[Any]:
    """Return what `value` has for each component, or raise with all that is wrong."""
    return _checked_leaves(structure, value, leaf_fault)


def _checked_leaves(
    structure: Structure, value: object, fault_of: Callable[[Any, Any], str | None]
) -> list[Any]:
    walker = walker_of(None)
    try:
        leaves = walker.flatten_up_to(structure._template, value, None, _MATCHING)
    except StructureError as error:
        problems = list(error.problems)
    else:
        if not any(map(fault_of, structure._components, leaves)):
            return leaves
        problems = [Difference((), "it changed while it was being checked")]
    found = find_differences(walker.table, structure._template, value, None, _MATCHING, fault_of)
    raise error_listing(_MISFIT, found or problems)


def leaf_fault(component: Component, value: object) -> str | None:
    expected = component._description
    try:
        found = _describe_as(expected, value)
    except (TypeError, ValueError) as error:
        return f"expected {phrase(expected)}, but {str(error).rstrip('.')}"
    if found == expected or _fits(expected, found):
        return None
    return f"expected {phrase(expected)}, found {phrase(found)}"


def _describe_as(expected: TensorSpec, value: Any) -> TensorSpec:
    """Describe `value`, giving Python scalars the expected dtype if it can hold them."""
    if hasattr(value, "dtype") or expected.variety == Variety.NONE or not is_python_tensor(value):
        return getattr(value, "_description", None) or describe_value(value)
    tensor = read_python_tensor(value)
    if misfits := tensor.misfits(expected.dtype):
        raise TypeError(f"found {format_key(misfits[0])}, which does not fit")
    return TensorSpec(Variety.DENSE, expected.dtype, tensor.sizes)


def _fits(expected: TensorSpec, found: TensorSpec) -> bool:
    if expected.dtype != found.dtype or not sizes_are_compatible(expected.sizes, found.sizes):
        return False
    if found.variety == Variety.DENSE and expected.variety == Variety.RAGGED:
        return expected.ragged_rank == 0
    if found.variety == expected.variety == Variety.TENSOR_ARRAY:
        return expected.dynamic_size in (None, found.dynamic_size)
    return found._replace(sizes=None) == expected._replace(sizes=None)


def batch_shape(structure: Structure, value: object) -> TensorShape:
    leaves = _checked_leaves(structure, value, _batch_fault)
    shared, witness = TensorShape(None), 0
    disagreements = []
    for index, (component, leaf) in enumerate(zip(structure._components, leaves, strict=True)):
        expected = component._description
        leading = TensorShape(_leading_sizes(expected, _describe_as(expected, leaf)))
        if not shared.is_compatible_with(leading):
            disagreements.append((index, leading, witness, shared))
        elif (merged := shared.merge_with(leading)) != shared:
            shared, witness = merged, index
    if not disagreements:
        return shared
    paths = structure._layout.paths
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


def _batch_fault(component: Component, value: object) -> str | None:
    batched = component
    try:
        found = _describe_as(component._description, value)
    except (TypeError, ValueError):
        return leaf_fault(component, value)
    for _ in _leading_sizes(component._description, found) or ():
        batched = batched._batch(None)
    return leaf_fault(batched, value)


def each_component(structure: Structure, summary: str, use: Callable[[Component], _T]) -> list[_T]:
    """Return `use` of each component, adding the path to a `TypeError` or `ValueError`."""
    results: list[_T] = []
    try:
        for component in structure._components:
            results.append(use(component))
    except (TypeError, ValueError) as error:
        path = leaf_path(plan_of(structure._layout).steps(), len(results))
        raise error_at(path, summary, error) from None
    return results
