"""Containers at the edges of what the C engine reads by itself: odd keys, and attributes."""

import collections
import dataclasses
import enum
import functools

from corpus import Point, WithStatic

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
}
