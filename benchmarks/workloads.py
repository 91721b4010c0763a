"""The nests that are timed. Each function makes a new one, around new NumPy leaves."""

import collections
import collections.abc
import dataclasses
import datetime
import enum
import functools
import types

import addict
import attrs
import equinox
import immutabledict
import jax
import munch
import numpy as np
import programs
import sortedcontainers
import tensordict
import torch
from flax import nnx
from flax.core import freeze
from transformers import BatchEncoding
from transformers.modeling_outputs import CausalLMOutputWithPast

TimeStep = collections.namedtuple("TimeStep", "step_type reward discount observation extras")
State = collections.namedtuple("State", "hidden cell")


@dataclasses.dataclass
class Record:
    observation: np.ndarray
    action: np.ndarray
    reward: np.ndarray


@attrs.define(slots=False)
class AttrsRecord:
    """For tf.nest and dm-tree, which do not recurse into dataclasses."""

    observation: np.ndarray
    action: np.ndarray
    reward: np.ndarray


@dataclasses.dataclass
class Layer:
    weight: np.ndarray
    bias: np.ndarray
    heads: int = dataclasses.field(default=8, metadata={"static": True})


@dataclasses.dataclass
class Episode:
    observation: np.ndarray
    reward: np.ndarray

    def __post_init__(self):
        self.size = len(self.reward)


@dataclasses.dataclass
class Signal:
    samples: np.ndarray
    times: np.ndarray

    def __post_init__(self):
        self.peak = np.max(self.samples)


@dataclasses.dataclass
class Cached:
    samples: np.ndarray
    times: np.ndarray

    @functools.cached_property
    def size(self):
        return len(self.samples)


class Box:
    """Registered with every library that can, by the same two functions."""

    def __init__(self, low, high, name):
        self.low, self.high, self.name = low, high, name


def split_box(box):
    return (box.low, box.high), box.name


def build_box(name, children):
    return Box(*children, name)


class Wrapper(collections.abc.Mapping):
    def __init__(self, items):
        self._items = dict(items)

    def __getitem__(self, key):
        return self._items[key]

    def __iter__(self):
        return iter(self._items)

    def __len__(self):
        return len(self._items)


Split = enum.Enum("Split", "TRAIN VALIDATION TEST")
Joint = enum.IntEnum("Joint", [f"JOINT_{number}" for number in range(20)])


def leaf(*shape):
    return np.zeros(shape, "float32")


def three_leaves():
    return {"image": leaf(2), "labels": (leaf(), leaf())}


def time_step():
    arm = {"position": leaf(7), "velocity": leaf(7), "torque": leaf(7)}
    observation = {"pixels": leaf(8, 8), "arm": arm, "goal": leaf(3)}
    return TimeStep(leaf(), leaf(), leaf(), observation, {"value": leaf(), "log_prob": leaf()})


def rnn_state():
    return [State(leaf(4), leaf(4)) for _ in range(8)]


def transformer():
    def dense():
        return {"weight": leaf(2, 2), "bias": leaf(2)}

    def layer():
        return {
            "attention": {name: dense() for name in ("query", "key", "value", "output")},
            "attention_norm": dense(),
            "mlp": {"up": dense(), "down": dense()},
            "mlp_norm": dense(),
        }

    layers = {f"layer_{index}": layer() for index in range(18)}
    return {
        "embeddings": {"word": leaf(2), "position": leaf(2)},
        "encoder": layers,
        "head": dense(),
    }


def state_dict():
    def items(prefix, tree):
        for name, child in tree.items():
            if isinstance(child, dict):
                yield from items(f"{prefix}.{name}", child)
            else:
                yield f"{prefix}.{name}", child

    return dict(items("model", transformer()))


def records(cls=Record):
    return [cls(leaf(4), leaf(), leaf()) for _ in range(100)]


CORE = {
    "3 leaves": three_leaves,
    "time step": time_step,
    "RNN state": rnn_state,
    "transformer": transformer,
    "state dict": state_dict,
    "100 dataclasses": records,
    "1,000 steps": lambda: [time_step() for _ in range(1000)],
}


def tuple_tree(depth=8):
    return (tuple_tree(depth - 1), tuple_tree(depth - 1)) if depth else leaf()


PLAIN = {
    "a tuple of 4": lambda: (leaf(4), leaf(), leaf(), leaf(4)),
    "tuple tree": tuple_tree,
    "500 pairs": lambda: [(leaf(2, 2), leaf(2)) for _ in range(500)],
    "500 small dicts": lambda: [{"x": leaf(2), "y": leaf()} for _ in range(500)],
    "dicts of tuples": lambda: tuple(
        {"state": (leaf(2), leaf(2)), "step": leaf(), "empty": ()} for _ in range(20)
    ),
}


def boxes():
    return [Box(leaf(2), leaf(2), "box") for _ in range(100)]


def layers():
    return [Layer(leaf(2, 2), leaf(2)) for _ in range(100)]


def episodes():
    return [Episode(leaf(4, 2), leaf(4)) for _ in range(100)]


def real_model():
    layer = torch.nn.TransformerEncoderLayer(4, 2, 4, batch_first=True)
    return torch.nn.TransformerEncoder(layer, 6)


def adam_state():
    model = real_model()
    optimizer = torch.optim.Adam(model.parameters())
    model(torch.ones(1, 1, 4)).sum().backward()
    optimizer.step()
    return optimizer.state_dict()


def model_output():
    states = tuple(torch.ones(1) for _ in range(7))
    return CausalLMOutputWithPast(loss=torch.ones(()), logits=torch.ones(2), hidden_states=states)


CONTAINERS = {
    "100 registered objects": boxes,
    "100 dataclasses with a static field": layers,
    "100 int keys": lambda: {index: {"mean": leaf(2), "step": leaf()} for index in range(100)},
    "tuple keys": lambda: {tuple(name.split(".")): x for name, x in state_dict().items()},
    "IntEnum keys": lambda: {joint: leaf() for joint in Joint},
    "Greek keys": lambda: {chr(code): leaf() for code in range(0x3C9, 0x3B0, -1)},
    "small OrderedDict": lambda: collections.OrderedDict(three_leaves()),
    "defaultdict": lambda: collections.defaultdict(list, loss=[leaf()] * 4, step=[leaf()] * 4),
    "deque": lambda: collections.deque([leaf(2) for _ in range(16)], 16),
    "`state_dict()`": lambda: real_model().state_dict(),
    "Adam's state": adam_state,
    "`ModelOutput`": model_output,
    "`BatchEncoding`": lambda: BatchEncoding({"input_ids": leaf(8), "attention_mask": leaf(8)}),
}


def converted(make, nested):
    """Return nested dicts with `make` of each dict in its place."""
    if type(nested) is not dict:
        return nested
    return make({key: converted(make, child) for key, child in nested.items()})


def tensor_dict():
    def rows():
        return torch.zeros(4, 2)

    items = {"action": rows(), "reward": rows(), "observation": {"pixels": rows(), "goal": rows()}}
    return tensordict.TensorDict(items, batch_size=[4])


def days(count):
    return [datetime.date(2026, 1, 1) + datetime.timedelta(day) for day in range(count)]


MAPPINGS = {
    "a `Mapping` of your own": lambda: Wrapper(three_leaves()),
    "Flax's `FrozenDict`": lambda: freeze(transformer()),
    "`mappingproxy`": lambda: converted(types.MappingProxyType, transformer()),
    "immutabledict": lambda: converted(immutabledict.immutabledict, transformer()),
    "`TensorDict`": tensor_dict,
    "`Enum` keys": lambda: {split: leaf() for split in Split},
    "NumPy integer keys": lambda: {label: leaf() for label in np.arange(10)},
    "date keys": lambda: {day: leaf() for day in days(100)},
}


def signals():
    return [Signal(leaf(4), leaf(4)) for _ in range(100)]


def cached():
    return [record for record in (Cached(leaf(4), leaf(4)) for _ in range(100)) if record.size]


def equinox_model():
    return equinox.nn.MLP(2, 2, 2, 15, key=jax.random.key(0))


def nnx_model():
    return nnx.List([nnx.Linear(2, 2, rngs=nnx.Rngs(0)) for _ in range(16)])


def nnx_state():
    return nnx.state(nnx_model())


WITH_ATTRIBUTES = {
    "100 dataclasses, `__post_init__`": episodes,
    "100 dataclasses, NumPy in `__post_init__`": signals,
    "100 dataclasses, `cached_property`": cached,
    "`state_dict()`": CONTAINERS["`state_dict()`"],
    "Equinox MLP": equinox_model,
    "NNX state": nnx_state,
    "Munch": lambda: converted(munch.Munch, transformer()),
    "addict": lambda: addict.Dict(transformer()),
    "`SortedDict`": lambda: converted(sortedcontainers.SortedDict, transformer()),
}
# Those whose classes optree knows only in a namespace.
REGISTERED = (records, boxes, layers, episodes)
TOOLKIT = {name: make for name, make in CORE.items() if name not in ("RNN state", "1,000 steps")}
PROGRAMS = {
    "config": programs.config,
    "multi-agent step": programs.agents_step,
    "optax state": programs.optax_state,
}
