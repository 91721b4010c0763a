"""Play CartPole, then walk the transitions and describe them."""

from typing import NamedTuple

import attrs
import gymnasium
import numpy as np

import nest


class TimeStep(NamedTuple):
    observation: dict
    reward: np.float32


@attrs.frozen
class Transition:
    before: TimeStep
    action: np.int64
    after: TimeStep


def time_step(observation, reward):
    return TimeStep({"cart": observation[:2], "pole": observation[2:]}, np.float32(reward))


def play():
    environment = gymnasium.make("CartPole-v1")
    environment.action_space.seed(0)
    step, done = time_step(environment.reset(seed=0)[0], 0), False
    while not done:
        action = environment.action_space.sample()
        observation, reward, terminated, truncated, _ = environment.step(action)
        before, step = step, time_step(observation, reward)
        done = terminated or truncated
        yield Transition(before, action, step)


episode = list(play())
first = episode[0]
print(f"Played {len(episode)} steps. nest {nest.__version__} is on its {nest.ENGINE} engine.")

leaves = nest.flatten(first)
print(f"\nOne transition has {len(leaves)} leaves. Their sizes, packed back:")
print(nest.pack_sequence_as(first, [leaf.size for leaf in leaves]))

print("\nThe mean step, by mapping over all of them at once:")
print(nest.map_structure(lambda *xs: np.mean(xs, axis=0).round(3), *episode).after)

types = nest.map_structure(lambda leaf: leaf.dtype, first)
shapes = nest.map_structure(np.shape, first)
classes = nest.map_structure(lambda _: nest.Tensor, first)
structure = nest.convert_legacy_structure(types, shapes, classes)
structure.batch(None).validate(nest.stack(episode))
print("\nIts (types, shapes, classes) as a structure:")
print(nest.describe(structure))

print("\nA transition with a misspelt key:")
try:
    broken = nest.replace_at(first, ("after", "observation"), {"cart": 0, "poll": 0})
    nest.assert_same_structure(first, broken)
except nest.StructureError as error:
    print(error)
