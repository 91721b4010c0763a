"""The containers in which a structure stores a nest, and which values match them."""

from __future__ import annotations

from typing import Any

from nest._traversal import Matching, Plan, Step
from nest._traversal.kinds import Kind, Node, default_kind

LONE_LEAF = Plan(())


def stored_plan(plan: Plan) -> Plan:
    steps = plan.steps()
    if all([step.kind.is_basic for step in steps]):  # noqa: C419 (a generator is slower)
        return plan if steps else LONE_LEAF
    return Plan([step if step.kind.is_basic else _stored(step) for step in steps])


def _stored(step: Step) -> Step:
    kind = step.kind.unwrapped()
    if (key_order := kind.key_order(step.context)) is not None:
        return step._replace(kind=default_kind(dict), type=dict, context=key_order)
    if kind.entry == "index":
        plain = _stored_class(kind, step.type)
        return step._replace(kind=default_kind(plain), type=plain, context=None)
    if kind.record_type == "record":  # A tensorclass's context also has its batch size.
        static = tuple((name, value) for name, value in step.context if name in kind.static_fields)
        return step._replace(kind=kind, context=static)
    return step._replace(kind=kind)


def _stored_class(kind: Kind, cls: Any) -> Any:
    if kind.entry != "index":
        return cls
    return list if kind.family == "list" else tuple


class AsStored(Matching):
    """Matches containers that would be stored the same way."""

    def types_match(self, first: Node, other: Node) -> bool:
        is_stored_alike = _stored_class(first.kind, first.type) is _stored_class(
            other.kind, other.type
        )
        return is_stored_alike or super().types_match(first, other)
