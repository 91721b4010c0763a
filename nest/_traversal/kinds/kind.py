"""What a node kind is."""

from __future__ import annotations

import enum
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

from nest._base.errors import unplaced_error
from nest._base.wording import format_key
from nest._traversal.rules.equality import position_of

# What `Kind.child` returns for an entry that leads nowhere.
MISSING: Any = object()
# The key under which settings have what a rebuild needs to know, but `==` does not count.
NOTES: Any = ...
# And the key of the settings of the container inside a proxy.
WRAPPED = ("proxy", "wrapped")


class Node(NamedTuple):
    """A container, split into its children and what is needed to rebuild it."""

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
    """Where the C engine may read a container's children by itself. kinds.h has these numbers."""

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
    NESTED_DICT = 10  # Flax's: the first of its `fields` has plain dicts for its inner ones
    MAPPING = 11  # it reads the `store`, or else each key; the kind gives extras, and builds
    FUNCTIONS = 12  # it calls a registration's own split and build
    ELSEWHERE = 13  # it calls the kind


class Kind:
    """The treatment of one class. It never refers to the class, so caching it leaks none.

    The C engine reads the attributes that engine.h lists once for each class.
    """

    storage = Storage.ELSEWHERE
    # Whether the C engine may also rebuild such a container by itself. It then takes the context
    # that the standard kind of that storage gives, and as extras the `__dict__` less `dropped`.
    # With `Storage.MAPPING` it means that the context is the key order, and any look-up will do.
    c_can_rebuild = False
    dropped: frozenset[str] = frozenset()
    # C calls the kind if an attribute is a child under another name. With this, it also does if one
    # is neither a scalar nor a child under its own key (an alias).
    inspects_extras = False
    # C also calls the kind for an attribute that may depend on the children: one in `listed`, or
    # with `doubts_unlisted` one that is not.
    listed: frozenset[str] = frozenset()
    doubts_unlisted = False
    # Except for these, which C keeps if no child changes, and otherwise drops.
    caches: frozenset[str] = frozenset()
    fields: tuple[str, ...] = ()
    static_fields: tuple[str, ...] = ()
    # With `Storage.FUNCTIONS`, a registration's own functions. The last is a quicker `split` that
    # gives no keys, for a walk that needs them only to place an error.
    own_split: Any = None
    own_build: Any = None
    keyless_split: Any = None
    # With `Storage.MAPPING`, a function whose result, if it is a dict, has just the items.
    store: Any = None
    # And whether the keys are what iterating gives, rather than `keys()`.
    iterates_keys = False
    # Whether `giving` may return another kind.
    derives_fields = False
    # Whether `static` finds anything in a context.
    has_static = False
    # Whether containers of this class whose contexts are equal are paired by position.
    context_fixes_keys = False
    # Containers of one family match whatever their classes; "" is no family.
    family = ""
    # What a path entry is called: "index", "key" or "field".
    entry = "index"
    # "namedtuple" or "record", if the class declares its `fields`.
    record_type = ""
    # Whether the class, the keys, their order and the static fields say all about a container.
    is_basic = False
    # The class that a rebuild gives if the children don't suit the container's own.
    fallback_class: type | None = None
    # Whether `register_repeatable` covers the class.
    is_repeatable = False
    # Whether `settings` may find any, and the attributes that a batch drops whatever they are.
    has_settings = True
    unbatched: frozenset[str] = frozenset()

    @property
    def hashes_context(self) -> bool:
        """Whether the context counts in a layout's hash."""
        return self.has_static

    def split(self, node: Any) -> Node | None:
        """Take `node` apart, or return None if it is a leaf after all."""
        raise NotImplementedError

    def opens(self, node: Any) -> bool:
        """Tell whether `split` would return a node, without doing its work."""
        return True

    def child(self, node: Any, entry: Any) -> Any:
        """Return the child at a path's entry, or `MISSING`. A wide kind need not split for this."""
        opened = self.split(node)
        position = None if opened is None else position_of(entry, opened.keys)
        return MISSING if opened is None or position is None else opened.children[position]

    def with_child(self, node: Any, entry: Any, child: Any) -> Any:
        """Return a copy of `node` with another child at an entry that `child` has found."""
        kind, cls, keys, old, context = self.split(node)  # type: ignore[misc]
        if (position := position_of(entry, keys)) is None:
            raise unplaced_error(
                "Cannot replace", f"{format_key(entry)} is not how its key is stored"
            )
        children = list(old)
        children[position] = child
        kind = kind.giving([keys[position]])
        return kind.build(cls, keys, context, kind.extras(node), children)

    def settings(self, node: Any) -> dict[Any, Any] | None:
        """Return what a rebuild carries over from `node`, or None if that is nothing.

        Layouts compare and pickle this, so it holds no leaf and no private class.
        """
        return None

    def extras(self, node: Any) -> Any:
        """Return the settings, or what else serves `build` while the old leaves are at hand."""
        return self.settings(node)

    def build(self, cls: Any, keys: Any, context: Any, extras: Any, children: list[Any]) -> Any:
        """Make a new container. It may keep the list `children`, but must not change `extras`."""
        raise NotImplementedError

    def can_build(self, keys: Sequence[Any]) -> bool:
        """Tell whether the class, as it is now, takes the keys that a stored layout has."""
        return True

    def with_keys(self, context: Any, order: tuple[Any, ...]) -> Any:
        """Return the context of a mapping that has gained keys, or `MISSING` if it cannot."""
        return MISSING

    def key_order(self, context: Any) -> tuple[Any, ...] | None:
        """Return a mapping's keys in its own order; None for any other container."""
        return None

    def unwrapped(self) -> Kind:
        """Return the kind of the container itself, without the proxies around it."""
        return self

    def passing_over(self, cls: type) -> Kind | None:
        """Return the kind for an operation that keeps some leaves, if that is another kind.

        It computes a derived field again, unless the field is given a new value.
        """
        return None

    def giving(self, keys: Collection[Any]) -> Kind:
        """Return the kind that takes the children at `keys` as given, even if they are derived."""
        return self

    def use_split(self, split: Callable[[Any], Node | None]) -> None:
        """Take the `split` of the table that made this kind, for comparing nested children."""

    def repeating(self, cls: type, base: type) -> Kind:
        """Return the kind for which the initialisation of `base` is safe to run again."""
        return self

    def in_batches(self, cls: type) -> Kind | None:
        """Return the kind by which batching enters what is a leaf elsewhere, or None."""
        return None

    def upgraded(self, old: Node, settings: Any) -> tuple[Any, Any]:
        """Return today's context and settings for a container of a layout in format 1 or 2."""
        return old.context, settings

    def with_unavailable(
        self, node: Any, settings: dict[Any, Any], unavailable: dict[str, Any]
    ) -> Any:
        """Return the extras of `node`, which has `settings`, with some attributes `unavailable`."""
        return settings | unavailable

    def for_batching(self) -> Kind | None:
        """Return the kind by which batching enters a container with a batch size, or None."""
        return None

    def rows(self, containers: Sequence[Any], opened: Node, adds_axis: bool) -> Rows:
        """For such a kind, read the containers that are sliced or joined. One may be None.

        `opened` has, for each key, the children of all of them.
        """
        raise NotImplementedError

    def static(self, context: Any) -> dict[str, Any] | None:
        """Return the labelled parts of `context` that must be equal in matching containers."""
        return None

    def origin(self) -> tuple[Any, ...]:
        """Return what sets this kind apart from the one that its class has by default."""
        return ()


class Rows(Kind):
    """Rebuilds a batch of containers that know their rows, such as TensorDicts.

    What they keep by row, beside their tensors, goes through the batching function as arrays of
    objects. The last child is such an array too, whose new shape is the new batch size.
    """

    rank: int  # the number of batch axes
    by_row: dict[Any, list[Any]]  # for some keys, each container's array
    shared: Collection[Any]  # the keys of what belongs to the whole batch
    sizes: list[Any]  # each container's last child; empty if its tensors tell enough
    padding: object  # for those arrays
    # The batch axis along which they are sliced or joined; None if it is another. Batching sets it.
    axis: int | None = None
    keeps_size = False  # Batching sets this too, and then drops `sizes`.

    def share(self, key: Any) -> None:
        """Have what is `by_row` at `key` belong to the whole batch instead."""
        raise NotImplementedError


class Leaf(Kind):
    storage = Storage.LEAF

    def split(self, node: Any) -> None:
        return None

    def opens(self, node: Any) -> bool:
        return False


LEAF: Kind = Leaf()
