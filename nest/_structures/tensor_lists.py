"""Between a value and the flat list of its plain arrays."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from nest._base.errors import error_at
from nest._base.wording import counted
from nest._structures.checking import each_component, leaf_fault, validate
from nest._tensors.python_values import is_python_tensor, read_python_tensor
from nest._traversal.flat_sequences import check_ordered

if TYPE_CHECKING:
    from nest._structures.component import Component
    from nest._structures.structure import Structure


def to_tensor_list(structure: Structure, value: object) -> list[Any]:
    leaves = iter(validate(structure, value))

    def open_next(component: Component) -> Iterable[Any]:
        leaf = next(leaves)
        if is_python_tensor(leaf):
            leaf = read_python_tensor(leaf).to_numpy(component._description.dtype)
        return component._open(leaf)

    return list(itertools.chain(*each_component(structure, "Cannot open the value", open_next)))


def from_tensor_list(structure: Structure, flat: Iterable[object]) -> Any:
    check_ordered(flat)
    count = len(structure.flat_types)
    items = list(itertools.islice(flat, count + 1))
    if len(items) != count:
        found = "more" if len(items) > count else len(items)
        detail = f"the structure has {counted(count, 'tensor')}, but the list has {found}"
        raise error_at((), "The tensor list does not fit", detail)
    remaining = iter(items)

    def close_next(component: Component) -> Any:
        value = component._close(list(itertools.islice(remaining, len(component._flat_form()))))
        if fault := leaf_fault(component, value):
            raise TypeError(fault)
        return value

    return structure._layout.pack(
        each_component(structure, "The tensor list does not fit", close_next)
    )
