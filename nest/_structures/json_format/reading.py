"""Reading a structure from JSON. Nothing that the text names is imported or run."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from nest._base.errors import StructureError, error_at
from nest._base.opaque import Opaque
from nest._base.wording import counted, format_key, format_keys, format_value, type_name
from nest._dtypes.dtype import DType, as_dtype
from nest._structures.json_format import VERSION_WITH_NAMES
from nest._structures.json_format.document import Document, read_document
from nest._structures.json_format.literals import read_literal
from nest._structures.schema import Schema
from nest._structures.specs import dense_spec, ragged_spec, sparse_spec, tensor_array_spec
from nest._tensors.describing import NONE
from nest._tensors.spec import TensorSpec
from nest._traversal.kinds import records
from nest._traversal.kinds.defaults import default_kind
from nest._traversal.matching import SAME_TYPES
from nest._traversal.nesting import MAX_DEPTH, too_deep
from nest._traversal.plan import leaf_path
from nest._traversal.registry import walker_of

_CONTAINER_MEMBERS = {
    "list": ("length",),
    "tuple": ("length",),
    "dict": ("keys",),
    "namedtuple": ("type", "fields"),
    "record": ("type", "fields", "static"),
}
_LEAF_MEMBERS = {
    "tensor": ("dtype", "shape"),
    "sparse": ("dtype", "dense_shape"),
    "ragged": ("dtype", "shape", "ragged_rank", "row_splits_dtype"),
    "tensor_array": ("dtype", "element_shape", "dynamic_size", "infer_shape"),
    "none": (),
}
_MEMBERS = {**_CONTAINER_MEMBERS, **_LEAF_MEMBERS}


class _Leaf(Opaque):
    """A spec is a tuple, which a walk would open."""

    def __init__(self, spec: TensorSpec) -> None:
        self.spec = spec


class _Container(NamedTuple):
    keys: Sequence[Any]
    build: Callable[[list[Any]], Any]
    children: list[Any]


def read_schema(text: str | bytes, types: Iterable[type]) -> Schema:
    find_class = _class_finder(types)
    root = _read_nest(read_document(text), find_class)
    leaves, plan = walker_of(None).plan((root,), None, SAME_TYPES, False)
    for index, leaf in enumerate(leaves):
        if not isinstance(leaf, _Leaf):
            detail = f"the registry makes {format_value(leaf)} a leaf"
            raise error_at(leaf_path(plan.steps(), index), "Cannot read the JSON", detail)
    return Schema(plan, tuple(leaf.spec for leaf in leaves))


def _read_nest(document: Document, find_class: Callable[[str], Any]) -> Any:
    nodes = document.nodes
    unfinished: list[_Container] = []
    for number, node in enumerate(nodes):
        try:
            value = _read_node(node, document, find_class)
        except (TypeError, ValueError) as error:
            summary = f"Cannot read node {number} of the JSON"
            raise error_at(_path(unfinished), summary, error) from None
        if not isinstance(value, _Container):
            finished = [value]
        elif len(unfinished) == MAX_DEPTH:
            raise too_deep(_path(unfinished))
        else:
            unfinished.append(value)
            finished = []
        while unfinished:
            keys, build, children = unfinished[-1]
            children += finished
            if len(children) < len(keys):
                break
            unfinished.pop()
            finished = [build(children)]
        else:
            if extra := len(nodes) - number - 1:
                raise StructureError(
                    f"The JSON has {counted(extra, 'node')} after the structure's end."
                )
            return finished[0]
    raise error_at(_path(unfinished), "The JSON's nodes end", "the structure needs more")


def _path(unfinished: list[_Container]) -> tuple[Any, ...]:
    return tuple(container.keys[len(container.children)] for container in unfinished)


def _class_finder(types: Iterable[type]) -> Callable[[str], Any]:
    classes = [types] if isinstance(types, type) else list(types)
    for cls in classes:
        if not isinstance(cls, type):
            raise TypeError(f"types must hold classes, not {format_value(cls)}.")

    def find_class(name: str) -> Any:
        found = {id(cls): cls for cls in classes if cls.__name__ == name}
        if not found:
            raise ValueError(f"it needs the class {format_key(name)}; pass that in types")
        if len(found) > 1:
            raise ValueError(f"types has several classes named {format_key(name)}")
        return found.popitem()[1]

    return find_class


def _read_node(node: Any, document: Document, find_class: Callable[[str], Any]) -> Any:
    kind = node.get("kind") if type(node) is dict else None
    if type(kind) is not str or kind not in _MEMBERS:
        raise ValueError(
            f"the kind {format_key(kind)} is unknown; expected one of {', '.join(_MEMBERS)}"
        )
    members = {name: value for name, value in node.items() if name != "kind"}
    _check_names(members, _MEMBERS[kind], f"the {kind} node", "member")
    if kind in _LEAF_MEMBERS:
        spec = _spec(kind, members)
        if spec.names and document.version < VERSION_WITH_NAMES:
            raise ValueError(f'an axis has a name, which needs "version": {VERSION_WITH_NAMES}')
        return _Leaf(spec)
    if kind in ("list", "tuple"):
        length, most = _typed(members, "length", int), len(document.nodes)
        if not 0 <= length < most:
            raise ValueError(f"the length is {format_key(length)}, but there are {most} nodes")
        return _Container(range(length), list if kind == "list" else tuple, [])
    if kind != "dict":
        return _record(kind, members, find_class)
    keys = [read_literal(key, find_class) for key in _typed(members, "keys", list)]
    if len(set(keys)) < len(keys):
        raise ValueError("a key is repeated")
    return _Container(keys, lambda children: dict(zip(keys, children, strict=True)), [])


def _record(
    kind_name: str, members: dict[str, Any], find_class: Callable[[str], Any]
) -> _Container:
    cls = find_class(_typed(members, "type", str))
    kind = default_kind(cls)
    if not isinstance(kind, records.Record if kind_name == "record" else records.NamedTuple):
        raise ValueError(f"the class {type_name(cls)} in types is no {kind_name}")
    fields = _typed(members, "fields", list)
    saved = f"the saved {type_name(cls)}"
    _check_names(fields, kind.fields, saved, "field")
    if len(fields) != len(kind.fields):
        raise ValueError("a field is repeated")
    context: tuple[Any, ...] = ()
    if isinstance(kind, records.Record):
        static = _typed(members, "static", dict)
        _check_names(static, kind.static_fields, saved, "static field")
        context = tuple(
            (name, read_literal(static[name], find_class)) for name in kind.static_fields
        )

    def build(children: list[Any]) -> Any:
        by_name = dict(zip(fields, children, strict=True))
        return kind.build(cls, kind.fields, context, None, [by_name[name] for name in kind.fields])

    return _Container(fields, build, [])


def _check_names(found: Any, expected: Any, owner: str, noun: str) -> None:
    if missing := sorted(name for name in expected if name not in found):
        raise ValueError(f"{owner} lacks {format_keys(noun, missing)}")
    if extra := [name for name in found if name not in expected]:
        raise ValueError(f"{owner} has unknown {format_keys(noun, extra)}")


def _typed(members: dict[str, Any], name: str, cls: type) -> Any:
    if type(members[name]) is not cls:
        raise ValueError(
            f'"{name}" must be of type {cls.__name__}, not {format_key(members[name])}'
        )
    return members[name]


def _spec(kind: str, members: dict[str, Any]) -> TensorSpec:
    """Read a leaf, whose members are stricter than its constructor's arguments."""
    if kind == "none":
        return NONE
    dtype = _dtype(members["dtype"])
    if kind == "tensor":
        return dense_spec(dtype, _shape(members, "shape"))
    if kind == "sparse":
        return sparse_spec(dtype, _shape(members, "dense_shape"))
    if kind == "ragged":
        rank, splits = _typed(members, "ragged_rank", int), _dtype(members["row_splits_dtype"])
        return ragged_spec(dtype, _shape(members, "shape"), rank, splits)
    flags = _flag(members, "dynamic_size"), _flag(members, "infer_shape")
    return tensor_array_spec(dtype, _shape(members, "element_shape"), *flags)


def _dtype(value: Any) -> DType:
    if type(value) is dict and list(value) == ["opaque"]:
        return DType(_typed(value, "opaque", str), opaque=True)
    return as_dtype(value)


def _shape(members: dict[str, Any], name: str) -> Any:
    shape = members[name]
    is_list = type(shape) is list and all(
        axis is None or type(axis) in (int, str) for axis in shape
    )
    if shape is not None and not is_list:
        raise ValueError(f'"{name}" cannot be {format_key(shape)}')
    return shape


def _flag(members: dict[str, Any], name: str) -> Any:
    return None if members[name] is None else _typed(members, name, bool)
