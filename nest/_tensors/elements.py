"""Several nests given as one argument, and what each has at one path."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from nest._base.errors import StructureError
from nest._base.wording import an_instance
from nest._tensors.describing import describe_value
from nest._tensors.spec import TensorSpec


def as_elements(elements: Iterable[object], name: str) -> tuple[Any, ...]:
    """Return the nests that one argument holds; there must be some."""
    if type(elements) is list and elements:
        return tuple(elements)
    is_one_nest = isinstance(elements, (str, bytes, Mapping)) or hasattr(elements, "_fields")
    if is_one_nest or not (isinstance(elements, Iterable) or hasattr(elements, "__getitem__")):
        raise TypeError(f"{name} must be a list of nests, not {an_instance(type(elements))}.")
    if not (found := tuple(elements)):
        raise StructureError(f"{name} is empty: without element 0, the structure is unknown.")
    return found


def describe_each(
    values: Sequence[Any], noun: str, describe: Callable[[Any], TensorSpec] = describe_value
) -> list[TensorSpec]:
    """Describe `values`. An error names the one at fault as, say, "example 3"."""
    specs: list[TensorSpec] = []
    try:
        for value in values:
            specs.append(describe(value))
    except TypeError as error:
        where = f"in {noun} {len(specs)}, " if len(values) > 1 else ""
        raise TypeError(f"{where}{error}") from None
    return specs
