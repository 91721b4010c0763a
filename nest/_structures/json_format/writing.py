"""Writing a structure as JSON."""

from __future__ import annotations

import json
from typing import Any, TypeAlias

from nest._base.errors import StructureError, error_at
from nest._base.wording import type_name
from nest._dtypes.dtype import DType, is_opaque
from nest._structures.json_format.document import FORMAT, MAX_BYTES, VERSION
from nest._structures.json_format.literals import write_literal
from nest._structures.schema import Schema
from nest._structures.specs import LEAF_TYPES, arguments_of
from nest._tensors.spec import TensorSpec
from nest._traversal import Plan, Step, fold, step_path

# A node's text, and its children.
_Tree: TypeAlias = tuple[str, list[Any]]
_CANNOT_WRITE = "Cannot write JSON"


def write_schema(schema: Schema) -> str:
    classes: dict[str, type] = {}

    def name_class(cls: type) -> str:
        if classes.setdefault(cls.__name__, cls) is not cls:
            raise TypeError(f"two classes are named {type_name(cls)}, and JSON holds only the name")
        return cls.__name__

    def leaf(spec: TensorSpec, *inside: _Tree) -> _Tree:
        return json.dumps(_leaf(spec, name_class)), list(inside)

    def nest(plan: Plan, leaves: list[_Tree]) -> _Tree:
        def join(step: Step, children: list[_Tree]) -> _Tree:
            try:
                node, in_order = _container(step, children, name_class)
                return json.dumps(node), in_order
            except (TypeError, ValueError) as error:
                raise error_at(step_path(steps, step), _CANNOT_WRITE, error) from None

        return fold(steps := plan.steps(), leaves, join)

    pending = [schema.fold(_CANNOT_WRITE, leaf, nest)]
    lines = []
    while pending:
        node, children = pending.pop()
        lines.append(node)
        pending += reversed(children)
    nodes = ",\n  ".join(lines)
    text = f'{{"format": "{FORMAT}", "version": {VERSION}, "nodes": [\n  {nodes}\n]}}\n'
    if len(text) > MAX_BYTES:
        raise StructureError(f"The JSON would take {len(text):,} bytes, over the limit of 16 MiB.")
    return text


def _leaf(spec: TensorSpec, name_class: Any) -> dict[str, Any]:
    node = {"kind": LEAF_TYPES[spec.variety].json_kind, **arguments_of(spec)}
    for name, each in node.items():
        if isinstance(each, DType):
            text = write_literal(each.name, name_class)
            node[name] = {"opaque": text} if is_opaque(each) else text
    return node


def _container(step: Step, children: list[Any], name_class: Any) -> tuple[Any, list[Any]]:
    kind, cls, keys, context = step.kind, step.type, step.keys, step.context
    if kind.origin() and not kind.is_basic:
        reason = f"{type_name(cls)} is a registered class, whose build JSON cannot hold"
        raise TypeError(f"{reason}; to describe it as one tensor, call register_leaf")
    if cls is dict:
        by_key = dict(zip(keys, children, strict=True))
        written = [write_literal(key, name_class) for key in context]
        return {"kind": "dict", "keys": written}, [by_key[key] for key in context]
    if not kind.record_type:
        return {"kind": cls.__name__, "length": len(keys)}, children
    static = dict(context) if kind.record_type == "record" else {}
    if keys != kind.fields or tuple(static) != kind.static_fields:
        raise TypeError(f"the {type_name(cls)} lacks some of its fields")
    node: dict[str, Any] = {"kind": kind.record_type, "type": name_class(cls), "fields": keys}
    if kind.record_type == "record":
        node["static"] = {name: write_literal(value, name_class) for name, value in static.items()}
    return node, children
