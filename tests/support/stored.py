"""The values in tests/data that earlier releases wrote. Add files there; never rewrite one."""

import collections
import dataclasses
import types

import numpy as np
import wrapt
from corpus import Attrs, Colour, Custom, Point, WithStatic

import nest

TYPES = (Point, Attrs, WithStatic, Colour)

_KEYS = ["text", 2, 2**70, 1.5, 1j, True, None, b"\xff", (1, "a"), frozenset([1]), Colour.RED]
STRUCTURE = nest.NestedStructure(
    {
        "z": Point(
            nest.TensorStructure("float32", [None, 3]), nest.TensorStructure("string", None)
        ),
        "a": [
            nest.SparseTensorStructure("bfloat16", [4, None]),
            (nest.RaggedTensorStructure("int32", [2, None], 1, "int32"),),
            Attrs(nest.TensorArrayStructure("int8", [], True, None), ()),
            WithStatic(nest.TensorStructure(np.dtype("M8[s]"), []), {}, ("é", [1])),
        ],
        "keys": dict.fromkeys(_KEYS, nest.NoneStructure()),
    }
)

_NEST = [
    collections.defaultdict(list, b=0, a=Custom([0])),
    collections.deque([{}.values()], 3),
    types.MappingProxyType({1: wrapt.ObjectProxy(Point(0, 0))}),
]
DESCRIPTIONS = [
    STRUCTURE,
    nest.flatten_with_layout(_NEST)[1],
    *(nest.TensorShape([None, 2]), nest.Dimension(3), nest.dtypes.uint8),
    *(nest.diff([], ())[0], nest.MAP_TO_NONE, nest.default_registry),
]


def tensors():
    return [
        nest.SparseTensor([[1]], [2.0], [3]),
        nest.RaggedTensor.from_row_lengths([1, 2], [2, 0]),
        nest.TensorArray("int8", 2).write(0, [1]),
    ]


class Span:
    """A leaf, except to the registry of `span_registry`."""

    def __init__(self, start, stop, unit):
        self.start, self.stop, self.unit = start, stop, unit


def split_span(span):
    return (span.start, span.stop), span.unit, ("start", "stop")


def build_span(unit, children):
    return Span(*children, unit)


def span_registry():
    registry = nest.Registry()
    nest.register_node(Span, split_span, build_span, registry=registry)
    nest.register_leaf(tuple, registry=registry)
    return registry


def spans():
    return {"z": Span(1, [2], "s"), "a": (3, 4)}


def parameters():
    layer = Point(np.arange(6, dtype="float16").reshape(2, 3), None)
    return collections.OrderedDict(z=layer, a=WithStatic(np.float32(6), np.array([7j]), "é"))


def contract():
    """What tests/data/structure_format_2.json and named_sizes.pickle hold."""
    return nest.NestedStructure(
        {
            "inputs": Point(
                nest.TensorStructure("int64", ["batch", "time"]),
                nest.SparseTensorStructure("bool", ["batch", None, "größe"]),
            ),
            "outputs": [
                nest.RaggedTensorStructure("float32", ["batch", None, "größe"], 1, "int32"),
                nest.TensorStructure("float32", ["batch", 10]),
            ],
        }
    )


@dataclasses.dataclass
class Scores:
    values: list

    def __post_init__(self):
        self.best, self.views = max(self.values), 0


class Sized(dict):
    def __init__(self, items):
        super().__init__(items)
        self.total = sum(self.values())


class Lengths(collections.UserDict):
    def __init__(self, items, unit="m"):
        self.data, self.unit = dict(items), unit

    def __iter__(self):
        return iter(self.data)


def with_settings(n):
    scores = Scores([n, n + 1])
    scores.views = 7
    return [scores, Sized({"a": n}), Lengths({"a": n}, "km"), collections.ChainMap({1: n}, {1: 5})]


def records():
    """What tests/data/structure_format_3.json and records.pickle hold."""
    text, ids = nest.TensorStructure("string", []), nest.TensorStructure("int64", ["größe"])
    message = {"role": text, "weight": nest.OptionalStructure(nest.TensorStructure("float32", []))}
    return nest.NestedStructure(
        {
            "messages": nest.SequenceStructure(message, "turns"),
            "tools": nest.OptionalStructure(nest.SequenceStructure(Point(text, ids))),
            "pair": nest.SequenceStructure(nest.SequenceStructure(()), 2),
            "\ud83d\ude00": nest.OptionalStructure(nest.NoneStructure()),
        }
    )
