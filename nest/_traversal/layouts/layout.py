"""The `Layout` class."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from nest._base.errors import Path, error_at, locate
from nest._base.exporting import exported
from nest._base.opaque import Opaque
from nest._base.wording import type_name
from nest._traversal.engines.python_engine import IsLeaf, leaves_for, walk
from nest._traversal.engines.selected import assemble
from nest._traversal.kinds.kind import Node
from nest._traversal.kinds.proxies import unwrapped
from nest._traversal.layouts import pickling
from nest._traversal.layouts.program import compile_steps
from nest._traversal.layouts.source_text import source_text
from nest._traversal.matching import Matching
from nest._traversal.plan import Step, leaf_paths, places_backwards, step_path
from nest._traversal.registry import Registry, walker_of
from nest._traversal.table import Table

_NAMES = ("the layout", "the structure").__getitem__


def flatten_with_layout(
    structure: object, *, is_leaf: IsLeaf = None, registry: Registry | None = None
) -> tuple[list[Any], Layout]:
    """Return the leaves of `structure`, and the `Layout` that packs them back.

    >>> nest.flatten_with_layout({"a": [1, 2]})
    ([1, 2], Layout({'a': [*, *]}))
    """
    steps: list[Step] = []
    leaves = walk(walker_of(registry).table, structure, is_leaf, steps, False)
    whole: list[int] = []
    if is_leaf is not None or registry is not None:
        kind_of = walker_of(None).table.kind_of
        whole = [i for i, leaf in enumerate(leaves) if kind_of(type(leaf)).opens(leaf)]
    return leaves, layout_of(steps, whole)


def layout_of(steps: Sequence[Step], whole: Iterable[int] = ()) -> Layout:
    """Make a layout. `whole` numbers the leaves that were containers, kept whole by request."""
    layout = object.__new__(Layout)
    layout._set(tuple(steps), whole)
    return layout


@exported
class Layout(Opaque):
    """A structure without its leaves, as `flatten_with_layout` returns it.

    >>> _, layout = nest.flatten_with_layout({"b": 1, "a": (2,)})
    >>> layout.paths, layout.pack([20, 10])
    ((('a', 0), ('b',)), {'b': 10, 'a': (20,)})

    Equal layouts pack alike, so one can key a cache: they compare exact types, key order, static
    fields and contexts. A container's other attributes are no part of a layout.
    """

    __slots__ = ("_count", "_hash", "_identity", "_program", "_steps", "_whole")

    def __init__(self) -> None:
        raise TypeError("A Layout comes from flatten_with_layout(structure).")

    def _set(self, steps: tuple[Step, ...], whole: Iterable[int]) -> None:
        self._steps = steps
        self._count = steps[-1][5] if steps else 1
        self._whole = frozenset(whole)
        self._program: tuple[Any, ...] = ()
        self._identity: tuple[tuple[Any, ...], list[list[type]]] | None = None
        self._hash: int | None = None

    @property
    def num_leaves(self) -> int:
        """The number of leaves that `pack` takes."""
        return self._count

    @property
    def paths(self) -> tuple[Path, ...]:
        """The path of each leaf, in flatten order."""
        return tuple(leaf_paths(self._steps))

    def pack(self, leaves: Iterable[object]) -> Any:
        """Return the structure, with `leaves` as its leaves."""
        if type(leaves) is not list or len(leaves) != self._count:
            leaves = leaves_for(self._steps, self._count, leaves)
        if not self._program:
            if not self._steps:
                return leaves[0]
            self._program = compile_steps(self._steps)
        return assemble(self._program, self._steps, leaves)

    def flatten(
        self,
        structure: object,
        *,
        check_types: bool = True,
        is_leaf: IsLeaf = None,
        registry: Registry | None = None,
    ) -> list[Any]:
        """Return the leaves of `structure`, which must match the layout, in the layout's order.

        Containers are opened, or kept whole, as they were when the layout was made.
        """
        table = walker_of(registry).table
        matching = Matching(check_types, name=_NAMES)
        leaves: list[Any] = []
        pending = [structure]
        for step, prefix, entry in places_backwards(self._steps):
            subtree = pending.pop()
            if step is None and self._count - len(leaves) - 1 in self._whole:
                leaves.append(subtree)
                continue
            try:
                is_stopped = is_leaf is not None and is_leaf(subtree)
                found = None if is_stopped else _split_like(step, subtree, table)
                if step is None and found is None:
                    leaves.append(subtree)
                    continue
                # The keys stand in for the children, of which only the number matters.
                expected = step and (step[0], step[1], step[2], step[2], step[3])
                pending += matching.align(expected, found, (..., subtree), 1)
            except Exception as error:
                locate(error, prefix + entry)
                raise
        leaves.reverse()
        return leaves

    def _identify(self) -> tuple[tuple[Any, ...], list[list[type]]]:
        if self._identity is None:
            parts = tuple(_comparable(step) for step in self._steps)
            self._identity = parts, [_types_within([step[2], step[3]]) for step in self._steps]
        return self._identity

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Layout):
            return NotImplemented
        return self._identify() == other._identify()

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash(tuple(map(self._hash_step, self._steps)))
        return self._hash

    def _hash_step(self, step: Step) -> int:
        try:
            return hash(_comparable(step))
        except TypeError as error:
            summary = f"Cannot hash the layout of the {type_name(step[1])}"
            detail = f"its keys, static fields and context must be hashable ({error})"
            raise error_at(step_path(self._steps, step), summary, detail) from error

    def __repr__(self) -> str:
        return f"Layout({source_text(self._steps, ['*'] * self._count)})"

    def __getstate__(self) -> tuple[Any, ...]:
        return pickling.VERSION, pickling.dump_steps(self._steps), sorted(self._whole)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._set(pickling.load_steps(state[0], state[1]), state[2])

    def __copy__(self) -> Layout:
        return self

    def __deepcopy__(self, memo: object) -> Layout:
        return self


def _split_like(step: Step | None, subtree: object, table: Table) -> Node | None:
    if step is not None and type(subtree) is step[1]:
        return unwrapped(step[0]).split(subtree)
    return table.split(subtree)


def _comparable(step: Step) -> tuple[Any, ...]:
    kind, cls, keys, context, _, end = step
    return kind.origin(), id(cls), keys, context, end


def _types_within(values: list[Any]) -> list[type]:
    """Return the types of `values` and their parts: 1, 1.0 and True are equal, but pack apart."""
    types = []
    seen = set()
    while values:
        value = values.pop()
        types.append(type(value))
        if isinstance(value, tuple):
            values += value
        elif isinstance(value, frozenset):
            types += sorted(map(type, value), key=id)
        elif isinstance(value, (list, dict)) and id(value) not in seen:
            seen.add(id(value))
            values += value.items() if isinstance(value, dict) else value
    return types
