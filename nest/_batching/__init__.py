"""Joining nests into a batch, and slicing it. Here: what a type checker is told of the results.

Batching may make an array of a number or a list, or a scalar of an array. So a type is only
promised where it has none of those in it, or where it is a record's, whose class stays.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar, Protocol, TypeAlias, TypeVar


class _Array(Protocol):
    """Any framework's array, but not a NumPy scalar."""

    @property
    def shape(self) -> object: ...

    def __len__(self) -> int: ...


class _Dataclass(Protocol):
    __dataclass_fields__: ClassVar[dict[str, Any]]


_Stable: TypeAlias = "_Array | _Dataclass | Mapping[Any, _Stable] | tuple[_Stable, ...] | None"

# Each overload has type variables, even where it uses one only once. Otherwise mypy gives up on an
# argument with `Any` in its type, such as `dict[str, Any]`, since several overloads match it.
T = TypeVar("T")
Stable = TypeVar("Stable", bound=_Stable)
Indices = TypeVar("Indices")
ArrayIndices = TypeVar("ArrayIndices", bound=_Array)
FlatIndices = TypeVar("FlatIndices", bound="slice | range | list[int] | list[bool]")
