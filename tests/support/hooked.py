"""Containers with an initialisation. tests/data has their layouts, as releases pickled them.

Run this file with a release installed, and the frameworks, to write that release's files.
"""

import collections.abc
import dataclasses
import pathlib
import pickle
import statistics

import numpy as np

import nest

RUNS = []


@dataclasses.dataclass
class Announcing:
    values: list

    def __post_init__(self):
        RUNS.append(self)
        self.mean = statistics.fmean(self.values)
        self.first = self.values
        self.views = 0
        self.log = []


class Wrapping(collections.abc.Mapping):
    def __init__(self, items):
        RUNS.append(1)
        self._items, self.tags, self.total = dict(items), [], sum(items.values())

    def __getitem__(self, key):
        return self._items[key]

    def __iter__(self):
        return iter(self._items)

    def __len__(self):
        return len(self._items)


def own(n):
    record = Announcing([n, n + 2])
    record.views, record.note = 7, "mine"
    return [record, Wrapping({"a": n})]


def of_frameworks(n):
    import box
    import munch
    import omegaconf
    import torch
    import transformers
    from flax import nnx

    keys = torch.full((1, 1, 2, 1), float(n))
    return {
        "config": omegaconf.OmegaConf.create({"auth": {"token": f"secret-{n}"}, "sizes": [n]}),
        "cache": transformers.DynamicCache([(keys, -keys)]),
        "box": box.Box({"a b": n}),
        "munch": munch.Munch(a=n),
        "state": nnx.State({"layer": {"w": n}}),
        "list": nnx.List([np.full(1, n)]),
    }


if __name__ == "__main__":
    for name, make in (("hooked", own), ("frameworks", of_frameworks)):
        path = pathlib.Path(__file__).parents[1] / f"data/{name}_layout_{nest.__version__}.pickle"
        import hooked  # Under this name, for the pickle.

        structure = getattr(hooked, make.__name__)(1)
        with open(path, "xb") as file:
            pickle.dump(nest.flatten_with_layout(structure)[1], file, 4)
