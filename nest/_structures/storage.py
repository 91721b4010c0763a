"""The containers in which a structure stores a nest, and which values match them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from nest._traversal.kinds.defaults import default_kind
from nest._traversal.kinds.kind import Kind, Node
from nest._traversal.kinds.mappings import AnyMapping, PlainDict
from nest._traversal.kinds.proxies import unwrapped
from nest._traversal.kinds.records import NamedTuple, Record
from nest._traversal.kinds.sequences import PlainList, PlainTuple
from nest._traversal.matching import Matching
from nest._traversal.plan import Step

_KEPT = frozenset({PlainDict, PlainList, PlainTuple, NamedTuple, Record})


def stored_steps(steps: Sequence[Step]) -> list[Step]:
    return [step if type(step[0]) in _KEPT else _stored(step) for step in steps]


def _stored(step: Step) -> Step:
    kind, cls, keys, context, _, end = unwrapped(step[0]), *step[1:]
    if isinstance(kind, AnyMapping):
        return Step(default_kind(dict), dict, keys, kind.key_order(context), None, end)
    if kind.entry == "index":
        plain = _stored_class(kind, cls)
        return Step(default_kind(plain), plain, keys, None, None, end)
    return Step(kind, cls, keys, context, None, end)


def _stored_class(kind: Kind, cls: Any) -> Any:
    if kind.entry != "index":
        return cls
    return list if kind.family == "list" else tuple


class AsStored(Matching):
    """Matches containers that would be stored the same way."""

    def types_match(self, first: Node, other: Node) -> bool:
        stored = _stored_class(first[0], first[1]), _stored_class(other[0], other[1])
        return stored[0] is stored[1] or super().types_match(first, other)
