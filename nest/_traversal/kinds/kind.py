"""What a node kind is."""

from __future__ import annotations

import enum
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from nest._traversal.equality import position_of

# What `Kind.child` returns for an entry that leads nowhere.
MISSING: Any = object()


class Node(NamedTuple):
    """An opened container."""

    kind: Kind
    type: Any
    keys: Sequence[Any]  # a tuple, or a range of indices
    children: Sequence[Any]
    context: Any  # whatever else a rebuild needs; it holds no leaf, and pickled layouts store it

    @property
    def family(self) -> str:
        """The kind's family. A registered mapping is only a mapping if it gave its keys."""
        is_keyless = self.kind.family == "mapping" and isinstance(self.keys, range)
        return "" if is_keyless else self.kind.family


class Storage(enum.IntEnum):
    """Where the C engine may read a container's children by itself. rules.h has these numbers."""

    LEAF = 0
    LIST = 1
    TUPLE = 2
    NAMEDTUPLE = 3
    DEQUE = 4
    FIELDS = 5
    DICT = 6
    ORDERED_DICT = 7
    DEFAULTDICT = 8
    USER_DICT = 9
    FUNCTIONS = 10  # it calls a registration's own split and build
    ELSEWHERE = 11  # it calls the kind


class Facts(NamedTuple):
    """What the C engine keeps of a kind."""

    storage: Storage
    is_plain: bool
    inspects_extras: bool
    has_static: bool
    hashes_context: bool
    fields: tuple[str, ...]
    static_fields: tuple[str, ...]
    dropped: frozenset[str]
    split: Callable[[Any], Any] | None = None
    build: Callable[[Any, Any], Any] | None = None
    # A quicker `split` that gives no keys, for a walk that needs them only to place an error.
    keyless_split: Callable[[Any], Any] | None = None


class Kind:
    """The treatment of one class. It never refers to the class, so caching it leaks none."""

    storage = Storage.ELSEWHERE
    # Whether the C engine may also rebuild such a container by itself. It then takes the context
    # that the standard kind of that storage gives, and as extras the `__dict__` less `dropped`.
    is_plain = False
    dropped: frozenset[str] = frozenset()
    # Whether it must leave a container to the kind if an extra is neither a scalar nor an alias.
    inspects_extras = False
    fields: tuple[str, ...] = ()
    static_fields: tuple[str, ...] = ()
    # Whether `static` finds anything in a context.
    has_static = False
    # Whether containers of this class whose contexts are equal are paired by position.
    context_fixes_keys = False
    # Containers of one family match whatever their classes; "" is no family.
    family = ""
    # What a path entry is called: "index", "key" or "field".
    entry = "index"

    @property
    def hashes_context(self) -> bool:
        """Whether the context counts in a layout's hash."""
        return self.has_static

    def split(self, node: Any) -> Node | None:
        """Open `node`, or return None if it is a leaf after all."""
        raise NotImplementedError

    def opens(self, node: Any) -> bool:
        """Tell whether `split` would open `node`, without the work."""
        return True

    def child(self, node: Any, entry: Any) -> Any:
        """Return the child at a path's entry, or `MISSING`. A wide kind need not split for this."""
        opened = self.split(node)
        position = None if opened is None else position_of(entry, opened.keys)
        return MISSING if opened is None or position is None else opened.children[position]

    def extras(self, node: Any) -> Any:
        """Return what a rebuild carries over from `node`, and a layout drops."""
        return None

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        """Make a new container. It may keep the list `children`, but must not change `extras`."""
        raise NotImplementedError

    def static(self, context: Any) -> dict[str, Any] | None:
        """Return the labelled parts of `context` that must be equal in matching containers."""
        return None

    def origin(self) -> tuple[Any, ...]:
        """Return what sets this kind apart from the one that its class has by default."""
        return ()

    def facts(self) -> Facts:
        return Facts(
            self.storage,
            self.is_plain,
            self.inspects_extras,
            self.has_static,
            self.hashes_context,
            self.fields,
            self.static_fields,
            self.dropped,
        )


class Leaf(Kind):
    storage = Storage.LEAF

    def split(self, node: Any) -> None:
        return None

    def opens(self, node: Any) -> bool:
        return False


LEAF: Kind = Leaf()
