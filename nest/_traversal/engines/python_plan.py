"""The reference engine's `Plan`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from nest._base.errors import Path
from nest._traversal.flat_sequences import read_leaves, refuse_too_few
from nest._traversal.plan import (
    Step,
    hash_steps,
    leaf_count,
    leaf_path,
    leaf_paths,
    rebuild,
    same_steps,
)


class Plan:
    """The containers that a walk went through. Without extras, it keeps no leaf alive."""

    __slots__ = ("_hash", "_steps", "num_leaves")

    def __init__(self, steps: Iterable[Step]) -> None:
        self._steps = tuple(steps)
        self._hash: int | None = None
        self.num_leaves = leaf_count(self._steps)

    def steps(self) -> list[Step]:
        return list(self._steps)

    @property
    def step_list(self) -> list[Step]:
        """`steps()` for `torch.compile`, which can read a C plan's attributes but call nothing."""
        return self.steps()

    def paths(self) -> tuple[Path, ...]:
        return tuple(leaf_paths(self._steps))

    def pack(self, flat_sequence: Any) -> Any:
        leaves = read_leaves(flat_sequence, self.num_leaves)
        if len(leaves) < self.num_leaves:
            refuse_too_few(self.num_leaves, len(leaves), leaf_path(self._steps, len(leaves)))
        return rebuild(self._steps, leaves)

    def __eq__(self, other: Any) -> bool:
        """`other` is a plan of either engine."""
        return same_steps(self._steps, other.steps())

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash_steps(self._steps)
        return self._hash
