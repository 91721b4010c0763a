"""A structure as plain data. Every module but the classes' own works on this."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

from nest._base.classes import Immutable
from nest._base.errors import Path, StructureError, error_at
from nest._structures.storage import LONE_LEAF, stored_plan
from nest._tensors.spec import Placeholder, TensorSpec, Variety
from nest._traversal import MAX_DEPTH, SAME_TYPES, Plan, fold, leaf_path, too_deep, walker_of

_T = TypeVar("_T")
_inside_of = operator.attrgetter("inside")


class Place(Placeholder):
    """Holds a spec within a nest. A spec alone is a tuple, which a walk would recurse into."""

    __slots__ = ("spec",)

    def __init__(self, spec: TensorSpec) -> None:
        self.spec = spec


def _once(spec: TensorSpec) -> int:
    return 1


class _Frame(NamedTuple):
    schema: Schema
    results: list[Any]  # of the leaves so far
    insides: list[Any]  # of the visits to the next leaf's inside


class Schema:
    """A plan, and its leaves' specs in flatten order.

    The spec of an optional or a sequence has another schema as its `inside`. They may nest as deep
    as containers do, so nothing recurses into them.
    """

    def __init__(self, plan: Plan, specs: tuple[TensorSpec, ...]) -> None:
        self.plan = plan
        self.specs = specs
        self.tests: dict[tuple[bool, bool], Any] = {}  # what `quick_checks` has prepared
        self.has_insides = any(map(_inside_of, specs))
        if self.has_insides and self.depth > MAX_DEPTH:
            raise too_deep(())

    @functools.cached_property
    def depth(self) -> int:
        """The most containers, optionals and sequences that lie around a leaf."""
        depths = [spec.inside.depth + 1 if spec.inside else 0 for spec in self.specs]
        return fold(self.plan.steps(), depths, lambda _, children: max(children, default=0) + 1)

    @functools.cached_property
    def places(self) -> Any:
        """The nest, with a `Place` at each leaf. It must not be changed."""
        return self.plan.pack(list(map(Place, self.specs)))

    @property
    def lone_spec(self) -> TensorSpec | None:
        return self.specs[0] if self.plan is LONE_LEAF else None

    def all_specs(self) -> Iterator[TensorSpec]:
        """Yield the specs at every depth, each before those inside it."""
        pending = list(reversed(self.specs))
        while pending:
            yield (spec := pending.pop())
            pending += reversed(spec.inside.specs) if spec.inside else ()

    def names(self) -> dict[str, None]:
        """Return the names of sizes as keys, in the order met."""
        specs = self.all_specs() if self.has_insides else self.specs
        return dict.fromkeys(name for spec in specs for name in spec.names or () if name)

    def each(
        self,
        summary: str,
        use: Callable[..., _T],
        join: Callable[[Plan, list[_T]], Any] | None = None,
        visits: Callable[[TensorSpec], int] = _once,
    ) -> list[_T]:
        """Return `use(spec)` for each leaf; a `TypeError` or `ValueError` gets its path.

        With `join`, an optional or a sequence gives `use(spec, *insides)`, where each of its
        `visits` makes one of `insides`, by `fold`.
        """
        frames = [_Frame(self, [], [])]
        try:
            while True:
                schema, results, insides = frames[-1]
                for position in range(len(results), len(schema.specs)):
                    spec = schema.specs[position]
                    if join and spec.inside and len(insides) < visits(spec):
                        frames.append(_Frame(spec.inside, [], []))
                        break
                    results.append(use(spec, *insides))
                    insides.clear()
                else:
                    if len(frames) == 1 or join is None:
                        return results
                    frames[-2].insides.append(join(schema.plan, results))
                    frames.pop()
        except (TypeError, ValueError) as error:
            path = _path_in(frames)
            if isinstance(error, StructureError) and error.problems:
                raise error_at((*path, *error.path), summary, error.problems[0].message) from None
            raise error_at(path, summary, error) from None

    def fold(
        self,
        summary: str,
        use: Callable[..., _T],
        join: Callable[[Plan, list[_T]], _T],
        visits: Callable[[TensorSpec], int] = _once,
    ) -> _T:
        """Return `join` of the plan and of `each`."""
        return join(self.plan, self.each(summary, use, join, visits))


def _path_in(frames: list[_Frame]) -> Path:
    path: list[Any] = []
    for frame in frames:
        schema, results, insides = frame
        if len(results) < len(schema.specs):
            path += leaf_path(schema.plan.steps(), len(results))
            if frame is not frames[-1] and schema.specs[len(results)].variety is Variety.SEQUENCE:
                path.append(len(insides))
    return tuple(path)


# What may stand at a leaf while a schema is put together.
Part: TypeAlias = TensorSpec | Schema


def lone(spec: TensorSpec) -> Schema:
    return Schema(LONE_LEAF, (spec,))


def packed(plan: Plan, leaves: Sequence[Any]) -> Any:
    return plan.pack(leaves)


def joined(plan: Plan, parts: Sequence[Any]) -> Schema:
    """Return the schema that has these containers, and at each leaf a spec or a whole schema."""
    plan = stored_plan(plan)
    if Schema not in set(map(type, parts)):
        return Schema(plan, tuple(parts))
    return schema_at(plan.pack([p.places if type(p) is Schema else Place(p) for p in parts]))


def schema_at(places: Any) -> Schema:
    """Undo `Schema.places`."""
    leaves, plan = walker_of(None).plan((places,), None, SAME_TYPES, False)
    return Schema(stored_plan(plan), tuple([leaf.spec for leaf in leaves]))


class HasSchema(Placeholder, Immutable):
    """How the modules below `Structure` know one when they meet it among values."""

    _schema: Schema


def schema_of(structure: HasSchema) -> Schema:
    return structure._schema
