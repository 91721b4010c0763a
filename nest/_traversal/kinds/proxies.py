"""wrapt's proxies, each of which counts as the object it wraps."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from nest._traversal.kinds.construction import call_type, cannot_rebuild
from nest._traversal.kinds.inspection import detached, holds, is_atom, parts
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
        return opened._replace(kind=Wrapped(_declared_class(node), opened.kind))

    def child(self, node: Any, entry: Any) -> Any:
        wrapped = getattr(node, "__wrapped__", None)
        return MISSING if wrapped is None else self._kind_of(type(wrapped)).child(wrapped, entry)


def _declared_class(proxy: object) -> type:
    """An AutoObjectProxy, such as a lazy one, makes a subclass for each instance."""
    cls: Any = type(proxy)
    return cls.__base__ if any(b.__name__ == "AutoObjectProxy" for b in cls.__mro__[1:]) else cls  # type: ignore[no-any-return]


def _own_attributes(proxy: Any) -> dict[str, Any]:
    """Return the proxy's own attributes, less those that lead to what it wraps."""
    wrapped, state = proxy.__wrapped__, getattr(proxy, "__self_dict__", {})
    children = [part for part in parts(wrapped) if not is_atom(part)]
    return {
        name: value
        for name, value in state.items()
        if name.startswith("_self_") and value is not wrapped and not holds(value, children, proxy)
    }


class _Extras(NamedTuple):
    inner: Any
    attributes: dict[str, Any]


class Wrapped(Kind):
    """The kind of one proxy's container. It is never cached, so it may hold the proxy's class."""

    def __init__(self, proxy_class: type, inner: Kind) -> None:
        self._proxy_class = proxy_class
        self.inner = inner
        self.family = inner.family
        self.entry = inner.entry
        self.has_static = inner.has_static

    def extras(self, node: Any) -> Any:
        return _Extras(self.inner.extras(node.__wrapped__), _own_attributes(node))

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        inner_extras, attributes = extras or (None, {})
        wrapped = self.inner.build(cls, keys, context, inner_extras, children)
        is_lazy = hasattr(self._proxy_class, "__wrapped_factory__")
        proxy = call_type(self._proxy_class, (lambda: wrapped) if is_lazy else wrapped, {})
        if type(getattr(proxy, "__wrapped__", None)) is not type(wrapped):
            raise cannot_rebuild(self._proxy_class, "calling it gave a proxy of something else")
        for name, value in attributes.items():
            made = getattr(proxy, "__self_dict__", {}).get(name)
            if not parts(made):  # Else it follows the children.
                setattr(proxy, name, detached(value))
        return proxy

    def static(self, context: Any) -> dict[str, Any] | None:
        return self.inner.static(context)

    def origin(self) -> tuple[Any, ...]:
        return "proxy", self._proxy_class, self.inner.origin()


def unwrapped(kind: Kind) -> Kind:
    while isinstance(kind, Wrapped):
        kind = kind.inner
    return kind
