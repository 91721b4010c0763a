"""Writing a structure as JSON."""

from __future__ import annotations

import json
from typing import Any

from nest._base.errors import StructureError, error_at
from nest._base.wording import type_name
from nest._dtypes.dtype import DType, is_opaque
from nest._shapes.shape import TensorShape
from nest._structures.component import Component
from nest._structures.json_format import FORMAT, KINDS, MAX_BYTES, VERSION
from nest._structures.json_format.literals import write_literal
from nest._structures.structure import Structure
from nest._traversal.kinds.records import NamedTuple, Record
from nest._traversal.layouts.layout import plan_of
from nest._traversal.plan import Step, fold, step_path


def write_structure(structure: Structure) -> str:
    steps = plan_of(structure._layout).steps()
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

    leaves: list[Any] = [(_component(component), []) for component in structure._components]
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


def _component(component: Component) -> dict[str, Any]:
    arguments = {name: _argument(value) for name, value in component._arguments().items()}
    return {"kind": KINDS[component._description.variety], **arguments}


def _argument(value: Any) -> Any:
    if isinstance(value, DType):
        return {"opaque": value.name} if is_opaque(value) else value.name
    return value._sizes if isinstance(value, TensorShape) else value


def _container(step: Step, children: list[Any], name_class: Any) -> tuple[Any, list[Any]]:
    kind, cls, keys, context, _, _ = step
    if kind.origin():
        raise TypeError(f"{type_name(cls)} is a registered class, whose build JSON cannot hold")
    if cls is dict:
        by_key = dict(zip(keys, children, strict=True))
        written = [write_literal(key, name_class) for key in context]
        return {"kind": "dict", "keys": written}, [by_key[key] for key in context]
    if not isinstance(kind, (NamedTuple, Record)):
        return {"kind": cls.__name__, "length": len(keys)}, children
    static = dict(context) if isinstance(kind, Record) else {}
    if keys != kind.fields or tuple(static) != getattr(kind, "static_fields", ()):
        raise TypeError(f"the {type_name(cls)} lacks some of its fields")
    node = {"kind": "namedtuple", "type": name_class(cls), "fields": keys}
    if isinstance(kind, Record):
        literals = {name: write_literal(value, name_class) for name, value in static.items()}
        node |= {"kind": "record", "static": literals}
    return node, children
