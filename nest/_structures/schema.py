"""A structure as plain data. Every module but the classes' own works on this."""

from __future__ import annotations

import abc
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from nest._base.errors import error_at
from nest._tensors.describing import describe_value
from nest._tensors.spec import Placeholder, TensorSpec
from nest._traversal import Plan, leaf_path

_T = TypeVar("_T")

LONE_LEAF = Plan(())


class Schema(NamedTuple):
    plan: Plan
    specs: tuple[TensorSpec, ...]  # in flatten order

    def each(self, summary: str, use: Callable[..., _T], *columns: Any) -> list[_T]:
        """Return `use(spec, *items)` for each leaf; a `TypeError` or `ValueError` gets its path."""
        results: list[_T] = []
        try:
            for row in zip(self.specs, *columns, strict=True):
                results.append(use(*row))
        except (TypeError, ValueError) as error:
            raise error_at(leaf_path(self.plan.steps(), len(results)), summary, error) from None
        return results


class HasSchema(Placeholder):
    """How the modules below `Structure` know one when they meet it among values."""

    __slots__ = ()

    @property
    @abc.abstractmethod
    def _schema(self) -> Schema: ...


def schema_of(structure: HasSchema) -> Schema:
    return structure._schema


def describe_leaf(value: Any) -> TensorSpec:
    """Like `describe_value`, but the structure of one leaf may stand in for a value."""
    if isinstance(value, HasSchema) and value._schema.plan is LONE_LEAF:
        return value._schema.specs[0]
    return describe_value(value)
