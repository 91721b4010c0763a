"""Finding the narrowest schema for records whose keys and lists differ."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from nest._base.errors import Path, StructureError, error_at, locate
from nest._base.wording import format_path
from nest._structures.inference import CANNOT_DESCRIBE, infer, schema_for
from nest._structures.narrowing import common_value, narrowest
from nest._structures.pairing import items_of, variety_at
from nest._structures.schema import Place, schema_at
from nest._structures.specs import arguments_of, optional_spec, sequence_spec
from nest._structures.storage import LONE_LEAF, AsStored, stored_plan
from nest._tensors.adapters import recognise
from nest._tensors.describing import NONE, is_one_tensor
from nest._tensors.spec import Variety
from nest._traversal import Plan, Step, in_visiting_order, untraced, walker_of
from nest._traversal.kinds import Node

# Where a value is: the number of its example, or its parent's origin and its key there.
_Origin: TypeAlias = Any


class _Column(NamedTuple):
    """What the examples have at one place of the structure."""

    values: list[Any]
    origins: list[_Origin]
    has_gaps: bool = False  # whether a mapping lacks its key

    def add(self, value: Any, origin: _Origin) -> None:
        self.values.append(value)
        self.origins.append(origin)

    def find(self, index: int) -> tuple[int, Path]:
        """Return the number of the example that has a value, and its path there."""
        origin, keys = self.origins[index], []
        while type(origin) is tuple:
            origin, key = origin
            keys.append(key)
        return origin, tuple(reversed(keys))

    def name(self, index: int) -> str:
        """An error is placed at the first value, so another item of a list needs its own path."""
        (number, path), first = self.find(index), self.find(0)[1]
        return f"example {number}" + ("" if path == first else f" at {format_path(path)}")


# A column's children, and what makes its nest of places from theirs.
_Division: TypeAlias = tuple[list[_Column], Callable[[list[Any]], Any]]


@untraced
def infer_any(examples: tuple[object, ...], irregular: bool) -> tuple[Plan, list[Any]]:
    """Like `infer`. Without `irregular`, a refusal says if that would get past it."""
    if irregular:
        return LONE_LEAF, [schema_at(_places(examples))]
    try:
        return infer(examples)
    except StructureError as error:
        try:
            _places(examples)
        except StructureError as other:
            if _keys_in(other.path) == _keys_in(error.path):
                raise error from None
        remedy = "for records whose keys or lists differ, call from_values with irregular=True"
        raise error_at(
            error.path, CANNOT_DESCRIBE, f"{error.problems[0].message}; {remedy}"
        ) from None


def _keys_in(path: Path) -> list[Any]:
    return [entry for entry in path if type(entry) is not int]


def _places(examples: tuple[object, ...]) -> Any:
    for example in examples:
        walker_of(None).flatten(example, None)  # This refuses a cycle.
    pending = deque([_Column(list(examples), list(range(len(examples))))])
    joins = []
    while pending:
        children, join = _divide(pending.popleft())
        pending += children
        joins.append((len(children), join))
    results: deque[Any] = deque()
    for count, join in reversed(joins):
        results.appendleft(join([results.pop() for _ in range(count)][::-1]))
    return results[0]


def _divide(column: _Column) -> _Division:
    try:
        column = column._replace(values=list(map(_opened, column.values)))
        if (present := _present(column)) is not None:
            return [present], lambda places: Place(optional_spec(schema_at(places[0])))
        split = walker_of(None).table.split
        nodes = [None if is_one_tensor(value) else split(value) for value in column.values]
        if (division := _items(column, nodes)) is not None:
            return division
        if not any(nodes):
            spec = narrowest(column.values, column.name, may_be_ragged=True)
            return [], lambda _: Place(spec)
    except (TypeError, ValueError) as error:
        raise error_at(column.find(0)[1], CANNOT_DESCRIBE, error) from None
    return _entries(column, nodes) or _children(column, nodes)


def _opened(value: object) -> Any:
    """Return the places of the schema that `value` stands for, or else `value`."""
    schema = schema_for(value)
    return value if schema is None else schema.places


def _present(column: _Column) -> _Column | None:
    """Return the values that are not None, if the column is optional."""
    present, is_optional = _Column([], []), column.has_gaps
    for value, origin in zip(column.values, column.origins, strict=True):
        if variety_at(value) is Variety.OPTIONAL:
            value, is_optional = value.spec.inside.places, True
        if value is not None and variety_at(value) is not Variety.NONE:
            present.add(value, origin)
    if not present.values:
        return _Column([Place(NONE)], column.origins[:1]) if is_optional else None
    return present if is_optional or len(present.values) < len(column.values) else None


def _items(column: _Column, nodes: Sequence[Node | None]) -> _Division | None:
    """Divide lists, of which some are no tensors."""
    sequences = [value.spec for value in column.values if variety_at(value) is Variety.SEQUENCE]
    lists = list(map(_as_list, column.values, nodes))
    if not sequences and not any(map(_is_no_tensor, column.values, nodes, lists)):
        return None
    items = _Column([], [])
    for value, own, origin in zip(column.values, lists, column.origins, strict=True):
        if variety_at(value) is Variety.SEQUENCE:
            items.add(value.spec.inside.places, origin)
        elif own is None:
            return None
        for index, item in enumerate(own or ()):
            items.add(item, (origin, index))
    lengths = [arguments_of(spec)["length"] for spec in sequences]
    length = common_value(lengths) if len(sequences) == len(nodes) else None
    return [items], lambda places: Place(sequence_spec(schema_at(places[0]), length))


def _as_list(value: Any, node: Node | None) -> Sequence[Any] | None:
    """Return the items of a list, or of the vector of objects that pandas makes of Arrow's list."""
    return items_of(value) if node is None or node.family == "list" else None


def _is_no_tensor(value: Any, node: Node | None, items: Sequence[Any] | None) -> bool:
    if not items or type(value) is list or node:
        return bool(items and node)
    # A vector of any other objects stays one, of dtype variant.
    first = next((item for item in items if item is not None), None)
    if isinstance(first, (str, bytes)):
        return any(item is None for item in items)
    return recognise(type(first)) is not None or walker_of(None).is_nested(first)


def _entries(column: _Column, nodes: Sequence[Any]) -> _Division | None:
    """Divide mappings. Their keys are sorted, unless all have the same ones in the same order."""
    orders = [node and node.kind.unwrapped().key_order(node.context) for node in nodes]
    if None in orders:
        return None
    by_key: dict[Any, _Column] = {}
    for node, origin in zip(nodes, column.origins, strict=True):
        for key, child in zip(node.keys, node.children, strict=True):
            if key not in by_key:
                by_key[key] = _Column([], [])
            by_key[key].add(child, (origin, key))
    keys = orders[0] if orders.count(orders[0]) == len(orders) else in_visiting_order(by_key)[0]
    children = [by_key[key]._replace(has_gaps=len(by_key[key].values) < len(nodes)) for key in keys]
    return children, lambda places: dict(zip(keys, places, strict=True))


def _children(column: _Column, nodes: Sequence[Any]) -> _Division:
    """Divide containers that must be alike."""
    matching = AsStored(True, name=column.name, summary="Examples differ")
    first, values = nodes[0], column.values
    children = [_Column([], []) for _ in (first.keys if first else ())]
    for index, (node, origin) in enumerate(zip(nodes, column.origins, strict=True)):
        if first is None and node is None:
            continue
        try:
            aligned = matching.align(first, node, values[0], values[index], index)
        except StructureError as error:
            locate(error, column.find(0)[1])
            raise
        for child, key, value in zip(children, first.keys, aligned, strict=True):
            child.add(value, (origin, key))
    step = Step(first.kind, first.type, first.keys, first.context, None, len(children))
    return children, stored_plan(Plan([step])).pack
