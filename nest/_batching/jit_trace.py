"""Batching under `torch.jit.trace`, whose graph is run on any shapes and checks none."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from nest._batching.batchers.dense import Dense
from nest._batching.indices import read_key, within
from nest._batching.inputs import Inputs
from nest._tensors.adapters import PYTORCH, adapter_of
from nest._tensors.tensor import Tensor


def fix_shapes(inputs: Inputs) -> None:
    """Have the graph raise for other shapes, since the call is about to make constants of these."""
    fixed = {id(leaf): _with_fixed_shape(leaf) for leaf in inputs.leaves}  # One stays one.
    inputs.leaves = [fixed[id(leaf)] for leaf in inputs.leaves]


def _with_fixed_shape(leaf: Any) -> Any:
    if adapter_of(leaf) is PYTORCH and isinstance(leaf, Tensor):
        for axis, size in enumerate(leaf.shape):
            [leaf] = PYTORCH.split(leaf, [int(size)], axis)
    return leaf


class _Traced(Dense):
    """Takes rows by the indices as given, so that -1 is the last row of any batch."""

    def take_checked(self, values: Sequence[Any], indices: Any, axis: int) -> list[Any]:
        key = read_key(indices)
        checked = within(key, int(values[0].shape[axis]), axis)
        if getattr(key, "dtype", None) == "bool":
            values, key = list(map(_with_fixed_shape, values)), checked
        return [self.take(value, key, axis) for value in values]


TRACED = _Traced()
