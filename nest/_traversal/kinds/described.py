"""The nest that a layout describes, in a form that a walk can enter without building it."""

from __future__ import annotations

import copy
from typing import Any

from nest._traversal.kinds.kind import Kind, Node


class Blueprint:
    """Stands for one container. Its children are other blueprints, and `...` for each leaf."""

    __slots__ = ("node",)

    def __init__(self, node: Node, settings: Any) -> None:
        kind: Any = copy.copy(node.kind)
        kind.extras = kind.settings = lambda _: settings
        self.node = node._replace(kind=kind)


class Described(Kind):
    def split(self, node: Any) -> Node:
        return node.node  # type: ignore[no-any-return]
