"""The rules by which batching walks."""

from __future__ import annotations

from collections import UserDict
from typing import Any

import attrs

from nest._base.class_names import class_names
from nest._traversal.engines.selected import Walker
from nest._traversal.kinds.kind import Kind
from nest._traversal.kinds.mappings import StandardMapping
from nest._traversal.registry import Registry, walker_of, walker_with


class _WithoutEncodings(StandardMapping):
    """A tokenizer's output. Its encodings describe its own rows, and would answer for others."""

    def __init__(self, cls: type, base: Any) -> None:
        super().__init__(cls, base)
        self.is_plain = False  # The C engine would not ask for its extras.

    def extras(self, node: Any) -> Any:
        return super().extras(node) | {"_encodings": None}


@attrs.frozen
class _Rule:
    registry: Registry | None

    def __call__(self, cls: type) -> Kind | None:
        if "transformers.BatchEncoding" not in class_names(cls):
            return None
        is_default = isinstance(walker_of(self.registry).table.kind_of(cls), StandardMapping)
        return _WithoutEncodings(cls, UserDict) if is_default else None


_DEFAULT_RULE = _Rule(None).__call__  # A method is quicker to hash.


def batching_walker(registry: Registry | None) -> Walker:
    return walker_with(_DEFAULT_RULE if registry is None else _Rule(registry), registry)
