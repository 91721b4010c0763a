"""wrapt's proxies, each of which counts as the object it wraps."""

from __future__ import annotations

import copy
from collections.abc import Callable, Collection
from typing import Any

from nest._base.classes import cached_by_class
from nest._traversal.kinds.attributes.access import Attributes, hidden_dict_getter
from nest._traversal.kinds.attributes.carrying import WithAttributes
from nest._traversal.kinds.construction import Attempt, call_type
from nest._traversal.kinds.initialisation.allow_list import package_of
from nest._traversal.kinds.initialisation.known_classes import is_wrapts
from nest._traversal.kinds.initialisation.reading import Reading
from nest._traversal.kinds.initialisation.scopes import signature_of
from nest._traversal.kinds.initialisation.summary import Initialisation
from nest._traversal.kinds.kind import MISSING, NOTES, WRAPPED, Kind, Node


def is_proxy_class(cls: type) -> bool:
    # Its module differs between wrapt's versions, its C and its Python, and vendored copies.
    named = [base for base in cls.__mro__ if base.__name__ in ("ObjectProxy", "BaseObjectProxy")]
    return any("__class__" in vars(base) for base in named)


class Proxy(Kind):
    def __init__(self, cls: type, kind_of: Callable[[type], Kind]) -> None:
        self._kind_of = kind_of
        self._shell: Kind = copy.copy(_shell_of(_declared_class(cls)))
        self._shell.use_split(lambda value: kind_of(type(value)).split(value))

    def repeating(self, cls: type, base: type) -> Kind:
        kind = copy.copy(self)
        kind._shell = self._shell.repeating(_declared_class(cls), base)
        return kind

    def opens(self, node: Any) -> bool:
        wrapped = getattr(node, "__wrapped__", None)
        return wrapped is not None and self._kind_of(type(wrapped)).opens(wrapped)

    def split(self, node: Any) -> Node | None:
        wrapped = getattr(node, "__wrapped__", None)
        opened = None if wrapped is None else self._kind_of(type(wrapped)).split(wrapped)
        if opened is None:
            return None
        return opened._replace(kind=Wrapped(_declared_class(type(node)), opened.kind, self._shell))

    def child(self, node: Any, entry: Any) -> Any:
        wrapped = getattr(node, "__wrapped__", None)
        return MISSING if wrapped is None else self._kind_of(type(wrapped)).child(wrapped, entry)


def _declared_class(cls: Any) -> type:
    """An AutoObjectProxy, such as a lazy one, makes a subclass for each instance."""
    return cls.__base__ if any(b.__name__ == "AutoObjectProxy" for b in cls.__mro__[1:]) else cls  # type: ignore[no-any-return]


class _Shell(WithAttributes):
    """A proxy itself, as a container whose one child is what it wraps."""

    def __init__(self, cls: type) -> None:
        # TensorFlow's keep only what their constructor makes, to track what they wrap.
        self._is_tracker = package_of(cls) == "tensorflow"
        self._signature = list(signature_of(cls, "__init__"))
        attributes = Attributes(cls)
        attributes.dict_of = hidden_dict_getter()
        code = Initialisation(Reading(cls, ["__init__"], ["__wrapped__"]))
        self._analyse(cls, attributes, code)

    def split(self, node: Any) -> Node:
        return Node(self, type(node), range(1), (node.__wrapped__,), None)

    def _state(self, node: Any) -> dict[Any, Any]:
        own = {} if self._is_tracker else self._attributes.dict_of(node)
        return {name: value for name, value in own.items() if name.startswith("_self_")}

    def upgraded(self, old: Node, settings: Any) -> tuple[Any, Any]:
        """Format 2 lacks what the constructor gave again."""
        derived = [name for name in self._code.stored - {*(settings or ())} if "_self_" in name]
        notes = {} if self._is_tracker else {"derived": sorted(derived)}
        return super().upgraded(old, {**(settings or {}), NOTES: notes})

    def _parameters(self, model: Node, way: Any) -> Collection[str]:
        return [name for name in self._signature[1:] if name[0] != "*"]

    def initialise(self, cls: Any, given: Any, arguments: dict[str, Any], way: Any) -> Any:
        return cls(*given.children, **arguments)

    def assemble(self, cls: Any, keys: Any, context: Any, state: Any, children: Any) -> Any:
        [wrapped] = children
        if self._is_tracker:
            return call_type(cls, wrapped, {})
        given = (lambda: wrapped) if hasattr(cls, "__wrapped_factory__") else wrapped
        base: Any = next((each for each in cls.__mro__ if is_wrapts(each)), None)
        with Attempt(cls, "making a proxy"):
            proxy = base.__new__(cls, given)
            base.__init__(proxy, given)
        self._attributes.write(proxy, state or {})
        return proxy


_shell_of = cached_by_class(_Shell)


class Wrapped(Kind):
    """The kind of one proxy's container. It is never cached, so it may hold the proxy's class."""

    def __init__(self, proxy_class: type, inner: Kind, shell: Kind | None = None) -> None:
        self._shell = shell or _shell_of(proxy_class)
        self._proxy_class = proxy_class
        self._inner = inner
        self.family = inner.family
        self.entry = inner.entry
        self.has_static = inner.has_static
        self.derives_fields = inner.derives_fields

    def split(self, node: Any) -> Node | None:
        """Split a container that has no proxy around it."""
        return self._inner.split(node)

    def extras(self, node: Any) -> Any:
        return {WRAPPED: self._inner.extras(node.__wrapped__), "own": self._shell.extras(node)}

    def settings(self, node: Any) -> Any:
        inner, own = self._inner.settings(node.__wrapped__), self._shell.settings(node)
        return {WRAPPED: inner, "own": own} if inner or own else None

    def upgraded(self, old: Node, settings: Any) -> tuple[Any, Any]:
        context, inner = self._inner.upgraded(old, settings and settings[WRAPPED])
        _, own = self._shell.upgraded(old._replace(keys=()), settings and settings["own"])
        return context, {WRAPPED: inner, "own": own} if inner or own else None

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        inner, own = (extras[WRAPPED], extras["own"]) if extras else (None, None)
        wrapped = self._inner.build(cls, keys, context, inner, children)
        return self._shell.build(self._proxy_class, range(1), None, own, [wrapped])

    def key_order(self, context: Any) -> tuple[Any, ...] | None:
        return self._inner.key_order(context)

    def with_keys(self, context: Any, order: tuple[Any, ...]) -> Any:
        return self._inner.with_keys(context, order)

    def giving(self, keys: Collection[Any]) -> Kind:
        return Wrapped(self._proxy_class, self._inner.giving(keys), self._shell)

    def unwrapped(self) -> Kind:
        return self._inner.unwrapped()

    def static(self, context: Any) -> dict[str, Any] | None:
        return self._inner.static(context)

    def origin(self) -> tuple[Any, ...]:
        return "proxy", self._proxy_class, self._inner.origin()
