"""Classes that a user's `split` and `build` take apart and put together."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from nest._base.errors import StructureError, unplaced_error
from nest._base.wording import counted, format_value, type_name
from nest._traversal.kinds.kind import Kind, Node


class Registered(Kind):
    entry = "key"

    def __init__(self, split: Callable[[Any], Any], build: Callable[[Any, Any], Any]) -> None:
        self._split = split
        self._build = build

    def split(self, node: Any) -> Node:
        parts = self._split(node)
        if not isinstance(parts, (tuple, list)) or len(parts) not in (2, 3):
            expected = "(children, context) or (children, context, keys)"
            raise _bad_split(node, f"{format_value(parts)}, not {expected}")
        children = _as_tuple(node, parts[0], "children")
        if len(parts) == 2 or parts[2] is None:
            return self, type(node), range(len(children)), children, parts[1]
        keys = _as_tuple(node, parts[2], "keys")
        if len(keys) != len(children):
            found = counted(len(children), "child", "children")
            raise _bad_split(node, f"{counted(len(keys), 'key')} for {found}")
        return self, type(node), keys, children, parts[1]

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        return self._build(context, tuple(children))

    def static(self, context: Any) -> dict[str, Any]:
        return {"context": context}

    def origin(self) -> tuple[Any, ...]:
        return "registered", self._split, self._build


def _as_tuple(node: object, part: Any, name: str) -> tuple[Any, ...]:
    if not isinstance(part, Iterable) and not hasattr(part, "__getitem__"):
        raise _bad_split(node, f"{format_value(part)} as the {name}, not an iterable")
    return tuple(part)


def _bad_split(node: object, result: str) -> StructureError:
    return unplaced_error(
        f"Cannot open the {type_name(type(node))}", f"its split returned {result}"
    )
