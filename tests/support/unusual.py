"""Containers at the edges of what the C engine reads by itself: odd keys, and attributes."""

import collections
import collections.abc
import dataclasses
import datetime
import enum
import functools

from corpus import Colour, Point, WithStatic

import nest

Level = enum.IntEnum("Level", "LOW HIGH")


class Word(str, enum.Enum):
    A = "a"
    B = "b"


class Aliased(collections.OrderedDict):
    """Like a transformers ModelOutput, it has its items as attributes too."""

    def __init__(self, a, b):
        super().__init__(b=b, a=a)
        self.a = a
        self.note = "note"
        self.b = b


class Guarded(Aliased):
    """Like a ModelOutput too, it has a `__setitem__` of its own."""

    def __setitem__(self, key, value):
        super().__setitem__(key, value)


class Encoded(collections.UserDict):
    def __init__(self, a, b, notes=("note",)):
        super().__init__(b=b, a=a)
        self.a = a
        self.notes = notes


class OwnDict(dict):
    def __init__(self, a, b):
        super().__init__(b=b, a=a)
        self.__dict__ = self


class Counting(collections.defaultdict):
    pass


class Roomy(Point):
    """A namedtuple with a `__dict__`."""


class Items(list):
    pass


@dataclasses.dataclass
class Derived:
    x: object
    y: object

    def __post_init__(self):
        self.label = "set later"
        assert self.cached

    @functools.cached_property
    def cached(self):
        return "dropped"


@dataclasses.dataclass
class Measured:
    x: object
    y: object
    unit: str = dataclasses.field(default="m", metadata={"static": True})

    def __post_init__(self):
        self.is_flat = isinstance(self.x, int)
        self.views = 0


class Folded(collections.abc.Mapping):
    """Its look-up is more than that of its store."""

    def __init__(self, items):
        self._items = {key.lower(): value for key, value in items.items()}

    def __getitem__(self, key):
        return self._items[key.lower()]

    def __iter__(self):
        return iter(self._items)

    def __len__(self):
        return len(self._items)


class Keyed:
    def __init__(self, a, b):
        self.a, self.b = a, b


def split_keyed(keyed):
    return (child for child in (keyed.a, keyed.b)), [1, "text"], ["a", "b"]


def build_keyed(context, children):
    return Keyed(*children)


nest.register_node(Keyed, split_keyed, build_keyed)


def noted(container, note="note"):
    container.note = note
    return container


def day(number):
    return datetime.date(2020, 1, number)


def viewed(a, b):
    record = Measured(a, b)
    record.views = 1
    return record


def moved_unordered(a, b):
    ordered = collections.OrderedDict({str: b, int: a})
    ordered.move_to_end(str)
    return ordered


def moved(a, b):
    ordered = collections.OrderedDict(a=a, b=b)
    ordered.move_to_end("a")
    return ordered


# {name: make(a, b)}. tests/data has layouts of most of these, as 0.1.0 pickled them.
UNUSUAL = {
    "tuple keys": lambda a, b: {("x", 2): b, ("x", 1, None): a},
    "IntEnum keys": lambda a, b: {Level.HIGH: b, Level.LOW: a},
    "text enum keys": lambda a, b: {Word.B: b, Word.A: a},
    "number keys": lambda a, b: {2.5: b, True: a},
    "huge keys": lambda a, b: {2**70: b, -1: a},
    "Greek keys": lambda a, b: {"ω": b, "λ": a},
    "keys of each sort": lambda a, b: {(): b, b"": [], "": [], 0: [], None: a},
    "large dict": lambda a, b: {"z": b, **dict.fromkeys("yxwvut", ()), "a": a},
    "moved OrderedDict": moved,
    "OrderedDict with an attribute": lambda a, b: noted(collections.OrderedDict(b=b, a=a)),
    "aliased items": Aliased,
    "its own __dict__": OwnDict,
    "defaultdict without a factory": lambda a, b: collections.defaultdict(None, b=b, a=a),
    "defaultdict subclass": lambda a, b: noted(Counting(int, b=b, a=a)),
    "unbounded deque": lambda a, b: collections.deque([a, b]),
    "namedtuple with room": Roomy,
    "namedtuple with an attribute": lambda a, b: noted(Roomy(a, b)),
    "list with an attribute": lambda a, b: noted(Items([a, b])),
    "derived attributes": Derived,
    "static list": lambda a, b: WithStatic(a, b, [1, (2.5, "text")]),
    "registered with keys": Keyed,
    "own __setitem__": Guarded,
    "own __setitem__ and a list": lambda a, b: noted(Guarded(a, b), ["note"]),
    "UserDict with attributes": Encoded,
    "date keys": lambda a, b: {day(2): b, day(1): a},
    "date keys in order": lambda a, b: collections.OrderedDict({day(1): a, day(3): b}),
    "tuples of dates": lambda a, b: {("x", day(2)): b, ("x", day(1)): a},
    "enum keys": lambda a, b: dict(zip(list(Colour)[1::-1], (b, a), strict=True)),
    "moved keys without an order": moved_unordered,
    "mapping that computes its keys": lambda a, b: Folded({"B": b, "A": a}),
    "derived scalar": Measured,
    "derived scalar and a setting": viewed,
}
