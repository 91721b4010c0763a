"""The nests that one call was given, their leaves, and saying where in them it failed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from nest._base.arguments import check_callable
from nest._base.errors import Path, StructureError, error_at, locate
from nest._batching.options import Given, Options
from nest._tensors.describing import is_one_tensor
from nest._tensors.python_values import is_tensor_list
from nest._traversal import IsLeaf, Keep, Matching, Plan, Walker
from nest._traversal.kinds import Node, can_have_settings

KEEP_WHOLE = "to batch such a list as one value, pass is_leaf"


class Operation(Matching):
    """How a batching function matches its nests, and what its errors call it and them."""

    def __init__(self, action: str, name: Callable[[int], str]) -> None:
        # The first nest says where the tensors are.
        super().__init__(True, up_to=True, name=name, summary=f"Cannot {action}")
        self.action = action
        self.adds_axis = action in ("stack", "pad and stack")

    def among(self, indices: Sequence[int]) -> Operation:
        """Return the operation on only the nests that `indices` number."""
        return Operation(self.action, lambda index: self.name(indices[index]))

    def faults(self, first: Node, other: Node, index: int, of_keys: bool = True) -> list[str]:
        faults = super().faults(first, other, index, of_keys)
        if first.type is other.type and first.type in (list, tuple):
            return [f"{fault}; {KEEP_WHOLE}" for fault in faults]
        return faults


class Inputs:
    """The leaves of some nests, row after row, their options, and the plan of the result."""

    leaves: list[Any]
    options: list[Options]  # of each leaf
    plan: Plan
    # Whether the engine walked them in one go. Then all leaves have the same options.
    is_plain = True
    # And whether it met any container but dicts below the root.
    has_inner_container = False
    is_tensor: Callable[[list[Any]], bool] = staticmethod(is_tensor_list)

    def __init__(
        self,
        operation: Operation,
        nests: tuple[Any, ...],
        walker: Walker,
        is_leaf: IsLeaf,
        given: Given,
    ) -> None:
        self.operation, self.nests, self.walker = operation, nests, walker
        self.is_leaf, self.given = is_leaf, given
        if is_leaf is not None:
            check_callable(is_leaf, "is_leaf")

    def walk(self, stops: Callable[[Any], object], keep_extras: Keep = True) -> None:
        """Have the engine find the leaves and the plan of nests that are alike."""
        if (is_leaf := self.is_leaf) is not None:
            own, stops = stops, lambda subtree: is_leaf(subtree) or own(subtree)
        walker, nests = self.walker, self.nests
        if walker.is_nested(nests[0]):
            self.leaves, self.plan = walker.plan(nests, stops, self.operation, keep_extras, True)
        else:  # The engine would make several copies of a column that may be very long.
            self.leaves = list(nests)
            self.plan = walker.plan(nests[:1], None, self.operation, False)[1]

    def is_tensor_or_not_plain(self, container: Any) -> bool:
        """Tell where a walk stops, and note what it meets."""
        cls = type(container)
        if cls is dict:
            return False
        if cls is list:
            if self.is_tensor(container):
                return True
        elif cls is not tuple:
            if is_one_tensor(container):
                return True
            kind = self.walker.table.kind_of(cls)
            if kind.for_batching() or (len(self.nests) > 1 and can_have_settings(kind, cls)):
                self.is_plain = False
                return True
        self.has_inner_container = self.has_inner_container or container is not self.nests[0]
        return False

    def keeps_whole(self, value: object) -> bool:
        """Tell whether the registry or `is_leaf` makes `value` a leaf."""
        if not self.walker.is_nested(value):
            return True
        return self.is_leaf is not None and bool(self.is_leaf(value))

    def among(self, indices: Sequence[int]) -> Inputs:
        """Return the inputs for work on the values of only the nests that `indices` number."""
        operation = self.operation.among(indices)
        return Inputs(operation, self.nests, self.walker, self.is_leaf, self.given)

    def fail(self, path: Path, error: Exception, remedies: str = "") -> NoReturn:
        if is_refusal(error):
            detail = str(error).rstrip(".") + remedies
            raise error_at(path, self.operation.summary, detail) from error
        locate(error, path)
        raise error


def is_refusal(error: Exception) -> bool:
    """Tell whether `error` says what is wrong with some values, and lacks only their path."""
    classes = TypeError, ValueError, ArithmeticError, NotImplementedError
    return isinstance(error, classes) and not isinstance(error, StructureError)
