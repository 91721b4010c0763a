"""wrapt's proxies, each of which counts as the object it wraps."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

from nest._base.errors import StructureError
from nest._traversal.kinds.attributes import hidden_dict
from nest._traversal.kinds.construction import call_type, cannot_rebuild
from nest._traversal.kinds.kind import MISSING, WRAPPED, Kind, Node
from nest._traversal.kinds.own_storage.inspection import (
    alike,
    detached,
    is_stateful,
    is_store,
    parts,
)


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
    wrapped = proxy.__wrapped__
    return {
        name: value
        for name, value in hidden_dict(proxy).items()
        if name.startswith("_self_")
        and value is not wrapped
        and not is_store(value, parts(wrapped), proxy)
    }


class Wrapped(Kind):
    """The kind of one proxy's container. It is never cached, so it may hold the proxy's class."""

    def __init__(self, proxy_class: type, inner: Kind) -> None:
        self._proxy_class = proxy_class
        self._inner = inner
        self.family = inner.family
        self.entry = inner.entry
        self.has_static = inner.has_static

    def split(self, node: Any) -> Node | None:
        """Open a container that has no proxy around it."""
        return self._inner.split(node)

    def extras(self, node: Any) -> Any:
        return {WRAPPED: self._inner.extras(node.__wrapped__), "own": self._own_settings(node)}

    def settings(self, node: Any) -> Any:
        inner, own = self._inner.settings(node.__wrapped__), self._own_settings(node)
        return {WRAPPED: inner, "own": own} if inner or own else None

    def _own_settings(self, proxy: Any) -> dict[str, Any]:
        """Leave out what a new proxy of the same children has too, and the objects it makes."""
        own, base = _own_attributes(proxy), {}
        if own and (opened := self._inner.split(proxy.__wrapped__)):
            extras = {WRAPPED: self._inner.extras(proxy.__wrapped__), "own": {}}
            _, cls, keys, children, context = opened
            with contextlib.suppress(StructureError):
                base = hidden_dict(self.build(cls, keys, context, extras, list(children)))
        made = {name for name, value in base.items() if is_stateful(value)}
        return {
            k: v for k, v in own.items() if k not in made and not alike(v, base.get(k, MISSING))
        }

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        inner_extras, attributes = (extras[WRAPPED], extras["own"]) if extras else (None, {})
        wrapped = self._inner.build(cls, keys, context, inner_extras, children)
        is_lazy = hasattr(self._proxy_class, "__wrapped_factory__")
        proxy = call_type(self._proxy_class, (lambda: wrapped) if is_lazy else wrapped, {})
        if type(getattr(proxy, "__wrapped__", None)) is not type(wrapped):
            raise cannot_rebuild(self._proxy_class, "calling it gave a proxy of something else")
        for name, value in attributes.items():
            setattr(proxy, name, detached(value))
        return proxy

    def key_order(self, context: Any) -> tuple[Any, ...] | None:
        return self._inner.key_order(context)

    def with_keys(self, context: Any, order: tuple[Any, ...]) -> Any:
        return self._inner.with_keys(context, order)

    def unwrapped(self) -> Kind:
        return self._inner.unwrapped()

    def static(self, context: Any) -> dict[str, Any] | None:
        return self._inner.static(context)

    def origin(self) -> tuple[Any, ...]:
        return "proxy", self._proxy_class, self._inner.origin()
