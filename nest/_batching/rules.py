"""The registry with which batching walks."""

from __future__ import annotations

from collections import UserDict
from typing import Any

from nest._base.class_names import class_names
from nest._traversal.kinds.kind import Kind
from nest._traversal.kinds.mappings import StandardMapping
from nest._traversal.registry import Registry, add_rule, walker_of


class _WithoutEncodings(StandardMapping):
    """A tokenizer's output. Its encodings describe its own rows, and would answer for others."""

    def extras(self, node: Any) -> Any:
        return super().extras(node) | {"_encodings": None}


def _batching_kind(cls: type) -> Kind | None:
    is_default = isinstance(walker_of(None).table.kind_of(cls), StandardMapping)
    if is_default and "transformers.BatchEncoding" in class_names(cls):
        return _WithoutEncodings(cls, UserDict)
    return None


RULES = Registry()
add_rule(_batching_kind, RULES)
