"""Beam search over a nested decoder state, with each reshaping checked by a structure."""

from typing import NamedTuple

import numpy as np

import nest

BATCH, BEAMS, STEPS, VOCABULARY = 2, 3, 4, 5


class State(NamedTuple):
    token: np.ndarray
    memory: dict


def decode(state):
    """A toy decoder that prefers to count upwards. It knows nothing of beams."""
    distance = (np.arange(VOCABULARY) - state.token[:, None] - 1) % VOCABULARY
    return -distance, state._replace(memory={"sum": state.memory["sum"] + state.token[:, None]})


state = State(np.array([0, 2], np.int64), {"sum": np.zeros((BATCH, 1))})
element = nest.Structure.from_value(state).unbatch()

state = nest.stack([state] * BEAMS, axis=1)
scores = np.tile([0.0, *[-np.inf] * (BEAMS - 1)], (BATCH, 1))
history = []
for _ in range(STEPS):
    assert element.batch_shape(state) == (BATCH, BEAMS)
    merged = nest.map_structure(lambda x: x.reshape(BATCH * BEAMS, *x.shape[2:]), state)
    element.batch(BATCH * BEAMS).validate(merged)
    gains, merged = decode(merged)
    gains, state = nest.map_structure(
        lambda x: x.reshape(BATCH, BEAMS, *x.shape[1:]), (gains, merged)
    )

    candidates = (scores[..., None] + gains).reshape(BATCH, -1)
    best = np.argsort(-candidates, axis=1)[:, :BEAMS]
    scores = np.take_along_axis(candidates, best, axis=1)
    parents = np.arange(BATCH)[:, None], best // VOCABULARY
    state, history = nest.map_structure(lambda x, parents=parents: x[parents], (state, history))
    state = state._replace(token=best % VOCABULARY)
    history.append(state)

time_major = nest.stack(history)
batch_major = nest.map_structure(lambda x: x.swapaxes(0, 1), time_major)
assert element.batch_shape(batch_major) == (BATCH, STEPS, BEAMS)
print("best sequences:", batch_major.token[:, :, 0].tolist())
