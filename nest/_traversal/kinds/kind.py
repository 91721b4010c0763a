"""What a node kind is."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

# An opened container: (kind, class, keys, children, context). Keys are a tuple, or a range of
# indices. The context is whatever else a rebuild needs, and holds no leaf. It is a plain tuple
# because the Python engine makes one for every container.
Node: TypeAlias = "tuple[Kind, Any, Sequence[Any], Sequence[Any], Any]"

# Storage that the C engine reads by itself. rules.h repeats these numbers.
IS_LEAF, IN_LIST, IN_TUPLE, IN_DICT, IN_NAMEDTUPLE, IN_ATTRIBUTES, IN_SLOTS, ELSEWHERE = range(8)
# The most that it may do with such storage before it has to ask the kind.
FLATTEN, MATCH, REBUILD = range(3)


class Kind:
    """The treatment of one class. It never refers to the class, so caching it leaks none."""

    storage = ELSEWHERE
    inline_up_to = FLATTEN
    fields: tuple[str, ...] = ()
    # Containers of one family match whatever their classes; "" is no family.
    family = ""
    # What a path entry is called: "index", "key" or "field".
    entry = "index"

    def split(self, node: Any) -> Node | None:
        """Open `node`, or return None if it is a leaf after all."""
        raise NotImplementedError

    def split_alike(self, row: Sequence[Any]) -> tuple[Node, list[Sequence[Any]]] | None:
        """Open containers of one class at once: return the first's node and the others' children.

        This is only a short cut, which runs no user's code. None sends the row the long way.
        """
        return None

    def opens(self, node: Any) -> bool:
        """Tell whether `split` would open `node`, without the work."""
        return self.storage != IS_LEAF

    def extras(self, node: Any) -> Any:
        """Return what a rebuild carries over from `node`, and a layout drops."""
        return None

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        """Make a new container. It may keep the list `children`."""
        raise NotImplementedError

    def static(self, context: Any) -> dict[str, Any] | None:
        """Return the labelled parts of `context` that must be equal in matching containers."""
        return None

    def origin(self) -> tuple[Any, ...]:
        """Return what sets this kind apart from the one that its class has by default."""
        return ()


class ReadAlike(Kind):
    """A kind whose containers match if they have the same keys."""

    def split_alike(self, row: Sequence[Any]) -> tuple[Node, list[Sequence[Any]]] | None:
        if self.inline_up_to < MATCH or (first := self.split(row[0])) is None:
            return None
        columns = []
        for container in row[1:]:
            other = self.split(container)
            if other is None or other[2] != first[2]:
                return None
            columns.append(other[3])
        return first, columns


class Leaf(Kind):
    storage = IS_LEAF
    inline_up_to = REBUILD

    def split(self, node: Any) -> None:
        return None


LEAF: Kind = Leaf()
