"""Walking the nests that one call was given, and saying where in them it failed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NoReturn, TypeVar

from nest._base.errors import StructureError, check_callable, error_at, locate
from nest._tensors.describing import is_one_tensor
from nest._traversal.engines.selected import Plan, Walker
from nest._traversal.kinds.kind import Node
from nest._traversal.looking_up import IsLeaf
from nest._traversal.matching import Matching

_T = TypeVar("_T")

KEEP_WHOLE = "to batch such a list as one value, pass is_leaf"


class Operation(Matching):
    """How a batching function matches its nests, and what its errors call it and them."""

    def __init__(self, action: str, name: str) -> None:
        # The first nest says where the tensors are.
        super().__init__(True, up_to=True, name=name.format, summary=f"Cannot {action}")

    def faults(self, first: Node, other: Node, index: int, of_keys: bool = True) -> list[str]:
        faults = super().faults(first, other, index, of_keys)
        if first.type is other.type and first.type in (list, tuple):
            return [f"{fault}; {KEEP_WHOLE}" for fault in faults]
        return faults


class Walk:
    """The leaves of some nests, row after row, and the plan of the first."""

    __slots__ = ("_is_leaf", "leaves", "operation", "plan", "walker")
    leaves: list[Any]
    plan: Plan

    def __init__(
        self,
        operation: Operation,
        nests: tuple[Any, ...],
        walker: Walker,
        is_leaf: IsLeaf,
        keep_extras: bool = True,
        is_tensor: Callable[[Any], bool] = is_one_tensor,
    ) -> None:
        self.operation, self.walker, self._is_leaf = operation, walker, is_leaf
        stops = is_tensor if is_leaf is None else _either(is_leaf, is_tensor)
        self.leaves, self.plan = walker.plan(nests, stops, operation, keep_extras)

    def keeps_whole(self, value: object) -> bool:
        """Tell whether the registry or `is_leaf` makes `value` a leaf."""
        if not self.walker.is_nested(value):
            return True
        return self._is_leaf is not None and bool(self._is_leaf(value))

    def each(self, func: Callable[[Any], _T], items: Sequence[Any]) -> list[_T]:
        """Return `func` of one item for each leaf."""
        results: list[_T] = []
        try:
            for item in items:
                results.append(func(item))
        except Exception as error:
            self.fail(len(results), error)
        return results

    def fail(self, leaf_number: int, error: Exception) -> NoReturn:
        path = self.plan.paths()[leaf_number]
        if isinstance(error, (TypeError, ValueError)) and not isinstance(error, StructureError):
            raise error_at(path, self.operation.summary, error) from error
        locate(error, path)
        raise error


def _either(
    is_leaf: Callable[[Any], object], is_tensor: Callable[[Any], bool]
) -> Callable[[Any], object]:
    check_callable(is_leaf, "is_leaf")
    return lambda subtree: is_leaf(subtree) or is_tensor(subtree)
