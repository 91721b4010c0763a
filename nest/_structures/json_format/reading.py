"""Reading a structure from JSON. Nothing that the text names is imported or run."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from nest._base.errors import StructureError, error_at
from nest._base.wording import counted, format_key, format_keys, format_value, type_name
from nest._dtypes.dtype import DType, as_dtype
from nest._structures.json_format.document import Document, read_document
from nest._structures.json_format.literals import read_literal
from nest._structures.schema import Place, Schema
from nest._structures.specs import LEAF_TYPES, as_axis
from nest._structures.storage import stored_plan
from nest._traversal import (
    MAX_DEPTH,
    SAME_TYPES,
    Registry,
    Walker,
    add_rule,
    leaf_path,
    too_deep,
    walker_of,
)
from nest._traversal.kinds import Kind, adopting_kind, default_kind

_LEAVES = {leaf.json_kind: leaf for leaf in LEAF_TYPES.values()}
_JSON_TYPES = {
    str: "a string",
    int: "an integer",
    bool: "true or false",
    list: "a list",
    dict: "an object",
}
_MEMBERS = {
    "list": ("length",),
    "tuple": ("length",),
    "dict": ("keys",),
    "namedtuple": ("type", "fields"),
    "record": ("type", "fields", "static"),
    **{kind: leaf.parameters for kind, leaf in _LEAVES.items()},
}


class _Container(NamedTuple):
    keys: Sequence[Any]
    build: Callable[[list[Any]], Any]
    children: list[Any]
    has_path: bool = True  # An optional adds nothing to a path.


def read_schema(text: str | bytes, types: Iterable[type]) -> Schema:
    classes = _Classes(types)
    return _schema_of(_read_nest(read_document(text), classes), classes)


def _schema_of(root: Any, classes: _Classes) -> Schema:
    leaves, plan = classes.walker().plan((root,), None, SAME_TYPES, False)
    for index, leaf in enumerate(leaves):
        if not isinstance(leaf, Place):
            detail = f"the registry makes {format_value(leaf)} a leaf"
            raise error_at(leaf_path(plan.steps(), index), "Cannot read the JSON", detail)
    return Schema(stored_plan(plan), tuple(leaf.spec for leaf in leaves))


def _read_nest(document: Document, classes: _Classes) -> Any:
    nodes = document.nodes
    unfinished: list[_Container] = []
    for number, node in enumerate(nodes):
        try:
            value = _read_node(node, document, classes)
        except (TypeError, ValueError) as error:
            summary = f"Cannot read node {number} of the JSON"
            detail = str(error).replace("; write None", "; write null")  # as the constructors do
            raise error_at(_path(unfinished), summary, detail) from None
        if not isinstance(value, _Container):
            finished = [value]
        elif len(unfinished) == MAX_DEPTH:
            raise too_deep(_path(unfinished))
        else:
            unfinished.append(value)
            finished = []
        while unfinished:
            keys, build, children, _ = unfinished[-1]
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
    return tuple(each.keys[len(each.children)] for each in unfinished if each.has_path)


class _Classes:
    """The classes that the text may name, and the kind that each was saved with."""

    def __init__(self, types: Iterable[type]) -> None:
        self._classes = [types] if isinstance(types, type) else list(types)
        for cls in self._classes:
            if not isinstance(cls, type):
                raise TypeError(f"types must hold classes, not {format_value(cls)}.")
        self._kinds: dict[int, Kind] = {}  # by the id of the class
        self._unlike_today: dict[int, Kind] = {}

    def find(self, name: str) -> Any:
        found = {id(cls): cls for cls in self._classes if cls.__name__ == name}
        if not found:
            raise ValueError(f"it needs the class {format_key(name)}; pass that in types")
        if len(found) > 1:
            raise ValueError(f"types has several classes named {format_key(name)}")
        return found.popitem()[1]

    def kind_of(self, cls: type, fields: object) -> Kind:
        """A record may have been saved with no regard to another library's registration of it."""
        if id(cls) not in self._kinds:
            kind = adopting_kind(cls)
            if kind.origin():
                own = default_kind(cls)
                if not kind.record_type or fields == list(own.fields):
                    kind = self._unlike_today[id(cls)] = own
            self._kinds[id(cls)] = kind
        return self._kinds[id(cls)]

    def walker(self) -> Walker:
        """Return one that splits each record as it was saved."""
        if not self._unlike_today:
            return walker_of(None)
        add_rule(lambda cls: self._unlike_today.get(id(cls)), registry := Registry())
        return walker_of(registry)


def _read_node(node: Any, document: Document, classes: _Classes) -> Any:
    if type(node) is not dict:
        raise ValueError(f'a node is an object with a "kind", not {_as_json(node)}')
    if type(kind := node.get("kind")) is not str or kind not in _MEMBERS:
        fault = f"the kind {_as_json(kind)} is unknown" if "kind" in node else 'it lacks "kind"'
        raise ValueError(f"{fault}; expected one of {', '.join(_MEMBERS)}")
    members = {name: value for name, value in node.items() if name != "kind"}
    _check_names(members, _MEMBERS[kind], f"the {kind} node", "member")
    if kind in _LEAVES:
        make = _LEAVES[kind].make_spec
        arguments = [_argument(members, name, classes) for name in _MEMBERS[kind]]
        if kind in ("optional", "sequence"):
            if document.version < 3:
                raise ValueError(f'the kind {kind!r} needs "version": 3')

            def wrap(children: list[Any]) -> Place:
                return Place(make(_schema_of(children[0], classes), *arguments))

            return _Container(range(1), wrap, [], kind == "sequence")
        spec = make(*arguments)
        if spec.names and document.version < 2:
            raise ValueError('an axis has a name, which needs "version": 2')
        return Place(spec)
    if kind in ("list", "tuple"):
        length, most = _typed(members, "length", int), len(document.nodes)
        if not 0 <= length < most:
            raise ValueError(f"the length is {format_key(length)}, but there are {most} nodes")
        return _Container(range(length), list if kind == "list" else tuple, [])
    if kind != "dict":
        return _record(kind, members, classes)
    keys = [read_literal(key, classes.find) for key in _typed(members, "keys", list)]
    if len(set(keys)) < len(keys):
        raise ValueError("a key is repeated")
    return _Container(keys, lambda children: dict(zip(keys, children, strict=True)), [])


def _record(kind_name: str, members: dict[str, Any], classes: _Classes) -> _Container:
    cls = classes.find(_typed(members, "type", str))
    kind = classes.kind_of(cls, members["fields"])
    if kind.record_type != kind_name:
        raise ValueError(f"the class {type_name(cls)} in types is no {kind_name}")
    fields = _typed(members, "fields", list)
    saved = f"the saved {type_name(cls)}"
    _check_names(fields, kind.fields, saved, "field")
    if len(fields) != len(kind.fields):
        raise ValueError("a field is repeated")
    context: tuple[Any, ...] = ()
    if kind_name == "record":
        static = _typed(members, "static", dict)
        _check_names(static, kind.static_fields, saved, "static field")
        context = tuple(
            (name, read_literal(static[name], classes.find)) for name in kind.static_fields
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


def _as_json(value: object) -> str:
    """Write a value as the text has it, with null, true and false."""
    return json.dumps(value) if value is None or type(value) is bool else format_key(value)


def _typed(members: dict[str, Any], name: str, cls: type) -> Any:
    if type(members[name]) is not cls:
        raise ValueError(f'"{name}" must be {_JSON_TYPES[cls]}, not {_as_json(members[name])}')
    return members[name]


def _argument(members: dict[str, Any], name: str, classes: _Classes) -> Any:
    """Read a member of a leaf, which is stricter than the constructor's argument."""
    value = members[name]
    if name.endswith("dtype"):
        if type(value) is not dict or list(value) != ["opaque"]:
            return as_dtype(_typed(members, name, str))
        if type(text := read_literal(value["opaque"], classes.find)) is not str:
            raise ValueError(f'"opaque" must be a string, not {_as_json(text)}')
        return DType(text, opaque=True)
    if name == "ragged_rank":
        return _typed(members, name, int)
    if value is None:
        return None
    if name in ("dynamic_size", "infer_shape"):
        return _typed(members, name, bool)
    if name == "length":
        return as_axis(value if type(value) is str else _typed(members, name, int), "the length")
    if type(value) is not list or not set(map(type, value)) <= {int, str, type(None)}:
        raise ValueError(f'"{name}" cannot be {_as_json(value)}')
    return value
