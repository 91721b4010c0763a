"""The `Layout` class."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from typing import Any

from nest._base.classes import Opaque
from nest._base.errors import Path, StructureError, error_at
from nest._base.exporting import exported
from nest._base.wording import type_name
from nest._traversal.engines.dynamo import set_traced_version, untraced
from nest._traversal.engines.plan import (
    Step,
    fold,
    hashed_parts,
    leaf_count,
    source_text,
    step_path,
)
from nest._traversal.engines.selected import Plan
from nest._traversal.engines.shared import IsLeaf
from nest._traversal.engines.tracing import traceable, traced_plan
from nest._traversal.kinds.described import Blueprint
from nest._traversal.kinds.kind import Node
from nest._traversal.operations import layout_format
from nest._traversal.rules.matching import SAME_TYPES, Matching
from nest._traversal.rules.registry import DEFAULT, Registry, walker_of

_NO_LEAVES: frozenset[int] = frozenset()
_NAMES = ("the layout", "the structure")
_SAME_TYPES = Matching(True, name=_NAMES)
_ANY_TYPES = Matching(False, name=_NAMES)
_UP_TO_SAME_TYPES = Matching(True, up_to=True, name=_NAMES)
_UP_TO_ANY_TYPES = Matching(False, up_to=True, name=_NAMES)


@exported
@traceable
def flatten_with_layout(
    structure: object, *, is_leaf: IsLeaf = None, registry: Registry | None = None
) -> tuple[list[Any], Layout]:
    """Return the leaves of a nest, and the `Layout` that packs them back, like JAX's treedef.

    >>> nest.flatten_with_layout({"a": [1, 2]})
    ([1, 2], Layout({'a': [*, *]}))

    Args:
        structure: A nest, or a single leaf.
        is_leaf: A predicate; subtrees for which it is true are treated as leaves.
        registry: Which classes are containers; by default, the global rules.

    Returns:
        A list of the leaves, as from `flatten`, and a layout that keeps none of them alive.

    Raises:
        NestingError: If the nest contains itself, or is more than 1,000 levels deep.
    """
    walker = DEFAULT.walker if registry is None else walker_of(registry)
    leaves, plan = walker.plan((structure,), is_leaf, SAME_TYPES, "settings")
    layout = walker.allocate(Layout)
    layout._plan = plan
    is_plain = is_leaf is None and registry is None
    layout._whole = _NO_LEAVES if is_plain else _containers(leaves, registry)
    return leaves, layout


def _containers(leaves: list[Any], registry: Registry | None) -> frozenset[int]:
    """Number the leaves that are containers, by default or to `registry`, but were kept whole."""
    numbers: set[int] = set()
    for each in (None,) if registry is None else (None, registry):
        are_nested = map(walker_of(each).is_nested, leaves)
        numbers.update(itertools.compress(itertools.count(), are_nested))
    return frozenset(numbers)


def layout_of(plan: Plan, whole: Iterable[int] = ()) -> Layout:
    """Wrap a plan that holds no leaf. `whole` numbers containers kept as leaves."""
    layout = object.__new__(Layout)
    layout._plan = plan
    layout._whole = frozenset(whole)
    return layout


def plan_of(layout: Layout) -> Plan:
    return layout._plan


class Description:
    """A base for what stands, at the top level, for the nest that it describes."""

    __slots__ = ()

    def _described(self) -> Plan:
        raise NotImplementedError


def is_any_described(a: object, b: object) -> bool:
    return issubclass(type(a), Description) or issubclass(type(b), Description)


@untraced
def described(value: Any, is_leaf: IsLeaf) -> Any:
    """Return the nest that `value` stands for, unless `is_leaf` keeps it whole."""
    if not issubclass(type(value), Description) or (is_leaf is not None and is_leaf(value)):
        return value
    steps = value._described().steps()
    leaves: list[Any] = [...] * leaf_count(steps)
    return fold(steps, leaves, _blueprint)


def _blueprint(step: Step, children: list[Any]) -> Blueprint:
    return Blueprint(Node(step.kind, step.type, step.keys, children, step.context), step.extras)


def beside_blueprints(is_leaf: IsLeaf) -> IsLeaf:
    """Return an `is_leaf` that is not asked about the parts of a described nest."""
    if is_leaf is None:
        return None
    return lambda subtree: (
        type(subtree) is not Blueprint and subtree is not ... and is_leaf(subtree)
    )


def as_template(layout: Layout, is_leaf: IsLeaf) -> tuple[Any, IsLeaf]:
    return described(layout, is_leaf), beside_blueprints(is_leaf)


def stands_for_nest(value: object, is_leaf: IsLeaf) -> bool:
    return type(value) is Layout and (is_leaf is None or not is_leaf(value))


@exported
class Layout(Opaque, Description):
    """A nest without its leaves, like JAX's treedef. `flatten_with_layout` makes one.

    >>> _, layout = nest.flatten_with_layout({"b": 1, "a": (2,)})
    >>> layout.paths, layout.pack([20, 10])
    ((('a', 0), ('b',)), {'b': 10, 'a': (20,)})

    A layout is hashable and can be pickled. Equal layouts pack alike, so one can be a cache's key:
    `==` compares exact types, key order, static fields, the contexts of registered classes and
    instance attributes. Attributes that are derived from the leaves, and caches, don't count.
    """

    __slots__ = ("_plan", "_whole")
    _plan: Plan
    _whole: frozenset[int]

    def __init__(self) -> None:
        raise TypeError("A Layout comes from flatten_with_layout(structure).")

    @property
    def num_leaves(self) -> int:
        """The number of leaves that `pack` takes."""
        return self._plan.num_leaves

    @property
    def paths(self) -> tuple[Path, ...]:
        """The path of each leaf, in flatten order."""
        return self._plan.paths()

    def pack(self, leaves: Iterable[object]) -> Any:
        """Return the nest that the layout describes, with `leaves` as its leaves.

        Args:
            leaves: `num_leaves` values, in the order of `flatten`. It may be any iterable but a
                string, a mapping or a set.

        Returns:
            A new nest.

        Raises:
            StructureError: If there are too many or too few, or a container cannot be rebuilt.
            TypeError: If `leaves` is not such an iterable.
        """
        return _pack(self._plan, leaves)

    def flatten(
        self,
        structure: object,
        *,
        check_types: bool = True,
        is_leaf: IsLeaf = None,
        registry: Registry | None = None,
    ) -> list[Any]:
        """Check that a nest matches the layout, and return its leaves in the layout's order.

        A container that was kept whole when the layout was made is a leaf here too.

        Args:
            structure: A nest with the layout's containers and keys.
            check_types: Whether containers must also be of the same type.
            is_leaf: A predicate; subtrees for which it is true are treated as leaves.
            registry: Which classes are containers; by default, the global rules.

        Returns:
            A list of `num_leaves` leaves.

        Raises:
            StructureError: If the nest does not match.
        """
        matching = _SAME_TYPES if check_types else _ANY_TYPES
        return walker_of(registry).follow(self._plan, structure, is_leaf, matching, self._whole)

    def flatten_up_to(
        self,
        structure: object,
        *,
        check_types: bool = True,
        is_leaf: IsLeaf = None,
        registry: Registry | None = None,
    ) -> list[Any]:
        """Return the subtrees that a nest has in the places of the layout's leaves.

        >>> _, layout = nest.flatten_with_layout({"a": 0, "b": 0})
        >>> layout.flatten_up_to({"a": [1, 2], "b": 3})
        [[1, 2], 3]

        Args:
            structure: A nest of which the layout is a prefix.
            check_types: Whether containers must also be of the same type.
            is_leaf: A predicate; subtrees for which it is true are treated as leaves.
            registry: Which classes are containers; by default, the global rules.

        Returns:
            A list of `num_leaves` subtrees or leaves.

        Raises:
            StructureError: If the layout is not a prefix of the nest.
        """
        matching = _UP_TO_SAME_TYPES if check_types else _UP_TO_ANY_TYPES
        return walker_of(registry).follow(self._plan, structure, is_leaf, matching, _NO_LEAVES)

    def _described(self) -> Plan:
        return self._plan

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Layout):
            return NotImplemented
        return self._plan == other._plan

    def __hash__(self) -> int:
        try:
            return hash(self._plan)
        except TypeError as error:
            raise _hashing_error(self._plan, error) from error

    def __repr__(self) -> str:
        return f"Layout({source_text(self._plan.steps(), ['*'] * self.num_leaves)})"

    def __getstate__(self) -> tuple[Any, ...]:
        records = layout_format.dump_steps(self._plan.steps())
        return layout_format.VERSION, records, sorted(self._whole)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        version, records, whole = state
        self._plan = Plan(layout_format.load_steps(version, records))
        self._whole = frozenset(whole)

    def __copy__(self) -> Layout:
        return self

    def __deepcopy__(self, memo: object) -> Layout:
        return self


def _pack(plan: Plan, leaves: Iterable[object]) -> Any:
    return plan.pack(leaves)


# What torch.compile traces, whichever engine made the layout.
set_traced_version(_pack, lambda plan, leaves: traced_plan(plan).pack(leaves))
set_traced_version(vars(Layout)["paths"].fget, lambda layout: traced_plan(plan_of(layout)).paths())


def _hashing_error(plan: Plan, error: TypeError) -> StructureError:
    steps = plan.steps()
    for step in steps:
        try:
            hash(tuple(hashed_parts(step)))
        except TypeError:
            break
    summary = f"Cannot hash the layout of the {type_name(step.type)}"
    detail = f"its keys, static fields and context must be hashable ({error})"
    return error_at(step_path(steps, step), summary, detail)
