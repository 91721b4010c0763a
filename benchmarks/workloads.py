"""The nests that are timed. Each function makes a new one, around new NumPy leaves."""

import collections
import dataclasses

import attrs
import numpy as np

TimeStep = collections.namedtuple("TimeStep", "step_type reward discount observation extras")
State = collections.namedtuple("State", "hidden cell")


@dataclasses.dataclass
class Record:
    observation: np.ndarray
    action: np.ndarray
    reward: np.ndarray


@attrs.define(slots=False)
class AttrsRecord:
    """For tf.nest and dm-tree, which do not open dataclasses."""

    observation: np.ndarray
    action: np.ndarray
    reward: np.ndarray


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
    "100 records": records,
    "1,000 steps": lambda: [time_step() for _ in range(1000)],
}

# Containers that the C engine leaves in part to Python.
UNUSUAL = {
    "OrderedDict state dict": lambda: collections.OrderedDict(state_dict()),
    "100 int keys": lambda: {index: {"mean": leaf(2), "step": leaf()} for index in range(100)},
}
