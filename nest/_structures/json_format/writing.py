"""Writing a structure as JSON."""

from __future__ import annotations

import json
from typing import Any

from nest._base.errors import StructureError, error_at
from nest._base.wording import type_name
from nest._dtypes.dtype import DType, is_opaque
from nest._structures.axes import axes_of, names_in
from nest._structures.json_format import FIRST_VERSION, FORMAT, MAX_BYTES, VERSION_WITH_NAMES
from nest._structures.json_format.literals import write_literal
from nest._structures.schema import Schema
from nest._tensors.spec import TensorSpec, Variety
from nest._traversal.kinds.records import NamedTuple, Record
from nest._traversal.plan import Step, fold, step_path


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
    version = VERSION_WITH_NAMES if names_in(schema.specs) else FIRST_VERSION
    text = f'{{"format": "{FORMAT}", "version": {version}, "nodes": [\n  {nodes}\n]}}\n'
    if len(text) > MAX_BYTES:
        raise StructureError(f"The JSON would take {len(text):,} bytes, over the limit of 16 MiB.")
    return text


def _leaf(spec: TensorSpec) -> dict[str, Any]:
    dtype, shape = _dtype(spec.dtype), axes_of(spec)
    if spec.variety == Variety.DENSE:
        return {"kind": "tensor", "dtype": dtype, "shape": shape}
    if spec.variety == Variety.SPARSE:
        return {"kind": "sparse", "dtype": dtype, "dense_shape": shape}
    if spec.variety == Variety.RAGGED:
        rows = {"ragged_rank": spec.ragged_rank, "row_splits_dtype": str(spec.row_splits_dtype)}
        return {"kind": "ragged", "dtype": dtype, "shape": shape, **rows}
    if spec.variety == Variety.TENSOR_ARRAY:
        flags = {"dynamic_size": spec.dynamic_size, "infer_shape": spec.infer_shape}
        return {"kind": "tensor_array", "dtype": dtype, "element_shape": shape, **flags}
    return {"kind": "none"}


def _dtype(dtype: DType) -> Any:
    return {"opaque": dtype.name} if is_opaque(dtype) else dtype.name


def _container(step: Step, children: list[Any], name_class: Any) -> tuple[Any, list[Any]]:
    kind, cls, keys, context = step.kind, step.type, step.keys, step.context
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
