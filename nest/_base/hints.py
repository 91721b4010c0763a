"""`Nest[T]`, for users' annotations. It stands alone, since typing-extensions is slow to import."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from typing_extensions import TypeAliasType

T = TypeVar("T")

# In a plain alias, `get_type_hints` would look for the quoted names in the user's module.
Nest = TypeAliasType("Nest", "T | Sequence[Nest[T]] | Mapping[Any, Nest[T]]", type_params=(T,))
