"""A replay buffer for any nest of arrays, allocated from its structure."""

import numpy as np

import nest


class ReplayBuffer:
    def __init__(self, structure, capacity):
        self.structure, self.capacity, self.added = structure, capacity, 0
        self.storage = structure.batch(capacity).zeros()

    def add(self, transition):
        self.structure.validate(transition)
        for column, value in zip(
            nest.flatten(self.storage), self.structure.to_tensor_list(transition), strict=True
        ):
            column[self.added % self.capacity] = value
        self.added += 1

    def sample(self, rng, size):
        rows = rng.integers(min(self.added, self.capacity), size=size)
        return nest.map_structure(lambda column: column[rows], self.storage)


structure = nest.NestedStructure(
    {
        "observation": {"pixels": nest.TensorStructure("uint8", [8, 8])},
        "reward": nest.TensorStructure("float32", []),
    }
)
buffer = ReplayBuffer(structure, capacity=4)
for step in range(6):
    buffer.add({"observation": {"pixels": np.full((8, 8), step, "uint8")}, "reward": step})

assert structure.batch_shape(buffer.sample(np.random.default_rng(0), 32)) == (32,)
print("rewards:", buffer.storage["reward"].tolist())
