"""The structure of a nest."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import attrs

from nest._base.errors import StructureError, error_at
from nest._base.exporting import exported
from nest._base.wording import format_value
from nest._structures.checking import each_component
from nest._structures.component import Component
from nest._structures.storage import stored_steps
from nest._structures.structure import Structure
from nest._traversal.engines.selected import Plan
from nest._traversal.layouts.layout import Layout, layout_of, plan_of
from nest._traversal.layouts.source_text import source_text
from nest._traversal.matching import SAME_TYPES
from nest._traversal.plan import Step, leaf_path, rebuild
from nest._traversal.registry import walker_of


@exported
@attrs.frozen(init=False, repr=False, eq=False, getstate_setstate=False)
class NestedStructure(Structure):
    """Describes a nest, given the same nest with a structure at each leaf.

    >>> scalar = nest.TensorStructure("int32", [])
    >>> nest.NestedStructure({"a": [scalar], "b": nest.NestedStructure((scalar,))})
    NestedStructure({'a': [TensorStructure('int32', [])], 'b': (TensorStructure('int32', []),)})

    Dicts, lists, tuples, namedtuples and records are kept as they are. Any other mapping is
    stored as a dict, a subclass of list as a list, and any other sequence as a tuple.
    """

    _own_layout: Layout
    _own_components: tuple[Component, ...]
    _cached_template: list[Any]  # empty until first used

    def __init__(self, nested_structure: object) -> None:
        leaves, plan = walker_of(None).plan((nested_structure,), None, SAME_TYPES, False)
        steps = plan.steps()
        for index, leaf in enumerate(leaves):
            if not isinstance(leaf, Structure):
                remedy = "; write NoneStructure()" if leaf is None else ""
                detail = f"found {format_value(leaf)}{remedy}"
                raise error_at(leaf_path(steps, index), "Expected a Structure", detail)
        if not steps:
            raise StructureError(
                "NestedStructure takes a nest of structures; use a lone one as it is."
            )
        assembled = assemble(steps, leaves)
        self.__setstate__((assembled._layout, assembled._components))

    @property
    def nested_structure(self) -> Any:
        """A new copy of the nest, with a structure at each leaf."""
        return self._own_layout.pack(self._own_components)

    @property
    def _components(self) -> tuple[Component, ...]:
        return self._own_components

    @property
    def _layout(self) -> Layout:
        return self._own_layout

    @property
    def _template(self) -> Any:
        if not self._cached_template:
            self._cached_template.append(self.nested_structure)
        return self._cached_template[0]

    def _map(self, change: Callable[[Component], Component]) -> Structure:
        return _nested(
            self._own_layout, each_component(self, "Cannot change the batch axis", change)
        )

    def _paired(self, other: object) -> list[Any] | None:
        """Return the components of `other` in the order of ours; None if the nests differ."""
        if not isinstance(other, NestedStructure):
            return None
        try:
            return walker_of(None).flatten_up_to(self._template, other._template, None, SAME_TYPES)
        except StructureError:
            return None

    def is_compatible_with(self, other: Structure) -> bool:
        """Tell whether one value could fit both structures."""
        paired = self._paired(other)
        return paired is not None and all(
            map(Component.is_compatible_with, self._components, paired)
        )

    def __eq__(self, other: object) -> bool:
        return self._paired(other) == list(self._components)

    def __hash__(self) -> int:
        # Keys that have no order leave the order of the components open.
        return hash(sum(map(hash, self._components)))

    def __repr__(self) -> str:
        texts = [repr(component) for component in self._components]
        return f"NestedStructure({source_text(plan_of(self._own_layout).steps(), texts)})"

    def __getstate__(self) -> tuple[Layout, tuple[Component, ...]]:
        return self._own_layout, self._own_components

    def __setstate__(self, state: tuple[Layout, tuple[Component, ...]]) -> None:
        self.__attrs_init__(*state, [])


def _nested(layout: Layout, components: Sequence[Component]) -> NestedStructure:
    structure = object.__new__(NestedStructure)
    structure.__setstate__((layout, tuple(components)))
    return structure


def assemble(steps: Sequence[Step], leaves: Sequence[Any]) -> Structure:
    """Return the structure that has these containers, and a structure at each leaf."""
    if not steps:
        return leaves[0]  # type: ignore[no-any-return]
    stored = stored_steps(steps)
    if NestedStructure in map(type, leaves):
        inlined = rebuild(stored, [leaf._template for leaf in leaves])
        leaves, plan = walker_of(None).plan((inlined,), None, SAME_TYPES, False)
        stored = plan.steps()
    return _nested(layout_of(Plan(stored)), leaves)
