"""Classes that a user's `split` and `build` take apart and put together."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from nest._base.classes import derives
from nest._base.errors import StructureError, unplaced_error
from nest._base.wording import counted, format_value, type_name
from nest._traversal.kinds.kind import Kind, Node, Storage


class Registered(Kind):
    storage = Storage.FUNCTIONS
    c_can_rebuild = True
    has_static = True
    has_settings = False
    entry = "key"

    def __init__(
        self, cls: type, split: Callable[[Any], Any], build: Callable[[Any, Any], Any]
    ) -> None:
        self.own_split, self.own_build = split, build
        self.family = "mapping" if derives(cls, Mapping) else ""

    def split(self, node: Any) -> Node:
        return self.read(node, self.own_split(node))

    def read(self, node: Any, parts: Any) -> Node:
        """Check what the registration's `split` returned for `node`."""
        if not isinstance(parts, (tuple, list)) or len(parts) not in (2, 3):
            expected = "(children, context) or (children, context, keys)"
            raise _bad_split(node, f"{format_value(parts)}, not {expected}")
        children, context, keys = parts if len(parts) == 3 else (*parts, None)
        children = _as_tuple(node, children, "children")
        if keys is None:
            return Node(self, type(node), range(len(children)), children, context)
        keys = _as_tuple(node, keys, "keys")
        if len(keys) != len(children):
            found = counted(len(children), "child", "children")
            raise _bad_split(node, f"{counted(len(keys), 'key')} for {found}")
        return Node(self, type(node), keys, children, context)

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        return self.own_build(context, tuple(children))

    def static(self, context: Any) -> dict[str, Any]:
        return {"context": context}

    def origin(self) -> tuple[Any, ...]:
        return "registered", self.own_split, self.own_build


def _as_tuple(node: object, part: Any, name: str) -> tuple[Any, ...]:
    if not isinstance(part, Iterable) and not hasattr(part, "__getitem__"):
        raise _bad_split(node, f"{format_value(part)} as the {name}, not an iterable")
    return tuple(part)


def _bad_split(node: object, result: str) -> StructureError:
    return unplaced_error(
        f"Cannot flatten the {type_name(type(node))}", f"its split returned {result}"
    )
