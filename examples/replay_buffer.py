"""A replay buffer for any nest of arrays, text and Nones, allocated from its structure."""

import numpy as np

import nest


class ReplayBuffer:
    def __init__(self, structure, capacity):
        self.structure, self.capacity, self.added = structure, capacity, 0
        self.storage = structure.batch(capacity).zeros()

    def add(self, transition):
        self.structure.validate(transition)
        values = nest.flatten_up_to(self.storage, transition)
        for column, value in zip(nest.flatten(self.storage), values, strict=True):
            if column is not None:
                # With the ellipsis, a column of text takes an array's item, not the array.
                column[self.added % self.capacity, ...] = value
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
