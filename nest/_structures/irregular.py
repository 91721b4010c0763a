"""Finding the narrowest schema for records whose keys, lists and kinds of value differ.

It works a column at a time: what all the examples have at one place of the structure.
"""

from __future__ import annotations

import contextlib
import functools
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from types import NoneType
from typing import Any, NamedTuple, TypeAlias

from nest._base.classes import class_names
from nest._base.errors import Path, StructureError, error_at, locate
from nest._base.wording import format_path
from nest._structures.inference import ANYTHING, CANNOT_DESCRIBE, infer, schema_for
from nest._structures.narrowing import narrowest
from nest._structures.pairing import items_of, variety_at
from nest._structures.schema import Place, schema_at
from nest._structures.specs import arguments_of, optional_spec, sequence_spec
from nest._structures.storage import LONE_LEAF, AsStored, stored_plan
from nest._tensors.adapters import recognise
from nest._tensors.describing import NONE, is_one_tensor
from nest._tensors.python_values import LISTS, chained, innermost_types, same_or_none, types_of
from nest._tensors.spec import Variety
from nest._traversal import IsLeaf, Plan, Step, in_visiting_order, untraced, walker_of
from nest._traversal.kinds import Node

# For each value of a column: the index of its parent's value, and the path from there.
_Origins: TypeAlias = Callable[[], Sequence[tuple[int, Path]]]
# JSON's kinds of value, but for null. A mapping and a list are known by their kind's family.
_NUMBER, _TEXT, _LIST, _MAPPING = "number", "text", "list", "mapping"
_NUMPY_NUMBERS = {"numpy.number", "numpy.bool", "numpy.bool_"}
_ONE_TENSOR: list[set[str]] = [set(), {_NUMBER}, {_TEXT}]


class _Column(NamedTuple):
    values: list[Any]
    parent: _Column | None = None
    origins: _Origins = list  # Only an error asks for them.
    has_gaps: bool = False  # whether a mapping lacks its key

    def find(self, index: int) -> tuple[int, Path]:
        """Return the number of the example that has a value, and its path there."""
        column, path = self, ()
        while column.parent is not None:
            index, below = column.origins()[index]
            column, path = column.parent, (*below, *path)
        return index, path

    def name(self, index: int) -> str:
        """An error is placed at the first value, so another item of a list needs its own path."""
        (number, path), first = self.find(index), self.find(0)[1]
        return f"example {number}" + ("" if path == first else f" at {format_path(path)}")

    def child(self, key: Any, values: list[Any]) -> _Column:
        """Return the column of what every value has at `key`."""
        return _Column(values, self, lambda: [(index, (key,)) for index in range(len(values))])


# A column's children, and what makes its nest of places from theirs.
_Division: TypeAlias = tuple[list[_Column], Callable[[list[Any]], Any]]


@untraced
def infer_any(
    examples: tuple[object, ...], irregular: bool, is_leaf: IsLeaf = None
) -> tuple[Plan, list[Any]]:
    """Like `infer`. Without `irregular`, an error suggests that option if it would help."""
    if irregular:
        return LONE_LEAF, [schema_at(_places(examples, is_leaf))]
    try:
        return infer(examples, is_leaf)
    except StructureError as error:
        try:
            _places(examples, is_leaf)
        except StructureError as other:
            if _keys_in(other.path) == _keys_in(error.path):
                raise error from None
        remedy = (
            "for records whose keys, lists or kinds differ, call from_values with irregular=True"
        )
        raise error_at(
            error.path, CANNOT_DESCRIBE, f"{error.problems[0].message}; {remedy}"
        ) from None


def _keys_in(path: Path) -> list[Any]:
    return [entry for entry in path if type(entry) is not int]


def _places(examples: tuple[object, ...], is_leaf: IsLeaf) -> Any:
    walker = walker_of(None)
    for example in examples:
        walker.flatten(example, None)  # This raises for a cycle.
    pending = deque([_Column(list(examples))])
    joins = []
    while pending:
        column = pending.popleft()
        is_whole = is_leaf is not None and any(map(is_leaf, column.values))
        column, is_optional = (column, False) if is_whole else _present(column)
        children, join = _leaf(ANYTHING) if is_whole else _divide(column)
        pending += children
        joins.append((len(children), join, is_optional, column.has_gaps))
    results: deque[Any] = deque()
    for count, join, is_optional, has_gaps in reversed(joins):
        places = join([results.pop() for _ in range(count)][::-1])
        takes_none = type(places) is Place and places.spec is ANYTHING
        if has_gaps or (is_optional and not takes_none):
            places = Place(optional_spec(schema_at(places)))
        results.appendleft(places)
    return results[0]


def _leaf(spec: Any) -> _Division:
    return [], lambda _: Place(spec)


def _present(column: _Column) -> tuple[_Column, bool]:
    """Return the values other than None, with structures as nests, and whether any is optional."""
    values, is_optional = column.values, False
    if None in map(_kind_of, types_of(values) - {NoneType}):
        try:
            values = list(map(_as_places, values))
        except (TypeError, ValueError) as error:
            raise error_at(column.find(0)[1], CANNOT_DESCRIBE, error) from None
        is_optional = Variety.OPTIONAL in map(variety_at, values)
        values = list(map(_without_optional, values))
    present = [value for value in values if value is not None]
    if len(present) in (0, len(values)):
        return column._replace(values=values), is_optional

    def origins() -> list[tuple[int, Path]]:
        return [(index, ()) for index, value in enumerate(values) if value is not None]

    return _Column(present, column, origins, column.has_gaps), True


def _as_places(value: object) -> Any:
    """Return the places of the schema that `value` stands for, or else `value`."""
    schema = schema_for(value)
    return value if schema is None else schema.places


def _without_optional(value: Any) -> Any:
    if variety_at(value) is Variety.OPTIONAL:
        value = value.spec.inside.places
    return None if variety_at(value) is Variety.NONE else value


def _kind_of(cls: type) -> str | None:
    if issubclass(cls, (str, bytes)):
        return _TEXT
    if issubclass(cls, (int, float, complex)) or class_names(cls) & _NUMPY_NUMBERS:
        return _NUMBER
    family = walker_of(None).table.kind_of(cls).unwrapped().family
    return family if family in (_LIST, _MAPPING) else None


def _kinds(classes: set[type]) -> set[str | None]:
    return set(map(_kind_of, classes - {NoneType}))


def _kinds_among(values: list[Any]) -> set[str | None]:
    """A structure that stands among the examples has the kind of its values."""
    classes = types_of(values)
    kinds = _kinds(classes - {Place})
    for spec in [each.spec for each in values if type(each) is Place] if Place in classes else ():
        if spec.variety is Variety.OPTIONAL:
            kinds |= _kinds_among([spec.inside.places])
        elif spec.variety is not Variety.NONE:
            kinds.add(_LIST if spec.sizes else _TEXT if spec.dtype == "string" else _NUMBER)
    return kinds


def _divide(column: _Column) -> _Division:
    """Divide a column that has only Nones, or none."""
    values = column.values
    if values[0] is None:
        return _leaf(NONE)
    classes, table = types_of(values), walker_of(None).table
    if None in (kinds := _kinds(classes)):
        return _divide_others(column)
    if kinds == {_MAPPING}:
        is_plain = classes == {dict} and table.kind_of(dict).is_basic
        return _entries(column, values) if is_plain else _divide_others(column)
    scalars = innermost_types(values, LISTS)
    if scalars is not None and NoneType not in scalars and _kinds(scalars) in _ONE_TENSOR:
        if LISTS.isdisjoint(classes) and any(map(recognise, classes)):  # Their dtypes count.
            return _divide_others(column)
        with contextlib.suppress(TypeError):
            return _leaf(narrowest(values, may_be_ragged=True))
    if kinds != {_LIST}:
        return _leaf(ANYTHING)
    return _items(column, values) if classes == {list} else _divide_others(column)


def _divide_others(column: _Column) -> _Division:
    """Where values are not all of JSON's kinds, it is an error if they disagree."""
    values, split = column.values, walker_of(None).table.split
    if any(type(value) is Place and value.spec == ANYTHING for value in values):
        return _leaf(ANYTHING)
    try:
        nodes = [None if is_one_tensor(value) else split(value) for value in values]
        lists: list[Any] = list(map(_as_list, values, nodes))
        has_sequence = Variety.SEQUENCE in map(variety_at, values)
        if None not in lists and (has_sequence or any(map(_is_no_tensor, values, nodes, lists))):
            return _items(column, lists)
        if not any(nodes):
            return _leaf(narrowest(values, column.name, may_be_ragged=True))
    except (TypeError, ValueError) as error:
        raise error_at(column.find(0)[1], CANNOT_DESCRIBE, error) from None
    mappings: list[Any] = list(map(_as_dict, nodes))
    return _children(column, nodes) if None in mappings else _entries(column, mappings)


def _as_list(value: Any, node: Node | None) -> Sequence[Any] | None:
    """Return the items of a list, or of the vector of objects that pandas makes of Arrow's list."""
    if variety_at(value) is Variety.SEQUENCE:
        return [value.spec.inside.places]
    return items_of(value) if node is None or node.family == "list" else None


def _is_no_tensor(value: Any, node: Node | None, items: Sequence[Any]) -> bool:
    if not items or type(value) is list or node:
        return bool(items and node)
    # A vector of any other objects stays one, of dtype variant.
    first = next((item for item in items if item is not None), None)
    if isinstance(first, (str, bytes)):
        return any(item is None for item in items)
    return recognise(type(first)) is not None or walker_of(None).is_nested(first)


def _as_dict(node: Node | None) -> dict[Any, Any] | None:
    if node is None or (order := node.kind.unwrapped().key_order(node.context)) is None:
        return None
    return dict.fromkeys(order) | dict(zip(node.keys, node.children, strict=True))


def _items(column: _Column, lists: list[Any]) -> _Division:
    """Divide lists that are not all tensors: position by position if that parts their kinds."""
    items, values = chained(lists), column.values
    sequences = [value.spec for value in values if type(value) is Place]
    kinds, are_lists = _kinds_among(items), _kinds(types_of(values)) == {_LIST}
    if len(kinds) > 1 and None not in kinds and are_lists and len(set(map(len, lists))) == 1:
        positions = [items[at :: len(lists[0])] for at in range(len(lists[0]))]
        if all(len(_kinds_among(each)) <= 1 for each in positions):
            return [column.child(*pair) for pair in enumerate(positions)], list
    lengths = [arguments_of(spec)["length"] for spec in sequences]
    length = same_or_none(lengths) if len(sequences) == len(values) else None

    def origins() -> list[tuple[int, Path]]:
        return [
            (index, () if type(values[index]) is Place else (at,))
            for index, own in enumerate(lists)
            for at in range(len(own))
        ]

    children = [_Column(items, column, origins)]
    return children, lambda places: Place(sequence_spec(schema_at(places[0]), length))


def _entries(column: _Column, mappings: list[dict[Any, Any]]) -> _Division:
    """Divide mappings. Their keys are sorted, unless all have the same ones in the same order."""
    by_key = defaultdict(list)
    for mapping in mappings:
        for key, child in mapping.items():
            by_key[key].append(child)

    def origins(key: Any) -> list[tuple[int, Path]]:
        return [(index, (key,)) for index, mapping in enumerate(mappings) if key in mapping]

    is_one_order = len(set(map(tuple, mappings))) == 1
    keys = tuple(by_key) if is_one_order else in_visiting_order(by_key)[0]
    children = [
        _Column(
            own := by_key[key], column, functools.partial(origins, key), len(own) < len(mappings)
        )
        for key in keys
    ]
    return children, lambda places: dict(zip(keys, places, strict=True))


def _children(column: _Column, nodes: Sequence[Any]) -> _Division:
    """Divide containers that must be alike."""
    matching = AsStored(True, name=column.name, summary="Examples differ")
    first, rows = nodes[0], []
    values = [... if type(value) is Place else value for value in column.values]  # for messages
    for index, node in enumerate(nodes):
        if first is None and node is None:
            continue
        try:
            rows.append(matching.align(first, node, values[0], values[index], index))
        except StructureError as error:
            locate(error, column.find(0)[1])
            raise
    children = list(map(column.child, first.keys, map(list, zip(*rows, strict=True))))
    step = Step(first.kind, first.type, first.keys, first.context, None, len(children))
    return children, stored_plan(Plan([step])).pack
