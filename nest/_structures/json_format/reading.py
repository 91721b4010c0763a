"""Reading a structure from JSON. Nothing that the text names is imported or run."""

from __future__ import annotations

import inspect
import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from nest._base.errors import NestingError, StructureError, error_at
from nest._base.wording import clip, counted, format_key, format_keys, format_value, type_name
from nest._dtypes.dtype import DType, as_dtype
from nest._structures.components import CLASSES
from nest._structures.json_format import FORMAT, KINDS, MAX_BYTES, VERSION
from nest._structures.json_format.literals import LARGEST_PLAIN_INT, read_literal
from nest._structures.nested import NestedStructure
from nest._structures.structure import Structure
from nest._traversal.kinds import records
from nest._traversal.kinds.defaults import default_kind
from nest._traversal.nesting import MAX_DEPTH, too_deep

_COMPONENTS = {KINDS[variety]: cls for variety, cls in CLASSES.items()}
_MEMBERS = {
    "list": {"length"},
    "tuple": {"length"},
    "dict": {"keys"},
    "namedtuple": {"type", "fields"},
    "record": {"type", "fields", "static"},
    **{kind: set(inspect.signature(cls).parameters) for kind, cls in _COMPONENTS.items()},
}


class _Container(NamedTuple):
    keys: Sequence[Any]
    build: Callable[[list[Any]], Any]
    children: list[Any]


def read_structure(text: str | bytes, types: Iterable[type]) -> Structure:
    find_class = _class_finder(types)
    nodes = _nodes(_parse(text))
    unfinished: list[_Container] = []
    for number, node in enumerate(nodes):
        try:
            value = _read_node(node, find_class, len(nodes))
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
            root = finished[0]
            return root if isinstance(root, Structure) else NestedStructure(root)
    raise error_at(_path(unfinished), "The JSON's nodes end", "the structure needs more")


def _path(unfinished: list[_Container]) -> tuple[Any, ...]:
    return tuple(container.keys[len(container.children)] for container in unfinished)


def _parse(text: str | bytes) -> Any:
    if not isinstance(text, (str, bytes, bytearray)):
        raise TypeError(f"from_json takes JSON text as str or bytes, not {format_value(text)}.")
    size = len(text)
    if size <= MAX_BYTES and isinstance(text, str):
        size, text = len(text.encode(errors="replace")), text.removeprefix("\ufeff")
    if size > MAX_BYTES:
        raise StructureError("The JSON is over the limit of 16 MiB.")
    try:
        return json.loads(text, object_pairs_hook=_without_repeats, parse_float=_number)
    except RecursionError:
        raise NestingError("The JSON nests deeper than any structure's does.") from None
    except json.JSONDecodeError as error:
        is_closed = error.doc.count("{") <= error.doc.count("}")
        cause = "is no valid JSON" if is_closed else "is cut short, or no valid JSON"
        cause = cause if error.doc.strip() else "is empty"
        raise StructureError(f"The text {cause}: {error}.") from None
    except ValueError as error:
        raise StructureError(f"Cannot read the text as JSON: {clip(str(error), 300)}.") from None


def _number(text: str) -> float:
    """Tools that hold numbers as doubles write 3 as 3.0. The format has no untagged floats."""
    number = float(text)
    return int(number) if number.is_integer() and abs(number) <= LARGEST_PLAIN_INT else number


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for name, value in pairs:
        if name in members:
            raise ValueError(f"an object has the member {format_key(name)} twice")
        members[name] = value
    return members


def _nodes(document: Any) -> list[Any]:
    if type(document) is not dict or document.get("format") != FORMAT:
        raise StructureError(f'This JSON is no structure: it lacks "format": "{FORMAT}".')
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise StructureError(
            f"The JSON's version must be a number from 1, not {format_key(version)}."
        )
    if version > VERSION:
        raise StructureError(
            f"The JSON has format version {format_key(version)}, which is newer than this nest's "
            f"{VERSION}. Upgrade nest to read it."
        )
    nodes = document.get("nodes")
    if type(nodes) is not list:
        raise StructureError(f'The JSON\'s "nodes" must be a list, not {format_value(nodes)}.')
    return nodes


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


def _read_node(node: Any, find_class: Callable[[str], Any], most: int) -> Any:
    kind = node.get("kind") if type(node) is dict else None
    if type(kind) is not str or kind not in _MEMBERS:
        raise ValueError(
            f"the kind {format_key(kind)} is unknown; expected one of {', '.join(_MEMBERS)}"
        )
    members = {name: value for name, value in node.items() if name != "kind"}
    _check_names(members, _MEMBERS[kind], f"the {kind} node", "member")
    if kind in _COMPONENTS:
        return _COMPONENTS[kind](
            **{name: _argument(name, value) for name, value in members.items()}
        )
    if kind in ("list", "tuple"):
        length = _typed(members, "length", int)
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


def _argument(name: str, value: Any) -> Any:
    """Read one argument of a component, which is stricter here than in its constructor."""
    if name.endswith("dtype"):
        if type(value) is dict and list(value) == ["opaque"]:
            return DType(_typed(value, "opaque", str), opaque=True)
        return as_dtype(value)
    if name == "ragged_rank":
        is_valid = type(value) is int
    elif name in ("dynamic_size", "infer_shape"):
        is_valid = value is None or type(value) is bool
    else:
        sizes = value if type(value) is list else [None if value is None else ...]
        is_valid = all(size is None or type(size) is int for size in sizes)
    if not is_valid:
        raise ValueError(f'"{name}" cannot be {format_key(value)}')
    return value
