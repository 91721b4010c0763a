"""Writing a structure as JSON."""

from __future__ import annotations

import json
from typing import Any

from nest._base.errors import StructureError, error_at
from nest._base.wording import type_name
from nest._dtypes.dtype import DType, is_opaque
from nest._structures.json_format.document import FORMAT, MAX_BYTES, VERSION
from nest._structures.json_format.literals import write_literal
from nest._structures.schema import Schema
from nest._structures.specs import LEAF_TYPES, arguments_of
from nest._tensors.spec import TensorSpec
from nest._traversal import Step, fold, step_path


def write_schema(schema: Schema) -> str:
    steps = schema.plan.steps()
    classes: dict[str, type] = {}

    def name_class(cls: type) -> str:
        if classes.setdefault(cls.__name__, cls) is not cls:
            raise TypeError(f"two classes are named {type_name(cls)}, and JSON holds only the name")
        return cls.__name__

    def join(step: Step, children: list[Any]) -> tuple[Any, list[Any]]:
        try:
            return _container(step, children, name_class)
        except (TypeError, ValueError) as error:
            raise error_at(step_path(steps, step), "Cannot write JSON", str(error)) from None

    leaves: list[Any] = [(_leaf(spec), []) for spec in schema.specs]
    pending = [fold(steps, leaves, join)]
    lines = []
    while pending:
        node, children = pending.pop()
        lines.append(json.dumps(node))
        pending += reversed(children)
    nodes = ",\n  ".join(lines)
    text = f'{{"format": "{FORMAT}", "version": {VERSION}, "nodes": [\n  {nodes}\n]}}\n'
    if len(text) > MAX_BYTES:
        raise StructureError(f"The JSON would take {len(text):,} bytes, over the limit of 16 MiB.")
    return text


def _leaf(spec: TensorSpec) -> dict[str, Any]:
    node = {"kind": LEAF_TYPES[spec.variety].json_kind, **arguments_of(spec)}
    return {name: _dtype(each) if isinstance(each, DType) else each for name, each in node.items()}


def _dtype(dtype: DType) -> Any:
    return {"opaque": dtype.name} if is_opaque(dtype) else dtype.name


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
