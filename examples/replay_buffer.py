"""A replay buffer for any nest of arrays, text and Nones, allocated from its structure."""

import numpy as np

import nest


class ReplayBuffer:
    def __init__(self, structure, capacity):
        self.capacity, self.added = capacity, 0
        self.storage = structure.batch(capacity).zeros()

    def add(self, transition):
        nest.put(self.storage, self.added % self.capacity, transition)
        self.added += 1

    def sample(self, rng, size):
        return nest.take(self.storage, rng.integers(min(self.added, self.capacity), size=size))


structure = nest.NestedStructure(
    {
        "observation": {
            "pixels": nest.TensorStructure("uint8", [8, 8]),
            "mission": nest.TensorStructure("string", []),
        },
        "reward": nest.TensorStructure("float32", []),
        "memory": nest.NoneStructure(),
    }
)
buffer = ReplayBuffer(structure, capacity=4)
for step in range(6):
    observation = {"pixels": np.full((8, 8), step, "uint8"), "mission": f"open door {step}"}
    buffer.add({"observation": observation, "reward": step, "memory": None})
print("rewards:", buffer.storage["reward"].tolist())

batch = buffer.sample(np.random.default_rng(0), 32)
assert structure.batch_shape(batch) == (32,)
first = nest.take(batch, 0)
print("sampled:", [first["observation"]["mission"], float(first["reward"]), first["memory"]])
