"""wrapt's proxies, each of which counts as the object it wraps."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from nest._traversal.kinds.construction import call_type
from nest._traversal.kinds.kind import MISSING, Kind, Node


def is_proxy_class(cls: type) -> bool:
    # By name alone: the module differs between wrapt's versions and between its C and Python.
    return any(base.__name__ in ("ObjectProxy", "BaseObjectProxy") for base in cls.__mro__)


class Proxy(Kind):
    def __init__(self, kind_of: Callable[[type], Kind]) -> None:
        self._kind_of = kind_of

    def opens(self, node: Any) -> bool:
        wrapped = getattr(node, "__wrapped__", None)
        return wrapped is not None and self._kind_of(type(wrapped)).opens(wrapped)

    def split(self, node: Any) -> Node | None:
        wrapped = getattr(node, "__wrapped__", None)
        opened = None if wrapped is None else self._kind_of(type(wrapped)).split(wrapped)
        if opened is None:
            return None
        return opened._replace(kind=Wrapped(type(node), opened.kind))

    def child(self, node: Any, entry: Any) -> Any:
        wrapped = getattr(node, "__wrapped__", None)
        return MISSING if wrapped is None else self._kind_of(type(wrapped)).child(wrapped, entry)


class Wrapped(Kind):
    """The kind of one proxy's container. It is never cached, so it may hold the proxy's class."""

    def __init__(self, proxy_class: type, inner: Kind) -> None:
        self._proxy_class = proxy_class
        self.inner = inner
        self.family = inner.family
        self.entry = inner.entry
        self.has_static = inner.has_static

    def extras(self, node: Any) -> Any:
        return self.inner.extras(node.__wrapped__)

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        return call_type(self._proxy_class, self.inner.build(cls, keys, context, extras, children))

    def static(self, context: Any) -> dict[str, Any] | None:
        return self.inner.static(context)

    def origin(self) -> tuple[Any, ...]:
        return "proxy", self._proxy_class, self.inner.origin()


def unwrapped(kind: Kind) -> Kind:
    while isinstance(kind, Wrapped):
        kind = kind.inner
    return kind
