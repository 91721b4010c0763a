"""The types that batching gives back, for mypy and pyright. `Any` means that none is promised."""

import dataclasses
from typing import Any, NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray
from typing_extensions import assert_type

import nest

Floats = NDArray[np.float32]
Arrays = dict[str, Floats]


@dataclasses.dataclass
class Batch:
    x: Floats


class Pair(NamedTuple):
    x: Floats
    mask: Floats | None


class Tokens(TypedDict):
    ids: list[list[int]]


def splitting_keeps_any_type(arrays: Arrays, tokens: Tokens, names: list[str]) -> None:
    assert_type(nest.split(arrays, 2), list[Arrays])
    assert_type(nest.split(tokens, [1, 2], {"ids": list}), list[Tokens])
    assert_type(nest.split(names, 2), list[list[str]])
    assert_type(nest.batch_size(arrays), int)


def so_does_taking_a_slice_or_a_list(arrays: Arrays, tokens: Tokens, names: list[str]) -> None:
    assert_type(nest.take(arrays, slice(2)), Arrays)
    assert_type(nest.take(tokens, [2, 0]), Tokens)
    assert_type(nest.take(names, [True, False]), list[str])
    assert_type(nest.take(names, range(2)), list[str])


def arrays_stay_arrays(
    x: Floats, arrays: Arrays, loose: dict[str, Any], batch: Batch, pair: Pair, at: NDArray[np.intp]
) -> None:
    assert_type(nest.take(x, at), Floats)
    assert_type(nest.take(arrays, at), Arrays)
    assert_type(nest.take(loose, at), dict[str, Any])
    assert_type(nest.take(arrays, np.flatnonzero(loose["mask"]).astype(int)), Arrays)
    assert_type(nest.take(batch, at), Batch)
    assert_type(nest.take(pair, at), Pair)
    assert_type(nest.concatenate([x, x]), Floats)
    assert_type(nest.concatenate(nest.split(arrays, 2)), Arrays)
    assert_type(nest.concatenate([loose]), dict[str, Any])
    assert_type(nest.concatenate((batch, batch), padding_values=0), Batch)
    assert_type(nest.concatenate(pair for _ in range(2)), Pair)


def one_row_has_another_type(x: Floats, names: list[str], at: NDArray[np.intp]) -> None:
    assert_type(nest.take(x, 0), Any)
    assert_type(nest.take(x, np.int64(0)), Any)
    assert_type(nest.take(names, 0), Any)
    assert_type(nest.unstack(x), list[Any])
    # A matrix of indices makes a list of lists.
    assert_type(nest.take(names, [[0], [1]]), Any)
    assert_type(nest.take(names, at), Any)


def numbers_and_lists_become_arrays(
    losses: list[dict[str, float]], tokens: list[Tokens], scalars: list[np.float32]
) -> None:
    assert_type(nest.concatenate(losses), Any)
    assert_type(nest.concatenate(tokens), Any)
    assert_type(nest.concatenate(scalars), Any)
    assert_type(nest.concatenate([[1], [2]]), Any)
    assert_type(nest.concatenate([0.5, 1.5]), Any)
    assert_type(nest.stack(losses), Any)


def replacing_rows_keeps_the_type(arrays: Arrays, tokens: Tokens, batch: Batch, x: Floats) -> None:
    assert_type(nest.put(arrays, 0, {"x": 1}), Arrays)
    assert_type(nest.put(tokens, [0], tokens, copy=True), Tokens)
    assert_type(nest.where(x > 0, arrays, arrays), Arrays)
    assert_type(nest.where(x > 0, 0, batch), Batch)
    assert_type(nest.where(x > 0, batch, 0.5), Batch)
