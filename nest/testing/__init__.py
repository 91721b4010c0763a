"""Assertions that report by path. `nest.testing.strategies` has strategies for Hypothesis."""

import importlib
from typing import TYPE_CHECKING

from nest.testing._assertions import assert_close, assert_equal

__all__ = ["assert_close", "assert_equal"]

if TYPE_CHECKING:
    from nest.testing import strategies as strategies
else:

    def __getattr__(name: str) -> object:
        if name != "strategies":
            raise AttributeError(f"module 'nest.testing' has no attribute {name!r}")
        return importlib.import_module("nest.testing.strategies")
