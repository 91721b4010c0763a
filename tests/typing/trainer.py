"""A small trainer, which must pass both checkers with no cast and no ignore."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

import nest

Arrays = dict[str, NDArray[np.float64]]
ROW = nest.NestedStructure(
    {"x": nest.TensorStructure("float64", ["width"]), "y": nest.TensorStructure("float64", [])}
)


@dataclass(frozen=True)
class Config:
    rate: float = 0.1
    width: int = 3
    batch_size: int = 4


def configure(overrides: Mapping[str, object]) -> Config:
    return nest.merge(Config(), overrides)


def batch_contract(config: Config) -> nest.NestedStructure:
    return ROW.with_sizes(width=config.width).batch(None)


def batches(data: Arrays, config: Config) -> Iterator[Arrays]:
    order = np.random.default_rng(0).permutation(nest.batch_size(data))
    yield from nest.split(nest.take(data, order), config.batch_size)


def gradients(params: Arrays, batch: Arrays) -> Arrays:
    errors = batch["x"] @ params["w"] - batch["y"]
    return {"w": batch["x"].T @ errors / len(errors)}


def summary(state: object) -> Iterator[str]:
    leaves: Mapping[str, object] = nest.to_path_dict(state)
    for name, leaf in leaves.items():
        if isinstance(leaf, nest.Tensor):
            yield f"{name}: {nest.DType(leaf.dtype)} {nest.TensorShape(leaf.shape)}"


def train(rows: list[dict[str, object]], config: Config) -> Arrays:
    def descend(value: NDArray[np.float64], slope: NDArray[np.float64]) -> NDArray[np.float64]:
        return value - config.rate * slope

    contract = batch_contract(config)
    params: Arrays = {"w": contract.unbatch().nested_structure["x"].zeros()}
    for batch in batches(nest.stack(rows), config):
        contract.validate(batch)
        params = nest.map_structure(descend, params, gradients(params, batch))
    return params


if __name__ == "__main__":
    print(*summary(train([{"x": [1.0, 2.0], "y": 3.0}] * 8, configure({"width": 2}))))
