"""All the Python that the C engine calls by name. The Python engine calls the same."""

from __future__ import annotations

from typing import Any

from nest._base.errors import locate
from nest._traversal.equality import same_context
from nest._traversal.flat_sequences import read_leaves, refuse_too_few
from nest._traversal.kinds.kind import Kind, Node
from nest._traversal.kinds.proxies import Wrapped, unwrapped
from nest._traversal.looking_up import look_up
from nest._traversal.nesting import refuse_nesting
from nest._traversal.plan import Step, in_preorder, same_steps
from nest._traversal.table import Table

__all__ = [
    "ENTER",
    "Node",
    "Step",
    "in_preorder",
    "locate",
    "look_up",
    "read_leaves",
    "refuse_nesting",
    "refuse_too_few",
    "same_context",
    "same_plans",
    "split_like",
]

# What the visitor of `Walker.rewrite` returns to keep a subtree, and go on into it.
ENTER: Any = object()


def split_like(table: Table, kind: Kind | None, cls: type | None, subtree: object) -> Node | None:
    """Open `subtree`: as `kind` does if its class is `cls`, and else as `table` says."""
    if kind is not None and type(subtree) is cls:
        return (unwrapped(kind) if type(kind) is Wrapped else kind).split(subtree)
    return table.split(subtree)


def same_plans(a: Any, b: Any) -> bool:
    return same_steps(a.steps(), b.steps())
