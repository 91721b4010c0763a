"""One container of every kind, for tests to run over."""

import collections
import collections.abc
import dataclasses
import enum
import functools
import time
import types
import typing

import attrs
import sortedcontainers
import wrapt

import nest

Point = collections.namedtuple("Point", "x y")


class Colour(enum.Enum):
    RED = 1
    GREEN = 2


class Segment(collections.namedtuple("Segment", "start end")):
    def __new__(cls, start, length):
        return super().__new__(cls, start, start + length)


class Typed(typing.NamedTuple):
    y: object
    x: object


@dataclasses.dataclass
class Data:
    y: object
    x: object


@dataclasses.dataclass(frozen=True, slots=True)
class FrozenSlots:
    y: object
    x: object


@dataclasses.dataclass
class WithStatic:
    y: object
    x: object
    name: object = dataclasses.field(default="n", metadata={"static": True})


@attrs.define
class Attrs:
    y: object
    _x: object


@attrs.frozen(slots=False)
class AttrsInDict:
    y: object
    x: object


class Named(dict):
    def __init__(self, name, **items):
        super().__init__(items)
        self.name = name


class Stack(list):
    def __init__(self, bottom, top):
        super().__init__([bottom, top])


class Couple(tuple):
    def __new__(cls, a, b):
        return super().__new__(cls, (a, b))


class Frozen(collections.abc.Mapping):
    def __init__(self, items):
        self._items = dict(items)

    def __getitem__(self, key):
        return self._items[key]

    def __iter__(self):
        return iter(self._items)

    def __len__(self):
        return len(self._items)

    def __repr__(self):
        return f"Frozen({self._items})"


@dataclasses.dataclass
class Row(collections.abc.Sequence):
    """A record, although it is a sequence too."""

    y: object
    x: object

    def __getitem__(self, index):
        return (self.x,)[index]

    def __len__(self):
        return 1


class Chain(collections.abc.Sequence):
    def __init__(self, items):
        self._items = list(items)

    def __getitem__(self, index):
        return self._items[index]

    def __len__(self):
        return len(self._items)

    def __eq__(self, other):
        return self._items == other._items

    def __repr__(self):
        return f"Chain({self._items})"


class Custom:
    def __init__(self, children, label="c"):
        self.children, self.label = tuple(children), label

    def __eq__(self, other):
        return isinstance(other, Custom) and vars(self) == vars(other)

    def __repr__(self):
        return f"Custom({self.children}, {self.label!r})"


nest.register_node(
    Custom, lambda c: (c.children, c.label), lambda label, children: Custom(children, label)
)

# {name: (make(a, b), the path entries of a and b)}; `a` comes first in flatten order.
KINDS = {
    "list": (lambda a, b: [a, b], (0, 1)),
    "tuple": (lambda a, b: (a, b), (0, 1)),
    "deque": (lambda a, b: collections.deque([a, b], maxlen=5), (0, 1)),
    "UserList": (lambda a, b: collections.UserList([a, b]), (0, 1)),
    "list subclass": (Stack, (0, 1)),
    "tuple subclass": (Couple, (0, 1)),
    "other sequence": (lambda a, b: Chain([a, b]), (0, 1)),
    "namedtuple": (Point, ("x", "y")),
    "typed namedtuple": (Typed, ("y", "x")),
    "namedtuple subclass": (lambda a, b: Segment._make([a, b]), ("start", "end")),
    "dict": (lambda a, b: {"b": b, "a": a}, ("a", "b")),
    "int keys": (lambda a, b: {10: b, 2: a}, (2, 10)),
    "wide keys": (lambda a, b: {"鍵": b, "é": a}, ("é", "鍵")),
    "mixed keys": (lambda a, b: {Colour.RED: b, None: a}, (None, Colour.RED)),
    "OrderedDict": (lambda a, b: collections.OrderedDict(b=b, a=a), ("a", "b")),
    "defaultdict": (lambda a, b: collections.defaultdict(list, b=b, a=a), ("a", "b")),
    "Counter": (lambda a, b: collections.Counter(b=b, a=a), ("a", "b")),
    "ChainMap": (lambda a, b: collections.ChainMap({"a": a}, {"b": b}), ("a", "b")),
    "UserDict": (lambda a, b: collections.UserDict(b=b, a=a), ("a", "b")),
    "mappingproxy": (lambda a, b: types.MappingProxyType({"b": b, "a": a}), ("a", "b")),
    "dict subclass": (lambda a, b: Named("n", b=b, a=a), ("a", "b")),
    "other mapping": (lambda a, b: Frozen({"b": b, "a": a}), ("a", "b")),
    "SortedDict": (lambda a, b: sortedcontainers.SortedDict(b=b, a=a), ("a", "b")),
    "dataclass": (Data, ("y", "x")),
    "slotted dataclass": (FrozenSlots, ("y", "x")),
    "static field": (WithStatic, ("y", "x")),
    "dataclass sequence": (Row, ("y", "x")),
    "attrs": (Attrs, ("y", "_x")),
    "unslotted attrs": (AttrsInDict, ("y", "x")),
    "proxy": (lambda a, b: wrapt.ObjectProxy({"b": b, "a": a}), ("a", "b")),
    "registered": (lambda a, b: Custom([a, b]), (0, 1)),
}
MAKERS = [make for make, _ in KINDS.values()]


def random_nest(rng, depth=3):
    """Return a nest of any kinds, with small ints as its leaves."""
    if depth == 0 or rng.random() < 0.2:
        return rng.choice([rng.randrange(100), rng.randrange(100), None, "text", [], {}, ()])
    a, b = random_nest(rng, depth - 1), random_nest(rng, depth - 1)
    if rng.random() < 0.04:
        return rng.choice([{1: a, 2: b}.values(), time.struct_time((a, b, *range(7)))])
    return rng.choice(MAKERS)(a, b)


def nested(levels, make=lambda inner: [inner], leaf=0):
    return functools.reduce(lambda inner, _: make(inner), range(levels), leaf)


def identity(x):
    return x
